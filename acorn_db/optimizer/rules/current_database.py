"""Gives `current_database()` its value, which in Spark is that at the action, not that when the step was built."""

from __future__ import annotations

from acorn_db.datatypes import classes as t
from acorn_db.functions.core.session import OF_DATABASE
from acorn_db.ir.expr import Call, Expr, Literal, Trait, rewrite, subexpressions
from acorn_db.ir.plan import Plan, transform_up


def with_database(root: Plan, database: str) -> Plan:
    """`root` with the name of `database` in place of each call that asks for it."""

    def answer(expr: Expr) -> Expr | None:
        return Literal(database, t.STRING) if _is_call(expr) else None

    def answered(plan: Plan) -> Plan:
        if any(map(_is_call, subexpressions(plan.expressions, Trait.UNREPEATABLE))):
            return plan.with_expressions(rewrite(plan.expressions, answer))
        return plan

    return transform_up(root, answered, Trait.UNREPEATABLE)


def _is_call(expr: Expr) -> bool:
    return isinstance(expr, Call) and expr.name in OF_DATABASE
