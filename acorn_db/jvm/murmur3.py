"""The 32-bit MurmurHash3 function, in Spark's variant."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from typing import Any

_MASK = (1 << 32) - 1


def murmur3(data: bytes, seed: int) -> int:
    """The unsigned hash of `data`. Unlike the standard, Spark takes each leftover byte as a signed word."""
    return int(murmur3_of_words(struct.unpack(f"<{len(data) // 4}i{len(data) % 4}b", data), len(data), seed))


def murmur3_of_words(words: Iterable[Any], size: int, state: Any) -> Any:
    """The hash of 32-bit words that make up `size` bytes, from the seed `state`.

    It works alike on ints, and on NumPy arrays of uint64 that hold one row each.
    """
    for word in words:
        word = word * 0xCC9E2D51 & _MASK
        state = state ^ (word << 15 | word >> 17) * 0x1B873593 & _MASK
        state = (state << 13 | state >> 19) * 5 + 0xE6546B64 & _MASK
    state = state ^ size
    state = (state ^ state >> 16) * 0x85EBCA6B & _MASK
    state = (state ^ state >> 13) * 0xC2B2AE35 & _MASK
    return state ^ state >> 16
