"""Detects that a CSV file was read with the wrong options. The result stays Spark's, and the warning names the fix.

Each check returns the text of the warning, or None if it finds nothing.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from acorn_db.backends.files.misreads import FORMAT_OPTIONS, shown
from acorn_db.datatypes import classes as t
from acorn_db.formats.csv.options import Syntax
from acorn_db.formats.csv.reader import Record

_SEPARATORS = ("\t", ";", "|", ",")


def file_problem(sample: Sequence[Record], width: int, syntax: Syntax) -> str | None:
    """Return the likeliest cause if the first records of a file do not look like a table of `width` columns."""
    if not sample:
        return None
    if problem := _encoding(sample[0][0], syntax):
        return problem
    if problem := _separator(sample, syntax):
        return problem
    if problem := _title(sample):
        return problem
    for record in sample:
        if problem := record_problem(record, width, syntax):
            return problem
    return _padding(sample[0], syntax)


def record_problem(record: Record, width: int, syntax: Syntax) -> str | None:
    """Return the likeliest cause if one record does not look like a row of `width` columns."""
    text, fields = record
    if problem := _encoding(text, syntax):
        return problem
    if syntax.quote and syntax.quote in text:
        doubled = syntax.quote * 2
        if syntax.escape != syntax.quote and any(f and f[0] == syntax.quote and doubled in text for f in fields):
            return f"{shown(text)} doubles its quotes, but the escape is a backslash. Set escape={syntax.quote!r}."
        last = fields[-1] or ""
        if not syntax.multi_line and last and text.endswith(syntax.quote + last) and syntax.quote not in last:
            return f"{shown(text)} ends inside quotes, so its record is split in two. Set multiLine=True."
        if len(fields) != width and f"{syntax.separator} {syntax.quote}" in text and not syntax.trim_left:
            return f"{shown(text)} has a space before a quote, which is then text. Set ignoreLeadingWhiteSpace=True."
    if len(fields) > width and any(fields[width:]):
        return (
            f"{shown(text)} has {len(fields)} fields for {width} columns, and the rest are lost."
            " Check sep and quote, or give a schema with more columns."
        )
    if len(fields) < width:
        return (
            f"{shown(text)} has only {len(fields)} of {width} fields."
            " mode='DROPMALFORMED' leaves such rows out, and mode='FAILFAST' stops at them."
        )
    return None


def value_problem(text: str, field: t.StructField) -> str:
    """Return the warning for a value that does not parse as its column's type."""
    if text.lower() == field.name.lower():
        fix = "Set header=True."
    elif isinstance(field.dataType, t.DatetimeType) and any(map(str.isdigit, text)):
        fix = f"Set {FORMAT_OPTIONS[field.dataType]}."
    elif text != text.strip():
        fix = "Set ignoreLeadingWhiteSpace=True and ignoreTrailingWhiteSpace=True."
    else:
        fix = f"Set nullValue={text!r} if that is meant, or read the column as a string."
    return f"{shown(text)} in `{field.name}` is not {t.sql_name(field.dataType)}, so it is read as NULL. {fix}"


def _encoding(text: str, syntax: Syntax) -> str | None:
    """Check for signs of another encoding."""
    if (
        3 * text.count("\0") > len(text)
        and "\0" not in syntax.separator
        and syntax.encoding in ("utf-8", "ascii", "iso8859-1")
    ):
        return "the text is full of zero bytes, as UTF-16 is. Set encoding='UTF-16' and multiLine=True."
    if "\ufffd" in text:
        fix = (
            "Set multiLine=True."
            if syntax.encoding.startswith(("utf-16", "utf-32"))
            else "Set encoding, as in encoding='ISO-8859-1'."
        )
        return f"{shown(text)} is not {syntax.encoding.upper()}, and some characters are lost. {fix}"
    return None


def _separator(sample: Sequence[Record], syntax: Syntax) -> str | None:
    """Check for another separator. One fits if most lines have it equally often, and ours does not do as well."""
    ours, our_lines = Counter(len(fields) for _, fields in sample).most_common(1)[0]
    if ours > 1 and our_lines == len(sample):
        return None
    mark = re.escape(syntax.quote or "\0")
    unquoted = [re.sub(f"{mark}[^{mark}]*{mark}", "", text) for text, _ in sample]
    for other in _SEPARATORS:
        times, lines = Counter(text.count(other) for text in unquoted).most_common(1)[0]
        least = max(ours - 1, 1 if other in unquoted[0] else 2)
        if other not in syntax.separator and times >= least and lines >= 0.6 * len(sample):
            return f"the fields seem to be separated by {other!r}, not {syntax.separator!r}. Set sep={other!r}."
    return None


def _title(sample: Sequence[Record]) -> str | None:
    """Check for a title line above the table."""
    (text, first), rest = sample[0], sample[1:]
    if not rest:
        return None
    usual = Counter(len(fields) for _, fields in rest).most_common(1)[0][0]
    padded = sum(map(bool, first)) <= 1 and usual > 2 and any(all(fields) for _, fields in rest)
    if padded or 2 * len(first) <= usual:
        return (
            f"the first line, {shown(text)}, looks like a title above a table of {usual} columns."
            f" Remove it, or set comment={text[0]!r} if no row of the table begins so."
        )
    return None


def _padding(first: Record, syntax: Syntax) -> str | None:
    """Check for spaces around every separator."""
    text, fields = first
    if len(fields) < 2:
        return None
    if not syntax.trim_left and all(field and field[0] == " " for field in fields[1:]):
        return f"the spaces after the separators of {shown(text)} are kept. Set ignoreLeadingWhiteSpace=True."
    if not syntax.trim_right and all(field and field[-1] == " " for field in fields[:-1]):
        return f"the spaces before the separators of {shown(text)} are kept. Set ignoreTrailingWhiteSpace=True."
    return None
