"""Admission: decides which results to store.

DuckDB scans so fast that storing everything is a net loss. So each rule of `admission=auto` asks for some evidence that
a result will be needed again.
"""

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
from acorn_db.ir.udf import calls_in, has_untranslated
from acorn_db.sources.source import source_of

SMALL_RESULT_BYTES = 1 << 20
MIN_CACHED_SECONDS = 0.015
"""A query that takes less is not worth a second statement."""
ROWS_PER_GROUP = 8
"""A cube must be at least this much smaller than its largest input."""
FEW_VALUES = 32
"""A column with at most this many values may be added to a cube before any query has grouped by it."""
SHARE_FOR_GUESSES = 0.04
"""The share of the session's time that may go into storing what has been asked for only once."""
SECONDS_PER_TABLE = 0.002
SECONDS_PER_BYTE = 1e-9


class Reason(enum.Enum):
    """Why a plan is proposed for storing."""

    UDF = "rows with the results of a Python UDF"
    SEEN_AGAIN = "an expensive operator that has run before"
    GUESS = "an aggregate that is stored the first time, in case it is needed again"
    SHARED = "an operator with several readers, which DuckDB would have to hold anyway"
    AVERAGES = "an aggregate with the parts of its averages"
    KEYS = "an outer join with the keys that identify its padded rows"
    CUBE = "groups that serve a drill-down"
    JOIN = "the join under a drill-down"
    REFRESH = "what an entry holds for some files, merged with what the new ones give"


@dataclass(frozen=True)
class Proposal:
    """A plan to store. It may be wider than the operator that led to it, so that it serves more queries."""

    plan: Plan
    reason: Reason
    drill_down: DrillDown | None = None


