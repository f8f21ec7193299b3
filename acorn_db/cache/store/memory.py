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
    """A stored result."""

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
    """The step of a loop that it replaces, if it was stored for one."""
    stand_in: Plan | None = None
    """The plan that replaces that step, or a frame that the user has cached: the table, in the frame's order."""
    in_order: bool = True
    """Whether its rows are in the order that running `plan` gives them. Not so if they came from a sorted entry."""
    hinted: bool = False
    """Whether its table belongs to a frame that the user has cached. The store neither counts nor drops it."""
    number: int = field(default_factory=_numbers.__next__)
    hits: int = 0
    priority: float = 0.0
    """The entries with the lowest are evicted first."""
    views: Sequence[View] = ()
    fetch: Callable[[], int | None] | None = None
    """Set while the rows are only on disk. It loads the table and returns its size, or None if that fails."""

    @property
    def name(self) -> str:
        """The name that users see in hits and in reports."""
        return self.table.name if isinstance(self.table, Stored) else f"result_{self.number}"

    @property
    def unions(self) -> list[Union]:
        """The unions among the inputs of its views."""
        return [source for view in self.views for source in view.block.inputs if isinstance(source, Union)]


class EntryIndex:
    """The views over the same inputs, oldest first, indexed by the ranges that they hold."""

    def __init__(self) -> None:
        self.views: dict[View, Entry] = {}
        self._ranges: dict[Expr, dict[View, tuple[Cut, Cut]]] = defaultdict(dict)

    def add(self, view: View, entry: Entry) -> None:
        """Index `view`, which reads `entry`."""
        self.views[view] = entry
        for column, bounds in view.known.ranges.items():
            self._ranges[column][view] = bounds

    def remove(self, view: View) -> None:
        """Remove `view` from the index."""
        del self.views[view]
        for column in view.known.ranges:
            del self._ranges[column][view]

    def overlapping(self, asked: KnownPredicates) -> dict[View, Entry]:
        """The views that may hold requested rows: those with no column whose range is disjoint from the request's."""
        disjoint = {
            view
            for column, (least, greatest) in asked.ranges.items()
            for view, (low, high) in self._ranges.get(column, {}).items()
            if high <= least or greatest <= low
        }
        return {view: entry for view, entry in self.views.items() if view not in disjoint}


class MemoryStore:
    """A session's entries, indexed for lookup.

    Eviction goes by the time saved per byte. Entries age as in GreedyDual, so one that was useful long ago is evicted
    in the end.
    """

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self.entries: dict[Entry, None] = {}
        self.bytes = 0
        self.pinned: dict[Plan, Entry] = {}
        """The entries for steps of loops, by the frame as it is before it is made canonical."""
        self._indexes: dict[tuple[Holds, tuple[Plan, ...]], EntryIndex] = defaultdict(EntryIndex)
        self._scans: Counter[Scan] = Counter()
        self.unions: Counter[Union] = Counter()
        """The unions that are an input of some view."""
        self._evicted_priority = 0.0
        self.pending_drops: list[str] = []
        """Tables to drop once the running action, which may read them, is over."""

    def over(self, inputs: tuple[Plan, ...], holds: Holds) -> EntryIndex:
        """The views that hold this kind of rows over exactly these inputs."""
        return self._indexes.get((holds, inputs)) or EntryIndex()

    def inputs_among(self, sources: set[Plan]) -> list[tuple[Plan, ...]]:
        """The inputs of each view of rows, for the views all of whose inputs are among `sources`."""
        return [
            inputs
            for holds, inputs in self._indexes
            if inputs[0] in sources and holds is Holds.ROWS and sources.issuperset(inputs)
        ]

    @property
    def scans(self) -> Iterable[Scan]:
        """The scans that some entry was computed from."""
        return self._scans

    def add(self, entry: Entry) -> None:
        """Add `entry`, and index its views."""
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
        self._update_priority(entry)

    def fetch(self, entry: Entry) -> bool:
        """Load the entry's table if it is only on disk. If that fails, remove the entry and return False."""
        if entry.fetch is None:
            return True
        size = entry.fetch()
        if size is None:
            self.remove(entry)
            return False
        entry.fetch = None
        entry.bytes = size
        self.bytes += size
        return True

    def used(self, entry: Entry) -> None:
        """Count a hit, which raises the entry's priority."""
        entry.hits += 1
        self._update_priority(entry)

    def _update_priority(self, entry: Entry) -> None:
        entry.priority = self._evicted_priority + (1 + entry.hits) * entry.seconds / max(entry.bytes, 1)

    def remove(self, entry: Entry) -> None:
        """Remove `entry`. Its table is dropped at the next `evict`, unless it belongs to a snapshot."""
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
        """Have `table` dropped at the next `evict`."""
        if isinstance(table, Stored):
            self.pending_drops.append(table.name)

    def evict(self, budget: int) -> None:
        """Remove entries until they fit within `budget`, then drop the tables of all that were removed."""
        if self.bytes > budget:
            evictable = [entry for entry in self.entries if not entry.hinted]
            # An entry that exceeds the budget by itself goes first, and does not age the others.
            for entry in sorted(evictable, key=lambda entry: (entry.bytes <= budget, entry.priority)):
                if self.bytes <= budget:
                    break
                if entry.bytes <= budget:
                    self._evicted_priority = max(self._evicted_priority, entry.priority)
                self.remove(entry)
        while self.pending_drops:
            self._executor.drop(self.pending_drops.pop())
