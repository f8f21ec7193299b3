"""Chooses the arguments on which a function and its rewrite are most likely to differ."""

from __future__ import annotations

import datetime as dt
import itertools
import math
import random
import string
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from acorn_db.datatypes import classes as t

MAX_ROWS = 2_000
_LARGEST_FLOAT = 3.4e38
_EPOCH = dt.datetime(1970, 1, 1)
_INTS = (0, 1, -1, 2, -2, 3, -3, 5, 7, -7, 10, 100, -100, 46341, 2**24 + 1, 2**32, 2**53 + 1, -(2**53) - 1)
_FLOATS = (0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 0.1, 0.3, 0.7, 2.675, 3.0, 1e-7, 1e16, 1e308, 5e-324, -0.0)
_TEXTS = (
    "",
    "a",
    "A",
    " ",
    "ab",
    "abc",
    "abcdefgh",
    " a b ",
    "\ta\n",
    "a,b,,c",
    "1",
    "-1",
    "1.5",
    "%",
    "é",
    "ß",
    "İ",
    "😀",
)
_LONG_TEXT = string.ascii_letters * 25
_DAYS = (0, -1, 3, 4, 18_321, 18_630, 20_087)
_MICROSECONDS = (0, 1, 45_296_500_000, 86_399_999_999)


def rows_to_try(
    types: Sequence[t.DataType], constants: Iterable[Any], suggested: Sequence[Any] | None, largest_int: int
) -> list[tuple[Any, ...]]:
    """Rows of edge values and of `constants` with their neighbours, the simplest first.

    `suggested` is the solver's row, as `Literal`s hold values. It is tried as it is, and with each value changed.
    """
    samples = _Samples(constants, largest_int)
    columns = [samples.of(kind) for kind in types]
    if math.prod(map(len, columns)) <= MAX_ROWS:
        rows = list(itertools.product(*columns))
    else:
        chance = random.Random(0)
        rows = [tuple(map(chance.choice, columns)) for _ in range(MAX_ROWS)]
    if suggested is not None:
        row = tuple(samples.nearest(value, kind) for value, kind in zip(suggested, types, strict=True))
        rows += [row, *((*row[:at], value, *row[at + 1 :]) for at, column in enumerate(columns) for value in column)]
    shown = {repr(row): row for row in rows}
    return [shown[text] for text in sorted(shown, key=len)]


def _similar_texts(text: str) -> list[str]:
    return [text, text[:-1], f"{text}x", f"x{text}", f"x{text}y{text}z", f" {text} ", text.swapcase()]


class _Samples:
    """The values to try for each type: its edge values, and the constants of the code with their neighbours."""

    def __init__(self, constants: Iterable[Any], largest_int: int) -> None:
        constants = list(constants)
        numbers = dict.fromkeys(c for c in constants if type(c) in (int, float, Decimal) and abs(c) < 2**64)
        self._floats = [float(number) for number in numbers]
        self._ints = [sign * (math.floor(n) + step) for n in numbers for step in (0, 1, -1) for sign in (1, -1)]
        self._texts = list(dict.fromkeys(c for c in constants if type(c) is str))
        self._largest_int = largest_int

    def nearest(self, value: Any, data_type: t.DataType) -> Any:
        """The solver's value if it can be an argument, or else any other."""
        return None if value is None else [*self._admitted([value], data_type), *self.of(data_type)][0]

    def of(self, data_type: t.DataType) -> list[Any]:
        """The values to try for an argument of this type, None included."""
        return [*self._present(data_type), None]

    def _present(self, data_type: t.DataType) -> list[Any]:
        """The values to try, other than None."""
        match data_type:
            case t.BinaryType():
                return [text.encode() for text in _TEXTS]
            case t.ArrayType(element):
                some = self._present(element)[:12]
                pairs = [list(pair) for pair in itertools.pairwise(some)]
                return [[], *([one] for one in self.of(element)), *pairs, some, some[:2] * 2, [*some[:1], None]]
            case t.MapType(key, value):
                return [{}, *({k: v} for k, v in zip(self._present(key), itertools.cycle(self.of(value))))]
            case t.StructType(fields):
                chance, columns = random.Random(0), [self.of(field.dataType) for field in fields]
                return [tuple(map(chance.choice, columns)) for _ in range(100)]
        return self._admitted(self._stored(data_type), data_type)

    def _stored(self, data_type: t.DataType) -> list[Any]:
        """The values to try for a scalar type, as a `Literal` holds them."""
        match data_type:
            case t.BooleanType():
                return [True, False]
            case t.IntegralType():
                low, high = t.int_range(data_type)
                return list(dict.fromkeys([*_INTS, *self._ints, low, low + 1, high - 1, high]))
            case t.FloatType() | t.DoubleType():
                near = [math.nextafter(number, way) for number in self._floats for way in (math.inf, -math.inf)]
                return [*_FLOATS, *self._floats, *near, *map(float, self._ints), math.nan, math.inf, -math.inf]
            case t.DecimalType(precision, scale):
                digits = [*_INTS, 15, 25, 10**precision - 1]
                digits += [round(number * 10**scale) + step for number in self._floats for step in (0, 1, -1)]
                return [Decimal(f"{number}e-{scale}") for number in digits]
            case t.StringType():
                similar = [text for constant in self._texts for text in _similar_texts(constant)]
                lengths = [_LONG_TEXT[:count] for count in self._ints if count > 0]
                return list(dict.fromkeys([*_TEXTS, *similar, *lengths, _LONG_TEXT]))
            case t.DateType():
                return [*_DAYS, *self._ints]
            case t.TimestampType() | t.TimestampNTZType() | t.DayTimeIntervalType():
                return [*(day * 86_400_000_000 + time for day in _DAYS for time in _MICROSECONDS), *self._ints]
        return []

    def _admitted(self, values: list[Any], data_type: t.DataType) -> list[Any]:
        """Those of the stored values that a column can hold, as Python sees them."""
        match data_type:
            case t.IntegralType():
                low, high = t.int_range(data_type)
                return [value for value in values if low <= value <= high and abs(value) <= self._largest_int]
            case t.FloatType():
                return [value for value in values if not _LARGEST_FLOAT < abs(value) < math.inf]
            case t.DecimalType(precision, scale):
                return [value for value in values if value.copy_abs() < 10 ** (precision - scale)]
            case t.StringType():
                return [value.encode(errors="replace").decode() for value in values]
            case t.DateType():
                return [_EPOCH.date() + dt.timedelta(days=value) for value in values if abs(value) < 100_000]
            case t.TimestampType() | t.TimestampNTZType():
                return [_EPOCH + dt.timedelta(microseconds=value) for value in values if abs(value) < 2**52]
            case t.DayTimeIntervalType():
                return [dt.timedelta(microseconds=value) for value in values if abs(value) < 2**52]
        return values if data_type in (t.BOOLEAN, t.DOUBLE) else []
