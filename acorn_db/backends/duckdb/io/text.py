"""The text format: one column, and a row for each line or each file.

Arrow splits lines, as DuckDB has no such reader.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from acorn_db.backends.duckdb.io.protocol import Copy, Read, Settings
from acorn_db.backends.duckdb.io.streams import Stream, file_index
from acorn_db.backends.duckdb.io.write_lines import lines_copy
from acorn_db.backends.files import misreads
from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.arrow import arrow_array
from acorn_db.errors import AnalysisException
from acorn_db.formats import lines
from acorn_db.formats.options import Options
from acorn_db.sources.files import schemas
from acorn_db.sources.files.listing import LocalFile

if TYPE_CHECKING:
    from acorn_db.backends.duckdb.connection import Connection

_COLUMNS = pa.schema([("line", pa.string()), ("file_index", pa.int32())])


def read_settings(options: Options, zone: str) -> Settings:
    """Return whether a file is one row, and what ends a line."""
    line_end = lines.line_end_of(options)
    # Spark uses the encoding for nothing but the bytes of lineSep.
    if line_end:
        options.allow_only("encoding", values=["UTF-8", "ISO-8859-1", "US-ASCII"] if line_end.isascii() else ["UTF-8"])
    return {"whole": options.flag("wholetext"), "line_end": line_end}


def describe(
    connection: Connection, files: Sequence[LocalFile], given: t.StructType | None, options: Options, settings: Settings
) -> t.StructType:
    """Return the given schema, or else one string column named `value`."""
    return t.StructType([t.StructField("value", t.STRING)]) if given is None else _checked(given)


def _checked(schema: t.StructType) -> t.StructType:
    """Return `schema`, or raise unless it is at most one string column."""
    schemas.check_types(schema, "text", lambda data_type: data_type == t.STRING)
    if len(schema) > 1:
        raise AnalysisException(
            f"A text file has one column, not {len(schema)}. Join them with concat_ws(), or use CSV.",
            "_LEGACY_ERROR_TEMP_1290",
        )
    return schema


def read(
    connection: Connection, files: Sequence[LocalFile], schema: t.StructType, settings: Settings
) -> Iterator[Read]:
    """Read all the files as one stream."""
    if files:
        yield Read(
            files,
            ["line"] * len(schema),
            connection.register_table(Stream(_COLUMNS, partial(_batches, files, settings))),
        )


def _batches(files: Sequence[LocalFile], settings: Settings) -> Iterator[pa.RecordBatch]:
    """Yield the lines of the files. Warn once for each file that is not valid UTF-8."""
    skips, ending = "ignoreCorruptFiles" in settings, settings["line_end"]
    for position, file in enumerate(files):
        warned = False
        runs = lines.whole(file.path, skips) if settings["whole"] else lines.runs(file.path, ending.encode(), skips)
        for run in runs:
            text = run.decode(errors="replace")
            if not warned and "\ufffd" in text and "\ufffd".encode() not in run:
                warned = True
                misreads.warn(
                    file.path,
                    "some bytes are not UTF-8, and their characters are lost. Text is always read as UTF-8:"
                    " convert the file, or read it as CSV with the option encoding.",
                )
            values = arrow_array([text], pa.string())
            if not settings["whole"]:
                values = pc.split_pattern(values, ending or "\n").flatten()
            yield pa.RecordBatch.from_arrays([values, file_index(position, len(values))], schema=_COLUMNS)


def copy(connection: Connection, values: Sequence[str], schema: t.StructType, options: Options, zone: str) -> Copy:
    """Write the one column's values as lines."""
    _checked(schema)
    options.allow_only("encoding", values=["UTF-8"])
    return lines_copy(values[0], "txt", options, lines.line_end_of(options))
