"""What a function's type hints say about how to call it."""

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
    takes, gives = _hints(function)
    if inspect.Signature.empty in (*takes, gives):
        raise PySparkValueError(
            f"A pandas UDF needs a hint for every parameter and for its result, but has {inspect.signature(function)}.",
            "TYPE_HINT_SHOULD_BE_SPECIFIED",
        )
    streamed = len(takes) == 1 and all(map(_is_column, _members(_element(takes[0]))))
    if streamed or all(map(_is_column, takes)):
        result = _element(gives) if streamed else gives
        if _is_column(result):
            return Convention.SERIES_ITERATOR if streamed else Convention.SERIES
        if not _is_column(gives) and typing.get_origin(gives) not in (Iterator, tuple):
            return Convention.GROUP_ITERATOR if streamed else Convention.GROUP
    raise PySparkNotImplementedError(
        f"No form of pandas UDF has the signature {inspect.signature(function)}.", "UNSUPPORTED_SIGNATURE"
    )


def vectorised_convention(function: Callable[..., Any]) -> Convention | None:
    """For `udf()`, which vectorises a function that is hinted as one, and passes over any other hints."""
    try:
        takes, _ = _hints(function)
        convention = hinted_convention(function) if takes else None
    except (PySparkNotImplementedError, TypeError, ValueError):
        return None
    return convention


def takes_arrow(function: Callable[..., Any]) -> bool:
    return any(pa.Array in (hint, *_members(_element(hint))) for hint in _hints(function)[0])


def takes_iterator(function: Callable[..., Any]) -> bool:
    """Whether a function of groups is hinted to take each as an iterator of frames, and to give one."""
    takes, gives = _hints(function)
    return all(_is_column(part) or part is pa.RecordBatch for part in (_element(takes[-1]), _element(gives)))


def _hints(function: Callable[..., Any]) -> tuple[list[Any], Any]:
    signature = inspect.signature(function)
    try:
        evaluated = typing.get_type_hints(function)
    except (NameError, TypeError):
        evaluated = {}
    takes = [evaluated.get(name, parameter.annotation) for name, parameter in signature.parameters.items()]
    return takes, evaluated.get("return", signature.return_annotation)


def _is_column(hint: Any) -> bool:
    if typing.get_origin(hint) in (typing.Union, UnionType):
        return all(map(_is_column, typing.get_args(hint)))
    # A hint can name pandas only if pandas has been imported.
    pandas = sys.modules.get("pandas")
    return hint is pa.Array or (pandas is not None and (hint is pandas.Series or hint is pandas.DataFrame))


def _element(hint: Any) -> Any:
    return next(iter(typing.get_args(hint)), None) if typing.get_origin(hint) is Iterator else None


def _members(hint: Any) -> list[Any]:
    return [part for part in typing.get_args(hint) if part is not ...] if typing.get_origin(hint) is tuple else [hint]
