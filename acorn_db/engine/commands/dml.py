"""Changes the rows of a table: INSERT, `saveAsTable`, TRUNCATE, and adding, dropping or recovering partitions."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from acorn_db.analyzer import store_assignment
from acorn_db.analyzer.relation import Relation
from acorn_db.analyzer.scope import Context
from acorn_db.catalog import storage
from acorn_db.catalog.entries import Table, View, located
from acorn_db.catalog.intents import Intent, Removal
from acorn_db.catalog.namespace import ResolvedName
from acorn_db.datatypes import classes as t
from acorn_db.engine.commands import ddl, refresh, table_writes, views
from acorn_db.engine.commands.session_catalog import SessionCatalog
from acorn_db.errors import AnalysisException, unsupported
from acorn_db.ir import unresolved as s
from acorn_db.parser import commands as c
from acorn_db.sources.files.partitions import NULL_FOLDER, folder_name
from acorn_db.sources.files.source import file_source_of, files_of
from acorn_db.sources.files.write.target import Mode


def insert(catalog: SessionCatalog, context: Context, command: c.Insert) -> None:
    """INSERT INTO and INSERT OVERWRITE."""
    resolved = catalog.find(command.name)
    if isinstance(resolved.entry, View) and resolved.entry.origin:
        _insert_into_files(catalog, context, command, resolved, resolved.entry)
        return
    resolved.table()
    rows = context.analyse(context, command.query)
    with catalog.locked(resolved) as resolved:
        _insert(catalog, context, command, resolved.table(), rows, _committing(catalog, resolved))
        refresh.after_change(catalog, resolved)


def _committing(catalog: SessionCatalog, resolved: ResolvedName) -> Callable[[Intent], AbstractContextManager[None]]:
    """The `committing` argument of `table_writes.write` that records the change in the metastore."""
    return lambda intent: catalog.metastore.changing({resolved.key: intent})


def _insert_into_files(
    catalog: SessionCatalog, context: Context, command: c.Insert, resolved: ResolvedName, view: View
) -> None:
    """Write to the folder of a view that was made with USING. The catalog has nothing to record."""
    assert view.origin is not None and isinstance(view.source, Relation)
    (scan,) = view.source.plan.scans
    options = {key.lower(): value for key, value in view.origin.options.items()}
    folder = located(options.pop("path"), Path.cwd())
    if not folder.is_dir():
        raise unsupported("INSERT into a view of anything but one local folder", "Write to the path instead.")
    rows = context.analyse(context, command.query)
    read = (Path(file.path) for file in files_of(rows.plan.scans))
    if command.overwrite and any(path.is_relative_to(folder) for path in read):
        raise AnalysisException(
            f"{folder} cannot be overwritten by a query that reads it. Call checkpoint() on the frame first.",
            "UNSUPPORTED_OVERWRITE.PATH",
        )
    layout = c.Layout(options=options, partition_by=tuple(scan.partitions.names))
    _insert(
        catalog,
        context,
        command,
        Table(view.schema, layout, file_source_of(scan).format, folder, managed=False),
        rows,
        nullcontext,
    )
    refresh.refresh_path(catalog, str(folder))
    catalog.put(resolved, views.file_view(catalog, replace(view.origin, columns=tuple(view.schema))))


def _insert(
    catalog: SessionCatalog,
    context: Context,
    command: c.Insert,
    table: Table,
    rows: Relation,
    committing: Callable[[Intent], AbstractContextManager[object]],
) -> None:
    """Cast `rows` to the table's columns, and write them to the table or to the partition that `command` names."""
    partition_by, levels = table.layout.partition_by, _partition_folders(catalog, context, table, command.partition)
    if levels.keys() != set(range(len(levels))):
        raise AnalysisException(
            f"The partition columns with a value must come first among {', '.join(partition_by)}.",
            "_LEGACY_ERROR_TEMP_1147",
        )
    if command.overwrite and not (
        len(levels) < len(partition_by) and table_writes.is_dynamic(catalog.engine, table.layout.options)
    ):
        _refuse_self_overwrite(table, rows)
    fields = [field for field in table.schema if field.name not in partition_by[: len(levels)]]
    plan = store_assignment.assigned(
        context, rows, fields, rows.names if command.by_name else command.columns, command.by_name
    )
    partition = Path(*(levels[level] for level in sorted(levels)))
    mode = Mode.OVERWRITE if command.overwrite else Mode.APPEND
    table_writes.write(catalog.engine, table, plan, mode, committing, {}, partition)


