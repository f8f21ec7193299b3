"""Intrinsics for `date`, `datetime` and `time`: construction, fields, comparison and arithmetic.

A naive datetime is a TIMESTAMP. A datetime in UTC is an `Items` around the naive one with the same fields. A time is an
`Items` around a datetime on 1900-01-01, the day that `strftime` gives it. Code that does not handle those two therefore
refuses them.
"""

from __future__ import annotations

import datetime as dt
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Term
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.datetime.durations import (
    COMPARISONS,
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    lasting,
    length_of,
)
from acorn_db.translators.intrinsics.numeric.algebra import Number
from acorn_db.translators.intrinsics.numeric.numbers import INTS, NUMBERS
from acorn_db.translators.intrinsics.registry import Primitive, attribute, expect, function, method, operator
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.merging import merged
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import both, either, negation, test
from acorn_db.translators.symbolic.values import NONE, Items, Known, Value, boolean, is_none, term_of

DATES = (dt.date, dt.datetime)
CLOCKS = (dt.datetime, dt.time)
EPOCH = dt.datetime(1970, 1, 1)
MICROSECOND = dt.timedelta(microseconds=1)
FIRST, LAST = (dt.datetime.min - EPOCH) // MICROSECOND, (dt.datetime.max - EPOCH) // MICROSECOND
_LAST_DAY = dt.date.max.toordinal()
_DAY_OF_TIMES = dt.date(1900, 1, 1)
_DAY_FIELDS = {"year": (1, 9999), "month": (1, 12), "day": (1, 31)}
_CLOCK_FIELDS = {"hour": (0, 23), "minute": (0, 59), "second": (0, 59), "microsecond": (0, 999_999)}
_CLOCK_UNITS = (HOUR, MINUTE, SECOND, 1)
_FIELDS = {dt.date: [*_DAY_FIELDS], dt.datetime: [*_DAY_FIELDS, *_CLOCK_FIELDS, "tzinfo"], dt.time: [*_CLOCK_FIELDS]}
_IsoCalendarDate = type(dt.date.min.isocalendar())


def in_range(held_as: t.DataType, sql: str, first_year: int = 1, timestamp: str = "TIMESTAMP") -> str:
    """SQL that is `sql` where `$1` is in Python's range of years, and NULL elsewhere."""
    kind, end = ("DATE", "") if held_as == t.DATE else (timestamp, " 23:59:59.999999")
    return f"CASE WHEN $1 BETWEEN {kind} '{first_year:04}-01-01' AND {kind} '9999-12-31{end}' THEN {sql} END"


def in_range_on_spark(held_as: t.DataType, sql: str, first_year: int = 1) -> str:
    """The Spark SQL for `in_range`."""
    return in_range(held_as, sql, first_year, "TIMESTAMP_NTZ")


_DAY_OF = "CAST($1 AS DATE)"
_SPARK_MONTH = "make_date(TRY_CAST($1 AS INT), TRY_CAST($2 AS INT), 1)"
SPARK_PARTS = {
    **{name: f"{name}($1)" for name in ("year", "month", "day", "hour", "minute", "second", "weekday")},
    "microsecond": f"pmod({spark_sql.since_epoch('$1')}, {SECOND})",
    "toordinal": f"unix_date({_DAY_OF}) + {EPOCH.toordinal()}",
    "isoweekday": "weekday($1) + 1",
    "ISO year": f"year(date_add({_DAY_OF}, 3 - weekday($1)))",
    "ISO week": "weekofyear($1)",
    "day of the year": "dayofyear($1)",
}
"""Spark SQL for each field. Do not use a clock field on a DATE: Spark would apply the session's time zone."""

