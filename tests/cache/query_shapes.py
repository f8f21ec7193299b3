"""A query as plain data, which is easy to vary, and its two spellings."""

import functools
import re
import zlib
from dataclasses import dataclass, replace

import acorn_db
from acorn_db.sql import functions as F
from tests.cache.random_tables import COLUMNS

UDFS = {
    "big": (lambda n: n is not None and n > 2, "boolean"),
    "sign_of": (lambda n: 0 if n is None or n == 0 else 1 if n > 0 else -1, "int"),
    "over_one": (lambda n: n > 1, "boolean"),
    "over_three": (lambda n: n > 3, "boolean"),
    "bucket": (lambda text: zlib.crc32((text or "").encode()) % 3, "int"),
    "ranked": (acorn_db.pure(lambda n: zlib.adler32(bytes(n + 2)) % 7), "int"),
}
"""Two that translate totally, two that raise on None, and two that stay in Python, of which one raises on None."""

column = functools.cache(F.expr)


@dataclass(frozen=True)
class Query:
    """Its parts apply in the order in which they are listed. Expressions are SQL text."""

    table: str = "t"
    below: tuple[str, ...] = ()
    joins: tuple[tuple[str, str, str], ...] = ()
    """The kind, the table and the condition of each."""
    where: tuple[str, ...] = ()
    window: str | None = None
    """It gives the column `place`."""
    qualify: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    """With a grouping, the keys."""
    grouping: str | None = None
    measures: tuple[str, ...] = ()
    having: tuple[str, ...] = ()
    """Over the result's columns, which are c0, c1..."""
    combined: tuple[str, "Query"] | None = None
    order: str | None = None
    """The direction of a sort by every column."""
    limit: int | None = None
    reorder: str | None = None

    def replace(self, **changes):
        return replace(self, **changes)

    @property
    def columns(self):
        tables = [self.table, *(table for kind, table, _ in self.joins if kind not in ("semi", "anti"))]
        return [name + "2" * (table == "twin") for table in tables for name in COLUMNS[table[0]]]

    @property
    def names(self):
        width = len(self.outputs) + (2 if self.grouping == "pivot" else len(self.measures))
        return [f"c{at}" for at in range(width)]

    def sql(self):
        text = _subquery(f"SELECT * FROM {self.table}", self.below) if self.below else self.table
        text += "".join(f" {kind.upper()} JOIN {table} ON {on}" for kind, table, on in self.joins)
        where = self.where
        if self.window:
            text, where = _subquery(f"SELECT *, {self.window} AS place FROM {text}", where), self.qualify
        measures = self.measures
        if self.grouping == "pivot":
            measures = [f"{measures[0]} FILTER (WHERE g = '{value}')" for value in "pq"]
        values = ", ".join(f"{e} AS {name}" for e, name in zip([*self.outputs, *measures], self.names, strict=True))
        text = f"SELECT {'DISTINCT ' * (self.grouping == 'distinct')}{values} FROM {text}{_where(where)}"
        if self.grouping not in (None, "distinct") and self.outputs:
            sets = self.grouping.upper() if self.grouping in ("rollup", "cube") else ""
            text += f" GROUP BY {sets}({', '.join(self.outputs)})" if sets else f" GROUP BY {', '.join(self.outputs)}"
        if self.having:
            text = f"WITH result AS ({text}) SELECT * FROM result{_where(self.having)}"
        if self.combined:
            text = f"({text}) {self.combined[0]} ({self.combined[1].sql()})"
        text += self._order_by(self.order) + f" LIMIT {self.limit}" * (self.limit is not None)
        return f"SELECT * FROM ({text}){self._order_by(self.reorder)}" if self.reorder else text

    def _order_by(self, direction):
        return f" ORDER BY {', '.join(f'{name} {direction}' for name in self.names)}" if direction else ""

    def frame(self, spark):
        frame = _filtered(spark.table(self.table), self.below)
        for kind, table, on in self.joins:
            frame = frame.join(spark.table(table), column(on), kind)
        frame = _filtered(frame, self.where)
        if self.window:
            frame = _filtered(frame.withColumn("place", column(self.window)), self.qualify)
        frame = _filtered(self._grouped(frame).toDF(*self.names), self.having)
        if self.combined:
            frame = getattr(frame, SET_OPERATIONS[self.combined[0]])(self.combined[1].frame(spark))
        frame = self._sorted(frame, self.order)
        return self._sorted(frame if self.limit is None else frame.limit(self.limit), self.reorder)

    def _grouped(self, frame):
        outputs, measures = map(column, self.outputs), map(column, self.measures)
        match self.grouping:
            case None:
                return frame.select(*outputs)
            case "distinct":
                return frame.select(*outputs).toDF(*self.names).distinct()
            case "pivot":
                return frame.groupBy(*outputs).pivot("g", ["p", "q"]).agg(next(measures))
        return getattr(frame, self.grouping)(*outputs).agg(*measures)

    def _sorted(self, frame, direction):
        return frame.orderBy(*self.names, ascending=direction == "ASC") if direction else frame


SET_OPERATIONS = {"UNION ALL": "union", "EXCEPT": "subtract", "EXCEPT ALL": "exceptAll", "INTERSECT": "intersect"}


@functools.cache
def reads(text):
    """The columns that an expression reads outside its subqueries."""
    words = re.findall(r"\w+", re.sub(r"'[^']*'|\(SELECT .*\)", "", text))
    return {word for word in words if any(word.removesuffix("2") in table for table in COLUMNS.values())}


def _filtered(frame, predicates):
    for predicate in predicates:
        frame = frame.filter(column(predicate))
    return frame


def _where(predicates):
    return f" WHERE {' AND '.join(f'({predicate})' for predicate in predicates)}" if predicates else ""


def _subquery(select, predicates):
    return f"({select}{_where(predicates)})"
