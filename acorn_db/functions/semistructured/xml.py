"""Conversion between XML text in a column and structs."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.errors import SparkRuntimeException, unsupported
from acorn_db.formats.json.tokenizer import Leniency, Object
from acorn_db.formats.json.tokenizer import parse as parse_json
from acorn_db.formats.options import Options
from acorn_db.formats.xml import Misfit, Reader, parse, settled
from acorn_db.functions.column import Column, ColumnOrName, call
from acorn_db.functions.common.nested_types import parts
from acorn_db.functions.common.python_fallback import strict
from acorn_db.functions.registry import InPython, Reassembled, composite
from acorn_db.functions.semistructured.common import (
    as_options,
    as_text_value,
    bound_options,
    check_parsing,
    options_in,
    parsed_on_spark,
    printed_on_spark,
    sample_in,
    schema_in,
)
from acorn_db.functions.signature import ANY, Invocation, Kind, Optional
from acorn_db.ir.expr import Call, Expr, Literal, Nulls, Trait

_READABLE = (t.StructType, t.ArrayType, t.StringType, t.NumericType, t.BooleanType)
_IN_TEXT = str.maketrans({"&": "&amp;", "<": "&lt;", "\r": "&#xd;"})
_IN_ATTRIBUTE = _IN_TEXT | str.maketrans({'"': "&quot;", "\n": "&#xa;", "\t": "&#x9;"})


def _mode_and_corrupt_column(bound: Expr) -> tuple[str, str]:
    options = Options(options_in(bound))
    return options.text("mode", default="PERMISSIVE").upper(), options.text("columnNameOfCorruptRecord", default="")


def _bind_from_xml(call: Invocation) -> Expr:
    schema, options = schema_in(call), bound_options(call, 2)
    if not isinstance(schema, t.StructType):
        call.mismatch("the schema must be a struct", "INVALID_XML_SCHEMA")
    for part in parts(schema):
        if not isinstance(part, _READABLE) or isinstance(getattr(part, "elementType", None), t.ArrayType):
            raise unsupported(f"{t.sql_name(part)} in the schema of from_xml()", "Read a string, and convert that.")
    Reader(options_in(options))
    mode, corrupt_column = _mode_and_corrupt_column(options)
    check_parsing(call, schema, mode, corrupt_column)
    return Call("from_xml", (call.args[0], options), schema, Nulls.MAYBE, Trait.FALLIBLE if mode == "FAILFAST" else 0)


def _reading_form(call: Call) -> InPython:
    reader, (mode, corrupt_column), schema = (
        Reader(options_in(call.args[1])),
        _mode_and_corrupt_column(call.args[1]),
        call.type,
    )
    assert isinstance(schema, t.StructType)

    def read(text: str, _: str) -> Any:
        try:
            return reader.value(parse(text), schema)
        except Misfit as problem:
            if mode == "FAILFAST":
                raise SparkRuntimeException(
                    f"The mode is FAILFAST, and {text!r:.200} does not fit the schema: {problem}.",
                    "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
                ) from None
        try:
            kept = reader.salvaged(parse(text), schema)
        except Misfit:
            kept = (None,) * len(schema)
        return tuple(text if name == corrupt_column else value for name, value in zip(schema.names, kept, strict=True))

    return InPython(strict(read))


@composite(
    _bind_from_xml,
    takes=(t.STRING, ANY, Optional(ANY)),
    duckdb=_reading_form,
    spark=parsed_on_spark,
    label="from_xml($1)",
)
def from_xml(
    col: ColumnOrName, schema: t.StructType | Column | str, options: Mapping[str, str] | None = None
) -> Column:
    """One XML element as a struct. Attributes are fields that start with `_`, and loose text is `_VALUE`."""
    written = schema.json() if isinstance(schema, t.DataType) else schema
    return call("from_xml", col, as_text_value(written, "schema"), *as_options(options))


def _inferred(call: Invocation) -> Expr:
    given = options_in(bound_options(call, 1))
    for name in ("dateFormat", "timestampFormat", "timestampNTZFormat"):
        Options(given).allow_only(name, values=())
    Options(given).allow_only("preferDate", values=("true",))
    try:
        root = parse(sample_in(call))
    except Misfit as problem:
        raise SparkRuntimeException(f"The text is not XML: {problem}.", "MALFORMED_RECORD_IN_PARSING") from None
    return Literal(t.sql_name(settled(Reader(given).struct_of(root))), t.STRING)


@composite(_inferred, takes=(ANY, Optional(ANY)), label="schema_of_xml($1)")
def schema_of_xml(xml: Column | str, options: Mapping[str, str] | None = None) -> Column:
    """The type of constant XML text, in DDL."""
    return call("schema_of_xml", as_text_value(xml, "xml"), *as_options(options))


class _Writer:
    """Writes a value as XML. It starts from the value's JSON, where numbers and times already have the right text."""

    def __init__(self, given: Mapping[str, str]) -> None:
        options = Options(given)
        self._prefix, self._value_tag = (
            options.text("attributePrefix", default="_"),
            options.text("valueTag", default="_VALUE"),
        )
        self._row_tag, self._item_tag = (
            options.text("rowTag", default="ROW"),
            options.text("arrayElementName", default="item"),
        )
        self._indent, self._null = options.text("indent", default="    "), options.get("nullValue")

    def row(self, as_json: str, _: str) -> str:
        line_break = "\n" if self._indent else ""
        return "".join(self._elements(self._row_tag, parse_json(as_json, Leniency())[0], line_break))

    def _text(self, value: Any) -> str | None:
        if value is None:
            return self._null
        return str(value).lower() if isinstance(value, bool) else str(value)

    def _elements(self, name: str, value: Any, margin: str) -> Iterator[str]:
        if isinstance(value, Object):
            yield self._element(name, value, margin)
        elif isinstance(value, list):
            for part in value:
                is_array = isinstance(part, list) and not isinstance(part, Object)
                yield from self._elements(name, Object([(self._item_tag, part)]) if is_array else part, margin)
        elif (text := self._text(value)) is not None:
            yield f"<{name}>{_escaped(text)}</{name}>"

    def _element(self, name: str, members: Object, margin: str) -> str:
        inner, attributes, content, ends_in_element = margin + self._indent, "", "", False
        for key, value in members:
            if key == self._value_tag:
                content, ends_in_element = content + _escaped(self._text(value) or ""), False
            elif not (self._prefix and key.startswith(self._prefix)):
                for child in self._elements(key, value, inner):
                    content, ends_in_element = content + inner + child, True
            elif (text := self._text(value)) is not None:
                attributes += f' {key.removeprefix(self._prefix)}="{text.translate(_IN_ATTRIBUTE)}"'
        return (
            f"<{name}{attributes}>{content}{margin * ends_in_element}</{name}>" if content else f"<{name}{attributes}/>"
        )


