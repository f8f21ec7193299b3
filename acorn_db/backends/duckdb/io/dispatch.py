"""Describes, reads and writes files, by handing each format's own work to its module."""

from __future__ import annotations

import importlib
from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby
from typing import TYPE_CHECKING, cast

from acorn_db.backends.duckdb.io.protocol import Format, Read, Settings
from acorn_db.backends.duckdb.io.write import write_folder
from acorn_db.datatypes.classes import StructType
from acorn_db.errors import AnalysisException, unsupported
from acorn_db.ir.expr import EvalMode
from acorn_db.ir.plan import Numbered, Scan
from acorn_db.sources.files import action_settings, listing, option_tables, partitions, schemas
from acorn_db.sources.files.data_file import DataFile, missing_file
from acorn_db.sources.files.options import Options
from acorn_db.sources.files.source import FileSource, checked_format, file_source_of, keyed
from acorn_db.sources.files.write.target import Target
from acorn_db.sqlgen.duckdb import literal

if TYPE_CHECKING:
    from acorn_db.backends.duckdb.connection import Connection

_MODULES = {
    "parquet": "acorn_db.backends.duckdb.io.parquet",
    "csv": "acorn_db.backends.duckdb.io.csv.scan",
    "json": "acorn_db.backends.duckdb.io.json.scan",
    "text": "acorn_db.backends.duckdb.io.text",
    "orc": "acorn_db.backends.duckdb.io.orc",
}
"""The module of each format, which is imported when it is first used."""
_BITS_FOR_ROW = 36


def describe(
    connection: Connection,
    format: str,
    paths: Sequence[str],
    schema: StructType | None,
    options: Mapping[str, str],
    eval_mode: EvalMode,
) -> Scan:
    """List the files and return a scan of them. Their schema is inferred unless one is given."""
    reader, given = _format(format), Options(options)
    option_tables.READING[format.lower()].check(given)
    _check_file_system(paths, given)
    zone = given.text("timeZone", default=eval_mode.zone)
    partition_schema, found = partitions.discover(listing.list_roots(paths, given), schema, given, zone)
    files = listing.filter_by_options(found, given, zone)
    if schema is not None:
        schemas.check_names(schema)
        in_folders = {name.lower() for name in partition_schema.names}
        schema = StructType(field for field in schema if field.name.lower() not in in_folders)
    settings = {**reader.read_settings(given, zone), **action_settings.fixed_by(given)}
    for name in ("ignoreCorruptFiles", "ignoreMissingFiles"):
        if given.flag(name, f"spark.sql.files.{name}"):
            settings[name] = True
    schema = reader.describe(
        connection, [local for local, _ in _present_files(files, settings)], schema, given, settings
    )
    if schema is None:
        raise AnalysisException(
            f"There is no {format} file to take a schema from in {', '.join(paths) or 'no path'}. Files whose names"
            " begin with _ or . are hidden, and plain subfolders need the option recursiveFileLookup.",
            "UNABLE_TO_INFER_SCHEMA",
        )
    schemas.check_names(schema)
    schemas.check_names(partition_schema)
    scan = Scan(FileSource(format.lower(), keyed(files), schema.toNullable(), partition_schema))
    return action_settings.with_settings(scan, settings)


def _validated_fields(scan: Scan, settings: Settings) -> list[str]:
    """Return the names of the fields that can make a record malformed. Raise if only the corrupt column is read."""
    names = [
        name
        for at, name in enumerate(scan.schema.names)
        if scan.validated_columns is None or scan.validated_columns >> at & 1
    ]
    if scan.validated_columns is not None and names == [action_settings.corrupt_column(settings)]:
        raise AnalysisException(
            f"A record is corrupt only for the columns that are read, and this query reads none but `{names[0]}`."
            " Call cache() on the frame first. If it has no other column, see the warning about the file.",
            "UNSUPPORTED_FEATURE.QUERY_ONLY_CORRUPT_RECORD_COLUMN",
        )
    return names


