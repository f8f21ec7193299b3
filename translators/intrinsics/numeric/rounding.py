"""Intrinsics for `round`, `divmod`, `floor`, `ceil` and `trunc`."""

from __future__ import annotations

import math
from functools import partial
from types import NoneType

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Meaning
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.numeric.algebra import Number
from acorn_db.translators.intrinsics.numeric.numbers import INTS, NUMBERS, as_int, is_infinite, is_nan
from acorn_db.translators.intrinsics.registry import Primitive, method, operator
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.values import Items, Known, Value, term_of

_MAX_DIGITS = 15


def nearest_on_spark(number: str, unit: str) -> str:
    """Spark SQL for the whole double nearest to the exact product `number * unit`, which must be below 1e15.

    Spark's `bround` will not do, as it rounds a float's text. Only a product that was rounded onto a tie is in doubt,
    and Dekker's method gives its rounding error exactly.
    """

    def halves(x: str) -> tuple[str, str]:
        high = f"({x} * 134217729D - ({x} * 134217729D - {x}))"
        return high, f"({x} - {high})"

    (a, b), (c, d), product = halves(number), halves(unit), f"{number} * {unit}"
    error = f"{a} * {c} - {product} + {a} * {d} + {b} * {c} + {b} * {d}"
    return f"rint(CASE WHEN abs({product} % 1D) = 0.5D THEN {product} + signum({error}) * 0.25D ELSE {product} END)"


def _rounding_on_spark(unit: str) -> str:
    rounded = f"{nearest_on_spark('$1', unit)} / {unit}"
    return f"CASE WHEN abs($1) * {unit} < 1e15D THEN {rounded} WHEN abs($1) >= 4503599627370496D THEN $1 END"


_TO_INT = {
    name: Primitive(
        f"{name}() of a float below 9e18",
        (t.DOUBLE,),
        int,
        f"CASE WHEN abs($1) < 9e18 THEN CAST({sql} AS BIGINT) END",
        round if name == "round" else getattr(math, name),
        meaning=None if name == "round" else Meaning(f"float.{name}"),
        spark=f"CASE WHEN abs($1) < 9e18D THEN CAST({spark} AS BIGINT) END",
    )
    for name, sql, spark in [
        ("round", "$1", "rint($1)"),
        ("floor", "floor($1)", "floor($1)"),
        ("ceil", "ceil($1)", "ceil($1)"),
        ("trunc", "trunc($1)", "$1"),
    ]
}
IS_INTEGER = Primitive(
    "float.is_integer",
    (t.DOUBLE,),
    bool,
    "isfinite($1) AND trunc($1) = $1",
    float.is_integer,
    total=True,
    spark=f"{spark_sql.is_finite('$1')} AND rint($1) = $1",
)
ROUND = Primitive(
    f"round() of a float to at most {_MAX_DIGITS} digits",
    (t.DOUBLE, t.LONG),
    float,
    f"CASE WHEN $2 BETWEEN 0 AND {_MAX_DIGITS} THEN CASE WHEN abs($1) * pow(10, $2) < 1e15 "
    "THEN round_even($1, CAST($2 AS INTEGER)) WHEN abs($1) >= 4503599627370496 THEN $1 END END",
    round,
    raises=True,
    spark=f"CASE WHEN $2 BETWEEN 0 AND {_MAX_DIGITS} THEN {_rounding_on_spark('pow(10D, $2)')} END",
)


def _rounding_to(digits: int) -> Primitive:
    """The primitive for `round(x, digits)` with a constant number of digits."""
    if digits >= 0:
        # A float of 2^52 or more has no fraction. In DuckDB, NaN is among those.
        sql = f"abs($1) < 1e{15 - digits} THEN round_even($1, {digits}) WHEN abs($1) >= 4503599627370496 THEN $1"
        spark = _rounding_on_spark(f"1e{digits}D")
    else:
        # Division cannot carry a value across a tie, but may land on one.
        unit = f"1e{-digits}"
        false_tie = f"abs(($1 / {unit}) % 1) = 0.5 AND $1 / {unit} * {unit} <> $1"
        sql = f"abs($1) < 1e15 AND NOT ({false_tie}) THEN round_even($1 / {unit}, 0) * {unit}"
        false_tie = f"abs(($1 / {unit}D) % 1D) = 0.5D AND $1 / {unit}D * {unit}D <> $1"
        spark = f"CASE WHEN abs($1) < 1e15D AND NOT ({false_tie}) THEN rint($1 / {unit}D) * {unit}D END"
    name = f"round() of a float to {digits} digits"
    return Primitive(
        name, (t.DOUBLE,), float, f"CASE WHEN {sql} END", partial(round, ndigits=digits), raises=digits < 0, spark=spark
    )


def _to_int(name: str, path: Path, number: Value) -> Value:
    if number.cls is not float:
        return path.operate("int", number)
    path.raise_if(is_nan(term_of(number)), ValueError)
    path.raise_if(is_infinite(term_of(number)), OverflowError)
    return _TO_INT[name](path, number)


for _name in _TO_INT:
    operator(_name, NUMBERS)(partial(_to_int, _name))


@operator("round", NUMBERS, NoneType)
def round_to_int(path: Path, number: Value, digits: Value) -> Value:
    return path.operate("round", number)


@operator("round", float, INTS)
def round_float(path: Path, number: Value, digits: Value) -> Value:
    if not isinstance(digits, Known):
        return ROUND(path, number, as_int(digits))
    if abs(digits.obj) > _MAX_DIGITS:
        raise Untranslatable(f"it rounds to over {_MAX_DIGITS} digits")
    return _rounding_to(int(digits.obj))(path, number)


@operator("round", INTS, INTS)
def round_int(path: Path, number: Value, digits: Value) -> Value:
    whole = Number(path, path.operate("int", number))
    if not isinstance(digits, Known):
        path.require(Number(path, digits) >= 0)
    elif digits.obj < -_MAX_DIGITS:
        raise Untranslatable(f"it rounds away over {_MAX_DIGITS} digits")
    elif digits.obj < 0:
        whole = whole.nearest_quotient(10**-digits.obj) * 10**-digits.obj
    return whole.value


@operator("divmod", NUMBERS, NUMBERS)
def quotient_and_remainder(path: Path, a: Value, b: Value) -> Value:
    return Items(tuple, (path.operate("floordiv", a, b), path.operate("mod", a, b)))


@method((float, int), "is_integer")
def is_integer(path: Path, number: Value) -> Value:
    return IS_INTEGER(path, number) if number.cls is float else Known(True)
