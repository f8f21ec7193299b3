"""Converts values between Python and Arrow.

The engine holds values in *storage form*: struct fields are named by position (`f0`, `f1`, ...), everything is
nullable, instants are in UTC, ANSI intervals are plain integers, and a bare NULL is an int32. *Public form* is what
`toArrow()` shows. Conversions work a column at a time, and recurse over the type, never over the rows.
"""

from __future__ import annotations

import gc
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import accumulate, chain, pairwise, repeat
from operator import is_
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from acorn_db import errors
from acorn_db.datatypes import classes as T
from acorn_db.datatypes.classes import ArrayType, DataType, MapType, StructField, StructType
from acorn_db.datatypes.convert.arrow import arrow_array, integers
from acorn_db.datatypes.convert.map_order import as_collected
from acorn_db.datatypes.row import Row, field_values, make_rows
from acorn_db.datatypes.time_zones import process_is_in_utc, time_zone

Convert = Callable[[Sequence[Any], DataType], pa.Array]

_METADATA_KEY = b"SPARK::metadata::json"
_SAME_IN_BOTH_FORMS: dict[DataType, pa.DataType] = {
    T.BOOLEAN: pa.bool_(),
    T.BYTE: pa.int8(),
    T.SHORT: pa.int16(),
    T.INT: pa.int32(),
    T.LONG: pa.int64(),
    T.FLOAT: pa.float32(),
    T.DOUBLE: pa.float64(),
    T.STRING: pa.string(),
    T.BINARY: pa.binary(),
    T.DATE: pa.date32(),
    T.TIMESTAMP: pa.timestamp("us", "UTC"),
    T.TIMESTAMP_NTZ: pa.timestamp("us"),
    T.CALENDAR_INTERVAL: pa.month_day_nano_interval(),
}
_STORAGE_BY_CLASS: dict[type, pa.DataType] = {
    **{type(t): arrow for t, arrow in _SAME_IN_BOTH_FORMS.items()},
    T.CharType: pa.string(),
    T.VarcharType: pa.string(),
    T.NullType: pa.int32(),
    T.VariantType: pa.binary(),
    T.DayTimeIntervalType: pa.int64(),
    T.YearMonthIntervalType: pa.int32(),
}
_FROM_ARROW: dict[pa.DataType, DataType] = {
    **{arrow: t for t, arrow in _SAME_IN_BOTH_FORMS.items()},
    pa.null(): T.NULL,
    pa.uint8(): T.SHORT,
    pa.uint16(): T.INT,
    pa.uint32(): T.LONG,
    pa.uint64(): T.DecimalType(20, 0),
    pa.large_string(): T.STRING,
    pa.string_view(): T.STRING,
    pa.large_binary(): T.BINARY,
    pa.binary_view(): T.BINARY,
}
_LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)


# Types


def storage_type(t: DataType) -> pa.DataType:
    """Return the Arrow type of `t` in storage form."""
    match t:
        case T.DecimalType(precision, scale):
            return pa.decimal128(precision, scale)
        case ArrayType(element):
            return pa.list_(storage_type(element))
        case MapType(key, value):
            return pa.map_(storage_type(key), storage_type(value))
        case StructType(fields):
            return pa.struct([(f"f{i}", storage_type(field.dataType)) for i, field in enumerate(fields)])
    if type(t) not in _STORAGE_BY_CLASS:
        raise errors.unsupported(f"the type {t!r}")
    return _STORAGE_BY_CLASS[type(t)]


def public_type(t: DataType) -> pa.DataType:
    """Return the Arrow type of `t` in public form. Raises for a type that has none."""
    match t:
        case T.NullType():
            return pa.null()
        case T.DayTimeIntervalType():
            return pa.duration("us")
        case T.VariantType():
            raise errors.unsupported("variants in Arrow and pandas", "Pass them through to_json() first.")
        case T.YearMonthIntervalType() | T.CalendarIntervalType():
            raise _no_counterpart(t.simpleString())
        case ArrayType(element, contains_null):
            return pa.list_(pa.field("element", public_type(element), contains_null))
        case MapType(key, value, contains_null):
            return pa.map_(public_type(key), pa.field("value", public_type(value), contains_null))
        case StructType(fields):
            return pa.struct(map(_public_field, fields))
    return storage_type(t)


def _public_field(field: StructField) -> pa.Field:
    metadata = {_METADATA_KEY: json.dumps(field.metadata)} if field.metadata else None
    return pa.field(field.name, public_type(field.dataType), field.nullable, metadata)


