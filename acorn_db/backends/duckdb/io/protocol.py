"""What a format provides. A module with these four functions is one."""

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
"""The options of a `Scan`. For `read`, "judged" names the fields that can make a record malformed."""


@dataclass(frozen=True)
class Read:
    """Files that one SELECT can read. In `source`, the column `file_index` is a row's position in `files`."""

    files: Sequence[LocalFile]
    columns: Sequence[str]
    source: str
    row_in_file: str | None = None
    """The column of `source` that holds a row's position in its file, if there is one."""


@dataclass(frozen=True)
class Copy:
    """How `COPY` writes a format: a select list over the given values, and its options."""

    columns: Mapping[str, str]
    options: str
    extension: str
    keep: str = "true"
    """The condition for a row to be written."""
    finish: Callable[[str, str], None] = os.rename
    """Turns a file that DuckDB wrote into the file that is wanted."""


class Format(Protocol):
    def read_settings(self, options: Options, zone: str) -> Settings:
        """The options that change the rows, checked and in one spelling."""

    def describe(
        self,
        database: Connection,
        files: Sequence[LocalFile],
        given: StructType | None,
        options: Options,
        settings: Settings,
    ) -> StructType | None:
        """The schema to read with: the given one, or else the files' own, if they have one."""

    def read(
        self, database: Connection, files: Sequence[LocalFile], schema: StructType, settings: Settings
    ) -> Iterable[Read]: ...

    def copy(
        self, database: Connection, values: Sequence[str], schema: StructType, options: Options, zone: str
    ) -> Copy: ...


def file_list(files: Iterable[LocalFile]) -> str:
    """The first arguments of a DuckDB reader. A name inside a struct is never taken for a glob."""
    return f"[{', '.join(f'{{filename: {quote(file.path)}}}' for file in files)}], hive_partitioning = false"
