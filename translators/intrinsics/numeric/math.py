"""Intrinsics for the `math` module.

DuckDB and CPython call the same C library, so their results agree to the bit. Java has its own, so on Spark only the
functions that IEEE defines exactly are translated.
"""

from __future__ import annotations

import math
import sys
from functools import partial
from types import NoneType

from acorn_db.datatypes import classes as t
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.numeric.algebra import Number
from acorn_db.translators.intrinsics.numeric.numbers import (
    FLOAT_POW,
    INTS,
    SPARK_DIVISIBLE,
    as_int,
    is_infinite,
    is_nan,
)
from acorn_db.translators.intrinsics.registry import Primitive, expect, function
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.loops import folded
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import NO, both, either, negation
from acorn_db.translators.symbolic.values import Known, Value, boolean, term_of

_FLOAT, _TWO_FLOATS = (t.DOUBLE,), (t.DOUBLE, t.DOUBLE)
_LARGEST, _BELOW_ONE = sys.float_info.max, math.nextafter(1, 0)
_ANY, _FINITE, _POSITIVE = (-math.inf, math.inf), (-_LARGEST, _LARGEST), (math.ulp(0), math.inf)
_DOMAINS = {
    **dict.fromkeys(["atan", "tanh", "asinh", "cbrt"], _ANY),
    **dict.fromkeys(["sin", "cos", "tan"], _FINITE),
    **dict.fromkeys(["log", "log2", "log10"], _POSITIVE),
    **dict.fromkeys(["asin", "acos"], (-1.0, 1.0)),
    "sqrt": (0.0, math.inf),
    "acosh": (1.0, math.inf),
    "atanh": (-_BELOW_ONE, _BELOW_ONE),
}
"""The domain of each function. Python raises ValueError outside it, but not for NaN."""
_NO_OVERFLOW = {"exp": "$1 < 709", "sinh": "abs($1) < 709", "cosh": "abs($1) < 709"}
_ONE, _DEFAULT_TOLERANCE, _NO_TOLERANCE = Known(1), Known(1e-9), Known(0.0)
_SIGN_IS_SET = spark_sql.is_negative("$2")

ATAN2 = Primitive("math.atan2", _TWO_FLOATS, float, "atan2($1, $2)", math.atan2, total=True)
COPYSIGN = Primitive(
    "math.copysign, unless the sign is a NaN's",
    _TWO_FLOATS,
    float,
    "CASE WHEN NOT isnan($2) THEN CASE WHEN signbit($2) THEN -abs($1) ELSE abs($1) END END",
    math.copysign,
    spark=f"CASE WHEN NOT isnan($2) THEN CASE WHEN {_SIGN_IS_SET} THEN -abs($1) "
    f"WHEN NOT {_SIGN_IS_SET} THEN abs($1) END END",
)
FMOD = Primitive(
    "math.fmod on finite numbers",
    _TWO_FLOATS,
    float,
    "CASE WHEN $2 <> 0 AND isfinite($1) AND isfinite($2) THEN $1 % $2 END",
    math.fmod,
    raises=True,
    spark=f"CASE WHEN {SPARK_DIVISIBLE} THEN $1 % $2 END",
)
GCD = Primitive(
    "math.gcd",
    (t.LONG, t.LONG),
    int,
    "CASE WHEN $1 >= -9223372036854775807 AND $2 >= -9223372036854775807 THEN gcd($1, $2) END",
    math.gcd,
)
ISQRT = Primitive(
    "math.isqrt below 2^52",
    (t.LONG,),
    int,
    "CASE WHEN $1 BETWEEN 0 AND 4503599627370495 THEN CAST(floor(sqrt($1)) AS BIGINT) END",
    math.isqrt,
    spark="CASE WHEN $1 BETWEEN 0 AND 4503599627370495 THEN floor(sqrt($1)) END",
)
FACTORIAL = Primitive(
    "math.factorial up to 20",
    (t.LONG,),
    int,
    "CASE WHEN $1 BETWEEN 0 AND 20 THEN CAST(factorial(CAST($1 AS INTEGER)) AS BIGINT) END",
    math.factorial,
    raises=True,
    spark="factorial(TRY_CAST($1 AS INT))",
)


def _numeric(path: Path, value: Value) -> Value:
    """Return `value`, or raise TypeError for None and for text. Unlike `float()`, `math` does not parse text."""
    if value.cls in (NoneType, str, bytes):
        path.throw(TypeError)
    return value


def real(path: Path, value: Value) -> Number:
    """An argument converted to a float, as `math` converts it."""
    return Number(path, path.operate("float", _numeric(path, value)))


