"""Derives the views of an entry: all the blocks that its stored rows can answer."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from acorn_db.cache.matching.normal_form import block_of, block_of_finished, grouping_of
from acorn_db.cache.matching.subsumption import Holds, View, match_form_guards
from acorn_db.ir.expr import (
    Compare,
    Expr,
    IsNull,
    Literal,
    Not,
    Ref,
    Trait,
    columns_read,
    conjuncts,
    rewrite,
    substitute,
)
from acorn_db.ir.order import keys_before_row_numbers, row_number_columns
from acorn_db.ir.plan import (
    Aggregate,
    Join,
    JoinKind,
    Limit,
    Numbered,
    Plan,
    Select,
    Sort,
    Window,
    joined_columns,
    operators,
    project,
    right_join,
    spans,
)
from acorn_db.optimizer.rules.prune_columns import pruned
from acorn_db.optimizer.rules.simplify_expressions import rejects_nulls

MAX_VIEWS = 32
_MAX_NULL_TESTS = 6
_MAX_KEPT_WINDOWS = 2
_MAX_HEIGHT = 12


def views_of(plan: Plan, table: Plan) -> list[View]:
    """The views of `table`, which holds the result of `plan`. The first is that result itself."""
    asked, finished = block_of(plan), block_of_finished(plan)
    views = [View(asked, table)]
    if finished is not asked:
        views.append(_with_passed_guards(asked, View(finished, table)))
    # The list grows during the loop, so derived views have views derived from them in turn.
    for view in views:
        views += itertools.islice(_derived(view), max(MAX_VIEWS - len(views), 0))
    return views


def _without_row_numbers(view: View) -> Iterator[View]:
    """`view` without the row numbers that were added to break ties, for queries that do not need them."""
    numbers = row_number_columns(view.block)
    kept = [column for column in view.rows.columns if not column.columns & numbers]
    block = block_of(pruned(view.block.replace(outputs=tuple(view.block.outputs[column.index] for column in kept))))
    if _count_of_numberings(block) < _count_of_numberings(view.block):
        yield replace(view, block=block, rows=project(view.rows, kept))


def _count_of_numberings(plan: Plan) -> int:
    return sum(isinstance(operator, Numbered) for operator in operators(plan, Trait.NUMBERED))


def _derived(view: View) -> Iterator[View]:
    """The views that follow from `view` in one step."""
    block = view.block
    if (
        block.traits & Trait.NUMBERED
        and block.height <= _MAX_HEIGHT
        and view.holds is Holds.ROWS
        and not view.passed_guards
    ):
        yield from _without_row_numbers(view)
    if view.holds in (Holds.ROWS, Holds.GROUPS):
        for position, source in enumerate(block.inputs):
            if isinstance(source, Join) and source.kind in (JoinKind.LEFT, JoinKind.FULL):
                yield from _narrower_joins(source, position, view)
    if len(block.inputs) > 1:
        return
    match view.holds, block.inputs[0]:
        case Holds.ROWS, Sort(child) as sort:
            if (written := keys_before_row_numbers(sort)) and written != sort.keys and sort.height <= _MAX_HEIGHT:
                yield _with_inputs((Sort(child, written),), view, view.derived)
            yield replace(_with_inputs((child,), view, "unsorted"), keeps_order=False)
        case Holds.ROWS, Limit(offset=0) if view.keeps_order and not block.predicates:
            yield replace(view, holds=Holds.PREFIX)
        case Holds.ROWS, Aggregate(sets=()) as aggregate if not block.predicates:
            yield groups_view(aggregate, block.outputs, view.rows)
        case Holds.ROWS, Aggregate() as aggregate if not block.predicates and aggregate.columns[-1] in view.available:
            yield from _each_grouping_set(aggregate, view)
        case Holds.ROWS, Window() as window:
            yield from _fewer_windows(window, view)


def _with_inputs(inputs: tuple[Plan, ...], view: View, kind: str | None, *only_where: Expr) -> View:
    """`view` with other inputs to its block, restricted to the rows that pass `only_where`.

    Those predicates must read only the view's own outputs.
    """
    block, keys = view.block, tuple(view.grouped_by)
    rebuilt = block_of(Select(inputs, block.predicates + only_where, block.outputs + keys))
    outputs, keys = rebuilt.outputs[: len(block.outputs)], rebuilt.outputs[len(block.outputs) :]
    rows = view.rows
    if only_where:
        rows = Select((rows,), rewrite(only_where, view.available.get), rows.columns)
    return View(
        rebuilt.replace(outputs=outputs), rows, view.holds, kind, frozenset(keys), view.one_row_each, view.keeps_order
    )


def groups_view(aggregate: Aggregate, outputs: Sequence[Expr], rows: Plan) -> View:
    """The view of an aggregate's groups, where the columns of `rows` are `outputs` of the aggregate.

    Outputs that are not plain keys or measures are left out, as they are of no use to other groupings.
    """
    grouping = grouping_of(aggregate)
    kept = [
        (grouping.outputs[output.index], column)
        for output, column in zip(outputs, rows.columns, strict=True)
        if isinstance(output, Ref)
    ]
    block = grouping.replace(outputs=tuple(expr for expr, _ in kept))
    keys = frozenset(grouping.outputs[: len(aggregate.keys)])
    return View(block, project(rows, [column for _, column in kept]), Holds.GROUPS, grouped_by=keys)


def _each_grouping_set(cube: Aggregate, view: View) -> Iterator[View]:
    """A view for each grouping set of a rollup or a cube, selected by the grouping id in its last column.

    The grand total has no row if the input had none, so its view does not promise one.
    """
    count, grouping_id = len(cube.keys), view.available[cube.columns[-1]]
    for chosen in sorted((chosen for chosen in cube.sets if cube.sets.count(chosen) == 1), key=len, reverse=True):
        left_out = sum(1 << (count - 1 - at) for at in range(count) if at not in chosen)
        groups = Aggregate(cube.child, tuple(cube.keys[at] for at in chosen), cube.measures)
        in_cube = (cube.columns[at] for at in (*chosen, *range(count, len(cube.expressions))))
        kept = {
            own: view.available[at] for own, at in zip(groups.columns, in_cube, strict=True) if at in view.available
        }
        rows = Select(
            (view.rows,), (Compare("=", grouping_id, Literal(left_out, grouping_id.type)),), tuple(kept.values())
        )
        yield replace(groups_view(groups, tuple(kept), rows), one_row_each=bool(chosen))


def _fewer_windows(window: Window, view: View) -> Iterator[View]:
    """Views with only some of the window's functions. Each function adds a column and leaves the rows alone."""
    width, numbers = len(window.child.columns), range(len(window.functions))
    sizes = range(min(len(window.functions), _MAX_KEPT_WINDOWS + 1))
    for kept in itertools.chain.from_iterable(itertools.combinations(numbers, size) for size in sizes):
        source = Window(window.child, tuple(window.functions[number] for number in kept)) if kept else window.child
        moved = dict(zip([*range(width), *(width + number for number in kept)], source.columns, strict=True))
        dropped = ~sum(1 << index for index in moved)
        remaining = {output: column for output, column in view.available.items() if not output.columns & dropped}
        if not columns_read(view.block.predicates) & dropped:
            block = Select((source,), substitute(view.block.predicates, moved), substitute(remaining, moved))
            yield View(block_of(block), project(view.rows, remaining.values()), derived="window", keeps_order=False)


