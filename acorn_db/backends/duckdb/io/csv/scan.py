"""The CSV format. A schema applies by position, and the mode says what happens to records that do not fit it."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from acorn_db.backends.duckdb.io.csv.infer import Inference
from acorn_db.backends.duckdb.io.csv.scan_fields import SAMPLE, field_tables, file_records, sample_table
from acorn_db.backends.duckdb.io.csv.write import copy as copy
from acorn_db.backends.duckdb.io.protocol import Read, Settings
from acorn_db.backends.files import csv_warnings, misreads
from acorn_db.bounded_dict import BoundedDict
from acorn_db.datatypes import classes as t
from acorn_db.errors import SparkRuntimeException
from acorn_db.formats.csv import parse_sql
from acorn_db.formats.csv.options import Reading, reading_of
from acorn_db.formats.csv.reader import Record
from acorn_db.formats.options import Options
from acorn_db.sources.files import schemas
from acorn_db.sources.files.listing import LocalFile
from acorn_db.sqlgen.duckdb import fail, literal, quote

if TYPE_CHECKING:
    from acorn_db.backends.duckdb.connection import Connection

_MOST_INFERRED = 256
_inferred: BoundedDict[tuple[tuple[LocalFile, ...], Reading, bool], list[t.DataType]] = BoundedDict(_MOST_INFERRED)
"""The latest inferred types, by the files' versions and the options. Inference reads every row, so it is cached."""


def read_settings(options: Options, zone: str) -> Settings:
    """Return the options that differ from the defaults, and whether unused fields are split too."""
    settings = reading_of(options, zone).settings()
    prunes = not options.flag("multiLine") and options.flag("spark.sql.csv.parser.columnPruning.enabled", default=True)
    return settings if options.flag("columnPruning", default=prunes) else settings | {"splits_every_field": True}


def describe(
    connection: Connection, files: Sequence[LocalFile], given: t.StructType | None, options: Options, settings: Settings
) -> t.StructType | None:
    """Return the given schema, or else infer one. Warn if a sample of the records looks misread."""
    reading = Reading.of(settings)
    # Spark meets the largest file first, so that is where it finds the header.
    files = files if reading.multi_line else sorted(files, key=lambda file: -file.size)
    if given is not None:
        schemas.check_types(given, "CSV", parse_sql.holds)
        schemas.check_corrupt_column(given, reading.corrupt_column)
        with suppress(SparkRuntimeException):  # the action raises these, as in Spark
            _warn_of_misfit(connection, *_sample(files, reading), given, reading)
        return given
    if not files:
        return None
    path, sample = _sample(files, reading)
    if not sample:
        return t.StructType()
    names = _names(sample[0][1], reading)
    if problem := csv_warnings.file_problem(sample, len(names), reading):
        misreads.warn(path, problem)
    if not options.flag("inferSchema"):
        return t.StructType(t.StructField(name, t.STRING) for name in names)
    options.allow_only("samplingRatio", values=["1.0", "1"])
    key = (tuple(files), reading, options.flag("preferDate", default=True))
    types = _inferred.get(key) or _types(connection, sample, *key)
    _inferred[key] = types
    return t.StructType(map(t.StructField, names, types))


def _sample(files: Sequence[LocalFile], reading: Reading) -> tuple[str, list[Record]]:
    """Return the path and the first records of the first file that has any."""
    samples = ((file.path, list(islice(file_records(file, reading), SAMPLE))) for file in files if file.size)
    return next(((path, sample) for path, sample in samples if sample), ("", []))


def _names(first: Sequence[str | None], reading: Reading) -> list[str]:
    """Return the columns' names.

    As in Spark, a missing name is `_cN`, and a repeated one gets its position appended.
    """
    header = [name if reading.header and name != reading.null else None for name in _filled(first, reading)]
    uses = Counter(name.lower() for name in header if name)
    names = []
    for at, name in enumerate(header):
        if not name:
            names.append(f"_c{at}")
        elif uses[name.lower()] > 1:
            names.append(f"{name}{at}")
        else:
            names.append(name)
    return names


def _filled(fields: Sequence[str | None], reading: Reading) -> list[str | None]:
    """Return the fields with the option `emptyValue` in place of empty ones."""
    return [reading.empty if field == "" else field for field in fields]


def _types(
    connection: Connection, sample: Sequence[Record], files: Sequence[LocalFile], reading: Reading, prefers_dates: bool
) -> list[t.DataType]:
    """Infer the columns' types from the sample, and then from all the files if that could change them."""
    first = sample[0][1]
    inference = Inference(connection, len(first), reading, prefers_dates)
    is_header = "false"
    if reading.header and not reading.multi_line:
        # Here Spark skips the lines that equal the header, rather than the first line of each file.
        names = (literal(None if name == reading.null else name, t.STRING) for name in _filled(first, reading))
        is_header = " AND ".join(f"s{at} IS NOT DISTINCT FROM {name}" for at, name in enumerate(names))
        reading = dataclasses.replace(reading, header=False)

    def without_header(table: str) -> str:
        return f"(FROM {table} WHERE NOT ({is_header}))"

    rows = sample[1:] if reading.header else sample
    inference.add_rows(without_header(sample_table(connection, rows, len(first), reading)), in_order=True)
    if inference.can_widen() and (len(files) > 1 or len(sample) == SAMPLE):
        for _, table in field_tables(connection, [file for file in files if file.size], len(first), reading):
            if inference.can_widen():
                inference.add_rows(without_header(table), in_order=False)
    return inference.types()


