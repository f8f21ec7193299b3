"""Detects drill-downs, which are series of variations of one query, and builds one plan that serves them all."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from acorn_db.bounded_dict import BoundedDict
from acorn_db.cache.matching.rollup import partial_measures
from acorn_db.cache.predicates.intervals import constraint_of
from acorn_db.ir.expr import AggregateCall, Compare, Expr, In, Literal, Ref, columns_read, positions, subexpressions
from acorn_db.ir.plan import Aggregate, Plan, Select, joined_columns

MAX_DRILL_DOWNS = 256
MAX_VARIATIONS = 64


@dataclass(frozen=True)
class Variation:
    """A query that the cache could not answer, in block form."""

    predicates: tuple[Expr, ...]
    outputs: tuple[Expr, ...]
    """For an aggregate, its keys and measures."""

    @property
    def measures(self) -> set[AggregateCall]:
        """The aggregate calls among its outputs."""
        return {output for output in self.outputs if isinstance(output, AggregateCall)}

    def dimensions(self, fixed: Sequence[Expr]) -> list[Expr]:
        """The keys that stored groups need to answer this query, if they are filtered only by `fixed`.

        These are its own keys, what its other predicates test, and the arguments of measures that do not roll up.
        """
        found = [subject for predicate in self.predicates if predicate not in fixed for subject in _subjects(predicate)]
        for output in self.outputs:
            if not isinstance(output, AggregateCall):
                found.append(output)
            elif partial_measures(output) is None:
                found += output.children
        return [dimension for dimension in dict.fromkeys(found) if dimension.columns]


def _subjects(predicate: Expr) -> list[Expr]:
    """What `predicate` tests: the expression that it compares with constants, or else the columns that it reads."""
    match predicate:
        case Compare(_, subject, Literal()) | In(subject) if constraint_of(predicate):
            return [subject]
    return [part for part in subexpressions([predicate]) if isinstance(part, Ref)]


@dataclass
class DrillDown:
    """The recent queries over the same inputs, joined on the same keys."""

    inputs: tuple[Plan, ...]
    history: list[Variation] = field(default_factory=list)
    seconds: float = 0.0
    """How long the latest variation took."""
    given_up: set[enum.Enum] = field(default_factory=set)
    """The kinds of proposal that failed for it, or came out too large."""

    def like(self, variation: Variation) -> list[Variation]:
        """The earlier queries that resemble `variation`: they share a measure, or else at least half their columns."""
        if measures := {m for m in variation.measures if m.columns}:
            return [other for other in self.history if not measures.isdisjoint(other.measures)]
        columns = columns_read(variation.outputs + _filters(variation))
        return [
            other for other in self.history if _overlap(columns, columns_read(other.outputs + _filters(other))) >= 0.5
        ]


def _filters(variation: Variation) -> tuple[Expr, ...]:
    """The predicates of `variation`, without its join conditions."""
    return tuple(predicate for predicate in variation.predicates if not is_join_key(predicate))


def _overlap(one: int, other: int) -> float:
    """The share of the smaller of two column masks that is also in the other."""
    return (one & other).bit_count() / max(min(one.bit_count(), other.bit_count()), 1)


def is_join_key(predicate: Expr) -> bool:
    """Whether `predicate` is an equality between columns, and not with a constant."""
    return isinstance(predicate, Compare) and predicate.op == "=" and bool(predicate.right.columns)


class DrillDowns:
    """The most recent drill-downs of a session."""

    def __init__(self) -> None:
        self._drill_downs: BoundedDict[tuple[tuple[Plan, ...], frozenset[Expr]], DrillDown] = BoundedDict(
            MAX_DRILL_DOWNS
        )

    def of(self, block: Select) -> DrillDown:
        """The drill-down that `block` belongs to. One is started if there is none."""
        key = block.inputs, frozenset(filter(is_join_key, block.predicates))
        drill_down = self._drill_downs.get(key, DrillDown(block.inputs))
        self._drill_downs[key] = drill_down
        del drill_down.history[:-MAX_VARIATIONS]
        return drill_down


def fixed_predicates(history: Sequence[Variation]) -> tuple[Expr, ...]:
    """The predicates that all the variations have."""
    return tuple(p for p in history[0].predicates if all(p in other.predicates for other in history[1:]))


def cube_for(
    inputs: tuple[Plan, ...],
    history: Sequence[Variation],
    extra: Iterable[Expr],
    count_groups: Callable[[Sequence[Expr]], float],
    max_groups: float,
) -> Aggregate | None:
    """An aggregate that serves the latest variation, or None if that needs more than `max_groups` groups.

    The dimensions of earlier variations, and then the `extra` ones, are added as far as they fit.
    """
    fixed = fixed_predicates(history)
    keys = history[-1].dimensions(fixed)
    if count_groups(keys) > max_groups:
        return None
    seen = [dimension for variation in reversed(history) for dimension in variation.dimensions(fixed)]
    for dimension in dict.fromkeys([*seen, *extra]):
        if dimension not in keys and count_groups([*keys, dimension]) <= max_groups:
            keys.append(dimension)
    outputs = [output for variation in history for output in variation.outputs if isinstance(output, AggregateCall)]
    measures = dict.fromkeys(part for measure in outputs for part in partial_measures(measure) or ())
    return Aggregate(Select(inputs, fixed, joined_columns(inputs)), tuple(keys), tuple(measures))


def rows_for(inputs: tuple[Plan, ...], history: Sequence[Variation]) -> Select:
    """The rows that pass the filters common to all the variations, with every column that one of them reads."""
    fixed, columns = fixed_predicates(history), joined_columns(inputs)
    needed = 0
    for variation in history:
        needed |= columns_read(variation.outputs)
        needed |= columns_read(predicate for predicate in variation.predicates if predicate not in fixed)
    return Select(inputs, fixed, tuple(columns[index] for index in positions(needed)))
