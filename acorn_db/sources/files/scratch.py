"""Private working folders. One whose process has died is cleared when the next is made beside it."""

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
"""While this is in a folder, the folder may hold users' data."""

_PREFIX = ".acorn-db-"
_PATTERN = _PREFIX + "[0-9a-f]" * 32
_UNCLAIMED_SECONDS = 24 * 3600


class Scratch:
    """Its lock is the sign of life: the system lets go of it however the process ends."""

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
    return name.startswith(_PREFIX) and fnmatchcase(name, _PATTERN)


def clear_abandoned(parent: Path) -> None:
    """Remove the folders whose owners have died, but for those with a journal."""
    for folder in parent.glob(_PATTERN):
        # A lock that is held raises `TimeoutError`, which is an `OSError`.
        with suppress(OSError):
            is_claimed = (folder / "claimed").exists() or time.time() - folder.stat().st_mtime > _UNCLAIMED_SECONDS
            if is_claimed and not folder.is_symlink():
                # Only under the lock is it sure that the owner will write no journal.
                with lock_of(folder).acquire(blocking=False):
                    _remove_unless_it_holds_data(folder)


def lock_of(folder: Path) -> BaseFileLock:
    from filelock import FileLock

    return FileLock(folder / "lock", mode=0o600, thread_local=False)


def _close(folder: Path, lock: BaseFileLock, owner: int) -> None:
    """A forked child runs this too, as it exits."""
    if os.getpid() == owner:
        lock.release()
        _remove_unless_it_holds_data(folder)


def _remove_unless_it_holds_data(folder: Path) -> None:
    if not (folder / JOURNAL).exists():
        # The claim goes last, so that a removal that is cut short is taken up again at once.
        with suppress(OSError):
            for inner in filter(Path.is_dir, list(folder.iterdir())):
                shutil.rmtree(inner, ignore_errors=True)
        shutil.rmtree(folder, ignore_errors=True)
