"""Makes each operator that depends on the order of its input give the same rows in every run.

Every plan has one total order of its rows, which follows from the data alone:

| Operator | Its rows are in the order of |
|---|---|
| a scan, local rows, a limit, a Python operator | their positions |
| a filter or a projection | its input |
| a join | its first input, then the next |
| a union | the branch, then the row within it |
| a generator | the parent row, then the index |
| an aggregate | the keys; over a few local rows, each group's first row, as in Spark |
| a sort, a window | the keys, then the input |

The keys of that order are the *row identity*. They are computed only under an operator that asks for them, as plain
columns, so the engine's threads and the cache are then free to deliver rows in any order.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import NamedTuple, TypeGuard, TypeVar

from acorn_db.datatypes import classes as t
from acorn_db.errors import unsupported
from acorn_db.functions.registry import DEFINITIONS, apply
from acorn_db.ir.expr import (
    FALSE,
    AggregateCall,
    Cast,
    Compare,
    EvalMode,
    Expr,
    Literal,
    Over,
    Ref,
    SortKey,
    Trait,
    WindowFrame,
    columns_read,
    rewrite,
    substitute,
    traits_of,
)
from acorn_db.ir.order import is_grand_total, joins_a_subquery, row_positions
from acorn_db.ir.plan import (
    Aggregate,
    Generate,
    Identified,
    Join,
    JoinKind,
    Limit,
    MapBatches,
    Numbered,
    Plan,
    Range,
    Select,
    SetOperation,
    Sort,
    Union,
    Values,
    Window,
    joined_columns,
    project,
    spans,
)
from acorn_db.ir.udf import calls_in
from acorn_db.ir.walk import Step, each, memoised, run

T = TypeVar("T")
Keys = tuple[SortKey, ...]

MAX_KEYS = 64
"""A longer identity is replaced by its rank, or that of a chain of self-joins would double at each step.

No filter or join can move below a rank, so the limit is above what a join of many tables needs.
"""
MAX_UNFILTERED_KEYS = 1024
"""The limit for a cross join or a projection. Its join conditions may be yet to come, in a filter above it."""
MAX_STORED_KEYS = 3
MAX_LOCAL_ROWS = 10_000

_NEEDS_ORDER = Trait.POSITIONAL | Trait.ORDER_DEPENDENT
_WHOLE_PARTITION = WindowFrame(True, None, None)
_UP_TO_PEERS, _UP_TO_ROW = WindowFrame(False, None, 0), WindowFrame(True, None, 0)


class _Identity(NamedTuple):
    rows: Plan
    """The columns of the plan that was asked about, then any more that the keys need."""
    keys: Keys
    """Columns of `rows`, in which no two rows agree."""


def with_fixed_order(plan: Plan) -> Plan:
    """`plan` with ties broken by row identity wherever they could show, in a sorted result too."""
    if plan.ordered:
        return run(_in_order(plan))
    return run(_stable(plan)) if plan.traits & _NEEDS_ORDER else plan


@dataclass(frozen=True)
class Storable:
    """What to store in place of a frame, so that the frame's order is kept."""

    plan: Plan
    """The frame's columns, then any more that `keys` need."""
    width: int
    keys: Keys = ()
    """Without keys, the rows must be stored in the order that they come."""
    is_local: bool = False
    byte_texts: frozenset[int] = frozenset()
    """The columns of text that are stored as the bytes that they were cast from."""

    def stand_in(self, table: Plan) -> Plan:
        """The frame, read from a table of these rows."""
        rows = Identified(table, self.width, self.keys, self.is_local) if self.keys or self.is_local else table
        if not self.byte_texts:
            return rows
        return project(rows, [Cast(c, t.STRING) if c.index in self.byte_texts else c for c in rows.columns])


def for_storing(frame: Plan) -> Storable:
    """What to store of `frame`: its rows in order if that costs nothing, or else with their identity."""
    width = len(frame.columns)
    if frame.ordered or memoised(frame, _inputs, _comes_in_order):
        return Storable(run(_in_order(frame)), width, (), _is_local(frame))
    rows, keys = _compacted(run(_identity(frame)), width, MAX_STORED_KEYS)
    return Storable(rows, width, keys, _is_local(frame))


