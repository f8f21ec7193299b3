"""Reproduces the order of a map's entries in Spark.

Between Python and Spark they pass through a Java HashMap, and printing shows the resulting order.
"""

from __future__ import annotations

import math
import struct
from collections import Counter
from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from typing import Any

from acorn_db.datatypes import classes as T

_LOAD_FACTOR = 0.75
_DEFAULT_BUCKETS = 16
_LONGEST_PLAIN_SCALA_MAP = 4


def as_unpickled(mapping: dict[Any, Any]) -> dict[Any, Any]:
    """Reorder a dict as the JVM does when it unpickles one.

    The JVM puts the entries, last first, into a map of default size, then copies them into one sized to fit.
    """
    if len(mapping) < 2:
        return mapping
    needed = len(mapping) / _LOAD_FACTOR
    keys = _by_bucket(max(_DEFAULT_BUCKETS, math.ceil(needed)), *reversed(mapping))
    return {key: mapping[key] for key in _by_bucket(int(needed) + 1, *keys)}


def as_collected(entries: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    """Return a map's entries as a dict, in the order that `collect()` gives."""
    mapping = dict(entries)
    if len(mapping) < 2:
        return mapping
    return {key: mapping[key] for key in _by_bucket(math.ceil(len(mapping) / _LOAD_FACTOR), *mapping)}


def as_scala_map(mapping: dict[str, Any]) -> dict[str, Any]:
    """Reorder a dict as passing it to a JVM method does: it fills a Java HashMap, which is copied to a Scala Map."""
    keys = _by_bucket(max(_DEFAULT_BUCKETS, math.ceil(len(mapping) / _LOAD_FACTOR)), *mapping)
    if len(keys) > _LONGEST_PLAIN_SCALA_MAP:
        keys = _in_trie_order(keys)
    return {key: mapping[key] for key in keys}


def _in_trie_order(keys: list[str]) -> list[str]:
    """Sort keys in the iteration order of Scala's hash trie.

    The trie branches on five bits of the hash at a time. A node lists its lone keys before its branches.
    """
    paths = {}
    for key in keys:
        code = _java_hash(key)
        code = (code + ~(code << 9)) % 2**32
        code ^= code >> 14
        code = (code + (code << 4)) % 2**32
        code ^= code >> 10
        paths[key] = [code % (32 << shift) for shift in range(0, 32, 5)]
    sharing = Counter(step for path in paths.values() for step in enumerate(path))
    return sorted(keys, key=lambda key: [(sharing[step] > 1, step) for step in enumerate(paths[key])])


@lru_cache(maxsize=256, typed=True)
def _by_bucket(least_buckets: int, *keys: Any) -> list[Any]:
    """Sort keys by their bucket in a Java HashMap with at least `least_buckets` buckets."""
    mask = (1 << (least_buckets - 1).bit_length()) - 1

    def bucket(key: Any) -> int:
        code = _java_hash(key)
        return (code ^ code >> 16) & mask

    return sorted(keys, key=bucket)


def _java_hash(key: Any) -> int:
    """Return Java's `hashCode`, unsigned. Keys of the rarer types all get zero: Spark promises no order for a map."""
    match key:
        case bool():
            return 1231 if key else 1237
        case int():
            return (key if -(2**31) <= key < 2**31 else key ^ key >> 32) % 2**32
        case float():
            high, low = struct.unpack(">II", struct.pack(">d", key))
            return int(high ^ low)
        case str():
            code = 0
            for (unit,) in struct.iter_unpack("<H", key.encode("utf-16-le", "surrogatepass")):
                code = (31 * code + unit) % 2**32
            return code
        case date() if type(key) is date:
            return _java_hash(T.DATE.toInternal(key))
    return 0
