"""Typed expressions. They name columns by position, so equal work looks equal whatever users called it."""

from __future__ import annotations

import enum
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Final

from acorn_db.datatypes.classes import BINARY, BOOLEAN, LONG, STRING, TIMESTAMP, DataType, StructType, parts_within
from acorn_db.ir.node import Node, Record, node
from acorn_db.ir.walk import postorder


class Trait:
    """Bits that an expression or a plan has if any part of it has. Plain ints, as `enum.Flag` is slow."""

    FALLIBLE: Final = 1
    """May raise, so it must not meet rows that an earlier filter removed."""
    POSITIONAL: Final = 2
    """Depends on which rows are present and in what order, as a seeded `rand()` does."""
    UNREPEATABLE: Final = 4
    """May give another value when run again, so it is cached only on request."""
    NONDETERMINISTIC: Final = 8
    """Spark moves nothing across it."""
    PYTHON: Final = 16
    """May hand rows to a user's function."""
    UDF: Final = 32
    """Holds a user's function, translated or not."""
    AGGREGATE: Final = 64
    WINDOW: Final = 128
    GENERATOR: Final = 256
    SUBQUERY: Final = 512
    CORRELATED: Final = 1024
    """Reads a column of an enclosing query."""
    ORDER_DEPENDENT: Final = 2048
    """Shows how ties fall, or in which order rows came, as `row_number` and a limit do. Filters may still move."""
    NUMBERED: Final = 4096
    """Holds a `Numbered`, whose numbers differ from one run to the next."""
    BYTE_TEXT: Final = 8192
    """Casts bytes to text, which cannot hold those that are not UTF-8."""

    IMMOVABLE: Final = POSITIONAL | NONDETERMINISTIC
    UNCACHEABLE: Final = UNREPEATABLE | CORRELATED
    """Its rows are of no use to another query."""


@dataclass(frozen=True)
class EvalMode(Record):
    """The session settings that change what an expression means. A plan binds them when it is built."""

    tag = "Dialect"

    ansi: bool = True
    zone: str = "UTC"
    last_key_wins: bool = False
    corrupt_column: str = "_corrupt_record"
    json_omits_nulls: bool = True


class Expr(Node):
    """A typed expression. Its attributes are computed once, when it is made."""

    type: DataType
    nullable: bool
    children: tuple[Expr, ...]
    traits: int
    columns: int
    """Bit n is set if column n is read."""
    variables: int
    """Bit n is set if lambda variable n is free."""
    size: int
    """Nodes in the expression when written out as a tree."""
    depth: int

    def derive(self) -> dict[str, Any]:
        children = self.parts(Expr)
        traits = columns = variables = size = depth = 0
        for child in children:
            traits |= child.traits
            columns |= child.columns
            variables |= child.variables
            size += child.size
            depth = max(depth, child.depth)
        self.__dict__.update(
            children=children, traits=traits, columns=columns, variables=variables, size=size + 1, depth=depth + 1
        )
        return self.infer()

    def infer(self) -> dict[str, Any]:
        """The type and nullability, unless they are fields, and whatever else the children do not settle."""
        return {}

    def _any_nullable(self) -> bool:
        return any(child.nullable for child in self.children)


@node
class Ref(Expr):
    """A column of the operator's inputs, counted across all of them."""

    index: int
    type: DataType
    nullable: bool

    def infer(self) -> dict[str, Any]:
        return {"columns": 1 << self.index}


ref: Callable[[int, DataType, bool], Ref] = lru_cache(maxsize=16384)(Ref)


@node
class Literal(Expr):
    """A scalar, or NULL of any type. Dates are days, and times and intervals microseconds or months."""

    value: Any
    type: DataType

    def infer(self) -> dict[str, Any]:
        return {"nullable": self.value is None}


TRUE, FALSE, UNKNOWN = Literal(True, BOOLEAN), Literal(False, BOOLEAN), Literal(None, BOOLEAN)


class CastMode(enum.Enum):
    """What a cast does with a value that does not fit."""

    TOTAL = "cannot fail"
    ANSI = "raises on a bad value"
    TRY = "gives NULL for a bad value"
    LEGACY = "wraps, or gives NULL"


@node
class Cast(Expr):
    child: Expr
    type: DataType
    mode: CastMode = CastMode.TOTAL
    zone: str | None = None
    """Set only if the conversion depends on the session's time zone."""
    declared_nullable: bool = False
    """Spark declares some casts nullable even where they would raise."""

    def infer(self) -> dict[str, Any]:
        traits = self.traits | (Trait.FALLIBLE if self.mode is CastMode.ANSI or self._decodes_a_part() else 0)
        traits |= Trait.UNREPEATABLE if self._is_a_time_today() else 0
        traits |= Trait.BYTE_TEXT if self.child.type == BINARY and self.type == STRING else 0
        return {"nullable": self.child.nullable or self.declared_nullable, "traits": traits}

    def _decodes_a_part(self) -> bool:
        """Whether it may make text of bytes inside an array, a map or a struct. That raises unless they are UTF-8."""
        return BINARY in parts_within(self.child.type) and STRING in (self.type, *parts_within(self.type))

    def _is_a_time_today(self) -> bool:
        """Whether it reads constant text that may be a bare time of day, such as `12:30`."""
        if self.type != TIMESTAMP or self.child.type != STRING or self.child.columns:
            return False
        return not isinstance(self.child, Literal) or bool(re.match(r"\W*(T|\d\d?:)", self.child.value or ""))


