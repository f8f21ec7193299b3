"""Translates loops over a list whose length differs from row to row, as SQL's map and fold.

The body is executed once on a symbolic element. A container that it only appends to becomes a map. Whatever else it
changes goes in the accumulator of a fold. An exception that leaves the body sends the row to Python.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Argument, LoopBody, LoopVariable, Term, subterms
from acorn_db.sqlgen import spark as spark_text
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.loop_state import Layout, layout_for, pack_state, unpack_state
from acorn_db.translators.symbolic.merging import merged
from acorn_db.translators.symbolic.packing import as_items, common_shape, pack, paired, shape_of, unpack
from acorn_db.translators.symbolic.path import Appended, DeadEnd, Path, Tail, TailRead
from acorn_db.translators.symbolic.terms import YES, assuming, both, is_none, negation, operands
from acorn_db.translators.symbolic.values import (
    NONE,
    UNBOUND,
    Items,
    Known,
    Marker,
    Method,
    Place,
    Shape,
    Symbolic,
    Unordered,
    Value,
    in_any_order,
    set_order_refusal,
)

Variables = Mapping[Any, Value]
Iteration = Callable[[Variables, Value], Variables]
"""Maps the variables and an element to the variables after one iteration. Int keys are reserved for the heap."""

MAX_ITERATIONS_WITH_LIST_STATE = 32
"""A fold copies its state at each iteration, so one whose state is a growing list takes quadratic time."""
_MAX_TRIALS = 8
_MAX_PICKED = 8
_MAP = "invoke(lambda _all: CASE WHEN list_count(_all) = len(_all) THEN _all END, list_transform($1, $2))"
_SPARK_MAP = spark_text.let("transform($1, $2)", "_all", f"CASE WHEN NOT {spark_sql.has_null('_all')} THEN _all END")
EMPTY = Items(list, ())
_LEFT_BY_A_SET = Marker("one that depends on the order of a set")


def as_column(path: Path, elements: Value) -> Symbolic:
    """Pack a list into one SQL value."""
    elements = path.snapshot(elements)
    shape = shape_of(elements)
    return Symbolic(pack(elements, shape)[1], shape)


def concatenated(path: Path, one: Value, other: Value) -> Value:
    """`one + other` for lists. The result is `Unordered` if either is."""
    if isinstance(one, Unordered) or isinstance(other, Unordered):
        if one == EMPTY:
            return other
        return Unordered(concatenated(path, in_any_order(one), in_any_order(other)))
    one, other = as_items(one), as_items(other)
    if isinstance(one, Items) and isinstance(other, Items):
        return Items(list, one.values + other.values)
    parts = [path.snapshot(part) for part in (one, other) if part != EMPTY]
    shape = common_shape(map(shape_of, parts))
    terms = [pack(part, shape)[1] for part in parts]
    joined = paired("joining lists", "$1 || $2", terms, shape.type, spark="concat($1, $2)") if terms[1:] else terms[0]
    return Symbolic(joined, shape)


def mapped(path: Path, iterable: Value, compute: Callable[[Value], Value]) -> Value:
    """`[compute(x) for x in iterable]`."""
    return gathered(path, iterable, lambda element, add: add(compute(element)))


def filtered(path: Path, iterable: Value, keep: Callable[[Value], Term]) -> Value:
    """`[x for x in iterable if keep(x)]`."""
    return gathered(
        path, iterable, lambda element, add: path.branch(keep(element), partial(add, element), lambda: NONE)
    )


def gathered(path: Path, iterable: Value, visit: Callable[[Value, Callable[[Value], Value]], Value]) -> Value:
    """Build a list by calling `visit(element, add)` for each element. `add` appends a value to the list."""
    result = path.fresh(EMPTY)
    add = partial(path.call, Method(result, "append"))

    def step(nothing: Value, element: Value) -> Value:
        visit(element, add)
        return nothing

    folded(path, iterable, step, NONE)
    return path.read(result)


def folded(path: Path, iterable: Value, step: Callable[[Value, Value], Value], initial: Value) -> Value:
    """`functools.reduce(step, iterable, initial)`."""

    def over(elements: Value) -> Value:
        if isinstance(elements, Items):
            return reduce(step, elements.values, initial)
        return repeat(path, elements, {"so far": initial}, lambda v, x: {"so far": step(v["so far"], x)})["so far"]

    return path.each_case([path.operate("members", iterable)], over)


@dataclass(frozen=True)
class _Trial:
    """One iteration, executed with some variables in the accumulator and some containers replaced by a `Tail`."""

    element: LoopVariable
    state: LoopVariable
    returns: Term
    changes: Variables
    appended: Mapping[int, Sequence[Appended]]

    def reads_state(self, values: Sequence[Term]) -> bool:
        """Whether any of `values` depends on the accumulator."""
        return any(term.free & self.state.free for term in values)


def repeat(path: Path, members: Value, variables: Variables, iterate: Iteration) -> Variables:
    """Run `iterate` for each member, update the heap, and return the variables after the loop.

    In a loop over a set, an iteration may only add to containers.
    """
    held, ordered = in_any_order(members), not isinstance(members, Unordered)
    if isinstance(held, Items) and not ordered and len(held.values) <= _MAX_PICKED:
        # Picked by position, each member is still a constant, as a pattern must be.
        positions = as_column(path, Items(list, tuple(map(Known, range(len(held.values))))))
        return _repeat(
            path, positions, variables, lambda given, at: iterate(given, path.operate("getitem", held, at)), False
        )
    return _repeat(path, as_column(path, held), variables, iterate, ordered)


def _repeat(path: Path, elements: Symbolic, variables: Variables, iterate: Iteration, ordered: bool) -> Variables:
    """Find out what the loop changes by executing its body repeatedly, then build the map or fold.

    Each trial widens the accumulator's layout or changes which containers are only appended to, until both are stable.
    """
    before: dict[Hashable, Value] = dict([*variables.items(), *path.heap.items()])
    layouts: dict[Hashable, Layout] = {}
    enclosing = {address for address, content in path.heap.items() if isinstance(content, Tail)}
    tails = set(enclosing)
    read_back: set[int] = set()
    forgotten: set[int] = set()
    for _ in range(_MAX_TRIALS):
        try:
            trial = _try(path, elements, before, layouts, tails, iterate)
        except TailRead as read:
            if read.address not in tails - enclosing:
                raise
            tails.remove(read.address)
            read_back.add(read.address)
            continue
        except DeadEnd:
            # The body sends every element to Python, so only rows with an empty list run as SQL.
            path.require(negation(path.truth(elements)))
            return variables
        lists = {at for at in trial.changes if isinstance(at, int) and at not in read_back and _can_grow(before[at])}
        changes = {key: value for key, value in trial.changes.items() if key not in lists | forgotten}
        if changes and not ordered:
            # A cell, such as that of a comprehension's variable, may change if nothing reads it after the iteration.
            if not all(isinstance(key, int) and key not in read_back for key in changes):
                raise set_order_refusal()
            for address in changes:
                path.write(Place(address), _LEFT_BY_A_SET)
                before[address] = _LEFT_BY_A_SET
                forgotten.add(address)
            continue
        wider = {
            key: layout_for([before.get(key, UNBOUND), value], layouts.get(key, ())) for key, value in changes.items()
        }
        if lists or layouts | wider != layouts:
            tails |= lists
            layouts |= wider
            continue
        added = {
            at: _added_by_an_iteration(path, appended, operands("and", trial.returns))
            for at, appended in trial.appended.items()
            if appended
        }
        if stateful := {at for at, (term, _, _) in added.items() if trial.reads_state([term])}:
            if stateful & enclosing:
                raise TailRead(min(stateful & enclosing))
            tails -= stateful
            read_back |= stateful
            continue
        return _finish(path, elements, before, layouts, trial, added, ordered)
    raise Untranslatable("the types of this loop's variables keep changing")


def _can_grow(content: Value) -> bool:
    """Whether a loop's additions to this container can become a map. A dict with constant keys stays a record."""
    if isinstance(content, Items) and content.cls is dict:
        return not content.values
    if isinstance(content, Unordered):
        return True
    return isinstance(content, Items | Symbolic) and content.cls in (list, set, dict)