def _once_per_plan(step: Callable[[Plan], Step[T]]) -> Callable[[Plan], Step[T]]:
    """Keep a step's result on the plan node, so that a plan that extends another pays only for the rest."""

    @wraps(step)
    def remembered(plan: Plan) -> Step[T]:
        if step not in plan.memo:
            plan.memo[step] = yield step(plan)
        result: T = plan.memo[step]
        return result

    return remembered


@_once_per_plan
def _stable(plan: Plan) -> Step[Plan]:
    """The same rows in every run, in any order."""
    if not plan.traits & _NEEDS_ORDER:
        return plan
    if (split := _with_positions_below(plan)) is not plan:
        return (yield from _stable(split))
    if isinstance(plan, Identified):
        return project(plan.table, plan.columns)
    if _is_correlated_limit(plan):
        return project((yield _identity(plan)).rows, plan.columns)
    own: Plan = yield _with_stable_subqueries(plan)
    if _reads_in_order(plan):
        if isinstance(plan, Select) and plan.traits & Trait.CORRELATED:
            # Each outer row would get the same draws.
            raise unsupported(
                "a random value or an id in a subquery, where it reads the query around it",
                "Give the value a column of its own in the outer query, or in the table that the subquery reads.",
            )
        return own.with_input(0, (yield _in_order(plan.inputs[0])))
    if isinstance(own, Aggregate) and traits_of(own.measures) & _NEEDS_ORDER:
        return _aggregate_in_order(own, (yield _identity(own.child)))
    if isinstance(own, Window) and any(map(_shows_ties, own.functions)):
        windowed = _window_in_order(own, (yield _identity(own.child)))
        return project(windowed.rows, windowed.rows.columns[: len(plan.columns)])
    return own.with_inputs((yield each(map(_stable, plan.inputs))))


@_once_per_plan
def _in_order(plan: Plan) -> Step[Plan]:
    """The same rows in every run, delivered in the plan's order."""
    if (split := _with_positions_below(plan)) is not plan:
        return (yield from _in_order(split))
    if not plan.inputs or _reads_in_order(plan) or _is_in_stored_order(plan) or _has_one_row(plan):
        return (yield from _stable(plan))
    if _streams(plan):
        streaming: Plan = yield _with_stable_subqueries(plan)
        return streaming.with_inputs((yield each(map(_in_order, plan.inputs))))
    if isinstance(plan, Sort):
        rows, keys = yield _identity(_unsorted(plan.child))
        own: Sort = yield _with_stable_subqueries(plan)
        keys = _unique([*own.keys, *keys])
    else:
        rows, keys = yield _identity(plan)
    return project(Sort(rows, keys) if keys else rows, rows.columns[: len(plan.columns)])


@_once_per_plan
def _identity(plan: Plan) -> Step[_Identity]:
    """The same rows in every run, in any order, with the keys that give the plan's order."""
    if (split := _with_positions_below(plan)) is not plan:
        return (yield from _identity(split))
    if _is_correlated_limit(plan):
        return _identity_of_limit(plan, (yield _identity(plan.child)))
    if _has_one_row(plan):
        return _Identity((yield _stable(plan)), ())
    if _is_numbered_whole(plan):
        numbered = Numbered((yield _in_order(plan)))
        return _Identity(numbered, _ascending(numbered.columns[-1:]))
    if isinstance(plan, Range):
        return _Identity(plan, (SortKey(plan.columns[0], plan.step > 0, True),))
    if isinstance(plan, Identified):
        return _Identity(plan.table, plan.keys)
    if isinstance(plan, Aggregate | SetOperation):
        return (yield from _identity_of_groups(plan))
    own: Plan = yield _with_stable_subqueries(plan)
    if isinstance(own, Join) and own.kind in (JoinKind.SEMI, JoinKind.ANTI):
        left: _Identity = yield _identity(own.left)
        filtered, _ = _over_wider(own, [left.rows, (yield _stable(own.right))])
        return _Identity(filtered, left.keys)
    sources = [_unsorted(own.child)] if isinstance(own, Sort) else own.inputs
    inputs: list[_Identity] = yield each(map(_identity, sources))
    match own:
        case Select() | Join():
            found = _identity_of_join(own, inputs)
        case Union():
            found = _identity_of_union(own, inputs)
        case Generate():
            found = _identity_of_generator(own, inputs[0])
        case Window():
            found = _window_in_order(own, inputs[0])
        case _:
            assert isinstance(own, Sort)
            found = _carrying(inputs[0].rows, own.columns, [*own.keys, *inputs[0].keys])
    is_unfiltered = isinstance(plan, Select) and not plan.predicates
    return _compacted(found, len(plan.columns), MAX_UNFILTERED_KEYS if is_unfiltered else MAX_KEYS)


