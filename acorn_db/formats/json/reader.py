"""Reads JSON files as Spark does, however odd they are. A faster reader must agree with this one."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from acorn_db.datatypes import classes as t
from acorn_db.errors import IllegalArgumentException
from acorn_db.formats import lines
from acorn_db.formats.csv.options import Syntax, encoding_of
from acorn_db.formats.json.tokenizer import BadJson, Object, is_blank, parse
from acorn_db.formats.json.values import Conversion, Misfit, Rules, rules_of, type_of
from acorn_db.formats.options import Options


@dataclass(frozen=True)
class Reading(Rules):
    """All options for reading JSON files."""

    multi_line: bool = False
    line_end: str = ""
    encoding: str = ""
    """By default a record is in UTF-8, unless its first bytes show UTF-16 or UTF-32."""
    skips_unreadable: bool = False

    def codec(self, start: bytes) -> str:
        """Return Python's codec for a record whose bytes begin with `start`."""
        return Syntax(encoding=self.encoding).codec(start) if self.encoding else json.detect_encoding(start)


def rules_for_files(options: Options, zone: str) -> Rules:
    """Return the JSON rules for reading or writing files, with defaults from the session's settings."""
    defaults = Rules(
        omits_nulls=options.flag("spark.sql.jsonGenerator.ignoreNullFields", default=True),
        corrupt_column=options.text("spark.sql.columnNameOfCorruptRecord", default=Rules.corrupt_column),
        zone=zone,
    )
    return rules_of(options.given, defaults)


def reading_of(options: Options, zone: str) -> Reading:
    """Check a reader's options and return them, with `zone` as the default time zone."""
    reading = Reading(
        **dataclasses.asdict(rules_for_files(options, zone)),
        multi_line=options.flag("multiLine"),
        line_end=lines.line_end_of(options),
        encoding=encoding_of(options) if options.get("encoding", "charset") else "",
    )
    if not reading.multi_line and reading.encoding in ("utf-16", "utf-32"):
        raise IllegalArgumentException(
            f"Lines cannot be read in {reading.encoding.upper()}. Name the byte order, as in encoding='UTF-16LE',"
            " or set multiLine=True."
        )
    if not reading.multi_line and reading.encoding not in ("", "utf-8") and not reading.line_end:
        raise IllegalArgumentException(
            f"The encoding {reading.encoding.upper()} needs the option lineSep, as in '\\n'."
        )
    return reading


class Record(NamedTuple):
    """One parsed line, or with `multiLine` one file. Only its first value is read."""

    text: str
    value: Any = None
    rest: str = ""
    error: str | None = None
    """Why there is no value."""

    def objects(self) -> list[Any]:
        """Return the values that become rows if they are objects: an array's elements, or else the value itself."""
        return self.value if isinstance(self.value, list) and not isinstance(self.value, Object) else [self.value]


def records(path: str, reading: Reading) -> Iterator[Record]:
    """Yield the records of a file that are not blank. One that cannot be decoded or parsed has an `error`."""
    pieces = lines.whole(path, reading.skips_unreadable)
    if not reading.multi_line:
        pieces = lines.lines(path, reading.line_end.encode(reading.encoding or "utf-8"), reading.skips_unreadable)
    for data in pieces:
        codec = reading.codec(data)
        try:
            text = data.decode(codec, "strict" if reading.encoding or codec.startswith("utf-8") else "replace")
        except UnicodeDecodeError as error:
            yield Record(data.decode(errors="replace"), error=f"it is not {error.encoding.upper()}")
        else:
            if not is_blank(text, reading):
                yield record_of(text, reading)


def record_of(text: str, rules: Rules) -> Record:
    """Parse the text of one record. Bad JSON gives a record with an `error`."""
    try:
        value, end = parse(text, rules)
    except BadJson as error:
        return Record(text, error=str(error))
    return Record(text, value, text[end:].strip())


def row_type(record: Record, rules: Rules, is_timestamp: Callable[[str], bool] | None = None) -> t.DataType | None:
    """Infer the type of a record's rows. Returns None if the record is corrupt."""
    found = type_of(record.value, rules, is_timestamp)
    while isinstance(found, t.ArrayType):
        found = found.elementType
    return found if record.error is None and isinstance(found, t.StructType | t.NullType) else None


class Rows:
    """Turns records into rows of a schema, in staged form."""

    def __init__(self, schema: t.StructType, reading: Reading) -> None:
        self._schema = schema
        self._conversion = Conversion(reading, as_written=not reading.encoding)

    def of(self, record: Record) -> tuple[list[list[Any]], str | None]:
        """Return the rows of a record, and the reason if it is malformed."""
        conversion = self._conversion
        conversion.problem = None
        try:
            if record.error is None:
                return conversion.of_text(record.text, record.value, self._rows), conversion.problem
        except Misfit:
            pass
        return [[None] * len(self._schema)], record.error or "it is neither an object nor an array of objects"

    def _rows(self, value: Any) -> list[list[Any]]:
        objects = Record("", value).objects()
        if None in objects:
            raise Misfit
        return [self._conversion.value(each, self._schema) for each in objects]
