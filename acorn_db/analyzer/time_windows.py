"""Turns `window()` and `session_window()` into operators."""

from __future__ import annotations

from collections.abc import Sequence

from acorn_db.analyzer.scope import Typed
from acorn_db.analyzer.windows import extract_windows
from acorn_db.datatypes import classes as t
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.datetime.windows import TimeWindow
from acorn_db.functions.registry import apply
from acorn_db.ir.expr import (
    AggregateCall,
    Case,
    Compare,
    EvalMode,
    Expr,
    GetField,
    IsNull,
    Literal,
    Not,
    Over,
    SortKey,
    WindowFrame,
    rewrite,
    subexpressions,
)
from acorn_db.ir.plan import Generate, Plan, keep_rows

_UTC = EvalMode()


def extract_time_window(
    plan: Plan, called: Typed | None, keys: Sequence[Expr], exprs: Sequence[Expr]
) -> tuple[Plan, Sequence[Expr], Sequence[Expr]]:
    """Give each row of `plan` its window, and restate the grouping keys and other expressions that read it."""
    window = called and called.expr
    if not isinstance(window, TimeWindow):
        return plan, keys, exprs
    bounds = window.bounds
    if window.is_session:
        plan = keep_rows(plan, Compare("<", GetField(bounds, 0), GetField(bounds, 1)))
        others = [key for key in keys if window not in subexpressions([key])]
        if len(others) < len(keys):
            plan, (bounds,) = extract_windows(plan, [_merged(bounds, tuple(others))])
    elif isinstance(bounds.type, t.ArrayType):
        plan = Generate(plan, (bounds,), outer=False)
        bounds = plan.columns[-1]
    else:
        plan = keep_rows(plan, Not(IsNull(window.moment)))
    computed: dict[Expr, Expr] = {window: bounds}
    return plan, rewrite(keys, computed.get), rewrite(exprs, computed.get)


def _merged(bounds: Expr, keys: tuple[Expr, ...]) -> Expr:
    """The session of each row. A row opens one if all earlier rows' windows ended before its own starts."""
    start, end = GetField(bounds, 0), GetField(bounds, 1)
    # Frames of values, so that rows of the same time agree whichever comes first.
    in_time = (SortKey(apply("unix_micros", _UTC, cast(start, t.TIMESTAMP, _UTC)), True, True),)
    reach = Over(_greatest(end), keys, in_time, WindowFrame(False, None, -1))
    opening = Case((Compare("<=", start, reach),), (Literal(None, start.type),), start)
    opened = Over(_greatest(opening), keys, in_time, WindowFrame(False, None, 0))
    closed = Over(_greatest(end), (*keys, opened), (), WindowFrame(True, None, None))
    return apply("window between", _UTC, opened, closed)


def _greatest(value: Expr) -> AggregateCall:
    measure = apply("max", _UTC, value)
    assert isinstance(measure, AggregateCall)
    return measure
