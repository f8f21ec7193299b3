"""Functions of real numbers, and numbers in other bases.

`exp` and the logarithms match Spark to the last bit. `pow` and the trigonometric functions come from the C library, and
may differ from Spark in the last bit.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from acorn_db.datatypes import classes as t
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common.arguments import known
from acorn_db.functions.registry import Definition, InPython, composite, scalar
from acorn_db.functions.signature import Invocation, Optional, fitted
from acorn_db.ir.expr import Call, Expr, Literal, Nulls
from acorn_db.jvm import strict_math
from acorn_db.sqlgen.duckdb import literal

_NAN, _ZERO = literal(math.nan, t.DOUBLE), literal(0.0, t.DOUBLE)


def _capitalised(call: Invocation) -> str:
    """Return the call's column name. Spark writes a function's own name in capitals, but leaves an alias as it is."""
    name = call.name if call.name in ("ln", "pow", "sign", "rint") else call.name.upper()
    return f"{name}({', '.join(call.labels)})"


def _real(form: str | Callable[[Call], InPython], *aliases: str) -> Definition:
    """Define a function from a double to a double."""
    return scalar(
        takes=(t.DOUBLE,),
        returns=t.DOUBLE,
        duckdb=form,
        nulls=Nulls.STRICT_OR_MORE,
        label=_capitalised,
        aliases=aliases,
    )


def _of_two(name: str, *args: ColumnOrName | float) -> Column:
    return call(name, *(arg if isinstance(arg, str) else as_value(arg) for arg in args))


@composite(lambda call: Literal(math.e, t.DOUBLE), takes=(), label="E()")
def e() -> Column:
    """The base of natural logarithms."""
    return call("e")


@composite(lambda call: Literal(math.pi, t.DOUBLE), takes=(), label="PI()")
def pi() -> Column:
    """Half a turn, in radians."""
    return call("pi")


@_real("CASE WHEN $1 = 0 OR isnan($1) THEN $1 ELSE CAST(sign($1) AS DOUBLE) END", "sign")
def signum(col: ColumnOrName) -> Column:
    """-1.0, 0.0 or 1.0, by the sign of `col`."""
    return call("signum", col)


def sign(col: ColumnOrName) -> Column:
    """-1.0, 0.0 or 1.0, by the sign of `col`."""
    return call("sign", col)


@_real("CASE WHEN abs($1 % 1) = 0.5 THEN 2 * round($1 / 2) ELSE round($1) END")
def rint(col: ColumnOrName) -> Column:
    """The nearest whole double, with halves going to the even one."""
    return call("rint", col)


@_real("sqrt($1)")
def sqrt(col: ColumnOrName) -> Column:
    """The square root; NaN for a negative number."""
    return call("sqrt", col)


@_real("cbrt($1)")
def cbrt(col: ColumnOrName) -> Column:
    """The cube root."""
    return call("cbrt", col)


def _power(call: Call) -> str:
    base, exponent = map(known, call.args)
    if (base is not None and abs(base) != 1) or (exponent is not None and math.isfinite(exponent)):
        return "pow($1, $2)"
    return f"CASE WHEN abs($1) = 1 AND NOT isfinite($2) THEN {_NAN} ELSE pow($1, $2) END"


@scalar(takes=(t.DOUBLE, t.DOUBLE), returns=t.DOUBLE, duckdb=_power, label=_capitalised, aliases=("pow",))
def power(col1: ColumnOrName | float, col2: ColumnOrName | float) -> Column:
    """`col1` to the power `col2`."""
    return _of_two("power", col1, col2)


pow = power


@scalar(
    takes=(t.DOUBLE, t.DOUBLE),
    returns=t.DOUBLE,
    duckdb=lambda call: InPython(lambda a, b: None if a is None or b is None else math.hypot(a, b)),
    label=_capitalised,
)
def hypot(col1: ColumnOrName | float, col2: ColumnOrName | float) -> Column:
    """The length of the vector (`col1`, `col2`), without overflow on the way."""
    return _of_two("hypot", col1, col2)


@_real(strict_math.exp("$1"))
def exp(col: ColumnOrName) -> Column:
    """e to the power `col`."""
    return call("exp", col)


def _expm1(x: float | None) -> float | None:
    try:
        return None if x is None else math.expm1(x)
    except OverflowError:
        return math.inf


@_real(lambda call: InPython(_expm1))
def expm1(col: ColumnOrName) -> Column:
    """`exp(col) - 1`, precise near zero."""
    return call("expm1", col)


@_real(strict_math.ln("$1"))
def ln(col: ColumnOrName) -> Column:
    """The natural logarithm; NULL unless `col` is positive."""
    return call("ln", col)


@_real(strict_math.log10("$1"))
def log10(col: ColumnOrName) -> Column:
    """The logarithm to base 10; NULL unless `col` is positive."""
    return call("log10", col)


@_real(f"({strict_math.ln('$1')} / {literal(math.log(2), t.DOUBLE)})")
def log2(col: ColumnOrName) -> Column:
    """The logarithm to base 2; NULL unless `col` is positive."""
    return call("log2", col)


@_real(lambda call: InPython(lambda x: None if x is None or x <= -1 else math.log1p(x)))
def log1p(col: ColumnOrName) -> Column:
    """`ln(1 + col)`, precise near zero."""
    return call("log1p", col)


def _log_label(call: Invocation) -> str:
    """Return the column name of `log`, which shows the base even if the call leaves it out."""
    default_base = "E(), " if len(call.args) == 1 else ""
    return f"LOG({default_base}{', '.join(call.labels)})"


@scalar(
    takes=(t.DOUBLE, Optional(t.DOUBLE)),
    returns=t.DOUBLE,
    duckdb=lambda call: " / ".join(map(strict_math.ln, ("$2", "$1") if call.args[1:] else ("$1",))),
    nulls=Nulls.STRICT_OR_MORE,
    label=_log_label,
)
def log(arg1: ColumnOrName | float, arg2: ColumnOrName | None = None) -> Column:
    """The logarithm of `arg2` to the base `arg1`, or the natural one of `arg1` alone."""
    return _of_two("ln", arg1) if arg2 is None else _of_two("log", arg1, arg2)


@_real("sin($1)")
def sin(col: ColumnOrName) -> Column:
    """The sine of an angle in radians."""
    return call("sin", col)


@_real("cos($1)")
def cos(col: ColumnOrName) -> Column:
    """The cosine of an angle in radians."""
    return call("cos", col)


@_real("tan($1)")
def tan(col: ColumnOrName) -> Column:
    """The tangent of an angle in radians."""
    return call("tan", col)


@_real("(1 / tan($1))")
def cot(col: ColumnOrName) -> Column:
    """The cotangent of an angle in radians."""
    return call("cot", col)


@_real("(1 / cos($1))")
def sec(col: ColumnOrName) -> Column:
    """The secant of an angle in radians."""
    return call("sec", col)


@_real("(1 / sin($1))")
def csc(col: ColumnOrName) -> Column:
    """The cosecant of an angle in radians."""
    return call("csc", col)


@_real("asin($1)")
def asin(col: ColumnOrName) -> Column:
    """The angle whose sine is `col`."""
    return call("asin", col)


@_real("acos($1)")
def acos(col: ColumnOrName) -> Column:
    """The angle whose cosine is `col`."""
    return call("acos", col)


@_real("atan($1)")
def atan(col: ColumnOrName) -> Column:
    """The angle whose tangent is `col`."""
    return call("atan", col)


@scalar(takes=(t.DOUBLE, t.DOUBLE), returns=t.DOUBLE, duckdb=f"atan2($1 + {_ZERO}, $2 + {_ZERO})", label=_capitalised)
def atan2(col1: ColumnOrName | float, col2: ColumnOrName | float) -> Column:
    """The angle of the point with y = `col1` and x = `col2`. The sign of a zero is ignored."""
    return _of_two("atan2", col1, col2)


@_real("sinh($1)")
def sinh(col: ColumnOrName) -> Column:
    """The hyperbolic sine."""
    return call("sinh", col)


@_real(strict_math.cosh("$1"))
def cosh(col: ColumnOrName) -> Column:
    """The hyperbolic cosine."""
    return call("cosh", col)


@_real("tanh($1)")
def tanh(col: ColumnOrName) -> Column:
    """The hyperbolic tangent."""
    return call("tanh", col)


@_real("asinh($1)")
def asinh(col: ColumnOrName) -> Column:
    """The inverse hyperbolic sine."""
    return call("asinh", col)


@_real("acosh($1)")
def acosh(col: ColumnOrName) -> Column:
    """The inverse hyperbolic cosine."""
    return call("acosh", col)


@_real("atanh($1)")
def atanh(col: ColumnOrName) -> Column:
    """The inverse hyperbolic tangent."""
    return call("atanh", col)


@_real(f"($1 * {literal(180 / math.pi, t.DOUBLE)})")
def degrees(col: ColumnOrName) -> Column:
    """An angle in radians, as degrees."""
    return call("degrees", col)


@_real(f"($1 * {literal(math.pi / 180, t.DOUBLE)})")
def radians(col: ColumnOrName) -> Column:
    """An angle in degrees, as radians."""
    return call("radians", col)


toDegrees, toRadians = degrees, radians


@scalar(
    takes=(t.INT,),
    returns=t.LONG,
    duckdb="CASE WHEN $1 BETWEEN 0 AND 20 THEN CAST(factorial($1) AS BIGINT) END",
    nulls=Nulls.STRICT_OR_MORE,
)
def factorial(col: ColumnOrName) -> Column:
    """The product of 1 to `col`; NULL outside 0 to 20."""
    return call("factorial", col)


def _bytes_or_integer(call: Invocation) -> tuple[Expr, ...]:
    first = call.args[0].type if call.args else t.NULL
    return fitted(call, (t.LONG if isinstance(first, t.NumericType) else t.BINARY if first == t.BINARY else t.STRING,))


@scalar(takes=_bytes_or_integer, returns=t.STRING, duckdb="hex($1)")
def hex(col: ColumnOrName) -> Column:
    """An integer, or the bytes of text or binary, in hexadecimal."""
    return call("hex", col)


@scalar(
    takes=(t.STRING,),
    returns=t.BINARY,
    duckdb="CASE WHEN regexp_full_match($1, '[0-9A-Fa-f]*') THEN unhex($1) END",
    nulls=Nulls.STRICT_OR_MORE,
)
def unhex(col: ColumnOrName) -> Column:
    """The bytes that hexadecimal text spells; NULL for other text."""
    return call("unhex", col)


@scalar(takes=(t.LONG,), returns=t.STRING, duckdb="bin($1)")
def bin(col: ColumnOrName) -> Column:
    """An integer in binary; a negative one as its 64-bit complement."""
    return call("bin", col)
