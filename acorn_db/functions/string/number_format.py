"""Conversion between numbers and text, by a format (a "picture") such as `$9,999.00`."""

from __future__ import annotations

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import zip_longest

from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException, IllegalArgumentException
from acorn_db.functions.column import Column, ColumnOrName, call
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.common.python_fallback import strict
from acorn_db.functions.registry import Definition, InPython, apply, composite, scalar
from acorn_db.functions.signature import ANY, NUMERIC, Invocation, fitted
from acorn_db.ir.expr import Call, Expr, Nulls

_PICTURE = re.compile(r"(MI|S|)(\$?)([09]+(?:,[09]+)*|)(?:(\.)([09]*))?(MI|S|PR|)")
_SIGNS = {"S": "[+-]?", "MI": "-?", "PR": ">?", "": ""}
_DIGITS = r"[0-9,\s]*"
_DECIMALS: dict[t.DataType, tuple[int, int]] = {t.FLOAT: (14, 7), t.DOUBLE: (30, 15), t.STRING: (38, 18)}


@dataclass(frozen=True)
class _Picture:
    """A parsed number format, split into its parts from left to right."""

    before: str
    dollar: str
    whole: str
    point: str
    fraction: str
    after: str

    def write(self, number: Decimal) -> str:
        whole, _, fraction = f"{number.copy_abs():f}".partition(".")
        whole, fraction, room = whole.lstrip("0"), fraction.rstrip("0"), len(self.whole.replace(",", ""))
        if len(whole) > room or len(fraction) > len(self.fraction):
            whole, fraction = "#" * room, "#" * len(self.fraction)
        negative = number < 0
        text = ("<" if self.after == "PR" and negative else "") + _sign(self.before, negative) + self.dollar
        digits = iter(whole.rjust(room))
        for position, group in enumerate(self.whole.split(",")):
            separator = ("," if text[-1:].isdigit() else " ") if position else ""
            shown = "".join(next(digits) for _ in group)
            for character in separator + (shown.replace(" ", "0") if group.startswith("0") else shown):
                # A leading sign moves right, next to the first digit.
                floats = character == " " and text.endswith(("+", "-", "<"))
                text = f"{text[:-1]} {text[-1]}" if floats else text + character
        if self.point:
            text = re.sub(" $", "0", text) + (f".{fraction.ljust(len(self.fraction), '0')}" if self.fraction else " ")
        sign = _sign(self.after, negative)
        return (text.rstrip() + sign).ljust(len(text) + len(sign))

    def read(self, text: str) -> Decimal | None:
        opening = "<?" if self.after == "PR" else ""
        fraction = r"(?:\.([0-9\s]*))?" if self.point else "()"
        start = opening + _SIGNS[self.before] + re.escape(self.dollar)
        found = re.fullmatch(f"{start}({_DIGITS * bool(self.whole)}){fraction}{_SIGNS[self.after]}", text)
        if not found or text.startswith("<") != text.endswith(">"):
            return None
        whole, fraction = ("".join(part.split()) for part in found.groups(""))
        groups, expected = whole.split(","), self.whole.split(",")
        if len(groups) > len(expected) or len(fraction) > len(self.fraction) or not any([*groups, fraction]):
            return None
        for group, wanted in zip_longest(groups[::-1], expected[::-1], fillvalue=""):
            if len(group) > len(wanted) or (wanted.startswith("0") and len(group) < len(wanted)):
                return None
        negative = (text.count("-") + text.count("<")) % 2
        sign = "-" if negative else ""
        return Decimal(f"{sign}0{''.join(groups)}.{fraction}")


def _sign(kind: str, negative: bool) -> str:
    return {"S": "+-", "MI": " -", "PR": ("  ", ">"), "": ("", "")}[kind][negative]


