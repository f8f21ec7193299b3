"""Runs an action on Spark as a list of stages, each of which is one statement of Spark SQL."""

from __future__ import annotations

import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from acorn_db.backends.protocol import BackendCapabilities, Usage
from acorn_db.backends.spark import arrow_conversion, lineage, statement_settings
from acorn_db.backends.spark.driver_client import REMOTE, DriverClient
from acorn_db.backends.spark.files import Files
from acorn_db.backends.spark.resources import Resources, estimated_bytes, new_name
from acorn_db.backends.spark.sql_query import OUTSIDE_GUARD, SparkQueryWriter
from acorn_db.datatypes import classes as t
from acorn_db.errors import PySparkException, unsupported
from acorn_db.ir.expr import EvalMode, Trait
from acorn_db.ir.plan import MapBatches, Plan, Scan, Stored, Values, operators, stored_like, values_like
from acorn_db.ir.stages import Cut, Stage, Stages, StatementLimits, StatementSettings
from acorn_db.ir.udf import TranslatedCall, Udf, udf_calls
from acorn_db.sources.files.write.target import Target

T = TypeVar("T")

PAGE_ROWS = 1 << 20
MOST_SAVED_BYTES = 64 << 20
_RECOVERIES = 3
_ROWS_OF_A_PARTITION = 1 << 33
_SETTINGS_FOR_OUR_SQL = {
    "spark.sql.groupByOrdinal": "false",
    "spark.sql.orderByOrdinal": "false",
    "spark.sql.variable.substitute": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}


class Conf(Protocol):
    """A session's settings, as they are at each action."""

    def given(self) -> dict[str, str]:
        """Return the settings that the user has set."""

    def size(self, key: str, default: int) -> int:
        """Return a setting that is a size, in bytes."""

    @property
    def eval_mode(self) -> EvalMode: ...


