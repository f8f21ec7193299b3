"""Aggregates that reduce a group to a histogram, a bitmap or a vector. SQL collects the values for Python."""

from __future__ import annotations

import bisect
import functools
import itertools
import operator
from collections.abc import Callable, Iterator
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.errors import ArrayIndexOutOfBoundsException, SparkRuntimeException, unsupported
from acorn_db.functions.aggregate.approximate import QUANTITY
from acorn_db.functions.column import Column, ColumnOrName, call
from acorn_db.functions.common.nested_types import array_type, element_type
from acorn_db.functions.registry import (
    Definition,
    InPython,
    apply,
    apply_to_group,
    composite_aggregate,
    same_python,
    scalar,
)
from acorn_db.functions.signature import ARRAY, Invocation, Takes, fitted
from acorn_db.ir.expr import Expr, Nulls
from acorn_db.jvm.random import JavaRandom

# Histograms: Ben-Haim and Tom-Tov's, which merges the two nearest bins whenever there is one too many.

_TIE_SEED = 31183


def _nearest_pair(centres: list[float], random: JavaRandom) -> int:
    """The position of the two nearest neighbours. Spark chooses at random among pairs that are equally near."""
    least, position, ties = centres[1] - centres[0], 0, 1
    for at, (left, right) in enumerate(itertools.pairwise(centres[1:]), 1):
        if right - left < least:
            least, position, ties = right - left, at, 1
        elif right - left == least:
            ties += 1
            position = at if random.next_double() <= 1 / ties else position
    return position


def _bins(values: Iterator[float], most: int) -> Iterator[tuple[float, float]]:
    """The centre and the height of each bin, of which there are at most `most`."""
    centres: list[float] = []
    heights: list[float] = []
    random = JavaRandom(_TIE_SEED)
    for value in values:
        at = bisect.bisect_left(centres, value)
        if centres[at : at + 1] == [value]:
            heights[at] += 1
            continue
        centres.insert(at, value)
        heights.insert(at, 1.0)
        if len(centres) > most:
            at = _nearest_pair(centres, random)
            centre, height = centres.pop(at + 1), heights.pop(at + 1)
            total = heights[at] + height
            centres[at], heights[at] = centres[at] * (heights[at] / total) + centre / total * height, total
    return zip(centres, heights, strict=True)


def _histogram_of(kind: t.DataType) -> Callable[[list[Any], int], list[tuple[Any, float]] | None]:
    """Make the function that computes the histogram of a group of values of the type `kind`."""

    def restored(centre: float) -> Any:
        if isinstance(kind, t.DecimalType):
            return Context(kind.precision, ROUND_HALF_UP).quantize(
                Decimal(repr(centre)), Decimal(1).scaleb(-kind.scale)
            )
        return centre if kind in (t.FLOAT, t.DOUBLE) else kind.fromInternal(int(centre))

    def histogram(values: list[Any], most: int) -> list[tuple[Any, float]] | None:
        numbers = (float(kind.toInternal(value)) for value in values)
        return [(restored(centre), height) for centre, height in _bins(numbers, most)] or None

    return histogram


scalar(
    takes=(ARRAY, t.INT),
    returns=lambda call: t.ArrayType(
        t.StructType([t.StructField("x", element_type(call)), t.StructField("y", t.DOUBLE)])
    ),
    duckdb=lambda call: InPython(_histogram_of(array_type(call.args[0]).elementType)),
    spark=same_python,
    nulls=Nulls.STRICT_OR_MORE,
).register("histogram of")


def _bind_histogram(call: Invocation) -> Expr:
    value, most = call.args
    if isinstance(value.type, t.YearMonthIntervalType):
        raise unsupported("histogram_numeric() of intervals of months", "Cast them to int first.")
    if (call.constant(1) or 0) < 2:
        call.mismatch("there must be at least 2 bins", "VALUE_OUT_OF_RANGE")
    return apply("histogram of", call.eval_mode, apply_to_group("collect_list", call, value), most)


@composite_aggregate(_bind_histogram, takes=(QUANTITY, t.INT))
def histogram_numeric(col: ColumnOrName, nBins: Column) -> Column:
    """Up to `nBins` bins of uneven width, each with its centre `x` and its height `y`."""
    return call("histogram_numeric", col, nBins)


