"""SQL that reads a CSV field as a type, or gives NULL. Spark's CSV reader is stricter than its casts."""

from __future__ import annotations

from acorn_db.datatypes import classes as t
from acorn_db.formats.csv.options import Reading
from acorn_db.jvm import datetime_patterns
from acorn_db.sqlgen import from_string
from acorn_db.sqlgen.duckdb import let, quote, type_name

NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
JAVA_DOUBLE = rf"[\x00-\x20]*(?:[+-]?(?:NaN|Infinity)|{NUMBER}[fFdD]?)[\x00-\x20]*"
_ANY_INTEGER = r"[+-]?\p{Nd}+"
_ISO_INSTANT = r"\d{4}-\d\d-\d\d[ T](?:[01]\d|2[0-3])(?::[0-5]\d){2}(?:\.\d{1,6})?(?:Z|[+-](?:0\d|1[0-7]):[0-5]\d)"
_ENDS_IN_ZONE = r":\d\d?(?:\.\d*)? *[+\-A-Z]"


def holds(data_type: t.DataType) -> bool:
    """Whether a CSV field can hold a value of this type."""
    return isinstance(data_type, t.AtomicType)


def matches(field: str, pattern: str) -> str:
    """Return the SQL condition that all of `field` matches the regular expression `pattern`."""
    return f"regexp_full_match({field}, {quote(pattern)})"


def parsed(field: str, to: t.DataType, reading: Reading) -> str:
    """Return SQL that reads `field` as the type `to`, or gives NULL. `field` must be a name, as the SQL repeats it."""
    match to:
        case t.BinaryType():
            return f"encode({field})"
        case t.BooleanType():
            return f"CASE lower({field}) WHEN 'true' THEN true WHEN 'false' THEN false END"
        case t.IntegralType():
            foreign = f"WHEN {matches(field, _ANY_INTEGER)} THEN {from_string.with_ascii_digits(field)}"
            return f"TRY_CAST(CASE WHEN {matches(field, '[+-]?[0-9]+')} THEN {field} {foreign} END AS {type_name(to)})"
        case t.FloatType() | t.DoubleType():
            words = {"nan": reading.nan, "inf": reading.infinity, "-inf": reading.negative_infinity}
            named = " ".join(f"WHEN {field} = {quote(w)} THEN CAST('{v}' AS {type_name(to)})" for v, w in words.items())
            return (
                f"CASE {named} WHEN {matches(field, NUMBER)} THEN TRY_CAST({field} AS {type_name(to)})"
                f" WHEN {matches(field, JAVA_DOUBLE)} THEN {from_string.floating(field, to)} END"
            )
        case t.DecimalType():
            digits = f"replace({from_string.with_ascii_digits(field)}, ',', '')"
            number = let(digits, lambda text: f"CASE WHEN {matches(text, NUMBER)} THEN {text} END", "digits")
            return from_string.decimal_of_digits(number, to)
        case t.DateType():
            if not reading.date_format and reading.lenient_dates:
                return from_string.date(field)
            return _with_fallback(strict_date(field, reading), from_string.date(field), reading.lenient_dates)
        case t.TimestampType():
            strict = strict_timestamp(field, reading)
            lenient = reading.lenient_timestamps and bool(reading.timestamp_format)
            return _with_fallback(strict, from_string.timestamp(field, reading.zone), lenient)
        case t.TimestampNTZType() if reading.ntz_format:
            return datetime_patterns.parsed(field, reading.ntz_format, None)
        case t.TimestampNTZType():
            zoned = f"regexp_matches({field}, {quote(_ENDS_IN_ZONE)})"
            return f"CASE WHEN NOT {zoned} THEN {from_string.timestamp(field, None)} END"
        case t.AnsiIntervalType():
            return from_string.interval(field, to)
    return field


def strict_date(field: str, reading: Reading) -> str:
    """Return SQL that reads a date in the configured format only, which by default is ISO."""
    if reading.date_format:
        return f"CAST({datetime_patterns.parsed(field, reading.date_format, None)} AS DATE)"
    return f"CASE WHEN {matches(field, '[0-9]{4}-[0-9]{2}-[0-9]{2}')} THEN TRY_CAST({field} AS DATE) END"


def strict_timestamp(field: str, reading: Reading) -> str:
    """Return SQL that reads a timestamp in the configured format, or as a cast does if there is none."""
    if reading.timestamp_format:
        return datetime_patterns.parsed(field, reading.timestamp_format, reading.zone)
    # What Spark itself writes is far quicker through DuckDB's cast than through the whole grammar.
    any_form = from_string.timestamp(field, reading.zone)
    return f"CASE WHEN {matches(field, _ISO_INSTANT)} THEN TRY_CAST({field} AS TIMESTAMPTZ) ELSE {any_form} END"


def _with_fallback(strict: str, lenient: str, allowed: bool) -> str:
    return f"coalesce({strict}, {lenient})" if allowed else strict
