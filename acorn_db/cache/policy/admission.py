"""What `admission=auto` keeps. DuckDB scans so fast that storing everything loses, so each rule needs evidence."""

from __future__ import annotations

import enum
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from acorn_db.backends.protocol import Executor
from acorn_db.cache.matching.normal_form import block_of, depends_only_on, grouping_of
from acorn_db.cache.matching.rollup import rolling_up
from acorn_db.cache.policy.drill_downs import DrillDown, DrillDowns, Variation, cube_for, rows_for
from acorn_db.cache.policy.plan_context import PlanContext
from acorn_db.cache.policy.statistics import Statistics
from acorn_db.cache.store.memory import Entry
from acorn_db.datatypes import classes as t
from acorn_db.errors import PySparkException
from acorn_db.functions.registry import apply
from acorn_db.ir.expr import EvalMode, Expr, Trait, columns_read, substitute, traits_of
from acorn_db.ir.plan import (
    Aggregate,
    Join,
    JoinKind,
    Numbered,
    Plan,
    Scan,
    Select,
    Sort,
    Stored,
    Union,
    Values,
    joined_columns,
    spans,
)
from acorn_db.ir.udf import UdfCall, calls_in
from acorn_db.sources.source import source_of

SMALL_RESULT_BYTES = 1 << 20
MIN_CACHED_SECONDS = 0.015
"""A query that takes less is not worth a second statement."""
ROWS_PER_GROUP = 8
"""A cube must be at least this much smaller than what it sums up."""
FEW_VALUES = 32
SHARE_FOR_GUESSES = 0.04
SECONDS_PER_TABLE = 0.002
SECONDS_PER_BYTE = 1e-9


class Why(enum.Enum):
    UDF = "rows that Python was paid for"
    SEEN_AGAIN = "a dear operator that has run before"
    GUESS = "an aggregate at first sight"
    SHARED = "an operator with several readers, which DuckDB would have to hold anyway"
    AVERAGES = "an aggregate with the parts of its averages"
    KEYS = "an outer join with the keys that tell its padded rows"
    CUBE = "groups that serve a drill-down"
    JOIN = "the join under a drill-down"
    REFRESH = "what an entry holds for some files, merged with what the new ones give"


@dataclass(frozen=True)
class Proposal:
    plan: Plan
    why: Why
    drill_down: DrillDown | None = None


