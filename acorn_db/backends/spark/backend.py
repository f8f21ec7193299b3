"""Runs an action as a list of stages, each one statement of Spark SQL."""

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
from acorn_db.backends.spark.sql_query import OUTSIDE_GUARD, Statement
from acorn_db.datatypes import classes as t
from acorn_db.errors import PySparkException, unsupported
from acorn_db.ir.expr import EvalMode, Trait
from acorn_db.ir.plan import MapBatches, Plan, Scan, Stored, Values, operators, stored_like, values_like
from acorn_db.ir.udf import TranslatedCall, Udf, udf_calls
from acorn_db.optimizer.physical.decorrelate import decorrelated
from acorn_db.optimizer.physical.prune_partitions import with_fewer_files
from acorn_db.sources.files import row_estimates
from acorn_db.sources.files.write.target import Target

T = TypeVar("T")
RunStage = Callable[[Plan, statement_settings.Needs, Callable[[str], str]], str]
"""From a stage, the settings that it needs and what makes a view of its SQL, to the name of that view."""

STAGE_HEIGHT, STAGE_OPERATORS = 48, 400
"""Catalyst takes a plan for a tree, so an operator counts once for each way to it."""
PAGE_ROWS = 1 << 20
MOST_SAVED_BYTES = 64 << 20
_RECOVERIES = 3
_ROWS_OF_A_PARTITION = 1 << 33
_OUR_SQL = {
    "spark.sql.groupByOrdinal": "false",
    "spark.sql.orderByOrdinal": "false",
    "spark.sql.variable.substitute": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}


class Conf(Protocol):
    """A session's settings, as they are at each action."""

    def given(self) -> dict[str, str]: ...

    def size(self, key: str, default: int) -> int: ...

    @property
    def eval_mode(self) -> EvalMode: ...