class Predicate(Expr):
    """An expression of the type BOOLEAN."""

    def infer(self) -> dict[str, Any]:
        return {"type": BOOLEAN, "nullable": self._any_nullable()}


@node
class Compare(Predicate):
    """A comparison of two values of one type. `op` is one of `= != < <= > >= <=>`.

    NaN equals NaN, and is above all else.
    """

    op: str
    left: Expr
    right: Expr

    def infer(self) -> dict[str, Any]:
        return {"type": BOOLEAN, "nullable": self.op != "<=>" and self._any_nullable()}


@node
class And(Predicate):
    """A conjunction. A term runs only on rows where none before it was FALSE."""

    terms: tuple[Expr, ...]


@node
class Or(Predicate):
    """A disjunction. A term runs only on rows where none before it was TRUE."""

    terms: tuple[Expr, ...]


@node
class Not(Predicate):
    child: Expr


@node
class IsNull(Predicate):
    child: Expr

    def infer(self) -> dict[str, Any]:
        return {"type": BOOLEAN, "nullable": False}


@node
class In(Predicate):
    """Whether the child equals one of `options`. There is at least one, and all have the child's type."""

    child: Expr
    options: tuple[Expr, ...]


@node
class Case(Expr):
    """The value beside the first condition that is TRUE, or else `default`."""

    conditions: tuple[Expr, ...]
    values: tuple[Expr, ...]
    default: Expr

    def infer(self) -> dict[str, Any]:
        return {"type": self.default.type, "nullable": any(value.nullable for value in (*self.values, self.default))}


@node
class GetField(Expr):
    """A struct's field, by its position."""

    child: Expr
    index: int

    def infer(self) -> dict[str, Any]:
        assert isinstance(self.child.type, StructType)
        field = self.child.type.fields[self.index]
        return {"type": field.dataType, "nullable": self.child.nullable or field.nullable}


class Nulls(enum.Enum):
    """When a function gives NULL, as Spark's schemas declare it."""

    STRICT = "exactly when an argument is NULL"
    STRICT_OR_MORE = "when an argument is NULL, and perhaps otherwise"
    IF_ANY = "only if some argument is NULL"
    IF_ALL = "only if all arguments are NULL"
    IF_FIRST = "exactly when the first argument is NULL"
    MAYBE = "for any arguments"
    NEVER = "never"

    def allows_null(self, args: Sequence[Expr]) -> bool:
        match self:
            case Nulls.STRICT | Nulls.IF_ANY:
                return any(arg.nullable for arg in args)
            case Nulls.IF_ALL:
                return all(arg.nullable for arg in args)
            case Nulls.IF_FIRST:
                return args[0].nullable
        return self is not Nulls.NEVER


@node
class Call(Expr):
    """A scalar function, defined under `name` in `functions/`."""

    name: str
    args: tuple[Expr, ...]
    type: DataType
    nulls: Nulls = Nulls.STRICT
    own_traits: int = 0
    eval_mode: EvalMode = EvalMode()

    def infer(self) -> dict[str, Any]:
        return {"nullable": self.nulls.allows_null(self.args), "traits": self.traits | self.own_traits}


@node
class Variable(Expr):
    """A lambda's parameter, numbered from the outermost lambda inwards."""

    number: int
    type: DataType
    nullable: bool

    def infer(self) -> dict[str, Any]:
        return {"variables": 1 << self.number}


@node
class Lambda(Expr):
    """A function that is an argument of a higher-order function."""

    parameters: tuple[Variable, ...]
    body: Expr

    def infer(self) -> dict[str, Any]:
        bound = sum(parameter.variables for parameter in self.parameters)
        return {"type": self.body.type, "nullable": self.body.nullable, "variables": self.body.variables & ~bound}


@node
class RowPosition(Expr):
    """How many rows of the operator's input came before this one, or with a `weight`, its sum over those rows."""

    weight: Expr | None = None

    def infer(self) -> dict[str, Any]:
        return {"type": LONG, "nullable": False, "traits": self.traits | Trait.POSITIONAL}


@node
class AggregateCall(Expr):
    """An aggregate or window function, defined under `name` in `functions/`."""

    tag = "Measure"

    name: str
    args: tuple[Expr, ...]
    type: DataType
    nullable: bool
    distinct: bool = False
    where: Expr | None = None
    own_traits: int = 0
    eval_mode: EvalMode = EvalMode()
    order: tuple[SortKey, ...] = ()
    """The order in which it takes its rows."""

    def infer(self) -> dict[str, Any]:
        return {"traits": self.traits | self.own_traits | Trait.AGGREGATE}


