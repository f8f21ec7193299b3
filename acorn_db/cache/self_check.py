"""Implements `spark.acorn.cache.check`: computes each hit again without the cache, and compares the rows."""

from __future__ import annotations

import math

from acorn_db.backends.protocol import Executor
from acorn_db.errors import PySparkException, PySparkRuntimeError
from acorn_db.ir.expr import Trait
from acorn_db.ir.order import row_number_columns
from acorn_db.ir.plan import Plan, project
from acorn_db.ir.printing import plan_text


def check_match(executor: Executor, asked: Plan, served: Plan) -> None:
    """Run both plans, and raise CACHE_CHECK_FAILED if their rows differ."""
    numbers = row_number_columns(asked)
    try:
        expected = _rows(executor, asked, numbers)
    except PySparkException:
        # Run alone, the operator may fail on rows that the rest of the query would have filtered out.
        return
    got = _rows(executor, served, numbers)
    # On Spark ties may fall either way, so only the number of rows is fixed.
    may_differ = not executor.capabilities.has_row_identity and asked.traits & (
        Trait.POSITIONAL | Trait.ORDER_DEPENDENT
    )
    if len(got) != len(expected) or not (may_differ or all(map(_close, got, expected))):
        raise PySparkRuntimeError(
            "The cache gave other rows than computing them again does. Set spark.acorn.cache.admission=never, and "
            f"report this with the plan:\n{plan_text(asked)}\nwhich was served as:\n{plan_text(served)}",
            "CACHE_CHECK_FAILED",
        )


def _rows(executor: Executor, plan: Plan, left_out: int) -> list[tuple[object, ...]]:
    """The sorted rows of `plan`, without the columns in the mask `left_out`."""
    table = executor.collect(project(plan, [column for column in plan.columns if not column.columns & left_out]))
    if not table.columns:
        return [()] * table.num_rows
    return sorted(zip(*(column.to_pylist() for column in table.columns), strict=True), key=_sort_key)


def _sort_key(row: tuple[object, ...]) -> list[str]:
    """Orders rows of any types. Floats are rounded, and -0.0 becomes 0.0, so that close rows sort alike."""
    return [f"{value + 0.0:.6g}" if isinstance(value, float) else repr(value) for value in row]


def _close(one: object, other: object) -> bool:
    """Whether two rows or values are equal, but for the last bits of floats, which depend on the order of a sum."""
    if isinstance(one, tuple) and isinstance(other, tuple):
        return all(map(_close, one, other))
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-12) or (math.isnan(one) and math.isnan(other))
    return repr(one) == repr(other)