def _narrower_joins(join: Join, position: int, view: View) -> Iterator[View]:
    """Views of the inner, left, right and anti joins whose rows are among those of an outer join.

    If a column of one side is not NULL, that side of the row is not padding. If a join key of the padded side is
    NULL, the row found no match.
    """
    block, ((_, left), (_, right)) = view.block, spans(join.inputs)
    start, _ = spans(block.inputs)[position]
    inner = Select(join.inputs, join.conditions, joined_columns(join.inputs))
    without_padding: dict[int, Plan] = {right: inner}
    if join.kind is JoinKind.FULL:
        without_padding = {
            left: join.replace(kind=JoinKind.LEFT),
            right: right_join(join.left, join.right, join.conditions),
        }
    for side, narrower in without_padding.items():
        of_side = [output for output in view.available if isinstance(output, Ref) and output.columns & side << start]
        conditions = join.conditions if narrower is inner else ()
        keys = [own for own in of_side if any(rejects_nulls(c, own.columns >> start) for c in conditions)]
        inputs = (*block.inputs[:position], narrower, *block.inputs[position + 1 :])
        # A join key is NULL only in padded rows, so one is enough. Other columns may hold NULLs of their own.
        tested = [keys[0]] if keys else of_side[:_MAX_NULL_TESTS]
        for column in tested:
            yield _with_inputs(inputs, view, "inner from outer", Not(IsNull(column)))
        if keys and view.key == (Holds.ROWS, (join,)) and not columns_read(block.predicates) & right:
            left_only = {output: column for output, column in view.available.items() if not output.columns & right}
            anti = Select((join.replace(kind=JoinKind.ANTI),), block.predicates, tuple(left_only))
            padded = IsNull(view.available[keys[0]])
            yield View(anti, Select((view.rows,), (padded,), tuple(left_only.values())), derived="anti from outer")


def _with_passed_guards(asked: Select, view: View) -> View:
    """`view` with the guards of a UDF filter that ran without raising, if it is known which rows the UDF saw.

    That is known only for a lone UDF filter on one base input: it saw every row that passed the other filters.
    """
    calling = [predicate for predicate in asked.predicates if predicate.traits & Trait.PYTHON]
    if len(calling) != 1 or len(asked.inputs) != 1 or asked.inputs != view.block.inputs or asked.inputs[0].inputs:
        return view
    guards = tuple(part for guard in match_form_guards(calling[0]) for part in conjuncts(guard))
    others = tuple(predicate for predicate in asked.predicates if predicate not in calling)
    return View(view.block, view.rows, passed_guards=guards, passed_where=others)
