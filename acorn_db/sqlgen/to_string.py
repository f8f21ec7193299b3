"""DuckDB SQL that prints a value as Spark's cast to STRING does. The SQL repeats its operand."""

from __future__ import annotations

from acorn_db.datatypes import classes as t
from acorn_db.errors import unsupported
from acorn_db.sqlgen.duckdb import fail, let, quote
from acorn_db.sqlgen.time_zones import MICROS_PER_DAY, to_local


def as_text(x: str, source: t.DataType, zone: str, exponents: bool = False, depth: int = 0) -> str:
    """Print `x`, of the type `source`. With `exponents`, a tiny decimal is written as `1E-7`."""
    item = f"shown{depth}"

    def part(sql: str, data_type: t.DataType) -> str:
        return f"coalesce({as_text(sql, data_type, zone, exponents, depth + 1)}, 'null')"

    def listed(items: str, text: str) -> str:
        return f"array_to_string(list_transform({items}, lambda {item}: {text}), ', ')"

    match source:
        case t.StringType():
            return x
        case t.FloatType() | t.DoubleType():
            return _floating(x)
        case t.DecimalType():
            return _decimal(x, source, exponents)
        case t.BinaryType():
            return strictly_decoded(x) if depth else _decoded(x)
        case t.DateType() | t.TimestampNTZType():
            return _with_any_year(x)
        case t.TimestampType():
            return let(to_local(x, zone), _with_any_year, "wall")
        case t.AnsiIntervalType():
            return _interval(x, source)
        case t.CalendarIntervalType():
            raise unsupported("casting an interval that mixes months with days to text")
        case t.VariantType():
            raise unsupported(
                "printing a variant that is inside another value", "Use to_variant_object() on the whole."
            )
        case t.ArrayType(element):
            return f"('[' || {listed(x, part(item, element))} || ']')"
        case t.MapType(key, value):
            entry = f"{part(f'{item}.key', key)} || ' -> ' || {part(f'{item}.value', value)}"
            return f"('{{' || {listed(f'map_entries({x})', entry)} || '}}')"
        case t.StructType(fields):
            texts = ", ".join(part(f"({x}).f{n}", field.dataType) for n, field in enumerate(fields))
            return f"CASE WHEN {x} IS NOT NULL THEN '{{' || concat_ws(', ', {texts}) || '}}' END"
    return f"CAST({x} AS VARCHAR)"


def strictly_decoded(x: str) -> str:
    """Decode bytes as UTF-8. The SQL raises where Spark would put U+FFFD in place of some."""
    lost = fail(
        "NOT_IMPLEMENTED",
        "Acorn DB does not support computing with, or writing, text cast from the bytes {}, which are not UTF-8. "
        "Mend them with make_valid_utf8(), or use decode() with their character set.",
        f"left(hex({x}), 80)",
    )
    return f"CASE WHEN {x} IS NOT NULL THEN coalesce(try(decode({x})), {lost}) END"


def _decoded(x: str) -> str:
    """Decode bytes as UTF-8, with U+FFFD for bad ones.

    DuckDB puts `?` there, so real question marks are split off first.
    """
    piece = "replace(decode(CAST(piece AS BLOB), 'replace'), '?', chr(65533))"
    pieces = f"list_transform(string_split(CAST({x} AS VARCHAR), '?'), lambda piece: {piece})"
    return f"coalesce(try(decode({x})), array_to_string({pieces}, '?'))"


def _floating(x: str) -> str:
    """Print a float or a double as Java does.

    Both engines write the shortest digits, but Java turns to an exponent sooner and spells it differently.
    """

    def scientific(parts: str) -> str:
        written = f"({parts}.whole || {parts}.fraction)"
        zeros = f"(length({written}) - length(ltrim({written}, '0')))"
        exponent = f"coalesce(TRY_CAST({parts}.exponent AS INTEGER), 0) + length({parts}.whole) - 1 - {zeros}"
        digits = f"trim({written}, '0')"
        return f"concat({parts}.sign, {digits}[1], '.', coalesce(nullif({digits}[2:], ''), '0'), 'E', {exponent})"

    plain = f"CAST({x} AS VARCHAR)"
    parts = rf"regexp_extract({plain}, '(-?)(\d+)\.?(\d*)e?(.*)', ['sign', 'whole', 'fraction', 'exponent'])"
    return (
        f"CASE WHEN abs({x}) >= 0.001 AND abs({x}) < 10000000 OR {x} = 0 THEN {plain}"
        f" WHEN isfinite({x}) THEN {let(parts, scientific, 'parts')}"
        f" WHEN isnan({x}) THEN 'NaN' WHEN {x} > 0 THEN 'Infinity' WHEN {x} < 0 THEN '-Infinity' END"
    )


def _decimal(x: str, source: t.DecimalType, exponents: bool) -> str:
    plain = f"CAST({x} AS VARCHAR)"
    if source.precision == source.scale:
        plain = rf"regexp_replace({plain}, '^(-?)\.', '\10.')"
    if not exponents or source.scale <= 6:
        return plain

    def scientific(digits: str) -> str:
        mantissa = f"concat({digits}[1], '.' || nullif({digits}[2:], ''))"
        return f"concat(CASE WHEN {x} < 0 THEN '-' END, {mantissa}, 'E', length({digits}) - 1 - {source.scale})"

    tiny = let(f"coalesce(nullif(ltrim({plain}, '-0.'), ''), '0')", scientific, "digits")
    return f"CASE WHEN abs({x}) < 0.000001 THEN {tiny} ELSE {plain} END"


def _with_any_year(x: str) -> str:
    """Print a date or a timestamp. Java puts a sign on a year beyond 9999 or before 0, where DuckDB writes `(BC)`."""
    plain = f"CAST({x} AS VARCHAR)"
    year = f"printf(CASE WHEN year({x}) = 0 THEN '%04d' ELSE '%+05d' END, year({x}))"
    rest = rf"regexp_replace({plain}, '^\d+| \(BC\)', '', 'g')"
    return f"CASE WHEN year({x}) BETWEEN 1 AND 9999 THEN {plain} ELSE {year} || {rest} END"


_FIELDS = {
    "year": ("", 12, 0),
    "month": ("-%d", 1, 12),
    "day": ("", MICROS_PER_DAY, 0),
    "hour": (" %02d", 3_600_000_000, 24),
    "minute": (":%02d", 60_000_000, 60),
    "second": (":%02d", 1_000_000, 60),
}
"""How a field is written unless it is the first, its months or microseconds, and how many make the next."""


def _interval(x: str, source: t.AnsiIntervalType) -> str:
    first, *rest = units = source.units[source.startField : source.endField + 1]
    size = f"abs(CAST({x} AS HUGEINT))"
    layout = ("%d" if first in ("year", "month", "day") else "%02d") + "".join(_FIELDS[unit][0] for unit in rest)
    values = [f"{size} // {_FIELDS[first][1]}", *(f"{size} // {_FIELDS[u][1]} % {_FIELDS[u][2]}" for u in rest)]
    text = f"printf('{layout}', {', '.join(f'CAST({value} AS BIGINT)' for value in values)})"
    if units[-1] == "second":
        text += f" || rtrim(rtrim(printf('.%06d', abs({x} % 1000000)), '0'), '.')"
    ending = quote("' " + t.sql_name(source).removeprefix("INTERVAL "))
    return f"('INTERVAL ''' || CASE WHEN {x} < 0 THEN '-' ELSE '' END || {text} || {ending})"
