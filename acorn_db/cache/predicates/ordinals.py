"""Numbers, dates and times as consecutive integers, and the functions that keep their order.

Nothing lies between two neighbours, so `> 10` is `>= 11`. And a bound on a function that never decreases is a bound on
its operand, found by bisection: `year(day) >= 2024` is `day >= 2024-01-01`, with no algebra to get wrong for doubles.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.functions.registry import DEFINITIONS, Monotonic
from acorn_db.ir.expr import Call, Cast, CastMode, Expr
from acorn_db.verifier.encoding import float_key, key_float

COUNTABLE = (t.NumericType, t.DateType, t.TimestampType, t.TimestampNTZType, t.BooleanType)

Rising = Callable[[int], int]
"""From the ordinal of an operand to that of the result."""

DAY = 86_400_000_000
_DIGITS_IN_A_DOUBLE = 15


def ordinal(value: Any, data_type: t.DataType) -> int:
    """Both zeros of a double have one ordinal, and NaN has the last."""
    if isinstance(data_type, t.DecimalType):
        return int(Fraction(value) * 10**data_type.scale)
    if isinstance(data_type, t.FractionalType):
        key = float_key(value)
        return key + (key < 0)
    return int(value)


def _double(place: int) -> float:
    return key_float(place - (place < 0))


def _of_double(value: float) -> int:
    return ordinal(value, t.DOUBLE)


def extremes(data_type: t.DataType) -> tuple[int, int]:
    match data_type:
        case t.DecimalType():
            return 1 - 10**data_type.precision, 10**data_type.precision - 1
        case t.FractionalType():
            return _of_double(-math.inf), _of_double(math.nan)
        case t.BooleanType():
            return 0, 1
    return t.int_range(t.INT if data_type == t.DATE else data_type if isinstance(data_type, t.IntegralType) else t.LONG)


def first_reaching(target: int, rising: Rising, operand_type: t.DataType) -> int:
    """The least operand whose result is at least `target`, or one past the greatest."""
    low, high = extremes(operand_type)
    while low <= high:
        middle = (low + high) // 2
        low, high = (low, middle - 1) if rising(middle) >= target else (middle + 1, high)
    return low


def rising_in(expr: Expr) -> tuple[Expr, Rising] | None:
    """The operand with which `expr` never decreases, and without which it is NULL."""
    match expr:
        case Cast(child, mode=CastMode.TOTAL, zone=None | "UTC") if rising := _conversion(child.type, expr.type):
            return child, rising
        case Call(name) if (rule := DEFINITIONS[name].monotonic) and (monotonic := rule(expr)):
            return monotonic.operand, _on_ordinals(monotonic, expr.type)
    return None


def _on_ordinals(monotonic: Monotonic, result_type: t.DataType) -> Rising:
    """The function of `monotonic`, from the ordinal of its operand to that of its result."""
    if monotonic.operand.type == t.DOUBLE:
        return lambda place: ordinal(monotonic.compute(_double(place)), result_type)
    return lambda place: ordinal(monotonic.compute(place), result_type)


def rising_with(expr: Expr, operand: Expr) -> Rising | None:
    """How `expr` rises with an operand at any depth."""
    if (step := rising_in(expr)) is None:
        return None
    inner, outer_step = step
    if inner is operand:
        return outer_step
    rest = rising_with(inner, operand)
    return rest and (lambda place: outer_step(rest(place)))


def _conversion(source: t.DataType, target: t.DataType) -> Rising | None:
    scale = source.scale if isinstance(source, t.DecimalType) else 0
    match source, target:
        case t.IntegralType() | t.DecimalType(), t.DecimalType() if target.scale >= scale:
            factor: int = 10 ** (target.scale - scale)
            return lambda digits: digits * factor
        case t.IntegralType(), t.IntegralType():
            return lambda number: number
        case t.IntegralType(), t.DoubleType():
            return lambda number: _of_double(float(number))
        case t.DecimalType(), t.DoubleType() if source.precision <= _DIGITS_IN_A_DOUBLE:
            return lambda digits: _of_double(float(Decimal(f"{digits}e-{scale}")))
        case t.TimestampType() | t.TimestampNTZType(), t.DateType():
            return lambda micros: micros // DAY
        case t.DateType(), t.TimestampType() | t.TimestampNTZType():
            return lambda days: days * DAY
    return None
