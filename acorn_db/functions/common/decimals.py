"""Exact decimal arithmetic: Spark's result types, and SQL wherever 38 digits are enough to compute them."""

from __future__ import annotations

import operator
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

from acorn_db.datatypes.classes import DecimalType, sql_name
from acorn_db.errors import ArithmeticException
from acorn_db.functions.common.cast_rules import holds, whole_digits
from acorn_db.sqlgen.duckdb import let, type_name

MOST_DIGITS = 38
_DIGITS_IN_64_BITS = 18


def exact_type(op: str, a: DecimalType, b: DecimalType) -> DecimalType:
    """The type of `a op b` if precision had no limit."""
    scale = max(a.scale, b.scale)
    match op:
        case "+" | "-":
            whole = max(whole_digits(a), whole_digits(b)) + 1
        case "*":
            whole, scale = whole_digits(a) + whole_digits(b) + 1, a.scale + b.scale
        case "/":
            whole, scale = whole_digits(a) + b.scale, max(6, a.scale + b.precision + 1)
        case _:
            whole = min(whole_digits(a), whole_digits(b))
    return DecimalType(whole + scale, scale)


def result_type(op: str, a: DecimalType, b: DecimalType) -> DecimalType:
    """Spark's type for `a op b`. Beyond 38 digits it drops places after the point, but keeps six of them."""
    exact = exact_type(op, a, b)
    if exact.precision <= MOST_DIGITS:
        return exact
    return DecimalType(MOST_DIGITS, max(MOST_DIGITS - whole_digits(exact), min(exact.scale, 6)))


def can_overflow(op: str, a: DecimalType, b: DecimalType) -> bool:
    """Whether the result type of `a op b` is too narrow for some operands."""
    return whole_digits(result_type(op, a, b)) < whole_digits(exact_type(op, a, b))


def unscaled(sql: str, source: DecimalType) -> str:
    """SQL for the digits of a decimal without its point, as a HUGEINT."""
    if source.scale == 0:
        return f"CAST({sql} AS HUGEINT)"
    if source.precision + source.scale <= _DIGITS_IN_64_BITS:
        power = f"CAST({10**source.scale} AS DECIMAL({source.scale + 1},0))"
        return f"CAST(CAST({sql} * {power} AS BIGINT) AS HUGEINT)"
    if source.precision + source.scale >= MOST_DIGITS:
        return f"CAST(replace(CAST({sql} AS VARCHAR), '.', '') AS HUGEINT)"
    return f"CAST(CAST({sql} AS DECIMAL(38,{source.scale})) * CAST({10**source.scale} AS DECIMAL(38,0)) AS HUGEINT)"


def scaled(digits: str, target: DecimalType) -> str:
    """SQL for the decimal with the given digits: the inverse of `unscaled`."""
    unit = f"CAST('{Decimal(1).scaleb(-target.scale):f}' AS DECIMAL({max(target.scale, 1)},{target.scale}))"
    return f"CAST(CAST({digits} AS DECIMAL(38,0)) * {unit} AS {type_name(target)})"


def rounded_quotient(dividend: str, divisor: str) -> str:
    """SQL for the integer nearest to a quotient, with halves rounded away from zero.

    Both operands are repeated, and have at most 38 digits.
    """
    return f"(({dividend} + sign({dividend}) * (abs({divisor}) >> 1)) // {divisor})"


