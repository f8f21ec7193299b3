"""Statistics of a whole frame: `describe()`, `summary()` and `df.stat`."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from acorn_db.analyzer.relation import Relation
from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.python import from_python, storage_table, to_python
from acorn_db.datatypes.value_printing import java_double
from acorn_db.errors import AnalysisException, IllegalArgumentException, PySparkTypeError, PySparkValueError
from acorn_db.functions.column import Column, ColumnOrName, as_value, call, spread
from acorn_db.functions.common.python_fallback import strict
from acorn_db.functions.core.conditional import when
from acorn_db.functions.registry import InPython, same_python, scalar
from acorn_db.ir import unresolved as s
from acorn_db.ir.node import Payload
from acorn_db.ir.plan import MapBatches
from acorn_db.sql.frame.sampling import sample_by

if TYPE_CHECKING:
    from acorn_db.sql.dataframe import DataFrame

_LEAST_SUPPORT = 1e-4
_EXACT = 2**31 - 1

# Spark prints a percentile of decimals with the digits of the double that held it, whatever the column's scale.
scalar(
    takes=(t.DOUBLE,),
    returns=t.STRING,
    duckdb=lambda _: InPython(strict(lambda value: f"{Decimal(java_double(value)):f}")),
    spark=same_python,
).register("digits of a double")


def describe(df: DataFrame, *cols: str | list[str]) -> DataFrame:
    """The count, mean, standard deviation, least and greatest value of each column of numbers or text."""
    chosen = df.select(*names) if (names := spread(cols)) else df
    return summary(chosen, "count", "mean", "stddev", "min", "max")


def summary(df: DataFrame, *statistics: str) -> DataFrame:
    """As `describe`, with quartiles. It also knows count_distinct, approx_count_distinct and any percentage."""
    wanted = spread(statistics) or ("count", "mean", "stddev", "min", "25%", "50%", "75%", "max")
    shares = {name: _share(name) for name in wanted if name.endswith("%")}
    fields = [field for field in df._relation.schema if isinstance(field.dataType, t.NumericType | t.StringType)]
    if len({field.name.lower() for field in fields}) < len(fields):
        raise AnalysisException("Two columns have the same name. Rename or drop one.", "AMBIGUOUS_REFERENCE")
    lists = [call("array", *(_statistic(name, field, shares).cast(t.STRING) for name in wanted)) for field in fields]
    row = df.agg(call("count", "*"), *(values.alias(f"_{at}") for at, values in enumerate(lists)))
    rows = row.select("*", call("explode", as_value(list(range(len(wanted))))).alias("position"))
    cells = (call("get", f"_{at}", "position").alias(field.name) for at, field in enumerate(fields))
    return rows.select(call("get", as_value(wanted), "position").alias("summary"), *cells)


def _share(percentage: str) -> float:
    try:
        share = float(percentage.removesuffix("%")) / 100
    except ValueError:
        raise IllegalArgumentException(f"{percentage} is no percentage.", "UNRECOGNIZED_STATISTIC") from None
    if not 0 <= share <= 1:
        raise IllegalArgumentException(f"A percentile must be from 0% to 100%, not {percentage}.")
    return share


def _statistic(name: str, field: t.StructField, shares: Mapping[str, float]) -> Column:
    column = Column(s.Name((field.name,)))
    number = column.try_cast(t.DOUBLE) if isinstance(field.dataType, t.StringType) else column
    if name in shares:
        # One call gives all the percentiles, so the column is sorted once.
        percentiles = call("percentile_approx", number, as_value(list(shares.values())))
        value = call("get", percentiles, s.Value(list(shares).index(name)))
        return call("digits of a double", value) if isinstance(field.dataType, t.DecimalType) else value
    match name.lower():
        case "count" | "approx_count_distinct" | "min" | "max":
            return call(name, column)
        case "count_distinct":
            return call("count", column, distinct=True)
        case "mean" | "stddev":
            return call(name, number)
    raise IllegalArgumentException(
        f"There is no statistic {name}. Use count, count_distinct, approx_count_distinct, mean, stddev, min, max "
        "or a percentage such as 50%.",
        "UNRECOGNIZED_STATISTIC",
    )


def corr(df: DataFrame, col1: str, col2: str, method: str | None = None) -> float:
    """Pearson's correlation of two columns. Unlike the function `corr`, it takes NULL for 0."""
    if method and method != "pearson":
        raise PySparkValueError(f"`method` can only be 'pearson', not {method!r}.", "VALUE_NOT_ALLOWED")
    return _of_pair(df, "corr", col1, col2, math.nan)


def cov(df: DataFrame, col1: str, col2: str) -> float:
    """The sample covariance of two columns. Unlike the function `covar_samp`, it takes NULL for 0."""
    return _of_pair(df, "covar_samp", col1, col2, 0.0)


def _of_pair(df: DataFrame, function: str, col1: str, col2: str, if_undefined: float) -> float:
    pair = (call("coalesce", _as_double(df, name), s.Value(0.0)) for name in _names([col1, col2]))
    ((value,),) = df.agg(call(function, *pair)).collect()
    return if_undefined if value is None else float(value)


