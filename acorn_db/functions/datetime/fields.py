"""Functions of the calendar and the clock: fields, arithmetic, truncation, epochs and zones."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Mapping

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.classes import BOOLEAN, BYTE, DATE, DOUBLE, INT, LONG, STRING, TIMESTAMP, TIMESTAMP_NTZ
from acorn_db.datatypes.time_zones import time_zone
from acorn_db.errors import AnalysisException
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common.arguments import as_number, known, showing_default
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.common.python_fallback import strict
from acorn_db.functions.datetime import monotonic
from acorn_db.functions.registry import (
    Definition,
    InPython,
    MonotonicRule,
    SparkForm,
    apply,
    composite,
    same_call,
    scalar,
)
from acorn_db.functions.signature import ANY, ANY_TIMESTAMP, INTEGRAL, NUMERIC, Invocation, Kind, Optional, fitted
from acorn_db.ir.expr import TRUE, Call, Expr, Literal, Nulls, Trait
from acorn_db.sqlgen.duckdb import fail, let, quote
from acorn_db.sqlgen.time_zones import MICROS_PER_DAY, fixed_offset, from_local, to_local

_EPOCH = "DATE '1970-01-01'"
_SECONDS = t.DecimalType(8, 6)
_DAYS = Kind("INT, SMALLINT or TINYINT", (t.IntegerType, t.ShortType, t.ByteType), INT)


def _spellings(**meanings: str) -> dict[str, str]:
    return {spelling: meaning for meaning, spellings in meanings.items() for spelling in spellings.split()}


# Fields


def _date_field(
    sql: str, *aliases: str, spark: SparkForm = same_call, monotonic: MonotonicRule | None = None
) -> Definition:
    return scalar(
        takes=(DATE,), returns=INT, duckdb=f"CAST({sql} AS INTEGER)", spark=spark, aliases=aliases, monotonic=monotonic
    )


def _wall_clock(call: Invocation) -> tuple[Expr, ...]:
    return (cast(fitted(call, (ANY_TIMESTAMP,))[0], TIMESTAMP_NTZ, call.eval_mode),)


def _time_field(sql: str) -> Definition:
    return scalar(takes=_wall_clock, returns=INT, duckdb=f"CAST({sql} AS INTEGER)")


@_date_field("year($1)", monotonic=monotonic.year)
def year(col: ColumnOrName) -> Column:
    """The year of a date."""
    return call("year", col)


@_date_field("quarter($1)")
def quarter(col: ColumnOrName) -> Column:
    """The quarter of the year, from 1 to 4."""
    return call("quarter", col)


@_date_field("month($1)")
def month(col: ColumnOrName) -> Column:
    """The month, from 1 to 12."""
    return call("month", col)


@_date_field("day($1)", "day")
def dayofmonth(col: ColumnOrName) -> Column:
    """The day of the month, from 1."""
    return call("dayofmonth", col)


def day(col: ColumnOrName) -> Column:
    """Another name for `dayofmonth`."""
    return call("day", col)


@_date_field("dayofweek($1) + 1")
def dayofweek(col: ColumnOrName) -> Column:
    """The day of the week, from 1 for Sunday to 7 for Saturday."""
    return call("dayofweek", col)


@_date_field("isodow($1) - 1")
def weekday(col: ColumnOrName) -> Column:
    """The day of the week, from 0 for Monday to 6 for Sunday."""
    return call("weekday", col)


@_date_field("dayofyear($1)")
def dayofyear(col: ColumnOrName) -> Column:
    """The day of the year, from 1."""
    return call("dayofyear", col)


@_date_field("week($1)")
def weekofyear(col: ColumnOrName) -> Column:
    """The ISO week: weeks start on Monday, and the first holds 4 January."""
    return call("weekofyear", col)


@scalar(takes=(DATE,), returns=STRING, duckdb="strftime($1, '%a')")
def dayname(col: ColumnOrName) -> Column:
    """The first three letters of the day's English name."""
    return call("dayname", col)


