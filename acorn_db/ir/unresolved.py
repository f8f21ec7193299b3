"""What a `Column` holds: an expression whose names and types are not known yet."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, dataclass_transform

from acorn_db.datatypes.classes import DataType
from acorn_db.errors import AnalysisException
from acorn_db.ir.expr import SubqueryKind, WindowFrame
from acorn_db.ir.udf import Udf

T = TypeVar("T")


@dataclass_transform(frozen_default=True, eq_default=False)
def _syntax(cls: type[T]) -> type[T]:
    return dataclass(frozen=True, eq=False, repr=False)(cls)


class Syntax:
    pass


@_syntax
class Name(Syntax):
    """A column, perhaps with a qualifier before it and struct fields after it."""

    parts: tuple[str, ...]


@_syntax
class Bound(Syntax):
    """A column taken from a frame, as in `people.age`. `origin` is that frame's `Relation`."""

    identity: int
    name: str
    origin: object


@_syntax
class Star(Syntax):
    """All columns, or those of a table or struct, or those of the relation `origin`."""

    target: tuple[str, ...] = ()
    origin: object = None
    excluded: tuple[Name, ...] = ()
    pattern: str | None = None
    """A regular expression that the names must match."""


@_syntax
class Outer(Syntax):
    """`child` may read columns of an enclosing query."""

    child: Syntax


@_syntax
class Ordinal(Syntax):
    """An item of the select list, counted from 1, as in `GROUP BY 1`."""

    position: int


@_syntax
class Value(Syntax):
    """A Python value, of the type that `lit()` gives it unless `type` says otherwise."""

    value: Any
    type: DataType | None = None


@_syntax
class Apply(Syntax):
    """A function or an operator, by its name in Spark SQL."""

    name: str
    args: tuple[Syntax, ...]
    distinct: bool = False
    where: Syntax | None = None
    ignore_nulls: bool = False


@_syntax
class ApplyUdf(Syntax):
    udf: Udf
    args: tuple[Syntax, ...]
    keywords: tuple[str, ...] = ()


@_syntax
class Keyword(Syntax):
    """An argument written `name => child` in SQL."""

    name: str
    child: Syntax


@_syntax
class Alias(Syntax):
    """Only a generator takes several names."""

    child: Syntax
    names: tuple[str, ...]
    metadata: Mapping[str, Any] | None = None


@_syntax
class CastTo(Syntax):
    child: Syntax
    type: DataType
    safe: bool = False


@_syntax
class When(Syntax):
    branches: tuple[tuple[Syntax, Syntax], ...]
    otherwise: Syntax | None = None


@_syntax
class Extract(Syntax):
    """`child[key]` or `child.key`, on an array, a map or a struct."""

    child: Syntax
    key: Syntax


@_syntax
class Function(Syntax):
    """The lambda given to a higher-order function. Its body reads the parameters as `Name`s."""

    parameters: tuple[str, ...]
    body: Syntax


@_syntax
class Order(Syntax):
    child: Syntax
    ascending: bool = True
    nulls_first: bool = True


@dataclass(frozen=True)
class Offset:
    """An end of a frame in SQL: `side` is PRECEDING, FOLLOWING or CURRENT ROW. No distance means UNBOUNDED."""

    side: str
    distance: Syntax | None = None


@dataclass(frozen=True)
class Bounds:
    """A frame as SQL writes it. What its distances mean depends on the sort key's type."""

    by_rows: bool
    start: Offset
    end: Offset


@_syntax
class Windowed(Syntax):
    child: Syntax
    partition: tuple[Syntax, ...] = ()
    order: tuple[Syntax, ...] = ()
    frame: WindowFrame | Bounds | None = None
    named: str | None = None
    """The name of a definition in the query's WINDOW clause, which then supplies the rest."""


@_syntax
class Query(Syntax):
    """A subquery: parsed SQL or a `Relation`. `probes` are the left side of IN."""

    kind: SubqueryKind
    query: object
    probes: tuple[Syntax, ...] = ()


@_syntax
class Marker(Syntax):
    """A parameter of `spark.sql()`: `:name`, or `?` with its position counted from 0."""

    key: str | int


@_syntax
class Text(Syntax):
    """Spark SQL, parsed when the column is used."""

    sql: str


_PART = r"`(?:[^`]|``)*`|[^.`]+"


def column_named(text: str) -> Name | Star:
    """What `col(text)` means: dots separate parts, except inside backticks."""
    if "." not in text and "`" not in text:
        return Star() if text == "*" else Name((text,))
    if not re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART}))*", text):
        raise AnalysisException(
            f"Syntax error in the column name {text}. Put a name with dots in backticks, and double its backticks.",
            "INVALID_ATTRIBUTE_NAME_SYNTAX",
        )
    written = re.findall(_PART, text)
    parts = tuple(part[1:-1].replace("``", "`") if part[0] == "`" else part for part in written)
    return Star(parts[:-1]) if written[-1] == "*" else Name(parts)
