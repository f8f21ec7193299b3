"""Write-ahead records for changes that touch both a table's files and its catalog entry.

An intent is stored before the files change. If its process dies, another one can then finish or cancel the change.
"""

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
    """A test of whether a change to `folder` took place: if it did, `path` is present, or is absent.

    `path` is relative to `folder`, and `present` says which of the two to expect.
    """

    folder: Path
    path: Path
    present: bool

    def is_met(self) -> bool:
        """Whether the change took place."""
        with FolderLocks() as locks:
            locks.approach(str(self.folder))
            return os.path.lexists(self.folder / self.path) == self.present


@dataclass(frozen=True)
class Removal:
    """Files and folders inside `folder` to delete together. A link is deleted, but not its target."""

    folder: Path
    paths: tuple[Path, ...]

    @classmethod
    def of(cls, folder: Path) -> Removal:
        """The removal of a whole folder."""
        return cls(folder.parent, (Path(folder.name),))

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Move the paths to a scratch folder before the block, which is quick, and delete them after it."""
        with ExitStack() as stages:
            with FolderLocks() as locks:
                locks.enter(str(self.folder), exclusive=True)
                if left := [str(path) for path in self.paths if os.path.lexists(self.folder / path)]:
                    Moves(left, []).make(stages.enter_context(Scratch(self.folder)).path)
            yield


@dataclass(frozen=True)
class Intent:
    """A pending change to one name.

    Once `sign` is met, or at once if there is none, `removal` is applied and the name is bound to `table`.
    """

    table: Table | None
    sign: Sign | None = None
    removal: Removal | None = None
