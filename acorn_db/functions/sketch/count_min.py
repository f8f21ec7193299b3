"""The count-min sketch, in the format that Spark's `CountMinSketch.readFrom` takes."""

from __future__ import annotations

import math
import secrets
import struct
from collections import Counter
from collections.abc import Sequence

from acorn_db.datatypes import classes as t
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common.arguments import known
from acorn_db.functions.registry import same_python
from acorn_db.functions.signature import ANY, INTEGRAL, Invocation
from acorn_db.functions.sketch.common import over_all_values
from acorn_db.ir.expr import Expr
from acorn_db.jvm.murmur3 import murmur3
from acorn_db.jvm.random import JavaRandom, signed

_PRIME = 2**31 - 1


def _hashes(value: int | str | bytes, factors: Sequence[int]) -> list[int]:
    if isinstance(value, int):
        products = [signed(factor * value, 64) for factor in factors]
        return [(product + (product >> 32)) & _PRIME for product in products]
    data = value.encode() if isinstance(value, str) else bytes(value)
    first = murmur3(data, 0)
    step = murmur3(data, first)
    return [abs(signed(first + row * step, 32)) for row in range(len(factors))]


def _sketch_of(values: Sequence[int | str | bytes], error: float, confidence: float, seed: int) -> bytes:
    width, depth = math.ceil(2 / error), math.ceil(-math.log1p(-confidence) / math.log(2))
    random = JavaRandom(signed(seed, 32))
    factors = [random.next_int_below_max() for _ in range(depth)]
    cells = [0] * (width * depth)
    for value, count in Counter(values).items():
        for row, hashed in enumerate(_hashes(value, factors)):
            cells[row * width + hashed % width] += count
    return struct.pack(f">iqii{depth + len(cells)}q", 1, len(values), depth, width, *factors, *cells)


def _counted(call: Invocation) -> Expr:
    value, error, confidence, _ = call.args
    if not isinstance(value.type, t.IntegralType | t.StringType | t.BinaryType):
        call.mismatch("the values must be integers, strings or bytes")
    if not (known(error) > 0 and 0 < known(confidence) < 1):
        call.mismatch("eps must be positive, and the confidence between 0 and 1", "VALUE_OUT_OF_RANGE")
    return value


@over_all_values(
    "count-min of values", _sketch_of, (ANY, t.DOUBLE, t.DOUBLE, INTEGRAL), value=_counted, spark=same_python
)
def count_min_sketch(
    col: ColumnOrName, eps: Column | float, confidence: Column | float, seed: Column | int | None = None
) -> Column:
    """A sketch of how often each value occurs, within `eps` of the total with the given confidence."""
    settings = eps, confidence, secrets.randbits(31) if seed is None else seed
    return call("count_min_sketch", col, *map(as_value, settings))
