"""Symbolic execution of Python's operators, and of the builtins such as `len` that call a special method."""

from __future__ import annotations

import builtins
import enum
import itertools
import operator
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from acorn_db.translators.intrinsics.registry import (
    OPERATORS,
)
from acorn_db.translators.refusal import Reason, Untranslatable
from acorn_db.translators.symbolic.folding import CONTAINERS, IMMUTABLE, fold
from acorn_db.translators.symbolic.members import classes_of
from acorn_db.translators.symbolic.object_model import (
    ABSENT,
    ARITHMETIC,
    BINARY,
    OPERANDS,
    class_member,
    is_custom,
    special_name,
    written_member,
)
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import both, negation
from acorn_db.translators.symbolic.values import (
    Items,
    Known,
    Lazy,
    Marker,
    Method,
    Place,
    Symbolic,
    Unordered,
    Value,
    boolean,
    is_none,
    set_order_refusal,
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

_IN_PLACE = {f"i{name.rstrip('_')}": name for name in ARITHMETIC}
_NUMBERS = frozenset({"bool", "int", "float", "Decimal"})
_NEEDS_A_VALUE = frozenset(
    ARITHMETIC + "lt le gt ge neg pos invert abs len iter int float round getitem contains divmod".split()
)
_RESULTS = {"truth": bool, "len": int, "str": str, "repr": str, "format": str}
_CONSTANT_SEQUENCES = CONTAINERS - {set, frozenset} | {range, str, bytes, enum.EnumMeta}
_CONSUMED = Marker("an iterator that was used before")


def operate(path: Path, name: str, operands: Sequence[Value]) -> Value:
    """The result of the operator `name`. See `Path.operate` for the names."""
    if name == "not_":
        return boolean(negation(path.truth(*operands)))
    if name == "is_":
        return path.each_case(operands, partial(_identical, path), read=False)
    if name in _IN_PLACE:
        return path.each_case(operands[:1], lambda target: _in_place(path, name, target, operands[1]), read=False)
    if name == "members":
        return path.each_case(operands, partial(_elements, path), read=False)
    if name == "iter":
        return path.each_case([path.operate("members", *operands)], _in_order)
    return path.each_case(operands, partial(_operate, path, name))


def _operate(path: Path, name: str, *operands: Value) -> Value:
    """Apply an operator to operands of one class each: by the user's special method, by folding, or by an intrinsic."""
    first = operands[0]
    if isinstance(first, Unordered) and name in ("len", "truth", "contains"):
        return path.operate(name, first.elements, *operands[1:])
    if written_member(first.cls, special_name(name)) is not ABSENT:
        return _follow(path, name, operands)
    if name == "getitem" and isinstance(first, Known) and first.cls in CONTAINERS and isinstance(operands[1], Known):
        # Members need not be plain to be picked, as in a table of functions.
        if member := fold(path, name, partial(operator.getitem, first.obj), operands[1:], {}):
            return member
        return _no_operator(path, name, operands)
    real = getattr(operator, name, None) or getattr(builtins, name, None)
    if real and name != "iter" and (folded := fold(path, name, real, operands, {})):
        return folded
    table = OPERATORS.get(name, {})
    for classes in itertools.product(*((*classes_of(operand), object) for operand in operands)):
        if classes in table:
            return table[classes](path, *operands)
    return _no_operator(path, name, operands)


def _follow(path: Path, name: str, operands: Sequence[Value]) -> Value:
    """Call the special method that the user wrote for an operator, and treat its result as Python does."""
    first, special = operands[0], special_name(name)
    method = f"`{first.cls.__name__}.{special}`"
    if OPERANDS.get(special) != len(operands):
        raise Untranslatable(f"it needs {method}, which is not modelled")
    if name in BINARY and first.cls in operands[1].cls.__mro__[1:]:
        raise Untranslatable(f"Python may ask the subclass {operands[1].cls.__name__} before {method}")
    result = path.call(Method(first, special), *operands[1:])
    if name == "contains":
        return path.operate("truth", result)

    def checked(case: Value) -> Value:
        if isinstance(case, Known) and case.obj is NotImplemented:
            raise Untranslatable(f"{method} returns NotImplemented")
        if name in _RESULTS and (isinstance(case, Place) or case.cls is not _RESULTS[name]):
            raise Untranslatable(f"{method} returns no {_RESULTS[name].__name__}")
        if name == "len":
            path.require(both(path.holds("ge", case, Known(0)), path.holds("le", case, Known(sys.maxsize))))
        return case

    return path.each_case([result], checked, read=False)


def _no_operator(path: Path, name: str, operands: Sequence[Value]) -> Value:
    """Apply Python's defaults for an operator with no intrinsic, such as `==` on unrelated classes, or refuse it."""
    first = operands[0]
    standard = all(o.cls in IMMUTABLE or o.cls in CONTAINERS or issubclass(o.cls, tuple) for o in operands)
    kinds = {"number" if o.cls.__name__ in _NUMBERS else o.cls.__name__ for o in operands}
    unrelated = "NoneType" in kinds or kinds in ({"number", "str"}, {"bytes", "str"})
    if name == "ne" and written_member(operands[1].cls, "__ne__") is ABSENT and _negates_equality(first.cls):
        return boolean(negation(path.holds("eq", *operands)))
    if name == "eq" and ((standard and unrelated) or _enum_against_data(operands)):
        return Known(False)
    if name == "eq" and all(isinstance(o, Known) and _compares_by_identity(o.cls) for o in operands):
        return path.operate("is_", *operands)
    if name == "truth" and class_member(first.cls, "__bool__") is ABSENT:
        if class_member(first.cls, "__len__") is ABSENT:
            return Known(True)
        return path.operate("truth", path.operate("len", first))
    if standard and unrelated and name in _NEEDS_A_VALUE and len(operands) < 3:
        container = name in ("getitem", "contains", "round") and not is_none(first)
        if not container and not (name in ("mod", "mul") and ("NoneType" not in kinds or first.cls in (str, bytes))):
            path.throw(TypeError)
    classes = " and ".join(operand.cls.__name__ for operand in operands)
    raise Untranslatable(f"`{SYMBOLS.get(name, name)}` on {classes} has no SQL form")


def _negates_equality(cls: type) -> bool:
    """Whether `!=` is the opposite of `==`. It is not if a class overrides `__eq__` and inherits `str.__ne__`."""
    return written_member(cls, "__eq__") is ABSENT or class_member(cls, "__ne__") is object.__ne__


def _compares_by_identity(cls: type) -> bool:
    return class_member(cls, "__eq__") is object.__eq__


def _enum_against_data(operands: Sequence[Value]) -> bool:
    """Whether a plain enum member is compared with a standard value, which it never equals."""
    members = [o for o in operands if issubclass(o.cls, enum.Enum) and _compares_by_identity(o.cls)]
    return len(members) == 1 and any(o.cls in IMMUTABLE for o in operands)


def _identical(path: Path, one: Value, other: Value) -> Value:
    """The result of `one is other`."""
    if isinstance(one, Known) and isinstance(other, Known):
        return Known(one.obj is other.obj)
    if isinstance(one, Place) or isinstance(other, Place):
        # What went through a loop is a copy, and has lost its identity.
        if any(isinstance(side, Items | Symbolic) and side.cls in (list, set, dict) for side in (one, other)):
            raise Untranslatable("`is` on a container that is inside another has no SQL form")
        return Known(one == other)
    if one.cls is not other.cls:
        return Known(False)
    if one.cls is bool:
        return path.operate("eq", one, other)
    raise Untranslatable(f"`is` on a {one.cls.__name__} depends on how Python stores it")


def _in_place(path: Path, name: str, target: Value, operand: Value) -> Value:
    """Apply an operator such as `+=`: by the in-place method if the class has one, and otherwise as `+`."""

    def on_content(content: Value) -> Value:
        if class_member(content.cls, f"__{name}__") is ABSENT:
            return path.operate(_IN_PLACE[name], content, operand)
        if is_custom(content.cls):
            return _follow(path, name, (content, operand))
        return path.call(Method(target, f"__{name}__"), operand)

    if path.tail_at(target) and name == "iadd":
        return path.call(Method(target, "__iadd__"), operand)
    return path.each_case([target], on_content)


def _in_order(elements: Value) -> Value:
    if isinstance(elements, Unordered):
        raise set_order_refusal()
    return elements


def _elements(path: Path, iterable: Value) -> Value:
    """All the elements of an iterable, as a list or as `Unordered`. An iterator is consumed."""

    def of_content(content: Value) -> Value:
        if isinstance(content, Lazy):
            path.write(iterable, _CONSUMED)
            before = path.heap
            # Python may stop asking before the elements run out, so the rest must have no effect that is relied on.
            with path.raising_goes_to_python():
                elements = content.produce(path)
            if any(path.heap[at] != held and path.heap[at] is not _CONSUMED for at, held in before.items()):
                raise Untranslatable("an iterator changes something as it goes", Reason.SIDE_EFFECT)
            return elements
        if isinstance(content, Unordered):
            return replace(content, kind=list)
        if isinstance(content, Known) and (content.cls in _CONSTANT_SEQUENCES or isinstance(content.obj, tuple)):
            if len(content.obj) > MAX_UNROLLED:
                path.refuse(f"it loops over more than {MAX_UNROLLED:,} constants", Reason.TOO_LARGE)
            return Items(list, tuple(map(Known, content.obj)))
        return _operate(path, "iter", content)

    return path.each_case([iterable], of_content)
