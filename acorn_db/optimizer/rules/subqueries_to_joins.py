"""Rewrites IN and EXISTS as semi and anti joins, so that SQL text reaches the form that DataFrame calls do."""

from __future__ import annotations

from acorn_db.ir.expr import Compare, Expr, Not, SubqueryKind, Trait, rewrite, traits_of, with_arguments
from acorn_db.ir.plan import Join, JoinKind, Plan, Select, Subquery, before_subqueries, joined_columns
from acorn_db.optimizer.rules.push_down_filters import is_exact

_RISKS = Trait.FALLIBLE | Trait.UDF | Trait.IMMOVABLE | Trait.SUBQUERY | Trait.CORRELATED


def subquery_as_join(plan: Plan) -> Plan | None:
    """Turn one predicate that is a subquery into a join below the filter."""
    if not isinstance(plan, Select) or not traits_of(plan.predicates) & Trait.SUBQUERY or plan.ordered:
        return None
    if traits_of(plan.expressions) & (Trait.IMMOVABLE | Trait.CORRELATED):
        return None
    rows, later = before_subqueries(plan)
    for predicate in later:
        if join := _as_join(rows, predicate):
            return Select((join,), tuple(p for p in later if p is not predicate), plan.outputs)
    return None


def _as_join(rows: Plan, predicate: Expr) -> Join | None:
    """The semi or anti join that equals filtering `rows` by `predicate`. NOT IN has none, as one NULL empties it."""
    match predicate:
        case Subquery(SubqueryKind.IN | SubqueryKind.EXISTS):
            return _join(JoinKind.SEMI, rows, predicate)
        case Not(Subquery(SubqueryKind.EXISTS) as subquery):
            return _join(JoinKind.ANTI, rows, subquery)
    return None


def _join(kind: JoinKind, rows: Plan, subquery: Subquery) -> Join | None:
    """The join for a subquery. None if moving its correlated predicates could change what fails or runs."""
    inner = subquery.plan if isinstance(subquery.plan, Select) else Select((subquery.plan,), (), subquery.plan.columns)
    linking = [predicate for predicate in inner.predicates if predicate.traits & Trait.CORRELATED]
    right = Select(inner.inputs, tuple(p for p in inner.predicates if p not in linking), joined_columns(inner.inputs))
    moved = (*linking, *inner.outputs)
    if right.traits & Trait.CORRELATED or (traits_of(right.predicates) & (Trait.FALLIBLE | Trait.UDF) and linking):
        return None
    if traits_of(moved) & _RISKS & ~Trait.CORRELATED or traits_of(subquery.children) & _RISKS:
        return None
    if not (linking or subquery.probes) or not all(is_exact(probe.type) for probe in subquery.probes):
        return None
    beside = dict[Expr, Expr](zip(right.columns, joined_columns((rows, right))[len(rows.columns) :], strict=True))
    moved = with_arguments(rewrite(moved, beside.get), subquery.args)
    found = (Compare("=", probe, value) for probe, value in zip(subquery.probes, moved[len(linking) :], strict=False))
    return Join(kind, rows, right, (*moved[: len(linking)], *found))
