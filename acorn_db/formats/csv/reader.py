"""Reads the records of a CSV file as Spark does. A faster reader must agree with this one."""

from __future__ import annotations

import codecs
import io
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import AnyStr, TypeAlias

from acorn_db.errors import SparkRuntimeException
from acorn_db.formats.compression import UNPACKING_ERRORS, unpacked
from acorn_db.formats.csv.options import Syntax
from acorn_db.formats.csv.tokenizer import BLANKS, OpenQuote, Splitter

Record: TypeAlias = tuple[str, list[str | None]]
"""A record's text and its fields. An empty field is None, unless it was quoted."""

_BLOCK = 1 << 16


class Unreadable(SparkRuntimeException):
    """Raised when a file cannot be opened or decompressed."""


def records(path: str, syntax: Syntax) -> Iterator[Record]:
    """Yield the records of a file, header included, without blank lines and comments."""
    try:
        with unpacked(path) as stream:
            for text, fields in (_multi_line_records if syntax.multi_line else _single_line_records)(stream, syntax):
                if len(fields) > syntax.max_columns:
                    raise _too_large(path, text, f"more than {syntax.max_columns} fields", "maxColumns")
                if syntax.max_length >= 0 and any(len(field or "") > syntax.max_length for field in fields):
                    raise _too_large(path, text, f"a field longer than {syntax.max_length}", "maxCharsPerColumn")
                yield text, fields
    except UNPACKING_ERRORS as error:
        raise Unreadable(f"{path} cannot be read: {error}.", "FAILED_READ_FILE.NO_HINT") from error


def _too_large(path: str, text: str, problem: str, option: str) -> SparkRuntimeException:
    return SparkRuntimeException(
        f"In {path}, the record {text[:60]!r} has {problem}. Raise the option {option}.", "MALFORMED_CSV_RECORD"
    )


def _single_line_records(stream: io.BufferedReader, syntax: Syntax) -> Iterator[Record]:
    """Yield one record for each line. Spark finds the line ends in the bytes, and only then decodes the lines."""
    split = Splitter(syntax).fields
    lines: Iterable[bytes] = (line for block in stream for line in block.splitlines())
    if syntax.line_end:
        lines = _lines(iter(partial(stream.read, _BLOCK), b""), syntax.line_end.encode(syntax.codec()))
    for number, line in enumerate(lines):
        text = (line if number else line.removeprefix(codecs.BOM_UTF8)).decode(syntax.codec(line), "replace")
        if text.strip(BLANKS) and text[0] != syntax.comment:
            yield text, split(text)


def _multi_line_records(stream: io.BufferedReader, syntax: Syntax) -> Iterator[Record]:
    """Yield records whose quoted fields may span lines, as with the option `multiLine`."""
    split = Splitter(syntax).fields
    decoded = io.TextIOWrapper(stream, syntax.codec(stream.peek(4)), "replace", newline="")
    first = decoded.readline().removeprefix("\ufeff")
    blocks = chain([first], iter(partial(decoded.read, _BLOCK), ""))
    if len(syntax.line_end) == 1:
        newline, lines = syntax.line_end, _lines(blocks, syntax.line_end)
    else:
        # The first line sets the ending, which reads as LF inside quotes. A bare LF ends a line in any case.
        newline, ending = "\n", syntax.line_end or first[len(first.rstrip("\r\n")) :] or "\n"
        lines = (line for lines in _lines(blocks, ending) for line in lines.split("\n"))
    for text in lines:
        if not (text.strip(BLANKS) if syntax.trim_left else text) or text[0] == syntax.comment:
            continue
        while True:
            try:
                fields = split(text, more_follows=True)
            except OpenQuote:
                if more := list(_up_to(syntax.quote, lines)):
                    text = newline.join([text, *more])
                    continue
                fields = split(text)
            break
        yield text.removesuffix("\r"), fields


def _lines(blocks: Iterable[AnyStr], ending: AnyStr) -> Iterator[AnyStr]:
    """Split a stream of blocks into lines at `ending`."""
    rest = ending[:0]
    for block in blocks:
        lines = (rest + block).split(ending)
        rest = lines.pop()
        yield from lines
    yield rest


def _up_to(quote: str, lines: Iterator[str]) -> Iterator[str]:
    """Yield lines up to and including the first that contains `quote`."""
    for line in lines:
        yield line
        if quote in line:
            return
