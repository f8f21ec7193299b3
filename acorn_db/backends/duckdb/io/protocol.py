"""The interface of a file format on DuckDB. A module with the four functions of `Format` implements it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from acorn_db.sqlgen.duckdb import quote

if TYPE_CHECKING:
    from acorn_db.backends.duckdb.connection import Connection
    from acorn_db.datatypes.classes import StructType
    from acorn_db.sources.files.listing import LocalFile
    from acorn_db.sources.files.options import Options

Settings = Mapping[str, Any]
"""The options of a `FileSource`. For `read`, "validated" names the fields that can make a record malformed."""


@dataclass(frozen=True)
class Read:
    """A group of files that one SELECT can read."""

    files: Sequence[LocalFile]
    columns: Sequence[str]
    """The SQL for each data column, over `source`."""
    source: str
    """The SQL after FROM. Its column `file_index` is the position in `files` of each row's file."""
    row_in_file: str | None = None
    """The column of `source` that holds a row's position in its file, if there is one."""


@dataclass(frozen=True)
class Copy:
    """How `COPY` writes a format."""

    columns: Mapping[str, str]
    """The SQL of each column to write, by its name in the file."""
    options: str
    """The options of the `COPY` statement."""
    extension: str
    keep: str = "true"
    """The condition for a row to be written."""
    finish: Callable[[str, str], None] = os.rename
    """Turns a file that DuckDB wrote into the file that is wanted."""


class Format(Protocol):
    """Describes, reads and writes the files of one format."""

    def read_settings(self, options: Options, zone: str) -> Settings:
        """Return the options that change the rows, checked and in canonical form."""

    def describe(
        self,
        connection: Connection,
        files: Sequence[LocalFile],
        given: StructType | None,
        options: Options,
        settings: Settings,
    ) -> StructType | None:
        """Return the schema to read with: the given one, or else the files' own, if they have one."""

    def read(
        self, connection: Connection, files: Sequence[LocalFile], schema: StructType, settings: Settings
    ) -> Iterable[Read]:
        """Split `files` into groups that one SELECT can read, each with the SQL for the columns of `schema`."""

    def copy(
        self, connection: Connection, values: Sequence[str], schema: StructType, options: Options, zone: str
    ) -> Copy:
        """Return how to write rows whose columns are the SQL expressions in `values`."""


def file_list(files: Iterable[LocalFile]) -> str:
    """Return the first arguments of a DuckDB reader. Each name is in a struct, so it is never taken for a glob."""
    return f"[{', '.join(f'{{filename: {quote(file.path)}}}' for file in files)}], hive_partitioning = false"
