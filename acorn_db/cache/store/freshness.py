"""Whether the files under an entry are still the ones that it was computed from."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from acorn_db.ir.plan import ObjectStore, ObjectVersion, Scan

_TICK_NS = 12_000_000
"""File times advance in ticks of up to 10 ms, and a second write within one tick leaves them as they were."""
_COARSE_TICK_NS = 2_000_000_000


class FileVersion(NamedTuple):
    size: int
    modified_ns: int
    changed_ns: int
    """The ctime, which no program can put back after a rewrite."""
    inode: int

    @property
    def unsettled_ns(self) -> int:
        """For how much longer a write could go unnoticed."""
        tick = _TICK_NS if self.changed_ns % 1_000_000_000 else _COARSE_TICK_NS
        return min(max(self.changed_ns + tick - time.time_ns(), 0), tick)


class StoredObjectVersion(NamedTuple):
    store: ObjectStore
    version: ObjectVersion
    unsettled_ns: int = 0
    """An ETag changes with the contents, however soon they are written again."""


AnyFileVersion = FileVersion | StoredObjectVersion | None
FileVersions = Mapping[str, AnyFileVersion]


def stamp_of(path: str, store: ObjectStore | None = None) -> AnyFileVersion:
    if store is not None:
        version = store.version(path)
        return version and StoredObjectVersion(store, version)
    try:
        status = os.stat(path)
    except OSError:
        return None
    return FileVersion(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


class Files:
    """The files as one action finds them. Each is looked at once."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, ObjectStore | None], AnyFileVersion] = {}

    def stamps(self, scans: Iterable[Scan]) -> FileVersions:
        stamps: dict[str, AnyFileVersion] = {}
        for file in (file for scan in scans for file in scan.files.value):
            stamp = self._stamp(file.path, file.store)
            # One stamp cannot vouch for a path that is read from two stores.
            stamps[file.path] = stamp if stamps.get(file.path, stamp) == stamp else None
        return stamps

    def changed_since(self, stamps: FileVersions) -> str | None:
        return next((path for path, stamp in stamps.items() if self._stamp(path, _store_of(stamp)) != stamp), None)

    def _stamp(self, path: str, store: ObjectStore | None) -> AnyFileVersion:
        if (path, store) not in self._seen:
            self._seen[path, store] = stamp_of(path, store)
        return self._seen[path, store]


def _store_of(stamp: AnyFileVersion) -> ObjectStore | None:
    return stamp.store if isinstance(stamp, StoredObjectVersion) else None


def settle(stamps: FileVersions, *, wait: bool) -> bool:
    """Whether any write from now on will change these stamps. With `wait`, sit out one short tick for that."""
    if None in stamps.values():
        return False
    left = max((stamp.unsettled_ns for stamp in stamps.values() if stamp), default=0)
    if wait and 0 < left <= _TICK_NS:
        time.sleep(left / 1e9)
        return True
    return left == 0


def still_hold(stamps: FileVersions) -> bool:
    return all(stamp_of(path, _store_of(stamp)) == stamp for path, stamp in stamps.items())
