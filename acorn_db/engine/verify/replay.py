"""Runs a function on CPython and its rewrite on DuckDB, in search of a row on which they really differ."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from types import FrameType
from typing import Any

import pyarrow as pa

from acorn_db import errors
from acorn_db.backends.duckdb.backend import DuckDB
from acorn_db.datatypes.classes import StructType
from acorn_db.datatypes.convert.python import from_python, storage_table, to_python
from acorn_db.ir.expr import Expr
from acorn_db.ir.plan import project, values_of
from acorn_db.ir.stages import Stages
from acorn_db.ir.udf import Udf
from acorn_db.udf_runtime.runner import InProcessRunner, UdfWork

SECONDS = 3.0
MAX_STEPS = 50_000
"""Lines that one call may run. A loop that ends on the user's data may never end on ours."""
_SPARK_ERRORS = (
    errors.ArithmeticException,
    errors.ArrayIndexOutOfBoundsException,
    errors.DateTimeException,
    errors.IllegalArgumentException,
    errors.SparkNoSuchElementException,
    errors.SparkRuntimeException,
)


@dataclass(frozen=True)
class Difference:
    """Arguments for which a function and its SQL gave different results."""

    arguments: tuple[Any, ...]
    python: Any
    sql: Any
    """Its value, or the exception that it raised."""


class _TooLong(BaseException):
    """Stops a call that has run too many lines. It is no `Exception`, which the function might catch."""


def first_difference(udf: Udf, rewrite: Expr, schema: StructType, rows: Sequence[tuple[Any, ...]]) -> Difference | None:
    """The earliest of `rows` on which the function returns, and `rewrite` raises or has another value."""
    columns = [from_python([row[at] for row in rows], field.dataType) for at, field in enumerate(schema.fields)]
    table = storage_table(columns, len(rows))
    returned = dict(_python_results(udf, schema, table))
    if not returned:
        return None
    only_in_text = None  # such as -0.0 for 0.0, which is reported only if no other row differs
    with closing(DuckDB()) as backend:
        found = sql_results(backend, rewrite, schema, table, list(returned))
        for (position, python), sql in zip(returned.items(), found, strict=True):
            # By their text NaN equals NaN, and -0.0 differs from 0.0.
            if repr(python) != repr(sql):
                pairs = zip(table.slice(position, 1).columns, schema.fields, strict=False)
                difference = Difference(tuple(to_python(c, field.dataType)[0] for c, field in pairs), python, sql)
                if python != sql:
                    return difference
                only_in_text = only_in_text or difference
    return only_in_text


def _python_results(udf: Udf, schema: StructType, table: pa.Table) -> Iterator[tuple[int, Any]]:
    """The position and the result of each row for which the function returns, until the time is up."""
    # The step limit traces this thread, so the function has to run on it.
    call = InProcessRunner().open_udf(UdfWork(udf, tuple(field.dataType for field in schema.fields)))
    deadline = time.monotonic() + SECONDS
    for position in range(table.num_rows):
        if time.monotonic() > deadline:
            return
        try:
            with _step_limit():
                result = call(table.slice(position, 1).columns[: len(schema.fields)], 1)
        except (Exception, _TooLong):
            continue
        yield position, to_python(result, udf.returns)[0]


@contextmanager
def _step_limit() -> Iterator[None]:
    """Raise `_TooLong` inside the block once it has run `MAX_STEPS` lines."""
    steps, outer = 0, sys.gettrace()

    def count(frame: FrameType, event: str, arg: object) -> Any:
        nonlocal steps
        steps += 1
        if steps > MAX_STEPS:
            raise _TooLong
        return count

    sys.settrace(count)
    try:
        yield
    finally:
        sys.settrace(outer)


def sql_results(backend: DuckDB, rewrite: Expr, schema: StructType, table: pa.Table, rows: list[int]) -> Iterator[Any]:
    """The value of `rewrite`, or its exception, for each of `rows`.

    One row's error fails its whole batch, so a batch that fails is halved.
    """
    chosen = storage_table([column.take(rows) for column in table.columns], len(rows))
    try:
        with backend.action():
            results = to_python(
                backend.collect(Stages.of(project(values_of(chosen, schema), [rewrite]))).column(0), rewrite.type
            )
    except _SPARK_ERRORS as error:
        if len(rows) > 1:
            for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]):
                yield from sql_results(backend, rewrite, schema, table, half)
            return
        results = [error]
    yield from results
