"""The number of times that a sample with replacement takes each row.

As in Spark, these are Poisson draws from the WELL19937c generator.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from acorn_db.datatypes import classes as t
from acorn_db.functions.registry import InPython, same_python, scalar
from acorn_db.ir.expr import Trait
from acorn_db.jvm.random import JavaRandom, signed

MAX_MEAN = 40
"""From here on Spark draws by another method."""

_WORD = 0xFFFF_FFFF
_POOL = 624
_AT_ONCE = 256


def _seed_of(partition: int, seed: int) -> int:
    """Return a partition's seed. Partitions take theirs in order from `java.util.Random(seed).nextLong()`."""
    random = JavaRandom(seed)
    for _ in range(partition):
        random.next_long()
    return random.next_long()


def _well_words(seed: int) -> Iterator[int]:
    pool = [seed >> 32 & _WORD, seed & _WORD]
    for at in range(2, _POOL):
        earlier = signed(pool[at - 2], 32)
        pool.append(1812433253 * (earlier ^ earlier >> 30) + at & _WORD)
    at = 0
    while True:
        here, near, middle, far = (pool[(at + step) % _POOL] for step in (0, 70, 179, 449))
        carried = pool[at - 1] & 0x8000_0000 | pool[at - 2] & 0x7FFF_FFFF
        one = (here ^ here << 25 ^ near ^ near >> 27) & _WORD
        other = middle >> 9 ^ far ^ far >> 1
        pool[at] = both = one ^ other
        pool[at - 1] = word = (carried ^ one ^ one << 9 ^ other ^ other << 21 ^ both ^ both >> 21) & _WORD
        at = (at - 1) % _POOL
        word ^= word << 7 & 0xE46E_1700
        yield word ^ word << 15 & 0x9B86_8000


def _draws(mean: float, seed: int) -> Iterator[int]:
    """Yield Poisson draws by Knuth's method: count the uniform numbers whose product stays above `exp(-mean)`."""
    words, floor = _well_words(seed), math.exp(-mean)
    count, product = 0, 1.0
    for high, low in zip(words, words, strict=True):
        product *= (high >> 6 << 26 | low >> 6) / 2**52
        if product >= floor and count < 1000 * mean:
            count += 1
        else:
            yield count
            count, product = 0, 1.0


class _Drawn:
    """The draws made so far, at one byte per row. They are kept because the generator cannot skip ahead."""

    def __init__(self, mean: float, seed: int, partition: int) -> None:
        self._rest = _draws(mean, _seed_of(partition, seed))
        self._known = bytearray()
        self._lock = threading.Lock()

    def __getitem__(self, position: int) -> int:
        with self._lock:
            while position >= len(self._known):
                self._known.extend(islice(self._rest, _AT_ONCE))
            return self._known[position]


_drawn = lru_cache(maxsize=8)(_Drawn)


def _draw(mean: float, seed: int, position: int) -> int:
    """Return the draw for the row at `position`. On Spark, the high bits of a position are its partition's number."""
    partition, row = divmod(position, 1 << 33)
    return _drawn(mean, seed, partition)[row]


scalar(
    takes=(t.DOUBLE, t.LONG, t.LONG),
    returns=t.INT,
    duckdb=lambda _: InPython(_draw),
    spark=same_python,
    traits=Trait.NONDETERMINISTIC,
).register("poisson draw")
