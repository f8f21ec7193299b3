"""Holds back what users' functions add to accumulators, so that a task that fails adds nothing, as in Spark."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeAlias


class Total(Protocol):
    def plus(self, so_far: list[Any], term: Any) -> list[Any]:
        """A total is a list of one value, or an empty one if nothing was added yet."""

    def settle(self, term: Any) -> None:
        """Add `term` for good."""


_Additions: TypeAlias = dict[Total, list[Any]]

_lock = threading.RLock()
_of_thread: dict[int, _Additions] = {}
_of_queries: dict[int, _Additions] = {}


def add(total: Total, term: Any) -> None:
    with _lock:
        # The engine's own threads work for the query that is running.
        held = _of_thread.get(threading.get_ident(), next(reversed(_of_queries.values()), None))
        if held is None:
            total.settle(term)
        else:
            held[total] = total.plus(held.get(total, []), term)


@contextmanager
def task(*, is_query: bool = False) -> Iterator[None]:
    """What is added inside counts only if this ends without an error, and so does any task around it."""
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