def _kind(content: Value) -> type:
    return content.kind if isinstance(content, Tail | Unordered) else content.cls


def _try(
    path: Path,
    elements: Symbolic,
    before: Variables,
    layouts: Mapping[Hashable, Layout],
    tails: set[int],
    iterate: Iteration,
) -> _Trial:
    """Execute one iteration on a symbolic element and accumulator. The path's state is restored afterwards."""
    shape = elements.shape.parts[0]
    state_type = pack_state({key: before.get(key, UNBOUND) for key in layouts}, layouts).type if layouts else t.BOOLEAN
    state = LoopVariable(path.loop_variables, state_type, True)
    element = LoopVariable(path.loop_variables + 1, shape.type, shape.optional)
    own_tails = {address: Tail(address, _kind(before[address]), []) for address in tails}
    start: dict[Hashable, Value] = {**before, **unpack_state(state, layouts)}
    start.update(own_tails.items())

    outer = path.condition, path.heap, path.requirements
    known = operands("and", path.condition)
    path.heap = {key: value for key, value in start.items() if isinstance(key, int)}
    path.requirements = []
    path.loop_variables += 2
    try:
        with path.raising_goes_to_python():
            given = {key: value for key, value in start.items() if not isinstance(key, int)}
            after: dict[Hashable, Value] = dict(iterate(given, unpack(element, shape, is_none(element))))
        after |= {address: path.heap[address] for address in outer[1]}
        changes = {
            key: path.snapshot(value, keeping=outer[1])
            for key, value in after.items()
            if key in layouts or value != start.get(key, UNBOUND)
        }
        returns = _given(both(path.condition, *path.requirements), known)
    finally:
        path.condition, path.heap, path.requirements = outer
        path.loop_variables -= 2
    appended = {
        address: [replace(added, condition=_given(added.condition, known)) for added in tail.appended]
        for address, tail in own_tails.items()
    }
    return _Trial(element, state, returns, changes, appended)


