"""Resolves the names of tables and views, and turns them into relations."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from acorn_db.analyzer.parse import parse_query
from acorn_db.analyzer.relation import Relation
from acorn_db.analyzer.scope import Context
from acorn_db.catalog import storage
from acorn_db.catalog.entries import GLOBAL_TEMP, Definition, Entry, Key, Table, View
from acorn_db.catalog.shared_state import SharedState
from acorn_db.catalog.table_files import Listing
from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException, PySparkException
from acorn_db.functions.common.coercion import cast, common_type
from acorn_db.functions.core.session import CATALOG
from acorn_db.ir.plan import Scan, project
from acorn_db.parser.commands import Name

if TYPE_CHECKING:
    from acorn_db.catalog.metastore import Metastore

_FILE_FORMATS = ("parquet", "csv", "json", "text", "orc", "xml", "avro", "binaryfile", "delta")
_TRIES_WITHOUT_LOCK = 3


@dataclass(frozen=True)
class ResolvedName:
    """A fully qualified name, with the entry that it had when it was looked up."""

    database: str | None
    """None for the session's temporary views."""
    name: str
    entry: Entry | None

    @property
    def key(self) -> Key:
        """The name under which the metastore keeps it."""
        return Key(self.database or "", self.name)

    @property
    def temporary(self) -> bool:
        """Whether it is in the session's or the global temporary views."""
        return self.database in (None, GLOBAL_TEMP)

    @property
    def parts(self) -> Name:
        """The qualified name, as Spark prints it."""
        if self.database is None:
            return (self.name,)
        return (GLOBAL_TEMP, self.name) if self.temporary else (CATALOG, self.database, self.name)

    @property
    def kind(self) -> str:
        """The table type that `listTables()` and DESCRIBE report."""
        if isinstance(self.entry, Table):
            return "MANAGED" if self.entry.managed else "EXTERNAL"
        return "TEMPORARY" if self.temporary else "VIEW"

    def __str__(self) -> str:
        return ".".join(f"`{part}`" for part in self.parts)

    def existing(self, as_written: Name = ()) -> Entry:
        """The entry. If there is none, this raises an error that spells the name `as_written`."""
        if self.entry is None:
            name = ".".join(f"`{part}`" for part in as_written or self.parts)
            raise AnalysisException(
                f"The table or view {name} cannot be found. SHOW TABLES lists those that there are.",
                "TABLE_OR_VIEW_NOT_FOUND",
            )
        return self.entry

    def table(self) -> Table:
        """The entry, which must be a table."""
        found = self.existing()
        if not isinstance(found, Table):
            raise AnalysisException(
                f"{self} is a view, and this needs a table.", "EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE"
            )
        return found

    def require_free(self) -> None:
        """Raise if the name is in use."""
        if self.entry and self.temporary:
            raise AnalysisException(
                f"The temporary view {self} exists already. Drop it, or replace it.",
                "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS",
            )
        if self.entry:
            raise AnalysisException(
                f'{self} exists already. Drop it, say IF NOT EXISTS, or write with mode("overwrite").',
                "TABLE_OR_VIEW_ALREADY_EXISTS",
            )