def scan_sql(connection: Connection, scan: Scan, *, in_order: bool, numbered: bool) -> str:
    """Return a subquery with the columns c0..cn, for the files as they are now.

    With `in_order`, the files are read in the order of their list. `numbered` adds a column that rises in that order.
    """
    source = file_source_of(scan)
    settings = dict(source.options)
    settings["validated"] = _validated_fields(scan, settings)
    present = _present_files(source.files, settings)
    files = [local for local, _ in present if local.size]
    partition_of = {local.path: file.partition for local, file in present}

    reads = list(_format(source.format).read(connection, files, scan.schema, settings))
    if in_order and len(reads) > 1:
        runs = _consecutive(files, reads)
        reads = [read for run in runs for read in _format(source.format).read(connection, run, scan.schema, settings)]
    knows_positions = all(read.row_in_file for read in reads)

    def select(read: Read, files_before: int) -> str:
        columns = list(read.columns)
        for position, field in enumerate(scan.partitions):
            values = [literal(partition_of[file.path][position], field.dataType) for file in read.files]
            varies = len(set(values)) > 1
            columns.append(f"[{', '.join(values)}][CAST(file_index AS BIGINT) + 1]" if varies else values[0])
        if numbered and knows_positions:
            # With one file the bare position is used: it has statistics, which let DuckDB sort it in fewer bytes.
            file = f"((CAST(file_index AS BIGINT) + {files_before}) << {_BITS_FOR_ROW}) + "
            columns.append(f"{file if len(files) > 1 else ''}{read.row_in_file}")
        return f"{_select_list(columns)} FROM {read.source}"

    if not reads:
        empty = Numbered(scan) if numbered else scan
        return f"(SELECT {_select_list([literal(None, column.type) for column in empty.columns])} WHERE false)"
    rows = _union(list(map(select, reads, accumulate((len(read.files) for read in reads), initial=0))))
    if numbered and not knows_positions:
        return f"(SELECT *, row_number() OVER () AS c{len(scan.columns)} FROM {rows})"
    return rows


def _consecutive(files: Sequence[listing.LocalFile], reads: Sequence[Read]) -> list[list[listing.LocalFile]]:
    """Split `files`, in order, into runs that each belong to one of `reads`."""
    read_of = {file: number for number, read in enumerate(reads) for file in read.files}
    return [list(run) for _, run in groupby(files, read_of.get)]


def _union(selects: Sequence[str]) -> str:
    if len(selects) == 1:
        return f"(SELECT {selects[0]})"
    # DuckDB computes a union's first column even if none is used, and a file may be unable to give it.
    union = " UNION ALL ".join(f"SELECT true AS spare, {select}" for select in selects)
    return f"(SELECT * EXCLUDE (spare) FROM ({union}))"


def write(connection: Connection, query_sql: str, target: Target) -> None:
    """Write the rows of a query with the columns c0..cn."""
    writer, options = _format(target.format), Options(target.options)
    option_tables.WRITING[target.format.lower()].check(options)
    _check_file_system([target.path], options)
    write_folder(connection, writer, query_sql, target)


def _check_file_system(paths: Sequence[str], options: Options) -> None:
    """Raise if a path has no scheme and Hadoop's default file system is not this machine's."""
    if all(map(listing.scheme_of, paths)):
        return
    for name in (*option_tables.spellings("fs.defaultFS"), *option_tables.spellings("fs.default.name")):
        if listing.scheme_of(options.text(name, default="")) not in (None, "file"):
            raise unsupported(f"a path without a scheme while {name} is set", "Begin the path with file: or s3a:.")


def _format(name: str) -> Format:
    return cast(Format, importlib.import_module(_MODULES[checked_format(name)]))


def _present_files(files: Sequence[DataFile], settings: Settings) -> list[tuple[listing.LocalFile, DataFile]]:
    """Return the files that are still there, each paired with the local file to read for it."""
    present = []
    for local, file in zip(listing.local_files(files), files, strict=True):
        if local is not None:
            present.append((local, file))
        elif not settings.get("ignoreMissingFiles"):
            raise missing_file(file.path)
    return present


def _select_list(columns: Sequence[str]) -> str:
    """Return a select list that names the columns c0..cn."""
    return ", ".join(f"{column} AS c{position}" for position, column in enumerate(columns)) or "NULL AS nothing"
