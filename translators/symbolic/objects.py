"""Symbolic construction of the user's own classes: named tuples, dataclasses and enums."""

from __future__ import annotations

import enum
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from acorn_db.translators.intrinsics.containers.sql_lists import same
from acorn_db.translators.symbolic.object_model import check_enum_lookup, constructor_of
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import NO, both, either, negation
from acorn_db.translators.symbolic.values import Items, Known, Value


def construct(path: Path, cls: Any, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    """The instance that `cls(*args, **keywords)` makes."""
    if issubclass(cls, enum.Enum) and len(args) == 1 and not keywords:
        return path.each_case(args, partial(_member, path, cls))
    signature = constructor_of(cls)
    try:
        call = signature.bind(*args, **keywords)
    except TypeError:
        path.throw(TypeError)
    call.apply_defaults()
    values = (value if isinstance(value, Value) else Known(value) for value in call.arguments.values())
    return Items(cls, tuple(values), tuple(call.arguments))


def _member(path: Path, cls: type[enum.Enum], value: Value) -> Value:
    """The enum's member that has this value. Rows with no such member raise ValueError."""
    check_enum_lookup(cls)
    matched, branches = NO, []
    for member in cls:
        equal = either(path.holds("is_", value, Known(member)), same(path, value, Known(member._value_)))
        branches.append((both(negation(matched), equal), partial(Known, member)))
        matched = either(matched, equal)
    path.raise_if(negation(matched), ValueError)
    return path.fork(branches)