class Namespace:
    """Resolves the names of tables and views for one session, and holds that session's temporary views.

    `describe` lists a table's files. `read_path` reads a path in a format, for `SELECT * FROM csv.path`.
    `session_context` returns what the analyzer needs from the session as it is now, for the queries of views.
    """

    def __init__(
        self,
        shared: SharedState,
        *,
        describe: storage.DescribeFolders,
        read_path: Callable[[str, str], Relation],
        current_database: Callable[[], str],
        session_context: Callable[[], Context],
    ) -> None:
        self.shared = shared
        self.describe = describe
        self.session_context = session_context
        self._read_path = read_path
        self._current_database = current_database
        self._temporary: dict[str, Entry] = {}

    @property
    def metastore(self) -> Metastore:
        """The store of databases, tables and permanent views."""
        return self.shared.metastore

    @property
    def current(self) -> str:
        """The name of the session's current database."""
        return self._current_database()

    def database_name(self, name: Name) -> str:
        """The lower-case name of the database `name`. An empty name means the current database."""
        lowered = [part.lower() for part in name] or [self.current]
        if lowered[:-1] not in ([], [CATALOG]):
            raise AnalysisException(
                f"`{'.'.join(name)}` is no database: the only catalog is {CATALOG}.", "REQUIRES_SINGLE_PART_NAMESPACE"
            )
        return lowered[-1]

    def find(self, name: Name, within: Definition | None = None) -> ResolvedName:
        """Look up a name as a query would: a temporary view takes precedence over a table.

        `within` is the view whose query holds the name, if any.
        """
        if len(name) > 1:
            return self.permanent(name)
        if name[0].lower() in (within.temporary_views if within else self._temporary):
            return self.temporary(name)
        return self.permanent((within.database if within else self.current, *name))

    def permanent(self, name: Name) -> ResolvedName:
        """Look up a name in a database, ignoring the session's temporary views."""
        return self._look_up(self.database_name(name[:-1]), name[-1].lower())

    def temporary(self, name: Name, *, is_global: bool = False) -> ResolvedName:
        """Look up a name among the session's temporary views, or among the global ones."""
        if len(name) > 1:
            raise AnalysisException(
                f"A temporary view belongs to no database, so cannot be called {'.'.join(name)}.",
                "TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS",
            )
        return self._look_up(GLOBAL_TEMP if is_global else None, name[0].lower())

    def _look_up(self, database: str | None, name: str) -> ResolvedName:
        if database is None or database == GLOBAL_TEMP:
            return ResolvedName(database, name, self._views(database).get(name))
        return ResolvedName(database, name, self.metastore.entry(Key(database, name)))

    def _views(self, database: str | None) -> dict[str, Entry]:
        return self._temporary if database is None else self.shared.global_views

    def members(self, database_name: Name, pattern: str | None) -> list[ResolvedName]:
        """The tables and views of a database that match `pattern`, then the matching temporary views."""
        database = self.database_name(database_name)
        if database == GLOBAL_TEMP:
            entries = dict(self.shared.global_views)
        else:
            self.metastore.database(database)  # raises if there is no such database
            entries = self.metastore.entries(database)
        views = dict(self._temporary)
        found = [ResolvedName(database, name, entries[name]) for name in matching(entries, pattern)]
        return found + [ResolvedName(None, name, views[name]) for name in matching(views, pattern)]

    @contextmanager
    def locked(self, resolved: ResolvedName) -> Iterator[ResolvedName]:
        """Keep other threads and processes from changing a name during the block. Yields its current entry."""
        if resolved.temporary:
            yield self.reload(resolved)
        else:
            with self.metastore.locked(resolved.key):
                yield self.reload(resolved)

    def reload(self, resolved: ResolvedName) -> ResolvedName:
        """Look up the same name again."""
        return self._look_up(resolved.database, resolved.name)

    def put(self, resolved: ResolvedName, entry: Entry | None) -> None:
        """Bind a name to `entry`, or unbind it. A permanent name must be locked."""
        if not resolved.temporary:
            self.metastore.put({resolved.key: entry})
        elif entry is not None:
            self._views(resolved.database)[resolved.name] = entry
        else:
            self._views(resolved.database).pop(resolved.name, None)

    def put_view(self, resolved: ResolvedName, view: View, *, replace: bool) -> None:
        """Bind a name to `view`. Without `replace`, the name must be free."""
        if not replace:
            resolved.require_free()
        self.put(resolved, view)

    def relation(
        self,
        name: Name,
        within: Definition | None = None,
        on_read: Callable[[ResolvedName], None] = lambda resolved: None,
    ) -> Relation:
        """The rows of a table, a view, or a path such as ``csv.`/data` ``.

        `on_read` is called for this name, and for each name that is read through a view.
        """
        if len(name) == 2 and name[0].lower() in _FILE_FORMATS and not self.find(name).entry:
            return self._read_path(name[0], name[1]).aliased(*name)
        resolved = self.find(name, within)
        resolved.existing(name)
        on_read(resolved)
        entry, scan = self.list_files(resolved)
        if isinstance(entry, Table):
            assert scan is not None
            relation = storage.relation(entry, scan)
        elif isinstance(entry.source, Definition):
            context = self.context(entry.source, on_read)
            result = context.analyse(replace(context, eval_mode=entry.source.eval_mode), parse_query(entry.source.text))
            relation = _with_declared_schema(result, entry.source, entry.schema, resolved)
        else:
            relation = entry.source
        return relation.aliased(*resolved.parts[:-1], name[-1])

    def list_files(self, resolved: ResolvedName) -> tuple[Entry, Scan | None]:
        """Return the entry and, for a table, a scan of its files. Frames made earlier read these files from now on.

        The listing must not overlap a change. It is tried a few times without the lock, and kept if the table's
        revision stayed the same. After that it is made under the lock.
        """
        for _ in range(_TRIES_WITHOUT_LOCK):
            table = resolved.existing()
            if not isinstance(table, Table):
                return table, None
            try:
                scan: Scan | Exception = storage.scan(self.describe, table)
            except (OSError, PySparkException) as error:
                scan = error  # a concurrent change may have removed files during the listing
            with self.metastore.listing_lock:
                resolved = self.reload(resolved)
                if isinstance(resolved.entry, Table) and resolved.entry.revision == table.revision:
                    if isinstance(scan, Exception):
                        raise scan
                    return table, table.listing.update(scan, table.folder)
        with self.locked(resolved) as resolved:
            return self.list_files(resolved)

    def list_again(self, listings: Container[Listing]) -> None:
        """List the files again of each table that has one of `listings`."""
        for database in self.metastore.databases():
            for name, entry in self.metastore.entries(database).items():
                if isinstance(entry, Table) and entry.listing in listings:
                    self.list_files(ResolvedName(database, name, entry))

    def context(self, within: Definition | None, on_read: Callable[[ResolvedName], None]) -> Context:
        """The analysis context for the query of the view `within`. `on_read` is as for `relation`."""
        return replace(self.session_context(), table=lambda name: self.relation(name, within, on_read))


