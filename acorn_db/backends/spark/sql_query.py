"""Writes a plan as one query in Spark SQL."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Protocol

from acorn_db.backends.spark import arrow_conversion
from acorn_db.backends.spark.sql_expressions import expressions_sql
from acorn_db.backends.sql_query import QueryWriter, Rows
from acorn_db.datatypes import classes as t
from acorn_db.ir import plan as p
from acorn_db.ir.expr import Call, Expr, Lambda, Literal, RowPosition, Trait, subexpressions
from acorn_db.ir.plan import Subquery
from acorn_db.ir.udf import TranslatedCall, UdfCall
from acorn_db.ir.walk import postorder
from acorn_db.sqlgen.duckdb import fill
from acorn_db.sqlgen.spark import by_position, converted, literal, quote

OUTSIDE_GUARD = (
    "A row is outside the guard of a translated UDF. Acorn DB runs the query again, with Python for such rows"
)


class Resources(Protocol):
    """Gives SQL names to what a query needs from outside SQL, and estimates the sizes of its inputs."""

    def table(self, leaf: p.Plan) -> str:
        """Return the view that holds the rows of a leaf."""

    def python_udf(self, call: UdfCall | TranslatedCall) -> str:
        """Return the name of the SQL function that calls a user's function on the executors."""

    def expected_size(self, plan: p.Plan) -> int:
        """Estimate the size of a plan's result, by which joins are ordered."""

    def fits_in_a_broadcast(self, plan: p.Plan) -> bool:
        """Whether a join should be told to broadcast this input."""


class SparkQueryWriter(QueryWriter):
    """Writes one query for Spark.

    With `speculate`, translations have no Python fallback: a row outside a guard fails the query. In return, no row
    goes to Python for the sake of a guard.
    """

    def __init__(
        self,
        resources: Resources,
        speculate: bool,
        parameters: Sequence[str] = (),
        outer: SparkQueryWriter | None = None,
    ) -> None:
        super().__init__(parameters, outer)
        self._resources, self._speculate, self._is_nested = resources, speculate, outer is not None

    def subquery(self, query: Subquery, args: Sequence[str]) -> str:
        """Return the SQL of a subquery, as nested SELECTs, given that of the values passed to it."""
        nested = SparkQueryWriter(self._resources, self._speculate, args, self)
        for operator in postorder([query.plan], lambda operator: operator.inputs):
            nested._tables[operator] = f"({nested._operator(operator)})" if operator.inputs else self._leaf(operator)
        return nested._select_all(query.plan)

    def cte(self, sql: str) -> str:
        # In a CTE, Spark does not see the columns of an enclosing query.
        return f"({sql})" if self._is_nested else super().cte(sql)

    def expressions(self, exprs: Sequence[Expr], columns: Sequence[str], computed: Mapping[Expr, str]) -> list[str]:
        return expressions_sql(exprs, columns, computed, self)

    def number(self, rows: Rows, exprs: Sequence[Expr]) -> None:
        """Add a column of row positions, if `exprs` read them.

        Numbers without gaps put all rows in one partition. Spark's own random functions need no position, but one that
        is read twice gets a column.
        """
        readers = subexpressions(exprs, Trait.POSITIONAL)
        others = (expr for expr in readers if not (isinstance(expr, Call) and expr.own_traits & Trait.NONDETERMINISTIC))
        is_read = RowPosition() in exprs or any(RowPosition() in expr.children for expr in others)
        if is_read and not rows.has(RowPosition()):
            rows.define(RowPosition(), "CAST(row_number() OVER (ORDER BY monotonically_increasing_id()) AS BIGINT) - 1")
        rows.name(_draws_read_twice(exprs))

    def python_udf(self, call: UdfCall | TranslatedCall, wanted: str, args: Sequence[str]) -> str:
        """Return the SQL of a call to Python. `wanted` is the condition for the rows on which it is to run."""
        sent = [arrow_conversion.outgoing(text, arg.type) for text, arg in zip(args, call.args, strict=True)]
        if wanted != "true":
            sent = [f"CASE WHEN {wanted} THEN {text} END" for text in sent]
        return arrow_conversion.incoming(f"{self._resources.python_udf(call)}({', '.join([wanted, *sent])})", call.type)

    def operand(self, text: str, data_type: t.DataType) -> str:
        return converted(text, data_type, by_position(data_type))

    def translated(self, call: TranslatedCall, args: Sequence[str], values: Sequence[str], rows: Rows) -> str:
        native = converted(fill(call.sql.value, values), by_position(call.type), call.type)
        if call.sql.guard is not None:
            guard = fill(call.sql.guard, values)
            if self._speculate:
                native = f"CASE WHEN {guard} THEN {native} ELSE raise_error({quote(OUTSIDE_GUARD)}) END"
            else:
                (outside,) = rows.add([f"NOT ({guard} <=> true)"])
                native = f"CASE WHEN {outside} THEN {self.python_udf(call, outside, args)} ELSE {native} END"
        return rows.add([native])[0]

    def _leaf(self, leaf: p.Plan) -> str:
        if isinstance(leaf, p.Range):
            return f"(SELECT id AS c0 FROM range({leaf.start}L, {leaf.stop}L, {leaf.step}L))"
        return self._resources.table(leaf)

    def _select(self, plan: p.Select) -> str:
        if len(plan.inputs) == 1:
            return super()._select(plan)
        # Spark joins in the order of the text, and a canonical plan has lost the user's. So the largest input goes
        # first. The filtered inputs come next, as joining them removes rows early.
        sizes = list(map(self._resources.expected_size, plan.inputs))
        largest, *others = sorted(range(len(sizes)), key=lambda at: -sizes[at])
        is_filtered = [any(not test.columns & ~mask for test in plan.predicates) for _, mask in p.spans(plan.inputs)]
        order = [largest, *sorted(others, key=lambda at: not is_filtered[at])]
        tables = [self._tables[s] if at == largest else self._hinted(s) for at, s in enumerate(plan.inputs)]
        rows = Rows(self, [(table, len(s.columns)) for table, s in zip(tables, plan.inputs, strict=True)], order)
        return self._filtered(plan, rows)

    def _right_side(self, plan: p.Join) -> Rows:
        table = self._tables[plan.right] if plan.kind is p.JoinKind.FULL else self._hinted(plan.right)
        return Rows(self, [(table, len(plan.right.columns))])

    def _hinted(self, source: p.Plan) -> str:
        """Return the table of a join's input, with a broadcast hint if it is small.

        Spark takes a checkpoint to be as large as it guessed beforehand, whereas we have counted its rows.
        """
        table = self._tables[source]
        if self._resources.fits_in_a_broadcast(source):
            return f"(SELECT /*+ BROADCAST(b) */ * FROM {table} AS b)"
        return table

    def _generate(self, plan: p.Generate, rows: Rows) -> str:
        members = _json_tuple_args(plan.arrays)
        operands = rows.sql(members or plan.arrays)
        # In a generator, Spark does not let a subquery read the columns of an enclosing query.
        args = ", ".join(rows.add(operands) if self._is_nested else operands)
        if members:
            generator = f"json_tuple({args})"
        else:
            generator = f"explode({args})" if len(operands) == 1 else f"inline(arrays_zip({args}))"
        names = [self.name("g") for _ in plan.arrays]
        lateral_view = "LATERAL VIEW OUTER" if plan.outer else "LATERAL VIEW"
        rows.source += f" {lateral_view} {generator} {self.name('r')} AS {', '.join(names)}"
        return rows.select([*rows.columns, *names])

    def _null(self, data_type: t.DataType) -> str:
        return literal(None, data_type)


