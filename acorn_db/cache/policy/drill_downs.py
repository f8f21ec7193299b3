"""Notices drill-downs: variations of one query. Works out the one plan that would have served them all."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from acorn_db.cache.matching.rollup import partial_measures
from acorn_db.cache.predicates.intervals import constraint_of
from acorn_db.ir.expr import Compare, Expr, In, Literal, Measure, Ref, columns_read, positions, subexpressions
from acorn_db.ir.plan import Aggregate, Plan, Select, joined_columns

MAX_TRAILS = 256
MAX_SIGHTINGS = 64


@dataclass(frozen=True)
class Sighting:
    """A query that the cache could not answer, in block form."""

    predicates: tuple[Expr, ...]
    outputs: tuple[Expr, ...]
    """For an aggregate, its keys and measures."""

    @property
    def measures(self) -> set[Measure]:
        return {output for output in self.outputs if isinstance(output, Measure)}

    def dimensions(self, fixed: Sequence[Expr]) -> list[Expr]:
        """What groups must be split by to answer it: its keys, what it filters by, and what it counts distinctly."""
        found = [subject for predicate in self.predicates if predicate not in fixed for subject in _subjects(predicate)]
        for output in self.outputs:
            if not isinstance(output, Measure):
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
class Trail:
    inputs: tuple[Plan, ...]
    sightings: list[Sighting] = field(default_factory=list)
    seconds: float = 0.0
    """What the last of them took."""
    given_up: set[object] = field(default_factory=set)
    """The kinds of entry that failed here, or came out too large."""

    def like(self, sighting: Sighting) -> list[Sighting]:
        """The sightings that it is a variation of: they ask for the same things of other rows, or by other keys."""
        if measures := {m for m in sighting.measures if m.columns}:
            return [other for other in self.sightings if not measures.isdisjoint(other.measures)]
        columns = columns_read(sighting.outputs + self.varying(sighting))
        return [
            other
            for other in self.sightings
            if _overlap(columns, columns_read(other.outputs + self.varying(other))) >= 0.5
        ]

    def varying(self, sighting: Sighting) -> tuple[Expr, ...]:
        return tuple(predicate for predicate in sighting.predicates if not is_join_key(predicate))


def _overlap(one: int, other: int) -> float:
    return (one & other).bit_count() / max(min(one.bit_count(), other.bit_count()), 1)


def is_join_key(predicate: Expr) -> bool:
    return isinstance(predicate, Compare) and predicate.op == "=" and bool(predicate.right.columns)


class Trails:
    def __init__(self) -> None:
        self._trails: OrderedDict[object, Trail] = OrderedDict()

    def of(self, block: Select) -> Trail:
        key = block.inputs, frozenset(filter(is_join_key, block.predicates))
        trail = self._trails.setdefault(key, Trail(block.inputs))
        self._trails.move_to_end(key)
        if len(self._trails) > MAX_TRAILS:
            self._trails.popitem(last=False)
        del trail.sightings[:-MAX_SIGHTINGS]
        return trail


def fixed_predicates(sightings: Sequence[Sighting]) -> tuple[Expr, ...]:
    return tuple(p for p in sightings[0].predicates if all(p in other.predicates for other in sightings[1:]))


def cube_for(
    inputs: tuple[Plan, ...],
    sightings: Sequence[Sighting],
    spare: Iterable[Expr],
    groups_by: Callable[[Sequence[Expr]], float],
    most_groups: float,
) -> Aggregate | None:
    """Groups fine enough for the last sighting, and for as many of the others and of `spare` dimensions as fit."""
    fixed = fixed_predicates(sightings)
    keys = sightings[-1].dimensions(fixed)
    if groups_by(keys) > most_groups:
        return None
    for dimension in dict.fromkeys([*(d for sighting in sightings[::-1] for d in sighting.dimensions(fixed)), *spare]):
        if dimension not in keys and groups_by([*keys, dimension]) <= most_groups:
            keys.append(dimension)
    outputs = [output for sighting in sightings for output in sighting.outputs if isinstance(output, Measure)]
    measures = dict.fromkeys(part for measure in outputs for part in partial_measures(measure) or ())
    return Aggregate(Select(inputs, fixed, joined_columns(inputs)), tuple(keys), tuple(measures))


def rows_for(inputs: tuple[Plan, ...], sightings: Sequence[Sighting]) -> Select:
    """The rows that pass the filters common to all, with each column that any has read."""
    fixed, columns = fixed_predicates(sightings), joined_columns(inputs)
    needed = columns_read(e for s in sightings for e in (*s.outputs, *(p for p in s.predicates if p not in fixed)))
    return Select(inputs, fixed, tuple(columns[index] for index in positions(needed)))