def _with_declared_schema(
    result: Relation, definition: Definition, schema: t.StructType, view: ResolvedName
) -> Relation:
    """Project a view's `result` to the columns and types that it had when it was created.

    The tables that it reads may have changed since. This raises if a column has gone, or cannot be widened to its type.
    """
    columns, seen = [], Counter[str]()
    for output, field in zip(map(str.lower, definition.outputs), schema, strict=True):
        positions = result.positions_of(output)[seen[output] :]
        seen[output] += 1
        if not positions:
            raise AnalysisException(
                f"The query of {view} no longer gives `{output}`. Create the view again.",
                "INCOMPATIBLE_VIEW_SCHEMA_CHANGE",
            )
        column, declared = result.plan.columns[positions[0]], t.as_nullable(field.dataType)
        wider = common_type([column.type, declared], definition.eval_mode, mix_text=False)
        if wider is None or t.as_nullable(wider) != declared:
            raise AnalysisException(
                f"`{output}` of {view} was {t.sql_name(declared)}, and is now {t.sql_name(column.type)}. "
                "Create the view again.",
                "CANNOT_UP_CAST_DATATYPE",
            )
        same = t.as_nullable(column.type) == declared
        columns.append(column if same else cast(column, declared, definition.eval_mode))
    return Relation.of(project(result.plan, columns), schema)


def matching(names: Iterable[str], pattern: str | None) -> list[str]:
    """The names that match a SHOW pattern, sorted.

    A pattern is a list of regular expressions separated by `|`, in which `*` stands for any text.
    """
    found: set[str] = set()
    for choice in ("*" if pattern is None else pattern).strip().split("|"):
        try:
            found.update(filter(re.compile(choice.replace("*", ".*"), re.IGNORECASE | re.DOTALL).fullmatch, names))
        except re.error:
            continue  # as in Spark, an invalid pattern matches nothing
    return sorted(found)
