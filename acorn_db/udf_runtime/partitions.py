"""Describes the work on one partition of an RDD, and runs it.

The work is a short program for a stack of iterators. Most programs are `Read` and then `Transform`. Those of `zip`,
`cartesian` and `coalesce` read several inputs and `Combine` them.
"""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

from acorn_db.translators.capture.copying import copy_like_spark
from acorn_db.udf_runtime.scalar import user_code

T = TypeVar("T")

Step: TypeAlias = Callable[[int, Iterator[Any]], Iterable[Any]]
"""A function from a partition's number and its elements to other elements."""


@dataclass(frozen=True)
class Read:
    """Push the elements of the next input."""


@dataclass(frozen=True)
class Transform:
    """Pass the elements on top of the stack through `steps`."""

    steps: tuple[Step, ...]
    partition: int
    """The partition number that the steps are told."""


@dataclass(frozen=True)
class Combine:
    """Replace the top `count` iterators with `function` of them. It must not read them until it is iterated."""

    function: Callable[..., Iterable[Any]]
    count: int


Instruction: TypeAlias = Read | Transform | Combine


@dataclass(frozen=True)
class PartitionWork(Generic[T]):
    """A program that computes a partition's elements, and the action that turns them into a result."""

    program: tuple[Instruction, ...]
    action: Callable[[Iterator[Any]], T]


def copied(value: T) -> T:
    """Return what a Spark worker would receive for `value`. A change to either is not seen in the other."""
    copy: T = copy_like_spark(lambda: value)()
    return copy


def run_on_copy(work: PartitionWork[T], inputs: Sequence[Iterable[Any]]) -> T:
    """Run `work` on private copies of its functions, so that what they remember ends with the partition."""
    unread = iter(inputs)
    stack: list[Iterable[Any]] = []
    for instruction in work.program:
        match instruction:
            case Read():
                stack.append(next(unread))
            case Transform(steps, partition):
                stack.append(_transformed(copied(steps), partition, stack.pop()))
            case Combine(function, count):
                first = len(stack) - count
                stack[first:] = [function(*stack[first:])]
    (elements,) = stack
    action = copied(work.action)
    with user_code("of an RDD"):
        # A new context, as the caller's holds its settings of `decimal` and of NumPy.
        return contextvars.Context().run(action, iter(elements))


def _transformed(steps: Sequence[Step], partition: int, elements: Iterable[Any]) -> Iterator[Any]:
    """Yield `elements` after `steps`. As this is a generator, no step is called before the action reads from it."""
    for step in steps:
        elements = step(partition, iter(elements))
    yield from elements
