"""Finds the entries that can give the rows of one operator."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

from acorn_db.cache.matching.incremental import MAX_HEIGHT, growing_scans
from acorn_db.cache.matching.multi_entry import MAX_PIECES, coverings, parts_of_scan
from acorn_db.cache.matching.normal_form import block_of, grouping_of
from acorn_db.cache.matching.rollup import partial_measures, regroup
from acorn_db.cache.matching.subsumption import Holds, Miss, Request, View, pairings, subsume
from acorn_db.cache.matching.unions import over_known_unions
from acorn_db.cache.matching.views import groups_view
from acorn_db.cache.predicates.implication import Implied
from acorn_db.cache.store.freshness import CurrentVersions
from acorn_db.cache.store.memory import Entry, EntryIndex, MemoryStore
from acorn_db.ir.expr import Trait, columns_read, traits_of
from acorn_db.ir.plan import Aggregate, Limit, Plan, Scan, Select, Union, replace_operators
from acorn_db.optimizer.canonicalize import canonical
from acorn_db.sources.source import source_of

MAX_PROOFS = 4
"""How many entries Z3 is asked about for one block."""
MAX_MISSES = 3
"""How many near misses are recorded for one block."""
MAX_COVERINGS = 3
"""How many attempts are made to cover a block with several views. Each leaves out the views that failed before."""
SECONDS_PER_VALUE = 1e-9
"""Roughly what reading one stored value costs."""
MIN_SECONDS_FOR_PROOF = 0.005
"""With `admission=auto`, Z3 is asked only about entries that took longer than this to compute."""


class Order(enum.Enum):
    """The order in which the rows of a match must come."""

    ANY = "any"
    USUAL = "not sorted by another query, as users expect the order of their files"
    EXACT = "the plan's own, as values depend on it"


@dataclass(frozen=True)
class CacheMatch:
    """A plan over entries' tables that gives the rows of `asked`."""

    asked: Plan
    plan: Plan
    entries: tuple[Entry, ...]
    kind: str
    """The kind of hit that users see, such as "roll-up"."""
    reads_new_files: bool = False
    """Whether `plan` also scans files that the entries do not cover."""
    in_order: bool = False
    """Whether the rows are known to come in the order that `asked` gives them."""


@dataclass(frozen=True)
class NearMiss:
    """An entry that was considered for a block, and why it could not serve it."""

    entry: Entry
    view: View | None
    miss: Miss


Matcher = Callable[[Select, Request, View], Plan | Miss]
"""Gives the plan that matches a block from a view, or the reason why there is none."""


