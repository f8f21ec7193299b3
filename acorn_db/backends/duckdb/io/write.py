"""Runs `COPY` for any format, and gives its files the names and folders that Spark would."""

from __future__ import annotations

import uuid
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from acorn_db.backends.duckdb.io.protocol import Format
from acorn_db.datatypes.classes import StructType
from acorn_db.errors import AnalysisException
from acorn_db.sources.files import schemas
from acorn_db.sources.files.options import Options
from acorn_db.sources.files.partitions import NULL_FOLDER, folder_name
from acorn_db.sources.files.write import staging
from acorn_db.sources.files.write.target import Target
from acorn_db.sqlgen.duckdb import quote, quote_name
from acorn_db.sqlgen.to_string import as_text

if TYPE_CHECKING:
    from acorn_db.backends.duckdb.connection import Connection


def write_folder(connection: Connection, writer: Format, query_sql: str, target: Target) -> None:
    """Write the rows of a query with the columns c0..cn to the target, through a staging folder."""
    options, fields = Options(target.options), target.schema.fields
    zone = options.text("timeZone", default=target.eval_mode.zone)
    if not fields:
        raise AnalysisException("A file needs at least one column.", "EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE")
    schemas.check_names(target.schema)
    in_folders = target.partition_columns()
    in_files = [at for at in range(len(fields)) if at not in in_folders]
    copy = writer.copy(
        connection, [f"c{at}" for at in in_files], StructType(fields[at] for at in in_files), options, zone
    )
    if not staging.is_wanted(target):
        return

    job = uuid.uuid4()
    keys = {f"k{job.hex[:6]}{level}": key for level, key in enumerate(_file_keys(target, in_folders, options, zone))}
    select = ", ".join(f"{sql} AS {quote_name(name)}" for name, sql in {**copy.columns, **keys}.items())
    query = f"SELECT {select} FROM ({query_sql}) WHERE {copy.keep}"
    partitioning = f", PARTITION_BY ({', '.join(keys)})" if keys else ""

    with staging.staged(target) as (folder, scratch):
        connection.execute(f"COPY ({query}) TO {quote(str(scratch / 'rows'))} ({copy.options}{partitioning})")
        counts: Counter[Path] = Counter()
        for values, file in _written(scratch):
            parent = folder.joinpath(*map(folder_name, target.partition_by, values))
            parent.mkdir(parents=True, exist_ok=True)
            name = f"part-00000-{job}{'.' if in_folders else '-'}c{counts[parent]:03}{copy.extension}"
            copy.finish(str(file), str(parent / name))
            counts[parent] += 1


def _file_keys(target: Target, in_folders: list[int], options: Options, zone: str) -> list[str]:
    """Return SQL for the values that the rows of one file share: its folders' names, then its number if it has one."""
    texts = (as_text(f"c{at}", target.schema.fields[at].dataType, zone) for at in in_folders)
    keys = [f"coalesce(nullif({text}, ''), '{NULL_FOLDER}')" for text in texts]
    if (max_records := options.integer("maxRecordsPerFile", "spark.sql.files.maxRecordsPerFile", default=0)) > 0:
        window = f"PARTITION BY {', '.join(keys)}" if keys else ""
        return [*keys, f"(row_number() OVER ({window}) - 1) // {max_records}"]
    # A partitioned COPY keeps the order only on one thread, and numbering the rows confines it to one.
    return [*keys, "least(row_number() OVER (), 0)"] if keys and target.ordered else keys


def _written(scratch: Path) -> list[tuple[list[str], Path]]:
    """Return each file that DuckDB wrote, paired with the values of its keys. Numbered keys come in order."""
    files = [file for file in scratch.rglob("*") if file.is_file()]
    files.sort(key=lambda file: (len(str(file)), file))
    return [
        ([unquote(part.partition("=")[2]) for part in file.relative_to(scratch).parts[1:-1]], file) for file in files
    ]
