"""Values of the type VARIANT, in the binary encoding that Spark and Parquet share.

A column holds each value's metadata, which lists its keys, and then the value itself. Decoded, a value is a dict, a
list or a plain Python value. A timestamp with a zone is an instant, and a `numpy.float32` is a FLOAT.
"""

from __future__ import annotations

import base64
import json
import math
import re
import struct
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NoReturn

import numpy as np

from acorn_db.datatypes.time_zones import time_zone
from acorn_db.datatypes.value_printing import java_double, java_float
from acorn_db.errors import PySparkValueError

_PRIMITIVE, _SHORT_TEXT, _OBJECT, _ARRAY = range(4)
_CONSTANTS = (None, True, False)
_INTEGER_BYTES = {3: 1, 4: 2, 5: 4, 6: 8}
_DECIMAL_SIZES = {8: (4, 9), 9: (8, 18), 10: (16, 38)}
"""The bytes and the digits of each kind of decimal."""
_DOUBLE, _DATE, _INSTANT, _WALL_TIME, _FLOAT, _BYTES, _TEXT = 7, 11, 12, 13, 14, 15, 16
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


class VariantVal:
    """One variant, as `collect()` gives it."""

    def __init__(self, value: bytes | bytearray, metadata: bytes | bytearray) -> None:
        self.value, self.metadata = value, metadata

    def __str__(self) -> str:
        return self.toJson()

    def __repr__(self) -> str:
        return f"VariantVal({self.value!r}, {self.metadata!r})"

    def toPython(self) -> Any:
        return _as_pyspark_reads(self.decoded())

    def toJson(self, zone_id: str = "UTC") -> str:
        return as_json(self.toPython(), zone_id, in_python=True)

    @classmethod
    def parseJson(cls, json_str: str) -> VariantVal:
        return cls.of(from_json(json_str))

    @classmethod
    def of(cls, tree: Any) -> VariantVal:
        """Encode a decoded value (a dict, a list or a plain Python value) as a variant."""
        keys: dict[str, int] = {}
        value = _encoded(tree, keys)
        names = [key.encode() for key in keys]
        ends = list(accumulate(map(len, names), initial=0))
        size = _width(max(ends[-1], len(names)))
        return cls(value, bytes([1 | (size - 1) << 6]) + _packed([len(names), *ends], size) + b"".join(names))

    @classmethod
    def from_stored(cls, stored: bytes) -> VariantVal:
        """Split the bytes that a column holds into a variant's metadata and value."""
        end = _key_bounds(stored)[-1]
        return cls(bytearray(stored[end:]), bytearray(stored[:end]))

    def stored(self) -> bytes:
        """Return the bytes that a column holds: the metadata, then the value."""
        return bytes(self.metadata[: _key_bounds(bytes(self.metadata))[-1]]) + bytes(self.value)

    def decoded(self) -> Any:
        """Return the variant as dicts, lists and plain Python values."""
        try:
            bounds = _key_bounds(bytes(self.metadata))
            keys = [self.metadata[start:end].decode() for start, end in pairwise(bounds)]
            return _decoded(bytes(self.value), 0, keys)
        except (IndexError, ValueError, struct.error):
            raise PySparkValueError("The bytes are no variant that Acorn DB reads.", "MALFORMED_VARIANT") from None


def _as_pyspark_reads(tree: Any) -> Any:
    """Convert a decoded value to what PySpark gives: rounded decimals, and Python floats."""
    if isinstance(tree, dict):
        return {key: _as_pyspark_reads(value) for key, value in tree.items()}
    if isinstance(tree, list):
        return list(map(_as_pyspark_reads, tree))
    if isinstance(tree, Decimal):
        return +tree  # rounds to the precision of the current context
    return float(tree) if isinstance(tree, np.float32) else tree


# Bytes


