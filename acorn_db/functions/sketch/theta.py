"""Theta sketches: samples of a set's hashes, which can be united, intersected and subtracted."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.errors import SparkRuntimeException, unsupported
from acorn_db.functions.column import Column, ColumnOrName, call
from acorn_db.functions.common.arguments import given_values, showing_default
from acorn_db.functions.common.python_fallback import strict
from acorn_db.functions.registry import Definition, InPython, scalar
from acorn_db.functions.signature import ANY, Invocation, Optional
from acorn_db.functions.sketch.common import datasketches, over_all_values, read
from acorn_db.ir.expr import Expr, Literal

DEFAULT_BITS = 12
BITS = Optional(t.INT, Literal(DEFAULT_BITS, t.INT))
_EMPTY = bytes.fromhex("01030300001E0000")
"""Java leaves the hash of the seed out of an empty sketch."""
_LEAST_BITS = 5
"""Java's library also takes 4."""


def checked_bits(bits: int) -> int:
    """Return `bits`, the sketch's lgNomEntries, after checking that it is valid and supported."""
    if not 4 <= bits <= 26:
        raise SparkRuntimeException("lgNomEntries must be from 4 to 26.", "SKETCH_INVALID_LG_NOM_ENTRIES")
    if bits < _LEAST_BITS:
        raise unsupported("an lgNomEntries of 4", f"Use {_LEAST_BITS} or more.")
    return bits


def key_of(call: Invocation) -> Expr:
    """Return the call's first argument, after checking that a sketch can take keys of its type."""
    key = call.args[0]
    if key.type == t.BINARY or isinstance(key.type, t.ArrayType):
        raise unsupported(f"{call.name}() of bytes or arrays", "Turn them into strings first.")
    if key.type not in (t.INT, t.LONG, t.FLOAT, t.DOUBLE, t.STRING):
        call.mismatch("the keys must be INT, BIGINT, FLOAT, DOUBLE or STRING")
    return key


def read_theta(serialised: bytes) -> Any:
    """Deserialise a theta sketch."""
    if serialised == _EMPTY:
        return datasketches().update_theta_sketch().compact()
    return read(datasketches().compact_theta_sketch.deserialize, "theta", serialised)


def combined(operation: Any, sketches: Iterable[Any]) -> Any:
    """Feed the sketches to a union or an intersection, and return its result."""
    for sketch in sketches:
        operation.update(sketch)
    return operation.get_result()


def _written(sketch: Any) -> bytes:
    data = bytearray(_EMPTY if sketch.is_empty() else sketch.serialize(compress=True))
    if sketch.num_retained == 1 and not sketch.is_estimation_mode():
        data[5] |= 0x20  # Java's flag for a single item
    return bytes(data)


def _sketch_of(keys: Sequence[object], bits: int) -> bytes:
    sketch = datasketches().update_theta_sketch(checked_bits(bits))
    for key in keys:
        sketch.update(key)
    sketch.trim()
    return _written(sketch.compact())


def _union(sketches: Sequence[bytes], bits: int) -> bytes:
    return _written(combined(datasketches().theta_union(checked_bits(bits)), map(read_theta, sketches)))


def require_some(sketches: Sequence[bytes]) -> None:
    """Raise an error if there are no sketches to intersect."""
    if not sketches:
        raise SparkRuntimeException("The intersection of no sketches is undefined.")


def _intersection(sketches: Sequence[bytes]) -> bytes:
    require_some(sketches)
    return _written(combined(datasketches().theta_intersection(), map(read_theta, sketches)))


def _difference(first: bytes, second: bytes) -> bytes:
    return _written(datasketches().theta_a_not_b().compute(read_theta(first), read_theta(second)))


def _of_two(function: Callable[..., bytes], *more: Optional) -> Definition:
    return scalar(
        takes=(t.BINARY, t.BINARY, *more),
        returns=t.BINARY,
        duckdb=lambda _: InPython(strict(function)),
        fails=True,
        label=showing_default(3, DEFAULT_BITS) if more else None,
    )


_sized = partial(over_all_values, label=showing_default(2, DEFAULT_BITS))


@_sized("theta of keys", _sketch_of, (ANY, BITS), value=key_of)
def theta_sketch_agg(col: ColumnOrName, lgNomEntries: int | Column | None = None) -> Column:
    """A sketch of the set of values, which keeps up to `2 ** lgNomEntries` of them."""
    return call("theta_sketch_agg", col, *given_values(lgNomEntries))


@_sized("theta union", _union, (t.BINARY, BITS))
def theta_union_agg(col: ColumnOrName, lgNomEntries: int | Column | None = None) -> Column:
    """A sketch of the values that any of these sketches has seen."""
    return call("theta_union_agg", col, *given_values(lgNomEntries))


@over_all_values("theta intersection", _intersection, (t.BINARY,))
def theta_intersection_agg(col: ColumnOrName) -> Column:
    """A sketch of the values that all these sketches have seen."""
    return call("theta_intersection_agg", col)


@_of_two(lambda first, second, bits: _union([first, second], bits), BITS)
def theta_union(col1: ColumnOrName, col2: ColumnOrName, lgNomEntries: int | Column | None = None) -> Column:
    """A sketch of the values that either has seen."""
    return call("theta_union", col1, col2, *given_values(lgNomEntries))


@_of_two(lambda *both: _intersection(both))
def theta_intersection(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """A sketch of the values that both have seen."""
    return call("theta_intersection", col1, col2)


@_of_two(_difference)
def theta_difference(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """A sketch of the values that only the first has seen."""
    return call("theta_difference", col1, col2)


@scalar(
    takes=(t.BINARY,),
    returns=t.LONG,
    duckdb=lambda _: InPython(strict(lambda sketch: int(read_theta(sketch).get_estimate() + 0.5))),
    fails=True,
)
def theta_sketch_estimate(col: ColumnOrName) -> Column:
    """About how many different values a sketch has seen."""
    return call("theta_sketch_estimate", col)
