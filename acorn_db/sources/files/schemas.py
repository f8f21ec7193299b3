"""Checks and merges the schemas of files, by the rules that all formats share."""

from __future__ import annotations

from collections.abc import Callable

from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException, SparkRuntimeException
from acorn_db.functions.common.nested_types import parts as types_in


def check_names(schema: t.StructType) -> None:
    """Raise if two columns, or two fields of one struct, have names that differ at most in case."""
    for struct in types_in(schema):
        if isinstance(struct, t.StructType):
            seen = set()
            for name in map(str.lower, struct.names):
                if name in seen:
                    raise AnalysisException(f"A file cannot have two columns named `{name}`.", "COLUMN_ALREADY_EXISTS")
                seen.add(name)


def check_types(schema: t.StructType, format: str, is_supported: Callable[[t.DataType], bool]) -> None:
    """Raise if a column contains a type for which `is_supported` is false. `format` is for the message."""
    for field in schema:
        if not all(map(is_supported, types_in(field.dataType))):
            raise AnalysisException(
                f'A {format} file cannot hold the column `{field.name}`, of the type "{t.sql_name(field.dataType)}".',
                "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
            )


def check_corrupt_column(schema: t.StructType, name: str) -> None:
    """Raise if the column for malformed records is in the schema and is not a string."""
    if any(field.name == name and field.dataType != t.STRING for field in schema):
        raise AnalysisException(
            f"`{name}` receives malformed records, so it must be a string.", "INVALID_CORRUPT_RECORD_TYPE"
        )


def merged(a: t.StructType, b: t.StructType) -> t.StructType:
    """Merge two schemas: the fields of `a`, then those that only `b` has, at every level."""
    fields = {field.name.lower(): field for field in a}
    for field in b:
        first = fields.setdefault(field.name.lower(), field)
        if first.dataType != field.dataType:
            both = _merged_type(first.dataType, field.dataType, first.name)
            fields[field.name.lower()] = t.StructField(first.name, both, True, first.metadata)
    return t.StructType(fields.values())


def _merged_type(a: t.DataType, b: t.DataType, name: str) -> t.DataType:
    match a, b:
        case t.StructType(), t.StructType():
            return merged(a, b)
        case t.ArrayType(left), t.ArrayType(right):
            return t.ArrayType(_merged_type(left, right, name))
        case t.MapType(left_key, left), t.MapType(right_key, right):
            return t.MapType(_merged_type(left_key, right_key, name), _merged_type(left, right, name))
        case t.DecimalType(), t.DecimalType() if a.scale == b.scale:
            return t.DecimalType(max(a.precision, b.precision), a.scale)
    if a != b:
        raise SparkRuntimeException(
            f"`{name}` is {t.sql_name(a)} in one file and {t.sql_name(b)} in another.", "CANNOT_MERGE_SCHEMAS"
        )
    return a