@scalar(takes=(DATE,), returns=STRING, duckdb="strftime($1, '%b')")
def monthname(col: ColumnOrName) -> Column:
    """The first three letters of the month's English name."""
    return call("monthname", col)


@_time_field("hour($1)")
def hour(col: ColumnOrName) -> Column:
    """The hour, from 0 to 23."""
    return call("hour", col)


@_time_field("minute($1)")
def minute(col: ColumnOrName) -> Column:
    """The minute of the hour."""
    return call("minute", col)


@_time_field("second($1)")
def second(col: ColumnOrName) -> Column:
    """The whole seconds of the minute."""
    return call("second", col)


def _as_seconds(micros: str) -> str:
    return f"CAST(CAST({micros} AS DECIMAL(8,0)) * 0.000001 AS DECIMAL(8,6))"


# These have no name in Spark SQL: only `extract` reaches them.
_date_field("isoyear($1)", spark="extract(YEAROFWEEK FROM $1)").register("extract yearofweek")
_date_field("isodow($1)", spark="extract(DOW_ISO FROM $1)").register("extract isodow")
scalar(
    takes=_wall_clock, returns=_SECONDS, duckdb=_as_seconds("microsecond($1)"), spark="extract(SECOND FROM $1)"
).register("extract second")

_FIELDS = _spellings(
    year="year y years yr yrs",
    yearofweek="yearofweek",
    quarter="quarter qtr",
    month="month mon mons months",
    weekofyear="week w weeks",
    dayofmonth="day d days",
    dayofweek="dayofweek dow",
    isodow="dayofweek_iso dow_iso",
    dayofyear="doy",
    hour="hour h hours hr hrs",
    minute="minute m min mins minutes",
    second="second s sec seconds secs",
)
_INTERVAL_FIELDS: dict[str, tuple[type[t.DataType], t.DataType, str]] = {
    "year": (t.YearMonthIntervalType, INT, "($1 // 12)"),
    "month": (t.YearMonthIntervalType, BYTE, "CAST($1 % 12 AS TINYINT)"),
    "dayofmonth": (t.DayTimeIntervalType, INT, f"CAST($1 // {MICROS_PER_DAY} AS INTEGER)"),
    "hour": (t.DayTimeIntervalType, BYTE, "CAST($1 // 3600000000 % 24 AS TINYINT)"),
    "minute": (t.DayTimeIntervalType, BYTE, "CAST($1 // 60000000 % 60 AS TINYINT)"),
    "second": (t.DayTimeIntervalType, _SECONDS, _as_seconds("$1 % 60000000")),
}
for _field, (_kind, _result, _sql) in _INTERVAL_FIELDS.items():
    _on_spark = f"extract({_field.removesuffix('ofmonth')} FROM CAST($1 AS {_kind().simpleString()}))"
    scalar(takes=(ANY,), returns=_result, duckdb=_sql, spark=_on_spark).register(f"extract {_field} of interval")


def _extracted(call: Invocation) -> Expr:
    written, source = call.constant(0), call.args[1]
    if written is None:
        return Literal(None, DOUBLE)
    field = _FIELDS.get(written.lower())
    if field and not isinstance(source.type, t.AnsiIntervalType):
        return apply(
            f"extract {field}" if field in ("yearofweek", "isodow", "second") else field, call.eval_mode, source
        )
    if field in _INTERVAL_FIELDS and isinstance(source.type, _INTERVAL_FIELDS[field][0]):
        return apply(f"extract {field} of interval", call.eval_mode, source)
    raise AnalysisException(f"A {t.sql_name(source.type)} has no field `{written}`.", "INVALID_EXTRACT_FIELD")


def _extract_label(call: Invocation) -> str:
    return f"{call.name}({(', ' if call.name == 'date_part' else ' FROM ').join(call.labels)})"