def _escaped(text: str) -> str:
    return text.translate(_IN_TEXT).replace("]]>", "]]&gt;")


def _bind_to_xml(call: Invocation) -> Expr:
    value, options = call.args[0], bound_options(call, 1)
    if t.BINARY in parts(value.type):
        raise unsupported("bytes in to_xml()", "Pass them through base64() first.")
    with_nulls = Literal(json.dumps(options_in(options) | {"ignorenullfields": "false"}, sort_keys=True), t.STRING)
    return Call("to_xml", (Call("to_json", (value, with_nulls), t.STRING, Nulls.MAYBE), options), t.STRING, Nulls.MAYBE)


def _to_xml_on_spark(call: Call) -> Reassembled | None:
    match call.args[0]:
        case Call("to_json", (value, _)):
            return Reassembled(printed_on_spark(call), (value,))
    return None


@composite(
    _bind_to_xml,
    takes=(Kind("STRUCT", (t.StructType,)), Optional(ANY)),
    duckdb=lambda call: InPython(strict(_Writer(options_in(call.args[1])).row)),
    spark=_to_xml_on_spark,
    label="to_xml($1)",
)
def to_xml(col: ColumnOrName, options: Mapping[str, str] | None = None) -> Column:
    """A struct as one XML element, named `ROW` unless the option `rowTag` says otherwise."""
    return call("to_xml", col, *as_options(options))
