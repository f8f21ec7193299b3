"""Intrinsics for arithmetic and comparison of bools, ints and floats."""

from __future__ import annotations

import math
import operator as python
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Constant, Meaning, Operation, Pairing, Term
from acorn_db.ir.walk import memoised
from acorn_db.sqlgen.spark import let
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.registry import Primitive, method, operator
from acorn_db.translators.intrinsics.stdlib.hashing import remainder_of_digest
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import both, choose, either, integer, negation, op, test
from acorn_db.translators.symbolic.values import Known, Value, boolean, scalar, term_of

INTS = (int, bool)
NUMBERS = (int, bool, float)
ZERO = Constant(0.0, t.DOUBLE)
_TWO_FLOATS, _TWO_INTS = (t.DOUBLE, t.DOUBLE), (t.LONG, t.LONG)
_DIVISIBLE = "$2 <> 0 AND isfinite($1) AND isfinite($2)"
_SIGNS_DIFFER = "$1 % $2 <> 0 AND ($1 % $2 < 0) <> ($2 < 0)"
SPARK_DIVISIBLE = f"$2 <> 0 AND {spark_sql.is_finite('$1')} AND {spark_sql.is_finite('$2')}"
_SPARK_FLOORED = let(
    f"($1 - $1 % $2) / $2 - CASE WHEN {_SIGNS_DIFFER} THEN 1D ELSE 0D END",
    "_d",
    "CASE WHEN _d = 0 THEN 0D * ($1 / $2) WHEN abs(_d) >= 4503599627370496D THEN _d "
    "WHEN _d - floor(_d) > 0.5D THEN floor(_d) + 1D ELSE CAST(floor(_d) AS DOUBLE) END",
)

BIT_COUNT = Primitive(
    "int.bit_count",
    (t.LONG,),
    int,
    "CAST(bit_count(abs(CAST($1 AS HUGEINT))) AS BIGINT)",
    int.bit_count,
    total=True,
    bounds=(0, 63),
    spark=f"CAST(CASE WHEN $1 = {-(2**63)}L THEN 1 ELSE bit_count(abs($1)) END AS BIGINT)",
)
BIT_LENGTH = Primitive(
    "int.bit_length",
    (t.LONG,),
    int,
    "strlen(bin(abs(CAST($1 AS HUGEINT)))) - CAST($1 = 0 AS BIGINT)",
    int.bit_length,
    total=True,
    bounds=(0, 64),
    spark=f"CAST(CASE WHEN $1 = {-(2**63)}L THEN 64 WHEN $1 = 0 THEN 0 ELSE length(bin(abs($1))) END AS BIGINT)",
)
FLOAT_MOD = Primitive(
    "float % on finite numbers",
    _TWO_FLOATS,
    float,
    f"CASE WHEN {_DIVISIBLE} THEN CASE WHEN $1 % $2 = 0 THEN 0 * $2 WHEN {_SIGNS_DIFFER} THEN $1 % $2 + $2 "
    "ELSE $1 % $2 END END",
    python.mod,
    spark=f"CASE WHEN {SPARK_DIVISIBLE} THEN CASE WHEN $1 % $2 = 0 THEN 0D * $2 "
    f"WHEN {_SIGNS_DIFFER} THEN $1 % $2 + $2 ELSE $1 % $2 END END",
)
FLOAT_FLOORDIV = Primitive(
    "float // on finite numbers",
    _TWO_FLOATS,
    float,
    f"CASE WHEN {_DIVISIBLE} THEN invoke(lambda _d: CASE WHEN _d = 0 THEN 0 * ($1 / $2) WHEN _d - floor(_d) > 0.5 "
    f"THEN floor(_d) + 1 ELSE floor(_d) END, ($1 - $1 % $2) / $2 - CASE WHEN {_SIGNS_DIFFER} THEN 1 ELSE 0 END) END",
    python.floordiv,
    spark=f"CASE WHEN {SPARK_DIVISIBLE} THEN {_SPARK_FLOORED} END",
)
FLOAT_POW = Primitive(
    "float ** where the result is finite",
    _TWO_FLOATS,
    float,
    "invoke(lambda _p: CASE WHEN isfinite(_p) THEN _p END, CASE WHEN $1 <> 0 OR $2 >= 0 THEN pow($1, $2) END)",
    python.pow,
    raises=True,
)
_RARE_POW = replace(FLOAT_POW, spark="CASE WHEN $1 = 1 THEN pow($1, $2) END")
"""For the rows where a column of int exponents is negative. Spark leaves them to Python, and keeps the others."""
INT_POW = Primitive(
    "int ** where the result is below 2^53",
    _TWO_INTS,
    int,
    "invoke(lambda _p: CASE WHEN abs(_p) < 9007199254740992 THEN CAST(_p AS BIGINT) END, "
    "CASE WHEN $2 BETWEEN 0 AND 9007199254740992 THEN pow($1, $2) END)",
    python.pow,
    raises=True,
    bounds=(-(2**53), 2**53),
    # Java promises that a power of whole numbers is exact if a double can hold it.
    spark=f"CASE WHEN $2 BETWEEN 0 AND {2**53} AND abs(pow($1, $2)) < {2**53}D THEN CAST(pow($1, $2) AS BIGINT) END",
)
TRUNCATE = Primitive(
    "int() of a float below 9e18",
    (t.DOUBLE,),
    int,
    "CASE WHEN abs($1) < 9e18 THEN CAST(trunc($1) AS BIGINT) END",
    int,
    meaning=Meaning("float.trunc"),
    spark="CASE WHEN abs($1) < 9e18D THEN CAST($1 AS BIGINT) END",
)
_BITWISE = {
    name: Primitive(f"int {symbol}", _TWO_INTS, int, sql, getattr(python, name), total=True, spark=f"$1 {symbol} $2")
    for name, symbol, sql in [("and_", "&", "$1 & $2"), ("or_", "|", "$1 | $2"), ("xor", "^", "xor($1, $2)")]
}
SHIFT_RIGHT = Primitive(
    "int >>",
    _TWO_INTS,
    int,
    "CASE WHEN $2 >= 0 THEN $1 >> least($2, 63) END",
    python.rshift,
    spark="CASE WHEN $2 >= 0 THEN shiftright($1, CAST(least($2, 63) AS INT)) END",
)


