"""Intrinsics for the `calendar` module."""

from __future__ import annotations

import calendar
import datetime as dt
from functools import partial

from acorn_db.translators.intrinsics.datetime.dates import days_in_month, is_leap, part
from acorn_db.translators.intrinsics.datetime.durations import COMPARISONS
from acorn_db.translators.intrinsics.datetime.printing import check_names_are_english
from acorn_db.translators.intrinsics.numeric.algebra import Number
from acorn_db.translators.intrinsics.numeric.numbers import NUMBERS
from acorn_db.translators.intrinsics.registry import constant, expect, function, operator
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import negation
from acorn_db.translators.symbolic.values import Items, Known, Value, boolean

_NAMES = (type(calendar.month_name), type(calendar.day_name))
_DAY: type = type(calendar.MONDAY)
"""A weekday's class: int, or from Python 3.12 an enum that prints differently. That is an `Items` around its number."""


@function(calendar.isleap)
def is_leap_year(path: Path, year: Value) -> Value:
    return boolean(is_leap(Number(path, expect(path, year, int))))


@function(calendar.weekday)
def weekday(path: Path, year: Value, month: Value, day: Value) -> Value:
    path.require(Number(path, expect(path, year, int)).between(dt.MINYEAR, dt.MAXYEAR))
    number = part("weekday", path, path.call(Known(dt.date), year, month, day))
    return number if _DAY is int else Items(_DAY, (number,))


@function(calendar.monthrange)
def month_range(path: Path, year: Value, month: Value) -> Value:
    number = Number(path, expect(path, month, int))
    path.raise_if(negation(number.between(1, 12)), calendar.IllegalMonthError)
    return Items(tuple, (weekday(path, year, month, Known(1)), days_in_month(Number(path, year), number)))


@operator("iter", _NAMES)
def all_names(path: Path, names: Value) -> Value:
    """`calendar.month_name`, `day_name` or their abbreviations, as a list."""
    check_names_are_english()
    return Items(list, tuple(map(Known, constant(names, "the list of names"))))


@operator("getitem", _NAMES, object)
def name_at(path: Path, names: Value, index: Value) -> Value:
    return path.operate("getitem", all_names(path, names), index)


def _on_numbers(name: str, path: Path, *operands: Value) -> Value:
    """Apply an operator, with each weekday enum replaced by its number."""

    def number(operand: Value) -> Value:
        if operand.cls is not _DAY:
            return operand
        return operand.values[0] if isinstance(operand, Items) else Known(int(constant(operand, "the day")))

    return path.operate(name, *map(number, operands))


if _DAY is not int:
    for _name in (*COMPARISONS, "add", "sub", "mul", "floordiv", "mod"):
        operator(_name, _DAY, (*NUMBERS, _DAY))(partial(_on_numbers, _name))
        operator(_name, NUMBERS, _DAY)(partial(_on_numbers, _name))
    for _name in ("int", "str", "truth"):
        operator(_name, _DAY)(partial(_on_numbers, _name))
    operator("getitem", (list, tuple), _DAY)(partial(_on_numbers, "getitem"))
    operator("arrow", _DAY)(partial(_on_numbers, "int"))