@composite(_extracted, takes=(STRING, ANY), label=_extract_label, aliases=("date_part", "datepart"))
def extract(field: Column, source: ColumnOrName) -> Column:
    """The part of a date, timestamp or interval that `field` names, such as `lit("year")`."""
    return call("extract", field, source)


def date_part(field: Column, source: ColumnOrName) -> Column:
    """Another name for `extract`."""
    return call("date_part", field, source)


def datepart(field: Column, source: ColumnOrName) -> Column:
    """Another name for `extract`."""
    return call("datepart", field, source)


# Arithmetic


def _may_leave_calendar(call: Invocation) -> bool:
    """Whether the step may overflow the range of dates.

    A step of a few thousand years cannot: both ends of the range are five million years away.
    """
    step = known(call.args[1])
    return step is None or abs(step) > 1_000_000


@scalar(
    takes=(DATE, _DAYS),
    returns=DATE,
    duckdb="($1 + $2)",
    fails=_may_leave_calendar,
    label="date_add($*)",
    aliases=("dateadd",),
    monotonic=monotonic.plus_days,
)
def date_add(start: ColumnOrName, days: ColumnOrName | int) -> Column:
    """The date `days` days later."""
    return call("date_add", start, as_number(days))


def dateadd(start: ColumnOrName, days: ColumnOrName | int) -> Column:
    """Another name for `date_add`."""
    return call("dateadd", start, as_number(days))


@scalar(
    takes=(DATE, _DAYS), returns=DATE, duckdb="($1 - $2)", fails=_may_leave_calendar, monotonic=monotonic.minus_days
)
def date_sub(start: ColumnOrName, days: ColumnOrName | int) -> Column:
    """The date `days` days earlier."""
    return call("date_sub", start, as_number(days))


@scalar(
    takes=(DATE, DATE),
    returns=INT,
    duckdb="CAST($1 - $2 AS INTEGER)",
    aliases=("date_diff",),
    monotonic=monotonic.minus_days,
)
def datediff(end: ColumnOrName, start: ColumnOrName) -> Column:
    """The number of days from `start` to `end`."""
    return call("datediff", end, start)


def date_diff(end: ColumnOrName, start: ColumnOrName) -> Column:
    """Another name for `datediff`."""
    return call("date_diff", end, start)


@scalar(takes=(DATE, INT), returns=DATE, duckdb="CAST($1 + to_months($2) AS DATE)", fails=_may_leave_calendar)
def add_months(start: ColumnOrName, months: ColumnOrName | int) -> Column:
    """The same day `months` months later, or that month's last if it is too short."""
    return call("add_months", start, as_number(months))


def _months_between_sql(call: Call) -> str:
    def months(walls: str) -> str:
        a, b = f"{walls}[1]", f"{walls}[2]"
        whole = f"CAST((year({a}) - year({b})) * 12 + month({a}) - month({b}) AS DOUBLE)"
        aligned = f"day({a}) = day({b}) OR (day({a}) = day(last_day({a})) AND day({b}) = day(last_day({b})))"
        exact = f"({whole} + ({into_month(a, '$1')} - {into_month(b, '$2')}) / {31 * 86400})"
        return f"CASE WHEN {aligned} THEN {whole} WHEN $3 THEN floor({exact} * 1e8 + 0.5) / 1e8 ELSE {exact} END"

    def into_month(wall: str, instant: str) -> str:
        """Return SQL for a time's place in its month, in seconds.

        The seconds of the last day are those that elapsed, not those that the local clock shows.
        """
        midnight = from_local(f"date_trunc('day', {wall})", zone)
        return f"(day({wall}) * 86400 + (epoch_us({instant}) - epoch_us({midnight})) // 1000000)"

    zone = call.eval_mode.zone
    result = let(f"[{to_local('$1', zone)}, {to_local('$2', zone)}]", months, "walls")
    return f"CASE WHEN $3 IS NOT NULL THEN {result} END"


