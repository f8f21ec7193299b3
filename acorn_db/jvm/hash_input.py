"""Feeds values to a hash function in Spark's byte layout, for `hash`, `xxhash64` and `approx_count_distinct`."""

from __future__ import annotations

import itertools
import math
import struct
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from acorn_db.datatypes import classes as t

SEED = 42
"""The seed of the first value that Spark hashes."""

_EIGHT_BYTES = (t.LongType, t.TimestampType, t.TimestampNTZType, t.DayTimeIntervalType)
_DIGITS_IN_A_LONG = 18


def hasher(data_type: t.DataType, hash_bytes: Callable[[bytes, int], int]) -> Callable[[Any, int], int]:
    """A function from a value, in its internal form, and a seed to a hash.

    The hash of each element or field seeds the next. NULL leaves the seed unchanged.
    """
    if isinstance(data_type, t.ArrayType):
        return partial(_hash_parts, [hasher(data_type.elementType, hash_bytes)])
    if isinstance(data_type, t.StructType):
        return partial(_hash_parts, [hasher(field.dataType, hash_bytes) for field in data_type])
    encode = _encoder(data_type)
    return lambda value, seed: seed if value is None else hash_bytes(encode(value), seed)


def integer_size(data_type: t.DataType) -> int:
    """How many bytes Spark hashes for a type that it holds as an integer."""
    return 8 if isinstance(data_type, _EIGHT_BYTES) else 4


def _hash_parts(hashers: list[Callable[[Any, int], int]], value: Any, seed: int) -> int:
    if value is not None:
        for part, hash_part in zip(value, itertools.cycle(hashers)):
            seed = hash_part(part, seed)
    return seed


def _encoder(data_type: t.DataType) -> Callable[[Any], bytes]:
    match data_type:
        case t.StringType():
            return str.encode
        case t.BinaryType():
            return bytes
        case t.DecimalType():
            return partial(_decimal_bytes, data_type)
        case t.FloatType() | t.DoubleType():
            layout = "<f" if data_type == t.FLOAT else "<d"
            # All NaNs hash alike, and so do both zeros.
            return lambda value: struct.pack(layout, math.nan if math.isnan(value) else value + 0.0)
    return struct.Struct("<q" if integer_size(data_type) == 8 else "<i").pack


def _decimal_bytes(data_type: t.DecimalType, value: Decimal) -> bytes:
    """The unscaled value as a long, or if the type is too wide for that, as Java's `BigInteger.toByteArray`."""
    numerator, denominator = value.as_integer_ratio()
    unscaled: int = numerator * 10**data_type.scale // denominator
    if data_type.precision <= _DIGITS_IN_A_LONG:
        return struct.pack("<q", unscaled)
    return unscaled.to_bytes(max(unscaled, ~unscaled).bit_length() // 8 + 1, signed=True)
