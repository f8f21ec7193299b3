"""What Python's operators mean, and the builtins that defer to a class."""

from __future__ import annotations

import builtins
import enum
import itertools
import operator
from collections.abc import Sequence
from functools import partial

from acorn_db.translators.folding import CONTAINERS, IMMUTABLE, fold
from acorn_db.translators.intrinsics.registry import (
    OPERATORS,
)
from acorn_db.translators.members import classes_of, users_member
from acorn_db.translators.path import Path
from acorn_db.translators.refusal import Reason, Untranslatable
from acorn_db.translators.terms import negation
from acorn_db.translators.values import (
    Items,
    Known,
    Lazy,
    Marker,
    Method,
    Place,
    Value,
    boolean,
    is_none,
)

MAX_UNROLLED = 2_000
SYMBOLS = dict(
    pair.split(":")
    for pair in (
        "add:+,sub:-,mul:*,truediv:/,floordiv://,mod:%,pow:**,matmul:@,eq:==,ne:!=,lt:<,le:<=,gt:>,ge:>=,"
        "and_:&,or_:|,xor:^,lshift:<<,rshift:>>,neg:-x,pos:+x,invert:~x,"
        "truth:if x,iter:for _ in x,contains:_ in x,getitem:x[_]"
    ).split(",")
)
"""How a user writes each operator."""

_ARITHMETIC = "add sub mul truediv floordiv mod pow lshift rshift matmul and_ or_ xor".split()
_IN_PLACE = {f"i{name.rstrip('_')}": name for name in _ARITHMETIC}
_NUMBERS = frozenset({"bool", "int", "float", "Decimal"})
_NEEDS_A_VALUE = frozenset(
    _ARITHMETIC + "lt le gt ge neg pos invert abs len iter int float round getitem contains divmod".split()
)
_SPENT = Marker("an iterator that was used before")


def operate(path: Path, name: str, operands: Sequence[Value]) -> Value:
    if name == "not_":
        return boolean(negation(path.truth(*operands)))
    if name == "is_":
        return path.each_case(operands, partial(_identical, path), read=False)
    if name in _IN_PLACE:
        return path.each_case(operands[:1], lambda target: _in_place(path, name, target, operands[1]), read=False)
    if name == "iter":
        return path.each_case(operands, partial(_elements, path), read=False)
    return path.each_case(operands, partial(_operate, path, name))


def _operate(path: Path, name: str, *operands: Value) -> Value:
    first = operands[0]
    special = {"truth": "__bool__"}.get(name, f"__{name.rstrip('_')}__")
    if users_member(first, special):
        return path.call(Method(first, special), *operands[1:])
    if name == "getitem" and isinstance(first, Known) and first.cls in CONTAINERS and isinstance(operands[1], Known):
        # Members need not be plain to be picked, as in a table of functions.
        return fold(path, name, partial(operator.getitem, first.obj), operands[1:], {}) or _no_operator(
            path, name, operands
        )
    real = getattr(operator, name, None) or getattr(builtins, name, None)
    if real and name != "iter" and (folded := fold(path, name, real, operands, {})):
        return folded
    table = OPERATORS.get(name, {})
    for classes in itertools.product(*((*classes_of(operand), object) for operand in operands)):
        if classes in table:
            return table[classes](path, *operands)
    return _no_operator(path, name, operands)


def _no_operator(path: Path, name: str, operands: Sequence[Value]) -> Value:
    first = operands[0]
    standard = all(o.cls in IMMUTABLE or o.cls in CONTAINERS or issubclass(o.cls, tuple) for o in operands)
    kinds = {"number" if o.cls.__name__ in _NUMBERS else o.cls.__name__ for o in operands}
    unrelated = "NoneType" in kinds or kinds in ({"number", "str"}, {"bytes", "str"})
    if name == "ne" and not users_member(operands[1], "__ne__"):
        return boolean(negation(path.holds("eq", *operands)))
    if name == "eq" and ((standard and unrelated) or _enum_against_data(operands)):
        return Known(False)
    if name == "truth":
        if hasattr(first.cls, "__len__") and not hasattr(first.cls, "__bool__"):
            return path.operate("truth", path.operate("len", first))
        if not hasattr(first.cls, "__bool__"):
            return Known(True)
    if standard and unrelated and name in _NEEDS_A_VALUE:
        container = name in ("getitem", "contains", "round") and not is_none(first)
        if not container and not (name in ("mod", "mul") and ("NoneType" not in kinds or first.cls in (str, bytes))):
            path.throw(TypeError)
    classes = " and ".join(operand.cls.__name__ for operand in operands)
    raise Untranslatable(f"`{SYMBOLS.get(name, name)}` on {classes} has no SQL form")


def _enum_against_data(operands: Sequence[Value]) -> bool:
    members = [o for o in operands if issubclass(o.cls, enum.Enum) and o.cls.__eq__ is object.__eq__]
    return len(members) == 1 and any(o.cls in IMMUTABLE for o in operands)


def _identical(path: Path, one: Value, other: Value) -> Value:
    if isinstance(one, Known) and isinstance(other, Known):
        return Known(one.obj is other.obj)
    if isinstance(one, Place) or isinstance(other, Place):
        return Known(one == other)
    if one.cls is not other.cls:
        return Known(False)
    if one.cls is bool:
        return path.operate("eq", one, other)
    raise Untranslatable(f"`is` on a {one.cls.__name__} depends on how Python stores it")


def _in_place(path: Path, name: str, target: Value, operand: Value) -> Value:
    def on_content(content: Value) -> Value:
        if not hasattr(content.cls, f"__{name}__"):
            return path.operate(_IN_PLACE[name], content, operand)
        return path.call(Method(target, f"__{name}__"), operand)

    return (
        path.call(Method(target, "__iadd__"), operand)
        if path.tail_at(target) and name == "iadd"
        else path.each_case([target], on_content)
    )


def _elements(path: Path, iterable: Value) -> Value:
    def of_content(content: Value) -> Value:
        if isinstance(content, Lazy):
            path.write(iterable, _SPENT)
            before = path.heap
            # Python may stop asking before the elements run out, so the rest must have no effect that is relied on.
            with path.raising_goes_to_python():
                elements = content.produce(path)
            if any(path.heap[at] != held and path.heap[at] is not _SPENT for at, held in before.items()):
                raise Untranslatable("an iterator changes something as it goes", Reason.SIDE_EFFECT)
            return elements
        if isinstance(content, Known) and (
            content.cls in CONTAINERS or isinstance(content.obj, tuple | range | str | bytes | enum.EnumMeta)
        ):
            if len(content.obj) > MAX_UNROLLED:
                path.refuse(f"it loops over more than {MAX_UNROLLED:,} constants", Reason.TOO_LARGE)
            return Items(list, tuple(map(Known, content.obj)))
        return _operate(path, "iter", content)

    return path.each_case([iterable], of_content)
