"""Values that depend on a row's position. They are computed from a seed, so a frame keeps them across actions.

A seed gives the numbers that it gives in Spark when the frame has one partition.
"""

from __future__ import annotations

import secrets
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pyarrow as pa

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.arrow import from_numpy, integers
from acorn_db.datatypes.convert.python import from_python
from acorn_db.errors import AnalysisException
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common.arguments import given_values, known
from acorn_db.functions.common.cast_rules import whole_digits
from acorn_db.functions.common.coercion import cast, folded
from acorn_db.functions.common.nested_types import holes_of
from acorn_db.functions.common.python_fallback import OnArrow
from acorn_db.functions.registry import Reassembled, ScalarForm, apply, composite, scalar
from acorn_db.functions.signature import ARRAY, INTEGRAL, NUMERIC, Invocation, Optional, Parameters, fitted
from acorn_db.ir.expr import Call, Cast, Expr, Literal, Nulls, RowPosition, Trait
from acorn_db.jvm import random as random_streams
from acorn_db.jvm import strict_math
from acorn_db.jvm.random import Block, Stream, StreamReader
from acorn_db.sqlgen import spark as spark_text

_random = partial(scalar, nulls=Nulls.NEVER, traits=Trait.NONDETERMINISTIC)


def _fresh_seed() -> int:
    """Return a new seed from the operating system, so that the user's own `random` sequence is not disturbed."""
    return secrets.randbits(63)


def _require_constant(call: Invocation, arg: Expr, what: str) -> None:
    if arg.columns or arg.variables:
        call.mismatch(f"{what} must be a constant", "NON_FOLDABLE_INPUT")


def _seeded(call: Invocation, parameters: Parameters = ()) -> tuple[Expr, ...]:
    """Return the arguments of a random function, followed by the seed and the row's position."""
    *args, seed = fitted(call, (*parameters, Optional(INTEGRAL, Literal(_fresh_seed(), t.LONG))))
    _require_constant(call, seed, "the seed")
    return *args, cast(seed, t.LONG, call.eval_mode), RowPosition()


def _drawn(stream: Stream, read: Callable[..., pa.Array]) -> ScalarForm:
    """Return a form that computes random values from `stream`.

    `read` takes the stream's reader, the rows' positions and any constant arguments that come before the seed.
    """

    def form(call: Call) -> OnArrow:
        reader = cache(partial(StreamReader, stream))

        def draw(*columns: pa.Array) -> pa.Array:
            *constants, seed = (column[0].as_py() or 0 for column in columns[:-1])
            return read(reader(seed), integers(columns[-1]), *constants)

        return OnArrow(draw)

    return form


def _spark_seed(seed: Expr, hole: str) -> str:
    """Return Spark SQL for a seed. A constant is written out, as some of Spark's functions take only a bare literal."""
    return spark_text.literal(known(seed) or 0, t.LONG) if isinstance(folded(seed), Literal) else hole


def _seeded_on_spark(call: Call) -> str:
    """Return the Spark form of a random function. It omits the row's position, since Spark counts rows itself."""
    *holes, seed, _ = holes_of(call)
    return f"{call.name}({', '.join([*holes, _spark_seed(call.args[-2], seed)])})"


def _as_texts(characters: Block) -> pa.Array:
    rows, width = characters.shape
    buffers = [None, pa.py_buffer(np.arange(rows + 1, dtype="i4") * width), pa.py_buffer(characters.tobytes())]
    return pa.Array.from_buffers(pa.string(), rows, buffers)


def _call(name: str, *args: object, seed: Column | int | None) -> Column:
    return call(name, *map(as_value, args), as_value(_fresh_seed() if seed is None else seed))


@_random(
    takes=_seeded,
    returns=t.DOUBLE,
    duckdb=_drawn(random_streams.doubles, lambda reader, rows: from_numpy(reader.at(rows))),
    spark=_seeded_on_spark,
    aliases=("random",),
)
def rand(seed: int | None = None) -> Column:
    """A random double, evenly spread from 0 up to 1."""
    return _call("rand", seed=seed)


