"""`createDataFrame`: from Python rows, pandas, NumPy or Arrow to a table and its schema."""

from __future__ import annotations

import copy
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from acorn_db import errors
from acorn_db.datatypes import classes as T
from acorn_db.datatypes.classes import DataType, StructField, StructType
from acorn_db.datatypes.convert.arrow_sizes import column_in_pieces, fitting
from acorn_db.datatypes.convert.pandas import from_series
from acorn_db.datatypes.convert.pickle import from_pickled, python_text
from acorn_db.datatypes.convert.python import field_columns, from_arrow_type, from_public, storage_table
from acorn_db.datatypes.ddl import parse_type
from acorn_db.datatypes.time_zones import time_zone
from acorn_db.sql.local.schema import infer_schema, verify_values

if TYPE_CHECKING:
    import pandas as pd

# A type, or the names of the first columns, whose types are then inferred.
_Declared = DataType | list[str]


def local_table(
    data: Any, schema: DataType | str | Sequence[str] | None, *, verify: bool, zone: str
) -> tuple[pa.Table, StructType]:
    """Convert `data` to a table in storage form, with columns `c0`, `c1`, ..., and return it with its schema.

    Both are copies, so later changes to the arguments do not affect them.
    """
    declared = _declared(schema)
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.DataFrame):
        table, struct = _from_pandas(data, declared, verify, zone)
    elif isinstance(data, np.ndarray):
        table, struct = _from_arrow(_numpy_table(data, declared), declared, zone)
    elif isinstance(data, pa.Table):
        table, struct = _from_arrow(data, declared, zone)
    elif isinstance(data, Iterable):
        table, struct = _from_rows(list(data), declared, verify)
    else:
        raise errors.PySparkTypeError(f"`data` must hold rows, but is a {type(data).__name__}.", "INVALID_TYPE")
    for column, field in zip(table.columns, struct, strict=True):
        if column.null_count and not field.nullable:
            raise errors.PySparkValueError(
                f"field {field.name}: It is not nullable, but got None.", "FIELD_NOT_NULLABLE_WITH_NAME"
            )
    return table, struct


def _declared(schema: DataType | str | Sequence[str] | None) -> _Declared:
    """Normalise the `schema` argument to a type or a list of column names."""
    match schema:
        case None:
            return []
        case str():
            return _copy_type(parse_type(schema))
        case DataType():
            return _copy_type(schema)
        case list() | tuple():
            return list(schema)
    raise errors.PySparkTypeError(
        f"`schema` must be a type, DDL text or a list of names, not {type(schema).__name__}.", "NOT_EXPECTED_TYPE"
    )


def _copy_type(t: DataType) -> DataType:
    """Deep-copy a type, so that the caller cannot change it in place. CHAR and VARCHAR are rejected."""
    match t:
        case T.CharType() | T.VarcharType():
            raise errors.AnalysisException(
                "CHAR and VARCHAR are only for the columns of tables. Use STRING.",
                "UNSUPPORTED_CHAR_OR_VARCHAR_AS_STRING",
            )
        case T.ArrayType(element, contains_null):
            return T.ArrayType(_copy_type(element), contains_null)
        case T.MapType(key, value, contains_null):
            return T.MapType(_copy_type(key), _copy_type(value), contains_null)
        case StructType(fields):
            return StructType(
                StructField(f.name, _copy_type(f.dataType), f.nullable, copy.deepcopy(f.metadata)) for f in fields
            )
    return t


def _renamed(schema: StructType, names: list[str]) -> StructType:
    """Return `schema` with its first columns renamed to `names`."""
    if len(names) > len(schema):
        raise errors.PySparkIndexError(f"There are {len(names)} names for {len(schema)} columns.")
    names = names + schema.names[len(names) :]
    return StructType(StructField(name, f.dataType, f.nullable) for name, f in zip(names, schema, strict=True))


def _from_rows(rows: list[Any], declared: _Declared, verify: bool) -> tuple[pa.Table, StructType]:
    if isinstance(declared, list):
        try:
            inferred = infer_schema(rows)
        except RecursionError:
            raise T.too_deep() from None
        schema = _renamed(inferred, declared)
        columns = field_columns(rows, inferred.names)
    elif isinstance(declared, StructType):
        if any(row is None for row in rows):
            raise errors.PySparkValueError("A row cannot be None. Give None for each of its fields.")
        if verify:
            verify_values(rows, declared)
        schema, columns = declared, field_columns(rows, declared.names)
    else:
        if verify:
            verify_values(rows, declared, where="field value")
        schema, columns = StructType([StructField("value", declared)]), [rows]
    arrays = [
        column_in_pieces(partial(from_pickled, t=field.dataType, text=python_text), column)
        for column, field in zip(columns, schema, strict=True)
    ]
    return storage_table(arrays, len(rows)), schema


