"""The frames that the user has cached. As in Spark, each keeps its rows until a write or a refresh renews it."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterable
from dataclasses import dataclass

from acorn_db.cache.store.memory import Entry, MemoryStore
from acorn_db.ir.plan import Plan, Scan
from acorn_db.sources.files.file_index import by_relation, latest


@dataclass(eq=False)
class Snapshot:
    """A frame on which the user has called `cache()`."""

    frame: Plan
    """The plan as the user built it."""
    level: object
    """The storage level that the user gave, which is only reported back."""
    entry: Entry | None = None
    """Its rows, once an action has needed them. The entry is in the store only while its files are unchanged."""
    expired: bool = False
    """Whether its rows must be computed again. Any session may set this; the one that holds the rows acts on it."""
    dropped: bool = False
    """Whether the frame is no longer cached. It is set and acted on as `expired` is."""


class SharedSnapshots:
    """The snapshots of a session and of its siblings. A write or a refresh in one renews those of all."""

    def __init__(self) -> None:
        self._all: weakref.WeakSet[Snapshot] = weakref.WeakSet()
        self._lock = threading.Lock()

    def add(self, snapshot: Snapshot) -> None:
        """Make `snapshot` visible to the sibling sessions."""
        with self._lock:
            self._all.add(snapshot)

    def drop(self, frames: Iterable[Plan]) -> None:
        """Mark the snapshots of `frames` as no longer cached, in whichever session holds them."""
        sources = set(map(by_relation, frames))
        with self._lock:
            for snapshot in list(self._all):
                if by_relation(snapshot.frame) in sources:
                    snapshot.dropped = True
                    self._all.remove(snapshot)

    def all(self) -> list[Snapshot]:
        """A copy of the list of snapshots, which other threads may change."""
        with self._lock:
            return list(self._all)


class Snapshots:
    """The snapshots of one session."""

    def __init__(self, memory: MemoryStore) -> None:
        self._memory = memory
        self.shared = SharedSnapshots()
        self._by_relation: dict[Plan, Snapshot] = {}
        self.entries: dict[Plan, Entry] = {}
        """The entries of the snapshots that have been computed, by their table."""
        self.resolved: weakref.WeakKeyDictionary[Plan, Plan | None] = weakref.WeakKeyDictionary()
        """Each frame with snapshots and the latest lists of files in place.

        None means that the frame is unchanged. Storing the frame itself would keep its weak key alive.
        """

    def of(self, frame: Plan) -> Snapshot | None:
        """The snapshot of `frame`, or of another frame that reads the same paths in the same way."""
        return self._by_relation.get(by_relation(frame)) if self._by_relation else None

    def add(self, frame: Plan, level: object) -> None:
        """Mark `frame` as cached, unless it is already. Its rows are computed by the next action that needs them."""
        self.catch_up()
        if self.of(frame) is None:
            snapshot = self._by_relation[by_relation(frame)] = Snapshot(frame, level)
            self.shared.add(snapshot)
            self.resolved.clear()

    def fill(self, snapshot: Snapshot, entry: Entry) -> None:
        """Record that `entry` holds the rows of `snapshot`."""
        snapshot.entry = self.entries[entry.table] = entry

    def catch_up(self) -> None:
        """Release the rows of the snapshots that have expired or been dropped."""
        for source, snapshot in list(self._by_relation.items()):
            if snapshot.dropped:
                del self._by_relation[source]
                self._drop_rows(snapshot)
            elif snapshot.expired:
                snapshot.expired = False
                self._drop_rows(snapshot)

    def follow(self, scans: Iterable[Scan]) -> None:
        """Clear `resolved` if the files of one of `scans` have been listed again since it was resolved."""
        for scan in scans:
            if scan in self.resolved and self.of(scan) is None:
                resolved = self.resolved[scan] or scan
                if resolved is not latest(scan):
                    self.resolved.clear()

    def _drop_rows(self, snapshot: Snapshot) -> None:
        self.resolved.clear()
        entry, snapshot.entry = snapshot.entry, None
        if entry is not None:
            del self.entries[entry.table]
            if entry in self._memory.entries:
                self._memory.remove(entry)
            self._memory.discard(entry.table)
