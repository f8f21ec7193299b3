"""The XXH64 hash function."""

from __future__ import annotations

import struct
from typing import Any

_MASK = (1 << 64) - 1
_P1, _P2, _P3 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9
_P4, _P5 = 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5


def _rotated(word: int, bits: int) -> int:
    word &= _MASK
    return (word << bits | word >> 64 - bits) & _MASK


def _mixed(lane: int, word: int) -> int:
    return _rotated(lane + word * _P2, 31) * _P1 & _MASK


def xxhash64(data: bytes, seed: int) -> int:
    """The hash as an unsigned number."""
    size = len(data)
    stripes, words, halves = size & ~31, size & ~7, size & ~3
    state = seed + _P5
    if stripes:
        lanes = [seed + _P1 + _P2, seed + _P2, seed, seed - _P1]
        for stripe in struct.iter_unpack("<4Q", data[:stripes]):
            lanes = list(map(_mixed, lanes, stripe))
        state = sum(map(_rotated, lanes, (1, 7, 12, 18)))
        for lane in lanes:
            state = (state ^ _mixed(0, lane)) * _P1 + _P4 & _MASK
    state += size
    for (word,) in struct.iter_unpack("<Q", data[stripes:words]):
        state = _with_word(state, word)
    for (half,) in struct.iter_unpack("<I", data[words:halves]):
        state = _with_half(state, half)
    for byte in data[halves:]:
        state = _rotated(state ^ byte * _P5, 11) * _P1
    return _scrambled(state)


def xxhash64_of_word(word: Any, size: int, seed: Any) -> Any:
    """The hash of 4 or 8 bytes. It works alike on ints, and on NumPy arrays of uint64 that hold one row each."""
    return _scrambled((_with_word if size == 8 else _with_half)(seed + _P5 + size, word))


def _with_word(state: int, word: int) -> int:
    return _rotated(state ^ _mixed(0, word), 27) * _P1 + _P4


def _with_half(state: int, half: int) -> int:
    return _rotated(state ^ half * _P1, 23) * _P2 + _P3


def _scrambled(state: int) -> int:
    state &= _MASK
    state = (state ^ state >> 33) * _P2 & _MASK
    state = (state ^ state >> 29) * _P3 & _MASK
    return state ^ state >> 32
