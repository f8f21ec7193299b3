"""Brings up columns that a relation no longer shows: dropped ones, and the sides' own keys of a join on names.

A plan is widened only for the step that reads such a column. Every frame stays the plan that it is, which loops and
`cache()` rely on.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from acorn_db.analyzer.relation import Relation
from acorn_db.functions.registry import apply
from acorn_db.ir.expr import EvalMode, Expr, Ref, substitute
from acorn_db.ir.plan import Aggregate, Generate, Plan, Select, Window, joined_columns, project
from acorn_db.ir.walk import Step, each, run


@dataclass(frozen=True)
class Place:
    """A column of an earlier relation."""

    sides: tuple[int, ...]
    """The way down to it: for each join that is passed, 0 for the left side and 1 for the right."""
    relation: Relation
    position: int

    def within_side(self) -> Place:
        return Place(self.sides[1:], self.relation, self.position)


@dataclass(frozen=True)
class Input:
    """What a step reads: the columns of a relation, and then the `exposed` ones."""

    plan: Plan
    exposed: tuple[Place, ...] = ()


@dataclass(frozen=True)
class Joining:
    """How to make a join again, over wider sides."""

    build: Callable[[Plan, Plan, tuple[Expr, ...]], Plan]
    conditions: tuple[Expr, ...] = ()
    """Over the columns of both sides, and then those at `reads`."""
    reads: tuple[Place, ...] = ()
    keeps_right: bool = True

    def plan(self, sides: Sequence[Relation], wanted: Sequence[Place] = ()) -> Step[Plan]:
        """The join, with the `wanted` columns of its sides at the end."""
        places = list(dict.fromkeys((*self.reads, *wanted)))
        by_side = [[place for place in places if place.sides[0] == side] for side in (0, 1)]
        left, right = yield each(
            _exposing(side, [place.within_side() for place in own]) for side, own in zip(sides, by_side, strict=True)
        )
        if not places:
            return self.build(left, right, self.conditions)
        left_width, right_width = (len(side.attributes) for side in sides)
        right_start = len(left.columns)
        shown = [*range(left_width), *range(right_start, right_start + right_width)]
        added = {place: at for at, place in enumerate(by_side[0], left_width)}
        added |= {place: at for at, place in enumerate(by_side[1], right_start + right_width)}
        both = joined_columns((left, right))
        readable = [both[at] for at in (*shown, *(added[place] for place in self.reads))]
        joined = self.build(left, right, substitute(self.conditions, readable))
        kept = (*(shown if self.keeps_right else shown[:left_width]), *(added[place] for place in wanted))
        return project(joined, [joined.columns[at] for at in kept])


@dataclass(frozen=True)
class Level:
    """The columns of one relation that a later step can read."""

    relation: Relation
    positions: Sequence[int]
    by_bare_name: bool = True
    sides: tuple[int, ...] = ()


def levels(top: Relation, *, with_dropped: bool) -> Iterator[Level]:
    """`top`, then the earlier relations that hold columns within its reach, nearest and leftmost first."""
    yield Level(top, range(len(top.attributes)))
    pending: list[tuple[Relation, tuple[int, ...]]] = [(top, ())] if with_dropped or top.hidden else []
    seen = {top}
    while pending:
        start, sides = pending.pop()
        last = start
        for last in start.seen_through():
            if with_dropped and not sides:
                yield Level(last, range(len(last.attributes)))
            else:
                yield Level(
                    last, [at for at, a in enumerate(last.attributes) if a.identity in start.hidden], False, sides
                )
        if last.joining:
            inputs = list(enumerate(last.parents if last.joining.keeps_right else last.parents[:1]))
            unseen = [(side, (*sides, number)) for number, side in inputs if side.hidden and side not in seen]
            seen.update(side for side, _ in unseen)
            pending += reversed(unseen)


def exposing(relation: Relation, wanted: tuple[Place, ...]) -> Input:
    """The relation's plan, with the `wanted` columns at its end."""
    return Input(run(_exposing(relation, wanted)), wanted)


def _exposing(relation: Relation, wanted: Sequence[Place]) -> Step[Plan]:
    plan = relation.plan
    if not wanted:
        return plan
    deeper = list(dict.fromkeys(place for place in wanted if place.sides or place.relation is not relation))
    widened, carried = plan, {}
    if deeper and relation.joining:
        widened = yield relation.joining.plan(relation.parents, deeper)
        carried = dict(zip(deeper, widened.columns[len(plan.columns) :], strict=True))
    elif deeper:
        (parent,) = relation.parents
        below = relation.input or Input(parent.plan)
        places = list(dict.fromkeys((*below.exposed, *deeper)))
        widened = yield _exposing(parent, places)
        carried = {place: widened.columns[len(parent.attributes) + places.index(place)] for place in deeper}
        chain = [plan]
        while chain[-1] is not below.plan:
            chain.append(chain[-1].inputs[0])
        # Going up, `widened` has the old operator's columns and then the extra ones.
        for old in reversed(chain[:-1]):
            widened, carried = _carry(old, widened, carried)
    return project(widened, (*plan.columns, *(carried.get(place) or plan.columns[place.position] for place in wanted)))


def _carry(old: Plan, widened_input: Plan, carried: dict[Place, Ref]) -> tuple[Plan, dict[Place, Ref]]:
    if isinstance(old, Select):
        widened: Plan = Select((widened_input,), old.predicates, (*old.outputs, *carried.values()))
    elif isinstance(old, Window | Generate):
        added = old.replace(child=widened_input)
        outputs = (*old.child.columns, *added.columns[len(widened_input.columns) :], *carried.values())
        widened = Select((added,), (), outputs)
    elif isinstance(old, Aggregate):  # it drops duplicates, and keeps the first row of each group
        firsts = [apply("first", EvalMode(), column).replace(nullable=column.nullable) for column in carried.values()]
        widened = old.replace(child=widened_input, measures=(*old.measures, *firsts))
    else:
        return old.replace(child=widened_input), carried
    return widened, dict(zip(carried, widened.columns[len(old.columns) :], strict=True))
