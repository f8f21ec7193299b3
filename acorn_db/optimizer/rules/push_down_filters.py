"""Rules that move predicates down a plan, and drop work that they make needless."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from acorn_db.datatypes import classes as t
from acorn_db.functions.registry import DEFINITIONS
from acorn_db.ir.expr import (
    Compare,
    Expr,
    IsNull,
    Not,
    Ref,
    Trait,
    columns_read,
    positions,
    rewrite,
    substitute,
    traits_of,
)
from acorn_db.ir.plan import (
    Aggregate,
    Generate,
    Join,
    JoinKind,
    Numbered,
    Plan,
    Select,
    SetOperation,
    Sort,
    Union,
    Window,
    joined_columns,
    project,
    right_join,
    spans,
)
from acorn_db.ir.udf import calls_in
from acorn_db.optimizer.rules.merge_operators import MAX_INPUTS
from acorn_db.optimizer.rules.simplify_expressions import rejects_nulls

MAX_PUSH_HEIGHT = 12
"""Pushing into a deep plan would rebuild it at every step of a loop. There the engine does it, once."""


def localised(exprs: Sequence[Expr], source: Plan, start: int) -> tuple[Expr, ...]:
    """`exprs`, which read only the input whose columns begin at `start`, restated over that input alone."""
    return substitute(exprs, dict(enumerate(source.columns, start)))


def filtered(source: Plan, predicates: Sequence[Expr]) -> Plan:
    """The rows of `source` that pass `predicates`."""
    return Select((source,), tuple(predicates), source.columns) if predicates else source


def push_predicates(plan: Plan) -> Plan | None:
    """Move each predicate into the input that it reads, as far as it can go. So plain filters run before UDFs."""
    if not isinstance(plan, Select) or not plan.predicates or traits_of(plan.expressions) & Trait.IMMOVABLE:
        return None
    for position, (start, mask) in enumerate(spans(plan.inputs)):
        source = plan.inputs[position]
        if not source.inputs or source.height > MAX_PUSH_HEIGHT:
            continue
        accepted, push = _entrance(source)
        moved: list[Expr] = []
        for number, predicate in enumerate(plan.predicates):
            fits = predicate.columns and not predicate.columns & ~(mask & accepted << start)
            # One that can fail may go only where all that shield it have gone.
            shielded = not predicate.traits & Trait.FALLIBLE or (len(plan.inputs) == 1 and len(moved) == number)
            if len(plan.inputs) > 1 and source.traits & Trait.PYTHON:
                # Spark moves it below the join, where it spares a UDF some rows.
                shielded |= all(p in moved for p in plan.predicates[:number] if not p.columns & ~mask)
            if fits and shielded and not predicate.traits & (Trait.PYTHON | Trait.SUBQUERY | Trait.CORRELATED):
                moved.append(predicate)
        if moved:
            rest = plan.replace(predicates=tuple(p for p in plan.predicates if p not in moved))
            return rest.with_input(position, push(localised(moved, source, start)))
    return None


def _entrance(source: Plan) -> tuple[int, Callable[[Sequence[Expr]], Plan]]:
    """A mask of the columns on which `source` can take in a predicate, and the function that pushes it in."""

    def first(count: int) -> int:
        return (1 << count) - 1

    def into_child(predicates: Sequence[Expr], values: Sequence[Expr] | None = None) -> Plan:
        child = source.inputs[0]
        return source.with_input(0, filtered(child, substitute(predicates, values or child.columns)))

    def into_all(predicates: Sequence[Expr]) -> Plan:
        return source.mapped(Plan, lambda child: filtered(child, substitute(predicates, child.columns)))

    if traits_of(source.expressions) & Trait.IMMOVABLE:
        return 0, into_child
    match source:
        case Select() if traits_of(source.expressions) & Trait.UDF:
            return first(len(source.columns)), partial(_with_predicates, source)
        case Select(inputs, _, outputs) if len(inputs) >= MAX_INPUTS:
            # A join too wide to be fused further would otherwise be left a product, with its conditions above it.
            plain = (column for column, output in zip(source.columns, outputs, strict=True) if isinstance(output, Ref))
            return columns_read(plain), partial(_with_predicates, source)
        case (
            Sort(child) | Numbered(child) | Generate(child) | Join(JoinKind.LEFT | JoinKind.SEMI | JoinKind.ANTI, child)
        ):
            return first(len(child.columns)), into_child
        case Union():
            return first(len(source.columns)), into_all
        case SetOperation():
            return _exact(source.columns), into_all
        case Aggregate(keys=keys, sets=()):
            # Below, a key that Python computes would be computed twice.
            native = [
                column for column, key in zip(source.columns, keys, strict=False) if not key.traits & Trait.PYTHON
            ]
            return _exact(native), lambda moved: into_child(moved, keys)
        case Window():
            return partition_columns(source), into_child
    return 0, into_child


def _with_predicates(source: Select, on_outputs: Sequence[Expr]) -> Plan:
    return source.replace(predicates=source.predicates + substitute(on_outputs, source.outputs))


def _exact(keys: Sequence[Expr]) -> int:
    """A mask of the keys that are plain columns whose equal values cannot be told apart."""
    # A group may hold both 0.0 and -0.0, which a predicate such as a cast to text tells apart.
    return columns_read(key for key in keys if isinstance(key, Ref) and is_exact(key.type))


def is_exact(data_type: t.DataType) -> bool:
    """Whether equal values of this type cannot be told apart."""
    return not isinstance(data_type, t.FloatType | t.DoubleType | t.ArrayType | t.StructType | t.MapType)


def partition_columns(window: Window) -> int:
    """The columns that every function of `window` partitions by."""
    shared = -1
    for function in window.functions:
        shared &= _exact(function.partition)
    return shared


def compute_udfs_before_join(plan: Plan) -> Plan | None:
    """Move a UDF that reads one input out of a join's condition, so that it runs once a row and not once a pair."""
    if not isinstance(plan, Select) or len(plan.inputs) < 2 or not traits_of(plan.predicates) & Trait.UDF:
        return None
    if traits_of(plan.predicates) & (Trait.IMMOVABLE | Trait.SUBQUERY | Trait.CORRELATED):
        return None
    for position, (start, mask) in enumerate(spans(plan.inputs)):
        joining = [p for p in plan.predicates if p.columns & mask and p.columns & ~mask]
        calls = [call for call in calls_in(joining) if call.columns and not call.columns & ~mask]
        # Spark may first join this input to a third, which spares the UDF some of its rows.
        if not calls or (len(plan.inputs) > 2 and any(not p.traits & Trait.UDF for p in joining)):
            continue
        source = plan.inputs[position]
        own = [p for p in plan.predicates if p.columns and not p.columns & ~mask]
        wider = project(
            filtered(source, localised(own, source, start)), (*source.columns, *localised(calls, source, start))
        )
        inputs = (*plan.inputs[:position], wider, *plan.inputs[position + 1 :])
        columns, end = joined_columns(inputs), start + len(source.columns)
        moved: dict[Expr, Expr] = dict(zip(calls, columns[end:], strict=False))
        moved |= zip(joined_columns(plan.inputs), columns[:end] + columns[end + len(calls) :], strict=True)
        rest = [p for p in plan.predicates if p not in own]
        return Select(inputs, rewrite(rest, moved.get), rewrite(plan.outputs, moved.get))
    return None


