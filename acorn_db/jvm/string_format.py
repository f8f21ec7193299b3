"""Java's `String.format` and `DecimalFormat`, in the United States locale that Spark gives them."""

from __future__ import annotations

import decimal
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.errors import IllegalArgumentException, unsupported
from acorn_db.sqlgen.duckdb import quote

_SPECIFIER = re.compile(r"%(?:([0-9]+)\$)?([-#+ 0,(<]*)([0-9]*)(?:\.([0-9]+))?(.?)", re.DOTALL)
_FLOATING = (t.FloatType, t.DoubleType)
_PRINTABLE = (t.NumericType, t.StringType, t.BooleanType, t.DatetimeType, t.NullType)
_CONVERSIONS: dict[str, tuple[str, tuple[type[t.DataType], ...]]] = {
    # The flags and the types that each takes. Spark passes a date as a number, and a decimal as a non-number.
    "s": ("-", (t.DataType,)),
    "b": ("-", (t.DataType,)),
    "c": ("-", (t.ByteType, t.ShortType, t.IntegerType)),
    "d": ("-+ 0,(", (t.IntegralType, t.DatetimeType)),
    "o": ("-#0", (t.IntegralType,)),
    "x": ("-#0", (t.IntegralType,)),
    "e": ("-+ 0(", _FLOATING),
    "f": ("-+ 0,(", _FLOATING),
}
_HALF_UP = decimal.Context(prec=decimal.MAX_PREC, rounding=decimal.ROUND_HALF_UP)


