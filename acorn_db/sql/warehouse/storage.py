"""The files of a table."""

from __future__ import annotations

import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from acorn_db.analyzer.relation import Relation
from acorn_db.backends.files.listing import list_roots
from acorn_db.backends.files.options import Options
from acorn_db.backends.files.partitions import folder_name
from acorn_db.backends.files.target import Mode, Target
from acorn_db.ir import types as t
from acorn_db.ir.plan import Plan, Scan, project
from acorn_db.sql.warehouse.metastore import Table

if TYPE_CHECKING:
    from acorn_db.sql.session import SparkSession


def read(session: SparkSession, table: Table) -> Relation:
    """List the files again. Frames that were made from the table earlier read this list from now on."""
    schema, options = stored_schema(table), dict(table.layout.options)
    data = t.StructType(schema.fields[: len(schema) - len(table.layout.partition_by)])
    folders = [table.folder / path for path in sorted(table.partitions)] if data != schema else [table.folder]
    folders = list(filter(files_in, folders))
    if folders and data != schema:
        options["basepath"] = str(table.folder)
    scan = describe(session, table.format, folders, schema if folders else data, options)
    if not scan.files.value:
        scan = scan.but(schema=data, partitions=t.StructType(schema.fields[len(data) :]))
    scan = table.listing.update(scan)
    positions = {field.name.lower(): at for at, field in enumerate([*scan.schema, *scan.partitions])}
    return Relation.of(project(scan, [scan.columns[positions[name.lower()]] for name in schema.names]), table.schema)


def describe(
    session: SparkSession, format: str, folders: Sequence[Path], schema: t.StructType | None, options: Mapping[str, str]
) -> Scan:
    return session._engine.describe(format, list(map(_no_glob, folders)), schema, _with_settings(session, options))


def write(
    session: SparkSession, table: Table, rows: Plan, mode: Mode, options: Mapping[str, str], partition: Path = Path()
) -> None:
    """Write to the table, or to a `partition` of it, whose columns `rows` then lacks."""
    fixed, schema = len(partition.parts), stored_schema(table)
    by = table.layout.partition_by
    schema = t.StructType(field for field in schema if field.name not in by[:fixed])
    folder, engine = table.folder / partition, session._engine
    options = _with_settings(session, {**table.layout.options, **options})
    before = set(files_in(folder))
    engine.write(
        rows, Target(table.format, str(folder), mode, schema, by[fixed:], options, engine.dialect, rows.ordered)
    )
    if by:
        written = {file.parent.relative_to(table.folder) for file in files_in(folder) if file not in before}
        table.partitions = written | {path for path in table.partitions if (table.folder / path).is_dir()}
    read(session, table)


def partitions_on_disk(table: Table) -> set[Path]:
    wanted = [folder_name(name, "").lower() for name in table.layout.partition_by]
    folders = {file.parent.relative_to(table.folder) for file in files_in(table.folder)}
    return {path for path in folders if [part.partition("=")[0].lower() + "=" for part in path.parts] == wanted}


def stored_schema(table: Table) -> t.StructType:
    """The columns as files hold them: any may be NULL, and text has no bound."""
    return t.StructType(
        t.StructField(f.name, t.STRING if isinstance(f.dataType, t.VarcharType) else f.dataType) for f in table.schema
    )


def files_in(folder: Path) -> list[Path]:
    """The data files at or below a folder, which need not exist."""
    return (
        [Path(file) for root in list_roots([_no_glob(folder)], Options({})) for file in root.files]
        if folder.exists()
        else []
    )


def delete(path: Path) -> None:
    """A link goes, and what it points to stays."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _with_settings(session: SparkSession, options: Mapping[str, str]) -> dict[str, str]:
    return session.read._take(options)._all_options()


def _no_glob(path: Path) -> str:
    return re.sub(r"[*?\[\]{}\\]", r"\\\g<0>", str(path))
