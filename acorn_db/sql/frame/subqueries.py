"""Frames as subqueries, which may read the enclosing query's columns through `Column.outer()`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, cast

from acorn_db.analyzer import lateral
from acorn_db.analyzer.scope import AwaitsOuterQuery, Context, Deferred
from acorn_db.errors import AnalysisException
from acorn_db.functions.column import Column, as_column
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import SubqueryKind
from acorn_db.parser.clauses import How

if TYPE_CHECKING:
    from acorn_db.analyzer.relation import Relation
    from acorn_db.sql.dataframe import DataFrame

P = ParamSpec("P")

_DEFERRABLE_METHODS = frozenset(
    """agg alias avg count crossJoin cube distinct drop dropDuplicates drop_duplicates dropna exceptAll fillna filter
    groupBy groupby hint intersect intersectAll join lateralJoin limit max mean min offset orderBy replace rollup
    select selectExpr sort subtract sum toDF union unionAll unionByName where withColumn withColumnRenamed withColumns
    withColumnsRenamed""".split()
)
_GROUPED_DATA_METHODS = ("avg", "count", "max", "mean", "min", "sum")
_GROUPING_METHODS = ("cube", "groupBy", "groupby", "rollup")


def scalar(df: DataFrame) -> Column:
    """Return a scalar subquery: the frame's one value, or NULL if it has no row."""
    return Column(s.Query(SubqueryKind.SCALAR, df._relation))


def exists(df: DataFrame) -> Column:
    """Return an EXISTS subquery, which is true if the frame has a row."""
    return Column(s.Query(SubqueryKind.EXISTS, df._relation))


def lateral_join(df: DataFrame, other: DataFrame, on: Column | None = None, how: str | None = None) -> DataFrame:
    """Join each row with the rows that `other` gives for it."""
    kind, condition = How.named(how or "inner"), None if on is None else as_column(on, "on")
    return df._next(lateral.lateral_join(df._context, df._relation, other._relation, kind, condition))


def nearest_by_join(
    df: DataFrame,
    other: DataFrame,
    rankingExpression: Column,
    numResults: int,
    mode: str,
    direction: str,
    *,
    joinType: str = "inner",
) -> DataFrame:
    """Join each row with the rows of `other` at the least distance, or of the most similarity. Both modes are exact."""
    checks = {
        "NUM_RESULTS_OUT_OF_RANGE": (1 <= numResults <= 100_000, "`numResults` must be from 1 to 100,000."),
        "UNSUPPORTED_MODE": (mode.lower() in ("approx", "exact"), "`mode` must be approx or exact."),
        "UNSUPPORTED_DIRECTION": (
            direction.lower() in ("distance", "similarity"),
            "`direction` must be distance or similarity.",
        ),
        "UNSUPPORTED_JOIN_TYPE": (
            joinType.lower().replace("_", "") in ("inner", *How.LEFT.value),
            "`joinType` must be inner or leftouter.",
        ),
    }
    for condition, (holds, message) in checks.items():
        if not holds:
            raise AnalysisException(message, f"NEAREST_BY_JOIN.{condition}")
    order = s.Order(as_column(rankingExpression), direction.lower() == "distance")
    sides = df._relation, other._relation
    return df._next(lateral.nearest_join(df._context, *sides, How.named(joinType), order, int(numResults)))


def may_read_outer(
    step: Callable[Concatenate[DataFrame, P], DataFrame],
) -> Callable[Concatenate[DataFrame, P], DataFrame]:
    """Decorate a frame method so that, if it reads an outer column, analysis waits for the enclosing query."""

    @functools.wraps(step)
    def now_or_later(df: DataFrame, /, *args: P.args, **kwargs: P.kwargs) -> DataFrame:
        try:
            return step(df, *args, **kwargs)
        except AwaitsOuterQuery as error:
            return cast("DataFrame", _Correlated(df, ((step.__name__, args, kwargs),), error))

    return now_or_later


class _Correlated:
    """A correlated subquery, which cannot be analysed alone.

    It records the methods that are called on it, and replays them inside each enclosing query.
    """

    def __init__(
        self, start: DataFrame, steps: tuple[tuple[str, tuple[Any, ...], dict[str, Any]], ...], cause: AnalysisException
    ) -> None:
        self._start, self._steps, self._cause = start, steps, cause
        self._relation = Deferred(self._analyse)

    scalar = scalar
    exists = exists

    def __getattr__(self, name: str) -> Callable[..., _Correlated]:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in _DEFERRABLE_METHODS or (
            name in _GROUPED_DATA_METHODS and self._steps[-1][0] not in _GROUPING_METHODS
        ):
            raise AnalysisException(
                f"{self._cause.args[0]} A frame that reads an outer column has no `{name}` of its own. "
                "Use it through scalar(), exists(), isin() or lateralJoin().",
                self._cause.getCondition(),
            )
        return lambda *args, **kwargs: _Correlated(self._start, (*self._steps, (name, args, kwargs)), self._cause)

    def _analyse(self, context: Context) -> Relation:
        """Replay the recorded calls in the enclosing query's `context`."""
        result: Any = self._start
        for name, args, kwargs in self._steps:
            if isinstance(result, type(self._start)):
                result = result._next(result._relation)
                result._enclosed_by = context
            if name != "lateralJoin":
                args = tuple(a._start._next(a._analyse(context)) if isinstance(a, _Correlated) else a for a in args)
            result = getattr(result, name)(*args, **kwargs)
        return cast("Relation", result._relation)
