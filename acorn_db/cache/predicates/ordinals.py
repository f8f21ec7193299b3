"""Numbers the values of numeric, date and time types with consecutive integers, their ordinals.

No value lies between two neighbours, so `> 10` is the same as `>= 11`. A bound on a non-decreasing function is also a
bound on its operand: `year(day) >= 2024` is `day >= 2024-01-01`. That bound is found by bisection, which needs no
algebra and so is exact for doubles too.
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

OrdinalMap = Callable[[int], int]
"""A non-decreasing function, from the ordinal of an operand to the ordinal of the result."""

DAY = 86_400_000_000
"""In microseconds."""
_DIGITS_IN_A_DOUBLE = 15


def ordinal(value: Any, data_type: t.DataType) -> int:
    """The position of `value` among the values of its type. 0.0 and -0.0 share one, and NaN has the last."""
    if isinstance(data_type, t.DecimalType):
        return int(Fraction(value) * 10**data_type.scale)
    if isinstance(data_type, t.FractionalType):
        key = float_key(value)
        return key + 1 if key < 0 else key
    return int(value)


def _double(position: int) -> float:
    """The double that has this ordinal."""
    return key_float(position - 1 if position < 0 else position)


def _of_double(value: float) -> int:
    """The ordinal of a double."""
    return ordinal(value, t.DOUBLE)


def extremes(data_type: t.DataType) -> tuple[int, int]:
    """The least and the greatest ordinal of a type."""
    match data_type:
        case t.DecimalType():
            return 1 - 10**data_type.precision, 10**data_type.precision - 1
        case t.FractionalType():
            return _of_double(-math.inf), _of_double(math.nan)
        case t.BooleanType():
            return 0, 1
        case t.IntegralType():
            return t.int_range(data_type)
        case t.DateType():
            return t.int_range(t.INT)
    return t.int_range(t.LONG)


def first_reaching(target: int, mapping: OrdinalMap, operand_type: t.DataType) -> int:
    """The least ordinal that `mapping` takes to `target` or beyond. If there is none, one past the greatest."""
    low, high = extremes(operand_type)
    while low <= high:
        middle = (low + high) // 2
        if mapping(middle) >= target:
            high = middle - 1
        else:
            low = middle + 1
    return low


def monotonic_step(expr: Expr) -> tuple[Expr, OrdinalMap] | None:
    """If `expr` is a non-decreasing function of a direct operand: that operand, and the function on ordinals.

    `expr` is also NULL where the operand is.
    """
    match expr:
        case Cast(child, mode=CastMode.TOTAL, zone=None | "UTC") if mapping := _conversion(child.type, expr.type):
            return child, mapping
        case Call(name) if (rule := DEFINITIONS[name].monotonic) and (monotonic := rule(expr)):
            return monotonic.operand, _on_ordinals(monotonic, expr.type)
    return None


def _on_ordinals(monotonic: Monotonic, result_type: t.DataType) -> OrdinalMap:
    """The function of `monotonic`, from the ordinal of its operand to that of its result."""
    if monotonic.operand.type == t.DOUBLE:
        return lambda position: ordinal(monotonic.compute(_double(position)), result_type)
    return lambda position: ordinal(monotonic.compute(position), result_type)


def monotonic_in(expr: Expr, operand: Expr) -> OrdinalMap | None:
    """`expr` as a non-decreasing function of `operand`, which may be nested at any depth. None if it is not one."""
    if (step := monotonic_step(expr)) is None:
        return None
    inner, outer_step = step
    if inner is operand:
        return outer_step
    if (inner_steps := monotonic_in(inner, operand)) is None:
        return None
    return lambda position: outer_step(inner_steps(position))


def _conversion(source: t.DataType, target: t.DataType) -> OrdinalMap | None:
    """A cast as a function on ordinals, or None if it is not known to keep the order of values."""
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
