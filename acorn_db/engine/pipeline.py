"""The steps of a query, in order: optimise, reuse, lower, run. No other module knows them all."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from acorn_db.backends.protocol import Backend
from acorn_db.cache.query import QueryCache
from acorn_db.datatypes.classes import BINARY, STRING
from acorn_db.engine.history.records import QueryContext
from acorn_db.engine.late_settings import with_late_settings
from acorn_db.engine.settings import Settings
from acorn_db.engine.udfs.inlining import TranslationPolicy, inline_udfs
from acorn_db.ir.plan import Plan, Scan, Stored, operators
from acorn_db.ir.stages import OPTIONAL_CUTS, Cut, StageFailed, Stages
from acorn_db.optimizer.canonicalize import canonical
from acorn_db.optimizer.physical.decorrelate import decorrelated
from acorn_db.optimizer.physical.numbering import LARGE_ROWS
from acorn_db.optimizer.physical.prune_partitions import prune_partitions
from acorn_db.optimizer.physical.stages import split_into_stages
from acorn_db.optimizer.row_order import Storable, for_storing, with_fixed_order
from acorn_db.optimizer.rules.byte_text import with_exact_bytes, with_text_as_bytes
from acorn_db.optimizer.rules.current_database import with_database
from acorn_db.optimizer.rules.input_file_name import with_file_names
from acorn_db.optimizer.rules.prune_columns import pruned
from acorn_db.optimizer.rules.used_fields import with_used_fields
from acorn_db.sources.estimates import leaf_rows

T = TypeVar("T")


@dataclass(frozen=True)
class Pipeline:
    """Takes the plan of one action to its result."""

    query: QueryContext
    executor: LoweringExecutor
    cache: QueryCache
    settings: Settings
    database: str
    """The session's current database."""
    translation_policy: Callable[[Plan], TranslationPolicy]
    writes_files: bool = False

    def run(self, plan: Plan, deliver: Callable[[Stages], T]) -> T:
        """Plan one action and run it. `deliver` is the back end's method that collects, stores or writes the rows."""
        plan = self.cache.replace_materialized(plan, self._prepare_to_store)
        plan = with_exact_bytes(self._bind(plan), for_files=self.writes_files)
        if self.executor.capabilities.has_row_identity:
            plan = with_fixed_order(plan)
        plan = self.query.plan = self._optimize(plan)
        result = self.executor.run(self.cache.rewrite(plan), deliver)
        if isinstance(result, pa.Table):
            self.cache.keep_result(plan, result, self.query.usage.seconds)
        self.cache.keep_on_disk(self.query.usage.seconds)
        return result

    def _bind(self, plan: Plan) -> Plan:
        """Fill in what Spark works out at the action, and not when a step is built."""
        plan = with_late_settings(plan, self.settings)
        plan = with_database(plan, self.database)
        return with_file_names(plan)

    def _optimize(self, plan: Plan) -> Plan:
        """Bring a plan to the form in which the cache compares it."""
        language = self.executor.capabilities.language
        plan = inline_udfs(plan, language, self.translation_policy(plan), self.query.udf_outcomes)
        plan = canonical(plan)
        plan = with_used_fields(plan)
        return pruned(plan)

    def _prepare_to_store(self, frame: Plan) -> Storable:
        """The plan of a checkpoint, a cached frame or the step of a loop, with the columns that keep its order."""
        plan = with_text_as_bytes(self._bind(frame))
        byte_texts = (c.index for c in frame.columns if c.type == STRING and plan.columns[c.index].type == BINARY)
        rows = for_storing(plan) if self.executor.capabilities.has_row_identity else Storable(plan, len(plan.columns))
        return replace(rows, plan=self._optimize(rows.plan), byte_texts=frozenset(byte_texts))


def lower(plan: Plan, backend: Backend, cuts: Collection[Cut] = OPTIONAL_CUTS) -> Stages:
    """Turn a canonical plan into the statements that `backend` runs."""

    def is_large(rows: Plan) -> bool:
        return sum(leaf_rows(leaf) for leaf in operators(rows) if isinstance(leaf, Scan | Stored)) > LARGE_ROWS

    plan = prune_partitions(plan, backend.evaluate)
    plan = decorrelated(plan)
    return split_into_stages(plan, backend.capabilities.statement_limits, cuts, is_large)


class LoweringExecutor:
    """Lowers plans and runs them on a back end. The cache computes its entries through this, as actions do."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.capabilities = backend.capabilities

    def run(self, plan: Plan, deliver: Callable[[Stages], T]) -> T:
        """Lower `plan` and hand it to `deliver`. If an optional stage fails, do so again without such stages."""
        cuts = OPTIONAL_CUTS
        while True:
            try:
                return deliver(lower(plan, self._backend, cuts))
            except StageFailed as failure:
                cuts -= {failure.cut}

    def collect(self, plan: Plan) -> pa.Table:
        return self.run(plan, self._backend.collect)

    def store(self, plan: Plan) -> Stored:
        return self.run(plan, self._backend.store)

    def size_of(self, table: Stored) -> int:
        return self._backend.size_of(table)

    def save(self, table: Plan, file: Path) -> None:
        self._backend.save(table, file)

    def load(self, table: Stored, file: Path) -> None:
        self._backend.load(table, file)

    def drop(self, name: str) -> None:
        self._backend.drop(name)
