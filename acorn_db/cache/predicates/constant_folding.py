"""Works out the constants that filters compare with, such as `date_sub('2024-03-01', 30)`, so that ranges match.

The back end does it, and so the value is the one that the query itself would have met, in any time zone.
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence

from acorn_db.backends.protocol import Executor
from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.python import to_internal
from acorn_db.errors import PySparkException
from acorn_db.ir.expr import And, Compare, Expr, In, Literal, Not, Or, Trait, rewrite
from acorn_db.ir.plan import ONE_ROW, Plan, Select, operators
from acorn_db.ir.walk import memoised
from acorn_db.optimizer.canonicalize import canonical

_ORDERED = t.IntegralType | t.DecimalType | t.DoubleType | t.DateType | t.TimestampType | t.TimestampNTZType


class Constants:
    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._values: weakref.WeakKeyDictionary[Expr, Literal | None] = weakref.WeakKeyDictionary()
        """None for one that raises, which is left for the query to meet or not."""

    def folded(self, plan: Plan) -> Plan:
        bottom_up = list(operators(plan))
        tests = (test for operator in bottom_up if isinstance(operator, Select) for test in operator.predicates)
        found = dict.fromkeys(constant for test in tests for constant in memoised(test, _connected, _compared_with))
        if not found:
            return plan
        if new := [constant for constant in found if constant not in self._values]:
            self._values.update(zip(new, self._evaluated(new), strict=True))
        done: dict[Plan, Plan] = {}
        for operator in bottom_up:
            changed = operator.with_children(done.__getitem__)
            if isinstance(changed, Select):
                changed = changed.replace(predicates=rewrite(changed.predicates, self._values.get))
            done[operator] = changed
        return canonical(done[plan])

    def _evaluated(self, constants: Sequence[Expr]) -> Sequence[Literal | None]:
        try:
            row = self._executor.collect(ONE_ROW.replace(outputs=tuple(constants)))
        except PySparkException:
            return [None] * len(constants)
        return [Literal(to_internal(row.column(at), c.type)[0], c.type) for at, c in enumerate(constants)]


def _connected(test: Expr) -> Sequence[Expr]:
    return test.children if isinstance(test, And | Or | Not) else ()


def _compared_with(test: Expr, below: list[tuple[Expr, ...]]) -> tuple[Expr, ...]:
    if isinstance(test, Compare | In):
        return tuple(filter(_is_constant, test.children))
    return tuple(constant for constants in below for constant in constants)


def _is_constant(expr: Expr) -> bool:
    if isinstance(expr, Literal) or expr.columns or expr.variables or expr.traits & ~Trait.FALLIBLE:
        return False
    return isinstance(expr.type, _ORDERED) or expr.type == t.STRING
