"""The arithmetic operators.

In ANSI mode an invalid result raises an error. Otherwise integers wrap around, and other invalid results are NULL.
"""

from __future__ import annotations

import dataclasses
import math
import operator
from collections.abc import Callable
from decimal import Decimal
from functools import partial

from acorn_db.datatypes import classes as t
from acorn_db.errors import ArithmeticException
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common import decimals
from acorn_db.functions.common.arguments import known
from acorn_db.functions.common.cast_rules import FLOATING, as_decimal
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.common.nested_types import first_type
from acorn_db.functions.common.numeric_types import operands, out_of_range, wrapped
from acorn_db.functions.datetime import arithmetic
from acorn_db.functions.registry import (
    Definition,
    Evaluation,
    InPython,
    Monotonic,
    MonotonicRule,
    composite,
    same_call,
    scalar,
)
from acorn_db.functions.signature import Invocation, Kind, fitted
from acorn_db.ir.expr import Call, CastMode, EvalMode, Expr, Literal, Nulls, Trait
from acorn_db.sqlgen.duckdb import fail, type_name

_FORGIVING = {"try_add": "+", "try_subtract": "-", "try_multiply": "*", "try_divide": "/", "try_mod": "%"}
_ZERO_DIVISOR = {"/": "DIVIDE_BY_ZERO", "div": "DIVIDE_BY_ZERO", "%": "REMAINDER_BY_ZERO", "pmod": "REMAINDER_BY_ZERO"}
_BY_ZERO = "Division by zero. Use try_divide or try_mod to get NULL instead."
_SIGNED = Kind("NUMERIC or INTERVAL", (t.NumericType, t.AnsiIntervalType, t.CalendarIntervalType), t.DOUBLE)


def _meaning(name: str, eval_mode: EvalMode, operand: t.DataType) -> tuple[str, CastMode]:
    """Return the operator that `name` stands for, and the mode that says how it handles an invalid result.

    Intervals never wrap around, even outside ANSI mode.
    """
    if name in _FORGIVING:
        return _FORGIVING[name], CastMode.TRY
    return name, CastMode.ANSI if eval_mode.ansi or isinstance(operand, t.AnsiIntervalType) else CastMode.LEGACY


def _bind(name: str, call: Invocation) -> Expr:
    op = _FORGIVING.get(name, name)
    if (timed := arithmetic.bind(op, call, forgiving=name in _FORGIVING)) is not None:
        return timed
    left, right = _operands(op, call)
    _, mode = _meaning(name, call.eval_mode, left.type)
    result = t.LONG if op == "div" else left.type
    if isinstance(result, t.DecimalType):
        result = decimals.result_type(op, result, as_decimal(right.type))
    gives_null = op in _ZERO_DIVISOR or mode is CastMode.TRY
    gives_null |= mode is CastMode.LEGACY and isinstance(result, t.DecimalType)
    return Call(
        name,
        (left, right),
        result,
        Nulls.STRICT_OR_MORE if gives_null else Nulls.STRICT,
        Trait.FALLIBLE if mode is CastMode.ANSI and (_may_be_zero(op, right) or _can_overflow(op, left, right)) else 0,
        EvalMode(call.eval_mode.ansi),
    )


def _operands(op: str, call: Invocation) -> tuple[Expr, ...]:
    if op == "div":
        args = operands(call, (t.IntegralType, t.DecimalType, t.AnsiIntervalType), t.LONG)
        return tuple(cast(a, t.LONG, call.eval_mode) if isinstance(a.type, t.IntegralType) else a for a in args)
    args = operands(call, _SIGNED.classes if op in ("+", "-") else (t.NumericType,), t.DOUBLE)
    if op != "/" or isinstance(args[0].type, t.DecimalType):
        return args
    # Numbers go straight to DOUBLE, not by way of their common type.
    sides = [old if isinstance(old.type, t.NumericType) else new for old, new in zip(call.args, args, strict=True)]
    return tuple(cast(side, t.DOUBLE, call.eval_mode) for side in sides)


def _may_be_zero(op: str, divisor: Expr) -> bool:
    return op in _ZERO_DIVISOR and not known(divisor)


def _can_overflow(op: str, left: Expr, right: Expr) -> bool:
    if isinstance(left.type, FLOATING) or op == "%":
        return False
    if not isinstance(left.type, t.DecimalType):
        return known(right) in (None, -1) if op == "div" else op != "pmod"
    divisor = as_decimal(right.type)
    if op == "div":
        return left.type.precision - left.type.scale + divisor.scale > 18
    if op == "pmod":
        return divisor.precision - divisor.scale > left.type.precision - left.type.scale
    return decimals.can_overflow(op, left.type, divisor)


