"""Help for functions that SQL computes for most calls or most rows, and Python for the rest."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from acorn_db.functions.common.coercion import folded
from acorn_db.functions.registry import InPython
from acorn_db.ir.expr import Call, Literal
from acorn_db.sqlgen.duckdb import literal

NOT_ASCII = "strlen($1) <> length($1)"


@dataclass(frozen=True)
class OnArrow(InPython):
    """The function takes and gives whole Arrow arrays, which are never empty."""


@dataclass(frozen=True)
class PartlyInPython(InPython):
    """Only rows that meet the template `when` need the function. On all others `otherwise` gives the same value."""

    when: str
    otherwise: str


@dataclass(frozen=True)
class SqlPerValue(InPython):
    """The function writes a template for each text that the argument at `position` turns out to hold."""

    position: int


def with_constant(call: Call, position: int, template: Callable[[str], str]) -> str | SqlPerValue:
    """The form of a strict call whose SQL is written for the text of one argument, such as a pattern or a zone."""
    arg = folded(call.args[position])
    if not isinstance(arg, Literal):
        return SqlPerValue(template, position)
    return literal(None, call.type) if arg.value is None else template(arg.value)


def strict(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, giving NULL if any argument is NULL."""

    @functools.wraps(function)
    def unless_null(*args: Any) -> Any:
        return None if None in args else function(*args)

    return unless_null
