"""Gives `current_database()` its value, which in Spark is that at the action, not that when the step was built."""

from __future__ import annotations

from acorn_db.datatypes import classes as t
from acorn_db.functions.core.session import OF_DATABASE
from acorn_db.ir.expr import Call, Expr, Literal, Trait, rewrite, subexpressions
from acorn_db.ir.plan import Plan, operators


def with_database(root: Plan, database: str) -> Plan:
    def answer(expr: Expr) -> Expr | None:
        return Literal(database, t.STRING) if _is_call(expr) else None

    done: dict[Plan, Plan] = {}
    for operator in operators(root, Trait.UNREPEATABLE):
        plan = operator.with_children(lambda child: done.get(child, child))
        if any(map(_is_call, subexpressions(plan.expressions, Trait.UNREPEATABLE))):
            plan = plan.with_expressions(rewrite(plan.expressions, answer))
        done[operator] = plan
    return done.get(root, root)


def _is_call(expr: Expr) -> bool:
    return isinstance(expr, Call) and expr.name in OF_DATABASE
