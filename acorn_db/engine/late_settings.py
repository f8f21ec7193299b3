"""Applies the settings that Spark reads when an action runs. All others are bound when a step is built."""

from __future__ import annotations

from dataclasses import replace

from acorn_db.engine.settings import CORRUPT_COLUMN, JSON_OMITS_NULLS, REPEATED_KEYS, Settings
from acorn_db.formats.options import Options
from acorn_db.functions.semistructured.common import rebound_options
from acorn_db.ir.expr import Call, Dialect, Expr, subexpressions
from acorn_db.ir.plan import Plan, operators, replace_operators
from acorn_db.sources.files import action_settings

_OF_EXPRESSIONS = frozenset([REPEATED_KEYS, CORRUPT_COLUMN, JSON_OMITS_NULLS])


def with_late_settings(plan: Plan, settings: Settings) -> Plan:
    if plan.scans:
        session, dialect = Options(settings.given()), settings.dialect
        scans = {scan: action_settings.under(scan, session, dialect) for scan in plan.scans}
        changed: dict[Plan, Plan] = {before: after for before, after in scans.items() if after is not before}
        if changed:
            plan = replace_operators(plan, changed.get)
    if _OF_EXPRESSIONS.isdisjoint(settings.changed):
        return plan
    return _with_calls_under(plan, settings.dialect)


def _with_calls_under(root: Plan, dialect: Dialect) -> Plan:
    plans: dict[Plan, Plan] = {}
    exprs: dict[Expr, Expr] = {}
    for operator in operators(root):
        plan = operator.with_children(plans.__getitem__)
        for expr in subexpressions(plan.expressions):
            if expr not in exprs:
                exprs[expr] = _under(expr.mapped(Expr, exprs.__getitem__), dialect)
        plans[operator] = plan.with_expressions(exprs[expr] for expr in plan.expressions)
    return plans[root]


def _under(expr: Expr, dialect: Dialect) -> Expr:
    if not isinstance(expr, Call):
        return expr
    args = tuple(rebound_options(arg, dialect) for arg in expr.args)
    return expr.but(args=args, dialect=replace(expr.dialect, last_key_wins=dialect.last_key_wins))
