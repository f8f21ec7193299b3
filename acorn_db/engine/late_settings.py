"""Applies the settings that Spark reads when an action runs. All others are bound when a step is built."""

from __future__ import annotations

from dataclasses import replace

from acorn_db.engine.settings import CORRUPT_COLUMN, JSON_OMITS_NULLS, REPEATED_KEYS, Settings
from acorn_db.formats.options import Options
from acorn_db.functions.semistructured.common import rebound_options
from acorn_db.ir.expr import Call, EvalMode, Expr, subexpressions
from acorn_db.ir.plan import Plan, replace_operators, transform_up
from acorn_db.sources.files import action_settings

_OF_EXPRESSIONS = frozenset([REPEATED_KEYS, CORRUPT_COLUMN, JSON_OMITS_NULLS])


def with_late_settings(plan: Plan, settings: Settings) -> Plan:
    """`plan` with its scans and calls under the settings that the session has now."""
    if plan.scans:
        session, eval_mode = Options(settings.given()), settings.eval_mode
        scans = {scan: action_settings.under(scan, session, eval_mode) for scan in plan.scans}
        changed: dict[Plan, Plan] = {before: after for before, after in scans.items() if after is not before}
        if changed:
            plan = replace_operators(plan, changed.get)
    if _OF_EXPRESSIONS.isdisjoint(settings.changed):
        return plan
    return _with_calls_under(plan, settings.eval_mode)


def _with_calls_under(root: Plan, eval_mode: EvalMode) -> Plan:
    """`root` with each call bound to the parts of `eval_mode` that Spark reads late."""
    exprs: dict[Expr, Expr] = {}

    def rebound(plan: Plan) -> Plan:
        for expr in subexpressions(plan.expressions):
            if expr not in exprs:
                exprs[expr] = _under(expr.mapped(Expr, exprs.__getitem__), eval_mode)
        return plan.with_expressions(exprs[expr] for expr in plan.expressions)

    return transform_up(root, rebound)


def _under(expr: Expr, eval_mode: EvalMode) -> Expr:
    if not isinstance(expr, Call):
        return expr
    args = tuple(rebound_options(arg, eval_mode) for arg in expr.args)
    return expr.replace(args=args, eval_mode=replace(expr.eval_mode, last_key_wins=eval_mode.last_key_wins))
