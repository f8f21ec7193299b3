"""Intrinsics that turn dates and times into text: `strftime`, `isoformat`, `str` and `format`."""

from __future__ import annotations

import calendar
import datetime as dt
import locale
import re
from functools import partial

from acorn_db.datatypes import classes as t
from acorn_db.sqlgen import spark as spark_text
from acorn_db.sqlgen.duckdb import quote
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.datetime.dates import (
    CLOCKS,
    DATES,
    SPARK_PARTS,
    in_range,
    in_range_on_spark,
    is_in_utc,
    part,
    wall_clock,
)
from acorn_db.translators.intrinsics.numeric.algebra import Number
from acorn_db.translators.intrinsics.registry import Primitive, constant, expect, method, operator
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.merging import merged
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.values import Known, Value, term_of

_MOMENTS = (*DATES, dt.time)
_DIRECTIVE = re.compile(r"%(-?.?)", re.DOTALL)
_NAMES = frozenset("aAbBp")
_SAME_IN_DUCKDB = _NAMES | {*"dfGHIjmMSuUVwWyY%", "-d", "-H", "-I", "-j", "-m", "-M", "-S"}
_SHORTHANDS = {"D": "%m/%d/%y", "F": "%Y-%m-%d", "h": "%b", "R": "%H:%M", "T": "%H:%M:%S"}
_IN_UTC = {"z": "+0000", "Z": "UTC"}
_CLOCK_FORMATS = {"hours": "%H", "minutes": "%H:%M", "seconds": "%H:%M:%S", "microseconds": "%H:%M:%S.%f"}
_T, _AUTO = Known("T"), Known("auto")


def check_names_are_english() -> None:
    """Raise `Untranslatable` unless the locale names months and days in English."""
    if locale.setlocale(locale.LC_TIME).partition(".")[0] not in ("C", "POSIX", "en_US"):
        raise Untranslatable("the names of months and days are those of the locale")


def checked_format(path: Path, format: Value) -> str:
    """The text of a format, which must be a constant with no control character but tabs and line feeds."""
    text: str = constant(expect(path, format, str), "the format")
    if not re.sub(r"[\t\n]", "", text).isprintable():
        raise Untranslatable("the format has a control character")
    return text


def _directive_on_spark(directive: str, has_clock: bool) -> str:
    """Spark SQL for one `strftime` directive.

    It is built from the fields, because Spark's `date_format` applies the session's time zone.
    """
    field = SPARK_PARTS | ({} if has_clock else dict.fromkeys(("hour", "minute", "second", "microsecond"), "0"))
    if directive == "p":
        return f"CASE WHEN {field['hour']} < 12 THEN 'AM' ELSE 'PM' END"
    if directive in _NAMES:
        names = {"a": calendar.day_abbr[:], "A": calendar.day_name[:]}
        names |= {"b": calendar.month_abbr[:], "B": calendar.month_name[:]}
        listed = ", ".join(map(spark_text.quote, names[directive]))
        return f"get(array({listed}), {field['weekday' if directive in 'aA' else 'month']})"
    number, digits = {
        "d": (field["day"], 2),
        "f": (field["microsecond"], 6),
        "G": (field["ISO year"], 4),
        "H": (field["hour"], 2),
        "I": (f"({field['hour']} + 11) % 12 + 1", 2),
        "j": (field["day of the year"], 3),
        "m": (field["month"], 2),
        "M": (field["minute"], 2),
        "S": (field["second"], 2),
        "u": (field["isoweekday"], 1),
        "U": ("(dayofyear($1) + 7 - dayofweek($1)) div 7", 2),
        "V": (field["ISO week"], 2),
        "w": ("dayofweek($1) - 1", 1),
        "W": ("(dayofyear($1) + 6 - weekday($1)) div 7", 2),
        "y": ("year($1) % 100", 2),
        "Y": (field["year"], 4),
    }[directive[-1]]
    return f"CAST({number} AS STRING)" if directive[0] == "-" else spark_sql.padded(number, digits)


