"""Windows in time: tumbling, sliding, and sessions.

They change which rows there are, so a call binds to a `TimeWindow`, which the analyser turns into operators.
"""

from __future__ import annotations

from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException, PySparkTypeError
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common.nested_types import packed
from acorn_db.functions.datetime.intervals import Span, span_of_text
from acorn_db.functions.registry import apply, composite, scalar
from acorn_db.functions.signature import ANY, ANY_TIMESTAMP, Invocation, Optional, fitted
from acorn_db.ir.expr import Call, Expr, GetField, Literal, Nulls
from acorn_db.ir.node import node
from acorn_db.sqlgen import spark as spark_text
from acorn_db.sqlgen.duckdb import floor_mod
from acorn_db.sqlgen.time_zones import MICROS_PER_DAY, from_micros


@node
class TimeWindow(Expr):
    """A placeholder for the `start` and `end` of a row's window, which the analyser replaces."""

    moment: Expr
    bounds: Expr
    """One window, or an array of all that hold the moment. For a session, that of this row alone."""
    is_session: bool

    def infer(self) -> dict[str, Any]:
        return {"type": _window_type(self.moment.type), "nullable": isinstance(self.bounds.type, t.ArrayType)}


def _window_type(moment: t.DataType) -> t.StructType:
    return t.StructType([t.StructField("start", moment), t.StructField("end", moment)])


def _is_window(data_type: t.DataType) -> bool:
    return data_type in (_window_type(t.TIMESTAMP), _window_type(t.TIMESTAMP_NTZ))


def _last_moment(call: Invocation) -> Expr:
    if not _is_window(call.args[0].type):
        call.mismatch("it takes the result of window() or session_window()")
    return apply("time_plus", call.eval_mode, GetField(call.args[0], 1), Literal(-1, t.DAY_TIME))


@composite(_last_moment, takes=(ANY,))
def window_time(windowColumn: ColumnOrName) -> Column:
    """The last microsecond of a window."""
    return call("window_time", windowColumn)


def _moment(call: Invocation, others: tuple[Any, ...]) -> Expr:
    """Return the timestamp that assigns a row to a window. If the argument is a window, that is its last moment."""
    if call.args and _is_window(call.args[0].type):
        fitted(call, (ANY, *others))
        return _last_moment(call)
    return fitted(call, (ANY_TIMESTAMP, *others))[0]


# Tumbling and sliding windows


def _latest_start(moment: str, slide: str, offset: str) -> str:
    return f"(epoch_us({moment}) - {floor_mod(f'(epoch_us({moment}) - {offset})', slide)})"


def _window_from(start: str, call: Call) -> str:
    return packed([from_micros(micros, call.args[0].type) for micros in (start, f"{start} + $2")])


def _sliding_form(call: Call) -> str:
    starts = f"range({_latest_start('$1', '$3', '$4')}, epoch_us($1) - $2, -$3)"
    return f"list_transform({starts}, lambda opening: {_window_from('opening', call)})"


def _windows_on_spark(call: Call) -> str:
    kind = call.args[0].type
    micros = spark_text.to_micros("$1", kind)
    latest = f"{micros} - pmod({micros} - $4, $3)"

    def window_from(start: str) -> str:
        return f"struct({spark_text.from_micros(start, kind)}, {spark_text.from_micros(f'{start} + $2', kind)})"

    if isinstance(call.type, t.StructType):
        return window_from(latest)
    return f"transform(sequence({latest}, {micros} - $2 + 1, -$3), opening -> {window_from('opening')})"


_GRID = (ANY, t.LONG, t.LONG, t.LONG)
scalar(
    takes=_GRID,
    returns=lambda call: _window_type(call.args[0].type),
    duckdb=lambda call: _window_from(_latest_start("$1", "$3", "$4"), call),
    spark=_windows_on_spark,
    nulls=Nulls.NEVER,
).register("tumbling window")
scalar(
    takes=_GRID,
    returns=lambda call: t.ArrayType(_window_type(call.args[0].type)),
    duckdb=_sliding_form,
    spark=_windows_on_spark,
).register("sliding windows")


