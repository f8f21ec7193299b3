"""Files as a `Source`."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from typing import Any

from acorn_db.datatypes.classes import StructType
from acorn_db.errors import unsupported
from acorn_db.ir.node import Payload
from acorn_db.ir.plan import Scan
from acorn_db.sources.files import row_estimates
from acorn_db.sources.files.data_file import DataFile, FilePart
from acorn_db.sources.source import PartitionValues, Source

FORMATS = ("parquet", "csv", "json", "text", "orc")
"""The formats that both engines read and write."""


def checked_format(name: str) -> str:
    """Return a format's name in lower case, or raise if it is not supported."""
    if name.lower() not in FORMATS:
        raise unsupported(f"the format {name}", f"It reads and writes {', '.join(FORMATS)}.")
    return name.lower()


def keyed(files: Sequence[DataFile]) -> Payload[tuple[DataFile, ...]]:
    """Return a list of files with its key. Their contents are no part of the key: each query checks those."""
    text = repr([(file.path, file.partition, file.store) for file in files])
    return Payload(tuple(files), blake2b(text.encode(), digest_size=16).hexdigest())


@dataclass(frozen=True, eq=False)
class FileSource:
    """A `Source` of files: those that were listed when a frame was made, and how to read them."""

    format: str
    listing: Payload[tuple[DataFile, ...]]
    schema: StructType
    partitions: StructType
    options: tuple[tuple[str, Any], ...] = ()
    """The settings that change the rows, sorted by name. Each format has its own, of any type."""

    @property
    def files(self) -> tuple[DataFile, ...]:
        return self.listing.value

    def with_files(self, files: Sequence[DataFile]) -> FileSource:
        """Return a source that reads other files in the same way."""
        return replace(self, listing=keyed(files))

    def identity(self) -> tuple[object, ...]:
        return self.format, self.listing, self.schema, self.partitions, self.options

    def summary(self) -> str:
        paths = [file.path for file in self.files]
        if len(paths) == 1:
            return f"{self.format} {paths[0]}"
        folder = os.path.commonpath(paths) if paths else "."
        return f"{self.format} {len(paths)} files in {folder}"

    @cached_property
    def parts(self) -> tuple[FilePart, ...]:
        return tuple(FilePart(file.path, file.store) for file in self.files)

    def estimated_rows(self) -> int:
        return row_estimates.estimated_rows(self.files, self.format, len(self.schema))

    @property
    def is_read_directly(self) -> bool:
        return self.format == "parquet"

    def partition_values(self) -> list[PartitionValues]:
        return list(dict.fromkeys(file.partition for file in self.files))

    def prune(self, kept: Collection[PartitionValues]) -> FileSource:
        return self.with_files([file for file in self.files if file.partition in kept])

    def contains(self, other: Source) -> bool:
        if not isinstance(other, FileSource) or other.reader != self.reader:
            return False
        # A path that is given twice is read twice, which a comparison of sets would miss.
        if self._repeats_a_file or other._repeats_a_file:
            return False
        return other._file_set <= self._file_set

    def added_since(self, earlier: Source) -> FileSource:
        assert isinstance(earlier, FileSource)
        return self.with_files([file for file in self.files if file not in earlier._file_set])

    @cached_property
    def reader(self) -> tuple[str, str, str, str]:
        """Everything but the files, as text. The cache folder stores a hash of this, so it must not change."""
        return self.format, self.schema.json(), self.partitions.json(), repr(self.options)

    @cached_property
    def _file_set(self) -> frozenset[DataFile]:
        return frozenset(self.files)

    @property
    def _repeats_a_file(self) -> bool:
        return len(self._file_set) < len(self.files)


def file_source_of(scan: Scan) -> FileSource:
    """Return the source of a scan that is known to read files."""
    assert isinstance(scan.source, FileSource)
    return scan.source


def with_listing(scan: Scan, listing: Payload[tuple[DataFile, ...]]) -> Scan:
    """Return a scan of files with another list of files in it."""
    return scan.replace(source=replace(file_source_of(scan), listing=listing))


def files_of(scans: Iterable[Scan]) -> list[DataFile]:
    """Return the files of some scans. A scan of another kind of source has none."""
    return [file for scan in scans if isinstance(scan.source, FileSource) for file in scan.source.files]
