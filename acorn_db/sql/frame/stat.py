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

_MIN_SUPPORT = 1e-4
_MAX_ACCURACY = 2**31 - 1

# Spark prints a percentile of decimals with the digits of the double that held it, whatever the column's scale.
scalar(
    takes=(t.DOUBLE,),
    returns=t.STRING,
    duckdb=lambda _: InPython(strict(lambda value: f"{Decimal(java_double(value)):f}")),
    spark=same_python,
).register("digits of a double")


def describe(df: DataFrame, *cols: str | list[str]) -> DataFrame:
    """Return the count, mean, standard deviation, minimum and maximum of each numeric or string column."""
    chosen = df.select(*names) if (names := spread(cols)) else df
    return summary(chosen, "count", "mean", "stddev", "min", "max")


def summary(df: DataFrame, *statistics: str) -> DataFrame:
    """Like `describe`, with quartiles. It also accepts count_distinct, approx_count_distinct and any percentage."""
    wanted = spread(statistics) or ("count", "mean", "stddev", "min", "25%", "50%", "75%", "max")
    fractions = {name: _parse_percentage(name) for name in wanted if name.endswith("%")}
    fields = [field for field in df._relation.schema if isinstance(field.dataType, t.NumericType | t.StringType)]
    if len({field.name.lower() for field in fields}) < len(fields):
        raise AnalysisException("Two columns have the same name. Rename or drop one.", "AMBIGUOUS_REFERENCE")
    lists = [call("array", *(_statistic(name, field, fractions).cast(t.STRING) for name in wanted)) for field in fields]
    row = df.agg(call("count", "*"), *(values.alias(f"_{at}") for at, values in enumerate(lists)))
    rows = row.select("*", call("explode", as_value(list(range(len(wanted))))).alias("position"))
    cells = (call("get", f"_{at}", "position").alias(field.name) for at, field in enumerate(fields))
    return rows.select(call("get", as_value(wanted), "position").alias("summary"), *cells)


def _parse_percentage(percentage: str) -> float:
    """Parse a percentage such as `25%` as a fraction from 0 to 1."""
    try:
        fraction = float(percentage.removesuffix("%")) / 100
    except ValueError:
        raise IllegalArgumentException(f"{percentage} is no percentage.", "UNRECOGNIZED_STATISTIC") from None
    if not 0 <= fraction <= 1:
        raise IllegalArgumentException(f"A percentile must be from 0% to 100%, not {percentage}.")
    return fraction


def _statistic(name: str, field: t.StructField, fractions: Mapping[str, float]) -> Column:
    """Build the aggregate for one statistic of one column. `fractions` holds all the requested percentiles."""
    column = Column(s.Name((field.name,)))
    number = column.try_cast(t.DOUBLE) if isinstance(field.dataType, t.StringType) else column
    if name in fractions:
        # One call gives all the percentiles, so the column is sorted once.
        percentiles = call("percentile_approx", number, as_value(list(fractions.values())))
        value = call("get", percentiles, s.Value(list(fractions).index(name)))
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
    """Return Pearson's correlation of two columns. Unlike the function `corr`, it treats NULL as 0."""
    if method and method != "pearson":
        raise PySparkValueError(f"`method` can only be 'pearson', not {method!r}.", "VALUE_NOT_ALLOWED")
    return _pair_statistic(df, "corr", col1, col2, math.nan)


def cov(df: DataFrame, col1: str, col2: str) -> float:
    """Return the sample covariance of two columns. Unlike the function `covar_samp`, it treats NULL as 0."""
    return _pair_statistic(df, "covar_samp", col1, col2, 0.0)


def _pair_statistic(df: DataFrame, function: str, col1: str, col2: str, if_undefined: float) -> float:
    """Compute an aggregate of two numeric columns, with NULL read as 0."""
    pair = (call("coalesce", _as_double(df, name), s.Value(0.0)) for name in _names([col1, col2]))
    ((value,),) = df.agg(call(function, *pair)).collect()
    return if_undefined if value is None else float(value)


