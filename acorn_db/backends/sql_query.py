"""Writes a plan as one query: a flat list of CTEs, one for each operator, whose columns are c0, c1 and so on."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from acorn_db.datatypes import classes as t
from acorn_db.ir import plan as p
from acorn_db.ir.expr import Expr, Ref, Trait, substitute, traits_of
from acorn_db.ir.udf import TranslatedCall, calls_in
from acorn_db.ir.walk import postorder
from acorn_db.sqlgen.duckdb import fill


class QueryWriter(ABC):
    """Writes one query, in the SQL that both engines share. Each back end has a subclass for the rest.

    A subquery has a writer of its own. Its `parameters` are the SQL of the values that the `outer` query passes in.
    """

    def __init__(self, parameters: Sequence[str], outer: QueryWriter | None) -> None:
        self._parameters = parameters
        self._numbers: itertools.count[int] = outer._numbers if outer else itertools.count(1)
        self._ctes: list[tuple[str, str]] = []
        self._tables: dict[p.Plan, str] = {}

    @abstractmethod
    def expressions(self, exprs: Sequence[Expr], columns: Sequence[str], computed: Mapping[Expr, str]) -> list[str]:
        """Return the SQL of `exprs`, given that of the input's columns and of the parts that are computed already."""

    @abstractmethod
    def number(self, rows: Rows, exprs: Sequence[Expr]) -> None:
        """Add a column to `rows` for each row position that `exprs` read."""

    @abstractmethod
    def translated(self, call: TranslatedCall, args: Sequence[str], values: Sequence[str], rows: Rows) -> str:
        """Add a column for a translated UDF's result, and return its name.

        `args` are the arguments as Python gets them. `values` are the translation's operands, and then its bindings.
        """

    @abstractmethod
    def _leaf(self, leaf: p.Plan) -> str:
        """Return the table or subquery that holds the rows of an operator without inputs."""

    @abstractmethod
    def _generate(self, plan: p.Generate, rows: Rows) -> str:
        """Return the SELECT that turns the elements of arrays into rows."""

    @abstractmethod
    def _null(self, data_type: t.DataType) -> str:
        """Return the SQL of a NULL of this type."""

    def operand(self, text: str, data_type: t.DataType) -> str:
        """Return an argument's SQL in the form that a translation reads."""
        return text

    def _group_key(self, text: str, data_type: t.DataType) -> str:
        """Return a key's SQL in the form by which rows are grouped."""
        return text

    def query(self, plan: p.Plan) -> str:
        """Return the whole query for `plan`."""
        self._define(plan)
        if not self._inputs(plan):
            return f"SELECT * FROM {self._tables[plan]}"
        *earlier, (_, last) = self._ctes
        definitions = ",\n".join(f"{name} AS ({sql})" for name, sql in earlier)
        return f"WITH {definitions}\n{last}" if earlier else last

    def _define(self, plan: p.Plan) -> str:
        """Return the table with the rows of `plan`, after defining one for each operator that has none yet."""
        for operator in postorder([plan], lambda operator: () if operator in self._tables else self._inputs(operator)):
            if operator not in self._tables:
                is_leaf = not self._inputs(operator)
                self._tables[operator] = self._leaf(operator) if is_leaf else self.cte(self._operator(operator))
        return self._tables[plan]

    def _inputs(self, operator: p.Plan) -> Sequence[p.Plan]:
        """Return the inputs that get a table of their own."""
        return operator.inputs

    def name(self, prefix: str) -> str:
        """Return a name that is unique in the whole statement, subqueries included."""
        return f"{prefix}{next(self._numbers)}"

    def cte(self, sql: str) -> str:
        """Add `sql` as a CTE, and return its name."""
        self._ctes.append((self.name("t"), sql))
        return self._ctes[-1][0]

    def parameter(self, index: int) -> str:
        """Return the SQL of a value that the enclosing query passes to this subquery."""
        return self._parameters[index]

    def _rows(self, inputs: Sequence[p.Plan]) -> Rows:
        return Rows(self, [(self._tables[source], len(source.columns)) for source in inputs])

    def _operator(self, plan: p.Plan) -> str:
        """Return the SELECT of one operator, whose inputs already have their tables."""
        match plan:
            case p.Select():
                return self._select(plan)
            case p.Join():
                return self._join(plan)
            case p.Aggregate():
                return self._aggregate(plan)
            case p.Union(inputs):
                return " UNION ALL ".join(self._select_all(source) for source in inputs)
            case p.SetOperation(intersect, keep_duplicates, left, right):
                operator = "INTERSECT" if intersect else "EXCEPT"
                if keep_duplicates:
                    operator += " ALL"
                return f"{self._select_all(left)} {operator} {self._select_all(right)}"
            case p.Limit(child, count, offset):
                sql = self._select_all(child)
                if count is not None:
                    sql += f" LIMIT {count}"
                if offset:
                    sql += f" OFFSET {offset}"
                return sql
        rows = self._rows(plan.inputs)
        if isinstance(plan, p.Window):
            # DuckDB refuses a key that can call error().
            keys = [key for over in plan.functions for key in (*over.partition, *(key.child for key in over.order))]
            rows.name([key for key in keys if key.traits & Trait.FALLIBLE])
        if isinstance(plan, p.Generate):
            return self._generate(plan, rows)
        texts = rows.sql(plan.expressions)
        if isinstance(plan, p.Sort):
            return f"{rows.select(rows.columns)} ORDER BY {', '.join(texts)}"
        return rows.select([*rows.columns, *texts])

    def _select_all(self, source: p.Plan) -> str:
        return f"SELECT {'*' if source.columns else 'true AS nothing'} FROM {self._tables[source]}"

    def _select(self, plan: p.Select) -> str:
        return self._filtered(plan, self._rows(plan.inputs))

    def _filtered(self, plan: p.Select, rows: Rows) -> str:
        """Return the SELECT that applies the predicates and the outputs of `plan` to `rows`."""
        self.number(rows, plan.expressions)
        for predicate in plan.predicates:
            rows.keep(predicate)
        return rows.select(rows.sql(plan.outputs))

    def _join(self, plan: p.Join) -> str:
        # A UDF over one side is computed on that side, where its translation's bindings can have columns.
        width = len(plan.left.columns)
        left, right = self._rows([plan.left]), self._right_side(plan)
        computed: dict[Expr, tuple[Rows, Expr]] = {}
        for call in calls_in(plan.conditions):
            if call.columns >> width == 0:
                computed[call] = left, call
            elif call.columns & ((1 << width) - 1) == 0:
                computed[call] = right, substitute([call], dict(enumerate(plan.right.columns, width)))[0]
        for side, local in computed.values():
            side.sql([local])
        texts = {whole: side.sql([local])[0] for whole, (side, local) in computed.items()}
        columns = [*left.columns, *right.columns]
        condition = " AND ".join(self.expressions(plan.conditions, columns, texts)) or "true"
        joined = f"{left.source} {plan.kind.name} JOIN {right.source} ON {condition}"
        return f"SELECT {_numbered(columns[: len(plan.columns)])} FROM {joined}"

    def _right_side(self, plan: p.Join) -> Rows:
        return self._rows([plan.right])

    def _aggregate(self, plan: p.Aggregate) -> str:
        rows = self._rows(plan.inputs)
        rows.sql(plan.expressions)
        keys = [self._group_key(text, key.type) for key, text in zip(plan.keys, rows.sql(plan.keys), strict=True)]
        if plan.sets:
            keys = rows.add(keys)
        outputs = [*keys, *rows.sql(plan.measures)]
        if not plan.sets:
            select = rows.select(outputs or ["count(*)"])
            return f"{select} GROUP BY {', '.join(keys)}" if keys else select
        sets = ", ".join(f"({', '.join(keys[at] for at in chosen)})" for chosen in plan.sets)
        grouped = {at for chosen in plan.sets for at in chosen}
        bits = [
            f"({f'grouping({key})' if at in grouped else 1} * {1 << (len(keys) - 1 - at)})"
            for at, key in enumerate(keys)
        ]
        outputs = [
            text if at in grouped or at >= len(keys) else self._null(plan.keys[at].type)
            for at, text in enumerate(outputs)
        ]
        select = rows.select([*outputs, f"CAST({' + '.join(bits) or 0} AS BIGINT)"])
        sql = f"{select} GROUP BY GROUPING SETS ({sets})"
        if keys:
            sql += " HAVING count(*) > 0"
        return sql