@dataclass(frozen=True)
class _Field:
    """One format specifier, such as `%-8.2f`, with the position and the type of its argument."""

    argument: int
    type: t.DataType
    flags: str
    width: int
    precision: int | None
    conversion: str

    def text(self, value: Any) -> str:
        """Format one value."""
        conversion = self.conversion.lower()
        if conversion == "b":
            text = str(value is not None and value is not False).lower()[: self.precision]
        elif value is None:
            text = "null"[: self.precision]
        elif conversion == "s":
            text = self._plain(value)[: self.precision]
        else:
            text = chr(value) if conversion == "c" else self._number(self.type.toInternal(value), conversion)
        text = text.upper() if self.conversion.isupper() else text
        padding = " " * (self.width - len(text.encode("utf-16-be")) // 2)
        return text + padding if "-" in self.flags else padding + text

    def _plain(self, value: Any) -> str:
        from acorn_db.datatypes.value_printing import to_text

        if isinstance(self.type, t.DatetimeType | t.DecimalType):
            return str(self.type.toInternal(value))
        return to_text(value, self.type, "UTC")

    def _number(self, value: float, conversion: str) -> str:
        if math.isnan(value):
            return "NaN"
        if conversion in "ox":
            assert isinstance(self.type, t.IntegralType)
            before = {"o": "0", "x": "0x"}[conversion] if "#" in self.flags else ""
            after = ""
            digits = format(value % 2**self.type.bits, conversion)
        else:
            before, after = self._sign(value)
            digits = self._magnitude(abs(value), conversion)
        zeros = self.width - len(before + digits + after) if "0" in self.flags and math.isfinite(value) else 0
        return before + "0" * zeros + digits + after

    def _sign(self, value: float) -> tuple[str, str]:
        """The text before and after the digits that shows the number's sign."""
        if math.copysign(1, value) < 0:
            return ("(", ")") if "(" in self.flags else ("-", "")
        if "+" in self.flags:
            return "+", ""
        return (" ", "") if " " in self.flags else ("", "")

    def _magnitude(self, value: float, conversion: str) -> str:
        if math.isinf(value):
            return "Infinity"
        comma = "," if "," in self.flags else ""
        if conversion == "d":
            return f"{value:{comma}d}"
        # Java rounds the shortest digits that identify a double, so 1.005 becomes 1.01.
        with decimal.localcontext(_HALF_UP):
            text = f"{Decimal(repr(value)):{comma}.{6 if self.precision is None else self.precision}{conversion}}"
        mantissa, _, exponent = text.partition("e")
        return f"{mantissa}e{int(exponent) if value else 0:+03d}" if exponent else text


@lru_cache(maxsize=256)
def _parts(template: str, types: tuple[t.DataType, ...]) -> list[str | _Field]:
    """Split a template into literal text and specifiers. Raises if it cannot format values of `types`."""
    parts: list[str | _Field] = []
    done, argument, unnumbered = 0, -1, 0
    for found in _SPECIFIER.finditer(template):
        parts.append(template[done : found.start()])
        done = found.end()
        number, flags, width, precision, conversion = found.groups()
        if conversion in ("%", "n"):
            parts.append("\n" if conversion == "n" else format("%", ("<" if "-" in flags else ">") + width))
            continue
        if "<" not in flags:
            if number:
                argument = int(number) - 1
            else:
                argument = unnumbered
                unnumbered += 1
        if not 0 <= argument < len(types):
            raise IllegalArgumentException(f"There is no argument for {found[0]} in the format {template!r}.")
        places = None if precision is None else int(precision)
        field = _Field(argument, types[argument], flags.replace("<", ""), int(width or 0), places, conversion)
        _check(field, found[0])
        parts.append(field)
    return [*parts, template[done:]]


def _check(field: _Field, written: str) -> None:
    """Raise if Java refuses the specifier for its argument's type, or if we do not support it."""
    conversion, flags = field.conversion.lower(), set(field.flags)
    if conversion in ("a", "g", "h", "t") or (conversion == "s" and not isinstance(field.type, _PRINTABLE)):
        raise unsupported(f"{written} with {field.type.simpleString()} in format_string()", "Cast the value to text.")
    allowed, types = _CONVERSIONS.get(conversion, ("", ()))
    if (
        not (types and isinstance(field.type, (*types, t.NullType)))
        or field.conversion in "DOF"
        or not flags <= set(allowed)
        or flags >= set("-0")
        or flags >= set("+ ")
        or (flags & set("-0") and not field.width)
        or (field.precision is not None and conversion in "cdox")
    ):
        raise IllegalArgumentException(f"{written} cannot format a value of the type {field.type.simpleString()}.")


def fits(template: str | None, types: Sequence[t.DataType]) -> bool:
    """Whether `template` is sure to format any values of `types`."""
    try:
        return template is not None and not any(
            isinstance(part, _Field) and part.conversion in "cC" for part in _parts(template, tuple(types))
        )
    except IllegalArgumentException:
        return False


@lru_cache(maxsize=256)
def formatter(types: tuple[t.DataType, ...]) -> Callable[..., str | None]:
    """Make the function that does `String.format` on values of `types`."""

    def format_string(template: str | None, *values: Any) -> str | None:
        if template is None:
            return None
        return "".join(p if isinstance(p, str) else p.text(values[p.argument]) for p in _parts(template, types))

    return format_string


def as_sql(template: str, types: Sequence[t.DataType]) -> str | None:
    """The DuckDB template, with the values from `$2` on. None unless the format only lays out text and integers."""
    if not fits(template, types):
        return None
    pieces = []
    for part in _parts(template, tuple(types)):
        match part:
            case str():
                pieces.append(quote(part))
                continue
            case _Field(n, t.StringType() | t.IntegralType() | t.BooleanType(), "", 0, None, "s" | "d"):
                text = f"CAST(${n + 2} AS VARCHAR)"
            case _Field(n, t.IntegralType(), "" | "0" | "-" as flag, width, None, "d"):
                text = f"printf('%{flag}{width}d', ${n + 2})"
            case _:
                return None
        pieces.append(f"coalesce({text}, {quote(part.text(None))})")
    return f"concat({', '.join(pieces)})"


def grouped(value: float | Decimal, places: int) -> str | None:
    """Format a number as `DecimalFormat` does with `#,##0.00`, with `places` digits after the point."""
    if places < 0:
        return None
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "∞" if value > 0 else "-∞"
    # A double has only its shortest digits, but whether they are a tie is settled by its exact value.
    shortest = Decimal(str(value))
    return f"{shortest if -int(shortest.as_tuple().exponent) <= places else Decimal(value):,.{places}f}"
