"""Detects that a JSON file was read with the wrong options, and words the warnings. Each names the fix."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any

from acorn_db.backends.files.misreads import FORMAT_OPTIONS, shown
from acorn_db.datatypes import classes as t
from acorn_db.formats.json.reader import Reading, Record, record_of, records
from acorn_db.formats.json.tokenizer import LENIENCY_OPTIONS, Object

_LARGEST_TRIED_WHOLE = 1 << 20


def corrupt(path: str, size: int, record: Record, reading: Reading) -> str:
    """Return the warning for a file's first corrupt record, with its likeliest cause."""
    text = record.text.strip()
    if "\0" in text:
        return (
            "the text is full of zero bytes, as UTF-16 is. Set encoding='UTF-16LE' and lineSep='\\n' for one record"
            " a line, or else multiLine=True."
        )
    if "\ufffd" in text:
        fix = "encoding='ISO-8859-1'" + ("" if reading.multi_line else " and lineSep='\\n'")
        return f"{shown(text)} is corrupt, as {record.error}. Set the encoding, as in {fix}."
    for field, option in LENIENCY_OPTIONS.items():
        if record.error and record_of(text, _with(reading, field)).error is None:
            return f"{shown(text)} is not standard JSON, so it is corrupt. Set the option {option} to true."
    if not reading.multi_line and _spans_lines(path, size, text, reading):
        return f"a value spans several lines, from {shown(text)}, so those lines are corrupt. Set multiLine=True."
    return (
        f"{shown(text)} is corrupt: {record.error or 'it is neither an object nor an array of objects'}."
        " mode='DROPMALFORMED' leaves such records out, and mode='FAILFAST' stops at them."
    )


def _with(reading: Reading, flag: str) -> Reading:
    """Return `reading` with one flag turned on."""
    change: dict[str, Any] = {flag: True}
    return dataclasses.replace(reading, **change)


def _spans_lines(path: str, size: int, line: str, reading: Reading) -> bool:
    """Whether a corrupt line seems to be the start of a value that covers several lines."""
    if line in ("[", "{", "[{"):
        return True
    as_one = records(path, _with(reading, "multi_line")) if size <= _LARGEST_TRIED_WHOLE else ()
    return any(record.error is None and not record.rest and record.text.strip() != line for record in as_one)


def unread(record: Record, reading: Reading) -> str | None:
    """Return a warning if the record is followed by more values, which Spark ignores."""
    if not record.rest.lstrip(", ").startswith(("{", "[")):
        return None
    if reading.multi_line:
        return "only the first of its values is read. If each is on a line of its own, leave out multiLine."
    return f"only the first value of {shown(record.text)} is read. Give each a line, or set lineSep."


def nulled(problem: str) -> str:
    """Return the warning for a value that does not fit its field's type."""
    return f"{problem}, so it is read as NULL. Give that field a wider type, or read it as a string."


def lost_time(text: str, field: t.StructField) -> str:
    """Return the warning for text that does not parse as a date or a timestamp."""
    assert isinstance(field.dataType, t.DatetimeType)
    return (
        f"{shown(text)} in `{field.name}` is not {t.sql_name(field.dataType)}, so it is read as NULL."
        f" Set {FORMAT_OPTIONS[field.dataType]}."
    )


def miscased(sample: Iterable[Record], schema: t.StructType) -> str | None:
    """Return a warning if the schema and the file spell a name in different case."""
    keys = {name for record in sample for row in record.objects() if isinstance(row, Object) for name, _ in row}
    spellings = {key.lower(): key for key in keys}
    for name in schema.names:
        if name not in keys and name.lower() in spellings:
            return f"`{name}` is read as NULL, as the file spells it `{spellings[name.lower()]}`. Change the schema."
    return None


def spelt_twice(one: str, other: str) -> str:
    """Return the warning for two keys that differ only in case."""
    return (
        f"a key is spelt both `{one}` and `{other}`, and a column is filled by one spelling only. To keep both, read"
        " the file with text(), and take each key out with get_json_object()."
    )
