"""The DuckDB forms of functions that need Python for some calls or some rows."""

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
    """A form whose Python function takes and returns whole Arrow arrays, which are never empty."""


@dataclass(frozen=True)
class PartlyInPython(InPython):
    """A form that calls Python only for the rows that meet the template `when`.

    The others use the template `otherwise`.
    """

    when: str
    otherwise: str


@dataclass(frozen=True)
class SqlPerValue(InPython):
    """A form whose function writes a template for each text that the argument at `position` holds at run time."""

    position: int


def with_constant(call: Call, position: int, template: Callable[[str], str]) -> str | SqlPerValue:
    """The form of a strict call whose SQL depends on the text of one argument, such as a pattern or a zone."""
    arg = folded(call.args[position])
    if not isinstance(arg, Literal):
        return SqlPerValue(template, position)
    return literal(None, call.type) if arg.value is None else template(arg.value)


def strict(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `function` so that it returns None if any argument is None."""

    @functools.wraps(function)
    def unless_null(*args: Any) -> Any:
        return None if None in args else function(*args)

    return unless_null
