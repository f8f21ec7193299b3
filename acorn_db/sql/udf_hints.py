"""Infers a UDF's calling convention from its type hints."""

from __future__ import annotations

import inspect
import sys
import typing
from collections.abc import Callable, Iterator
from types import UnionType
from typing import Any

import pyarrow as pa

from acorn_db.errors import PySparkNotImplementedError, PySparkValueError
from acorn_db.ir.udf import Convention


def hinted_convention(function: Callable[..., Any]) -> Convention | None:
    """The form of pandas or Arrow UDF that the hints describe, or None if there are none."""
    if not inspect.getfullargspec(function).annotations:
        return None
    parameters, returns = _hints(function)
    if inspect.Signature.empty in (*parameters, returns):
        raise PySparkValueError(
            f"A pandas UDF needs a hint for every parameter and for its result, but has {inspect.signature(function)}.",
            "TYPE_HINT_SHOULD_BE_SPECIFIED",
        )
    is_iterator = len(parameters) == 1 and all(map(_is_column, _members(_element(parameters[0]))))
    if is_iterator or all(map(_is_column, parameters)):
        result = _element(returns) if is_iterator else returns
        if _is_column(result):
            return Convention.SERIES_ITERATOR if is_iterator else Convention.SERIES
        if not _is_column(returns) and typing.get_origin(returns) not in (Iterator, tuple):
            return Convention.GROUP_ITERATOR if is_iterator else Convention.GROUP
    raise PySparkNotImplementedError(
        f"No form of pandas UDF has the signature {inspect.signature(function)}.", "UNSUPPORTED_SIGNATURE"
    )


def vectorised_convention(function: Callable[..., Any]) -> Convention | None:
    """Return the vectorised convention that the hints describe, or None. `udf()` ignores any other hints."""
    try:
        parameters, _ = _hints(function)
        convention = hinted_convention(function) if parameters else None
    except (PySparkNotImplementedError, TypeError, ValueError):
        return None
    return convention


def takes_arrow(function: Callable[..., Any]) -> bool:
    """Whether any parameter is hinted as an Arrow array, alone or inside an iterator or a tuple."""
    return any(pa.Array in (hint, *_members(_element(hint))) for hint in _hints(function)[0])


def takes_iterator(function: Callable[..., Any]) -> bool:
    """Whether a grouped-map function is hinted to take each group as an iterator of frames, and to return one."""
    parameters, returns = _hints(function)
    return all(_is_column(part) or part is pa.RecordBatch for part in (_element(parameters[-1]), _element(returns)))


def _hints(function: Callable[..., Any]) -> tuple[list[Any], Any]:
    """Return the hints of the parameters and of the result. Hints that cannot be evaluated stay as written."""
    signature = inspect.signature(function)
    try:
        evaluated = typing.get_type_hints(function)
    except (NameError, TypeError):
        evaluated = {}
    parameters = [evaluated.get(name, parameter.annotation) for name, parameter in signature.parameters.items()]
    return parameters, evaluated.get("return", signature.return_annotation)


def _is_column(hint: Any) -> bool:
    """Whether `hint` is an Arrow array, a pandas Series or DataFrame, or a union of those."""
    if typing.get_origin(hint) in (typing.Union, UnionType):
        return all(map(_is_column, typing.get_args(hint)))
    # A hint can name pandas only if pandas has been imported.
    pandas = sys.modules.get("pandas")
    return hint is pa.Array or (pandas is not None and (hint is pandas.Series or hint is pandas.DataFrame))


def _element(hint: Any) -> Any:
    """Return `T` for `Iterator[T]`, and None for any other hint."""
    return next(iter(typing.get_args(hint)), None) if typing.get_origin(hint) is Iterator else None


def _members(hint: Any) -> list[Any]:
    """Return the member types of a tuple hint, or a list of just `hint` for any other."""
    return [part for part in typing.get_args(hint) if part is not ...] if typing.get_origin(hint) is tuple else [hint]
