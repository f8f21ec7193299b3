"""Intrinsics for `hashlib`. A hash object is held as the name of its algorithm and all the bytes that it was given."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from functools import partial

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Operation
from acorn_db.sqlgen import spark as spark_text
from acorn_db.translators.intrinsics.registry import Primitive, constant, expect, function, method, mutator
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.values import NONE, Items, Known, Symbolic, Value

_HASH = type(hashlib.sha256())
_NO_BYTES = Known(b"")
_IN_HEX, _AS_INT = " in hexadecimal", " as an int"


def _on_spark(name: str) -> str:
    return "sha2($1, 256)" if name == "sha256" else f"{name}($1)"


def _digests(name: str) -> dict[str, Primitive]:
    def hexdigest(data: bytes) -> str:
        return hashlib.new(name, data).hexdigest()

    def digest(data: bytes) -> bytes:
        return hashlib.new(name, data).digest()

    return {
        "hexdigest": Primitive(
            name + _IN_HEX, (t.BINARY,), str, f"{name}($1)", hexdigest, total=True, spark=_on_spark(name)
        ),
        "digest": Primitive(
            f"{name} as bytes",
            (t.BINARY,),
            bytes,
            f"unhex({name}($1))",
            digest,
            total=True,
            spark=f"unhex({_on_spark(name)})",
        ),
    }


_ALGORITHMS = {name: _digests(name) for name in ("md5", "sha1", "sha256")}


def _checked(path: Path, data: Value) -> Value:
    if data.cls in (str, int, float):
        path.throw(TypeError)
    return expect(path, data, bytes)


@function(hashlib.new)
def new_hash(path: Path, name: Value, data: Value = _NO_BYTES, *, usedforsecurity: Value = NONE) -> Value:
    """`hashlib.new`, for MD5, SHA-1 and SHA-256."""
    if constant(expect(path, name, str), "the algorithm") not in _ALGORITHMS:
        raise Untranslatable(f"DuckDB has only {', '.join(_ALGORITHMS)}")
    return path.fresh(Items(_HASH, (name, _checked(path, data)), ("name", "<data>")))


def _constructor(name: str) -> Callable[..., Value]:
    def start_hash(path: Path, data: Value = _NO_BYTES, /, *, usedforsecurity: Value = NONE) -> Value:
        return new_hash(path, Known(name), data)

    return start_hash


for _name in _ALGORITHMS:
    function(getattr(hashlib, _name))(_constructor(_name))


def _own(state: Value) -> Items:
    """A hash object's state. Raises `Untranslatable` unless the function made the object itself."""
    if not isinstance(state, Items):
        raise Untranslatable("the hash object was made outside the function")
    return state


@mutator(_HASH, "update")
def update(path: Path, place: Value, state: Value, data: Value, /) -> Value:
    name, so_far = _own(state).values

    def add(more: Value) -> Value:
        _checked(path, more)
        joined = more if so_far is _NO_BYTES else path.operate("add", so_far, more)
        path.write(place, Items(_HASH, (name, joined), _own(state).names))
        return NONE

    return path.each_case([data], add)


@method(_HASH, "copy")
def copy(path: Path, state: Value) -> Value:
    return path.fresh(_own(state))


def _finished(path: Path, state: Value, form: str) -> Value:
    """The result of `digest` or `hexdigest`, by `form`."""
    name, data = _own(state).values

    def compute(algorithm: Value) -> Value:
        digest = _ALGORITHMS[constant(algorithm, "the algorithm")][form]
        return Known(digest.python(data.obj)) if isinstance(data, Known) else digest(path, data)

    return path.each_constant(name, compute)


@method(_HASH, "hexdigest")
def hexdigest(path: Path, state: Value) -> Value:
    return _finished(path, state, "hexdigest")


@method(_HASH, "digest")
def digest(path: Path, state: Value) -> Value:
    return _finished(path, state, "digest")


# `int(hexdigest, 16) % buckets`. No BIGINT holds the whole number, but SQL can still find its remainder.


def _whole_number(name: str, data: bytes) -> int:
    return int(hashlib.new(name, data).hexdigest(), 16)


def digest_as_int(path: Path, text: Value) -> Value | None:
    """`int(text, 16)` if `text` is a whole hexdigest, and otherwise None."""
    match text:
        case Symbolic(Operation(operation, (data,))) if (name := operation.removesuffix(_IN_HEX)) in _ALGORITHMS:
            sql = f"TRY_CAST(TRY_CAST('0x' || {name}($1) AS UBIGINT) AS BIGINT)"
            return Primitive(name + _AS_INT, (t.BINARY,), int, sql, partial(_whole_number, name))(path, data)
    return None


def remainder_of_digest(path: Path, number: Value, divisor: Value) -> Value | None:
    """`number % divisor` if `number` is a whole digest and `divisor` a constant above 1, and otherwise None."""
    match number, divisor:
        case Symbolic(Operation(operation, (data,))), Known(int(modulus)) if 1 < modulus < 2**63:
            if (name := operation.removesuffix(_AS_INT)) in _ALGORITHMS:
                return _remainder(name, modulus)(path, data)
    return None


def _remainder(name: str, modulus: int) -> Primitive:
    """The primitive for a digest modulo a constant. It works through the digest 32 bits at a time."""
    so_far = f"CAST(0 AS {'BIGINT' if modulus <= 2**31 else 'HUGEINT'})"
    on_spark = f"CAST(0 AS {'BIGINT' if modulus <= 2**31 else 'DECIMAL(19, 0)'})"
    for start in range(1, 2 * hashlib.new(name).digest_size, 8):
        so_far = f"({so_far} * {2**32} + CAST('0x' || _hex[{start}:{start + 7}] AS BIGINT)) % {modulus}"
        on_spark = f"({on_spark} * {2**32}L + CAST(conv(substring(_hex, {start}, 8), 16, 10) AS BIGINT)) % {modulus}L"
    return Primitive(
        f"{name} modulo {modulus}",
        (t.BINARY,),
        int,
        f"invoke(lambda _hex: CAST({so_far} AS BIGINT), {name}($1))",
        lambda data: _whole_number(name, data) % modulus,
        total=True,
        bounds=(0, modulus - 1),
        spark=spark_text.let(_on_spark(name), "_hex", f"CAST({on_spark} AS BIGINT)"),
    )
