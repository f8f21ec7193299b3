"""Expressions in the SQL that both engines share. Every piece of text can stand anywhere without further brackets."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Protocol

from acorn_db.errors import unsupported
from acorn_db.ir import expr as e
from acorn_db.ir.expr import Expr
from acorn_db.ir.walk import postorder

_OPERATORS = {"!=": "<>", "<=>": "IS NOT DISTINCT FROM"}
Texts = Mapping[Expr, str]


class Nesting(Protocol):
    """The statement that an expression is part of."""

    def parameter(self, index: int) -> str: ...

    def subquery(self, query: e.Subquery, args: Sequence[str]) -> str: ...


def texts_of(
    exprs: Sequence[Expr],
    columns: Sequence[str],
    computed: Texts,
    sql: Callable[[Expr, Texts], str],
    parts_of: Callable[[Expr], Sequence[Expr]] = attrgetter("children"),
) -> list[str]:
    """`sql` writes one expression, given the texts of its parts."""
    texts: dict[Expr, str] = {}

    def operands(expr: Expr) -> Sequence[Expr]:
        if expr in computed:
            return ()
        return (*expr.measure.children, *expr.partition, *expr.order) if isinstance(expr, e.Over) else parts_of(expr)

    for expr in postorder([expr for expr in exprs if type(expr) is not e.Ref], operands):
        if type(expr) is e.Ref:
            texts[expr] = columns[expr.index]
        else:
            texts[expr] = computed[expr] if expr in computed else sql(expr, texts)
    return [columns[expr.index] if type(expr) is e.Ref else texts[expr] for expr in exprs]


def standard_sql(expr: Expr, texts: Texts, around: Nesting) -> str:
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
        case e.Subquery(kind, _, args, probes):
            rows = around.subquery(expr, parts[: len(args)])
            if kind is e.SubqueryKind.IN:
                return f"(({', '.join(texts[probe] for probe in probes)}) IN ({rows}))"
            return f"(EXISTS ({rows}))" if kind is e.SubqueryKind.EXISTS else f"({rows})"
    raise unsupported("a value that depends on the row's position, such as rand(), in a join's condition")


def window_sql(over: e.Over, texts: Texts) -> str:
    def bound(offset: int | None, unbounded: str) -> str:
        if offset is None:
            return f"UNBOUNDED {unbounded}"
        return f"{abs(offset)} {'FOLLOWING' if offset > 0 else 'PRECEDING'}" if offset else "CURRENT ROW"

    clauses = [f"PARTITION BY {', '.join(texts[key] for key in over.partition)}"] if over.partition else []
    clauses += [f"ORDER BY {', '.join(texts[key] for key in over.order)}"] if over.order else []
    if frame := over.frame:
        unit = "ROWS" if frame.by_rows else "RANGE"
        clauses.append(f"{unit} BETWEEN {bound(frame.start, 'PRECEDING')} AND {bound(frame.end, 'FOLLOWING')}")
    return f" OVER ({' '.join(clauses)})"
