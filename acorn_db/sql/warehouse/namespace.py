"""What names mean in one session."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from acorn_db.analyzer.relation import Relation
from acorn_db.analyzer.scope import Context
from acorn_db.errors import AnalysisException
from acorn_db.functions.coercion import cast, common_type
from acorn_db.functions.registry import DEFINITIONS
from acorn_db.functions.session_names import CATALOG
from acorn_db.ir import types as t
from acorn_db.ir.plan import project
from acorn_db.sql.warehouse import storage
from acorn_db.sql.warehouse.metastore import DEFAULT, GLOBAL_TEMP, Definition, Metastore, Table, View

if TYPE_CHECKING:
    from acorn_db.analyzer.commands import Name
    from acorn_db.sql.session import SparkSession

_FILE_FORMATS = ("parquet", "csv", "json", "text", "orc", "xml", "avro", "binaryfile", "delta")


@dataclass(frozen=True)
class Place:
    """Where a name leads, whether or not anything is there."""

    database: str | None
    """None for the session's temporary views."""
    name: str
    members: dict[str, Table | View]

    @property
    def entry(self) -> Table | View | None:
        return self.members.get(self.name)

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

    def existing(self, as_written: Name = ()) -> Table | View:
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
    def __init__(self, session: SparkSession, metastore: Metastore) -> None:
        self.session = session
        self.metastore = metastore
        self.current = DEFAULT
        self._temporary: dict[str, Table | View] = {}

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
        database = self.database_name(name[:-1])
        if database == GLOBAL_TEMP:
            return self.temporary(name[-1:], is_global=True)
        found = self.metastore.databases.get(database)
        return Place(database, name[-1].lower(), found.members if found else {})

    def temporary(self, name: Name, *, is_global: bool = False) -> Place:
        if len(name) > 1:
            raise AnalysisException(
                f"A temporary view belongs to no database, so cannot be called {'.'.join(name)}.",
                "TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS",
            )
        if is_global:
            return Place(GLOBAL_TEMP, name[0].lower(), self.metastore.global_views)
        return Place(None, name[0].lower(), self._temporary)

    def places(self, database_name: Name, pattern: str | None) -> list[Place]:
        """All that a database holds, then the session's temporary views."""
        database = self.database_name(database_name)
        members = self.metastore.global_views if database == GLOBAL_TEMP else self.metastore.database(database).members
        homes = ((database, members), (None, self._temporary))
        return [Place(home, name, held) for home, held in homes for name in matching(held, pattern)]

    def functions(self, *, user: bool = True, system: bool = True) -> set[str]:
        built_in = {name for name in DEFINITIONS if " " not in name} if system else set()
        return built_in.union(self.session._udfs if user else ())

    def keep_view(self, place: Place, relation: Relation, *, replace: bool) -> None:
        if not replace:
            place.require_free()
        place.members[place.name] = View(relation, relation.schema)

    def relation(
        self, name: Name, within: Definition | None = None, visit: Callable[[Place], None] = lambda place: None
    ) -> Relation:
        """What a query reads by that name. `visit` learns of it, and of all that is read through views."""
        if len(name) == 2 and name[0].lower() in _FILE_FORMATS and not self.find(name).entry:
            return self.session.read.load(name[1], name[0])._relation.aliased(*name)
        place = self.find(name, within)
        entry = place.existing(name)
        visit(place)
        if isinstance(entry, Table):
            with self.metastore.lock:
                relation = storage.read(self.session, entry)
        elif isinstance(entry.source, Definition):
            context = self.context(entry.source, visit)
            result = context.analyse(replace(context, dialect=entry.source.dialect), entry.source.query)
            relation = _as_declared(result, entry.source, entry.schema, place)
        else:
            relation = entry.source
        return relation.aliased(*place.parts[:-1], name[-1])

    def context(self, within: Definition | None, visit: Callable[[Place], None]) -> Context:
        return replace(self.session._context, table=lambda name: self.relation(name, within, visit))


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
        wider = common_type([column.type, declared], definition.dialect, mix_text=False)
        if wider is None or t.as_nullable(wider) != declared:
            raise AnalysisException(
                f"`{output}` of {view} was {t.sql_name(declared)}, and is now {t.sql_name(column.type)}. "
                "Create the view again.",
                "CANNOT_UP_CAST_DATATYPE",
            )
        same = t.as_nullable(column.type) == declared
        columns.append(column if same else cast(column, declared, definition.dialect))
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
