"""A session's cache: what it holds, what it has learnt of the program, and what the user has asked of it."""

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
        self.checkpoints: weakref.WeakKeyDictionary[Checkpoint, Plan] = weakref.WeakKeyDictionary()

    def use_folder(self, path: Path | None) -> None:
        if path != (self.disk and self.disk.folder.path):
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
        """A checkpoint's table cannot be computed again, so is no entry. It goes with the last plan that reads it."""
        table = self.executor.store(plan)
        weakref.finalize(table, self.memory.unlisted.append, table.name).atexit = False
        return table
