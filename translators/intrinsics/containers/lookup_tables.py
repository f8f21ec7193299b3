"""Looks up a row's value among constants, of which there may be thousands.

A few constants are compared one by one, which Z3 can prove and the cache can match. More become a hash table that is
stored in constant lists.
"""

from __future__ import annotations

import datetime as dt
import itertools
import json
import zlib
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache, partial
from types import NoneType
from typing import Any

import duckdb

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Term
from acorn_db.sqlgen import spark as spark_text
from acorn_db.sqlgen.duckdb import quote, type_name
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.containers.sql_lists import first_that, is_plain_tuple, members, same
from acorn_db.translators.intrinsics.numeric.numbers import as_float, as_int
from acorn_db.translators.refusal import Reason, Untranslatable
from acorn_db.translators.symbolic.packing import common_shape, paired, shape_of, unpack, when_present
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import either
from acorn_db.translators.symbolic.values import Items, Known, Shape, Value, is_scalar, scalar, term_of

MAX_COMPARED = 24
MAX_ENTRIES = 200_000
_MAX_KINDS = 32
_NUMBERS = (bool, int, float, Decimal, Fraction)
_KEYS = (*_NUMBERS, str, dt.date, dt.datetime, NoneType, bytes, tuple)
_WRITTEN_AS_JSON = (bool, int, float, str, dt.date, dt.datetime)


def matches(path: Path, keys: Sequence[Value], wanted: Value) -> list[Term] | None:
    """For each of `keys`, the condition that it equals `wanted`.

    Returns None for many constants, which need a table.
    """
    if len(keys) > MAX_COMPARED and all(isinstance(key, Known) for key in keys):
        return None
    return [same(path, wanted, key) for key in keys]


def is_among(path: Path, keys: Sequence[Value], wanted: Value) -> Term:
    """The condition that `wanted` is one of `keys`."""
    if (conditions := matches(path, keys, wanted)) is not None:
        return either(*conditions)
    return path.holds("ge", position_among(path, keys, wanted), Known(0))


def position_among(path: Path, keys: Sequence[Value], wanted: Value) -> Value:
    """The index of the first of `keys` that equals `wanted`, or -1."""
    if (conditions := matches(path, keys, wanted)) is not None:
        return first_that([(condition, Known(at)) for at, condition in enumerate(conditions)], Known(-1))
    if len(keys) > MAX_ENTRIES:
        raise Untranslatable(f"it looks among over {MAX_ENTRIES:,} constants", Reason.TOO_LARGE)
    return _position(path, dict(enumerate(_constants(keys))), wanted)


def _constants(values: Sequence[Value]) -> list[Any]:
    return [value.obj for value in values if isinstance(value, Known)]


def _position(path: Path, keys: dict[int, Any], wanted: Value) -> Value:
    """Look `wanted` up in a large table, given as {index: key}. The result is the index, or -1."""
    if unsupported := {type(key) for key in keys.values()}.difference(_KEYS):
        raise Untranslatable(f"a large table with a {unsupported.pop().__name__} as a key has no SQL form")
    return path.each_case([wanted], partial(_position_of_case, path, keys))


def _position_of_case(path: Path, keys: dict[int, Any], wanted: Value) -> Value:
    if isinstance(wanted, Items) and is_plain_tuple(wanted.cls):
        return _position_of_tuple(path, keys, wanted.values)
    if isinstance(wanted, Known) and wanted.cls in _KEYS and wanted.obj == wanted.obj:
        return Known(next((at for at, key in keys.items() if key == wanted.obj), -1))
    if wanted.cls not in _WRITTEN_AS_JSON:
        raise Untranslatable(f"looking a {wanted.cls.__name__} up in a large table has no SQL form")
    if any(key != key for key in keys.values()):
        raise Untranslatable("Python finds the NaN in this table by its identity")
    cls = int if wanted.cls is bool else wanted.cls
    firsts = {key: at for at, given in reversed(keys.items()) if (key := _as_key(given, cls)) is not None}
    term = as_int(wanted) if cls is int else as_float(wanted) if cls is float else term_of(wanted)
    return scalar(_hashed(firsts, term), int) if firsts else Known(-1)


def _as_key(key: Any, cls: type) -> Any:
    """The value of class `cls` that equals `key` and that SQL can hold, if there is one: 1 == 1.0 == True."""
    if cls in (int, float) and type(key) in _NUMBERS:
        try:
            number = cls(key)
        except OverflowError:
            return None
        return number if number == key and (cls is float or -(2**63) <= number < 2**63) else None
    return key if type(key) is cls and is_scalar(Known(key)) else None


