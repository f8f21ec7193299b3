"""Spark's hashes of whole rows. Each value is hashed as bytes, with the hash of those before it as the seed."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.arrow import from_numpy, integers
from acorn_db.datatypes.convert.python import from_public, to_internal
from acorn_db.errors import unsupported
from acorn_db.functions.column import Column, ColumnOrName, call, spread
from acorn_db.functions.common.nested_types import holds_map, holds_variant, parts
from acorn_db.functions.common.python_fallback import OnArrow
from acorn_db.functions.registry import Definition, scalar
from acorn_db.functions.signature import ANY, Invocation, Many, fitted
from acorn_db.ir.expr import Call, Expr, Nulls
from acorn_db.jvm.murmur3 import murmur3, murmur3_of_words
from acorn_db.jvm.xxhash64 import xxhash64 as xxhash_of_bytes
from acorn_db.jvm.xxhash64 import xxhash64_of_word

_SEED = 42
_HELD_AS_INTEGERS = (t.IntegralType, t.DatetimeType, t.AnsiIntervalType)
_EIGHT_BYTES = (t.LongType, t.TimestampType, t.TimestampNTZType, t.DayTimeIntervalType)
_DIGITS_IN_A_LONG = 18


def _pieces(value: Any, data_type: t.DataType) -> list[bytes]:
    if value is None:
        return []
    match data_type:
        case t.StringType():
            return [value.encode()]
        case t.BinaryType():
            return [value]
        case t.ArrayType(element):
            return [piece for part in value for piece in _pieces(part, element)]
        case t.StructType(fields):
            return [piece for part, f in zip(value, fields, strict=True) for piece in _pieces(part, f.dataType)]
        case t.FloatType() | t.DoubleType():
            # All NaNs hash alike, and so do both zeros.
            return [struct.pack("<f" if data_type == t.FLOAT else "<d", math.nan if value != value else value + 0.0)]
        case t.DecimalType(precision, scale):
            numerator, denominator = value.as_integer_ratio()
            unscaled = numerator * 10**scale // denominator
            if precision <= _DIGITS_IN_A_LONG:
                return [struct.pack("<q", unscaled)]
            return [unscaled.to_bytes(max(unscaled, ~unscaled).bit_length() // 8 + 1, signed=True)]
    return [struct.pack("<q" if isinstance(data_type, _EIGHT_BYTES) else "<i", value)]


def _hashable(call: Invocation) -> tuple[Expr, ...]:
    if any(holds_map(arg.type) for arg in call.args):
        call.mismatch("equal maps may hash differently. Hash their sorted entries", "HASH_MAP_TYPE")
    if any(holds_variant(arg.type) for arg in call.args):
        call.mismatch("equal variants may hash differently. Hash their JSON", "HASH_VARIANT_TYPE")
    if any(part == t.CALENDAR_INTERVAL for arg in call.args for part in parts(arg.type)):
        raise unsupported(f"{call.name}() of an interval that mixes months with days")
    return fitted(call, (ANY, Many(ANY)))


def _hashing(
    returns: t.DataType, of_bytes: Callable[[bytes, int], int], of_word: Callable[[Any, int, Any], Any]
) -> Definition:
    def folded_in(states: Any, column: pa.Array, data_type: t.DataType) -> Any:
        if isinstance(data_type, _HELD_AS_INTEGERS):
            column, size = from_public(column, data_type), 8 if isinstance(data_type, _EIGHT_BYTES) else 4
            hashed = of_word(integers(column).astype(f"u{size}").astype("u8"), size, states)
            return np.where(integers(column.is_valid().cast(pa.int8())), hashed, states)
        hashes = states.tolist()
        for row, value in enumerate(to_internal(column, data_type)):
            for piece in _pieces(value, data_type):
                hashes[row] = of_bytes(piece, hashes[row])
        return np.array(hashes, "u8")

    def form(call: Call) -> OnArrow:
        def compute(*columns: pa.Array) -> pa.Array:
            states = np.full(len(columns[0]), _SEED, "u8")
            for column, arg in zip(columns, call.args, strict=True):
                states = folded_in(states, column, arg.type)
            return from_numpy(states.astype("i4" if returns == t.INT else "i8"))

        return OnArrow(compute)

    return scalar(takes=_hashable, returns=returns, duckdb=form, nulls=Nulls.NEVER)


def _murmur3_of_word(word: Any, size: int, state: Any) -> Any:
    return murmur3_of_words([word & 0xFFFFFFFF, word >> 32][: size // 4], size, state)


@_hashing(t.INT, murmur3, _murmur3_of_word)
def hash(*cols: ColumnOrName) -> Column:
    """The 32-bit MurmurHash3 of the values. NULLs are skipped."""
    return call("hash", *spread(cols))


@_hashing(t.LONG, xxhash_of_bytes, xxhash64_of_word)
def xxhash64(*cols: ColumnOrName) -> Column:
    """The 64-bit xxHash of the values. NULLs are skipped."""
    return call("xxhash64", *spread(cols))
