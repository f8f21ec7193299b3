"""One action's dealings with the cache, in the order that the engine calls them."""

from __future__ import annotations

from collections.abc import Callable, MutableMapping, Sequence
from typing import TYPE_CHECKING

from acorn_db.cache.manager import CacheManager
from acorn_db.cache.matching.lookup import CacheMatch
from acorn_db.cache.policy.admission import SMALL_RESULT_BYTES
from acorn_db.cache.rewrite import rewritten
from acorn_db.cache.store.freshness import parts_of, settle, still_hold
from acorn_db.cache.store.memory import Entry
from acorn_db.cache.store.snapshots import Snapshot
from acorn_db.cache.usage import HINT, LOOP_STEP, CacheSettings, CacheUsage, seconds_saved
from acorn_db.ir.expr import Trait
from acorn_db.ir.plan import Checkpoint, Plan, Scan, is_tiny, values_like
from acorn_db.ir.walk import postorder
from acorn_db.optimizer.row_order import Storable
from acorn_db.optimizer.rules.used_fields import judges_records
from acorn_db.sources.files.file_index import latest

if TYPE_CHECKING:
    import pyarrow as pa

WORTH_REMEMBERING = 0.003
"""Seconds. Reading a kept result takes a statement too."""
QUICK_BYTES = 1 << 20
"""Files this small are read in about the time of the statement that would work out a filter's constants."""


