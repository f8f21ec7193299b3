"""Converts values between storage form and pandas. pandas is optional, so it is imported on first use.

pandas sees an instant as a naive timestamp in the session's time zone.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from acorn_db import errors
from acorn_db.datatypes import classes as T
from acorn_db.datatypes.classes import ArrayType, DataType, MapType, StructType
from acorn_db.datatypes.convert.arrow_sizes import chunks_of, fitting, large_type
from acorn_db.datatypes.convert.python import assemble, from_public, public_type, reshape, storage_type, to_public
from acorn_db.datatypes.time_zones import time_zone

if TYPE_CHECKING:
    import pandas as pd


def require_pandas() -> Any:
    """Import and return pandas, or raise an error that says how to install it."""
    try:
        import pandas
    except ImportError as error:
        raise errors.PySparkImportError(
            "This needs pandas: pip install 'acorn-db[pandas]'.", "PACKAGE_NOT_INSTALLED"
        ) from error
    return pandas


def to_pandas(table: pa.Table, schema: StructType, zone: str) -> pd.DataFrame:
    """Convert a table to the DataFrame that `toPandas()` returns."""
    pandas = require_pandas()
    columns = to_public(table, schema, zone).columns
    series = [
        _series(column, field.dataType, zone, for_udf=False) for column, field in zip(columns, schema, strict=True)
    ]
    return _frame(series, schema) if series else pandas.DataFrame(index=range(table.num_rows), columns=[])


def to_series(array: pa.Array | pa.ChunkedArray, t: DataType, zone: str) -> pd.Series | pd.DataFrame:
    """Convert a column to what a pandas UDF receives. A struct becomes a DataFrame."""
    if not isinstance(t, StructType):
        return to_flat_series(array, t, zone)
    public = reshape(from_public(array, t), public_type(t), zone)
    # Beside a field of one of these types, Spark gives integers with NULLs as pandas' nullable integers, not floats.
    indirect = (T.StringType, T.DecimalType, T.DayTimeIntervalType, ArrayType, MapType, StructType)
    keeps_integers = any(isinstance(field.dataType, indirect) for field in t)
    series = [
        child.to_pandas(types_mapper=_nullable_integer)
        if keeps_integers and child.null_count and isinstance(field.dataType, T.IntegralType)
        else _series(child, field.dataType, zone, for_udf=True)
        for child, field in zip(public.flatten(), t, strict=True)
    ]
    return _frame(series, t)


def to_flat_series(array: pa.Array | pa.ChunkedArray, t: DataType, zone: str) -> pd.Series:
    """Convert a column to what functions of groups and of frames receive. A struct becomes a Series of dicts."""
    public = public_type(t)
    chunks = [reshape(from_public(chunk, t), public, zone) for chunk in chunks_of(array)]
    return _series(pa.chunked_array(chunks, public), t, zone, for_udf=True)


def to_frame(table: pa.Table, schema: StructType, zone: str) -> pd.DataFrame:
    """Convert the first columns of `table` to the DataFrame that a function of frames receives."""
    series = [to_flat_series(table.column(at), field.dataType, zone) for at, field in enumerate(schema)]
    return _frame(series, schema) if series else require_pandas().DataFrame(index=range(table.num_rows))


def _nullable_integer(arrow: pa.DataType) -> Any:
    return require_pandas().api.types.pandas_dtype(f"Int{arrow.bit_width}")


def _frame(series: list[pd.Series], schema: StructType) -> pd.DataFrame:
    return require_pandas().concat(series, axis="columns").set_axis(schema.names, axis="columns")


def _series(public: pa.Array | pa.ChunkedArray, t: DataType, zone: str, *, for_udf: bool) -> pd.Series:
    is_nested = isinstance(t, ArrayType | MapType | StructType)
    series = public.to_pandas(coerce_temporal_nanoseconds=is_nested, integer_object_nulls=is_nested and for_udf)
    if t is T.TIMESTAMP:
        series = series.dt.tz_convert(time_zone(zone)).dt.tz_localize(None)
    if t is T.TIMESTAMP or t is T.TIMESTAMP_NTZ:
        return series.dt.as_unit("ns" if for_udf else "us")
    if is_nested and (finish := _finisher(t, zone)) is not _unchanged:
        return series.map(finish)
    # The Series may share Arrow's read-only buffers, and users assign to what they get.
    return series.copy()


def _unchanged(value: Any) -> Any:
    return value


def _finisher(t: DataType, zone: str) -> Callable[[Any], Any]:
    """Return a function that finishes Arrow's conversion of a nested value: maps become dicts, and instants naive."""
    pandas = require_pandas()
    match t:
        case T.TimestampType():
            return _unless_none(lambda v: pandas.to_datetime(v, utc=True).tz_convert(time_zone(zone)).tz_localize(None))
        case T.TimestampNTZType():
            return _unless_none(pandas.Timestamp)
        case ArrayType(element) if (finish := _finisher(element, zone)) is not _unchanged:
            return _unless_none(lambda elements: np.array([finish(element) for element in elements], dtype=object))
        case MapType(key, item):
            finish_key, finish_item = _finisher(key, zone), _finisher(item, zone)
            return _unless_none(lambda pairs: {finish_key(k): finish_item(v) for k, v in pairs})
        case StructType(fields):
            finishers = {field.name: _finisher(field.dataType, zone) for field in fields}
            if len(finishers) < len(fields):
                raise errors.UnsupportedOperationException(
                    f"A struct becomes a dict, so its names must differ: {t.names}.",
                    "DUPLICATED_FIELD_NAME_IN_ARROW_STRUCT",
                )
            return _unless_none(lambda record: {name: finish(record[name]) for name, finish in finishers.items()})
    return _unchanged


