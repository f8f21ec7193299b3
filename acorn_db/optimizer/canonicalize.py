"""Brings a plan to its canonical form. Each operator is normalised once, however many later plans extend it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from acorn_db.ir.expr import Trait, traits_of
from acorn_db.ir.plan import Join, Plan, Select
from acorn_db.ir.walk import memoised
from acorn_db.optimizer.rules import merge_operators, push_down_filters
from acorn_db.optimizer.rules.parsed_maps import push_map_accesses
from acorn_db.optimizer.rules.simplify_expressions import in_order, simplified
from acorn_db.optimizer.rules.subqueries_to_joins import subquery_as_join

Rule = Callable[[Plan], Plan | None]


def simplify_expressions(plan: Plan) -> Plan | None:
    """Give each expression of an operator its one spelling, and put its predicates in order."""
    if isinstance(plan, Select):
        # Spark runs a nondeterministic predicate where it was written.
        fixed = traits_of(plan.predicates) & Trait.NONDETERMINISTIC
        return Select(
            plan.inputs, plan.predicates if fixed else in_order(plan.predicates), tuple(map(simplified, plan.outputs))
        )
    if isinstance(plan, Join):
        return plan.replace(conditions=in_order(plan.conditions))
    return plan.with_expressions(map(simplified, plan.expressions)) if plan.expressions else None


def shield_udfs_from_join(plan: Plan) -> Plan | None:
    """Filter a join's input by what its keys must satisfy, as Spark does, so that UDFs never meet a NULL key."""
    # Only the canonical form tells whether such a filter is there already, as it may have sunk further.
    shielded = (candidate.with_children(canonical) for candidate in push_down_filters.shielded_from_join(plan))
    return next((candidate for candidate in shielded if candidate is not plan), None)


RULES: tuple[Rule, ...] = (
    push_down_filters.compute_udfs_before_join,
    merge_operators.merge_selects,
    simplify_expressions,
    push_map_accesses,
    subquery_as_join,
    merge_operators.share_repeated_join,
    push_down_filters.narrow_outer_join,
    push_down_filters.push_predicates,
    push_down_filters.push_join_conditions,
    shield_udfs_from_join,
    push_down_filters.drop_needless_sort,
    merge_operators.drop_identity,
    merge_operators.merge_limits,
    merge_operators.limit_before_projecting,
    merge_operators.flatten_unions,
)


def canonical(plan: Plan) -> Plan:
    """The canonical form of `plan`: the result of applying `RULES` to each operator until none applies."""
    return memoised(plan, _children, _normalise)


def _children(plan: Plan) -> Sequence[Plan]:
    return plan.children


def _normalise(plan: Plan, children: list[Plan]) -> Plan:
    current = plan.with_children(lambda child: child.memo[_normalise])
    while (better := _improved(current)) is not None:
        current = better.with_children(canonical)
    current.memo[_normalise] = current
    return current


def _improved(plan: Plan) -> Plan | None:
    """The result of the first rule that changes `plan`, or None."""
    if plan.memo.get(_normalise) is plan:
        return None
    for rule in RULES:
        better = rule(plan)
        if better is not None and better is not plan:
            return better
    return None
