"""DuckDB SQL that parses text by Spark's grammars. It gives NULL for bad text, and repeats its operand `x`.

DuckDB's own casts accept more than Spark's do, so they only see text that a regular expression has matched.
"""

from __future__ import annotations

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.digits import foreign_digits
from acorn_db.sqlgen.duckdb import let, quote, type_name
from acorn_db.sqlgen.time_zones import from_local, from_local_in, to_local

_BLANK = r"[\x00-\x20\x7f]*"
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_ISO_DATE = r"\d{4}-\d\d-\d\d"
_ISO_TIMESTAMP = rf"{_ISO_DATE}(?:[ T](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{{1,6}})?)?"
_DATE = r"([+-]?\d{4,7})(?:-(\d\d?)(?:-(\d\d?)(?:[ T].*)?)?)?"
_TIME = r"([01]?\d|2[0-3])(?::([0-5]?\d)(?::([0-5]?\d)(?:\.(\d*))? *([+\-A-Z][!-~]*)?)?)?"
_TIMESTAMP = rf"([+-]?\d{{4,6}})(?:-(\d\d?)(?:-(\d\d?)(?:[ T]{_TIME})?)?)?"
_OFFSET = r"Z|UTC|GMT|UT|(?:UTC|GMT|UT)?[+-](?:\d\d?(?::[0-5]?\d(?::[0-5]\d)?)?|\d\d(?:[0-5]\d){1,2})"
_OFFSET_PARTS = r"[A-Z]*([+-])(\d\d?):?(\d?\d?):?(\d*)"
_FURTHEST_OFFSET = 18 * 3600
_INTERVAL_FIELDS = {
    "year": ("", r"\d+", 12),
    "month": ("-", r"0*(?:\d|1[01])", 1),
    "day": ("", r"\d+", 86_400_000_000),
    "hour": (" ", r"[01]?\d|2[0-3]", 3_600_000_000),
    "minute": (":", r"[0-5]?\d", 60_000_000),
    "second": (":", r"[0-5]?\d", 1_000_000),
}
"""What precedes a field, what it may hold unless it is the first, and its months or microseconds."""


def _matches(x: str, pattern: str) -> str:
    return f"regexp_full_match({x}, {quote(pattern)})"


def _padded(pattern: str) -> str:
    """The quoted regular expression for a whole text that is `pattern` with any blanks around it."""
    return quote(f"(?s)^{_BLANK}(?:{pattern}){_BLANK}$")


def _group(x: str, pattern: str) -> str:
    """SQL for the first group of `pattern` in `x`, ignoring blanks at both ends. It is empty if there is no match."""
    return f"regexp_extract({x}, {_padded(pattern)}, 1)"


def _groups(x: str, pattern: str, *names: str) -> str:
    """As `_group`, for a struct of all the groups under `names`."""
    return f"regexp_extract({x}, {_padded(pattern)}, [{', '.join(map(quote, names))}])"


def _number(text: str, default: int) -> str:
    return f"coalesce(TRY_CAST({text} AS BIGINT), {default})"


def boolean(x: str) -> str:
    """Parse a boolean, such as `true`, `y` or `0`."""
    return let(
        f"lower({_group(x, '([A-Za-z01]+)')})",
        lambda word: (
            f"CASE WHEN {word} IN ('t', 'true', 'y', 'yes', '1') THEN true"
            f" WHEN {word} IN ('f', 'false', 'n', 'no', '0') THEN false END"
        ),
        "word",
    )


def integer(x: str, target: t.DataType, allow_fraction: bool) -> str:
    """Parse an integer. With `allow_fraction`, digits after a point are accepted and dropped."""
    digits = _group(x, r"([+-]?\d+)")
    if allow_fraction:
        is_fraction = f"regexp_matches({x}, {_padded(r'[+-]?[.][0-9]*')})"
        digits = f"CASE WHEN {is_fraction} THEN '0' ELSE {_group(x, '([+-]?[0-9]+)(?:[.][0-9]*)?')} END"
    return f"TRY_CAST(CASE WHEN {_matches(x, '-?[0-9]+')} THEN {x} ELSE {digits} END AS {type_name(target)})"