# What each operator does to order


def _reads_in_order(plan: Plan) -> bool:
    """Whether the operator counts the rows of its input as they come."""
    if isinstance(plan, Select):
        return len(plan.inputs) == 1 and bool(row_positions(plan.expressions))
    return isinstance(plan, Limit | MapBatches)


def _is_correlated_limit(plan: Plan) -> TypeGuard[Limit]:
    """DuckDB runs a correlated subquery as a join, in which no operator passes its order on to the next."""
    return isinstance(plan, Limit) and bool(plan.traits & Trait.CORRELATED)


def _streams(plan: Plan) -> bool:
    """Whether DuckDB gives the operator's rows in the order of its inputs' rows."""
    if isinstance(plan, Select | Generate):
        return len(plan.inputs) == 1 and not joins_a_subquery(plan)
    return isinstance(plan, Union) and not plan.traits & Trait.CORRELATED


def _is_in_stored_order(plan: Plan) -> bool:
    return isinstance(plan, Identified) and not plan.keys


def _has_one_row(plan: Plan) -> bool:
    if isinstance(plan, Limit):
        return plan.count is not None and plan.count <= 1
    return is_grand_total(plan)


def _unsorted(plan: Plan) -> Plan:
    """`plan` without the sorts that Spark drops under another sort, so that they break none of its ties."""
    selects: list[Plan] = []
    while plan.ordered and isinstance(plan, Select | Sort) and not traits_of(plan.expressions) & Trait.IMMOVABLE:
        if isinstance(plan, Select):
            selects.append(plan)
        plan = plan.inputs[0]
    for select in reversed(selects):
        plan = select.with_input(0, plan)
    return plan


def _is_numbered_whole(plan: Plan) -> bool:
    """Whether to number the rows as they come. Above its filters and projections, that leaves them to the cache."""
    while isinstance(plan, Select) and _streams(plan) and not _reads_in_order(plan):
        plan = plan.inputs[0]
    if isinstance(plan, Range) or _is_correlated_limit(plan):
        return False
    return not plan.inputs or _reads_in_order(plan) or _is_in_stored_order(plan)


def _comes_in_order(plan: Plan, inputs: list[bool]) -> bool:
    """Whether `plan` is delivered in its own order even when nobody asks, given that of its inputs."""
    if not plan.inputs or _reads_in_order(plan) or _is_in_stored_order(plan) or _has_one_row(plan):
        return True
    return all(inputs) and _streams(plan)


def _is_local(plan: Plan) -> bool:
    """Whether the plan reads nothing but a few local rows."""
    return memoised(plan, _inputs, _has_few_local_rows)


def _inputs(plan: Plan) -> Sequence[Plan]:
    return plan.inputs


def _has_few_local_rows(plan: Plan, inputs: list[bool]) -> bool:
    match plan:
        case Identified():
            return plan.is_local
        case Values(table):
            return bool(table.value.num_rows <= MAX_LOCAL_ROWS)
        case Range(start, stop, step):
            return (stop - start) // step <= MAX_LOCAL_ROWS
    return bool(inputs) and all(inputs)


def _shows_ties(function: Over) -> bool:
    """Whether a window function's value depends on the order of rows that tie."""
    counts_rows = function.frame is not None and function.frame.by_rows and function.frame != _WHOLE_PARTITION
    return counts_rows or bool(function.measure.own_traits & _NEEDS_ORDER)


# The identity of each operator


