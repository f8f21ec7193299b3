"""What a scan reads. The cache, the optimiser and the estimates know a source only through these protocols.

To add a kind of source, implement `Source`, and enter its class in `READERS` of each back end that can read it.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple, Protocol, cast

from acorn_db.ir.plan import Scan, ScanSource

PartitionValues = tuple[object, ...]
"""One value for each partition column, as a `Literal` holds it."""


class Version(Protocol):
    """One state of a part. Two versions are equal only if the part had the same rows at both."""

    @property
    def unsettled_ns(self) -> int:
        """For how much longer a write could leave the version as it is. Nothing is cached until this is 0."""

    @property
    def local_bytes(self) -> int | None:
        """The part's size if it is on this machine's disk, and otherwise None."""


class ExactVersion(NamedTuple):
    """A version that every write changes at once, such as a commit number or an ETag."""

    value: Hashable
    unsettled_ns: int = 0
    local_bytes: int | None = None


class Part(Protocol):
    """A piece of a source that has a version of its own: one file, or a whole table.

    It must be hashable. Equal parts are the same piece in any source, so a query asks for its version once.
    """

    @property
    def kind(self) -> str:
        """The noun for it in messages, such as "file"."""

    @property
    def name(self) -> str:
        """Its path or name, as reports show it. It must hold no credentials."""

    def version(self) -> Version | None:
        """Return its version now. With None, results over it are cached only if the user calls `cache()`."""


class Source(ScanSource, Protocol):
    """Rows that live outside the engine. `ScanSource` adds `schema`, `partitions`, `identity` and `summary`."""

    @property
    def parts(self) -> Sequence[Part]:
        """The pieces whose versions together are the source's version. A source without parts has no rows."""

    # Statistics

    def estimated_rows(self) -> int:
        """Estimate the number of rows without reading them. Return 0 if there is no way to tell."""

    @property
    def is_read_directly(self) -> bool:
        """Whether engines read its columns as they are, with no parsing or conversion, so that a scan is cheap."""

    # Partition pruning. These are called only if the source has partition columns.

    def partition_values(self) -> Sequence[PartitionValues]:
        """Return the distinct values of the partition columns."""

    def prune(self, kept: Collection[PartitionValues]) -> Source:
        """Return the source of these partitions alone. The query's filters are still applied to its rows."""

    # Growth. An append gives a new source, with the old one's parts and some more.

    def contains(self, other: Source) -> bool:
        """Whether this source's rows are those of `other`, plus those of any parts that `other` lacks."""

    def added_since(self, earlier: Source) -> Source:
        """Return the source of the rows that `earlier` lacks. This source must contain `earlier`."""


def source_of(scan: Scan) -> Source:
    """Return a scan's source with its full type, which `ir` cannot name because it lies below this layer."""
    return cast(Source, scan.source)