def approx_quantile(
    df: DataFrame, col: str | Sequence[str], probabilities: Sequence[float], relativeError: float
) -> list[float] | list[list[float]]:
    """Values whose ranks are within `relativeError` of those asked for, of one column or each of several."""
    if not isinstance(probabilities, list | tuple) or not all(
        isinstance(share, float | int) and 0 <= share <= 1 for share in probabilities
    ):
        raise PySparkTypeError("`probabilities` must list numbers from 0 to 1.", "NOT_EXPECTED_TYPE")
    if not isinstance(relativeError, float | int):
        raise PySparkTypeError("`relativeError` must be a number.", "NOT_EXPECTED_TYPE")
    if relativeError < 0:
        raise PySparkValueError(f"`relativeError` cannot be negative, but is {relativeError}.", "NEGATIVE_VALUE")
    shares = as_value([float(share) for share in probabilities])
    accuracy = math.ceil(min(1 / relativeError, _EXACT)) if relativeError else _EXACT

    def quantiles(name: str) -> Column:
        values = call("nanvl", _as_double(df, name), s.Value(None, t.DOUBLE))
        return call("percentile_approx", values, shares, s.Value(accuracy))

    (row,) = df.agg(call("count", "*"), *map(quantiles, [col] if isinstance(col, str) else _names(col))).collect()
    found: list[list[float]] = [values or [] for values in row[1:]]
    return found[0] if isinstance(col, str) else found


def _as_double(df: DataFrame, name: str) -> Column:
    (field,) = df.select(name).schema
    if not isinstance(field.dataType, t.NumericType):
        raise IllegalArgumentException(f"`{name}` must hold numbers, not {field.dataType.simpleString()}. Cast it.")
    return df[name].cast(t.DOUBLE)


def _names(names: object) -> Sequence[str]:
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise PySparkTypeError(f"Expected the names of columns, but got {names!r}.", "NOT_EXPECTED_TYPE")
    return names


def crosstab(df: DataFrame, col1: str, col2: str) -> DataFrame:
    """Count each pair of values, with a row for each value of `col1` and a column for each of `col2`."""
    down, across = (when(df[n].isNull(), "null").otherwise(df[n].cast(t.STRING)) for n in _names([col1, col2]))
    heading = call("replace", across, s.Value("`"), s.Value(""))
    pairs = df.select(down.alias("down"), heading.alias("across"))
    counts = pairs.groupBy("down").pivot("across").count()
    first, *cells = (Column(s.Bound(a.identity, a.name, None)) for a in counts._relation.attributes)
    filled = counts.select(first, *(call("coalesce", cell, s.Value(0)) for cell in cells))
    return filled.toDF(f"{col1}_{col2}", *counts.columns[1:])


def freq_items(df: DataFrame, cols: Sequence[str], support: float | None = None) -> DataFrame:
    """For each column, an array with every value that over `support` of the rows have, and perhaps others."""
    chosen, support = df.select(*_names(cols)), support or 0.01
    if not _LEAST_SUPPORT <= support <= 1:
        raise IllegalArgumentException(f"`support` must be from {_LEAST_SUPPORT} to 1, not {support}.")
    schema = t.StructType()
    for name, field in zip(cols, chosen.schema, strict=True):
        schema.add(f"{name}_freqItems", t.ArrayType(field.dataType, field.nullable), nullable=False)
    types, room = [field.dataType for field in chosen.schema], int(1 / support)
    run = functools.partial(_frequent, types=types, room=room)
    plan = MapBatches(chosen._relation.plan, Payload(run, f"freqItems {room}"), "freqItems", schema, whole=True)
    # On Spark an empty frame may have no partition to run on, and there must be a row even then.
    found = df._next(Relation.of(plan, schema)).toDF(*(f"_{at}" for at in range(len(schema))))
    return found.agg(
        *(
            call("coalesce", call("max_by", name, s.Value(0)), call("array").cast(field.dataType)).alias(field.name)
            for name, field in zip(found.columns, schema, strict=True)
        )
    )


def _frequent(pages: Iterator[pa.Table], types: Sequence[t.DataType], room: int) -> Iterator[pa.Table]:
    counters = [_Counters(room) for _ in types]
    for page in pages:
        for counter, column, data_type in zip(counters, page.columns, types, strict=True):
            for value in to_python(column, data_type):
                counter.add(value)
    pairs = zip(counters, types, strict=True)
    yield storage_table([from_python([counter.values()], t.ArrayType(kind)) for counter, kind in pairs], 1)


class _Counters:
    """Misra and Gries's summary, in Spark's variant. Values go by their `repr`, as lists and NaN make no keys."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._counts: dict[str, tuple[Any, int]] = {}

    def add(self, value: Any) -> None:
        key = repr(value)
        if key in self._counts or len(self._counts) < self._room:
            self._counts[key] = value, self._counts.get(key, (value, 0))[1] + 1
        else:
            self._counts = {key: (kept, n - 1) for key, (kept, n) in self._counts.items() if n > 1}

    def values(self) -> list[Any]:
        return [value for value, _ in self._counts.values()]


class DataFrameStatFunctions:
    """`df.stat`. The frame has each of these methods too."""

    __module__ = "acorn_db.sql.dataframe"  # where users import it from

    def __init__(self, df: DataFrame) -> None:
        self.df = df

    def approxQuantile(
        self, col: str | Sequence[str], probabilities: Sequence[float], relativeError: float
    ) -> list[float] | list[list[float]]:
        return approx_quantile(self.df, col, probabilities, relativeError)

    def corr(self, col1: str, col2: str, method: str | None = None) -> float:
        return corr(self.df, col1, col2, method)

    def cov(self, col1: str, col2: str) -> float:
        return cov(self.df, col1, col2)

    def crosstab(self, col1: str, col2: str) -> DataFrame:
        return crosstab(self.df, col1, col2)

    def freqItems(self, cols: Sequence[str], support: float | None = None) -> DataFrame:
        return freq_items(self.df, cols, support)

    def sampleBy(self, col: ColumnOrName, fractions: Mapping[Any, float], seed: int | None = None) -> DataFrame:
        return sample_by(self.df, col, fractions, seed)
