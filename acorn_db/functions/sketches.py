"""Approximate aggregates. They give Spark's estimate, errors and all, so they run the same algorithms."""

from __future__ import annotations

import itertools
import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

from acorn_db.errors import IllegalArgumentException, unsupported
from acorn_db.functions import duckdb_text, spark_text
from acorn_db.functions.arguments import known
from acorn_db.functions.coercion import cast
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.nested import array_type, first_type
from acorn_db.functions.registry import (
    DEFINITIONS,
    InPython,
    ScalarForm,
    SparkForm,
    aggregate,
    apply,
    apply_to_group,
    composite_aggregate,
    scalar,
)
from acorn_db.functions.signature import ANY, ARRAY, INTEGRAL, NUMERIC, Invocation, Kind, Many, Optional, Parameters
from acorn_db.functions.statistics import fractions
from acorn_db.functions.xxhash import xxhash64
from acorn_db.ir import types as t
from acorn_db.ir.expr import Call, Case, Compare, Dialect, Expr, GetField, Literal, Measure, Nulls, Or, Trait


def _sketch(name: str, gathers: str, estimate: Callable[[Invocation], t.DataType], spark: str, traits: int = 0) -> None:
    """Define an aggregate whose value is an estimate and a list of values, of which each engine fills in one.

    Spark has its own sketch, and so need not hold a whole group. It still has forms that estimate from the values,
    since the cache's folder may hold what DuckDB gathered.
    """

    def both(call: Invocation) -> t.DataType:
        values = apply(gathers, call.dialect, call.args[0]).type
        return t.StructType().add("estimate", estimate(call)).add("values", values, False)

    def on_duckdb(measure: Measure) -> str:
        values, form = apply(gathers, measure.dialect, measure.args[0]), DEFINITIONS[gathers].measure_form
        assert isinstance(values, Measure) and callable(form)
        return f"struct_pack(f0 := {duckdb_text.literal(None, GetField(measure, 0).type)}, f1 := {form(values)})"

    def on_spark(measure: Measure) -> str:
        rest = ", ".join(f"${at + 1}" for at in range(2, len(measure.args)))
        return spark_text.packed(estimate=spark.format(rest=rest), values="array()")

    aggregate(takes=(ANY, Many(ANY)), returns=both, duckdb=on_duckdb, spark=on_spark, traits=traits).register(name)


def _values_in(sketch: Expr, dialect: Dialect) -> Expr:
    """The sketch is NULL in an empty cell of a pivot."""
    values = GetField(sketch, 1)
    return apply("coalesce", dialect, values, cast(apply("array", dialect), values.type, dialect))


# Percentiles: Greenwald and Khanna's summary, which Spark feeds in sorted batches. The estimate from one batch depends
# only on its values. From more it depends on the order of the rows, so there we give the exact percentile, which is
# within every accuracy and is the same on every run.

_BATCH = 50_000
QUANTITY = Kind("NUMERIC, DATE or TIMESTAMP", (t.NumericType, t.DatetimeType, t.AnsiIntervalType), t.DOUBLE)


class _Sample(NamedTuple):
    """The summary only ever compares values, so each is replaced by its true rank."""

    rank: int
    weight: int
    """How many values it stands for."""
    slack: int
    """How far its rank may be above the weights up to it."""


def _compressed(summary: list[_Sample], limit: float) -> list[_Sample]:
    kept = summary[-1:]
    for sample in reversed(summary[1:-1]):
        rank, weight, slack = kept[-1]
        if sample.weight + weight + slack < limit:
            kept[-1] = _Sample(rank, weight + sample.weight, slack)
        else:
            kept.append(sample)
    return summary[:1] + kept[::-1] if len(summary) > 1 else kept


def _estimated_ranks(size: int, shares: list[float], accuracy: int) -> list[int]:
    error = 1 / accuracy
    batch = [_Sample(rank, 1, math.floor(2 * error * rank) if 1 < rank < size else 0) for rank in range(1, size + 1)]
    summary = _compressed(batch, 2 * error * size)
    tolerance = max(sample.weight + sample.slack for sample in summary) // 2

    def estimate(share: float) -> int:
        if share <= error:
            return summary[0].rank
        wanted, below = math.ceil(share * size), 0
        for rank, weight, slack in summary if share < 1 - error else ():
            below += weight
            if below + slack - tolerance <= wanted <= below + tolerance:
                return rank
        return summary[-1].rank

    return [estimate(share) for share in shares]


