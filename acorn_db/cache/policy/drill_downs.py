"""Notices drill-downs: variations of one query. Works out the one plan that would have served them all."""

from __future__ import annotations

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
        return {output for output in self.outputs if isinstance(output, AggregateCall)}

    def dimensions(self, fixed: Sequence[Expr]) -> list[Expr]:
        """What groups must be split by to answer it: its keys, what it filters by, and what it counts distinctly."""
        found = [subject for predicate in self.predicates if predicate not in fixed for subject in _subjects(predicate)]
        for output in self.outputs:
            if not isinstance(output, AggregateCall):
                found.append(output)
            elif partial_measures(output) is None:
                found += output.children
        return [dimension for dimension in dict.fromkeys(found) if dimension.columns]


def _subjects(predicate: Expr) -> list[Expr]:
    match predicate:
        case Compare(_, subject, Literal()) | In(subject) if constraint_of(predicate):
            return [subject]
    return [part for part in subexpressions([predicate]) if isinstance(part, Ref)]


@dataclass
class DrillDown:
    inputs: tuple[Plan, ...]
    history: list[Variation] = field(default_factory=list)
    seconds: float = 0.0
    """What the last of them took."""
    given_up: set[object] = field(default_factory=set)
    """The kinds of entry that failed here, or came out too large."""

    def like(self, variation: Variation) -> list[Variation]:
        """The sightings that it is a variation of: they ask for the same things of other rows, or by other keys."""
        if measures := {m for m in variation.measures if m.columns}:
            return [other for other in self.history if not measures.isdisjoint(other.measures)]
        columns = columns_read(variation.outputs + self.varying(variation))
        return [
            other
            for other in self.history
            if _overlap(columns, columns_read(other.outputs + self.varying(other))) >= 0.5
        ]

    def varying(self, variation: Variation) -> tuple[Expr, ...]:
        return tuple(predicate for predicate in variation.predicates if not is_join_key(predicate))


def _overlap(one: int, other: int) -> float:
    return (one & other).bit_count() / max(min(one.bit_count(), other.bit_count()), 1)


def is_join_key(predicate: Expr) -> bool:
    return isinstance(predicate, Compare) and predicate.op == "=" and bool(predicate.right.columns)


class DrillDowns:
    def __init__(self) -> None:
        self._drill_downs: BoundedDict[tuple[tuple[Plan, ...], frozenset[Expr]], DrillDown] = BoundedDict(
            MAX_DRILL_DOWNS
        )

    def of(self, block: Select) -> DrillDown:
        key = block.inputs, frozenset(filter(is_join_key, block.predicates))
        drill_down = self._drill_downs.get(key, DrillDown(block.inputs))
        self._drill_downs[key] = drill_down
        del drill_down.history[:-MAX_VARIATIONS]
        return drill_down


def fixed_predicates(history: Sequence[Variation]) -> tuple[Expr, ...]:
    return tuple(p for p in history[0].predicates if all(p in other.predicates for other in history[1:]))


def cube_for(
    inputs: tuple[Plan, ...],
    history: Sequence[Variation],
    spare: Iterable[Expr],
    groups_by: Callable[[Sequence[Expr]], float],
    most_groups: float,
) -> Aggregate | None:
    """Groups fine enough for the last sighting, and for as many of the others and of `spare` dimensions as fit."""
    fixed = fixed_predicates(history)
    keys = history[-1].dimensions(fixed)
    if groups_by(keys) > most_groups:
        return None
    for dimension in dict.fromkeys([*(d for variation in history[::-1] for d in variation.dimensions(fixed)), *spare]):
        if dimension not in keys and groups_by([*keys, dimension]) <= most_groups:
            keys.append(dimension)
    outputs = [output for variation in history for output in variation.outputs if isinstance(output, AggregateCall)]
    measures = dict.fromkeys(part for measure in outputs for part in partial_measures(measure) or ())
    return Aggregate(Select(inputs, fixed, joined_columns(inputs)), tuple(keys), tuple(measures))


def rows_for(inputs: tuple[Plan, ...], history: Sequence[Variation]) -> Select:
    """The rows that pass the filters common to all, with each column that any has read."""
    fixed, columns = fixed_predicates(history), joined_columns(inputs)
    needed = columns_read(e for s in history for e in (*s.outputs, *(p for p in s.predicates if p not in fixed)))
    return Select(inputs, fixed, tuple(columns[index] for index in positions(needed)))