def _unless_none(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: None if value is None else function(value)


def from_series(series: pd.Series | pd.DataFrame, t: DataType, zone: str, *, cast: bool = True) -> pa.Array:
    """Convert a pandas UDF's result to storage form. NaN becomes NULL, and a lossy conversion raises.

    With `cast`, values that Arrow cannot read as `t` are read as they are and then cast.
    """
    if series.ndim == 2:
        return _from_frame(series, t, zone)
    try:
        return _from_series(series, t, zone, cast)
    except (TypeError, ValueError, OverflowError, pa.ArrowException) as error:
        kind = errors.PySparkTypeError if isinstance(error, TypeError) else errors.PySparkValueError
        raise kind(f"A pandas Series of {series.dtype} cannot be read as {t.simpleString()}: {error}") from error


def _from_frame(frame: pd.DataFrame, t: DataType, zone: str) -> pa.Array:
    """Convert a DataFrame to a struct array. Columns match by name if any label is a string, or else by position."""
    if not isinstance(t, StructType):
        raise errors.PySparkTypeError(f"A result of type {t.simpleString()} must be a Series.", "UDF_RETURN_TYPE")
    if frame.empty and not len(frame.columns):
        return pa.nulls(0, storage_type(t))
    by_name = any(isinstance(label, str) for label in frame.columns)
    if by_name and set(frame.columns) != set(t.names):
        raise errors.PySparkRuntimeError(
            f"The result has the columns {list(frame.columns)}, but {t.names} were declared.",
            "RESULT_COLUMN_NAMES_MISMATCH",
        )
    if not by_name and len(frame.columns) != len(t):
        raise errors.PySparkRuntimeError(
            f"The result has {len(frame.columns)} columns, but {len(t)} were declared.", "RESULT_COLUMN_SCHEMA_MISMATCH"
        )
    columns = [frame[name] for name in t.names] if by_name else [column for _, column in frame.items()]
    children = [from_series(column, field.dataType, zone) for column, field in zip(columns, t, strict=True)]
    return pa.StructArray.from_arrays(children, fields=list(storage_type(t)))


def _from_series(series: pd.Series, t: DataType, zone: str, cast: bool) -> pa.Array:
    pandas = require_pandas()
    if isinstance(series.dtype, pandas.CategoricalDtype):
        series = series.astype(object)
    if isinstance(t, ArrayType | MapType | StructType):
        values = series.astype(object).where(series.notna(), None).tolist()
        if isinstance(t, MapType) and not all(value is None or isinstance(value, dict) for value in values):
            raise TypeError("a map must be a dict")
        return assemble(values, t, lambda parts, part_type: _from_parts(parts, part_type, zone, cast))
    if t is T.TIMESTAMP and series.dtype.kind == "M" and series.dt.tz is None:
        series = series.dt.tz_localize(time_zone(zone), ambiguous=False)
    arrow = large_type(public_type(t))
    try:
        converted = pa.Array.from_pandas(series, type=arrow)
    except pa.ArrowInvalid:
        if not cast:
            raise
        converted = pa.Array.from_pandas(series).cast(arrow)
    return from_public(fitting(converted), t, zone)


def _from_parts(parts: Any, t: DataType, zone: str, cast: bool) -> pa.Array:
    """Convert the elements, keys, values or fields of nested values to an array."""
    series = require_pandas().Series(parts, dtype=object)
    return _from_series(series.infer_objects() if t is T.TIMESTAMP else series, t, zone, cast)