@scalar(
    takes=(TIMESTAMP, TIMESTAMP, Optional(BOOLEAN, TRUE)),
    returns=DOUBLE,
    duckdb=_months_between_sql,
    zoned=True,
    label=showing_default(3, "true"),
)
def months_between(date1: ColumnOrName, date2: ColumnOrName, roundOff: bool = True) -> Column:
    """The months from `date2` to `date1`, a fraction counting as part of 31 days; to 8 places if `roundOff`."""
    return call("months_between", date1, date2, as_value(roundOff))


@scalar(takes=(DATE,), returns=DATE, duckdb="last_day($1)")
def last_day(date: ColumnOrName) -> Column:
    """The last day of the date's month."""
    return call("last_day", date)


def _by_name(call: Call, position: int, names: Mapping[str, str], form: Callable[[str], str], otherwise: str) -> str:
    """Return the SQL of `form` for the entry of `names` that the argument at `position` names, in any letter case.

    An unknown name gives `otherwise`.
    """
    written = known(call.args[position])
    if written is not None:
        return form(names[written.lower()]) if written.lower() in names else otherwise
    branches = " ".join(
        f"WHEN lower(${position + 1}) IN ({', '.join(quote(name) for name in names if names[name] == meaning)}) "
        f"THEN {form(meaning)}"
        for meaning in dict.fromkeys(names.values())
    )
    return f"CASE {branches} ELSE {otherwise} END"


_WEEKDAYS = {
    name[:size]: str(number)
    for number, name in enumerate(("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"), 1)
    for size in (2, 3, None)
}


def _next_day_sql(call: Call) -> str:
    error = fail("ILLEGAL_DAY_OF_WEEK", "{} is no day of the week.", "$2") if call.eval_mode.ansi else "NULL"
    otherwise = f"CASE WHEN $1 IS NULL OR $2 IS NULL THEN CAST(NULL AS DATE) ELSE {error} END"
    return _by_name(call, 1, _WEEKDAYS, lambda n: f"($1 + CAST(({n} + 6 - isodow($1)) % 7 + 1 AS INTEGER))", otherwise)


@scalar(
    takes=(DATE, STRING),
    returns=DATE,
    duckdb=_next_day_sql,
    nulls=Nulls.STRICT_OR_MORE,
    fails=lambda call: call.eval_mode.ansi and (known(call.args[1]) or "").lower() not in _WEEKDAYS,
)
def next_day(date: ColumnOrName, dayOfWeek: str) -> Column:
    """The first date after `date` that falls on a day such as `Mon`."""
    return call("next_day", date, as_value(dayOfWeek))


def _make_date_sql(call: Call) -> str:
    if not call.eval_mode.ansi:
        return "try(make_date($1, $2, $3))"
    error = fail("DATETIME_FIELD_OUT_OF_BOUNDS.WITH_SUGGESTION", "There is no date {}-{}-{}.", "$1", "$2", "$3")
    return f"coalesce(try(make_date($1, $2, $3)), CASE WHEN ($1 | $2 | $3) IS NOT NULL THEN {error} END)"


@scalar(
    takes=(INT, INT, INT),
    returns=DATE,
    duckdb=_make_date_sql,
    nulls=lambda call: Nulls.STRICT if call.eval_mode.ansi else Nulls.STRICT_OR_MORE,
    fails=lambda call: call.eval_mode.ansi,
)
def make_date(year: ColumnOrName, month: ColumnOrName, day: ColumnOrName) -> Column:
    """The date with these fields."""
    return call("make_date", year, month, day)


# Truncation

_DATE_UNITS = _spellings(year="year yyyy yy", quarter="quarter", month="month mon mm", week="week")
TIME_UNITS = _DATE_UNITS | _spellings(
    day="day dd", hour="hour", minute="minute", second="second", millisecond="millisecond", microsecond="microsecond"
)


