"""Rewrites that make row numbers cheap, once the cache has chosen what a plan reads."""

from __future__ import annotations

from collections.abc import Callable

from acorn_db.ir.expr import Expr, Ref, Trait, substitute
from acorn_db.ir.order import row_positions
from acorn_db.ir.plan import (
    Generate,
    Join,
    JoinKind,
    Limit,
    Numbered,
    Plan,
    Scan,
    Select,
    Sort,
    Stored,
    joined_columns,
    transform_up,
)
from acorn_db.sources.source import source_of

PREFIX_ROWS = 1 << 16
LARGE_ROWS = 8 * PREFIX_ROWS
"""An input with fewer rows is not worth a stage of its own."""


def number_at_leaves(root: Plan) -> Plan:
    """Number rows below their filters and projections. A file or a table knows each row's position, in parallel."""
    return transform_up(root, _numbered_below_selects, Trait.NUMBERED | Trait.SUBQUERY)


def _numbered_below_selects(numbered: Plan) -> Plan:
    if not isinstance(numbered, Numbered):
        return numbered
    selects, source = [], numbered.child
    while isinstance(source, Select) and len(source.inputs) == 1 and not row_positions(source.expressions):
        selects.append(source)
        source = source.inputs[0]
    if not isinstance(source, Scan | Stored):
        return numbered
    plan: Plan = Numbered(source)
    for select in reversed(selects):
        plan = Select((plan,), select.predicates, (*select.outputs, plan.columns[-1]))
    return plan


def is_numbered_by_one_thread(numbered: Numbered) -> bool:
    """Whether it counts the rows of text files as they are parsed. Only Parquet knows a row's position."""
    if numbered.child.traits & (Trait.ORDER_DEPENDENT | Trait.POSITIONAL):
        return False
    return not all(source_of(scan).is_read_directly for scan in numbered.scans)


def over_first_rows(limit: Limit, is_large: Callable[[Plan], bool]) -> Limit | None:
    """A limit of a join in its own order, over only the first rows of the input that leads that order.

    If this gives all the rows that the limit asks for, they are the right ones, and the rest need not be read.
    """
    if not isinstance(limit.child, Sort) or limit.count is None or limit.traits & (Trait.PYTHON | Trait.CORRELATED):
        return None
    path: list[Plan] = [limit, limit.child]
    leading: Expr = limit.child.keys[0].child
    plan = limit.child.child
    while isinstance(leading, Ref) and limit.child.keys[0].ascending:
        if isinstance(plan, Numbered) and leading is plan.columns[-1]:
            return _with_prefix(path, plan) if is_large(plan) else None
        if isinstance(plan, Select) and not row_positions(plan.expressions):
            leading = plan.outputs[leading.index]
        elif not isinstance(plan, Generate | Join) or (isinstance(plan, Join) and plan.kind is JoinKind.FULL):
            return None
        first = plan.inputs[0]
        if leading.columns >> len(first.columns):
            return None
        (leading,) = substitute([leading], joined_columns([first]))
        path.append(plan)
        plan = first
    return None


def _with_prefix(path: list[Plan], numbered: Numbered) -> Limit:
    """The first operator of `path`, each of which is the first input of the one before."""
    plan: Plan = Numbered(Limit(numbered.child, PREFIX_ROWS))
    for parent in reversed(path):
        plan = parent.with_input(0, plan)
    assert isinstance(plan, Limit)
    return plan
