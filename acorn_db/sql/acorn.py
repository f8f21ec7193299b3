"""`spark.acorn`: what Acorn DB adds to a session."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from acorn_db.engine.engine import Engine
from acorn_db.engine.history.records import QueryRecord
from acorn_db.ir.printing import plan_text

_collectors: list[list[Engine]] = []


@contextmanager
def collecting_engines() -> Iterator[list[Engine]]:
    """Yield a list that receives the engine of each session made in the block, and keeps it after `stop`."""
    _collectors.append([])
    try:
        yield _collectors[-1]
    finally:
        _collectors.pop()


@dataclass(frozen=True)
class CacheEntry:
    """One cached result, as `spark.acorn.cache.entries()` describes it."""

    name: str
    plan: str
    rows: int
    bytes: int
    seconds: float
    """The time that computing the result took."""
    hits: int
    files: list[str]


class CacheControl:
    """`spark.acorn.cache`: lists and clears the cached results."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def entries(self) -> list[CacheEntry]:
        """Describe each cached result."""
        return [
            CacheEntry(
                entry.name,
                plan_text(entry.plan),
                entry.rows,
                entry.bytes,
                entry.seconds,
                entry.hits,
                [part.name for part in entry.versions],
            )
            for entry in self._engine.cache_entries()
        ]

    def clear(self) -> None:
        """Empty the cache."""
        self._engine.clear_cache()


class Acorn:
    """`spark.acorn`: the session's cache, query history and report."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.cache = CacheControl(engine)
        for engines in _collectors:
            engines.append(engine)

    @property
    def last_query(self) -> QueryRecord | None:
        """The record of the last action, even if it failed."""
        return next(reversed(self.history), None)

    @property
    def history(self) -> list[QueryRecord]:
        """The records of the last 100 actions, oldest first."""
        return [query.record for query in list(self._engine.history)]

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write a report on the session's UDFs and queries, as a `.html` page or as `.json`. Works after `stop`."""
        from acorn_db.reports.report import destination, write_report

        write_report([self._engine], destination(path))