def _identity_of_join(plan: Select | Join, inputs: Sequence[_Identity]) -> _Identity:
    """The keys of each input in turn. A filter or a projection counts as a join of one input."""
    wider, moved = _over_wider(plan, [source.rows for source in inputs])
    columns = joined_columns(wider.inputs) if isinstance(wider, Select) else wider.columns
    conditions = wider.predicates if isinstance(wider, Select) else wider.expressions
    is_full = isinstance(plan, Join) and plan.kind is JoinKind.FULL
    keys: list[SortKey] = []
    for source, (start, _) in zip(inputs, spans(wider.inputs), strict=True):
        own = [key.replace(child=columns[start + _index(key)]) for key in source.keys]
        if is_full or not start or not _are_equated(own, conditions, earlier=(1 << start) - 1):
            keys += own
    if isinstance(wider, Select):
        widened, placed = _laid_out(wider.outputs, keys)
        return _Identity(wider.replace(outputs=widened), placed)
    outputs = [columns[column.index] for column in moved]
    # A padded row may agree with a real one whose keys are NULL. Only the whole row then tells them apart.
    if is_full and all(not source.keys or all(key.nullable for key in source.keys) for source in inputs):
        keys += _ascending(outputs)
    return _carrying(wider, outputs, keys)


def _are_equated(keys: Sequence[SortKey], conditions: Sequence[Expr], earlier: int) -> bool:
    """Whether the columns in the mask `earlier` settle `keys`, so that a row meets at most one row of that input."""
    settled = 0
    for condition in conditions:
        if isinstance(condition, Compare) and condition.op in ("=", "<=>"):
            for one, other in (condition.children, condition.children[::-1]):
                if isinstance(one, Ref) and not other.columns & ~earlier:
                    settled |= one.columns
    return not columns_read(keys) & ~settled


def _identity_of_union(union: Union, inputs: Sequence[_Identity]) -> _Identity:
    """The number of the branch, then its own keys. Branches whose keys are alike share their columns."""

    def layout(source: _Identity) -> tuple[tuple[t.DataType, bool, bool], ...]:
        return tuple((key.type, key.ascending, key.nulls_first) for key in source.keys)

    layouts = list(dict.fromkeys(map(layout, inputs)))
    width, branches = len(union.columns), []
    for number, source in enumerate(inputs):
        outputs: list[Expr] = [*source.rows.columns[:width], Literal(number, t.INT)]
        for shared in layouts:
            if shared == layout(source):
                outputs += [key.child for key in source.keys]
            else:
                outputs += [Literal(None, data_type) for data_type, _, _ in shared]
        branches.append(project(source.rows, outputs))
    rows = Union(tuple(branches))
    directions = [(True, True), *((up, nulls_first) for shared in layouts for _, up, nulls_first in shared)]
    keys = (SortKey(column, *direction) for column, direction in zip(rows.columns[width:], directions, strict=True))
    return _Identity(rows, tuple(keys))


def _identity_of_limit(plan: Limit, source: _Identity) -> _Identity:
    rows, keys = _ranked(source, len(plan.columns))
    rank = keys[0].child
    bounds = [Compare(">", rank, Literal(plan.offset, t.LONG))]
    if plan.count is not None:
        bounds.append(Compare("<=", rank, Literal(plan.offset + plan.count, t.LONG)))
    return _Identity(Select((rows,), tuple(bounds), rows.columns), keys)


def _identity_of_generator(plan: Generate, parent: _Identity) -> _Identity:
    """The parent's keys, then the index of the element."""
    indexes = apply("array_indexes", EvalMode(), plan.arrays[0])
    rows = Generate(parent.rows, (*plan.arrays, indexes), plan.outer)
    *elements, index = rows.columns[len(parent.rows.columns) :]
    return _carrying(rows, [*plan.child.columns, *elements], [*parent.keys, *_ascending([index])])