def _json_tuple_args(arrays: Sequence[Expr]) -> list[Expr]:
    """Return the JSON text and the field names if `json_tuple` made the arrays, and otherwise an empty list.

    Spark has that function only as a generator.
    """
    args: list[Expr] = []
    for array in arrays:
        match array:
            case Call("json_member_row", (Call("json_members", (text, *names)), Literal(int(at)))):
                if not args:
                    args.append(text)
                args.append(names[at])
            case _:
                return []
    return args


def _draws_read_twice(exprs: Sequence[Expr]) -> list[Expr]:
    """Return the random calls that the text of `exprs` would hold more than once, as that of `nullif(rand(), 0)` does.

    Spark gives each copy its own generator, and one in a branch that is skipped falls behind the others.
    """

    def random_parts(expr: Expr) -> list[Expr]:
        # A lambda draws for each element, which a column cannot hold. A position's weight is not in Spark's text.
        if isinstance(expr, Lambda | RowPosition):
            return []
        return [part for part in expr.children if part.traits & Trait.POSITIONAL]

    def is_draw(expr: Expr) -> bool:
        if not (isinstance(expr, Call) and expr.own_traits & Trait.NONDETERMINISTIC):
            return False
        # An argument that reads the row might fail in a row that does not reach the call.
        return all(isinstance(arg, RowPosition) or not arg.columns for arg in expr.args)

    roots = [expr for expr in exprs if expr.traits & Trait.POSITIONAL]
    readers = Counter(part for expr in postorder(roots, random_parts) for part in random_parts(expr))
    shared = [part for part, count in readers.items() if count > 1]
    return [expr for expr in postorder(shared, random_parts) if is_draw(expr)]
