"""Rounding. Spark rounds a double by the digits that it prints, so that 1.005 goes up to 1.01."""

from __future__ import annotations

import dataclasses
import decimal
import math
from functools import partial

from acorn_db.datatypes import classes as t
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common.arguments import known
from acorn_db.functions.common.cast_rules import FLOATING, as_decimal, whole_digits
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.common.decimals import MOST_DIGITS, scaled, unscaled
from acorn_db.functions.common.numeric_types import out_of_range, saturated, wrapped
from acorn_db.functions.registry import Definition, InPython, scalar
from acorn_db.functions.signature import NUMERIC, Invocation, Optional, fitted
from acorn_db.ir.expr import Call, Expr, Literal, Nulls
from acorn_db.sqlgen.duckdb import fail, let, literal, type_name
from acorn_db.sqlgen.from_string import decimal_of_digits

_FLOATS_AS_DECIMALS: dict[t.DataType, t.DecimalType] = {t.FLOAT: t.DecimalType(14, 7), t.DOUBLE: t.DecimalType(30, 15)}
_EXACT_POWERS_OF_TEN = 22
_STEPS = {
    "round": "CASE WHEN abs({rest}) >= {half} THEN sign({rest}) ELSE 0 END",
    "bround": "CASE WHEN abs({rest}) > {half} OR abs({rest}) = {half} AND {kept} % 2 <> 0 THEN sign({rest}) ELSE 0 END",
    "floor": "CASE WHEN {rest} < 0 THEN -1 ELSE 0 END",
    "ceil": "CASE WHEN {rest} > 0 THEN 1 ELSE 0 END",
}
"""What each function adds to the digits that are kept, given the rest."""


def _number_and_places(call: Invocation) -> tuple[Expr, ...]:
    number, places = fitted(call, (NUMERIC, Optional(t.INT, Literal(0, t.INT))))
    if places.columns or places.variables:
        call.mismatch("the number of places must be a constant", "NON_FOLDABLE_INPUT")
    count = dataclasses.replace(call, args=(number, places)).constant(1)
    return (Literal(None, number.type), Literal(0, t.INT)) if count is None else (number, Literal(count, t.INT))


def _number_to_bound(call: Invocation) -> tuple[Expr, ...]:
    """Return the converted arguments of `floor` or `ceil`.

    These functions return an integer if no number of places is given, and a decimal otherwise.
    """
    if len(call.args) == 2:
        number, places = _number_and_places(call)
        if call.args[0].type == t.NULL:
            return Literal(None, t.DecimalType(MOST_DIGITS, 18)), places
        return cast(number, _FLOATS_AS_DECIMALS.get(number.type) or as_decimal(number.type), call.eval_mode), places
    (number,) = fitted(call, (NUMERIC,))
    return (cast(number, t.DOUBLE, call.eval_mode) if number.type == t.FLOAT else number,)


def _places(args: tuple[Expr, ...]) -> int:
    return int(known(args[1])) if len(args) > 1 else 0


def _rounded_type(call: Invocation) -> t.DataType:
    source, places = call.args[0].type, _places(call.args)
    if not isinstance(source, t.DecimalType):
        return source if len(call.args) > 1 else t.LONG
    if len(call.args) == 1 and source.scale == 0:
        return source
    scale = max(min(source.scale, places), 0)
    return t.DecimalType(min(max(whole_digits(source), -places) + 1 + scale, MOST_DIGITS), scale)


def _can_overflow(call: Invocation) -> bool:
    source, places = call.args[0].type, _places(call.args)
    if isinstance(source, t.DecimalType):
        return places < 0 and max(whole_digits(source), -places) >= MOST_DIGITS
    if isinstance(source, FLOATING):
        return len(call.args) == 1 and call.eval_mode.ansi
    return places < 0 and call.eval_mode.ansi


def _form(call: Call) -> str | InPython:
    source, places = call.args[0].type, _places(call.args)
    if isinstance(source, t.DecimalType):
        return _decimal(call.name, source, places, as_decimal(call.type))
    if len(call.args) == 1:
        return _whole(f"{call.name}($1)", call.eval_mode.ansi) if source == t.DOUBLE else "CAST($1 AS BIGINT)"
    if isinstance(source, FLOATING):
        if abs(places) > _EXACT_POWERS_OF_TEN:
            return InPython(partial(_in_python, call.name))
        rounded = _double(call.name, "CAST($1 AS DOUBLE)", places)
        return rounded if source == t.DOUBLE else f"CAST({rounded} AS FLOAT)"
    if places >= 0:
        return "$1"
    wide = f"({_without_digits(call.name, 'CAST($1 AS HUGEINT)', -places)} * {10 ** min(-places, MOST_DIGITS)})"
    if not call.eval_mode.ansi:
        return wrapped(wide, source)
    return f"CASE WHEN $1 IS NOT NULL THEN coalesce(TRY_CAST({wide} AS {type_name(source)}), {_overflow(source)}) END"


def _overflow(result: t.DataType) -> str:
    return fail("ARITHMETIC_OVERFLOW", f"Rounded, {{}} does not fit {t.sql_name(result)}.", "$1")