class Admission:
    """The rules of `admission=auto`, and what they have measured in this session."""

    def __init__(self, executor: Executor) -> None:
        self._statistics = Statistics(executor)
        self._drill_downs = DrillDowns()
        self._query_seconds: weakref.WeakKeyDictionary[Plan, float] = weakref.WeakKeyDictionary()
        """For each operator that ran and was not stored, how long its query took."""
        self._refused: weakref.WeakSet[Plan] = weakref.WeakSet()
        """Plans that failed or came out too large when they were stored. They are not proposed again."""
        self._running: list[Plan | DrillDown] = []
        """What the current query computes. Its time is recorded for these when it ends."""
        self._overhead = executor.capabilities.overhead
        self._allowance = 2 * SECONDS_PER_TABLE * self._overhead
        """The seconds that may still go into storing what has been asked for only once."""

    def proposals(self, plan: Plan, context: PlanContext) -> Iterator[Proposal]:
        """What to store before running an operator that no entry matches, best first."""
        return (proposal for proposal in self._proposals(plan, context) if proposal.plan not in self._refused)

    def refreshes(self, plan: Plan) -> Iterator[Proposal]:
        """What to store for an operator that entries match except for some new files, widest first."""
        wider = [
            *_udf_proposals(plan),
            Proposal(rolling_up(plan) if isinstance(plan, Aggregate) else plan, Reason.REFRESH),
        ]
        return (proposal for proposal in wider if proposal.plan not in self._refused)

    def _proposals(self, plan: Plan, context: PlanContext) -> Iterator[Proposal]:
        if isinstance(plan, Stored | Values | Numbered):
            return
        near_root = plan in context.near_root
        yield from _udf_proposals(plan)
        if isinstance(plan, Aggregate) and isinstance(groups := block_of(plan).inputs[0], Aggregate):
            yield from self._for_variations(grouping_of(groups), is_grouped=True)
        elif isinstance(plan, Select) and len(plan.inputs) > 1:
            yield from self._for_variations(block_of(plan), is_grouped=False)
        is_parsed = isinstance(plan, Scan) and not source_of(plan).is_read_directly
        if is_parsed or (plan.inputs and (near_root or not isinstance(plan, Select | Sort))):
            if self._query_seconds.get(plan, 0) >= MIN_CACHED_SECONDS * self._overhead:
                yield Proposal(plan, Reason.SEEN_AGAIN)
            self._running.append(plan)
        is_plain = isinstance(plan, Select | Sort | Union) and plan.height <= 3 and len(plan.scans) <= 1
        if plan.inputs and plan.scans and not is_plain and self._allowance > 0 and plan in context.shared:
            yield Proposal(plan, Reason.SHARED)
        if isinstance(plan, Aggregate) and near_root and plan.scans and not plan.sets and self._allowance > 0:
            # A result that is returned whole is kept anyway. It rolls up unless it lacks an average's sum and count.
            if plan not in context.shown_whole or rolling_up(plan) is not plan:
                yield Proposal(rolling_up(plan), Reason.GUESS)

    def _for_variations(self, block: Select, *, is_grouped: bool) -> Iterator[Proposal]:
        """Record `block` as a variation of its drill-down. Once there are enough, propose a plan that serves all."""
        if block.traits & (Trait.PYTHON | Trait.IMMOVABLE | Trait.SUBQUERY):
            return
        drill_down, variation = self._drill_downs.of(block), Variation(block.predicates, block.outputs)
        if any(drill_down is running for running in self._running):
            return
        variations = [*drill_down.like(variation), variation]
        drill_down.history.append(variation)
        self._running.append(drill_down)
        # Two similar queries may be chance. A third justifies storing a plan that is wider than any of them.
        exact_repeat = len(variations) > 1 and len({seen.predicates for seen in variations}) == 1
        is_expensive = drill_down.seconds >= MIN_CACHED_SECONDS * self._overhead
        needed = 2 if exact_repeat and len(block.inputs) > 1 else 3
        if not is_expensive or len(variations) < needed:
            return
        if is_grouped and Reason.CUBE not in drill_down.given_up and (cube := self._cube(block.inputs, variations)):
            yield Proposal(cube, Reason.CUBE, drill_down)
        elif len(block.inputs) > 1 and Reason.JOIN not in drill_down.given_up:
            yield Proposal(rows_for(block.inputs, variations), Reason.JOIN, drill_down)

    def _cube(self, inputs: tuple[Plan, ...], variations: list[Variation]) -> Aggregate | None:
        """An aggregate that serves the variations and is much smaller than its input, if sampling finds one."""
        if not all(map(Statistics.can_sample, inputs)):
            return None
        count_groups = partial(self._statistics.groups, inputs)
        sizes = list(map(self._statistics.rows, inputs))
        extra = list(_likely_dimensions(inputs, sizes))
        # This samples all the dimensions at once. Evaluating one of them may fail.
        try:
            count_groups([*(dimension for variation in variations for dimension in variation.dimensions(())), *extra])
        except PySparkException:
            return None
        extra = [dimension for dimension in extra if 1 < count_groups([dimension]) <= FEW_VALUES]
        return cube_for(inputs, variations, extra, count_groups, max(sizes) / ROWS_PER_GROUP)

    def learn(self, proposal: Proposal, entry: Entry | None, budget: int) -> None:
        """Record the outcome of storing a proposal. `entry` is None if computing it failed."""
        if proposal.reason is Reason.SHARED:
            self._allowance -= SECONDS_PER_TABLE * self._overhead
        if proposal.reason is Reason.GUESS:
            self._allowance -= SECONDS_PER_TABLE * self._overhead + (entry.bytes if entry else 0) * SECONDS_PER_BYTE
        if (
            entry is None
            or entry.bytes > budget // 2
            or (proposal.reason is Reason.CUBE and self._is_too_fine(proposal, entry))
        ):
            self._refused.add(proposal.plan)
            if proposal.drill_down:
                proposal.drill_down.given_up.add(proposal.reason)

    def _is_too_fine(self, cube: Proposal, entry: Entry) -> bool:
        """Whether the stored cube has more than a quarter as many rows as its largest input."""
        return cube.drill_down is not None and entry.rows * 4 > max(map(self._statistics.rows, cube.drill_down.inputs))

    def parsed(self, scan: Scan, seconds: float) -> None:
        """Record how long inferring a scan's schema took. That pass shows what each query of its files will cost."""
        self._query_seconds[scan] = seconds

    def finished(self, seconds: float, saved: float) -> None:
        """Record that the current query took `seconds`, and that the cache saved it `saved` seconds."""
        self._allowance += SHARE_FOR_GUESSES * (seconds + saved)
        for ran in self._running:
            if isinstance(ran, DrillDown):
                ran.seconds = seconds
            else:
                self._query_seconds[ran] = seconds
        self._running.clear()


