"""Rewrites a correlated aggregate as a join to its groups.

Left to DuckDB, a subquery that can call `error()`, as an average of decimals can, is computed for each outer row and
not for each key. That is quadratic in the size of a group. Left to Spark, the keys may be taken from the outer query's
join before that has its conditions, which is a product of its inputs.
"""

from __future__ import annotations

from acorn_db.functions.registry import DEFINITIONS, EmptyResult
from acorn_db.ir import expr as e
from acorn_db.ir.expr import Expr, Trait, columns_read, rewrite, substitute, traits_of, with_arguments
from acorn_db.ir.plan import (
    Aggregate,
    Join,
    JoinKind,
    Plan,
    Select,
    Subquery,
    before_subqueries,
    joined_columns,
    spans,
    subqueries_in,
    transform_up,
)

_RISKS = Trait.FALLIBLE | Trait.UDF | Trait.SUBQUERY


def decorrelated(plan: Plan) -> Plan:
    """`plan` with a join in place of each correlated aggregate that can have one."""
    return transform_up(plan, _with_joins, Trait.SUBQUERY)


def _with_joins(plan: Plan) -> Plan:
    while joined := _with_one_join(plan):
        plan = joined
    return plan


def _with_one_join(plan: Plan) -> Plan | None:
    """`plan` with one of its scalar subqueries as a join, or None if none can be."""
    if not isinstance(plan, Select) or plan.ordered or plan.traits & (Trait.IMMOVABLE | Trait.CORRELATED):
        return None
    rows, later = before_subqueries(plan)
    for part in subqueries_in([*later, *plan.outputs]):
        if part.kind is e.SubqueryKind.SCALAR and (found := _joined(rows, part)):
            join, value = found
            replaced: dict[Expr, Expr] = {part: value}
            return Select((join,), rewrite(later, replaced.get), rewrite(plan.outputs, replaced.get))
    return None


def _joined(rows: Select, subquery: Subquery) -> tuple[Join, Expr] | None:
    """A left join of `rows` to the groups that they ask for, and the subquery's value over that join."""
    match subquery.plan:
        case Select((Aggregate(Select() as source, (), measures, ()),), (), (value,)):
            pass
        case Aggregate(Select() as source, (), measures, ()):
            value = subquery.plan.columns[0]
        case _:
            return None
    links = {predicate: link for predicate in source.predicates if (link := _link(predicate))}
    safe = tuple(p for p in source.predicates if p not in links and not p.traits & _RISKS)
    candidates = Select(source.inputs, safe, joined_columns(source.inputs))
    risky = tuple(p for p in source.predicates if p not in links and p not in safe)
    inside = candidates.traits | traits_of([*risky, *source.outputs, *measures])
    if not links or inside & Trait.CORRELATED or subquery.plan.traits & Trait.IMMOVABLE:
        return None
    if any(DEFINITIONS[measure.name].empty_result is None for measure in measures):
        return None
    if traits_of(subquery.args) & (Trait.UDF | Trait.SUBQUERY) or _is_a_product(rows) or _is_a_product(candidates):
        return None

    keys, outside = zip(*links.values(), strict=True)
    wanted = with_arguments(outside, subquery.args)
    beside_candidates = substitute(wanted, joined_columns((candidates, rows))[len(candidates.columns) :])
    asked_for = Join(JoinKind.SEMI, candidates, rows, _equal(keys, beside_candidates))
    members = Select((asked_for,), risky, (*source.outputs, *keys))
    groups = Aggregate(members, members.columns[len(source.outputs) :], measures)
    beside_rows = joined_columns((rows, groups))[len(rows.columns) :]
    join = Join(JoinKind.LEFT, rows, groups, _equal(wanted, beside_rows[: len(keys)]))
    results = [
        e.Case((e.IsNull(column),), (e.Literal(0, column.type),), column)
        if DEFINITIONS[measure.name].empty_result is EmptyResult.ZERO
        else column
        for measure, column in zip(measures, join.columns[len(rows.columns) + len(keys) :], strict=True)
    ]
    return join, with_arguments(substitute([value], results), subquery.args)[0]


def _link(predicate: Expr) -> tuple[Expr, Expr] | None:
    """If `predicate` equates a value of the subquery with one from outside, those two values."""
    if isinstance(predicate, e.Compare) and predicate.op == "=" and not predicate.traits & (Trait.UDF | Trait.SUBQUERY):
        for inside, outside in (predicate.children, predicate.children[::-1]):
            is_own = inside.columns and not inside.traits & (Trait.CORRELATED | Trait.FALLIBLE)
            if is_own and outside.traits & Trait.CORRELATED and not outside.columns:
                return inside, outside
    return None


def _is_a_product(rows: Select) -> bool:
    """Whether no chain of predicates ties some input to the first."""
    masks = [mask for _, mask in spans(rows.inputs)]
    tied = masks[0]
    for _ in masks[1:]:
        read = columns_read(predicate for predicate in rows.predicates if predicate.columns & tied)
        tied |= sum(mask for mask in masks if mask & read)
    return tied != sum(masks)


def _equal(these: tuple[Expr, ...], those: tuple[Expr, ...]) -> tuple[Expr, ...]:
    return tuple(e.Compare("=", one, other) for one, other in zip(these, those, strict=True))
