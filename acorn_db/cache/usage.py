"""What one action has read from the cache and added to it."""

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
"""The kinds of answer in which an entry stands in for the very frame that it was made from."""


@dataclass(frozen=True)
class CacheSettings:
    admission: str
    budget: int
    check: bool = False
    dry: bool = False
    """Look, but neither run, store nor count anything."""
    folder: Path | None = None
    folder_budget: int = 0


class CacheUsage:
    def __init__(self, cache: CacheManager, settings: CacheSettings) -> None:
        self.cache = cache
        self.settings = settings
        self.versions = CurrentVersions()
        self.lookup = Lookup(cache.memory, self.versions, cost_based=settings.admission == "auto", dry=settings.dry)
        self.matches: list[CacheMatch] = []
        self.made: set[Entry] = set()
        self._reordered: set[Plan] = set()
        """The operators that were served in another order than their own."""

    def read(self, answer: CacheMatch) -> None:
        """Reading what this very action stored is no hit."""
        if not answer.in_order and answer.kind not in (HINT, LOOP_STEP):
            self._reordered.add(answer.asked)
        if self.made.issuperset(answer.entries):
            return
        self.matches.append(answer)
        if not self.settings.dry:
            for entry in answer.entries:
                self.cache.memory.used(entry)
            is_matched = answer.kind not in (HINT, LOOP_STEP)
            if self.settings.check and is_matched and not answer.asked.traits & Trait.CORRELATED:
                check_match(self.cache.executor, answer.asked, canonical(answer.plan))

    def holds(self, plan: Plan) -> bool:
        equal = any(answer.asked is plan and answer.kind == "equal" for answer in self.matches)
        return equal or isinstance(plan, Stored) or any(entry.plan is plan for entry in self.made)

    def store(self, plan: Plan, served: Callable[[], Plan], *, frame: Plan | None = None) -> Entry | None:
        """Compute `plan` as `served`, and keep it; with `frame`, in that frame's place.

        None if that fails: the whole query may never reach the failing row, and if it does it fails by itself.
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
        """Compute a frame that the user has cached. Its table is the caller's to drop. As in Spark, errors show."""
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
        executor, started = self.cache.executor, time.perf_counter()
        table = executor.store(canonical(ready))
        seconds = time.perf_counter() - started + seconds_saved(read)
        entry = Entry(plan, table, table.rows, executor.size_of(table), seconds, versions)
        entry.in_order = self._reordered.isdisjoint(streaming_into([plan]))
        self.made.add(entry)
        return entry

    def retire(self, parts: Sequence[Entry], whole: Entry) -> None:
        """An entry that has been brought up to date need not stay on disk too."""
        if (disk := self.cache.disk) is not None:
            disk.successors.update({part: whole for part in parts if outgrew(whole.plan, part.plan)})


def seconds_saved(matches: Sequence[CacheMatch]) -> float:
    return sum(entry.seconds for answer in matches for entry in answer.entries)
