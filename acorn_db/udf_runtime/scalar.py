"""Calls users' functions on batches of rows, as Spark's Python workers do."""

from __future__ import annotations

import threading
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from acorn_db.datatypes.classes import DataType
from acorn_db.datatypes.convert.arrow_sizes import column_in_pieces
from acorn_db.datatypes.convert.python import each_python
from acorn_db.datatypes.row import Row
from acorn_db.errors import (
    ArithmeticException,
    IllegalArgumentException,
    PythonException,
    UnsupportedOperationException,
)
from acorn_db.ir.udf import Convention, Udf
from acorn_db.translators.capture.capture import capture
from acorn_db.udf_runtime.interrupts import in_user_code
from acorn_db.udf_runtime.results import converter
from acorn_db.udf_runtime.vectorized import BatchFunction, series_function

_RAISED_BY_THE_JVM = (ArithmeticException, IllegalArgumentException, UnsupportedOperationException)


def inside_user_code() -> bool:
    """Whether this thread is running a user's function."""
    return threading.get_ident() in in_user_code


@contextmanager
def user_code(name: str, unwrapped: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Mark the block as a user's code, and raise its errors as Spark does: as a `PythonException` with a traceback.

    Exceptions of the classes in `unwrapped` pass through unchanged.
    """
    try:
        in_user_code[threading.get_ident()] = frozenset(threading.enumerate())
        yield
    except unwrapped:
        raise
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals.get("__name__", "").startswith(("acorn_db.", "contextlib")):
            frames = frames.tb_next
        shown = "".join(traceback.format_exception(type(error), error, frames))
        raise PythonException(f"An exception was thrown from the Python function {name}.\n{shown}") from error
    finally:
        in_user_code.pop(threading.get_ident(), None)


def for_one_action(udf: Udf) -> Callable[..., Any]:
    """Return the function to call during one action, which is a new copy if it keeps state.

    Spark unpickles a function for each task, so what it remembers in one action is gone in the next.
    """
    return capture(udf.function.value).function if udf.stateful else udf.function.value


def batch_function(udf: Udf, types: Sequence[DataType], keywords: tuple[str, ...]) -> BatchFunction:
    """Return a function that calls `udf` on a batch of arguments of these types, for one action."""
    function = _positional(for_one_action(udf), keywords)
    if not udf.convention.by_row:
        return user_code(udf.name)(series_function(function, udf, types))

    pickled = udf.convention is Convention.PICKLE
    convert = converter(udf.returns, arrow=not pickled)
    make_row = None if udf.row_fields is None else Row(*udf.row_fields)

    def on_rows(columns: Sequence[pa.ChunkedArray], count: int) -> pa.Array:
        with user_code(udf.name):
            args = [each_python(column, t) for column, t in zip(columns, types, strict=True)]
            results = _each_row(function, args if make_row is None else [map(make_row, *args)], count)
        with user_code(udf.name, unwrapped=_RAISED_BY_THE_JVM if pickled else ()):
            if udf.convention is Convention.TRUTH:
                results = list(map(bool, results))
            return column_in_pieces(convert, results)

    return on_rows


def _each_row(function: Callable[..., Any], args: Sequence[Iterable[Any]], count: int) -> list[Any]:
    """Call `function` on each of `count` rows. `args` has one iterable for each argument."""
    # Comprehensions, not map(): there a StopIteration from the function would quietly end the batch.
    if len(args) == 1:
        return [function(value) for value in args[0]]
    if len(args) == 2:
        return [function(first, second) for first, second in zip(*args, strict=True)]
    if not args:
        return [function() for _ in range(count)]
    return [function(*values) for values in zip(*args, strict=True)]


def _positional(function: Callable[..., Any], keywords: tuple[str, ...]) -> Callable[..., Any]:
    """Return a function that passes its last arguments on to `function` by the names in `keywords`."""
    if not keywords:
        return function
    split = -len(keywords)
    return lambda *args: function(*args[:split], **dict(zip(keywords, args[split:], strict=True)))
