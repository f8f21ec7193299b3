"""Cache lookup and admission for one query."""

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

MIN_RESULT_SECONDS = 0.003
"""A result that came from entries alone is kept only if it took this long, as reading it takes a statement too."""
QUICK_BYTES = 1 << 20
"""Below this size of files, constants are not folded: reading the files takes about as long as that statement."""


class QueryCache:
    """One query's use of the session's cache.

    The engine calls `replace_materialized`, `rewrite`, `keep_result`, `keep_on_disk` and `finish`, in that order.
    """

    def __init__(self, cache: CacheManager, settings: CacheSettings) -> None:
        self._cache = cache
        self._settings = settings
        self._usage = CacheUsage(cache, settings)
        self._may_keep = False
        """Whether results may be stored, which needs every later write to the query's files to be detectable."""
        self._reads_only_entries = False
        self.matches = self._usage.matches
        self.made = self._usage.made
        self.near_misses = self._usage.lookup.near_misses
        self._result: Entry | None = None
        cache.use_folder(None if settings.admission == "never" else settings.folder)
        if cache.disk:
            cache.disk.rescan()

    def replace_materialized(self, plan: Plan, prepare: Callable[[Plan], Storable]) -> Plan:
        """`plan` over the latest lists of files, with tables in place of checkpoints, snapshots and steps of loops.

        Those that are due are computed now, from the plan that `prepare` optimises. Nothing below them is planned
        again, so a loop's hundredth round costs what its fifth did.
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
                rest = self._store_checkpoint(frame, prepare(self._replace_loop_steps(rest.inputs[0], prepare)))
            if snapshot is not None and not frame.traits & Trait.CORRELATED:
                rest = self._store_snapshot(snapshot, prepare(self._replace_loop_steps(rest, prepare)))
            return rest

        for frame in postorder([plan], children_to_visit):
            if frame not in done:
                done[frame] = replaced(frame)
            resolved[frame] = None if done[frame] is frame else done[frame]
        return self._replace_loop_steps(done[plan], prepare, may_store=True)

    def _replace_loop_steps(self, plan: Plan, prepare: Callable[[Plan], Storable], *, may_store: bool = False) -> Plan:
        """`plan` with tables in place of the steps of loops. With `may_store`, new steps are computed and stored.

        It also records a hit for each snapshot that the plan reads.
        """
        cache, settings = self._cache, self._settings
        may_store = may_store and settings.admission != "never" and not settings.dry
        steps = cache.loops.worth_keeping(plan, cache.memory.pinned) if may_store else ()
        if not (steps or cache.memory.pinned or cache.snapshots.entries):
            return plan
        done: dict[Plan, Plan] = {}

        def children_to_visit(frame: Plan) -> Sequence[Plan]:
            if (table := self._read_stored_frame(frame)) is None:
                return frame.children
            done[frame] = table
            return ()

        for frame in postorder([plan], children_to_visit):
            if frame not in done:
                done[frame] = rest = frame.with_children(done.__getitem__)
                # A sorted frame is not stored: the optimiser can drop its sort under a later one, but not a table's.
                if frame in steps and frame not in cache.too_large and not frame.ordered and not judges_records(rest):
                    done[frame] = self._store_loop_step(frame, prepare(rest)) or rest
        return done[plan]

    def rewrite(self, plan: Plan) -> Plan:
        """Rewrite a canonical plan to read entries. The parts that are worth keeping are computed and stored now."""
        settings, always = self._settings, self._settings.admission == "always"
        if not always and is_tiny(plan):
            return plan
        if settings.admission != "never" and not settings.dry:
            self._may_keep = settle(self._usage.versions.of(plan.scans), wait=always or bool(self._cache.disk))
        plan = self._fold_constants(plan)
        self._update_entries_for(plan)
        # If a loop or a hint has just stored a frame, the program will return to that, so `auto` stores no more.
        keeping = self._may_keep and (always or not self._usage.made)
        ready = rewritten(plan, self._usage, keeping=keeping)
        self._reads_only_entries = not ready.scans and not ready.traits & Trait.PYTHON
        return ready

    def keep_result(self, plan: Plan, rows: pa.Table, seconds: float) -> None:
        """Keep a small result as an entry. It is in memory already, so that costs nothing."""
        if self._settings.admission != "auto" or not self._may_keep or plan.traits & Trait.UNCACHEABLE:
            return
        if rows.nbytes > SMALL_RESULT_BYTES or (self._reads_only_entries and seconds < MIN_RESULT_SECONDS):
            return
        plan, versions = self._fold_constants(plan), self._usage.versions.of(plan.scans)
        if not self._usage.holds(plan) and still_hold(versions):
            cost = seconds + seconds_saved(self.matches)
            self._result = Entry(plan, values_like(plan, rows), rows.num_rows, rows.nbytes, cost, versions)
            # Nothing asks the engine to keep the order of a result that has no sort.
            self._result.in_order = plan.ordered
            self._cache.memory.add(self._result)

    def keep_on_disk(self, seconds: float) -> None:
        """Write this query's new entries to the cache folder. Call it only if the query succeeded."""
        cache, settings = self._cache, self._settings
        if cache.disk is None:
            return
        entries = [entry for entry in self.made if entry in cache.memory.entries]
        if self._result and not self._reads_only_entries:
            entries.append(self._result)
        cache.disk.write_entries(entries, None if settings.admission == "always" else seconds, settings.folder_budget)

    def _fold_constants(self, plan: Plan) -> Plan:
        """`plan` with the constants in its filters evaluated, if that is worth a statement."""
        admission = self._settings.admission
        if admission == "never" or not plan.scans:
            return plan
        if admission == "auto" and not plan.traits & Trait.PYTHON:
            versions = self._usage.versions.of(plan.scans).values()
            sizes = [None if version is None else version.local_bytes for version in versions]
            if None not in sizes and sum(filter(None, sizes)) < QUICK_BYTES:
                return plan
        return self._cache.constants.folded(plan)

    def _update_entries_for(self, plan: Plan) -> None:
        """Drop the stale entries over the plan's newly listed files, and add the candidates that the disk holds.

        A new listing of a folder may lack files that entries were computed from.
        """
        cache = self._cache
        if listed := [scan for scan in plan.scans if scan not in cache.scans_seen]:
            cache.scans_seen.update(listed)
            parts = set(parts_of(listed))
            for entry in [entry for entry in cache.memory.entries if not parts.isdisjoint(entry.versions)]:
                self._usage.lookup.is_fresh(entry)
        if cache.disk:
            cache.disk.add_candidates(plan, self._usage.versions)

    def finish(self, seconds: float) -> None:
        """Report the query's time to the admission policy, and evict entries until the cache is within its budget."""
        self._cache.admission.finished(seconds, seconds_saved(self.matches))
        self._cache.memory.evict(self._settings.budget)

    def _table_of(self, frame: Plan) -> Plan | None:
        """The plan that reads the stored rows of `frame`, if it is a computed snapshot or checkpoint."""
        snapshots = self._cache.snapshots
        if (snapshot := snapshots.of(frame)) is not None:
            return snapshot.entry.stand_in if snapshot.entry else None
        if isinstance(frame, Checkpoint):
            if (table := self._cache.checkpoints.get(frame)) is None:
                snapshots.follow(frame.child.scans)  # The plans above a checkpoint do not list its scans.
            return table
        return None

    def _read_stored_frame(self, frame: Plan) -> Plan | None:
        """If `frame` is a snapshot's table or a stored step of a loop, record the hit and return what to read."""
        if (entry := self._cache.snapshots.entries.get(frame)) is None:
            entry = None if self._settings.admission == "never" else self._cache.memory.pinned.get(frame)
            if entry is None or not self._usage.lookup.is_fresh(entry):
                return None
        self._usage.read(CacheMatch(entry.plan, entry.table, (entry,), HINT if entry.hinted else LOOP_STEP))
        return entry.table if frame is entry.table else entry.stand_in

    def _store_snapshot(self, snapshot: Snapshot, rows: Storable) -> Plan:
        """Compute a frame that the user has cached, and return the plan that reads it."""
        plan = self._fold_constants(rows.plan)
        entry = self._usage.store_snapshot(plan, lambda: self._rewrite_for_storing(plan, rows))
        entry.stand_in = rows.stand_in(entry.table)
        self._cache.snapshots.fill(snapshot, entry)
        return entry.stand_in

    def _store_checkpoint(self, checkpoint: Checkpoint, rows: Storable) -> Plan:
        """Compute a checkpoint, and return the plan that reads it."""
        table = self._cache.freeze(self._rewrite_for_storing(self._fold_constants(rows.plan), rows))
        frozen = self._cache.checkpoints[checkpoint] = rows.stand_in(table)
        return frozen

    def _rewrite_for_storing(self, plan: Plan, rows: Storable) -> Plan:
        """Rewrite the plan of a frame that is about to be stored. It reads entries, but stores no others."""
        self._update_entries_for(plan)
        return rewritten(plan, self._usage, keeping=False, in_order=not rows.keys)

    def _store_loop_step(self, frame: Plan, rows: Storable) -> Plan | None:
        """Compute a step of a loop, and return the plan that reads it. None if it cannot be stored."""
        if rows.plan.traits & Trait.UNCACHEABLE or not settle(self._usage.versions.of(frame.scans), wait=True):
            return None
        plan = self._fold_constants(rows.plan)
        entry = self._usage.store(plan, lambda: self._rewrite_for_storing(plan, rows), frame=frame)
        if entry is None or entry.bytes > self._settings.budget:
            self._cache.too_large.add(frame)
        if entry is None:
            return None
        entry.stand_in = rows.stand_in(entry.table)
        return entry.stand_in
