"""Lets a step read columns that its input no longer shows: dropped ones, and each side's own key of a USING join.

The plan is rebuilt with the extra columns only for the step that reads them. Existing frames keep their plans, which
`cache()` and the detection of loops rely on.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from acorn_db.analyzer.relation import EarlierColumn, Input, JoinRecipe, Relation
from acorn_db.functions.registry import apply
from acorn_db.ir.expr import EvalMode, Ref, substitute
from acorn_db.ir.plan import Aggregate, Generate, Plan, Select, Window, joined_columns, project
from acorn_db.ir.walk import Step, each, run


@dataclass(frozen=True)
class Level:
    """The columns of one relation that a later step can read."""

    relation: Relation
    positions: Sequence[int]
    by_bare_name: bool = True
    sides: tuple[int, ...] = ()


def levels(top: Relation, *, with_dropped: bool) -> Iterator[Level]:
    """Yield `top`, then the earlier relations whose columns a step over it can read, nearest and leftmost first."""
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


def join_plan(joining: JoinRecipe, sides: Sequence[Relation], wanted: Sequence[EarlierColumn] = ()) -> Step[Plan]:
    """Build the join of `sides`, with the `wanted` columns of earlier relations added at the end."""
    needed = list(dict.fromkeys((*joining.reads, *wanted)))
    by_side = [[earlier for earlier in needed if earlier.sides[0] == side] for side in (0, 1)]
    left, right = yield each(
        _exposing(side, [earlier.within_side() for earlier in own]) for side, own in zip(sides, by_side, strict=True)
    )
    if not needed:
        return joining.build(left, right, joining.conditions)
    left_width, right_width = (len(side.attributes) for side in sides)
    right_start = len(left.columns)
    shown = [*range(left_width), *range(right_start, right_start + right_width)]
    added = {earlier: at for at, earlier in enumerate(by_side[0], left_width)}
    added |= {earlier: at for at, earlier in enumerate(by_side[1], right_start + right_width)}
    both = joined_columns((left, right))
    readable = [both[at] for at in (*shown, *(added[earlier] for earlier in joining.reads))]
    joined = joining.build(left, right, substitute(joining.conditions, readable))
    kept = (*(shown if joining.keeps_right else shown[:left_width]), *(added[earlier] for earlier in wanted))
    return project(joined, [joined.columns[at] for at in kept])


def exposing(relation: Relation, wanted: tuple[EarlierColumn, ...]) -> Input:
    """The relation's plan, with the `wanted` columns at its end."""
    return Input(run(_exposing(relation, wanted)), wanted)


def _exposing(relation: Relation, wanted: Sequence[EarlierColumn]) -> Step[Plan]:
    """Rebuild the operators between `relation` and each `wanted` column, so that they pass that column on."""
    plan = relation.plan
    if not wanted:
        return plan
    deeper = list(dict.fromkeys(earlier for earlier in wanted if earlier.sides or earlier.relation is not relation))
    widened, carried = plan, {}
    if deeper and relation.joining:
        widened = yield join_plan(relation.joining, relation.parents, deeper)
        carried = dict(zip(deeper, widened.columns[len(plan.columns) :], strict=True))
    elif deeper:
        (parent,) = relation.parents
        below = relation.input or Input(parent.plan)
        needed = list(dict.fromkeys((*below.exposed, *deeper)))
        widened = yield _exposing(parent, needed)
        carried = {earlier: widened.columns[len(parent.attributes) + needed.index(earlier)] for earlier in deeper}
        chain = [plan]
        while chain[-1] is not below.plan:
            chain.append(chain[-1].inputs[0])
        # Rebuild from the bottom up. At each step `widened` has the old operator's columns, then the extra ones.
        for old in reversed(chain[:-1]):
            widened, carried = _rebuild_wider(old, widened, carried)
    return project(
        widened, (*plan.columns, *(carried.get(earlier) or plan.columns[earlier.position] for earlier in wanted))
    )


def _rebuild_wider(
    old: Plan, widened_input: Plan, carried: dict[EarlierColumn, Ref]
) -> tuple[Plan, dict[EarlierColumn, Ref]]:
    """Rebuild the operator `old` over a wider input. Returns it, and the `carried` columns as it outputs them."""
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
