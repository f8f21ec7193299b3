"""Values as Spark prints them, in a cast to string and in `show()`."""

from __future__ import annotations

import math
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np

from acorn_db.datatypes import classes as T
from acorn_db.datatypes.classes import DataType
from acorn_db.datatypes.row import field_values
from acorn_db.datatypes.time_zones import time_zone

_SECOND = 1_000_000
_MINUTE = 60 * _SECOND
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR
_DAYS_IN_400_YEARS = 146_097
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_text(value: Any, t: DataType, zone: str, *, null: str = "null", hex_binary: bool = False) -> str:
    """Return Spark's text for a value that came from `to_python` or `to_internal`. `show()` sets both options."""

    def text(part: Any, part_type: DataType) -> str:
        return to_text(part, part_type, zone, null=null, hex_binary=hex_binary)

    if value is None:
        return null
    if isinstance(value, date | timedelta):
        value = t.toInternal(value)
    match t:
        case T.BooleanType():
            return "true" if value else "false"
        case T.DoubleType():
            return java_double(value)
        case T.FloatType():
            return java_float(value)
        case T.DecimalType(_, scale):
            return f"{value:z.{scale}f}"
        case T.BinaryType():
            return f"[{value.hex(' ').upper()}]" if hex_binary else str(value, "utf-8", "replace")
        case T.VariantType():
            from acorn_db.datatypes.variant import as_json

            tree = (t.fromInternal(value) if isinstance(value, bytes) else value).decoded()
            return as_json(tree, zone)
        case T.DateType():
            return _date_text(value)
        case T.TimestampType():
            return _timestamp_text(value + _utc_offset(value, zone))
        case T.TimestampNTZType():
            return _timestamp_text(value)
        case T.DayTimeIntervalType():
            return _interval_text(value, _day_time_text(abs(value), t), t)
        case T.YearMonthIntervalType():
            return _interval_text(value, _year_month_text(abs(value), t), t)
        case T.CalendarIntervalType():
            return _calendar_text(*value)
        case T.ArrayType(element):
            return f"[{', '.join(text(part, element) for part in value)}]"
        case T.MapType(key, item):
            pairs = value.items() if isinstance(value, dict) else value
            return "{" + ", ".join(f"{text(k, key)} -> {text(v, item)}" for k, v in pairs) + "}"
        case T.StructType(fields):
            parts = zip(field_values(value, t.names), fields, strict=True)
            return "{" + ", ".join(text(part, field.dataType) for part, field in parts) + "}"
    return str(value)


# Floats


def java_double(x: float) -> str:
    """Format `x` as Java 17's `Double.toString` does."""
    return _java_number(x, precision=53, least_exponent=-1074)


def java_float(x: float) -> str:
    """Format the float nearest to `x` as Java 17's `Float.toString` does."""
    with np.errstate(over="ignore"):
        return _java_number(float(np.float32(x)), precision=24, least_exponent=-149)


def _java_number(x: float, precision: int, least_exponent: int) -> str:
    if math.isnan(x):
        return "NaN"
    sign = "-" if math.copysign(1, x) < 0 else ""
    if x == 0 or math.isinf(x):
        return sign + ("Infinity" if x else "0.0")
    number, scale = _java_digits(abs(x), max(math.frexp(x)[1] - precision, least_exponent))
    exponent = len(str(number)) - 1 + scale
    digits = str(number).rstrip("0")
    if not -3 <= exponent < 7:
        return f"{sign}{digits[0]}.{digits[1:] or 0}E{exponent}"
    if exponent < 0:
        return f"{sign}0.{'0' * (-exponent - 1)}{digits}"
    return f"{sign}{digits[: exponent + 1].ljust(exponent + 1, '0')}.{digits[exponent + 1 :] or 0}"


