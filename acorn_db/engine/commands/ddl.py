"""Creates, alters and drops databases and tables."""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path

from acorn_db.analyzer.relation import Relation
from acorn_db.catalog import storage
from acorn_db.catalog.entries import DEFAULT, GLOBAL_TEMP, Database, Entry, Table, located, plain_name
from acorn_db.catalog.intents import Intent, Removal, Sign
from acorn_db.catalog.namespace import ResolvedName
from acorn_db.datatypes import classes as t
from acorn_db.engine.commands import refresh, table_writes
from acorn_db.engine.commands.session_catalog import SessionCatalog
from acorn_db.engine.file_options import chosen_format
from acorn_db.errors import AnalysisException, ParseException, unsupported
from acorn_db.functions.common.nested_types import parts as types_in
from acorn_db.parser import commands as c
from acorn_db.sources.files.partitions import visible
from acorn_db.sources.files.schemas import check_names
from acorn_db.sources.files.write.target import Mode, Target

MAX_BUCKETS = 100_000


def create_database(catalog: SessionCatalog, command: c.CreateDatabase) -> None:
    """CREATE DATABASE."""
    name, metastore = plain_name(catalog.database_name(command.name)), catalog.metastore
    if name == GLOBAL_TEMP:
        raise AnalysisException(f"The name {name} is kept for global temporary views.", "RESERVED_DATABASE_NAME")
    location = f"{name}.db" if command.location is None else command.location
    database = Database(located(location, metastore.database(DEFAULT).folder), command.comment, command.properties)
    if not metastore.add_database(name, database) and not command.if_not_exists:
        raise AnalysisException(f"The database `{name}` exists already. Say IF NOT EXISTS.", "SCHEMA_ALREADY_EXISTS")


def drop_database(catalog: SessionCatalog, command: c.DropDatabase) -> None:
    """DROP DATABASE. With CASCADE, its tables and views are dropped one at a time."""
    name = catalog.database_name(command.name)
    if name == DEFAULT:
        raise AnalysisException("The default database cannot be dropped.", "UNSUPPORTED_FEATURE.DROP_DATABASE")
    database = catalog.metastore.databases().get(name)
    if database is None and command.if_exists:
        return
    if database is None:
        database = catalog.metastore.database(name)  # raises, unless it has just been created
    while not catalog.metastore.remove_database(name):
        members = catalog.metastore.entries(name)
        if members and not command.cascade:
            raise AnalysisException(f"`{name}` holds {', '.join(members)}. Say CASCADE.", "SCHEMA_NOT_EMPTY")
        for member, entry in members.items():
            with catalog.locked(ResolvedName(name, member, entry)) as resolved:
                _remove(catalog, resolved)
    with suppress(OSError):  # what is left in it is not the catalog's to delete
        database.folder.rmdir()


def create_table(catalog: SessionCatalog, command: c.CreateTable, rows: Relation | None) -> None:
    """CREATE TABLE. `rows` is the result of its AS SELECT, if it has one."""
    with catalog.locked(catalog.permanent(command.name)) as resolved:
        if not (resolved.entry and command.if_not_exists):
            create_at(catalog, resolved, command, rows)


def create_at(catalog: SessionCatalog, resolved: ResolvedName, command: c.CreateTable, rows: Relation | None) -> None:
    """Create a table under a name that the caller has locked."""
    resolved.require_free()
    layout, columns = command.layout, command.columns
    if command.like:
        layout, columns = _like(catalog.find(command.like).existing(), layout)
    table = define_table(catalog, resolved, layout, rows.schema.fields if rows else columns)
    require_vacant(catalog, resolved, table, for_rows=rows is not None)
    if rows:
        create_with_rows(catalog, resolved, table, rows)
        return
    if table.folder == _default_folder(catalog, resolved):
        # Attach the partitions left by an earlier table of this name, or the table would read as empty.
        table = replace(table, partitions=storage.partitions_on_disk(table))
    storage.scan(catalog.describe, table)  # refuses a format or an option that cannot be read
    if table.managed:
        table.folder.mkdir(parents=True, exist_ok=True)
    catalog.put(resolved, table)


def _default_folder(catalog: SessionCatalog, resolved: ResolvedName) -> Path:
    """The folder of a managed table of this name."""
    return catalog.metastore.database(resolved.key.database).folder / plain_name(resolved.name)


def _like(model: Entry, given: c.Layout) -> tuple[c.Layout, tuple[t.StructField, ...]]:
    """The layout and the columns for CREATE TABLE ... LIKE `model`."""
    if isinstance(model, Table):
        layout = replace(model.layout, format=given.format or model.format, comment=None)
        given = replace(layout, location=given.location, properties=given.properties)
    return given, tuple(model.schema)


