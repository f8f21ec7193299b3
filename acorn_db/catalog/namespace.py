"""What names mean in one session."""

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
class Place:
    """Where a name leads, and what was there when it was looked up."""

    database: str | None
    """None for the session's temporary views."""
    name: str
    entry: Entry | None

    @property
    def key(self) -> Key:
        return Key(self.database or "", self.name)

    @property
    def temporary(self) -> bool:
        return self.database in (None, GLOBAL_TEMP)

    @property
    def parts(self) -> Name:
        if self.database is None:
            return (self.name,)
        return (GLOBAL_TEMP, self.name) if self.temporary else (CATALOG, self.database, self.name)

    @property
    def kind(self) -> str:
        if isinstance(self.entry, Table):
            return "MANAGED" if self.entry.managed else "EXTERNAL"
        return "TEMPORARY" if self.temporary else "VIEW"

    def __str__(self) -> str:
        return ".".join(f"`{part}`" for part in self.parts)

    def existing(self, as_written: Name = ()) -> Entry:
        if self.entry is None:
            name = ".".join(f"`{part}`" for part in as_written or self.parts)
            raise AnalysisException(
                f"The table or view {name} cannot be found. SHOW TABLES lists those that there are.",
                "TABLE_OR_VIEW_NOT_FOUND",
            )
        return self.entry

    def table(self) -> Table:
        found = self.existing()
        if not isinstance(found, Table):
            raise AnalysisException(
                f"{self} is a view, and this needs a table.", "EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE"
            )
        return found

    def require_free(self) -> None:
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
        return self.shared.metastore

    @property
    def current(self) -> str:
        return self._current_database()

    def database_name(self, name: Name) -> str:
        """The database that `name` stands for. An empty name is the current one."""
        lowered = [part.lower() for part in name] or [self.current]
        if lowered[:-1] not in ([], [CATALOG]):
            raise AnalysisException(
                f"`{'.'.join(name)}` is no database: the only catalog is {CATALOG}.", "REQUIRES_SINGLE_PART_NAMESPACE"
            )
        return lowered[-1]

    def find(self, name: Name, within: Definition | None = None) -> Place:
        """A temporary view hides a table of its name."""
        if len(name) > 1:
            return self.permanent(name)
        if name[0].lower() in (within.temporary_views if within else self._temporary):
            return self.temporary(name)
        return self.permanent((within.database if within else self.current, *name))

    def permanent(self, name: Name) -> Place:
        return self._place(self.database_name(name[:-1]), name[-1].lower())

    def temporary(self, name: Name, *, is_global: bool = False) -> Place:
        if len(name) > 1:
            raise AnalysisException(
                f"A temporary view belongs to no database, so cannot be called {'.'.join(name)}.",
                "TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS",
            )
        return self._place(GLOBAL_TEMP if is_global else None, name[0].lower())

    def _place(self, database: str | None, name: str) -> Place:
        if database is None or database == GLOBAL_TEMP:
            return Place(database, name, self._views(database).get(name))
        return Place(database, name, self.metastore.entry(Key(database, name)))

    def _views(self, database: str | None) -> dict[str, Entry]:
        return self._temporary if database is None else self.shared.global_views

    def places(self, database_name: Name, pattern: str | None) -> list[Place]:
        """All that a database holds, then the session's temporary views."""
        database = self.database_name(database_name)
        if database == GLOBAL_TEMP:
            members = self.shared.global_views
        else:
            self.metastore.database(database)
            members = self.metastore.entries(database)
        homes = ((database, dict(members)), (None, dict(self._temporary)))
        return [Place(home, name, held[name]) for home, held in homes for name in matching(held, pattern)]

    @contextmanager
    def holding(self, place: Place) -> Iterator[Place]:
        """Keep other threads and processes from changing a name. Gives what is there now."""
        if place.temporary:
            yield self.again(place)
        else:
            with self.metastore.holding(place.key):
                yield self.again(place)

    def again(self, place: Place) -> Place:
        return self._place(place.database, place.name)

    def put(self, place: Place, entry: Entry | None) -> None:
        """Make a name lead to `entry`, or to nothing. A permanent one must be held."""
        if not place.temporary:
            self.metastore.put({place.key: entry})
        elif entry is not None:
            self._views(place.database)[place.name] = entry
        else:
            self._views(place.database).pop(place.name, None)

    def keep_view(self, place: Place, view: View, *, replace: bool) -> None:
        if not replace:
            place.require_free()
        self.put(place, view)

    def relation(
        self, name: Name, within: Definition | None = None, visit: Callable[[Place], None] = lambda place: None
    ) -> Relation:
        """What a query reads by that name. `visit` learns of it, and of all that is read through views."""
        if len(name) == 2 and name[0].lower() in _FILE_FORMATS and not self.find(name).entry:
            return self._read_path(name[0], name[1]).aliased(*name)
        place = self.find(name, within)
        place.existing(name)
        visit(place)
        entry, scan = self.listed(place)
        if isinstance(entry, Table):
            assert scan is not None
            relation = storage.relation(entry, scan)
        elif isinstance(entry.source, Definition):
            context = self.context(entry.source, visit)
            result = context.analyse(replace(context, eval_mode=entry.source.eval_mode), parse_query(entry.source.text))
            relation = _as_declared(result, entry.source, entry.schema, place)
        else:
            relation = entry.source
        return relation.aliased(*place.parts[:-1], name[-1])

    def listed(self, place: Place) -> tuple[Entry, Scan | None]:
        """The entry, and a table's files as they were between two changes. Earlier frames read these from now on."""
        for _ in range(_TRIES_WITHOUT_LOCK):
            table = place.existing()
            if not isinstance(table, Table):
                return table, None
            try:
                scan: Scan | Exception = storage.scan(self.describe, table)
            except (OSError, PySparkException) as error:
                scan = error  # a change may have taken files away in mid-listing
            with self.metastore.listing_lock:
                place = self.again(place)
                if isinstance(place.entry, Table) and place.entry.revision == table.revision:
                    if isinstance(scan, Exception):
                        raise scan
                    return table, table.listing.update(scan, table.folder)
        with self.holding(place) as held:
            return self.listed(held)

    def list_again(self, listings: Container[Listing]) -> None:
        for database in self.metastore.databases():
            for name, entry in self.metastore.entries(database).items():
                if isinstance(entry, Table) and entry.listing in listings:
                    self.listed(Place(database, name, entry))

    def context(self, within: Definition | None, visit: Callable[[Place], None]) -> Context:
        return replace(self.session_context(), table=lambda name: self.relation(name, within, visit))


def _as_declared(result: Relation, definition: Definition, schema: t.StructType, view: Place) -> Relation:
    """The columns that a view had when it was made, though what it reads may have changed since."""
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
    """The names that fit, in order. A pattern is regular expressions between bars, in which `*` is any text."""
    found: set[str] = set()
    for choice in ("*" if pattern is None else pattern).strip().split("|"):
        try:
            found.update(filter(re.compile(choice.replace("*", ".*"), re.IGNORECASE | re.DOTALL).fullmatch, names))
        except re.error:
            continue  # as in Spark, it fits nothing
    return sorted(found)