def _refuse_self_overwrite(table: Table, rows: Relation) -> None:
    """Raise if `rows` read the table that they are to replace."""
    if table.listing.is_read_by(rows.plan):
        raise AnalysisException(
            "A table cannot be overwritten by a query that reads it. Call checkpoint() on the frame first.",
            "UNSUPPORTED_OVERWRITE.TABLE",
        )


def save(catalog: SessionCatalog, name: c.Name, rows: Relation, layout: c.Layout, mode: Mode) -> None:
    """Run `saveAsTable`. An existing table stays intact until all the new rows have been written."""
    with catalog.locked(catalog.permanent(name)) as resolved:
        if resolved.entry is None and mode is not Mode.OVERWRITE:
            ddl.create_at(catalog, resolved, c.CreateTable(name, layout), rows)
        elif mode is Mode.OVERWRITE:
            _overwrite(catalog, resolved, rows, layout)
        elif mode is Mode.APPEND:
            _append(catalog, resolved, rows, layout)
        elif mode is Mode.ERROR:
            resolved.require_free()


def _overwrite(catalog: SessionCatalog, resolved: ResolvedName, rows: Relation, layout: c.Layout) -> None:
    """Replace a table, including its schema and layout, or create it."""
    old = resolved.table() if resolved.entry else None
    new, removal = ddl.define_table(catalog, resolved, layout, rows.schema.fields), None
    if old:
        _refuse_self_overwrite(old, rows)
        new = replace(new, identity=old.identity)
        if old.managed and not new.folder.is_relative_to(old.folder):
            removal = Removal.of(old.folder)
    if new.managed and not (old and old.folder == new.folder):
        ddl.require_vacant(catalog, resolved, new, for_rows=True)
    ddl.create_with_rows(catalog, resolved, new, rows, removal)


def _append(catalog: SessionCatalog, resolved: ResolvedName, rows: Relation, layout: c.Layout) -> None:
    """Add rows to a table. The writer's format, path, columns, partitions and buckets must match the table's."""

    def refuse(what: str, expected: object, number: int) -> AnalysisException:
        return AnalysisException(f"To append, give the table's {what}: {expected}.", f"_LEGACY_ERROR_TEMP_{number}")

    table = resolved.table()
    options = {key: value for key, value in layout.options.items() if key != "path"}
    if (layout.format or "").lower() != table.format:
        raise refuse("format", table.format, 1159)
    if "path" in layout.options and located(layout.options["path"], table.folder.parent) != table.folder:
        raise refuse("path", table.folder, 1160)
    if len(rows.names) != len(table.schema):
        raise refuse("columns", ", ".join(table.schema.names), 1161)
    if not all(map(rows.positions_of, table.schema.names)):
        raise refuse("columns", ", ".join(table.schema.names), 1162)
    if [name.lower() for name in layout.partition_by] != [name.lower() for name in table.layout.partition_by]:
        raise refuse("partition columns", ", ".join(table.layout.partition_by) or "none", 1163)
    if str(layout.buckets).lower() != str(table.layout.buckets).lower():
        raise refuse("buckets", table.layout.buckets, 1164)
    ordered = rows.keeping([rows.positions_of(name)[0] for name in table.schema.names])
    plan = store_assignment.assigned(catalog.session_context(), ordered, table.schema.fields)
    table_writes.write(catalog.engine, table, plan, Mode.APPEND, _committing(catalog, resolved), options)
    refresh.after_change(catalog, resolved)


def truncate(catalog: SessionCatalog, context: Context, command: c.Truncate) -> None:
    """TRUNCATE TABLE: delete the files of a managed table, or of some of its partitions."""
    with catalog.locked(catalog.find(command.name)) as resolved:
        table = resolved.table()
        if not table.managed:
            raise AnalysisException(f"The files of {resolved} are not the catalog's.", "CANNOT_TRUNCATE_EXTERNAL_TABLE")
        partitioned = command.partition or table.layout.partition_by
        folders = partitions(catalog, context, table, command.partition) if partitioned else [Path()]
        if not folders and len(command.partition) == len(table.layout.partition_by):
            raise AnalysisException(f"{resolved} has no such partition.", "PARTITIONS_NOT_FOUND")
        files = [file.relative_to(table.folder) for at in folders for file in storage.files_in(table.folder / at)]
        catalog.metastore.change(resolved.key, Intent(table, removal=Removal(table.folder, tuple(files))))
        refresh.after_change(catalog, resolved)