def as_int(number: Value) -> Term:
    """The term for an int or a bool, as a BIGINT."""
    term = term_of(number)
    return choose(term, integer(1), integer(0)) if number.cls is bool else term


def as_float(number: Value, *, exactly: bool = False) -> Term:
    """The term for `number` as a double, as arithmetic converts it.

    With `exactly`, an int is not rounded, as in Python's comparisons and true division.
    """
    if number.cls is float:
        return term_of(number)
    if not isinstance(number, Known):
        return op("int.exact_float" if exactly else "int.to_float", as_int(number), type=t.DOUBLE)
    if abs(number.obj) > 2**1023 or (exactly and float(number.obj) != number.obj):
        raise Untranslatable(f"no float is exactly {number.obj}")
    return Constant(float(number.obj), t.DOUBLE)


def is_zero(number: Value) -> Term:
    """The condition that a number is zero."""
    if isinstance(number, Known):
        return term_of(Known(number.obj == 0))
    if number.cls is bool:
        return negation(term_of(number))
    return test("float.eq", term_of(number), ZERO) if number.cls is float else test("eq", term_of(number), integer(0))


def is_nan(number: Term) -> Term:
    """The condition that a float is NaN."""
    return term_of(Known(math.isnan(number.value))) if isinstance(number, Constant) else test("float.is_nan", number)


def is_infinite(number: Term) -> Term:
    """The condition that a float is infinite."""
    return test("float.eq", op("float.abs", number), Constant(math.inf, t.DOUBLE))


def _any_float(*numbers: Value) -> bool:
    return any(number.cls is float for number in numbers)


def _arithmetic(name: str, path: Path, a: Value, b: Value) -> Value:
    if _any_float(a, b):
        return scalar(op(f"float.{name}", _converted(path, a), _converted(path, b)), float)
    return scalar(op(f"int.{name}", as_int(a), as_int(b)), int)


def _converted(path: Path, number: Value) -> Term:
    """`number` as a double. Rows on which an int is too large for a float go to Python."""
    term = as_float(number)
    if number.cls is int and not isinstance(number, Known) and _may_be_huge(term_of(number)):
        path.require_completion(term)
    return term


def _may_be_huge(number: Term) -> bool:
    """Whether an int may be past 1e308, where turning it into a float raises."""
    return memoised(number, _int_operands, _bits) > 1000


def _int_operands(term: Term) -> Sequence[Term]:
    plain = isinstance(term, Operation) and term.pairing is None
    return [child for child in term.children if plain and child.type == t.LONG]


def _bits(term: Term, operands: list[int]) -> int:
    """An upper bound on an int term's length in bits, given those of its operands."""
    match term:
        case Constant(int() as value):
            return value.bit_length()
        case Operation(pairing=Pairing(total=False, bounds=None)):
            return 1024
        case Operation(name="int.mul"):
            return sum(operands)
        case Operation(name="int.mod"):
            return operands[1]
    return max(operands, default=63) + 1


def _comparison(name: str, path: Path, a: Value, b: Value) -> Value:
    if _any_float(a, b):
        return boolean(test(f"float.{name}", as_float(a, exactly=True), as_float(b, exactly=True)))
    if name == "eq" and a.cls is b.cls is bool:
        return boolean(choose(term_of(a), term_of(b), negation(term_of(b))))
    return boolean(test(name, as_int(a), as_int(b)))


def _bitwise(name: str, path: Path, a: Value, b: Value) -> Value:
    if a.cls is b.cls is bool:
        x, y = term_of(a), term_of(b)
        return boolean({"and_": both(x, y), "or_": either(x, y), "xor": choose(x, negation(y), y)}[name])
    for number, mask in ((a, b), (b, a)):
        if name == "and_" and isinstance(mask, Known) and mask.obj > 0 and not mask.obj & (mask.obj + 1):
            return path.operate("mod", number, Known(mask.obj + 1))
    return _BITWISE[name](path, as_int(a), as_int(b))


