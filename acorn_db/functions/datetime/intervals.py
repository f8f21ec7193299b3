"""Functions that build intervals, from their fields or from text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from acorn_db.datatypes import classes as t
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common.nested_types import all_present
from acorn_db.functions.common.python_fallback import with_constant
from acorn_db.functions.registry import Definition, Label, scalar
from acorn_db.functions.signature import Invocation, Optional
from acorn_db.ir.expr import Call, Literal, Nulls
from acorn_db.sqlgen.duckdb import fail, literal
from acorn_db.sqlgen.time_zones import MICROS_PER_DAY

MONTHS_IN = {"year": 12, "quarter": 3, "month": 1}
DAYS_IN = {"week": 7, "day": 1}
MICROS_IN = {"hour": 3_600_000_000, "minute": 60_000_000, "second": 1_000_000, "millisecond": 1_000, "microsecond": 1}

_TERM = r"([+-]?)\s*(\d+(?:\.\d{0,9})?|\.\d{1,9})\s+(year|month|week|day|hour|minute|(?:milli|micro)?second)s?(?:\s+|$)"
_SECONDS = t.DecimalType(18, 6)
_COUNT = Optional(t.INT, Literal(0, t.INT))
_SECOND_COUNT = Optional(_SECONDS, Literal(Decimal("0.000000"), _SECONDS))


class Span(NamedTuple):
    """The length of a calendar interval, in months, days and microseconds."""

    months: int
    days: int
    micros: int


def span_of_text(text: str) -> Span | None:
    """Parse text such as `1 day 12 hours`. Return None if it is not an interval."""
    text = re.sub(r"^interval\s+", "", text.strip().lower())
    if not re.fullmatch(f"(?:{_TERM})+", text, re.ASCII):
        return None
    terms = re.findall(_TERM, text)
    if any("." in amount and unit != "second" for _, amount, unit in terms):
        return None
    return Span(
        *(
            sum(int(Decimal(sign + amount) * sizes.get(unit, 0)) for sign, amount, unit in terms)
            for sizes in (MONTHS_IN, DAYS_IN, MICROS_IN)
        )
    )


def _interval(months: object, days: object, micros: object) -> str:
    """Return SQL that builds an INTERVAL from its parts. The SQL raises an error if a part overflows."""
    return (
        f"(to_months(CAST({months} AS INTEGER)) + to_days(CAST({days} AS INTEGER))"
        f" + to_microseconds(CAST({micros} AS BIGINT)))"
    )


def _interval_of_text(text: str) -> str:
    span = span_of_text(text)
    return _interval(*span) if span else literal(None, t.CALENDAR_INTERVAL)


scalar(
    takes=(t.STRING,),
    returns=t.CALENDAR_INTERVAL,
    duckdb=lambda call: with_constant(call, 0, _interval_of_text),
    spark="TRY_CAST($1 AS INTERVAL)",
    nulls=Nulls.STRICT_OR_MORE,
).register("interval of text")


def micros_of(seconds: str) -> str:
    """Return SQL that converts seconds, a decimal with six places, to a whole number of microseconds."""
    return f"CAST(CAST({seconds} AS DECIMAL(25,6)) * 1000000 AS BIGINT)"


def _total(first: int, *sizes: int) -> str:
    """Return SQL that sums the arguments from number `first` on, each times its size. The sum cannot overflow."""
    return " + ".join(f"CAST(${number} AS HUGEINT) * {size}" for number, size in enumerate(sizes, first))


def _or_overflow(value: str, call: Call, condition: str) -> str:
    error = fail(condition, f"The interval is too long for {call.name}().")
    return f"coalesce({value}, CASE WHEN {all_present(call)} THEN {error} END)"


def _showing_zeros(*zeros: str) -> Label:
    return lambda call: f"{call.name}({', '.join((*call.labels, *zeros[len(call.labels) :]))})"


def _or_zero(counts: Sequence[ColumnOrName | None], *seconds: ColumnOrName | None) -> list[ColumnOrName]:
    zeros = [0] * len(counts) + [Decimal(0)] * len(seconds)
    return [
        Column(as_value(zero)) if arg is None else arg for arg, zero in zip((*counts, *seconds), zeros, strict=True)
    ]


@scalar(
    takes=(_COUNT, _COUNT),
    returns=t.YEAR_MONTH,
    duckdb=lambda call: _or_overflow(
        f"TRY_CAST({_total(1, 12, 1)} AS INTEGER)", call, "INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION"
    ),
    fails=True,
    label=_showing_zeros("0", "0"),
)
def make_ym_interval(years: ColumnOrName | None = None, months: ColumnOrName | None = None) -> Column:
    """An interval of years and months."""
    return call("make_ym_interval", *_or_zero([years, months]))


def _day_time_form(call: Call) -> str:
    micros = f"{_total(1, MICROS_PER_DAY, MICROS_IN['hour'], MICROS_IN['minute'])} + {micros_of('$4')}"
    return _or_overflow(f"TRY_CAST({micros} AS BIGINT)", call, "INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION")


@scalar(
    takes=(_COUNT, _COUNT, _COUNT, _SECOND_COUNT),
    returns=t.DAY_TIME,
    duckdb=_day_time_form,
    fails=True,
    label=_showing_zeros("0", "0", "0", "0.000000"),
)
def make_dt_interval(
    days: ColumnOrName | None = None,
    hours: ColumnOrName | None = None,
    mins: ColumnOrName | None = None,
    secs: ColumnOrName | None = None,
) -> Column:
    """An interval of days and smaller units."""
    return call("make_dt_interval", *_or_zero([days, hours, mins], secs))


def _mixed(*, tried: bool) -> Definition:
    def raises(call: Invocation | Call) -> bool:
        return call.eval_mode.ansi and not tried

    def form(call: Call) -> str:
        micros = f"{_total(5, MICROS_IN['hour'], MICROS_IN['minute'])} + {micros_of('$7')}"
        parts = (_total(1, 12, 1), "INTEGER"), (_total(3, 7, 1), "INTEGER"), (micros, "BIGINT")
        value = _interval(*(f"TRY_CAST({total} AS {width})" for total, width in parts))
        return _or_overflow(value, call, "ARITHMETIC_OVERFLOW") if raises(call) else value

    return scalar(
        takes=(*[_COUNT] * 6, _SECOND_COUNT),
        returns=t.CALENDAR_INTERVAL,
        duckdb=form,
        nulls=lambda call: Nulls.STRICT if raises(call) else Nulls.STRICT_OR_MORE,
        fails=raises,
        label=_showing_zeros(*"000000", "0.000000"),
    )


@_mixed(tried=False)
def make_interval(
    years: ColumnOrName | None = None,
    months: ColumnOrName | None = None,
    weeks: ColumnOrName | None = None,
    days: ColumnOrName | None = None,
    hours: ColumnOrName | None = None,
    mins: ColumnOrName | None = None,
    secs: ColumnOrName | None = None,
) -> Column:
    """An interval that keeps its months, its days and its time apart."""
    return call("make_interval", *_or_zero([years, months, weeks, days, hours, mins], secs))


@_mixed(tried=True)
def try_make_interval(
    years: ColumnOrName | None = None,
    months: ColumnOrName | None = None,
    weeks: ColumnOrName | None = None,
    days: ColumnOrName | None = None,
    hours: ColumnOrName | None = None,
    mins: ColumnOrName | None = None,
    secs: ColumnOrName | None = None,
) -> Column:
    """As `make_interval`, with NULL for one that is too long."""
    return call("try_make_interval", *_or_zero([years, months, weeks, days, hours, mins], secs))
