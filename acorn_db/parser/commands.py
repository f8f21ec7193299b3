"""The parsed form of each statement that is not a query. A `query` field holds a query that is not yet analysed."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from acorn_db.datatypes.classes import StructField
from acorn_db.ir.unresolved import Syntax

Name: TypeAlias = tuple[str, ...]
PartitionSpec: TypeAlias = tuple[tuple[str, Syntax | None], ...]
"""Each column of a PARTITION clause, with its value if one is given."""


class Command:
    """A statement that is not a query."""


class Lifetime(enum.Enum):
    """How long a view lasts: in the catalog, for one session, or for all the sessions of the application."""

    PERMANENT = enum.auto()
    SESSION = enum.auto()
    GLOBAL = enum.auto()


@dataclass(frozen=True)
class Buckets:
    """CLUSTERED BY ... SORTED BY ... INTO ... BUCKETS."""

    count: int
    columns: tuple[str, ...]
    sorted_by: tuple[str, ...] = ()


@dataclass(frozen=True)
class Layout:
    """A table's definition, apart from its name and columns."""

    format: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    location: str | None = None
    partition_by: tuple[str, ...] = ()
    buckets: Buckets | None = None
    cluster_by: tuple[str, ...] = ()
    comment: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class CreateDatabase(Command):
    """CREATE DATABASE."""

    name: Name
    if_not_exists: bool = False
    comment: str = ""
    location: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class DropDatabase(Command):
    """DROP DATABASE."""

    name: Name
    if_exists: bool = False
    cascade: bool = False


@dataclass(frozen=True)
class Use(Command):
    """USE, which sets the current database."""

    name: Name


@dataclass(frozen=True)
class CreateTable(Command):
    """CREATE TABLE, with a list of columns, AS a `query`, or LIKE another table."""

    name: Name
    layout: Layout
    columns: tuple[StructField, ...] = ()
    if_not_exists: bool = False
    query: object = None
    like: Name | None = None


@dataclass(frozen=True)
class CreateView(Command):
    """CREATE VIEW ... AS. `text` is the query as it was written."""

    name: Name
    query: object
    text: str
    lifetime: Lifetime = Lifetime.SESSION
    replace: bool = False
    if_not_exists: bool = False
    columns: tuple[tuple[str, str | None], ...] = ()
    """Names, each with its comment."""
    comment: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class CreateFileView(Command):
    """CREATE TEMPORARY VIEW ... USING."""

    name: Name
    lifetime: Lifetime
    replace: bool
    columns: tuple[StructField, ...]
    format: str
    options: Mapping[str, str]


@dataclass(frozen=True)
class Drop(Command):
    """DROP TABLE or DROP VIEW."""

    name: Name
    is_view: bool
    if_exists: bool = False


@dataclass(frozen=True)
class Rename(Command):
    """ALTER TABLE or ALTER VIEW ... RENAME TO."""

    name: Name
    to: Name


@dataclass(frozen=True)
class AddColumns(Command):
    """ALTER TABLE ... ADD COLUMNS."""

    name: Name
    columns: tuple[StructField, ...]


@dataclass(frozen=True)
class SetProperties(Command):
    """ALTER TABLE or ALTER VIEW ... SET TBLPROPERTIES or UNSET TBLPROPERTIES."""

    name: Name
    properties: Mapping[str, str | None]
    """None removes a property."""


@dataclass(frozen=True)
class AddPartitions(Command):
    """ALTER TABLE ... ADD PARTITION."""

    name: Name
    partitions: tuple[PartitionSpec, ...]
    if_not_exists: bool


@dataclass(frozen=True)
class DropPartitions(Command):
    """ALTER TABLE ... DROP PARTITION."""

    name: Name
    partitions: tuple[PartitionSpec, ...]
    if_exists: bool


@dataclass(frozen=True)
class RecoverPartitions(Command):
    """REPAIR TABLE, or ALTER TABLE ... RECOVER PARTITIONS."""

    name: Name


@dataclass(frozen=True)
class Truncate(Command):
    """TRUNCATE TABLE."""

    name: Name
    partition: PartitionSpec = ()


@dataclass(frozen=True)
class Insert(Command):
    """INSERT INTO, INSERT OVERWRITE or `insertInto`."""

    name: Name
    query: object
    overwrite: bool = False
    partition: PartitionSpec = ()
    columns: tuple[str, ...] = ()
    by_name: bool = False


@dataclass(frozen=True)
class Save(Command):
    """`saveAsTable`, with the name of its save mode."""

    name: Name
    query: object
    layout: Layout
    mode: str


@dataclass(frozen=True)
class Refresh(Command):
    """REFRESH TABLE."""

    name: Name


@dataclass(frozen=True)
class RefreshPath(Command):
    """REFRESH of a path."""

    path: str


@dataclass(frozen=True)
class Analyze(Command):
    """ANALYZE TABLE. No statistics are kept, so it only checks that the table exists."""

    name: Name


@dataclass(frozen=True)
class Cache(Command):
    """CACHE TABLE. With AS, `view` is the temporary view to create first."""

    name: Name
    level: str | None
    view: CreateView | None
    lazy: bool


@dataclass(frozen=True)
class Uncache(Command):
    """UNCACHE TABLE, or CLEAR CACHE if there is no name."""

    name: Name | None = None
    if_exists: bool = False


@dataclass(frozen=True)
class Set(Command):
    """SET. Without a value it shows one setting, and without a key it shows all that have been set."""

    key: str | None = None
    value: str | None = None


@dataclass(frozen=True)
class Reset(Command):
    """RESET of one setting, or of all if there is no key."""

    key: str | None


@dataclass(frozen=True)
class SetTimeZone(Command):
    """SET TIME ZONE."""

    zone: Syntax | None
    """None stands for LOCAL."""


@dataclass(frozen=True)
class Explain(Command):
    """EXPLAIN."""

    query: object


@dataclass(frozen=True)
class Show(Command):
    """Any SHOW statement."""

    subject: str
    """The words after SHOW, such as `TABLES` or `CREATE TABLE`."""
    name: Name = ()
    """The database or the table."""
    pattern: str | None = None
    partition: PartitionSpec = ()


@dataclass(frozen=True)
class DescribeTable(Command):
    """DESCRIBE TABLE, of the whole table or of one column."""

    name: Name
    extended: bool
    column: str | None


@dataclass(frozen=True)
class DescribeDatabase(Command):
    """DESCRIBE DATABASE."""

    name: Name
    extended: bool


@dataclass(frozen=True)
class DescribeQuery(Command):
    """DESCRIBE QUERY."""

    query: object
