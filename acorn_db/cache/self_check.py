"""`spark.acorn.cache.check`: computes each hit again, and compares."""

from __future__ import annotations

import math
from typing import Any

from acorn_db.backends.protocol import Executor
from acorn_db.errors import PySparkException, PySparkRuntimeError
from acorn_db.ir.expr import Trait
from acorn_db.ir.order import row_number_columns
from acorn_db.ir.plan import Plan, project
from acorn_db.ir.printing import plan_text


def check_answer(executor: Executor, asked: Plan, served: Plan) -> None:
    numbers = row_number_columns(asked)
    try:
        expected = _rows(executor, asked, numbers)
    except PySparkException:
        # By itself it meets rows that the rest of the query keeps from it.
        return
    got = _rows(executor, served, numbers)
    # On Spark ties may fall either way, so only the number of rows is fixed.
    is_free = not executor.capabilities.has_row_identity and asked.traits & (Trait.POSITIONAL | Trait.ORDER_DEPENDENT)
    if len(got) != len(expected) or not (is_free or all(map(_close, got, expected))):
        raise PySparkRuntimeError(
            "The cache gave other rows than computing them again does. Set spark.acorn.cache.admission=never, and "
            f"report this with the plan:\n{plan_text(asked)}\nwhich was served as:\n{plan_text(served)}",
            "CACHE_CHECK_FAILED",
        )


def _rows(executor: Executor, plan: Plan, left_out: int) -> list[tuple[Any, ...]]:
    table = executor.collect(project(plan, [column for column in plan.columns if not column.columns & left_out]))
    rows = list(zip(*(column.to_pylist() for column in table.columns), strict=True)) or [()] * table.num_rows
    return sorted(
        rows, key=lambda row: [f"{value + 0.0:.6g}" if isinstance(value, float) else repr(value) for value in row]
    )


def _close(one: Any, other: Any) -> bool:
    """The last bits of a float sum are free."""
    if isinstance(one, tuple):
        return all(map(_close, one, other))
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-12) or (math.isnan(one) and math.isnan(other))
    return repr(one) == repr(other)