def add_partitions(catalog: SessionCatalog, context: Context, command: c.AddPartitions) -> None:
    """ALTER TABLE ... ADD PARTITION."""
    with catalog.locked(catalog.find(command.name)) as resolved:
        table, folders = resolved.table(), set()
        for spec in command.partitions:
            known = partitions(catalog, context, table, spec)
            levels = _partition_folders(catalog, context, table, spec)
            if len(levels) < len(table.layout.partition_by):
                raise AnalysisException(
                    f"Give a value for each of {', '.join(table.layout.partition_by)}.", "INVALID_PARTITION_SPEC"
                )
            if known and not command.if_not_exists:
                raise AnalysisException("The table has that partition. Say IF NOT EXISTS.", "PARTITIONS_ALREADY_EXIST")
            if not known:
                folders.add(Path(*(levels[level] for level in sorted(levels))))
        for folder in folders:
            (table.folder / folder).mkdir(parents=True, exist_ok=True)
        catalog.put(resolved, replace(table, partitions=table.partitions | folders))
        refresh.after_change(catalog, resolved)


def drop_partitions(catalog: SessionCatalog, context: Context, command: c.DropPartitions) -> None:
    """ALTER TABLE ... DROP PARTITION. Their files are deleted if the table is managed."""
    with catalog.locked(catalog.find(command.name)) as resolved:
        table = resolved.table()
        chosen = [partitions(catalog, context, table, spec) for spec in command.partitions]
        if not all(chosen) and not command.if_exists:
            raise AnalysisException("The table has no such partition. Say IF EXISTS.", "PARTITIONS_NOT_FOUND")
        folders = {folder for group in chosen for folder in group}
        removal = Removal(table.folder, tuple(sorted(folders))) if table.managed else None
        catalog.metastore.change(
            resolved.key, Intent(replace(table, partitions=table.partitions - folders), None, removal)
        )
        refresh.after_change(catalog, resolved)


def recover_partitions(catalog: SessionCatalog, command: c.RecoverPartitions) -> None:
    """MSCK REPAIR TABLE and ALTER TABLE ... RECOVER PARTITIONS: add the partitions that are found on disk."""
    with catalog.locked(catalog.find(command.name)) as resolved:
        table = resolved.table()
        if not table.layout.partition_by:
            raise AnalysisException("The table has no partition columns.", "NOT_A_PARTITIONED_TABLE")
        catalog.put(resolved, replace(table, partitions=table.partitions | storage.partitions_on_disk(table)))
        refresh.after_change(catalog, resolved)


def partitions(catalog: SessionCatalog, context: Context, table: Table, spec: c.PartitionSpec) -> list[Path]:
    """The folders of the partitions that have the values in `spec`."""
    if not table.layout.partition_by:
        raise AnalysisException(
            "The table has no partition columns.", "INVALID_PARTITION_OPERATION.PARTITION_SCHEMA_IS_EMPTY"
        )
    if any(value is None for _, value in spec):
        raise AnalysisException("Give each column of PARTITION a value.", "INVALID_SQL_SYNTAX.EMPTY_PARTITION_VALUE")
    wanted = {
        level: name.partition("=")[2] for level, name in _partition_folders(catalog, context, table, spec).items()
    }
    return [
        path
        for path in sorted(table.partitions)
        if all(path.parts[level].partition("=")[2] == text for level, text in wanted.items())
    ]


def _partition_folders(
    catalog: SessionCatalog, context: Context, table: Table, spec: c.PartitionSpec
) -> dict[int, str]:
    """The folder name, such as `day=1`, for each value in `spec`, keyed by the position of its partition column."""
    partition_by = table.layout.partition_by
    known, values = [name.lower() for name in partition_by], {}
    for name, value in spec:
        if name.lower() not in known:
            raise AnalysisException(f"`{name}` is no partition column of the table.", "PARTITIONS_NOT_FOUND")
        if value is not None:
            level = known.index(name.lower())
            values[level] = s.CastTo(s.CastTo(value, table.schema[partition_by[level]].dataType), t.STRING)
    if not values:
        return {}
    texts = catalog.evaluate(context, list(values.values()))
    if "" in texts:
        raise AnalysisException("A value in PARTITION cannot be empty text.", "INVALID_PARTITION_SPEC")
    return {
        level: folder_name(partition_by[level], NULL_FOLDER if text is None else str(text))
        for level, text in zip(values, texts, strict=True)
    }
