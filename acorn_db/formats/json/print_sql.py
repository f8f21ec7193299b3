"""SQL that writes a value as Spark's JSON. Each form repeats its operand, and gives NULL for NULL."""

from __future__ import annotations

from collections.abc import Sequence

from acorn_db.datatypes import classes as t
from acorn_db.formats.json.values import Rules, quoted
from acorn_db.jvm import datetime_patterns
from acorn_db.sqlgen.duckdb import quote
from acorn_db.sqlgen.to_string import as_text


def as_json(x: str, source: t.DataType, rules: Rules, depth: int = 0) -> str:
    """Return SQL for the JSON text of `x`, of type `source`. `depth` keeps nested lambda variables distinct."""
    item = f"json{depth}"

    def part(sql: str, data_type: t.DataType) -> str:
        return f"coalesce({as_json(sql, data_type, rules, depth + 1)}, 'null')"

    def listed(items: str, text: str) -> str:
        return f"array_to_string(list_transform({items}, lambda {item}: {text}), ',')"

    match source:
        case t.StructType(fields):
            values = [f"({x}).f{n}" for n in range(len(fields))]
            return f"CASE WHEN {x} IS NOT NULL THEN {as_object(values, source, rules, depth)} END"
        case t.ArrayType(element):
            return f"('[' || {listed(x, part(item, element))} || ']')"
        case t.MapType(key, value):
            entry = f"{_string(_key(f'{item}.key', key, rules))} || ':' || {part(f'{item}.value', value)}"
            return f"('{{' || {listed(f'map_entries({x})', entry)} || '}}')"
        case t.FloatType() | t.DoubleType():
            mark = f"CASE WHEN isfinite({x}) THEN '' ELSE '\"' END"
            return f"({mark} || {as_text(x, source, rules.zone)} || {mark})"
        case t.NumericType() | t.BooleanType() | t.NullType():
            return as_text(x, source, rules.zone, exponents=True)
        case t.BinaryType():
            return _string(f"to_base64({x})")
        case t.DateType():
            return _string(
                datetime_patterns.printed(f"CAST({x} AS TIMESTAMP)", rules.date_format or "yyyy-MM-dd", None)
            )
        case t.TimestampType():
            return _string(
                datetime_patterns.printed(x, rules.timestamp_format or "yyyy-MM-dd'T'HH:mm:ss.SSSXXXXX", rules.zone)
            )
        case t.TimestampNTZType():
            return _string(datetime_patterns.printed(x, rules.ntz_format or "yyyy-MM-dd'T'HH:mm:ss.SSS", None))
    return _string(as_text(x, source, rules.zone))


def as_object(values: Sequence[str], schema: t.StructType, rules: Rules, depth: int = 0) -> str:
    """Return SQL for a JSON object with one member for each field of `schema`, given SQL for each value."""
    members = []
    for value, field in zip(values, schema, strict=True):
        text = as_json(value, field.dataType, rules, depth)
        text = text if rules.omits_nulls else f"coalesce({text}, 'null')"
        members.append(f"{quote(quoted(field.name) + ':')} || {text}")
    return f"('{{' || concat_ws(',', {', '.join(members)}) || '}}')" if members else "'{}'"


def _string(text: str) -> str:
    return f"CAST(to_json({text}) AS VARCHAR)"


def _key(x: str, source: t.DataType, rules: Rules) -> str:
    """Return SQL for the text of a map key.

    Spark writes its internal value, so a time is a count of days or microseconds.
    """
    match source:
        case t.DateType():
            return f"CAST({x} - DATE '1970-01-01' AS VARCHAR)"
        case t.DatetimeType():
            return f"CAST(epoch_us({x}) AS VARCHAR)"
        case t.AnsiIntervalType():
            return f"CAST({x} AS VARCHAR)"
    return as_text(x, source, rules.zone, exponents=True)
