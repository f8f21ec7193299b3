"""Users' functions in plans: as they were captured, and as they were translated."""

from __future__ import annotations

import enum
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from acorn_db.datatypes.classes import DataType
from acorn_db.ir.expr import Expr, Trait, rewrite, subexpressions
from acorn_db.ir.node import Node, Payload, node
from acorn_db.ir.plan import Plan, operators, transform_up

Language: TypeAlias = Literal["duckdb", "spark"]
"""Whose SQL some text is."""


@dataclass(frozen=True)
class Location:
    """A line of a user's source file."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Convention(enum.Enum):
    """How a function is called, and how its result becomes the declared type."""

    ARROW = "row by row, with Spark's Arrow rules"
    PICKLE = "row by row, with Spark's pickle rules"
    TRUTH = "row by row, for the truth of its result"
    SERIES = "on pandas Series"
    SERIES_ITERATOR = "on an iterator of pandas Series"
    GROUP = "on the pandas Series of a group"
    GROUP_ITERATOR = "on an iterator of the pandas Series of a group"
    FRAMES = "on whole frames, as an operator"

    @property
    def by_row(self) -> bool:
        return self in (Convention.ARROW, Convention.PICKLE, Convention.TRUTH)

    @property
    def aggregates(self) -> bool:
        return self in (Convention.GROUP, Convention.GROUP_ITERATOR)


@node
class Udf(Node):
    """A private copy of a user's function. The payload's key covers its code and all that it can reach."""

    function: Payload[Callable[..., Any]]
    returns: DataType
    convention: Convention
    impurity: str | None
    """Why it is not known to give the same result for the same arguments."""
    stateful: bool
    """One call may change what a later one reads."""
    deterministic: bool
    zone: str
    """The time zone in which it sees timestamps."""
    name: str
    location: Location | None
    row_fields: tuple[str, ...] | None = None
    """Set for a row lambda, which gets its arguments as one `Row` with these fields."""
    in_arrow: bool = False
    """It takes and gives Arrow arrays where its convention speaks of pandas Series."""

    @property
    def identity(self) -> Hashable:
        """The function as its author sees it: the same code, whatever it captured. A line may hold several lambdas."""
        return self.name, self.location, getattr(self.function.value, "__code__", None)


@node
class UdfCall(Expr):
    """A call that runs in Python. The last arguments are passed by the names in `keywords`."""

    udf: Udf
    args: tuple[Expr, ...]
    keywords: tuple[str, ...] = ()

    def infer(self) -> dict[str, Any]:
        traits = self.traits | Trait.UDF | Trait.PYTHON | Trait.FALLIBLE
        traits |= 0 if self.udf.impurity is None and self.udf.deterministic else Trait.UNREPEATABLE
        traits |= 0 if self.udf.deterministic else Trait.NONDETERMINISTIC
        return {"type": self.udf.returns, "nullable": True, "traits": traits}


@dataclass(frozen=True)
class NativeSql:
    """A translation in an engine's SQL. No part of it can raise.

    `$1`, `$2`... are the arguments, and the numbers after them the bindings in order. A binding may use those of
    earlier layers. It reads and gives the fields of structs as f0, f1...
    """

    arity: int
    bindings: tuple[tuple[str, ...], ...]
    guard: str | None
    """TRUE on the rows where `value` is the function's result. None if that is every row."""
    value: str
    language: Language = "duckdb"


@node
class MatchForm(Node):
    """A translation in ordinary expressions, in which column n is argument n. Only the cache reads it."""

    tag = "Twin"

    guard: Expr
    """Python returns `value` where this is TRUE, and raises on every other row."""
    value: Expr


@node
class TranslatedCall(Expr):
    """A call with a proved translation. Its SQL is emitted verbatim; rows outside its guard go to Python."""

    tag = "Sealed"

    udf: Udf
    args: tuple[Expr, ...]
    keywords: tuple[str, ...]
    sql: NativeSql
    match_form: MatchForm | None

    def infer(self) -> dict[str, Any]:
        traits = self.traits | Trait.UDF
        if self.sql.guard is not None:
            traits = UdfCall(self.udf, self.args, self.keywords).traits
        return {"type": self.udf.returns, "nullable": True, "traits": traits}


def calls_in(exprs: Iterable[Expr]) -> list[UdfCall | TranslatedCall]:
    """The calls of UDFs in `exprs`, each after those in its arguments."""
    return [expr for expr in subexpressions(exprs, Trait.UDF) if isinstance(expr, UdfCall | TranslatedCall)]


def udf_calls(plan: Plan) -> list[UdfCall | TranslatedCall]:
    """Every call of a UDF in a plan."""
    return calls_in(expr for operator in operators(plan, Trait.UDF) for expr in operator.expressions)


def has_untranslated(calls: Iterable[UdfCall | TranslatedCall]) -> bool:
    """Whether one of `calls` has no translation, and so runs in Python for every row."""
    return any(isinstance(call, UdfCall) for call in calls)


def with_udf_calls(plan: Plan, change: Callable[[UdfCall | TranslatedCall], Expr]) -> Plan:
    """`plan` with `change` applied to each call of a UDF, innermost first."""

    def with_changed_calls(operator: Plan) -> Plan:
        calls: dict[Expr, Expr] = {}
        for call in calls_in(operator.expressions):
            calls[call] = change(call.replace(args=rewrite(call.args, calls.get)))
        return operator.with_expressions(rewrite(operator.expressions, calls.get)) if calls else operator

    return transform_up(plan, with_changed_calls, Trait.UDF)
