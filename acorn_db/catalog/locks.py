"""One lock for each name in the catalog. The operating system releases a process's locks however it ends."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from hashlib import blake2b
from pathlib import Path

FOLDER_NAME = "_catalog.locks"
POLL_SECONDS = 0.005


class Locks:
    """Named locks that exclude other threads and, given a folder, other processes. They are not re-entrant."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._thread_locks: dict[str, threading.Lock] = {}

    @contextmanager
    def acquired(self, name: str, *, wait: bool = True) -> Iterator[bool]:
        """Hold the lock on `name` during the block. Yields whether it was acquired, as it always is with `wait`."""
        with ExitStack() as releases:
            yield self._acquire(name, wait, releases)

    def _acquire(self, name: str, wait: bool, releases: ExitStack) -> bool:
        """Take the thread lock and then the file lock, and add their release to `releases`."""
        lock = self._thread_locks.setdefault(name, threading.Lock())
        if not lock.acquire(blocking=wait):
            return False
        releases.callback(lock.release)
        if self._folder is None:
            return True
        from filelock import FileLock, Timeout

        self._folder.mkdir(parents=True, exist_ok=True)
        # The name is hashed because it may be any text. The dot hides the file from readers of data.
        file = self._folder / f".{blake2b(name.encode(), digest_size=16).hexdigest()}"
        try:
            releases.enter_context(FileLock(file).acquire(blocking=wait, poll_interval=POLL_SECONDS))
        except Timeout:
            return False
        return True
