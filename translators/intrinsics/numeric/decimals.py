"""Intrinsics for `Decimal`, in the default context of 28 digits.

A DECIMAL(p, s) stands for the Decimal with exactly s places, and never for a negative zero. The places may differ from
row to row, as after `Decimal(text)`. Such a Decimal is an `Items` around an equal one, of which only the numeric value
may be used.
"""

from __future__ import annotations

import decimal
import math
import operator as python
import re
from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal
from fractions import Fraction
from functools import partial
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Constant, Operation, Term
from acorn_db.sqlgen.duckdb import let, type_name
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.datetime.durations import COMPARISONS
from acorn_db.translators.intrinsics.numeric.numbers import INTS, as_int, is_nan
from acorn_db.translators.intrinsics.registry import Primitive, constant, expect, function, method, operator
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import negation, test
from acorn_db.translators.symbolic.values import NONE, Items, Known, Shape, Symbolic, Value, boolean, is_none, term_of

_DIGITS = 28
_WIDEST = 38
_IN_64_BITS = 18
"""DuckDB rounds a DECIMAL of more digits ten times as slowly."""
_FEW_PLACES = 6
"""A product with no more places is held in 64 bits. From a trillion up, it may then be left to Python."""
_ROUNDINGS = {ROUND_HALF_EVEN: "round_even", ROUND_HALF_UP: "round", ROUND_DOWN: "trunc"}
_MIRRORED = {"eq": "eq", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "eq": "=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_FROM_TEXT, _SHORT = t.DecimalType(37, 20), t.DecimalType(18, 6)


def _is_invalid(text: str) -> bool:
    try:
        Decimal(text)
    except decimal.InvalidOperation:
        return True
    return False


_PLAIN, _INVALID_CHARACTER = r"-?[0-9]+(\.[0-9]+)?", "(?i)[!-*,/:-@b-dghj-mo-ru-xz]"
_GROUPED = r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,6})?"
IS_INVALID = Primitive(
    "whether text is no Decimal",
    (t.STRING,),
    bool,
    f"CASE WHEN regexp_full_match($1, '{_PLAIN}') THEN false "
    f"WHEN $1 = '' OR regexp_matches($1, '{_INVALID_CHARACTER}') THEN true END",
    _is_invalid,
    spark=f"CASE WHEN {spark_sql.is_all('$1', _PLAIN)} THEN false "
    f"WHEN $1 = '' OR {spark_sql.finds('$1', _INVALID_CHARACTER)} THEN true END",
)
WITH_COMMAS = Primitive(
    "commas between the thousands of a Decimal",
    (t.STRING,),
    str,
    f"CASE WHEN regexp_full_match($1, '{_GROUPED}') THEN "
    "CASE WHEN starts_with($1, '-') THEN '-' ELSE '' END "
    r"|| format('{:,}', abs(CAST(split_part($1, '.', 1) AS BIGINT))) || regexp_extract($1, '\..*') END",
    lambda text: format(Decimal(text), ","),
    spark=f"CASE WHEN {spark_sql.is_all('$1', _GROUPED)} "
    f"THEN {spark_sql.replaced('$1', '(?<![.][0-9]{0,6})[0-9](?=(?:[0-9]{3})+(?![0-9]))', '$0,')} END",
)


def _sql_type(precision: int, scale: int) -> str:
    return type_name(t.DecimalType(precision, scale))


def _primitive(
    path: Path,
    name: str,
    args: tuple[Term, ...],
    result: type | t.DecimalType,
    sql: str,
    real: Callable[..., Any],
    *,
    spark: str | None,
    total: bool = False,
    raises: bool = False,
) -> Value:
    """Make a `Primitive` for the types of `args`, and apply it to them."""
    shape = Shape(Decimal, held_as=result) if isinstance(result, t.DecimalType) else Shape(result)
    return Primitive(name, tuple(arg.type for arg in args), shape, sql, real, total, raises, spark=spark)(path, *args)


def _check_context() -> None:
    """Raise `Untranslatable` if the program has changed the default `decimal` context."""
    context = decimal.getcontext()
    traps = {signal for signal, is_set in context.traps.items() if is_set}
    usual = traps == {decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow}
    if not usual or (context.prec, context.rounding) != (_DIGITS, ROUND_HALF_EVEN):
        raise Untranslatable("`decimal.DefaultContext` has been changed")


