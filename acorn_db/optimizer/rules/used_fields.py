"""Tells each scan of CSV or JSON which fields an action uses. As in Spark, only those can make a record malformed."""

from __future__ import annotations

from typing import TypeAlias

from acorn_db.ir.plan import Plan, Scan
from acorn_db.ir.walk import postorder
from acorn_db.optimizer.rules.prune_columns import needs_of

_Use: TypeAlias = tuple[Plan, int]
"""An operator, and a mask of the columns that one of its readers needs."""


def with_used_fields(root: Plan) -> Plan:
    """`root` with each scan told which of its fields are used.

    Branches that use different fields get different scans, so the cache never takes one for another.
    """
    if not judges_records(root):
        return root
    done: dict[_Use, Plan] = {}
    whole = root, (1 << len(root.columns)) - 1
    for use in postorder([whole], lambda use: needs_of(*use) if judges_records(use[0]) else ()):
        done[use] = _for_use(*use, done)
    return done[whole]


def _for_use(plan: Plan, needed: int, done: dict[_Use, Plan]) -> Plan:
    """`plan` for a reader that needs the columns in the mask `needed`."""
    if not judges_records(plan):
        return plan
    if isinstance(plan, Scan) and plan.validated_columns is not None:
        return plan.replace(validated_columns=plan.validated_columns & needed)
    uses = needs_of(plan, needed)
    inputs = (done[use] for use in uses)
    subqueries = {use[0]: done[use] for use in uses[len(plan.inputs) :]}
    return plan.with_inputs(inputs).with_subqueries(subqueries.__getitem__)


def judges_records(plan: Plan) -> bool:
    """Whether the rows of `plan` may depend on which of its columns are used."""
    return any(scan.validated_columns is not None for scan in plan.scans)