class Spark:
    capabilities = BackendCapabilities(
        "spark", overhead=40, seconds_to_reach_python=1.0, numbers_rows_by_partition=True
    )

    def __init__(self, conf: Conf) -> None:
        self._conf = conf
        self._link = DriverClient(self._passed_on())
        self._files = Files(self._link, REMOTE in conf.given())
        self._resources = Resources(self._link, self._files)
        self._usage = Usage()
        self._scratch: list[str] = []
        self._recipes: dict[str, lineage.Recipe] = {}
        self._failed_guards: weakref.WeakSet[Udf] = weakref.WeakSet()
        """Functions that have met a row outside their guard."""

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

    def collect(self, plan: Plan) -> pa.Table:
        if isinstance(plan, Values):
            return plan.table.value
        rows = self._run(plan, lambda sql: self._link.call("collect", _for_the_wire(sql, plan)))
        return arrow_conversion.in_storage_form(rows, plan.columns)

    def write(self, plan: Plan, target: Target) -> None:
        # Only a local folder is left as it was by a write that fails.
        self._run(plan, partial(self._files.write, target=target), may_repeat=self._files.is_local(target.path))

    def store(self, plan: Plan) -> Stored:
        return self._store(new_name("stored"), plan)

    def _store(self, name: str, plan: Plan) -> Stored:
        files = {scan: self._resources.states(scan) for scan in plan.scans}
        recipe = lineage.Recipe(name, plan, files, lineage.sources_of(plan, self._recipes))
        try:
            rows = self._run(plan, partial(self._link.call, "store", name))
        except BaseException:
            self._link.call("drop", [name])
            raise
        self._recipes[name] = recipe
        return stored_like(plan, name, rows)

    def save(self, table: Plan, file: Path) -> None:
        if isinstance(table, Stored) and estimated_bytes(table) > MOST_SAVED_BYTES:
            raise unsupported(f"bringing an entry of over {MOST_SAVED_BYTES >> 20} MiB from the cluster to this disk")
        pq.write_table(self.collect(table), file)

    def load(self, table: Stored, file: Path) -> None:
        with pq.ParquetFile(file) as saved:
            self._store(table.name, values_like(table, arrow_conversion.in_storage_form(saved.read(), table.columns)))

    def size_of(self, table: Stored) -> int:
        return estimated_bytes(table)

    def pages(self, table: Stored) -> Iterator[pa.Table]:
        def ask(make: Callable[[str], str], recoveries: int = _RECOVERIES) -> pa.Table:
            with self.action():
                return self._run(table, lambda sql: self._link.call("collect", make(sql)), recoveries=recoveries)

        def page(low: int, high: int, sql: str) -> str:
            numbered = f"SELECT *, monotonically_increasing_id() AS n FROM ({sql})"
            return _for_the_wire(f"SELECT * FROM ({numbered}) WHERE n >= {low}L AND n < {high}L", table)

        counting = "SELECT spark_partition_id() AS p FROM ({})"
        if table.rows <= PAGE_ROWS:
            ends = [2**63 - 1]
        else:
            counts = ask(lambda sql: f"SELECT p, count(*) FROM ({counting.format(sql)}) GROUP BY p ORDER BY p")
            ends = list(_page_ends(*counts.to_pydict().values()))
        for low, high in zip([0, *ends], ends, strict=False):
            # A table that is made again may be split otherwise, and its pages would then miss or repeat rows.
            if rows := ask(partial(page, low, high), _RECOVERIES if len(ends) == 1 else 0):
                yield arrow_conversion.in_storage_form(rows, table.columns)

    def drop(self, name: str) -> None:
        self._recipes.pop(name, None)
        self._link.call("drop", [name])

    def text(self, plan: Plan) -> str:
        speculate = self._may_speculate(plan)

        def rehearse(stage: Plan, *unused: object) -> str:
            self._compile(stage, speculate)
            return new_name("stage")

        if not isinstance(plan, Values):
            self._configure({})
            last, _ = self._last_of_stages(self._with_fewer_files(plan), rehearse)
            self._compile(last, speculate)
        return self._usage.sql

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

    def expected_rows(self, scan: Scan) -> int:
        return row_estimates.expected_rows(scan)

    def memory_limit(self) -> int:
        """Blocks that do not fit go to the executors' disks, so this need not be exact."""
        executors = int(self._conf.given().get("spark.executor.instances", 1))
        return max(self._conf.size("spark.executor.memory", 0) * executors, 4 << 30)

    def close(self) -> None:
        self._link.close()

    def _passed_on(self) -> dict[str, str]:
        return {
            key: value for key, value in self._conf.given().items() if not key.startswith("spark.acorn.")
        } | _OUR_SQL

    def _configure(self, needs: statement_settings.Needs) -> None:
        zone = {statement_settings.ZONE: self._conf.eval_mode.zone}
        self._link.call("configure", self._passed_on() | zone | statement_settings.as_settings(needs))

    def _may_speculate(self, plan: Plan) -> bool:
        """Whether to bet that no row is outside a guard. A second run must not call a Python function again."""
        if any(isinstance(operator, MapBatches) for operator in operators(plan, Trait.PYTHON)):
            return False
        return all(isinstance(call, TranslatedCall) and call.udf not in self._failed_guards for call in udf_calls(plan))

    def _run(
        self, plan: Plan, execute: Callable[[str], T], *, may_repeat: bool = True, recoveries: int = _RECOVERIES
    ) -> T:
        """Run again after a lost bet, and after a lost executor."""
        speculate = may_repeat and self._may_speculate(plan)
        while True:
            try:
                return self._execute(plan, execute, speculate)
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
        for recipe in lineage.to_make_again(wanted):
            if recipe.name not in self._recipes:
                self._recipes[recipe.name] = recipe
                self._scratch.append(recipe.name)
            self._link.call("drop", [recipe.name])
            self._execute(recipe.plan, partial(self._link.call, "store", recipe.name), speculate=False)

    def _execute(self, plan: Plan, execute: Callable[[str], T], speculate: bool) -> T:
        def run_stage(stage: Plan, needs: statement_settings.Needs, define: Callable[[str], str]) -> str:
            self._scratch.append(self._send(stage, needs, speculate, define))
            return self._scratch[-1]

        plan = self._with_fewer_files(plan)
        self._usage.add_files_of(plan)
        self._usage.native_rows.update({call.udf: None for call in udf_calls(plan) if isinstance(call, TranslatedCall)})
        try:
            return self._send(*self._last_of_stages(plan, run_stage), speculate, execute)
        finally:
            self._resources.count(self._usage)

    def _with_fewer_files(self, plan: Plan) -> Plan:
        return with_fewer_files(plan, lambda local: list(zip(self._quietly(local).column(0).to_pylist())))

    def _compile(self, plan: Plan, speculate: bool) -> str:
        """Write and record the statement of a plan."""
        self._usage.statements.append(Statement(self._resources, speculate).query(plan))
        return self._usage.statements[-1]

    def _quietly(self, local: Plan) -> pa.Table:
        """The rows of a plan that is no part of the user's query."""
        self._configure(statement_settings.needs_of(local))
        return self._link.call("collect", Statement(self._resources, False).query(local))

    def _send(self, plan: Plan, needs: statement_settings.Needs, speculate: bool, execute: Callable[[str], T]) -> T:
        self._configure(needs)
        sql = self._compile(plan, speculate)
        started = time.perf_counter()
        try:
            return execute(sql)
        finally:
            self._usage.seconds += time.perf_counter() - started

    def _last_of_stages(self, whole: Plan, run_stage: RunStage) -> tuple[Plan, statement_settings.Needs]:
        """Give a name to each part that one statement cannot hold, and return the rest, with the settings it needs."""
        root = decorrelated(whole)
        rest: dict[Plan, Plan] = {}
        needs: dict[Plan, dict[str, str]] = {}
        weight: dict[Plan, int] = {}

        def named(part: Plan, like: Plan, define: Callable[[str], str]) -> Plan:
            view = stored_like(like, run_stage(part, needs[part], define), 0)
            needs[view], weight[view] = {}, 1
            return view

        def define(how: str, sql: str) -> str:
            self._link.call(how, name := new_name("stage"), sql)
            return name

        for operator in operators(root):
            own = dict(statement_settings.needs_of(operator))
            for child in operator.children:
                if not statement_settings.agree(own, needs[rest[child]]):
                    rest[child] = named(rest[child], child, partial(define, "define_view"))
                own |= needs[rest[child]]
            plan = operator.with_children(rest.__getitem__)
            needs[plan], weight[plan] = own, 1 + sum(weight[child] for child in plan.children)
            if isinstance(plan, MapBatches):
                plan = named(plan.child, plan, partial(self._operator, plan))
            elif operator is not root and not plan.traits & Trait.CORRELATED:
                if plan.height >= STAGE_HEIGHT or weight[plan] >= STAGE_OPERATORS:
                    plan = named(plan, plan, partial(define, "store"))
            rest[operator] = plan
        return rest[root], needs[rest[root]]

    def _operator(self, plan: MapBatches, source_sql: str) -> str:
        if plan.whole:
            source_sql = f"SELECT /*+ COALESCE(1) */ * FROM ({source_sql})"
        return self._resources.operator(plan, _for_the_wire(source_sql, plan.child))


def _for_the_wire(sql: str, plan: Plan) -> str:
    return f"SELECT {', '.join(arrow_conversion.select_list(plan.columns, arrow_conversion.outgoing))} FROM ({sql})"


def _page_ends(partitions: Sequence[int], counts: Sequence[int]) -> Iterator[int]:
    """The value of `monotonically_increasing_id()` before which each page ends."""
    room = PAGE_ROWS
    for partition, count in zip(partitions, counts, strict=True):
        for taken in range(room, count + 1, PAGE_ROWS):
            yield partition * _ROWS_OF_A_PARTITION + taken
        room = (room - count - 1) % PAGE_ROWS + 1
    yield 2**63 - 1
