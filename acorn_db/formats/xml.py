"""Converts XML elements to typed values, and infers their types, by Spark's rules."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from datetime import date
from decimal import Decimal, InvalidOperation
from functools import reduce
from typing import Any, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder, tostring
from xml.parsers import expat

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.pickle import rounded
from acorn_db.datatypes.digits import in_ascii_digits
from acorn_db.errors import ArithmeticException, unsupported
from acorn_db.formats.options import Options

_WHOLE = re.compile(r"[+-]?[0-9]+")
_REAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_HEX_REAL = re.compile(r"[+-]?0x([0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)p[+-]?[0-9]{1,3}", re.IGNORECASE)
_NON_FINITE = re.compile(r"[+-]?(NaN|Infinity)")
_LEADING_NUMBER = re.compile(r"[+-]?(,*[0-9][0-9,]*(\.[0-9]*)?|\.[0-9]+)(E-?[0-9]+)?")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_SPACE = "".join(map(chr, range(33)))


class Misfit(ValueError):
    """Raised when text is not XML, or does not match the schema."""


def _no_doctype(*_: object) -> NoReturn:
    raise Misfit("it has a DOCTYPE")


def parse(text: str) -> Element:
    """Parse `text` and return its root element. Namespace prefixes stay part of names."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, _no_doctype
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise Misfit(str(error)) from None
    return builder.close()


