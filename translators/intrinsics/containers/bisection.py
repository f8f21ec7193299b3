"""Intrinsics for the `bisect` module, over a fixed number of bounds.

They make the same comparisons as Python, so NaN and unsorted bounds need no special handling.
"""

from __future__ import annotations

import bisect
from collections.abc import Callable, Sequence
from functools import partial

from acorn_db.ir.program import Term
from acorn_db.translators.intrinsics.containers.sql_lists import with_elements
from acorn_db.translators.intrinsics.registry import expect, function
from acorn_db.translators.refusal import Reason, Untranslatable
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import negation
from acorn_db.translators.symbolic.values import Items, Known, Value

MAX_BOUNDS = 128


def _search(path: Path, bounds: Sequence[Value], low: int, goes_left: Callable[[Value], Term]) -> Value:
    """A binary search as nested branches. `low` is the index of the first of `bounds`."""
    if not bounds:
        return Known(low)
    middle = len(bounds) // 2
    return path.branch(
        goes_left(bounds[middle]),
        partial(_search, path, bounds[:middle], low, goes_left),
        partial(_search, path, bounds[middle + 1 :], low + middle + 1, goes_left),
    )


def _position(path: Path, bounds: Value, goes_left: Callable[[Value], Term]) -> Value:
    """The insertion point in `bounds`. `goes_left` says whether the value belongs before a bound."""

    def among(elements: Value) -> Value:
        if not isinstance(elements, Items):
            raise Untranslatable("the number of bounds must be the same on every row")
        if len(elements.values) > MAX_BOUNDS:
            raise Untranslatable(f"it searches over {MAX_BOUNDS} bounds", Reason.TOO_LARGE)
        return _search(path, elements.values, 0, goes_left)

    return with_elements(path, expect(path, bounds, list, tuple), among)


@function(bisect.bisect_left)
def before_equals(path: Path, a: Value, x: Value) -> Value:
    """The insertion point of `x`, before any bounds that equal it."""
    return _position(path, a, lambda bound: negation(path.holds("lt", bound, x)))


@function(bisect.bisect_right)
def after_equals(path: Path, a: Value, x: Value) -> Value:
    """The insertion point of `x`, after any bounds that equal it."""
    return _position(path, a, lambda bound: path.holds("lt", x, bound))
