"""Where more files only add rows, so that a result over some of them can be brought up to date."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from acorn_db.cache.matching.normal_form import block_of
from acorn_db.ir.expr import Trait
from acorn_db.ir.plan import Generate, Join, JoinKind, Plan, Scan, Select, operators, replace_operators
from acorn_db.ir.walk import postorder

MAX_HEIGHT = 12


def growing_scans(rows: Plan) -> list[Scan]:
    """The scans such that `rows` is the union of what it gives for each of their files."""
    if rows.traits & Trait.IMMOVABLE:
        return []
    reached = [plan for plan in postorder([rows], _row_by_row) if isinstance(plan, Scan)]
    paths: Counter[Plan] = Counter([rows])
    for operator in reversed(list(operators(rows))):
        for child in operator.children:
            paths[child] += paths[operator]
    return [scan for scan in reached if paths[scan] == 1]


def outgrew(whole: Plan, part: Plan) -> bool:
    """Whether they differ only in the files of one scan."""
    new, old = whole.scans - part.scans, part.scans - whole.scans
    if not len(new) == len(old) == 1:
        return False
    grown: dict[Plan, Plan] = dict(zip(old, new, strict=True))
    return block_of(replace_operators(part, grown.get)) is block_of(whole)


def _row_by_row(plan: Plan) -> Sequence[Plan]:
    """The inputs each of whose rows is dealt with alone."""
    if isinstance(plan, Select | Generate):
        return plan.inputs
    return (plan.left,) if isinstance(plan, Join) and plan.kind is not JoinKind.FULL else ()
