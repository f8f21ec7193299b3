"""CSV or JSON records that are passed to a reader in an RDD or a frame, in place of a path."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException, unsupported
from acorn_db.formats.options import Options


def texts_of(source: Any) -> Iterator[str]:
    """The elements of an RDD as text, or the one column of a frame."""
    if not hasattr(source, "sparkSession"):
        return map(str, source.toLocalIterator())
    if [field.dataType for field in source._relation.schema] != [t.STRING]:
        raise AnalysisException(
            f"A frame to be parsed has one column of strings, not {source._relation.schema.simpleString()}.",
            "DATAFRAME_INPUT_NOT_STRING_TYPE"
            if len(source._relation.schema) == 1
            else "DATAFRAME_INPUT_NOT_SINGLE_COLUMN",
        )
    return map(_only_value, source.toLocalIterator())


def _only_value(row: tuple[str | None]) -> str:
    if row[0] is None:
        raise unsupported("NULL among the records to be parsed", "Drop those rows first.")
    return row[0]


def csv_lines(texts: Iterable[str], options: Options) -> Iterator[str]:
    """Yield the CSV lines, dropping every later line that equals the header. A file would keep those."""
    has_header, comment, header = options.flag("header"), options.get("comment"), None
    for text in texts:
        if "\n" in text:
            raise unsupported("a line break inside a CSV record from memory", "Use from_csv(), or read a file.")
        if text != header:
            yield text
        if has_header and header is None and text.strip() and text[0] != comment:
            header = text