def _whole(rounded: str, ansi: bool) -> str:
    if not ansi:
        return saturated(rounded, t.LONG)
    otherwise = f"CASE WHEN isnan($1) THEN 0 WHEN $1 IS NOT NULL THEN {_overflow(t.LONG)} END"
    return f"coalesce(TRY_CAST({rounded} AS BIGINT), {otherwise})"


def _without_digits(name: str, digits: str, dropped: int) -> str:
    """Return SQL that rounds away the last `dropped` digits of the HUGEINT `digits`."""
    unit = 10 ** min(dropped, MOST_DIGITS)
    half = 10**MOST_DIGITS if dropped > MOST_DIGITS else unit // 2
    step = _STEPS[name].format(kept=f"(digits // {unit})", rest=f"(digits % {unit})", half=half)
    return let(digits, lambda _: f"digits // {unit} + {step}", "digits")


def _decimal(name: str, source: t.DecimalType, places: int, result: t.DecimalType) -> str:
    if places >= source.scale or (name == "round" and places >= 0):
        return f"CAST($1 AS {type_name(result)})"
    if name in ("floor", "ceil") and places == 0:
        return f"CAST({name}($1) AS {type_name(result)})"
    digits = _without_digits(name, unscaled("$1", source), source.scale - places)
    if places >= 0:
        return scaled(digits, result)
    attempt = f"TRY_CAST({digits} * {10 ** min(-places, MOST_DIGITS)} AS {type_name(result)})"
    return f"CASE WHEN $1 IS NOT NULL THEN coalesce({attempt}, {out_of_range(result)}) END"


def _double(name: str, x: str, places: int) -> str:
    """Return SQL that rounds the double `x` to `places` decimal places, going by its printed digits.

    Up to 15 digits, a double prints as a tie exactly when it is the double nearest to that tie.
    """
    power = literal(10.0 ** abs(places), t.DOUBLE)
    grow, shrink = (f"* {power}", f"/ {power}") if places >= 0 else (f"/ {power}", f"* {power}")
    size = f"(abs({x}) {grow})"
    tie = f"(floor({size}) + 0.5) {shrink}"
    goes_up = f"abs({x}) >= {tie}"
    if name == "bround":
        goes_up = f"abs({x}) > {tie} OR abs({x}) = {tie} AND floor({size}) % 2 = 1"
    # Adding zero drops the sign of a result of zero.
    short = f"sign({x}) * (floor({size}) + CAST({goes_up} AS DOUBLE)) {shrink} + {literal(0.0, t.DOUBLE)}"
    # A double has at most 17 digits, so from 15 on there are at most three to drop.
    digits = decimal_of_digits(f"CAST({x} AS VARCHAR)", t.DecimalType(MOST_DIGITS, 0), shift=places + 3)
    long = f"CAST({_without_digits(name, f'CAST({digits} AS HUGEINT)', 3)} || 'e{-places}' AS DOUBLE)"
    return f"CASE WHEN {size} < 1e14 THEN {short} WHEN {size} < 1e18 THEN {long} ELSE {x} END"


def _in_python(name: str, x: float | None, places: int) -> float | None:
    if x is None or not math.isfinite(x):
        return x
    context = decimal.Context(prec=2000, rounding=decimal.ROUND_HALF_UP if name == "round" else decimal.ROUND_HALF_EVEN)
    return float(context.quantize(decimal.Decimal(repr(x)), decimal.Decimal(f"1e{-max(min(places, 999), -999)}"))) + 0.0


def _label(call: Invocation) -> str:
    if len(call.args) > 1 or call.name == "ceiling":
        return f"{call.name}({', '.join(call.labels)})"
    return f"{call.name}({call.labels[0]}, 0)" if "round" in call.name else f"{call.name.upper()}({call.labels[0]})"


_rounding: partial[Definition] = partial(
    scalar, returns=_rounded_type, duckdb=_form, nulls=Nulls.STRICT_OR_MORE, fails=_can_overflow, label=_label
)


def _call(name: str, col: ColumnOrName, scale: Column | int | None) -> Column:
    return call(name, col) if scale is None else call(name, col, as_value(scale))


@_rounding(takes=_number_and_places)
def round(col: ColumnOrName, scale: Column | int | None = None) -> Column:
    """The nearest number of `scale` places, with halves going away from zero."""
    return _call("round", col, scale)


@_rounding(takes=_number_and_places)
def bround(col: ColumnOrName, scale: Column | int | None = None) -> Column:
    """The nearest number of `scale` places, with halves going to the even digit."""
    return _call("bround", col, scale)


@_rounding(takes=_number_to_bound)
def floor(col: ColumnOrName, scale: Column | int | None = None) -> Column:
    """Round down, to an integer or to `scale` places."""
    return _call("floor", col, scale)


@_rounding(takes=_number_to_bound, aliases=("ceiling",))
def ceil(col: ColumnOrName, scale: Column | int | None = None) -> Column:
    """Round up, to an integer or to `scale` places."""
    return _call("ceil", col, scale)


def ceiling(col: ColumnOrName, scale: Column | int | None = None) -> Column:
    """Round up, to an integer or to `scale` places."""
    return _call("ceiling", col, scale)
