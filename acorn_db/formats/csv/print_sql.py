"""SQL that writes values as a line of CSV, as Spark would."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from acorn_db.datatypes import classes as t
from acorn_db.formats.csv.options import Syntax, syntax_of
from acorn_db.formats.options import Options
from acorn_db.jvm import datetime_patterns
from acorn_db.sqlgen.duckdb import let, quote
from acorn_db.sqlgen.to_string import as_text

_FORMATS: dict[t.DataType, tuple[str, str]] = {
    t.DATE: ("dateFormat", "yyyy-MM-dd"),
    t.TIMESTAMP: ("timestampFormat", "yyyy-MM-dd'T'HH:mm:ss.SSSXXXXX"),
    t.TIMESTAMP_NTZ: ("timestampNTZFormat", "yyyy-MM-dd'T'HH:mm:ss.SSS"),
}


def field_text(value: str, data_type: t.DataType, options: Options, zone: str) -> str:
    """Return SQL for the text of one value, before any quoting."""
    if data_type in _FORMATS:
        option, default = _FORMATS[data_type]
        moment = f"CAST({value} AS TIMESTAMP)" if data_type == t.DATE else value
        return datetime_patterns.printed(
            moment, options.text(option, default=default), zone if data_type == t.TIMESTAMP else None
        )
    if data_type == t.BINARY:
        return rf"'[' || rtrim(regexp_replace(hex({value}), '..', '\0 ', 'g')) || ']'"
    if isinstance(data_type, t.ArrayType | t.MapType | t.StructType):
        return _nested_text(value, data_type, options, zone)
    return as_text(value, data_type, zone, exponents=True)


def _nested_text(value: str, data_type: t.DataType, options: Options, zone: str) -> str:
    """Return SQL for the text of an array, a map or a struct, which only `to_csv` accepts.

    A NULL part leaves no space, unless the option nullValue is set.
    """
    null = options.get("nullValue")

    def spaced(part: str, part_type: t.DataType) -> str:
        missing = quote("" if null is None else f" {null}")
        return f"coalesce(' ' || {field_text(part, part_type, options, zone)}, {missing})"

    def enclosed(parts: str, marks: str) -> str:
        return f"('{marks[0]}' || regexp_replace(array_to_string({parts}, ','), '^ ', '') || '{marks[1]}')"

    match data_type:
        case t.ArrayType(element):
            return enclosed(f"list_transform({value}, lambda item: {spaced('item', element)})", "[]")
        case t.MapType(key, element):
            entry = f"{spaced('item.key', key)} || ' ->' || {spaced('item.value', element)}"
            return enclosed(f"list_transform(map_entries({value}), lambda item: {entry})", "{}")
    assert isinstance(data_type, t.StructType)
    fields = ", ".join(spaced(f"({value}).f{at}", field.dataType) for at, field in enumerate(data_type))
    return f"CASE WHEN {value} IS NOT NULL THEN {enclosed(f'[{fields}]', '{}')} END"


@dataclass(frozen=True)
class Style:
    """The options for writing CSV."""

    syntax: Syntax
    quote_all: bool
    escape_quotes: bool
    null: str
    empty: str | None

    def line(self, texts: Sequence[str]) -> str:
        """Return SQL for one line, given SQL for the text of each field."""
        fields = [
            let(self._trimmed(text), partial(self._field, first=not at), "shown") for at, text in enumerate(texts)
        ]
        return f"concat_ws({_string(self.syntax.separator)}, {', '.join(fields)})"

    def _trimmed(self, text: str) -> str:
        """Return SQL for `text` without leading or trailing whitespace, as the options ask."""
        edges = []
        if self.syntax.trim_left:
            edges.append(r"^[\x00-\x20]+")
        if self.syntax.trim_right:
            edges.append(r"[\x00-\x20]+$")
        if not edges:
            return text

        def trim(raw: str) -> str:
            trimmed = f"regexp_replace({raw}, {quote('|'.join(edges))}, '', 'g')"
            return f"CASE WHEN {raw} < '!' OR right({raw}, 1) < '!' THEN {trimmed} ELSE {raw} END"

        return let(text, trim, "raw")

    def _field(self, text: str, first: bool) -> str:
        """Return SQL for one field as it is written, whether it is NULL, empty or other text."""
        empty = quote('""') if self.empty is None else self._quoted(quote(self.empty), first)
        null = self._quoted(quote(self.null), first)
        return (
            f"CASE WHEN {text} IS NULL THEN {null} WHEN {text} = '' THEN {empty} ELSE {self._quoted(text, first)} END"
        )

    def _quoted(self, text: str, first: bool) -> str:
        """Return SQL for `text`, in quotes if it needs them. With no quote character, Spark uses the zero byte."""
        syntax = self.syntax
        mark, escape = syntax.quote or "\0", syntax.escape or "\0"
        inside = text
        if escape != mark and syntax.escape_escape:
            inside = f"replace({inside}, {_string(escape)}, {_string(syntax.escape_escape + escape)})"
        if len(syntax.line_end) == 2:
            inside = f"replace({inside}, chr(10), {_string(syntax.line_end)})"
        wrapped = (
            f"concat({_string(mark)}, replace({inside}, {_string(mark)}, {_string(escape + mark)}), {_string(mark)})"
        )
        if self.quote_all:
            return wrapped
        anywhere = {syntax.separator, "\n", "\r", syntax.line_end[:1] or "\n"}
        if self.escape_quotes:
            anywhere.add(mark)
        leading = {mark}
        if first:
            leading.add(syntax.comment or "#")
        needs = [f"contains({text}, {_string(part)})" for part in sorted(anywhere)]
        needs += [f"starts_with({text}, {_string(part)})" for part in sorted(leading - anywhere)]
        return f"CASE WHEN {' OR '.join(needs)} THEN {wrapped} ELSE {text} END"


def style_of(options: Options) -> Style:
    """Check a writer's options and return them."""
    options.allow_only("locale", values=["en-US", "en"])
    return Style(
        syntax_of(options, writing=True),
        options.flag("quoteAll"),
        options.flag("escapeQuotes", default=True),
        options.text("nullValue", default=""),
        options.get("emptyValue"),
    )


def _string(text: str) -> str:
    """Return SQL for a string constant that may contain zero bytes."""
    return " || chr(0) || ".join(map(quote, text.split("\0")))
