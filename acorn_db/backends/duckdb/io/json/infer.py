"""Infers the schema of JSON files. Every record counts, but in a plain file one of each shape stands for the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import pyarrow as pa

from acorn_db.backends.duckdb.io.json import fast_path
from acorn_db.backends.files import json_warnings, misreads
from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.arrow import arrow_array
from acorn_db.errors import SparkRuntimeException
from acorn_db.formats.json import parse_sql
from acorn_db.formats.json.reader import Reading, Record, records, row_type
from acorn_db.formats.json.values import settled, wider
from acorn_db.sources.files.listing import LocalFile

if TYPE_CHECKING:
    from acorn_db.backends.duckdb.connection import Connection

_BATCH = 8192


def inferred(connection: Connection, files: Sequence[LocalFile], reading: Reading) -> t.StructType:
    """Return the schema that Spark infers for the files. Warn of the first sign that one is misread."""
    values_matter = reading.prefers_decimal or reading.infers_timestamps
    known_shapes = {} if values_matter else fast_path.shapes_of(connection, files, reading)
    found, shapes, problem = _widest(connection, files, known_shapes, reading)
    if spelt_twice := _spelt_twice(shapes):
        # The first spelling names the column, so the records count in Spark's order: the largest file comes first.
        files = files if reading.multi_line else sorted(files, key=lambda file: -file.size)
        found, _, problem = _widest(connection, files, {}, reading)
        problem = problem or (files[0].path, json_warnings.spelt_twice(*spelt_twice))
    if problem:
        misreads.warn(*problem)
    schema = settled(found, reading)
    return schema if isinstance(schema, t.StructType) else t.StructType()


def _widest(
    connection: Connection,
    files: Sequence[LocalFile],
    known_shapes: Mapping[LocalFile, fast_path.FileShapes | None],
    reading: Reading,
) -> tuple[t.DataType, set[t.DataType], tuple[str, str] | None]:
    """Return the type that holds all the records, the records' own types, and the first path with its problem."""
    found: t.DataType = t.StructType()
    shapes: set[t.DataType] = set()
    first_problem = None
    for file, batch in _batches(files, known_shapes, reading):
        is_timestamp = _timestamp_test(connection, batch, reading) if reading.infers_timestamps else None
        for record in batch:
            problem = json_warnings.unread(record, reading)
            if (row := row_type(record, reading, is_timestamp)) is None:
                row = _corrupt_type(file, record, reading)
                if not first_problem and reading.mode == Reading.mode:
                    problem = json_warnings.corrupt(file.path, file.size, record, reading)
            if problem and not first_problem:
                first_problem = file.path, problem
            found = wider(found, row)
            shapes.add(row)
    return found, shapes, first_problem


def _spelt_twice(shapes: Iterable[t.DataType]) -> tuple[str, str] | None:
    """Return two keys in one place that differ only in case, if there are any."""
    spellings: dict[tuple[str, ...], str] = {}
    waiting: list[tuple[tuple[str, ...], t.DataType]] = [((), shape) for shape in shapes]
    while waiting:
        match waiting.pop():
            case place, t.ArrayType(element):
                waiting.append((place, element))
            case place, t.StructType(fields):
                for field in fields:
                    inner = (*place, field.name.lower())
                    if (other := spellings.setdefault(inner, field.name)) != field.name:
                        return min(other, field.name), max(other, field.name)
                    waiting.append((inner, field.dataType))
    return None


def _batches(
    files: Sequence[LocalFile], known_shapes: Mapping[LocalFile, fast_path.FileShapes | None], reading: Reading
) -> Iterator[tuple[LocalFile, list[Record]]]:
    """Yield batches of each file's records, or of its examples if its shapes are known."""
    for file in files:
        file_shapes = known_shapes.get(file)
        remaining = iter(fast_path.examples(file_shapes, reading)) if file_shapes else records(file.path, reading)
        while batch := list(islice(remaining, _BATCH)):
            yield file, batch


def _corrupt_type(file: LocalFile, record: Record, reading: Reading) -> t.DataType:
    """Return the type that a corrupt record adds to the schema, or raise if the mode is FAILFAST."""
    if reading.mode == "FAILFAST":
        raise SparkRuntimeException(
            f"{file.path} has a malformed record, and the mode is FAILFAST: in {misreads.shown(record.text)},"
            f" {record.error or 'there is no object'}.",
            "MALFORMED_RECORD_IN_PARSING" if record.error else "INVALID_JSON_RECORD_TYPE",
        )
    return t.NULL if reading.mode == "DROPMALFORMED" else t.StructType().add(reading.corrupt_column, t.STRING)


def _timestamp_test(connection: Connection, batch: Sequence[Record], reading: Reading) -> Callable[[str], bool]:
    """Return a test of whether a string in `batch` is a timestamp. One query checks all the strings."""
    texts: set[str] = set()

    def collect(text: str) -> bool:
        texts.add(text)
        return False

    for record in batch:
        row_type(record, reading, collect)
    table = connection.register_table(pa.table({"text": arrow_array(list(texts), pa.string())}))
    found = connection.rows(f"SELECT text FROM {table} WHERE {parse_sql.strict_timestamp('text', reading)} IS NOT NULL")
    return {text for (text,) in found}.__contains__
