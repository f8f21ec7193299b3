"""The files of a table."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from acorn_db.analyzer.relation import Relation
from acorn_db.catalog.entries import Table
from acorn_db.catalog.intents import Intent, Sign
from acorn_db.datatypes import classes as t
from acorn_db.ir.plan import Plan, Scan, project
from acorn_db.sources.files.listing import list_roots, without_glob
from acorn_db.sources.files.options import Options
from acorn_db.sources.files.partitions import folder_name
from acorn_db.sources.files.scratch import is_scratch
from acorn_db.sources.files.write import staging
from acorn_db.sources.files.write.target import Mode, Target

if TYPE_CHECKING:
    from acorn_db.sql.session import SparkSession

_OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"


def scan(session: SparkSession, table: Table) -> Scan:
    """List the table's files."""
    schema, options = stored_schema(table), dict(table.layout.options)
    data = t.StructType(schema.fields[: len(schema) - len(table.layout.partition_by)])
    folders = [table.folder / path for path in sorted(table.partitions)] if data != schema else [table.folder]
    folders = list(filter(files_in, folders))
    if folders and data != schema:
        options["basepath"] = str(table.folder)
    found = describe(session, table.format, folders, schema if folders else data, options)
    if not found.files.value:
        return found.replace(schema=data, partitions=t.StructType(schema.fields[len(data) :]))
    return found


def relation(table: Table, scan: Scan) -> Relation:
    """The table's columns, in their order, from a scan of its files."""
    positions = {field.name.lower(): at for at, field in enumerate([*scan.schema, *scan.partitions])}
    columns = [scan.columns[positions[name.lower()]] for name in table.schema.names]
    return Relation.of(project(scan, columns), table.schema)


def describe(
    session: SparkSession, format: str, folders: Sequence[Path], schema: t.StructType | None, options: Mapping[str, str]
) -> Scan:
    return session._engine.describe(
        format, [without_glob(str(folder)) for folder in folders], schema, _with_settings(session, options)
    )


def write(
    session: SparkSession,
    table: Table,
    rows: Plan,
    mode: Mode,
    committing: Callable[[Intent], AbstractContextManager[object]],
    options: Mapping[str, str],
    partition: Path = Path(),
) -> None:
    """Write to the table, or to a `partition` of it, whose columns `rows` then lacks.

    Once the new files are whole, `committing` is given what the table will be, and is open while they move in.
    """
    fixed, by = len(partition.parts), table.layout.partition_by
    schema = t.StructType(field for field in stored_schema(table) if field.name not in by[:fixed])
    folder, engine = table.folder / partition, session._engine
    options = _with_settings(session, {**table.layout.options, **options})
    target = Target(table.format, str(folder), mode, schema, by[fixed:], options, engine.eval_mode, rows.ordered)
    replaces_all = mode is Mode.OVERWRITE and not (by[fixed:] and is_dynamic(session, options))
    staging.is_wanted(target)
    with ExitStack() as commit, staging.staged(target) as (new, scratch):
        # The engine writes to one side, since the names of the files must be recorded before they arrive.
        engine.write(rows, replace(target, path=str(scratch / "table"), mode=Mode.ERROR))
        for written in (scratch / "table").iterdir():
            if written.name != "_SUCCESS":
                written.rename(new / written.name)
        arrivals = [file.relative_to(new) for file in files_in(new)]
        if by:
            kept = {path for path in table.partitions if not (replaces_all and path.is_relative_to(partition))}
            table = replace(table, partitions=frozenset(kept | {partition / file.parent for file in arrivals}))
        commit.enter_context(committing(Intent(table, _sign(folder, arrivals, replaces_all))))


def _sign(folder: Path, arrivals: Sequence[Path], replaces_all: bool) -> Sign | None:
    """A write is all or nothing, and a file's name is never used again, so one file tells whether it was made."""
    if arrivals:
        return Sign(folder, arrivals[0], present=True)
    if replaces_all and (old := files_in(folder)):
        return Sign(folder, old[0].relative_to(folder), present=False)
    return None


def is_dynamic(session: SparkSession, options: Mapping[str, str]) -> bool:
    """Whether an overwrite replaces only the partitions that it has rows for."""
    mode = options.get("partitionoverwritemode", session._engine.settings.choice(_OVERWRITE_MODE))
    return mode.lower() == "dynamic"


def partitions_on_disk(table: Table) -> frozenset[Path]:
    if not table.layout.partition_by:
        return frozenset()
    wanted = [folder_name(name, "").lower() for name in table.layout.partition_by]
    folders = {file.parent.relative_to(table.folder) for file in files_in(table.folder)}
    return frozenset(at for at in folders if [part.partition("=")[0].lower() + "=" for part in at.parts] == wanted)


def stored_schema(table: Table) -> t.StructType:
    """The columns as files hold them: any may be NULL, and text has no bound."""
    return t.StructType(
        t.StructField(f.name, t.STRING if isinstance(f.dataType, t.VarcharType) else f.dataType) for f in table.schema
    )


def files_in(folder: Path) -> list[Path]:
    """The data files at or below a folder, which need not exist."""
    return (
        [Path(file) for root in list_roots([without_glob(str(folder))], Options({})) for file in root.files]
        if folder.exists()
        else []
    )


def is_vacant(folder: Path) -> bool:
    """Whether nothing is there but, at most, the working folders of writes."""
    if not folder.is_dir():
        return not folder.exists()
    return all(is_scratch(entry.name) for entry in folder.iterdir())


def _with_settings(session: SparkSession, options: Mapping[str, str]) -> dict[str, str]:
    return session.read._take(options)._all_options()
