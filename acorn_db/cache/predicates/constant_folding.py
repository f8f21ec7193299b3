"""Evaluates the constants that filters compare with, such as `date_sub('2024-03-01', 30)`, so that ranges match.

The back end evaluates them, so each value is the one that the query itself would compute, in any time zone.
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence

from acorn_db.backends.protocol import Executor
from acorn_db.cache.predicates.intervals import logical_operands
from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.python import to_internal
from acorn_db.errors import PySparkException
from acorn_db.ir.expr import Compare, Expr, In, Literal, Trait, rewrite
from acorn_db.ir.plan import ONE_ROW, Plan, Select, operators, transform_up
from acorn_db.ir.walk import memoised
from acorn_db.optimizer.canonicalize import canonical

_ORDERED = t.IntegralType | t.DecimalType | t.DoubleType | t.DateType | t.TimestampType | t.TimestampNTZType


class Constants:
    """Folds the constants in filters, and remembers their values for the session."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._values: weakref.WeakKeyDictionary[Expr, Literal | None] = weakref.WeakKeyDictionary()
        """The value of each constant. None if it raises: it then stays in the query, which may never evaluate it."""

    def folded(self, plan: Plan) -> Plan:
        """`plan` with a literal in place of each constant expression that a filter compares with."""
        selects = (operator for operator in operators(plan) if isinstance(operator, Select))
        predicates = (predicate for select in selects for predicate in select.predicates)
        found = dict.fromkeys(
            constant
            for predicate in predicates
            for constant in memoised(predicate, logical_operands, _compared_constants)
        )
        if not found:
            return plan
        if new := [constant for constant in found if constant not in self._values]:
            self._values.update(zip(new, self._evaluated(new), strict=True))
        return canonical(transform_up(plan, self._with_literals))

    def _with_literals(self, operator: Plan) -> Plan:
        """`operator` with the known values in place of the constants in its predicates."""
        if not isinstance(operator, Select):
            return operator
        return operator.replace(predicates=rewrite(operator.predicates, self._values.get))

    def _evaluated(self, constants: Sequence[Expr]) -> Sequence[Literal | None]:
        """The values of `constants`, computed by one statement. All are None if that statement fails."""
        try:
            row = self._executor.collect(ONE_ROW.replace(outputs=tuple(constants)))
        except PySparkException:
            return [None] * len(constants)
        return [Literal(to_internal(row.column(at), c.type)[0], c.type) for at, c in enumerate(constants)]


def _compared_constants(predicate: Expr, below: list[tuple[Expr, ...]]) -> tuple[Expr, ...]:
    """The constant expressions that `predicate` compares with, given those of its logical operands."""
    if isinstance(predicate, Compare | In):
        return tuple(filter(_is_constant, predicate.children))
    return tuple(constant for constants in below for constant in constants)


def _is_constant(expr: Expr) -> bool:
    """Whether `expr` is worth folding: it reads no row, is not yet a literal, and its type has ranges."""
    if isinstance(expr, Literal) or expr.columns or expr.variables or expr.traits & ~Trait.FALLIBLE:
        return False
    return isinstance(expr.type, _ORDERED) or expr.type == t.STRING