def _form(call: Call) -> str | InPython:
    left, right = call.args
    op, mode = _meaning(call.name, call.eval_mode, left.type)
    if isinstance(left.type, t.DecimalType):
        sql = _decimal_form(op, mode, call)
        if sql is None:
            return InPython(partial(_in_python, op, mode, call.type))
    elif isinstance(left.type, (*FLOATING, t.CalendarIntervalType)):
        sql = _positive_remainder("($1 % $2)") if op == "pmod" else f"($1 {op} $2)"
    else:
        sql = _integer_form(op, mode, call)
    if not _may_be_zero(op, right):
        return sql
    if mode is CastMode.ANSI:
        return f"CASE WHEN $2 = 0 AND $1 IS NOT NULL THEN {fail(_ZERO_DIVISOR[op], _BY_ZERO)} ELSE {sql} END"
    return f"CASE WHEN $2 <> 0 THEN {sql} END"


def _positive_remainder(remainder: str) -> str:
    return f"CASE WHEN {remainder} < 0 THEN ({remainder} + $2) % $2 ELSE {remainder} END"


def _integer_form(op: str, mode: CastMode, call: Call) -> str:
    stored = arithmetic.stored_as(call.type)
    if op in ("%", "pmod"):
        # DuckDB overflows on the least integer modulo -1.
        is_safe = known(call.args[1]) not in (None, -1)
        rest = "($1 % $2)" if is_safe else f"($1 % CASE WHEN $2 = -1 THEN CAST(1 AS {type_name(stored)}) ELSE $2 END)"
        return rest if op == "%" else f"CASE WHEN {rest} < 0 AND $2 > 0 THEN {rest} + $2 ELSE {rest} END"
    symbol = "//" if op == "div" else op
    wide = f"(CAST($1 AS {'HUGEINT' if stored == t.LONG else 'BIGINT'}) {symbol} $2)"
    if mode is CastMode.LEGACY:
        return wrapped(wide, stored)
    narrowed = f"TRY_CAST({wide} AS {type_name(stored)})"
    if mode is CastMode.TRY:
        return narrowed
    if stored in (t.BYTE, t.SHORT):
        message = f"{{}} {op} {{}} does not fit {t.sql_name(stored)}."
        return _or_else(narrowed, fail("BINARY_ARITHMETIC_OVERFLOW", message, "$1", "$2"))
    return "(CAST($1 AS BIGINT) // $2)" if op == "div" else f"($1 {op} $2)"


def _or_else(attempt: str, failure: str) -> str:
    return f"CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN coalesce({attempt}, {failure}) END"


def _decimal_form(op: str, mode: CastMode, call: Call) -> str | None:
    a, b = (as_decimal(arg.type) for arg in call.args)
    if op == "div":
        return None
    sql = decimals.sql_form(op, a, b)
    if sql is None or not _can_overflow(op, *call.args):
        return sql
    if op == "*" and mode is CastMode.ANSI and decimals.exact_type(op, a, b).scale == as_decimal(call.type).scale:
        return sql  # here DuckDB's own check matches Spark's
    # Operands that are named twice are computed outside try(), so it cannot hide their own errors.
    return _or_else(f"try({sql})", out_of_range(call.type) if mode is CastMode.ANSI else "NULL")


def _in_python(op: str, mode: CastMode, result: t.DataType, a: Decimal | None, b: Decimal | None) -> object:
    raises = mode is CastMode.ANSI
    if a is None or b is None:
        return None
    if b == 0 and op in _ZERO_DIVISOR:
        if raises:
            raise ArithmeticException(_BY_ZERO, _ZERO_DIVISOR[op])
        return None
    if isinstance(result, t.DecimalType):
        return decimals.computed(op, a, b, result, raises)
    quotient = decimals.computed(op, a, b, t.DecimalType(decimals.MOST_DIGITS, 0), raises)
    return None if quotient is None else (int(quotient) + 2**63) % 2**64 - 2**63


def _monotonic_in_doubles(compute: Callable[[float, float], float], constant_above: float) -> MonotonicRule:
    """The `monotonic` rule of an operator on a double and a finite constant that exceeds `constant_above`."""

    def rule(call: Call) -> Monotonic | None:
        match call:
            case Call(_, (number, Literal(float() as constant)), t.DoubleType()):
                if number.type == t.DOUBLE and constant_above < constant < math.inf:
                    return Monotonic(number, lambda value: compute(value, constant))
        return None

    return rule


def _operator(
    name: str,
    *aliases: str,
    evaluation: Evaluation = Evaluation.IN_ORDER,
    monotonic: MonotonicRule | None = None,
    python_operations: tuple[str, ...] = (),
) -> Definition:
    def label(call: Invocation) -> str:
        left, right = call.labels
        if call.name in ("pmod", "mod", *_FORGIVING):
            return f"{call.name}({left}, {right})"
        return arithmetic.label(name, call) or f"({left} {name} {right})"

    spark = f"$1 {name} $2" if name in ("+", "-", "*", "/", "div", "%") else same_call
    return Definition(
        partial(_bind, name),
        scalar_form=_form,
        spark_form=spark,
        label=label,
        aliases=aliases,
        evaluation=evaluation,
        monotonic=monotonic,
        python_operations=python_operations,
    )


