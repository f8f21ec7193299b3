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
from acorn_db.cache.store.freshness import CurrentVersions
from acorn_db.cache.store.memory import Entry, EntryIndex, MemoryStore
from acorn_db.ir.expr import Trait, columns_read, traits_of
from acorn_db.ir.plan import Aggregate, Limit, Plan, Scan, Select, Union, replace_operators
from acorn_db.optimizer.canonicalize import canonical
from acorn_db.sources.source import source_of

MAX_PROOFS = 4
"""How many entries Z3 is asked about for one block."""
MAX_MISSES = 3
MAX_COVERINGS = 3
"""How often ranges are chosen, each time without the views that lacked something."""
SECONDS_PER_VALUE = 1e-9
"""Roughly what reading one stored value costs."""
WORTH_A_PROOF = 0.005


class Order(enum.Enum):
    """In which order the rows of an answer must come."""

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
    reads_new_files: bool = False
    in_order: bool = False
    """Whether the rows are known to come in the order that `asked` gives them."""


@dataclass(frozen=True)
class NearMiss:
    entry: Entry
    view: View | None
    miss: Miss


Match = Callable[[Select, Request, View], Plan | Miss]


class Lookup:
    def __init__(self, memory: MemoryStore, versions: CurrentVersions, *, cost_based: bool, dry: bool) -> None:
        """A thrifty look-up passes over a match that costs more than it saves."""
        self._memory = memory
        self._versions = versions
        self._cost_based = cost_based
        self._dry = dry
        self._parts: dict[Scan, list[Scan]] = {}
        self.near_misses: list[NearMiss] = []

    def answer(self, plan: Plan, order: Order) -> CacheMatch | None:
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
        if entry not in self._memory.entries:
            return False
        if (changed := self._versions.changed_since(entry.versions)) is not None:
            self._memory.remove(entry)
            self.near_misses.append(NearMiss(entry, None, Miss(f"the {changed.kind} {{}} has changed", changed.name)))
        return changed is None

    def _is_usable(self, entry: Entry) -> bool:
        return self.is_fresh(entry) and (self._dry or self._memory.fetch(entry))

    def _from_one_entry(self, plan: Plan, order: Order) -> CacheMatch | None:
        block = block_of(plan)
        if found := self._first(block, Holds.ROWS, subsume, order):
            rows, view, entry = found
            equal = rows.expressions == view.rows.columns
            may_be_permuted = order is Order.ANY and any(isinstance(source, Union) for source in block.inputs)
            in_order = view.keeps_order and entry.in_order and not may_be_permuted
            kind = view.derived or ("equal" if equal else "narrower")
            return CacheMatch(plan, rows, (entry,), kind, in_order=in_order)
        match block.inputs:
            case (Aggregate() as aggregate,):
                return self._from_groups(plan, block, aggregate)
            case (Limit() as limit,):
                return self._from_prefix(plan, block, limit)
        return None

    def _first(
        self, block: Select, holds: Holds, match: Match, order: Order = Order.ANY
    ) -> tuple[Plan, View, Entry] | None:
        forms = chain([block], over_known_unions(block, self._memory.unions, order is Order.ANY))
        return next(filter(None, (self._first_over(form, holds, match, order) for form in forms)), None)

    def _first_over(self, block: Select, holds: Holds, match: Match, order: Order) -> tuple[Plan, View, Entry] | None:
        index = self._memory.over(block.inputs, holds)
        misses: list[NearMiss] = []
        for pairing in pairings(block) if index.views else ():
            request = Request(pairing.predicates)
            for view, entry in self._candidates(pairing, request, index):
                found = match(pairing, request, view)
                if not isinstance(found, Miss):
                    found = self._objection(pairing, view, entry, order) or found
                if isinstance(found, Miss):
                    misses.append(NearMiss(entry, view, found))
                elif self._is_usable(entry):
                    return found, view, entry
        self.near_misses += misses[:MAX_MISSES]
        return None

    def _candidates(self, block: Select, request: Request, index: EntryIndex) -> Iterator[tuple[View, Entry]]:
        """Those that intervals accept, smallest first; then a few for Z3; then a few to explain the miss."""
        sorted_by: dict[bool | None, list[tuple[View, Entry]]] = {True: [], None: [], False: []}
        needed = columns_read(block.outputs)
        for view, entry in index.overlapping(request.facts).items():
            hopeless = needed & ~view.columns or request.reaches_beyond(view)
            sorted_by[False if hopeless else request.within(view)].append((view, entry))
        yield from sorted(sorted_by[True], key=lambda candidate: (candidate[1].rows, candidate[1].bytes))
        worth_proving = [pair for pair in sorted_by[None] if not self._cost_based or pair[1].seconds > WORTH_A_PROOF]
        yield from worth_proving[: -MAX_PROOFS - 1 : -1]
        refuted = islice(reversed(sorted_by[False] or index.views.items()), MAX_MISSES)
        yield from [pair for pair in refuted if request.within(pair[0]) is not None]

    def _objection(self, block: Select, view: View, entry: Entry, order: Order) -> Miss | None:
        if order is not Order.ANY and not view.keeps_order:
            return Miss("it is sorted, and the order of the rows shows here")
        if order is Order.EXACT and not entry.in_order:
            return Miss("its rows are in another order, and values depend on it here")
        if (
            self._cost_based
            and not entry.hinted
            and entry.rows * len(block.outputs) * SECONDS_PER_VALUE > entry.seconds
        ):
            return Miss("reading it would cost more than computing the rows again")
        return None

    def _from_groups(self, plan: Plan, block: Select, aggregate: Aggregate) -> CacheMatch | None:
        if found := self._first(grouping_of(aggregate), Holds.GROUPS, _regrouping(aggregate)):
            return CacheMatch(plan, block.replace(inputs=(found[0],)), (found[2],), "roll-up")
        return None

    def _from_prefix(self, plan: Plan, block: Select, limit: Limit) -> CacheMatch | None:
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
        block = block_of(plan)
        if found := self._in_pieces(block, Holds.ROWS, subsume):
            return CacheMatch(plan, *found, "ranges")
        if isinstance(plan, Aggregate) and (partial := _partial(plan)):
            grouping = _grouping(partial)
            if found := self._in_pieces(grouping, Holds.GROUPS, _regrouping(partial)):
                combined = _regrouped(plan, partial, found[0])
                return None if isinstance(combined, Miss) else CacheMatch(plan, combined, found[1], "ranges")
        return None

    def _in_pieces(self, block: Select, holds: Holds, match: Match) -> tuple[Plan, tuple[Entry, ...]] | None:
        index = self._memory.over(block.inputs, holds)
        if len(index.views) < 2:
            return None
        request, needed = Request(block.predicates), columns_read(block.outputs)
        stored = index.overlapping(request.facts)
        recent = [view for view in reversed(stored) if not needed & ~view.columns]
        for _ in range(MAX_COVERINGS):
            unfit = set()
            for pieces in coverings(request, recent[: 4 * MAX_PIECES]):
                entries = tuple(dict.fromkeys(stored[view] for view, _ in pieces))
                found = [(view, match(block, part, view)) for view, part in pieces]
                plans = [plan for _, plan in found if not isinstance(plan, Miss)]
                if len(plans) == len(pieces) and all(map(self._is_usable, entries)):
                    return Union(tuple(plans)), entries
                unfit |= {view for view, plan in found if isinstance(plan, Miss)}
            if not unfit:
                break
            recent = [view for view in recent if view not in unfit]
        return None

    def _from_file_sets(self, plan: Plan, order: Order) -> CacheMatch | None:
        """Entries give the rows, or the groups, of some of the files, and the other files are read."""
        rows = plan.child if isinstance(plan, Aggregate) else plan
        if traits_of(plan.expressions) & (Trait.IMMOVABLE | Trait.SUBQUERY) or rows.height > MAX_HEIGHT:
            return None
        parts = {scan: some for scan in rows.scans if (some := self._parts_of(scan))}
        for scan in growing_scans(rows) if parts else ():
            if scan in parts and (found := self._split(plan, rows, scan, parts[scan], order)):
                return found
        return None

    def _parts_of(self, scan: Scan) -> list[Scan]:
        if scan not in self._parts:
            self._parts[scan] = parts_of_scan(scan, self._memory.scans)
        return self._parts[scan]

    def _split(self, plan: Plan, rows: Plan, scan: Scan, parts: list[Scan], order: Order) -> CacheMatch | None:
        whole = _partial(plan) if isinstance(plan, Aggregate) else plan
        if whole is None:
            return None

        def over(files: Scan) -> Plan:
            changed = replace_operators(rows, lambda operator: files if operator is scan else None)
            return canonical(changed if whole is rows else whole.replace(child=changed))

        rest, answers = source_of(scan), []
        for part in parts[:MAX_PIECES]:
            if rest.contains(source_of(part)) and (found := self._from_one_entry(over(part), order)):
                rest = rest.added_since(source_of(part))
                answers.append(found)
        if not answers:
            return None
        pieces: Plan = Union(
            (*(found.plan for found in answers), *([over(scan.replace(source=rest))] if rest.parts else []))
        )
        combined = _regrouped(plan, whole, pieces) if isinstance(plan, Aggregate) else pieces
        entries = tuple(entry for found in answers for entry in found.entries)
        if isinstance(combined, Miss):
            return None
        return CacheMatch(plan, combined, entries, "file sets", reads_new_files=bool(rest.parts))


def _regrouping(aggregate: Aggregate) -> Match:
    return lambda block, request, view: regroup(block, len(aggregate.keys), aggregate.sets, request, view)


def _grouping(aggregate: Aggregate) -> Select:
    """The block of the rows that an aggregate of a plan groups, with its keys and measures as outputs."""
    return block_of(Select((aggregate.child,), (), aggregate.expressions))


def _partial(aggregate: Aggregate) -> Aggregate | None:
    """What pieces of the rows must each give for `aggregate` to be put together from them."""
    parts = [partial_measures(measure) for measure in aggregate.measures]
    measures = dict.fromkeys(measure for some in parts for measure in some or ())
    return None if None in parts else Aggregate(aggregate.child, aggregate.keys, tuple(measures))


def _regrouped(asked: Aggregate, partial: Plan, pieces: Plan) -> Plan | Miss:
    """`asked` from `pieces`, in which a group of `partial` may have several rows."""
    assert isinstance(partial, Aggregate)
    view = groups_view(partial, partial.columns, pieces)
    grouping = grouping_of(asked)
    return regroup(
        grouping, len(asked.keys), asked.sets, Request(grouping.predicates), replace(view, one_row_each=False)
    )
