"""The entries that a session holds, within its budget of bytes."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from acorn_db.backends.protocol import Executor
from acorn_db.cache.matching.subsumption import Holds, View
from acorn_db.cache.matching.views import views_of
from acorn_db.cache.predicates.implication import KnownPredicates
from acorn_db.cache.predicates.intervals import Cut
from acorn_db.cache.store.freshness import Versions
from acorn_db.ir.expr import Expr, Trait
from acorn_db.ir.plan import Plan, Scan, Stored, Union

_numbers = itertools.count(1)


@dataclass(eq=False)
class Entry:
    plan: Plan
    """What it holds, in canonical form."""
    table: Plan
    """A temp table or, for a small result that was fetched anyway, that result."""
    rows: int
    bytes: int
    seconds: float
    """What it would cost to compute again."""
    versions: Versions
    pins: Plan | None = None
    """The step of a loop that it stands in for as a whole."""
    stand_in: Plan | None = None
    """What takes the place of that step, or of a frame that the user has cached: the table, with the frame's order."""
    in_order: bool = True
    """Whether its rows are in the order that running `plan` gives them. Not so if they came from a sorted entry."""
    hinted: bool = False
    """Whether its table belongs to a frame that the user has cached. The shelf neither counts nor drops that."""
    number: int = field(default_factory=_numbers.__next__)
    hits: int = 0
    priority: float = 0.0
    views: Sequence[View] = ()
    fetch: Callable[[], int | None] | None = None
    """Set while the rows are only on disk. It makes the table and gives its bytes, or None if it cannot."""

    @property
    def name(self) -> str:
        return self.table.name if isinstance(self.table, Stored) else f"result_{self.number}"

    @property
    def unions(self) -> list[Union]:
        return [source for view in self.views for source in view.block.inputs if isinstance(source, Union)]


class EntryIndex:
    """The views over the same inputs, oldest first, indexed by the ranges that they hold."""

    def __init__(self) -> None:
        self.views: dict[View, Entry] = {}
        self._ranges: dict[Expr, dict[View, tuple[Cut, Cut]]] = defaultdict(dict)

    def add(self, view: View, entry: Entry) -> None:
        self.views[view] = entry
        for column, bounds in view.known.ranges.items():
            self._ranges[column][view] = bounds

    def remove(self, view: View) -> None:
        del self.views[view]
        for column in view.known.ranges:
            del self._ranges[column][view]

    def overlapping(self, asked: KnownPredicates) -> dict[View, Entry]:
        """All but the views in which some column's range lies clear of what is asked for."""
        apart = {
            view
            for column, (least, greatest) in asked.ranges.items()
            for view, (low, high) in self._ranges.get(column, {}).items()
            if high <= least or greatest <= low
        }
        return {view: entry for view, entry in self.views.items() if view not in apart}


class MemoryStore:
    """Evicts by time saved per byte, with the ageing of GreedyDual: what was useful long ago goes in the end."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self.entries: dict[Entry, None] = {}
        self.bytes = 0
        self.pinned: dict[Plan, Entry] = {}
        """By the plan as it is before it is made canonical."""
        self._indexes: dict[tuple[Holds, tuple[Plan, ...]], EntryIndex] = defaultdict(EntryIndex)
        self._scans: Counter[Scan] = Counter()
        self.unions: Counter[Union] = Counter()
        """Those that are an input of some view."""
        self._evicted_priority = 0.0
        self.unlisted: list[str] = []
        """Tables to drop once the running action, which may read them, is over."""

    def over(self, inputs: tuple[Plan, ...], holds: Holds) -> EntryIndex:
        return self._indexes.get((holds, inputs)) or EntryIndex()

    def inputs_among(self, sources: set[Plan]) -> list[tuple[Plan, ...]]:
        """What entries hold rows of, as far as it is made of `sources`."""
        return [
            inputs
            for holds, inputs in self._indexes
            if inputs[0] in sources and holds is Holds.ROWS and sources.issuperset(inputs)
        ]

    @property
    def scans(self) -> Iterable[Scan]:
        return self._scans

    def add(self, entry: Entry) -> None:
        entry.views = [] if entry.plan.traits & Trait.UNREPEATABLE else views_of(entry.plan, entry.table)
        for view in entry.views:
            self._indexes[view.key].add(view, entry)
        if entry.pins is not None:
            self.pinned[entry.pins] = entry
        self._scans.update(entry.plan.scans)
        self.unions.update(entry.unions)
        self.entries[entry] = None
        if not entry.hinted:
            self.bytes += entry.bytes
        self._rank(entry)

    def fetch(self, entry: Entry) -> bool:
        """Make sure that the entry's table is there, or else remove the entry."""
        if entry.fetch is None:
            return True
        size = entry.fetch()
        if size is None:
            self.remove(entry)
            return False
        entry.fetch, entry.bytes, self.bytes = None, size, self.bytes + size
        return True

    def used(self, entry: Entry) -> None:
        entry.hits += 1
        self._rank(entry)

    def _rank(self, entry: Entry) -> None:
        entry.priority = self._evicted_priority + (1 + entry.hits) * entry.seconds / max(entry.bytes, 1)

    def remove(self, entry: Entry) -> None:
        del self.entries[entry]
        if not entry.hinted:
            self.bytes -= entry.bytes
        for view in entry.views:
            self._indexes[view.key].remove(view)
            if not self._indexes[view.key].views:
                del self._indexes[view.key]
        if entry.pins is not None:
            del self.pinned[entry.pins]
        self._scans -= Counter(entry.plan.scans)
        self.unions -= Counter(entry.unions)
        if entry.fetch is None and not entry.hinted:
            self.discard(entry.table)

    def discard(self, table: Plan) -> None:
        if isinstance(table, Stored):
            self.unlisted.append(table.name)

    def evict(self, budget: int) -> None:
        if self.bytes > budget:
            evictable = [entry for entry in self.entries if not entry.hinted]
            for entry in sorted(evictable, key=lambda entry: (entry.bytes <= budget, entry.priority)):
                if self.bytes <= budget:
                    break
                if entry.bytes <= budget:
                    self._evicted_priority = max(self._evicted_priority, entry.priority)
                self.remove(entry)
        while self.unlisted:
            self._executor.drop(self.unlisted.pop())
