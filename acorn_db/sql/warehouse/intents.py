"""A change to a table's files and its entry together. It is recorded first, so that another process can settle it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from acorn_db.backends.files.moves import Moves, finish, finish_killed_writes
from acorn_db.backends.files.scratch import Scratch
from acorn_db.sql.warehouse.entries import Table


@dataclass(frozen=True)
class Sign:
    """Tells whether a change to `folder` was made: `path`, relative to it, is then there, or else is then gone."""

    folder: Path
    path: Path
    present: bool

    def shows(self) -> bool:
        finish_killed_writes(str(self.folder))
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
        finish_killed_writes(str(self.folder))
        left = [str(path) for path in self.paths if os.path.lexists(self.folder / path)]
        if not left:
            yield
            return
        with Scratch(self.folder, finish) as stage:
            Moves(left, []).make(stage.path)
            yield


@dataclass(frozen=True)
class Intent:
    """Once `sign` shows, or at once if there is none, `removal` is made and the name leads to `table`."""

    table: Table | None
    sign: Sign | None = None
    removal: Removal | None = None
