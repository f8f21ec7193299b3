"""Approximate aggregates. They run Spark's algorithms, so that they give exactly its estimates."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.arrow import arrow_array, integers
from acorn_db.errors import IllegalArgumentException, unsupported
from acorn_db.functions.aggregate.distinct_bias import MOST_BITS, correction
from acorn_db.functions.aggregate.quantile_summary import Doubles, estimated_positions
from acorn_db.functions.aggregate.statistics import fractions
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.common.nested_types import array_type, first_type, parts
from acorn_db.functions.common.python_fallback import OnArrow, PartlyInPython
from acorn_db.functions.registry import (
    DEFINITIONS,
    AnyMode,
    InPython,
    aggregate,
    apply,
    apply_to_group,
    composite_aggregate,
    scalar,
)
from acorn_db.functions.signature import ANY, ARRAY, INTEGRAL, NUMERIC, Invocation, Kind, Many, Optional
from acorn_db.ir.expr import AggregateCall, Call, EvalMode, Expr, GetField, Literal, Nulls, Trait
from acorn_db.jvm.hash_input import SEED, hasher
from acorn_db.jvm.xxhash64 import load_xxhash64
from acorn_db.sqlgen import duckdb as duckdb_text
from acorn_db.sqlgen import spark as spark_text


def _sketch(
    name: str,
    gathers: str,
    estimate: Callable[[Invocation], t.DataType],
    spark: str,
    traits: int = 0,
    duplicate_insensitive: bool = False,
) -> None:
    """Define an aggregate whose value is an estimate and a list of values, of which each engine fills in one.

    Spark has its own sketch, so it gives the estimate and need not hold a whole group. DuckDB gives the values that
    the aggregate `gathers` collects, and a scalar function then estimates from them.
    """

    def both(call: Invocation) -> t.DataType:
        values = apply(gathers, call.eval_mode, call.args[0]).type
        return t.StructType().add("estimate", estimate(call)).add("values", values, False)

    def on_duckdb(measure: AggregateCall) -> str:
        values, form = apply(gathers, measure.eval_mode, measure.args[0]), DEFINITIONS[gathers].measure_form
        assert isinstance(values, AggregateCall) and callable(form)
        return f"struct_pack(f0 := {duckdb_text.literal(None, GetField(measure, 0).type)}, f1 := {form(values)})"

    def on_spark(measure: AggregateCall) -> str:
        rest = ", ".join(f"${at + 1}" for at in range(2, len(measure.args)))
        return spark_text.packed(estimate=spark.format(rest=rest), values="array()")

    aggregate(
        takes=(ANY, Many(ANY)),
        returns=both,
        duckdb=on_duckdb,
        spark=on_spark,
        traits=traits,
        duplicate_insensitive=duplicate_insensitive,
        engine_specific=True,
    ).register(name)


def _values_in(sketch: Expr, eval_mode: EvalMode) -> Expr:
    """The sketch's list of values. It is empty if the sketch is NULL, as in an empty cell of a pivot."""
    values = GetField(sketch, 1)
    return apply("coalesce", eval_mode, values, cast(apply("array", eval_mode), values.type, eval_mode))


def _estimate_of_no_values(estimate: int | None) -> Callable[[Call], str]:
    """The Spark form of a function that estimates from a sketch's values. On Spark that list is always empty."""
    return lambda call: AnyMode(spark_text.literal(estimate, call.type))


# Percentiles. The estimate from one batch depends only on its values, and that from more on their order too.

QUANTITY = Kind("NUMERIC, DATE or TIMESTAMP", (t.NumericType, t.DatetimeType, t.AnsiIntervalType), t.DOUBLE)
_KEEPS_ALL = "2 * $3 * len($1) < 1"
"""Whether the group is so small that the summary keeps every value, and so gives the nearest rank."""


@dataclass(frozen=True)
class _PartlyOnArrow(PartlyInPython, OnArrow):
    """A form that calls Python only for some rows, and passes them as Arrow arrays."""


