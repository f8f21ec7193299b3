"""The disk tier: makes a folder's entries available to the session, and writes new entries there.

No fault of the folder reaches a query. An entry is checked and copied into a temp table before a plan reads it, so
whatever happens to its files before or afterwards costs a recomputation at most.
"""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from acorn_db.backends.protocol import Executor
from acorn_db.cache.store.directory import Damaged, Description, Folder, OnDisk
from acorn_db.cache.store.freshness import CurrentVersions, Versions
from acorn_db.cache.store.memory import Entry, MemoryStore
from acorn_db.cache.store.plan_codec import Foreign, Reader, can_describe, describe, function_key
from acorn_db.errors import PySparkException
from acorn_db.functions.registry import DEFINITIONS
from acorn_db.ir.expr import AggregateCall, Trait, subexpressions
from acorn_db.ir.plan import Plan, Stored, operators, stored_like
from acorn_db.ir.printing import plan_text
from acorn_db.ir.udf import Udf, udf_calls
from acorn_db.sources.files.data_file import FilePart, FileVersion
from acorn_db.sources.files.source import files_of

SHARE_FOR_STORING = 0.1
"""The share of a query's time that may go into writing its entries."""
SECONDS_PER_ENTRY, SECONDS_PER_BYTE = 0.003, 3e-9
FEW_ROWS = 20_000
"""Results of Python UDFs with up to this many rows are always written."""

_numbers = itertools.count(1)


@dataclass(eq=False)
class _Known:
    """An entry in the folder whose description has been read, and its entry in the session if it has one."""

    on_disk: OnDisk
    description: Description
    entry: Entry | None = None


def _fits_parquet(plan: Plan) -> bool:
    """Whether Parquet can hold the rows of `plan`. It has no table without columns, and no struct without fields."""
    return bool(plan.columns) and not any("struct<>" in column.type.simpleString() for column in plan.columns)


def _is_engine_specific(plan: Plan) -> bool:
    """Whether the plan calls an aggregate whose values only the engine that computed them can use."""
    exprs = subexpressions([expr for operator in operators(plan) for expr in operator.expressions])
    return any(isinstance(expr, AggregateCall) and DEFINITIONS[expr.name].engine_specific for expr in exprs)