def _as_decimal_term(path: Path, number: Value) -> tuple[Term, t.DecimalType]:
    """A Decimal or an int as a DECIMAL term, with its type."""
    if isinstance(number, Items):
        if not isinstance(number.values[0], Symbolic):
            raise Untranslatable("the size of this Decimal differs from branch to branch")
        return _as_decimal_term(path, number.values[0])
    if isinstance(number, Known):
        value = Decimal(number.obj)
        _, digits, exponent = value.as_tuple()
        size = max(len(digits), -exponent) if isinstance(exponent, int) and exponent <= 0 else math.inf
        if size > _DIGITS or (value.is_zero() and value.is_signed()):
            raise Untranslatable(f"no DECIMAL is exactly {value!r}")
        kind = t.DecimalType(int(size), -int(exponent))
        return Constant(value, kind), kind
    term = term_of(number)
    if isinstance(term.type, t.DecimalType):
        return term, term.type
    narrow = isinstance(term, Operation) and term.name == "widen"
    kind = t.DecimalType(10 if narrow else 19, 0)
    sql = f"TRY_CAST($1 AS {type_name(kind)})"
    return term_of(
        _primitive(path, "Decimal(int)", (as_int(number),), kind, sql, Decimal, total=not narrow, spark=sql)
    ), kind


def _only_the_value(number: Value, if_any_is: tuple[Value, ...]) -> Value:
    """Mark `number` as having unknown places if any of the operands `if_any_is` has."""
    return Items(Decimal, (number,)) if any(isinstance(each, Items) for each in if_any_is) else number


def _whole_digits(kind: t.DecimalType) -> int:
    return kind.precision - kind.scale


@function(Decimal)
def new_decimal(path: Path, value: Value) -> Value:
    """`Decimal(value)`, for text in plain digits, an int or a Decimal."""
    if value.cls is str:
        plain = rf"-?[0-9]{{1,{_whole_digits(_FROM_TEXT)}}}(\.[0-9]{{1,{_FROM_TEXT.scale}}})?"
        sql = (
            f"CASE WHEN regexp_full_match($1, '{plain}') AND NOT (starts_with($1, '-') AND ltrim($1, '-0.') = '') "
            f"THEN TRY_CAST($1 AS {type_name(_FROM_TEXT)}) END"
        )
        _check_context()
        path.raise_if(IS_INVALID.term(path, value), decimal.InvalidOperation)
        name = "the value of a Decimal in plain digits"
        spark = (
            f"CASE WHEN {spark_sql.is_all('$1', plain)} AND NOT {spark_sql.is_all('$1', '-[0.]*')} "
            f"THEN TRY_CAST($1 AS {type_name(_FROM_TEXT)}) END"
        )
        return Items(Decimal, (_primitive(path, name, (term_of(value),), _FROM_TEXT, sql, Decimal, spark=spark),))
    if expect(path, value, Decimal, *INTS).cls is Decimal:
        return value
    term, kind = _as_decimal_term(path, value)
    return Symbolic(term, Shape(Decimal, held_as=kind))


# Arithmetic


def _operand(path: Path, number: Value) -> tuple[Term, t.DecimalType]:
    """An operand of arithmetic as a DECIMAL.

    One that was parsed from text is narrowed, to leave room for the result.
    """
    term, kind = _as_decimal_term(path, number)
    if not (isinstance(number, Items) and kind == _FROM_TEXT):
        return term, kind
    sql = let(
        f"TRY_CAST($1 AS {type_name(_SHORT)})", lambda short: f"CASE WHEN {short} = $1 THEN {short} END", "_short"
    )
    spark = f"CASE WHEN TRY_CAST($1 AS {type_name(_SHORT)}) = $1 THEN TRY_CAST($1 AS {type_name(_SHORT)}) END"
    return term_of(_primitive(path, "the value of a short Decimal", (term,), _SHORT, sql, Decimal, spark=spark)), _SHORT


