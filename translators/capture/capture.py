"""Captures a user's function as Spark does: makes a private copy, and a key for all that the copy can reach."""

from __future__ import annotations

import functools
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType, MethodType
from typing import Any

from acorn_db.ir.udf import Location
from acorn_db.translators.capture.copying import copy_by_value, copy_like_spark
from acorn_db.translators.capture.fingerprint import survey
from acorn_db.translators.capture.origin import is_user_code, pure
from acorn_db.translators.capture.purity import find_impurity

__all__ = ["Captured", "capture", "is_user_code", "pure"]


@dataclass(frozen=True)
class Captured:
    """A snapshot of a user's function, with what is known about its purity."""

    function: Callable[..., Any]
    """A private copy: it sees no later change to what it captured, and the caller sees none of its own."""
    key: str
    """Equal for two captures only if either copy can stand in for the other."""
    pure: bool
    impurity: str | None
    """Why the function is not known to be pure, as in "it uses time.time, which is not known to be pure"."""
    stateful: bool
    """Whether one call may change what a later one reads."""
    name: str
    location: Location | None


def capture(function: Callable[..., Any]) -> Captured:
    """Take a snapshot of `function` as it is now. Raises PySparkPicklingError where Spark would."""
    reach = survey(function)
    copy = copy_by_value(function, reach)
    if copy is None:
        copy = copy_like_spark(function)
        reach = survey(copy, detached=False)
    elif reach.has_instances:
        # An instance decides how it is pickled, so its copy may hold other state than it does.
        reach = survey(copy)
    impurity = find_impurity(reach)
    interchangeable = impurity is None or not impurity.stateful
    return Captured(
        function=copy,
        key=reach.digest if reach.digest and interchangeable else uuid.uuid4().hex,
        pure=impurity is None,
        impurity=impurity.reason if impurity else None,
        stateful=impurity is not None and impurity.stateful and not impurity.only_reports,
        name=getattr(function, "__name__", type(function).__name__),
        location=_locate(function),
    )


def _locate(function: object) -> Location | None:
    """Where the user's innermost `def` is, under any partials, decorators, bound methods and callable objects."""
    location = None
    seen = set()
    while function is not None and id(function) not in seen:
        seen.add(id(function))
        if isinstance(function, FunctionType) and is_user_code(function):
            location = Location(function.__code__.co_filename, function.__code__.co_firstlineno)
        function = _unwrap(function)
    return location


def _unwrap(function: object) -> object:
    """The callable that `function` wraps, or None."""
    if isinstance(function, functools.partial):
        return function.func
    if isinstance(function, MethodType):
        return function.__func__
    if wrapped := getattr(function, "__dict__", {}).get("__wrapped__"):
        return wrapped
    return type(function).__call__ if callable(function) and is_user_code(type(function)) else None
