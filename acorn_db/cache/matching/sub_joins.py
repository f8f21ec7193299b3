"""The parts of a join that an entry might hold: some of its inputs, with all that the join demands of them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from acorn_db.cache.matching.normal_form import block_of
from acorn_db.cache.predicates.implication import facts_from
from acorn_db.cache.store.memory import MemoryStore
from acorn_db.ir.expr import (
    Compare,
    Expr,
    IsNull,
    Lambda,
    Not,
    Ref,
    Trait,
    columns_read,
    positions,
    rewrite,
    substitute,
    traits_of,
)
from acorn_db.ir.node import by_digest
from acorn_db.ir.plan import Join, JoinKind, Plan, Select, Sort, Window, joined_columns, project, spans
from acorn_db.ir.udf import calls_in
from acorn_db.ir.walk import postorder
from acorn_db.optimizer.rules.push_down_filters import is_exact
from acorn_db.optimizer.rules.simplify_expressions import in_order, rejects_nulls

_MAX_CHOICES = 32


@dataclass(frozen=True)
class Part:
    rows: Select
    rest: Select
    """The whole join, with `rows` as its first input."""

    @property
    def only_as_stored(self) -> bool:
        """Computed below the join, an output could fail on a row that finds no partner."""
        return bool(traits_of(self.rows.outputs) & Trait.FALLIBLE)


def stored_subsets(join: Select, memory: MemoryStore) -> Iterator[tuple[int, ...]]:
    """The choices of some but not all of the join's inputs that some entry is over, largest first."""
    described = [block_of(source).inputs for source in join.inputs]
    everything = {source for inputs in described for source in inputs}
    known = memory.inputs_among(everything)
    for wanted in sorted(known, key=lambda inputs: (-len(inputs), [source.digest for source in inputs])):
        fitting = [position for position, inputs in enumerate(described) if set(inputs) <= set(wanted)]
        sizes = range(min(len(wanted), len(join.inputs) - 1), 0, -1)
        choices = itertools.chain.from_iterable(itertools.combinations(fitting, size) for size in sizes)
        for chosen in itertools.islice(choices, _MAX_CHOICES):
            if (
                tuple(sorted((source for position in chosen for source in described[position]), key=by_digest))
                == wanted
            ):
                yield chosen


def splits(join: Select, chosen: Sequence[int]) -> Iterator[Part]:
    if traits_of(join.outputs) & Trait.PYTHON and (paid := _split(join, chosen, Trait.SUBQUERY)).only_as_stored:
        yield paid
    yield (part := _split(join, chosen, Trait.UDF | Trait.SUBQUERY))
    if part.only_as_stored:
        yield _split(join, chosen, Trait.UDF | Trait.SUBQUERY | Trait.FALLIBLE)


def _split(join: Select, chosen: Sequence[int], kept_above: int) -> Part:
    bounds = spans(join.inputs)
    inside = sum(bounds[position][1] for position in chosen)

    def is_local(expr: Expr) -> bool:
        return bool(expr.columns) and not expr.columns & ~inside and not expr.variables

    def is_handed_on(expr: Expr) -> bool:
        return is_local(expr) and not expr.traits & kept_above and not isinstance(expr, Lambda)

    local = [predicate for predicate in join.predicates if is_local(predicate)]
    others = tuple(predicate for predicate in join.predicates if predicate not in local)
    reached = postorder([*others, *join.outputs], lambda expr: () if is_handed_on(expr) else expr.children)
    handed_on = [expr for expr in reached if is_handed_on(expr)]

    inputs = tuple(join.inputs[position] for position in chosen)
    own = dict(zip(positions(inside), joined_columns(inputs), strict=True))
    predicates = in_order(substitute([*local, *_implied(join, others, inside)], own))
    rows = Select(inputs, predicates, substitute(handed_on, own))

    remaining: tuple[Plan, ...] = (
        rows,
        *(source for position, source in enumerate(join.inputs) if position not in chosen),
    )
    outside = [column for column in joined_columns(join.inputs) if not column.columns & inside]
    moved: dict[Expr, Expr] = dict(zip([*handed_on, *outside], joined_columns(remaining), strict=True))
    return Part(rows, Select(remaining, rewrite(others, moved.get), rewrite(join.outputs, moved.get)))


def with_calls_below(plan: Plan) -> tuple[Plan, Plan] | None:
    """An input with the results of the plan's UDFs as further columns, and the plan over that."""
    match plan:
        case Sort(rows) | Window(rows):
            reader = plan
        case Select((Join(JoinKind.LEFT | JoinKind.SEMI | JoinKind.ANTI, rows) as reader,)):
            pass
        case _:
            return None
    width = len(rows.columns)
    calls = [call for call in calls_in(plan.expressions) if call.columns and not call.columns >> width]
    if not calls or traits_of(plan.expressions) & (Trait.IMMOVABLE | Trait.SUBQUERY) or any(c.variables for c in calls):
        return None
    wider = Select((rows,), (), (*rows.columns, *calls))
    beside = joined_columns([wider, *reader.inputs[1:]])
    moved = dict[Expr, Expr](zip(joined_columns(reader.inputs)[width:], beside[len(wider.columns) :], strict=True))
    results = dict[Expr, Expr](zip(calls, wider.columns[width:], strict=True))
    over = reader.with_expressions(rewrite(reader.expressions, (moved | results).get)).with_input(0, wider)
    columns = (*over.columns[:width], *over.columns[len(wider.columns) :])
    if reader is plan:
        return wider, project(over, columns)
    results |= zip(reader.columns, columns, strict=True)
    return wider, plan.with_expressions(rewrite(plan.expressions, results.get)).with_input(0, over)


def _implied(join: Select, others: Sequence[Expr], inside: int) -> Iterator[Expr]:
    """What the rest of the join demands of the columns `inside`, through its keys."""
    facts, columns = facts_from(join.predicates), joined_columns(join.inputs)
    for index in positions(columns_read(others) & inside):
        column = columns[index]
        if any(rejects_nulls(predicate, column.columns) for predicate in others):
            yield Not(IsNull(column))
        for equal in facts.equals(column) if is_exact(column.type) else ():
            if equal is not column and isinstance(equal, Ref):
                if equal.columns & inside:
                    yield Compare("=", column, equal)
                tests = [p for p in others if p.columns == equal.columns and not p.traits]
                yield from substitute(tests, {equal.index: column})
