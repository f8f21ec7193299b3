"""Intrinsics for the builtins that call a special method or inspect a class, and for the `operator` module."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial, reduce
from types import ModuleType

from acorn_db.datatypes.row import Row
from acorn_db.translators.intrinsics.registry import by_reference, constant, expect, function, method
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic import object_model
from acorn_db.translators.symbolic.attributes import own_attributes
from acorn_db.translators.symbolic.folding import CONTAINERS, IMMUTABLE
from acorn_db.translators.symbolic.object_model import ABSENT
from acorn_db.translators.symbolic.packing import as_items
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.structure import known
from acorn_db.translators.symbolic.values import Items, Known, Method, Place, Value


def _deferring(name: str, path: Path, /, *operands: Value) -> Value:
    return path.operate(name, *operands)


for _builtin in (abs, divmod, float, int, len, pow, repr, round, str):
    function(_builtin)(partial(_deferring, _builtin.__name__))
function(bool)(partial(_deferring, "truth"))

for _name in "add sub mul truediv floordiv mod pow neg eq ne lt le gt ge and_ or_ xor not_ getitem contains".split():
    function(getattr(operator, _name))(partial(_deferring, _name))


def _class(value: Value) -> type:
    if isinstance(value, Place):
        raise Untranslatable("the class of an iterator is not known")
    if isinstance(value, Method):
        raise Untranslatable("the class of a method is not known")
    return value.cls


@function(isinstance)
def is_instance(path: Path, value: Value, classes: Value, /) -> Value:
    _class(value)
    return Known(object_model.is_instance(value, known(classes)))


@function(type)
def class_of(path: Path, value: Value, /) -> Value:
    return Known(_class(value))


@function(callable)
def is_callable(path: Path, value: Value, /) -> Value:
    return Known(isinstance(value, Method) or object_model.class_member(_class(value), "__call__") is not ABSENT)


def _has(value: Value, name: str) -> Value:
    """`hasattr(value, name)`, where that can be decided without running any of the object's own code."""
    cls, record = value.cls, as_items(value)
    if object_model.is_custom(cls):
        member = object_model.class_member(cls, name)
        if object_model.is_field(member) and isinstance(record, Items) and name in (record.names or ()):
            return Known(True)
        if object_model.is_method(member) or not object_model.is_descriptor(member):
            return Known(member is not ABSENT or name in own_attributes(value))
    elif isinstance(record, Items) and cls is not dict and name in (record.names or ()):
        return Known(True)
    elif cls in IMMUTABLE or cls in CONTAINERS or (cls is Row and not name.startswith("__")):
        return Known(object_model.class_member(cls, name) is not ABSENT)
    elif cls is ModuleType and not name.startswith("__"):
        members = vars(known(value))
        if name in members or "__getattr__" not in members:
            return Known(name in members)
    raise Untranslatable(f"only Python knows whether this {cls.__name__} has `{name}`")


def _with_name(path: Path, name: Value, compute: Callable[[str], Value]) -> Value:
    return path.each_constant(expect(path, name, str), lambda each: compute(constant(each, "the attribute's name")))


@function(hasattr)
def has_attribute(path: Path, value: Value, name: Value, /) -> Value:
    return _with_name(path, name, partial(_has, value))


@function(getattr)
@by_reference
def get_attribute(path: Path, value: Value, name: Value, default: Value | None = None, /) -> Value:
    def read(name: str) -> Value:
        if default is None:
            return path.attribute(value, name)
        present = path.truth(path.each_case([value], lambda content: _has(content, name)))
        return path.branch(present, partial(path.attribute, value, name), lambda: default)

    return _with_name(path, name, read)


@function(operator.itemgetter, operator.attrgetter)
def getter(path: Path, /, *keys: Value) -> Value:
    """Refuse symbolic keys. Registering `itemgetter` and `attrgetter` lets calls on constants be folded."""
    raise Untranslatable("its arguments must be constants")


@method((operator.itemgetter, operator.attrgetter), "__call__")
def call_getter(path: Path, getter: Value, value: Value, /) -> Value:
    keys = known(getter).__reduce__()[1]
    if getter.cls is operator.itemgetter:
        found = [path.operate("getitem", value, Known(key)) for key in keys]
    else:
        found = [reduce(path.attribute, key.split("."), value) for key in keys]
    return Items(tuple, tuple(found)) if found[1:] else found[0]
