"""KLL sketches of quantiles. Past `k` values they drop some at random, as in Spark."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.value_printing import to_text
from acorn_db.errors import SparkRuntimeException
from acorn_db.functions.column import Column, ColumnOrName, call
from acorn_db.functions.common.arguments import given_values, known
from acorn_db.functions.common.python_fallback import strict
from acorn_db.functions.registry import Definition, InPython, scalar
from acorn_db.functions.signature import ANY, Invocation, Optional, fitted
from acorn_db.functions.sketch.common import datasketches, over_all_values, packing, read
from acorn_db.ir.expr import Expr, Trait

_DEFAULT_K = 200
_SIZES = range(8, 2**16)


@dataclass(frozen=True)
class _Items:
    """The operations on sketches of one type of number."""

    type: t.DataType
    accepted: tuple[t.DataType, ...]
    class_name: str

    @property
    def _storage(self) -> list[Any]:
        """Return the serialiser arguments that the library needs for this type.

        It has no sketch class for 64-bit integers, so these use the class for arbitrary objects.
        """
        return [packing("q")] if self.type == t.LONG else []

    def read(self, serialised: bytes) -> Any:
        return read(getattr(datasketches(), self.class_name).deserialize, "KLL", serialised, *self._storage)

    def checked(self, call: Invocation) -> Expr:
        if call.args[0].type not in self.accepted:
            call.mismatch(f"the values must be {' or '.join(map(t.sql_name, self.accepted))}")
        if len(call.args) > 1 and known(call.args[1]) not in _SIZES:
            call.mismatch("k must be from 8 to 65535", "VALUE_OUT_OF_RANGE")
        return call.args[0]

    def _empty(self, k: int) -> Any:
        if k not in _SIZES:
            raise SparkRuntimeException("k must be from 8 to 65535.", "KLL_SKETCH_K_OUT_OF_RANGE")
        return getattr(datasketches(), self.class_name)(k)

    def sketch(self, values: Sequence[float], k: int = _DEFAULT_K) -> bytes:
        sketch = self._empty(k)
        for value in values:
            sketch.update(value)
        # Spark merges a partition's sketch into an empty one, which reorders it.
        return self.merged([sketch.serialize(*self._storage)], k)

    def merged(self, serialised: Sequence[bytes], k: int | None = None) -> bytes:
        sketches = list(map(self.read, serialised))
        merged = sketches.pop(0) if k is None and sketches else self._empty(_DEFAULT_K if k is None else k)
        for sketch in sketches:
            merged.merge(sketch)
        return bytes(merged.serialize(*self._storage))

    def description(self, serialised: bytes) -> str:
        """Return a summary of the sketch as text, laid out as Java's library does it."""
        sketch = self.read(serialised)
        found = dict(re.findall(r"(?m)^ +(.*?) *: (.*)$", sketch.to_string()))
        levels, capacity, least_k = (int(found[key]) for key in ("Levels", "Capacity items", "min K"))
        item_bytes = 4 if self.type == t.FLOAT else 8
        ends = () if sketch.is_empty() else (sketch.get_min_value(), sketch.get_max_value())
        least, greatest = [to_text(end, self.type, "UTC") for end in ends] or ("NaN", "NaN")
        facts = {
            "K": sketch.k,
            "Dynamic min K": least_k,
            "M": found["M"],
            "N": sketch.n,
            "Epsilon": f"{sketch.normalized_rank_error(False):.3%}",
            "Epsilon PMF": f"{sketch.normalized_rank_error(True):.3%}",
            "Empty": found["Empty"],
            "Estimation Mode": found["Estimation mode"],
            "Levels": levels,
            "Level 0 Sorted": found["Sorted"],
            "Capacity Items": capacity,
            "Retained Items": sketch.num_retained,
            "Free Space": capacity - sketch.num_retained,
            "ReadOnly": "false",
            "Updatable Storage Bytes": 20 + 4 * (levels + 1) + item_bytes * (capacity + 2),
            "Compact Storage Bytes": len(serialised),
            "Min Item": least,
            "Max Item": greatest,
        }
        lines = "".join(f"   {name:23}: {value}\n" for name, value in facts.items())
        return f"\n### KllKll{self.type.typeName().title()}sSketch Summary:\n{lines}### End sketch summary\n"


