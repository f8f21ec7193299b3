"""CSV: a schema applies by position, and a mode says what becomes of records that do not fit it."""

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
"""Inference reads every row, so its latest answers are kept for as long as the files stay the same."""


def read_settings(options: Options, zone: str) -> Settings:
    settings = reading_of(options, zone).settings()
    prunes = not options.flag("multiLine") and options.flag("spark.sql.csv.parser.columnPruning.enabled", default=True)
    return settings if options.flag("columnPruning", default=prunes) else settings | {"splits_every_field": True}


def describe(
    database: Connection, files: Sequence[LocalFile], given: t.StructType | None, options: Options, settings: Settings
) -> t.StructType | None:
    reading = Reading.of(settings)
    # Spark meets the largest file first, so that is where it finds the header.
    files = files if reading.multi_line else sorted(files, key=lambda file: -file.size)
    if given is not None:
        schemas.check_types(given, "CSV", parse_sql.holds)
        schemas.check_corrupt_column(given, reading.corrupt_column)
        with suppress(SparkRuntimeException):  # these are for the action to raise
            _warn_of_misfit(database, *_sample(files, reading), given, reading)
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
    types = _inferred.get(key) or _types(database, sample, *key)
    _inferred[key] = types
    return t.StructType(map(t.StructField, names, types))


def _sample(files: Sequence[LocalFile], reading: Reading) -> tuple[str, list[Record]]:
    samples = ((file.path, list(islice(file_records(file, reading), SAMPLE))) for file in files if file.size)
    return next(((path, sample) for path, sample in samples if sample), ("", []))


def _names(first: Sequence[str | None], reading: Reading) -> list[str]:
    header = [name if reading.header and name != reading.null else None for name in _filled(first, reading)]
    uses = Counter(name.lower() for name in header if name)
    return [
        f"_c{at}" if not name else f"{name}{at}" if uses[name.lower()] > 1 else name for at, name in enumerate(header)
    ]


def _filled(fields: Sequence[str | None], reading: Reading) -> list[str | None]:
    return [reading.empty if field == "" else field for field in fields]


def _types(
    database: Connection, sample: Sequence[Record], files: Sequence[LocalFile], reading: Reading, prefers_dates: bool
) -> list[t.DataType]:
    first = sample[0][1]
    inference = Inference(database, len(first), reading, prefers_dates)
    is_header = "false"
    if reading.header and not reading.multi_line:
        # Here Spark skips the lines that equal the header, rather than the first line of each file.
        names = (literal(None if name == reading.null else name, t.STRING) for name in _filled(first, reading))
        is_header = " AND ".join(f"s{at} IS NOT DISTINCT FROM {name}" for at, name in enumerate(names))
        reading = dataclasses.replace(reading, header=False)

    def without_header(table: str) -> str:
        return f"(FROM {table} WHERE NOT ({is_header}))"

    inference.see(without_header(sample_table(database, sample[reading.header :], len(first), reading)), in_order=True)
    if inference.is_open() and (len(files) > 1 or len(sample) == SAMPLE):
        for _, table in field_tables(database, [file for file in files if file.size], len(first), reading):
            if inference.is_open():
                inference.see(without_header(table), in_order=False)
    return inference.types()


def _data_fields(schema: t.StructType, reading: Reading) -> list[t.StructField]:
    return [field for field in schema if field.name != reading.corrupt_column]


def _warn_of_misfit(
    database: Connection, path: str, sample: Sequence[Record], schema: t.StructType, reading: Reading
) -> None:
    fields = _data_fields(schema, reading)
    if reading.mode != Reading.mode or len(fields) < len(schema):
        return  # the program has said what it wants done with bad records
    if problem := csv_warnings.file_problem(sample, len(fields), reading):
        misreads.warn(path, problem)
        return
    typed = {f"s{at}": field for at, field in enumerate(fields) if field.dataType != t.STRING}
    if not typed or not sample[reading.header :]:
        return
    lost = (
        f"first({s}) FILTER ({s} <> '' AND {parse_sql.parsed(s, f.dataType, reading)} IS NULL)"
        for s, f in typed.items()
    )
    table = sample_table(database, sample[reading.header :], len(fields), reading)
    for field, text in zip(typed.values(), database.rows(f"SELECT {', '.join(lost)} FROM {table}")[0], strict=True):
        if text is not None:
            misreads.warn(path, csv_warnings.value_problem(text, field))
            return


def read(database: Connection, files: Sequence[LocalFile], schema: t.StructType, settings: Settings) -> Iterator[Read]:
    reading = Reading.of(settings)
    fields = _data_fields(schema, reading)
    if reading.checks_header:
        for file in files:
            _check_header(file, fields, reading)
    values = "".join(f", {parse_sql.parsed(f's{at}', f.dataType, reading)} AS v{at}" for at, f in enumerate(fields))
    judged = [at for at, field in enumerate(fields) if field.name in settings["judged"]]
    lost = {at: f"s{at} IS NOT NULL AND v{at} IS NULL" for at in judged if fields[at].dataType != t.STRING}
    # When Spark picks out some of the fields, it does not see how many there are.
    miscounted = (
        f"width <> {len(fields)}" if len(judged) == len(fields) or "splits_every_field" in settings else "false"
    )
    malformed = " OR ".join([miscounted, *lost.values()])
    columns = [f"v{at}" for at in range(len(fields))]
    if keeps_text := len(fields) < len(schema):
        columns.insert(schema.names.index(reading.corrupt_column), f"CASE WHEN {malformed} THEN text END")
    for group, table in field_tables(database, files, len(fields), reading, with_text=keeps_text):
        source = f"(SELECT *{values} FROM {table})"
        if reading.mode == "DROPMALFORMED":
            source += f" WHERE NOT ({malformed})"
        elif reading.mode == "FAILFAST":
            source += f" WHERE CASE WHEN {malformed} THEN {_stop(group, fields, miscounted, lost)} ELSE true END"
        yield Read(group, columns, source)


def _stop(files: Sequence[LocalFile], fields: Sequence[t.StructField], miscounted: str, lost: dict[int, str]) -> str:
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
    for text, header in islice(file_records(file, reading), 1):
        if [(name or "").lower() for name in header] != [field.name.lower() for field in fields]:
            raise SparkRuntimeException(
                f"The header of {file.path} is {text!r}, but the schema has {', '.join(f.name for f in fields)},"
                " and enforceSchema is off.",
                "FAILED_READ_FILE.NO_HINT",
            )