class Rows:
    """The FROM and WHERE clauses of one operator, while they are being built.

    A value that must be computed only once gets a column. That wraps the clauses in a further CTE, called a layer.
    """

    def __init__(self, writer: QueryWriter, tables: Sequence[tuple[str, int]], order: Sequence[int] = ()) -> None:
        """Start from `tables`, each a name and a number of columns. They are written in `order`, if it is given."""
        self._writer = writer
        aliases = [writer.name("r") for _ in tables]
        self.source = ", ".join(f"{tables[at][0]} AS {aliases[at]}" for at in order or range(len(tables)))
        self.columns = [
            f"{alias}.c{at}" for (_, width), alias in zip(tables, aliases, strict=True) for at in range(width)
        ]
        self._where: list[str] = []
        self._last_traits = 0
        self._computed: dict[Expr, str] = {}
        self._is_layer = False

    def select(self, outputs: Sequence[str]) -> str:
        """Return the SELECT of `outputs` over these rows, with its columns named c0, c1 and so on."""
        return self._select(_numbered(outputs))

    def keep(self, predicate: Expr) -> None:
        """Add `predicate` to the WHERE clause."""
        # A predicate with a subquery gets a WHERE of its own. In a shared one, a join's conditions would wait for the
        # subquery, and a later predicate would not.
        if self._where and (predicate.traits | self._last_traits) & Trait.SUBQUERY:
            self.add([])
        self._last_traits = predicate.traits
        (text,) = self.sql([predicate])
        self._where.append(text)

    def has(self, expr: Expr) -> bool:
        """Whether `expr` already has a column."""
        return expr in self._computed

    def define(self, expr: Expr, sql: str) -> None:
        """Give `expr` a column, which `sql` computes."""
        (self._computed[expr],) = self.add([sql])

    def name(self, exprs: Sequence[Expr]) -> None:
        """Give each of `exprs` a column."""
        unnamed = [expr for expr in dict.fromkeys(exprs) if not isinstance(expr, Ref) and expr not in self._computed]
        if unnamed:
            self._computed |= zip(unnamed, self.add(self.sql(unnamed)), strict=True)

    def sql(self, exprs: Sequence[Expr]) -> list[str]:
        """Return the SQL of `exprs`, after giving a column to each row position and UDF call in them."""
        self._writer.number(self, exprs)
        calls = calls_in(exprs)
        self._translate(
            [call for call in calls if isinstance(call, TranslatedCall) and not traits_of(call.args) & Trait.UDF]
        )
        for call in calls:
            if isinstance(call, TranslatedCall):
                self._translate([call])
            elif call not in self._computed:
                (self._computed[call],) = self.add(self._texts([call]))
        return self._texts(exprs)

    def add(self, values: Sequence[str]) -> list[str]:
        """Add a layer that computes `values` for each row that has passed so far, and return their columns' names."""
        names = [self._writer.name("v") for _ in values]
        carried = ["*"]
        if not self._is_layer:
            # From here on names are unique in the statement, so need no alias and survive `*`.
            renamed = [column.replace(".", "_") for column in self.columns]
            carried = [f"{old} AS {new}" for old, new in zip(self.columns, renamed, strict=True)]
            self.columns, self._is_layer = renamed, True
        added = [f"{value} AS {name}" for value, name in zip(values, names, strict=True)]
        self.source, self._where = self._writer.cte(self._select(", ".join(carried + added) or "true")), []
        return names

    def _select(self, outputs: str) -> str:
        sql = f"SELECT {outputs} FROM {self.source}"
        if self._where:
            sql += f" WHERE {' AND '.join(self._where)}"
        return sql

    def _texts(self, exprs: Sequence[Expr]) -> list[str]:
        return self._writer.expressions(exprs, self.columns, self._computed)

    def _translate(self, calls: Sequence[TranslatedCall]) -> None:
        """Give a column to each of these translated calls, none of which reads another.

        They share the layers of their bindings, as each layer takes time to plan.
        """
        calls = [call for call in calls if call not in self._computed]
        if not calls:
            return
        self.name([arg for call in calls for arg in call.args])
        if not self._is_layer:
            self.add([])
        args = {call: self._texts(call.args) for call in calls}
        values = {call: list(map(self._writer.operand, args[call], (a.type for a in call.args))) for call in calls}
        for layers in itertools.zip_longest(*(call.sql.bindings for call in calls), fillvalue=()):
            bindings = [(call, binding) for call, layer in zip(calls, layers, strict=True) for binding in layer]
            names = self.add([fill(binding, values[call]) for call, binding in bindings])
            for (call, _), name in zip(bindings, names, strict=True):
                values[call].append(name)
        for call in calls:
            self._computed[call] = self._writer.translated(call, args[call], values[call], self)


def _numbered(outputs: Sequence[str]) -> str:
    """Return a select list that names `outputs` c0, c1 and so on."""
    # SQL has no table without columns.
    return ", ".join([f"{text} AS c{at}" for at, text in enumerate(outputs)]) or "true AS nothing"
