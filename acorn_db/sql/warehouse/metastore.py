"""What is known about databases, tables and views. It is held in memory, and shared by `newSession()`."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from acorn_db.analyzer.relation import Relation
from acorn_db.backends.files.listing import local_path
from acorn_db.engine.tables import Listing
from acorn_db.errors import AnalysisException, unsupported
from acorn_db.ir.expr import Dialect
from acorn_db.ir.types import StructType

if TYPE_CHECKING:
    from acorn_db.analyzer.commands import Layout

DEFAULT = "default"
GLOBAL_TEMP = "global_temp"


@dataclass(eq=False)
class Table:
    schema: StructType
    """As declared, with the partition columns last."""
    layout: Layout
    format: str
    folder: Path
    managed: bool
    """Whether its files go when it is dropped."""
    partitions: set[Path] = field(default_factory=set)
    """The folders, relative to its own, that were written through it or recovered. No others are read."""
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

    query: object
    text: str
    outputs: tuple[str, ...]
    database: str
    dialect: Dialect
    temporary_views: frozenset[str]
    """Those that it reads. No other hides a table from it."""


@dataclass(eq=False)
class View:
    source: Relation | Definition
    schema: StructType
    comment: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)


@dataclass(eq=False)
class Database:
    folder: Path
    comment: str = ""
    properties: Mapping[str, str] = field(default_factory=dict)
    members: dict[str, Table | View] = field(default_factory=dict)


class Metastore:
    def __init__(self, warehouse: str | None) -> None:
        self._warehouse = warehouse or os.path.abspath("spark-warehouse")
        self.global_views: dict[str, Table | View] = {}
        self.lock = threading.RLock()
        """Held while a statement runs, and while a table's files are listed."""

    @cached_property
    def databases(self) -> dict[str, Database]:
        return {DEFAULT: Database(located(self._warehouse, Path.cwd()), "default database")}

    def database(self, name: str) -> Database:
        if name not in self.databases:
            raise AnalysisException(
                f"There is no database `{name}`. The databases are: {', '.join(self.databases)}.", "SCHEMA_NOT_FOUND"
            )
        return self.databases[name]


def plain_name(name: str) -> str:
    """The name of a new database or table. It becomes that of a folder, so nothing in it may lead elsewhere."""
    if not re.fullmatch(r"\w+", name, re.ASCII):
        raise AnalysisException(
            f"`{name}` cannot name a table or a database. Use letters, digits and _.", "INVALID_SCHEMA_OR_RELATION_NAME"
        )
    return name


def located(location: str, within: Path) -> Path:
    """The folder that a LOCATION names. A relative one starts at `within`."""
    if re.match(r"(?!file:)\w+://", location, re.IGNORECASE):
        raise unsupported(f"a table or a warehouse at {location}", "Use a local folder, or read and write the path.")
    return Path(local_path(location if not location or ":/" in location else os.path.join(within, location)))
