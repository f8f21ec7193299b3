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
    """A list that receives the engine of each session made inside, and keeps it after the session stops."""
    _collectors.append([])
    try:
        yield _collectors[-1]
    finally:
        _collectors.pop()


@dataclass(frozen=True)
class CacheEntry:
    name: str
    plan: str
    rows: int
    bytes: int
    seconds: float
    """What it took to compute."""
    hits: int
    files: list[str]


class CacheControl:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def entries(self) -> list[CacheEntry]:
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
        self._engine.clear_cache()


class Acorn:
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
        """Write what became of the session's UDFs and queries, as a `.html` page or as `.json`. Works after `stop`."""
        from acorn_db.reports.report import destination, write_report

        write_report([self._engine], destination(path))