FROM_ORDINAL = Primitive(
    "date.fromordinal",
    (t.LONG,),
    dt.date,
    f"CASE WHEN $1 BETWEEN 1 AND {_LAST_DAY} THEN DATE '0001-01-01' + CAST($1 - 1 AS INTEGER) END",
    dt.date.fromordinal,
    spark=f"CASE WHEN $1 BETWEEN 1 AND {_LAST_DAY} THEN date_add(DATE '0001-01-01', CAST($1 - 1 AS INT)) END",
)
FROM_FIELDS = Primitive(
    "a date from its fields",
    (t.LONG,) * 3,
    dt.date,
    "CASE WHEN $1 BETWEEN 1 AND 9999 AND $2 BETWEEN 1 AND 12 AND $3 BETWEEN 1 AND 31 THEN CASE "
    "WHEN $3 <= 28 THEN make_date($1, $2, $3) WHEN $3 <= day(last_day(make_date($1, $2, 1))) "
    "THEN make_date($1, $2, $3) END END",
    dt.date,
    spark="CASE WHEN $1 BETWEEN 1 AND 9999 AND $2 BETWEEN 1 AND 12 AND $3 BETWEEN 1 AND 31 THEN CASE "
    f"WHEN $3 <= day(last_day({_SPARK_MONTH})) THEN date_add({_SPARK_MONTH}, CAST($3 - 1 AS INT)) END END",
)
SINCE_EPOCH = Primitive(
    "the microseconds from 1970 to a datetime",
    (t.TIMESTAMP_NTZ,),
    int,
    in_range(t.TIMESTAMP_NTZ, "epoch_us($1)"),
    lambda moment: (moment - EPOCH) // MICROSECOND,
    bounds=(FIRST, LAST),
    spark=in_range_on_spark(t.TIMESTAMP_NTZ, spark_sql.since_epoch("$1")),
)
AFTER_EPOCH = Primitive(
    "the datetime some microseconds after 1970",
    (t.LONG,),
    dt.datetime,
    f"CASE WHEN $1 BETWEEN {FIRST} AND {LAST} THEN make_timestamp($1) END",
    lambda count: EPOCH + count * MICROSECOND,
    spark=f"CASE WHEN $1 BETWEEN {FIRST} AND {LAST} THEN {spark_sql.after_epoch('$1')} END",
)
DATE_OF = Primitive(
    "datetime.date", (t.TIMESTAMP_NTZ,), dt.date, "CAST($1 AS DATE)", dt.datetime.date, total=True, spark=_DAY_OF
)

_PARTS: dict[str, tuple[str, Callable[[Any], int], tuple[int, int]]] = {
    **{name: (f"{name}($1)", attrgetter(name), bounds) for name, bounds in (_DAY_FIELDS | _CLOCK_FIELDS).items()},
    "microsecond": ("microsecond($1) % 1000000", attrgetter("microsecond"), _CLOCK_FIELDS["microsecond"]),
    "toordinal": ("CAST($1 AS DATE) - DATE '0001-01-01' + 1", dt.date.toordinal, (1, _LAST_DAY)),
    "weekday": ("isodow($1) - 1", dt.date.weekday, (0, 6)),
    "isoweekday": ("isodow($1)", dt.date.isoweekday, (1, 7)),
    "ISO year": ("isoyear($1)", lambda day: day.isocalendar().year, (1, 9999)),
    "ISO week": ("week($1)", lambda day: day.isocalendar().week, (1, 53)),
    "day of the year": ("dayofyear($1)", lambda day: day.timetuple().tm_yday, (1, 366)),
}
_IN_ANY_YEAR = {"year": (-6_000_000, 6_000_000)} | {
    name: _PARTS[name][2] for name in ("month", "day", "hour", "minute", "second", "weekday", "isoweekday")
}
"""The parts that DuckDB finds without error in any year, and their bounds there."""
DAYS_BETWEEN = Primitive(
    "the days between two dates",
    (t.DATE, t.DATE),
    int,
    "$1 - $2",
    lambda end, start: (end - start).days,
    total=True,
    bounds=(-(2**32), 2**32),
    spark="CAST(unix_date($1) AS BIGINT) - unix_date($2)",
)


def is_in_utc(moment: Value) -> bool:
    """Whether `moment` is a datetime in UTC, and not a naive one."""
    if isinstance(moment, Known):
        return moment.cls is dt.datetime and names_utc(Known(moment.obj.tzinfo))
    return isinstance(moment, Items) and moment.cls is dt.datetime


def names_utc(zone: Value) -> bool:
    """Whether a `tzinfo` argument is UTC rather than None. Any other zone is refused."""
    if not (is_none(zone) or (isinstance(zone, Known) and zone.obj is dt.UTC)):
        raise Untranslatable("of time zones, only timezone.utc translates")
    return not is_none(zone)


