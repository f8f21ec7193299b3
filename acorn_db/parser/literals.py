"""Parses the literals of numbers, binary strings, dates and timestamps."""

from __future__ import annotations

import datetime as dt
import math
import re
import struct
from decimal import Decimal

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.ddl import MAX_PRECISION
from acorn_db.datatypes.time_zones import time_zone
from acorn_db.errors import DateTimeException, ParseException, unsupported
from acorn_db.ir import unresolved as s

NUMBER = re.compile(r"(\d+)([LSY]?)|((?:\d+\.?\d*|\.\d+)(?:E[+-]?\d+)?)(|D|F|BD)", re.ASCII)

_INTEGERS = {"": (t.INT, t.LONG), "L": (t.LONG,), "S": (t.SHORT,), "Y": (t.BYTE,)}
_LARGEST_FLOAT = 3.4028235e38
_DAY = r"([+-]?\d{4,7})(?:-(\d\d?)(?:-(\d\d?)%s)?)?"
_DATE = re.compile(_DAY % r"(?:[ T].*)?", re.ASCII)
_TIMESTAMP = re.compile(_DAY % r"(?:[ T](\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))? *(\S+)?)?)?)?", re.ASCII)
_RELATIVE = re.compile(r"now|today|yesterday|tomorrow|T?\d\d?:.*", re.IGNORECASE)


def number(text: str, negative: bool) -> s.Value:
    """Parse a numeric literal. Its suffix and its size decide its type.

    The minus sign is part of the literal: -2147483648 is an int, though 2147483648 is not.
    """
    found = NUMBER.fullmatch(text)
    assert found is not None
    whole, width, digits, kind = found.groups()
    sign = "-" if negative else ""
    exact = Decimal(sign + (whole or digits))
    if whole:
        for integer in _INTEGERS[width]:
            least, greatest = t.int_range(integer)
            if least <= exact <= greatest:
                return s.Value(int(exact), integer)
        if width:
            raise _out_of_range(exact, integer)
    elif kind == "F":
        if abs(exact) > _LARGEST_FLOAT:
            raise _out_of_range(exact, t.FLOAT)
        return s.Value(struct.unpack("f", struct.pack("f", float(exact)))[0], t.FLOAT)
    elif kind == "D" or ("E" in digits and not kind):
        if math.isinf(float(exact)):
            raise _out_of_range(exact, t.DOUBLE)
        return s.Value(float(exact))
    _, significant, exponent = exact.as_tuple()
    if max(len(significant) + max(int(exponent), 0), -int(exponent)) > MAX_PRECISION:
        raise ParseException(
            f"{text} has more digits than the {MAX_PRECISION} of a decimal.", "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION"
        )
    return s.Value(exact)


def _out_of_range(value: Decimal, data_type: t.DataType) -> ParseException:
    return ParseException(f'{value} does not fit the type "{t.sql_name(data_type)}".', "INVALID_NUMERIC_LITERAL_RANGE")


def typed(kind: str, text: str) -> s.Syntax:
    """Parse a string that has a type before it, as in `DATE '2024-01-31'`."""
    try:
        match kind:
            case "X" if " " not in text:
                return s.Value(bytes.fromhex("0" * (len(text) % 2) + text))
            case "DATE":
                return s.Value(_parse_datetime(_DATE, text).date())
            case "TIMESTAMP_NTZ":
                return s.Value(_parse_datetime(_TIMESTAMP, text).replace(tzinfo=None), t.TIMESTAMP_NTZ)
            case "TIMESTAMP" | "TIMESTAMP_LTZ":
                moment = _parse_datetime(_TIMESTAMP, text)
                if moment.tzinfo:
                    return s.Value(moment)
                return s.Apply("timestamp literal", (s.Value(moment, t.TIMESTAMP_NTZ),))
            case "TIME":
                raise unsupported("the type TIME")
    except (ValueError, DateTimeException):
        raise invalid(kind, text) from None
    if kind == "X":
        raise invalid(kind, text)
    raise ParseException(f'There are no literals of the type "{kind}". Use CAST.', "UNSUPPORTED_TYPED_LITERAL")


def invalid(kind: str, text: str) -> ParseException:
    """The error for `text` that is not a valid literal of the type `kind`."""
    return ParseException(f"'{text}' is no valid \"{kind}\" literal.", "INVALID_TYPED_LITERAL")


def _parse_datetime(pattern: re.Pattern[str], text: str) -> dt.datetime:
    """Parse the text of a date or a timestamp. Raises ValueError if it does not match `pattern`."""
    text = text.strip()
    if text.lower() == "epoch":
        return dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
    if _RELATIVE.fullmatch(text):
        raise unsupported(f"the literal '{text}', which depends on the clock", "Use current_date() or now().")
    found = pattern.fullmatch(text)
    if found is None:
        raise ValueError(text)
    year, month, day, *time_fields = found.groups()
    hour, minute, second, fraction, zone = time_fields if time_fields else [None] * 5  # `_DATE` has no such groups
    if not dt.MINYEAR <= int(year or 0) <= dt.MAXYEAR:
        raise unsupported(f"the literal '{text}', whose year is outside {dt.MINYEAR} to {dt.MAXYEAR}")
    date = dt.date(int(year or 0), int(month or 1), int(day or 1))
    time = dt.time(int(hour or 0), int(minute or 0), int(second or 0), int((fraction or "")[:6].ljust(6, "0")))
    return dt.datetime.combine(date, time, time_zone(zone) if zone else None)
