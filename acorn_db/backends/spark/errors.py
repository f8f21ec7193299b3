"""Turns real PySpark's errors into our classes of the same names."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from acorn_db import errors
from acorn_db.sqlgen.spark import RAISED_BY_US

_CONDITION = re.compile(r"\[([A-Z_][A-Z_0-9.]*)\] ")
_MARKED = re.compile(rf"{RAISED_BY_US}(\w+): (.*?)(?: SQLSTATE|$)", re.MULTILINE)
_RAISED_ON_AN_EXECUTOR = re.compile(r"^acorn_db\.errors\.(\w+): (.*)", re.MULTILINE | re.DOTALL)


def with_marked_errors(function: Callable[..., object], *args: object) -> object:
    """Call one of our own functions on an executor, and mark its errors so that they are not blamed on a UDF."""
    try:
        return function(*args)
    except errors.PySparkException as error:
        raise RuntimeError(f"{RAISED_BY_US}{type(error).__name__}: {error}") from None


def as_our_error(classes: Sequence[str], condition: str | None, message: str) -> errors.PySparkException:
    """Return the error to raise for one that the driver reported. `classes` starts with the most specific name."""
    if classes[0] == "ModuleNotFoundError" or condition == "PACKAGE_NOT_INSTALLED":
        return errors.PySparkImportError(
            f"The Spark engine needs PySpark 4.3: {message}. Install Acorn DB with its `spark` extra, or leave out"
            " spark.acorn.engine to run on DuckDB.",
            "PACKAGE_NOT_INSTALLED",
        )
    may_be_marked = condition == "USER_RAISED_EXCEPTION" or "PythonException" in classes
    if may_be_marked and (ours := _MARKED.search(message)):
        classes, condition, message = [ours[1]], None, ours[2]
    elif "PythonException" in classes and (ours := _RAISED_ON_AN_EXECUTOR.search(message)):
        classes, condition, message = [ours[1], *classes], None, ours[2]
    if found := _CONDITION.match(message):
        condition, message = found[1], message[found.end() :]
    known = [kind for name in classes if isinstance(kind := vars(errors).get(name), type)]
    if known and known[0] is not errors.PySparkException:
        error: errors.PySparkException = known[0](message, condition)
        return error
    if condition:
        return errors.SparkRuntimeException(message, condition)
    return errors.QueryExecutionException(message, condition)
