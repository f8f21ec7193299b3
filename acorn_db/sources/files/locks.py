"""Locks on folders, which let a reader list a table's files between two commits and never during one.

A commit holds an exclusive lock on one folder, and changes only what is below that folder. A reader holds a shared lock
on each folder while it lists below it. They are `flock` locks on the folders themselves, so they leave no file behind,
need no write permission, and end with their process.
"""

from __future__ import annotations

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from acorn_db.errors import QueryExecutionException
from acorn_db.sources.files.scratch import JOURNAL, clear_abandoned, is_scratch, lock_of
from acorn_db.sources.files.write.moves import finish

if sys.platform != "win32":
    import fcntl

WAIT_SECONDS = 300.0
_POLL_SECONDS = 0.002


def is_partition(folder: str | Path) -> bool:
    """Whether a folder's name has the form `column=value`."""
    return "=" in os.path.basename(folder)


class FolderLocks:
    """The locks on the path down to one folder. They are taken from the top, which rules out deadlocks."""

    def __init__(self) -> None:
        self._held: dict[str, _Lock] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Release all the locks."""
        while self._held:
            self._held.popitem()[1].close()

    def enter(self, folder: str, *, exclusive: bool = False) -> list[os.DirEntry[str]]:
        """Lock a folder and the table that it is a partition of, finish their killed commits, and list the folder.

        The locks of folders that are not above this one are released. Staging folders are left out of the list.
        """
        for held in list(self._held):
            if held != folder and not folder.startswith(os.path.join(held, "")):
                self._held.pop(held).close()
        for above in _table_above(folder):
            with suppress(PermissionError):  # a folder may allow access to its children but no listing
                self._hold(above, exclusive=False)
        return self._hold(folder, exclusive=exclusive).entries

    def approach(self, path: str) -> None:
        """Take the locks that stop any commit from creating or removing `path`."""
        parent = os.path.dirname(path)
        if os.path.isdir(path) or (os.path.islink(path) and is_partition(os.path.realpath(path))):
            self.enter(path)
        elif is_partition(parent) or not os.path.exists(path):
            with suppress(PermissionError):
                self.enter(parent)

    def _hold(self, folder: str, *, exclusive: bool) -> _Lock:
        if folder not in self._held:
            lock = _Lock(folder)
            try:
                lock.take(exclusive=exclusive)
            except BaseException:
                lock.close()
                raise
            self._held[folder] = lock
        return self._held[folder]


def _table_above(folder: str) -> list[str]:
    """Return the folders from a partition's table down to its parent, or none if it is not a partition."""
    above: list[str] = []
    while is_partition(folder):
        folder = os.path.dirname(folder)
        above.insert(0, folder)
    return above


class _Lock:
    """The lock on one folder, and the folder's entries at the time when it was taken."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._descriptor: int | None = None
        self._behind_link = FolderLocks()
        self.entries: list[os.DirEntry[str]] = []

    def take(self, *, exclusive: bool) -> None:
        """Lock and list the folder. First finish any killed commit in it, and remove abandoned staging folders."""
        if os.path.islink(self._folder) and is_partition(real := os.path.realpath(self._folder)):
            self._behind_link.approach(os.path.dirname(real))
        stages = self._list(exclusive)
        if _with_journals(stages):
            for stage in _with_journals(self._list(exclusive=True)):
                _finish_killed_commit(stage)
            self.take(exclusive=exclusive)
        elif stages:
            clear_abandoned(Path(self._folder))

    def close(self) -> None:
        self._unlock()
        self._behind_link.close()

    def _unlock(self) -> None:
        if self._descriptor is not None:
            # A child that was forked meanwhile has the descriptor too, so closing alone would not unlock.
            with suppress(OSError):
                fcntl.flock(self._descriptor, fcntl.LOCK_UN)
            os.close(self._descriptor)
            self._descriptor = None

    def _list(self, exclusive: bool) -> list[Path]:
        """Lock and list the folder, which need not exist. Return the staging folders in it."""
        try:
            self._acquire(exclusive)
            with os.scandir(self._folder) as found:
                entries = list(found)
        except (FileNotFoundError, NotADirectoryError):
            entries = []
        self.entries = [entry for entry in entries if not is_scratch(entry.name)]
        return [Path(entry) for entry in entries if is_scratch(entry.name) and not entry.is_symlink()]

    def _acquire(self, exclusive: bool) -> None:
        if sys.platform == "win32":
            return
        deadline = time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline:
            self._unlock()
            self._descriptor = os.open(self._folder, os.O_RDONLY | os.O_DIRECTORY)
            try:
                fcntl.flock(self._descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(_POLL_SECONDS)
                continue
            except OSError:
                return  # the file system has no such locks
            # An overwrite may have put another folder at this path.
            if os.path.samestat(os.fstat(self._descriptor), os.stat(self._folder)):
                return
        raise QueryExecutionException(
            f"Another process has kept the folder {self._folder} locked for {WAIT_SECONDS:g} seconds."
            " Look for a suspended job, or for a `flock` command on that folder."
        )


def _with_journals(stages: list[Path]) -> list[Path]:
    return [stage for stage in stages if os.path.exists(stage / JOURNAL)]


def _finish_killed_commit(stage: Path) -> None:
    try:
        # A writer that does not lock the folder may still be running, and then holds this lock.
        with lock_of(stage).acquire(timeout=WAIT_SECONDS):
            if (stage / JOURNAL).exists():
                finish(stage)
    except OSError as error:
        if os.path.exists(stage / JOURNAL):
            raise QueryExecutionException(
                f"A write to {stage.parent} was stopped half way, and cannot be finished: {error}."
                f" Read the folder once as the user who wrote it. Do not delete {stage.name}, which holds rows."
            ) from error
