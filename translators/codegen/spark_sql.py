"""Fragments of Spark SQL that intrinsics share. None depends on ANSI mode or on the session's time zone."""

from __future__ import annotations

import re
from collections.abc import Iterable

from acorn_db.datatypes import classes as t
from acorn_db.functions.common.nested_types import parts
from acorn_db.sqlgen.spark import by_position, literal, quote, type_name

IS_ASCII = "octet_length($1) = length($1)"
ANY_CHARACTER = r"[\x00-\x{10ffff}]"
"""Java repeats a class in a loop, and a group such as `(?s:.)` by recursion."""
_EPOCH = "TIMESTAMP_NTZ '1970-01-01'"
_PUNCTUATION = r"[\x00-/:-@\[-`{-\x7f]"


def cast(sql: str, data_type: t.DataType) -> str:
    """SQL that casts to a type, with struct fields named by position."""
    return f"CAST({sql} AS {type_name(by_position(data_type))})"


def null(data_type: t.DataType) -> str:
    """SQL for a NULL of a type."""
    return literal(None, by_position(data_type))


def record(fields: Iterable[str]) -> str:
    """SQL that builds a struct with the fields f0, f1 and so on."""
    return "named_struct(" + ", ".join(f"'f{at}', {sql}" for at, sql in enumerate(fields)) + ")"


def retyped(sql: str, source: t.DataType, target: t.DataType) -> str:
    """SQL for a cast that also gives untyped NULLs any type, and reads timestamps in UTC. Spark's own does neither."""
    if type_name(by_position(source)) == type_name(by_position(target)):
        return sql
    match source, target:
        case t.NullType(), _:
            return null(target)
        case t.TimestampType(), t.TimestampNTZType():
            return after_epoch(f"unix_micros({sql})")
        case _ if not _needs_care(source):
            return cast(sql, target)
        case t.ArrayType(old), t.ArrayType(new):
            return f"transform({sql}, _e -> {retyped('_e', old, new)})"
        case t.MapType(old_key, old), t.MapType(new_key, new):
            keys = retyped(f"map_keys({sql})", t.ArrayType(old_key), t.ArrayType(new_key))
            return f"map_from_arrays({keys}, {retyped(f'map_values({sql})', t.ArrayType(old), t.ArrayType(new))})"
    assert isinstance(source, t.StructType) and isinstance(target, t.StructType)
    pairs = enumerate(zip(source.fields, target.fields, strict=True))
    fields = (retyped(f"{sql}.f{at}", old.dataType, new.dataType) for at, (old, new) in pairs)
    return f"CASE WHEN {sql} IS NOT NULL THEN {record(fields)} END"


def _needs_care(data_type: t.DataType) -> bool:
    """Whether the type contains an untyped NULL or a timestamp, for which a plain cast will not do."""
    return any(part in (t.NULL, t.TIMESTAMP) for part in parts(data_type))


def has_null(array: str) -> str:
    """SQL for whether an array has a NULL element."""
    return f"exists({array}, _m -> _m IS NULL)"


def new_map(keys: t.DataType) -> str | None:
    """SQL that builds a map from the keys `$1` and the values `$2`. It is NULL if a key is NULL or repeated.

    Returns None for keys that hold floats or maps. Spark would turn a key of -0.0 into 0.0.
    """
    if any(isinstance(part, t.DoubleType | t.FloatType | t.MapType) for part in parts(keys)):
        return None
    return (
        f"CASE WHEN NOT {has_null('$1')} AND array_size(array_distinct($1)) = array_size($1) "
        "AND array_size($1) = array_size($2) THEN map_from_arrays($1, $2) END"
    )


def span(size: str, start: str, stop: str) -> str:
    """The last two arguments of `slice` or `substring`, for Python's bounds."""
    first, last = (
        f"CASE WHEN {at} < 0 THEN greatest({size} + {at}, 0) ELSE least({at}, {size}) END" for at in (start, stop)
    )
    return f"CAST({first} AS INT) + 1, CAST(greatest({last} - {first}, 0) AS INT)"


def is_finite(number: str) -> str:
    """SQL for whether a double is neither infinite nor NaN."""
    return f"abs({number}) < CAST('inf' AS DOUBLE)"


def is_negative(number: str) -> str:
    """SQL for whether a double has its sign set, as -0.0 does."""
    return f"CASE WHEN {number} = 0 THEN startswith(CAST({number} AS STRING), '-') ELSE {number} < 0 END"


def padded(number: str, digits: int) -> str:
    """SQL for a number as text, with leading zeros up to `digits`."""
    return f"lpad(CAST({number} AS STRING), {digits}, '0')"


def finds(text: str, pattern: str) -> str:
    """SQL for whether `pattern` matches anywhere in `text`."""
    return f"rlike({text}, {quote(pattern)})"


def is_all(text: str, pattern: str) -> str:
    """SQL for whether `pattern` matches the whole of `text`.

    A group that `pattern` repeats must be possessive, or long text overflows Java's stack.
    """
    return finds(text, rf"\A(?:{pattern})\z")


def extracted(text: str, pattern: str, group: int = 0) -> str:
    """SQL for a group of the first match."""
    return f"regexp_extract({text}, {quote(pattern)}, {group})"


def every_match(text: str, pattern: str, group: int = 0) -> str:
    """SQL for an array with a group of each match."""
    return f"regexp_extract_all({text}, {quote(pattern)}, {group})"


def replaced(text: str, pattern: str, template: str) -> str:
    """SQL that replaces each match with `template`."""
    return f"regexp_replace({text}, {quote(pattern)}, {quote(template)})"


def as_template(text: str) -> str:
    """Escape `text` so that a replacement template takes it literally, even after a group's number."""
    return re.sub(r"[$\\0-9]", r"\\\g<0>", text)


def split(text: str, separator: str, limit: int = -1) -> str:
    """SQL that splits `text` at a literal separator, which must not be empty."""
    pattern = replaced(separator, _PUNCTUATION, r"\\$0")
    return f"split({text}, {pattern}, {limit})"


def since_epoch(moment: str) -> str:
    """SQL for a TIMESTAMP_NTZ as microseconds since 1970.

    `timestampdiff` and `unix_micros` would convert it through the session's time zone.
    """
    return f"CAST(CAST({moment} - {_EPOCH} AS DECIMAL(19, 6)) * 1000000 AS BIGINT)"


def after_epoch(microseconds: str) -> str:
    """SQL for the TIMESTAMP_NTZ that is this many microseconds after 1970."""
    return f"timestampadd(MICROSECOND, {microseconds}, {_EPOCH})"