def floating(x: str, target: t.DataType) -> str:
    """Parse a float or a double, including infinity and NaN."""
    special = "(?i:[+-]?inf(?:inity)?|nan)|[+-]NaN"
    general = f"concat({_group(x, f'({_NUMBER})[fFdD]?')}, {_group(x, f'({special})')})"
    return f"TRY_CAST(CASE WHEN {_matches(x, _NUMBER)} THEN {x} ELSE {general} END AS {type_name(target)})"


def with_ascii_digits(x: str) -> str:
    """Replace the digits of other scripts by ASCII digits. Java's integers and decimals accept them."""
    foreign, ascii_digits = foreign_digits()
    return f"CASE WHEN strlen({x}) = length({x}) THEN {x} ELSE translate({x}, '{foreign}', '{ascii_digits}') END"


def is_decimal(x: str) -> str:
    """Test whether the text is a well-formed decimal of any size."""
    return f"regexp_matches({with_ascii_digits(x)}, {_padded(_NUMBER)})"


def decimal(x: str, target: t.DecimalType) -> str:
    """Parse a decimal, rounded half up. It is NULL too if it does not fit."""
    general = _group(with_ascii_digits(x), f"({_NUMBER})")
    return decimal_of_digits(f"CASE WHEN {_matches(x, _NUMBER)} THEN {x} ELSE {general} END", target)


def decimal_of_digits(digits: str, target: t.DecimalType, shift: int = 0) -> str:
    """Convert a well-formed number times 10^`shift` to a decimal, rounded half up.

    It is NULL if it does not fit. The operand is not repeated.
    """

    def without_exponent(parts: str) -> str:
        # DuckDB misreads some exponents, so the point is moved here. No decimal tells 80 zeros from more.
        written = f"({parts}.whole || {parts}.fraction)"
        moved = f"least(greatest(coalesce(TRY_CAST({parts}.exponent AS DOUBLE), 0) + {shift}, -80), 80)"
        point = f"(80 + length({parts}.whole) + CAST({moved} AS INTEGER))"
        padded = f"(repeat('0', 80) || {written} || repeat('0', 80))"
        return f"{parts}.sign || {padded}[:{point}] || '.' || {padded}[{point} + 1:]"

    def plain(text: str) -> str:
        parts = _groups(text, r"([+-]?)(\d*)\.?(\d*)[eE]?(.*)", "sign", "whole", "fraction", "exponent")
        moved = let(parts, without_exponent, "parts")
        return (
            moved if shift else f"CASE WHEN contains({text}, 'e') OR contains({text}, 'E') THEN {moved} ELSE {text} END"
        )

    return f"TRY_CAST({let(digits, plain, 'number')} AS {type_name(target)})"


def _day(parts: str) -> str:
    year = f"TRY_CAST({parts}.y AS BIGINT)"
    return f"try(make_date({year}, {_number(f'{parts}.m', 1)}, {_number(f'{parts}.d', 1)}))"


def date(x: str) -> str:
    """Parse a date. The month and the day may be left out, and a time after the day is ignored."""
    general = let(_groups(x, _DATE, "y", "m", "d"), _day, "parts")
    return f"CASE WHEN {_matches(x, _ISO_DATE)} THEN TRY_CAST({x} AS DATE) ELSE {general} END"


def timestamp(x: str, zone: str | None) -> str:
    """Parse an instant, taking `zone` for text that names none. If `zone` is None, parse the wall-clock time."""
    iso = f"TRY_CAST({x} AS TIMESTAMP)"
    text = x
    if zone is not None:
        iso = from_local(iso, zone)
        # A bare time of day is today's.
        today = f"strftime({to_local('now()', zone)}, '%Y-%m-%d ')"
        time = _group(x, r"(T\d.*|\d\d?:.*)")
        text = f"coalesce({today} || nullif(ltrim({time}, 'T'), ''), {x})"
    parts = _groups(text, _TIMESTAMP, "y", "m", "d", "h", "min", "s", "fraction", "tz")
    pair = let(parts, lambda p: f"struct_pack(clock := {_wall_clock(p)}, tz := {p}.tz)", "parts")
    general = let(pair, lambda p: _in_zone(f"{p}.clock", f"{p}.tz", zone), "pair")
    return f"CASE WHEN {_matches(x, _ISO_TIMESTAMP)} THEN {iso} ELSE {general} END"


