"""Frames as parts of other queries, whose columns they may read through `Column.outer()`."""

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

_STEPS = frozenset(
    """agg alias avg count crossJoin cube distinct drop dropDuplicates drop_duplicates dropna exceptAll fillna filter
    groupBy groupby hint intersect intersectAll join lateralJoin limit max mean min offset orderBy replace rollup
    select selectExpr sort subtract sum toDF union unionAll unionByName where withColumn withColumnRenamed withColumns
    withColumnsRenamed""".split()
)
_OF_GROUPS = ("avg", "count", "max", "mean", "min", "sum")
_GROUPING = ("cube", "groupBy", "groupby", "rollup")


def scalar(df: DataFrame) -> Column:
    """The frame's one value, or NULL if it has no row."""
    return Column(s.Query(SubqueryKind.SCALAR, df._relation))


def exists(df: DataFrame) -> Column:
    """Whether the frame has a row."""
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
    """Put off a step that reads a column of an enclosing query, until that query is known."""

    @functools.wraps(step)
    def now_or_later(df: DataFrame, /, *args: P.args, **kwargs: P.kwargs) -> DataFrame:
        try:
            return step(df, *args, **kwargs)
        except AwaitsOuterQuery as error:
            return cast("DataFrame", _Correlated(df, ((step.__name__, args, kwargs),), error))

    return now_or_later


class _Correlated:
    """Stands for a frame that cannot be analysed alone. It notes its steps, and takes them inside each outer query."""

    def __init__(
        self, start: DataFrame, steps: tuple[tuple[str, tuple[Any, ...], dict[str, Any]], ...], why: AnalysisException
    ) -> None:
        self._start, self._steps, self._why = start, steps, why
        self._relation = Deferred(self._analyse)

    scalar = scalar
    exists = exists

    def __getattr__(self, name: str) -> Callable[..., _Correlated]:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in _STEPS or (name in _OF_GROUPS and self._steps[-1][0] not in _GROUPING):
            raise AnalysisException(
                f"{self._why.args[0]} A frame that reads an outer column has no `{name}` of its own. "
                "Use it through scalar(), exists(), isin() or lateralJoin().",
                self._why.getCondition(),
            )
        return lambda *args, **kwargs: _Correlated(self._start, (*self._steps, (name, args, kwargs)), self._why)

    def _analyse(self, context: Context) -> Relation:
        result: Any = self._start
        for name, args, kwargs in self._steps:
            if isinstance(result, type(self._start)):
                result = result._next(result._relation)
                result._enclosed_by = context
            if name != "lateralJoin":
                args = tuple(a._start._next(a._analyse(context)) if isinstance(a, _Correlated) else a for a in args)
            result = getattr(result, name)(*args, **kwargs)
        return cast("Relation", result._relation)
