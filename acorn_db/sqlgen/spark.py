"""Building blocks of Spark SQL. Users' text enters SQL only through `quote` and `quote_name`."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.errors import PySparkNotImplementedError

RAISED_BY_US = "Acorn DB raises "
_EPOCH = datetime(1970, 1, 1)
_MICROS_PER_DAY = 86_400_000_000
_DAYS_WITH_A_SPELLING = range((datetime.min - _EPOCH).days, (datetime.max - _EPOCH).days + 1)
_SUFFIXES: dict[t.DataType, str] = {t.BYTE: "Y", t.SHORT: "S", t.INT: "", t.LONG: "L"}
_ESCAPED = re.compile(r"['\x00-\x1f]|\$(?=\{)")
"""What `quote` escapes. With no bare quote left, `fill` finds strings as in DuckDB. Spark would expand `${name}`."""


def type_name(data_type: t.DataType) -> str:
    """The type in Spark SQL. As on DuckDB, a column of untyped NULLs is an INT."""
    match data_type:
        case t.NullType():
            return "INT"
        case t.ArrayType(element):
            return f"ARRAY<{type_name(element)}>"
        case t.MapType(key, value):
            return f"MAP<{type_name(key)}, {type_name(value)}>"
        case t.StructType(fields):
            return f"STRUCT<{', '.join(f'{quote_name(f.name)}: {type_name(f.dataType)}' for f in fields) or ' '}>"
    return data_type.simpleString().upper()


def by_position(data_type: t.DataType) -> t.DataType:
    """The type with its fields named f0, f1..., as translations read them."""
    match data_type:
        case t.ArrayType(element):
            return t.ArrayType(by_position(element))
        case t.MapType(key, value):
            return t.MapType(by_position(key), by_position(value))
        case t.StructType(fields):
            return t.StructType([t.StructField(f"f{at}", by_position(f.dataType)) for at, f in enumerate(fields)])
    return data_type


def converted(sql: str, source: t.DataType, target: t.DataType) -> str:
    """Cast `sql` to `target`, unless the two types have the same name in Spark SQL."""
    return sql if type_name(source) == type_name(target) else f"CAST({sql} AS {type_name(target)})"


def quote(text: str) -> str:
    """Write text as a string literal."""
    return "'" + _ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\\", "\\\\")) + "'"


def quote_name(name: str) -> str:
    """Write a name as an identifier, quoted unless it is one of f0, f1 and so on."""
    return name if re.fullmatch(r"f\d+", name) else "`" + name.replace("`", "``") + "`"


def literal(value: Any, data_type: t.DataType) -> str:
    """SQL for a `Literal`'s value, with exactly its type under any settings."""
    if value is None:
        return f"CAST(NULL AS {type_name(data_type)})"
    match data_type:
        case t.StringType():
            return quote(value)
        case t.BooleanType():
            return "true" if value else "false"
        case t.DoubleType() if 1e-300 < value < 1e300 or repr(value) == "0.0":
            return f"{value!r}D"
        case t.FloatType() | t.DoubleType():
            return f"CAST('{value!r}' AS {type_name(data_type)})"
        case t.DecimalType():
            return f"CAST('{value:f}' AS {type_name(data_type)})"
        case t.BinaryType():
            return f"X'{value.hex()}'"
        case t.DateType() if value in _DAYS_WITH_A_SPELLING:
            return f"DATE '{(_EPOCH + timedelta(days=value)).date()}'"
        case t.DateType():
            return f"date_from_unix_date({value:d})"
        case t.TimestampType():
            return f"timestamp_micros({value:d}L)"
        case t.TimestampNTZType() if value // _MICROS_PER_DAY in _DAYS_WITH_A_SPELLING:
            return f"TIMESTAMP_NTZ '{_EPOCH + timedelta(microseconds=value)}'"
        case t.TimestampNTZType():
            return from_micros(f"{value:d}L", data_type)
        case t.DayTimeIntervalType():
            seconds = f"{'-' if value < 0 else ''}{abs(value) // 10**6}.{abs(value) % 10**6:06}"
            return f"CAST(INTERVAL '{seconds}' SECOND AS {type_name(data_type)})"
        case t.YearMonthIntervalType():
            return f"CAST(INTERVAL '{value:d}' MONTH AS {type_name(data_type)})"
    return f"({value:d}{_SUFFIXES[data_type]})" if value < 0 else f"{value:d}{_SUFFIXES[data_type]}"


def let(value: str, name: str, body: str) -> str:
    """SQL that computes `value` once, and uses it in `body` under `name`."""
    return f"get(transform(array({value}), {name} -> {body}), 0)"


def fail(kind: type[Exception], condition: str, message: str, *details: str) -> str:
    """SQL that raises our error of that kind. Each `{}` in `message` shows the SQL value in `details`."""
    first, *rest = f"{RAISED_BY_US}{kind.__name__}: [{condition}] {message}".split("{}")
    parts = (f"CAST({detail} AS STRING), {quote(text)}" for detail, text in zip(details, rest, strict=True))
    return f"raise_error(concat({', '.join([quote(first), *parts])}))"


def refuse(feature: str, way_out: str) -> str:
    """SQL that raises the error of `unsupported`, for a case that only the rows can show."""
    message = f"Acorn DB does not support {feature}. {way_out}"
    return fail(PySparkNotImplementedError, "NOT_IMPLEMENTED", message)


def with_positions(sql: str, data_type: t.DataType) -> str:
    """Rename the value's fields to f0, f1 and so on. In a template, users' names might be taken for placeholders."""
    return converted(sql, data_type, by_position(data_type))


def packed(**fields: str) -> str:
    """SQL for a struct with these fields."""
    return f"named_struct({', '.join(f'{quote(name)}, {value}' for name, value in fields.items())})"


def to_micros(moment: str, data_type: t.DataType) -> str:
    """SQL for the microseconds since 1970 of a timestamp of either type, whatever the session's zone."""
    if data_type == t.TIMESTAMP:
        return f"unix_micros({moment})"
    return f"CAST(CAST({moment} - TIMESTAMP_NTZ '1970-01-01' AS DECIMAL(19,6)) * 1000000 AS BIGINT)"


def from_micros(micros: str, data_type: t.DataType) -> str:
    """The inverse of `to_micros`."""
    if data_type == t.TIMESTAMP:
        return f"timestamp_micros({micros})"
    return f"timestampadd(MICROSECOND, {micros}, TIMESTAMP_NTZ '1970-01-01')"