def _data_fields(schema: t.StructType, reading: Reading) -> list[t.StructField]:
    """Return the fields of `schema` without the column for malformed records."""
    return [field for field in schema if field.name != reading.corrupt_column]


def _warn_of_misfit(
    connection: Connection, path: str, sample: Sequence[Record], schema: t.StructType, reading: Reading
) -> None:
    """Warn if the sample does not fit a schema that the user gave."""
    fields = _data_fields(schema, reading)
    if reading.mode != Reading.mode or len(fields) < len(schema):
        return  # the program has said what it wants done with bad records
    if problem := csv_warnings.file_problem(sample, len(fields), reading):
        misreads.warn(path, problem)
        return
    typed = {f"s{at}": field for at, field in enumerate(fields) if field.dataType != t.STRING}
    rows = sample[1:] if reading.header else sample
    if not typed or not rows:
        return
    lost = (
        f"first({s}) FILTER ({s} <> '' AND {parse_sql.parsed(s, f.dataType, reading)} IS NULL)"
        for s, f in typed.items()
    )
    table = sample_table(connection, rows, len(fields), reading)
    for field, text in zip(typed.values(), connection.rows(f"SELECT {', '.join(lost)} FROM {table}")[0], strict=True):
        if text is not None:
            misreads.warn(path, csv_warnings.value_problem(text, field))
            return


def read(
    connection: Connection, files: Sequence[LocalFile], schema: t.StructType, settings: Settings
) -> Iterator[Read]:
    """Parse the fields of each group of files, and treat malformed records as the mode says."""
    reading = Reading.of(settings)
    fields = _data_fields(schema, reading)
    if reading.checks_header:
        for file in files:
            _check_header(file, fields, reading)
    values = "".join(f", {parse_sql.parsed(f's{at}', f.dataType, reading)} AS v{at}" for at, f in enumerate(fields))
    validated = [at for at, field in enumerate(fields) if field.name in settings["validated"]]
    lost = {at: f"s{at} IS NOT NULL AND v{at} IS NULL" for at in validated if fields[at].dataType != t.STRING}
    # When Spark picks out some of the fields, it does not see how many there are.
    miscounted = (
        f"width <> {len(fields)}" if len(validated) == len(fields) or "splits_every_field" in settings else "false"
    )
    malformed = " OR ".join([miscounted, *lost.values()])
    columns = [f"v{at}" for at in range(len(fields))]
    if keeps_text := len(fields) < len(schema):
        columns.insert(schema.names.index(reading.corrupt_column), f"CASE WHEN {malformed} THEN text END")
    for group, table in field_tables(connection, files, len(fields), reading, with_text=keeps_text):
        source = f"(SELECT *{values} FROM {table})"
        if reading.mode == "DROPMALFORMED":
            source += f" WHERE NOT ({malformed})"
        elif reading.mode == "FAILFAST":
            source += (
                f" WHERE CASE WHEN {malformed} THEN {_failfast_error(group, fields, miscounted, lost)} ELSE true END"
            )
        yield Read(group, columns, source)


def _failfast_error(
    files: Sequence[LocalFile], fields: Sequence[t.StructField], miscounted: str, lost: dict[int, str]
) -> str:
    """Return SQL that raises the error of the mode FAILFAST, with the file and the cause."""
    causes = [f"WHEN {miscounted} THEN concat('it has ', width, ' fields for {len(fields)} columns')"]
    for at, condition in lost.items():
        wanted = f" is not {t.sql_name(fields[at].dataType)}, the type of `{fields[at].name}`"
        causes.append(f"WHEN {condition} THEN concat('''', s{at}, '''', {quote(wanted)})")
    return fail(
        "FAILED_READ_FILE.NO_HINT",
        "[MALFORMED_RECORD_IN_PARSING] {} has a malformed record, and the mode is FAILFAST: {}.",
        f"[{', '.join(quote(file.path) for file in files)}][CAST(file_index AS BIGINT) + 1]",
        f"CASE {' '.join(causes)} END",
    )


def _check_header(file: LocalFile, fields: Sequence[t.StructField], reading: Reading) -> None:
    """Raise if a file's header does not name the schema's columns."""
    for text, header in islice(file_records(file, reading), 1):
        if [(name or "").lower() for name in header] != [field.name.lower() for field in fields]:
            raise SparkRuntimeException(
                f"The header of {file.path} is {text!r}, but the schema has {', '.join(f.name for f in fields)},"
                " and enforceSchema is off.",
                "FAILED_READ_FILE.NO_HINT",
            )
