"""Recognises plain CSV files: those that DuckDB's reader splits exactly as Spark's does.

A regular expression describes such files, and RE2 checks every byte against it, faster than either reader parses.
"""

from __future__ import annotations

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from acorn_db.datatypes.convert.arrow import arrow_array
from acorn_db.formats import compression
from acorn_db.formats.csv.options import Syntax
from acorn_db.formats.csv.reader import Unreadable, records
from acorn_db.sources.files.listing import LocalFile
from acorn_db.sqlgen.duckdb import quote

_CHUNK = 1 << 20
_LONGEST_TAIL = 1 << 19
"""How far past a chunk to look for the end of a record. The two together stay below DuckDB's longest line."""
_MOST_COLUMNS = 1000
"""RE2's limit on repetition."""
_CODECS = {"": "none", ".gz": "gzip"}


@dataclass(frozen=True)
class Shape:
    """The number of columns, the line ending and the compression of a plain file."""

    width: int
    crlf: bool
    codec: str

    def reader_options(self, syntax: Syntax, header: bool) -> str:
        """Return the arguments with which `read_csv` gives the fields as t0..tn."""
        columns = ", ".join(f"t{position}: 'VARCHAR'" for position in range(self.width))
        new_line = r"\r\n" if self.crlf else r"\n"
        return (
            f"auto_detect = false, columns = {{{columns}}}, header = {header}, delim = {quote(syntax.separator)},"
            f" quote = {quote(syntax.quote)}, escape = {quote(syntax.quote and syntax.escape)}, comment = '',"
            f" new_line = '{new_line}', allow_quoted_nulls = false, compression = '{self.codec}',"
            f" parallel = {not syntax.multi_line}"
        )


@lru_cache(maxsize=1 << 16)
def plain_shape(file: LocalFile, syntax: Syntax) -> Shape | None:
    """Check a whole file, and return its shape if it is plain, or else None."""
    codec = _CODECS.get(compression.ending(file.path))
    if codec is None or not _is_plain_syntax(syntax):
        return None
    try:
        _, first = next(records(file.path, syntax), ("", []))
        with compression.unpacked(file.path) as stream:
            line = stream.readline(_LONGEST_TAIL)
            if not 0 < len(first) <= _MOST_COLUMNS or not _starts_plainly(line, first[0] or "", syntax):
                return None
            stream.seek(len(codecs.BOM_UTF8) if line.startswith(codecs.BOM_UTF8) else 0)
            shape = Shape(len(first), line.endswith(b"\r\n"), codec)
            patterns = _patterns(shape, syntax)
            for chunk in _chunks(stream, syntax):
                if not chunk or not _matches(chunk, *patterns, syntax):
                    return None
            return shape
    except (Unreadable, *compression.UNPACKING_ERRORS):
        return None


def _starts_plainly(line: bytes, field: str, syntax: Syntax) -> bool:
    """Whether DuckDB reads the first line as Spark does.

    It would take a blank line for the header, and it misses a quote that follows a byte order mark.
    """
    if line.startswith(codecs.BOM_UTF8) and (
        syntax.encoding != "utf-8" or {syntax.separator, syntax.quote, "\n"} & set(field)
    ):
        return False
    return bool(line.removeprefix(codecs.BOM_UTF8).strip())


def _is_plain_syntax(syntax: Syntax) -> bool:
    """Whether DuckDB's reader can follow these options at all."""
    marks = [syntax.separator, syntax.quote or "\x01", syntax.comment or "\x02"]
    if syntax.escape != syntax.quote:
        marks.append(syntax.escape)
    return (
        all(len(mark) == 1 and mark.isascii() and mark not in "\0\r\n " for mark in marks)
        and len(set(marks)) == len(marks)
        and syntax.separator != "\\"
        and syntax.escape_escape in ("", syntax.escape)
        and syntax.encoding in ("utf-8", "ascii", "iso8859-1")
        and syntax.line_end in ("", "\n")
        and (syntax.max_length, syntax.max_columns) == (Syntax.max_length, Syntax.max_columns)
    )


def _chunks(stream: io.BufferedReader, syntax: Syntax) -> Iterator[bytes | None]:
    """Yield runs of whole records, as far as counting quotes can tell. Yield None where a record is too long."""
    mark = syntax.quote.encode()
    while chunk := stream.read(_CHUNK):
        tail = stream.readline(_LONGEST_TAIL)
        if syntax.multi_line and mark:
            quotes = chunk.count(mark) + tail.count(mark)
            while quotes % 2 and len(tail) < _LONGEST_TAIL and (line := stream.readline(_LONGEST_TAIL)):
                tail, quotes = tail + line, quotes + line.count(mark)
        yield chunk + tail if len(tail) < _LONGEST_TAIL else None


def _matches(chunk: bytes, required: str, forbidden: str, syntax: Syntax) -> bool:
    """Whether a chunk is validly encoded, matches `required` and does not match `forbidden`."""
    data = arrow_array([chunk], pa.binary())
    if not (chunk.isascii() or (syntax.encoding == "utf-8" and _is_utf8(data))):
        return False
    found = [pc.match_substring_regex(data, pattern)[0].as_py() for pattern in (required, forbidden)]
    return found == [True, False]


def _is_utf8(data: pa.Array) -> bool:
    try:
        data.cast(pa.string())
    except pa.ArrowInvalid:
        return False
    return True


def _patterns(shape: Shape, syntax: Syntax) -> tuple[str, str]:
    """Return two regular expressions: one that a run of plain records must match, and one that it must not."""
    separator, mark, escape, comment = (
        "".join(f"\\x{ord(c):02x}" for c in text)
        for text in (syntax.separator, syntax.quote, syntax.escape, syntax.comment)
    )
    end = r"\r\n" if shape.crlf else r"\n"
    character = rf"[^{separator}{mark}\r\n\x00]"
    solid = rf"[^{separator}{mark}\x00-\x20]"
    field = f"(?:{solid}(?:{character}*{solid})?)?" if syntax.trim_left or syntax.trim_right else f"{character}*"
    if mark:
        line_break = r"|\n" if syntax.multi_line else ""
        field += rf"|{mark}(?:[^{mark}{escape}\r\n\x00]|{escape}{mark}{line_break})*{mark}"
    record = f"(?:{field})(?:{separator}(?:{field})){{{shape.width - 1}}}"
    # Both readers skip an empty line, unless there is one column: DuckDB then reads a NULL.
    required = rf"\A(?:(?:{record})?{end})*(?:{record})?\z"
    forbidden = [r"[\x00-\x09\x0b\x0c\x0e-\x20]+\r?(?:\n|\z)"]
    if comment:
        forbidden.append(comment)
    if shape.width == 1:
        forbidden.append(r"\r?\n")
    forbidden_anywhere = r"|\r" if syntax.line_end else ""
    return required, rf"(?:\A|\n)(?:{'|'.join(forbidden)}){forbidden_anywhere}"
