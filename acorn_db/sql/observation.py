"""`Observation`: aggregates over the rows at one point of a query, computed when an action first runs it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from acorn_db.errors import AnalysisException, PySparkAssertionError, PySparkTypeError, PySparkValueError
from acorn_db.functions.column import Column
from acorn_db.ir.plan import Aggregate, operators

if TYPE_CHECKING:
    from acorn_db.sql.dataframe import DataFrame


class Observation:
    """Collects metrics of a frame. Pass it to `df.observe()`, run an action on the result, and read `get`."""

    def __init__(self, name: str | None = None) -> None:
        if not isinstance(name, str | None):
            raise PySparkTypeError(f"`name` must be a str, not {type(name).__name__}.", "NOT_EXPECTED_TYPE")
        if name == "":
            raise PySparkValueError("`name` cannot be empty. Leave it out instead.", "VALUE_NOT_NON_EMPTY_STR")
        self._metrics: DataFrame | None = None
        self._values: dict[str, Any] | None = None

    @property
    def get(self) -> dict[str, Any]:
        """The metrics by name. If no action has run yet they are computed now, whereas Spark would wait."""
        return dict(self._measure())

    def _measure(self) -> dict[str, Any]:
        """Return the metrics, computing them on the first call."""
        if self._metrics is None:
            raise PySparkAssertionError("Pass the observation to df.observe() first.", "NO_OBSERVE_BEFORE_GET")
        if self._values is None:
            self._values = self._metrics.collect()[0].asDict()
        return self._values


def observe(df: DataFrame, observation: Observation | str, *exprs: Column) -> DataFrame:
    """Attach the aggregates `exprs` to `observation`, and return the same rows.

    A name in place of an `Observation` has no effect: it is meant for query listeners, and there are none.
    """
    if not exprs:
        raise PySparkValueError("Give at least one aggregate to observe.", "CANNOT_BE_EMPTY")
    if not isinstance(observation, Observation | str) or not all(isinstance(expr, Column) for expr in exprs):
        raise PySparkTypeError("observe() takes an Observation or a name, and then Columns.", "NOT_EXPECTED_TYPE")
    try:
        metrics = df.agg(*exprs)
    except AnalysisException as error:
        if error.getCondition() != "MISSING_GROUP_BY":
            raise
        raise AnalysisException("A metric may read columns only in aggregates.", "INVALID_OBSERVED_METRICS") from None
    groups = next(step for step in reversed(list(operators(metrics._relation.plan))) if isinstance(step, Aggregate))
    if any(measure.distinct for measure in groups.measures):
        raise AnalysisException("A metric cannot be a distinct aggregate.", "INVALID_OBSERVED_METRICS")
    if isinstance(observation, Observation):
        if observation._metrics is not None:
            raise PySparkAssertionError("An observation serves one frame. Make another.", "REUSE_OBSERVATION")
        observation._metrics = metrics
        df.sparkSession._engine.watch(df._relation.plan, observation._measure)
    return df._next(df._relation.then(df._relation.plan))
