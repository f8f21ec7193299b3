"""The registry of intrinsics, and the decorators that define them. An intrinsic translates one library call.

    LOWER = Primitive("str.lower on ASCII text", (STRING,), str, "CASE WHEN ... THEN lower($1) END", str.lower)

    @method(str, "lower")
    def lower(path: Path, text: Value) -> Value:
        return LOWER(path, text)

Each argument of an intrinsic has one class. At least one is symbolic, as a call on constants is simply run. The
intrinsic returns the result, and says where Python raises with `path.raise_if`. It raises `Untranslatable` for
arguments that it does not handle.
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
"""One class or several. NumPy's are given by name, such as "numpy.ndarray"."""
F = TypeVar("F", bound=Intrinsic)

FUNCTIONS: dict[object, Intrinsic] = {}
METHODS: dict[tuple[type | str, str], Intrinsic] = {}
MUTATORS: dict[tuple[type | str, str], Intrinsic] = {}
ATTRIBUTES: dict[tuple[type | str, str], Intrinsic] = {}
OPERATORS: dict[str, dict[tuple[type | str, ...], Intrinsic]] = {}
BY_REFERENCE: set[Intrinsic] = set()


def _each(classes: Classes) -> tuple[type | str, ...]:
    return classes if isinstance(classes, tuple) else (classes,)


def _registering(table: dict[Any, Intrinsic], keys: list[Any]) -> Callable[[F], F]:
    """A decorator that enters an intrinsic in `table` under each of `keys`."""

    def register(intrinsic: F) -> F:
        for key in keys:
            assert key not in table, f"{key} is defined twice"
            table[key] = intrinsic
        return intrinsic

    return register


def function(*callees: object) -> Callable[[F], F]:
    """Register the intrinsic for calls of these functions or classes.

    One from a library that is slow to import may be given by its qualified name.
    """
    return _registering(FUNCTIONS, list(callees))


def method(owners: Classes, *names: str) -> Callable[[F], F]:
    """Register the intrinsic for the methods `names` of the classes `owners`. Its first value is the receiver."""
    return _registering(METHODS, [(owner, name) for owner in _each(owners) for name in names])


def mutator(owners: Classes, *names: str) -> Callable[[F], F]:
    """Register the intrinsic for methods that change their object.

    It gets the object's `Place`, then its content, then the arguments. It makes the change with `path.write`.
    """
    return _registering(MUTATORS, [(owner, name) for owner in _each(owners) for name in names])


def by_reference(intrinsic: F) -> F:
    """Mark an intrinsic that keeps or returns an argument itself. It then gets each `Place`, and not its content."""
    BY_REFERENCE.add(intrinsic)
    return intrinsic


def attribute(owners: Classes, *names: str) -> Callable[[F], F]:
    """Register the intrinsic that reads the attributes `names` of the classes `owners`."""
    return _registering(ATTRIBUTES, [(owner, name) for owner in _each(owners) for name in names])


def operator(name: str, *operands: Classes) -> Callable[[F], F]:
    """Register the intrinsic for an operator on exactly these classes. `object` stands for any other class.

    Beside those of the `operator` module there is a name for each builtin that defers to its argument's class:
    `iter` (all the elements, as a list), `len`, `str`, `repr`, `format`, `int`, `float`, `abs`, `round` and so on.
    `arrow` gives the plain number or list that Arrow takes a result of another class for.
    """
    return _registering(OPERATORS.setdefault(name, {}), list(itertools.product(*map(_each, operands))))


@dataclass(frozen=True)
class Primitive:
    """A Python operation paired with SQL. Proofs assume the pairing, and a differential test checks it.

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
    """Whether the SQL is NULL only if an operand is."""
    raises: bool = False
    """Whether Python may raise where the SQL is NULL, on rows that the intrinsic has not already taken off the path."""
    bounds: tuple[int, int] | None = None
    meaning: Meaning | None = None
    """The operation in the verifier's own terms. With it, `verify` can compare the operation with a user's SQL."""
    spark: str | None = None
    """The Spark SQL. Without it, a function that uses the operation stays in Python on Spark."""
    partial_on_spark: bool = False
    """Whether the Spark SQL leaves some rows to Python, although DuckDB's is `total`."""

    def __call__(self, path: Path, *args: Value | Term) -> Value:
        return unpack(self.term(path, *args), self.shape)

    @property
    def shape(self) -> Shape:
        """The shape of the result."""
        return self.returns if isinstance(self.returns, Shape) else Shape(self.returns)

    def term(self, path: Path, *args: Value | Term) -> Term:
        """Apply the operation to `args`, and return its term.

        Raises `Untranslatable` if their types are not `takes`.
        """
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
    """Return `value` if it is of one of `classes`.

    None raises Python's TypeError, and any other class goes to Python.
    """
    if value.cls in classes:
        return value
    if value.cls is NoneType:
        path.throw(TypeError)
    raise Untranslatable(f"only {' or '.join(c.__name__ for c in classes)} translates here, not {value.cls.__name__}")


def constant(value: Value, what: str) -> Any:
    """The Python object of an argument that must be the same on every row. `what` names it in the refusal."""
    if not isinstance(value, Known):
        raise Untranslatable(f"{what} must be a constant")
    return value.obj
