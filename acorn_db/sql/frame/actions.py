"""The actions of `DataFrame`: the methods that run its query."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, overload

from acorn_db.analyzer import operators as steps
from acorn_db.datatypes.classes import INT, StructType
from acorn_db.datatypes.convert.pandas import to_pandas
from acorn_db.datatypes.convert.python import to_public, to_rows
from acorn_db.datatypes.row import Row
from acorn_db.engine.redaction import redacted_text
from acorn_db.errors import PySparkTypeError
from acorn_db.formats.json.repeated_keys import Repeats
from acorn_db.functions.registry import apply
from acorn_db.functions.semistructured.json_repeats import with_repeats
from acorn_db.ir.expr import AggregateCall, Literal, Trait
from acorn_db.ir.plan import Aggregate, Limit, Select, in_own_order, project
from acorn_db.reports.explain import explanation
from acorn_db.sql.frame.display import html_text, show_text

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from acorn_db.analyzer.relation import Relation
    from acorn_db.sql.session import SparkSession

_BATCH_ROWS = 4096
_EAGER_EVAL = "spark.sql.repl.eagerEval"


class Actions:
    """The base of `DataFrame`, which holds the relation and the session and runs the query."""

    _shown_as_html = False

    def __init__(self, relation: Relation, session: SparkSession) -> None:
        self._relation = relation
        self.sparkSession = session

    @cached_property
    def schema(self) -> StructType:
        """A copy of the schema. Changes to it persist on this frame, but do not affect what the frame computes."""
        return copy.deepcopy(self._relation.schema)

    def collect(self) -> list[Row]:
        return to_rows(self._for_python(), self._relation.schema)

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Row]:
        """Iterate over the rows, holding only one page of them in Python's memory at a time."""
        schema, pages = self._relation.schema, self.sparkSession._engine.pages(self._relation.plan)
        # The length is explicit, as Arrow does not clamp a slice of a table without columns.
        parts = (
            page.slice(at, min(_BATCH_ROWS, page.num_rows - at))
            for page in pages
            for at in range(0, page.num_rows, _BATCH_ROWS)
        )
        return (row for part in parts for row in to_rows(part.select(range(len(schema))), schema))

    def take(self, num: int) -> list[Row]:
        return to_rows(self._for_python(num), self._relation.schema)

    @overload
    def head(self) -> Row | None: ...
    @overload
    def head(self, n: int) -> list[Row]: ...
    def head(self, n: int | None = None) -> Row | list[Row] | None:
        """The first `n` rows or, without `n`, the first row or None."""
        return self.first() if n is None else self.take(n)

    def first(self) -> Row | None:
        return next(iter(self.take(1)), None)

    def tail(self, num: int) -> list[Row]:
        table = self.sparkSession._engine.collect(in_own_order(self._relation.plan))
        return to_rows(table.slice(max(table.num_rows - num, 0)), self._relation.schema)

    def count(self) -> int:
        engine = self.sparkSession._engine
        rows = apply("count", engine.eval_mode, Literal(1, INT))
        assert isinstance(rows, AggregateCall)
        return int(engine.collect(Aggregate(self._relation.plan, (), (rows,))).column(0)[0].as_py())

    def isEmpty(self) -> bool:
        one_at_most = project(Limit(self._relation.plan, 1), [Literal(1, INT)])
        return not self.sparkSession._engine.collect(one_at_most).num_rows

    def toArrow(self) -> pa.Table:
        # Spark returns no rows for a frame without columns.
        return to_public(self._table(None if self._relation.attributes else 0), self._relation.schema, self._zone)

    def toPandas(self) -> pd.DataFrame:
        return to_pandas(self._for_python(), self._relation.schema, self._zone)

    def show(self, n: int = 20, truncate: bool | int | str = True, vertical: bool = False) -> None:
        """Print the first `n` rows. `truncate` cuts cells at 20 characters, or at the number given."""
        truncate = int(truncate) if isinstance(truncate, str) and truncate.isdigit() else truncate
        if type(n) is not int or not isinstance(vertical, bool) or not isinstance(truncate, int):
            raise PySparkTypeError("show() takes an int, a bool or an int, and a bool.", "NOT_EXPECTED_TYPE")
        n, width = max(n, 0), 20 if truncate is True else int(truncate)
        table, schema = self._table(n + 1), self._relation.schema
        print(show_text(table, schema, n=n, truncate=width, vertical=vertical, zone=self._zone))

    def _repr_html_(self) -> str | None:
        """Render the first rows for a notebook, if `spark.sql.repl.eagerEval.enabled` is set."""
        self._shown_as_html = True
        return self._preview(html_text)

    def _preview(self, render: Callable[..., str]) -> str | None:
        """Render the first rows with `render`, or return None if eager evaluation is off."""
        settings = self.sparkSession._engine.settings
        if not settings.enabled(f"{_EAGER_EVAL}.enabled"):
            return None
        n, width = (int(settings.get(f"{_EAGER_EVAL}.{key}") or 20) for key in ("maxNumRows", "truncate"))
        return render(self._table(max(n, 0) + 1), self._relation.schema, n=n, truncate=width, zone=self._zone)

    def printSchema(self, level: int | None = None) -> None:
        schema = self._relation.schema
        print(schema.treeString(level) if level else schema.treeString())

    def explain(self, extended: bool | str | None = None, mode: str | None = None) -> None:
        """Print the plan, each UDF's verdict, what the cache would give, and the SQL. All modes print the same."""
        sql, record = self.sparkSession._engine.explain(self._relation.plan)
        print(redacted_text(explanation(record, sql), self.sparkSession.conf.getAll))

    @property
    def _zone(self) -> str:
        return self.sparkSession._engine.eval_mode.zone

    def _for_python(self, limit: int | None = None) -> pa.Table:
        """Collect the rows for an action that converts maps to dicts, where a repeated key keeps its last value."""
        plan = self._relation.plan
        if not isinstance(plan, Select) or not plan.traits & Trait.FALLIBLE:
            return self._table(limit)
        plan = plan.replace(outputs=tuple(with_repeats(output, Repeats.LAST_WINS) for output in plan.outputs))
        return Actions(replace(self._relation, plan=plan), self.sparkSession)._table(limit)

    def _table(self, limit: int | None = None) -> pa.Table:
        """Run the query, with an optional limit, and return an Arrow table in storage form."""
        relation = self._relation if limit is None else steps.limit(self._relation, limit)
        return self.sparkSession._engine.collect(relation.plan)
