"""What a Python function computes, as the translator hands it to the verifier.

A term is never None: whether a value is None is a condition of its own. In SQL, NULL is therefore free to mean
"only Python knows", and spreads from the operation that cannot be exact to all that depend on it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from acorn_db.datatypes.classes import DataType
from acorn_db.ir.node import Node, node
from acorn_db.ir.udf import Language, NativeSql
from acorn_db.ir.walk import postorder


class Term(Node):
    type: DataType
    """How SQL holds it. An int is unbounded here, and a BIGINT there."""
    children: tuple[Term, ...]
    free: int
    """Bit n is set if loop variable n is free."""

    def derive(self) -> dict[str, Any]:
        children, free = self.parts(Term), 0
        for child in children:
            free |= child.free
        return {"children": children, "free": free}


@node
class Constant(Term):
    """The value is as a `Literal` holds it."""

    value: Any
    type: DataType


@node
class Argument(Term):
    """Only `is_none` may read it where it is None."""

    index: int
    type: DataType
    nullable: bool


@node
class LoopVariable(Term):
    """An element, or what a fold has so far. Only `is_none` may read it where it is None."""

    number: int
    type: DataType
    nullable: bool

    def derive(self) -> dict[str, Any]:
        return {"children": (), "free": 1 << self.number}


@node
class LoopBody(Term):
    """One turn of a loop: on the elements where it `returns`, it gives `value`."""

    variables: tuple[LoopVariable, ...]
    returns: Term
    value: Term

    def derive(self) -> dict[str, Any]:
        bound = sum(variable.free for variable in self.variables)
        free = (self.returns.free | self.value.free) & ~bound
        return {"children": (self.returns, self.value), "free": free, "type": self.value.type}


@dataclass(frozen=True)
class Meaning:
    """The verifier's name for a paired operation that it has a model of, though one too slow for every proof."""

    name: str
    constants: tuple[int, ...] = ()
    """Operands that follow the operation's own."""


@dataclass(frozen=True)
class Pairing:
    """An assumption, backed by tests and not by proof, that some SQL computes a Python operation.

    The SQL never raises, and is NULL if an operand is. Where it is not NULL, Python returns that value.
    """

    duckdb: str
    total: bool
    """The SQL is NULL only if an operand is."""
    bounds: tuple[int, int] | None = None
    """The least and greatest result of the SQL, if it is an int."""
    meaning: Meaning | None = None
    spark: str | None = None
    """It keeps the same promises as `duckdb`, whatever the session's time zone and ANSI mode."""
    partial_on_spark: bool = False
    """Though `total`, it leaves some rows to Python there."""

    def is_total(self, language: Language) -> bool:
        return self.total and not (self.partial_on_spark and language == "spark")

    def sql(self, language: Language) -> str | None:
        return self.spark if language == "spark" else self.duckdb


@node
class Operation(Term):
    """Without a pairing, the verifier knows what `name` means, and proves its SQL."""

    name: str
    args: tuple[Term, ...]
    type: DataType
    pairing: Pairing | None = None


@dataclass(frozen=True)
class Program:
    """On a row where neither `returns` nor `raises` holds, the function does something that is not modelled."""

    arguments: tuple[Argument, ...]
    returns: Term
    raises: Term
    is_none: Term
    value: Term


@dataclass(frozen=True)
class Lowered:
    """A program as SQL, with hints that the verifier checks and never trusts."""

    sql: NativeSql
    claims: tuple[Term, ...]
    """What each binding is meant to compute."""
    loops: Mapping[str, LoopBody]
    """What each SQL lambda is meant to compute, by the name of its first parameter."""


def subterms(roots: Iterable[Term]) -> Iterator[Term]:
    return postorder(roots, lambda term: term.children)
