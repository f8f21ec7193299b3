"""Converts values between Spark and Arrow tables in storage form.

Spark cannot send a void, an interval of months, a struct with a repeated name, or a variant that is NULL. So each value
crosses as its wire type, which has none of those.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.arrow_sizes import column_in_pieces, fitting
from acorn_db.datatypes.convert.python import from_public, public_type, reshape, storage_table, storage_type
from acorn_db.datatypes.variant import VariantVal
from acorn_db.functions.common.nested_types import holds_variant, parts
from acorn_db.functions.datetime.intervals import span_of_text
from acorn_db.ir.expr import Ref
from acorn_db.sqlgen.spark import by_position, converted, let, packed, type_name

_MONTHS = t.YearMonthIntervalType(t.YearMonthIntervalType.MONTH)
_VARIANT_STRUCT = t.StructType().add("value", t.BINARY, False).add("metadata", t.BINARY, False)
_RECODED = t.VARIANT, t.CALENDAR_INTERVAL
"""A variant crosses as an array of one element or none, and a calendar interval as text."""


def _with_atoms(data_type: t.DataType, change: Callable[[t.DataType], t.DataType]) -> t.DataType:
    """Return the type with `change` applied to each part that is not an array, a map or a struct."""
    match data_type:
        case t.ArrayType(element):
            return t.ArrayType(_with_atoms(element, change))
        case t.MapType(key, value):
            return t.MapType(_with_atoms(key, change), _with_atoms(value, change))
        case t.StructType(fields):
            return t.StructType([t.StructField(f.name, _with_atoms(f.dataType, change)) for f in fields])
    return change(data_type)


def _sent_as(atom: t.DataType) -> t.DataType:
    """Return the wire type of a type that has no parts."""
    if atom in _RECODED:
        return t.ArrayType(atom) if atom == t.VARIANT else t.STRING
    return t.INT if isinstance(atom, t.NullType | t.YearMonthIntervalType) else atom


def _in_months(data_type: t.DataType) -> t.DataType:
    """Return the type with each year-month interval in months.

    A cast between an interval and a number counts in the interval's last unit.
    """
    return _with_atoms(data_type, lambda atom: _MONTHS if isinstance(atom, t.YearMonthIntervalType) else atom)


def wire_type(data_type: t.DataType) -> t.DataType:
    """Return the type in which values of `data_type` cross between Spark and Arrow."""
    return by_position(_with_atoms(data_type, _sent_as))


def wire_schema(columns: Sequence[Ref]) -> t.StructType:
    """Return the schema in which these columns cross. It has a dummy column if there are none."""
    fields = [t.StructField(f"c{column.index}", wire_type(column.type)) for column in columns]
    return t.StructType(fields or [t.StructField("nothing", t.INT)])


def _with_variants(sql: str, data_type: t.DataType, change: str) -> str:
    """Return SQL that applies the template `change` to each variant in a value whose fields are named by position."""
    if not holds_variant(data_type):
        return sql
    match data_type:
        case t.ArrayType(element):
            return f"transform({sql}, it -> {_with_variants('it', element, change)})"
        case t.MapType(_, value):
            return f"transform_values({sql}, (key, it) -> {_with_variants('it', value, change)})"
        case t.StructType(fields):
            changed = {f"f{at}": _with_variants(f"it.f{at}", f.dataType, change) for at, f in enumerate(fields)}
            return let(sql, "it", f"CASE WHEN it IS NOT NULL THEN {packed(**changed)} END")
    return change.format(sql)


def outgoing(sql: str, data_type: t.DataType) -> str:
    """Return SQL that converts a value in Spark to its wire type."""
    if data_type == t.STRING:
        # A cast from bytes keeps what is not UTF-8, and PySpark mends that only as it collects.
        return f"make_valid_utf8({sql})"
    held = converted(sql, data_type, by_position(_in_months(data_type)))
    return f"CAST({_with_variants(held, data_type, 'array_compact(array({}))')} AS {type_name(wire_type(data_type))})"


def incoming(sql: str, data_type: t.DataType) -> str:
    """Return SQL that converts a value from its wire type to `data_type`."""
    sql = _with_variants(sql, data_type, "get({}, 0)")
    return converted(converted(sql, wire_type(data_type), _in_months(data_type)), _in_months(data_type), data_type)


def select_list(columns: Sequence[Ref], convert: Callable[[str, t.DataType], str]) -> list[str]:
    """Return a select list that applies `convert`, which is `outgoing` or `incoming`, to each column."""
    return [f"{convert(f'c{c.index}', c.type)} AS c{c.index}" for c in columns] or ["true AS nothing"]


def _in_arrow(data_type: t.DataType) -> t.DataType:
    """Return the wire type as Arrow holds it, where a variant is a struct of two binaries."""
    return _with_atoms(wire_type(data_type), lambda atom: _VARIANT_STRUCT if atom == t.VARIANT else atom)


def _recoded(array: pa.Array, data_type: t.DataType, recode: Callable[[pa.Array, t.DataType], pa.Array]) -> pa.Array:
    """Apply `recode` to each variant and calendar interval in an array, at any depth."""
    if not any(part in _RECODED for part in parts(data_type)):
        return array
    array = pa.concat_arrays([array])  # Arrow takes no mask beside the offsets of a slice
    match data_type:
        case t.ArrayType(element):
            return pa.ListArray.from_arrays(
                array.offsets, _recoded(array.values, element, recode), mask=array.is_null()
            )
        case t.MapType(key, value):
            keys, items = _recoded(array.keys, key, recode), _recoded(array.items, value, recode)
            return pa.MapArray.from_arrays(array.offsets, keys, items, mask=array.is_null())
        case t.StructType(fields):
            children = [_recoded(child, f.dataType, recode) for child, f in zip(array.flatten(), fields, strict=True)]
            return pa.StructArray.from_arrays(children, [field.name for field in array.type], mask=array.is_null())
    return recode(array, data_type)


def _to_send(array: pa.Array, atom: t.DataType) -> pa.Array:
    """Convert variants or calendar intervals from storage form to their wire form."""

    def sent(value: Any) -> object:
        if atom == t.VARIANT:
            variant = VariantVal.from_stored(value)
            return [(variant.value, variant.metadata)]
        return f"{value.months} months {value.days} days {value.nanoseconds // 1000} microseconds"

    return pa.array([value and sent(value) for value in array.to_pylist()], storage_type(_in_arrow(atom)))


def _to_store(array: pa.Array, atom: t.DataType) -> pa.Array:
    """Convert variants or calendar intervals from their wire form to storage form."""

    def stored(value: Any) -> object:
        if atom == t.VARIANT:
            return VariantVal(*value[0].values()).stored()
        span = span_of_text(value)
        if span is None:
            return None
        return span.months, span.days, span.micros * 1000

    return pa.array([stored(value) if value else None for value in array.to_pylist()], storage_type(atom))


def _tagged(arrow: pa.DataType) -> pa.DataType:
    """Mark the structs that are variants, as Spark expects: with a tag on the field `metadata`.

    No other field has that name, as all others are named by position.
    """
    if pa.types.is_map(arrow):
        return pa.map_(arrow.key_field, arrow.item_field.with_type(_tagged(arrow.item_type)))
    if pa.types.is_list(arrow):
        return pa.list_(arrow.value_field.with_type(_tagged(arrow.value_type)))
    if not pa.types.is_struct(arrow):
        return arrow
    return pa.struct(
        [f.with_metadata({"variant": "true"}) if f.name == "metadata" else f.with_type(_tagged(f.type)) for f in arrow]
    )


def array_for_spark(array: pa.Array | pa.ChunkedArray, data_type: t.DataType) -> pa.Array:
    """Convert an array from storage form to its wire type."""
    sent = _recoded(from_public(array, data_type), data_type, _to_send)
    return reshape(sent, _tagged(public_type(_in_arrow(data_type))), "UTC")


def array_from_spark(array: pa.Array | pa.ChunkedArray, data_type: t.DataType) -> pa.Array:
    """Convert an array from its wire type to storage form."""
    if not any(part in _RECODED for part in parts(data_type)):
        return from_public(array, data_type)
    return from_public(_recoded(from_public(array, _in_arrow(data_type)), data_type, _to_store), data_type)


def table_for_spark(rows: pa.Table, columns: Sequence[Ref]) -> pa.Table:
    """Convert a table from storage form to `wire_schema(columns)`."""

    def sent(column: Ref) -> pa.Array | pa.ChunkedArray:
        return column_in_pieces(lambda part: array_for_spark(fitting(part), column.type), rows.column(column.index))

    arrays = list(map(sent, columns))
    return pa.table(arrays or [pa.nulls(rows.num_rows, pa.int32())], names=wire_schema(columns).names)


def in_storage_form(rows: pa.Table, columns: Sequence[Ref]) -> pa.Table:
    """Convert a table from Spark to storage form, chunk by chunk, as a whole column may not fit in one array."""

    def column_of(column: Ref) -> pa.ChunkedArray:
        sent = rows.column(column.index)
        return pa.chunked_array([array_from_spark(piece, column.type) for piece in sent.chunks or [sent]])

    return storage_table(list(map(column_of, columns)), rows.num_rows)