class Spark:
    """The Spark back end. It implements `Backend` by sending SQL to a driver process."""

    capabilities = BackendCapabilities(
        "spark",
        StatementLimits(height=48, operators=400, settings_of=statement_settings.needs_of),
        has_row_identity=False,
        overhead=40,
        seconds_to_reach_python=1.0,
    )

    def __init__(self, conf: Conf) -> None:
        self._conf = conf
        self._driver = DriverClient(self._passed_on())
        self._files = Files(self._driver, REMOTE in conf.given())
        self._resources = Resources(self._driver)
        self._usage = Usage()
        self._scratch: list[str] = []
        """The tables and views to drop when the action ends."""
        self._recipes: dict[str, lineage.Recipe] = {}
        self._failed_guards: weakref.WeakSet[Udf] = weakref.WeakSet()
        """Functions that have been given a row outside their guard."""

    @contextmanager
    def action(self, *, profiled: bool = False) -> Iterator[Usage]:
        self._usage = Usage(profiled=profiled)
        self._resources.broadcast_bytes = self._conf.size("spark.sql.autoBroadcastJoinThreshold", 10 << 20)
        try:
            yield self._usage
        finally:
            while self._scratch:
                self.drop(self._scratch.pop())
            self._resources.end_action()

    def collect(self, stages: Stages) -> pa.Table:
        plan = stages.last
        if isinstance(plan, Values):
            return plan.table.value
        rows = self._run(stages, lambda sql: self._driver.call("collect", _for_the_wire(sql, plan)))
        return arrow_conversion.in_storage_form(rows, plan.columns)

    def write(self, stages: Stages, target: Target) -> None:
        # Only a local folder is left as it was by a write that fails.
        self._run(stages, partial(self._files.write, target=target), may_repeat=self._files.is_local(target.path))

    def store(self, stages: Stages) -> Stored:
        return self._store(new_name("stored"), stages)

    def _store(self, name: str, stages: Stages) -> Stored:
        """Run the stages into the table `name`, and keep its recipe."""
        versions = {scan: self._resources.versions(scan) for scan in stages.whole.scans}
        recipe = lineage.Recipe(name, stages, versions, lineage.sources_of(stages.whole, self._recipes))
        try:
            rows = self._run(stages, partial(self._driver.call, "store", name))
        except BaseException:
            self._driver.call("drop", [name])
            raise
        self._recipes[name] = recipe
        return stored_like(stages.whole, name, rows)

    def save(self, table: Plan, file: Path) -> None:
        if isinstance(table, Stored) and estimated_bytes(table) > MOST_SAVED_BYTES:
            raise unsupported(f"bringing an entry of over {MOST_SAVED_BYTES >> 20} MiB from the cluster to this disk")
        pq.write_table(self.collect(Stages.of(table)), file)

    def load(self, table: Stored, file: Path) -> None:
        with pq.ParquetFile(file) as saved:
            rows = values_like(table, arrow_conversion.in_storage_form(saved.read(), table.columns))
            self._store(table.name, Stages.of(rows))

    def size_of(self, table: Stored) -> int:
        return estimated_bytes(table)

    def pages(self, table: Stored) -> Iterator[pa.Table]:
        def query_table(make: Callable[[str], str], recoveries: int = _RECOVERIES) -> pa.Table:
            with self.action():
                return self._run(
                    Stages.of(table), lambda sql: self._driver.call("collect", make(sql)), recoveries=recoveries
                )

        def page(low: int, high: int, sql: str) -> str:
            numbered = f"SELECT *, monotonically_increasing_id() AS n FROM ({sql})"
            return _for_the_wire(f"SELECT * FROM ({numbered}) WHERE n >= {low}L AND n < {high}L", table)

        counting = "SELECT spark_partition_id() AS p FROM ({})"
        if table.rows <= PAGE_ROWS:
            ends = [2**63 - 1]
        else:
            counts = query_table(lambda sql: f"SELECT p, count(*) FROM ({counting.format(sql)}) GROUP BY p ORDER BY p")
            ends = list(_page_ends(*counts.to_pydict().values()))
        for low, high in zip([0, *ends], ends, strict=False):
            # A table that is made again may be partitioned differently, and its pages would then miss or repeat rows.
            if rows := query_table(partial(page, low, high), _RECOVERIES if len(ends) == 1 else 0):
                yield arrow_conversion.in_storage_form(rows, table.columns)

    def drop(self, name: str) -> None:
        self._recipes.pop(name, None)
        self._driver.call("drop", [name])

    def text(self, stages: Stages) -> str:
        if not isinstance(stages.last, Values):
            self._configure({})
            speculate = self._may_speculate(stages.whole)
            for plan in (*(stage.plan for stage in stages.earlier), stages.last):
                self._compile(plan, speculate)
        return self._usage.sql

    def evaluate(self, local: Plan) -> list[int]:
        self._configure(statement_settings.needs_of(local))
        rows = self._driver.call("collect", SparkQueryWriter(self._resources, False).query(local))
        return list(rows.column(0).to_pylist())

    def describe(
        self,
        format: str,
        paths: Sequence[str],
        schema: t.StructType | None,
        options: Mapping[str, str],
        eval_mode: EvalMode,
    ) -> Scan:
        self._configure({})
        return self._files.describe(format, paths, schema, options, eval_mode)

    def memory_limit(self) -> int:
        """Estimate the executors' memory. Blocks that do not fit go to their disks, so this need not be exact."""
        executors = int(self._conf.given().get("spark.executor.instances", 1))
        return max(self._conf.size("spark.executor.memory", 0) * executors, 4 << 30)

    def close(self) -> None:
        self._driver.close()

    def _passed_on(self) -> dict[str, str]:
        """Return the settings that go to Spark: the user's, and those that our SQL relies on."""
        given = {key: value for key, value in self._conf.given().items() if not key.startswith("spark.acorn.")}
        return given | _SETTINGS_FOR_OUR_SQL

    def _configure(self, needs: StatementSettings) -> None:
        """Give Spark the session's present settings, and those that the next statement needs."""
        zone = {statement_settings.ZONE: self._conf.eval_mode.zone}
        self._driver.call("configure", self._passed_on() | zone | statement_settings.as_settings(needs))

    def _may_speculate(self, plan: Plan) -> bool:
        """Whether to run `plan` first without the Python fallback, assuming that no row is outside a guard.

        Not if it calls other Python code, which a second run must not call again, or if one of its guards has failed
        before.
        """
        if any(isinstance(operator, MapBatches) for operator in operators(plan, Trait.PYTHON)):
            return False
        return all(isinstance(call, TranslatedCall) and call.udf not in self._failed_guards for call in udf_calls(plan))

    def _run(
        self, stages: Stages, execute: Callable[[str], T], *, may_repeat: bool = True, recoveries: int = _RECOVERIES
    ) -> T:
        """Run `stages`. If a guard fails, run them again with the Python fallback.

        If an executor is lost, make the stored tables again first.
        """
        plan = stages.whole
        speculate = may_repeat and self._may_speculate(plan)
        while True:
            try:
                return self._execute(stages, execute, speculate)
            except PySparkException as error:
                if speculate and OUTSIDE_GUARD in str(error):
                    self._failed_guards.update(call.udf for call in udf_calls(plan) if call.traits & Trait.PYTHON)
                    speculate = False
                elif lineage.BLOCK_LOST in str(error) and recoveries:
                    recoveries -= 1
                    self._make_again(lineage.sources_of(plan, self._recipes))
                else:
                    raise

    def _make_again(self, wanted: Sequence[lineage.Recipe]) -> None:
        """Make these stored tables again, and those that they were made from."""
        for recipe in lineage.to_make_again(wanted):
            if recipe.name not in self._recipes:
                self._recipes[recipe.name] = recipe
                self._scratch.append(recipe.name)
            self._driver.call("drop", [recipe.name])
            self._execute(recipe.stages, partial(self._driver.call, "store", recipe.name), speculate=False)

    def _execute(self, stages: Stages, execute: Callable[[str], T], speculate: bool) -> T:
        """Run the stages once, passing the SQL of the last to `execute`."""
        calls = udf_calls(stages.whole)
        self._usage.add_files_of(stages.whole)
        self._usage.native_rows.update({call.udf: None for call in calls if isinstance(call, TranslatedCall)})
        try:
            for stage in stages.earlier:
                self._send(stage.plan, stage.settings, speculate, partial(self._define, stage))
            return self._send(stages.last, stages.settings, speculate, execute)
        finally:
            self._resources.count(self._usage)

    def _define(self, stage: Stage, sql: str) -> None:
        """Give a stage's rows their name. Only a cut for depth computes them now, and the others become views."""
        name = stage.table.name
        if name in self._scratch:
            self._driver.call("drop", [name])  # from an earlier try
        else:
            self._scratch.append(name)
        if stage.operator is None:
            self._driver.call("store" if stage.cut is Cut.DEPTH else "define_view", name, sql)
            return
        if stage.operator.whole:
            sql = f"SELECT /*+ COALESCE(1) */ * FROM ({sql})"
        self._resources.define_operator(name, stage.operator, _for_the_wire(sql, stage.plan))

    def _compile(self, plan: Plan, speculate: bool) -> str:
        """Write and record the statement of a plan."""
        self._usage.statements.append(SparkQueryWriter(self._resources, speculate).query(plan))
        return self._usage.statements[-1]

    def _send(self, plan: Plan, settings: StatementSettings, speculate: bool, execute: Callable[[str], T]) -> T:
        """Write the statement of a plan, and pass it to `execute` under the settings that it needs."""
        self._configure(settings)
        sql = self._compile(plan, speculate)
        started = time.perf_counter()
        try:
            return execute(sql)
        finally:
            self._usage.seconds += time.perf_counter() - started


def _for_the_wire(sql: str, plan: Plan) -> str:
    """Wrap the query of `plan` so that its columns have their wire types."""
    return f"SELECT {', '.join(arrow_conversion.select_list(plan.columns, arrow_conversion.outgoing))} FROM ({sql})"


def _page_ends(partitions: Sequence[int], counts: Sequence[int]) -> Iterator[int]:
    """Yield the value of `monotonically_increasing_id()` before which each page ends."""
    room = PAGE_ROWS
    for partition, count in zip(partitions, counts, strict=True):
        for taken in range(room, count + 1, PAGE_ROWS):
            yield partition * _ROWS_OF_A_PARTITION + taken
        room = (room - count - 1) % PAGE_ROWS + 1
    yield 2**63 - 1