class Lookup:
    """Searches the cache for one query, and records the near misses.

    If `cost_based`, it passes over a match that costs more than it saves. If `dry`, it loads no rows from disk.
    """

    def __init__(self, memory: MemoryStore, versions: CurrentVersions, *, cost_based: bool, dry: bool) -> None:
        self._memory = memory
        self._versions = versions
        self._cost_based = cost_based
        self._dry = dry
        self._parts: dict[Scan, list[Scan]] = {}
        self.near_misses: list[NearMiss] = []

    def find(self, plan: Plan, order: Order) -> CacheMatch | None:
        """A match for `plan`, or None. It tries one entry, then several ranges, then entries over some of the files."""
        if not self._memory.entries or plan.traits & Trait.UNREPEATABLE:
            return None
        if found := self._from_one_entry(plan, order):
            return found
        # The row numbers of different entries cannot be compared.
        if order is Order.EXACT or plan.traits & (Trait.CORRELATED | Trait.NUMBERED):
            return None
        if order is Order.ANY and (found := self._from_ranges(plan)):
            return found
        return self._from_file_sets(plan, order)

    def is_fresh(self, entry: Entry) -> bool:
        """Whether `entry` is still held and its files are unchanged. A stale entry is removed."""
        if entry not in self._memory.entries:
            return False
        if (changed := self._versions.changed_since(entry.versions)) is not None:
            self._memory.remove(entry)
            self.near_misses.append(NearMiss(entry, None, Miss(f"the {changed.kind} {{}} has changed", changed.name)))
        return changed is None

    def _is_usable(self, entry: Entry) -> bool:
        """Whether `entry` can be read now. This loads its rows if they are only on disk."""
        if not self.is_fresh(entry):
            return False
        return self._dry or self._memory.fetch(entry)

    def _from_one_entry(self, plan: Plan, order: Order) -> CacheMatch | None:
        """Match `plan` with a single entry: its rows, or else its groups or the first rows of its limit."""
        block = block_of(plan)
        if found := self._first_match(block, Holds.ROWS, subsume, order):
            rows, view, entry = found
            if view.derived:
                kind = view.derived
            elif rows.expressions == view.rows.columns:
                kind = "equal"
            else:
                kind = "narrower"
            may_be_permuted = order is Order.ANY and any(isinstance(source, Union) for source in block.inputs)
            in_order = view.keeps_order and entry.in_order and not may_be_permuted
            return CacheMatch(plan, rows, (entry,), kind, in_order=in_order)
        match block.inputs:
            case (Aggregate() as aggregate,):
                return self._from_groups(plan, block, aggregate)
            case (Limit() as limit,):
                return self._from_prefix(plan, block, limit)
        return None

    def _first_match(
        self, block: Select, holds: Holds, matcher: Matcher, order: Order = Order.ANY
    ) -> tuple[Plan, View, Entry] | None:
        """The first usable view that `matcher` accepts for `block`, or for a variant of it over a stored union."""
        forms = chain([block], over_known_unions(block, self._memory.unions, order is Order.ANY))
        for form in forms:
            if found := self._first_match_over_inputs(form, holds, matcher, order):
                return found
        return None

    def _first_match_over_inputs(
        self, block: Select, holds: Holds, matcher: Matcher, order: Order
    ) -> tuple[Plan, View, Entry] | None:
        """The first usable view that `matcher` accepts, among those with exactly the inputs of `block`."""
        index = self._memory.over(block.inputs, holds)
        if not index.views:
            return None
        misses: list[NearMiss] = []
        for pairing in pairings(block):
            request = Request(pairing.predicates)
            for view, entry in self._candidates(pairing, request, index):
                found = matcher(pairing, request, view)
                if not isinstance(found, Miss) and (objection := self._objection(pairing, view, entry, order)):
                    found = objection
                if isinstance(found, Miss):
                    misses.append(NearMiss(entry, view, found))
                elif self._is_usable(entry):
                    return found, view, entry
        self.near_misses += misses[:MAX_MISSES]
        return None

    def _candidates(self, block: Select, request: Request, index: EntryIndex) -> Iterator[tuple[View, Entry]]:
        """The views to try, in order.

        First come those that intervals accept, smallest first. Then come the newest few that need Z3. Last come a few
        that cannot match, so that the miss can be explained.
        """
        accepted: list[tuple[View, Entry]] = []
        undecided: list[tuple[View, Entry]] = []
        rejected: list[tuple[View, Entry]] = []
        needed = columns_read(block.outputs)
        for view, entry in index.overlapping(request.known).items():
            if needed & ~view.columns or request.reaches_beyond(view):
                rejected.append((view, entry))
            elif (implied := request.within(view)) is Implied.YES:
                accepted.append((view, entry))
            elif implied is Implied.ASK_SOLVER:
                undecided.append((view, entry))
            else:
                rejected.append((view, entry))
        yield from sorted(accepted, key=lambda candidate: (candidate[1].rows, candidate[1].bytes))
        if self._cost_based:
            undecided = [(view, entry) for view, entry in undecided if entry.seconds > MIN_SECONDS_FOR_PROOF]
        yield from islice(reversed(undecided), MAX_PROOFS)
        nearest = islice(reversed(rejected if rejected else index.views.items()), MAX_MISSES)
        yield from [(view, entry) for view, entry in nearest if request.within(view) is not Implied.ASK_SOLVER]

    def _objection(self, block: Select, view: View, entry: Entry, order: Order) -> Miss | None:
        """Why a view that has the right rows should not be read after all, or None."""
        if order is not Order.ANY and not view.keeps_order:
            return Miss("it is sorted, and the order of the rows shows here")
        if order is Order.EXACT and not entry.in_order:
            return Miss("its rows are in another order, and values depend on it here")
        seconds_to_read = entry.rows * len(block.outputs) * SECONDS_PER_VALUE
        if self._cost_based and not entry.hinted and seconds_to_read > entry.seconds:
            return Miss("reading it would cost more than computing the rows again")
        return None

    def _from_groups(self, plan: Plan, block: Select, aggregate: Aggregate) -> CacheMatch | None:
        """Match an aggregate by rolling up stored groups."""
        if found := self._first_match(grouping_of(aggregate), Holds.GROUPS, _rollup_matcher(aggregate)):
            groups, _, entry = found
            return CacheMatch(plan, block.replace(inputs=(groups,)), (entry,), "roll-up")
        return None

    def _from_prefix(self, plan: Plan, block: Select, limit: Limit) -> CacheMatch | None:
        """Match a limit with a stored limit that kept at least as many rows."""
        request = Request(block.predicates)
        for view, entry in list(self._memory.over(limit.inputs, Holds.PREFIX).views.items()):
            (stored,) = view.block.inputs
            assert isinstance(stored, Limit)
            has_all = stored.count is None or entry.rows < stored.count
            found: Plan | Miss = Miss("it holds only the first {} rows", stored.count)
            if has_all or (limit.count is not None and limit.count + limit.offset <= entry.rows):
                found = subsume(block, request, replace(view, rows=limit.replace(child=view.rows)))
            if isinstance(found, Miss):
                self.near_misses.append(NearMiss(entry, view, found))
            elif self._is_usable(entry):
                return CacheMatch(plan, found, (entry,), "top-k", in_order=True)
        return None

    def _from_ranges(self, plan: Plan) -> CacheMatch | None:
        """Match `plan` with several entries that each hold a part of its rows, or of its groups."""
        block = block_of(plan)
        if found := self._union_of_views(block, Holds.ROWS, subsume):
            return CacheMatch(plan, *found, "ranges")
        if isinstance(plan, Aggregate) and (partial := _partial_aggregate(plan)):
            grouping = _grouping(partial)
            if found := self._union_of_views(grouping, Holds.GROUPS, _rollup_matcher(partial)):
                pieces, entries = found
                combined = _regrouped(plan, partial, pieces)
                if not isinstance(combined, Miss):
                    return CacheMatch(plan, combined, entries, "ranges")
        return None

    def _union_of_views(self, block: Select, holds: Holds, matcher: Matcher) -> tuple[Plan, tuple[Entry, ...]] | None:
        """A union of disjoint parts of several views that gives `block`, and the entries that it reads."""
        index = self._memory.over(block.inputs, holds)
        if len(index.views) < 2:
            return None
        request, needed = Request(block.predicates), columns_read(block.outputs)
        stored = index.overlapping(request.known)
        recent = [view for view in reversed(stored) if not needed & ~view.columns]
        for _ in range(MAX_COVERINGS):
            failed = set()
            for pieces in coverings(request, recent[: 4 * MAX_PIECES]):
                entries = tuple(dict.fromkeys(stored[view] for view, _ in pieces))
                found = [(view, matcher(block, part, view)) for view, part in pieces]
                plans = [plan for _, plan in found if not isinstance(plan, Miss)]
                if len(plans) == len(pieces) and all(map(self._is_usable, entries)):
                    return Union(tuple(plans)), entries
                failed |= {view for view, plan in found if isinstance(plan, Miss)}
            if not failed:
                break
            recent = [view for view in recent if view not in failed]
        return None

    def _from_file_sets(self, plan: Plan, order: Order) -> CacheMatch | None:
        """Match `plan` with entries that hold its rows, or its groups, for some of its files. The others are read."""
        rows = plan.child if isinstance(plan, Aggregate) else plan
        if traits_of(plan.expressions) & (Trait.IMMOVABLE | Trait.SUBQUERY) or rows.height > MAX_HEIGHT:
            return None
        parts = {scan: some for scan in rows.scans if (some := self._parts_of(scan))}
        if not parts:
            return None
        for scan in growing_scans(rows):
            if scan in parts and (found := self._from_parts_of_scan(plan, rows, scan, parts[scan], order)):
                return found
        return None

    def _parts_of(self, scan: Scan) -> list[Scan]:
        """The scans under entries that read a proper subset of what `scan` reads."""
        if scan not in self._parts:
            self._parts[scan] = parts_of_scan(scan, self._memory.scans)
        return self._parts[scan]

    def _from_parts_of_scan(
        self, plan: Plan, rows: Plan, scan: Scan, parts: list[Scan], order: Order
    ) -> CacheMatch | None:
        """Match `plan` with entries over `parts` of `scan`. `rows` is the plan, or its input if it is an aggregate."""
        whole = _partial_aggregate(plan) if isinstance(plan, Aggregate) else plan
        if whole is None:
            return None

        def over(files: Scan) -> Plan:
            changed = replace_operators(rows, lambda operator: files if operator is scan else None)
            return canonical(changed if whole is rows else whole.replace(child=changed))

        rest, matches = source_of(scan), []
        for part in parts[:MAX_PIECES]:
            if rest.contains(source_of(part)) and (found := self._from_one_entry(over(part), order)):
                rest = rest.added_since(source_of(part))
                matches.append(found)
        if not matches:
            return None
        branches = [found.plan for found in matches]
        if rest.parts:
            branches.append(over(scan.replace(source=rest)))
        pieces: Plan = Union(tuple(branches))
        combined = _regrouped(plan, whole, pieces) if isinstance(plan, Aggregate) else pieces
        entries = tuple(entry for found in matches for entry in found.entries)
        if isinstance(combined, Miss):
            return None
        return CacheMatch(plan, combined, entries, "file sets", reads_new_files=bool(rest.parts))


