"""Checks what was read from disk against the annotations of the dataclass that is to hold it."""

from __future__ import annotations

import dataclasses
import typing
from collections.abc import Mapping
from functools import cache
from types import UnionType
from typing import Any

from acorn_db.ir.plan import Plan


def check_fields(cls: type, fields: Mapping[str, object]) -> None:
    """Raise `ValueError` if a value in `fields` does not have the type that `cls` declares for it."""
    for name, value in fields.items():
        if not _fits(value, _annotations(cls)[name]):
            raise ValueError(f"its field {name} has the wrong type")


@cache
def _annotations(cls: type) -> dict[str, Any]:
    """The declared type of each field of a dataclass."""
    found = typing.get_type_hints(cls, localns={"Plan": Plan})
    return {field.name: found[field.name] for field in dataclasses.fields(cls)}


def _fits(value: object, annotation: Any) -> bool:
    """Whether `value` has the type `annotation`, with the items of containers checked too."""
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (UnionType, typing.Union):
        return any(_fits(value, part) for part in parts)
    if origin is dict:
        return isinstance(value, dict) and all(_fits(item, parts[1]) for item in value.values())
    if origin is not None:
        return isinstance(value, origin) and all(_fits(item, parts[0]) for item in value)
    if annotation is float:
        return isinstance(value, int | float)
    return annotation is Any or isinstance(value, annotation)