def sql_form(op: str, a: DecimalType, b: DecimalType) -> str | None:
    """The template of `$1 op $2`, or None if DuckDB cannot compute it.

    The divisor must not be zero. The SQL raises if the result overflows.
    """
    exact, result = exact_type(op, a, b), result_type(op, a, b)
    if op == "/":
        return _quotient(a, b, result)
    if op == "*":
        if exact.precision > MOST_DIGITS + 1 and exact.scale != result.scale:
            return None
        # DuckDB keeps the product of two 64-bit decimals in 64 bits, even if it may not fit.
        stays_narrow = max(a.precision, b.precision) <= _DIGITS_IN_64_BITS < a.precision + b.precision
        left = f"CAST($1 AS DECIMAL({_DIGITS_IN_64_BITS + 1},{a.scale}))" if stays_narrow else "$1"
        return f"CAST({left} * $2 AS {type_name(result)})"
    whole = max(whole_digits(a), whole_digits(b))
    if op in ("+", "-"):
        whole += 1
    working = DecimalType(min(whole + exact.scale, MOST_DIGITS), exact.scale)
    if not (holds(working, a) and holds(working, b)) or (whole_digits(working) < whole and working != result):
        return _split_sum(op, a, b, result) if op in ("+", "-") else None
    left, right = (f"CAST(${n} AS {type_name(working)})" for n in (1, 2))
    if op == "pmod":
        rest = f"({left} % {right})"
        return (
            f"CAST(CASE WHEN {rest} < 0 AND {right} > 0 THEN {rest} + {right} ELSE {rest} END AS {type_name(result)})"
        )
    return f"CAST({left} {op} {right} AS {type_name(result)})"


def _split_sum(op: str, a: DecimalType, b: DecimalType, result: DecimalType) -> str | None:
    """The template of a sum or difference of over 38 digits, or None if the fractions are too long.

    Whole parts and fractions are added separately, and only the fraction is rounded.
    """
    scale = max(a.scale, b.scale)
    if scale > MOST_DIGITS - 2:
        return None
    wholes = f" {op} ".join(f"CAST(trunc(${n}) AS DECIMAL(38,0))" for n in (1, 2))
    fractions = f" {op} ".join(f"CAST(${n} - trunc(${n}) AS DECIMAL({scale + 1},{scale}))" for n in (1, 2))
    # A half is rounded away from zero, so the fraction must have the sign of the whole sum.
    carry = f"CAST(CASE WHEN abs({wholes}) < 2 THEN {wholes} ELSE sign({wholes}) * 2 END AS DECIMAL(1,0))"
    return let(
        carry,
        lambda carry: (
            f"CAST(CAST({wholes} - {carry} AS {type_name(result)})"
            f" + CAST({carry} + {fractions} AS DECIMAL({result.scale + 1},{result.scale})) AS {type_name(result)})"
        ),
        "lent",
    )


def _quotient(a: DecimalType, b: DecimalType, result: DecimalType) -> str | None:
    """The template of `$1 / $2` on unscaled integers, or None if that needs more than 38 digits."""
    shift = result.scale - a.scale + b.scale
    if shift < 0:
        return None
    if a.precision + shift <= MOST_DIGITS:
        digits = rounded_quotient(f"(n * {10**shift})", "d")
    elif b.precision + shift <= MOST_DIGITS:
        digits = f"n // d * {10**shift} + {rounded_quotient(f'(n % d * {10**shift})', 'd')}"
    else:
        return None
    return scaled(f"invoke(lambda n, d: {digits}, {unscaled('$1', a)}, {unscaled('$2', b)})", result)


def _remainder(a: Fraction, b: Fraction) -> Fraction:
    return a - int(a / b) * b


_OPERATIONS: dict[str, Callable[[Fraction, Fraction], Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": _remainder,
    "pmod": lambda a, b: a % b if b > 0 else _remainder(a, b),
    "div": lambda a, b: Fraction(int(a / b)),
}


def computed(op: str, a: Decimal, b: Decimal, result: DecimalType, raises: bool) -> Decimal | None:
    """Compute `a op b` exactly in Python, and round it to `result`.

    An overflow raises if `raises`, or else gives None.
    """
    exact = _OPERATIONS[op](Fraction(a), Fraction(b))
    digits = int(abs(exact) * 10**result.scale + Fraction(1, 2))
    if digits < 10**result.precision:
        return Decimal(f"{-digits if exact < 0 else digits}E-{result.scale}")
    if not raises:
        return None
    raise ArithmeticException(
        f"{a} {op} {b} does not fit {sql_name(result)}.", "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION"
    )
