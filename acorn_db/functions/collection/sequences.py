"""Arrays of evenly spaced numbers, dates and times."""

from __future__ import annotations

from acorn_db.datatypes import classes as t
from acorn_db.errors import unsupported
from acorn_db.functions.column import Column, ColumnOrName, call
from acorn_db.functions.common.coercion import common_type
from acorn_db.functions.common.nested_types import alike, all_present, first_type
from acorn_db.functions.registry import scalar
from acorn_db.functions.signature import ANY, Invocation, Optional, fitted
from acorn_db.ir.expr import Call, Expr, Literal
from acorn_db.sqlgen.duckdb import fail, type_name

_DAY = 86_400_000_000
_SHORTEST_MONTH = 28 * _DAY
_BAD_STEP = "_LEGACY_ERROR_TEMP_3243"
"""Spark has yet to give this condition a name."""
_INTERVALS = t.AnsiIntervalType | t.CalendarIntervalType


def _sequence_args(call: Invocation) -> tuple[Expr, ...]:
    args = fitted(call, (ANY, ANY, Optional(ANY)))
    if isinstance(common_type([arg.type for arg in args], call.eval_mode), t.IntegralType):
        return alike(call, args)
    ends, steps = args[:2], args[2:]
    if not all(isinstance(e.type, t.DatetimeType) for e in ends) or not all(
        isinstance(e.type, _INTERVALS) for e in steps
    ):
        call.mismatch("it takes whole numbers, or dates or times with an interval", "SEQUENCE_WRONG_INPUT_TYPES")
    start, stop = alike(call, ends)
    if start.type == t.TIMESTAMP and call.eval_mode.zone != "UTC" and not (steps and _under_a_day(steps[0])):
        raise unsupported("a sequence of timestamps in steps of days outside UTC", "Use dates, or timestamp_ntz.")
    return start, stop, *steps


def _under_a_day(step: Expr) -> bool:
    """Whether the step is a constant shorter than a day. Longer steps follow the local calendar."""
    return isinstance(step, Literal) and isinstance(step.type, t.DayTimeIntervalType) and abs(step.value or 0) < _DAY


def _guarded(call: Call, step: str, series: str) -> str:
    """Return SQL for `series` that raises an error unless `step` leads from the start towards the stop."""
    astray = fail(_BAD_STEP, "The step of a sequence does not lead from {} to {}.", "$1", "$2")
    return (
        f"CASE WHEN NOT ({all_present(call)}) THEN NULL WHEN $1 = $2 THEN [$1] "
        f"WHEN {step} = 0 OR ({step} > 0) <> ($1 < $2) THEN {astray} ELSE {series} END"
    )


def _calendar_step(step_type: t.DataType | None) -> tuple[str, str]:
    """Return SQL for the step's months and for its microseconds."""
    match step_type:
        case t.YearMonthIntervalType():
            return "CAST($3 AS BIGINT)", "0"
        case t.DayTimeIntervalType():
            return "0", "$3"
        case t.CalendarIntervalType():
            months = "(12 * year($3) + month($3))"
            return months, f"epoch_us($3 - to_months({months}))"
    return "0", f"CASE WHEN $1 <= $2 THEN {_DAY} ELSE {-_DAY} END"


def _sequence_form(call: Call) -> str:
    kind, stepped = call.args[0].type, len(call.args) == 3
    if isinstance(kind, t.IntegralType):
        step = "$3" if stepped else "CASE WHEN $1 <= $2 THEN 1 ELSE -1 END"
        series = f"CAST(generate_series($1, $2, {step}) AS {type_name(call.type)})"
        return _guarded(call, step, series) if stepped else series
    # Each element is counted from the start, so that 31 January leads to 31 March by way of February.
    months, micros = _calendar_step(call.args[2].type if stepped else None)
    shortest = f"({months} * {_SHORTEST_MONTH} + {micros})"
    moment = f"epoch_us(make_timestamp(epoch_us($1)) + to_months(n * {months})) + n * {micros}"
    candidates = f"list_transform(generate_series(0, (epoch_us($2) - epoch_us($1)) // {shortest}), lambda n: {moment})"
    reached = f"list_filter({candidates}, lambda e: e BETWEEN epoch_us(least($1, $2)) AND epoch_us(greatest($1, $2)))"
    element = "make_timestamptz(e)" if kind == t.TIMESTAMP else f"CAST(make_timestamp(e) AS {type_name(kind)})"
    series = f"list_transform({reached}, lambda e: {element})"
    if kind == t.DATE and stepped:
        too_fine = fail(_BAD_STEP, "A sequence of dates needs a step of a day or more.")
        series = f"CASE WHEN abs({shortest}) < {_DAY} THEN {too_fine} ELSE {series} END"
    return _guarded(call, shortest, series)


@scalar(
    takes=_sequence_args,
    returns=lambda call: t.ArrayType(first_type(call), containsNull=False),
    duckdb=_sequence_form,
    fails=lambda call: len(call.args) == 3,
)
def sequence(start: ColumnOrName, stop: ColumnOrName, step: ColumnOrName | None = None) -> Column:
    """The values from `start` to `stop`, both included. The step is 1 or one day, up or down, unless given."""
    return call("sequence", start, stop, *([] if step is None else [step]))