for _name in ("add", "sub", "mul"):
    operator(_name, NUMBERS, NUMBERS)(partial(_arithmetic, _name))
for _name in ("eq", "lt", "le", "gt", "ge"):
    operator(_name, NUMBERS, NUMBERS)(partial(_comparison, _name))
for _name in _BITWISE:
    operator(_name, INTS, INTS)(partial(_bitwise, _name))


@operator("truediv", NUMBERS, NUMBERS)
def divide(path: Path, a: Value, b: Value) -> Value:
    if _any_float(a, b):
        x, y = _converted(path, a), _converted(path, b)
        path.raise_if(is_zero(b), ZeroDivisionError)
        return scalar(op("float.div", x, y), float)
    path.raise_if(is_zero(b), ZeroDivisionError)
    quotient = op("int.truediv", as_int(a), as_int(b), type=t.DOUBLE)
    if _may_be_huge(as_int(a)):
        path.require_completion(quotient)
    return scalar(quotient, float)


def _floor_division(name: str, on_floats: Primitive, path: Path, a: Value, b: Value) -> Value:
    if name == "int.mod" and (remainder := remainder_of_digest(path, a, b)):
        return remainder
    operands = (_converted(path, a), _converted(path, b)) if _any_float(a, b) else (as_int(a), as_int(b))
    path.raise_if(is_zero(b), ZeroDivisionError)
    return on_floats(path, *operands) if _any_float(a, b) else scalar(op(name, *operands), int)


operator("floordiv", NUMBERS, NUMBERS)(partial(_floor_division, "int.floordiv", FLOAT_FLOORDIV))
operator("mod", NUMBERS, NUMBERS)(partial(_floor_division, "int.mod", FLOAT_MOD))


@operator("pow", NUMBERS, NUMBERS)
def power(path: Path, base: Value, exponent: Value) -> Value:
    """`base ** exponent`. An int to a constant power from 1 to 4 becomes products, which the verifier models."""

    def of_floats() -> Value:
        is_rare = not (_any_float(base, exponent) or isinstance(exponent, Known))
        return (_RARE_POW if is_rare else FLOAT_POW)(path, as_float(base), as_float(exponent))

    if _any_float(base, exponent):
        return of_floats()
    if isinstance(exponent, Known) and 1 <= exponent.obj <= 4:
        result = factor = as_int(base)
        for _ in range(exponent.obj - 1):
            result = op("int.mul", result, factor)
        return scalar(result, int)
    negative = path.holds("lt", exponent, Known(0))
    return path.branch(negative, of_floats, lambda: INT_POW(path, as_int(base), as_int(exponent)))


@operator("lshift", INTS, INTS)
def shift_left(path: Path, number: Value, count: Value) -> Value:
    path.raise_if(path.holds("lt", count, Known(0)), ValueError)
    path.require(path.holds("lt", count, Known(64)))
    return path.operate("mul", number, path.operate("pow", Known(2), count))


@operator("rshift", INTS, INTS)
def shift_right(path: Path, number: Value, count: Value) -> Value:
    path.raise_if(path.holds("lt", count, Known(0)), ValueError)
    if isinstance(count, Known) and count.obj < 62:
        return path.operate("floordiv", number, Known(2**count.obj))
    return SHIFT_RIGHT(path, as_int(number), as_int(count))


def _unary(name: str, path: Path, number: Value) -> Value:
    if number.cls is float:
        return scalar(op(f"float.{name}", term_of(number)), float)
    return scalar(op(f"int.{name}", as_int(number)), int)


for _name in ("neg", "abs"):
    operator(_name, NUMBERS)(partial(_unary, _name))


@operator("pos", NUMBERS)
def positive(path: Path, number: Value) -> Value:
    return scalar(as_int(number), int) if number.cls is bool else number


@operator("invert", int)
def invert(path: Path, number: Value) -> Value:
    return path.operate("sub", Known(-1), number)


@method(INTS, "bit_count")
def bit_count(path: Path, number: Value, /) -> Value:
    return BIT_COUNT(path, as_int(number))


@method(INTS, "bit_length")
def bit_length(path: Path, number: Value, /) -> Value:
    return BIT_LENGTH(path, as_int(number))


@operator("truth", NUMBERS)
def is_not_zero(path: Path, number: Value) -> Value:
    return boolean(negation(is_zero(number)))


@operator("int", NUMBERS)
def to_int(path: Path, number: Value) -> Value:
    if number.cls is not float:
        return scalar(as_int(number), int)
    path.raise_if(is_nan(term_of(number)), ValueError)
    path.raise_if(is_infinite(term_of(number)), OverflowError)
    return TRUNCATE(path, number)


@operator("float", NUMBERS)
def to_float(path: Path, number: Value) -> Value:
    return scalar(_converted(path, number), float)