def _duration(call: Invocation, position: int) -> int:
    """Return the duration at `position` in microseconds, counting every day as 24 hours."""
    arg = call.args[position]
    if not isinstance(arg, Literal) or arg.type not in (t.STRING, t.INT, t.LONG) or arg.value is None:
        raise AnalysisException(
            f"The durations of a window must be literals such as '10 minutes', but one is {call.labels[position]}.",
            "_LEGACY_ERROR_TEMP_1207",
        )
    span = span_of_text(arg.value) if arg.type == t.STRING else Span(0, 0, arg.value)
    if span is None:
        raise AnalysisException(f"'{arg.value}' is no duration such as '10 minutes'.", "CANNOT_PARSE_INTERVAL")
    if span.months:
        raise AnalysisException(
            f"A window cannot last '{arg.value}', as months differ in length. Group by date_trunc() instead.",
            "_LEGACY_ERROR_TEMP_3231",
        )
    return span.days * MICROS_PER_DAY + span.micros


def _bind_window(call: Invocation) -> Expr:
    moment = _moment(call, (ANY, Optional(ANY), Optional(ANY)))
    length, *others = (_duration(call, position) for position in range(1, len(call.args)))
    slide, offset = (*others, *(length, 0)[len(others) :])
    if length <= 0 or slide <= 0:
        call.mismatch("the duration and the slide must be positive", "VALUE_OUT_OF_RANGE")
    if slide > length or abs(offset) >= slide:
        call.mismatch(
            "the slide must be at most the duration, and the start less than the slide",
            "PARAMETER_CONSTRAINT_VIOLATION",
        )
    grid = (Literal(micros, t.LONG) for micros in (length, slide, offset))
    bounds = apply("tumbling window" if slide == length else "sliding windows", call.eval_mode, moment, *grid)
    return TimeWindow(moment, bounds, is_session=False)


@composite(_bind_window, label="window")
def window(
    timeColumn: ColumnOrName, windowDuration: str, slideDuration: str | None = None, startTime: str | None = None
) -> Column:
    """The `start` and `end` of each window that holds the time. A row is repeated for each, and dropped if it has none.

    A window opens every `slideDuration`, counted from `startTime` after the start of 1970 in UTC.
    """
    durations = [windowDuration, slideDuration or windowDuration, startTime or "0 seconds"]
    if not all(duration and isinstance(duration, str) for duration in durations):
        raise PySparkTypeError("The durations of window() must be text, such as '10 minutes'.", "NOT_EXPECTED_TYPE")
    return call("window", timeColumn, *map(as_value, durations))


# Sessions

scalar(
    takes=(ANY, ANY),
    returns=lambda call: _window_type(call.args[0].type),
    duckdb=packed(["$1", "$2"]),
    spark="struct($*)",
    nulls=Nulls.NEVER,
).register("window between")


def _bind_session(call: Invocation) -> Expr:
    moment, gap = _moment(call, (ANY,)), call.args[1]
    if gap.type not in (t.STRING, t.CALENDAR_INTERVAL):
        raise AnalysisException(
            f"The gap of a session must be text such as '10 minutes', but is {t.sql_name(gap.type)}.",
            "_LEGACY_ERROR_TEMP_1040",
        )
    if gap.type == t.STRING:
        gap = apply("interval of text", call.eval_mode, gap)
    end = apply("time_plus", call.eval_mode, moment, gap)
    return TimeWindow(moment, apply("window between", call.eval_mode, moment, end), is_session=True)


@composite(_bind_session, label="session_window")
def session_window(timeColumn: ColumnOrName, gapDuration: Column | str) -> Column:
    """As a key, the `start` and `end` of a run of rows with the same other keys and no gap longer than this."""
    if not isinstance(gapDuration, Column | str):
        raise PySparkTypeError("The gap of session_window() must be text or a Column.", "NOT_EXPECTED_TYPE")
    return call("session_window", timeColumn, as_value(gapDuration))
