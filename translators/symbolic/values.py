"""The kinds of value that a variable can hold during symbolic execution."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from types import CodeType, FunctionType, GeneratorType, MethodType, NoneType
from typing import TYPE_CHECKING, Any

from acorn_db.datatypes import classes as t
from acorn_db.functions.common.literals import literal_of
from acorn_db.ir.program import Constant, Term
from acorn_db.translators.refusal import Reason, Untranslatable
from acorn_db.translators.symbolic.terms import YES

if TYPE_CHECKING:
    from acorn_db.translators.symbolic.path import Path

SCALAR_TYPES: dict[type, t.DataType] = {
    bool: t.BOOLEAN,
    int: t.LONG,
    float: t.DOUBLE,
    str: t.STRING,
    bytes: t.BINARY,
    dt.date: t.DATE,
    dt.datetime: t.TIMESTAMP_NTZ,
    dt.timedelta: t.LONG,
}
"""How SQL holds each plain class. Datetimes are naive, and a timedelta is its microseconds."""


@dataclass(frozen=True)
class Shape:
    """The Python class of a term, and of what is inside it."""

    cls: type
    parts: tuple[Shape, ...] = ()
    """The element of a list or set, the key and value of a dict, or the fields of a record."""
    record: bool = False
    """Its parts are a fixed number of fields, held as a struct: a tuple, a `Row`, a dict with constant keys."""
    names: tuple[Any, ...] | None = None
    optional: bool = False
    """Whether it may be None, when it is a part of another value."""
    held_as: t.DataType | None = None
    """The SQL type, where the class alone does not decide it, as for a Decimal."""

    @property
    def type(self) -> t.DataType:
        """The SQL type that holds values of this shape."""
        if self.record:
            return t.StructType([t.StructField(f"f{n}", part.type) for n, part in enumerate(self.parts)])
        if len(self.parts) == 2:
            return t.MapType(self.parts[0].type, self.parts[1].type)
        if self.parts:
            return t.ArrayType(self.parts[0].type)
        return self.held_as or SCALAR_TYPES.get(self.cls, t.NULL)

    def or_none(self, optional: bool = True) -> Shape:
        """This shape with `optional` set."""
        return replace(self, optional=optional)


class Value:
    """The base class of symbolic values. Each describes a Python value on all the rows of a path."""

    @property
    def cls(self) -> type:
        """The class that Python's value has."""
        raise Untranslatable("this value cannot be used here")


@dataclass(frozen=True, eq=False)
class Known(Value):
    """The same object on every row: a constant, something captured, a function, a module."""

    obj: Any
    written: str | None = None
    """The dotted name by which the function reached it, such as `os.path.join`."""

    @property
    def cls(self) -> type:
        return type(self.obj)


NONE = Known(None)


@dataclass(frozen=True)
class Symbolic(Value):
    """A value that SQL computes. It is not None, and not a record."""

    term: Term
    shape: Shape

    @property
    def cls(self) -> type:
        return self.shape.cls


@dataclass(frozen=True)
class Items(Value):
    """A tuple, list, set, `Row`, dict or object with a known number of members, which may each be symbolic."""

    kind: type
    values: tuple[Value, ...]
    names: tuple[Any, ...] | None = None
    """A dict's keys, or the fields of a `Row` or an object."""

    @property
    def cls(self) -> type:
        return self.kind


@dataclass(frozen=True)
class Choice(Value):
    """Values of different classes. On each row of the current path exactly one condition holds."""

    cases: tuple[tuple[Term, Value], ...]


@dataclass(frozen=True)
class Place(Value):
    """A reference into the path's heap, to something that the function made and may change: a list, dict, object or
    cell.
    """

    address: int


@dataclass(frozen=True, eq=False)
class Closure(Value):
    """A function written in Python by the user."""

    code: CodeType
    globals: dict[str, Any]
    cells: tuple[Value, ...] = ()
    """A `Place`, or for a captured function the value itself."""
    defaults: tuple[Value, ...] = ()
    keyword_defaults: Mapping[str, Value] = field(default_factory=dict)

    @property
    def cls(self) -> type:
        return FunctionType


@dataclass(frozen=True)
class Method(Value):
    """The method `name`, bound to `receiver`."""

    receiver: Value
    name: str

    @property
    def cls(self) -> type:
        return MethodType


@dataclass(frozen=True, eq=False)
class Lazy(Value):
    """An iterator, such as a generator. `produce` gives all its elements as a list, when they are first asked for."""

    produce: Callable[[Path], Value]

    @property
    def cls(self) -> type:
        return GeneratorType


def set_order_refusal() -> Untranslatable:
    """The exception for a use that could reveal the order of a set."""
    return Untranslatable("the result may depend on the order of a set", Reason.SET_ORDER)


@dataclass(frozen=True, eq=False)
class Unordered(Value):
    """A list or tuple whose members came out of a set, in an order that only CPython knows.

    Reading its `cls` raises `Untranslatable`, so any code that is not written to handle it refuses it.
    """

    elements: Value
    """A list that is `Items` or `Symbolic`, in some other order."""
    distinct: bool = False
    """No two members are equal."""
    kind: type = list

    @property
    def cls(self) -> type:
        raise set_order_refusal()


def in_any_order(elements: Value) -> Value:
    """The members of a list, for a use to which their order makes no difference."""
    return elements.elements if isinstance(elements, Unordered) else elements


@dataclass(frozen=True)
class Opaque(Value):
    """A value of which only the class is known, such as an exception."""

    kind: type

    @property
    def cls(self) -> type:
        return self.kind


@dataclass(frozen=True, eq=False)
class Marker(Value):
    """A slot that holds no Python value: the stack machine's NULL, an unbound variable or a consumed iterator."""

    meaning: str


UNBOUND = Marker("unbound")


def cases_of(value: Value) -> tuple[tuple[Term, Value], ...]:
    """The (condition, value) pairs of a `Choice`. Any other value is a single case that always holds."""
    return value.cases if isinstance(value, Choice) else ((YES, value),)


def scalar(term: Term, cls: type) -> Value:
    """Wrap a term as a value of a plain class. A constant becomes `Known`."""
    if isinstance(term, Constant) and cls in (bool, int, float, str, bytes):
        return Known(term.value)
    return Symbolic(term, Shape(cls))


def boolean(term: Term) -> Value:
    """Wrap a condition as a `bool` value."""
    return scalar(term, bool)


def term_of(value: Value) -> Term:
    """The term of a symbolic value, or of a constant of a plain class."""
    if isinstance(value, Symbolic):
        return value.term
    if not (isinstance(value, Known) and is_scalar(value)):
        raise Untranslatable(f"SQL cannot hold this {value.cls.__name__}")
    held_as = SCALAR_TYPES[value.cls]
    return Constant(value.obj if value.cls is int else literal_of(value.obj, held_as).value, held_as)


def is_scalar(value: Known) -> bool:
    """Whether SQL can hold this constant. It cannot hold a surrogate character or a datetime with a time zone."""
    if value.cls is str:
        return value.obj.isascii() or not any("\ud800" <= character <= "\udfff" for character in value.obj)
    return value.cls in SCALAR_TYPES and getattr(value.obj, "tzinfo", None) is None


def is_none(value: Value) -> bool:
    """Whether the value is None on every row."""
    return isinstance(value, Known) and value.cls is NoneType
