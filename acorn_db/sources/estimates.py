"""Estimates how many rows the leaves of a plan hold, without running anything."""

from __future__ import annotations

from acorn_db.ir.plan import Plan, Range, Scan, Stored, Values, operators
from acorn_db.sources.source import source_of


def leaf_rows(leaf: Plan) -> int:
    """Return the rows of an operator without inputs. The number is exact, except for a scan."""
    match leaf:
        case Scan():
            return source_of(leaf).estimated_rows()
        case Values(table):
            return int(table.value.num_rows)
        case Range(start, stop, step):
            return max(-((start - stop) // step), 0)
    assert isinstance(leaf, Stored)
    return leaf.rows


def rows_of_leaves(root: Plan) -> list[int]:
    """Return the rows of each distinct leaf of `root`, those of its subqueries included."""
    return [leaf_rows(plan) for plan in operators(root) if not plan.inputs]
