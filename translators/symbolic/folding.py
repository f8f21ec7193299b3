"""Constant folding: really runs an operation on constants, where that cannot run the user's code or change anything."""

from __future__ import annotations

import datetime as dt
import enum
import locale
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from types import NoneType
from typing import Any

from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.object_model import is_data
from acorn_db.translators.symbolic.packing import as_items
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.values import Items, Known, Lazy, Value

IMMUTABLE = frozenset(
    {NoneType, bool, int, float, complex, str, bytes, range, slice, Decimal, Fraction, re.Pattern, re.Match}
    | {dt.date, dt.datetime, dt.time, dt.timedelta, dt.timezone, time.struct_time, re.RegexFlag}
)
CONTAINERS = frozenset({tuple, list, dict, set, frozenset, type({}.keys()), type({}.values()), type({}.items())})
_READERS = frozenset(
    "copy count difference get index intersection isdisjoint issubset issuperset items keys symmetric_difference "
    "union values".split()
)
_CLOCKS = frozenset({"now", "today", "utcnow"})
_MAKE_NEW = frozenset("add copy dict findall fromkeys list mul or_ rsplit set sorted split splitlines union".split())
_ORDER_INSENSITIVE = _READERS | frozenset(
    "and_ bool contains eq frozenset ge getitem gt isinstance le len lt ne or_ set sub truth type xor".split()
)
_READ_THE_LOCALE = frozenset({"format", "format_map", "strftime", "strptime"})
_MISSING: Any = object()


def is_plain(obj: object, depth: int = 8) -> bool:
    """Whether `obj` is data made only of standard classes, nested at most `depth` deep."""
    kind: type = type(obj)
    if kind in IMMUTABLE:
        return True
    if isinstance(obj, type):
        # A builtin such as `map` would call it.
        return obj in IMMUTABLE or obj in CONTAINERS or obj.__module__ == "numpy"
    if kind not in CONTAINERS and not is_data(kind):
        return False
    if isinstance(obj, enum.Enum):
        return is_plain(obj._value_, depth)
    return depth > 0 and all(type(member) in IMMUTABLE or is_plain(member, depth - 1) for member in _parts(obj))


def _parts(container: Any) -> Any:
    return (*container, *container.values()) if isinstance(container, dict) else container


def _holds_a_set(obj: object) -> bool:
    """Whether plain data contains a set of two or more members, whose order could matter."""
    if isinstance(obj, set | frozenset) and len(obj) > 1:
        return True
    if isinstance(obj, enum.Enum):
        return _holds_a_set(obj._value_)
    return (type(obj) in CONTAINERS or isinstance(obj, tuple)) and any(map(_holds_a_set, _parts(obj)))


def _depends_on_the_process(name: str, constants: Sequence[object]) -> bool:
    """Whether the call could give another result where the UDF runs, through the hash seed or the locale."""
    if name not in _ORDER_INSENSITIVE and any(map(_holds_a_set, constants)):
        return True
    locales = (locale.setlocale(category) for category in (locale.LC_TIME, locale.LC_NUMERIC))
    return name in _READ_THE_LOCALE and any(each.partition(".")[0] not in ("C", "POSIX") for each in locales)


def only_reads(obj: object, method: str) -> bool:
    """Whether calling `method` neither changes `obj` nor reads the clock."""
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
    """The result of really calling `function`, or None unless the arguments are constants and that is safe."""
    constants = []
    for value in (*args, *keywords.values()):
        constants.append(constant_of(value))
        if constants[-1] is _MISSING:
            return None
    if _depends_on_the_process(name, constants):
        return None
    try:
        result = function(*constants[: len(args)], **dict(zip(keywords, constants[len(args) :], strict=True)))
        if isinstance(result, Iterator):
            elements = Items(list, tuple(map(Known, result)))
            return path.fresh(Lazy(lambda path: elements))
    except (Warning, MemoryError, RecursionError) as error:
        raise Untranslatable(f"whether `{name}` raises {type(error).__name__} depends on the process") from None
    except Exception as error:
        path.throw(type(error))
    if hasattr(result, "hexdigest"):
        return None  # A hash object may be updated later, which only its intrinsic can follow.
    is_slice = name == "getitem" and isinstance(constants[-1], slice)
    if type(result) in (list, dict, set) and (name in _MAKE_NEW or is_slice):
        return path.fresh(as_items(Known(result)))
    return Known(result)
