"""Functions that turn text into dates and timestamps, and back."""

from __future__ import annotations

import dataclasses

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.classes import DATE, LONG, STRING, TIMESTAMP, TIMESTAMP_NTZ
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common.arguments import given, given_values, showing_default
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.common.python_fallback import with_constant
from acorn_db.functions.registry import Definition, InPython, apply, composite, scalar
from acorn_db.functions.signature import ANY, Invocation, Kind, Optional, fitted
from acorn_db.ir.expr import Call, EvalMode, Expr, Literal, Nulls
from acorn_db.jvm import datetime_patterns
from acorn_db.jvm.datetime_patterns import DEFAULT_PATTERN
from acorn_db.sqlgen.duckdb import fail

_TEXT_OR_MOMENT = Kind("STRING, DATE or TIMESTAMP", (t.StringType, t.DatetimeType), STRING)
_PATTERN = Optional(STRING, Literal(DEFAULT_PATTERN, STRING))


def _pattern_varies(call: Invocation) -> bool:
    """Whether the pattern is not a literal. If so, a bad pattern is only detected when its row is read."""
    return not isinstance(call.args[1], Literal)


# Parsing


def _parsing(result: t.DataType, *, raising: bool) -> Definition:
    def sql(pattern: str, zone: str) -> str:
        value = datetime_patterns.parsed("$1", pattern, zone if result == TIMESTAMP else None)
        error = fail("CANNOT_PARSE_TIMESTAMP", "The text '{}' is no time of the pattern {}.", "$1", "$2")
        return f"coalesce({value}, CASE WHEN $1 IS NOT NULL THEN {error} END)" if raising else value

    if result == TIMESTAMP_NTZ:
        on_spark = "to_timestamp_ntz($*)"
    elif raising:
        on_spark = "to_timestamp($*)"
    else:
        on_spark = "try_to_timestamp($*)"
    nulls = Nulls.STRICT if raising else Nulls.STRICT_OR_MORE
    return scalar(
        takes=(STRING, STRING),
        returns=result,
        duckdb=lambda call: with_constant(call, 1, lambda pattern: sql(pattern, call.eval_mode.zone)),
        spark=on_spark,
        nulls=nulls,
        fails=raising or _pattern_varies,
        zoned=result == TIMESTAMP,
    )


# These have no name in Spark SQL: the conversions below are written in terms of them.
_parsing(TIMESTAMP, raising=True).register("parse timestamp")
_parsing(TIMESTAMP, raising=False).register("try parse timestamp")
_parsing(TIMESTAMP_NTZ, raising=True).register("parse timestamp_ntz")
_parsing(TIMESTAMP_NTZ, raising=False).register("try parse timestamp_ntz")

scalar(
    takes=(ANY,), returns=lambda call: call.args[0].type, duckdb="$1", spark="$1", nulls=Nulls.STRICT_OR_MORE
).register("declared nullable")


def _by_pattern(call: Invocation, result: t.DataType, raising: bool) -> Expr:
    value = call.args[0]
    if value.type == STRING:
        return apply(f"{'' if raising else 'try '}parse {result.simpleString()}", call.eval_mode, *call.args)
    # A date or a timestamp ignores the pattern, and one without a zone is read in UTC.
    if value.type == TIMESTAMP_NTZ:
        value = cast(value, result, EvalMode(call.eval_mode.ansi))
    value = cast(value, result, call.eval_mode)
    return value if raising or value.nullable else apply("declared nullable", call.eval_mode, value)


def _conversion(result: t.DataType, *, safe: bool = False, aliases: tuple[str, ...] = ()) -> Definition:
    def takes(call: Invocation) -> tuple[Expr, ...]:
        counts_seconds = result == TIMESTAMP and len(call.args) == 1 and isinstance(call.args[0].type, t.NumericType)
        return call.args if counts_seconds else fitted(call, (_TEXT_OR_MOMENT, Optional(STRING)))

    def bind(call: Invocation) -> Expr:
        if len(call.args) == 1:
            return cast(call.args[0], result, EvalMode(False, call.eval_mode.zone) if safe else call.eval_mode)
        moment = _by_pattern(call, TIMESTAMP if result == DATE else result, raising=call.eval_mode.ansi and not safe)
        return cast(moment, result, call.eval_mode)

    return composite(bind, takes=takes, aliases=aliases)


