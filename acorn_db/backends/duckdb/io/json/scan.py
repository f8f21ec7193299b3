"""The JSON format. A schema applies by exact name, and the mode says what happens to records that do not fit it."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from acorn_db.backends.duckdb.io.json.fast_path import plain_tables
from acorn_db.backends.duckdb.io.json.infer import inferred
from acorn_db.backends.duckdb.io.protocol import Copy, Read, Settings
from acorn_db.backends.duckdb.io.streams import Stream, file_index
from acorn_db.backends.duckdb.io.write_lines import lines_copy
from acorn_db.backends.files import json_warnings, misreads
from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.arrow import arrow_array
from acorn_db.datatypes.convert.python import from_python, storage_type
from acorn_db.errors import SparkRuntimeException, unsupported
from acorn_db.formats import lines
from acorn_db.formats.csv.options import encoding_of
from acorn_db.formats.json import parse_sql, print_sql
from acorn_db.formats.json.reader import Reading, Record, Rows, reading_of, records, row_type, rules_for_files
from acorn_db.formats.json.values import staged
from acorn_db.formats.options import Options
from acorn_db.sources.files import schemas
from acorn_db.sources.files.listing import LocalFile
from acorn_db.sqlgen.duckdb import fail, literal, quote

if TYPE_CHECKING:
    from acorn_db.backends.duckdb.connection import Connection

_SAMPLE = 500
"""How many records are looked at when a frame is made with a given schema."""
_LARGEST_SAMPLED_WHOLE = 1 << 20
_BATCH = 8192


def read_settings(options: Options, zone: str) -> Settings:
    """Return the options that differ from the defaults."""
    return {name: value for name, value in vars(reading_of(options, zone)).items() if value != getattr(Reading, name)}


def _reading(settings: Settings) -> Reading:
    own = {field.name: settings[field.name] for field in dataclasses.fields(Reading) if field.name in settings}
    return Reading(**own, skips_unreadable="ignoreCorruptFiles" in settings)


def _is_supported(data_type: t.DataType) -> bool:
    return data_type != t.CALENDAR_INTERVAL


def _can_read(data_type: t.DataType) -> bool:
    if isinstance(data_type, t.MapType) and data_type.keyType != t.STRING:
        raise unsupported(f"reading JSON as {data_type.simpleString()}", "Read the keys as strings, then cast them.")
    return _is_supported(data_type)


def describe(
    connection: Connection, files: Sequence[LocalFile], given: t.StructType | None, options: Options, settings: Settings
) -> t.StructType | None:
    """Return the given schema, or else infer one. Warn if the records look misread."""
    reading, non_empty = _reading(settings), [file for file in files if file.size]
    if given is None:
        options.allow_only("samplingRatio", values=["1.0", "1"])
        return inferred(connection, non_empty, reading) if files else None
    schemas.check_types(given, "JSON", _can_read)
    schemas.check_corrupt_column(given, reading.corrupt_column)
    # There is no warning if the program has said what it wants done with bad records.
    if non_empty and reading.mode == Reading.mode and reading.corrupt_column not in given.names:
        with suppress(SparkRuntimeException):  # the action raises these, as in Spark
            if problem := _first_problem(connection, non_empty[0], given, reading):
                misreads.warn(non_empty[0].path, problem)
    return given


def _first_problem(connection: Connection, file: LocalFile, schema: t.StructType, reading: Reading) -> str | None:
    """Return the first sign, in a sample of a file, that it does not fit a schema that the user gave."""
    if reading.multi_line and file.size > _LARGEST_SAMPLED_WHOLE:
        return None
    sample, rows = list(islice(records(file.path, reading), _SAMPLE)), Rows(schema, reading)
    for record in sample:
        if problem := _problem(file, record, rows.of(record)[1], reading):
            return problem
    if problem := json_warnings.miscased(sample, schema):
        return problem
    return _lost_time(connection, [row for record in sample for row in rows.of(record)[0]], schema, reading)


def _problem(file: LocalFile, record: Record, misfit: str | None, reading: Reading) -> str | None:
    """Return the warning for one record, if any. `misfit` says why it does not fit the schema, if it does not."""
    if misfit is None:
        return json_warnings.unread(record, reading)
    if row_type(record, reading) is None:
        return json_warnings.corrupt(file.path, file.size, record, reading)
    return json_warnings.nulled(misfit)


def _lost_time(connection: Connection, rows: Sequence[list[Any]], schema: t.StructType, reading: Reading) -> str | None:
    """Return a warning for the first date or timestamp in `rows` that does not parse."""
    for at, field in enumerate(schema):
        if isinstance(field.dataType, t.DatetimeType):
            texts = connection.register_table(pa.table({"text": arrow_array([row[at] for row in rows], pa.string())}))
            value = parse_sql.finished("text", field.dataType, reading)
            for (text,) in connection.rows(
                f"SELECT text FROM {texts} WHERE text IS NOT NULL AND {value} IS NULL LIMIT 1"
            ):
                return json_warnings.lost_time(text, field)
    return None


def read(
    connection: Connection, files: Sequence[LocalFile], schema: t.StructType, settings: Settings
) -> Iterator[Read]:
    """Read plain files with DuckDB's reader and the rest with ours, and treat malformed records as the mode says.

    Either reader gives staged values s0..sn, a record's `text`, why it is `malformed`, and `file_index`.
    """
    reading = _reading(settings)
    data = t.StructType(field for field in schema if field.name != reading.corrupt_column)
    keeps_text = len(data) < len(schema)
    validated = [at for at, field in enumerate(data) if field.name in settings["validated"]]
    # DuckDB's reader keeps no text, which would be needed if a time turned out to be bad.
    plain = [] if keeps_text and staged(data) != data else plain_tables(connection, files, data, reading)
    nothing = "CAST(NULL AS VARCHAR)"
    tables = [(group, f"(SELECT *, {nothing} AS text, {nothing} AS malformed FROM {table})") for group, table in plain]
    taken = {file for group, _ in plain for file in group}
    if others := [file for file in files if file not in taken]:
        tables.append((others, _parsed_in_python(connection, others, data, validated, reading, keeps_text)))

    values = "".join(f", {parse_sql.finished(f's{at}', f.dataType, reading)} AS v{at}" for at, f in enumerate(data))
    lost = (
        f"CASE WHEN {parse_sql.lost(f's{at}', f'v{at}', field.dataType)}"
        f" THEN {quote(f'`{field.name}` is not {t.sql_name(field.dataType)}')} END"
        for at, field in enumerate(data)
        if at in validated and staged(field.dataType) != field.dataType
    )
    cause = f"coalesce({', '.join(['malformed', *lost])})"
    columns = [f"v{at}" for at in range(len(data))]
    if keeps_text:
        columns.insert(schema.names.index(reading.corrupt_column), f"CASE WHEN {cause} IS NOT NULL THEN text END")
    for group, table in tables:
        source = f"(SELECT *{values} FROM {table})"
        if reading.mode == "DROPMALFORMED":
            source += f" WHERE {cause} IS NULL"
        elif reading.mode == "FAILFAST":
            source += f" WHERE CASE WHEN {cause} IS NULL THEN true ELSE {_failfast_error(group, cause)} END"
        yield Read(group, columns, source)


def _parsed_in_python(
    connection: Connection,
    files: Sequence[LocalFile],
    schema: t.StructType,
    validated: Sequence[int],
    reading: Reading,
    keeps_text: bool,
) -> str:
    """Return the SQL for a table of files that are parsed in Python.

    Fields that are not validated are unused, so they are left NULL.
    """
    used = t.StructType(schema.fields[at] for at in validated)
    stream = connection.register_table(Stream(_columns(used), partial(_batches, files, used, reading, keeps_text)))
    values = "".join(
        f"{f's{validated.index(at)}' if at in validated else literal(None, staged(field.dataType))} AS s{at}, "
        for at, field in enumerate(schema)
    )
    return f"(SELECT {values}text, malformed, file_index FROM {stream})"


def _failfast_error(files: Sequence[LocalFile], cause: str) -> str:
    """Return SQL that raises the error of the mode FAILFAST, with the file and the cause."""
    return fail(
        "FAILED_READ_FILE.NO_HINT",
        "[MALFORMED_RECORD_IN_PARSING] {} has a malformed record, and the mode is FAILFAST: {}.",
        f"[{', '.join(quote(file.path) for file in files)}][CAST(file_index AS BIGINT) + 1]",
        cause,
    )


def _columns(schema: t.StructType) -> pa.Schema:
    values = [(f"s{at}", storage_type(staged(field.dataType))) for at, field in enumerate(schema)]
    return pa.schema([*values, ("text", pa.string()), ("malformed", pa.string()), ("file_index", pa.int32())])


def _batches(
    files: Sequence[LocalFile], schema: t.StructType, reading: Reading, keeps_text: bool
) -> Iterator[pa.RecordBatch]:
    types = [*(staged(field.dataType) for field in schema), t.STRING, t.STRING]
    for position, file in enumerate(files):
        remaining = _rows(file, schema, reading, keeps_text)
        while rows := list(islice(remaining, _BATCH)):
            arrays = map(from_python, zip(*rows, strict=True), types)
            yield pa.RecordBatch.from_arrays([*arrays, file_index(position, len(rows))], schema=_columns(schema))


def _rows(file: LocalFile, schema: t.StructType, reading: Reading, keeps_text: bool) -> Iterator[list[Any]]:
    """Yield a file's rows. Warn of the first malformed record, unless those are expected or it was in the sample."""
    rows_of, has_times = Rows(schema, reading).of, staged(schema) != schema
    may_warn = reading.mode == Reading.mode and not keeps_text
    for number, record in enumerate(records(file.path, reading)):
        rows, malformed = rows_of(record)
        if may_warn and malformed:
            may_warn = False
            if number >= _SAMPLE and (problem := _problem(file, record, malformed, reading)):
                misreads.warn(file.path, problem)
        extras = [record.text if keeps_text and (malformed or has_times) else None, malformed]
        for row in rows:
            yield row + extras


def copy(connection: Connection, values: Sequence[str], schema: t.StructType, options: Options, zone: str) -> Copy:
    """Write each row as one line with a JSON object."""
    schemas.check_types(schema, "JSON", _is_supported)
    line = print_sql.as_object(values, schema, rules_for_files(options, zone))
    return lines_copy(line, "json", options, lines.line_end_of(options), encoding_of(options))
