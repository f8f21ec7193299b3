"""Symbolic execution of attribute access, `owner.name`, for each kind of value."""

from __future__ import annotations

import enum
import inspect
import types
from collections.abc import Mapping
from typing import Any

from acorn_db.datatypes.row import Row
from acorn_db.errors import PySparkAttributeError
from acorn_db.translators.capture.origin import is_shared, is_user_code
from acorn_db.translators.capture.purity import is_pure_member
from acorn_db.translators.intrinsics.registry import (
    ATTRIBUTES,
)
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.folding import CONTAINERS, IMMUTABLE, is_plain
from acorn_db.translators.symbolic.members import GROWTH, ON_UNORDERED, qualified_name, registered_member
from acorn_db.translators.symbolic.object_model import (
    ABSENT,
    check_class,
    class_member,
    is_custom,
    is_descriptor,
    is_field,
    is_method,
    written_member,
)
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.values import Items, Known, Method, Unordered, Value


def attribute(path: Path, owner: Value, name: str) -> Value:
    """The value of `owner.name`. Rows on which Python raises AttributeError leave the path."""

    def of_case(case: Value) -> Value:
        if (tail := path.tail_at(case)) and name in GROWTH[tail.kind]:
            return Method(case, name)
        return path.each_case([case], lambda content: _attribute(path, case, content, name))

    return path.each_case([owner], of_case, read=False)


def _attribute(path: Path, owner: Value, content: Value, name: str) -> Value:
    """Read an attribute of a value that has one class. `content` is `owner`, or what it holds if it is a `Place`."""
    if isinstance(content, Unordered) and content.kind is list and name in ON_UNORDERED:
        return Method(owner, name)
    cls = content.cls
    if name == "__class__" and class_member(cls, name) is vars(object)[name]:
        return path.call(Known(type), owner)
    if is_custom(cls):
        return _of_custom_instance(path, content, name)
    if isinstance(content, Known) and (found := _known_attribute(content.obj, content.written, name)):
        return found
    if intrinsic := registered_member(ATTRIBUTES, content, name):
        return intrinsic(path, content)
    is_hidden = isinstance(content, Known) and name in getattr(content.obj, "__dict__", ())
    if callable(getattr(cls, name, None)) and not is_hidden:
        return Method(owner, name)
    if isinstance(content, Items) and cls is not dict and name in (content.names or ()):
        return content.values[(content.names or ()).index(name)]
    if not hasattr(cls, name) and (
        cls in IMMUTABLE or cls in CONTAINERS or (isinstance(content, Items) and issubclass(cls, tuple))
    ):
        path.throw(PySparkAttributeError if cls is Row else AttributeError)
    raise _no_attribute(cls, name)


def _no_attribute(cls: type, name: str) -> Untranslatable:
    return Untranslatable(f"the attribute `{name}` of a {cls.__name__} has no SQL form")


def _not_modelled(cls: type, name: str, member: object) -> Untranslatable:
    return Untranslatable(f"`{cls.__name__}.{name}` is a {type(member).__name__}, which is not modelled")


def own_attributes(instance: Value) -> Mapping[str, Value]:
    """The contents of the `__dict__` of a custom class's instance."""
    if isinstance(instance, Known):
        return {name: Known(held) for name, held in getattr(instance.obj, "__dict__", {}).items()}
    if not isinstance(instance, Items):
        raise Untranslatable(f"the attributes of this {instance.cls.__name__} are not known")
    return {} if issubclass(instance.cls, tuple) else dict(zip(instance.names or (), instance.values, strict=True))


def _of_custom_instance(path: Path, instance: Value, name: str) -> Value:
    """Read an attribute of a custom class's instance, in Python's order of look-up.

    That order is a data descriptor in the class, then the instance's own attribute, then anything else in the class.
    """
    cls = instance.cls
    member, is_written = class_member(cls, name), written_member(cls, name) is not ABSENT
    if type(member) is property and member.fget is not None:
        return path.call(Known(member.fget), instance)
    if not is_written and (is_field(member) or isinstance(member, enum.property)):
        return _field(path, instance, name)
    if inspect.isdatadescriptor(member):
        raise _not_modelled(cls, name, member)
    if name in (own := own_attributes(instance)):
        return own[name]
    if member is ABSENT and issubclass(cls, tuple):
        path.throw(AttributeError)
    if member is ABSENT:
        raise _no_attribute(cls, name)
    if not is_descriptor(member):
        return Known(member)
    if is_written and not is_method(member):
        raise _not_modelled(cls, name, member)
    return Method(instance, name)


def _field(path: Path, instance: Value, name: str) -> Value:
    """Read a slot, a named tuple's field or an enum's property."""
    if isinstance(instance, Known):
        return Known(getattr(instance.obj, name)) if hasattr(instance.obj, name) else path.throw(AttributeError)
    if not (isinstance(instance, Items) and instance.names and name in instance.names):
        raise _no_attribute(instance.cls, name)
    return instance.values[instance.names.index(name)]


def _known_attribute(obj: Any, written: str | None, name: str) -> Value | None:
    """Read an attribute of a constant module, class or data object. Returns None if other rules must decide."""
    if isinstance(obj, types.ModuleType | type):
        prefix = obj.__name__ if isinstance(obj, types.ModuleType) else qualified_name(obj)
        member = _of_namespace(obj, name)
        return None if member is ABSENT else Known(member, f"{written or prefix}.{name}")
    has_data = is_shared(obj) or type(obj) is types.SimpleNamespace or is_plain(obj, 1) or isinstance(obj, tuple)
    if not has_data or not hasattr(obj, name):
        return None
    member = getattr(obj, name)
    return None if getattr(member, "__self__", None) is obj else Known(member)


def _of_namespace(namespace: types.ModuleType | type, name: str) -> Any:
    """The member `name` of a module or a class, or `ABSENT`. A library's settings are refused."""
    if isinstance(namespace, type) and is_custom(namespace):
        check_class(namespace)
        member = written_member(namespace, name)
        if is_descriptor(member) and not is_method(member):
            raise _not_modelled(namespace, name, member)
        return getattr(namespace, name, ABSENT)
    if name not in vars(namespace) and is_user_code(vars(namespace).get("__getattr__")):
        raise Untranslatable(f"`{namespace.__name__}.{name}` comes from the module's `__getattr__`")
    member = getattr(namespace, name, ABSENT)
    module = namespace.__module__ if isinstance(namespace, type) else namespace.__name__
    is_setting = not callable(member) and (type(member) in CONTAINERS or is_plain(member)) and name != "__name__"
    if is_setting and not is_user_code(namespace) and not is_pure_member(module, name):
        raise Untranslatable(f"it reads {namespace.__name__}.{name}, which depends on the process")
    return member