def _given(condition: Term, known: Sequence[Term]) -> Term:
    """`condition`, simplified for rows on which all of `known` hold."""
    return both(*(assuming(part, known) for part in operands("and", condition)))


def _added_by_an_iteration(
    path: Path, appended: Sequence[Appended], returns: Sequence[Term]
) -> tuple[Term, Shape, bool]:
    """The term that an iteration adds, the list's shape, and whether the term is one value and not a list."""
    match appended:
        case [Appended(condition, Items(values=[value]))] if _given(condition, returns) is YES:
            if not (shape := shape_of(value)).optional:
                return pack(value, shape)[1], Shape(list, (shape,)), True
    pieces = [merged(added.condition, added.values, EMPTY) for added in appended]
    lists: list[Value] = [as_column(path, piece) for piece in pieces]
    whole = as_column(path, reduce(partial(concatenated, path), lists))
    return whole.term, whole.shape, False


def _finish(
    path: Path,
    elements: Symbolic,
    before: Variables,
    layouts: Mapping[Hashable, Layout],
    trial: _Trial,
    added: Mapping[int, tuple[Term, Shape, bool]],
    ordered: bool,
) -> Variables:
    """Build the fold and the maps from the final trial, and return the variables after the loop."""
    options = [option for layout in layouts.values() for option in layout]
    if any(isinstance(option, Shape) and isinstance(option.type, t.MapType) for option in options):
        raise Untranslatable("a loop that both reads and changes a dict is faster in Python")
    after = dict(before)
    # The fold checks that each iteration completes. If there is no fold, the maps check it.
    returns = YES if trial.reads_state([trial.returns]) else trial.returns
    if layouts:
        initial = pack_state({key: before.get(key, UNBOUND) for key in layouts}, layouts)
        following = pack_state(trial.changes, layouts)
        running = both(negation(is_none(trial.state)), trial.returns)
        body = _body(path, (trial.state, trial.element), running, following)
        carries_a_list = any(isinstance(option, Shape) and isinstance(option.type, t.ArrayType) for option in options)
        limited = f"CASE WHEN len($1) <= {MAX_ITERATIONS_WITH_LIST_STATE} THEN $1 END" if carries_a_list else "$1"
        sql = f"list_reduce({limited}, $2, $3)"
        # Without the cast, Spark takes a field that is not NULL at the start never to be.
        spark = f"aggregate({limited.replace('len(', 'array_size(')}, {spark_sql.cast('$3', initial.type)}, $2)"
        fold = paired("a loop as a fold", sql, [elements.term, body, initial], initial.type, total=False, spark=spark)
        path.require_completion(fold)
        after |= unpack_state(fold, layouts)
        path.heap = {**path.heap, **{key: after[key] for key in layouts if isinstance(key, int)}}
    elif not added:
        _map(path, elements, _body(path, (trial.element,), returns, YES))
    for address, (term, shape, single) in added.items():
        values = _map(path, elements, _body(path, (trial.element,), returns, term))
        flat = values if single else paired("joining lists", "flatten($1)", [values], shape.type, spark="flatten($1)")
        grow = "extend" if _kind(before[address]) is list else "update"
        in_order = ordered and all(each.ordered for each in trial.appended[address])
        path.call(Method(Place(address), grow), Symbolic(flat, shape) if in_order else Unordered(Symbolic(flat, shape)))
    return {key: value for key, value in after.items() if not isinstance(key, int)}


def _body(path: Path, variables: tuple[LoopVariable, ...], returns: Term, value: Term) -> LoopBody:
    """Make a `LoopBody`.

    It is proved by itself, so it repeats the conditions that its outside variables are not None.
    """
    slots = (term for term in subterms([returns, value]) if isinstance(term, Argument | LoopVariable))
    known = operands("and", path.condition)
    present = [condition for slot in slots if (condition := negation(is_none(slot))) in known]
    return LoopBody(variables, both(*present, returns), value)


def _map(path: Path, elements: Symbolic, body: LoopBody) -> Term:
    """Apply `body` to each element. Rows on which it is NULL for any element go to Python."""
    result = paired(
        "a loop as a map", _MAP, [elements.term, body], t.ArrayType(body.type), total=False, spark=_SPARK_MAP
    )
    path.require_completion(result)
    return result
