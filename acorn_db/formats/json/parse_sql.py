"""SQL that parses the times and intervals which `formats.json.values` staged as text."""

from __future__ import annotations

from acorn_db.datatypes import classes as t
from acorn_db.formats.json.values import SECONDS, STAGED, Rules
from acorn_db.jvm import datetime_patterns
from acorn_db.sqlgen import from_string
from acorn_db.sqlgen.duckdb import let, quote

_ENDS_IN_ZONE = r":\d\d?(?:\.\d*)? *[+\-A-Z]"
_ISO_INSTANT = r"\d{4}-\d\d-\d\d[ T](?:[01]\d|2[0-3])(?::[0-5]\d){2}(?:\.\d{1,6})?(?:Z|[+-](?:0\d|1[0-7]):[0-5]\d)"


def finished(x: str, to: t.DataType, rules: Rules, depth: int = 0) -> str:
    """Return SQL that converts `x` from the type `staged(to)` to `to`.

    Bad text becomes NULL, and so does an array or a map that directly holds it.
    """
    if not _has_staged(to):
        return x
    item = f"staged{depth}"
    match to:
        case t.StructType(fields):
            parts = (f"f{n} := {finished(f'({x}).f{n}', f.dataType, rules, depth + 1)}" for n, f in enumerate(fields))
            return f"CASE WHEN {x} IS NOT NULL THEN struct_pack({', '.join(parts)}) END"
        case t.ArrayType(element):
            values = f"list_transform({x}, lambda {item}: {finished(item, element, rules, depth + 1)})"
            return let(values, lambda done: f"CASE WHEN list_count({done}) = list_count({x}) THEN {done} END", item)
        case t.MapType(_, element):
            return let(
                finished(f"map_values({x})", t.ArrayType(element), rules, depth + 1),
                lambda done: f"CASE WHEN {done} IS NOT NULL THEN map(map_keys({x}), {done}) END",
                item,
            )
    return let(x, lambda text: _parsed(text, to, rules), item) if depth else _parsed(x, to, rules)


def lost(x: str, done: str, to: t.DataType, depth: int = 0) -> str:
    """Return the SQL condition that some value of `x` became NULL in `done`, which is `finished(x, ...)`."""
    if not _has_staged(to):
        return "false"
    inside, pair = "false", f"pair{depth}"
    match to:
        case t.StructType(fields):
            parts = (lost(f"({x}).f{n}", f"({done}).f{n}", f.dataType, depth) for n, f in enumerate(fields))
            inside = " OR ".join(parts)
        case t.ArrayType(element):
            each = lost(f"{pair}[1]", f"{pair}[2]", element, depth + 1)
            inside = f"list_contains(list_transform(list_zip({x}, {done}), lambda {pair}: {each}), true)"
        case t.MapType(_, element):
            inside = lost(f"map_values({x})", f"map_values({done})", t.ArrayType(element), depth)
    return f"({x} IS NOT NULL AND ({done} IS NULL OR {inside}))"


def strict_timestamp(text: str, rules: Rules) -> str:
    """Return SQL that reads a timestamp without the lenient fallback. `inferTimestamp` decides by this reading."""
    if rules.timestamp_format:
        return datetime_patterns.parsed(text, rules.timestamp_format, rules.zone)
    # What Spark itself writes is far quicker through DuckDB's cast than through the whole grammar.
    return (
        f"CASE WHEN regexp_full_match({text}, {quote(_ISO_INSTANT)}) THEN TRY_CAST({text} AS TIMESTAMPTZ)"
        f" ELSE {from_string.timestamp(text, rules.zone)} END"
    )


def _has_staged(data_type: t.DataType) -> bool:
    """Whether a type contains a time or an interval at any level."""
    match data_type:
        case t.ArrayType(element) | t.MapType(_, element):
            return _has_staged(element)
        case t.StructType(fields):
            return any(_has_staged(field.dataType) for field in fields)
    return isinstance(data_type, STAGED)


def _parsed(text: str, to: t.DataType, rules: Rules) -> str:
    """Return SQL that parses staged text as one date, timestamp or interval."""
    match to:
        case t.DateType():
            readings = []
            if rules.date_format:
                readings.append(f"CAST({datetime_patterns.parsed(text, rules.date_format, None)} AS DATE)")
            if rules.lenient_dates or not rules.date_format:
                readings.append(from_string.date(text))
            if rules.lenient_dates:
                days = f"CASE WHEN regexp_full_match({text}, '[+-]?[0-9]+') THEN TRY_CAST({text} AS INTEGER) END"
                readings.append(f"try(DATE '1970-01-01' + {days})")
            return f"coalesce({', '.join(readings)})"
        case t.TimestampType():
            written = strict_timestamp(text, rules)
            if rules.timestamp_format and rules.lenient_timestamps:
                written = f"coalesce({written}, {from_string.timestamp(text, rules.zone)})"
            counted = f"try(make_timestamptz(TRY_CAST({text}[2:] AS BIGINT) * 1000000))"
            return f"CASE WHEN starts_with({text}, chr({ord(SECONDS)})) THEN {counted} ELSE {written} END"
        case t.TimestampNTZType() if rules.ntz_format:
            return datetime_patterns.parsed(text, rules.ntz_format, None)
        case t.TimestampNTZType():
            zoned = f"regexp_matches({text}, {quote(_ENDS_IN_ZONE)})"
            return f"CASE WHEN NOT {zoned} THEN {from_string.timestamp(text, None)} END"
    assert isinstance(to, t.AnsiIntervalType)
    return from_string.interval(text, to)
