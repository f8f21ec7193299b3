"""Writes a plan as one DuckDB query."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

from acorn_db.backends.duckdb.profiling import Calls
from acorn_db.backends.duckdb.sql_expressions import expressions_sql
from acorn_db.backends.sql_query import QueryWriter, Rows
from acorn_db.datatypes import classes as t
from acorn_db.functions.registry import InPython
from acorn_db.ir import plan as p
from acorn_db.ir.expr import Expr, Trait
from acorn_db.ir.order import is_streaming, read_in_order, row_positions, streaming_into
from acorn_db.ir.plan import Subquery
from acorn_db.ir.udf import TranslatedCall, UdfCall
from acorn_db.sqlgen.duckdb import fill, type_name

_DEPENDS_ON_ORDER = Trait.POSITIONAL | Trait.ORDER_DEPENDENT | Trait.NUMBERED


class Resources(Protocol):
    """Gives SQL names to what a query needs from outside SQL: its tables and its Python functions."""

    def table(self, leaf: p.Plan, *, in_order: bool) -> str:
        """Return the table or subquery for a leaf, which may be a `Numbered` scan or stored table."""

    def python_udf(self, call: UdfCall | TranslatedCall) -> str:
        """Return the name of the SQL function that calls a user's function in Python."""

    def python_form(self, form: InPython, call: Expr) -> str:
        """Return the name of the SQL function that computes one of Spark's own functions in Python."""


class DuckDBQueryWriter(QueryWriter):
    """Writes one query for DuckDB, and notes in `calls` where it calls users' functions."""

    def __init__(
        self, resources: Resources, parameters: Sequence[str] = (), outer: DuckDBQueryWriter | None = None
    ) -> None:
        super().__init__(parameters, outer)
        self._resources = resources
        self.calls: Calls = outer.calls if outer else Calls()
        self.python_form = resources.python_form
        self._in_order: set[p.Plan] = set()
        self._outermost: DuckDBQueryWriter = outer._outermost if outer else self

    def query(self, plan: p.Plan, *, in_order: bool = False) -> str:
        """Return the whole query for `plan`.

        With `in_order`, rows that stream from the plan's inputs keep their order, even if it has no sort.
        """
        self._in_order = read_in_order(plan) | streaming_into([plan] if in_order or plan.ordered else [])
        return super().query(plan)

    def _inputs(self, operator: p.Plan) -> Sequence[p.Plan]:
        is_numbered_leaf = isinstance(operator, p.Numbered) and isinstance(operator.child, p.Scan | p.Stored)
        return () if is_numbered_leaf else operator.inputs

    def _operator(self, plan: p.Plan) -> str:
        if isinstance(plan, p.Numbered):
            rows = self._rows(plan.inputs)
            return rows.select([*rows.columns, "row_number() OVER ()"])
        earlier = len(self._ctes)
        sql = super()._operator(plan)
        if plan in self._in_order and isinstance(plan, p.Select | p.Generate) and is_streaming(plan):
            # DuckDB runs a long IN list as a join, whose threads mix the rows. A row number keeps them in order.
            if any(" IN (" in text for text in (sql, *(layer for _, layer in self._ctes[earlier:]))):
                return f"SELECT * FROM ({sql}) QUALIFY row_number() OVER () > 0"
        return sql

    def python_udf(self, call: UdfCall | TranslatedCall) -> str:
        """Return the name of the SQL function for a UDF, and count one more place that calls it."""
        self.calls.in_python[call.udf] += 1
        return self._resources.python_udf(call)

    def subquery(self, query: Subquery, args: Sequence[str]) -> str:
        """Return the SQL of a subquery, given that of the values passed to it."""
        nested = DuckDBQueryWriter(self._resources, args, self)
        # Inside a correlated subquery DuckDB may drop a sort, so rows that depend on one are computed outside it.
        for operator in p.operators(query.plan, Trait.CORRELATED):
            for source in operator.inputs:
                if source.traits & _DEPENDS_ON_ORDER and not source.traits & Trait.CORRELATED:
                    nested._tables[source] = self._outermost._define(source)
        return nested.query(query.plan)

    def _leaf(self, leaf: p.Plan) -> str:
        if isinstance(leaf, p.Range):
            return f"(SELECT range AS c0 FROM range({leaf.start}, {leaf.stop}, {leaf.step}))"
        source = leaf.child if isinstance(leaf, p.Numbered) else leaf
        return self._resources.table(leaf, in_order=source in self._in_order)

    def expressions(self, exprs: Sequence[Expr], columns: Sequence[str], computed: Mapping[Expr, str]) -> list[str]:
        return expressions_sql(exprs, columns, computed, self)

    def number(self, rows: Rows, exprs: Sequence[Expr]) -> None:
        for position in row_positions(exprs):
            if rows.has(position):
                continue
            if position.weight is None:
                rows.define(position, "row_number() OVER () - 1")
            else:
                rows.name([position.weight])
                (weight,) = rows.sql([position.weight])
                rows.define(position, f"CAST(sum({weight}) OVER (ROWS UNBOUNDED PRECEDING) AS BIGINT) - {weight}")

    def translated(self, call: TranslatedCall, args: Sequence[str], values: Sequence[str], rows: Rows) -> str:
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
