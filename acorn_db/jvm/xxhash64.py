"""The XXH64 hash function: of bytes by the `xxhash` package, and of a whole column of integers by NumPy."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import numpy.typing as npt

Words = npt.NDArray[np.uint64]

_P1, _P2, _P3 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9
_P4, _P5 = 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5


def load_xxhash64() -> Callable[[bytes, int], int]:
    """The function from bytes and a seed to their unsigned hash.

    The import is late because Spark's executors load this module, and may lack the package. They never hash with it.
    """
    import xxhash

    return xxhash.xxh64_intdigest


def xxhash64_of_words(words: Words, size: int, seeds: Words) -> Words:
    """The hash of each word of `size` bytes, 4 or 8, under its own seed. The package would take one call for each."""
    state = seeds + (_P5 + size)
    if size == 8:
        state = _rotated(state ^ _rotated(words * _P2, 31) * _P1, 27) * _P1 + _P4
    else:
        state = _rotated(state ^ words * _P1, 23) * _P2 + _P3
    state = (state ^ state >> 33) * _P2
    state = (state ^ state >> 29) * _P3
    return np.asarray(state ^ state >> 32)


def _rotated(words: Words, bits: int) -> Words:
    return np.asarray(words << bits | words >> (64 - bits))