def _trunc_sql(call: Call) -> str:
    return _by_name(call, 1, _DATE_UNITS, lambda unit: f"CAST(date_trunc('{unit}', $1) AS DATE)", "CAST(NULL AS DATE)")


@scalar(
    takes=(DATE, STRING),
    returns=DATE,
    duckdb=_trunc_sql,
    nulls=Nulls.STRICT_OR_MORE,
    monotonic=monotonic.truncated_date,
)
def trunc(date: ColumnOrName, format: str) -> Column:
    """The first day of the date's year, quarter, month or week. NULL for any other unit."""
    return call("trunc", date, as_value(format))


def _date_trunc_sql(call: Call) -> str:
    zone = call.eval_mode.zone

    def truncated(unit: str) -> str:
        if unit in _DATE_UNITS or unit == "day" or fixed_offset(zone) is not None:
            return from_local(f"date_trunc('{unit}', {to_local('$2', zone)})", zone)
        # Subtracting keeps apart the two hours that have the same local time when summer time ends.
        excess = let(to_local("$2", zone), lambda wall: f"epoch_us({wall}) - epoch_us(date_trunc('{unit}', {wall}))")
        return f"make_timestamptz(epoch_us($2) - {excess})"

    return _by_name(call, 0, TIME_UNITS, truncated, "CAST(NULL AS TIMESTAMPTZ)")


@scalar(
    takes=(STRING, TIMESTAMP),
    returns=TIMESTAMP,
    duckdb=_date_trunc_sql,
    nulls=Nulls.STRICT_OR_MORE,
    zoned=True,
    monotonic=monotonic.truncated_timestamp,
)
def date_trunc(format: str, timestamp: ColumnOrName) -> Column:
    """The start of the timestamp's year, month, day, hour or other unit. NULL for an unknown unit."""
    return call("date_trunc", as_value(format), timestamp)


# Counts since 1970


@scalar(takes=(DATE,), returns=INT, duckdb=f"CAST($1 - {_EPOCH} AS INTEGER)")
def unix_date(col: ColumnOrName) -> Column:
    """The days since 1970."""
    return call("unix_date", col)


@scalar(takes=(INT,), returns=DATE, duckdb=f"({_EPOCH} + $1)")
def date_from_unix_date(days: ColumnOrName) -> Column:
    """The date that is `days` days into 1970."""
    return call("date_from_unix_date", days)


def _since_epoch(micros: int) -> Definition:
    floored = f"(epoch_us($1) // {micros} - CAST(epoch_us($1) % {micros} < 0 AS BIGINT))"
    return scalar(takes=(TIMESTAMP,), returns=LONG, duckdb=floored if micros > 1 else "epoch_us($1)")


@_since_epoch(1_000_000)
def unix_seconds(col: ColumnOrName) -> Column:
    """The seconds since 1970, rounded down."""
    return call("unix_seconds", col)


@_since_epoch(1000)
def unix_millis(col: ColumnOrName) -> Column:
    """The milliseconds since 1970, rounded down."""
    return call("unix_millis", col)


@_since_epoch(1)
def unix_micros(col: ColumnOrName) -> Column:
    """The microseconds since 1970."""
    return call("unix_micros", col)


def _timestamp_seconds_sql(call: Call) -> str:
    match call.args[0].type:
        case t.IntegralType():
            return "make_timestamptz(CAST($1 AS BIGINT) * 1000000)"
        case t.DecimalType():
            error = fail("ARITHMETIC_OVERFLOW", "{} seconds is no whole number of microseconds.", "$1")
            exact = "CAST(CAST($1 AS DECIMAL(25,6)) * 1000000 AS BIGINT)"
            return f"make_timestamptz(CASE WHEN $1 <> round($1, 6) THEN {error} ELSE {exact} END)"
    return "CASE WHEN isfinite($1) THEN make_timestamptz(CAST(trunc(CAST($1 AS DOUBLE) * 1e6) AS BIGINT)) END"


