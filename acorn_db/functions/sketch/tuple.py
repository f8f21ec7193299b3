"""Tuple sketches: theta sketches that keep a number, the summary, beside each key."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.errors import SparkRuntimeException
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common.arguments import given_values, known, showing_defaults
from acorn_db.functions.common.python_fallback import strict
from acorn_db.functions.registry import Definition, InPython, apply, scalar
from acorn_db.functions.signature import ANY, Invocation, Optional
from acorn_db.functions.sketch.common import datasketches, over_all_values, packing, read
from acorn_db.functions.sketch.theta import BITS, DEFAULT_BITS, checked_bits, combined, key_of, read_theta, require_some
from acorn_db.ir.expr import Expr, Literal
from acorn_db.ir.unresolved import Syntax

_MODE = Optional(t.STRING, Literal("sum", t.STRING))
_MODES = ("sum", "min", "max", "alwaysone")
_NO_SUCH_MODE = f"the mode must be one of {', '.join(_MODES)}"
_SHOWN = {BITS: str(DEFAULT_BITS), _MODE: "sum"}


@dataclass(frozen=True)
class _Summaries:
    """The operations on sketches whose summaries have one type."""

    type: t.DataType
    code: str
    least: float
    greatest: float
    add: Callable[[Any, Any], Any]

    def rule(self, mode: str) -> tuple[Callable[[Any, Any], Any], float]:
        """Return the function that merges two summaries in `mode`, and the initial summary."""
        rules: dict[str, tuple[Callable[[Any, Any], Any], float]] = {
            "sum": (self.add, 0),
            "min": (min, self.greatest),
            "max": (max, self.least),
            "alwaysone": (lambda *_: 1, 1),
        }
        if mode.lower() not in rules:
            raise SparkRuntimeException(_NO_SUCH_MODE, "TUPLE_INVALID_SKETCH_MODE")
        return rules[mode.lower()]

    def read(self, serialised: bytes) -> Any:
        return read(datasketches().compact_tuple_sketch.deserialize, "tuple", serialised, packing(self.code, b"\0"))

    def written(self, sketch: Any, mode: str = "sum") -> bytes:
        """Serialise the sketch as Java does, with the mode's number after each summary."""
        return bytes(sketch.serialize(packing(self.code, bytes([_MODES.index(mode.lower())]))))

    def sketch(self, rows: Sequence[tuple[Any, Any]], bits: int, mode: str) -> bytes:
        sketch = datasketches().update_tuple_sketch(_policy(self, mode), checked_bits(bits))
        for key, summary in rows:
            if key is not None and summary is not None:
                sketch.update(key, summary)
        return self.written(sketch.compact(), mode)

    def union(self, sketches: Sequence[bytes], bits: int, mode: str) -> bytes:
        union = datasketches().tuple_union(_policy(self, mode), checked_bits(bits))
        return self.written(combined(union, map(self.read, sketches)), mode)

    def intersection(self, sketches: Sequence[bytes], mode: str) -> bytes:
        require_some(sketches)
        return self.written(
            combined(datasketches().tuple_intersection(_policy(self, mode)), map(self.read, sketches)), mode
        )

    def difference(self, sketches: Sequence[bytes]) -> bytes:
        return self.written(datasketches().tuple_a_not_b().compute(*map(self.read, sketches)))

    def of_theta(self, serialised: bytes, mode: str) -> bytes:
        return self.written(datasketches().compact_tuple_sketch(read_theta(serialised), self.rule(mode)[1]))

    def summary(self, serialised: bytes, mode: str) -> Any:
        """Combine all of the sketch's summaries by `mode`. A total of integers has 64 bits, unlike the summaries."""
        summaries = [summary for _, summary in self.read(serialised)]
        merge, start = self.rule(mode)
        match mode.lower():
            case "sum":
                return reduce(operator.add, summaries, start)
            case "alwaysone":
                return len(summaries)
        return reduce(merge, summaries) if summaries else 0


_DOUBLES = _Summaries(t.DOUBLE, "d", -math.inf, math.inf, operator.add)
_INTEGERS = _Summaries(t.INT, "i", -(2**31), 2**31 - 1, lambda a, b: (a + b + 2**31) % 2**32 - 2**31)


@cache
def _policy(summaries: _Summaries, mode: str) -> Any:
    merge, start = summaries.rule(mode)
    methods = dict.fromkeys(("update_summary", "__call__"), lambda self, old, new: merge(old, new))
    return type("Policy", (datasketches().TuplePolicy,), {**methods, "create_summary": lambda self: start})()


def _key_and_summary(call: Invocation) -> Expr:
    if str(known(call.args[3])).lower() not in _MODES:
        call.mismatch(_NO_SUCH_MODE, "INVALID_ARG_VALUE")
    return apply("struct", call.eval_mode, key_of(call), call.args[1])