def _written_on_spark(format: str, has_clock: bool) -> str:
    pieces = [
        _directive_on_spark(piece, has_clock) if at % 2 and piece != "%" else spark_text.quote(piece)
        for at, piece in enumerate(_DIRECTIVE.split(format))
        if piece
    ]
    return f"concat({', '.join(pieces)})"


def _written(path: Path, moment: Value, format: str) -> Value:
    """`moment.strftime(format)`, for a format whose directives all mean the same to DuckDB."""
    if not format:
        return Known("")
    plain = wall_clock(moment)
    held_as = term_of(plain).type
    # Whether a year is padded to four digits depends on the platform.
    first_year = 1001 if re.search("%[YG]", format) else 1
    sql = in_range(held_as, f"strftime($1, {quote(format)})", first_year)
    spark = in_range_on_spark(held_as, _written_on_spark(format, held_as != t.DATE), first_year)
    written = Primitive(f"strftime({format!r})", (held_as,), str, sql, lambda day: day.strftime(format), spark=spark)
    return written(path, plain)


@method(_MOMENTS, "strftime")
def strftime(path: Path, moment: Value, format: Value) -> Value:
    def spelt_out(directive: re.Match[str]) -> str:
        letter = directive[1]
        if letter in _NAMES or letter == "h":
            check_names_are_english()
        if letter in _IN_UTC:
            return _IN_UTC[letter] if is_in_utc(moment) else ""
        if letter not in _SAME_IN_DUCKDB and letter not in _SHORTHANDS:
            raise Untranslatable(f"the directive {directive[0]} has no SQL form")
        return _SHORTHANDS.get(letter, directive[0])

    return path.each_constant(
        format, lambda one: _written(path, moment, _DIRECTIVE.sub(spelt_out, checked_format(path, one)))
    )


def _iso_text(path: Path, moment: Value, prefix: str, timespec: Value) -> Value:
    """`isoformat` of a datetime or a time. `prefix` is the format of all that comes before the hour."""

    def written(clock: str) -> Value:
        return _written(path, moment, prefix + clock)

    precision = constant(timespec, "timespec")
    if precision == "auto":
        whole = Number(path, part("microsecond", path, moment)).equals(0)
        text = merged(whole, written(_CLOCK_FORMATS["seconds"]), written(_CLOCK_FORMATS["microseconds"]))
    elif precision == "milliseconds":
        text = path.operate("getitem", written(_CLOCK_FORMATS["microseconds"]), Known(slice(None, -3)))
    elif precision in _CLOCK_FORMATS:
        text = written(_CLOCK_FORMATS[precision])
    else:
        raise Untranslatable(f"there is no timespec {precision!r}")
    return path.operate("add", text, Known("+00:00")) if is_in_utc(moment) else text


@operator("str", dt.date)
@method(dt.date, "isoformat")
def date_text(path: Path, day: Value) -> Value:
    held_as = term_of(day).type
    sql, spark = in_range(held_as, "CAST($1 AS VARCHAR)"), in_range_on_spark(held_as, "CAST($1 AS STRING)")
    return Primitive("date.isoformat", (held_as,), str, sql, dt.date.isoformat, spark=spark)(path, day)


@method(dt.datetime, "isoformat")
def datetime_text(path: Path, moment: Value, sep: Value = _T, timespec: Value = _AUTO) -> Value:
    separator = checked_format(path, sep)
    if len(separator) != 1:
        path.throw(TypeError)
    return _iso_text(path, moment, "%Y-%m-%d" + separator.replace("%", "%%"), timespec)


@operator("str", dt.time)
@method(dt.time, "isoformat")
def time_text(path: Path, moment: Value, timespec: Value = _AUTO) -> Value:
    return _iso_text(path, moment, "", timespec)


operator("str", dt.datetime)(partial(datetime_text, sep=Known(" ")))


@operator("format", (dt.date, *CLOCKS), str)
def format_moment(path: Path, moment: Value, spec: Value) -> Value:
    return path.branch(path.truth(spec), lambda: strftime(path, moment, spec), lambda: path.operate("str", moment))
