"""The engine of a session: its back end, its cache, and the lock that its actions take."""

from __future__ import annotations

import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

import pyarrow as pa

from acorn_db.cache.manager import CacheManager
from acorn_db.cache.query import QueryCache
from acorn_db.cache.store.memory import Entry
from acorn_db.cache.store.snapshots import SharedSnapshots
from acorn_db.cache.usage import CacheSettings
from acorn_db.datatypes.classes import StructType
from acorn_db.engine.backend_factory import open_backend
from acorn_db.engine.history.event_log import EventLog
from acorn_db.engine.history.records import QueryContext
from acorn_db.engine.history.totals import Totals
from acorn_db.engine.path_reads import PathRead
from acorn_db.engine.pipeline import LoweringExecutor, Pipeline
from acorn_db.engine.settings import (
    ADMISSION,
    APP_NAME,
    CACHE_DIR,
    CHECK,
    EVENT_LOG,
    MAX_BYTES,
    MAX_DISK_BYTES,
    TRANSLATE,
    Settings,
    size_in_bytes,
)
from acorn_db.engine.udfs.cost_model import CostBasedPolicy, UdfCostHistory
from acorn_db.engine.udfs.inlining import BySetting, TranslationPolicy
from acorn_db.errors import PySparkRuntimeError
from acorn_db.ir.expr import EvalMode
from acorn_db.ir.plan import Checkpoint, Limit, Plan, Scan, Stored, operators
from acorn_db.ir.stages import Stages
from acorn_db.udf_runtime.interrupts import is_awaited_by_user_code
from acorn_db.udf_runtime.runner import InProcessRunner, UdfRunner
from acorn_db.udf_runtime.scalar import inside_user_code

if TYPE_CHECKING:
    from acorn_db.sources.files.write.target import Target

T = TypeVar("T")

HISTORY_LENGTH = 100
_DEADLOCK_CHECK_SECONDS = 1.0
"""Seconds. A thread that has waited this long for the lock checks whether a running UDF is waiting for it."""