def _likely_dimensions(inputs: Sequence[Plan], sizes: Sequence[int]) -> Iterator[Expr]:
    """The columns that the next query is likely to group by.

    These are the strings and booleans of every input. The smaller inputs, or the only one, also give their integers
    and the years of their dates.
    """
    columns = joined_columns(inputs)
    for size, (_, mask) in sorted(zip(sizes, spans(inputs), strict=True)):
        is_dimension_table = size < max(sizes) or len(inputs) == 1
        for column in (column for column in columns if column.columns & mask):
            if column.type in (t.STRING, t.BOOLEAN) or (is_dimension_table and isinstance(column.type, t.IntegralType)):
                yield column
            elif is_dimension_table and column.type == t.DATE:
                yield apply("year", EvalMode(), column)


def for_always(plan: Plan, context: PlanContext) -> Iterator[Proposal]:
    """What `admission=always` stores besides each result: slightly wider plans that serve many more queries."""
    if isinstance(plan, Aggregate) and not plan.sets and rolling_up(plan) is not plan:
        yield Proposal(rolling_up(plan), Reason.AVERAGES)
    if isinstance(plan, Select) and plan in context.shown_whole and not plan.traits & Trait.IMMOVABLE:
        if keys := [key for key in _padded_keys(plan) if key not in plan.outputs]:
            yield Proposal(plan.replace(outputs=(*plan.outputs, *keys)), Reason.KEYS)


def _padded_keys(plan: Select) -> Iterator[Expr]:
    """The join keys on the NULL-padded side of an outer join, which a join by name leaves out."""
    columns = joined_columns(plan.inputs)
    for join, (start, _) in zip(plan.inputs, spans(plan.inputs), strict=True):
        if isinstance(join, Join) and join.kind in (JoinKind.LEFT, JoinKind.FULL):
            padded = join.columns[len(join.left.columns) :] if join.kind is JoinKind.LEFT else join.columns
            yield from (columns[start + c.index] for c in padded if c.columns & columns_read(join.conditions))


def _udf_proposals(plan: Plan) -> Iterator[Proposal]:
    """A proposal to store the results of the untranslated UDFs that the operator calls, if it calls any."""
    if isinstance(plan, Aggregate) and not plan.sets and (groups := _with_every_group(plan)) is not plan:
        yield Proposal(rolling_up(groups), Reason.UDF)
    elif has_untranslated(calls_in(plan.expressions)):
        wider = rolling_up(plan) if isinstance(plan, Aggregate) and not plan.sets else _with_udf_results(plan)
        yield Proposal(wider, Reason.UDF)


def _with_every_group(plan: Aggregate) -> Aggregate:
    """`plan` without its filters on keys that a UDF computes. The UDF runs on every row anyway."""
    rows = plan.child
    if not isinstance(rows, Select) or traits_of(rows.expressions) & Trait.IMMOVABLE:
        return plan
    keys = set(substitute(plan.keys, rows.outputs))
    on_keys = [p for p in rows.predicates if has_untranslated(calls_in([p])) and depends_only_on(p, keys)]
    others = tuple(p for p in rows.predicates if p not in on_keys)
    # Dropping the filter must not make any other UDF run on more rows.
    if not on_keys or calls_in(on_keys[:1]) != calls_in([*rows.expressions, *plan.expressions]):
        return plan
    return plan.replace(child=rows.replace(predicates=others))


def _with_udf_results(plan: Plan) -> Plan:
    """`plan` without its filters on UDF results, and with those results as columns, to serve any other filter."""
    if not isinstance(plan, Select):
        return plan
    calling = [predicate for predicate in plan.predicates if predicate.traits & Trait.PYTHON]
    calls = calls_in(calling[:1])
    if not calling or calls_in(plan.expressions) != calls or traits_of(plan.expressions) & Trait.IMMOVABLE:
        return plan
    read = columns_read([*calling, *plan.outputs])
    needed = [column for column in joined_columns(plan.inputs) if column.columns & read]
    return Select(plan.inputs, tuple(p for p in plan.predicates if p not in calling), (*needed, *calls))