def _java_digits(x: float, ulp_exponent: int) -> tuple[int, int]:
    """Return `(number, scale)` such that Java prints `x` as `number * 10**scale`.

    Before version 19 that is not always the shortest form, which `repr` gives: 2e23 is 1.9999999999999998E23. This is
    Steele and White's digit generation, with Java's departures from it.
    """
    if x.is_integer() and x < 2**63:
        # Whole numbers are printed in full, but for the places that a quarter of an ulp covers.
        scale = len(str(1 << max(ulp_exponent - 2, 0))) - 1
        return (int(x) + 10**scale // 2) // 10**scale, scale

    # In integers: x / 10**scale is rest / unit, and anything within margin / unit of that reads back as x.
    fraction, exponent = math.frexp(x)
    scale = math.floor((2 * fraction - 1.5) * 0.289529654 + 0.176091259 + (exponent - 1) * 0.301029995663981)
    margin_exponent = ulp_exponent - (2 if fraction == 0.5 else 1)
    twos = margin_exponent - scale
    margin = 5 ** max(-scale, 0) << max(twos, 0)
    unit = 5 ** max(scale, 0) << max(-twos, 0)
    rest = int(math.ldexp(x, -margin_exponent)) * margin
    word = _word_size(rest, 10 * unit)

    number, first = 0, True
    while True:
        digit, rest = divmod(rest, unit)
        number, rest, margin = 10 * number + digit, 10 * rest, 10 * margin
        if word is None:
            may_round_down, may_round_up = rest < margin, rest + margin >= 10 * unit
        elif not first and _wrapped(margin, word) <= 0:
            may_round_down = may_round_up = True
        else:
            margin = _wrapped(margin, word)
            may_round_down, may_round_up = rest < margin, _wrapped(rest + margin, word) > 10 * unit
        # Scientific notation always shows a second digit, so Java works one out.
        needs_more = first and not -3 <= scale - (digit == 0 and not may_round_up) < 8
        if (may_round_down or may_round_up) and not needs_more:
            break
        scale, first = scale - 1, False
    if may_round_down and may_round_up:
        may_round_up = rest > 5 * unit or (rest == 5 * unit and number % 2 == 1)
    return number + may_round_up, scale


def _word_size(*operands: int) -> int | None:
    """Return the bits of the machine integer in which Java generates digits, or None if the operands fit none.

    The size matters because overflows of that integer show in the result.
    """
    bits = max(operands).bit_length()
    return 32 if bits < 32 else 64 if bits < 64 else None


def _wrapped(number: int, bits: int) -> int:
    """Return `number` wrapped around to a signed integer of `bits` bits."""
    half = 1 << bits - 1
    return (number + half) % (2 * half) - half


# Dates and times. Spark's range is wider than Python's, but the calendar repeats every 400 years.


def _date_text(days: int) -> str:
    cycles, days = divmod(days, _DAYS_IN_400_YEARS)
    day = _EPOCH + timedelta(days)
    year = day.year + 400 * cycles
    sign = "-" if year < 0 else "+" if year > 9999 else ""
    return f"{sign}{abs(year):04}-{day.month:02}-{day.day:02}"


def _timestamp_text(micros: int) -> str:
    days, micros = divmod(micros, _DAY)
    return f"{_date_text(days)} {micros // _HOUR:02}:{micros % _HOUR // _MINUTE:02}:{_seconds_text(micros % _MINUTE)}"


def _utc_offset(micros: int, zone: str) -> int:
    """Return the offset of `zone` from UTC at an instant, both in microseconds."""
    cycle = _DAYS_IN_400_YEARS * _DAY
    if abs(micros) > 2 * cycle:
        micros = micros % cycle + (cycle if micros > 0 else -2 * cycle)
    offset = (_EPOCH + timedelta(microseconds=micros)).astimezone(time_zone(zone)).utcoffset()
    assert offset is not None
    return offset // timedelta(microseconds=1)


def _seconds_text(micros: int, width: int = 2) -> str:
    return f"{micros // _SECOND:0{width}}.{micros % _SECOND:06}".rstrip("0").removesuffix(".")


# Intervals


def _interval_text(value: int, magnitude: str, t: T.AnsiIntervalType) -> str:
    units = t.simpleString().removeprefix("interval ").upper()
    return f"INTERVAL '{'-' if value < 0 else ''}{magnitude}' {units}"


def _day_time_text(micros: int, t: T.DayTimeIntervalType) -> str:
    text = ""
    for field in range(t.startField, t.endField + 1):
        if text:
            text += " " if field == t.HOUR else ":"
        if field == t.SECOND:
            return text + _seconds_text(micros)
        count, micros = divmod(micros, (_DAY, _HOUR, _MINUTE)[field])
        text += str(count) if field == t.DAY else f"{count:02}"
    return text


def _year_month_text(months: int, t: T.YearMonthIntervalType) -> str:
    if t.startField == t.MONTH:
        return str(months)
    return str(months // 12) if t.endField == t.YEAR else f"{months // 12}-{months % 12}"


def _calendar_text(months: int, days: int, nanos: int) -> str:
    micros = abs(nanos) // 1000
    parts = [
        (months, abs(months) // 12, "years"),
        (months, abs(months) % 12, "months"),
        (days, abs(days), "days"),
        (nanos, micros // _HOUR, "hours"),
        (nanos, micros % _HOUR // _MINUTE, "minutes"),
        (nanos, _seconds_text(micros % _MINUTE, width=1), "seconds"),
    ]
    shown = [f"{'-' if whole < 0 else ''}{count} {unit}" for whole, count, unit in parts if str(count) != "0"]
    return " ".join(shown) or "0 seconds"
