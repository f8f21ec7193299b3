"""Operations on constants are simply carried out, where that cannot run a user's code or change anything."""

from __future__ import annotations

import datetime as dt
import enum
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from types import FunctionType, NoneType
from typing import Any

from acorn_db.translators.origin import is_user_code
from acorn_db.translators.packing import as_items
from acorn_db.translators.path import Path
from acorn_db.translators.values import Items, Known, Lazy, Value

IMMUTABLE = frozenset(
    {NoneType, bool, int, float, complex, str, bytes, range, slice, type, Decimal, Fraction, re.Pattern, re.Match}
    | {dt.date, dt.datetime, dt.time, dt.timedelta, dt.timezone, time.struct_time, re.RegexFlag}
)
CONTAINERS = frozenset({tuple, list, dict, set, frozenset, type({}.keys()), type({}.values()), type({}.items())})
_READERS = frozenset(
    "copy count difference get index intersection isdisjoint issubset issuperset items keys symmetric_difference "
    "union values".split()
)
_CLOCKS = frozenset({"now", "today", "utcnow"})
_MAKE_NEW = frozenset("add copy dict findall fromkeys list mul or_ rsplit set sorted split splitlines union".split())
_MISSING: Any = object()


def is_plain(obj: object, depth: int = 8) -> bool:
    """Whether it is data of the standard classes, all the way down."""
    kind = type(obj)
    if kind in IMMUTABLE or (isinstance(obj, enum.Enum) and not _overrides_operators(kind)):
        return True
    if not depth or not (kind in CONTAINERS or (isinstance(obj, tuple) and not _overrides_operators(kind))):
        return False
    members: Any = (*obj, *obj.values()) if isinstance(obj, dict) else obj
    return all(type(member) in IMMUTABLE or is_plain(member, depth - 1) for member in members)


def _overrides_operators(kind: type) -> bool:
    methods = (method for base in kind.__mro__ for name, method in vars(base).items() if name.startswith("__"))
    return any(isinstance(method, FunctionType) and is_user_code(method) for method in methods)


def only_reads(obj: object, method: str) -> bool:
    return method in _READERS if type(obj) in CONTAINERS or isinstance(obj, tuple) else method not in _CLOCKS


def constant_of(value: Value) -> Any:
    """The plain object that `value` is on every row, or else `_MISSING`."""
    if isinstance(value, Known):
        return value.obj if is_plain(value.obj) else _MISSING
    if isinstance(value, Items) and value.kind in (tuple, list, dict):
        members = [v.obj for v in value.values if isinstance(v, Known) and is_plain(v.obj)]
        if len(members) == len(value.values):
            return dict(zip(value.names or (), members, strict=True)) if value.kind is dict else value.kind(members)
    return _MISSING


def fold(
    path: Path, name: str, function: Callable[..., Any], args: Sequence[Value], keywords: Mapping[str, Value]
) -> Value | None:
    """The result of really calling `function`, if all its arguments are constants."""
    constants = []
    for value in (*args, *keywords.values()):
        constants.append(constant_of(value))
        if constants[-1] is _MISSING:
            return None
    try:
        result = function(*constants[: len(args)], **dict(zip(keywords, constants[len(args) :], strict=True)))
        if isinstance(result, Iterator):
            elements = Items(list, tuple(map(Known, result)))
            return path.fresh(Lazy(lambda path: elements))
    except Exception as error:
        path.throw(type(error))
    if hasattr(result, "hexdigest"):
        return None  # A hash object may be updated later, which only its intrinsic can follow.
    is_slice = name == "getitem" and isinstance(constants[-1], slice)
    if type(result) in (list, dict, set) and (name in _MAKE_NEW or is_slice):
        return path.fresh(as_items(Known(result)))
    return Known(result)