_LONGS = _Items(t.LONG, (t.BYTE, t.SHORT, t.INT, t.LONG), "kll_items_sketch")
_FLOATS = _Items(t.FLOAT, (t.FLOAT,), "kll_floats_sketch")
_DOUBLES = _Items(t.DOUBLE, (t.FLOAT, t.DOUBLE), "kll_doubles_sketch")


def _sketching(items: _Items) -> Definition:
    takes = ANY, Optional(t.INT)
    return over_all_values(items.class_name, items.sketch, takes, value=items.checked, traits=Trait.UNREPEATABLE)


def _merging(items: _Items) -> Definition:
    takes = t.BINARY, Optional(t.INT)
    return over_all_values(f"merged {items.class_name}", items.merged, takes, traits=Trait.UNREPEATABLE)


def _scalar(function: Callable[..., Any], returns: t.DataType, sketches: int = 1) -> Definition:
    return scalar(
        takes=(t.BINARY,) * sketches,
        returns=returns,
        duckdb=lambda _: InPython(strict(function)),
        fails=True,
        traits=Trait.UNREPEATABLE if sketches > 1 else 0,
    )


def _quantile(sketch: Any, rank: float) -> Any:
    if not 0 <= rank <= 1:
        raise SparkRuntimeException(f"A rank is from 0 to 1, not {rank}.", "KLL_SKETCH_INVALID_QUANTILE_RANGE")
    return sketch.get_quantile(rank, inclusive=True)


def _rank(sketch: Any, value: float) -> Any:
    return sketch.get_rank(value, inclusive=True)


def _query(items: _Items, answer: Callable[[Any, Any], Any], asked: t.DataType, gives: t.DataType) -> Definition:
    """Define a function that queries a sketch with one value, or with an array of values."""

    def asks_many(call: Invocation) -> bool:
        return len(call.args) == 2 and isinstance(call.args[1].type, t.ArrayType)

    @strict
    def compute(serialised: bytes, question: Any) -> Any:
        sketch = items.read(serialised)
        if sketch.is_empty():
            raise SparkRuntimeException("The sketch has seen no values.", "KLL_INVALID_INPUT_SKETCH_BUFFER")
        return (
            [answer(sketch, one or 0) for one in question] if isinstance(question, list) else answer(sketch, question)
        )

    return scalar(
        takes=lambda call: fitted(call, (t.BINARY, t.ArrayType(asked) if asks_many(call) else asked)),
        returns=lambda call: t.ArrayType(gives, False) if asks_many(call) else gives,
        duckdb=lambda _: InPython(compute),
        fails=True,
    )


@_sketching(_LONGS)
def kll_sketch_agg_bigint(col: ColumnOrName, k: int | Column | None = None) -> Column:
    """A sketch of how the values are spread. A greater `k` makes it larger and more exact."""
    return call("kll_sketch_agg_bigint", col, *given_values(k))


@_merging(_LONGS)
def kll_merge_agg_bigint(col: ColumnOrName, k: int | Column | None = None) -> Column:
    """One sketch of all the values that these sketches have seen."""
    return call("kll_merge_agg_bigint", col, *given_values(k))


@_scalar(lambda *both: _LONGS.merged(both), t.BINARY, 2)
def kll_sketch_merge_bigint(left: ColumnOrName, right: ColumnOrName) -> Column:
    """One sketch of all the values that either has seen."""
    return call("kll_sketch_merge_bigint", left, right)


@_scalar(lambda sketch: _LONGS.read(sketch).n, t.LONG)
def kll_sketch_get_n_bigint(col: ColumnOrName) -> Column:
    """How many values a sketch has seen."""
    return call("kll_sketch_get_n_bigint", col)


@_scalar(_LONGS.description, t.STRING)
def kll_sketch_to_string_bigint(col: ColumnOrName) -> Column:
    """A sketch's settings and sizes, as text."""
    return call("kll_sketch_to_string_bigint", col)


@_query(_LONGS, _quantile, t.DOUBLE, t.LONG)
def kll_sketch_get_quantile_bigint(sketch: ColumnOrName, rank: ColumnOrName) -> Column:
    """The value at a rank from 0 to 1, or at each of an array of ranks."""
    return call("kll_sketch_get_quantile_bigint", sketch, rank)


