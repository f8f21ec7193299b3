"""The state of the cache that lasts for a whole session."""

from __future__ import annotations

import weakref
from pathlib import Path
from typing import TYPE_CHECKING

from acorn_db.backends.protocol import Executor
from acorn_db.cache.policy.admission import Admission
from acorn_db.cache.policy.loops import Loops
from acorn_db.cache.predicates.constant_folding import Constants
from acorn_db.cache.store.memory import MemoryStore
from acorn_db.cache.store.snapshots import Snapshots
from acorn_db.ir.plan import Checkpoint, Plan, Scan, Stored

if TYPE_CHECKING:
    from acorn_db.cache.store.disk import Disk


class CacheManager:
    """A session's entries, its admission history, and the frames that the user has cached or checkpointed."""

    def __init__(self, executor: Executor) -> None:
        self.executor = executor
        self.memory = MemoryStore(executor)
        self.admission = Admission(executor)
        self.constants = Constants(executor)
        self.loops = Loops()
        self.disk: Disk | None = None
        self.scans_seen: weakref.WeakSet[Scan] = weakref.WeakSet()
        self.snapshots = Snapshots(self.memory)
        self.too_large: weakref.WeakSet[Plan] = weakref.WeakSet()
        """Steps of loops that failed or exceeded the budget when they were stored. They are not tried again."""
        self.checkpoints: weakref.WeakKeyDictionary[Checkpoint, Plan] = weakref.WeakKeyDictionary()
        """The plan that reads the table of each checkpoint that has been computed."""

    def use_folder(self, path: Path | None) -> None:
        """Keep entries on disk in `path`, or with None only in memory."""
        current = self.disk.folder.path if self.disk else None
        if path != current:
            from acorn_db.cache.store.disk import Disk

            self.disk = Disk(path, self.executor, self.memory) if path else None

    def clear(self) -> None:
        """Empty the automatic cache. The frames that the user has cached keep their rows."""
        for entry in list(self.memory.entries):
            self.memory.remove(entry)
        self.memory.evict(budget=0)
        if self.disk:
            self.disk.folder.clear()

    def freeze(self, plan: Plan) -> Stored:
        """Compute the table of a checkpoint. It is dropped when the last plan that reads it is garbage collected.

        It is not an entry, because it could not be computed again after an eviction.
        """
        table = self.executor.store(plan)
        weakref.finalize(table, self.memory.pending_drops.append, table.name).atexit = False
        return table