def _identity_of_groups(plan: Aggregate | SetOperation) -> Step[_Identity]:
    """The grouping keys, or each group's first row if the input is local."""
    if isinstance(plan, Aggregate) and not plan.sets and _is_local(plan):
        source = _as_one_key((yield _identity(plan.child)))
        groups = _aggregate_in_order((yield _with_stable_subqueries(plan)), source)
        first_rows = tuple(_measure("min", key.child) for key in source.keys)
        groups = groups.replace(measures=(*groups.measures, *first_rows))
        return _Identity(groups, _ascending(groups.columns[len(plan.columns) :]))
    rows: Plan = yield _stable(plan)
    if isinstance(plan, Aggregate):
        keys = _ascending([*rows.columns[: len(plan.keys)], *rows.columns[len(plan.expressions) :]])
        may_repeat = len({frozenset(chosen) for chosen in plan.sets}) < len(plan.sets)
    else:
        keys, may_repeat = _ascending(rows.columns), plan.keep_duplicates
    return _ranked(_Identity(rows, keys), len(rows.columns)) if may_repeat else _Identity(rows, keys)


def _aggregate_in_order(plan: Aggregate, source: _Identity) -> Aggregate:
    """`plan` over `source`, with each order-dependent aggregate fed in the order of its keys."""
    measures = (_fed_in_order(m, source.keys) if m.own_traits & _NEEDS_ORDER else m for m in plan.measures)
    return plan.replace(child=source.rows, measures=tuple(measures))


def _window_in_order(plan: Window, source: _Identity) -> _Identity:
    """`plan` over `source` with its ties broken, and the identity of the result."""
    functions = tuple(_with_ties_broken(f, source.keys) if _shows_ties(f) else f for f in plan.functions)
    rows = Window(source.rows, functions)
    values = list(rows.columns[len(source.rows.columns) :])
    # Up to the current row's peers, a function gives what it gave for the last of them. That takes a second window,
    # which costs less than to give the function an order of its own.
    from_last_peer = {
        at: Over(_measure("last", values[at]), _peers(f), source.keys, _WHOLE_PARTITION)
        for at, f in enumerate(plan.functions)
        if f.frame == _UP_TO_PEERS and functions[at].frame == _UP_TO_ROW and not _is_first_row(f.measure)
    }
    if from_last_peer:
        rows = Window(rows, tuple(from_last_peer.values()))
        for at, column in zip(from_last_peer, rows.columns[len(rows.child.columns) :], strict=True):
            values[at] = column
    last = plan.functions[-1]
    return _carrying(rows, [*plan.child.columns, *values], [*_ascending(last.partition), *last.order, *source.keys])


def _with_ties_broken(function: Over, identity: Keys) -> Over:
    """A window function in which rows that tie follow the order of `identity`."""
    order = _unique([*function.order, *identity])
    measure = _fed_in_order(function.measure, ())
    if DEFINITIONS[measure.name].picks_by_comparison:
        # These compare values, and take no notice of the order in which they meet them.
        measure = _fed_in_order(measure, order)
        if function.frame is None or not function.frame.by_rows:
            return function.replace(measure=measure)
    if function.frame == _UP_TO_PEERS:
        return Over(measure, function.partition, order, _UP_TO_ROW)
    if function.frame is None or function.frame.by_rows or function.frame == WindowFrame(False, None, None):
        return function.replace(measure=measure, order=order)
    # More sort keys would change which rows a range holds.
    return function.replace(measure=_fed_in_order(function.measure, order))


def _peers(function: Over) -> tuple[Expr, ...]:
    return (*function.partition, *(key.child for key in function.order))


def _is_first_row(measure: AggregateCall) -> bool:
    return measure.name == "first" and measure.args[1] is FALSE and measure.where is None


def _fed_in_order(measure: AggregateCall, keys: Keys) -> AggregateCall:
    """`measure` taking its rows in the order of `keys`. It is then as free to move as any other."""
    return measure.replace(order=keys, own_traits=measure.own_traits & ~_NEEDS_ORDER)


# Rebuilding operators