class QueryCache:
    def __init__(self, cache: CacheManager, settings: CacheSettings) -> None:
        self._cache = cache
        self._settings = settings
        self._usage = CacheUsage(cache, settings)
        self._may_keep = False
        self._reads_only_entries = False
        self.matches = self._usage.matches
        self.made = self._usage.made
        self.near_misses = self._usage.lookup.near_misses
        self._result: Entry | None = None
        cache.use_folder(None if settings.admission == "never" else settings.folder)
        if cache.disk:
            cache.disk.look()

    def replace_materialized(self, plan: Plan, prepare: Callable[[Plan], Storable]) -> Plan:
        """`plan` over the latest lists of files, with tables in place of checkpoints, snapshots and steps of loops.

        Nothing below those is planned again, so a loop's hundredth round costs what its fifth did.
        """
        snapshots = self._cache.snapshots
        snapshots.catch_up()
        snapshots.follow(plan.scans)
        resolved: MutableMapping[Plan, Plan | None] = {} if self._settings.dry else snapshots.resolved
        done: dict[Plan, Plan] = {}

        def children_to_visit(frame: Plan) -> Sequence[Plan]:
            if frame in resolved:
                done[frame] = resolved[frame] or frame
                return ()
            if (table := self._table_of(frame)) is not None:
                done[frame] = table
                return ()
            snapshot = snapshots.of(frame)
            # Another read of the same paths gets the rows of the read that was cached.
            return frame.children if snapshot is None or snapshot.frame is frame else (snapshot.frame,)

        def replaced(frame: Plan) -> Plan:
            snapshot = snapshots.of(frame)
            if snapshot is not None and snapshot.frame is not frame:
                return done[snapshot.frame]
            rest = latest(frame) if isinstance(frame, Scan) else frame.with_children(done.__getitem__)
            if self._settings.dry:
                return rest.inputs[0] if isinstance(frame, Checkpoint) else rest
            if isinstance(frame, Checkpoint):
                rest = self._freeze(frame, prepare(self._with_steps(rest.inputs[0], prepare)))
            if snapshot is not None and not frame.traits & Trait.CORRELATED:
                rest = self._take(snapshot, prepare(self._with_steps(rest, prepare)))
            return rest

        for frame in postorder([plan], children_to_visit):
            if frame not in done:
                done[frame] = replaced(frame)
            resolved[frame] = None if done[frame] is frame else done[frame]
        return self._with_steps(done[plan], prepare, may_pin=True)

    def _with_steps(self, plan: Plan, prepare: Callable[[Plan], Storable], *, may_pin: bool = False) -> Plan:
        """`plan` with tables in place of the steps of loops. It also notes which snapshots are read."""
        cache, settings = self._cache, self._settings
        may_pin = may_pin and settings.admission != "never" and not settings.dry
        steps = cache.loops.worth_keeping(plan, cache.memory.pinned) if may_pin else ()
        if not (steps or cache.memory.pinned or cache.snapshots.entries):
            return plan
        done: dict[Plan, Plan] = {}

        def children_to_visit(frame: Plan) -> Sequence[Plan]:
            if (table := self._read_whole(frame)) is None:
                return frame.children
            done[frame] = table
            return ()

        for frame in postorder([plan], children_to_visit):
            if frame not in done:
                done[frame] = rest = frame.with_children(done.__getitem__)
                # A later sort drops the sort of a frame, which it could not do to a table.
                if frame in steps and frame not in cache.too_large and not frame.ordered and not judges_records(rest):
                    done[frame] = self._pin(frame, prepare(rest)) or rest
        return done[plan]

    def rewrite(self, plan: Plan) -> Plan:
        """A canonical plan, reading entries where it can. Parts that are worth keeping are computed and stored now."""
        settings, always = self._settings, self._settings.admission == "always"
        if not always and is_tiny(plan):
            return plan
        if settings.admission != "never" and not settings.dry:
            self._may_keep = settle(self._usage.versions.of(plan.scans), wait=always or bool(self._cache.disk))
        plan = self._with_constants(plan)
        self._look_at_files(plan)
        # What a loop or a hint has just stored is what the program will come back to.
        ready = rewritten(plan, self._usage, keeping=self._may_keep and (always or not self._usage.made))
        self._reads_only_entries = not ready.scans and not ready.traits & Trait.PYTHON
        return ready

    def keep_result(self, plan: Plan, rows: pa.Table, seconds: float) -> None:
        """A small result is in memory already, so keeping it costs nothing."""
        if self._settings.admission != "auto" or not self._may_keep or plan.traits & Trait.UNCACHEABLE:
            return
        if rows.nbytes > SMALL_RESULT_BYTES or (self._reads_only_entries and seconds < WORTH_REMEMBERING):
            return
        plan, versions = self._with_constants(plan), self._usage.versions.of(plan.scans)
        if not self._usage.holds(plan) and still_hold(versions):
            cost = seconds + seconds_saved(self.matches)
            self._result = Entry(plan, values_like(plan, rows), rows.num_rows, rows.nbytes, cost, versions)
            # Nothing asks the engine to keep the order of a result that has no sort.
            self._result.in_order = plan.ordered
            self._cache.memory.add(self._result)

    def keep_on_disk(self, seconds: float) -> None:
        """After an action that ended well."""
        cache, settings = self._cache, self._settings
        if cache.disk is None:
            return
        entries = [entry for entry in self.made if entry in cache.memory.entries]
        entries += [self._result] if self._result and not self._reads_only_entries else []
        cache.disk.keep(entries, None if settings.admission == "always" else seconds, settings.folder_budget)

    def _with_constants(self, plan: Plan) -> Plan:
        admission = self._settings.admission
        if admission == "auto" and not plan.traits & Trait.PYTHON:
            versions = self._usage.versions.of(plan.scans).values()
            sizes = [None if version is None else version.local_bytes for version in versions]
            if None not in sizes and sum(filter(None, sizes)) < QUICK_BYTES:
                return plan
        return self._cache.constants.folded(plan) if plan.scans and admission != "never" else plan

    def _look_at_files(self, plan: Plan) -> None:
        """Bring in what the disk has of the plan's files. A folder that is listed anew may also have lost some."""
        cache = self._cache
        if listed := [scan for scan in plan.scans if scan not in cache.scans_seen]:
            cache.scans_seen.update(listed)
            parts = set(parts_of(listed))
            for entry in [entry for entry in cache.memory.entries if not parts.isdisjoint(entry.versions)]:
                self._usage.lookup.is_fresh(entry)
        if cache.disk:
            cache.disk.offer(plan, self._usage.versions)

    def finish(self, seconds: float) -> None:
        self._cache.admission.finished(seconds, seconds_saved(self.matches))
        self._cache.memory.evict(self._settings.budget)

    def _table_of(self, frame: Plan) -> Plan | None:
        snapshots = self._cache.snapshots
        if (snapshot := snapshots.of(frame)) is not None:
            return snapshot.entry.stand_in if snapshot.entry else None
        if isinstance(frame, Checkpoint):
            if (table := self._cache.checkpoints.get(frame)) is None:
                snapshots.follow(frame.child.scans)  # they are not among the scans of the plans above it
            return table
        return None

    def _read_whole(self, frame: Plan) -> Plan | None:
        if (entry := self._cache.snapshots.entries.get(frame)) is None:
            entry = None if self._settings.admission == "never" else self._cache.memory.pinned.get(frame)
            if entry is None or not self._usage.lookup.is_fresh(entry):
                return None
        self._usage.read(CacheMatch(entry.plan, entry.table, (entry,), HINT if entry.hinted else LOOP_STEP))
        return entry.table if frame is entry.table else entry.stand_in

    def _take(self, snapshot: Snapshot, rows: Storable) -> Plan:
        plan = self._with_constants(rows.plan)
        entry = self._usage.store_snapshot(plan, lambda: self._served(plan, rows))
        entry.stand_in = rows.stand_in(entry.table)
        self._cache.snapshots.fill(snapshot, entry)
        return entry.stand_in

    def _freeze(self, checkpoint: Checkpoint, rows: Storable) -> Plan:
        table = self._cache.freeze(self._served(self._with_constants(rows.plan), rows))
        frozen = self._cache.checkpoints[checkpoint] = rows.stand_in(table)
        return frozen

    def _served(self, plan: Plan, rows: Storable) -> Plan:
        self._look_at_files(plan)
        return rewritten(plan, self._usage, keeping=False, in_order=not rows.keys)

    def _pin(self, frame: Plan, rows: Storable) -> Plan | None:
        if rows.plan.traits & Trait.UNCACHEABLE or not settle(self._usage.versions.of(frame.scans), wait=True):
            return None
        plan = self._with_constants(rows.plan)
        entry = self._usage.store(plan, lambda: self._served(plan, rows), frame=frame)
        if entry is None or entry.bytes > self._settings.budget:
            self._cache.too_large.add(frame)
        if entry is None:
            return None
        entry.stand_in = rows.stand_in(entry.table)
        return entry.stand_in