def _from_arrow(table: pa.Table, declared: _Declared, zone: str) -> tuple[pa.Table, StructType]:
    if isinstance(declared, StructType):
        schema = declared
        if schema.names != table.column_names:
            raise errors.PySparkValueError(f"The table has the columns {table.column_names}, not {schema.names}.")
    else:
        if declared and isinstance(declared, list):
            table = table.rename_columns(declared)
        schema = _arrow_schema(table.schema)

    def stored(column: pa.ChunkedArray, t: DataType) -> pa.Array | pa.ChunkedArray:
        return column_in_pieces(lambda part: _detached(from_public(fitting(part), t, zone)), column)

    arrays = [stored(column, field.dataType) for column, field in zip(table.columns, schema, strict=True)]
    return storage_table(arrays, table.num_rows), schema


def _arrow_schema(fields: pa.Schema) -> StructType:
    schema = from_arrow_type(pa.struct(fields), naive_is_ntz=False)
    assert isinstance(schema, StructType)
    return schema


def _detached(array: pa.Array) -> pa.Array:
    """Copy an array, as Arrow shares the memory of NumPy arrays and their owner may still write to them."""
    return pa.concat_arrays([array])


def _numpy_table(data: npt.NDArray[Any], declared: _Declared) -> pa.Table:
    if data.ndim not in (1, 2):
        raise errors.PySparkValueError("A NumPy array must have 1 or 2 dimensions.", "INVALID_NDARRAY_DIMENSION")
    columns = [data] if data.ndim == 1 else list(data.T)
    if isinstance(declared, StructType):
        names = declared.names
    else:
        names = ["value"] if len(columns) == 1 else [f"_{i + 1}" for i in range(len(columns))]
    return pa.Table.from_arrays([pa.array(column) for column in columns], names)


def _from_pandas(frame: pd.DataFrame, declared: _Declared, verify: bool, zone: str) -> tuple[pa.Table, StructType]:
    """Convert a pandas frame as Spark does: by whole columns with Arrow, or row by row if that fails."""
    if declared == []:
        declared = [str(label) for label in frame.columns]
    columns = [column for _, column in frame.items()]
    # Spark's Arrow path has no unsigned integers.
    if len(frame) and not (isinstance(declared, list) and any(column.dtype.kind == "u" for column in columns)):
        with suppress(TypeError, ValueError, OverflowError, pa.ArrowException):
            return _from_pandas_columns(columns, len(frame), declared, zone)
    # On this path, Spark reads naive timestamps in the session's zone only if it was given their type.
    types = [field.dataType for field in declared] if isinstance(declared, StructType) else []
    values = [_python_values(column, kind, zone) for column, kind in zip_longest(columns, types[: len(columns)])]
    return _from_rows(list(zip(*values, strict=True)) if values else [()] * len(frame), declared, verify)


def _from_pandas_columns(
    columns: list[pd.Series], length: int, declared: _Declared, zone: str
) -> tuple[pa.Table, StructType]:
    if isinstance(declared, list):
        types = [pa.Array.from_pandas(column).type for column in columns]
        declared = _arrow_schema(pa.schema(zip(declared, types, strict=False)))
    if not isinstance(declared, StructType):
        raise errors.PySparkTypeError(f"A pandas DataFrame cannot be read as {declared.simpleString()}.")

    def stored(column: pd.Series, t: DataType) -> pa.Array | pa.ChunkedArray:
        return column_in_pieces(lambda part: _detached(from_series(part, t, zone, cast=False)), column)

    arrays = [stored(column, field.dataType) for column, field in zip(columns[: len(declared)], declared, strict=True)]
    return storage_table(arrays, length), declared


def _python_values(column: pd.Series, kind: DataType | None, zone: str) -> list[Any]:
    """Convert a pandas column to Python values, for the row-by-row path."""
    values: list[Any] = column.tolist()
    if column.dtype.kind not in "Mm":
        return values
    # NaT becomes None, except that a zoned timestamp or a timedelta that is read as a string becomes "NaT".
    is_numpy = column.dtype.kind == "M" and column.dt.tz is None
    missing = "NaT" if kind == T.STRING and not is_numpy else None
    present = column.notna().tolist()
    if column.dtype.kind == "m":
        return [value.to_pytimedelta() if known else missing for value, known in zip(values, present, strict=True)]
    naive_zone = time_zone(zone) if kind == T.TIMESTAMP else None
    return [_instant(value, naive_zone) if known else missing for value, known in zip(values, present, strict=True)]


def _instant(value: pd.Timestamp, zone: tzinfo | None) -> datetime:
    """Convert a pandas timestamp to a datetime, placing a naive one in `zone`."""
    moment: datetime = value.to_pydatetime(warn=False)
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)
