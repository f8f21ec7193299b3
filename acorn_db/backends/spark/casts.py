"""Writes casts as Spark SQL.

A cast that a function added for its own use must not depend on the statement's ANSI mode or time zone.
"""

from __future__ import annotations

from acorn_db.datatypes import classes as t
from acorn_db.functions.common.nested_types import parts
from acorn_db.ir.expr import Cast, CastMode, Trait
from acorn_db.sqlgen.spark import by_position, converted, from_micros, let, literal, to_micros, type_name


def cast_sql(cast: Cast, value: str) -> str:
    """Write `cast`, given the SQL of its operand."""
    source, target = cast.child.type, cast.type
    if _is_between_utc_timestamps(cast):
        return from_micros(to_micros(value, source), target)
    if _saturates(cast):
        least, greatest = (literal(bound, target) for bound in t.int_range(target))
        outside = f"WHEN isnan(it) THEN {literal(0, target)} WHEN it < 0 THEN {least} WHEN it > 0 THEN {greatest}"
        return let(value, "it", f"coalesce(TRY_CAST(it AS {type_name(target)}), CASE {outside} END)")
    if source == t.NULL and cast.traits & Trait.FALLIBLE:
        # It is NULL, unless it raises.
        return f"get(CAST(array() AS ARRAY<{type_name(target)}>), {value})"
    value = _with_typed_nulls(value, source, target)
    keyword = "TRY_CAST" if cast.mode is CastMode.TRY or _equals_try_cast(cast) else "CAST"
    return f"{keyword}({value} AS {type_name(target)})"


def reads_mode(cast: Cast) -> bool:
    """Whether the cast's SQL depends on the statement's ANSI mode."""
    return cast.mode in (CastMode.ANSI, CastMode.LEGACY) and not _equals_try_cast(cast) and not _saturates(cast)


def reads_zone(cast: Cast) -> bool:
    """Whether the cast's SQL depends on the statement's time zone."""
    return cast.zone is not None and not _is_between_utc_timestamps(cast)


def _is_between_utc_timestamps(cast: Cast) -> bool:
    """Whether it casts between TIMESTAMP and TIMESTAMP_NTZ in UTC, which keeps the microseconds."""
    return cast.zone == "UTC" and {cast.child.type, cast.type} == {t.TIMESTAMP, t.TIMESTAMP_NTZ}


def _saturates(cast: Cast) -> bool:
    """Whether it casts a float to an integer without ANSI mode, which clamps a value that is out of range."""
    return cast.mode is CastMode.LEGACY and cast.child.type in (t.FLOAT, t.DOUBLE) and cast.type in (t.INT, t.LONG)


def _equals_try_cast(cast: Cast) -> bool:
    """Whether it is a cast without ANSI mode that equals TRY_CAST: NULL wherever that mode would raise."""
    source, target = cast.child.type, cast.type
    to_time = source == t.STRING and isinstance(target, t.DatetimeType)
    to_decimal = isinstance(source, t.NumericType) and isinstance(target, t.DecimalType)
    return cast.mode is CastMode.LEGACY and (to_time or to_decimal or (source, target) == (t.DOUBLE, t.TIMESTAMP))


def _with_typed_nulls(value: str, source: t.DataType, target: t.DataType) -> str:
    """Give the void parts of a value their target types.

    They are held as ints, which Spark cannot cast to every type.
    """
    if t.NULL not in parts(source):
        return value
    match source, target:
        case t.NullType(), _:
            return literal(None, target)
        case t.ArrayType(old), t.ArrayType(new):
            return f"transform({value}, it -> {_with_typed_nulls('it', old, new)})"
        case t.MapType(old_key, old), t.MapType(new_key, new):
            values = f"transform_values({value}, (key, it) -> {_with_typed_nulls('it', old, new)})"
            return f"transform_keys({values}, (it, item) -> {_with_typed_nulls('it', old_key, new_key)})"
        case t.StructType(olds), t.StructType(news):
            fields = (
                _with_typed_nulls(
                    converted(f"it.f{at}", by_position(old.dataType), old.dataType), old.dataType, new.dataType
                )
                for at, (old, new) in enumerate(zip(olds, news, strict=True))
            )
            rebuilt = f"CASE WHEN it IS NOT NULL THEN struct({', '.join(fields)}) END"
            return let(converted(value, source, by_position(source)), "it", rebuilt)
    return value