@node
class SortKey(Expr):
    """A value to sort by, with its direction."""

    child: Expr
    ascending: bool
    nulls_first: bool

    def infer(self) -> dict[str, Any]:
        return {"type": self.child.type, "nullable": self.child.nullable}


@dataclass(frozen=True)
class WindowFrame(Record):
    """Offsets from the current row, in rows or in the sort key's stored units. None is unbounded."""

    tag = "Frame"

    by_rows: bool
    start: int | None
    end: int | None


@node
class Over(Expr):
    """`measure` over a window of each row."""

    measure: AggregateCall
    partition: tuple[Expr, ...]
    order: tuple[SortKey, ...]
    frame: WindowFrame | None

    def infer(self) -> dict[str, Any]:
        # The measure itself no longer aggregates, though its arguments may, as in sum(sum(x)) OVER ().
        traits = Trait.WINDOW | self.measure.own_traits
        for operand in (*self.measure.children, *self.partition, *self.order):
            traits |= operand.traits
        return {"type": self.measure.type, "nullable": self.measure.nullable, "traits": traits}


@node
class Explode(Expr):
    """One row for each position in `arrays`, which are equally long. The analyser turns it into `Generate`."""

    arrays: tuple[Expr, ...]
    names: tuple[str, ...]
    outer: bool

    def infer(self) -> dict[str, Any]:
        return {"type": self.arrays[0].type, "nullable": True, "traits": self.traits | Trait.GENERATOR}


@node
class Parameter(Expr):
    """Inside a subquery's plan: the value of the subquery's argument `index`."""

    index: int
    type: DataType
    nullable: bool

    def infer(self) -> dict[str, Any]:
        return {"traits": Trait.CORRELATED}


class SubqueryKind(enum.Enum):
    SCALAR = "scalar"
    EXISTS = "exists"
    IN = "in"


def subexpressions(roots: Iterable[Expr], having: int = 0) -> Iterator[Expr]:
    """Each distinct part of `roots`, children first; with `having`, only the parts with one of those traits."""
    if not having:
        return postorder(roots, lambda expr: expr.children)
    roots = [root for root in roots if root.traits & having]
    return postorder(roots, lambda expr: [c for c in expr.children if c.traits & having]) if roots else iter(())


def with_arguments(roots: Iterable[Expr], args: Sequence[Expr]) -> tuple[Expr, ...]:
    """Expressions from inside a subquery, with each `Parameter` replaced by the subquery's argument."""
    return rewrite(roots, lambda part: args[part.index] if isinstance(part, Parameter) else None)


def rewrite(roots: Iterable[Expr], replace: Callable[[Expr], Expr | None]) -> tuple[Expr, ...]:
    """`roots` with each outermost part for which `replace` has an answer replaced by it."""
    roots = tuple(roots)
    done: dict[Expr, Expr] = {}

    def unreplaced_children(expr: Expr) -> Sequence[Expr]:
        replacement = replace(expr)
        if replacement is None:
            return expr.children
        done[expr] = replacement
        return ()

    for expr in postorder(roots, unreplaced_children):
        if expr not in done:
            unchanged = all(done[child] is child for child in expr.children)
            done[expr] = expr if unchanged else expr.mapped(Expr, done.__getitem__)
    return tuple(done[root] for root in roots)


def substitute(roots: Iterable[Expr], columns: Sequence[Expr] | Mapping[int, Expr]) -> tuple[Expr, ...]:
    """`roots` with column n replaced by `columns[n]`."""

    def replace(expr: Expr) -> Expr | None:
        if type(expr) is Ref:
            return columns[expr.index]
        return None if expr.columns else expr

    # Most outputs of a wide frame are bare columns, which need no walk.
    roots = tuple(roots)
    others = [root for root in roots if type(root) is not Ref]
    computed = iter(rewrite(others, replace) if others else ())
    return tuple([columns[root.index] if type(root) is Ref else next(computed) for root in roots])


def columns_read(exprs: Iterable[Expr]) -> int:
    """A mask of the columns that `exprs` read."""
    mask = 0
    for expr in exprs:
        mask |= expr.columns
    return mask


def traits_of(exprs: Iterable[Expr]) -> int:
    """The traits that any of `exprs` has."""
    traits = 0
    for expr in exprs:
        traits |= expr.traits
    return traits


def positions(mask: int) -> list[int]:
    """The numbers of the bits that are set."""
    if mask & (mask - 1) == 0:
        return [mask.bit_length() - 1] if mask else []
    return [index for index, bit in enumerate(reversed(bin(mask))) if bit == "1"]


def conjuncts(predicate: Expr) -> tuple[Expr, ...]:
    """The terms of a predicate's ANDs, without those that are TRUE."""
    found = postorder([predicate], lambda expr: expr.terms if isinstance(expr, And) else ())
    return tuple(expr for expr in found if not isinstance(expr, And) and expr is not TRUE)


def all_of(terms: Sequence[Expr]) -> Expr:
    return And(tuple(terms)) if len(terms) > 1 else terms[0] if terms else TRUE


def any_of(terms: Sequence[Expr]) -> Expr:
    return Or(tuple(terms)) if len(terms) > 1 else terms[0] if terms else FALSE
