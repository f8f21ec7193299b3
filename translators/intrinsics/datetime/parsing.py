"""Intrinsics that parse dates and times: `strptime` and `fromisoformat`.

The SQL of each parser gives microseconds since 1970. Where Python raises ValueError, it gives a time before the year 1.
"""

from __future__ import annotations

import calendar
import datetime as dt
import importlib
import re
from collections.abc import Callable, Mapping

from acorn_db.datatypes import classes as t
from acorn_db.sqlgen import spark as spark_text
from acorn_db.sqlgen.duckdb import let, quote
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.datetime.dates import AFTER_EPOCH, DATE_OF, EPOCH, FIRST, LAST, MICROSECOND
from acorn_db.translators.intrinsics.datetime.durations import DAY, HOUR, MINUTE, SECOND
from acorn_db.translators.intrinsics.datetime.printing import check_names_are_english, checked_format
from acorn_db.translators.intrinsics.numeric.algebra import Number
from acorn_db.translators.intrinsics.registry import Primitive, expect, function
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.values import Value

_INVALID = FIRST - 1
_FIELD_OF = dict(zip("YymbBdHIMSfpaA", "YYmmmdHHMSfpaa", strict=True))
_USUAL = {
    "Y": "[1-9][0-9]{3}",
    "m": "[01][0-9]",
    "d": "[0-3][0-9]",
    "H": "(?:[01][0-9]|2[0-3])",
    "M": "[0-5][0-9]",
    "S": "[0-5][0-9]",
    "f": "[0-9]{6}",
    "y": "[0-9]{2}",
    "b": "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)",
    "B": "(?:January|February|March|April|May|June|July|August|September|October|November|December)",
}
"""The usual text for each directive. If DuckDB's own parser accepts such text, it reads it as Python does."""
_UNSURE = r"[^\x00-\x7f\pL\pM\pP\pS]|[\x{130}\x{131}\x{17f}\x{212a}]"
"""Characters beyond ASCII that Python may take for a digit, a space or an ASCII letter."""
_ISO_DAY = "[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}"
_ISO_CLOCK = r"(?:[T ](?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,6})?)?)?"


def _parsed(path: Path, text: Value, name: str, sql: str, spark: str, parse: Callable[[str], dt.datetime]) -> Value:
    """Parse `text` to a datetime with `sql` or `spark`, and raise ValueError where Python's `parse` would."""

    def count(text: str) -> int:
        try:
            return (parse(text) - EPOCH) // MICROSECOND
        except ValueError:
            return _INVALID

    primitive = Primitive(name, (t.STRING,), int, sql, count, bounds=(_INVALID, LAST), spark=spark)
    microseconds = Number(path, primitive(path, expect(path, text, str)))
    path.raise_if(microseconds < FIRST, ValueError)
    return AFTER_EPOCH(path, microseconds.value)


def _directives(format: str) -> list[str]:
    """The letters of the format's directives. Raises `Untranslatable` for a format that SQL cannot follow."""
    letters = [letter for letter in re.findall("%(.?)", format, re.DOTALL) if letter != "%"]
    if unknown := [letter for letter in letters if letter not in _FIELD_OF]:
        raise Untranslatable(f"the directive %{unknown[0]} has no SQL form")
    fields = {_FIELD_OF[letter] for letter in letters}
    if not letters or len(fields) < len(letters) or ("d" in fields and "Y" not in fields):
        raise Untranslatable("the format must give each field once, and a year with a day")
    if "\\" in format or any(not c.isascii() and c.lower() != c.upper() for c in format):
        raise Untranslatable("the format has a backslash, or an accented letter")
    if not set(letters).isdisjoint("aAbBp"):
        check_names_are_english()
    return letters


def _fields(groups: Mapping[str, str], searching: str = "list_position([{}], {})") -> dict[str, str]:
    """The SQL for each field of the datetime, given the SQL for the text that each directive matched."""
    fields = {"Y": "1900", "m": "1", "d": "1", "H": "0", "M": "0", "S": "0", "f": "0"}
    for letter, text in groups.items():
        number = f"TRY_CAST({text} AS BIGINT)"
        match letter:
            case "y":
                fields["Y"] = f"({number} + 31) % 100 + 1969"
            case "b" | "B":
                months = ", ".join(quote(name.lower()) for name in calendar.month_abbr[1:])
                fields["m"] = searching.format(months, f"lower(left({text}, 3))")
            case "I":
                afternoon = f" + CASE WHEN lower({groups['p']}) = 'pm' THEN 12 ELSE 0 END" if "p" in groups else ""
                fields["H"] = f"{number} % 12{afternoon}"
            case "f":
                fields["f"] = f"TRY_CAST(rpad({text}, 6, '0') AS BIGINT)"
            case _ if letter in fields:
                fields[letter] = number
    return {name: f"CAST({sql} AS BIGINT)" for name, sql in fields.items()}


def _pattern(format: str, letters: list[str]) -> str:
    """The regular expression that the running Python uses for `format`, with one more group for any text left over.

    Python takes the first match, and raises if text is left over.
    """
    pattern = importlib.import_module("_strptime").TimeRE().pattern(format)
    if re.compile(pattern).groups != len(letters):
        raise Untranslatable("this Python reads the format in a way that has no SQL form")
    return "(?is)^" + str(pattern).replace(r"\s", r"[\t-\r\x1c-\x20]") + "(.*)"