def _folding(
    name: str, gather: str, takes: Takes, returns: t.DataType, fold: Callable[[list[Any]], Any], nulls: Nulls
) -> Definition:
    """Define an aggregate that collects a group with `gather`, and reduces the list with `fold` in Python."""
    scalar(
        takes=(ARRAY,), returns=returns, duckdb=lambda _: InPython(fold), spark=same_python, nulls=nulls, fails=True
    ).register(name)
    return composite_aggregate(
        lambda call: apply(name, call.eval_mode, apply_to_group(gather, call, *call.args)), takes=takes
    )


# Bitmaps: bit n is in byte n // 8, counted from that byte's low end.

_BITMAP_BYTES = 4096
_BITS = 8 * _BITMAP_BYTES


def _with_bits(positions: list[int]) -> bytes:
    """The bitmap in which these positions are set."""
    if outside := [position for position in positions if not 0 <= position < _BITS]:
        raise ArrayIndexOutOfBoundsException(
            f"A bitmap has the positions 0 to {_BITS - 1}, and not {outside[0]}. Use bitmap_bit_position().",
            "INVALID_BITMAP_POSITION",
        )
    return sum(1 << position for position in positions).to_bytes(_BITMAP_BYTES, "little")


def _combining(combine: Callable[[int, int], int], start: int) -> Callable[[list[bytes]], bytes]:
    """Make the function that reduces bitmaps with a bitwise operator."""

    def fold(bitmaps: list[bytes]) -> bytes:
        numbers = (int.from_bytes(bitmap[:_BITMAP_BYTES], "little") for bitmap in bitmaps)
        return functools.reduce(combine, numbers, start).to_bytes(_BITMAP_BYTES, "little")

    return fold


@_folding("bitmap of", "collect_set", (t.LONG,), t.BINARY, _with_bits, Nulls.NEVER)
def bitmap_construct_agg(col: ColumnOrName) -> Column:
    """A bitmap with the bit at each of these positions set."""
    return call("bitmap_construct_agg", col)


@_folding("bitmap union", "collect_set", (t.BINARY,), t.BINARY, _combining(operator.or_, 0), Nulls.NEVER)
def bitmap_or_agg(col: ColumnOrName) -> Column:
    """The bits that any of the bitmaps has."""
    return call("bitmap_or_agg", col)


@_folding("bitmap overlap", "collect_set", (t.BINARY,), t.BINARY, _combining(operator.and_, 2**_BITS - 1), Nulls.NEVER)
def bitmap_and_agg(col: ColumnOrName) -> Column:
    """The bits that all of the bitmaps have."""
    return call("bitmap_and_agg", col)


# Vectors

_VECTOR = t.ArrayType(t.FLOAT, containsNull=False)


def _vector(call: Invocation) -> tuple[Expr, ...]:
    args = fitted(call, (ARRAY,))
    if element_type(call) != t.FLOAT:
        call.mismatch("a vector is an array of FLOAT")
    return args


def _by_element(total: Callable[[tuple[float, ...]], float]) -> Callable[[list[Any]], list[float] | None]:
    """Make the function that reduces vectors element by element."""

    def fold(vectors: list[Any]) -> list[float] | None:
        whole = [vector for vector in vectors if None not in vector]
        if len(lengths := sorted(set(map(len, whole)))) > 1:
            raise SparkRuntimeException(
                f"The vectors must be equally long, but have {lengths[0]} and {lengths[1]} elements.",
                "VECTOR_DIMENSION_MISMATCH",
            )
        return list(map(total, zip(*whole, strict=True))) if whole else None

    return fold


@_folding("vector total", "collect_list", _vector, _VECTOR, _by_element(sum), Nulls.MAYBE)
def vector_sum(col: ColumnOrName) -> Column:
    """The sum of vectors, element by element. One that holds a NULL is left out."""
    return call("vector_sum", col)


@_folding("vector mean", "collect_list", _vector, _VECTOR, _by_element(lambda xs: sum(xs) / len(xs)), Nulls.MAYBE)
def vector_avg(col: ColumnOrName) -> Column:
    """The mean of vectors, element by element. One that holds a NULL is left out."""
    return call("vector_avg", col)