def _position_of_tuple(path: Path, keys: dict[int, Any], parts: Sequence[Value]) -> Value:
    """Look up a tuple. Each part is looked up by itself, and their positions form the digits of one number."""
    keys = {at: key for at, key in keys.items() if type(key) is tuple and len(key) == len(parts)}
    codes = dict.fromkeys(keys, 0)
    code: Value = Known(0)
    for index, part in enumerate(parts):
        try:
            digits = {key: at for at, key in enumerate(dict.fromkeys(key[index] for key in keys.values()))}
        except TypeError:
            raise Untranslatable("a large table of tuples that hold lists has no SQL form") from None
        base = len(digits) + 1
        codes = {at: codes[at] * base + digits[key[index]] + 1 for at, key in keys.items()}
        digit = path.operate("add", position_among(path, list(map(Known, digits)), part), Known(1))
        code = path.operate("add", path.operate("mul", code, Known(base)), digit)
    return _position(path, codes, code)


@cache
def _connection() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"autoload_known_extensions": False, "threads": 1})


def _hashed(positions: dict[Any, int], wanted: Term) -> Term:
    """The term that looks `wanted` up in `positions`, or gives -1.

    DuckDB searches a constant map or list from end to end, so the keys are put in buckets by DuckDB's own hash.
    """
    keys, held_as = list(positions), t.ArrayType(wanted.type)
    with _connection().cursor() as cursor:
        ((hashes,),) = cursor.sql(f"SELECT list_transform({_written(keys, held_as)}, lambda k: hash(k))").fetchall()
    count = len(keys) // 4 + 1
    buckets: list[list[Any]] = [[] for _ in range(count)]
    for key, hashed in zip(keys, hashes, strict=True):
        buckets[hashed % count].append(key)
    places = [[positions[key] for key in bucket] for bucket in buckets]
    bucket = f"CAST(hash($1) % {count} AS BIGINT) + 1"
    slot = f"list_position(list_extract({_written(buckets, t.ArrayType(held_as))}, {bucket}), $1)"
    found = f"list_extract(list_extract({_written(places, t.ArrayType(t.ArrayType(t.LONG)))}, {bucket}), {slot})"
    name = f"looking a key up among {len(keys):,} constants"
    sql, bounds = when_present(1, f"coalesce({found}, -1)"), (-1, max(positions.values()))
    return paired(name, sql, [wanted], t.LONG, bounds=bounds, spark=_hashed_on_spark(positions, wanted.type))


def _hashed_on_spark(positions: dict[Any, int], held_as: t.DataType) -> str:
    """The Spark SQL for the same look-up.

    The buckets are stored one after another in a single list. Keys other than text and ints all go in one bucket.
    """
    count = len(positions) // 4 + 1
    if held_as == t.STRING:
        hashed, hashes = "crc32(CAST($1 AS BINARY))", [zlib.crc32(key.encode()) for key in positions]
    elif held_as == t.LONG:
        hashed, hashes = "$1", list(positions)
    else:
        count, hashed, hashes = 1, "0", [0] * len(positions)
    buckets: list[list[Any]] = [[] for _ in range(count)]
    for key, key_hash in zip(positions, hashes, strict=True):
        buckets[key_hash % count].append(key)
    keys, sizes = [key for bucket in buckets for key in bucket], list(map(len, buckets))
    start, size = (
        f"get({_split_on_spark(numbers, t.INT)}, CAST(pmod({hashed}, {count}) AS INT))"
        for numbers in (list(itertools.accumulate(sizes, initial=0)), sizes)
    )
    slot = f"nullif(array_position(slice({_split_on_spark(keys, held_as)}, {start} + 1, {size}), $1), 0)"
    found = f"get({_split_on_spark([positions[key] for key in keys], t.LONG)}, {start} + CAST({slot} AS INT) - 1)"
    return when_present(1, f"coalesce({found}, -1L)")


def _split_on_spark(constants: list[Any], held_as: t.DataType) -> str:
    """Spark SQL for a constant list of scalars. It is written as one string, which Spark splits as it plans."""
    texts = [str(_for_json(constant)) for constant in constants]
    used = set("".join(texts))
    separator = next(mark for mark in itertools.chain(",;", map(chr, range(0xE000, 0x110000))) if mark not in used)
    return spark_sql.cast(f"split({spark_text.quote(separator.join(texts))}, '{separator}', -1)", t.ArrayType(held_as))


