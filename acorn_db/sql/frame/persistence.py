"""`cache()` and its kin. None is needed for speed: the cache notices what a program comes back to."""

from __future__ import annotations

import uuid
from dataclasses import dataclass
from typing import ClassVar, Self

from acorn_db.analyzer.relation import Relation
from acorn_db.ir.plan import Checkpoint
from acorn_db.sql.frame.actions import Actions


@dataclass(frozen=True)
class StorageLevel:
    """Accepted and reported. Every level is a DuckDB table, which spills to disk when memory is short."""

    useDisk: bool
    useMemory: bool
    useOffHeap: bool
    deserialized: bool
    replication: int = 1

    NONE: ClassVar[StorageLevel]
    DISK_ONLY: ClassVar[StorageLevel]
    DISK_ONLY_2: ClassVar[StorageLevel]
    DISK_ONLY_3: ClassVar[StorageLevel]
    MEMORY_ONLY: ClassVar[StorageLevel]
    MEMORY_ONLY_2: ClassVar[StorageLevel]
    MEMORY_AND_DISK: ClassVar[StorageLevel]
    MEMORY_AND_DISK_2: ClassVar[StorageLevel]
    MEMORY_AND_DISK_DESER: ClassVar[StorageLevel]
    OFF_HEAP: ClassVar[StorageLevel]

    def __repr__(self) -> str:
        return f"StorageLevel({', '.join(map(str, vars(self).values()))})"

    def __str__(self) -> str:
        places = "Disk " * self.useDisk + "Memory " * self.useMemory + "OffHeap " * self.useOffHeap
        return f"{places}{'Deserialized' if self.deserialized else 'Serialized'} {self.replication}x Replicated"


StorageLevel.NONE = StorageLevel(False, False, False, False)
StorageLevel.DISK_ONLY = StorageLevel(True, False, False, False)
StorageLevel.DISK_ONLY_2 = StorageLevel(True, False, False, False, 2)
StorageLevel.DISK_ONLY_3 = StorageLevel(True, False, False, False, 3)
StorageLevel.MEMORY_ONLY = StorageLevel(False, True, False, False)
StorageLevel.MEMORY_ONLY_2 = StorageLevel(False, True, False, False, 2)
StorageLevel.MEMORY_AND_DISK = StorageLevel(True, True, False, False)
StorageLevel.MEMORY_AND_DISK_2 = StorageLevel(True, True, False, False, 2)
StorageLevel.MEMORY_AND_DISK_DESER = StorageLevel(True, True, False, True)
StorageLevel.OFF_HEAP = StorageLevel(True, True, True, False)


class Persistence(Actions):
    def cache(self) -> Self:
        """Keep the rows from the next action on, whatever becomes of their files, until a write or a refresh."""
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
        """Freeze the rows, now or at the next action. Unlike cached rows they are never renewed."""
        frozen = Checkpoint(self._relation.plan, uuid.uuid4().hex)
        plan = self.sparkSession._engine.freeze(frozen) if eager else frozen
        return type(self)(Relation(plan, self._relation.attributes), self.sparkSession)

    def localCheckpoint(self, eager: bool = True, storageLevel: StorageLevel | None = None) -> Self:
        return self.checkpoint(eager)
