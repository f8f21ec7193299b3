"""Spark's hashes of whole rows. Each value is hashed as bytes, with the hash of those before it as the seed."""

from __future__ import annotations

from collections.abc import Callable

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
from acorn_db.jvm.hash_input import SEED, hasher, integer_size
from acorn_db.jvm.murmur3 import murmur3, murmur3_of_words
from acorn_db.jvm.xxhash64 import Words, load_xxhash64, xxhash64_of_words

_HELD_AS_INTEGERS = (t.IntegralType, t.DatetimeType, t.AnsiIntervalType)


def _hashable(call: Invocation) -> tuple[Expr, ...]:
    if any(holds_map(arg.type) for arg in call.args):
        call.mismatch("equal maps may hash differently. Hash their sorted entries", "HASH_MAP_TYPE")
    if any(holds_variant(arg.type) for arg in call.args):
        call.mismatch("equal variants may hash differently. Hash their JSON", "HASH_VARIANT_TYPE")
    if any(part == t.CALENDAR_INTERVAL for arg in call.args for part in parts(arg.type)):
        raise unsupported(f"{call.name}() of an interval that mixes months with days")
    return fitted(call, (ANY, Many(ANY)))


def _hashing(
    returns: t.DataType,
    load_hash: Callable[[], Callable[[bytes, int], int]],
    of_words: Callable[[Words, int, Words], Words],
) -> Definition:
    """Define a hash of rows. `load_hash` returns the hash of bytes, and `of_words` hashes a column of integers."""

    def folded_in(states: Words, column: pa.Array, data_type: t.DataType) -> Words:
        if isinstance(data_type, _HELD_AS_INTEGERS):
            column, size = from_public(column, data_type), integer_size(data_type)
            hashed = of_words(integers(column).astype(f"u{size}").astype("u8"), size, states)
            return np.where(integers(column.is_valid().cast(pa.int8())), hashed, states)
        hash_value = hasher(data_type, load_hash())
        return np.array(list(map(hash_value, to_internal(column, data_type), states.tolist())), "u8")

    def form(call: Call) -> OnArrow:
        def compute(*columns: pa.Array) -> pa.Array:
            states = np.full(len(columns[0]), SEED, "u8")
            for column, arg in zip(columns, call.args, strict=True):
                states = folded_in(states, column, arg.type)
            return from_numpy(states.astype("i4" if returns == t.INT else "i8"))

        return OnArrow(compute)

    return scalar(takes=_hashable, returns=returns, duckdb=form, nulls=Nulls.NEVER)


def _murmur3_of_words(words: Words, size: int, states: Words) -> Words:
    halves = [words & 0xFFFFFFFF, words >> 32] if size == 8 else [words]
    return np.asarray(murmur3_of_words(halves, size, states))


@_hashing(t.INT, lambda: murmur3, _murmur3_of_words)
def hash(*cols: ColumnOrName) -> Column:
    """The 32-bit MurmurHash3 of the values. NULLs are skipped."""
    return call("hash", *spread(cols))


@_hashing(t.LONG, load_xxhash64, xxhash64_of_words)
def xxhash64(*cols: ColumnOrName) -> Column:
    """The 64-bit xxHash of the values. NULLs are skipped."""
    return call("xxhash64", *spread(cols))
