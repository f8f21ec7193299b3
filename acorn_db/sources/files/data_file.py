"""One file of a source: where it is, its partition values, and its version."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from acorn_db.errors import SparkRuntimeException
from acorn_db.sources.source import ExactVersion, PartitionValues, Version

_TICK_NS = 12_000_000
"""File times advance in ticks of up to 10 ms, and a second write within one tick leaves them as they were."""
_COARSE_TICK_NS = 2_000_000_000
"""The tick of a file system that keeps only whole seconds."""


class FileVersion(NamedTuple):
    """The version of a local file. The cache folder stores these four numbers, in this order."""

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

    @property
    def local_bytes(self) -> int:
        return self.size


class ObjectVersion(NamedTuple):
    """The version of an object in a store. Its ETag changes with the contents, however soon they are rewritten."""

    size: int
    modified: bytes
    etag: bytes


class ObjectStore(Protocol):
    """A place for files other than this machine's disk."""

    def version(self, path: str) -> ObjectVersion | None:
        """Return the object's version, or None if it has gone or a change could not be noticed."""

    def modified(self, path: str) -> float:
        """Return when the object was last written, in seconds since the epoch."""

    def local_copy(self, path: str) -> str:
        """Return the path of a local file with the object's present contents."""


class FilePart(NamedTuple):
    """A file as a `Part` of a source. It leaves out the partition values, which depend on how the file is read."""

    name: str
    store: ObjectStore | None = None

    @property
    def kind(self) -> str:
        return "file"

    def version(self) -> Version | None:
        """Return the file's version now, or None if it has gone."""
        if self.store is not None:
            version = self.store.version(self.name)
            return None if version is None else ExactVersion(version)
        try:
            status = os.stat(self.name)
        except OSError:
            return None
        return FileVersion(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


@dataclass(frozen=True, slots=True)
class DataFile:
    """A file that a listing found."""

    path: str
    partition: PartitionValues = ()
    store: ObjectStore | None = None
    """Where the file is, if it is not on this machine."""


def missing_file(path: str) -> SparkRuntimeException:
    """Return the error for a file that was listed, and is no longer there when a query reads it."""
    return SparkRuntimeException(
        f"{path} has gone since the DataFrame was made. Read the path again to see what is there now.",
        "FAILED_READ_FILE.FILE_NOT_EXIST",
    )
