"""Building blocks of DuckDB SQL. Users' text enters SQL only through `quote` and `quote_name`."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.errors import unsupported

_SIMPLE_TYPES: dict[type[t.DataType], str] = {
    t.NullType: "INTEGER",
    t.BooleanType: "BOOLEAN",
    t.ByteType: "TINYINT",
    t.ShortType: "SMALLINT",
    t.IntegerType: "INTEGER",
    t.LongType: "BIGINT",
    t.FloatType: "FLOAT",
    t.DoubleType: "DOUBLE",
    t.StringType: "VARCHAR",
    t.BinaryType: "BLOB",
    t.VariantType: "BLOB",
    t.DateType: "DATE",
    t.TimestampType: "TIMESTAMPTZ",
    t.TimestampNTZType: "TIMESTAMP",
    t.DayTimeIntervalType: "BIGINT",
    t.YearMonthIntervalType: "INTEGER",
    t.CalendarIntervalType: "INTERVAL",
}
_HOLE_OR_STRING = re.compile(r"'(?:[^']|'')*'|\$(\d+|\*)")


def type_name(data_type: t.DataType) -> str:
    """The type that holds `data_type` in DuckDB. Struct fields are named by position, as Spark's may clash."""
    match data_type:
        case t.DecimalType(precision, scale):
            return f"DECIMAL({precision},{scale})"
        case t.ArrayType(element):
            return f"{type_name(element)}[]"
        case t.MapType(key, value):
            return f"MAP({type_name(key)}, {type_name(value)})"
        case t.StructType(fields) if fields:
            return f"STRUCT({', '.join(f'f{n} {type_name(field.dataType)}' for n, field in enumerate(fields))})"
    if type(data_type) not in _SIMPLE_TYPES:
        raise unsupported(f"values of the type {data_type.simpleString()}")
    return _SIMPLE_TYPES[type(data_type)]


def quote(text: str) -> str:
    """Write text as a string literal."""
    return "'" + text.replace("'", "''") + "'"


def quote_name(name: str) -> str:
    """Write a name as a quoted identifier."""
    return '"' + name.replace('"', '""') + '"'


def literal(value: Any, data_type: t.DataType) -> str:
    """SQL for a `Literal`'s value, with exactly its type. DuckDB would read a bare 0.1 as a decimal."""
    if value is None:
        return f"CAST(NULL AS {type_name(data_type)})"
    match data_type:
        case t.StringType():
            return f"CAST({quote(value)} AS VARCHAR)"
        case t.BooleanType():
            return "true" if value else "false"
        case t.FloatType() | t.DoubleType():
            return f"CAST('{value!r}' AS {type_name(data_type)})"
        case t.DecimalType():
            return f"CAST('{value:f}' AS {type_name(data_type)})"
        case t.BinaryType():
            return f"unhex('{value.hex()}')"
        case t.DateType():
            return f"(DATE '1970-01-01' + {value:d})"
        case t.TimestampType():
            return f"make_timestamptz(CAST({value:d} AS BIGINT))"
        case t.TimestampNTZType():
            return f"make_timestamp(CAST({value:d} AS BIGINT))"
    return f"CAST({value:d} AS {type_name(data_type)})"


def fail(condition: str, message: str, *details: str) -> str:
    """SQL that raises Spark's error `condition`. Each `{}` in `message` shows the SQL value in `details`."""
    first, *rest = f"[{condition}] {message}".split("{}") if details else [f"[{condition}] {message}"]
    parts = [quote(first), *(f"{detail}, {quote(text)}" for detail, text in zip(details, rest, strict=True))]
    return f"error(concat({', '.join(parts)}))" if details else f"error({parts[0]})"


def floor_mod(dividend: str, divisor: str) -> str:
    """SQL for the remainder that is never negative. The divisor must be positive, and is repeated."""
    return f"(({dividend} % {divisor} + {divisor}) % {divisor})"


def holes(template: str) -> list[int]:
    """The argument that each `$n` of a template stands for, counted from 0."""
    return [int(hole) - 1 for hole in _HOLE_OR_STRING.findall(template) if hole.isdigit()]


def fill(template: str, args: Sequence[str]) -> str:
    """Put `args` in place of `$1`, `$2`... and all of them in place of `$*`. String literals are left alone."""

    def replacement(found: re.Match[str]) -> str:
        hole = found[1]
        if hole is None:
            return found[0]
        return ", ".join(args) if hole == "*" else args[int(hole) - 1]

    return _HOLE_OR_STRING.sub(replacement, template)


def let(value: str, body: Callable[[str], str], name: str = "it") -> str:
    """SQL that computes `value` once, and uses it in `body` under `name`.

    Chain these through `value`, not `body`: DuckDB takes exponential time to plan lambdas that are nested in bodies.
    """
    return f"invoke(lambda {name}: {body(name)}, {value})"