def _seconds(hours: str, minutes: str, seconds: str) -> str:
    return f"({_number(hours, 0)} * 3600 + {_number(minutes, 0)} * 60 + {_number(seconds, 0)})"


def _micros(fraction: str) -> str:
    return f"CAST(rpad({fraction}, 6, '0') AS BIGINT)"


def _wall_clock(parts: str) -> str:
    seconds = _seconds(f"{parts}.h", f"{parts}.min", f"{parts}.s")
    return f"try({_day(parts)} + to_microseconds({seconds} * 1000000 + {_micros(f'{parts}.fraction')}))"


def _in_zone(clock: str, written: str, default: str | None) -> str:
    """SQL for the instant of `clock` in the zone that the text has `written`, or else in `default`.

    If `default` is None, it gives `clock` itself, provided that any written zone is valid.
    """

    def at_offset(parts: str) -> str:
        seconds = _seconds(f"{parts}.h", f"{parts}.min", f"{parts}.s")
        east = f"{seconds} * CASE WHEN {parts}.sign = '-' THEN -1000000 ELSE 1000000 END"
        return f"CASE WHEN {seconds} <= {_FURTHEST_OFFSET} THEN make_timestamptz(epoch_us({clock}) - {east}) END"

    shifted = let(_groups(written, _OFFSET_PARTS, "sign", "h", "min", "s"), at_offset, "shift")
    # try() does not catch an unknown zone, but TRY_CAST does.
    is_known = f"TRY_CAST('2000-01-01 00:00:00 ' || {written} AS TIMESTAMPTZ) IS NOT NULL"
    elsewhere = (
        f"CASE WHEN {_matches(written, _OFFSET)} THEN {shifted}"
        f" WHEN {_matches(written, '[A-Z][^:]*')} AND {is_known} THEN {from_local_in(clock, written)} END"
    )
    if default is None:
        return f"CASE WHEN {written} = '' THEN {clock} WHEN {elsewhere} IS NOT NULL THEN {clock} END"
    return f"CASE WHEN {written} = '' THEN {from_local(clock, default)} ELSE {elsewhere} END"


def interval(x: str, target: t.AnsiIntervalType) -> str:
    """Parse an interval: its fields alone, as in `1 02:03`, or a literal such as `INTERVAL '1 02:03' DAY TO MINUTE`."""
    first, *rest = units = target.units[target.startField : target.endField + 1]
    body = r"([+-]?)(\d+)" + "".join(f"{_INTERVAL_FIELDS[unit][0]}({_INTERVAL_FIELDS[unit][1]})" for unit in rest)
    body += r"(?:\.(\d{1,9}))?" if units[-1] == "second" else "()"
    span = rf"{first}\s+TO\s+{units[-1]}" if rest else first
    unwrapped = f"regexp_replace({x}, {_padded(rf'(?i)INTERVAL[ ]+([+-]?){chr(39)}(.*){chr(39)}[ ]+{span}')}, '\\1\\2')"
    names = [f"n{position}" for position in range(len(units))]

    def amount(parts: str) -> str:
        terms = [
            f"TRY_CAST({parts}.{n} AS HUGEINT) * {_INTERVAL_FIELDS[u][2]}" for n, u in zip(names, units, strict=True)
        ]
        total = " + ".join([*terms, _micros(f"{parts}.fraction")])
        return f"TRY_CAST(({total}) * CASE WHEN {parts}.sign = '-' THEN -1 ELSE 1 END AS {type_name(target)})"

    return let(_groups(unwrapped, body, "sign", *names, "fraction"), amount, "parts")