def from_arrow_type(arrow: pa.DataType, *, naive_is_ntz: bool) -> DataType:
    """Return the Spark type for an Arrow type. Unsigned integers widen, as they do when Spark reads Parquet."""

    def convert(inner: pa.DataType) -> DataType:
        return from_arrow_type(inner, naive_is_ntz=naive_is_ntz)

    def convert_field(field: pa.Field) -> StructField:
        metadata = json.loads((field.metadata or {}).get(_METADATA_KEY, "{}"))
        return StructField(field.name, convert(field.type), field.nullable, metadata)

    match arrow:
        case pa.TimestampType():
            return T.TIMESTAMP_NTZ if naive_is_ntz and arrow.tz is None else T.TIMESTAMP
        case pa.DurationType():
            return T.DAY_TIME
        case _ if pa.types.is_decimal(arrow) and arrow.precision <= 38:
            return T.DecimalType(arrow.precision, arrow.scale)
        case _ if pa.types.is_fixed_size_binary(arrow):
            return T.BINARY
        case pa.MapType():
            return MapType(convert(arrow.key_type), convert(arrow.item_type), arrow.item_field.nullable)
        case _ if isinstance(arrow, _LIST_TYPES):
            return ArrayType(convert(arrow.value_type), arrow.value_field.nullable)
        case pa.StructType():
            return StructType(map(convert_field, arrow))
        case pa.DictionaryType():
            return convert(arrow.value_type)
        case pa.BaseExtensionType():
            return convert(arrow.storage_type)
        case pa.Time32Type() | pa.Time64Type():
            raise errors.unsupported("the type TIME")
    if arrow not in _FROM_ARROW:
        raise _no_counterpart(str(arrow))
    return _FROM_ARROW[arrow]


def _no_counterpart(name: str) -> errors.PySparkTypeError:
    return errors.PySparkTypeError(
        f"The type {name} does not convert between Spark and Arrow.", "UNSUPPORTED_DATA_TYPE_FOR_ARROW_CONVERSION"
    )


# From Arrow to Python


def to_rows(table: pa.Table, schema: StructType) -> list[Row]:
    """Convert a table to the rows that `collect()` returns. Columns are matched to fields by position."""
    with _collector_paused():
        columns = [_decode(table.column(i), f.dataType, _python_atoms, as_collected) for i, f in enumerate(schema)]
        return make_rows(schema.names, _transposed(columns, table.num_rows))


def to_python(array: pa.Array | pa.ChunkedArray, t: DataType) -> list[Any]:
    """Convert an array to the values that a UDF receives. `collect()` differs only in the order of a dict's keys."""
    return _decode(array, t, _python_atoms, dict)


def each_python(array: pa.ChunkedArray, t: DataType) -> Iterable[Any]:
    """Like `to_python`, but for one pass. Plain numbers are then made one at a time, which saves allocation."""
    if array.num_chunks != 1 or array.null_count or not len(array) or t not in (T.INT, T.LONG, T.DOUBLE):
        return to_python(array, t)
    numbers = integers(from_public(array, t)).data.cast("B")
    return numbers.cast("d") if t is T.DOUBLE else numbers.cast("q") if t is T.LONG else numbers.cast("i")


def to_internal(array: pa.Array | pa.ChunkedArray, t: DataType) -> list[Any]:
    """Like `to_python`, but for every value that Spark can hold: times are numbers, and maps are lists of pairs."""
    return _decode(array, t, _internal_atoms, list)


def _decode(
    array: pa.Array | pa.ChunkedArray,
    t: DataType,
    atoms: Callable[[pa.Array, DataType], list[Any]],
    mapping: Callable[[Any], Any],
) -> list[Any]:
    """Convert an array to a list. `atoms` converts arrays of atomic types, and `mapping` a map's list of pairs."""

    def decode(child: pa.Array, child_type: DataType) -> list[Any]:
        return _decode(child, child_type, atoms, mapping)

    if isinstance(array, pa.ChunkedArray):
        decoded: list[Any] = []
        for chunk in array.chunks:
            decoded += decode(chunk, t)
        return decoded
    if array.null_count == len(array):
        return [None] * len(array)
    match t:
        case ArrayType(element):
            offsets, elements = _list_parts(array)
            flat = decode(elements, element)
            return _with_nulls([flat[start:end] for start, end in pairwise(offsets.tolist())], array)
        case MapType(key, value):
            offsets, entries = _list_parts(array)
            pairs = list(zip(decode(entries.field(0), key), decode(entries.field(1), value), strict=True))
            return _with_nulls([mapping(pairs[start:end]) for start, end in pairwise(offsets.tolist())], array)
        case StructType(fields):
            columns = [decode(child, field.dataType) for child, field in zip(array.flatten(), fields, strict=False)]
            return _with_nulls(make_rows(t.names, _transposed(columns, len(array))), array)
        case T.StringType() | T.BinaryType() if _FROM_ARROW.get(array.type) is t:
            return atoms(array, t)
    return atoms(from_public(array, t), t)