def _polar_pairs(reader: StreamReader, rows: Block) -> pa.Array:
    return pa.StructArray.from_arrays(list(map(from_numpy, reader.at(rows).T)), ["f0", "f1"])


_random(
    takes=_seeded,
    returns=t.StructType().add("coordinate", t.DOUBLE).add("squared_radius", t.DOUBLE),
    duckdb=_drawn(random_streams.polar_points, _polar_pairs),
    spark=None,
).register("polar_point")


def _randn_on_spark(call: Call) -> Reassembled | None:
    match call.args:
        case (Call("polar_point", (seed, _)),):
            return Reassembled(f"randn({_spark_seed(seed, '$1')})", (seed,))
    return None


@composite(
    lambda call: Call("randn", (apply("polar_point", call.eval_mode, *_seeded(call)[:1]),), t.DOUBLE),
    duckdb=f"($1).f0 * sqrt(-2 * {strict_math.ln('($1).f1')} / ($1).f1)",
    spark=_randn_on_spark,
)
def randn(seed: int | None = None) -> Column:
    """A random double from the standard normal distribution."""
    return _call("randn", seed=seed)


def _uniform_type(low: t.DataType, high: t.DataType) -> t.DataType:
    """Return the result type of `uniform`, which is the type of one of its bounds.

    A floating-point type wins over a decimal, and a decimal wins over an integer.
    """
    match low, high:
        case (t.DoubleType(), _) | (_, t.DoubleType()):
            return t.DOUBLE
        case (t.FloatType(), _) | (_, t.FloatType()):
            return t.FLOAT
        case t.DecimalType(), t.DecimalType():
            holds_high = low.scale >= high.scale and whole_digits(low) >= whole_digits(high)
            return low if holds_high else high
        case (t.DecimalType() as decimal, _) | (_, t.DecimalType() as decimal):
            return decimal
    return max(low, high, key=whole_digits)


def _bind_uniform(call: Invocation) -> Expr:
    low, high, seed, _ = _seeded(call, (NUMERIC, NUMERIC))
    for bound in (low, high):
        _require_constant(call, bound, "each bound")
    result = _uniform_type(low.type, high.type)
    low, high = (cast(bound, t.DOUBLE, call.eval_mode) for bound in (low, high))
    value = Call("uniform", (low, high, apply("rand", call.eval_mode, seed)), t.DOUBLE, Nulls.NEVER)
    typed = cast(value, result, call.eval_mode)
    return typed.replace(declared_nullable=False) if isinstance(typed, Cast) else typed


@composite(_bind_uniform, duckdb="$1 + ($2 - $1) * $3", spark="$1 + ($2 - $1) * $3")
def uniform(min: Column | int | float, max: Column | int | float, seed: Column | int | None = None) -> Column:
    """A random number from `min` up to `max`, which are constants. It is whole if both of them are."""
    return _call("uniform", min, max, seed=seed)


def _require_length(length: int) -> None:
    if length < 0:
        raise AnalysisException(
            f"The length of randstr() cannot be negative, but is {length}.", "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE"
        )


def _length_and_seed(call: Invocation) -> tuple[Expr, ...]:
    args = _seeded(call, (t.INT,))
    _require_constant(call, args[0], "the length")
    _require_length(known(args[0]) or 0)
    return args


def _random_texts(reader: StreamReader, rows: Block, length: int) -> pa.Array:
    _require_length(length)  # a length that is computed is known only now
    positions = rows[:, None] * length + np.arange(length)
    return _as_texts(reader.at(positions) if length else positions)


