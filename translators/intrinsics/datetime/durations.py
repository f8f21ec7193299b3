"""Intrinsics for `timedelta`. It is held as its microseconds, so its arithmetic is that of ints."""

from __future__ import annotations

import datetime as dt
from functools import partial, reduce

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Constant, Operation
from acorn_db.translators.intrinsics.numeric.algebra import Number
from acorn_db.translators.intrinsics.numeric.numbers import INTS, NUMBERS
from acorn_db.translators.intrinsics.registry import Primitive, attribute, constant, expect, function, method, operator
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.values import Items, Known, Value, scalar, term_of

SECOND = 10**6
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND
COMPARISONS = ("eq", "lt", "le", "gt", "ge")
_UNITS = {
    "days": DAY,
    "seconds": SECOND,
    "microseconds": 1,
    "milliseconds": 1000,
    "minutes": MINUTE,
    "hours": HOUR,
    "weeks": 7 * DAY,
}
_LONGEST = 2**62
"""The most microseconds that SQL handles. Python raises OverflowError only far beyond what a BIGINT holds."""

TEXT = Primitive(
    "str() of a timedelta, from its days and the microseconds left",
    (t.LONG, t.LONG),
    str,
    f"CASE WHEN abs(CAST($1 AS DOUBLE)) < 1e9 AND $2 BETWEEN 0 AND {DAY - 1} THEN "
    "CASE WHEN $1 = 0 THEN '' WHEN $1 IN (1, -1) THEN $1 || ' day, ' ELSE $1 || ' days, ' END "
    f"|| printf('%d:%02d:%02d', $2 // {HOUR}, $2 // {MINUTE} % 60, $2 // {SECOND} % 60) "
    f"|| CASE WHEN $2 % {SECOND} = 0 THEN '' ELSE printf('.%06d', $2 % {SECOND}) END END",
    lambda days, rest: str(dt.timedelta(days, 0, rest)),
    spark=f"CASE WHEN abs(CAST($1 AS DOUBLE)) < 1e9D AND $2 BETWEEN 0 AND {DAY - 1} THEN "
    "CASE WHEN $1 = 0 THEN '' ELSE CAST($1 AS STRING) || CASE WHEN $1 IN (1, -1) THEN ' day, ' ELSE ' days, ' END END "
    f"|| format_string('%d:%02d:%02d', $2 div {HOUR}, $2 div {MINUTE} % 60, $2 div {SECOND} % 60) "
    f"|| CASE WHEN $2 % {SECOND} = 0 THEN '' ELSE format_string('.%06d', $2 % {SECOND}) END END",
)


def length_of(path: Path, delta: Value) -> Number:
    """A timedelta's length in microseconds."""
    return Number(path, scalar(term_of(delta), int))


def lasting(microseconds: Number) -> Value:
    """The timedelta of that many microseconds, which must be in its range."""
    return scalar(term_of(microseconds.value), dt.timedelta)


def _checked(microseconds: Number) -> Value:
    """The timedelta of that many microseconds. Rows on which it is too long go to Python."""
    microseconds.path.require(microseconds.between(-_LONGEST, _LONGEST))
    return lasting(microseconds)


def in_microseconds(count: Number, unit: int) -> Number:
    """`count` units of `unit` microseconds, as an int.

    A float is converted as in CPython: the whole units exactly, then the fraction to the nearest microsecond.
    """
    if count.value.cls is not float:
        return count * unit
    if unit == 1:
        return count.apply("round")
    whole = count.apply("int")
    return whole * unit + ((count - whole) * unit).apply("round")


@function(dt.timedelta)
def new_timedelta(path: Path, /, *args: Value, **keywords: Value) -> Value:
    given = dict(zip(_UNITS, args, strict=False)) | keywords
    if len(given) < len(args) + len(keywords) or not given.keys() <= _UNITS.keys():
        path.throw(TypeError)
    floats = sum(count.cls is float for count in given.values())
    if floats > 1 or (floats and "microseconds" in given and len(given) > 1):
        raise Untranslatable("the fractions of its arguments would be rounded together")
    # CPython reads the smallest unit first, which decides between two exceptions.
    parts = [
        in_microseconds(Number(path, expect(path, given[name], *NUMBERS)), _UNITS[name])
        for name in sorted(given, key=_UNITS.__getitem__)
    ]
    return _checked(reduce(Number.__add__, parts))


@attribute(dt.timedelta, "days")
def days(path: Path, delta: Value) -> Value:
    match term_of(delta):
        case Operation("int.mul", (count, Constant(unit))) if unit == DAY:
            return scalar(count, int)
    return (length_of(path, delta) // DAY).value


@attribute(dt.timedelta, "seconds")
def seconds(path: Path, delta: Value) -> Value:
    return (length_of(path, delta) % DAY // SECOND).value


@attribute(dt.timedelta, "microseconds")
def microseconds(path: Path, delta: Value) -> Value:
    return (length_of(path, delta) % SECOND).value


@method(dt.timedelta, "total_seconds")
def total_seconds(path: Path, delta: Value) -> Value:
    return (length_of(path, delta) / SECOND).value


def _giving_a_number(name: str, path: Path, *deltas: Value) -> Value:
    return path.operate(name, *(length_of(path, delta).value for delta in deltas))


def _giving_a_timedelta(name: str, path: Path, *operands: Value) -> Value:
    numbers = (length_of(path, each).value if each.cls is dt.timedelta else each for each in operands)
    return _checked(Number(path, path.operate(name, *numbers)))


operator("truth", dt.timedelta)(partial(_giving_a_number, "truth"))
for _name in (*COMPARISONS, "truediv", "floordiv"):
    operator(_name, dt.timedelta, dt.timedelta)(partial(_giving_a_number, _name))
for _name in ("add", "sub", "mod"):
    operator(_name, dt.timedelta, dt.timedelta)(partial(_giving_a_timedelta, _name))
for _name in ("neg", "pos", "abs"):
    operator(_name, dt.timedelta)(partial(_giving_a_timedelta, _name))
for _name in ("mul", "floordiv"):
    operator(_name, dt.timedelta, INTS)(partial(_giving_a_timedelta, _name))
operator("mul", INTS, dt.timedelta)(partial(_giving_a_timedelta, "mul"))


@operator("truediv", dt.timedelta, int)
def share(path: Path, delta: Value, parts: Value) -> Value:
    """A timedelta divided by a positive constant, to the nearest microsecond."""
    if constant(parts, "the divisor of a timedelta") <= 0:
        raise Untranslatable("the divisor of a timedelta must be positive")
    return lasting(length_of(path, delta).nearest_quotient(constant(parts, "the divisor")))


@operator("divmod", dt.timedelta, dt.timedelta)
def quotient_and_remainder(path: Path, a: Value, b: Value) -> Value:
    return Items(tuple, (path.operate("floordiv", a, b), path.operate("mod", a, b)))


@operator("str", dt.timedelta)
def timedelta_text(path: Path, delta: Value) -> Value:
    length = length_of(path, delta)
    return TEXT(path, (length // DAY).value, (length % DAY).value)


@operator("format", dt.timedelta, str)
def format_timedelta(path: Path, delta: Value, spec: Value) -> Value:
    path.raise_if(path.holds("ne", spec, Known("")), TypeError)
    return path.operate("str", delta)
