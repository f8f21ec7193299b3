"""A plan as one DuckDB query."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

from acorn_db.backends import statement
from acorn_db.backends.duckdb.counting import Calls
from acorn_db.backends.duckdb.expressions import expressions_sql
from acorn_db.backends.statement import Rows
from acorn_db.functions.duckdb_text import fill, type_name
from acorn_db.functions.registry import InPython
from acorn_db.ir import plan as p
from acorn_db.ir import types as t
from acorn_db.ir.expr import Expr, Measure, RowPosition, Subquery, Trait, subexpressions
from acorn_db.ir.udf import Sealed, UdfCall


class Resources(Protocol):
    """What a statement borrows from outside SQL."""

    def table(self, leaf: p.Plan) -> str: ...

    def python_udf(self, call: UdfCall | Sealed) -> str: ...

    def python_form(self, form: InPython, call: Expr) -> str: ...


class Statement(statement.Statement):
    def __init__(self, resources: Resources, parameters: Sequence[str] = (), outer: Statement | None = None) -> None:
        super().__init__(parameters, outer)
        self._resources = resources
        self.calls: Calls = outer.calls if outer else Calls()
        self.python_form = resources.python_form

    def python_udf(self, call: UdfCall | Sealed) -> str:
        self.calls.in_python[call.udf] += 1
        return self._resources.python_udf(call)

    def subquery(self, query: Subquery, args: Sequence[str]) -> str:
        return Statement(self._resources, args, self).query(query.plan)

    def _leaf(self, leaf: p.Plan) -> str:
        if isinstance(leaf, p.Range):
            return f"(SELECT range AS c0 FROM range({leaf.start}, {leaf.stop}, {leaf.step}))"
        return self._resources.table(leaf)

    def expressions(self, exprs: Sequence[Expr], columns: Sequence[str], computed: Mapping[Expr, str]) -> list[str]:
        return expressions_sql(exprs, columns, computed, self)

    def numbering(self, exprs: Sequence[Expr], is_sorted: bool) -> str | None:
        wanted = [e for e in subexpressions(exprs, Trait.POSITIONAL) if isinstance(e, RowPosition | Measure)]
        return "row_number() OVER () - 1" if RowPosition() in wanted or (wanted and is_sorted) else None

    def translated(self, call: Sealed, args: Sequence[str], values: Sequence[str], rows: Rows) -> str:
        native = fill(call.sql.value, values)
        if call.sql.guard is not None:
            python = f"{self.python_udf(call)}({', '.join(args) or 0})"
            native = f"CASE WHEN {fill(call.sql.guard, values)} THEN {native} ELSE {python} END"
        (column,) = rows.add([native])
        self.calls.columns[column] = call
        return column

    def _generate(self, plan: p.Generate, rows: Rows) -> str:
        texts = rows.sql(plan.arrays)
        if plan.outer:
            padding = [f"CAST([NULL] AS {type_name(array.type)})" for array in plan.arrays]
            texts = [f"CASE WHEN len({a}) > 0 THEN {a} ELSE {b} END" for a, b in zip(texts, padding, strict=True)]
        return rows.select([*rows.columns, *(f"unnest({array})" for array in texts)])

    def _group_key(self, text: str, data_type: t.DataType) -> str:
        # Adding zero makes -0.0 the 0.0 that Spark reports for such a group.
        return f"({text} + CAST(0 AS {type_name(data_type)}))" if data_type in (t.DOUBLE, t.FLOAT) else text

    def _null(self, data_type: t.DataType) -> str:
        return f"CAST(NULL AS {type_name(data_type)})"
