"""What the catalog knows of a database, a table or a view."""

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
    schema: StructType
    """As declared, with the partition columns last."""
    layout: Layout
    format: str
    folder: Path
    managed: bool
    """Whether its files go when it is dropped."""
    partitions: frozenset[Path] = frozenset()
    """The folders, relative to its own, that were written through it or recovered. No others are read."""
    identity: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Tells it from an earlier table of its name, whose frames do not follow it."""
    revision: str = ""
    """Differs after each change to the table or to its files."""
    listing: Listing = field(default_factory=Listing)

    @property
    def comment(self) -> str | None:
        return self.layout.comment

    @property
    def properties(self) -> Mapping[str, str]:
        return self.layout.properties


@dataclass(frozen=True)
class Definition:
    """The query of a view, which is analysed at each use, as of the database and settings that it was made under."""

    text: str
    outputs: tuple[str, ...]
    database: str
    eval_mode: EvalMode
    temporary_views: frozenset[str] = frozenset()
    """Those that it reads. No other hides a table from it."""


@dataclass(frozen=True, eq=False)
class View:
    source: Relation | Definition
    schema: StructType
    comment: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)
    origin: CreateFileView | None = None
    """The statement that made it, if that named files, which INSERT can add to."""


Entry: TypeAlias = Table | View


@dataclass(frozen=True)
class Database:
    folder: Path
    comment: str = ""
    properties: Mapping[str, str] = field(default_factory=dict)


def plain_name(name: str) -> str:
    """The name of a new database or table. It becomes that of a folder, so nothing in it may lead elsewhere."""
    if not re.fullmatch(r"\w+", name, re.ASCII):
        raise AnalysisException(
            f"`{name}` cannot name a table or a database. Use letters, digits and _.", "INVALID_SCHEMA_OR_RELATION_NAME"
        )
    return name


def located(location: str, within: Path) -> Path:
    """The folder that a LOCATION names. A relative one starts at `within`."""
    if scheme := re.match(r"(?!file:)\w+://", location, re.IGNORECASE):
        # The rest may hold a password.
        raise unsupported(f"a table or a warehouse at {scheme[0]}", "Use a local folder, or read and write the path.")
    return Path(local_path(location if not location or ":/" in location else os.path.join(within, location)))
