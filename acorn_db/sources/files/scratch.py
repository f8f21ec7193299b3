"""Private working folders. If a process dies, its folder is removed when the next one is made beside it."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
import uuid
import weakref
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from filelock import BaseFileLock

JOURNAL = "moves.json"
"""The file that lists a commit's renames. While a folder has one, it may hold users' data, and is never removed."""

_PREFIX = ".acorn-db-"
_PATTERN = _PREFIX + "[0-9a-f]" * 32
_UNCLAIMED_SECONDS = 24 * 3600
"""The age at which a folder is removed even though its owner never marked it as claimed."""


class Scratch:
    """A working folder that is removed on `close()`.

    Its owner holds a file lock in it. The system releases that however the process ends, so a free lock shows that the
    folder is abandoned.
    """

    def __init__(self, parent: Path | None = None) -> None:
        parent = parent or Path(tempfile.gettempdir())
        clear_abandoned(parent)
        self.path = parent / f"{_PREFIX}{uuid.uuid4().hex}"
        self.path.mkdir(mode=0o700)
        self._lock = lock_of(self.path)
        self.close = weakref.finalize(self, _close, self.path, self._lock, os.getpid())
        self._lock.acquire()
        (self.path / "claimed").touch(0o600)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def is_scratch(name: str) -> bool:
    """Whether `name` is the name of a working folder."""
    return name.startswith(_PREFIX) and fnmatchcase(name, _PATTERN)


def clear_abandoned(parent: Path) -> None:
    """Remove the working folders in `parent` whose owners have died, except those with a journal."""
    for folder in parent.glob(_PATTERN):
        # A lock that is held raises `TimeoutError`, which is an `OSError`.
        with suppress(OSError):
            is_claimed = (folder / "claimed").exists() or time.time() - folder.stat().st_mtime > _UNCLAIMED_SECONDS
            if is_claimed and not folder.is_symlink():
                # Holding the lock ensures that the owner cannot write a journal meanwhile.
                with lock_of(folder).acquire(blocking=False):
                    _remove_unless_it_holds_data(folder)


def lock_of(folder: Path) -> BaseFileLock:
    """Return the lock that the owner of a working folder holds."""
    from filelock import FileLock

    return FileLock(folder / "lock", mode=0o600, thread_local=False)


def _close(folder: Path, lock: BaseFileLock, owner: int) -> None:
    """Release and remove a working folder, but not from a forked child, which also runs this as it exits."""
    if os.getpid() == owner:
        lock.release()
        _remove_unless_it_holds_data(folder)


def _remove_unless_it_holds_data(folder: Path) -> None:
    if not (folder / JOURNAL).exists():
        # The file `claimed` is deleted after the data, so that the next process resumes an interrupted removal.
        with suppress(OSError):
            for inner in filter(Path.is_dir, list(folder.iterdir())):
                shutil.rmtree(inner, ignore_errors=True)
        shutil.rmtree(folder, ignore_errors=True)
