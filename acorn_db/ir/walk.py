"""Walks that never use Python's stack: plans and expressions can be thousands of levels deep."""

from __future__ import annotations

from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

from acorn_db.ir.node import Node

H = TypeVar("H", bound=Hashable)
N = TypeVar("N", bound=Node)
T = TypeVar("T")

Step: TypeAlias = Generator[Any, Any, T]
"""A recursive function written as a generator: it says `value = yield recurse(child)`, and `run` drives it."""


def run(step: Step[T]) -> T:
    """The result of a `Step`. Exceptions travel up through the waiting steps, as they would through calls."""
    stack = [step]
    value: Any = None
    error: Exception | None = None
    while stack:
        try:
            called = stack[-1].send(value) if error is None else stack[-1].throw(error)
        except StopIteration as returned:
            stack.pop()
            value, error = returned.value, None
        except Exception as raised:
            stack.pop()
            error = raised
        else:
            stack.append(called)
            value, error = None, None
    if error is not None:
        raise error
    result: T = value
    return result


def each(steps: Iterable[Step[T]]) -> Step[list[T]]:
    """The results of several steps, in order."""
    results = []
    for step in steps:
        results.append((yield step))
    return results


def postorder(roots: Iterable[H], children: Callable[[H], Sequence[H]]) -> Iterator[H]:
    """Each node of a DAG once, after its children."""
    seen: set[H] = set()
    path: list[H] = []
    unvisited = [iter(list(roots))]
    while unvisited:
        for current in unvisited[-1]:
            if current not in seen:
                seen.add(current)
                if below := children(current):
                    path.append(current)
                    unvisited.append(iter(below))
                    break
                yield current
        else:
            unvisited.pop()
            if path:
                yield path.pop()


def memoised(root: N, children: Callable[[N], Sequence[N]], compute: Callable[[N, list[T]], T]) -> T:
    """Fold a DAG bottom-up. Each node remembers its result, so a plan that extends another pays only for the rest."""
    if compute not in root.memo:
        for current in postorder([root], lambda n: () if compute in n.memo else children(n)):
            if compute not in current.memo:
                current.memo[compute] = compute(current, [child.memo[compute] for child in children(current)])
    result: T = root.memo[compute]
    return result
