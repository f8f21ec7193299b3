"""Helpers for arguments that may be constant, or left out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from acorn_db.functions.column import Column, ColumnOrName, as_value
from acorn_db.functions.common.coercion import folded
from acorn_db.functions.signature import Invocation
from acorn_db.ir.expr import Expr, Literal
from acorn_db.ir.unresolved import Syntax


def known(arg: Expr) -> Any:
    """The value of a constant, or None if the argument varies or is NULL.

    Callers need not tell those two apart, because the SQL for a varying argument also handles NULL.
    """
    arg = folded(arg)
    return arg.value if isinstance(arg, Literal) else None


def as_number(value: ColumnOrName | int) -> ColumnOrName:
    """Convert an argument in which a string names a column and a number is a value."""
    return value if isinstance(value, Column | str) else Column(as_value(value))


def given(*args: ColumnOrName | None) -> list[ColumnOrName]:
    """The arguments that were not left out. A string names a column."""
    return [arg for arg in args if arg is not None]


def given_values(*args: object) -> list[Syntax]:
    """The arguments that were not left out. A string is a value."""
    return [as_value(arg) for arg in args if arg is not None]


def showing_default(position: int, default: object) -> Callable[[Invocation], str]:
    """Make a label that shows the last argument, at `position` from 1, even when it is left out."""

    def label(call: Invocation) -> str:
        labels = (*call.labels, str(default)) if len(call.labels) == position - 1 else call.labels
        return f"{call.name}({', '.join(labels)})"

    return label


def showing_defaults(required: int, *defaults: str) -> Callable[[Invocation], str]:
    """Make a label that shows each argument after the `required` ones, or its default if it is left out."""
    return lambda call: f"{call.name}({', '.join((*call.labels, *defaults[len(call.labels) - required :]))})"


def or_defaults(args: Sequence[ColumnOrName | None], defaults: Sequence[object]) -> list[ColumnOrName | Syntax]:
    """The arguments, with a value in place of each that was left out."""
    return [as_value(default) if arg is None else arg for arg, default in zip(args, defaults, strict=True)]