def _as_doubles(values: pa.Array) -> Doubles:
    if pa.types.is_floating(values.type) or pa.types.is_decimal(values.type):
        return integers(values.cast(pa.float64(), safe=False)).view(np.float64)
    return integers(values).astype(np.float64)


def _estimated_percentiles(groups: pa.Array, shares: pa.Array, errors: pa.Array) -> pa.Array:
    """Spark's estimate of each share, for each group of values. All groups have the same shares and error."""
    asked, error = shares[0].as_py(), errors[0].as_py()
    values, start, positions = groups.flatten(), 0, []
    doubles = _as_doubles(values)
    for size in groups.value_lengths().to_pylist():
        positions += [start + at for at in estimated_positions(doubles[start : start + size], asked, error)]
        start += size
    offsets = arrow_array([row * len(asked) for row in range(len(groups) + 1)], pa.int32())
    return pa.ListArray.from_arrays(offsets, values.take(arrow_array(positions, pa.int64())))


def _percentiles_form(call: Call) -> InPython:
    """SQL takes the nearest rank in a group that is small and has no NaN. Other groups go to Python."""
    needs_summary = f"NOT ({_KEEPS_ALL})"
    if array_type(call.args[0]).elementType in (t.FLOAT, t.DOUBLE):
        needs_summary += " OR isnan(list_max($1))"
    ranks = "list_transform($2, lambda e: greatest(CAST(ceil(e * len($1)) AS BIGINT), 1))"
    nearest = f"CASE WHEN len($1) > 0 THEN list_select(list_sort($1), {ranks}) END"
    return _PartlyOnArrow(_estimated_percentiles, needs_summary, nearest)


scalar(
    takes=(ARRAY, ARRAY, t.DOUBLE),
    returns=first_type,
    duckdb=_percentiles_form,
    spark=_estimate_of_no_values(None),
    nulls=Nulls.STRICT_OR_MORE,
).register("estimated percentiles")
_sketch(
    "percentile sketch",
    "collect_list",
    lambda call: t.ArrayType(first_type(call), containsNull=False),
    "percentile_approx($D $1, array({rest}), $2)@",
    Trait.POSITIONAL,
)


def _bind_percentile_approx(call: Invocation) -> Expr:
    values, eval_mode, accuracy = call.args[0], call.eval_mode, call.constant(2)
    if not 0 < (accuracy or 0) < 2**31:
        call.mismatch("the accuracy must be a positive int", "VALUE_OUT_OF_RANGE")
    if values.type == t.LONG or (isinstance(values.type, t.DecimalType) and values.type.precision > 15):
        # Spark's summary holds doubles, which lose digits.
        values = cast(cast(values, t.DOUBLE, eval_mode), values.type, replace(eval_mode, ansi=False))
    asked = [Literal(share, t.DOUBLE) for share in fractions(call, 1)]
    sketch = apply_to_group("percentile sketch", call, values, Literal(accuracy, t.LONG), *asked)
    group, shares = _values_in(sketch, eval_mode), apply("array", eval_mode, *asked)
    from_values = apply("estimated percentiles", eval_mode, group, shares, Literal(1 / accuracy, t.DOUBLE))
    picked = apply("coalesce", eval_mode, GetField(sketch, 0), from_values)
    return picked if isinstance(call.args[1].type, t.ArrayType) else apply("get", eval_mode, picked, Literal(0, t.INT))


@composite_aggregate(
    _bind_percentile_approx,
    takes=(QUANTITY, ANY, Optional(INTEGRAL, Literal(10_000, t.INT))),
    label=lambda call: f"{call.name}({', '.join((*call.labels, '10000')[:3])})",
    aliases=("approx_percentile",),
)
def percentile_approx(
    col: ColumnOrName, percentage: Column | float | Sequence[float], accuracy: Column | int = 10000
) -> Column:
    """A value whose rank is within `1 / accuracy` of `percentage`; an array of them if that is a list."""
    return call("percentile_approx", col, as_value(percentage), as_value(accuracy))


