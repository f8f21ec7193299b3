"""Finds the intrinsic for a function, or for a member of a class."""

from __future__ import annotations

import builtins
import inspect
import sys
from collections.abc import Mapping
from typing import Any

from acorn_db.translators.intrinsics.registry import (
    FUNCTIONS,
    Intrinsic,
)
from acorn_db.translators.symbolic.values import Value

GROWTH: dict[type, tuple[str, ...]] = {
    list: ("append", "extend", "__iadd__"),
    set: ("add", "update"),
    dict: ("__setitem__",),
}
"""The methods that only add to a container."""
ON_UNORDERED = ("append", "extend", "sort")
"""The methods of a list that also take one that is `Unordered`."""


def classes_of(value: Value) -> tuple[type | str, ...]:
    """The classes under which intrinsics for `value` may be registered."""
    cls = value.cls
    if cls.__module__ == "numpy":
        return (f"numpy.{cls.__name__}",)
    return (cls, tuple) if issubclass(cls, tuple) and cls is not tuple else (cls,)


def registered_member(table: Mapping[tuple[type | str, str], Intrinsic], value: Value, name: str) -> Intrinsic | None:
    """The intrinsic in `table` for the method or attribute `name` of `value`, or None."""
    return next((table[cls, name] for cls in classes_of(value) if (cls, name) in table), None)


def intrinsic_for(obj: Any) -> Intrinsic | None:
    """The intrinsic of a library's function or class. A wrapper that has only copied its name has none."""
    if (isinstance(obj, type) or inspect.isroutine(obj)) and obj in FUNCTIONS:
        return FUNCTIONS[obj]
    name = qualified_name(obj)
    module, _, member = name.rpartition(".")
    return FUNCTIONS.get(name) if name in FUNCTIONS and getattr(sys.modules.get(module), member, None) is obj else None


def qualified_name(obj: Any) -> str:
    """The public name of a library's function or class, as `from module import name` would have it."""
    name = getattr(obj, "__name__", None)
    if vars(builtins).get(str(name)) is obj:
        return str(name)
    owner = getattr(obj, "__self__", None)
    home = owner if isinstance(owner, type) else obj if getattr(obj, "__module__", None) else type(owner or obj)
    module = str(home.__module__)
    for public in (module.partition(".")[0].lstrip("_"), module):
        member = getattr(sys.modules.get(public), str(name).removeprefix("openssl_"), None)
        if member is obj or (inspect.isroutine(member) and member == obj):
            return f"{public}.{name}".removeprefix("builtins.").replace("openssl_", "")
    return f"{module.lstrip('_')}.{getattr(obj, '__qualname__', type(obj).__qualname__)}".removeprefix("builtins.")