def _sketching(summaries: _Summaries) -> Definition:
    return over_all_values(
        f"tuples of {summaries.code}",
        summaries.sketch,
        (ANY, summaries.type, BITS, _MODE),
        value=_key_and_summary,
        reads=2,
        label=showing_defaults(2, *_SHOWN.values()),
    )


def _of_all(summaries: _Summaries, operation: Callable[..., bytes], *settings: Optional) -> Definition:
    return over_all_values(
        f"tuple {operation.__name__} of {summaries.code}",
        partial(operation, summaries),
        (t.BINARY, *settings),
        label=showing_defaults(1, *(_SHOWN[setting] for setting in settings)),
    )


def _scalar(function: Callable[..., Any], returns: t.DataType, sketches: int, *settings: Optional) -> Definition:
    return scalar(
        takes=(*[t.BINARY] * sketches, *settings),
        returns=returns,
        duckdb=lambda _: InPython(strict(function)),
        fails=True,
        label=showing_defaults(sketches, *(_SHOWN[setting] for setting in settings)),
    )


def _of_two(
    summaries: _Summaries, operation: Callable[..., bytes], *settings: Optional, theta: bool = False
) -> Definition:
    def compute(first: bytes, second: bytes, *chosen: Any) -> bytes:
        second = summaries.of_theta(second, chosen[-1] if chosen else "sum") if theta else second
        return operation(summaries, [first, second], *chosen)

    return _scalar(compute, t.BINARY, 2, *settings)


def _settings(bits: int | Column | None, mode: str | Column | None) -> list[Syntax]:
    return [as_value(DEFAULT_BITS if bits is None else bits), *given_values(mode)]


@_sketching(_DOUBLES)
def tuple_sketch_agg_double(
    key: ColumnOrName, summary: ColumnOrName, lgNomEntries: int | Column | None = None, mode: str | Column | None = None
) -> Column:
    """A sketch of the keys. One key's summaries merge by `mode`: sum, min, max or alwaysone."""
    return call("tuple_sketch_agg_double", key, summary, *_settings(lgNomEntries, mode))


@_of_all(_DOUBLES, _Summaries.union, BITS, _MODE)
def tuple_union_agg_double(
    col: ColumnOrName, lgNomEntries: int | Column | None = None, mode: str | Column | None = None
) -> Column:
    """A sketch of the keys that any of these sketches has seen."""
    return call("tuple_union_agg_double", col, *_settings(lgNomEntries, mode))


@_of_all(_DOUBLES, _Summaries.intersection, _MODE)
def tuple_intersection_agg_double(col: ColumnOrName, mode: str | Column | None = None) -> Column:
    """A sketch of the keys that all these sketches have seen."""
    return call("tuple_intersection_agg_double", col, *given_values(mode))


@_scalar(lambda sketch: _DOUBLES.read(sketch).get_estimate(), t.DOUBLE, 1)
def tuple_sketch_estimate_double(col: ColumnOrName) -> Column:
    """About how many different keys a sketch has seen."""
    return call("tuple_sketch_estimate_double", col)


@_scalar(lambda sketch: _DOUBLES.read(sketch).theta, t.DOUBLE, 1)
def tuple_sketch_theta_double(col: ColumnOrName) -> Column:
    """The share of keys that a sketch keeps."""
    return call("tuple_sketch_theta_double", col)


@_scalar(_DOUBLES.summary, t.DOUBLE, 1, _MODE)
def tuple_sketch_summary_double(col: ColumnOrName, mode: str | Column | None = None) -> Column:
    """The summaries that a sketch keeps, merged into one."""
    return call("tuple_sketch_summary_double", col, *given_values(mode))


@_of_two(_DOUBLES, _Summaries.union, BITS, _MODE)
def tuple_union_double(
    col1: ColumnOrName, col2: ColumnOrName, lgNomEntries: int | Column | None = None, mode: str | Column | None = None
) -> Column:
    """A sketch of the keys that either has seen."""
    return call("tuple_union_double", col1, col2, *_settings(lgNomEntries, mode))


@_of_two(_DOUBLES, _Summaries.intersection, _MODE)
def tuple_intersection_double(col1: ColumnOrName, col2: ColumnOrName, mode: str | Column | None = None) -> Column:
    """A sketch of the keys that both have seen."""
    return call("tuple_intersection_double", col1, col2, *given_values(mode))


