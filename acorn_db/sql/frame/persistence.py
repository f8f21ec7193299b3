"""`cache()`, `persist()` and checkpoints. None is needed for speed: the cache detects repeated work by itself."""

from __future__ import annotations

import uuid
from typing import Self

from acorn_db.analyzer.relation import Relation
from acorn_db.ir.plan import Checkpoint
from acorn_db.sql.frame.actions import Actions
from acorn_db.sql.frame.storage_level import StorageLevel


class Persistence(Actions):
    """The methods of `DataFrame` that store its rows."""

    def cache(self) -> Self:
        """Store the rows at the next action, and keep them until a write or a refresh, even if their files change."""
        return self.persist()

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_AND_DISK_DESER) -> Self:
        self.sparkSession._engine.hint(self._relation.plan, storageLevel)
        return self

    def unpersist(self, blocking: bool = False) -> Self:
        self.sparkSession._engine.drop_hints([self._relation.plan])
        return self

    @property
    def storageLevel(self) -> StorageLevel:
        level = self.sparkSession._engine.hint_on(self._relation.plan)
        return level if isinstance(level, StorageLevel) else StorageLevel.NONE

    @property
    def is_cached(self) -> bool:
        return self.sparkSession._engine.hint_on(self._relation.plan) is not None

    def checkpoint(self, eager: bool = True) -> Self:
        """Materialise the rows, now or at the next action. Unlike cached rows, they are never refreshed."""
        frozen = Checkpoint(self._relation.plan, uuid.uuid4().hex)
        plan = self.sparkSession._engine.freeze(frozen) if eager else frozen
        return type(self)(Relation(plan, self._relation.attributes), self.sparkSession)

    def localCheckpoint(self, eager: bool = True, storageLevel: StorageLevel | None = None) -> Self:
        return self.checkpoint(eager)
