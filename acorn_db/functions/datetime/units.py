"""Functions that take a unit of time: they add units, measure a difference in units, or round down to one."""

from __future__ import annotations

from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.errors import IllegalArgumentException
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common.arguments import given
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.datetime.arithmetic import on_the_calendar
from acorn_db.functions.datetime.intervals import DAYS_IN, MICROS_IN, MONTHS_IN
from acorn_db.functions.registry import scalar
from acorn_db.functions.signature import ANY, ANY_TIMESTAMP, Invocation, Optional, fitted
from acorn_db.ir.expr import Call, Expr, Literal
from acorn_db.sqlgen.duckdb import fail, floor_mod, let
from acorn_db.sqlgen.time_zones import MICROS_PER_DAY, fixed_offset, from_micros, to_local

_UNITS = (*MONTHS_IN, *DAYS_IN, *MICROS_IN)


def _unit(call: Invocation, synonyms: dict[str, str]) -> Literal:
    written = str(call.constant(0))
    unit = synonyms.get(written.lower(), written.lower())
    if unit not in _UNITS:
        raise IllegalArgumentException(
            f"`{written}` is no unit of {call.name}(). Use one of {', '.join(_UNITS)}.",
            "INVALID_PARAMETER_VALUE.DATETIME_UNIT",
        )
    return Literal(unit, t.STRING)


def _value(arg: Expr) -> Any:
    assert isinstance(arg, Literal)
    return arg.value


def _moved(moment: str, step: str, call: Call) -> str:
    """Return SQL that adds the INTERVAL `step` to `moment` in local time. `moment` has the call's type."""
    return on_the_calendar(moment, step, call.eval_mode.zone) if call.type == t.TIMESTAMP else f"({moment} + {step})"


def _add_form(call: Call) -> str:
    unit = _value(call.args[0])
    if unit in MICROS_IN:
        moved = from_micros(f"epoch_us(moment) + units * {MICROS_IN[unit]}", call.type)
    else:
        make, size = ("to_months", MONTHS_IN[unit]) if unit in MONTHS_IN else ("to_days", DAYS_IN[unit])
        moved = _moved("moment", f"{make}(CAST(units * {size} AS INTEGER))", call)
    error = fail("DATETIME_OVERFLOW", f"Adding {{}} {unit}s leads out of the calendar.", "$2")
    tried = f"invoke(lambda units, moment: try({moved}), $2, $3)"
    return f"coalesce({tried}, CASE WHEN $2 IS NOT NULL AND $3 IS NOT NULL THEN {error} END)"


def _add_args(call: Invocation) -> tuple[Expr, ...]:
    _, quantity, moment = fitted(call, (t.STRING, t.LONG, ANY_TIMESTAMP))
    return _unit(call, {"dayofyear": "day"}), quantity, moment


@scalar(
    takes=_add_args,
    returns=lambda call: call.args[2].type,
    duckdb=_add_form,
    spark=lambda call: f"timestampadd({_value(call.args[0])}, $2, $3)",
    fails=True,
    zoned=True,
    label="timestampadd($*)",
    aliases=("timestampadd",),
)
def timestamp_add(unit: str, quantity: ColumnOrName, ts: ColumnOrName) -> Column:
    """The time that is `quantity` of a unit such as `hour` later. Days and longer units follow the wall clock."""
    return call("timestamp_add", as_value(unit), quantity, ts)


def _whole_months(start: str, end: str) -> str:
    """Return SQL for the number of whole months from `start` to `end`.

    As in Java, an incomplete last day is dropped first, and then an incomplete last month.
    """

    def ordinal(date: str) -> str:
        return f"((year({date}) * 12 + month({date})) * 32 + day({date}))"

    days, times = (f"CAST({end} AS {part}) {{}} CAST({start} AS {part})" for part in ("DATE", "TIME"))
    short = f"WHEN {days.format('>')} AND {times.format('<')} THEN -1"
    over = f"WHEN {days.format('<')} AND {times.format('>')} THEN 1"
    last_day = f"CAST({end} AS DATE) + CASE {short} {over} ELSE 0 END"
    return let(last_day, lambda date: f"({ordinal(date)} - {ordinal(start)}) // 32")