def _within_domain(name: str, path: Path, value: Value, /) -> Value:
    """Apply the function `name`, and raise ValueError on rows outside its domain."""
    number, (low, high) = real(path, value), _DOMAINS[name]
    path.raise_if(either(number < low if low > -math.inf else NO, number > high if high < math.inf else NO), ValueError)
    sql = "ln($1)" if name == "log" else f"{name}($1)"
    if high < math.inf:
        sql = f"CASE WHEN abs($1) <= CAST('{high!r}' AS DOUBLE) OR isnan($1) THEN {sql} END"
    elif low > -math.inf:
        sql = f"CASE WHEN $1 {'> 0' if (low, high) == _POSITIVE else f'>= {low:g}'} THEN {sql} END"
    spark = sql if name == "sqrt" else None
    primitive = Primitive(
        f"math.{name}", _FLOAT, float, sql, getattr(math, name), total=(low, high) == _ANY, spark=spark
    )
    return primitive(path, number.value)


def _without_overflow(name: str, path: Path, value: Value, /) -> Value:
    """Apply the function `name`. Rows on which it could overflow go to Python."""
    sql = f"CASE WHEN {_NO_OVERFLOW[name]} OR NOT isfinite($1) THEN {name}($1) END"
    primitive = Primitive(f"math.{name} short of overflow", _FLOAT, float, sql, getattr(math, name), raises=True)
    return primitive(path, real(path, value).value)


def _to_int(name: str, path: Path, value: Value, /) -> Value:
    return path.operate(name, _numeric(path, value))


for _name in _DOMAINS:
    if _name != "log":
        function(getattr(math, _name))(partial(_within_domain, _name))
for _name in _NO_OVERFLOW:
    function(getattr(math, _name))(partial(_without_overflow, _name))
for _name in ("floor", "ceil", "trunc"):
    function(getattr(math, _name))(partial(_to_int, _name))


@function(math.log)
def logarithm(path: Path, value: Value, base: Value | None = None, /) -> Value:
    if base is None:
        return _within_domain("log", path, value)
    return path.operate("truediv", *(path.call(Known(math.log), operand) for operand in (value, base)))


@function(math.isnan)
def is_not_a_number(path: Path, value: Value, /) -> Value:
    number = term_of(real(path, value).value)
    return boolean(NO if value.cls in INTS else is_nan(number))


@function(math.isinf)
def is_an_infinity(path: Path, value: Value, /) -> Value:
    number = term_of(real(path, value).value)
    return boolean(NO if value.cls in INTS else is_infinite(number))


@function(math.isfinite)
def is_finite(path: Path, value: Value, /) -> Value:
    return boolean(abs(real(path, value)) < math.inf)


@function(math.fabs)
def magnitude(path: Path, value: Value, /) -> Value:
    return abs(real(path, value)).value


@function(math.radians)
def radians(path: Path, angle: Value, /) -> Value:
    return (real(path, angle) * (math.pi / 180)).value


@function(math.degrees)
def degrees(path: Path, angle: Value, /) -> Value:
    return (real(path, angle) * (180 / math.pi)).value


def _of_two_floats(primitive: Primitive, path: Path, a: Value, b: Value, /) -> Value:
    return primitive(path, real(path, a).value, real(path, b).value)


for _real, _primitive in [(math.pow, FLOAT_POW), (math.atan2, ATAN2), (math.copysign, COPYSIGN), (math.fmod, FMOD)]:
    function(_real)(partial(_of_two_floats, _primitive))


@function(math.isclose)
def is_close(
    path: Path, a: Value, b: Value, *, rel_tol: Value = _DEFAULT_TOLERANCE, abs_tol: Value = _NO_TOLERANCE
) -> Value:
    x, y, relative, absolute = (real(path, value) for value in (a, b, rel_tol, abs_tol))
    path.raise_if(either(relative < 0.0, absolute < 0.0), ValueError)
    gap = abs(y - x)
    near = either(gap <= abs(relative * y), gap <= abs(relative * x), gap <= absolute)
    infinite = either(abs(x).equals(math.inf), abs(y).equals(math.inf))
    return boolean(either(x.equals(y), both(negation(infinite), near)))


@function(math.gcd)
def greatest_common_divisor(path: Path, a: Value, b: Value, /) -> Value:
    return GCD(path, as_int(expect(path, a, *INTS)), as_int(expect(path, b, *INTS)))


def _of_a_count(primitive: Primitive, path: Path, count: Value, /) -> Value:
    path.raise_if(Number(path, expect(path, count, *INTS)) < 0, ValueError)
    return primitive(path, as_int(count))


function(math.isqrt)(partial(_of_a_count, ISQRT))
function(math.factorial)(partial(_of_a_count, FACTORIAL))


@function(math.prod)
def product(path: Path, factors: Value, /, *, start: Value = _ONE) -> Value:
    return folded(path, factors, partial(path.operate, "mul"), start)


@function(math.hypot, math.dist, math.fsum, math.gamma, math.lgamma, math.erf, math.erfc, math.log1p, math.expm1)
def only_of_constants(path: Path, *args: Value) -> Value:
    """Refuse a symbolic argument. Registering these functions lets calls on constants be folded."""
    raise Untranslatable("DuckDB has no form of it that agrees in the last bit")