def _written(constants: list[Any], held_as: t.DataType) -> str:
    """DuckDB SQL for a constant list, written as one JSON string.

    That is far quicker to parse, and to prove things about, than thousands of literals.
    """
    return (
        f"CAST(CAST({quote(json.dumps(_for_json(constants), separators=(',', ':')))} AS JSON) AS {type_name(held_as)})"
    )


def _for_json(constant: Any) -> Any:
    if type(constant) is list:
        return list(map(_for_json, constant))
    if type(constant) is int and not -(2**63) <= constant < 2**63:
        raise Untranslatable(f"SQL cannot hold {constant}")
    if constant is None or type(constant) in (bool, int, str):
        return constant
    if type(constant) not in _WRITTEN_AS_JSON:
        raise Untranslatable(f"a large table of {type(constant).__name__} has no SQL form")
    return str(constant)


def picked(path: Path, values: Sequence[Value], position: Value) -> Value:
    """`values[position]`, on rows where the position is in range and not negative."""
    if isinstance(position, Known):
        return values[int(position.obj)]
    if len(values) > MAX_COMPARED and all(isinstance(value, Known) for value in values):
        return _picked(path, dict(enumerate(_constants(values))), position)
    cases = [(path.holds("eq", position, Known(at)), value) for at, value in enumerate(values[:-1])]
    return first_that(cases, values[-1])


def _picked(path: Path, constants: dict[int, Any], position: Value) -> Value:
    """`constants[position]` for a large table.

    Constants of each kind have a table of their own, and one more table says which kind is at each position.
    """
    kinds: dict[object, dict[int, Any]] = {}
    for at, constant in constants.items():
        kinds.setdefault(_kind(constant), {})[at] = constant
    if len(kinds) > _MAX_KINDS:
        raise Untranslatable(f"a large table holds over {_MAX_KINDS} kinds of value", Reason.TOO_LARGE)
    *others, last = (_picked_of_a_kind(path, group, position) for group in kinds.values())
    if not others:
        return last
    kind = _entry({at: number for number, group in enumerate(kinds.values()) for at in group}, Shape(int), position)
    return first_that([(path.holds("eq", kind, Known(number)), value) for number, value in enumerate(others)], last)


def _kind(constant: Any) -> object:
    """A key that is equal for constants that can share one table."""
    cls = type(constant)
    if cls is list or (cls in _WRITTEN_AS_JSON and is_scalar(Known(constant))):
        return cls
    if cls is dict:
        return cls, tuple(constant), tuple(map(type, constant))
    if isinstance(constant, tuple):
        return cls, len(constant), None if cls is tuple else members(Known(constant)).names
    return id(constant)


def _picked_of_a_kind(path: Path, constants: dict[int, Any], position: Value) -> Value:
    """`constants[position]`, where all are of one kind. Records get a table for each field."""
    sample = Known(next(iter(constants.values())))
    if all(constant is sample.obj for constant in constants.values()):
        return sample
    if sample.cls is list:
        examples = {type(each): each for constant in constants.values() for each in constant}
        element = common_shape(shape_of(Known(example)) for example in examples.values())
        if element.parts or not all(is_scalar(Known(x)) for xs in constants.values() for x in xs if x is not None):
            raise Untranslatable("a large table of lists like these has no SQL form")
        return _entry(constants, Shape(list, (element,)), position)
    if sample.cls in _WRITTEN_AS_JSON:
        return _entry(constants, Shape(sample.cls), position)
    fields = zip(*(each.values() if sample.cls is dict else each for each in constants.values()), strict=True)
    values = tuple(_picked(path, dict(zip(constants, field, strict=True)), position) for field in fields)
    return Items(sample.cls, values, members(sample).names)


def _entry(constants: dict[int, Any], shape: Shape, position: Value) -> Value:
    """`constants[position]`, as an index into one constant SQL list."""
    table = _written([constants.get(at) for at in range(max(constants) + 1)], t.ArrayType(shape.type))
    sql = f"CASE WHEN $1 BETWEEN 0 AND {max(constants)} THEN list_extract({table}, $1 + 1) END"
    bounds = (min(constants.values()), max(constants.values())) if shape.cls is int else None
    name = f"picking one of {len(constants):,} constants"
    spark = None
    if not shape.parts:
        # No row reads a gap, so any constant may fill it.
        filled = [constants.get(at, constants[next(iter(constants))]) for at in range(max(constants) + 1)]
        spark = f"get({_split_on_spark(filled, shape.type)}, TRY_CAST($1 AS INT))"
    return unpack(paired(name, sql, [as_int(position)], shape.type, total=False, bounds=bounds, spark=spark), shape)
