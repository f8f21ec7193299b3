"""`GroupedData`: a frame with grouping keys, waiting for its aggregates."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, chain, pairwise
from typing import TYPE_CHECKING, Any

from acorn_db.analyzer.pivot import Pivot
from acorn_db.analyzer.projection import Projection
from acorn_db.analyzer.resolver import Resolver
from acorn_db.analyzer.scope import Scope
from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.map_order import as_scala_map
from acorn_db.errors import AnalysisException, PySparkTypeError, UnsupportedOperationException, unsupported
from acorn_db.functions.column import Column, as_column, as_columns, as_value, call
from acorn_db.functions.column_names import syntax_label
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import positions
from acorn_db.ir.walk import postorder
from acorn_db.parser.clauses import Grouping
from acorn_db.sql.frame import map_functions
from acorn_db.sql.frame.map_functions import Grouped, PandasCogroupedOps
from acorn_db.sql.unsupported import lacking

if TYPE_CHECKING:
    from acorn_db.sql.dataframe import DataFrame
    from acorn_db.sql.udf import UserDefinedFunction

_FUNCTION_ALIASES = {"mean": "avg", "average": "avg", "std": "stddev", "size": "count"}
_MAX_PIVOT_VALUES = "spark.sql.pivotMaxValues"


class GroupedData:
    """A frame with grouping keys, as `groupBy`, `rollup`, `cube` and `groupingSets` return it."""

    def __init__(
        self,
        frame: DataFrame,
        keys: Sequence[s.Syntax],
        kind: str = "GroupBy",
        pivot: Pivot | None = None,
        sets: Sequence[Sequence[s.Syntax]] = (),
    ) -> None:
        self._frame = frame
        self._keys = keys
        self._kind = kind
        self._pivot = pivot
        self._sets = sets

    def __repr__(self) -> str:
        keys, columns = ", ".join(map(syntax_label, self._keys)), self._frame._outline
        return f"GroupedData[grouping expressions: [{keys}], value: {columns}, type: {self._kind}]"

    def agg(self, *exprs: Column | Mapping[str, str]) -> DataFrame:
        """Return the keys, then each aggregate. A dict maps columns to function names; its order is not kept."""
        if len(exprs) == 1 and isinstance(exprs[0], Mapping):
            functions = as_scala_map(dict(exprs[0]))
            exprs = tuple(call(_FUNCTION_ALIASES.get(f.lower(), f), self._frame[name]) for name, f in functions.items())
        elif not exprs or not all(isinstance(expr, Column) for expr in exprs):
            raise AssertionError("agg() takes one or more Columns, or one dict.")
        return self._aggregate(as_columns(exprs))

    def count(self) -> DataFrame:
        return self.agg(call("count", s.Value(1)).alias("count"))

    def sum(self, *cols: str) -> DataFrame:
        return self._aggregate_numeric("sum", cols)

    def avg(self, *cols: str) -> DataFrame:
        return self._aggregate_numeric("avg", cols)

    mean = avg

    def min(self, *cols: str) -> DataFrame:
        return self._aggregate_numeric("min", cols)

    def max(self, *cols: str) -> DataFrame:
        return self._aggregate_numeric("max", cols)

    def pivot(self, pivot_col: str, values: Sequence[Any] | None = None) -> GroupedData:
        """Give each value of a column its own aggregates. Without `values`, a query finds them now."""
        if self._kind != "GroupBy":
            raise UnsupportedOperationException(
                "pivot() must come straight after groupBy().",
                "REPEATED_CLAUSE" if self._pivot else "UNSUPPORTED_FEATURE.PIVOT_AFTER_GROUP_BY",
            )
        column = self._frame[pivot_col] if isinstance(pivot_col, str) else pivot_col
        headings = self._pivot_values(column) if values is None else list(map(as_value, values))
        return GroupedData(self._frame, self._keys, "Pivot", Pivot(as_column(column), headings))

    def _pivot_values(self, column: Column) -> list[s.Syntax]:
        """Run a query for the distinct values of the pivot column, and return them sorted."""
        limit = int(self._frame.sparkSession.conf.get(_MAX_PIVOT_VALUES, None) or 10_000)
        values = self._frame.select(column.alias("value"))
        data_type = values.schema[0].dataType
        if isinstance(data_type, t.ArrayType | t.MapType | t.StructType):
            raise unsupported(f"a pivot by {data_type.simpleString()}", "Pivot by a column of plain values.")
        rows = values.distinct().sort("value").take(limit + 1)
        if len(rows) > limit:
            raise AnalysisException(
                f"The pivot would have over {limit:,} columns. List the values, or raise {_MAX_PIVOT_VALUES}.",
                "_LEGACY_ERROR_TEMP_1324",
            )
        return [s.Value(value, data_type) for (value,) in rows]

    def applyInPandas(self, func: Callable[..., Any], schema: t.StructType | str) -> DataFrame:
        """Pass each group through `func` as a pandas frame, after its key if `func` takes two arguments."""
        return map_functions.apply_in_pandas(self._frame, self._grouping.keys or (), func, schema)

    def applyInArrow(self, func: Callable[..., Any], schema: t.StructType | str) -> DataFrame:
        """Pass each group through `func` as an Arrow table, after its key if `func` takes two arguments."""
        return map_functions.apply_in_arrow(self._frame, self._grouping.keys or (), func, schema)

    def cogroup(self, other: GroupedData) -> PandasCogroupedOps:
        """Pair up the groups of two frames that have equal keys."""
        return PandasCogroupedOps(*(Grouped(side._frame, side._grouping.keys or ()) for side in (self, other)))

    def apply(self, udf: UserDefinedFunction) -> DataFrame:
        """`applyInPandas` for a pandas UDF of the type GROUPED_MAP."""
        return map_functions.apply_to_groups(self._frame, self._grouping.keys or (), udf)

    def _aggregate_numeric(self, function: str, names: Sequence[str]) -> DataFrame:
        """Aggregate the named columns, or else all the numeric ones, with `function`."""
        relation = self._frame._relation
        resolver = Resolver(self._frame._context, Scope(relation))
        columns = []
        for name in names:
            if not isinstance(name, str):
                raise PySparkTypeError(f"{function}() takes names. Use agg() for Columns.", "NOT_ITERABLE")
            columns.append(as_column(self._frame[name]))
            if not isinstance(resolver.one(columns[-1]).expr.type, t.NumericType):
                raise AnalysisException(
                    f'"{name}" is not a numeric column. Use agg() for others.', "_LEGACY_ERROR_TEMP_1323"
                )
        if not names:
            columns = [s.Name((field.name,)) for field in relation.schema if isinstance(field.dataType, t.NumericType)]
        return self._aggregate([s.Apply(function, (column,)) for column in columns])

    def _aggregate(self, aggregates: Sequence[s.Syntax]) -> DataFrame:
        frame = self._frame
        if any(isinstance(key, s.Star) for key in self._keys):
            raise AnalysisException(
                "A star cannot be a key. Write groupBy(df.columns).", "INVALID_USAGE_OF_STAR_OR_REGEX"
            )
        if self._pivot:
            if any(isinstance(part, s.Star) for part in postorder(aggregates, _operands)):
                raise AnalysisException(
                    'A star cannot follow pivot(). Write count(lit(1)) for count("*").',
                    "INVALID_USAGE_OF_STAR_OR_REGEX",
                )
            keys = list(map(_as_output, self._keys))
            return frame._next(self._pivot.resolve(frame._context, frame._relation, keys, aggregates))
        items = [_as_output(item) for item in (*self._keys, *aggregates)]
        return frame._next(Projection(frame._relation, items, self._grouping).resolve(frame._context))

    @property
    def _grouping(self) -> Grouping:
        """The grouping keys and, for a rollup, a cube or grouping sets, the key positions in each set."""
        count = len(self._keys)
        if self._kind == "Rollup":
            return Grouping(self._keys, [range(length) for length in range(count, -1, -1)])
        if self._kind == "Cube":
            return Grouping(self._keys, [positions(mask) for mask in range(1 << count)])
        if self._kind == "GroupingSets":
            ends = accumulate(map(len, self._sets), initial=count)
            return Grouping([*self._keys, *chain(*self._sets)], [range(*span) for span in pairwise(ends)])
        parsed = Resolver(self._frame._context, Scope(self._frame._relation)).parsed
        return Grouping([ordinal(parsed(key)) or key for key in self._keys])

    def __getattr__(self, name: str) -> Any:
        raise lacking(self, name)


def _operands(item: s.Syntax) -> Sequence[s.Syntax]:
    if isinstance(item, s.Apply):
        return item.args
    return [item.child] if isinstance(item, s.Alias | s.CastTo) else ()


def _as_output(item: s.Syntax) -> s.Syntax:
    """Name a cast of `df.x` after the whole cast, as Spark does in an aggregation. A cast of `col("x")` stays `x`."""
    inner = item
    while isinstance(inner, s.CastTo):
        inner = inner.child
    return s.Alias(item, (syntax_label(item),)) if inner is not item and isinstance(inner, s.Bound) else item


def ordinal(key: s.Syntax) -> s.Ordinal | None:
    """Return the column position that a grouping or sort key stands for, or None.

    `lit(2)` means the second column, just as a bare 2 does in SQL.
    """
    return s.Ordinal(key.value) if isinstance(key, s.Value) and type(key.value) is int else None
