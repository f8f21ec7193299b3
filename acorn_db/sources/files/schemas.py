"""The rules that the schema of any file obeys."""

from __future__ import annotations

from collections.abc import Callable

from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException, SparkRuntimeException
from acorn_db.functions.common.nested_types import parts as types_in


def check_names(schema: t.StructType) -> None:
    for struct in types_in(schema):
        if isinstance(struct, t.StructType):
            seen = set()
            for name in map(str.lower, struct.names):
                if name in seen:
                    raise AnalysisException(f"A file cannot have two columns named `{name}`.", "COLUMN_ALREADY_EXISTS")
                seen.add(name)


def check_types(schema: t.StructType, format: str, holds: Callable[[t.DataType], bool]) -> None:
    for field in schema:
        if not all(map(holds, types_in(field.dataType))):
            raise AnalysisException(
                f'A {format} file cannot hold the column `{field.name}`, of the type "{t.sql_name(field.dataType)}".',
                "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
            )


def check_corrupt_column(schema: t.StructType, name: str) -> None:
    if any(field.name == name and field.dataType != t.STRING for field in schema):
        raise AnalysisException(
            f"`{name}` receives malformed records, so it must be a string.", "INVALID_CORRUPT_RECORD_TYPE"
        )


def merged(a: t.StructType, b: t.StructType) -> t.StructType:
    """The fields of `a`, then those that only `b` has, at every level."""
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
