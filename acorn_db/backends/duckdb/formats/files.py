"""Describing, reading and writing files of any format."""

from __future__ import annotations

import importlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, cast

from acorn_db.backends.duckdb.formats.format import Format, Read, Settings
from acorn_db.backends.duckdb.formats.writing import write_folder
from acorn_db.backends.files import listing, partitions, schemas
from acorn_db.backends.files.options import Options
from acorn_db.backends.files.target import Target
from acorn_db.errors import AnalysisException, SparkRuntimeException, unsupported
from acorn_db.functions.duckdb_text import literal
from acorn_db.ir.expr import Dialect
from acorn_db.ir.plan import DataFile, Scan
from acorn_db.ir.types import StructType

if TYPE_CHECKING:
    from acorn_db.backends.duckdb.database import Database

FORMATS = ("parquet", "csv", "json", "text", "orc")
"""Each is a module beside this one, imported when it is first used."""


def describe(
    database: Database,
    format: str,
    paths: Sequence[str],
    schema: StructType | None,
    options: Mapping[str, str],
    dialect: Dialect,
) -> Scan:
    """List the files, and infer their schema unless one is given."""
    reader, given = _format(format), Options(options)
    zone = given.text("timeZone", default=dialect.zone)
    partition_schema, found = partitions.discover(listing.list_roots(paths, given), schema, given, zone)
    files = listing.chosen(found, given, zone)
    if schema is not None:
        schemas.check_names(schema)
        in_folders = {name.lower() for name in partition_schema.names}
        schema = StructType(field for field in schema if field.name.lower() not in in_folders)
    settings = dict(reader.read_settings(given, zone))
    for name in ("ignoreCorruptFiles", "ignoreMissingFiles"):
        if given.flag(name, f"spark.sql.files.{name}"):
            settings[name] = True
    schema = reader.describe(database, [stamp for stamp, _ in _stamps(files, settings)], schema, given, settings)
    if schema is None:
        raise AnalysisException(
            f"There is no {format} file to take a schema from in {', '.join(paths) or 'no path'}. Files whose names"
            " begin with _ or . are hidden, and plain subfolders need the option recursiveFileLookup.",
            "UNABLE_TO_INFER_SCHEMA",
        )
    schemas.check_names(schema)
    schemas.check_names(partition_schema)
    kept = tuple(sorted(settings.items()))
    scan = Scan(format.lower(), listing.payload(files), schema.toNullable(), partition_schema, kept)
    return scan.but(judged=(1 << len(schema)) - 1) if _shows_malformed(scan) else scan


def _shows_malformed(scan: Scan) -> bool:
    """Settings hold only what differs from the default, which is to fill a malformed record with NULLs."""
    settings = dict(scan.options)
    return scan.format in ("csv", "json") and ("mode" in settings or _corrupt_column(settings) in scan.schema.names)


def _corrupt_column(settings: Settings) -> str:
    return str(settings.get("corrupt_column", "_corrupt_record"))


def _judged_fields(scan: Scan, settings: Settings) -> list[str]:
    names = [name for at, name in enumerate(scan.schema.names) if scan.judged is None or scan.judged >> at & 1]
    if scan.judged is not None and names == [_corrupt_column(settings)]:
        raise AnalysisException(
            f"A record is corrupt only for the columns that are read, and this query reads none but `{names[0]}`."
            " Call cache() on the frame first. If it has no other column, see the warning about the file.",
            "UNSUPPORTED_FEATURE.QUERY_ONLY_CORRUPT_RECORD_COLUMN",
        )
    return names


def scan_sql(database: Database, scan: Scan) -> str:
    """A subquery with the columns c0..cn, for the files as they are now."""
    settings = dict(scan.options)
    settings["judged"] = _judged_fields(scan, settings)
    present = _stamps(scan.files.value, settings)
    files = [stamp for stamp, _ in present if stamp.size]
    partition_of = {stamp.path: file.partition for stamp, file in present}

    def select(read: Read) -> str:
        columns = list(read.columns)
        for position, field in enumerate(scan.partitions):
            values = [literal(partition_of[file.path][position], field.dataType) for file in read.files]
            varies = len(set(values)) > 1
            columns.append(f"[{', '.join(values)}][CAST(file_index AS BIGINT) + 1]" if varies else values[0])
        return f"SELECT {_numbered(columns)} FROM {read.source}"

    selects = " UNION ALL ".join(map(select, _format(scan.format).read(database, files, scan.schema, settings)))
    return f"({selects or f'SELECT {_numbered([literal(None, c.type) for c in scan.columns])} WHERE false'})"


def write(database: Database, query_sql: str, target: Target) -> None:
    """Write the rows of a query with the columns c0..cn."""
    write_folder(database, _format(target.format), query_sql, target)


def _format(name: str) -> Format:
    if name.lower() not in FORMATS:
        raise unsupported(f"the format {name}", f"It reads and writes {', '.join(FORMATS)}.")
    return cast(Format, importlib.import_module(f"{__package__}.{name.lower()}"))


def _stamps(files: Sequence[DataFile], settings: Settings) -> list[tuple[listing.Stamp, DataFile]]:
    """The files that are still there, each after the stamp of what is to be read for it."""
    present = []
    for stamp, file in zip(listing.local_stamps(files), files, strict=True):
        if stamp is not None:
            present.append((stamp, file))
        elif not settings.get("ignoreMissingFiles"):
            raise SparkRuntimeException(
                f"{file.path} has gone since the DataFrame was made. Read the path again to see what is there now.",
                "FAILED_READ_FILE.FILE_NOT_EXIST",
            )
    return present


def _numbered(columns: Sequence[str]) -> str:
    return ", ".join(f"{column} AS c{position}" for position, column in enumerate(columns)) or "NULL AS nothing"