def _count(field: Mapping[str, str], first: str, rest: str, month: str, month_start: str) -> str:
    """SQL for the microseconds since 1970 that the parsed fields give, or `_INVALID`."""
    clock = f"{field['H']} * {HOUR} + {field['M']} * {MINUTE} + {field['S']} * {SECOND} + {field['f']}"
    return (
        f"CASE WHEN {first} = '' OR {rest} <> '' THEN {_INVALID} "
        f"WHEN {field['Y']} = 0 OR {field['S']} > 59 OR {field['d']} > day(last_day({month})) THEN {_INVALID} "
        f"ELSE {month_start} + ({field['d']} - 1) * {DAY} + {clock} END"
    )


def _strptime_on_spark(format: str) -> str:
    letters = _directives(format)
    pattern = re.sub(r"\(\?P<\w+>", "(", _pattern(format, letters))
    *matched, rest = (f"get(_groups, {position})" for position in range(len(letters) + 1))
    field = _fields(dict(zip(letters, matched, strict=True)), "array_position(array({}), {})")
    month = f"make_date(CAST({field['Y']} AS INT), CAST({field['m']} AS INT), 1)"
    count = _count(field, matched[0], rest, month, f"unix_date({month}) * {DAY}")
    groups = ", ".join(spark_sql.extracted("$1", pattern, number) for number in range(1, len(letters) + 2))
    parsed = spark_text.let(f"array({groups})", "_groups", count)
    return f"CASE WHEN {spark_sql.IS_ASCII} OR NOT {spark_sql.finds('$1', _UNSURE)} THEN {parsed} END"


def _as_python_parses(format: str, letters: list[str]) -> str:
    """DuckDB SQL that parses with Python's own regular expression."""
    pattern = _pattern(format, letters)
    names = [f"'g{position}'" for position in range(len(letters) + 1)]
    *matched, rest = (f"struct_extract(_groups, {name})" for name in names)
    field = _fields(dict(zip(letters, matched, strict=True)))
    month = f"make_date({field['Y']}, {field['m']}, 1)"
    count = _count(field, matched[0], rest, month, f"epoch_us({month})")
    parsed = let(f"regexp_extract($1, {quote(pattern)}, [{', '.join(names)}])", lambda _: count, "_groups")
    return f"CASE WHEN strlen($1) = length($1) OR NOT regexp_matches($1, {quote(_UNSURE)}) THEN {parsed} END"


def _strptime_sql(format: str) -> str:
    """DuckDB SQL for `strptime`. It tries DuckDB's own faster parser first, on text of the usual form."""
    letters = _directives(format)
    general = _as_python_parses(format, letters)
    if "%%" in format or not format.isascii() or not _USUAL.keys() >= set(letters):
        return general
    usual = re.sub("%(.)|.", lambda at: _USUAL[at[1]] if at[1] else rf"\x{ord(at[0]):02x}", format, flags=re.DOTALL)
    quick = f"CASE WHEN regexp_full_match($1, {quote(usual)}) THEN epoch_us(try_strptime($1, {quote(format)})) END"
    return f"coalesce({quick}, {general})"


@function(dt.datetime.strptime)
def strptime(path: Path, text: Value, format: Value, /) -> Value:
    def with_format(one: Value) -> Value:
        written = checked_format(path, one)
        name = f"strptime({written!r})"
        forms = _strptime_sql(written), _strptime_on_spark(written)
        return _parsed(path, text, name, *forms, lambda text: dt.datetime.strptime(text, written))

    return path.each_constant(format, with_format)


def _iso_sql(usual: str) -> str:
    """DuckDB SQL for `fromisoformat` on text that matches `usual`.

    Week dates, offsets and the compact forms are left to Python.
    """
    return (
        f"CASE WHEN regexp_full_match($1, {quote(usual)}) "
        f"THEN coalesce(epoch_us(TRY_CAST($1 AS TIMESTAMP)), {_INVALID}) "
        f"WHEN NOT regexp_matches($1, '^[0-9]{{4}}-?(?:W|[0-9]{{2}})') THEN {_INVALID} END"
    )


def _iso_on_spark(usual: str) -> str:
    return (
        f"CASE WHEN {spark_sql.is_all('$1', usual)} "
        f"THEN coalesce({spark_sql.since_epoch('TRY_CAST($1 AS TIMESTAMP_NTZ)')}, {_INVALID}) "
        f"WHEN NOT {spark_sql.finds('$1', '^[0-9]{4}-?(?:W|[0-9]{2})')} THEN {_INVALID} END"
    )


@function(dt.datetime.fromisoformat)
def datetime_from_iso(path: Path, text: Value, /) -> Value:
    forms = _iso_sql(_ISO_DAY + _ISO_CLOCK), _iso_on_spark(_ISO_DAY + _ISO_CLOCK)
    return _parsed(path, text, "datetime.fromisoformat", *forms, dt.datetime.fromisoformat)


@function(dt.date.fromisoformat)
def date_from_iso(path: Path, text: Value, /) -> Value:
    def midnight(text: str) -> dt.datetime:
        return dt.datetime.combine(dt.date.fromisoformat(text), dt.time())

    sql = f"CASE WHEN strlen($1) > 10 THEN {_INVALID} ELSE {_iso_sql(_ISO_DAY)} END"
    spark = f"CASE WHEN octet_length($1) > 10 THEN {_INVALID} ELSE {_iso_on_spark(_ISO_DAY)} END"
    return DATE_OF(path, _parsed(path, text, "date.fromisoformat", sql, spark, midnight))