@_query(_LONGS, _rank, t.LONG, t.DOUBLE)
def kll_sketch_get_rank_bigint(sketch: ColumnOrName, quantile: ColumnOrName) -> Column:
    """The share of values up to `quantile`, or up to each of an array of them."""
    return call("kll_sketch_get_rank_bigint", sketch, quantile)


@_sketching(_FLOATS)
def kll_sketch_agg_float(col: ColumnOrName, k: int | Column | None = None) -> Column:
    """As `kll_sketch_agg_bigint`, for floats."""
    return call("kll_sketch_agg_float", col, *given_values(k))


@_merging(_FLOATS)
def kll_merge_agg_float(col: ColumnOrName, k: int | Column | None = None) -> Column:
    """As `kll_merge_agg_bigint`, for floats."""
    return call("kll_merge_agg_float", col, *given_values(k))


@_scalar(lambda *both: _FLOATS.merged(both), t.BINARY, 2)
def kll_sketch_merge_float(left: ColumnOrName, right: ColumnOrName) -> Column:
    """As `kll_sketch_merge_bigint`, for floats."""
    return call("kll_sketch_merge_float", left, right)


@_scalar(lambda sketch: _FLOATS.read(sketch).n, t.LONG)
def kll_sketch_get_n_float(col: ColumnOrName) -> Column:
    """As `kll_sketch_get_n_bigint`, for floats."""
    return call("kll_sketch_get_n_float", col)


@_scalar(_FLOATS.description, t.STRING)
def kll_sketch_to_string_float(col: ColumnOrName) -> Column:
    """As `kll_sketch_to_string_bigint`, for floats."""
    return call("kll_sketch_to_string_float", col)


@_query(_FLOATS, _quantile, t.DOUBLE, t.FLOAT)
def kll_sketch_get_quantile_float(sketch: ColumnOrName, rank: ColumnOrName) -> Column:
    """As `kll_sketch_get_quantile_bigint`, for floats."""
    return call("kll_sketch_get_quantile_float", sketch, rank)


@_query(_FLOATS, _rank, t.FLOAT, t.DOUBLE)
def kll_sketch_get_rank_float(sketch: ColumnOrName, quantile: ColumnOrName) -> Column:
    """As `kll_sketch_get_rank_bigint`, for floats."""
    return call("kll_sketch_get_rank_float", sketch, quantile)


@_sketching(_DOUBLES)
def kll_sketch_agg_double(col: ColumnOrName, k: int | Column | None = None) -> Column:
    """As `kll_sketch_agg_bigint`, for doubles."""
    return call("kll_sketch_agg_double", col, *given_values(k))


@_merging(_DOUBLES)
def kll_merge_agg_double(col: ColumnOrName, k: int | Column | None = None) -> Column:
    """As `kll_merge_agg_bigint`, for doubles."""
    return call("kll_merge_agg_double", col, *given_values(k))


@_scalar(lambda *both: _DOUBLES.merged(both), t.BINARY, 2)
def kll_sketch_merge_double(left: ColumnOrName, right: ColumnOrName) -> Column:
    """As `kll_sketch_merge_bigint`, for doubles."""
    return call("kll_sketch_merge_double", left, right)


@_scalar(lambda sketch: _DOUBLES.read(sketch).n, t.LONG)
def kll_sketch_get_n_double(col: ColumnOrName) -> Column:
    """As `kll_sketch_get_n_bigint`, for doubles."""
    return call("kll_sketch_get_n_double", col)


@_scalar(_DOUBLES.description, t.STRING)
def kll_sketch_to_string_double(col: ColumnOrName) -> Column:
    """As `kll_sketch_to_string_bigint`, for doubles."""
    return call("kll_sketch_to_string_double", col)


@_query(_DOUBLES, _quantile, t.DOUBLE, t.DOUBLE)
def kll_sketch_get_quantile_double(sketch: ColumnOrName, rank: ColumnOrName) -> Column:
    """As `kll_sketch_get_quantile_bigint`, for doubles."""
    return call("kll_sketch_get_quantile_double", sketch, rank)


@_query(_DOUBLES, _rank, t.DOUBLE, t.DOUBLE)
def kll_sketch_get_rank_double(sketch: ColumnOrName, quantile: ColumnOrName) -> Column:
    """As `kll_sketch_get_rank_bigint`, for doubles."""
    return call("kll_sketch_get_rank_double", sketch, quantile)
