"""Splits CSV files into a table of text fields: with DuckDB's reader if a file is plain, and otherwise with ours.

Either way the columns are s0..sn, `width` (how many fields the record had), `text` and `file_index`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

import pyarrow as pa

from acorn_db.backends.duckdb.io.csv.fast_path import Shape, plain_shape
from acorn_db.backends.duckdb.io.protocol import file_list
from acorn_db.backends.duckdb.io.streams import Stream
from acorn_db.backends.files import csv_warnings, misreads
from acorn_db.datatypes.convert.arrow import arrow_array
from acorn_db.formats.csv.options import Reading
from acorn_db.formats.csv.reader import Record, Unreadable, records
from acorn_db.sources.files.listing import LocalFile
from acorn_db.sqlgen.duckdb import quote

if TYPE_CHECKING:
    from acorn_db.backends.duckdb.connection import Connection

SAMPLE = 500
"""How many records of a file are looked at when a frame is made."""
_BATCH = 8192


def file_records(file: LocalFile, reading: Reading) -> Iterator[Record]:
    """Yield a file's records. If corrupt files are ignored, stop quietly where it becomes unreadable."""
    try:
        yield from records(file.path, reading)
    except Unreadable:
        if not reading.skips_unreadable:
            raise


def field_tables(
    connection: Connection, files: Sequence[LocalFile], width: int, reading: Reading, *, with_text: bool = False
) -> Iterator[tuple[Sequence[LocalFile], str]]:
    """Yield groups of files, each with the SQL for the table of its fields. Records are cut or padded to `width`."""
    syntax = reading.syntax()
    by_shape: dict[Shape | None, list[LocalFile]] = defaultdict(list)
    for file in files:
        by_shape[None if with_text else plain_shape(file, syntax)].append(file)
    for shape, group in by_shape.items():
        if shape is None:
            stream = Stream(_schema(width), partial(_batches, group, width, reading))
            yield group, _as_values(connection.register_table(stream), width, reading)
        else:
            padding = "".join(f", CAST(NULL AS VARCHAR) AS t{at}" for at in range(shape.width, width))
            reader = f"read_csv({file_list(group)}, {shape.reader_options(reading, reading.header)})"
            table = f"(SELECT *{padding}, {shape.width} AS width, '' AS text, file_index FROM {reader})"
            yield group, _as_values(table, width, reading)


def sample_table(connection: Connection, sample: Sequence[Record], width: int, reading: Reading) -> str:
    """Return the SQL for a table like those of `field_tables`, over some records in memory."""
    return _as_values(connection.register_table(pa.Table.from_batches([_batch(sample, 0, width)])), width, reading)


def _as_values(table: str, width: int, reading: Reading) -> str:
    """Return SQL that turns the raw fields t0..tn into s0..sn, by the options `emptyValue` and `nullValue`."""

    def value(field: str) -> str:
        filled = f"CASE {field} WHEN '' THEN {quote(reading.empty)} ELSE {field} END" if reading.empty else field
        return f"nullif({filled}, {quote(reading.null)})"

    values = "".join(f"{value(f't{at}')} AS s{at}, " for at in range(width))
    return f"(SELECT {values}width, text, file_index FROM {table})"


def _schema(width: int) -> pa.Schema:
    fields = [(f"t{at}", pa.large_string()) for at in range(width)]
    return pa.schema([*fields, ("width", pa.int32()), ("text", pa.large_string()), ("file_index", pa.int32())])


def _batch(rows: Sequence[Record], file_index: int, width: int) -> pa.RecordBatch:
    flat: list[str | None] = []
    for _, fields in rows:
        flat += fields if len(fields) == width else (fields + [None] * width)[:width]
    columns: list[Sequence[object]] = [flat[at::width] for at in range(width)]
    columns += [[len(fields) for _, fields in rows], [text for text, _ in rows], [file_index] * len(rows)]
    schema = _schema(width)
    return pa.RecordBatch.from_arrays(list(map(arrow_array, columns, schema.types)), schema=schema)


def _batches(files: Sequence[LocalFile], width: int, reading: Reading) -> Iterator[pa.RecordBatch]:
    for index, file in enumerate(files):
        remaining = islice(_records_with_warning(file, width, reading), 1 if reading.header else 0, None)
        while rows := list(islice(remaining, _BATCH)):
            yield _batch(rows, index, width)


def _records_with_warning(file: LocalFile, width: int, reading: Reading) -> Iterator[Record]:
    """Yield a file's records, and warn of the first that looks misread, unless it was in the sample."""
    remaining = file_records(file, reading)
    for number, record in enumerate(remaining):
        yield record
        if problem := csv_warnings.record_problem(record, width, reading):
            if number >= SAMPLE and reading.mode == Reading.mode:
                misreads.warn(file.path, problem)
            break
    yield from remaining
