"""Prints types as SQL, as DDL and as a tree, and reads them from their JSON form."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from acorn_db import errors
from acorn_db.datatypes.classes import ArrayType, AtomicType, DataType, MapType, StructField, StructType
from acorn_db.datatypes.ddl import parse_type

_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_JSON_ATOM = re.compile(
    r"void|boolean|byte|short|integer|long|float|double|decimal|string|binary|date|timestamp|timestamp_ntz|variant"
    r"|interval( [a-z ]+)?|string collate \w+|(decimal|char|varchar|time|geometry|geography)\(.*\)"
)
_CONTROL_ESCAPES = str.maketrans(
    {"\n": r"\n", "\r": r"\r", "\t": r"\t", "\f": r"\f", "\b": r"\b", "\v": r"\v", "\a": r"\a"}
)


def escape_controls(text: str) -> str:
    """Spell out the control characters that would break a line of a table or a tree."""
    return text.translate(_CONTROL_ESCAPES)


def quote_if_needed(name: str) -> str:
    """Return `name` in backticks, unless it is a plain identifier."""
    return name if _PLAIN_NAME.fullmatch(name) else f"`{name.replace('`', '``')}`"


def sql_text(t: DataType) -> str:
    """Return a type in SQL syntax, such as `MAP<STRING, INT>`."""
    match t:
        case ArrayType(element):
            return f"ARRAY<{sql_text(element)}>"
        case MapType(key, value):
            return f"MAP<{sql_text(key)}, {sql_text(value)}>"
        case StructType(fields):
            return f"STRUCT<{', '.join(_field_text(field, ': ') for field in fields)}>"
    return t.simpleString().upper()


def ddl_text(schema: StructType) -> str:
    """Return a schema as a DDL list of fields, such as `a INT,b STRING`."""
    return ",".join(_field_text(field, " ") for field in schema)


def _field_text(field: StructField, separator: str) -> str:
    text = quote_if_needed(field.name) + separator + sql_text(field.dataType)
    if not field.nullable:
        text += " NOT NULL"
    if (comment := field.metadata.get("comment")) is not None:
        escaped = comment.replace("'", r"\'")
        text += f" COMMENT '{escaped}'"
    return text


def tree_text(schema: StructType, depth: int) -> str:
    """Return a schema as the tree that `printSchema` prints, down to `depth` levels."""
    return "root\n" + "".join(_tree_lines(schema, " |", depth))


def _tree_lines(t: DataType, indent: str, depth: int) -> Iterator[str]:
    if depth == 0:
        return
    for label, child, note in _branches(t):
        name = child.jsonValue() if isinstance(child, AtomicType) else child.typeName()
        yield f"{indent}-- {label}: {name}{note}\n"
        yield from _tree_lines(child, f"{indent}    |", depth - 1)


def _branches(t: DataType) -> list[tuple[str, DataType, str]]:
    """Return the label, the type and the nullability note of each child of `t` in the tree."""

    def note(flag: str, value: bool) -> str:
        return f" ({flag} = {str(value).lower()})"

    match t:
        case ArrayType(element, contains_null):
            return [("element", element, note("containsNull", contains_null))]
        case MapType(key, value, contains_null):
            return [("key", key, ""), ("value", value, note("valueContainsNull", contains_null))]
        case StructType(fields):
            return [(escape_controls(f.name), f.dataType, note("nullable", f.nullable)) for f in fields]
    return []


def from_json(value: str | dict[str, Any]) -> DataType:
    """The inverse of `DataType.jsonValue`."""
    if not isinstance(value, dict):
        if not _JSON_ATOM.fullmatch(value):
            raise errors.PySparkValueError(f"`{value}` is not the JSON name of a type.", "CANNOT_PARSE_DATATYPE")
        return parse_type(value)
    match value["type"]:
        case "array":
            return ArrayType.fromJson(value)
        case "map":
            return MapType.fromJson(value)
        case "struct":
            return StructType.fromJson(value)
        case "udt":
            raise errors.unsupported("user-defined types")
    raise errors.PySparkValueError(f"`{value['type']}` is not a kind of type.", "UNSUPPORTED_DATA_TYPE")
