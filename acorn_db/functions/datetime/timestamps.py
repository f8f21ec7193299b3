"""Functions that build a timestamp from its fields, or move it between zones."""

from __future__ import annotations

from collections.abc import Sequence

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.classes import INT, STRING, TIMESTAMP, TIMESTAMP_NTZ
from acorn_db.errors import DateTimeException, PySparkValueError, unsupported
from acorn_db.functions.column import Column, ColumnOrName, as_column, call
from acorn_db.functions.common.arguments import given
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.common.nested_types import all_present
from acorn_db.functions.common.python_fallback import with_constant
from acorn_db.functions.datetime.intervals import micros_of
from acorn_db.functions.registry import Definition, apply, composite, scalar
from acorn_db.functions.signature import Invocation, Optional, fitted
from acorn_db.ir.expr import Call, Expr, Literal, Nulls
from acorn_db.ir.unresolved import Syntax
from acorn_db.sqlgen import spark as spark_text
from acorn_db.sqlgen.duckdb import fail, literal
from acorn_db.sqlgen.time_zones import from_local, to_local

_FIELDS = (INT, INT, INT, INT, INT, t.DecimalType(16, 6))


def _zone_may_be_unknown(call: Invocation) -> bool:
    return not isinstance(call.args[1], Literal)


def _instant_or_null(zone: str) -> str:
    try:
        return from_local("$1", zone)
    except DateTimeException:
        return literal(None, TIMESTAMP)


_IN_UTC = spark_text.to_micros("convert_timezone($2, 'UTC', $1)", TIMESTAMP_NTZ)
_FIELDS_OF_CLOCK = "year($1), month($1), day($1), hour($1), minute($1), extract(SECOND FROM $1)"

# These have no name in Spark SQL: the functions below are written in terms of them.
scalar(
    takes=(TIMESTAMP_NTZ, STRING),
    returns=TIMESTAMP,
    duckdb=lambda call: with_constant(call, 1, lambda zone: from_local("$1", zone)),
    spark=spark_text.from_micros(_IN_UTC, TIMESTAMP),
    fails=_zone_may_be_unknown,
).register("instant in zone")
scalar(
    takes=(TIMESTAMP_NTZ, STRING),
    returns=TIMESTAMP,
    duckdb=lambda call: with_constant(call, 1, _instant_or_null),
    spark=f"try_make_timestamp_ltz({_FIELDS_OF_CLOCK}, $2)",
    nulls=Nulls.STRICT_OR_MORE,
).register("try instant in zone")
scalar(
    takes=(TIMESTAMP, STRING),
    returns=TIMESTAMP_NTZ,
    duckdb=lambda call: with_constant(call, 1, lambda zone: to_local("$1", zone)),
    spark=f"convert_timezone('UTC', $2, {spark_text.from_micros('unix_micros($1)', TIMESTAMP_NTZ)})",
    fails=_zone_may_be_unknown,
).register("clock in zone")


def _converted(call: Invocation) -> Expr:
    *source, target, clock = fitted(call, (*[STRING] * (1 if len(call.args) < 3 else 2), TIMESTAMP_NTZ))
    source_zone = source[0] if source else Literal(call.eval_mode.zone, STRING)
    instant = apply("instant in zone", call.eval_mode, clock, source_zone)
    return apply("clock in zone", call.eval_mode, instant, target)


def _converted_label(call: Invocation) -> str:
    """Return the column name of `convert_timezone`, which shows the source zone even if the call leaves it out."""
    default_source = "current_timezone(), " if len(call.args) == 2 else ""
    return f"convert_timezone({default_source}{', '.join(call.labels)})"


@composite(_converted, label=_converted_label)
def convert_timezone(sourceTz: Column | None, targetTz: Column, sourceTs: ColumnOrName) -> Column:
    """What a clock in `targetTz` shows when one in `sourceTz`, by default the session's zone, shows `sourceTs`."""
    return call("convert_timezone", *given(sourceTz), targetTz, sourceTs)


def _clock_form(call: Call) -> str:
    """Return SQL that builds a timestamp without a zone from its fields. Second 60 starts the next minute."""
    micros = f"($4 * 60 + $5) * CAST(60000000 AS BIGINT) + {micros_of('$6')}"
    valid = "$4 BETWEEN 0 AND 23 AND $5 BETWEEN 0 AND 59 AND $6 BETWEEN 0 AND 60"
    tried = f"invoke(lambda y, m, d, us: try(make_date(y, m, d) + to_microseconds(us)), $1, $2, $3, {micros})"
    clock = f"CASE WHEN {valid} THEN {tried} END"
    if call.name.startswith("try"):
        return clock
    in_leap_second = fail("INVALID_FRACTION_OF_SECOND", "The seconds are {}, but may be at most 60.", "$6")
    no_such_time = fail(
        "DATETIME_FIELD_OUT_OF_BOUNDS.WITH_SUGGESTION",
        "There is no time {}-{}-{} {}:{}:{}. Use try_make_timestamp() to get NULL instead.",
        *(f"${number}" for number in range(1, 7)),
    )
    error = f"CASE WHEN floor($6) = 60 AND $6 > 60 THEN {in_leap_second} ELSE {no_such_time} END"
    return f"coalesce({clock}, CASE WHEN {all_present(call)} THEN {error} END)"


