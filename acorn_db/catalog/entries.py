"""The records that the catalog keeps for databases, tables and views."""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from acorn_db.analyzer.relation import Relation
from acorn_db.catalog.table_files import Listing
from acorn_db.datatypes.classes import StructType
from acorn_db.errors import AnalysisException, unsupported
from acorn_db.ir.expr import EvalMode
from acorn_db.sources.files.listing import local_path

if TYPE_CHECKING:
    from acorn_db.parser.commands import CreateFileView, Layout

DEFAULT = "default"
GLOBAL_TEMP = "global_temp"


class Key(NamedTuple):
    """The name of a table or of a permanent view, in lower case."""

    database: str
    name: str


@dataclass(frozen=True, eq=False)
class Table:
    """A table whose rows are the files in `folder`."""

    schema: StructType
    """As declared, with the partition columns last."""
    layout: Layout
    format: str
    folder: Path
    managed: bool
    """Whether its files are deleted when it is dropped."""
    partitions: frozenset[Path] = frozenset()
    """The partition folders, relative to `folder`, that were written through the table or recovered.

    No others are read.
    """
    identity: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Distinguishes it from an earlier table of the same name. Frames over that table do not see this one's files."""
    revision: str = ""
    """Changes with each change to the table or to its files."""
    listing: Listing = field(default_factory=Listing)

    @property
    def comment(self) -> str | None:
        """The table's COMMENT."""
        return self.layout.comment

    @property
    def properties(self) -> Mapping[str, str]:
        """The table's TBLPROPERTIES."""
        return self.layout.properties


@dataclass(frozen=True)
class Definition:
    """The SQL text of a view.

    It is analysed again at each use, with the current database and the settings of the time when the view was created.
    """

    text: str
    outputs: tuple[str, ...]
    """The names of the query's columns when the view was created."""
    database: str
    eval_mode: EvalMode
    temporary_views: frozenset[str] = frozenset()
    """The temporary views that the query reads. Only these take precedence over a table of the same name."""


@dataclass(frozen=True, eq=False)
class View:
    """A view of SQL text, or a temporary view of a frame or of files."""

    source: Relation | Definition
    schema: StructType
    comment: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)
    origin: CreateFileView | None = None
    """The CREATE VIEW ... USING statement that made it, if that named a path. INSERT can write to such a view."""


Entry: TypeAlias = Table | View


@dataclass(frozen=True)
class Database:
    """A database. Its managed tables are in `folder`."""

    folder: Path
    comment: str = ""
    properties: Mapping[str, str] = field(default_factory=dict)


def plain_name(name: str) -> str:
    """Return `name` if it is valid for a new database or table, and raise otherwise.

    The name becomes a folder's name, so it must not be able to point outside the warehouse.
    """
    if not re.fullmatch(r"\w+", name, re.ASCII):
        raise AnalysisException(
            f"`{name}` cannot name a table or a database. Use letters, digits and _.", "INVALID_SCHEMA_OR_RELATION_NAME"
        )
    return name


def located(location: str, within: Path) -> Path:
    """The local folder that a LOCATION names. A relative location is resolved against `within`."""
    if scheme := re.match(r"(?!file:)\w+://", location, re.IGNORECASE):
        # Show only the scheme, as the rest of the URL may hold a password.
        raise unsupported(f"a table or a warehouse at {scheme[0]}", "Use a local folder, or read and write the path.")
    return Path(local_path(location if not location or ":/" in location else os.path.join(within, location)))
