"""Spark's and Java's random number generators. A stream yields the values for a seed, a block at a time."""

from __future__ import annotations

import struct
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from acorn_db.jvm.murmur3 import murmur3

Block: TypeAlias = npt.NDArray[Any]
Stream: TypeAlias = Callable[[int], Iterator[Block]]

_FIRST_BLOCK, _LARGEST_BLOCK = 4, 1 << 16
_SCALA_ARRAY_SEED = 0x3C074A61


def signed(number: int, bits: int) -> int:
    """The low `bits` bits of `number`, read as a two's complement integer."""
    half = 1 << (bits - 1)
    return (number + half) % (2 * half) - half


class JavaRandom:
    """`java.util.Random`, a linear congruential generator of 48 bits."""

    _MULTIPLIER = 0x5DEECE66D

    def __init__(self, seed: int) -> None:
        self._state = seed ^ self._MULTIPLIER

    def next_long(self) -> int:
        """`nextLong()`."""
        high = signed(self._next(32), 32)
        low = signed(self._next(32), 32)
        return signed((high << 32) + low, 64)

    def next_double(self) -> float:
        """`nextDouble()`."""
        high = self._next(26)
        low = self._next(27)
        return ((high << 27) + low) / 2**53

    def next_int_below_max(self) -> int:
        """`nextInt(Integer.MAX_VALUE)`."""
        while True:
            if (value := self._next(31)) != 2**31 - 1:
                return value

    def _next(self, bits: int) -> int:
        self._state = (self._state * self._MULTIPLIER + 11) % 2**48
        return self._state >> (48 - bits)


class StreamReader:
    """Reads a stream by position. It drops the blocks that it has passed, until a read goes backwards."""

    def __init__(self, stream: Stream, seed: int) -> None:
        self._stream, self._seed, self._keeps_all = stream, seed, False
        self._rewind()

    def at(self, positions: Block) -> Block:
        """The stream's values at `positions`."""
        first, last = int(positions.min()), int(positions.max())
        if first < self._starts[0]:
            self._keeps_all = True
            self._rewind()
        while self._starts[-1] <= last:
            self._blocks.append(next(self._ahead))
            self._starts.append(self._starts[-1] + len(self._blocks[-1]))
            while not self._keeps_all and self._blocks and self._starts[1] <= first:
                del self._blocks[0], self._starts[0]
        low, high = bisect_right(self._starts, first) - 1, bisect_right(self._starts, last)
        span = self._blocks[low] if high == low + 1 else np.concatenate(self._blocks[low:high])
        return np.take(span, positions - self._starts[low], axis=0)

    def _rewind(self) -> None:
        self._ahead = self._stream(self._seed)
        self._blocks: list[Block] = []
        self._starts = [0]


def _advanced(states: Block, steps: int) -> Block:
    """Advance each xorshift state by `steps`, a power of two.

    A step is linear over the bits, so each byte is advanced by a table and the results are combined.
    """
    if steps == 1:
        states = states ^ states << 21
        states = states ^ states >> 35
        return np.asarray(states ^ states << 4)
    jumped = np.zeros_like(states)
    for table, byte in zip(_jump_tables(steps), states.view("u1").reshape(-1, 8).T, strict=True):
        jumped ^= table[byte]
    return jumped


@cache
def _jump_tables(steps: int) -> Block:
    """For each byte of a state and each of its values, its contribution to the state `steps` later."""
    single_bytes = (np.arange(256, dtype="u8") << np.arange(0, 64, 8, dtype="u8")[:, None]).ravel()
    return _advanced(_advanced(single_bytes, steps // 2), steps // 2).reshape(8, 256)


def _xorshift(seed: int) -> Iterator[Block]:
    """The successive states of Spark's xorshift generator. Every block holds a multiple of four."""
    low = murmur3(struct.pack(">q", seed), _SCALA_ARRAY_SEED)
    known = _advanced(np.array([murmur3(struct.pack(">q", seed), low) << 32 | low], "u8"), 1)
    while len(known) < _FIRST_BLOCK:
        known = np.concatenate([known, _advanced(known, len(known))])
    yield known
    while True:
        later = _advanced(known, len(known))
        yield later
        known = np.concatenate([known, later]) if len(known) < _LARGEST_BLOCK else later


def doubles(seed: int) -> Iterator[Block]:
    """Uniform doubles from 0 up to 1. Each takes 26 bits of one state and 27 of the next."""
    for states in _xorshift(seed):
        yield ((states[::2] & (1 << 26) - 1) << 27 | states[1::2] & (1 << 27) - 1) / 2.0**53


def polar_points(seed: int) -> Iterator[Block]:
    """Each coordinate of random points in the unit disc, with its point's squared radius, for Marsaglia's method."""
    for block in doubles(seed):
        points = 2 * block.reshape(-1, 2) - 1
        squares = (points * points).sum(axis=1)
        inside = (squares > 0) & (squares < 1)
        yield np.column_stack([points[inside].ravel(), squares[inside].repeat(2)])


def letters_and_digits(seed: int) -> Iterator[Block]:
    """The ASCII codes of random letters and digits."""
    alphabet = np.frombuffer(b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "u1")
    for states in _xorshift(seed):
        yield alphabet[np.abs(states.astype("i4").astype("i8")) % len(alphabet)]


def twister_words(seed: int) -> Iterator[Block]:
    """The 32-bit words of the Mersenne Twister, from which Spark makes shuffles and UUIDs."""
    twister = np.random.RandomState(struct.unpack(">2I", struct.pack(">q", seed)))
    while True:
        yield twister.randint(1 << 32, size=8192, dtype="u4")


def uuids(seed: int) -> Iterator[Block]:
    """Random UUIDs, as rows of 36 ASCII codes."""
    for block in twister_words(seed):
        words = block.reshape(-1, 4)
        words[:, 1] = words[:, 1] & 0xFFFF0FFF | 0x4000
        words[:, 2] = words[:, 2] & 0x3FFFFFFF | 0x80000000
        digits = np.frombuffer(words.astype(">u4").tobytes().hex().encode(), "u1").reshape(-1, 32)
        yield np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1)