def define_table(
    catalog: SessionCatalog, resolved: ResolvedName, layout: c.Layout, columns: Sequence[t.StructField]
) -> Table:
    """Check a table's definition, and return it without storing it. With no `columns`, it takes those of its files."""
    default_folder = _default_folder(catalog, resolved)
    options = {key.lower(): value for key, value in layout.options.items()}
    if "path" in options and layout.location is not None:
        raise ParseException("Give a LOCATION or the option path, but not both.", "_LEGACY_ERROR_TEMP_0032")
    location = options.pop("path", layout.location)
    folder = default_folder if location is None else located(location, default_folder.parent)
    format = (layout.format or chosen_format(catalog.engine.settings, None)).lower()
    if not columns:
        if layout.partition_by:
            raise AnalysisException("List the columns, or leave the partitions to be found.", "_LEGACY_ERROR_TEMP_1165")
        scan = catalog.describe(format, [] if location is None else [folder], None, options)
        columns, layout = visible(scan)[1].fields, replace(layout, partition_by=tuple(scan.partitions.names))
    schema = _checked_schema(columns)
    partition_by = _resolve_columns(schema, layout.partition_by)
    Target(format, str(folder), Mode.ERROR, schema, partition_by, {}, catalog.engine.eval_mode).partition_columns()
    if buckets := layout.buckets:
        if not 0 < buckets.count <= MAX_BUCKETS:
            raise AnalysisException(f"A table has 1 to {MAX_BUCKETS:,} buckets.", "INVALID_BUCKET_COUNT")
        buckets = c.Buckets(
            buckets.count, _resolve_columns(schema, buckets.columns), _resolve_columns(schema, buckets.sorted_by)
        )
    layout = replace(
        layout,
        options=options,
        partition_by=partition_by,
        buckets=buckets,
        cluster_by=_resolve_columns(schema, layout.cluster_by),
    )
    ordered = [*(field for field in schema if field.name not in partition_by), *(schema[name] for name in partition_by)]
    return Table(t.StructType(ordered), layout, format, folder, managed=location is None)


def _checked_schema(columns: Sequence[t.StructField]) -> t.StructType:
    """A nullable schema of `columns`. Raises for a name or a type that a table cannot have."""
    schema = t.StructType(columns).toNullable()
    check_names(schema)
    for field in schema:
        bounded = any(isinstance(part, t.CharType | t.VarcharType) for part in types_in(field.dataType))
        if bounded and not isinstance(field.dataType, t.VarcharType):
            raise unsupported(f"a table's column of the type {t.sql_name(field.dataType)}", "Use STRING.")
    return schema


def _resolve_columns(schema: t.StructType, names: Sequence[str]) -> tuple[str, ...]:
    """`names` as the schema spells them. Raises for one that it lacks."""
    spelt = {name.lower(): name for name in schema.names}
    for name in names:
        if name.lower() not in spelt:
            raise AnalysisException(f"`{name}` is not among {', '.join(schema.names)}.", "COLUMN_NOT_DEFINED_IN_TABLE")
    return tuple(spelt[name.lower()] for name in names)


def require_vacant(catalog: SessionCatalog, resolved: ResolvedName, table: Table, *, for_rows: bool) -> None:
    """Raise if a new table would take over existing files that it may later delete or overwrite."""
    if storage.is_vacant(table.folder):
        return
    if table.managed:
        why = "" if catalog.metastore.persistent else " Only with enableHiveSupport() are tables known to later runs."
        name = ".".join(resolved.key)
        raise AnalysisException(
            f"{table.folder} holds files of no known table, perhaps from an earlier run.{why} Attach them with "
            f"spark.catalog.createTable({name!r}, {str(table.folder)!r}, {table.format!r}), or delete the folder.",
            "LOCATION_ALREADY_EXISTS",
        )
    if for_rows:
        raise AnalysisException(
            f'{table.folder} is not empty. Create the table without a query, or write with mode("overwrite").',
            "_LEGACY_ERROR_TEMP_1241",
        )