def _width(number: int) -> int:
    """Return how many bytes an unsigned number needs, at least one."""
    return max((number.bit_length() + 7) // 8, 1)


def _packed(numbers: Sequence[int], size: int) -> bytes:
    return b"".join(number.to_bytes(size, "little") for number in numbers)


def _slice(data: bytes, at: int, size: int) -> bytes:
    if at + size > len(data):
        raise IndexError
    return data[at : at + size]


def _number(data: bytes, at: int, size: int, signed: bool = False) -> int:
    return int.from_bytes(_slice(data, at, size), "little", signed=signed)


def _key_bounds(metadata: bytes) -> list[int]:
    """Return the offset in `metadata` at which each key starts, followed by the end of the last."""
    size = (metadata[0] >> 6) + 1
    count = _number(metadata, 1, size)
    return [1 + (count + 2) * size + _number(metadata, 1 + (n + 1) * size, size) for n in range(count + 1)]


def _primitive(kind: int, payload: bytes = b"") -> bytes:
    return bytes([kind << 2]) + payload


def _digits(number: Decimal) -> tuple[int, int]:
    """Return the unscaled value and the scale of a decimal."""
    whole, _, fraction = f"{number:f}".partition(".")
    return int(whole + fraction), len(fraction)


def _encoded(tree: Any, keys: dict[str, int]) -> bytes:
    """Encode a value. New object keys are added to `keys`, which maps each key to its id."""
    match tree:
        case None | bool():
            return _primitive(_CONSTANTS.index(tree))
        case int():
            kind = next(k for k, size in _INTEGER_BYTES.items() if max(tree, ~tree).bit_length() < 8 * size)
            return _primitive(kind, tree.to_bytes(_INTEGER_BYTES[kind], "little", signed=True))
        case Decimal():
            unscaled, scale = _digits(tree)
            kind = next(k for k, (_, most) in _DECIMAL_SIZES.items() if max(len(str(abs(unscaled))), scale) <= most)
            return _primitive(kind, bytes([scale]) + unscaled.to_bytes(_DECIMAL_SIZES[kind][0], "little", signed=True))
        case np.floating():
            return _primitive(_FLOAT, struct.pack("<f", tree))
        case float():
            return _primitive(_DOUBLE, struct.pack("<d", tree))
        case datetime():
            kind, start = (_INSTANT, _EPOCH.replace(tzinfo=UTC)) if tree.tzinfo else (_WALL_TIME, _EPOCH)
            return _primitive(kind, struct.pack("<q", (tree - start) // _MICROSECOND))
        case date():
            return _primitive(_DATE, struct.pack("<i", (tree - _EPOCH.date()).days))
        case str():
            if len(text := tree.encode(errors="replace")) < 64:
                return bytes([len(text) << 2 | _SHORT_TEXT]) + text
            return _primitive(_TEXT, struct.pack("<I", len(text)) + text)
        case bytes():
            return _primitive(_BYTES, struct.pack("<I", len(tree)) + tree)
    return _container(tree, keys)


def _container(tree: dict[str, Any] | list[Any], keys: dict[str, int]) -> bytes:
    """Encode an object or an array."""
    parts = []
    for key, part in tree.items() if isinstance(tree, dict) else ((None, element) for element in tree):
        if key is not None:
            keys.setdefault(key, len(keys))
        parts.append(_encoded(part, keys))
    *starts, end = accumulate(map(len, parts), initial=0)
    size, is_large = _width(end), len(parts) > 255
    count = _packed([len(parts)], 4 if is_large else 1)
    if isinstance(tree, list):
        return (
            bytes([is_large << 4 | (size - 1) << 2 | _ARRAY]) + count + _packed([*starts, end], size) + b"".join(parts)
        )
    fields = sorted(zip(tree, starts, strict=True), key=lambda field: field[0].encode("utf-16-be"))
    ids = [keys[key] for key, _ in fields]
    id_size = _width(max(ids, default=0))
    header = bytes([is_large << 6 | (id_size - 1) << 4 | (size - 1) << 2 | _OBJECT]) + count + _packed(ids, id_size)
    return header + _packed([*(start for _, start in fields), end], size) + b"".join(parts)


def _decoded(data: bytes, at: int, keys: Sequence[str]) -> Any:
    """Decode the value that starts at offset `at`."""
    shape, info, at = data[at] & 3, data[at] >> 2, at + 1
    if shape == _SHORT_TEXT:
        return _slice(data, at, info).decode()
    if shape == _PRIMITIVE:
        return _decoded_primitive(data, at, info)
    size, id_size = (info & 3) + 1, (info >> 2 & 3) + 1 if shape == _OBJECT else 0
    count_size = 4 if info & (16 if shape == _OBJECT else 4) else 1
    count, ids = _number(data, at, count_size), at + count_size
    starts = ids + count * id_size
    body = starts + (count + 1) * size
    parts = [_decoded(data, body + _number(data, starts + n * size, size), keys) for n in range(count)]
    if shape == _ARRAY:
        return parts
    return {keys[_number(data, ids + n * id_size, id_size)]: part for n, part in enumerate(parts)}


def _decoded_primitive(data: bytes, at: int, kind: int) -> Any:
    if kind in _INTEGER_BYTES:
        return _number(data, at, _INTEGER_BYTES[kind], signed=True)
    if kind in _DECIMAL_SIZES:
        return Decimal(f"{_number(data, at + 1, _DECIMAL_SIZES[kind][0], signed=True)}E-{data[at]}")
    if kind == _DOUBLE:
        return struct.unpack_from("<d", data, at)[0]
    if kind == _FLOAT:
        return np.float32(struct.unpack_from("<f", data, at)[0])
    if kind == _DATE:
        return _EPOCH.date() + timedelta(_number(data, at, 4, signed=True))
    if kind in (_INSTANT, _WALL_TIME):
        moment = _EPOCH + _number(data, at, 8, signed=True) * _MICROSECOND
        return moment.replace(tzinfo=UTC) if kind == _INSTANT else moment
    if kind in (_BYTES, _TEXT):
        payload = _slice(data, at + 4, _number(data, at, 4))
        return payload if kind == _BYTES else payload.decode()
    return _CONSTANTS[kind]


# JSON


class DuplicateKey(ValueError):
    """An object has a key twice."""


def _object(members: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(tree := dict(members)) < len(members):
        raise DuplicateKey("an object has a key twice")
    return tree


def _parse_number(text: str) -> int | Decimal | float:
    """Parse a JSON number as a long or a decimal. One with an exponent or over 38 digits becomes a float."""
    if "e" in text.lower() or max(len(text.replace(".", "").lstrip("-0")), len(text.partition(".")[2])) > 38:
        return float(text)
    return int(text) if "." not in text and -(2**63) <= int(text) < 2**63 else Decimal(text)


def _refuse(word: str) -> NoReturn:
    raise ValueError(f"{word} is not JSON")


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_int=_parse_number, parse_float=_parse_number, parse_constant=_refuse
)


def from_json(text: str) -> Any:
    """Parse the first value in `text`, which must be standard JSON."""
    text = text.lstrip(" \t\r\n")
    tree, end = _DECODER.raw_decode(text)
    if not isinstance(tree, dict | list | str) and text[end : end + 1].strip():
        _refuse(text[: end + 1])
    return tree


def without_trailing_zeros(number: Decimal) -> Decimal:
    """Return `number` without zeros at the end of its fraction."""
    text = f"{number:zf}"
    return Decimal(text.rstrip("0") if "." in text else text)


def as_json(tree: Any, zone: str, *, in_python: bool = False) -> str:
    """Print a decoded value as JSON, as Spark's engine does, or with `in_python` as its Python client does."""
    part = partial(as_json, zone=zone, in_python=in_python)
    match tree:
        case dict():
            members = (f"{part(k)}:{part(v)}" for k, v in tree.items())
            return "{" + ",".join(members) + "}"
        case list():
            return "[" + ",".join(part(element) for element in tree) + "]"
        case Decimal():
            return str(tree) if in_python else f"{without_trailing_zeros(tree):f}"
        case float() if in_python:
            return str(tree)
        case float() | np.floating():
            text = java_double(tree) if isinstance(tree, float) else java_float(float(tree))
            return text if math.isfinite(tree) else f'"{text}"'
        case datetime():
            text = str(tree.astimezone(time_zone(zone)) if tree.tzinfo else tree)
            return '"' + (text if in_python else re.sub(r"(\.\d+?)0*(?!\d)", r"\1", text)) + '"'
        case date():
            return f'"{tree}"'
        case bytes():
            return f'"{base64.b64encode(tree).decode()}"'
    text = json.dumps(tree, ensure_ascii=in_python)
    return text if in_python else re.sub(r"\\(?:u(00..)|.)", lambda e: f"\\u{e[1].upper()}" if e[1] else e[0], text)
