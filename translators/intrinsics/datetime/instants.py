"""Converts between instants and local times in the process's time zone.

A "reading" is the naive datetime that a clock in some zone shows at an instant.
"""

from __future__ import annotations

import bisect
import calendar
import datetime as dt
import functools
import itertools
import time

import duckdb

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Term
from acorn_db.sqlgen.duckdb import quote
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.datetime.dates import (
    AFTER_EPOCH,
    DATE_OF,
    FIRST,
    LAST,
    is_in_utc,
    names_utc,
    since_epoch,
    wall_clock,
    zoned,
)
from acorn_db.translators.intrinsics.datetime.durations import DAY, SECOND, in_microseconds
from acorn_db.translators.intrinsics.numeric.algebra import Number
from acorn_db.translators.intrinsics.numeric.numbers import NUMBERS
from acorn_db.translators.intrinsics.registry import expect, function, method
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.packing import paired
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.values import NONE, Known, Value, scalar, term_of

_RULES_END = 2**31
"""From 1970 to this second, in 2038, every copy of the time zone database lists each change of the clocks."""
_MARGIN = 2 * DAY
"""Python looks a day to each side of a local time, and raises if that leaves its range."""
_SHORTEST_RULE = 86400
"""No zone has changed its clocks twice within so many seconds."""


def _offset(second: int) -> int:
    return time.localtime(second).tm_gmtoff


def _transition(start: int, end: int) -> int:
    """The first second after `start` that has the same UTC offset as `end`."""
    return start + bisect.bisect_left(range(start, end), True, key=lambda second: _offset(second) == _offset(end))


def _seconds_to_compare() -> list[int]:
    """The instants at which to compare DuckDB's rules with the system's.

    They are both sides of each of the system's transitions, and one second of each day to reveal any that only DuckDB
    has.
    """
    days = [*range(0, _RULES_END, _SHORTEST_RULE), _RULES_END]
    seconds = list(days)
    for (start, before), (end, after) in itertools.pairwise(zip(days, map(_offset, days), strict=True)):
        if before != after:
            change = _transition(start, end)
            seconds += [change - 1, change]
    return sorted(seconds)


@functools.cache
def _rules_agree(zone: str) -> bool:
    """Whether DuckDB and the system give `zone` the same offsets from 1970 to 2038.

    DuckDB brings its own time zone database, which may be older or newer than the system's.
    """
    seconds = _seconds_to_compare()
    offsets = (
        "SELECT epoch(timezone($zone, to_timestamp(second))) - second "
        "FROM unnest(CAST($seconds AS BIGINT[])) AS seconds(second) ORDER BY second"
    )
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as connection:
        try:
            found = connection.execute(offsets, {"zone": zone, "seconds": str(seconds)}).fetchall()
        except duckdb.Error:
            return False
    return found == [(_offset(second),) for second in seconds]


def _in_zone(path: Path, operand: str) -> str:
    """SQL that converts between an instant and a local time. It refuses a zone on whose rules DuckDB differs."""
    if not _rules_agree(path.zone):
        raise Untranslatable(f"a local time in {path.zone}, for which DuckDB's rules are not the system's")
    return f"timezone({quote(path.zone)}, {operand})"


def _reading_in_utc(instant: Term) -> Term:
    spark = spark_sql.after_epoch("unix_micros($1)")
    return paired("reading a timestamp in UTC", "make_timestamp(epoch_us($1))", [instant], t.TIMESTAMP_NTZ, spark=spark)


def _instant_in_utc(reading: Term) -> Term:
    sql, spark = "make_timestamptz(epoch_us($1))", f"timestamp_micros({spark_sql.since_epoch('$1')})"
    return paired("the instant of a datetime in UTC", sql, [reading], t.TIMESTAMP, spark=spark)


def local_reading(path: Path, instant: Term) -> Term:
    """The naive datetime that a UDF sees for a TIMESTAMP."""
    if path.zone == "UTC":
        return _reading_in_utc(instant)
    sql = f"CASE WHEN epoch_us($1) BETWEEN 0 AND {_RULES_END * SECOND} THEN {_in_zone(path, '$1')} END"
    return paired(f"reading a timestamp in {path.zone}", sql, [instant], t.TIMESTAMP_NTZ, total=False)


def instant_of(path: Path, moment: Value) -> Term:
    """The TIMESTAMP for a datetime. A naive one is taken to be in the process's time zone."""
    reading = term_of(wall_clock(moment))
    if path.zone == "UTC" or is_in_utc(moment):
        return _instant_in_utc(reading)
    # Python and DuckDB settle a time that a change of the clocks skips or repeats in different ways.
    before, after = (f"epoch_us({_in_zone(path, f'$1 {sign} INTERVAL 24 HOUR')})" for sign in "-+")
    sql = (
        f"CASE WHEN epoch_us($1) BETWEEN {_MARGIN} AND {_RULES_END * SECOND - _MARGIN} "
        f"THEN CASE WHEN {after} - {before} = {2 * DAY} THEN {_in_zone(path, '$1')} END END"
    )
    return paired(f"the instant of a datetime in {path.zone}", sql, [reading], t.TIMESTAMP, total=False)


def _utc_reading(path: Path, moment: Value) -> Value:
    """`moment` converted to UTC, as a naive datetime."""
    if is_in_utc(moment):
        return wall_clock(moment)
    path.require(since_epoch(path, moment).between(FIRST + _MARGIN, LAST - _MARGIN))
    return moment if path.zone == "UTC" else scalar(_reading_in_utc(instant_of(path, moment)), dt.datetime)


@method(dt.datetime, "timestamp")
def timestamp(path: Path, moment: Value) -> Value:
    count = since_epoch(path, _utc_reading(path, moment))
    # The two round differently, as they do in CPython.
    return (count / SECOND if is_in_utc(moment) else count // SECOND + count % SECOND / 1e6).value


@method(dt.datetime, "astimezone")
def in_utc(path: Path, moment: Value, tz: Value) -> Value:
    if not names_utc(tz):
        raise Untranslatable("of time zones, only timezone.utc translates")
    return zoned(_utc_reading(path, moment), True)


@function(dt.datetime.utcfromtimestamp)
def utc_from_timestamp(path: Path, seconds: Value, /) -> Value:
    count = in_microseconds(Number(path, expect(path, seconds, *NUMBERS)), SECOND)
    path.require(count.between(FIRST + _MARGIN, LAST - _MARGIN))
    return AFTER_EPOCH(path, count.value)


@function(dt.datetime.fromtimestamp)
def from_timestamp(path: Path, timestamp: Value, tz: Value = NONE) -> Value:
    aware, reading = names_utc(tz), utc_from_timestamp(path, timestamp)
    if aware or path.zone == "UTC":
        return zoned(reading, aware)
    return scalar(local_reading(path, _instant_in_utc(term_of(reading))), dt.datetime)


@function(dt.date.fromtimestamp)
def date_from_timestamp(path: Path, seconds: Value, /) -> Value:
    return DATE_OF(path, from_timestamp(path, path.operate("floor", expect(path, seconds, *NUMBERS))))


def _from_time_tuple(path: Path, fields: Value) -> Value:
    expect(path, fields, time.struct_time)
    return path.call(Known(dt.datetime), *(path.operate("getitem", fields, Known(n)) for n in range(6)))


@function(time.mktime)
def local_seconds(path: Path, fields: Value, /) -> Value:
    return timestamp(path, _from_time_tuple(path, fields))


@function(calendar.timegm)
def utc_seconds(path: Path, fields: Value, /) -> Value:
    return (since_epoch(path, _from_time_tuple(path, fields)) // SECOND).value