def _with_positions_below(plan: Plan) -> Plan:
    """An equal plan in which only a filter or a projection of one input reads row positions.

    The UDFs of a sort or a window go below it too. There the cache may hold their results, without an identity.
    """
    positions: list[Expr] = [*row_positions(plan.expressions)]
    if not positions and isinstance(plan, Sort | Window):
        positions += calls_in(plan.expressions)
    if not positions:
        return plan
    if isinstance(plan, Select) and len(plan.inputs) > 1:
        early = tuple(predicate for predicate in plan.predicates if not predicate.traits & Trait.POSITIONAL)
        joined = Select(plan.inputs, early, joined_columns(plan.inputs))
        return Select((joined,), tuple(p for p in plan.predicates if p not in early), plan.outputs)
    if not isinstance(plan, Aggregate | Sort | Window | Generate):
        return plan
    width = len(plan.child.columns)
    wider = project(plan.child, [*plan.child.columns, *positions])
    column = dict[Expr, Expr](zip(positions, wider.columns[width:], strict=True))
    above = plan.with_expressions(rewrite(plan.expressions, column.get)).with_input(0, wider)
    if isinstance(plan, Aggregate):
        return above
    return project(above, [*above.columns[:width], *above.columns[len(wider.columns) :]])


def _with_stable_subqueries(plan: Plan) -> Step[Plan]:
    subqueries = plan.children[len(plan.inputs) :]
    stable = dict(zip(subqueries, (yield each(map(_stable, subqueries))), strict=True))
    return plan.with_subqueries(stable.__getitem__)


def _over_wider(plan: Plan, inputs: Sequence[Plan]) -> tuple[Plan, list[Ref]]:
    """`plan` over inputs that have more columns at their ends, and where the old inputs' columns now are."""
    columns = joined_columns(inputs)
    moved = [
        column
        for source, (start, _) in zip(plan.inputs, spans(inputs), strict=True)
        for column in columns[start : start + len(source.columns)]
    ]
    return plan.with_expressions(substitute(plan.expressions, moved)).with_inputs(inputs), moved


def _carrying(rows: Plan, outputs: Sequence[Expr], keys: Sequence[SortKey]) -> _Identity:
    """`outputs` of `rows`, followed by whichever of `keys` are not among them."""
    outputs, keys = _laid_out(outputs, keys)
    return _Identity(project(rows, outputs), keys)


def _laid_out(outputs: Sequence[Expr], keys: Sequence[SortKey]) -> tuple[tuple[Expr, ...], Keys]:
    """`outputs` followed by the missing keys, and the keys as references to those columns."""
    keys = _unique(keys)
    place = {output: at for at, output in reversed(list(enumerate(outputs)))}
    added = [key.child for key in keys if key.child not in place]
    place |= {value: at for at, value in enumerate(added, len(outputs))}
    return (*outputs, *added), tuple(key.replace(child=Ref(place[key.child], key.type, key.nullable)) for key in keys)


def _compacted(identity: _Identity, width: int, most: int) -> _Identity:
    """`identity` with at most `most` keys beyond the first `width` columns."""
    return _ranked(identity, width) if len(identity.rows.columns) - width > most else identity


def _as_one_key(identity: _Identity) -> _Identity:
    """An equal identity with at most one key, an ascending bigint."""
    keys = identity.keys
    is_simple = len(keys) <= 1 and all(key.ascending and key.type == t.LONG and not key.nullable for key in keys)
    return identity if is_simple else _ranked(identity, len(identity.rows.columns))


def _ranked(identity: _Identity, width: int) -> _Identity:
    """The first `width` columns, with each row's rank as their one key."""
    rank = AggregateCall("long row_number", (), t.LONG, False)
    rows = Window(identity.rows, (Over(rank, (), identity.keys, None),))
    return _carrying(rows, rows.columns[:width], _ascending(rows.columns[-1:]))


def _measure(name: str, value: Expr) -> AggregateCall:
    measure = apply(name, EvalMode(), value)
    assert isinstance(measure, AggregateCall)
    return _fed_in_order(measure, ()).replace(nullable=value.nullable)


def _ascending(values: Iterable[Expr]) -> Keys:
    return tuple(SortKey(value, True, True) for value in values)


def _unique(keys: Iterable[SortKey]) -> Keys:
    """`keys` without those that can break no tie: constants, and values that were sorted by before."""
    first: dict[Expr, SortKey] = {}
    for key in keys:
        if not isinstance(key.child, Literal):
            first.setdefault(key.child, key)
    return tuple(first.values())


def _index(key: SortKey) -> int:
    return columns_read([key]).bit_length() - 1
