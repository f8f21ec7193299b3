"""Making instances of the user's own classes: named tuples, dataclasses and enums."""

from __future__ import annotations

import dataclasses
import enum
import inspect
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from acorn_db.translators.path import Path
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.terms import NO, both, either, negation
from acorn_db.translators.values import Items, Known, Value


def construct(path: Path, cls: Any, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    if issubclass(cls, enum.Enum) and len(args) == 1 and not keywords:
        return _member(path, cls, args[0])
    if issubclass(cls, tuple) and hasattr(cls, "_fields") and cls.__new__.__code__.co_filename.startswith("<"):
        return _record(path, cls, tuple(cls._fields), args, keywords)
    if dataclasses.is_dataclass(cls) and isinstance(cls, type) and _only_stores_its_fields(cls):
        return _record(path, cls, tuple(field.name for field in dataclasses.fields(cls)), args, keywords)
    raise Untranslatable(f"making a {cls.__name__} runs code of its own; a named tuple or a plain dataclass does not")


def _only_stores_its_fields(cls: Any) -> bool:
    simple = all(field.init and field.default_factory is dataclasses.MISSING for field in dataclasses.fields(cls))
    generated = inspect.isfunction(cls.__init__) and cls.__init__.__code__.co_filename.startswith("<")
    return simple and generated and not hasattr(cls, "__post_init__")


def _record(
    path: Path, cls: type, names: tuple[str, ...], args: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    try:
        call = inspect.signature(cls).bind(*args, **keywords)
    except TypeError:
        path.throw(TypeError)
    call.apply_defaults()
    values = [call.arguments[name] for name in names]
    return Items(cls, tuple(value if isinstance(value, Value) else Known(value) for value in values), names)


def _member(path: Path, cls: type[enum.Enum], value: Value) -> Value:
    if issubclass(cls, enum.Flag) or "_missing_" in vars(cls):
        raise Untranslatable(f"{cls.__name__} makes members as it goes")
    matched, branches = NO, []
    for member in cls:
        equal = either(path.holds("is_", value, Known(member)), path.holds("eq", value, Known(member.value)))
        branches.append((both(negation(matched), equal), partial(Known, member)))
        matched = either(matched, equal)
    path.raise_if(negation(matched), ValueError)
    return path.fork(branches)
