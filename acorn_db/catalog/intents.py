"""A change to a table's files and its entry together. It is recorded first, so that another process can settle it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from acorn_db.catalog.entries import Table
from acorn_db.sources.files.locks import FolderLocks
from acorn_db.sources.files.scratch import Scratch
from acorn_db.sources.files.write.moves import Moves


@dataclass(frozen=True)
class Sign:
    """Tells whether a change to `folder` was made: `path`, relative to it, is then there, or else is then gone."""

    folder: Path
    path: Path
    present: bool

    def shows(self) -> bool:
        with FolderLocks() as locks:
            locks.approach(str(self.folder))
            return os.path.lexists(self.folder / self.path) == self.present


@dataclass(frozen=True)
class Removal:
    """Files and folders that go together. Of a link, only the link goes."""

    folder: Path
    paths: tuple[Path, ...]

    @classmethod
    def of(cls, folder: Path) -> Removal:
        return cls(folder.parent, (Path(folder.name),))

    @contextmanager
    def made(self) -> Iterator[None]:
        """Move them out of sight before the block, which is quick, and delete them after it."""
        with ExitStack() as stages:
            with FolderLocks() as locks:
                locks.enter(str(self.folder), exclusive=True)
                if left := [str(path) for path in self.paths if os.path.lexists(self.folder / path)]:
                    Moves(left, []).make(stages.enter_context(Scratch(self.folder)).path)
            yield


@dataclass(frozen=True)
class Intent:
    """Once `sign` shows, or at once if there is none, `removal` is made and the name leads to `table`."""

    table: Table | None
    sign: Sign | None = None
    removal: Removal | None = None
