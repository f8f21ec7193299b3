"""Intrinsics that fill in constant templates, with `str.format` and with `%`."""

from __future__ import annotations

import itertools
import re
import string
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from types import NoneType

from acorn_db.translators.intrinsics.numeric.numbers import INTS, NUMBERS
from acorn_db.translators.intrinsics.registry import expect, method, operator
from acorn_db.translators.intrinsics.text.basic import concatenation, constant_text
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.packing import as_items
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.values import Items, Known, Value

_CONVERSIONS = {"s": "str", "r": "repr", "a": "ascii"}
_STEP = re.compile(r"\.(\w+)|\[([^\]]+)\]")
_FIELD = re.compile(rf"(?P<first>[^.\[]*)(?P<steps>(?:{_STEP.pattern})*)")
_DIRECTIVE = re.compile(
    r"%(?:\((?P<key>[^()]*)\))?(?P<flags>[-+ #0]*)(?P<width>[0-9]*)(?P<precision>\.[0-9]+)?(?P<type>[srafFeEgGdiuoxX])"
    r"|%%|[^%]+"
)


def _each_template(path: Path, template: Value, fill: Callable[[str], Value]) -> Value:
    return path.each_constant(template, lambda one: fill(constant_text(path, one, "the template")))


@method(str, "format")
def format_fields(path: Path, template: Value, /, *args: Value, **keywords: Value) -> Value:
    def named(name: str) -> Value:
        return keywords[name] if name in keywords else path.throw(KeyError)

    return _each_template(path, template, lambda text: _Fields(path, args, named).filled(text))


@method(str, "format_map")
def format_fields_from_mapping(path: Path, template: Value, mapping: Value, /) -> Value:
    def named(name: str) -> Value:
        return path.operate("getitem", mapping, Known(name))

    return _each_template(path, template, lambda text: _Fields(path, None, named).filled(text))


class _Fields:
    """Fills in the replacement fields of one `str.format` call. `named` looks up a field by its name."""

    def __init__(self, path: Path, args: Sequence[Value] | None, named: Callable[[str], Value]) -> None:
        self._path = path
        self._args = args
        self._named = named
        self._positions = itertools.count()
        self._numbered: bool | None = None

    def filled(self, template: str, depth: int = 0) -> Value:
        """The text that `template` gives. `depth` counts how deeply it is nested in format specs."""
        try:
            parsed = list(string.Formatter().parse(template))
        except ValueError as error:
            raise Untranslatable(f"the template is malformed: {error}") from None
        pieces: list[Value] = []
        for literal, field, spec, conversion in parsed:
            pieces.append(Known(literal))
            if field is None:
                continue
            if depth > 1 or (conversion and conversion not in _CONVERSIONS):
                raise Untranslatable("the template is malformed")
            value = self._value(field)
            if conversion:
                value = self._path.operate(_CONVERSIONS[conversion], value)
            pieces.append(self._path.operate("format", value, self.filled(spec or "", depth + 1)))
        return concatenation(pieces)

    def _value(self, field: str) -> Value:
        if not (parts := _FIELD.fullmatch(field)):
            raise Untranslatable(f"the field {field!r} has no SQL form")
        first = parts["first"]
        value = self._positional(first) if not first or first.isdecimal() else self._named(first)
        for name, key in _STEP.findall(parts["steps"]):
            index = Known(int(key) if key.isdecimal() else key)
            value = self._path.attribute(value, name) if name else self._path.operate("getitem", value, index)
        return value

    def _positional(self, number: str) -> Value:
        if self._args is None or self._numbered not in (None, bool(number)):
            self._path.throw(ValueError)
        self._numbered = bool(number)
        position = int(number) if number else next(self._positions)
        return self._args[position] if position < len(self._args) else self._path.throw(IndexError)


@operator("mod", str, object)
def format_with_percent(path: Path, template: Value, operand: Value) -> Value:
    return _each_template(path, template, lambda text: concatenation(list(_percent_pieces(path, text, operand))))


def _percent_pieces(path: Path, template: str, operand: Value) -> Iterator[Value]:
    """Yield the pieces of text that `template % operand` is made of."""
    pieces = list(_DIRECTIVE.finditer(template))
    keyed = [piece["key"] is not None for piece in pieces if piece["type"]]
    if "".join(piece[0] for piece in pieces) != template or not keyed:
        raise Untranslatable(f"the template {template!r} has no SQL form")
    items = as_items(operand) if issubclass(operand.cls, tuple) else Items(tuple, (operand,))
    fits = (
        all(keyed) and operand.cls is dict
        if any(keyed)
        else isinstance(items, Items) and len(items.values) == len(keyed)
    )
    if not (fits and isinstance(items, Items)):
        raise Untranslatable(f"the template {template!r} does not fit its arguments")
    args = iter(items.values)
    for piece in pieces:
        if piece["type"]:
            value = next(args) if piece["key"] is None else path.operate("getitem", operand, Known(piece["key"]))
            yield path.each_case([value], partial(_directive, path, piece))
        else:
            yield Known("%" if piece[0] == "%%" else piece[0])


def _directive(path: Path, parts: re.Match[str], value: Value) -> Value:
    """Format `value` by a `%` directive, through the format spec that means the same."""
    flags, width, precision, kind = parts["flags"], parts["width"], parts["precision"] or "", parts["type"]
    if kind in _CONVERSIONS:
        align = "<" if "-" in flags else ">"
        spec = f"{align if width else ''}{width}{precision}"
        return path.operate("format", path.operate(_CONVERSIONS[kind], value), Known(spec))
    if value.cls in (str, NoneType):
        path.throw(TypeError)
    expect(path, value, *(INTS if kind in "oxX" else (*NUMBERS, Decimal)))
    whole = kind in "diuoxX"
    if whole and precision:
        raise Untranslatable(f"{parts[0]} has no SQL form")
    sign = "+" if "+" in flags else " " if " " in flags else ""
    align, zero = ("<", "") if "-" in flags else ("", "0" if "0" in flags else "")
    spec = f"{align}{sign}{'#' if '#' in flags else ''}{zero}{width}{precision}{'d' if kind in 'iu' else kind}"
    return path.operate("format", path.operate("int" if whole else "float", value), Known(spec))
