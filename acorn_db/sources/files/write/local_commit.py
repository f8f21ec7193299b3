"""Commits finished files to a local folder. The commit is atomic for every reader that takes the folder's lock."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from acorn_db.errors import QueryExecutionException, unsupported
from acorn_db.sources.files.locks import FolderLocks, is_partition
from acorn_db.sources.files.scratch import Scratch, is_scratch
from acorn_db.sources.files.write.moves import Moves, exchange
from acorn_db.sources.files.write.target import Mode


def is_allowed(path: Path, mode: Mode) -> bool:
    """Whether `mode` lets a write to `path` go ahead. Raise if the path exists and the mode makes that an error."""
    return not os.path.lexists(path) or mode.allows_existing(f"file:{path}", is_folder=path.is_dir())


class DiskWrite:
    """One write to a path. `dynamic` is an overwrite of only the partitions that get new files."""

    def __init__(self, path: Path, mode: Mode, dynamic: bool) -> None:
        self._mode, self._dynamic = mode, dynamic
        self._replaces_all = mode is Mode.OVERWRITE and not dynamic
        # As in Spark, an overwrite replaces a link, and any other write goes through it.
        follows_link = path.is_dir() and not self._replaces_all
        self._path = path.resolve() if follows_link else path.parent.resolve() / path.name

    def new_stage(self) -> Scratch:
        """Make a staging folder on the target's file system, where no other write to the table will remove it."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        folder = self._commit_root()
        if folder == self._path and self._replaces_all and _can_replace(folder):
            folder = folder.parent
        with FolderLocks() as locks:
            if folder != self._path.parent or is_partition(self._path):
                locks.enter(str(folder))  # so that an overwrite of the table sees the stage before it swaps the folder
            return Scratch(folder)

    def commit(self, new: Path, files: Sequence[Path]) -> None:
        """Move `files` from the staged folder `new` to the target, if the mode still allows it."""
        if not is_partition(self._path) and self._create(new):
            return
        # Old files are deleted with the stages, after the lock is released.
        with ExitStack() as stages:
            while True:
                root = self._commit_root()
                with FolderLocks() as locks:
                    entries = locks.enter(str(root), exclusive=True)
                    if root != self._commit_root():
                        continue
                    if is_allowed(self._path, self._mode) and not self._swap_whole(new):
                        stage = stages.enter_context(Scratch(root)).path
                        self._move(new, files, stage, [entry.name for entry in entries])
                    return

    def _commit_root(self) -> Path:
        """Return the folder that the commit locks, and below which it moves files: the table's, if there is one."""
        folder = self._path if _is_real_folder(self._path) else self._path.parent
        while is_partition(folder) and _can_replace(folder):
            folder = folder.parent
        return folder

    def _create(self, new: Path) -> bool:
        """Create the target with one rename. Return False if it exists, as when another write has just made it."""
        if os.path.lexists(self._path):
            return False
        try:
            new.rename(self._path)
        except OSError:
            if os.path.lexists(self._path):
                return False
            raise
        return True

    def _swap_whole(self, new: Path) -> bool:
        """Overwrite the target with one atomic swap.

        Return False if this write is no full overwrite, the system cannot swap, or the target holds a staging folder.
        """
        if not self._replaces_all:
            return False
        if _is_real_folder(self._path):
            if not _can_replace(self._path) or any(map(is_scratch, os.listdir(self._path))):
                return False
            shutil.copymode(self._path, new)
        return exchange(new, self._path)

    def _move(self, new: Path, files: Sequence[Path], stage: Path, present: list[str]) -> None:
        """Commit with several renames, under a journal in `stage`. `present` names the rest of the stage's parent."""
        root = stage.parent
        below = self._path.relative_to(root)
        (stage / "new" / below).parent.mkdir(parents=True, exist_ok=True)
        new.rename(stage / "new" / below)
        if not os.path.lexists(self._path):
            moves = Moves([], [str(below)])
        elif not self._replaces_all:
            moves = _merging(root, [below / file for file in files], self._dynamic)
        elif root == self._path:
            moves = Moves(present, list(dict.fromkeys(file.parts[0] for file in files)))
        else:
            moves = Moves([str(below)], [str(below)])
        moves.make(stage)


def _merging(root: Path, files: Sequence[Path], replaces_partitions: bool) -> Moves:
    """Return the fewest moves that add `files` to `root`. A folder that is new, or replaces another, moves whole."""
    departures: list[str] = []
    arrivals: dict[str, None] = {}
    swaps: dict[str, str] = {}
    for file in files:
        for part in [*reversed(file.parents[:-1]), file]:
            place = root / part
            if not os.path.lexists(place):
                arrivals[str(part)] = None
                break
            if replaces_partitions and part == file.parent:
                swaps[str(part)] = file.name
                break
            if part == file:
                departures.append(str(part))
                arrivals[str(part)] = None
            else:
                _check_folder(place, root)
    return Moves(departures, list(arrivals), swaps)


def _check_folder(place: Path, root: Path) -> None:
    """Raise unless `place` is a folder on the same file system as `root`."""
    if not place.is_dir():
        raise QueryExecutionException(f"Cannot write into {place}, which is a file or a broken link. Remove it first.")
    if place.stat().st_dev != root.stat().st_dev:
        raise unsupported(
            f"one write to both {root} and {place}, which is on another file system", "Write to that folder by itself."
        )


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _can_replace(folder: Path) -> bool:
    """Whether a folder can be renamed. Not so if its parent is read-only, it is a mount, or we are working in it."""
    return os.access(folder.parent, os.W_OK) and not folder.is_mount() and not Path.cwd().is_relative_to(folder)