@lru_cache(maxsize=256)
def _picture(format: str) -> _Picture:
    if found := _PICTURE.fullmatch(format.upper().replace("G", ",").replace("D", ".")):
        picture = _Picture(*found.groups(""))
        if (picture.whole or picture.fraction) and not (picture.before and picture.before == picture.after):
            return picture
    raise AnalysisException(
        f"'{format}' is no number format. One has, in this order: MI or S, $, digits (0 or 9) with commas between "
        "them, a point, digits, and MI, S or PR.",
        "INVALID_FORMAT.UNEXPECTED_TOKEN",
    )


def _constant_picture(call: Invocation) -> _Picture | None:
    if call.args[1].columns:
        call.mismatch("the format must be a constant", "NON_FOLDABLE_INPUT")
    return None if call.constant(1) is None else _picture(str(call.constant(1)))


def _bind_to_char(call: Invocation) -> Expr:
    value, format = fitted(call, (ANY, t.STRING))
    if value.type in (t.DATE, t.TIMESTAMP, t.TIMESTAMP_NTZ):
        return apply("date_format", call.eval_mode, value, format)
    if value.type == t.BINARY:
        function = _binary_function(call)
        if function == "decode":
            return apply(function, call.eval_mode, value, format)
        return apply(function, call.eval_mode, value)
    _constant_picture(call)
    if not isinstance(value.type, t.DecimalType):
        fitted(call, (NUMERIC, t.STRING))
        value = cast(value, t.DecimalType(*_DECIMALS.get(value.type, (20, 0))), call.eval_mode)
    return Call("to_char", (value, format), t.STRING)


def _binary_function(call: Invocation) -> str:
    format = str(call.constant(1)).lower().strip()
    if format not in ("base64", "hex", "utf-8"):
        raise AnalysisException(
            f"The format of bytes is base64, hex or utf-8, not {format}.", "INVALID_PARAMETER_VALUE.BINARY_FORMAT"
        )
    return "decode" if format == "utf-8" else format


def _to_char_label(call: Invocation) -> str:
    kind, name = call.args[0].type, "to_char"
    if kind in (t.DATE, t.TIMESTAMP, t.TIMESTAMP_NTZ):
        name = "date_format"
    elif kind == t.BINARY and (name := _binary_function(call)) != "decode":
        return f"{name}({call.labels[0]})"
    return f"{name}({', '.join(call.labels)})"


_to_char = composite(
    _bind_to_char,
    duckdb=lambda _: InPython(strict(lambda number, format: _picture(format).write(number))),
    label=_to_char_label,
)


@_to_char
def to_char(col: ColumnOrName, format: ColumnOrName) -> Column:
    """A number by a picture, a time by a pattern, or bytes as base64, hex or utf-8. What does not fit shows as `#`."""
    return call("to_char", col, format)


@_to_char
def to_varchar(col: ColumnOrName, format: ColumnOrName) -> Column:
    """The same as `to_char`."""
    return call("to_varchar", col, format)


def _pictured_type(call: Invocation) -> t.DataType:
    if (picture := _constant_picture(call)) is None:
        return t.DecimalType()
    return t.DecimalType(len(picture.whole.replace(",", "") + picture.fraction), len(picture.fraction))


def _reading(*, fails: bool) -> Definition:
    @strict
    def read(text: str, format: str) -> Decimal | None:
        if (number := _picture(format).read(text)) is None and fails:
            raise IllegalArgumentException(
                f"'{text}' does not fit the format '{format}'. try_to_number() gives NULL.",
                "INVALID_FORMAT.MISMATCH_INPUT",
            )
        return number

    return scalar(
        takes=(t.STRING, t.STRING),
        returns=_pictured_type,
        duckdb=lambda _: InPython(read),
        nulls=Nulls.STRICT if fails else Nulls.STRICT_OR_MORE,
        fails=fails,
    )


@_reading(fails=True)
def to_number(col: ColumnOrName, format: ColumnOrName) -> Column:
    """The decimal that the text spells in the picture `format`."""
    return call("to_number", col, format)


@_reading(fails=False)
def try_to_number(col: ColumnOrName, format: ColumnOrName) -> Column:
    """As `to_number`, but NULL for text that does not fit."""
    return call("try_to_number", col, format)
