"""Creates, alters and drops databases and tables."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from acorn_db.analyzer import commands as c
from acorn_db.analyzer.relation import Relation
from acorn_db.backends.files.partitions import visible
from acorn_db.backends.files.schemas import check_names
from acorn_db.backends.files.target import Mode, Target
from acorn_db.engine.tables import Listing
from acorn_db.errors import AnalysisException, ParseException, unsupported
from acorn_db.functions.nested import parts as types_in
from acorn_db.ir import types as t
from acorn_db.sql.warehouse import storage
from acorn_db.sql.warehouse.metastore import DEFAULT, GLOBAL_TEMP, Database, Table, View, located, plain_name
from acorn_db.sql.warehouse.namespace import Namespace, Place

MAX_BUCKETS = 100_000


def create_database(names: Namespace, command: c.CreateDatabase) -> None:
    name, databases = plain_name(names.database_name(command.name)), names.metastore.databases
    if name == GLOBAL_TEMP:
        raise AnalysisException(f"The name {name} is kept for global temporary views.", "RESERVED_DATABASE_NAME")
    if name not in databases:
        folder = located(f"{name}.db" if command.location is None else command.location, databases[DEFAULT].folder)
        databases[name] = Database(folder, command.comment, command.properties)
    elif not command.if_not_exists:
        raise AnalysisException(f"The database `{name}` exists already. Say IF NOT EXISTS.", "SCHEMA_ALREADY_EXISTS")


def drop_database(names: Namespace, command: c.DropDatabase) -> None:
    name = names.database_name(command.name)
    if name == DEFAULT:
        raise AnalysisException("The default database cannot be dropped.", "UNSUPPORTED_FEATURE.DROP_DATABASE")
    if command.if_exists and name not in names.metastore.databases:
        return
    database = names.metastore.database(name)
    if database.members and not command.cascade:
        raise AnalysisException(f"`{name}` holds {', '.join(database.members)}. Say CASCADE.", "SCHEMA_NOT_EMPTY")
    for member in list(database.members):
        _remove(names, Place(name, member, database.members))
    del names.metastore.databases[name]
    with suppress(OSError):  # what is left in it is not the catalog's to delete
        database.folder.rmdir()


def create_table(names: Namespace, command: c.CreateTable, rows: Relation | None) -> None:
    place = names.permanent(command.name)
    if place.entry and command.if_not_exists:
        return
    place.require_free()
    layout, columns = command.layout, command.columns
    if command.like:
        layout, columns = _like(names.find(command.like).existing(), layout)
    table = defined(names, place, layout, rows.schema.fields if rows else columns)
    require_vacant(table, for_rows=rows is not None)
    if rows:
        fill(names, table, rows)
    else:
        storage.read(names.session, table)  # refuses a format or an option that cannot be read
        if table.managed:
            table.folder.mkdir(parents=True, exist_ok=True)
    place.members[place.name] = table


def _like(model: Table | View, given: c.Layout) -> tuple[c.Layout, tuple[t.StructField, ...]]:
    if isinstance(model, Table):
        layout = replace(model.layout, format=given.format or model.format, comment=None)
        given = replace(layout, location=given.location, properties=given.properties)
    return given, tuple(model.schema)


def defined(names: Namespace, place: Place, layout: c.Layout, columns: Sequence[t.StructField]) -> Table:
    """A table for `place`, checked but not yet kept. Without columns, it takes those of its files."""
    home = names.metastore.database(place.database or "").folder
    options = {key.lower(): value for key, value in layout.options.items()}
    if "path" in options and layout.location is not None:
        raise ParseException("Give a LOCATION or the option path, but not both.", "_LEGACY_ERROR_TEMP_0032")
    location = options.pop("path", layout.location)
    own_folder = home / plain_name(place.name)
    folder = own_folder if location is None else located(location, home)
    format = (layout.format or names.session.read._chosen_format()).lower()
    if not columns:
        if layout.partition_by:
            raise AnalysisException("List the columns, or leave the partitions to be found.", "_LEGACY_ERROR_TEMP_1165")
        scan = storage.describe(names.session, format, [] if location is None else [folder], None, options)
        columns, layout = visible(scan)[1].fields, replace(layout, partition_by=tuple(scan.partitions.names))
    schema = _checked(columns)
    partition_by = _among(schema, layout.partition_by)
    Target(format, str(folder), Mode.ERROR, schema, partition_by, {}, names.session._engine.dialect).partition_columns()
    if buckets := layout.buckets:
        if not 0 < buckets.count <= MAX_BUCKETS:
            raise AnalysisException(f"A table has 1 to {MAX_BUCKETS:,} buckets.", "INVALID_BUCKET_COUNT")
        buckets = c.Buckets(buckets.count, _among(schema, buckets.columns), _among(schema, buckets.sorted_by))
    layout = replace(
        layout,
        options=options,
        partition_by=partition_by,
        buckets=buckets,
        cluster_by=_among(schema, layout.cluster_by),
    )
    ordered = [*(field for field in schema if field.name not in partition_by), *(schema[name] for name in partition_by)]
    return Table(t.StructType(ordered), layout, format, folder, managed=location is None)


def _checked(columns: Sequence[t.StructField]) -> t.StructType:
    schema = t.StructType(columns).toNullable()
    check_names(schema)
    for field in schema:
        bounded = any(isinstance(part, t.CharType | t.VarcharType) for part in types_in(field.dataType))
        if bounded and not isinstance(field.dataType, t.VarcharType):
            raise unsupported(f"a table's column of the type {t.sql_name(field.dataType)}", "Use STRING.")
    return schema


def _among(schema: t.StructType, names: Sequence[str]) -> tuple[str, ...]:
    """`names` as the schema spells them."""
    spelt = {name.lower(): name for name in schema.names}
    for name in names:
        if name.lower() not in spelt:
            raise AnalysisException(f"`{name}` is not among {', '.join(schema.names)}.", "COLUMN_NOT_DEFINED_IN_TABLE")
    return tuple(spelt[name.lower()] for name in names)


def require_vacant(table: Table, *, for_rows: bool) -> None:
    """A new table never takes over files that it would later delete or overwrite."""
    if not table.folder.exists() or (table.folder.is_dir() and not any(table.folder.iterdir())):
        return
    if table.managed:
        raise AnalysisException(
            f"{table.folder} is not empty, perhaps from an earlier run: the catalog is held in memory. "
            "Delete the folder, or name it as the table's LOCATION.",
            "LOCATION_ALREADY_EXISTS",
        )
    if for_rows:
        raise AnalysisException(
            f'{table.folder} is not empty. Create the table without a query, or write with mode("overwrite").',
            "_LEGACY_ERROR_TEMP_1241",
        )


def fill(names: Namespace, table: Table, rows: Relation) -> None:
    """Give a new table its first rows, in place of all that its folder holds."""
    ordered = rows.keeping([rows.positions_of(name)[0] for name in table.schema.names])
    table.partitions = set() if table.managed else storage.partitions_on_disk(table)
    options = {"partitionoverwritemode": "static"} if table.managed else {}
    storage.write(names.session, table, ordered.plan, Mode.OVERWRITE, options)


def drop(names: Namespace, command: c.Drop) -> None:
    place = names.find(command.name)
    if not place.entry and command.if_exists:
        return
    if isinstance(place.existing(), Table) and command.is_view:
        raise AnalysisException(f"{place} is a table. Use DROP TABLE.", "WRONG_COMMAND_FOR_OBJECT_TYPE")
    _remove(names, place)


def _remove(names: Namespace, place: Place) -> None:
    entry, engine = place.existing(), names.session._engine
    if isinstance(entry, Table):
        engine.drop_hints(plan for plan in engine.hints if entry.listing.is_read_by(plan))
        if entry.managed:
            storage.delete(entry.folder)
    del place.members[place.name]


def rename(names: Namespace, command: c.Rename) -> None:
    old = names.find(command.name)
    entry = old.existing()
    if len(command.to) > 1 and names.database_name(command.to[:-1]) != old.database:
        raise AnalysisException(f"{old} cannot move to another database.", "_LEGACY_ERROR_TEMP_1073")
    new = replace(old, name=command.to[-1].lower() if old.temporary else plain_name(command.to[-1].lower()))
    new.require_free()
    if isinstance(entry, Table) and entry.managed:
        moved = replace(entry, folder=entry.folder.with_name(new.name), listing=Listing())
        require_vacant(moved, for_rows=True)
        entry.folder.replace(moved.folder)
        entry = moved
    del old.members[old.name]
    new.members[new.name] = entry


def add_columns(names: Namespace, command: c.AddColumns) -> None:
    table = names.find(command.name).table()
    fields, at = table.schema.fields, len(table.schema) - len(table.layout.partition_by)
    wider = replace(table, schema=_checked([*fields[:at], *command.columns, *fields[at:]]))
    storage.read(names.session, wider)
    table.schema = wider.schema


def set_properties(names: Namespace, command: c.SetProperties) -> None:
    entry = names.find(command.name).existing()
    properties = {key: value for key, value in {**entry.properties, **command.properties}.items() if value is not None}
    if isinstance(entry, Table):
        entry.layout = replace(entry.layout, properties=properties)
    else:
        entry.properties = properties