@_conversion(DATE)
def to_date(col: ColumnOrName, format: str | None = None) -> Column:
    """Read a date by a pattern such as `dd/MM/yyyy`, or else as a cast does."""
    return call("to_date", col, *given_values(format))


@_conversion(DATE, safe=True)
def try_to_date(col: ColumnOrName, format: str | None = None) -> Column:
    """As `to_date`, with NULL for text that is no date."""
    return call("try_to_date", col, *given_values(format))


@_conversion(TIMESTAMP, aliases=("to_timestamp_ltz",))
def to_timestamp(col: ColumnOrName, format: str | None = None) -> Column:
    """Read a timestamp by a pattern such as `dd/MM/yyyy HH:mm`, or else as a cast does."""
    return call("to_timestamp", col, *given_values(format))


def to_timestamp_ltz(timestamp: ColumnOrName, format: ColumnOrName | None = None) -> Column:
    """As `to_timestamp`, with the pattern as a column."""
    return call("to_timestamp_ltz", timestamp, *given(format))


@_conversion(TIMESTAMP, safe=True)
def try_to_timestamp(col: ColumnOrName, format: ColumnOrName | None = None) -> Column:
    """As `to_timestamp_ltz`, with NULL for text that is no timestamp."""
    return call("try_to_timestamp", col, *given(format))


@_conversion(TIMESTAMP_NTZ)
def to_timestamp_ntz(timestamp: ColumnOrName, format: ColumnOrName | None = None) -> Column:
    """As `to_timestamp_ltz`, for a timestamp in no zone."""
    return call("to_timestamp_ntz", timestamp, *given(format))


# Unlike `unix_seconds`, this rounds towards zero.
scalar(
    takes=(TIMESTAMP,), returns=LONG, duckdb="(epoch_us($1) // 1000000)", spark="unix_micros($1) div 1000000"
).register("whole seconds")


def _unix_timestamp_takes(call: Invocation) -> tuple[Expr, ...]:
    if not call.args and call.name == "unix_timestamp":
        call = dataclasses.replace(call, args=(apply("current_timestamp", call.eval_mode),))
    return fitted(call, (_TEXT_OR_MOMENT, _PATTERN))


def _unix_timestamp_label(call: Invocation) -> str:
    value, pattern = *call.labels[:2], *("current_timestamp()", DEFAULT_PATTERN)[len(call.labels) :]
    return f"{call.name}({value}, {pattern})"


@composite(
    lambda call: apply("whole seconds", call.eval_mode, _by_pattern(call, TIMESTAMP, raising=call.eval_mode.ansi)),
    takes=_unix_timestamp_takes,
    label=_unix_timestamp_label,
    aliases=("to_unix_timestamp",),
)
def unix_timestamp(timestamp: ColumnOrName | None = None, format: str = DEFAULT_PATTERN) -> Column:
    """The seconds since 1970 of a timestamp, of text in a pattern, or of the present."""
    return call("unix_timestamp") if timestamp is None else call("unix_timestamp", timestamp, as_value(format))


def to_unix_timestamp(timestamp: ColumnOrName, format: ColumnOrName | None = None) -> Column:
    """As `unix_timestamp`, with the pattern as a column."""
    return call("to_unix_timestamp", timestamp, *given(format))


# Printing


def _printed(instant: str, call: Call) -> str | InPython:
    return with_constant(call, 1, lambda pattern: datetime_patterns.printed(instant, pattern, call.eval_mode.zone))


@scalar(
    takes=(TIMESTAMP, STRING),
    returns=STRING,
    duckdb=lambda call: _printed("$1", call),
    fails=_pattern_varies,
    zoned=True,
)
def date_format(date: ColumnOrName, format: str) -> Column:
    """Write a date or a timestamp in a pattern such as `dd/MM/yyyy`."""
    return call("date_format", date, as_value(format))


@scalar(
    takes=(LONG, _PATTERN),
    returns=STRING,
    duckdb=lambda call: _printed("make_timestamptz($1 * 1000000)", call),
    nulls=Nulls.STRICT_OR_MORE,
    fails=True,
    label=showing_default(2, DEFAULT_PATTERN),
    zoned=True,
)
def from_unixtime(timestamp: ColumnOrName, format: str = DEFAULT_PATTERN) -> Column:
    """Write seconds since 1970 in a pattern, in the session's zone."""
    return call("from_unixtime", timestamp, as_value(format))