_operator(
    "+", monotonic=_monotonic_in_doubles(operator.add, -math.inf), python_operations=("int.add", "float.add")
).register("+")
_operator(
    "-", monotonic=_monotonic_in_doubles(operator.sub, -math.inf), python_operations=("int.sub", "float.sub")
).register("-")
_operator("*", monotonic=_monotonic_in_doubles(operator.mul, 0), python_operations=("int.mul", "float.mul")).register(
    "*"
)
_operator("/", evaluation=Evaluation.DIVISOR_FIRST, monotonic=_monotonic_in_doubles(operator.truediv, 0)).register("/")
_operator("div", evaluation=Evaluation.DIVISOR_FIRST).register("div")
_operator("%", "mod", evaluation=Evaluation.DIVISOR_FIRST).register("%")


@_operator("pmod", evaluation=Evaluation.DIVISOR_FIRST)
def pmod(dividend: ColumnOrName | float, divisor: ColumnOrName | float) -> Column:
    """The remainder that is not negative, for a positive divisor."""
    return call("pmod", *(x if isinstance(x, str) else as_value(x) for x in (dividend, divisor)))


@_operator("try_add")
def try_add(left: ColumnOrName, right: ColumnOrName) -> Column:
    """The sum, or NULL if it overflows."""
    return call("try_add", left, right)


@_operator("try_subtract")
def try_subtract(left: ColumnOrName, right: ColumnOrName) -> Column:
    """The difference, or NULL if it overflows."""
    return call("try_subtract", left, right)


@_operator("try_multiply")
def try_multiply(left: ColumnOrName, right: ColumnOrName) -> Column:
    """The product, or NULL if it overflows."""
    return call("try_multiply", left, right)


@_operator("try_divide")
def try_divide(left: ColumnOrName, right: ColumnOrName) -> Column:
    """The quotient, or NULL if `right` is zero."""
    return call("try_divide", left, right)


@_operator("try_mod")
def try_mod(left: ColumnOrName, right: ColumnOrName) -> Column:
    """The remainder, or NULL if `right` is zero."""
    return call("try_mod", left, right)


def _changes_sign(template: str) -> Callable[[Call], str]:
    def form(call: Call) -> str:
        wraps = isinstance(call.type, t.IntegralType) and not call.eval_mode.ansi
        return f"CASE WHEN $1 = {t.int_range(call.type)[0]} THEN $1 ELSE {template} END" if wraps else template

    return form


def _has_no_opposite(call: Invocation) -> bool:
    """Whether negating the argument may raise: it may be the smallest integer of its type, and overflow is an error."""
    (arg,) = call.args
    stored = arithmetic.stored_as(arg.type)
    if not isinstance(stored, t.IntegralType) or _meaning(call.name, call.eval_mode, arg.type)[1] is CastMode.LEGACY:
        return False
    return known(arg) in (None, t.int_range(stored)[0])


def _negation_form(call: Call) -> str:
    if call.own_traits & Trait.FALLIBLE and not call.columns:
        # DuckDB widens the type when it negates the smallest constant. A subtraction raises instead.
        return f"(CAST(0 AS {type_name(call.type)}) - $1)"
    return _changes_sign("(- $1)")(call)


_negation = scalar(
    takes=(_SIGNED,),
    returns=first_type,
    duckdb=_negation_form,
    fails=_has_no_opposite,
    label=lambda call: f"negative({call.labels[0]})" if call.name == "negative" else f"(- {call.labels[0]})",
    aliases=("unary -",),
)


def _negated(call: Invocation) -> Expr:
    result = _negation.bind(call)
    (arg,) = result.children
    if isinstance(arg, Literal) and arg.value and isinstance(arg.type, t.DecimalType):
        return Literal(arg.value.copy_negate(), arg.type)
    # Integers are not folded: beside a decimal, an integer literal gets another type than an integer expression.
    is_plain = isinstance(arg, Literal) and isinstance(arg.type, FLOATING) and arg.value is not None
    return Literal(-known(arg), arg.type) if is_plain else result


@dataclasses.replace(_negation, bind=_negated)
def negative(col: ColumnOrName) -> Column:
    """`col` with the opposite sign."""
    return call("negative", col)


negate = negative


@composite(lambda call: fitted(call, (_SIGNED,))[0], label="(+ $1)")
def positive(col: ColumnOrName) -> Column:
    """`col` itself, as a number."""
    return call("positive", col)


@scalar(
    takes=(Kind("NUMERIC or INTERVAL", (t.NumericType, t.AnsiIntervalType), t.DOUBLE),),
    returns=first_type,
    duckdb=_changes_sign("abs($1)"),
    fails=_has_no_opposite,
)
def abs(col: ColumnOrName) -> Column:
    """`col` without its sign."""
    return call("abs", col)