class Engine:
    """Runs a session's actions, one at a time, and keeps their history."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.history: deque[QueryContext] = deque(maxlen=HISTORY_LENGTH)
        self.totals = Totals()
        self.database = "default"
        """The session's current database."""
        self.udf_runner: UdfRunner = InProcessRunner()
        self._backend = open_backend(settings, self.udf_runner)
        self._executor = LoweringExecutor(self._backend)
        self._cache = CacheManager(self._executor)
        self._udf_costs = UdfCostHistory()
        self._event_log = EventLog()
        self._lock = threading.RLock()
        self._stopped = False
        self._watchers: list[tuple[Plan, Callable[[], object]]] = []
        self._tables_to_drop: list[Stored] = []

    def _run(
        self, plan: Plan, deliver: Callable[[Stages], T], *, dry: bool = False, writes_files: bool = False
    ) -> tuple[T, QueryContext]:
        """Run one action under the session's lock, and record it. A `dry` one runs and stores nothing."""
        if self._watchers and not dry:
            self._tell_watchers(plan)
        with self._recording(plan, dry=dry) as (query, cache):
            policy = partial(self._translation_policy, dry=dry)
            pipeline = Pipeline(query, self._executor, cache, self.settings, self.database, policy, writes_files)
            return pipeline.run(plan, deliver), query

    def collect(self, plan: Plan) -> pa.Table:
        """Run `plan`, and return its rows in storage form."""
        return self._run(plan, self._backend.collect)[0]

    def pages(self, plan: Plan) -> Iterator[pa.Table]:
        """Run `plan` now, and yield its rows a piece at a time. Other actions may come between two pieces."""
        table = self._run(plan, self._backend.store)[0]
        pages = self._under_lock(self._backend.pages(table))
        # The garbage collector may call this in the middle of a query, so the next action drops the table.
        weakref.finalize(pages, self._tables_to_drop.append, table)
        return pages

    def _under_lock(self, pages: Iterator[pa.Table]) -> Iterator[pa.Table]:
        while True:
            # Not `_locked`, as an RDD reads its pages from inside the user's function.
            with self._lock:
                self._check_running()
                page = next(pages, None)
            if page is None:
                return
            yield page

    def watch(self, plan: Plan, call: Callable[[], object]) -> None:
        """Have `call` called once, just before the first action whose plan holds `plan`."""
        with self._locked():
            self._watchers.append((plan, call))

    def _tell_watchers(self, plan: Plan) -> None:
        with self._locked():
            reached = set(operators(plan))
            due = [call for watched, call in self._watchers if watched in reached]
            self._watchers = [(watched, call) for watched, call in self._watchers if watched not in reached]
            for call in due:
                call()

    def write(self, plan: Plan, target: Target) -> None:
        """Run `plan`, and write its rows to files."""
        self._run(plan, partial(self._backend.write, target=target), writes_files=True)

    def explain(self, plan: Plan) -> tuple[str, QueryContext]:
        """The SQL of an action on `plan`, and its record, with nothing run or stored."""
        return self._run(plan, self._backend.text, dry=True)

    def describe(
        self, format: str, paths: Sequence[str], schema: StructType | None, options: Mapping[str, str]
    ) -> Scan:
        """List the files of some paths, find or check their schema, and return their scan."""
        with self._locked(), self._backend.action():
            started = time.perf_counter()
            scan = self._backend.describe(format, paths, schema, options, self.eval_mode)
            self._cache.admission.parsed(scan, time.perf_counter() - started)
            return scan

    def read(self, format: str, paths: Sequence[str], schema: StructType | None, options: Mapping[str, str]) -> Scan:
        """Like `describe`, for a frame: a refresh can list this scan's files again."""
        return PathRead(self.describe(format, paths, schema, options), paths, options).scan()

    def freeze(self, checkpoint: Checkpoint) -> Plan:
        """Compute a checkpoint now, and return the plan that reads its table."""
        self._run(Limit(checkpoint, 0), lambda stages: None)
        return self._cache.checkpoints[checkpoint]

    @property
    def shared_snapshots(self) -> SharedSnapshots:
        """The cached frames that this session has in common with those of `newSession()`."""
        return self._cache.snapshots.shared

    def share_snapshots_of(self, sibling: Engine) -> None:
        """Let a write or a refresh in either session renew the cached frames of both."""
        self._cache.snapshots.shared = sibling.shared_snapshots

    @property
    def hints(self) -> list[Plan]:
        """The frames that this session and its siblings have cached."""
        return [snapshot.frame for snapshot in self.shared_snapshots.all()]

    def hint(self, plan: Plan, level: object) -> None:
        """Cache a frame from its next action on. `level` is only reported back."""
        with self._locked():
            self._cache.snapshots.add(plan, level)

    def hint_on(self, plan: Plan) -> object:
        """The storage level that a frame was cached with, or None."""
        with self._locked(even_if_stopped=True):
            self._cache.snapshots.catch_up()
            snapshot = self._cache.snapshots.of(plan)
            return snapshot.level if snapshot else None

    def drop_hints(self, plans: Iterable[Plan]) -> None:
        """Stop caching these frames, and free their rows."""
        with self._locked():
            self.shared_snapshots.drop(plans)
            self._cache.snapshots.catch_up()
            self._cache.memory.evict(self._budget)

    def cache_entries(self) -> list[Entry]:
        with self._locked():
            return list(self._cache.memory.entries)

    @contextmanager
    def paused(self) -> Iterator[list[Entry]]:
        """Keep actions out while the session's records are read, stopped or not. Gives the cache's entries."""
        with self._locked(even_if_stopped=True):
            yield list(self._cache.memory.entries)

    def clear_cache(self) -> None:
        """Empty the automatic cache, in memory and on disk."""
        with self._locked():
            self._cache.use_folder(self.settings.folder(CACHE_DIR))
            self._cache.clear()

    def close(self) -> None:
        """Stop the session. Its records can still be read."""
        with self._locked(even_if_stopped=True):
            if not self._stopped:
                self._stopped = True
                self._backend.close()
                self.udf_runner.close()

    @property
    def eval_mode(self) -> EvalMode:
        return self.settings.eval_mode

    @property
    def _budget(self) -> int:
        """The most bytes that the automatic cache may hold."""
        given = self.settings.get(MAX_BYTES)
        return self._default_budget if given is None else size_in_bytes(given)

    @cached_property
    def _default_budget(self) -> int:
        # Unless it is given, DuckDB's limit is 80% of the memory that the process may use.
        return (self.settings.memory or self._backend.memory_limit() * 5 // 4) // 4

    def _cache_settings(self, dry: bool) -> CacheSettings:
        settings = self.settings
        disk = settings.folder(CACHE_DIR), size_in_bytes(settings.choice(MAX_DISK_BYTES))
        return CacheSettings(settings.choice(ADMISSION), self._budget, settings.enabled(CHECK), dry, *disk)

    def _translation_policy(self, plan: Plan, dry: bool) -> TranslationPolicy:
        if (setting := self.settings.choice(TRANSLATE)) != "auto":
            return BySetting(setting)
        return CostBasedPolicy(plan, self._udf_costs, self._cache, dry=dry)

    @contextmanager
    def _recording(self, plan: Plan, *, dry: bool) -> Iterator[tuple[QueryContext, QueryCache]]:
        """Take the lock for one action, and add the action to the history when it ends, even if it fails."""
        settings, log = self.settings, self.settings.folder(EVENT_LOG)
        with self._locked(), self._backend.action(profiled=log is not None) as usage:
            started, failure = time.perf_counter(), None
            while self._tables_to_drop:
                self._backend.drop(self._tables_to_drop.pop().name)
            cache = QueryCache(self._cache, self._cache_settings(dry))
            query = QueryContext(plan, usage, cache.matches, cache.near_misses)
            try:
                yield query, cache
            except BaseException as error:
                failure = error
                raise
            finally:
                cache.finish(usage.seconds)
                query.seconds, query.entries_stored = time.perf_counter() - started, len(cache.made)
                if not dry:
                    self.history.append(query)
                    self.totals.add(query)
                    self._udf_costs.learn(usage)
                    if log is not None:
                        self._event_log.append(log, settings.given().get(APP_NAME), query, failure)

    @contextmanager
    def _locked(self, *, even_if_stopped: bool = False) -> Iterator[None]:
        """Hold the session's lock. A UDF that asks for it gets an error, as it would wait for its own query."""
        is_udf = inside_user_code()
        while not is_udf and not self._lock.acquire(timeout=_DEADLOCK_CHECK_SECONDS):
            is_udf = is_awaited_by_user_code()
        if is_udf:
            raise PySparkRuntimeError(
                "A UDF cannot use the session. Collect what it needs first, or join instead.",
                "CONTEXT_ONLY_VALID_ON_DRIVER",
            )
        try:
            if not even_if_stopped:
                self._check_running()
            yield
        finally:
            self._lock.release()

    def _check_running(self) -> None:
        if self._stopped:
            raise PySparkRuntimeError(
                "The session has been stopped. Start a new one with its builder.", "SESSION_STOPPED"
            )