def approx_quantile(
    df: DataFrame, col: str | Sequence[str], probabilities: Sequence[float], relativeError: float
) -> list[float] | list[list[float]]:
    """Return quantiles of one column, or of each of several, with ranks accurate to within `relativeError`."""
    if not isinstance(probabilities, list | tuple) or not all(
        isinstance(probability, float | int) and 0 <= probability <= 1 for probability in probabilities
    ):
        raise PySparkTypeError("`probabilities` must list numbers from 0 to 1.", "NOT_EXPECTED_TYPE")
    if not isinstance(relativeError, float | int):
        raise PySparkTypeError("`relativeError` must be a number.", "NOT_EXPECTED_TYPE")
    if relativeError < 0:
        raise PySparkValueError(f"`relativeError` cannot be negative, but is {relativeError}.", "NEGATIVE_VALUE")
    fractions = as_value([float(probability) for probability in probabilities])
    accuracy = math.ceil(min(1 / relativeError, _MAX_ACCURACY)) if relativeError else _MAX_ACCURACY

    def quantiles(name: str) -> Column:
        values = call("nanvl", _as_double(df, name), s.Value(None, t.DOUBLE))
        return call("percentile_approx", values, fractions, s.Value(accuracy))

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
    row_key, column_key = (when(df[n].isNull(), "null").otherwise(df[n].cast(t.STRING)) for n in _names([col1, col2]))
    heading = call("replace", column_key, s.Value("`"), s.Value(""))
    pairs = df.select(row_key.alias("down"), heading.alias("across"))
    counts = pairs.groupBy("down").pivot("across").count()
    first, *cells = (Column(s.Bound(a.identity, a.name, None)) for a in counts._relation.attributes)
    filled = counts.select(first, *(call("coalesce", cell, s.Value(0)) for cell in cells))
    return filled.toDF(f"{col1}_{col2}", *counts.columns[1:])


def freq_items(df: DataFrame, cols: Sequence[str], support: float | None = None) -> DataFrame:
    """Return an array for each column, of every value in more than `support` of the rows and perhaps some others."""
    chosen, support = df.select(*_names(cols)), support or 0.01
    if not _MIN_SUPPORT <= support <= 1:
        raise IllegalArgumentException(f"`support` must be from {_MIN_SUPPORT} to 1, not {support}.")
    schema = t.StructType()
    for name, field in zip(cols, chosen.schema, strict=True):
        schema.add(f"{name}_freqItems", t.ArrayType(field.dataType, field.nullable), nullable=False)
    types, capacity = [field.dataType for field in chosen.schema], int(1 / support)
    run = functools.partial(_frequent_items, types=types, capacity=capacity)
    plan = MapBatches(chosen._relation.plan, Payload(run, f"freqItems {capacity}"), "freqItems", schema, whole=True)
    # On Spark an empty frame may have no partition to run on, and there must be a row even then.
    found = df._next(Relation.of(plan, schema)).toDF(*(f"_{at}" for at in range(len(schema))))
    return found.agg(
        *(
            call("coalesce", call("max_by", name, s.Value(0)), call("array").cast(field.dataType)).alias(field.name)
            for name, field in zip(found.columns, schema, strict=True)
        )
    )


def _frequent_items(pages: Iterator[pa.Table], types: Sequence[t.DataType], capacity: int) -> Iterator[pa.Table]:
    """Yield one row, with an array of the candidate frequent values of each column."""
    counters = [_MisraGries(capacity) for _ in types]
    for page in pages:
        for counter, column, data_type in zip(counters, page.columns, types, strict=True):
            for value in to_python(column, data_type):
                counter.add(value)
    pairs = zip(counters, types, strict=True)
    yield storage_table([from_python([counter.values()], t.ArrayType(kind)) for counter, kind in pairs], 1)


class _MisraGries:
    """Spark's variant of the Misra-Gries summary. Values are keyed by `repr`, as lists and NaN cannot be keys."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._counts: dict[str, tuple[Any, int]] = {}

    def add(self, value: Any) -> None:
        key = repr(value)
        if key in self._counts or len(self._counts) < self._capacity:
            self._counts[key] = value, self._counts.get(key, (value, 0))[1] + 1
        else:
            self._counts = {key: (kept, n - 1) for key, (kept, n) in self._counts.items() if n > 1}

    def values(self) -> list[Any]:
        return [value for value, _ in self._counts.values()]


class DataFrameStatFunctions:
    """`df.stat`. `DataFrame` has each of these methods too."""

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
