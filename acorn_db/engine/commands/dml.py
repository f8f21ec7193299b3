"""Changes the rows of a table: INSERT, `saveAsTable`, TRUNCATE, and what is done to partitions."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from acorn_db.analyzer import store_assignment
from acorn_db.analyzer.projection import Projection
from acorn_db.analyzer.relation import Relation
from acorn_db.analyzer.scope import Context
from acorn_db.catalog import storage
from acorn_db.catalog.entries import Table, View, located
from acorn_db.catalog.intents import Intent, Removal
from acorn_db.catalog.namespace import Namespace, Place
from acorn_db.datatypes import classes as t
from acorn_db.engine.commands import ddl, refresh, views
from acorn_db.errors import AnalysisException, unsupported
from acorn_db.ir import unresolved as s
from acorn_db.ir.plan import ONE_ROW
from acorn_db.parser import commands as c
from acorn_db.sources.files.partitions import NULL_FOLDER, folder_name
from acorn_db.sources.files.write.target import Mode


def insert(names: Namespace, context: Context, command: c.Insert) -> None:
    place = names.find(command.name)
    if isinstance(place.entry, View) and place.entry.origin:
        _insert_into_files(names, context, command, place, place.entry)
        return
    place.table()
    rows = context.analyse(context, command.query)
    with names.holding(place) as place:
        _insert(names, context, command, place.table(), rows, _committing(names, place))
        names.refresh(place)


def _committing(names: Namespace, place: Place) -> Callable[[Intent], AbstractContextManager[None]]:
    return lambda intent: names.metastore.changing({place.key: intent})


def _insert_into_files(names: Namespace, context: Context, command: c.Insert, place: Place, view: View) -> None:
    """Write to the folder of a view that was made with USING. The catalog has nothing to record."""
    assert view.origin is not None and isinstance(view.source, Relation)
    (scan,) = view.source.plan.scans
    options = {key.lower(): value for key, value in view.origin.options.items()}
    folder = located(options.pop("path"), Path.cwd())
    if not folder.is_dir():
        raise unsupported("INSERT into a view of anything but one local folder", "Write to the path instead.")
    rows = context.analyse(context, command.query)
    read = (Path(file.path) for source in rows.plan.scans for file in source.files.value)
    if command.overwrite and any(path.is_relative_to(folder) for path in read):
        raise AnalysisException(
            f"{folder} cannot be overwritten by a query that reads it. Call checkpoint() on the frame first.",
            "UNSUPPORTED_OVERWRITE.PATH",
        )
    layout = c.Layout(options=options, partition_by=tuple(scan.partitions.names))
    _insert(names, context, command, Table(view.schema, layout, scan.format, folder, managed=False), rows, nullcontext)
    refresh.refresh_path(names, str(folder))
    names.put(place, views.file_view(names, replace(view.origin, columns=tuple(view.schema))))


def _insert(
    names: Namespace,
    context: Context,
    command: c.Insert,
    table: Table,
    rows: Relation,
    committing: Callable[[Intent], AbstractContextManager[object]],
) -> None:
    by, levels = table.layout.partition_by, _levels(names, context, table, command.partition)
    if levels.keys() != set(range(len(levels))):
        raise AnalysisException(
            f"The partition columns with a value must come first among {', '.join(by)}.", "_LEGACY_ERROR_TEMP_1147"
        )
    if command.overwrite and not (len(levels) < len(by) and storage.is_dynamic(names.session, table.layout.options)):
        _refuse_own_rows(table, rows)
    fields = [field for field in table.schema if field.name not in by[: len(levels)]]
    plan = store_assignment.assigned(
        context, rows, fields, rows.names if command.by_name else command.columns, command.by_name
    )
    partition = Path(*(levels[level] for level in sorted(levels)))
    mode = Mode.OVERWRITE if command.overwrite else Mode.APPEND
    storage.write(names.session, table, plan, mode, committing, {}, partition)


def _refuse_own_rows(table: Table, rows: Relation) -> None:
    if table.listing.is_read_by(rows.plan):
        raise AnalysisException(
            "A table cannot be overwritten by a query that reads it. Call checkpoint() on the frame first.",
            "UNSUPPORTED_OVERWRITE.TABLE",
        )


def save(names: Namespace, name: c.Name, rows: Relation, layout: c.Layout, mode: Mode) -> None:
    """`saveAsTable`. An old table stays whole until the new rows have all been written."""
    with names.holding(names.permanent(name)) as place:
        if place.entry is None and mode is not Mode.OVERWRITE:
            ddl.create_at(names, place, c.CreateTable(name, layout), rows)
        elif mode is Mode.OVERWRITE:
            _overwrite(names, place, rows, layout)
        elif mode is Mode.APPEND:
            _append(names, place, rows, layout)
        elif mode is Mode.ERROR:
            place.require_free()


def _overwrite(names: Namespace, place: Place, rows: Relation, layout: c.Layout) -> None:
    old = place.table() if place.entry else None
    new, removal = ddl.defined(names, place, layout, rows.schema.fields), None
    if old:
        _refuse_own_rows(old, rows)
        new = replace(new, identity=old.identity)
        if old.managed and not new.folder.is_relative_to(old.folder):
            removal = Removal.of(old.folder)
    if new.managed and not (old and old.folder == new.folder):
        ddl.require_vacant(names, place, new, for_rows=True)
    ddl.fill(names, place, new, rows, removal)


def _append(names: Namespace, place: Place, rows: Relation, layout: c.Layout) -> None:
    def refuse(what: str, theirs: object, number: int) -> AnalysisException:
        return AnalysisException(f"To append, give the table's {what}: {theirs}.", f"_LEGACY_ERROR_TEMP_{number}")

    table = place.table()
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
    plan = store_assignment.assigned(names.session._context, ordered, table.schema.fields)
    storage.write(names.session, table, plan, Mode.APPEND, _committing(names, place), options)
    names.refresh(place)


def truncate(names: Namespace, context: Context, command: c.Truncate) -> None:
    with names.holding(names.find(command.name)) as place:
        table = place.table()
        if not table.managed:
            raise AnalysisException(f"The files of {place} are not the catalog's.", "CANNOT_TRUNCATE_EXTERNAL_TABLE")
        partitioned = command.partition or table.layout.partition_by
        folders = partitions(names, context, table, command.partition) if partitioned else [Path()]
        if not folders and len(command.partition) == len(table.layout.partition_by):
            raise AnalysisException(f"{place} has no such partition.", "PARTITIONS_NOT_FOUND")
        files = [file.relative_to(table.folder) for at in folders for file in storage.files_in(table.folder / at)]
        names.metastore.change(place.key, Intent(table, removal=Removal(table.folder, tuple(files))))
        names.refresh(place)


def add_partitions(names: Namespace, context: Context, command: c.AddPartitions) -> None:
    with names.holding(names.find(command.name)) as place:
        table, folders = place.table(), set()
        for spec in command.partitions:
            known = partitions(names, context, table, spec)
            levels = _levels(names, context, table, spec)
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
        names.put(place, replace(table, partitions=table.partitions | folders))
        names.refresh(place)


def drop_partitions(names: Namespace, context: Context, command: c.DropPartitions) -> None:
    with names.holding(names.find(command.name)) as place:
        table = place.table()
        chosen = [partitions(names, context, table, spec) for spec in command.partitions]
        if not all(chosen) and not command.if_exists:
            raise AnalysisException("The table has no such partition. Say IF EXISTS.", "PARTITIONS_NOT_FOUND")
        folders = {folder for group in chosen for folder in group}
        removal = Removal(table.folder, tuple(sorted(folders))) if table.managed else None
        names.metastore.change(place.key, Intent(replace(table, partitions=table.partitions - folders), None, removal))
        names.refresh(place)


def recover_partitions(names: Namespace, command: c.RecoverPartitions) -> None:
    with names.holding(names.find(command.name)) as place:
        table = place.table()
        if not table.layout.partition_by:
            raise AnalysisException("The table has no partition columns.", "NOT_A_PARTITIONED_TABLE")
        names.put(place, replace(table, partitions=table.partitions | storage.partitions_on_disk(table)))
        names.refresh(place)


def partitions(names: Namespace, context: Context, table: Table, spec: c.PartitionSpec) -> list[Path]:
    """The folders of the partitions that have the values in `spec`."""
    if not table.layout.partition_by:
        raise AnalysisException(
            "The table has no partition columns.", "INVALID_PARTITION_OPERATION.PARTITION_SCHEMA_IS_EMPTY"
        )
    if any(value is None for _, value in spec):
        raise AnalysisException("Give each column of PARTITION a value.", "INVALID_SQL_SYNTAX.EMPTY_PARTITION_VALUE")
    wanted = {level: name.partition("=")[2] for level, name in _levels(names, context, table, spec).items()}
    return [
        path
        for path in sorted(table.partitions)
        if all(path.parts[level].partition("=")[2] == text for level, text in wanted.items())
    ]


def _levels(names: Namespace, context: Context, table: Table, spec: c.PartitionSpec) -> dict[int, str]:
    """The name of the folder at each level for which `spec` has a value."""
    by = table.layout.partition_by
    known, values = [name.lower() for name in by], {}
    for name, value in spec:
        if name.lower() not in known:
            raise AnalysisException(f"`{name}` is no partition column of the table.", "PARTITIONS_NOT_FOUND")
        if value is not None:
            level = known.index(name.lower())
            values[level] = s.CastTo(s.CastTo(value, table.schema[by[level]].dataType), t.STRING)
    if not values:
        return {}
    (texts,) = names.session._frame(Projection(Relation(ONE_ROW, ()), [*values.values()]).resolve(context)).collect()
    if "" in tuple(texts):
        raise AnalysisException("A value in PARTITION cannot be empty text.", "INVALID_PARTITION_SPEC")
    return {level: folder_name(by[level], text or NULL_FOLDER) for level, text in zip(values, texts, strict=True)}
