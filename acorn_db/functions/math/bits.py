"""Functions that treat a number as digits or bits, or put it in a bucket."""

from __future__ import annotations

import re
from functools import partial

from acorn_db.datatypes import classes as t
from acorn_db.errors import ArithmeticException
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common.arguments import as_number
from acorn_db.functions.common.python_fallback import PartlyInPython, strict
from acorn_db.functions.registry import InPython, scalar
from acorn_db.functions.signature import ANY, INTEGRAL, Invocation, Kind, fitted
from acorn_db.ir.expr import Call, Expr, Nulls
from acorn_db.sqlgen.duckdb import fail, fill

_DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_ALL_ONES, _SIGN_BIT = (1 << 64) - 1, 1 << 63
_BITS_IN_A_BUCKET = 32768


def _converted(text: str, source: int, target: int, *, ansi: bool) -> str | None:
    """Convert the number `text` from base `source` to base `target`, as `conv` does.

    The number is an unsigned 64-bit integer, unless the target base is negative.
    """
    text = text.strip(" ")
    if not (text and 2 <= source <= 36 and 2 <= abs(target) <= 36):
        return None
    negative = text.startswith("-")
    digits = re.split(f"[^{_DIGITS[:source]}]", text.removeprefix("-"), maxsplit=1, flags=re.IGNORECASE | re.ASCII)[0]
    value = int(digits.lstrip("0")[:65] or "0", source)
    if value > _ALL_ONES and ansi:
        raise ArithmeticException(f"In conv(), {text:.80} takes more than 64 bits.", "ARITHMETIC_OVERFLOW")
    value = min(value, _ALL_ONES)
    if negative and target > 0:
        value = _ALL_ONES if value >= _SIGN_BIT else -value & _ALL_ONES
    elif target < 0 and value >= _SIGN_BIT:
        value, negative = -value & _ALL_ONES, True
    written = ""
    while value or not written:
        value, digit = divmod(value, abs(target))
        written = _DIGITS[digit] + written
    if negative and target < 0:
        return "-" + written
    return written


def _conv_form(call: Call) -> InPython:
    """Return the form of `conv`.

    DuckDB converts plain decimal and hexadecimal numbers of up to 15 digits, and Python converts the rest.
    """
    in_python = strict(partial(_converted, ansi=call.eval_mode.ansi))
    plain = "regexp_full_match($1, CASE $2 WHEN 10 THEN '[0-9]{1,15}' WHEN 16 THEN '[0-9A-Fa-f]{1,15}' END)"
    return PartlyInPython(
        in_python,
        when=f"({plain} AND $3 BETWEEN 2 AND 36) IS NOT true",
        otherwise="to_base(CAST(CASE $2 WHEN 16 THEN '0x' ELSE '' END || $1 AS BIGINT), $3)",
    )


@scalar(
    takes=(t.STRING, t.INT, t.INT),
    returns=t.STRING,
    duckdb=_conv_form,
    nulls=Nulls.STRICT_OR_MORE,
    fails=lambda call: call.eval_mode.ansi,
)
def conv(col: ColumnOrName, fromBase: int, toBase: int) -> Column:
    """The digits of a number in another base, from 2 to 36. A negative `toBase` gives a signed result."""
    return call("conv", col, as_value(fromBase), as_value(toBase))


def _bit_form(call: Call) -> str:
    width = t.int_range(call.args[0].type)[1].bit_length() + 1
    outside = fail("INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE", f"There is no bit {{}} among {width}.", "$2")
    return (
        f"CASE WHEN $1 IS NOT NULL AND $2 NOT BETWEEN 0 AND {width - 1} THEN {outside}"
        " ELSE CAST(($1 >> $2) & 1 AS TINYINT) END"
    )


@scalar(takes=(INTEGRAL, t.INT), returns=t.BYTE, duckdb=_bit_form, fails=True, aliases=("getbit",))
def bit_get(col: ColumnOrName, pos: ColumnOrName) -> Column:
    """The bit at a position, counted from 0 at the least significant."""
    return call("bit_get", col, pos)


def getbit(col: ColumnOrName, pos: ColumnOrName) -> Column:
    """Another name for `bit_get`."""
    return call("getbit", col, pos)


@scalar(
    takes=(t.LONG,),
    returns=t.LONG,
    duckdb=f"CASE WHEN $1 > 0 THEN ($1 - 1) % {_BITS_IN_A_BUCKET} ELSE -($1 % {_BITS_IN_A_BUCKET}) END",
)
def bitmap_bit_position(col: ColumnOrName) -> Column:
    """The bit that stands for a number in the bitmap of its bucket."""
    return call("bitmap_bit_position", col)


@scalar(
    takes=(t.LONG,),
    returns=t.LONG,
    duckdb=f"CASE WHEN $1 > 0 THEN ($1 - 1) // {_BITS_IN_A_BUCKET} + 1 ELSE $1 // {_BITS_IN_A_BUCKET} END",
)
def bitmap_bucket_number(col: ColumnOrName) -> Column:
    """The bucket whose bitmap has a bit for the number."""
    return call("bitmap_bucket_number", col)


@scalar(
    takes=(Kind("BINARY", (t.BinaryType,)),),
    returns=t.LONG,
    duckdb="CASE WHEN octet_length($1) = 0 THEN 0 ELSE bit_count(CAST($1 AS BIT)) END",
)
def bitmap_count(col: ColumnOrName) -> Column:
    """How many bits of a bitmap are set."""
    return call("bitmap_count", col)


def _bucket_args(call: Invocation) -> tuple[Expr, ...]:
    first = type(fitted(call, (ANY,) * 4)[0].type)
    scale = Kind("INTERVAL", (first,)) if issubclass(first, t.AnsiIntervalType) else t.DOUBLE
    return fitted(call, (scale, scale, scale, t.LONG))


_BUCKET = (
    f"CASE WHEN $4 > 0 AND $4 < {_SIGN_BIT - 1} AND NOT isnan($1) AND isfinite($2) AND isfinite($3) AND $2 <> $3 THEN"
    " CASE WHEN CASE WHEN $2 < $3 THEN $1 < $2 ELSE $1 > $2 END THEN 0"
    " WHEN CASE WHEN $2 < $3 THEN $1 >= $3 ELSE $1 <= $3 END THEN $4 + 1"
    " ELSE coalesce(TRY_CAST(trunc(CAST($4 AS DOUBLE) * ($1 - $2) / ($3 - $2)) AS BIGINT), 0) + 1 END END"
)


@scalar(
    takes=_bucket_args,
    returns=t.LONG,
    duckdb=fill(_BUCKET, [*(f"CAST(${n} AS DOUBLE)" for n in (1, 2, 3)), "$4"]),
    nulls=Nulls.STRICT_OR_MORE,
)
def width_bucket(v: ColumnOrName, min: ColumnOrName, max: ColumnOrName, numBucket: ColumnOrName | int) -> Column:
    """Which of the equal buckets from `min` to `max` holds `v`. Before them is 0, and after them `numBucket` + 1."""
    return call("width_bucket", v, min, max, as_number(numBucket))