class Disk:
    """One session's access to a cache folder."""

    def __init__(self, path: Path, executor: Executor, memory: MemoryStore) -> None:
        self.folder = Folder(path)
        self._executor = executor
        self._engine = executor.capabilities.language
        self._memory = memory
        self._known: dict[str, _Known | None] = {}
        """The folder's entries by name. None for one that is of no use to this session."""
        self.successors: dict[Entry, Entry] = {}
        """The entry that replaces each one that the current query has extended with new files."""
        self._has_warned = False

    def rescan(self) -> None:
        """List the folder again, to see what other processes have added and removed."""
        try:
            names = self.folder.names()
        except OSError as problem:
            self._warn_once("read", problem)
            names = set()
        self._known = {name: self._known[name] if name in self._known else self._read(name) for name in sorted(names)}

    def add_candidates(self, query: Plan, current: CurrentVersions) -> None:
        """Add to the memory store the entries that read only files of `query`, and call only its functions.

        Their rows stay on disk until one matches. Stale entries are deleted.
        """
        paths = {file.path for file in files_of(query.scans)}
        candidates = [known for known in self._over(paths) if known.entry not in self._memory.entries]
        reader = Reader(query) if candidates else None
        for known in candidates:
            try:
                stored = known.description.files
                versions: Versions = {FilePart(path): FileVersion(*numbers) for path, numbers in stored.items()}
                if current.changed_since(versions) is not None:
                    self._discard(known.on_disk)
                elif reader and paths >= stored.keys():
                    self._add_to_memory(known, reader.plan(known.description.plan), current)
            except Foreign:
                continue
            except Exception:
                self._discard(known.on_disk, "its plan cannot be read")

    def seconds_spent_on(self, udf: Udf, paths: set[str]) -> float:
        """How long the most expensive entry took that ran `udf` over some of these files, or 0 if there is none."""
        key = function_key(udf)
        return max((k.description.seconds for k in self._over(paths) if key in k.description.functions), default=0)

    def write_entries(self, entries: Iterable[Entry], seconds: float | None, limit: int) -> None:
        """Write `entries`, the most valuable first, and then shrink the folder to `limit` bytes.

        Writing may take a share of the query's `seconds`. If that is None, it may take any time.
        """
        allowance = float("inf") if seconds is None else SHARE_FOR_STORING * seconds
        written = False
        for entry in sorted(entries, key=lambda entry: entry.bytes / max(entry.seconds, 1e-9)):
            # A UDF may be expensive even if it had few rows this time, and users count its calls.
            is_free = entry.plan.traits & Trait.PYTHON and entry.rows <= FEW_ROWS
            cost = 0 if is_free else entry.bytes * SECONDS_PER_BYTE + SECONDS_PER_ENTRY
            if cost <= allowance and _fits_parquet(entry.plan) and can_describe(entry.plan):
                allowance -= cost
                written |= self._write(entry)
        if self.successors:
            self._remove_superseded()
        if written:
            with suppress(OSError):
                self.folder.shrink_to(limit)

    def _remove_superseded(self) -> None:
        """Delete each entry whose successor is now on disk too."""
        on_disk = {known.entry: known.on_disk for known in self._known.values() if known}
        while self.successors:
            part, whole = self.successors.popitem()
            if part in on_disk and whole in on_disk:
                self._discard(on_disk[part])

    def _over(self, paths: set[str]) -> Iterator[_Known]:
        """The entries that read one of `paths`, or no file at all."""
        for known in filter(None, list(self._known.values())):
            if not known.description.files or not paths.isdisjoint(known.description.files):
                yield known

    def _read(self, name: str) -> _Known | None:
        """Read the description of the entry `name`. None if it is unusable; a damaged one is also deleted."""
        on_disk = OnDisk(self.folder.path / name)
        try:
            description = on_disk.description()
        except Damaged as damage:
            self._discard(on_disk, str(damage))
            return None
        except OSError:
            return None
        return _Known(on_disk, description) if description else None

    def _add_to_memory(self, known: _Known, plan: Plan, current: CurrentVersions) -> None:
        """Add an entry for `known` to the memory store. Its rows are loaded when it first matches."""
        description, versions = known.description, current.of(plan.scans)
        if {part.name for part in versions} != description.files.keys():
            raise ValueError("a file has no version")
        # Earlier releases did not name the engine. DuckDB can read what they wrote on either.
        if _is_engine_specific(plan) and self._engine != (description.engine or "duckdb"):
            raise Foreign
        table = stored_like(plan, f"disk_{next(_numbers)}", description.rows)
        known.entry = Entry(plan, table, table.rows, 0, description.seconds, versions, in_order=description.in_order)
        known.entry.fetch = partial(self._fetch, known, table)
        self._memory.add(known.entry)

    def _fetch(self, known: _Known, table: Stored) -> int | None:
        """Load an entry's rows into `table`, and return their size in bytes. None if that fails."""
        try:
            self._executor.load(table, known.on_disk.checked_rows(known.description))
        except Damaged as damage:
            self._discard(known.on_disk, str(damage))
        except (OSError, PySparkException):
            self._known[known.on_disk.path.name] = None
        else:
            known.on_disk.note_use()
            return self._executor.size_of(table)
        return None

    def _write(self, entry: Entry) -> bool:
        """Write one entry, and return whether that succeeded."""
        description = Description(
            plan=describe(entry.plan),
            summary=plan_text(entry.plan),
            files={
                part.name: list(version) for part, version in entry.versions.items() if isinstance(version, FileVersion)
            },
            functions=sorted({function_key(call.udf) for call in udf_calls(entry.plan)}),
            rows=entry.rows,
            seconds=entry.seconds,
            in_order=entry.in_order,
            engine=self._engine if _is_engine_specific(entry.plan) else "",
        )
        try:
            on_disk, description = self.folder.publish(description, partial(self._executor.save, entry.table))
        except (OSError, PySparkException) as problem:
            self._warn_once("written", problem)
            return False
        self._known[on_disk.path.name] = _Known(on_disk, description, entry)
        return True

    def _discard(self, on_disk: OnDisk, damage: str | None = None) -> None:
        """Delete an entry from the folder, with a warning if it has `damage`."""
        self._known[on_disk.path.name] = None
        with suppress(OSError):
            on_disk.remove()
        if damage:
            warnings.warn(f"The cache entry {on_disk.path} is dropped, as {damage}.", stacklevel=1)

    def _warn_once(self, verb: str, problem: Exception) -> None:
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(f"The cache folder {self.folder.path} cannot be {verb}: {problem}", stacklevel=1)
