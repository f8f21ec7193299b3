"""Writes the expressions whose SQL is the same on both engines.

Each piece of text can stand anywhere without further brackets.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Protocol

from acorn_db.errors import unsupported
from acorn_db.ir import expr as e
from acorn_db.ir.expr import Expr
from acorn_db.ir.plan import Subquery
from acorn_db.ir.walk import postorder

_OPERATORS = {"!=": "<>", "<=>": "IS NOT DISTINCT FROM"}
Texts = Mapping[Expr, str]


class Nesting(Protocol):
    """What an expression needs from the query that it is part of."""

    def parameter(self, index: int) -> str:
        """Return the SQL of a value that the enclosing query passes to this subquery."""

    def subquery(self, query: Subquery, args: Sequence[str]) -> str:
        """Return the SQL of a subquery, given that of the values passed to it."""


def texts_of(
    exprs: Sequence[Expr],
    columns: Sequence[str],
    computed: Texts,
    sql: Callable[[Expr, Texts], str],
    parts_of: Callable[[Expr], Sequence[Expr]] = attrgetter("children"),
) -> list[str]:
    """Return the SQL of each of `exprs`, written bottom up.

    `columns` has the SQL of the input's columns, and `computed` that of the expressions that already have a column.
    `sql` writes one expression, given the texts of its parts.
    """
    texts: dict[Expr, str] = {}

    def operands(expr: Expr) -> Sequence[Expr]:
        if expr in computed:
            return ()
        if isinstance(expr, e.Over):
            return (*expr.measure.children, *expr.partition, *expr.order)
        return parts_of(expr)

    for expr in postorder([expr for expr in exprs if type(expr) is not e.Ref], operands):
        if type(expr) is e.Ref:
            texts[expr] = columns[expr.index]
        else:
            texts[expr] = computed[expr] if expr in computed else sql(expr, texts)
    return [columns[expr.index] if type(expr) is e.Ref else texts[expr] for expr in exprs]


def standard_sql(expr: Expr, texts: Texts, around: Nesting) -> str:
    """Write one expression in standard SQL, given the texts of its children."""
    parts = [texts[child] for child in expr.children]
    match expr:
        case e.Compare(op):
            return f"({parts[0]} {_OPERATORS.get(op, op)} {parts[1]})"
        case e.Not(e.IsNull(child)) if child in texts:
            return f"({texts[child]} IS NOT NULL)"
        case e.Not():
            return f"(NOT {parts[0]})"
        case e.IsNull():
            return f"({parts[0]} IS NULL)"
        case e.In():
            return f"({parts[0]} IN ({', '.join(parts[1:])}))"
        case e.Case(conditions, values, default):
            whens = " ".join(f"WHEN {texts[c]} THEN {texts[v]}" for c, v in zip(conditions, values, strict=True))
            return f"(CASE {whens} ELSE {texts[default]} END)"
        case e.Parameter(index):
            return around.parameter(index)
        case Subquery(kind, _, args, probes):
            rows = around.subquery(expr, parts[: len(args)])
            if kind is e.SubqueryKind.IN:
                return f"(({', '.join(texts[probe] for probe in probes)}) IN ({rows}))"
            return f"(EXISTS ({rows}))" if kind is e.SubqueryKind.EXISTS else f"({rows})"
    raise unsupported("a value that depends on the row's position, such as rand(), in a join's condition")


def window_sql(over: e.Over, texts: Texts) -> str:
    """Write the OVER clause of a window function."""

    def bound(offset: int | None, unbounded: str) -> str:
        if offset is None:
            return f"UNBOUNDED {unbounded}"
        return f"{abs(offset)} {'FOLLOWING' if offset > 0 else 'PRECEDING'}" if offset else "CURRENT ROW"

    clauses = []
    if over.partition:
        clauses.append(f"PARTITION BY {', '.join(texts[key] for key in over.partition)}")
    if over.order:
        clauses.append(f"ORDER BY {', '.join(texts[key] for key in over.order)}")
    if frame := over.frame:
        unit = "ROWS" if frame.by_rows else "RANGE"
        clauses.append(f"{unit} BETWEEN {bound(frame.start, 'PRECEDING')} AND {bound(frame.end, 'FOLLOWING')}")
    return f" OVER ({' '.join(clauses)})"
