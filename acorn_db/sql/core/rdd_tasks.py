"""How an RDD runs: partition by partition, each as one piece of work for the session's `UdfRunner`."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from acorn_db.udf_runtime import tasks
from acorn_db.udf_runtime.partitions import Combine, Instruction, PartitionWork, Read, Step, Transform, copied
from acorn_db.udf_runtime.runner import UdfRunner

T = TypeVar("T")

_LONGEST_BATCH = 1024


def slices(values: Sequence[T], count: int) -> list[Sequence[T]]:
    """Split `values` into `count` consecutive slices of nearly equal length."""
    return [values[len(values) * at // count : len(values) * (at + 1) // count] for at in range(count)]


def batched_slices(values: list[T], count: int) -> list[Sequence[T]]:
    """Split a list as PySpark does: cut it into batches of one length, and divide those among `count` slices."""
    length = max(min(len(values) // count, _LONGEST_BATCH), 1)
    starts = range(0, len(values), length)
    return [values[run[0] : run[-1] + length] if run else [] for run in slices(starts, count)]


@dataclass(frozen=True)
class Partition:
    """One partition before it is computed: a program, which holds users' functions, and the inputs that it reads."""

    program: tuple[Instruction, ...]
    inputs: tuple[Iterable[Any], ...]

    @staticmethod
    def of(elements: Iterable[Any]) -> Partition:
        """A partition that has just these elements."""
        return Partition((Read(),), (elements,))

    @staticmethod
    def combining(function: Callable[..., Iterable[Any]], parts: Sequence[Partition]) -> Partition:
        """A partition whose elements are `function` of the elements of each of `parts`."""
        program = tuple(instruction for part in parts for instruction in part.program)
        inputs = tuple(elements for part in parts for elements in part.inputs)
        return Partition((*program, Combine(function, len(parts))), inputs)

    def then(self, transform: Transform) -> Partition:
        """This partition after `transform`."""
        return Partition((*self.program, transform), self.inputs)

    def run(self, runner: UdfRunner, action: Callable[[Iterator[Any]], T]) -> T:
        """Compute the elements, and return what `action` makes of them."""
        return runner.run_partition(PartitionWork(self.program, action), self.inputs)


@dataclass(frozen=True)
class Partitions:
    """The partitions of an RDD. They are computed each time they are read."""

    known_count: int | Callable[[], int]
    """The number of partitions, or a function that finds it on demand if that takes a listing of files."""
    source: Callable[[int], Partition]
    """Gives a partition before `steps`. It may run a query, so it is called outside users' code."""
    steps: tuple[Step, ...] = ()
    needs: tuple[Kept, ...] = ()
    """The materialised partitions upstream, earliest first. Filling them in that order avoids deep recursion."""

    @property
    def count(self) -> int:
        return self.known_count() if callable(self.known_count) else self.known_count

    def then(self, step: Step) -> Partitions:
        """These partitions after one more step."""
        return replace(self, steps=(*self.steps, step))

    @cached_property
    def frozen(self) -> Partitions:
        """The same partitions, with the steps moved into the source.

        The steps keep the values that they had captured when this was first asked for, whatever steps come later.
        """
        if not self.steps:
            return self
        steps = copied(self.steps)
        return Partitions(self.known_count, lambda at: self.source(at).then(Transform(steps, at)), (), self.needs)

    def each(self, runner: UdfRunner, action: Callable[[Iterator[Any]], T]) -> Iterator[T]:
        """Yield the result of `action` for one partition after another."""
        source = self.frozen.source
        for kept in self.needs:
            kept.fill()
        for at in range(self.count):
            with tasks.task():
                result = source(at).run(runner, action)
            yield result


def concatenated(parts: Sequence[Partitions]) -> Partitions:
    """The partitions of each of `parts` in turn."""
    places = [(part.frozen, at) for part in parts for at in range(part.count)]
    needs = tuple(dict.fromkeys(kept for part in parts for kept in part.needs))
    return Partitions(len(places), lambda at: places[at][0].source(places[at][1]), (), needs)


def coalesced(parts: Partitions, most: int) -> Partitions:
    """At most `most` partitions, each made of a run of neighbouring ones."""
    source = parts.frozen.source

    def counted() -> int:
        return min(most, parts.count)

    def run(at: int) -> Partition:
        neighbours = slices(range(parts.count), counted())[at]
        return Partition.combining(itertools.chain, [source(part) for part in neighbours])

    return Partitions(counted, run, (), parts.needs)


def paired(
    left: Partitions,
    right: Partitions,
    places: Sequence[tuple[int, int]],
    combine: Callable[[Iterable[Any], Iterable[Any]], Iterator[Any]],
) -> Partitions:
    """One partition for each pair of numbers in `places`. `combine` must be lazy."""
    left_source, right_source = left.frozen.source, right.frozen.source

    def pair(at: int) -> Partition:
        left_at, right_at = places[at]
        return Partition.combining(combine, [left_source(left_at), right_source(right_at)])

    return Partitions(len(places), pair, (), tuple(dict.fromkeys((*left.needs, *right.needs))))


class Kept:
    """Materialised partitions, which are computed only once: those of a shuffle or of a cached RDD.

    A shuffle passes `arrange`, a function from the upstream partitions to the new ones.
    """

    def __init__(
        self,
        runner: UdfRunner,
        upstream: Partitions,
        arrange: Callable[[Iterator[list[Any]]], Sequence[Sequence[Any]]] | None = None,
    ) -> None:
        self._runner, self._upstream, self._arrange = runner, upstream.frozen, copied(arrange)
        self._elements: Sequence[Sequence[Any]] | None = None

    def partitions(self, count: int | Callable[[], int]) -> Partitions:
        """Partitions that read copies of the kept elements."""
        return Partitions(count, lambda at: Partition.of(copied(self.fill()[at])), (), (*self._upstream.needs, self))

    def fill(self) -> Sequence[Sequence[Any]]:
        """Return the elements of each partition, computing them on the first call."""
        if self._elements is None:
            found: list[list[Any]] = list(self._upstream.each(self._runner, list))
            if self._arrange is None:
                self._elements = found
            else:
                self._elements = Partition.of(found).run(self._runner, self._arrange)
        return self._elements
