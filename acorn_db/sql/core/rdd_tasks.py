"""How an RDD runs: partition by partition, in plain Python, on private copies of its functions and its data."""

from __future__ import annotations

import contextvars
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

from acorn_db.translators.capture.copying import copy_like_spark
from acorn_db.udf_runtime import tasks
from acorn_db.udf_runtime.scalar import user_code

T = TypeVar("T")

_LONGEST_BATCH = 1024

Step: TypeAlias = Callable[[int, Iterator[Any]], Iterable[Any]]
"""From a partition's number and its elements to other elements."""


def copied(value: T) -> T:
    """What a worker would receive for `value`. Neither side sees a change that the other makes."""
    copy: T = copy_like_spark(lambda: value)()
    return copy


def _as_a_worker(function: Callable[[Any], T], argument: Any) -> T:
    """Call users' code outside the caller's context, which holds the settings of `decimal` and of NumPy."""
    with user_code("of an RDD"):
        return contextvars.Context().run(function, argument)


def slices(values: Sequence[T], count: int) -> list[Sequence[T]]:
    return [values[len(values) * at // count : len(values) * (at + 1) // count] for at in range(count)]


def batched_slices(values: list[T], count: int) -> list[Sequence[T]]:
    """As PySpark spreads a list: it cuts it into batches of one length, and slices the list of those."""
    length = max(min(len(values) // count, _LONGEST_BATCH), 1)
    starts = range(0, len(values), length)
    return [values[run[0] : run[-1] + length] if run else [] for run in slices(starts, count)]


@dataclass(frozen=True)
class Partitions:
    """Elements that are computed each time they are read."""

    known_count: int | Callable[[], int]
    """A function if files must be listed for it, which waits until it is needed."""
    source: Callable[[int], Iterable[Any]]
    """May run a query, so it is called outside users' code, and must leave theirs until it is iterated."""
    steps: tuple[Step, ...] = ()
    needs: tuple[Kept, ...] = ()
    """All that is kept upstream, earliest first. Filling it in that order spares long programs a deep stack."""

    @property
    def count(self) -> int:
        return self.known_count() if callable(self.known_count) else self.known_count

    def then(self, step: Step) -> Partitions:
        return replace(self, steps=(*self.steps, step))

    @cached_property
    def frozen(self) -> Partitions:
        """With what the steps had captured when this was first asked for. Later steps leave that as it is."""
        steps = copied(self.steps)
        return Partitions(self.known_count, lambda at: _through(copied(steps), at, self.source(at)), (), self.needs)

    def each(self, task: Callable[[Iterator[Any]], T]) -> Iterator[T]:
        """The result of `task` for one partition after another."""
        source = self.frozen.source
        for kept in self.needs:
            kept.fill()
        for at in range(self.count):
            with tasks.task():
                elements, own_task = source(at), copied(task)
                result = _as_a_worker(own_task, iter(elements))
            yield result


def _through(steps: Sequence[Step], at: int, elements: Iterable[Any]) -> Iterator[Any]:
    for step in steps:
        elements = step(at, iter(elements))
    yield from elements


def concatenated(parts: Sequence[Partitions]) -> Partitions:
    places = [(part.frozen, at) for part in parts for at in range(part.count)]
    needs = tuple(dict.fromkeys(kept for part in parts for kept in part.needs))
    return Partitions(len(places), lambda at: places[at][0].source(places[at][1]), (), needs)


def coalesced(parts: Partitions, most: int) -> Partitions:
    """Runs of neighbouring partitions as one each."""
    source = parts.frozen.source

    def counted() -> int:
        return min(most, parts.count)

    def run(at: int) -> Iterable[Any]:
        return itertools.chain.from_iterable([source(part) for part in slices(range(parts.count), counted())[at]])

    return Partitions(counted, run, (), parts.needs)


def paired(
    left: Partitions,
    right: Partitions,
    places: Sequence[tuple[int, int]],
    combine: Callable[[Iterable[Any], Iterable[Any]], Iterator[Any]],
) -> Partitions:
    """One partition for each pair of numbers in `places`. `combine` must be lazy."""
    first, second = left.frozen.source, right.frozen.source
    needs = tuple(dict.fromkeys((*left.needs, *right.needs)))
    return Partitions(len(places), lambda at: combine(first(places[at][0]), second(places[at][1])), (), needs)


class Kept:
    """Partitions that are computed once, as those of a shuffle or a cached RDD are."""

    def __init__(self, upstream: Partitions, arrange: Callable[[list[list[Any]]], Sequence[Sequence[Any]]]) -> None:
        self._upstream, self._arrange = upstream.frozen, copied(arrange)
        self._elements: Sequence[Sequence[Any]] | None = None

    def partitions(self, count: int | Callable[[], int]) -> Partitions:
        return Partitions(count, lambda at: copied(self.fill()[at]), (), (*self._upstream.needs, self))

    def fill(self) -> Sequence[Sequence[Any]]:
        if self._elements is None:
            found = list(self._upstream.each(list))
            self._elements = _as_a_worker(self._arrange, found)
        return self._elements