class Admission:
    def __init__(self, executor: Executor) -> None:
        self._statistics = Statistics(executor)
        self._drill_downs = DrillDowns()
        self._took: weakref.WeakKeyDictionary[Plan, float] = weakref.WeakKeyDictionary()
        """For operators that ran and were not kept: the time of their action."""
        self._refused: weakref.WeakSet[Plan] = weakref.WeakSet()
        self._running: list[Plan | DrillDown] = []
        self._overhead = executor.capabilities.overhead
        self._allowance = 2 * SECONDS_PER_TABLE * self._overhead
        """The time that may still go into storing what nobody has asked for twice."""

    def proposals(self, plan: Plan, positions: PlanContext) -> Iterator[Proposal]:
        """What to store, best first, before running an operator that no entry answers."""
        return (p for p in self._proposals(plan, positions) if p.plan not in self._refused)

    def refreshes(self, plan: Plan) -> Iterator[Proposal]:
        """What to store, widest first, for an operator that entries answer for all but some new files."""
        wider = [
            *_paid_in_python(plan),
            Proposal(rolling_up(plan) if isinstance(plan, Aggregate) else plan, Why.REFRESH),
        ]
        return (proposal for proposal in wider if proposal.plan not in self._refused)

    def _proposals(self, plan: Plan, positions: PlanContext) -> Iterator[Proposal]:
        if isinstance(plan, Stored | Values | Numbered):
            return
        near_root = plan in positions.near_root
        yield from _paid_in_python(plan)
        if isinstance(plan, Aggregate) and isinstance(described := block_of(plan).inputs[0], Aggregate):
            yield from self._for_variations(grouping_of(described), is_grouped=True)
        elif isinstance(plan, Select) and len(plan.inputs) > 1:
            yield from self._for_variations(block_of(plan), is_grouped=False)
        is_parsed = isinstance(plan, Scan) and not source_of(plan).is_read_directly
        if is_parsed or (plan.inputs and (near_root or not isinstance(plan, Select | Sort))):
            if self._took.get(plan, 0) >= MIN_CACHED_SECONDS * self._overhead:
                yield Proposal(plan, Why.SEEN_AGAIN)
            self._running.append(plan)
        is_plain = isinstance(plan, Select | Sort | Union) and plan.height <= 3 and len(plan.scans) <= 1
        if plan.inputs and plan.scans and not is_plain and self._allowance > 0 and plan in positions.shared:
            yield Proposal(plan, Why.SHARED)
        if isinstance(plan, Aggregate) and near_root and plan.scans and not plan.sets and self._allowance > 0:
            # A result that is shown whole is kept anyway, and rolls up unless it lacks the parts of an average.
            if plan not in positions.shown_whole or rolling_up(plan) is not plan:
                yield Proposal(rolling_up(plan), Why.GUESS)

    def _for_variations(self, block: Select, *, is_grouped: bool) -> Iterator[Proposal]:
        if block.traits & (Trait.PYTHON | Trait.IMMOVABLE | Trait.SUBQUERY):
            return
        drill_down, variation = self._drill_downs.of(block), Variation(block.predicates, block.outputs)
        if any(drill_down is running for running in self._running):
            return
        variations = [*drill_down.like(variation), variation]
        drill_down.history.append(variation)
        self._running.append(drill_down)
        # Two alike may be chance. The third pays for a plan that is wider than any of them.
        exact_repeat = len(variations) > 1 and len({s.predicates for s in variations}) == 1
        is_dear = drill_down.seconds >= MIN_CACHED_SECONDS * self._overhead
        if not is_dear or len(variations) < (2 if exact_repeat and len(block.inputs) > 1 else 3):
            return
        if is_grouped and Why.CUBE not in drill_down.given_up and (cube := self._cube(block.inputs, variations)):
            yield Proposal(cube, Why.CUBE, drill_down)
        elif len(block.inputs) > 1 and Why.JOIN not in drill_down.given_up:
            yield Proposal(rows_for(block.inputs, variations), Why.JOIN, drill_down)

    def _cube(self, inputs: tuple[Plan, ...], variations: list[Variation]) -> Aggregate | None:
        if not all(map(Statistics.can_sample, inputs)):
            return None
        groups_by, sizes = partial(self._statistics.groups, inputs), list(map(self._statistics.rows, inputs))
        spare = list(_likely_dimensions(inputs, sizes))
        try:
            groups_by([*(dimension for variation in variations for dimension in variation.dimensions(())), *spare])
        except PySparkException:
            return None
        spare = [dimension for dimension in spare if 1 < groups_by([dimension]) <= FEW_VALUES]
        return cube_for(inputs, variations, spare, groups_by, max(sizes) / ROWS_PER_GROUP)

    def learn(self, proposal: Proposal, entry: Entry | None, budget: int) -> None:
        """What came of a proposal. There is no entry if computing it failed."""
        if proposal.why is Why.SHARED:
            self._allowance -= SECONDS_PER_TABLE * self._overhead
        if proposal.why is Why.GUESS:
            self._allowance -= SECONDS_PER_TABLE * self._overhead + (entry.bytes if entry else 0) * SECONDS_PER_BYTE
        if (
            entry is None
            or entry.bytes > budget // 2
            or (proposal.why is Why.CUBE and self._is_too_fine(proposal, entry))
        ):
            self._refused.add(proposal.plan)
            if proposal.drill_down:
                proposal.drill_down.given_up.add(proposal.why)

    def _is_too_fine(self, cube: Proposal, entry: Entry) -> bool:
        return cube.drill_down is not None and entry.rows * 4 > max(map(self._statistics.rows, cube.drill_down.inputs))

    def parsed(self, scan: Scan, seconds: float) -> None:
        """Finding the schema took a pass over the files, which shows what each query of them will cost."""
        self._took[scan] = seconds

    def finished(self, seconds: float, saved: float) -> None:
        self._allowance += SHARE_FOR_GUESSES * (seconds + saved)
        for ran in self._running:
            if isinstance(ran, DrillDown):
                ran.seconds = seconds
            else:
                self._took[ran] = seconds
        self._running.clear()