def _python_atoms(array: pa.Array, t: DataType) -> list[Any]:
    match t:
        case T.DateType():
            return _times(array, "datetime64[D]", date)
        case T.TimestampNTZType():
            return _times(array, "datetime64[us]", datetime)
        case T.TimestampType() if process_is_in_utc():
            return _times(array, "datetime64[us]", datetime)
        case T.DayTimeIntervalType():
            # NumPy reads the smallest int64 as NaT ("not a time").
            if not (integers(array) == -(2**63)).any():
                return _times(array, "timedelta64[us]", timedelta)
        case T.DecimalType():
            return [text and Decimal(text) for text in array.cast(pa.string()).to_pylist()]
    values = _internal_atoms(array, t)
    return list(map(t.fromInternal, values)) if t.needConversion() else values


def _internal_atoms(array: pa.Array, t: DataType) -> list[Any]:
    if isinstance(t, T.DatetimeType | T.IntegralType):
        return _with_nulls(integers(array).tolist(), array)
    if t is T.DOUBLE:
        return _with_nulls(integers(array).view("f8").tolist(), array)
    values: list[Any] = array.to_pylist()
    return values


def _times(array: pa.Array, unit: str, kind: type) -> list[Any]:
    """Convert dates, timestamps or durations to Python objects of class `kind`.

    NumPy makes these some twenty times faster than Arrow, but leaves a number where a value is out of range.
    """
    values = _with_nulls(integers(array).astype(unit).tolist(), array)
    if int in set(map(type, values)):
        raise errors.PySparkValueError(f"A value is out of the range of Python's {kind.__name__}.")
    return values


def _with_nulls(values: list[Any], array: pa.Array) -> list[Any]:
    """Set `values` to None wherever `array` is NULL, in place, and return them."""
    if array.null_count:
        for position in integers(pc.indices_nonzero(array.is_null())).tolist():
            values[position] = None
    return values


def _transposed(columns: Sequence[Sequence[Any]], length: int) -> Iterable[tuple[Any, ...]]:
    return zip(*columns, strict=True) if columns else repeat((), length)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause the garbage collector.

    New rows hold no cycles, and searching millions of them for cycles takes longer than making them.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


# From Python to Arrow


def from_python(values: Sequence[Any], t: DataType) -> pa.Array:
    """Convert values known to be of type `t` to a storage-form array. Intervals of months are given as numbers."""
    match t:
        case ArrayType() | MapType() | StructType():
            return assemble(values, t, from_python)
        case T.TimestampType() if not process_is_in_utc():
            values = list(map(t.toInternal, values))
        case T.VariantType():
            values = list(map(t.toInternal, values))
        case T.TimestampNTZType():
            values = [value.replace(tzinfo=None) if value and value.tzinfo else value for value in values]
        case T.DayTimeIntervalType():
            return arrow_array(values, pa.duration("us")).view(pa.int64())
    return arrow_array(values, storage_type(t))


def assemble(values: Sequence[Any], t: ArrayType | MapType | StructType, convert: Convert) -> pa.Array:
    """Build a storage-form array of lists, dicts or records. `convert` builds each child array."""
    present = [value for value in values if value is not None]
    nulls = arrow_array(list(map(is_, values, repeat(None))), pa.bool_()) if len(present) < len(values) else None
    if isinstance(t, StructType):
        columns = field_columns(values, t.names)
        children = [convert(column, field.dataType) for column, field in zip(columns, t, strict=True)]
        return _struct_array(children, storage_type(t), len(values), nulls)
    ends = accumulate((0 if value is None else len(value) for value in values), initial=0)
    offsets = arrow_array(list(ends), pa.int32())
    firsts = list(chain.from_iterable(present))
    if isinstance(t, ArrayType):
        return pa.ListArray.from_arrays(offsets, convert(firsts, t.elementType), mask=nulls)
    keys = convert(firsts, t.keyType)
    if keys.null_count:
        raise errors.SparkRuntimeException("Cannot use null as map key.", "NULL_MAP_KEY")
    items = convert([item for value in present for item in value.values()], t.valueType)
    return pa.MapArray.from_arrays(offsets, keys, items, mask=nulls)


def field_columns(records: Sequence[Any], names: Sequence[str]) -> list[list[Any]]:
    """Transpose records into one list per field. A record that is None has None in every field."""
    if not all(issubclass(kind, tuple | list) for kind in set(map(type, records))):
        blank = (None,) * len(names)
        records = [blank if record is None else field_values(record, names) for record in records]
    if lengths := set(map(len, records)) - {len(names)}:
        raise errors.IllegalArgumentException(
            f"A row has {min(lengths)} values, but its schema has {len(names)} fields.", "STRUCT_ARRAY_LENGTH_MISMATCH"
        )
    flat = list(chain.from_iterable(records))
    return [flat[i :: len(names)] for i in range(len(names))]