def shielded_from_join(plan: Plan) -> Iterator[Plan]:
    """`plan` with each input that calls Python in turn filtered by what the join's keys must satisfy."""
    if isinstance(plan, Select) and len(plan.inputs) > 1:
        conditions, sides = plan.predicates, range(len(plan.inputs))
    elif isinstance(plan, Join) and plan.kind is not JoinKind.FULL:
        conditions, sides = plan.conditions, range(0 if plan.kind is JoinKind.SEMI else 1, 2)
    else:
        return
    if not plan.traits & Trait.PYTHON:
        return
    columns, bounds = joined_columns(plan.inputs), spans(plan.inputs)
    for position in sides:
        source, (start, mask) = plan.inputs[position], bounds[position]
        accepted, push = _entrance(source)
        if not accepted or not source.traits & Trait.PYTHON:
            continue
        implied = [
            Not(IsNull(columns[index]))
            for index in positions(columns_read(conditions) & mask)
            if any(rejects_nulls(condition, 1 << index) for condition in conditions)
        ] + _through_equalities(plan, conditions, mask)
        wanted = [p for p in localised(implied, source, start) if not p.columns & ~accepted]
        values = source.outputs if isinstance(source, Select) else source.columns
        wanted = [p for p in wanted if not substitute([p], values)[0].traits & (Trait.FALLIBLE | Trait.UDF)]
        if wanted:
            yield plan.with_input(position, push(wanted))