def _small_factors(left: t.DecimalType, right: t.DecimalType) -> str:
    """SQL for a quick test that a product fits in 64 bits, and is not a negative zero."""
    room = _IN_64_BITS - left.scale - right.scale
    first = min(_whole_digits(left), max(room // 2, room - _whole_digits(right)))
    second = min(_whole_digits(right), room - first)
    return " AND ".join(
        f"${n} BETWEEN 0 AND CAST('{'9' * digits or 0}.{'9' * kind.scale}' AS {type_name(kind)})"
        for n, (kind, digits) in enumerate([(left, first), (right, second)], 1)
    )


def _arithmetic(name: str, path: Path, a: Value, b: Value) -> Value:
    """`+`, `-` or `*` on Decimals. The SQL is NULL where the result could be rounded, or be a negative zero."""
    _check_context()
    (x, left), (y, right) = _operand(path, a), _operand(path, b)
    if name == "mul":
        scales, scale = (left.scale, right.scale), left.scale + right.scale
        precision = left.precision + right.precision
    else:
        scales = (scale := max(left.scale, right.scale), scale)
        precision = max(_whole_digits(left), _whole_digits(right)) + 1 + scale
    if scale > _DIGITS:
        raise Untranslatable(f"the result has over {_DIGITS} places")
    narrow = name == "mul" and scale <= _FEW_PLACES and max(left.precision, right.precision) <= _IN_64_BITS < precision
    result, symbol = t.DecimalType(_IN_64_BITS if narrow else min(precision, _DIGITS), scale), _SYMBOLS[name]
    checks = []
    if precision == result.precision:
        # A cast to fewer digits is slow, so the operands get the digits from which DuckDB arrives at the result's.
        widths = (left.precision, right.precision) if name == "mul" else (precision - 1, precision - 1)
        if max(widths) <= _IN_64_BITS < precision:
            widths = precision, precision  # DuckDB would stay within 64 bits, and raise on overflow.
        one, other = (f"CAST(${n + 1} AS {_sql_type(widths[n], scales[n])})" for n in (0, 1))
        sql = f"CAST({one} {symbol} {other} AS {type_name(result)})"
    else:
        one, other = (f"TRY_CAST(${n} AS {_sql_type(_WIDEST - 1, s)})" for n, s in enumerate(scales, 1))
        sql = f"TRY_CAST({one} {symbol} {other} AS {type_name(result)})"
        if name == "mul" and precision > _WIDEST:
            checks.append(f"abs(CAST($1 AS DOUBLE) * CAST($2 AS DOUBLE)) < 1e{_DIGITS + 1 - scale}")
    spark = f"TRY_CAST($1 {symbol} $2 AS {type_name(result)})"
    if name == "mul" and not any(isinstance(term, Constant) and term.value > 0 for term in (x, y)):
        checks.append("NOT (($1 = 0 AND $2 < 0) OR ($1 < 0 AND $2 = 0))")
        spark = f"CASE WHEN {checks[-1]} THEN {spark} END"
    # Past its widest type, Spark gives up places.
    is_exact_on_spark = precision + (name == "mul") <= _WIDEST
    sql = f"CASE WHEN {' AND '.join(checks)} THEN {sql} END" if checks else sql
    if narrow:
        sql = f"CASE WHEN {_small_factors(left, right)} THEN CAST($1 * $2 AS {type_name(result)}) ELSE {sql} END"
    total = precision == result.precision and not checks
    real = getattr(python, name)
    value = _primitive(
        path,
        f"Decimal {symbol} within {_DIGITS} digits",
        (x, y),
        result,
        sql,
        real,
        total=total,
        spark=spark if is_exact_on_spark else None,
    )
    return _only_the_value(value, (a, b))


@operator("truediv", Decimal, (Decimal, *INTS))
def divide_by_a_constant(path: Path, number: Value, divisor: Value) -> Value:
    """Divide by a constant whose reciprocal is a finite decimal, such as 100 or 8.

    The number of places in the quotient differs from row to row.
    """
    exactly = decimal.Context(_DIGITS, traps=[decimal.Inexact, decimal.DivisionByZero, decimal.InvalidOperation])
    try:
        reciprocal = exactly.divide(1, constant(divisor, "the divisor of a Decimal"))
    except decimal.DecimalException:
        raise Untranslatable("a Decimal divides exactly only by a constant such as 100 or 8") from None
    product = _arithmetic("mul", path, number, Known(Decimal(f"{reciprocal:f}")))
    return product if isinstance(product, Items) else Items(Decimal, (product,))


def _unary(name: str, sql: str, path: Path, number: Value) -> Value:
    _check_context()
    term, kind = _as_decimal_term(path, number)
    if total := kind.precision <= _DIGITS:
        guarded = sql
    else:
        guarded = f"CASE WHEN abs(CAST($1 AS DOUBLE)) < 9e{_DIGITS - 1 - kind.scale} THEN {sql} END"
    value = _primitive(
        path, f"{name} of a Decimal", (term,), kind, guarded, getattr(python, name), total=total, spark=guarded
    )
    return _only_the_value(value, (number,))


def _mixed_with_float(path: Path, a: Value, b: Value) -> Value:
    path.throw(TypeError)


for _name in ("add", "sub", "mul"):
    operator(_name, Decimal, (Decimal, *INTS))(partial(_arithmetic, _name))
    operator(_name, INTS, Decimal)(partial(_arithmetic, _name))
for _name in ("add", "sub", "mul", "truediv"):
    operator(_name, Decimal, float)(_mixed_with_float)
    operator(_name, float, Decimal)(_mixed_with_float)
for _name, _sql in [("neg", "-$1"), ("abs", "abs($1)")]:
    operator(_name, Decimal)(partial(_unary, _name, _sql))


# Comparison


def _against_constant(name: str, path: Path, number: Value, limit: Decimal | float) -> Value:
    """Compare with a constant, through its nearest neighbour in the column's type. Z3 can reason about that."""
    if Decimal(limit).is_nan():
        raise Untranslatable("it compares a Decimal with NaN")
    term, kind = _as_decimal_term(path, number)
    if not -(10 ** _whole_digits(kind)) < limit < 10 ** _whole_digits(kind):
        return Known(getattr(python, name)(0, limit))
    units = Fraction(limit) * 10**kind.scale
    neighbour = math.ceil(units) if name in ("lt", "ge") else math.floor(units)
    if (name == "eq" and neighbour != units) or abs(neighbour) == 10**kind.precision:
        return Known(getattr(python, name)(0, limit))
    return boolean(test(name, term, Constant(Decimal(f"{neighbour}e-{kind.scale}"), kind)))


def _against_float(name: str, path: Path, number: Value, other: Value) -> Value:
    """Compare with a float, by rounding the Decimal. Rounding keeps the order, unless it makes the two equal."""
    if name != "eq":
        path.raise_if(is_nan(term_of(other)), decimal.InvalidOperation)
    rounded, whole = path.operate("float", number), path.operate("trunc", number)
    exact = path.branch(path.holds("eq", number, whole), lambda: whole, lambda: _unless_equal(path, rounded, other))
    return path.operate(name, exact, other)


def _unless_equal(path: Path, rounded: Value, other: Value) -> Value:
    path.require(path.holds("ne", rounded, other))
    return rounded


def _compare(name: str, path: Path, a: Value, b: Value) -> Value:
    if float in (a.cls, b.cls):
        _check_context()
    if b.cls is Decimal and not isinstance(b, Known) and (isinstance(a, Known) or a.cls is not Decimal):
        return _compare(_MIRRORED[name], path, b, a)
    if isinstance(b, Known) and a.cls is Decimal:
        return _against_constant(name, path, a, b.obj)
    if a.cls is float:
        return _against_float(_MIRRORED[name], path, b, a)
    if b.cls is float:
        return _against_float(name, path, a, b)
    (x, left), (y, right) = _as_decimal_term(path, a), _as_decimal_term(path, b)
    if left == right:
        return boolean(test(name, x, y))
    scale = max(left.scale, right.scale)
    precision = max(_whole_digits(left), _whole_digits(right)) + scale
    common = _sql_type(min(precision, _WIDEST), scale)
    sql = f"TRY_CAST($1 AS {common}) {_SYMBOLS[name]} TRY_CAST($2 AS {common})"
    real = getattr(python, name)
    return _primitive(path, f"Decimal {_SYMBOLS[name]}", (x, y), bool, sql, real, total=precision <= _WIDEST, spark=sql)


for _name in COMPARISONS:
    operator(_name, Decimal, (Decimal, float, *INTS))(partial(_compare, _name))
    operator(_name, (float, *INTS), Decimal)(partial(_compare, _name))


@method(Decimal, "is_zero")
def is_zero(path: Path, number: Value) -> Value:
    return path.operate("eq", number, Known(0))


@operator("truth", Decimal)
def is_not_zero(path: Path, number: Value) -> Value:
    return boolean(negation(path.holds("eq", number, Known(0))))


@method(Decimal, "is_nan", "is_infinite")
def is_special(path: Path, number: Value) -> Value:
    """Always false: a DECIMAL cannot hold NaN or an infinity."""
    return Known(False)


# Rounding


def _rounding_sql(kind: t.DecimalType, sql_function: str, *places: int) -> str:
    """SQL that applies a rounding function, after widening the type by the one digit that rounding up may need."""
    fitted = f"TRY_CAST($1 AS {_sql_type(min(kind.precision, _WIDEST - 1), min(kind.scale, _WIDEST - 1))})"
    operand = f"CAST({fitted} AS {_sql_type(min(kind.precision + 1, _WIDEST), kind.scale)})"
    if kind.scale == _WIDEST:
        raise Untranslatable(f"the Decimal has {_WIDEST} places")
    return f"{sql_function}({', '.join([operand, *map(str, places)])})"


def _rounded_on_spark(rounding: str, places: int) -> str:
    down, up = f"floor($1, {places})", f"ceil($1, {places})"
    return {
        ROUND_HALF_EVEN: f"bround($1, {places})",
        ROUND_HALF_UP: f"round($1, {places})",
        ROUND_DOWN: f"CASE WHEN $1 < 0 THEN {up} ELSE {down} END",
        ROUND_FLOOR: down,
        ROUND_CEILING: up,
    }[rounding]


def rescaled(path: Path, number: Value, result: t.DecimalType, rounding: str, *, signed_zero: bool = False) -> Value:
    """`number` rounded to the places of `result`. Python raises if it does not fit.

    With `signed_zero`, rows on which it rounds to a negative zero go to Python.
    """
    if isinstance(number, Known):
        try:
            return Known(_quantized(result, rounding, number.obj))
        except decimal.InvalidOperation:
            path.throw(decimal.InvalidOperation)
    term, kind = _as_decimal_term(path, number)
    if kind == result:
        return Symbolic(term, Shape(Decimal, held_as=kind))
    rounds = result.scale < kind.scale
    sql = _rounding_sql(kind, _ROUNDINGS[rounding], result.scale) if rounds else "$1"
    sql = f"TRY_CAST({sql} AS {type_name(result)})"
    if rounds and kind.precision >= _IN_64_BITS and kind.scale <= 10:
        narrow = f"{_ROUNDINGS[rounding]}(TRY_CAST($1 AS {_sql_type(_IN_64_BITS, kind.scale)}), {result.scale})"
        limit = 10 ** min(_IN_64_BITS - 2 - kind.scale, _whole_digits(kind) - 1)
        sql = f"CASE WHEN $1 BETWEEN -{limit} AND {limit} THEN TRY_CAST({narrow} AS {type_name(result)}) ELSE {sql} END"
    total = _whole_digits(kind) + rounds <= _whole_digits(result) and kind.precision < _WIDEST
    spark = f"TRY_CAST({_rounded_on_spark(rounding, result.scale) if rounds else '$1'} AS {type_name(result)})"
    if rounds and signed_zero:
        sql, total = f"CASE WHEN $1 >= 0 THEN {sql} ELSE nullif({sql}, 0) END", False
        spark = f"CASE WHEN $1 >= 0 OR {spark} <> 0 THEN {spark} END"
    name, real = f"Decimal.quantize with {rounding}", partial(_quantized, result, rounding)
    return _primitive(path, name, (term,), result, sql, real, total=total, raises=not total, spark=spark)


def _quantized(result: t.DecimalType, rounding: str, number: Decimal) -> Decimal:
    context = decimal.Context(result.precision, rounding, traps=[decimal.InvalidOperation])
    return context.quantize(number, Decimal(f"1e-{result.scale}"))


def _to_places(path: Path, number: Value, places: int, rounding: str) -> Value:
    _check_context()
    if not 0 <= places <= _DIGITS or rounding not in _ROUNDINGS:
        raise Untranslatable(f"rounding to {places} places with {rounding} has no SQL form")
    _, kind = _as_decimal_term(path, number)
    precision = min(_whole_digits(kind) + (places < kind.scale) + places, _DIGITS)
    return rescaled(path, number, t.DecimalType(max(precision, 1), places), rounding, signed_zero=True)


@method(Decimal, "quantize")
def quantize(path: Path, number: Value, exp: Value, rounding: Value = NONE) -> Value:
    exponent = constant(expect(path, exp, Decimal), "the exponent").as_tuple().exponent
    if not isinstance(exponent, int):
        raise Untranslatable("the exponent is not finite")
    return _to_places(path, number, -exponent, ROUND_HALF_EVEN if is_none(rounding) else constant(rounding, "rounding"))


@operator("round", Decimal, int)
def round_decimal(path: Path, number: Value, places: Value) -> Value:
    return _to_places(path, number, constant(places, "the number of places"), ROUND_HALF_EVEN)


def _to_int(real: Callable[[Decimal], int], rounding: str, path: Path, number: Value) -> Value:
    term, kind = _as_decimal_term(path, number)
    directed = {ROUND_FLOOR: "floor", ROUND_CEILING: "ceil", ROUND_DOWN: "trunc"}.get(rounding)
    rounded = _rounding_sql(kind, directed) if directed else _rounding_sql(kind, "round_even", 0)
    total = _whole_digits(kind) <= 18 and kind.precision < _WIDEST
    spark = f"TRY_CAST({_rounded_on_spark(rounding, 0)} AS BIGINT)"
    return _primitive(
        path,
        f"{real.__name__}() of a Decimal",
        (term,),
        int,
        f"TRY_CAST({rounded} AS BIGINT)",
        real,
        total=total,
        spark=spark,
    )


operator("int", Decimal)(partial(_to_int, int, ROUND_DOWN))
operator("trunc", Decimal)(partial(_to_int, math.trunc, ROUND_DOWN))
operator("floor", Decimal)(partial(_to_int, math.floor, ROUND_FLOOR))
operator("ceil", Decimal)(partial(_to_int, math.ceil, ROUND_CEILING))
operator("round", Decimal)(partial(_to_int, round, ROUND_HALF_EVEN))


# Floats and text


@operator("float", Decimal)
def to_float(path: Path, number: Value) -> Value:
    """`float()` of a Decimal.

    Up to 15 digits, DuckDB's cast is one division of two exact floats. Beyond that, only a cast through text rounds
    once.
    """
    if isinstance(number, Known):
        return Known(float(number.obj))
    term, kind = _as_decimal_term(path, number)
    quick, exact = "CAST($1 AS DOUBLE)", "CAST(CAST($1 AS VARCHAR) AS DOUBLE)"
    either_way = f"CASE WHEN abs({quick}) < 1e{15 - kind.scale} THEN {quick} ELSE {exact} END"
    if kind.precision <= 15:
        sql = quick
    elif kind.scale < 15:
        sql = either_way
    else:
        sql = exact
    return _primitive(
        path, "float() of a Decimal", (term,), float, sql, float, total=True, spark="CAST(CAST($1 AS STRING) AS DOUBLE)"
    )


@operator("str", Decimal)
def decimal_text(path: Path, number: Value) -> Value:
    """`str` of a Decimal whose number of places is the same on every row."""
    if isinstance(number, Items):
        raise Untranslatable("the places of this Decimal differ from row to row")
    term, kind = _as_decimal_term(path, number)
    if kind.scale == _WIDEST:
        raise Untranslatable(f"the Decimal has {_WIDEST} places")
    # DuckDB writes the leading zero only if the type has room for it, and Python an exponent below a millionth.
    sql = f"CAST(CAST($1 AS {_sql_type(max(kind.precision, kind.scale + 1), kind.scale)}) AS VARCHAR)"
    sql = sql if kind.scale <= 6 else f"CASE WHEN abs(CAST($1 AS DOUBLE)) > 2e-6 THEN {sql} END"
    spark = "CAST($1 AS STRING)"
    spark = spark if kind.scale <= 6 else f"CASE WHEN abs(CAST($1 AS DOUBLE)) > 2e-6D THEN {spark} END"
    return _primitive(path, "str() of a Decimal", (term,), str, sql, str, total=kind.scale <= 6, spark=spark)


@operator("format", Decimal, str)
def format_decimal(path: Path, number: Value, spec: Value) -> Value:
    """`format` of a Decimal, with an empty spec or one such as `.2f` or `,.2f`."""
    if not (written := constant(spec, "the format")):
        return decimal_text(path, number)
    if not (fixed := re.fullmatch(r"(,?)\.([0-6])f", written)):
        raise Untranslatable(f"the format {written!r} of a Decimal has no SQL form")
    text = decimal_text(path, _to_places(path, number, int(fixed[2]), ROUND_HALF_EVEN))
    return WITH_COMMAS(path, text) if fixed[1] else text