def _diff_form(call: Call) -> str:
    unit = _value(call.args[0])
    if unit in MONTHS_IN:
        return f"{_whole_months('$2', '$3')} // {MONTHS_IN[unit]}"
    return f"(epoch_us($3) - epoch_us($2)) // {MICROS_IN.get(unit) or DAYS_IN[unit] * MICROS_PER_DAY}"


def _diff_args(call: Invocation) -> tuple[Expr, ...]:
    _, *moments = fitted(call, (t.STRING, t.TIMESTAMP, t.TIMESTAMP))
    return _unit(call, {}), *(cast(moment, t.TIMESTAMP_NTZ, call.eval_mode) for moment in moments)


@scalar(
    takes=_diff_args,
    returns=t.LONG,
    duckdb=_diff_form,
    spark=lambda call: f"timestampdiff({_value(call.args[0])}, $2, $3)",
    label="timestampdiff($*)",
    aliases=("timestampdiff",),
)
def timestamp_diff(unit: str, start: ColumnOrName, end: ColumnOrName) -> Column:
    """How many whole units, such as `hour`, the wall clock advances from `start` to `end`."""
    return call("timestamp_diff", as_value(unit), start, end)


def _bucket_args(call: Invocation) -> tuple[Expr, ...]:
    size, moment, *origins = fitted(call, (ANY, ANY, Optional(ANY)))
    size = Literal(None, t.DAY_TIME) if size.type == t.NULL else size
    if size.columns or any(origin.columns for origin in origins):
        call.mismatch("the size and the origin must be constants", "NON_FOLDABLE_INPUT")
    if not isinstance(size.type, t.AnsiIntervalType) or moment.type not in (t.TIMESTAMP, t.TIMESTAMP_NTZ):
        call.mismatch("it takes an interval and a timestamp")
    if any(origin.type != moment.type for origin in origins):
        call.mismatch("the origin must have the type of the timestamp")
    if call.constant(0) is not None and call.constant(0) <= 0:
        call.mismatch("the size must be positive", "VALUE_OUT_OF_RANGE")
    return size, moment, *(origins or [cast(Literal(0, t.TIMESTAMP_NTZ), moment.type, call.eval_mode)])


def _bucket_form(call: Call) -> str:
    size, zone = call.args[0], call.eval_mode.zone
    elapsed = "(epoch_us($2) - epoch_us($3))"
    if isinstance(size.type, t.YearMonthIntervalType):
        end, start = (to_local(side, zone) if call.type == t.TIMESTAMP else side for side in ("$2", "$3"))
        elapsed, boundary = f"date_diff('month', {start}, {end})", _moved("$3", "to_months(units)", call)
    elif call.type == t.TIMESTAMP and fixed_offset(zone) is None and (_value(size) or 0) >= MICROS_PER_DAY:
        days = _moved("$3", f"to_days(units // {MICROS_PER_DAY})", call)
        boundary = from_micros(f"epoch_us({days}) + units % {MICROS_PER_DAY}", call.type)
    else:
        return from_micros(f"epoch_us($2) - {floor_mod(elapsed, '$1')}", call.type)
    # These buckets differ in length, so division only estimates the right one. Check its neighbours too.
    nearby = f"list_transform(range(-2, 3), lambda step: ({elapsed} // $1 + step) * $1)"
    return f"list_max(list_filter(list_transform({nearby}, lambda units: {boundary}), lambda start: start <= $2))"


def _bucket_label(call: Invocation) -> str:
    epoch = f"{t.sql_name(call.args[1].type)} '1970-01-01 00:00:00'"
    return f"time_bucket({', '.join((*call.labels, epoch)[:3])})"


@scalar(
    takes=_bucket_args, returns=lambda call: call.args[1].type, duckdb=_bucket_form, zoned=True, label=_bucket_label
)
def time_bucket(bucket_size: Column, ts: ColumnOrName, origin: Column | None = None) -> Column:
    """The start of the bucket that holds `ts`, where buckets of one size are laid from `origin`, by default 1970."""
    return call("time_bucket", bucket_size, ts, *given(origin))