def _through_equalities(plan: Plan, conditions: Sequence[Expr], mask: int) -> list[Expr]:
    """What is known of the other inputs' keys, said of the equal keys among the columns in `mask`."""
    equal: dict[int, Expr] = {}
    for condition in conditions:
        match condition:
            case Compare("=", Ref() as a, Ref() as b) if is_exact(a.type):
                equal |= {x.index: y for x, y in ((a, b), (b, a)) if y.columns & mask and not x.columns & mask}
    known = list(conditions)
    columns = joined_columns(plan.inputs)
    for source, (start, _) in zip(plan.inputs, spans(plan.inputs), strict=True):
        if isinstance(source, Select):
            passed: Mapping[int, Expr] = {
                o.index: columns[start + at] for at, o in enumerate(source.outputs) if isinstance(o, Ref)
            }
            known += substitute([p for p in source.predicates if passed.keys() >= set(positions(p.columns))], passed)
    return list(substitute([p for p in known if p.columns and equal.keys() >= set(positions(p.columns))], equal))


def narrow_outer_join(plan: Plan) -> Plan | None:
    """Make an outer join inner, or a full one left, where a filter above it rejects the padded rows."""
    if not isinstance(plan, Select) or traits_of(plan.expressions) & Trait.IMMOVABLE:
        return None
    for position, (start, _) in enumerate(spans(plan.inputs)):
        join = plan.inputs[position]
        if not isinstance(join, Join) or join.kind not in (JoinKind.LEFT, JoinKind.FULL):
            continue
        left_real, right_real = (
            any(rejects_nulls(predicate, mask << start) for predicate in plan.predicates)
            for _, mask in spans(join.inputs)
        )
        if right_real and (left_real or join.kind is JoinKind.LEFT):
            narrower: Plan = Select(join.inputs, join.conditions, joined_columns(join.inputs))
        elif join.kind is JoinKind.FULL and (left_real or right_real):
            narrower = (
                join.replace(kind=JoinKind.LEFT) if left_real else right_join(join.left, join.right, join.conditions)
            )
        else:
            continue
        return plan.with_input(position, narrower)
    return None


def push_join_conditions(plan: Plan) -> Plan | None:
    """Turn a join's condition on the side whose unmatched rows are dropped into a filter on that side."""
    if not isinstance(plan, Join) or plan.kind is JoinKind.FULL:
        return None
    _, (start, mask) = spans(plan.inputs)
    risks = Trait.FALLIBLE | Trait.IMMOVABLE | Trait.CORRELATED
    moved = [c for c in plan.conditions if c.columns and not c.columns & ~mask and not c.traits & risks]
    if not moved:
        return None
    right = filtered(plan.right, localised(moved, plan.right, start))
    return Join(plan.kind, plan.left, right, tuple(c for c in plan.conditions if c not in moved))


def drop_needless_sort(plan: Plan) -> Plan | None:
    """Drop a sort whose order the next operator ignores."""
    match plan:
        case Aggregate(measures=measures) if all(DEFINITIONS[measure.name].order_insensitive for measure in measures):
            pass
        case Select(inputs) if len(inputs) > 1:
            pass
        case SetOperation():
            pass
        case _:
            return None
    return plan.mapped(Plan, unsorted) if any(source.ordered for source in plan.inputs) else None


def unsorted(plan: Plan) -> Plan:
    """`plan` without the sort at its top, if it has one."""
    match plan:
        case Sort(child):
            return child
        case Select((Sort(child),)) if not traits_of(plan.expressions) & Trait.IMMOVABLE:
            return plan.replace(inputs=(child,))
    return plan
