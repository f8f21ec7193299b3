"""`spark.acorn.cache.check`: computes each hit again, and compares."""

from __future__ import annotations

import math
from typing import Any

from acorn_db.backends.backend import Backend
from acorn_db.errors import PySparkException, PySparkRuntimeError
from acorn_db.ir.expr import Trait
from acorn_db.ir.plan import Limit, Plan, Window, operators
from acorn_db.ir.plan_text import plan_text


def check_answer(backend: Backend, asked: Plan, served: Plan) -> None:
    try:
        expected = _rows(backend, asked)
    except PySparkException:
        # By itself it meets rows that the rest of the query keeps from it.
        return
    got = _rows(backend, served)
    # Where ties may fall either way, only the number of rows is fixed.
    free = asked.traits & Trait.POSITIONAL or any(
        isinstance(operator, Limit) or _ranks_ties(operator) for operator in operators(asked)
    )
    if len(got) != len(expected) or not (free or all(map(_close, got, expected))):
        raise PySparkRuntimeError(
            "The cache gave other rows than computing them again does. Set spark.acorn.cache.admission=never, and "
            f"report this with the plan:\n{plan_text(asked)}\nwhich was served as:\n{plan_text(served)}",
            "CACHE_CHECK_FAILED",
        )


def _ranks_ties(operator: Plan) -> bool:
    functions = operator.functions if isinstance(operator, Window) else ()
    return any(
        f.measure.name in ("row_number", "lag", "lead", "ntile") or (f.order and f.frame and f.frame.by_rows)
        for f in functions
    )


def _rows(backend: Backend, plan: Plan) -> list[tuple[Any, ...]]:
    table = backend.collect(plan)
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
