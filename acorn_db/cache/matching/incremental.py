"""Finds the scans for which more files only add rows, so that a stored result can be updated incrementally."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from acorn_db.cache.matching.normal_form import block_of
from acorn_db.ir.expr import Trait
from acorn_db.ir.plan import Generate, Join, JoinKind, Plan, Scan, Select, operators, replace_operators
from acorn_db.ir.walk import postorder

MAX_HEIGHT = 12
"""Taller plans are not searched for such scans."""


def growing_scans(rows: Plan) -> list[Scan]:
    """The scans that `rows` distributes over: its result is the union of its results for each of their files."""
    if rows.traits & Trait.IMMOVABLE:
        return []
    reached = [plan for plan in postorder([rows], _row_by_row) if isinstance(plan, Scan)]
    # A scan that is read twice, as in a self-join, would pair rows of different files.
    paths: Counter[Plan] = Counter([rows])
    for operator in reversed(list(operators(rows))):
        for child in operator.children:
            paths[child] += paths[operator]
    return [scan for scan in reached if paths[scan] == 1]


def outgrew(whole: Plan, part: Plan) -> bool:
    """Whether two plans differ only in the files of one scan."""
    new, old = whole.scans - part.scans, part.scans - whole.scans
    if len(new) != 1 or len(old) != 1:
        return False
    grown: dict[Plan, Plan] = dict(zip(old, new, strict=True))
    return block_of(replace_operators(part, grown.get)) is block_of(whole)


def _row_by_row(plan: Plan) -> Sequence[Plan]:
    """The inputs whose rows the operator processes independently of each other."""
    if isinstance(plan, Select | Generate):
        return plan.inputs
    if isinstance(plan, Join) and plan.kind is not JoinKind.FULL:
        return (plan.left,)
    return ()