@_of_two(_DOUBLES, _Summaries.difference)
def tuple_difference_double(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """A sketch of the keys that only the first has seen."""
    return call("tuple_difference_double", col1, col2)


@_of_two(_DOUBLES, _Summaries.union, BITS, _MODE, theta=True)
def tuple_union_theta_double(
    col1: ColumnOrName, col2: ColumnOrName, lgNomEntries: int | Column | None = None, mode: str | Column | None = None
) -> Column:
    """A sketch of the keys that either has seen. The second is a theta sketch."""
    return call("tuple_union_theta_double", col1, col2, *_settings(lgNomEntries, mode))


@_of_two(_DOUBLES, _Summaries.intersection, _MODE, theta=True)
def tuple_intersection_theta_double(col1: ColumnOrName, col2: ColumnOrName, mode: str | Column | None = None) -> Column:
    """A sketch of the keys that both have seen. The second is a theta sketch."""
    return call("tuple_intersection_theta_double", col1, col2, *given_values(mode))


@_of_two(_DOUBLES, _Summaries.difference, theta=True)
def tuple_difference_theta_double(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """A sketch of the keys that only the first has seen. The second is a theta sketch."""
    return call("tuple_difference_theta_double", col1, col2)


@_sketching(_INTEGERS)
def tuple_sketch_agg_integer(
    key: ColumnOrName, summary: ColumnOrName, lgNomEntries: int | Column | None = None, mode: str | Column | None = None
) -> Column:
    """As `tuple_sketch_agg_double`, for summaries that are integers."""
    return call("tuple_sketch_agg_integer", key, summary, *_settings(lgNomEntries, mode))


@_of_all(_INTEGERS, _Summaries.union, BITS, _MODE)
def tuple_union_agg_integer(
    col: ColumnOrName, lgNomEntries: int | Column | None = None, mode: str | Column | None = None
) -> Column:
    """As `tuple_union_agg_double`, for summaries that are integers."""
    return call("tuple_union_agg_integer", col, *_settings(lgNomEntries, mode))


@_of_all(_INTEGERS, _Summaries.intersection, _MODE)
def tuple_intersection_agg_integer(col: ColumnOrName, mode: str | Column | None = None) -> Column:
    """As `tuple_intersection_agg_double`, for summaries that are integers."""
    return call("tuple_intersection_agg_integer", col, *given_values(mode))


@_scalar(lambda sketch: _INTEGERS.read(sketch).get_estimate(), t.DOUBLE, 1)
def tuple_sketch_estimate_integer(col: ColumnOrName) -> Column:
    """As `tuple_sketch_estimate_double`, for summaries that are integers."""
    return call("tuple_sketch_estimate_integer", col)


@_scalar(lambda sketch: _INTEGERS.read(sketch).theta, t.DOUBLE, 1)
def tuple_sketch_theta_integer(col: ColumnOrName) -> Column:
    """As `tuple_sketch_theta_double`, for summaries that are integers."""
    return call("tuple_sketch_theta_integer", col)


@_scalar(_INTEGERS.summary, t.LONG, 1, _MODE)
def tuple_sketch_summary_integer(col: ColumnOrName, mode: str | Column | None = None) -> Column:
    """As `tuple_sketch_summary_double`, for summaries that are integers."""
    return call("tuple_sketch_summary_integer", col, *given_values(mode))


@_of_two(_INTEGERS, _Summaries.union, BITS, _MODE)
def tuple_union_integer(
    col1: ColumnOrName, col2: ColumnOrName, lgNomEntries: int | Column | None = None, mode: str | Column | None = None
) -> Column:
    """As `tuple_union_double`, for summaries that are integers."""
    return call("tuple_union_integer", col1, col2, *_settings(lgNomEntries, mode))


@_of_two(_INTEGERS, _Summaries.intersection, _MODE)
def tuple_intersection_integer(col1: ColumnOrName, col2: ColumnOrName, mode: str | Column | None = None) -> Column:
    """As `tuple_intersection_double`, for summaries that are integers."""
    return call("tuple_intersection_integer", col1, col2, *given_values(mode))


@_of_two(_INTEGERS, _Summaries.difference)
def tuple_difference_integer(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """As `tuple_difference_double`, for summaries that are integers."""
    return call("tuple_difference_integer", col1, col2)


@_of_two(_INTEGERS, _Summaries.union, BITS, _MODE, theta=True)
def tuple_union_theta_integer(
    col1: ColumnOrName, col2: ColumnOrName, lgNomEntries: int | Column | None = None, mode: str | Column | None = None
) -> Column:
    """As `tuple_union_theta_double`, for summaries that are integers."""
    return call("tuple_union_theta_integer", col1, col2, *_settings(lgNomEntries, mode))


@_of_two(_INTEGERS, _Summaries.intersection, _MODE, theta=True)
def tuple_intersection_theta_integer(
    col1: ColumnOrName, col2: ColumnOrName, mode: str | Column | None = None
) -> Column:
    """As `tuple_intersection_theta_double`, for summaries that are integers."""
    return call("tuple_intersection_theta_integer", col1, col2, *given_values(mode))


@_of_two(_INTEGERS, _Summaries.difference, theta=True)
def tuple_difference_theta_integer(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """As `tuple_difference_theta_double`, for summaries that are integers."""
    return call("tuple_difference_theta_integer", col1, col2)
