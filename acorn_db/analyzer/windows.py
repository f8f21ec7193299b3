"""Analyses window functions and their frames by Spark's rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from acorn_db.analyzer.python_udfs import once_per_partition
from acorn_db.analyzer.scope import Typed
from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException, ArithmeticException, ParseException, unsupported
from acorn_db.functions.common.coercion import cast, folded
from acorn_db.functions.registry import DEFINITIONS, apply
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import (
    AggregateCall,
    EvalMode,
    Expr,
    Literal,
    Over,
    SortKey,
    Trait,
    WindowFrame,
    rewrite,
    subexpressions,
)
from acorn_db.ir.plan import Plan, Window
from acorn_db.sqlgen.time_zones import fixed_offset

_DAY = 86_400_000_000
_WHOLE_PARTITION = WindowFrame(True, None, None)
_UP_TO_PEERS = WindowFrame(False, None, 0)
_UP_TO_ROW = WindowFrame(True, None, 0)


def over(
    function: Typed, partition: Sequence[Expr], order: Sequence[SortKey], frame: WindowFrame | None
) -> tuple[Expr, WindowFrame]:
    """Apply `function` over a window. Returns the expression, and the frame to show in its generated name."""
    measures = [e for e in subexpressions([function.expr], Trait.AGGREGATE) if isinstance(e, AggregateCall)]
    if not measures:
        raise AnalysisException(f'"{function.label}" is no window function.', "UNSUPPORTED_EXPR_FOR_WINDOW")
    if measures[-1].distinct:
        raise AnalysisException(
            f'"{function.label}" cannot be DISTINCT over a window. Try size(collect_set(...)).',
            "DISTINCT_WINDOW_FUNCTION_UNSUPPORTED",
        )
    definition = DEFINITIONS.get(measures[-1].name)
    if definition and definition.needs_window and not definition.accepts_frame:
        shown = _own_frame(function, measures[-1], order, frame)
        frame = None
    elif frame:
        shown = frame = _checked(frame, order)
    else:
        shown = frame = _UP_TO_PEERS if order else _WHOLE_PARTITION
    (expr,) = rewrite(
        [function.expr],
        lambda e: Over(e, tuple(partition), tuple(order), frame) if isinstance(e, AggregateCall) else None,
    )
    return expr, shown


def _own_frame(
    function: Typed, measure: AggregateCall, order: Sequence[SortKey], given: WindowFrame | None
) -> WindowFrame:
    """The fixed frame of a function such as `rank` or `lag`. Raises if a different one is `given`."""
    if not order:
        raise AnalysisException(
            f'"{function.label}" needs an ordered window: add orderBy().', "WINDOW_FUNCTION_FRAME_NOT_ORDERED"
        )
    own = _UP_TO_PEERS if measure.name == "cume_dist" else _UP_TO_ROW
    if measure.name in ("lag", "lead"):
        distance = measure.args[1].value if len(measure.args) > 1 and isinstance(measure.args[1], Literal) else 1
        offset = -distance if measure.name == "lag" else distance
        own = WindowFrame(True, offset, offset)
    if given not in (None, own):
        raise AnalysisException(
            f'"{function.label}" has a frame of its own: leave out rowsBetween() and rangeBetween().',
            "_LEGACY_ERROR_TEMP_1035" if measure.name in ("lag", "lead") else "_LEGACY_ERROR_TEMP_1036",
        )
    return own


def _bad_frame(problem: str, kind: str) -> AnalysisException:
    return AnalysisException(f"The window frame {problem}.", f"DATATYPE_MISMATCH.{kind}")


def _checked(frame: WindowFrame, order: Sequence[SortKey]) -> WindowFrame:
    """Return `frame` if it is valid for the sort keys `order`, and raise otherwise."""
    if frame.start is not None and frame.end is not None and frame.start > frame.end:
        raise _bad_frame("starts after it ends", "SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON")
    if frame.by_rows or (frame.start, frame.end) == (None, None):
        return frame
    if not order:
        raise _bad_frame("is a range, which needs an order", "RANGE_FRAME_WITHOUT_ORDER")
    if frame.start or frame.end:
        if len(order) > 1:
            raise _bad_frame("is a range of values, which needs a single sort key", "RANGE_FRAME_MULTI_ORDER")
        if order[0].type == t.DATE:
            raise _bad_frame("counts days, which takes an int in SQL. Sort by unix_date()", "RANGE_FRAME_INVALID_TYPE")
        if not isinstance(order[0].type, t.NumericType):
            raise _bad_frame("is a range of values, which needs a numeric sort key", "RANGE_FRAME_INVALID_TYPE")
        _check_fit(order[0].type, frame)
    return frame


def _check_fit(key_type: t.DataType, frame: WindowFrame) -> None:
    """Raise if a bound of a range does not fit the sort key's type.

    Spark casts the bounds to that type, whereas DuckDB would widen the key.
    """
    if isinstance(key_type, t.IntegralType):
        highest = 2 ** (key_type.bits - 1) - 1
        lowest, condition = -highest - 1, "CAST_OVERFLOW"
    elif isinstance(key_type, t.DecimalType):
        highest = 10 ** (key_type.precision - key_type.scale) - 1
        lowest, condition = -highest, "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION"
    else:
        return
    for offset in (frame.start, frame.end):
        if offset is not None and not lowest <= offset <= highest:
            raise ArithmeticException(
                f'The bound {offset} of a window does not fit its sort key, a "{t.sql_name(key_type)}".'
                " Cast the key to a wider type.",
                condition,
            )


def frame_of(
    bounds: s.Bounds, resolve: Callable[[s.Syntax], Typed], order: list[SortKey], eval_mode: EvalMode
) -> tuple[list[SortKey], WindowFrame, str]:
    """Resolve a frame written in SQL. Returns the sort keys, the frame, and its text for a generated name.

    A date or a time among the keys is converted to the unit in which the frame's offsets count.
    """
    offsets: list[int | None] = []
    labels, units = [], []
    for bound, open_side in ((bounds.start, "PRECEDING"), (bounds.end, "FOLLOWING")):
        if bound.distance is not None:
            distance = resolve(bound.distance)
            offsets.append(_distance(distance, bounds.by_rows) * (-1 if bound.side == "PRECEDING" else 1))
            labels.append(f"{distance.label} {bound.side}")
            units.append(distance.expr.type)
        elif bound.side in ("CURRENT ROW", open_side):
            offsets.append(None if bound.side == open_side else 0)
            labels.append(f"UNBOUNDED {open_side}" if bound.side == open_side else bound.side)
        else:
            raise _bad_frame("starts after it ends", "SPECIFIED_WINDOW_FRAME_INVALID_BOUND")
    timed = [isinstance(unit, t.DayTimeIntervalType) for unit in units]
    if not bounds.by_rows and set(units) == {t.INT} and [key.type for key in order] == [t.DATE]:
        order = [order[0].replace(child=apply("unix_date", EvalMode(), order[0].child))]
    if any(timed) and len(order) == 1:
        if not all(timed) or not isinstance(order[0].type, t.DatetimeType):
            raise _bad_frame("has an interval, which needs a date or a time to sort by", "RANGE_FRAME_INVALID_TYPE")
        order = [order[0].replace(child=_microseconds(order[0].child, offsets, eval_mode))]
    unit = "ROWS" if bounds.by_rows else "RANGE"
    return order, WindowFrame(bounds.by_rows, *offsets), f"{unit} BETWEEN {labels[0]} AND {labels[1]}"


def _distance(distance: Typed, by_rows: bool) -> int:
    """The constant before PRECEDING or FOLLOWING, as a whole number. An interval is in microseconds."""
    value = folded(distance.expr)
    if value.columns:
        raise ParseException(f'The frame\'s bound "{distance.label}" must be a constant.', "INVALID_SQL_SYNTAX")
    if by_rows and value.type != t.INT:
        raise _bad_frame("counts rows, which takes an int", "SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE")
    countable = isinstance(value.type, t.IntegralType | t.DayTimeIntervalType)
    if not isinstance(value, Literal) or not countable or value.value is None:
        raise unsupported(f'"{distance.label}" as a bound of a frame', "Use a whole number, or days and smaller units.")
    return int(value.value)


def _microseconds(moment: Expr, offsets: Sequence[int | None], eval_mode: EvalMode) -> Expr:
    """A date or a time as microseconds. Raises for offsets of a day or more in a zone whose days vary in length."""
    days_vary = moment.type == t.TIMESTAMP and fixed_offset(eval_mode.zone) is None
    if days_vary and any(abs(offset or 0) >= _DAY for offset in offsets):
        raise unsupported(f"a frame of days over timestamps in {eval_mode.zone}", "Sort by unix_timestamp() instead.")
    return apply("unix_micros", EvalMode(), cast(moment, t.TIMESTAMP, EvalMode()))


def extract_windows(plan: Plan, exprs: Sequence[Expr]) -> tuple[Plan, Sequence[Expr]]:
    """Compute the window functions of `exprs` in operators over `plan`, innermost first."""
    plan, exprs = once_per_partition(plan, exprs)
    while functions := tuple(
        expr
        for expr in subexpressions(exprs, Trait.WINDOW)
        if isinstance(expr, Over) and not any(child.traits & Trait.WINDOW for child in expr.children)
    ):
        plan = Window(plan, functions)
        computed: dict[Expr, Expr] = dict(zip(functions, plan.columns[-len(functions) :], strict=True))
        exprs = rewrite(exprs, computed.get)
    return plan, exprs