scalar(takes=_FIELDS, returns=TIMESTAMP_NTZ, duckdb=_clock_form, spark="make_timestamp_ntz($*)", fails=True).register(
    "clock of fields"
)
scalar(
    takes=_FIELDS,
    returns=TIMESTAMP_NTZ,
    duckdb=_clock_form,
    spark="try_make_timestamp_ntz($*)",
    nulls=Nulls.STRICT_OR_MORE,
).register("try clock of fields")


def _maker(result: t.DataType, *, tried: bool) -> Definition:
    def bind(call: Invocation) -> Expr:
        if len(call.args) == 1 and call.name.endswith("make_timestamp"):
            return cast(fitted(call, (t.DATE,))[0], result, call.eval_mode)
        if 2 <= len(call.args) <= 3:
            raise unsupported(f"{call.name}() of a date and a TIME", "Pass the six fields from year to second.")
        args = fitted(call, (*_FIELDS, Optional(STRING)) if result == TIMESTAMP else _FIELDS)
        prefix = "" if call.eval_mode.ansi and not tried else "try "
        clock = apply(f"{prefix}clock of fields", call.eval_mode, *args[:6])
        if result == TIMESTAMP_NTZ:
            return clock
        return apply(
            f"{prefix}instant in zone", call.eval_mode, clock, *args[6:] or [Literal(call.eval_mode.zone, STRING)]
        )

    def label(call: Invocation) -> str:
        """Return the call's column name. Only `try_make_timestamp` leaves its zone out."""
        return f"{call.name}({', '.join(call.labels[:6] if call.name == 'try_make_timestamp' else call.labels)})"

    return composite(bind, label=label)


def _fields_or_parts(
    fields: Sequence[ColumnOrName | None], date: ColumnOrName | None, time: ColumnOrName | None
) -> list[Syntax]:
    if given(*fields) and (fields[0] is None or given(date, time)):
        raise PySparkValueError(
            "Pass either the fields from year to second, or a date and a time.", "CANNOT_SET_TOGETHER"
        )
    return [as_column(arg) for arg in (fields if given(*fields) else (date, time))]


@_maker(TIMESTAMP, tried=False)
def make_timestamp(
    years: ColumnOrName | None = None,
    months: ColumnOrName | None = None,
    days: ColumnOrName | None = None,
    hours: ColumnOrName | None = None,
    mins: ColumnOrName | None = None,
    secs: ColumnOrName | None = None,
    timezone: ColumnOrName | None = None,
    date: ColumnOrName | None = None,
    time: ColumnOrName | None = None,
) -> Column:
    """The instant at which a clock in `timezone`, by default the session's, shows these fields."""
    return call(
        "make_timestamp", *_fields_or_parts([years, months, days, hours, mins, secs], date, time), *given(timezone)
    )


@_maker(TIMESTAMP, tried=True)
def try_make_timestamp(
    years: ColumnOrName | None = None,
    months: ColumnOrName | None = None,
    days: ColumnOrName | None = None,
    hours: ColumnOrName | None = None,
    mins: ColumnOrName | None = None,
    secs: ColumnOrName | None = None,
    timezone: ColumnOrName | None = None,
    date: ColumnOrName | None = None,
    time: ColumnOrName | None = None,
) -> Column:
    """As `make_timestamp`, with NULL for fields that make no time."""
    return call(
        "try_make_timestamp", *_fields_or_parts([years, months, days, hours, mins, secs], date, time), *given(timezone)
    )


@_maker(TIMESTAMP, tried=False)
def make_timestamp_ltz(
    years: ColumnOrName,
    months: ColumnOrName,
    days: ColumnOrName,
    hours: ColumnOrName,
    mins: ColumnOrName,
    secs: ColumnOrName,
    timezone: ColumnOrName | None = None,
) -> Column:
    """The same as `make_timestamp`."""
    return call("make_timestamp_ltz", years, months, days, hours, mins, secs, *given(timezone))


@_maker(TIMESTAMP, tried=True)
def try_make_timestamp_ltz(
    years: ColumnOrName,
    months: ColumnOrName,
    days: ColumnOrName,
    hours: ColumnOrName,
    mins: ColumnOrName,
    secs: ColumnOrName,
    timezone: ColumnOrName | None = None,
) -> Column:
    """As `make_timestamp_ltz`, with NULL for fields that make no time."""
    return call("try_make_timestamp_ltz", years, months, days, hours, mins, secs, *given(timezone))


@_maker(TIMESTAMP_NTZ, tried=False)
def make_timestamp_ntz(
    years: ColumnOrName | None = None,
    months: ColumnOrName | None = None,
    days: ColumnOrName | None = None,
    hours: ColumnOrName | None = None,
    mins: ColumnOrName | None = None,
    secs: ColumnOrName | None = None,
    date: ColumnOrName | None = None,
    time: ColumnOrName | None = None,
) -> Column:
    """The timestamp in no zone that has these fields."""
    return call("make_timestamp_ntz", *_fields_or_parts([years, months, days, hours, mins, secs], date, time))


@_maker(TIMESTAMP_NTZ, tried=True)
def try_make_timestamp_ntz(
    years: ColumnOrName | None = None,
    months: ColumnOrName | None = None,
    days: ColumnOrName | None = None,
    hours: ColumnOrName | None = None,
    mins: ColumnOrName | None = None,
    secs: ColumnOrName | None = None,
    date: ColumnOrName | None = None,
    time: ColumnOrName | None = None,
) -> Column:
    """As `make_timestamp_ntz`, with NULL for fields that make no time."""
    return call("try_make_timestamp_ntz", *_fields_or_parts([years, months, days, hours, mins, secs], date, time))
