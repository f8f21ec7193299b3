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
    """Add the operators that give each row its time window, if the step `called` for one.

    Returns the new plan, and `keys` and `exprs` rewritten over it.
    """
    window = called.expr if called else None
    if not isinstance(window, TimeWindow):
        return plan, keys, exprs
    bounds = window.bounds
    if window.is_session:
        plan = keep_rows(plan, Compare("<", GetField(bounds, 0), GetField(bounds, 1)))
        others = [key for key in keys if window not in subexpressions([key])]
        if len(others) < len(keys):
            plan, (bounds,) = extract_windows(plan, [_session_bounds(bounds, tuple(others))])
    elif isinstance(bounds.type, t.ArrayType):
        plan = Generate(plan, (bounds,), outer=False)
        bounds = plan.columns[-1]
    else:
        plan = keep_rows(plan, Not(IsNull(window.moment)))
    computed: dict[Expr, Expr] = {window: bounds}
    return plan, rewrite(keys, computed.get), rewrite(exprs, computed.get)


def _session_bounds(bounds: Expr, keys: tuple[Expr, ...]) -> Expr:
    """The bounds of each row's session. A row starts a session if all earlier windows end before its own starts."""
    start, end = GetField(bounds, 0), GetField(bounds, 1)
    # The frames are ranges, so that rows with the same time get the same session whatever their order.
    by_start = (SortKey(apply("unix_micros", _UTC, cast(start, t.TIMESTAMP, _UTC)), True, True),)
    latest_end = Over(_greatest(end), keys, by_start, WindowFrame(False, None, -1))
    start_if_new = Case((Compare("<=", start, latest_end),), (Literal(None, start.type),), start)
    session_start = Over(_greatest(start_if_new), keys, by_start, WindowFrame(False, None, 0))
    session_end = Over(_greatest(end), (*keys, session_start), (), WindowFrame(True, None, None))
    return apply("window between", _UTC, session_start, session_end)


def _greatest(value: Expr) -> AggregateCall:
    measure = apply("max", _UTC, value)
    assert isinstance(measure, AggregateCall)
    return measure
