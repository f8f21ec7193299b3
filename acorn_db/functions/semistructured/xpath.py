"""XPath 1.0 over XML text, by lxml."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.errors import SparkRuntimeException
from acorn_db.functions.column import Column, ColumnOrName, call
from acorn_db.functions.common.optional_imports import library
from acorn_db.functions.registry import Definition, InPython, scalar
from acorn_db.functions.signature import Invocation, fitted
from acorn_db.ir.expr import Expr, Nulls

_NUMBER = re.compile(r"[ \t\r\n]*-?([0-9]+\.?[0-9]*|\.[0-9]+)[ \t\r\n]*")
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|[0-9.]+|[^\W0-9][\w.-]*(?:\s*\()?|::|//|\S""")
_NODE_TESTS = re.compile(r"(node|text|comment|processing-instruction)\s*\(")


@lru_cache(maxsize=256)
def _from_the_document(path: str) -> str:
    """Make each relative path outside a predicate absolute.

    Spark starts a relative path above the root element, whereas lxml starts at that element.
    """
    pieces, depth, expects_operand, in_path = [], 0, True, False
    for token in _TOKEN.findall(path):
        is_name = token[0].isalpha() or token[0] == "_" or token == "*"
        if is_name and not expects_operand:  # and, or, div, mod or *
            expects_operand, in_path = True, False
        elif token in (".", "..", "@") or (is_name and (token[-1] != "(" or _NODE_TESTS.fullmatch(token))):
            if not depth and not in_path:
                pieces.append("/")
            expects_operand, in_path = token == "@" or token[-1] == "(", True
        elif token in ("/", "//", "::", ":"):
            expects_operand = in_path = True
        else:
            depth += (token == "[") - (token == "]")
            expects_operand, in_path = not (token in ")]" or token[0] in "'\".0123456789"), False
        pieces.append(f" {token} " if is_name and not in_path else token)
    return "".join(pieces)


def _evaluated(xml: str, path: str) -> Any:
    etree = library("lxml.etree")
    try:
        parser = etree.XMLParser(encoding="utf-8", resolve_entities="internal", no_network=True)
        root = etree.fromstring(xml.encode(), parser)
    except etree.XMLSyntaxError as error:
        raise SparkRuntimeException(f"The text is not well-formed XML: {error}.", "INVALID_XML") from None
    # Spark's parser knows no namespaces, so a path finds an element by its local name.
    for element in root.iter("{*}*") if "xmlns" in xml else ():
        element.tag = etree.QName(element).localname
    try:
        found = root.xpath(path)
        # lxml leaves the document itself out of a result. Its text is the root's.
        return [root] if found == [] and root.xpath(f"boolean({path})") else found
    except etree.XPathError as error:
        raise SparkRuntimeException(f"Cannot follow the path {path}: {error}.", "INVALID_XPATH") from None


def _node_values(found: Any) -> list[str | None]:
    if not isinstance(found, list):
        raise SparkRuntimeException("The path of xpath() must select nodes.", "INVALID_XPATH")
    return [str(node) if isinstance(node, str) else None if isinstance(node.tag, str) else node.text for node in found]


def _text(found: Any) -> str:
    match found:
        case bool():
            return str(found).lower()
        case float():
            return f"{Decimal(repr(found + 0.0)).normalize():f}"
        case [first, *_]:
            return str(first if isinstance(first, str) else first.xpath("string()"))
    return str(found or "")


def _number(found: Any) -> float:
    if isinstance(found, bool | float):
        return float(found)
    return float(text) if _NUMBER.fullmatch(text := _text(found)) else math.nan


def _whole(found: Any, bits: int) -> int:
    """Convert a result to an integer of `bits` bits, as Java narrows a double.

    NaN becomes 0, and other values are clamped to the type's bounds.
    """
    number = _number(found)
    return 0 if math.isnan(number) else int(max(min(number, 2 ** (bits - 1) - 1), -(2 ** (bits - 1))))


def _xml_and_path(call: Invocation) -> tuple[Expr, ...]:
    args = fitted(call, (t.STRING, t.STRING))
    if args[1].columns:
        call.mismatch("the path must be a constant", "NON_FOLDABLE_INPUT")
    return args


def _extraction(returns: t.DataType, convert: Callable[[Any], Any]) -> Definition:
    def extract(xml: str | None, path: str | None) -> Any:
        return convert(_evaluated(xml, _from_the_document(path))) if xml and path else None

    return scalar(
        takes=_xml_and_path, returns=returns, duckdb=lambda _: InPython(extract), nulls=Nulls.STRICT_OR_MORE, fails=True
    )


@_extraction(t.ArrayType(t.STRING), _node_values)
def xpath(xml: ColumnOrName, path: ColumnOrName) -> Column:
    """The value of each node that the path selects. An element has none: select its `text()`."""
    return call("xpath", xml, path)


@_extraction(t.STRING, _text)
def xpath_string(xml: ColumnOrName, path: ColumnOrName) -> Column:
    """The text of the first node that the path selects."""
    return call("xpath_string", xml, path)


@_extraction(t.BOOLEAN, lambda found: bool(found) and found == found)
def xpath_boolean(xml: ColumnOrName, path: ColumnOrName) -> Column:
    """Whether the path is true, or selects a node."""
    return call("xpath_boolean", xml, path)


@_extraction(t.SHORT, lambda found: (_whole(found, 32) + 2**15) % 2**16 - 2**15)
def xpath_short(xml: ColumnOrName, path: ColumnOrName) -> Column:
    """The path's value as a SMALLINT, or 0 if it is no number."""
    return call("xpath_short", xml, path)


@_extraction(t.INT, lambda found: _whole(found, 32))
def xpath_int(xml: ColumnOrName, path: ColumnOrName) -> Column:
    """The path's value as an INT, or 0 if it is no number."""
    return call("xpath_int", xml, path)


@_extraction(t.LONG, lambda found: _whole(found, 64))
def xpath_long(xml: ColumnOrName, path: ColumnOrName) -> Column:
    """The path's value as a BIGINT, or 0 if it is no number."""
    return call("xpath_long", xml, path)


@_extraction(t.FLOAT, _number)
def xpath_float(xml: ColumnOrName, path: ColumnOrName) -> Column:
    """The path's value as a FLOAT, or NaN if it is no number."""
    return call("xpath_float", xml, path)


@_extraction(t.DOUBLE, _number)
def xpath_double(xml: ColumnOrName, path: ColumnOrName) -> Column:
    """The path's value as a DOUBLE, or NaN if it is no number."""
    return call("xpath_double", xml, path)


@_extraction(t.DOUBLE, _number)
def xpath_number(xml: ColumnOrName, path: ColumnOrName) -> Column:
    """The same as `xpath_double`."""
    return call("xpath_number", xml, path)
