"""Estimates the size of an input, and from its first rows how many distinct values an expression has."""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence

from acorn_db.backends.protocol import Executor
from acorn_db.datatypes import classes as t
from acorn_db.functions.registry import apply
from acorn_db.ir.expr import AggregateCall, EvalMode, Expr, Literal
from acorn_db.ir.plan import Aggregate, Limit, Plan, Scan, Stored, Values, project, spans
from acorn_db.optimizer.rules.push_down_filters import localised
from acorn_db.sources.source import source_of

SAMPLE_ROWS = 2_048


class Statistics:
    """The estimates of one session. They only guide admission, so it does no harm if a file changes under them."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._rows: weakref.WeakKeyDictionary[Plan, int] = weakref.WeakKeyDictionary()
        self._samples: weakref.WeakKeyDictionary[Plan, dict[Expr, list[str]]] = weakref.WeakKeyDictionary()

    @staticmethod
    def can_sample(source: Plan) -> bool:
        """Whether counting and sampling the rows of `source` is cheap."""
        return isinstance(source, Stored | Values) or (isinstance(source, Scan) and source_of(source).is_read_directly)

    def rows(self, source: Plan) -> int:
        """The number of rows of `source`."""
        if source not in self._rows:
            count = apply("count", EvalMode(), Literal(1, t.INT))
            assert isinstance(count, AggregateCall)
            self._rows[source] = self._executor.collect(Aggregate(source, (), (count,))).column(0)[0].as_py()
        return self._rows[source]

    def groups(self, inputs: Sequence[Plan], keys: Sequence[Expr]) -> float:
        """The estimated number of distinct combinations of `keys`. Different inputs are taken to be independent.

        It is infinite if a key reads more than one input.
        """
        estimate, remaining = 1.0, set(keys)
        for source, (start, mask) in zip(inputs, spans(inputs), strict=True):
            own = [key for key in keys if not key.columns & ~mask]
            remaining -= set(own)
            if own:
                estimate *= self._combinations(source, localised(own, source, start))
        return math.inf if remaining else estimate

    def _combinations(self, source: Plan, keys: Sequence[Expr]) -> float:
        """The estimated number of distinct combinations of `keys`, which all read `source`."""
        known = self._samples.setdefault(source, {})
        if new := [key for key in keys if key not in known]:
            sample = self._executor.collect(project(Limit(source, SAMPLE_ROWS), new))
            known |= {key: list(map(repr, column.to_pylist())) for key, column in zip(new, sample.columns, strict=True)}
        # Samples differ in length if a file was rewritten between them.
        return self._scaled(source, len(set(zip(*(known[key] for key in keys), strict=False))))

    def _scaled(self, source: Plan, seen: int) -> float:
        """The estimate for all of `source`, given `seen` distinct values in its sample.

        A few values are taken to be all there are. Many show only that there are more, so their count is scaled up.
        """
        rows = self.rows(source)
        if seen <= SAMPLE_ROWS // 4 or rows <= SAMPLE_ROWS:
            return max(seen, 1)
        return seen * math.sqrt(rows / SAMPLE_ROWS)
