"""Records what one query reads from the cache, and stores what it adds."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from acorn_db.cache.manager import CacheManager
from acorn_db.cache.matching.incremental import outgrew
from acorn_db.cache.matching.lookup import CacheMatch, Lookup
from acorn_db.cache.self_check import check_match
from acorn_db.cache.store.freshness import CurrentVersions, Versions, settle, still_hold
from acorn_db.cache.store.memory import Entry
from acorn_db.errors import PySparkException
from acorn_db.ir.expr import Trait
from acorn_db.ir.order import streaming_into
from acorn_db.ir.plan import Plan, Stored
from acorn_db.optimizer.canonicalize import canonical

HINT, LOOP_STEP = "hint", "step of a loop"
"""The kinds of hit in which an entry replaces the very frame that it was made from."""


@dataclass(frozen=True)
class CacheSettings:
    """The cache's settings, as they are for one query."""

    admission: str
    """One of "auto", "always" and "never"."""
    budget: int
    """The most bytes that entries may take in memory."""
    check: bool = False
    """Whether to compute each hit again, and compare."""
    dry: bool = False
    """Whether to only look entries up, as `explain()` does, and not run, store or count anything."""
    folder: Path | None = None
    folder_budget: int = 0


class CacheUsage:
    """The hits and the new entries of one query."""

    def __init__(self, cache: CacheManager, settings: CacheSettings) -> None:
        self.cache = cache
        self.settings = settings
        self.versions = CurrentVersions()
        self.lookup = Lookup(cache.memory, self.versions, cost_based=settings.admission == "auto", dry=settings.dry)
        self.matches: list[CacheMatch] = []
        self.made: set[Entry] = set()
        """The entries that this query has computed."""
        self._reordered: set[Plan] = set()
        """The operators that were served in another order than their own."""

    def read(self, match: CacheMatch) -> None:
        """Record that the query reads `match`. It counts as a hit unless this same query stored all its entries."""
        if not match.in_order and match.kind not in (HINT, LOOP_STEP):
            self._reordered.add(match.asked)
        if self.made.issuperset(match.entries):
            return
        self.matches.append(match)
        if not self.settings.dry:
            for entry in match.entries:
                self.cache.memory.used(entry)
            is_matched = match.kind not in (HINT, LOOP_STEP)
            if self.settings.check and is_matched and not match.asked.traits & Trait.CORRELATED:
                check_match(self.cache.executor, match.asked, canonical(match.plan))

    def holds(self, plan: Plan) -> bool:
        """Whether `plan` is a table, or this query has read or stored exactly its rows."""
        equal = any(match.asked is plan and match.kind == "equal" for match in self.matches)
        return equal or isinstance(plan, Stored) or any(entry.plan is plan for entry in self.made)

    def store(self, plan: Plan, served: Callable[[], Plan], *, frame: Plan | None = None) -> Entry | None:
        """Store the rows of `plan` by running the plan that `served` returns. With `frame`, they replace that frame.

        Returns None if running it fails. The whole query may never reach the failing row, and if it does, it raises
        the error itself.
        """
        versions = self.versions.of((frame or plan).scans)
        earlier = len(self.matches)
        ready = served()
        try:
            entry = self._computed(plan, ready, versions, self.matches[earlier:])
        except PySparkException:
            return None
        entry.pins = frame
        if still_hold(versions):
            self.cache.memory.add(entry)
        else:
            self.cache.memory.discard(entry.table)
        return entry

    def store_snapshot(self, plan: Plan, served: Callable[[], Plan]) -> Entry:
        """Compute a frame that the user has cached. As in Spark, errors are raised. The caller must drop the table."""
        versions = self.versions.of(plan.scans)
        is_settled = settle(versions, wait=True)
        earlier = len(self.matches)
        ready = served()
        entry = self._computed(plan, ready, versions, self.matches[earlier:])
        entry.hinted = True
        if is_settled and still_hold(versions):
            self.cache.memory.add(entry)
        return entry

    def _computed(self, plan: Plan, ready: Plan, versions: Versions, read: Sequence[CacheMatch]) -> Entry:
        """Run `ready` into a table, and return an entry for `plan`. Its cost includes that of the entries `read`."""
        executor, started = self.cache.executor, time.perf_counter()
        table = executor.store(canonical(ready))
        seconds = time.perf_counter() - started + seconds_saved(read)
        entry = Entry(plan, table, table.rows, executor.size_of(table), seconds, versions)
        entry.in_order = self._reordered.isdisjoint(streaming_into([plan]))
        self.made.add(entry)
        return entry

    def retire(self, parts: Sequence[Entry], whole: Entry) -> None:
        """Mark the entries that `whole` extends with new files, to be deleted from disk once `whole` is written."""
        if (disk := self.cache.disk) is not None:
            disk.successors.update({part: whole for part in parts if outgrew(whole.plan, part.plan)})


def seconds_saved(matches: Sequence[CacheMatch]) -> float:
    """How long the entries of `matches` took to compute."""
    return sum(entry.seconds for match in matches for entry in match.entries)
