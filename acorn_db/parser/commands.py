"""The statements that are no queries, as the parser hands them to the catalog. A `query` is still unanalysed."""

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
    pass


class Lifetime(enum.Enum):
    PERMANENT = enum.auto()
    SESSION = enum.auto()
    GLOBAL = enum.auto()


@dataclass(frozen=True)
class Buckets:
    count: int
    columns: tuple[str, ...]
    sorted_by: tuple[str, ...] = ()


@dataclass(frozen=True)
class Layout:
    """All that describes a table, apart from its name and columns."""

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
    name: Name
    if_not_exists: bool = False
    comment: str = ""
    location: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class DropDatabase(Command):
    name: Name
    if_exists: bool = False
    cascade: bool = False


@dataclass(frozen=True)
class Use(Command):
    name: Name


@dataclass(frozen=True)
class CreateTable(Command):
    name: Name
    layout: Layout
    columns: tuple[StructField, ...] = ()
    if_not_exists: bool = False
    query: object = None
    like: Name | None = None


@dataclass(frozen=True)
class CreateView(Command):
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
    name: Name
    is_view: bool
    if_exists: bool = False


@dataclass(frozen=True)
class Rename(Command):
    name: Name
    to: Name


@dataclass(frozen=True)
class AddColumns(Command):
    name: Name
    columns: tuple[StructField, ...]


@dataclass(frozen=True)
class SetProperties(Command):
    name: Name
    properties: Mapping[str, str | None]
    """None removes a property."""


@dataclass(frozen=True)
class AddPartitions(Command):
    name: Name
    partitions: tuple[PartitionSpec, ...]
    if_not_exists: bool


@dataclass(frozen=True)
class DropPartitions(Command):
    name: Name
    partitions: tuple[PartitionSpec, ...]
    if_exists: bool


@dataclass(frozen=True)
class RecoverPartitions(Command):
    name: Name


@dataclass(frozen=True)
class Truncate(Command):
    name: Name
    partition: PartitionSpec = ()


@dataclass(frozen=True)
class Insert(Command):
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
    name: Name


@dataclass(frozen=True)
class RefreshPath(Command):
    path: str


@dataclass(frozen=True)
class Analyze(Command):
    """No statistics are kept, so it only looks for the table."""

    name: Name


@dataclass(frozen=True)
class Cache(Command):
    name: Name
    level: str | None
    view: CreateView | None
    lazy: bool


@dataclass(frozen=True)
class Uncache(Command):
    """Without a name, it is CLEAR CACHE."""

    name: Name | None = None
    if_exists: bool = False


@dataclass(frozen=True)
class Set(Command):
    """Without a value, it shows the setting; without a key, all of them."""

    key: str | None = None
    value: str | None = None


@dataclass(frozen=True)
class Reset(Command):
    key: str | None


@dataclass(frozen=True)
class SetTimeZone(Command):
    zone: Syntax | None
    """None is LOCAL."""


@dataclass(frozen=True)
class Explain(Command):
    query: object


@dataclass(frozen=True)
class Show(Command):
    subject: str
    """The words after SHOW, such as `TABLES` or `CREATE TABLE`."""
    name: Name = ()
    """The database or the table."""
    pattern: str | None = None
    partition: PartitionSpec = ()


@dataclass(frozen=True)
class DescribeTable(Command):
    name: Name
    extended: bool
    column: str | None


@dataclass(frozen=True)
class DescribeDatabase(Command):
    name: Name
    extended: bool


@dataclass(frozen=True)
class DescribeQuery(Command):
    query: object