class Reader:
    """Reads elements as values, and infers their types, under one set of options."""

    def __init__(self, given: Mapping[str, str]) -> None:
        options = Options(given)
        options.allow_only("rowValidationXSDPath", values=())
        options.allow_only("wildcardColName", values=())
        options.allow_only("singleVariantColumn", values=())
        for name in ("ignoreNamespace", "prefersDecimal"):
            options.allow_only(name, values=("false",))
        options.allow_only("inferSchema", values=("true",))
        self._prefix, self._value_tag = (
            options.text("attributePrefix", default="_"),
            options.text("valueTag", default="_VALUE"),
        )
        self._trims = options.flag("ignoreSurroundingSpaces", default=True)
        self._skips_attributes, self._null = options.flag("excludeAttribute"), options.get("nullValue")

    def _trimmed(self, text: str) -> str:
        return text.strip(_SPACE) if self._trims else text

    def _attributes(self, element: Element) -> list[tuple[str, str]]:
        pairs = () if self._skips_attributes else element.items()
        return [(self._prefix + name, value) for name, value in pairs if name.partition(":")[0] != "xmlns"]

    def _members(self, element: Element) -> Iterator[tuple[str, Element | str]]:
        """Yield the attributes, child elements and non-blank texts of an element, each with its field name."""
        yield from self._attributes(element)
        yield from ((child.tag, child) for child in element)
        texts = element.text, *(child.tail for child in element)
        yield from ((self._value_tag, text) for text in texts if text and text.strip(_SPACE))

    def value(self, node: Element | str, kind: t.DataType) -> Any:
        """Return an element, or the text of an attribute, as a value of type `kind`. Raises `Misfit`."""
        if isinstance(kind, t.StructType):
            if isinstance(node, str):
                raise Misfit("an attribute is no struct")
            found: dict[str, list[Element | str]] = defaultdict(list)
            for name, member in self._members(node):
                found[name.lower()].append(member)
            return tuple(self._field(found[field.name.lower()], field.dataType) for field in kind)
        if isinstance(node, str):
            return self._atomic_value(node, kind)
        if len(node) and kind != t.STRING:
            raise Misfit(f"<{node.tag}> holds elements")
        inner = (tostring(child, "unicode", short_empty_elements=False) for child in node)
        return self._atomic_value("".join([node.text or "", *inner]), kind)

    def salvaged(self, root: Element, schema: t.StructType) -> Any:
        """Return what Spark keeps of a malformed record: the children before the first bad one.

        Spark does not skip the rest of the bad child either, but reads those elements as if they were the root's.
        """
        kept = Element(root.tag, root.attrib)
        kept.text = root.text
        pending = deque(root)
        while pending:
            child = pending.popleft()
            if self._fits(child.tag, child, schema):
                kept.append(child)
            else:
                pending = deque(self._unread(child, _member_type(schema, child.tag)))
        return self.value(kept, schema)

    def _fits(self, name: str, member: Element | str, struct: t.StructType) -> bool:
        """Whether a member can be read as its field of `struct`. One that has no field always can."""
        try:
            if (kind := _member_type(struct, name)) is not None:
                self.value(member, kind)
        except Misfit:
            return False
        return True

    def _unread(self, element: Element, kind: t.DataType | None) -> list[Element]:
        """Return the children of a malformed element that come after the error."""
        if not isinstance(kind, t.StructType):
            return [] if (element.text or "").strip(_SPACE) else list(element)
        if not all(self._fits(name, value, kind) for name, value in self._attributes(element)):
            return list(element)
        bad = (at for at, child in enumerate(element) if not self._fits(child.tag, child, kind))
        return element[next(bad, -1) + 1 :]

    def _field(self, nodes: list[Element | str], kind: t.DataType) -> Any:
        """Return a field's value from the nodes with its name: all of them for an array, or else the last."""
        values = [self.value(node, kind.elementType if isinstance(kind, t.ArrayType) else kind) for node in nodes]
        return None if not values else values if isinstance(kind, t.ArrayType) else values[-1]

    def _atomic_value(self, text: str, kind: t.DataType) -> Any:
        """Parse text as a value of an atomic type. Raises `Misfit`."""
        text = self._trimmed(text)
        if text == self._null or (not text and kind != t.STRING):
            return None
        if isinstance(kind, t.IntegralType | t.DecimalType):
            text = in_ascii_digits(text)
        match kind:
            case t.StringType():
                return text
            case t.BooleanType() if text.lower() in _BOOLEANS:
                return _BOOLEANS[text.lower()]
            case t.IntegralType() if (
                _WHOLE.fullmatch(text) and t.int_range(kind)[0] <= int(text) <= t.int_range(kind)[1]
            ):
                return int(text)
            case t.FloatType() | t.DoubleType() if _REAL.fullmatch(text) or _NON_FINITE.fullmatch(text):
                return float(text)
            case t.FloatType() | t.DoubleType() if _HEX_REAL.fullmatch(text):
                return float.fromhex(text)
            case t.FloatType() | t.DoubleType() if start := _LEADING_NUMBER.match(in_ascii_digits(text)):
                return float(start[0].replace(",", ""))
            case t.DecimalType() if _REAL.fullmatch(digits := text.replace(",", "")):
                try:
                    return rounded([Decimal(digits)], kind, "ROUND_HALF_UP")[0]
                except (ArithmeticException, InvalidOperation):
                    pass
        raise Misfit(f"{text!r} is no {kind.simpleString()}")

    def struct_of(self, element: Element) -> t.StructType:
        """Infer the struct type of an element. A name that repeats becomes an array."""
        found: dict[str, list[t.DataType]] = defaultdict(list)
        spellings: dict[str, str] = {}
        for name, member in self._members(element):
            found[spellings.setdefault(name.lower(), name)].append(self._type_of(member))
        merged = {name: reduce(self._merged, kinds) for name, kinds in found.items()}
        return _struct({name: t.ArrayType(kind) if len(found[name]) > 1 else kind for name, kind in merged.items()})

    def _type_of(self, node: Element | str) -> t.DataType:
        if not isinstance(node, str) and (len(node) or self._attributes(node)):
            return self.struct_of(node)
        text = self._trimmed(node if isinstance(node, str) else node.text or "")
        if not text or text == self._null:
            return t.NULL
        if _WHOLE.fullmatch(digits := in_ascii_digits(text)) and -(2**63) <= int(digits) < 2**63:
            return t.LONG
        if _REAL.fullmatch(text) or _HEX_REAL.fullmatch(text):
            return t.DOUBLE
        if re.match(r"[+-]?[0-9]{4,}-[0-9]|[0-9]{1,2}:[0-9]|T[0-9]", text.strip(_SPACE)):
            return _type_of_time(text)
        return t.BOOLEAN if text.lower() in ("true", "false") else t.STRING

    def _merged(self, a: t.DataType, b: t.DataType) -> t.DataType:
        """Return the type that holds the values of both `a` and `b`."""
        if a == b or t.NULL in (a, b):
            return b if a == t.NULL else a
        if isinstance(a, t.ArrayType) or isinstance(b, t.ArrayType):
            return t.ArrayType(self._merged(*(k.elementType if isinstance(k, t.ArrayType) else k for k in (a, b))))
        if isinstance(a, t.StructType) or isinstance(b, t.StructType):
            left, right = (
                {field.name: field.dataType for field in k} if isinstance(k, t.StructType) else {self._value_tag: k}
                for k in (a, b)
            )
            return _struct(
                {name: self._merged(left.get(name, t.NULL), right.get(name, t.NULL)) for name in left | right}
            )
        return t.DOUBLE if {a, b} == {t.LONG, t.DOUBLE} else t.STRING


def _member_type(struct: t.StructType, name: str) -> t.DataType | None:
    """The type of one element or attribute called `name`, if the struct has a field for it."""
    kind = next((field.dataType for field in struct if field.name.lower() == name.lower()), None)
    return kind.elementType if isinstance(kind, t.ArrayType) else kind


def _type_of_time(text: str) -> t.DataType:
    """Return DATE for an ISO date. Inference from any other text that looks like a time is unsupported."""
    try:
        if str(date.fromisoformat(text)) == text:
            return t.DATE
    except ValueError:
        pass
    raise unsupported(f"inferring the type of {text!r} in XML", "Write the schema out.")


def _struct(fields: Mapping[str, t.DataType]) -> t.StructType:
    return t.StructType(t.StructField(name, fields[name]) for name in sorted(fields))


def settled(kind: t.DataType) -> t.DataType:
    """Finish an inferred type: use STRING wherever no value showed the type."""
    match kind:
        case t.ArrayType(element):
            return t.ArrayType(settled(element))
        case t.StructType(fields):
            return _struct({field.name: settled(field.dataType) for field in fields})
    return t.STRING if kind == t.NULL else kind
