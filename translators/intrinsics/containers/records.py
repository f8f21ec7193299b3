"""Intrinsics for what a `Row` and a named tuple add to a tuple."""

from __future__ import annotations

from functools import partial
from typing import Any

from acorn_db.datatypes.row import Row
from acorn_db.errors import PySparkValueError
from acorn_db.translators.intrinsics.containers import lookup_tables
from acorn_db.translators.intrinsics.containers.sql_lists import members
from acorn_db.translators.intrinsics.registry import attribute, by_reference, constant, function, method, operator
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.loops import mapped
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.structure import known
from acorn_db.translators.symbolic.values import Items, Known, Method, Value, boolean

_NO = Known(False)


def _names(record: Value) -> tuple[Any, ...]:
    names = members(record).names
    if names is None or len(names) != len(members(record).values):
        raise Untranslatable(f"this {record.cls.__name__} does not have a name for each value")
    return names


@function(Row)
@by_reference
def make_row(path: Path, /, *values: Value, **named: Value) -> Value:
    if values and named:
        path.throw(PySparkValueError)
    return Items(Row, tuple(named.values()), tuple(named)) if named else Items(Row, values)


@method(Row, "__call__")
@by_reference
def make_row_from_names(path: Path, names: Value, /, *values: Value) -> Value:
    """`Row("a", "b")(*values)`: a `Row` of names is called to make a `Row` with those fields."""
    if len(values) != len(members(names).values):
        raise Untranslatable("this Row does not have a name for each value")
    return Items(Row, values, tuple(map(known, members(names).values)))


@operator("getitem", Row, str)
def field_called(path: Path, row: Value, name: Value) -> Value:
    """`row[name]`."""
    position = lookup_tables.position_among(path, list(map(Known, _names(row))), name)
    path.raise_if(path.holds("lt", position, Known(0)), PySparkValueError)
    return lookup_tables.picked(path, members(row).values, position)


@operator("contains", Row, object)
def has_field(path: Path, row: Value, name: Value) -> Value:
    """`name in row`, which searches the names of the fields, or the values if there are no names."""
    names = members(row).names
    return boolean(
        lookup_tables.is_among(path, members(row).values if names is None else list(map(Known, names)), name)
    )


@attribute(Row, "__fields__")
def row_fields(path: Path, row: Value) -> Value:
    return Known(list(_names(row)))


@method(Row, "asDict")
def row_as_dict(path: Path, row: Value, recursive: Value = _NO) -> Value:
    fields = dict(zip(_names(row), members(row).values, strict=True))
    if constant(recursive, "`recursive`"):
        fields = {name: _without_rows(path, value) for name, value in fields.items()}
    return path.fresh(Items(dict, tuple(fields.values()), tuple(fields)))


def _without_rows(path: Path, value: Value) -> Value:
    """`value` with each `Row` in it made a dict, as `asDict(recursive=True)` does."""

    def convert(value: Value) -> Value:
        if value.cls is Row:
            return row_as_dict(path, value, Known(True))
        if value.cls is list:
            return path.fresh(mapped(path, value, partial(_without_rows, path)))
        if value.cls is dict:
            pairs = path.call(Method(value, "items"))
            return path.call(Known(dict), mapped(path, pairs, convert_entry))
        return value

    def convert_entry(pair: Value) -> Value:
        key, held = members(pair).values
        return Items(tuple, (key, _without_rows(path, held)))

    return path.each_case([value], convert)


@attribute(tuple, "_fields")
def named_tuple_fields(path: Path, record: Value) -> Value:
    if not hasattr(record.cls, "_fields"):
        raise Untranslatable(f"a {record.cls.__name__} is no named tuple")
    return Known(_names(record))


@method(tuple, "_asdict")
def named_tuple_as_dict(path: Path, record: Value) -> Value:
    return path.fresh(Items(dict, members(record).values, _names(record)))


@method(tuple, "_replace")
@by_reference
def named_tuple_with(path: Path, record: Value, /, **changes: Value) -> Value:
    fields = dict(zip(_names(record), members(record).values, strict=True))
    if changes.keys() - fields.keys():
        raise Untranslatable("the named tuple has no such field")
    return Items(record.cls, tuple((fields | changes).values()), _names(record))