def approx_percentile(
    col: ColumnOrName, percentage: Column | float | Sequence[float], accuracy: Column | int = 10000
) -> Column:
    """The same as `percentile_approx`."""
    return call("approx_percentile", col, as_value(percentage), as_value(accuracy))


# Distinct counts: HyperLogLog++ over the xxHash of each value.


_COUNTABLE = (
    t.NumericType, t.StringType, t.BinaryType, t.BooleanType, t.DateType, t.TimestampType, t.TimestampNTZType,
    t.DayTimeIntervalType, t.NullType, t.ArrayType, t.StructType,
)  # fmt: skip


def _alpha(bits: int) -> float:
    """HyperLogLog's constant for `2**bits` registers."""
    return {4: 0.673, 5: 0.697, 6: 0.709}.get(bits, 0.7213 / (1 + 1.079 / (1 << bits)))


def _distinct_estimator(data_type: t.DataType) -> Callable[[list[Any], int], int]:
    """A function from a group's distinct values, and the bits of a register's index, to Spark's estimate."""
    for part in parts(data_type):
        if not isinstance(part, _COUNTABLE):
            raise unsupported(f"approx_count_distinct() of {part.simpleString()}", "Use count_distinct().")
    hashed, group_type = hasher(data_type, load_xxhash64()), t.ArrayType(data_type)

    def estimate(values: list[Any], bits: int) -> int:
        size, rest = 1 << bits, 64 - bits
        registers: dict[int, int] = {}
        for value in group_type.toInternal(values):
            index, tail = divmod(hashed(value, SEED), 1 << rest)
            registers[index] = max(registers.get(index, 0), rest + 1 - tail.bit_length())
        empty = size - len(registers)
        raw = _alpha(bits) * size * size / (empty + sum(2.0**-zeros for zeros in registers.values()))
        linear = size * math.log(size / empty) if empty else math.inf
        if (empty and raw <= 2.5 * size) or (bits <= MOST_BITS and linear <= correction(bits).threshold):
            return math.floor(linear + 0.5)
        if bits <= MOST_BITS and raw < 5 * size:
            raw -= correction(bits).bias(raw)
        return math.floor(raw + 0.5)

    return estimate


scalar(
    takes=(ARRAY, t.INT),
    returns=t.LONG,
    duckdb=lambda call: InPython(_distinct_estimator(array_type(call.args[0]).elementType)),
    spark=_estimate_of_no_values(0),
).register("estimated_distinct")
_sketch(
    "distinct sketch", "collect_set", lambda _: t.LONG, "approx_count_distinct($1, $2)@", duplicate_insensitive=True
)


def _bind_approx_count_distinct(call: Invocation) -> Expr:
    deviation = float(call.constant(1) or 0)
    bits = math.ceil(2 * math.log(1.106 / deviation) / math.log(2)) if deviation > 0 else 0
    if bits < 4:
        raise IllegalArgumentException("The rsd of approx_count_distinct() must be above 0, and at most 0.39.")
    sketch = apply("distinct sketch", call.eval_mode, call.args[0], Literal(deviation, t.DOUBLE))
    from_values = apply("estimated_distinct", call.eval_mode, _values_in(sketch, call.eval_mode), Literal(bits, t.INT))
    return apply("coalesce", call.eval_mode, GetField(sketch, 0), from_values)


@composite_aggregate(
    _bind_approx_count_distinct,
    takes=(ANY, Optional(NUMERIC, Literal(0.05, t.DOUBLE))),
    label="approx_count_distinct($1)",
)
def approx_count_distinct(col: ColumnOrName, rsd: float | None = None) -> Column:
    """An estimate of how many different values there are, with the relative standard deviation `rsd`."""
    return call("approx_count_distinct", col, *([] if rsd is None else [as_value(rsd)]))