def zoned(naive: Value, in_utc: bool) -> Value:
    """A naive datetime, marked as being in UTC if `in_utc`."""
    return Items(dt.datetime, (naive,)) if in_utc else naive


def wall_clock(moment: Value) -> Value:
    """The date or naive datetime that has the same fields as `moment`."""
    if isinstance(moment, Items):
        return moment.values[0]
    if isinstance(moment, Known) and moment.cls in CLOCKS:
        if moment.obj.fold or (moment.cls is dt.time and moment.obj.tzinfo):
            raise Untranslatable("a time with a fold or a zone does not translate")
        if moment.cls is dt.time:
            return Known(dt.datetime.combine(_DAY_OF_TIMES, moment.obj))
        return Known(moment.obj.replace(tzinfo=None)) if is_in_utc(moment) else moment
    return moment


def part(name: str, path: Path, moment: Value) -> Value:
    """The field `name` of a date, datetime or time, such as "year" or "ISO week"."""
    (sql, real, bounds), plain = _PARTS[name], wall_clock(moment)
    if isinstance(plain, Known):
        return Known(real(plain.obj))
    held_as, spark = term_of(plain).type, f"CAST({SPARK_PARTS[name]} AS BIGINT)"
    if name in _IN_ANY_YEAR:
        _require_in_range(path, plain)
        bounds = _IN_ANY_YEAR[name]
    else:
        sql, spark = in_range(held_as, sql), in_range_on_spark(held_as, spark)
    field = Primitive(f"{plain.cls.__name__}: {name}", (held_as,), int, sql, real, bounds=bounds, spark=spark)
    return field(path, plain)


def _require_in_range(path: Path, day: Value) -> None:
    """Send the rows where `day` is outside Python's range to Python.

    In the guard, the check is made once for all uses of `day`, and a file's statistics often decide it.
    """
    first, last = (dt.date.min, dt.date.max) if day.cls is dt.date else (dt.datetime.min, dt.datetime.max)
    path.require(both(path.holds("ge", day, Known(first)), path.holds("le", day, Known(last))))


def _ordinal(path: Path, day: Value) -> Number:
    return Number(path, part("toordinal", path, day))


