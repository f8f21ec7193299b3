"""How an intrinsic is defined.

    LOWER = Primitive("str.lower on ASCII text", (STRING,), str, "CASE WHEN ... THEN lower($1) END", str.lower)

    @method(str, "lower")
    def lower(path: Path, text: Value) -> Value:
        return LOWER(path, text)

An intrinsic gets values that each have one class, of which at least one is symbolic: calls on constants are simply
made. It returns the result, says where Python raises with `path.raise_if`, and raises `Untranslatable` for the rest.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from types import NoneType
from typing import Any, TypeAlias, TypeVar

from acorn_db.datatypes.classes import DataType
from acorn_db.ir.program import Meaning, Operation, Pairing, Term
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.packing import unpack
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.values import Known, Shape, Value, term_of

Intrinsic: TypeAlias = Callable[..., Value]
Classes: TypeAlias = type | str | tuple[type | str, ...]
"""NumPy's are given by name, such as "numpy.ndarray"."""
F = TypeVar("F", bound=Intrinsic)

FUNCTIONS: dict[object, Intrinsic] = {}
METHODS: dict[tuple[type | str, str], Intrinsic] = {}
MUTATORS: dict[tuple[type | str, str], Intrinsic] = {}
ATTRIBUTES: dict[tuple[type | str, str], Intrinsic] = {}
OPERATORS: dict[str, dict[tuple[type | str, ...], Intrinsic]] = {}
BY_REFERENCE: set[Intrinsic] = set()


def _each(classes: Classes) -> tuple[type | str, ...]:
    return classes if isinstance(classes, tuple) else (classes,)


def _filing(table: dict[Any, Intrinsic], keys: list[Any]) -> Callable[[F], F]:
    def register(intrinsic: F) -> F:
        for key in keys:
            assert key not in table, f"{key} is defined twice"
            table[key] = intrinsic
        return intrinsic

    return register


def function(*callees: object) -> Callable[[F], F]:
    """A call of a function or class. One from a library that is slow to import may be given by its qualified name."""
    return _filing(FUNCTIONS, list(callees))


def method(owners: Classes, *names: str) -> Callable[[F], F]:
    return _filing(METHODS, [(owner, name) for owner in _each(owners) for name in names])


def mutator(owners: Classes, *names: str) -> Callable[[F], F]:
    """A method that changes its object. It gets the place, then what is there, and calls `path.write`."""
    return _filing(MUTATORS, [(owner, name) for owner in _each(owners) for name in names])


def by_reference(intrinsic: F) -> F:
    """For a function or method that keeps or returns an argument itself: it gets places, not what they now hold."""
    BY_REFERENCE.add(intrinsic)
    return intrinsic


def attribute(owners: Classes, *names: str) -> Callable[[F], F]:
    return _filing(ATTRIBUTES, [(owner, name) for owner in _each(owners) for name in names])


def operator(name: str, *operands: Classes) -> Callable[[F], F]:
    """An operator on exactly these classes; `object` stands for any other.

    Beside those of the `operator` module there is a name for each builtin that defers to its argument's class:
    `iter` (all the elements, as a list), `len`, `str`, `repr`, `format`, `int`, `float`, `abs`, `round` and so on.
    `arrow` gives the plain number or list that Arrow takes a result of another class for.
    """
    return _filing(OPERATORS.setdefault(name, {}), list(itertools.product(*map(_each, operands))))


@dataclass(frozen=True)
class Primitive:
    """A Python operation paired with SQL. Proofs assume the pairing, and a differential test backs it.

    The SQL must never raise, must be NULL if an operand is, and must be NULL wherever it may differ from Python.
    Its own lambdas' parameters start with an underscore, so that they hide no column.
    """

    name: str
    """What a report says was assumed, such as "str.lower on ASCII text"."""
    takes: tuple[DataType, ...]
    returns: type | Shape
    duckdb: str
    python: Callable[..., Any]
    """The same operation, for the differential test."""
    total: bool = False
    """The SQL is NULL only if an operand is."""
    raises: bool = False
    """Python may raise where the SQL is NULL, on rows that the intrinsic has not already taken off the path."""
    bounds: tuple[int, int] | None = None
    meaning: Meaning | None = None
    """With one, `verify` can compare the operation with a user's own SQL."""
    spark: str | None = None
    """Without it, a function that uses the operation stays in Python on Spark."""
    partial_on_spark: bool = False
    """Though `total`, it leaves some rows to Python there."""

    def __call__(self, path: Path, *args: Value | Term) -> Value:
        return unpack(self.term(path, *args), self.shape)

    @property
    def shape(self) -> Shape:
        return self.returns if isinstance(self.returns, Shape) else Shape(self.returns)

    def term(self, path: Path, *args: Value | Term) -> Term:
        terms = tuple(arg if isinstance(arg, Term) else term_of(arg) for arg in args)
        if tuple(term.type for term in terms) != self.takes:
            raise Untranslatable(f"{self.name} does not take these types")
        pairing = Pairing(self.duckdb, self.total, self.bounds, self.meaning, self.spark, self.partial_on_spark)
        operation = Operation(self.name, terms, self.shape.type, pairing)
        path.primitives[operation] = self
        if self.raises:
            path.require_completion(operation)
        return operation


def expect(path: Path, value: Value, *classes: type) -> Value:
    """An argument that must be of one of `classes`. None is Python's TypeError; any other class goes to Python."""
    if value.cls in classes:
        return value
    if value.cls is NoneType:
        path.throw(TypeError)
    raise Untranslatable(f"only {' or '.join(c.__name__ for c in classes)} translates here, not {value.cls.__name__}")


def constant(value: Value, what: str) -> Any:
    """An argument that must be the same on every row."""
    if not isinstance(value, Known):
        raise Untranslatable(f"{what} must be a constant")
    return value.obj