@_random(
    takes=_length_and_seed,
    returns=t.STRING,
    duckdb=_drawn(random_streams.letters_and_digits, _random_texts),
    spark=_seeded_on_spark,
)
def randstr(length: Column | int, seed: Column | int | None = None) -> Column:
    """Random ASCII letters and digits. The length is a constant."""
    return _call("randstr", length, seed=seed)


@_random(
    takes=_seeded,
    returns=t.STRING,
    duckdb=_drawn(random_streams.uuids, lambda reader, rows: _as_texts(reader.at(rows))),
    spark=_seeded_on_spark,
    label="uuid()",
)
def uuid(seed: Column | int | None = None) -> Column:
    """A random version 4 UUID, as text."""
    return _call("uuid", seed=seed)


def _permutations(reader: StreamReader, starts: Block, sizes: Block) -> pa.Array:
    """Return each row's Fisher-Yates permutation, as positions from 1. Each element uses one word of the stream."""
    orders = []
    for start, size in zip(starts.tolist(), sizes.tolist(), strict=True):
        order = [0] * size
        for at, bits in enumerate((reader.at(np.arange(start, start + size)) >> 1).tolist() if size else ()):
            other = bits % (at + 1) if at & (at + 1) else bits * (at + 1) >> 31
            order[at], order[other] = order[other], at + 1
        orders.append(order)
    return from_python(orders, t.ArrayType(t.LONG))


def _permutation_form(call: Call) -> OnArrow:
    reader = cache(partial(StreamReader, random_streams.twister_words))
    return OnArrow(lambda at, sizes, seed: _permutations(reader(seed[0].as_py() or 0), integers(at), integers(sizes)))


_random(takes=(t.LONG,) * 3, returns=t.ArrayType(t.LONG), duckdb=_permutation_form, spark=None).register(
    "shuffled positions"
)


def _bind_shuffle(call: Invocation) -> Expr:
    array, seed, position = _seeded(call, (ARRAY,))
    args: tuple[Expr, ...] = (array, seed, position)
    # Spark's order depends on how many elements came before. Without a seed, any order will do.
    if len(call.args) == 2:
        size = apply("coalesce", call.eval_mode, apply("array_size", call.eval_mode, array), Literal(0, t.LONG))
        args = array, apply("shuffled positions", call.eval_mode, RowPosition(size), size, seed)
    return Call("shuffle", args, array.type, Nulls.IF_FIRST, Trait.NONDETERMINISTIC)


_ANY_ORDER = "list_grade_up(list_transform(range(len($1)), lambda e: hash(hash(hash($2), $3) // 2, e)))"


def _shuffle_on_spark(call: Call) -> Reassembled | None:
    match call.args:
        case (array, seed, _) | (array, Call("shuffled positions", (_, _, seed))):
            return Reassembled(f"shuffle($1, {_spark_seed(seed, '$2')})", (array, seed))
    return None


@composite(
    _bind_shuffle,
    duckdb=lambda call: f"list_select($1, {'$2' if len(call.args) == 2 else _ANY_ORDER})",
    spark=_shuffle_on_spark,
    label="shuffle($1)",
)
def shuffle(col: ColumnOrName, seed: Column | int | None = None) -> Column:
    """The array's elements in a random order."""
    return call("shuffle", col, *given_values(seed))


@scalar(
    takes=lambda call: (*fitted(call, ()), RowPosition()),
    returns=t.LONG,
    duckdb="$1",
    spark="monotonically_increasing_id()",
    traits=Trait.NONDETERMINISTIC,
)
def monotonically_increasing_id() -> Column:
    """A number for each row that rises with its position. With one partition, it counts from 0."""
    return call("monotonically_increasing_id")


@scalar(
    takes=(),
    returns=t.INT,
    duckdb="CAST(0 AS INTEGER)",
    nulls=Nulls.NEVER,
    traits=Trait.IMMOVABLE,
    label="SPARK_PARTITION_ID()",
)
def spark_partition_id() -> Column:
    """On DuckDB always 0, as a frame has one partition."""
    return call("spark_partition_id")
