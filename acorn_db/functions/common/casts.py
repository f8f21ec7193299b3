"""The DuckDB SQL of every cast. The SQL repeats its operand, which is always `$1` or a lambda's parameter."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from functools import partial

from acorn_db.datatypes import classes as t
from acorn_db.errors import unsupported
from acorn_db.functions.common.cast_rules import FLOATING, as_decimal, is_total, leaves, members
from acorn_db.functions.common.coercion import folded
from acorn_db.functions.common.decimals import scaled, unscaled
from acorn_db.functions.common.numeric_types import out_of_range, saturated, wrapped
from acorn_db.ir.expr import Cast, CastMode, Literal
from acorn_db.sqlgen import from_string as parse
from acorn_db.sqlgen.duckdb import fail, let, literal, type_name
from acorn_db.sqlgen.time_zones import MICROS_PER_DAY, from_local, to_local
from acorn_db.sqlgen.to_string import as_text, strictly_decoded

_UNIT = {"year": 12, "month": 1, "day": MICROS_PER_DAY, "hour": 3_600_000_000, "minute": 60_000_000, "second": 10**6}
_SECONDS = t.DecimalType(19, 6)
_LAST_SECOND = 9_223_372_022_399


def cast_form(cast: Cast) -> str:
    """The template over `$1` that computes `cast`."""
    constant = folded(cast)
    if isinstance(constant, Literal):
        return literal(constant.value, constant.type)
    return conversion("$1", cast.child.type, cast.type, cast.mode, cast.zone or "UTC")


def conversion(x: str, source: t.DataType, target: t.DataType, mode: CastMode, zone: str) -> str:
    """SQL that casts the SQL value `x` from `source` to `target` as Spark does."""
    return _Conversion(mode, zone).of(x, source, target)


@dataclass(frozen=True)
class _Conversion:
    """Writes casts for one mode and time zone. `depth` counts the arrays, maps and structs around the value."""

    mode: CastMode
    zone: str
    depth: int = 0

    def of(self, x: str, source: t.DataType, target: t.DataType) -> str:
        """SQL that casts `x` from `source` to `target`."""
        bare = f"CAST({x} AS {type_name(target)})"
        if t.same_shape(source, target):
            return x
        match source, target:
            case t.NullType(), _:
                return bare
            case t.BinaryType(), t.StringType() if self.depth:
                return strictly_decoded(x)
            case _, t.StringType():
                return as_text(x, source, self.zone, exponents=self.mode is CastMode.LEGACY)
            case t.StringType(), _:
                return self._from_text(x, target)
            case t.ArrayType() | t.MapType() | t.StructType(), _:
                is_bare = all(self.of(x, a, b) == f"CAST({x} AS {type_name(b)})" for a, b in leaves(source, target))
                return bare if is_bare else self._nested(x, source, target)
            case t.DatetimeType(), t.DatetimeType():
                wall = to_local(x, self.zone) if source == t.TIMESTAMP else x
                if target == t.TIMESTAMP:
                    return from_local(f"CAST({wall} AS TIMESTAMP)", self.zone)
                return f"CAST({wall} AS {type_name(target)})"
            case t.DateType(), _:
                return literal(None, target)
            case t.TimestampType(), _:
                return self._from_timestamp(x, target)
            case _, t.TimestampType():
                return self._to_timestamp(x, source)
            case t.AnsiIntervalType(), _:
                return self._from_interval(x, source, target)
            case _, t.AnsiIntervalType():
                return self._to_interval(x, source, target)
            case t.IntegralType(), t.BinaryType():
                return f"unhex(right(lpad(hex(CAST({x} AS BIGINT)), 16, '0'), {source.bits // 4}))"
            case _, t.BooleanType():
                return f"({x} <> 0)"
            case _, t.IntegralType():
                return self._to_integer(x, source, target)
            case _, t.DecimalType():
                return self._to_decimal(x, source, target)
            case t.DecimalType(), _:
                return _decimal_to_floating(x, source, target)
            case t.DoubleType(), t.FloatType():
                return f"coalesce(TRY_CAST({x} AS FLOAT), CAST({x} * CAST('inf' AS DOUBLE) AS FLOAT))"
        return bare

    def _checked(self, x: str, attempt: str, failure: str) -> str:
        """Add the error of ANSI mode to a cast: `failure` is raised where `attempt` turns a value into NULL."""
        if self.mode is not CastMode.ANSI:
            return attempt
        return f"coalesce({attempt}, CASE WHEN {x} IS NOT NULL THEN {failure} END)"

    def _nested(self, x: str, source: t.DataType, target: t.DataType) -> str:
        """SQL that casts each element, entry or field."""
        inner, item = dataclasses.replace(self, depth=self.depth + 1), f"item{self.depth}"
        parts = [
            partial(inner.of, source=a, target=b)
            for (a, _), (b, _) in zip(members(source), members(target), strict=True)
        ]
        if isinstance(source, t.ArrayType):
            return f"list_transform({x}, lambda {item}: {parts[0](item)})"
        if isinstance(source, t.MapType):
            key, value = parts[0](f"{item}['key']"), parts[1](f"{item}['value']")
            return f"map_from_entries(list_transform(map_entries({x}), lambda {item}: row({key}, {value})))"
        fields = ", ".join(f"f{n} := {part(f'({x}).f{n}')}" for n, part in enumerate(parts))
        return f"CASE WHEN {x} IS NOT NULL THEN struct_pack({fields}) END"

    def _from_text(self, x: str, target: t.DataType) -> str:
        failure = _invalid(x, target)
        match target:
            case t.BinaryType():
                return f"encode({x})"
            case t.BooleanType():
                attempt = parse.boolean(x)
            case t.IntegralType():
                attempt = parse.integer(x, target, allow_fraction=self.mode is CastMode.LEGACY)
            case t.DecimalType():
                attempt = parse.decimal(x, target)
                failure = f"CASE WHEN {parse.is_decimal(x)} THEN {out_of_range(target, x)} ELSE {failure} END"
            case t.FloatType() | t.DoubleType():
                attempt = parse.floating(x, target)
            case t.DateType():
                attempt = parse.date(x)
            case t.DatetimeType():
                attempt = parse.timestamp(x, self.zone if target == t.TIMESTAMP else None)
            case t.AnsiIntervalType():
                attempt = parse.interval(x, target)
                failure = fail("INVALID_INTERVAL_FORMAT", f"'{{}}' is not of the form {t.sql_name(target)}.", x)
            case _:
                raise unsupported(f"casting text to {t.sql_name(target)}", "Name the units, as in INTERVAL DAY.")
        return self._checked(x, attempt, failure)

    def _to_integer(self, x: str, source: t.DataType, target: t.IntegralType) -> str:
        whole = f"trunc({x})" if isinstance(source, t.FractionalType) else x
        if is_total(source, target):
            return f"CAST({whole} AS {type_name(target)})"
        if self.mode is CastMode.LEGACY and isinstance(source, FLOATING):
            # Java saturates at the ends of INT or BIGINT, and only then drops bits.
            return saturated(whole, target) if target.bits >= 32 else wrapped(saturated(whole, t.INT), target)
        if self.mode is CastMode.LEGACY:
            return wrapped(whole if isinstance(source, t.IntegralType) else f"CAST({whole} AS HUGEINT)", target)
        attempt = f"TRY_CAST({whole} AS {type_name(target)})"
        if isinstance(source, FLOATING) and target == t.LONG:
            # As a double, the greatest BIGINT is 2^63.
            attempt = f"CASE WHEN {x} = CAST({2**63} AS DOUBLE) THEN {2**63 - 1} ELSE {attempt} END"
        return self._checked(x, attempt, _overflow(x, target))

    def _to_decimal(self, x: str, source: t.DataType, target: t.DecimalType) -> str:
        if is_total(source, target):
            return f"CAST({x} AS {type_name(target)})"
        if isinstance(source, FLOATING):
            # Spark rounds the shortest digits of a double, not its binary value. NaN and infinity are NULL.
            attempt = parse.decimal_of_digits(f"CAST(CAST({x} AS DOUBLE) AS VARCHAR)", target)
            return f"CASE WHEN isfinite({x}) THEN {self._checked(x, attempt, out_of_range(target, x))} END"
        number = f"CAST({x} AS INTEGER)" if source == t.BOOLEAN else x
        return self._checked(x, f"TRY_CAST({number} AS {type_name(target)})", out_of_range(target, x))

    def _from_timestamp(self, x: str, target: t.DataType) -> str:
        micros = f"epoch_us({x})"
        if target == t.BOOLEAN:
            return f"({micros} <> 0)"
        if isinstance(target, t.IntegralType):
            seconds = f"({micros} // 1000000 - CASE WHEN {micros} % 1000000 < 0 THEN 1 ELSE 0 END)"
            if target == t.LONG:
                return seconds
            return self._checked(x, f"TRY_CAST({seconds} AS {type_name(target)})", _overflow(x, target))
        return self.of(f"(CAST({micros} AS DOUBLE) / 1000000)", t.DOUBLE, target)

    def _to_timestamp(self, x: str, source: t.DataType) -> str:
        if source == t.BOOLEAN:
            return f"make_timestamptz(CAST({x} AS BIGINT))"
        if isinstance(source, t.IntegralType):
            # Spark saturates too, at an end of time that is four hours further.
            seconds = f"least(greatest(CAST({x} AS BIGINT), -{_LAST_SECOND}), {_LAST_SECOND})"
            return f"CASE WHEN {x} IS NOT NULL THEN make_timestamptz({seconds} * 1000000) END"
        failure = _overflow(x, t.TIMESTAMP)
        if isinstance(source, FLOATING):
            micros = f"trunc(CAST({x} AS DOUBLE) * 1000000)"
            failure = f"CASE WHEN isfinite({x}) THEN {failure} ELSE {_invalid(x, t.TIMESTAMP)} END"
        else:
            micros = unscaled(f"TRY_CAST(trunc({x}, 6) AS {type_name(_SECONDS)})", _SECONDS)
        return self._checked(x, f"make_timestamptz(TRY_CAST({micros} AS BIGINT))", failure)

    def _from_interval(self, x: str, source: t.AnsiIntervalType, target: t.DataType) -> str:
        if isinstance(target, t.AnsiIntervalType):
            return x if target.units[target.endField] == "second" else f"({x} - {x} % {_last_unit(target)})"
        if isinstance(target, t.DecimalType) and source.units[source.endField] == "second":
            return self.of(scaled(x, _SECONDS), _SECONDS, target)
        return self.of(f"(CAST({x} AS BIGINT) // {_last_unit(source)})", t.LONG, target)

    def _to_interval(self, x: str, source: t.DataType, target: t.AnsiIntervalType) -> str:
        wide = f"CAST({x} AS DECIMAL(38,{as_decimal(source).scale}))"
        units = let(wide, lambda amount: f"try({amount} * {_last_unit(target)})", "amount")
        return self._checked(x, f"TRY_CAST({units} AS {type_name(target)})", _overflow(x, target))


def _last_unit(interval: t.AnsiIntervalType) -> int:
    """The months or microseconds in the interval type's smallest unit."""
    return _UNIT[interval.units[interval.endField]]


def _decimal_to_floating(x: str, source: t.DecimalType, target: t.DataType) -> str:
    """SQL that casts a decimal to a float or a double, rounding once.

    DuckDB rounds twice if the digits are too many for the target, so such values are converted through text.
    """
    digits = 15 if target == t.DOUBLE else 7
    bare, by_text = f"CAST({x} AS {type_name(target)})", f"CAST(CAST({x} AS VARCHAR) AS {type_name(target)})"
    if source.precision <= digits:
        return bare
    if source.scale >= digits:
        return by_text
    return f"CASE WHEN abs({x}) < {10 ** (digits - source.scale)} THEN {bare} ELSE {by_text} END"


def _invalid(x: str, target: t.DataType) -> str:
    """SQL that raises `CAST_INVALID_INPUT`."""
    message = f"The value '{{}}' cannot be cast to {t.sql_name(target)}. Use try_cast to get NULL instead."
    return fail("CAST_INVALID_INPUT", message, x)


def _overflow(x: str, target: t.DataType) -> str:
    """SQL that raises `CAST_OVERFLOW`."""
    return fail(
        "CAST_OVERFLOW", f"The value {{}} does not fit {t.sql_name(target)}. Use try_cast to get NULL instead.", x
    )
