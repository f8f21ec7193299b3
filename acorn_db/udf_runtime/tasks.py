"""Holds back what users' functions add to accumulators until their task succeeds.

As in Spark, a task that fails adds nothing.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeAlias


class Total(Protocol):
    """The side of an accumulator that users' functions add to."""

    def plus(self, so_far: list[Any], term: Any) -> list[Any]:
        """Return `so_far` with `term` added. Both lists hold one value, or none if nothing was added yet."""

    def settle(self, term: Any) -> None:
        """Add `term` to the accumulator itself, where the program can read it."""


_Additions: TypeAlias = dict[Total, list[Any]]

_lock = threading.RLock()
_of_thread: dict[int, _Additions] = {}
_of_queries: dict[int, _Additions] = {}


def add(total: Total, term: Any) -> None:
    """Add `term` to `total` as part of the running task, or at once if there is none."""
    with _lock:
        # The engine's own threads work for the query that is running.
        held = _of_thread.get(threading.get_ident(), next(reversed(_of_queries.values()), None))
        if held is None:
            total.settle(term)
        else:
            held[total] = total.plus(held.get(total, []), term)


@contextmanager
def task(*, is_query: bool = False) -> Iterator[None]:
    """Run the block as a task. Its additions count only if it, and every task around it, ends without an error.

    If `is_query`, the task also takes the additions of threads that have no task of their own.
    """
    held: _Additions = {}
    thread = threading.get_ident()
    with _lock:
        outer, _of_thread[thread] = _of_thread.get(thread), held
        if is_query:
            _of_queries[id(held)] = held
    try:
        yield
    finally:
        with _lock:
            _of_queries.pop(id(held), None)
            if outer is None:
                del _of_thread[thread]
            else:
                _of_thread[thread] = outer
    for total, (term,) in held.items():
        if outer is None:
            total.settle(term)
        else:
            add(total, term)