def create_with_rows(
    catalog: SessionCatalog, resolved: ResolvedName, table: Table, rows: Relation, removal: Removal | None = None
) -> None:
    """Bind a locked name to a new table, and replace all that its folder holds with `rows`."""

    def committing(intent: Intent) -> AbstractContextManager[None]:
        return catalog.metastore.changing({resolved.key: replace(intent, removal=removal)})

    ordered = rows.keeping([rows.positions_of(name)[0] for name in table.schema.names])
    if not table.managed:
        table = replace(table, partitions=storage.partitions_on_disk(table))
    options = {"partitionoverwritemode": "static"} if table.managed else {}
    # A process that does not share the catalog may make the folder meanwhile, and must not lose its files.
    mode = Mode.ERROR if table.managed and not table.folder.exists() else Mode.OVERWRITE
    table_writes.write(catalog.engine, table, ordered.plan, mode, committing, options)
    refresh.after_change(catalog, resolved)


def drop(catalog: SessionCatalog, command: c.Drop) -> None:
    """DROP TABLE and DROP VIEW."""
    with catalog.locked(catalog.find(command.name)) as resolved:
        if not resolved.entry and command.if_exists:
            return
        if isinstance(resolved.existing(), Table) and command.is_view:
            raise AnalysisException(f"{resolved} is a table. Use DROP TABLE.", "WRONG_COMMAND_FOR_OBJECT_TYPE")
        _remove(catalog, resolved)


def _remove(catalog: SessionCatalog, resolved: ResolvedName) -> None:
    """Unbind a locked name. A table's cached frames are dropped, and a managed table's files are deleted."""
    table, engine = resolved.entry, catalog.engine
    if not isinstance(table, Table):
        catalog.put(resolved, None)
        return
    engine.drop_hints(plan for plan in engine.hints if table.listing.is_read_by(plan))
    catalog.metastore.change(resolved.key, Intent(None, removal=Removal.of(table.folder) if table.managed else None))
    catalog.metastore.forget(table)


def rename(catalog: SessionCatalog, command: c.Rename) -> None:
    """ALTER TABLE ... RENAME TO, and the same for a view."""
    old = catalog.find(command.name)
    old.existing()
    if len(command.to) > 1 and catalog.database_name(command.to[:-1]) != old.database:
        raise AnalysisException(f"{old} cannot move to another database.", "_LEGACY_ERROR_TEMP_1073")
    new = replace(old, name=command.to[-1].lower() if old.temporary else plain_name(command.to[-1].lower()))
    if old.temporary:
        catalog.reload(new).require_free()
        catalog.put(new, old.entry)
        catalog.put(old, None)
        return
    with catalog.metastore.locked(old.key, new.key):
        entry = catalog.reload(old).existing()
        catalog.reload(new).require_free()
        if isinstance(entry, Table) and entry.managed:
            _move(catalog, entry, old, new)
        else:
            catalog.metastore.put({old.key: None, new.key: entry})


def _move(catalog: SessionCatalog, table: Table, old: ResolvedName, new: ResolvedName) -> None:
    """Rename a managed table, and its folder with it."""
    moved = replace(table, folder=table.folder.with_name(new.name), identity=uuid.uuid4().hex)
    require_vacant(catalog, new, moved, for_rows=True)
    table.folder.mkdir(parents=True, exist_ok=True)
    if moved.folder.exists():
        shutil.rmtree(moved.folder)  # it is vacant, and its presence would be mistaken for a finished rename
    # Each name has its own sign, since a process that recovers one name does not lock the other.
    intents = {
        old.key: Intent(None, Sign(table.folder, Path(), present=False)),
        new.key: Intent(moved, Sign(moved.folder, Path(), present=True)),
    }
    with catalog.metastore.changing(intents):
        table.folder.rename(moved.folder)
    catalog.metastore.forget(table)


def add_columns(catalog: SessionCatalog, command: c.AddColumns) -> None:
    """ALTER TABLE ... ADD COLUMNS. They go before the partition columns."""
    with catalog.locked(catalog.find(command.name)) as resolved:
        table = resolved.table()
        fields, at = table.schema.fields, len(table.schema) - len(table.layout.partition_by)
        wider = replace(table, schema=_checked_schema([*fields[:at], *command.columns, *fields[at:]]))
        storage.scan(catalog.describe, wider)  # refuses a type that the format cannot hold
        catalog.put(resolved, wider)


def set_properties(catalog: SessionCatalog, command: c.SetProperties) -> None:
    """ALTER TABLE ... SET TBLPROPERTIES or UNSET TBLPROPERTIES, and the same for a view."""
    with catalog.locked(catalog.find(command.name)) as resolved:
        entry = resolved.existing()
        given = {**entry.properties, **command.properties}
        properties = {key: value for key, value in given.items() if value is not None}
        if isinstance(entry, Table):
            catalog.put(resolved, replace(entry, layout=replace(entry.layout, properties=properties)))
        else:
            catalog.put(resolved, replace(entry, properties=properties))
