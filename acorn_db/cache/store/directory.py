"""A folder of entries that several processes share without locks. docs/formats.md states its layout.

An entry is a subfolder. It appears by one rename, it never changes, and its name is never used again.
"""

from __future__ import annotations

import hashlib
import json
import math
import os
import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from acorn_db.cache.store.field_checks import check_fields
from acorn_db.sources.files.scratch import Scratch, clear_abandoned

FORMAT, VERSION = "acorn-db-cache-entry", 1
RESULTS = 2
"""Increase this in a release that corrects a result, so that entries with the old result are never served."""

_NAME = re.compile(r"entry-[0-9a-f]{32}")
_DESCRIPTION, _ROWS = "description.json", "rows.parquet"
_DAY = 24 * 3600


class Damaged(Exception):
    """An entry's files are not as they were written. The message says how."""


@dataclass(frozen=True)
class Description:
    """What `description.json` says of an entry. The fields' names are part of the format."""

    plan: list[Any]
    summary: str
    """The plan, for people."""
    files: dict[str, list[int]]
    """The version of each file that the rows came from, by its path."""
    functions: list[str]
    rows: int
    seconds: float
    rows_sha256: str = ""
    in_order: bool = False
    results: int = RESULTS
    engine: str = ""
    """The engine that wrote the rows, if no other may read them. The file has this field only then."""


class OnDisk:
    """The subfolder of one entry."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def description(self) -> Description | None:
        """Read and check the description. Returns None if another release wrote it.

        Raises `Damaged`, or `OSError` if the file has gone or belongs to another user.
        """
        try:
            written = json.loads(self._own_file(_DESCRIPTION).read_bytes())
            if written["format"] != FORMAT or written["version"] != VERSION:
                return None
            if written["sha256"] != _checksum(written["entry"]):
                raise Damaged("its description was altered")
            description = Description(**written["entry"])
            check_fields(Description, written["entry"])
            if not (0 <= description.rows < 2**63 and 0 <= description.seconds < math.inf):
                raise Damaged("its figures are out of range")
        except (ValueError, KeyError, TypeError, RecursionError):
            raise Damaged("its description cannot be read") from None
        return description if description.results == RESULTS else None

    def checked_rows(self, description: Description) -> Path:
        """The path of the Parquet file. Raises `Damaged` if its checksum is wrong."""
        if _file_checksum(self._own_file(_ROWS)) != description.rows_sha256:
            raise Damaged("its rows were cut or altered")
        return self.path / _ROWS

    def _own_file(self, name: str) -> Path:
        """The path of one of the entry's files. Raises if it is a link, or belongs to another user."""
        file = self.path / name
        if file.is_symlink():
            raise Damaged("it links to another file")
        if os.name == "posix" and file.stat().st_uid != os.geteuid():
            raise PermissionError(f"{file} belongs to another user")
        return file

    def note_use(self) -> None:
        """Record that the entry was used now, in its folder's mtime."""
        with suppress(OSError):
            os.utime(self.path)

    @property
    def last_used(self) -> float:
        """When the entry was last used, in seconds since the epoch."""
        return self.path.stat().st_mtime

    @property
    def bytes(self) -> int:
        """The size of the entry's files."""
        return sum(file.lstat().st_size for file in self.path.iterdir() if file.name in (_DESCRIPTION, _ROWS))

    def remove(self) -> None:
        """Delete the entry's files, and its folder unless something else has been put there."""
        with suppress(FileNotFoundError):
            for name in (_DESCRIPTION, _ROWS):
                (self.path / name).unlink(missing_ok=True)
            if not any(self.path.iterdir()):
                self.path.rmdir()


class Folder:
    """The cache folder. Iterating over it gives its entries."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def names(self) -> set[str]:
        """The names of the entries. A folder that does not exist has none."""
        try:
            with os.scandir(self.path) as found:
                return {e.name for e in found if _NAME.fullmatch(e.name) and e.is_dir(follow_symlinks=False)}
        except FileNotFoundError:
            return set()

    def __iter__(self) -> Iterator[OnDisk]:
        return (OnDisk(self.path / name) for name in sorted(self.names()))

    def publish(self, description: Description, write_rows: Callable[[Path], None]) -> tuple[OnDisk, Description]:
        """Write a new entry atomically. Returns it, and its description with the checksum of its rows filled in."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with Scratch(self.path) as scratch:
            draft = scratch.path / "entry"
            draft.mkdir(mode=0o700)
            write_rows(draft / _ROWS)
            description = replace(description, rows_sha256=_file_checksum(draft / _ROWS))
            entry = asdict(description)
            if not description.engine:
                del entry["engine"]
            written = {"format": FORMAT, "version": VERSION, "sha256": _checksum(entry), "entry": entry}
            (draft / _DESCRIPTION).write_text(json.dumps(written), encoding="ascii")
            for file in draft.iterdir():
                file.chmod(0o600)
            return OnDisk(draft.rename(self.path / f"entry-{uuid.uuid4().hex}")), description

    def shrink_to(self, limit: int) -> None:
        """Delete entries until they fit in `limit` bytes: any that exceeds it alone, then those of least benefit."""
        sizes = {}
        for entry in self:
            with suppress(OSError):
                sizes[entry] = entry.bytes
        excess = sum(sizes.values()) - limit
        if excess <= 0:
            return
        for entry in sorted(sizes, key=lambda entry: (sizes[entry] <= limit, _benefit(entry, sizes[entry]))):
            entry.remove()
            excess -= sizes[entry]
            if excess <= 0:
                break

    def clear(self) -> int:
        """Delete all entries and abandoned drafts. Returns the number of entries."""
        entries = list(self)
        for entry in entries:
            entry.remove()
        clear_abandoned(self.path)
        return len(entries)


def _benefit(entry: OnDisk, size: int) -> float:
    """The seconds that an entry saves per byte, divided by the days since its last use. 0 if it is unusable."""
    try:
        description, idle = entry.description(), max(time.time() - entry.last_used, 0)
        return description.seconds / max(size, 1) / (1 + idle / _DAY) if description else 0
    except (OSError, Damaged):
        return 0


def _checksum(entry: object) -> str:
    return hashlib.sha256(json.dumps(entry, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _file_checksum(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
