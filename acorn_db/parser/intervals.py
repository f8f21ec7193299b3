"""Parses interval literals. The units that are written decide the type."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Sequence
from decimal import Decimal

from acorn_db.datatypes import classes as t
from acorn_db.errors import ParseException
from acorn_db.ir import unresolved as s
from acorn_db.parser.literals import invalid

_SECOND = 1_000_000
_MONTHS = {"year": 12, "month": 1}
_MICROSECONDS = {
    "week": 7 * 86_400 * _SECOND,
    "day": 86_400 * _SECOND,
    "hour": 3_600 * _SECOND,
    "minute": 60 * _SECOND,
    "second": _SECOND,
    "millisecond": 1_000,
    "microsecond": 1,
}
_SIZES = _MONTHS | _MICROSECONDS
_FIELD_OF = {"week": "day", "millisecond": "second", "microsecond": "second"}
_WHOLE, _SECONDS = r"\d{1,19}", r"(?:\d{1,19}(?:\.\d{0,9})?|\.\d{1,9})"
# The pattern of each field when it follows a larger one, and its exclusive upper bound.
_LATER_FIELDS = {
    "month": (r"-(\d+)", 12),
    "hour": (r" (\d\d?)", 24),
    "minute": (r":(\d\d?)", 60),
    "second": (r":(\d\d?(?:\.\d{1,9})?)", 60),
}


def unit_named(word: str) -> str | None:
    """The unit that `word` names, in the singular and in lower case, or None."""
    unit = word.lower().removesuffix("s")
    return unit if unit in _SIZES else None


def of_units(terms: Sequence[tuple[str, str]]) -> s.Value:
    """The value of `INTERVAL 1 DAY '2' HOURS`, given its amounts and units."""
    for amount, unit in terms:
        if not _is_amount(amount, unit):
            raise ParseException(f"'{amount}' is no valid number of {unit}s.", "INVALID_INTERVAL_FORMAT.INVALID_VALUE")
    total = sum(int(Decimal(amount.replace(" ", "")) * _SIZES[unit]) for amount, unit in terms)
    return _interval(total, [_FIELD_OF.get(unit, unit) for _, unit in terms])


def of_text(text: str) -> s.Value:
    """The value of `INTERVAL '1 day 2 hours'`, given the string."""
    parts = re.sub(r"([+-])\s+", r"\1", text.strip().lower().removeprefix("interval ")).split()
    terms = [(amount, unit_named(word) or "") for amount, word in zip(parts[::2], parts[1::2], strict=False)]
    if not parts or len(parts) % 2 or not all(unit and _is_amount(amount, unit) for amount, unit in terms):
        raise invalid("INTERVAL", text)
    return of_units(terms)


def of_range(text: str, first: str, last: str, negative: bool) -> s.Value:
    """The value of `INTERVAL '1 02:03' DAY TO MINUTE`, given the string and the two units."""
    units = t.YEAR_MONTH.units if first in _MONTHS else t.DAY_TIME.units
    if first not in units or last not in units[units.index(first) + 1 :]:
        raise ParseException(f"There are no intervals from {first} to {last}.", "INVALID_INTERVAL_FORMAT")
    later = units[units.index(first) + 1 : units.index(last) + 1]
    found = re.fullmatch(f"([+-]?)({_WHOLE})" + "".join(_LATER_FIELDS[u][0] for u in later), text.strip(), re.ASCII)
    sign, *amounts = found.groups() if found else ("",)
    if not found or any(Decimal(n) >= _LATER_FIELDS[unit][1] for n, unit in zip(amounts[1:], later, strict=True)):
        raise ParseException(f"'{text}' is no interval from {first} to {last}.", "INVALID_INTERVAL_FORMAT")
    total = sum(int(Decimal(n) * _SIZES[unit]) for n, unit in zip(amounts, (first, *later), strict=True))
    return _interval(-total if negative != (sign == "-") else total, [first, last])


def _is_amount(amount: str, unit: str) -> bool:
    return bool(re.fullmatch(rf" *[+-]? *{_SECONDS if unit == 'second' else _WHOLE} *", amount, re.ASCII))


def _interval(total: int, fields: Sequence[str]) -> s.Value:
    """An interval of `total` months or microseconds, whose type spans `fields`."""
    in_months = fields[0] in _MONTHS
    kind = t.YearMonthIntervalType if in_months else t.DayTimeIntervalType
    if not set(fields) <= set(kind.units):
        raise ParseException(
            "An interval cannot mix years or months with smaller units. Add two intervals in turn.",
            "_LEGACY_ERROR_TEMP_0029",
        )
    least, greatest = t.int_range(t.INT if in_months else t.LONG)
    if not least <= total <= greatest:
        raise ParseException("The interval is too long for its type.", "INVALID_INTERVAL_FORMAT.ARITHMETIC_EXCEPTION")
    positions = [kind.units.index(field) for field in fields]
    return s.Value(total if in_months else dt.timedelta(microseconds=total), kind(min(positions), max(positions)))