def _ranks_on_spark(call: Call) -> str:
    """`_estimated_ranks`, with no summary built: going down from the last rank, each sample's weight gives the next."""
    error = "(1D / $3)"
    slack = f"if(place > 1 AND place < $1, floor(2 * {error} * place), 0L)"
    weight = f"greatest(1L, least(place - 1, ceil(2 * {error} * $1) - 1 - {slack}))"

    def over_samples(start: str, step: str) -> str:
        first = spark_text.packed(sampled="CAST($1 AS BIGINT)", result=f"CAST({start} AS BIGINT)")
        following = spark_text.packed(sampled=f"place - {weight}", result=step)
        places = "sequence(CAST($1 AS BIGINT), 1L)"
        return f"aggregate({places}, {first}, (seen, place) -> if(place = seen.sampled, {following}, seen)).result"

    tolerance = over_samples("0", f"greatest(seen.result, {weight} + {slack})") + " div 2"
    fits = f"ceil(share * $1) BETWEEN place + {slack} - tolerance AND place + tolerance"
    found = over_samples("$1", f"if({fits}, place, seen.result)")
    estimate = f"CASE WHEN share <= {error} THEN 1L WHEN share < 1 - {error} THEN {found} ELSE $1 END"
    return spark_text.let(tolerance, "tolerance", f"transform($2, share -> {estimate})")


def _step(name: str, takes: Parameters, duckdb: ScalarForm, spark: SparkForm) -> None:
    scalar(takes=takes, returns=t.ArrayType(t.LONG, containsNull=False), duckdb=duckdb, spark=spark).register(name)


_step("estimated_ranks", (t.INT, ARRAY, t.LONG), lambda _: InPython(_estimated_ranks), _ranks_on_spark)
_step(
    "nearest_ranks",
    (t.INT, ARRAY),
    "list_transform($2, lambda e: greatest(CAST(ceil(e * $1) AS BIGINT), 1))",
    "transform($2, e -> greatest(ceil(e * $1), 1L))",
)
scalar(
    takes=(ARRAY, ARRAY),
    returns=first_type,
    duckdb="CASE WHEN len($1) > 0 THEN list_select(list_sort($1), $2) END",
    spark=spark_text.let(
        "sort_array($1)",
        "ranked",
        "CASE WHEN size(ranked) > 0 THEN transform($2, e -> get(ranked, CAST(e - 1 AS INT))) END",
    ),
    nulls=Nulls.STRICT_OR_MORE,
).register("values_at_ranks")
_sketch(
    "percentile sketch",
    "collect_list",
    lambda call: t.ArrayType(first_type(call), containsNull=False),
    "percentile_approx($D $1, array({rest}), $2)@",
    Trait.POSITIONAL,
)


