"""The frames that the user has cached. As in Spark, each keeps its rows until a write or a refresh renews it."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterable
from dataclasses import dataclass

from acorn_db.cache.store.memory import Entry, MemoryStore
from acorn_db.ir.plan import Plan, Scan
from acorn_db.sources.files.file_index import by_source, latest


@dataclass(eq=False)
class Snapshot:
    frame: Plan
    """As the user built it."""
    level: object
    entry: Entry | None = None
    """Its rows, once an action has needed them. The entry is on the shelf only while its files are unchanged."""
    expired: bool = False
    """Its rows are to be computed again. Any session may set this; the one that holds the rows acts on it."""
    dropped: bool = False
    """Likewise, but the frame is no longer cached."""


class SharedSnapshots:
    """The snapshots of a session and of its siblings, whose writes and refreshes renew one another's."""

    def __init__(self) -> None:
        self._all: weakref.WeakSet[Snapshot] = weakref.WeakSet()
        self._lock = threading.Lock()

    def add(self, snapshot: Snapshot) -> None:
        with self._lock:
            self._all.add(snapshot)

    def drop(self, frames: Iterable[Plan]) -> None:
        sources = set(map(by_source, frames))
        with self._lock:
            for snapshot in list(self._all):
                if by_source(snapshot.frame) in sources:
                    snapshot.dropped = True
                    self._all.remove(snapshot)

    def all(self) -> list[Snapshot]:
        with self._lock:
            return list(self._all)


class Snapshots:
    """One session's snapshots, and what its frames come to with these and the latest lists of files in place."""

    def __init__(self, memory: MemoryStore) -> None:
        self._memory = memory
        self.shared = SharedSnapshots()
        self._by_source: dict[Plan, Snapshot] = {}
        self.entries: dict[Plan, Entry] = {}
        """Of those that have been computed, by their table."""
        self.resolved: weakref.WeakKeyDictionary[Plan, Plan | None] = weakref.WeakKeyDictionary()
        """None stands for the frame itself, which as a value would keep its own key alive."""

    def of(self, frame: Plan) -> Snapshot | None:
        return self._by_source.get(by_source(frame)) if self._by_source else None

    def add(self, frame: Plan, level: object) -> None:
        self.catch_up()
        if self.of(frame) is None:
            snapshot = self._by_source[by_source(frame)] = Snapshot(frame, level)
            self.shared.add(snapshot)
            self.resolved.clear()

    def fill(self, snapshot: Snapshot, entry: Entry) -> None:
        snapshot.entry = self.entries[entry.table] = entry

    def catch_up(self) -> None:
        """Let go of the rows of those that have expired or been dropped."""
        for source, snapshot in list(self._by_source.items()):
            if snapshot.dropped:
                del self._by_source[source]
                self._drop_rows(snapshot)
            elif snapshot.expired:
                snapshot.expired = False
                self._drop_rows(snapshot)

    def follow(self, scans: Iterable[Scan]) -> None:
        """Forget what frames came to, if one of these scans has been listed again since."""
        for scan in scans:
            if scan in self.resolved and self.of(scan) is None and (self.resolved[scan] or scan) is not latest(scan):
                self.resolved.clear()

    def _drop_rows(self, snapshot: Snapshot) -> None:
        self.resolved.clear()
        entry, snapshot.entry = snapshot.entry, None
        if entry is not None:
            del self.entries[entry.table]
            if entry in self._memory.entries:
                self._memory.remove(entry)
            self._memory.discard(entry.table)