def _rollup_matcher(aggregate: Aggregate) -> Matcher:
    return lambda block, request, view: regroup(block, len(aggregate.keys), aggregate.sets, request, view)


def _grouping(aggregate: Aggregate) -> Select:
    """The block of the rows that `aggregate` groups, with its keys and measures as outputs.

    Unlike `grouping_of`, it takes an operator of a plan, and not an input of a block.
    """
    return block_of(Select((aggregate.child,), (), aggregate.expressions))


def _partial_aggregate(aggregate: Aggregate) -> Aggregate | None:
    """The aggregate to compute on each part of the rows so that `aggregate` can be merged from them, if any."""
    parts = [partial_measures(measure) for measure in aggregate.measures]
    measures = dict.fromkeys(measure for some in parts for measure in some or ())
    return None if None in parts else Aggregate(aggregate.child, aggregate.keys, tuple(measures))


def _regrouped(asked: Aggregate, partial: Plan, pieces: Plan) -> Plan | Miss:
    """Merge `asked` from `pieces`, a union of results of `partial` in which a group may have several rows."""
    assert isinstance(partial, Aggregate)
    view = groups_view(partial, partial.columns, pieces)
    grouping = grouping_of(asked)
    return regroup(
        grouping, len(asked.keys), asked.sets, Request(grouping.predicates), replace(view, one_row_each=False)
    )
