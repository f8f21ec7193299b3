"""HyperLogLog sketches in the format of Apache DataSketches, whose library Spark uses too."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.errors import SparkRuntimeException, unsupported
from acorn_db.functions.column import Column, ColumnOrName, call
from acorn_db.functions.common.arguments import given_values, showing_default
from acorn_db.functions.common.python_fallback import strict
from acorn_db.functions.registry import InPython, apply, apply_to_group, composite_aggregate, scalar
from acorn_db.functions.signature import ANY, ARRAY, Invocation, Optional
from acorn_db.functions.sketch.common import datasketches, read
from acorn_db.ir.expr import FALSE, Expr, Literal, Nulls

_DEFAULT_BITS = 12
_BITS = range(4, 22)
_MIXING = Optional(t.BOOLEAN, FALSE)


def _read(serialised: bytes) -> Any:
    return read(datasketches().hll_sketch.deserialize, "HLL", serialised)


def _sketch_of(values: Sequence[int | str], bits: int) -> bytes:
    sketch = datasketches().hll_sketch(bits, datasketches().HLL_8)
    for value in values:
        sketch.update(value)
    return bytes(sketch.serialize_updatable())


def _union_of(serialised: Sequence[bytes], may_mix_sizes: bool) -> bytes:
    sketches = list(map(_read, serialised))
    sizes = sorted({sketch.lg_config_k for sketch in sketches}) or [_DEFAULT_BITS]
    if len(sizes) > 1 and not may_mix_sizes:
        raise SparkRuntimeException(
            f"The sketches have an lgConfigK of {sizes[0]} and {sizes[1]}. Set allowDifferentLgConfigK to unite them.",
            "HLL_UNION_DIFFERENT_LG_K",
        )
    union = datasketches().hll_union(sizes[0])
    for sketch in sketches:
        union.update(sketch)
        union.get_estimate()  # without this, a union that has shrunk a sketch reports that it is empty
    return bytes(union.get_result(datasketches().HLL_8).serialize_updatable())


scalar(
    takes=(ARRAY, t.INT), returns=t.BINARY, duckdb=lambda _: InPython(_sketch_of), spark=None, nulls=Nulls.NEVER
).register("hll of values")
scalar(
    takes=(ARRAY, t.BOOLEAN),
    returns=t.BINARY,
    duckdb=lambda _: InPython(_union_of),
    spark=None,
    nulls=Nulls.NEVER,
    fails=True,
).register("hll of sketches")


def _bind_sketch(call: Invocation) -> Expr:
    value, bits = call.args
    if value.type == t.BINARY:
        raise unsupported("hll_sketch_agg() of binary values", "Pass them through hex() first.")
    if value.type not in (t.INT, t.LONG, t.STRING):
        call.mismatch("the values must be INT, BIGINT or STRING")
    if call.constant(1) not in _BITS:
        raise SparkRuntimeException(f"lgConfigK must be from {_BITS[0]} to {_BITS[-1]}.", "HLL_INVALID_LG_K")
    return apply("hll of values", call.eval_mode, apply_to_group("collect_list", call, value), bits)


@composite_aggregate(
    _bind_sketch,
    takes=(ANY, Optional(t.INT, Literal(_DEFAULT_BITS, t.INT))),
    spark=None,
    label=showing_default(2, _DEFAULT_BITS),
)
def hll_sketch_agg(col: ColumnOrName, lgConfigK: int | Column | None = None) -> Column:
    """A sketch, with `2 ** lgConfigK` buckets, of how many different values there are."""
    return call("hll_sketch_agg", col, *given_values(lgConfigK))


def _bind_union(call: Invocation) -> Expr:
    sketches = apply_to_group("collect_list", call, call.args[0])
    return apply("hll of sketches", call.eval_mode, sketches, Literal(bool(call.constant(1)), t.BOOLEAN))


@composite_aggregate(_bind_union, takes=(t.BINARY, _MIXING), spark=None, label=showing_default(2, "false"))
def hll_union_agg(col: ColumnOrName, allowDifferentLgConfigK: bool | Column | None = None) -> Column:
    """One sketch of all the values that these sketches have seen."""
    return call("hll_union_agg", col, *given_values(allowDifferentLgConfigK))


@scalar(
    takes=(t.BINARY, t.BINARY, _MIXING),
    returns=t.BINARY,
    duckdb=lambda _: InPython(strict(lambda first, second, mixing: _union_of([first, second], mixing))),
    fails=True,
    label=showing_default(3, "false"),
)
def hll_union(col1: ColumnOrName, col2: ColumnOrName, allowDifferentLgConfigK: bool | None = None) -> Column:
    """One sketch of all the values that either sketch has seen."""
    return call("hll_union", col1, col2, *given_values(allowDifferentLgConfigK))


@scalar(
    takes=(t.BINARY,),
    returns=t.LONG,
    duckdb=lambda _: InPython(strict(lambda sketch: int(_read(sketch).get_estimate() + 0.5))),
    fails=True,
)
def hll_sketch_estimate(col: ColumnOrName) -> Column:
    """About how many different values a sketch has seen."""
    return call("hll_sketch_estimate", col)