def storage_table(columns: Sequence[pa.Array | pa.ChunkedArray], length: int) -> pa.Table:
    """Return a table with columns `c0`, `c1`, ... It has `length` rows even if it has no columns."""
    if not columns:
        return pa.Table.from_arrays([pa.nulls(length)], ["_"]).select([])
    return pa.Table.from_arrays(columns, [f"c{i}" for i in range(len(columns))])


# Between the two forms


def to_public(table: pa.Table, schema: StructType, zone: str) -> pa.Table:
    """Convert a table to what `toArrow()` returns. Spark labels its instants UTC, whatever the session's `zone`."""
    if not schema:
        return table.select([])
    fields = pa.schema(map(_public_field, schema))
    columns = [
        pa.chunked_array([reshape(chunk, field.type, zone) for chunk in table.column(i).chunks], field.type)
        for i, field in enumerate(fields)
    ]
    return pa.Table.from_arrays(columns, schema=fields)


def from_public(array: pa.Array | pa.ChunkedArray, t: DataType, zone: str = "UTC") -> pa.Array:
    """Convert any Arrow array to storage form.

    Struct fields match by position, and timestamps without a zone are taken to be in `zone`.
    """
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    return reshape(array, storage_type(t), zone)


def reshape(array: pa.Array, target: pa.DataType, zone: str) -> pa.Array:
    """Cast `array` to `target` with checks. Struct fields match by position, and times are cut to microseconds."""
    source = array.type
    if source == target and not target.num_fields:
        return array
    if array.null_count == len(array) or target == pa.null():
        return pa.nulls(len(array), target)
    if isinstance(source, pa.BaseExtensionType):
        return reshape(array.storage, target, zone)
    if isinstance(source, pa.DictionaryType):
        return reshape(array.dictionary, target, zone).take(array.indices)
    if pa.types.is_nested(target):
        return _reshape_nested(array, target, zone)
    if isinstance(source, pa.DurationType):
        array = array.cast(pa.duration("us"), safe=source.unit != "ns")
    elif isinstance(source, pa.TimestampType):
        if source.unit == "ns":
            array = pc.floor_temporal(array.view(pa.timestamp("ns")), unit="microsecond").view(source)
        if source.tz is None and getattr(target, "tz", None):
            array = pc.assume_timezone(array, pa.timestamp("us", time_zone(zone)).tz, ambiguous="latest")
    elif pa.types.is_integer(source) and pa.types.is_decimal(target):
        # Arrow checks this cast against the width of the integer type, and the next against the values.
        array = array.cast(pa.decimal128(38, 0))
    return array.cast(target)


def _reshape_nested(array: pa.Array, target: pa.DataType, zone: str) -> pa.Array:
    source = array.type
    nulls = array.is_null() if array.null_count else None
    match source, target:
        case pa.StructType(), pa.StructType() if len(source) == len(target):
            children = [reshape(child, field.type, zone) for child, field in zip(array.flatten(), target, strict=True)]
            return _struct_array(children, target, len(array), nulls)
        case pa.MapType(), pa.MapType():
            offsets, entries = _list_parts(array)
            keys = reshape(entries.field(0), target.key_type, zone)
            items = reshape(entries.field(1), target.item_type, zone)
            return pa.MapArray.from_arrays(_offsets_array(offsets), keys, items, type=target, mask=nulls)
        case _ if isinstance(source, _LIST_TYPES) and pa.types.is_list(target):
            offsets, elements = _list_parts(array)
            elements = reshape(elements, target.value_type, zone)
            return pa.ListArray.from_arrays(_offsets_array(offsets), elements, type=target, mask=nulls)
    raise errors.PySparkTypeError(f"Arrow values of type {source} cannot be read as {target}.")


def _list_parts(array: pa.Array) -> tuple[npt.NDArray[np.int64], pa.Array]:
    """Return offsets that start at zero, and the elements or entries they index, for any layout of list or map."""
    if isinstance(array.type, pa.MapType):
        as_list = pa.list_(array.type.field(0))
        array = pa.Array.from_buffers(as_list, len(array), array.buffers()[:2], -1, array.offset, [array.values])
    lengths = pc.list_value_length(array)
    offsets = np.zeros(len(array) + 1, np.int64)
    np.cumsum(integers(lengths.fill_null(arrow_array([0], lengths.type)[0])), out=offsets[1:])
    return offsets, array.flatten()


def _offsets_array(offsets: npt.NDArray[np.int64]) -> pa.Array:
    return pa.Array.from_buffers(pa.int64(), len(offsets), [None, pa.py_buffer(offsets)]).cast(pa.int32())


def _struct_array(children: list[pa.Array], arrow: pa.DataType, length: int, nulls: pa.Array | None) -> pa.Array:
    validity = None if nulls is None else pc.invert(nulls).buffers()[1]
    return pa.Array.from_buffers(arrow, length, [validity], children=children)