@scalar(
    takes=(NUMERIC,),
    returns=TIMESTAMP,
    duckdb=_timestamp_seconds_sql,
    nulls=lambda call: Nulls.STRICT_OR_MORE if call.args[0].type in (t.FLOAT, DOUBLE) else Nulls.STRICT,
    fails=lambda call: call.args[0].type not in (BYTE, t.SHORT, INT),
)
def timestamp_seconds(col: ColumnOrName) -> Column:
    """The instant that is so many seconds into 1970."""
    return call("timestamp_seconds", col)


@scalar(
    takes=(INTEGRAL,),
    returns=TIMESTAMP,
    duckdb="make_timestamptz(CAST($1 AS BIGINT) * 1000)",
    fails=lambda call: call.args[0].type == LONG,
)
def timestamp_millis(col: ColumnOrName) -> Column:
    """The instant that is so many milliseconds into 1970."""
    return call("timestamp_millis", col)


@scalar(takes=(INTEGRAL,), returns=TIMESTAMP, duckdb="make_timestamptz(CAST($1 AS BIGINT))")
def timestamp_micros(col: ColumnOrName) -> Column:
    """The instant that is so many microseconds into 1970."""
    return call("timestamp_micros", col)


# Zones


def _rezoning(towards_utc: bool) -> Definition:
    @strict
    def shifted(moment: dt.datetime, name: str) -> dt.datetime:
        zone = time_zone(name)
        source, target = (zone, dt.UTC) if towards_utc else (dt.UTC, zone)
        return moment.astimezone(dt.UTC).replace(tzinfo=source).astimezone(target).replace(tzinfo=dt.UTC)

    def sql(call: Call) -> str | InPython:
        if (zone := known(call.args[1])) is None:
            return InPython(shifted)
        source, target = (zone, "UTC") if towards_utc else ("UTC", zone)
        return from_local(to_local("$1", target), source)

    return scalar(takes=(TIMESTAMP, STRING), returns=TIMESTAMP, duckdb=sql, fails=lambda call: not known(call.args[1]))


@_rezoning(towards_utc=False)
def from_utc_timestamp(timestamp: ColumnOrName, tz: Column | str) -> Column:
    """Shift a timestamp so that in UTC it reads as it did in `tz`."""
    return call("from_utc_timestamp", timestamp, as_value(tz))


@_rezoning(towards_utc=True)
def to_utc_timestamp(timestamp: ColumnOrName, tz: Column | str) -> Column:
    """Shift a timestamp so that in `tz` it reads as it did in UTC."""
    return call("to_utc_timestamp", timestamp, as_value(tz))


@composite(lambda call: Literal(call.eval_mode.zone, STRING), takes=())
def current_timezone() -> Column:
    """The name of the session's time zone."""
    return call("current_timezone")


# The current date and time


@scalar(
    takes=(), returns=TIMESTAMP, duckdb="now()", traits=Trait.UNREPEATABLE, aliases=("now",), brackets_optional=True
)
def current_timestamp() -> Column:
    """The instant at which the query started."""
    return call("current_timestamp")


def now() -> Column:
    """Another name for `current_timestamp`."""
    return call("now")


def _now_as(data_type: t.DataType) -> Callable[[Invocation], Expr]:
    return lambda call: cast(apply("current_timestamp", call.eval_mode), data_type, call.eval_mode)


@composite(_now_as(DATE), takes=(), label="current_date()", aliases=("curdate",), brackets_optional=True)
def current_date() -> Column:
    """The date on which the query started, in the session's zone."""
    return call("current_date")


def curdate() -> Column:
    """Another name for `current_date`."""
    return call("curdate")


@composite(_now_as(TIMESTAMP_NTZ), takes=())
def localtimestamp() -> Column:
    """What a clock in the session's zone showed when the query started."""
    return call("localtimestamp")
