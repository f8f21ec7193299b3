"""Parses queries. sqlglot parses their outline; the rules here replace those of its own that differ from Spark's."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, TypeAlias

from sqlglot import exp

from acorn_db.datatypes import classes as t
from acorn_db.errors import ParseException, unsupported
from acorn_db.ir import unresolved as s
from acorn_db.parser.clauses import Grouping, How
from acorn_db.parser.lexer import INFIX_WORDS, RESULT_CLAUSES, SET_OPERATORS, Parsed, words
from acorn_db.parser.operators import Operators, cells

MAX_GROUPING_SETS = 4_096

_CLAUSES = SET_OPERATORS | RESULT_CLAUSES | words("FROM WHERE HAVING QUALIFY LATERAL SELECT")
_CLAUSE_ORDER = (
    *("WHERE", "GROUP BY", "HAVING", "QUALIFY", *SET_OPERATORS),
    *("ORDER BY", "CLUSTER BY", "DISTRIBUTE BY", "SORT BY", "LIMIT", "OFFSET"),
)
_JOIN_WORDS = words("NATURAL INNER CROSS LEFT RIGHT FULL OUTER SEMI ANTI")
_AFTER_TABLE = _CLAUSES | _JOIN_WORDS | words("JOIN ON USING PIVOT UNPIVOT TABLESAMPLE")
_JOINS = {
    **dict.fromkeys(("", "INNER", "CROSS"), How.INNER),
    **{f"{how.name}{outer}": how for how in (How.LEFT, How.RIGHT, How.FULL) for outer in ("", " OUTER")},
    **{f"{left}{how.name}": how for how in (How.SEMI, How.ANTI) for left in ("", "LEFT ")},
}


class Whole(exp.Expression):
    """A query with its WITH clause.

    Without this wrapper, sqlglot would merge that clause with the inner query's own.
    """

    arg_types: ClassVar = {"this": True, "with_": False}


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows of a VALUES clause."""

    rows: tuple[tuple[s.Syntax, ...], ...]


@dataclass(frozen=True, eq=False)
class Sample:
    """A TABLESAMPLE clause."""

    size: s.Syntax | float
    """A number of rows, or, if it is a float, the probability of keeping each row."""
    seed: int | None


@dataclass(frozen=True, eq=False)
class TableRef:
    """Something to select from: a table's name, a table function, VALUES, a query, or joins in brackets."""

    content: tuple[str, ...] | s.Apply | Rows | exp.Expr | Sources
    alias: str | None = None
    columns: tuple[str, ...] = ()
    sample: Sample | None = None


@dataclass(frozen=True, eq=False)
class Joined:
    """A join of `source` to all that comes before it in the FROM clause."""

    source: TableRef
    how: How = How.INNER
    on: s.Syntax | None = None
    using: tuple[str, ...] = ()
    natural: bool = False
    lateral: bool = False


@dataclass(frozen=True, eq=False)
class LateralView:
    """A LATERAL VIEW clause."""

    generator: s.Apply
    outer: bool
    alias: str
    columns: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class PivotClause:
    """A PIVOT clause."""

    aggregates: Sequence[s.Syntax]
    columns: Sequence[s.Name]
    values: Sequence[tuple[s.Syntax, str | None]]
    alias: str | None


@dataclass(frozen=True, eq=False)
class UnpivotClause:
    """An UNPIVOT clause."""

    keeps_nulls: bool
    values: Sequence[str]
    label: str
    groups: Sequence[tuple[Sequence[s.Name], str | None]]
    """For each output row of an input row: the columns that give its values, and its label."""
    alias: str | None


Step: TypeAlias = Joined | LateralView | PivotClause | UnpivotClause


@dataclass(frozen=True, eq=False)
class Sources:
    """A FROM clause, read from left to right. A comma has the same precedence as JOIN."""

    first: TableRef
    steps: tuple[Step, ...]


