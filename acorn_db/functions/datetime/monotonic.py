"""The `monotonic` rules of date functions. Dates are days since 1970, and timestamps are microseconds."""

from __future__ import annotations

import datetime as dt

from acorn_db.functions.registry import Monotonic
from acorn_db.ir.expr import Call, Literal
from acorn_db.sqlgen.time_zones import MICROS_PER_DAY

PERIODS = ("month", "quarter", "year")
"""Calendar periods from short to long. Each consists of whole periods of the kinds before it."""

_DAYS_IN_400_YEARS = 146_097
_EPOCH = dt.date(1970, 1, 1)


def year(call: Call) -> Monotonic:
    """The rule of `year(date)`."""
    return Monotonic(call.args[0], lambda days: _in_first_cycle(days).year + days // _DAYS_IN_400_YEARS * 400)


def truncated_date(call: Call) -> Monotonic | None:
    """The rule of `trunc(date, unit)`, for a constant unit."""
    match call.args:
        case (date, Literal(unit)) if unit in (*PERIODS, "week"):
            return Monotonic(date, lambda days: _start_of(unit, days))
    return None


def truncated_timestamp(call: Call) -> Monotonic | None:
    """The rule of `date_trunc(unit, timestamp)`, for a constant unit and in UTC."""
    match call.args:
        case (Literal(unit), timestamp) if unit in (*PERIODS, "day") and call.eval_mode.zone == "UTC":
            return Monotonic(timestamp, lambda micros: _start_of(unit, micros // MICROS_PER_DAY) * MICROS_PER_DAY)
    return None


def plus_days(call: Call) -> Monotonic | None:
    """The rule of a date plus a constant number of days."""
    match call.args:
        case (date, Literal(int() as count)):
            return Monotonic(date, lambda days: days + count)
    return None


def minus_days(call: Call) -> Monotonic | None:
    """The rule of a date minus a constant number of days, or minus a constant date."""
    match call.args:
        case (date, Literal(int() as count)):
            return Monotonic(date, lambda days: days - count)
    return None


def _in_first_cycle(days: int) -> dt.date:
    """Return the matching date in the 400 years from 1970, which Python's `date` can hold.

    The calendar repeats every 400 years, weekdays included.
    """
    return _EPOCH + dt.timedelta(days % _DAYS_IN_400_YEARS)


def _start_of(unit: str, days: int) -> int:
    date = _in_first_cycle(days)
    if unit == "day":
        return days
    if unit == "week":
        return days - date.weekday()
    month = {"month": date.month, "quarter": date.month - (date.month - 1) % 3, "year": 1}[unit]
    return days - (date - date.replace(month=month, day=1)).days
