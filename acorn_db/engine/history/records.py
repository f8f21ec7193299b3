"""The record of an action, which `explain()`, reports and `spark.acorn.last_query` read."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from acorn_db.backends.protocol import Usage
from acorn_db.cache.matching.lookup import CacheMatch, NearMiss
from acorn_db.datatypes.classes import BOOLEAN
from acorn_db.engine.udfs.inlining import CallSite, Outcome
from acorn_db.ir.expr import Expr
from acorn_db.ir.plan import Plan
from acorn_db.ir.printing import applied_text, column_names, expression_text, plan_line

if TYPE_CHECKING:
    from acorn_db.translators.refusal import Blocker


@dataclass(frozen=True)
class Obstacle:
    """Something in a function that sends a path, or the whole function, to Python."""

    detail: str
    hint: str
    call: str | None
    file: str | None
    line: int | None


@dataclass(frozen=True)
class Translation:
    """What came of translating a function."""

    name: str
    file: str | None
    line: int | None
    inputs: list[str]
    returns: str
    proved: bool
    """Z3 found no arguments of these types, NULL included, on which the guard holds and the SQL differs."""
    sql: str | None
    """An expression in the engine's SQL, over the function's parameters."""
    guard: str | None
    """Rows where this is not TRUE go to Python. None if there are none, or if it is not proved."""
    assumptions: list[str]
    """The paired operations that the proof takes on trust. Tests back each against CPython and the engine."""
    reason: str | None
    """Why it is not proved, with the file and line."""
    blockers: list[str]
    """The qualified name of each call that sends a path to Python."""
    obstacles: list[Obstacle] = field(default_factory=list)
    smtlib: str | None = field(default=None, repr=False)
    """The proof, for the `z3` program to re-check. Each question is followed by the answer that it must get."""
    python_rows: int = 0
    native_rows: int | None = 0
    """None if they could not be counted exactly."""
    decision: str = ""
    """Why a translation was tried, or why not."""


def translation_of(site: CallSite, outcome: Outcome, python_rows: int = 0, native_rows: int | None = 0) -> Translation:
    """The public form of a call site's outcome."""
    udf, attempt, sql, guard = site.udf, outcome.attempt, None, None
    if attempt and attempt.reason is None and (native := attempt.native):
        from acorn_db.engine.udfs.sql_text import as_expression
        from acorn_db.engine.udfs.translation import parameter_names

        names = parameter_names(udf, len(site.arguments), site.keywords)
        columns = [(name, argument.type) for name, argument in zip(names, site.arguments, strict=True)]
        sql = as_expression(native, native.value, columns, udf.returns)
        guard = native.guard and as_expression(native, native.guard, columns, BOOLEAN)
    return Translation(
        name=udf.name,
        file=udf.location.file if udf.location else None,
        line=udf.location.line if udf.location else None,
        inputs=[argument.type.simpleString() for argument in site.arguments],
        returns=udf.returns.simpleString(),
        proved=sql is not None,
        sql=sql,
        guard=guard,
        assumptions=list(attempt.assumptions) if attempt else [],
        reason=attempt.reason if attempt else outcome.decision,
        blockers=list(dict.fromkeys(b.call for b in attempt.blockers if b.call)) if attempt else [],
        obstacles=list(dict.fromkeys(map(_obstacle, attempt.blockers))) if attempt else [],
        smtlib=attempt.script if attempt and sql is not None else None,
        python_rows=python_rows,
        native_rows=native_rows,
        decision=outcome.decision,
    )


def _obstacle(blocker: Blocker) -> Obstacle:
    file, line = (blocker.at.file, blocker.at.line) if blocker.at else (None, None)
    return Obstacle(blocker.detail, blocker.reason.value, blocker.call, file, line)


@dataclass(frozen=True)
class CacheHit:
    """An operator whose rows came from the cache."""

    entries: list[str]
    """The names of the entries that were read."""
    kind: str
    replaced: str
    """The operator whose rows they gave."""
    applied: str
    """What was applied on top of them."""
    seconds_saved: float
    """What the entries took to compute."""

    def __str__(self) -> str:
        return f"{self.kind}: {' and '.join(self.entries)} gave {self.replaced}; on top: {self.applied}"


@dataclass(frozen=True)
class CacheMiss:
    """An entry that was looked at and could not be used."""

    entry: str
    """An entry that came close."""
    reason: str

    def __str__(self) -> str:
        return f"{self.entry}: {self.reason}"


@dataclass(eq=False, repr=False)
class QueryContext:
    """What the engine notes about one action while it runs. Totals, reports and the event log read this."""

    plan: Plan
    """As the user built it, until it has been optimised."""
    usage: Usage
    cache_matches: list[CacheMatch]
    near_misses: list[NearMiss]
    udf_outcomes: dict[CallSite, Outcome] = field(default_factory=dict)
    seconds: float = 0.0
    entries_stored: int = 0

    @property
    def unused_entries(self) -> list[NearMiss]:
        """The nearest miss of each entry that was looked at and not read."""
        used = {entry for match in self.cache_matches for entry in match.entries}
        nearest = {near.entry: near for near in reversed(self.near_misses)}
        return [near for near in nearest.values() if near.entry not in used]

    @property
    def record(self) -> QueryRecord:
        return QueryRecord(self)


@dataclass(frozen=True, repr=False)
class QueryRecord:
    """What users see of an action. Lists are worked out when they are read, so that an action does not pay for them."""

    _query: QueryContext

    @property
    def sql(self) -> str:
        """Every statement that ran, in order. The rows of local frames are left out."""
        return self._query.usage.sql

    @property
    def files_read(self) -> list[str]:
        return list(self._query.usage.files_read)

    @property
    def python_rows(self) -> int:
        return self._query.usage.python_rows.total()

    @property
    def execution_seconds(self) -> float:
        return self._query.usage.seconds

    @property
    def planning_seconds(self) -> float:
        """All the time outside the engine: translating, proving, normalising, matching and writing SQL."""
        return max(self._query.seconds - self._query.usage.seconds, 0.0)

    @cached_property
    def udfs(self) -> list[Translation]:
        python, native = self._query.usage.python_rows, self._query.usage.native_rows
        return [
            translation_of(site, outcome, python[site.udf], native.get(site.udf, 0))
            for site, outcome in self._query.udf_outcomes.items()
        ]

    @cached_property
    def cache_hits(self) -> list[CacheHit]:
        return [_hit(match) for match in self._query.cache_matches]

    @cached_property
    def cache_misses(self) -> list[CacheMiss]:
        return list(map(_miss, self._query.unused_entries))

    def __repr__(self) -> str:
        return (
            f"QueryRecord({len(self._query.cache_matches)} cache hits, {len(self._query.udf_outcomes)} UDFs, "
            f"{len(self.files_read)} files read, {self.python_rows} rows in Python, "
            f"{self.planning_seconds:.3f} s + {self.execution_seconds:.3f} s)"
        )


def _hit(match: CacheMatch) -> CacheHit:
    tables = {entry.table: column_names(entry.plan) for entry in match.entries}
    return CacheHit(
        entries=[entry.name for entry in match.entries],
        kind=match.kind,
        replaced=plan_line(match.asked),
        applied=applied_text(match.plan, tables),
        seconds_saved=sum(entry.seconds for entry in match.entries),
    )


def _miss(near: NearMiss) -> CacheMiss:
    culprit = near.miss.culprit
    if near.view is not None and isinstance(culprit, Expr):
        culprit = expression_text(culprit, [name for source in near.view.block.inputs for name in column_names(source)])
    return CacheMiss(near.entry.name, near.miss.reason.format(culprit))