def _bind_percentile_approx(call: Invocation) -> Expr:
    values, dialect, accuracy = call.args[0], call.dialect, call.constant(2)
    if not 0 < (accuracy or 0) < 2**31:
        call.mismatch("the accuracy must be a positive int", "VALUE_OUT_OF_RANGE")
    if values.type == t.LONG or (isinstance(values.type, t.DecimalType) and values.type.precision > 15):
        # Spark's summary holds doubles, which lose digits.
        values = cast(cast(values, t.DOUBLE, dialect), values.type, replace(dialect, ansi=False))
    asked = [Literal(share, t.DOUBLE) for share in fractions(call, 1)]
    sketch = apply_to_group("percentile sketch", call, values, Literal(accuracy, t.LONG), *asked)
    group = _values_in(sketch, dialect)
    size = apply("array_size", dialect, group)
    shares = apply("array", dialect, *asked)
    # Below half the accuracy the summary keeps every value, so Python is not needed.
    keeps_all = Compare("<", size, Literal((accuracy + 1) // 2, t.INT))
    ranks = Case(
        (Or((keeps_all, Compare(">=", size, Literal(_BATCH, t.INT)))),),
        (apply("nearest_ranks", dialect, size, shares),),
        apply("estimated_ranks", dialect, size, shares, Literal(accuracy, t.LONG)),
    )
    picked = apply("coalesce", dialect, GetField(sketch, 0), apply("values_at_ranks", dialect, group, ranks))
    return picked if isinstance(call.args[1].type, t.ArrayType) else apply("get", dialect, picked, Literal(0, t.INT))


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


def _decimal_bytes(value: Decimal, data_type: t.DecimalType) -> bytes:
    unscaled = int(f"{value:.{data_type.scale}f}".replace(".", ""))
    if data_type.precision <= 18:
        return struct.pack("<q", unscaled)
    return unscaled.to_bytes(max(unscaled, ~unscaled).bit_length() // 8 + 1, "big", signed=True)


def _hashed_bytes(data_type: t.DataType) -> Callable[[Any], bytes]:
    match data_type:
        case t.StringType():
            return str.encode
        case t.BinaryType():
            return bytes
        case t.DecimalType():
            return lambda value: _decimal_bytes(value, data_type)
        case t.FloatType() | t.DoubleType():
            layout = "<f" if data_type == t.FLOAT else "<d"
            return lambda value: struct.pack(layout, math.nan if math.isnan(value) else value + 0.0)
        case t.LongType() | t.TimestampType() | t.TimestampNTZType() | t.DayTimeIntervalType():
            return lambda value: struct.pack("<q", data_type.toInternal(value))
        case t.IntegralType() | t.BooleanType() | t.DateType() | t.NullType():
            return lambda value: struct.pack("<i", data_type.toInternal(value))
    raise unsupported(f"approx_count_distinct() of {data_type.simpleString()}", "Use count_distinct().")


def _hasher(data_type: t.DataType) -> Callable[[Any, int], int]:
    """A function from a value and a seed to a hash. Each part's hash seeds the next, and NULL changes nothing."""
    if isinstance(data_type, t.ArrayType | t.StructType):
        parts = [data_type.elementType] if isinstance(data_type, t.ArrayType) else [f.dataType for f in data_type]
        hashers = [_hasher(part) for part in parts]

        def chained(value: Any, seed: int) -> int:
            for part, hasher in zip(value or (), itertools.cycle(hashers)):
                seed = hasher(part, seed)
            return seed

        return chained
    encode = _hashed_bytes(data_type)
    return lambda value, seed: seed if value is None else xxhash64(encode(value), seed)


def _alpha(bits: int) -> float:
    return {4: 0.673, 5: 0.697, 6: 0.709}.get(bits, 0.7213 / (1 + 1.079 / (1 << bits)))


def _biased(size: int) -> tuple[str, str]:
    """The refusal for estimates from which Spark subtracts a bias that it looks up in measured tables."""
    return (
        f"approx_count_distinct() for about {5 * size // 2:,} to {5 * size:,} different values at this rsd",
        "Use count_distinct(), or halve rsd.",
    )


def _distinct_estimator(data_type: t.DataType) -> Callable[[list[Any], int], int]:
    hashed = _hasher(data_type)

    def estimate(values: list[Any], bits: int) -> int:
        size, rest = 1 << bits, 64 - bits
        registers: dict[int, int] = {}
        for value in values:
            index, tail = divmod(hashed(value, 42), 1 << rest)
            registers[index] = max(registers.get(index, 0), rest + 1 - tail.bit_length())
        empty = size - len(registers)
        raw = _alpha(bits) * size * size / (empty + sum(2.0**-zeros for zeros in registers.values()))
        if empty and raw <= 2.5 * size:
            return math.floor(size * math.log(size / empty) + 0.5)
        if bits < 19 and raw < 5 * size:
            raise unsupported(*_biased(size))
        return math.floor(raw + 0.5)

    return estimate


def _distinct_on_spark(call: Call) -> str:
    """As `_distinct_estimator`. A mark is a register's index and a count of zeros, of which the greatest stays."""
    bits = known(call.args[1])
    size, rest = 1 << bits, 64 - bits
    tail = f"(hashed & {(1 << rest) - 1}L)"
    mark = f"shiftrightunsigned(hashed, {rest}) * 64 + {rest + 1} - if({tail} = 0, 0, length(bin({tail})))"
    marks = f"sort_array(array_distinct(transform(transform($1, e -> xxhash64(e)), hashed -> {mark})))"
    registers = spark_text.let(
        marks, "marks", "filter(marks, (e, place) -> NOT (get(marks, place + 1) div 64 <=> e div 64))"
    )
    empty = f"({size} - size(registers))"
    raw = (
        f"{_alpha(bits) * size * size!r}D / aggregate(registers, 1D * {empty}, (total, e) -> total + pow(2, -(e % 64)))"
    )
    estimate = (
        f"CASE WHEN {empty} > 0 AND raw <= {2.5 * size}D THEN floor({size} * ln({size} / {empty}) + 0.5D)"
        f" WHEN raw < {5 * size * (bits < 19)} THEN {spark_text.refuse(*_biased(size))} ELSE floor(raw + 0.5D) END"
    )
    return spark_text.let(registers, "registers", spark_text.let(raw, "raw", estimate))


scalar(
    takes=(ARRAY, t.INT),
    returns=t.LONG,
    duckdb=lambda call: InPython(_distinct_estimator(array_type(call.args[0]).elementType)),
    spark=_distinct_on_spark,
    fails=True,
).register("estimated_distinct")
_sketch("distinct sketch", "collect_set", lambda _: t.LONG, "approx_count_distinct($1, $2)@")


def _bind_approx_count_distinct(call: Invocation) -> Expr:
    deviation = float(call.constant(1))
    bits = math.ceil(2 * math.log(1.106 / deviation) / math.log(2)) if deviation > 0 else 0
    if bits < 4:
        raise IllegalArgumentException("The rsd of approx_count_distinct() must be above 0, and at most 0.39.")
    sketch = apply("distinct sketch", call.dialect, call.args[0], Literal(deviation, t.DOUBLE))
    from_values = apply("estimated_distinct", call.dialect, _values_in(sketch, call.dialect), Literal(bits, t.INT))
    return apply("coalesce", call.dialect, GetField(sketch, 0), from_values)


@composite_aggregate(
    _bind_approx_count_distinct,
    takes=(ANY, Optional(NUMERIC, Literal(0.05, t.DOUBLE))),
    label="approx_count_distinct($1)",
)
def approx_count_distinct(col: ColumnOrName, rsd: float | None = None) -> Column:
    """An estimate of how many different values there are, with the relative standard deviation `rsd`."""
    return call("approx_count_distinct", col, *([] if rsd is None else [as_value(rsd)]))
