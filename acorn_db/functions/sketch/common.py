"""What the sketches of Apache DataSketches share: how they are made, read and stored."""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import cache
from typing import Any

from acorn_db.datatypes.classes import BINARY
from acorn_db.errors import SparkRuntimeException
from acorn_db.functions.common.arguments import known
from acorn_db.functions.common.optional_imports import library
from acorn_db.functions.registry import (
    Definition,
    InPython,
    Label,
    SparkForm,
    apply,
    apply_to_group,
    composite_aggregate,
    scalar,
)
from acorn_db.functions.signature import ANY, Invocation, Many, Parameters
from acorn_db.ir.expr import Expr, Nulls


def datasketches() -> Any:
    """Import and return the `datasketches` library."""
    return library("datasketches")


@cache
def packing(code: str, suffix: bytes = b"") -> Any:
    """Return a serialiser that makes the library store numbers as Java does.

    `code` is a format character of the `struct` module. `suffix` is written after each number.
    """
    layout = struct.Struct(f"<{code}")
    size = layout.size + len(suffix)
    methods = {
        "get_size": lambda self, item: size,
        "to_bytes": lambda self, item: layout.pack(item) + suffix,
        "from_bytes": lambda self, data, offset: (layout.unpack_from(data, offset)[0], size),
    }
    return type("Packing", (datasketches().PyObjectSerDe,), methods)()


def read(deserialize: Callable[..., Any], family: str, *args: object) -> Any:
    """Deserialise a sketch, and raise Spark's error for its `family` if the bytes are invalid."""
    try:
        return deserialize(*args)
    except (ValueError, IndexError, RuntimeError, struct.error):
        raise SparkRuntimeException(
            f"The bytes are no {family} sketch of this type.", f"{family.upper()}_INVALID_INPUT_SKETCH_BUFFER"
        ) from None


def over_all_values(
    name: str,
    function: Callable[..., bytes],
    takes: Parameters,
    *,
    value: Callable[[Invocation], Expr] = lambda call: call.args[0],
    reads: int = 1,
    spark: SparkForm = None,
    label: Label | None = None,
    traits: int = 0,
) -> Definition:
    """Define an aggregate that collects each row's `value` in a list, and calls `function` on the list.

    The call's first `reads` arguments are read from the rows. The others must be constants, and are passed to
    `function` after the list.
    """
    scalar(
        takes=(Many(ANY),),
        returns=BINARY,
        duckdb=lambda _: InPython(function),
        spark=spark,
        nulls=Nulls.NEVER,
        fails=True,
        traits=traits,
    ).register(name)

    def bind(call: Invocation) -> Expr:
        if any(arg.columns or known(arg) is None for arg in call.args[reads:]):
            call.mismatch("the sketch's settings must be constants other than NULL", "NON_FOLDABLE_INPUT")
        return apply(name, call.eval_mode, apply_to_group("collect_list", call, value(call)), *call.args[reads:])

    return composite_aggregate(bind, takes=takes, spark=spark, label=label)
