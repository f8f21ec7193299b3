"""What reading an attribute of each kind of value means."""

from __future__ import annotations

import inspect
import types
from typing import Any

from acorn_db.translators.folding import CONTAINERS, IMMUTABLE, is_plain
from acorn_db.translators.intrinsics.registry import (
    ATTRIBUTES,
)
from acorn_db.translators.members import GROWTH, filed, qualified_name, users_member
from acorn_db.translators.origin import is_shared, is_user_code
from acorn_db.translators.path import Path
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.values import (
    UNBOUND,
    Items,
    Known,
    Method,
    Value,
)


def attribute(path: Path, owner: Value, name: str) -> Value:
    def of_case(case: Value) -> Value:
        if (tail := path.tail_at(case)) and name in GROWTH[tail.kind]:
            return Method(case, name)
        return path.each_case([case], lambda content: _attribute(path, case, content, name))

    return path.each_case([owner], of_case, read=False)


def _attribute(path: Path, owner: Value, content: Value, name: str) -> Value:
    cls = content.cls
    if member := users_member(content, name):
        return path.call(Known(member.fget), owner) if isinstance(member, property) else Method(owner, name)
    if isinstance(content, Known) and (found := _known_attribute(content.obj, content.written, name)):
        return found
    if intrinsic := filed(ATTRIBUTES, content, name):
        return intrinsic(path, content)
    if callable(getattr(cls, name, None)):
        return Method(owner, name)
    if isinstance(content, Items) and cls is not dict and name in (content.names or ()):
        return content.values[(content.names or ()).index(name)]
    if not hasattr(cls, name) and (
        cls in IMMUTABLE or cls in CONTAINERS or (isinstance(content, Items) and issubclass(cls, tuple))
    ):
        path.throw(AttributeError)
    raise Untranslatable(f"the attribute `{name}` of a {cls.__name__} has no SQL form")


def _known_attribute(obj: Any, written: str | None, name: str) -> Value | None:
    is_namespace = isinstance(obj, types.ModuleType | type)
    if not is_namespace and is_user_code(type(obj)) and inspect.getattr_static(obj, name, UNBOUND) is UNBOUND:
        return None
    has_data = is_user_code(type(obj)) or is_shared(obj) or isinstance(obj, types.SimpleNamespace) or is_plain(obj, 1)
    if not (is_namespace or has_data or isinstance(obj, tuple)) or not hasattr(obj, name):
        return None
    member = getattr(obj, name)
    if is_namespace:
        prefix = obj.__name__ if isinstance(obj, types.ModuleType) else qualified_name(obj)
        return Known(member, f"{written or prefix}.{name}")
    return None if getattr(member, "__self__", None) is obj else Known(member)