def since_epoch(path: Path, moment: Value) -> Number:
    """The microseconds from 1970 to `moment`, by its own fields and with no time zone applied."""
    plain = wall_clock(moment)
    if plain.cls is dt.date:
        return (_ordinal(path, plain) - EPOCH.toordinal()) * DAY
    if isinstance(plain, Known) and plain.obj.tzinfo is None:
        return Number(path, Known((plain.obj - EPOCH) // MICROSECOND))
    return Number(path, SINCE_EPOCH(path, plain))


# Making them


def is_leap(year: Number) -> Term:
    """The condition that `year` is a leap year."""
    return both((year % 4).equals(0), either(negation((year % 100).equals(0)), (year % 400).equals(0)))


def days_in_month(year: Number, month: Number) -> Value:
    """The number of days in a month."""
    short = either(*(month.equals(number) for number in (4, 6, 9, 11)))
    return merged(month.equals(2), merged(is_leap(year), Known(29), Known(28)), merged(short, Known(30), Known(31)))


def _bound(path: Path, names: Sequence[str], args: Sequence[Value], keywords: Mapping[str, Value]) -> dict[str, Value]:
    """Map the parameters `names` to a call's arguments."""
    given = dict(zip(names, args, strict=False)) | dict(keywords)
    if len(given) < len(args) + len(keywords) or not given.keys() <= set(names):
        raise Untranslatable("it does not translate with these arguments")
    return given


def _made(path: Path, cls: type, given: Mapping[str, Value], original: Value | None = None) -> Value:
    """Build a date, datetime or time from the `given` fields, which are checked. The others come from `original`."""
    ranges = {name: bounds for name, bounds in (_DAY_FIELDS | _CLOCK_FIELDS).items() if name in _FIELDS[cls]}
    fields = {}
    for name in ranges:
        if name in given:
            fields[name] = Number(path, path.operate("int", expect(path, given[name], *INTS)))
            # Past a C int, the exception is an OverflowError.
            path.require(fields[name].between(-(2**31), 2**31 - 1))
        elif original is None and name in _DAY_FIELDS:
            path.throw(TypeError)
        else:
            fields[name] = Number(path, part(name, path, original) if original else Known(0))
    in_utc = names_utc(given["tzinfo"]) if "tzinfo" in given else original is not None and is_in_utc(original)
    path.raise_if(negation(both(*(fields[n].between(*ranges[n]) for n in ranges if n in given))), ValueError)
    day: Value = Known(_DAY_OF_TIMES)
    if cls is not dt.time:
        kept = original is not None and not given.keys() & _DAY_FIELDS.keys()
        day = _day_of(path, original) if original and kept else _checked_date(*(fields[name] for name in _DAY_FIELDS))
    if cls is dt.date:
        return day
    count = since_epoch(path, day)
    for name, unit in zip(_CLOCK_FIELDS, _CLOCK_UNITS, strict=True):
        if not (isinstance(value := fields[name].value, Known) and value.obj == 0):
            count += fields[name] * unit
    moment = AFTER_EPOCH(path, count.value)
    return Items(dt.time, (moment,)) if cls is dt.time else zoned(moment, in_utc)


def _checked_date(year: Number, month: Number, day: Number) -> Value:
    path = day.path
    path.raise_if(both(day > 28, day > Number(path, days_in_month(year, month))), ValueError)
    return FROM_FIELDS(path, year.value, month.value, day.value)


def _construct(cls: type, path: Path, /, *args: Value, **keywords: Value) -> Value:
    return _made(path, cls, _bound(path, _FIELDS[cls], args, keywords))


for _class in _FIELDS:
    function(_class)(partial(_construct, _class))


@method((*DATES, dt.time), "replace")
def replace(path: Path, moment: Value, /, *args: Value, **keywords: Value) -> Value:
    given = _bound(path, _FIELDS[moment.cls], args, keywords)
    if given.keys() == {"tzinfo"}:
        return zoned(wall_clock(moment), names_utc(given["tzinfo"]))
    return _made(path, moment.cls, given, moment)


def _day_of(path: Path, moment: Value) -> Value:
    return moment if moment.cls is dt.date else DATE_OF(path, wall_clock(moment))


@method(dt.datetime, "date")
def date_part(path: Path, moment: Value) -> Value:
    return _day_of(path, moment)


@method(dt.datetime, "time")
def time_part(path: Path, moment: Value) -> Value:
    count = since_epoch(path, moment) % DAY + since_epoch(path, Known(_DAY_OF_TIMES))
    return Items(dt.time, (AFTER_EPOCH(path, count.value),))


@function(dt.datetime.combine)
def combine(path: Path, date: Value, time: Value, tzinfo: Value = NONE) -> Value:
    day, clock = expect(path, date, *DATES), expect(path, time, dt.time)
    count = since_epoch(path, _day_of(path, day)) + since_epoch(path, clock) % DAY
    return zoned(AFTER_EPOCH(path, count.value), names_utc(tzinfo))


@function(dt.date.fromordinal)
def date_from_ordinal(path: Path, ordinal: Value, /) -> Value:
    number = Number(path, expect(path, ordinal, int))
    path.require(number.between(-(2**30), 2**30))
    path.raise_if(negation(number.between(1, _LAST_DAY)), ValueError)
    return FROM_ORDINAL(path, ordinal)


@function(dt.datetime.fromordinal)
def datetime_from_ordinal(path: Path, ordinal: Value, /) -> Value:
    return AFTER_EPOCH(path, since_epoch(path, date_from_ordinal(path, ordinal)).value)


# Fields

for _name in _DAY_FIELDS:
    attribute(DATES, _name)(partial(part, _name))
for _name in _CLOCK_FIELDS:
    attribute(CLOCKS, _name)(partial(part, _name))
for _name in ("toordinal", "weekday", "isoweekday"):
    method(DATES, _name)(partial(part, _name))


@attribute(CLOCKS, "tzinfo")
def time_zone(path: Path, moment: Value) -> Value:
    return Known(dt.UTC) if is_in_utc(moment) else NONE


@method(DATES, "isocalendar")
def iso_calendar(path: Path, day: Value) -> Value:
    values = tuple(part(name, path, day) for name in ("ISO year", "ISO week", "isoweekday"))
    return Items(_IsoCalendarDate, values, ("year", "week", "weekday"))


@method(DATES, "timetuple")
def time_tuple(path: Path, day: Value) -> Value:
    names = ("year", "month", "day", "hour", "minute", "second", "weekday", "day of the year")
    values = [Known(0) if day.cls is dt.date and name in _CLOCK_FIELDS else part(name, path, day) for name in names]
    fields = tuple(f"tm_{name}" for name in ("year", "mon", "mday", "hour", "min", "sec", "wday", "yday", "isdst"))
    return Items(time.struct_time, (*values, Known(-1)), fields)


# Comparison and arithmetic


def _unrelated(name: str, path: Path, a: Value, b: Value) -> Value:
    """Apply an operator to values that Python cannot compare: `==` is false, and any other raises TypeError."""
    return Known(False) if name == "eq" else path.throw(TypeError)


def _compare(name: str, path: Path, a: Value, b: Value) -> Value:
    if is_in_utc(a) != is_in_utc(b):
        return _unrelated(name, path, a, b)
    return boolean(test(name, term_of(wall_clock(a)), term_of(wall_clock(b))))


for _name in COMPARISONS:
    for _class in (*DATES, dt.time):
        operator(_name, _class, _class)(partial(_compare, _name))
    for _class in (*DATES, dt.time, dt.timedelta):
        _others = tuple(other for other in (*DATES, dt.time, dt.timedelta) if other is not _class)
        operator(_name, _class, (*_others, *NUMBERS, str))(partial(_unrelated, _name))
        operator(_name, (*NUMBERS, str), _class)(partial(_unrelated, _name))
operator("sub", dt.date, dt.datetime)(partial(_unrelated, "sub"))
operator("sub", dt.datetime, dt.date)(partial(_unrelated, "sub"))


def _days_later(path: Path, day: Value, step: dt.timedelta) -> Value:
    """A date plus a constant number of days."""
    first, last = dt.date.min - min(step, dt.timedelta()), dt.date.max - max(step, dt.timedelta())
    overflows = path.holds("gt", day, Known(last)) if step.days > 0 else path.holds("lt", day, Known(first))
    path.raise_if(overflows, OverflowError)
    sql = f"CASE WHEN $1 BETWEEN DATE '{first}' AND DATE '{last}' THEN $1 + {step.days} END"
    spark = f"CASE WHEN $1 BETWEEN DATE '{first}' AND DATE '{last}' THEN date_add($1, {step.days}) END"
    return Primitive(f"a date {step.days} days later", (t.DATE,), dt.date, sql, step.__radd__, spark=spark)(path, day)


def _shifted(name: str, path: Path, moment: Value, delta: Value) -> Value:
    """A date or datetime plus or minus a timedelta, by `name`."""
    if moment.cls is dt.date and isinstance(delta, Known) and abs(delta.obj.days) < _LAST_DAY:
        return _days_later(path, moment, dt.timedelta(delta.obj.days if name == "add" else -delta.obj.days))
    if moment.cls is dt.date:
        ordinal = _ordinal(path, moment).apply(name, Number(path, path.attribute(delta, "days")))
        path.raise_if(negation(ordinal.between(1, _LAST_DAY)), OverflowError)
        return FROM_ORDINAL(path, ordinal.value)
    count = since_epoch(path, moment).apply(name, length_of(path, delta))
    path.raise_if(negation(count.between(FIRST, LAST)), OverflowError)
    return zoned(AFTER_EPOCH(path, count.value), is_in_utc(moment))


for _name in ("add", "sub"):
    operator(_name, DATES, dt.timedelta)(partial(_shifted, _name))


@operator("add", dt.timedelta, DATES)
def later(path: Path, delta: Value, moment: Value) -> Value:
    return _shifted("add", path, moment, delta)


@operator("sub", dt.date, dt.date)
def days_between(path: Path, end: Value, start: Value) -> Value:
    for day in (end, start):
        _require_in_range(path, day)
    return lasting(Number(path, DAYS_BETWEEN(path, end, start)) * DAY)


@operator("sub", dt.datetime, dt.datetime)
def time_between(path: Path, end: Value, start: Value) -> Value:
    if is_in_utc(end) != is_in_utc(start):
        path.throw(TypeError)
    return lasting(since_epoch(path, end) - since_epoch(path, start))