def _in_order(rule: Callable[[Operators], tuple[str, Any]], reader: Operators) -> tuple[str, Any]:
    """Parse a clause with `rule`, and raise if one follows that belongs before it. sqlglot accepts any order."""
    word = reader.peek()
    clause = rule(reader)
    if word in _CLAUSE_ORDER and reader.peek() in _CLAUSE_ORDER[: _CLAUSE_ORDER.index(word)]:
        reader.fail(f"it before {word}")
    return clause


class Clauses(Operators):
    """The grammar rules for queries and their clauses."""

    QUERY_MODIFIER_PARSERS: ClassVar = {
        token: partial(_in_order, rule)
        for token, rule in Operators.QUERY_MODIFIER_PARSERS.items()
        if token.name.replace("_", " ") in (*_CLAUSE_ORDER, "WINDOW")
    }

    def query(self) -> exp.Expr:
        """Parse a query, with its set operations and its closing clauses such as ORDER BY."""
        if self.accept("WITH", "RECURSIVE"):
            raise unsupported("WITH RECURSIVE", "Write the loop in Python.")
        query = self._parse_select(nested=True, parse_subquery_alias=False, consume_pipe=False)
        if query is None:
            self.fail("a query")
        query = self._parse_query_modifiers(self._parse_set_operations(query))
        if self.peek() == "|>":
            raise unsupported("the pipe syntax `|>`")
        assert query is not None
        return query

    def subquery(self) -> exp.Expr:
        """Parse a query in brackets."""
        self.expect("(")
        query = self.query()
        self.expect(")")
        return query

    def item(self) -> s.Syntax:
        """Parse an expression and its alias, if it has one."""
        child = self.syntax()
        explicit = self.accept("AS")
        if self.peek() == "(":
            return s.Alias(child, tuple(self.bracketed(self.name)))
        if explicit or self._at_alias(_CLAUSES | INFIX_WORDS):
            return s.Alias(child, (self.name(),))
        return child

    def _at_alias(self, keywords: frozenset[str]) -> bool:
        """Whether an alias without AS comes next. One of `keywords` counts only before a comma or FROM."""
        return self.at_name() and (self.peek() not in keywords or self.peek(1) in (",", "FROM"))

    def sort_key(self) -> s.Order:
        """Parse an expression with its ASC or DESC and its NULLS FIRST or NULLS LAST."""
        child = self.syntax()
        ascending = self.peek() not in ("ASC", "DESC") or self.take() == "ASC"
        if self.accept("NULLS", "FIRST"):
            return s.Order(child, ascending, nulls_first=True)
        return s.Order(child, ascending, nulls_first=not self.accept("NULLS", "LAST") and ascending)

    def window(self, function: s.Syntax) -> s.Windowed:
        """Parse the window after OVER, and apply it to `function`."""
        if self.peek() != "(":
            return s.Windowed(function, named=self.name())
        if self.peek(2) == ")" and self.at_name(1):
            return s.Windowed(function, named=self.bracketed(self.name)[0])
        self.expect("(")
        partitioned = self.accept("PARTITION BY") or self.accept("DISTRIBUTE BY") or self.accept("CLUSTER BY")
        partition = self.separated(self.syntax) if partitioned else []
        order = self.separated(self.sort_key) if self.accept("ORDER BY") or self.accept("SORT BY") else []
        bounds = self._bounds() if self.peek() in ("ROWS", "RANGE") else None
        self.expect(")")
        return s.Windowed(function, tuple(partition), tuple(order), bounds)

    def _bounds(self) -> s.Bounds:
        """Parse a window frame, from ROWS or RANGE."""
        by_rows = self.take() == "ROWS"
        if not self.accept("BETWEEN"):
            return s.Bounds(by_rows, self._bound(), s.Offset("CURRENT ROW"))
        start = self._bound()
        self.expect("AND")
        return s.Bounds(by_rows, start, self._bound())

    def _bound(self) -> s.Offset:
        if self.accept("CURRENT", "ROW"):
            return s.Offset("CURRENT ROW")
        distance = None if self.accept("UNBOUNDED") else self.value()
        if self.peek() not in ("PRECEDING", "FOLLOWING"):
            self.fail("PRECEDING or FOLLOWING")
        return s.Offset(self.take(), distance)

    def _sources(self) -> Sources:
        first = self._source()
        steps: list[Step] = []
        while step := self._step():
            steps.append(step)
        return Sources(first, tuple(steps))

    def _step(self) -> Step | None:
        """Parse the next lateral view, pivot, unpivot or join of a FROM clause, if there is one."""
        for rule in (self._lateral_view, self._pivot, self._unpivot, self._join):
            if step := rule():
                return step
        return None

    def _source(self) -> TableRef:
        """Parse one item of a FROM clause, with its sample and its alias."""
        content: tuple[str, ...] | s.Apply | Rows | exp.Expr | Sources
        if self.peek() == "VALUES" and self.at_query() and self.peek(1) not in _AFTER_TABLE:
            self.take()
            content = Rows(tuple(map(cells, self.separated(self.syntax))))
        elif self.peek() != "(":
            content = self.dotted_name()
            if self.peek() == "(":
                content = s.Apply(".".join(content), tuple(self.bracketed(self._argument, may_be_empty=True)))
        elif self.at_query(1):
            content = self.subquery()
        else:
            self.expect("(")
            content = self._sources()
            self.expect(")")
        sample = self._sample() if self.accept("TABLESAMPLE") else None
        return TableRef(content, *self._table_alias(), sample)

    def _sample(self) -> Sample:
        if self.peek() != "(":
            raise unsupported(f"TABLESAMPLE {self.peek()}")
        self.take()
        if self.accept("BUCKET"):
            buckets = self._plain_number()
            self.expect("OUT", "OF")
            total = self._plain_number()
            if not total:
                self.fail("at least one bucket")
            size: s.Syntax | float = buckets / total
        elif self.peek(1) == "PERCENT":
            size = self._plain_number() / 100
            self.take()
        else:
            size = self.value()
            self.expect("ROWS")
        self.expect(")")
        if isinstance(size, float) and size > 1:
            raise ParseException("A sample cannot be more than the whole table.", "INVALID_TABLESAMPLE_FRACTION")
        return Sample(size, int(self.bracketed(self._plain_number)[0]) if self.accept("REPEATABLE") else None)

    def _plain_number(self) -> float:
        if not self.peek().replace(".", "", 1).isdecimal():
            self.fail("a number")
        return int(self.take()) if self.peek().isdecimal() else float(self.take())

    def _table_alias(self) -> tuple[str | None, tuple[str, ...]]:
        if not (self.accept("AS") or self._at_alias(_AFTER_TABLE)):
            return None, ()
        return self.name(), tuple(self.bracketed(self.name)) if self.peek() == "(" else ()

    def _join(self) -> Joined | None:
        if self.accept(","):
            lateral = self.accept("LATERAL")
            return Joined(self._source(), lateral=lateral)
        natural, kind = self.accept("NATURAL"), []
        while self.peek() in _JOIN_WORDS:
            kind.append(self.take())
        if not (natural or kind or self.peek() == "JOIN"):
            return None
        if " ".join(kind) not in _JOINS:
            self.fail("a kind of join", self._index - 1)
        self.expect("JOIN")
        lateral, source = self.accept("LATERAL"), self._source()
        on = self.syntax() if not natural and self.accept("ON") else None
        using = self.bracketed(self.name) if not natural and not on and self.accept("USING") else ()
        return Joined(source, _JOINS[" ".join(kind)], on, tuple(using), natural, lateral)

    def _lateral_view(self) -> LateralView | None:
        if not self.accept("LATERAL", "VIEW"):
            return None
        outer = self.accept("OUTER")
        generator = s.Apply(self.name().lower(), tuple(self.bracketed(self.syntax)))
        alias = self.name()
        named = self.accept("AS") or self._at_alias(_AFTER_TABLE)
        return LateralView(generator, outer, alias, tuple(self.separated(self.name)) if named else ())

    def _pivot(self) -> PivotClause | None:
        if not self.accept("PIVOT", "("):
            return None

        def aggregate() -> s.Syntax:
            child, alias = self.syntax(), self._alias(words("FOR"))
            return child if alias is None else s.Alias(child, (alias,))

        aggregates = self.separated(aggregate)
        self.expect("FOR")
        columns = self._columns()
        self.expect("IN")
        values = self.bracketed(lambda: (self.syntax(), self._alias(frozenset())))
        self.expect(")")
        return PivotClause(aggregates, columns, values, self._alias(_AFTER_TABLE))

    def _unpivot(self) -> UnpivotClause | None:
        if not self.accept("UNPIVOT"):
            return None
        keeps_nulls = not self.accept("EXCLUDE", "NULLS") and self.accept("INCLUDE", "NULLS")
        self.expect("(")
        values = self.bracketed(self.name) if self.peek() == "(" else [self.name()]
        self.expect("FOR")
        label = self.name()
        self.expect("IN")
        groups = self.bracketed(lambda: (self._columns(), self._alias(frozenset())))
        self.expect(")")
        return UnpivotClause(keeps_nulls, values, label, groups, self._alias(_AFTER_TABLE))

    def _columns(self) -> list[s.Name]:
        """Parse one column's name, or several in brackets."""
        return list(map(s.Name, self.bracketed(self.dotted_name) if self.peek() == "(" else [self.dotted_name()]))

    def _alias(self, keywords: frozenset[str]) -> str | None:
        return self.name() if self.accept("AS") or self._at_alias(keywords) else None

    def _grouping(self) -> Grouping:
        """Parse the keys after GROUP BY, and expand ROLLUP, CUBE and GROUPING SETS."""
        elements = self.separated(self._grouping_element)
        keys = [key for sets in elements for chosen in sets for key in chosen]
        if self.accept("WITH", "ROLLUP"):
            elements = [_rollup([[key] for key in keys])]
        elif self.accept("WITH", "CUBE"):
            elements = [_cube([[key] for key in keys])]
        elif self.peek() == "GROUPING SETS":
            elements = [self._grouping_element()]
        elif all(isinstance(sets, tuple) for sets in elements):
            return Grouping(tuple(map(ordinal, keys)))
        _check_set_count(*map(len, elements))
        sets = [[key for chosen in choice for key in chosen] for choice in itertools.product(*elements)]
        positions = {key: at for at, key in enumerate(dict.fromkeys(itertools.chain(keys, *sets)))}
        return Grouping(tuple(map(ordinal, positions)), [[positions[key] for key in chosen] for chosen in sets])

    def _grouping_element(self) -> Sequence[list[s.Syntax]]:
        """Parse one element of GROUP BY into its grouping sets: a list of them, or a tuple of one for a plain key."""
        if self.accept("GROUPING SETS"):
            return [chosen for sets in self.bracketed(self._nested_sets) for chosen in sets]
        if self.peek() in ("ROLLUP", "CUBE") and self.peek(1) == "(":
            return (_rollup if self.take() == "ROLLUP" else _cube)(self.bracketed(self._grouping_set))
        return ([self.syntax()],)

    def _nested_sets(self) -> Sequence[list[s.Syntax]]:
        return [self._grouping_set()] if self.peek() == "(" else self._grouping_element()

    def _grouping_set(self) -> list[s.Syntax]:
        if self.peek() == "(" and self.after_brackets() in (",", ")"):
            return self.bracketed(self.syntax, may_be_empty=True)
        return [self.syntax()]

    def _select_item(self) -> s.Syntax:
        """Parse one item of a select list. A missing item before FROM gets an error of its own."""
        starts_table = self.peek(1) == "(" or (self.at_name(1) and self.peek(1) not in _CLAUSES | INFIX_WORDS)
        if self.peek() == "FROM" and starts_table and self.peek(2) not in ("FROM", ","):
            if self.peek(-1) == ",":
                raise ParseException("Remove the comma before FROM.", "TRAILING_COMMA_IN_SELECT")
            self.fail("an expression")
        return self.item()

    def _named_window(self) -> tuple[str, s.Windowed]:
        name = self.name()
        self.expect("AS")
        return name, self.window(s.Value(None))

    # The methods below override those that sqlglot's rules for SELECT, WITH and set operations call.

    def _parse_statement(self) -> exp.Expr:
        return Whole(this=self.query())

    def _parse_cte(self) -> exp.CTE:
        name = self.name()
        columns = self.bracketed(self.name) if self.peek() == "(" and not self.at_query(1) else []
        self.accept("AS")
        return exp.CTE(this=self.subquery(), alias=Parsed(this=(name, columns)))

    def _parse_select_query(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        if self.accept("TABLE"):
            source = TableRef(self.dotted_name())
        elif self.peek() == "VALUES":
            source = self._source()
        else:
            return super()._parse_select_query(*args, **kwargs)
        return exp.Select(expressions=[exp.Star()], from_=exp.From(this=Parsed(this=Sources(source, ()))))

    def _parse_wrapped_select(self, table: bool = False) -> exp.Expr:
        return self.query()

    def _parse_disjunction(self) -> exp.Expr:
        return Parsed(this=self.syntax())

    def _parse_projections(self) -> tuple[list[exp.Expr], None]:
        return [Parsed(this=item) for item in self.separated(self._select_item)], None

    def _parse_from(self, *args: Any, **kwargs: Any) -> exp.From | None:
        return exp.From(this=Parsed(this=self._sources())) if self.accept("FROM") else None

    def _parse_join(self, *args: Any, **kwargs: Any) -> None:
        """Parse nothing, since `_sources` has read the joins."""

    def _parse_table_alias(self, alias_tokens: object = None) -> None:
        """Parse nothing, since `_source` has read the table's alias."""

    def _parse_ordered(self, parse_method: object = None) -> exp.Ordered:
        return exp.Ordered(this=Parsed(this=self.sort_key()))

    def _parse_cluster(self) -> exp.Cluster:
        self.expect("CLUSTER BY")
        return exp.Cluster(expressions=self.separated(self._parse_ordered))

    def _parse_limit(self, this: object = None, top: bool = False, skip_limit_token: bool = False) -> exp.Expr | None:
        if top or not self.accept("LIMIT"):
            return None
        return exp.Limit(this=Parsed(this=None if self.accept("ALL") else self.syntax()))

    def _parse_offset(self, this: object = None) -> exp.Expr:
        self.expect("OFFSET")
        return exp.Offset(this=self._parse_disjunction())

    def _parse_csv(self, parse_method: Callable[[], Any], sep: object = None) -> list[Any]:
        return self.separated(parse_method)

    def _parse_group(self, skip_group_by_token: bool = False) -> exp.Group:
        self.expect("GROUP BY")
        return exp.Group(this=Parsed(this=self._grouping()))

    def _parse_window_clause(self) -> list[exp.Expr]:
        self.expect("WINDOW")
        return [Parsed(this=definition) for definition in self.separated(self._named_window)]


def ordinal(key: s.Syntax) -> s.Syntax:
    """Turn an int literal in GROUP BY or ORDER BY into a position in the select list. Other keys are unchanged."""
    return s.Ordinal(key.value) if isinstance(key, s.Value) and key.type == t.INT else key


def _rollup(parts: Sequence[list[s.Syntax]]) -> list[list[s.Syntax]]:
    return [[key for part in parts[:count] for key in part] for count in range(len(parts), -1, -1)]


def _cube(parts: Sequence[list[s.Syntax]]) -> list[list[s.Syntax]]:
    _check_set_count(2 ** len(parts))
    return [list(itertools.chain(*choice)) for choice in itertools.product(*((part, []) for part in parts))]


def _check_set_count(*factors: int) -> None:
    """Raise if the product of `factors` is more grouping sets than are supported."""
    if math.prod(factors) > MAX_GROUPING_SETS:
        raise unsupported(f"more than {MAX_GROUPING_SETS:,} grouping sets")
