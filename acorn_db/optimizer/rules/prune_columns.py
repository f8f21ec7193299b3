"""Removes the columns that an action does not need, so that what is stored or matched is no wider than it must be."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from acorn_db.ir.expr import Ref, SortKey, columns_read, positions, substitute
from acorn_db.ir.order import keys_before_row_numbers
from acorn_db.ir.plan import (
    Aggregate,
    Generate,
    Join,
    Limit,
    Numbered,
    Plan,
    Scan,
    Select,
    Sort,
    Union,
    Window,
    joined_columns,
    operators,
    project,
    spans,
)
from acorn_db.optimizer.rules.push_down_filters import is_exact


@dataclass(frozen=True)
class _Narrowed:
    """An operator after pruning."""

    plan: Plan
    kept: Mapping[int, int]
    """Where each column that is still there has moved to."""

    def exactly(self, wanted: int) -> Plan:
        """The plan with just the columns in the mask `wanted`, which counts their old positions."""
        return project(self.plan, [self.plan.columns[self.kept[index]] for index in positions(wanted)])


def pruned(root: Plan) -> Plan:
    """`root` without the columns that its result does not need.

    An operator with several readers keeps what any of them needs, and so stays shared.
    """
    bottom_up = list(operators(root))
    needed: dict[Plan, int] = defaultdict(int, {root: _all(root)})
    for plan in reversed(bottom_up):
        for child, columns in needs_of(plan, needed[plan]):
            needed[child] |= columns
    done: dict[Plan, _Narrowed] = {}
    for plan in bottom_up:
        done[plan] = _narrow(plan, needed[plan], done)
    return done[root].exactly(_all(root))


def needs_of(plan: Plan, needed: int) -> list[tuple[Plan, int]]:
    """Each child of `plan`, with a mask of the columns that it must give for `plan` to give those in `needed`."""
    reads = _reads(plan, needed)
    inputs = [
        (source, needed if isinstance(plan, Union) else (reads & mask) >> start)
        for source, (start, mask) in zip(plan.inputs, spans(plan.inputs), strict=True)
    ]
    return inputs + [(subquery, _all(subquery)) for subquery in plan.children[len(plan.inputs) :]]


def _all(plan: Plan) -> int:
    return (1 << len(plan.columns)) - 1


def _reads(plan: Plan, needed: int) -> int:
    """A mask of the input columns that `plan` reads to give those in `needed`. It is -1 if it reads them all."""
    match plan:
        case Select(_, predicates, outputs):
            return columns_read(predicates) | columns_read(outputs[index] for index in positions(needed))
        case Aggregate(_, keys, measures):
            return columns_read(keys) | columns_read(m for at, m in enumerate(measures, len(keys)) if needed >> at & 1)
        case Window(child, functions):
            return needed | columns_read(f for at, f in enumerate(functions, len(child.columns)) if needed >> at & 1)
        case Sort():
            return needed | columns_read(_deciding_keys(plan, needed))
        case Join() | Generate() | Limit() | Numbered():
            return needed | columns_read(plan.expressions)
    return -1


def _deciding_keys(sort: Sort, needed: int) -> tuple[SortKey, ...]:
    """The keys without the row numbers that break ties, if rows that tie are alike in the `needed` columns."""
    if not needed:
        return ()
    written = keys_before_row_numbers(sort)
    sorted_by = columns_read(key for key in written if isinstance(key.child, Ref) and is_exact(key.type))
    return sort.keys if needed & ~sorted_by else written


def _narrow(plan: Plan, needed: int, done: Mapping[Plan, _Narrowed]) -> _Narrowed:
    """`plan` with only the columns in `needed`, as far as it can drop the others, over its narrowed children."""
    if isinstance(plan, Union):
        narrow = Union(tuple(done[source].exactly(needed) for source in plan.inputs))
        return _Narrowed(narrow, {old: new for new, old in enumerate(positions(needed))})
    reads = _reads(plan, needed)
    if reads == -1:
        whole = plan.with_children(lambda child: done[child].exactly(_all(child)))
        return _Narrowed(whole, {index: index for index in range(len(plan.columns))})

    inputs: list[Plan] = []
    moved: dict[int, int] = {}
    for source, (start, mask) in zip(plan.inputs, spans(plan.inputs), strict=True):
        child = done[source]
        if isinstance(source, Scan) and not isinstance(plan, Select):
            # The cache can serve a few of a file's columns only if the plan says that it needs no more.
            wanted = (reads & mask) >> start
            child = _Narrowed(child.exactly(wanted), {old: new for new, old in enumerate(positions(wanted))})
        width = sum(len(earlier.columns) for earlier in inputs)
        moved |= {start + old: width + new for old, new in child.kept.items()}
        inputs.append(child.plan)

    width = sum(len(source.columns) for source in plan.inputs)
    added = [index for index in positions(needed) if index >= width]
    match plan:
        case Select():
            live = positions(needed)
            slim: Plan = plan.replace(outputs=tuple(plan.outputs[index] for index in live))
            kept = {old: new for new, old in enumerate(live)}
        case Aggregate(_, keys, measures):
            unused = {at for at in range(len(keys), len(keys) + len(measures)) if not needed >> at & 1}
            slim = plan.replace(measures=tuple(m for at, m in enumerate(measures, len(keys)) if at not in unused))
            kept = {old: new for new, old in enumerate(at for at in range(len(plan.columns)) if at not in unused)}
        case Sort() if not needed:
            # Rows without columns are all alike, as under `isEmpty()`.
            return _Narrowed(inputs[0], moved)
        case Sort():
            slim, kept = plan.replace(keys=_deciding_keys(plan, needed)), moved
        case Window() | Numbered() if not added:
            return _Narrowed(inputs[0], moved)
        case Window(_, functions):
            slim = plan.replace(functions=tuple(functions[index - width] for index in added))
            kept = moved | {old: new for new, old in enumerate(added, len(inputs[0].columns))}
        case _:
            slim = plan
            kept = {old: new for old, new in moved.items() if old < len(plan.columns)}
            kept |= {old: old - width + len(inputs[0].columns) for old in range(width, len(plan.columns))}
    return _Narrowed(_over(slim, inputs, moved, done), kept)


def _over(plan: Plan, inputs: list[Plan], moved: Mapping[int, int], done: Mapping[Plan, _Narrowed]) -> Plan:
    """`plan` over narrowed inputs and subqueries."""
    plan = plan.with_subqueries(lambda subquery: done[subquery].exactly(_all(subquery)))
    if tuple(inputs) == plan.inputs:
        return plan
    columns = joined_columns(inputs)
    expressions = substitute(plan.expressions, {old: columns[new] for old, new in moved.items()})
    return plan.with_expressions(expressions).with_inputs(inputs)
