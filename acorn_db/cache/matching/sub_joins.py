"""Splits a join into a sub-join that an entry might hold, and the rest of the join on top of it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from acorn_db.cache.matching.normal_form import block_of
from acorn_db.cache.predicates.implication import known_from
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
class SubJoin:
    """A join split in two: some of its inputs, with every filter that applies to them alone, and the rest."""

    rows: Select
    """The join of the chosen inputs."""
    rest: Select
    """The whole join, with `rows` as its first input."""

    @property
    def only_as_stored(self) -> bool:
        """Whether the outputs of `rows` must be read from an entry rather than computed.

        Computed below the join, one of them could fail on a row that the join would have dropped.
        """
        return bool(traits_of(self.rows.outputs) & Trait.FALLIBLE)


def stored_subsets(join: Select, memory: MemoryStore) -> Iterator[tuple[int, ...]]:
    """The proper subsets of the join's inputs, as positions, over which some entry holds rows. Largest first."""
    block_inputs = [block_of(source).inputs for source in join.inputs]
    everything = {source for inputs in block_inputs for source in inputs}
    known = memory.inputs_among(everything)
    for wanted in sorted(known, key=lambda inputs: (-len(inputs), [source.digest for source in inputs])):
        fitting = [position for position, inputs in enumerate(block_inputs) if set(inputs) <= set(wanted)]
        sizes = range(min(len(wanted), len(join.inputs) - 1), 0, -1)
        choices = itertools.chain.from_iterable(itertools.combinations(fitting, size) for size in sizes)
        for chosen in itertools.islice(choices, _MAX_CHOICES):
            joined = [source for position in chosen for source in block_inputs[position]]
            if tuple(sorted(joined, key=by_digest)) == wanted:
                yield chosen


def splits(join: Select, chosen: Sequence[int]) -> Iterator[SubJoin]:
    """The ways to split off the `chosen` inputs, starting with the one that computes the most below the join."""
    if traits_of(join.outputs) & Trait.PYTHON:
        with_udf_results = _split(join, chosen, Trait.SUBQUERY)
        if with_udf_results.only_as_stored:
            yield with_udf_results
    sub_join = _split(join, chosen, Trait.UDF | Trait.SUBQUERY)
    yield sub_join
    if sub_join.only_as_stored:
        yield _split(join, chosen, Trait.UDF | Trait.SUBQUERY | Trait.FALLIBLE)


def _split(join: Select, chosen: Sequence[int], kept_above: int) -> SubJoin:
    """Split off the `chosen` inputs. Expressions that have one of the traits `kept_above` stay above the join."""
    bounds = spans(join.inputs)
    inside = sum(bounds[position][1] for position in chosen)

    def is_local(expr: Expr) -> bool:
        return bool(expr.columns) and not expr.columns & ~inside and not expr.variables

    def is_output(expr: Expr) -> bool:
        return is_local(expr) and not expr.traits & kept_above and not isinstance(expr, Lambda)

    local = [predicate for predicate in join.predicates if is_local(predicate)]
    others = tuple(predicate for predicate in join.predicates if predicate not in local)
    reached = postorder([*others, *join.outputs], lambda expr: () if is_output(expr) else expr.children)
    outputs = [expr for expr in reached if is_output(expr)]

    inputs = tuple(join.inputs[position] for position in chosen)
    own = dict(zip(positions(inside), joined_columns(inputs), strict=True))
    predicates = in_order(substitute([*local, *_implied_filters(join, others, inside)], own))
    rows = Select(inputs, predicates, substitute(outputs, own))

    remaining: tuple[Plan, ...] = (
        rows,
        *(source for position, source in enumerate(join.inputs) if position not in chosen),
    )
    outside = [column for column in joined_columns(join.inputs) if not column.columns & inside]
    moved: dict[Expr, Expr] = dict(zip([*outputs, *outside], joined_columns(remaining), strict=True))
    return SubJoin(rows, Select(remaining, rewrite(others, moved.get), rewrite(join.outputs, moved.get)))


def with_calls_below(plan: Plan) -> tuple[Plan, Plan] | None:
    """Move the UDF calls of a sort, a window or a projection of a left, semi or anti join into its first input.

    Returns that input with a further column for each call, and the plan over it. None if nothing can be moved.
    """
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
    wider_columns = joined_columns([wider, *reader.inputs[1:]])
    moved = dict[Expr, Expr](
        zip(joined_columns(reader.inputs)[width:], wider_columns[len(wider.columns) :], strict=True)
    )
    results = dict[Expr, Expr](zip(calls, wider.columns[width:], strict=True))
    rewritten = reader.with_expressions(rewrite(reader.expressions, (moved | results).get)).with_input(0, wider)
    columns = (*rewritten.columns[:width], *rewritten.columns[len(wider.columns) :])
    if reader is plan:
        return wider, project(rewritten, columns)
    results |= zip(reader.columns, columns, strict=True)
    return wider, plan.with_expressions(rewrite(plan.expressions, results.get)).with_input(0, rewritten)


def _implied_filters(join: Select, others: Sequence[Expr], inside: int) -> Iterator[Expr]:
    """The filters on the columns `inside` that follow from the join's `others` predicates and its keys."""
    known, columns = known_from(join.predicates), joined_columns(join.inputs)
    for index in positions(columns_read(others) & inside):
        column = columns[index]
        if any(rejects_nulls(predicate, column.columns) for predicate in others):
            yield Not(IsNull(column))
        for equal in known.equals(column) if is_exact(column.type) else ():
            if equal is not column and isinstance(equal, Ref):
                if equal.columns & inside:
                    yield Compare("=", column, equal)
                tests = [p for p in others if p.columns == equal.columns and not p.traits]
                yield from substitute(tests, {equal.index: column})