def _likely_dimensions(inputs: Sequence[Plan], sizes: Sequence[int]) -> Iterator[Expr]:
    """What the next question may be by: the attributes of the smaller inputs, and the codes in the largest."""
    columns = joined_columns(inputs)
    for size, (_, mask) in sorted(zip(sizes, spans(inputs), strict=True)):
        describes = size < max(sizes) or len(inputs) == 1
        for column in (column for column in columns if column.columns & mask):
            if column.type in (t.STRING, t.BOOLEAN) or (describes and isinstance(column.type, t.IntegralType)):
                yield column
            elif describes and column.type == t.DATE:
                yield apply("year", EvalMode(), column)


def for_always(plan: Plan, positions: PlanContext) -> Iterator[Proposal]:
    """`admission=always` keeps each result as it is. These are a little wider, and serve much more."""
    if isinstance(plan, Aggregate) and not plan.sets and rolling_up(plan) is not plan:
        yield Proposal(rolling_up(plan), Why.AVERAGES)
    if isinstance(plan, Select) and plan in positions.shown_whole and not plan.traits & Trait.IMMOVABLE:
        if keys := [key for key in _padded_keys(plan) if key not in plan.outputs]:
            yield Proposal(plan.replace(outputs=(*plan.outputs, *keys)), Why.KEYS)


def _padded_keys(plan: Select) -> Iterator[Expr]:
    """A join by name drops them."""
    columns = joined_columns(plan.inputs)
    for join, (start, _) in zip(plan.inputs, spans(plan.inputs), strict=True):
        if isinstance(join, Join) and join.kind in (JoinKind.LEFT, JoinKind.FULL):
            padded = join.columns[len(join.left.columns) if join.kind is JoinKind.LEFT else 0 :]
            yield from (columns[start + c.index] for c in padded if c.columns & columns_read(join.conditions))


def _paid_in_python(plan: Plan) -> Iterator[Proposal]:
    if isinstance(plan, Aggregate) and not plan.sets and (groups := _with_every_group(plan)) is not plan:
        yield Proposal(rolling_up(groups), Why.UDF)
    elif _calls_python(plan.expressions):
        wider = rolling_up(plan) if isinstance(plan, Aggregate) and not plan.sets else _with_udf_results(plan)
        yield Proposal(wider, Why.UDF)


def _calls_python(exprs: Sequence[Expr]) -> bool:
    return any(isinstance(call, UdfCall) for call in calls_in(exprs))


def _with_every_group(plan: Aggregate) -> Aggregate:
    """A filter on a key that Python computes spares Python no row. So the groups are kept without it."""
    rows = plan.child
    if not isinstance(rows, Select) or traits_of(rows.expressions) & Trait.IMMOVABLE:
        return plan
    keys = set(substitute(plan.keys, rows.outputs))
    on_keys = [p for p in rows.predicates if _calls_python([p]) and depends_only_on(p, keys)]
    others = tuple(p for p in rows.predicates if p not in on_keys)
    # Nor may another function meet more rows for it.
    if not on_keys or calls_in(on_keys[:1]) != calls_in([*rows.expressions, *plan.expressions]):
        return plan
    return plan.replace(child=rows.replace(predicates=others))


def _with_udf_results(plan: Plan) -> Plan:
    """Rows that a UDF has been paid for are kept with its results, whatever is then asked of those."""
    if not isinstance(plan, Select):
        return plan
    calling = [predicate for predicate in plan.predicates if predicate.traits & Trait.PYTHON]
    calls = calls_in(calling[:1])
    if not calling or calls_in(plan.expressions) != calls or traits_of(plan.expressions) & Trait.IMMOVABLE:
        return plan
    read = columns_read([*calling, *plan.outputs])
    needed = [column for column in joined_columns(plan.inputs) if column.columns & read]
    return Select(plan.inputs, tuple(p for p in plan.predicates if p not in calling), (*needed, *calls))
