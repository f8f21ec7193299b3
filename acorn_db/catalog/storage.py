"""Finds the files of a table, and reads them as the table's columns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from acorn_db.analyzer.relation import Relation
from acorn_db.catalog.entries import Table
from acorn_db.datatypes import classes as t
from acorn_db.ir.plan import Scan, project
from acorn_db.sources.files.listing import list_roots, without_glob
from acorn_db.sources.files.options import Options
from acorn_db.sources.files.partitions import folder_name
from acorn_db.sources.files.scratch import is_scratch
from acorn_db.sources.files.source import file_source_of

DescribeFolders: TypeAlias = Callable[[str, Sequence[Path], t.StructType | None, Mapping[str, str]], Scan]
"""Lists the files in some folders, given their format, their schema if it is known, and the reader's options."""


def scan(describe: DescribeFolders, table: Table) -> Scan:
    """List the table's files, and return a scan of them."""
    schema, options = stored_schema(table), dict(table.layout.options)
    data = t.StructType(schema.fields[: len(schema) - len(table.layout.partition_by)])
    folders = [table.folder / path for path in sorted(table.partitions)] if data != schema else [table.folder]
    folders = list(filter(files_in, folders))
    if folders and data != schema:
        options["basepath"] = str(table.folder)
    found = describe(table.format, folders, schema if folders else data, options)
    source = file_source_of(found)
    if not source.files:
        return found.replace(source=replace(source, schema=data, partitions=t.StructType(schema.fields[len(data) :])))
    return found


def relation(table: Table, scan: Scan) -> Relation:
    """The table's columns in their declared order, selected from `scan`."""
    positions = {field.name.lower(): at for at, field in enumerate([*scan.schema, *scan.partitions])}
    columns = [scan.columns[positions[name.lower()]] for name in table.schema.names]
    return Relation.of(project(scan, columns), table.schema)


def partitions_on_disk(table: Table) -> frozenset[Path]:
    """The table's partition folders that hold files, whether or not the catalog knows them."""
    if not table.layout.partition_by:
        return frozenset()
    wanted = [folder_name(name, "").lower() for name in table.layout.partition_by]
    folders = {file.parent.relative_to(table.folder) for file in files_in(table.folder)}
    return frozenset(at for at in folders if [part.partition("=")[0].lower() + "=" for part in at.parts] == wanted)


def stored_schema(table: Table) -> t.StructType:
    """The table's schema as its files hold it: every column is nullable, and VARCHAR is STRING."""
    return t.StructType(
        t.StructField(f.name, t.STRING if isinstance(f.dataType, t.VarcharType) else f.dataType) for f in table.schema
    )


def files_in(folder: Path) -> list[Path]:
    """The data files at or below a folder, which need not exist."""
    if not folder.exists():
        return []
    return [Path(file) for root in list_roots([without_glob(str(folder))], Options({})) for file in root.files]


def is_vacant(folder: Path) -> bool:
    """Whether `folder` is missing, or holds nothing but the scratch folders of writes."""
    if not folder.is_dir():
        return not folder.exists()
    return all(is_scratch(entry.name) for entry in folder.iterdir())
