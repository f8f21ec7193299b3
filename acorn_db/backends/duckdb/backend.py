"""Runs an action on DuckDB as a list of stages, each of which is one statement."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import pyarrow as pa

from acorn_db.backends.duckdb.connection import Connection
from acorn_db.backends.duckdb.dynamic_patterns import compute_per_value
from acorn_db.backends.duckdb.inline_values import as_table, is_plain, written_out
from acorn_db.backends.duckdb.io import dispatch as files
from acorn_db.backends.duckdb.io.protocol import file_list
from acorn_db.backends.duckdb.io.readers import scan_sql
from acorn_db.backends.duckdb.profiling import MAX_PROFILED_CTES, Calls, native_rows, parsed, usage_of
from acorn_db.backends.duckdb.sql_query import DuckDBQueryWriter
from acorn_db.backends.protocol import BackendCapabilities, Usage
from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.arrow_sizes import column_in_pieces
from acorn_db.datatypes.convert.python import from_python, to_python
from acorn_db.errors import PySparkException
from acorn_db.functions.common.python_fallback import OnArrow, SqlPerValue
from acorn_db.functions.registry import InPython
from acorn_db.ir.expr import EvalMode, Expr
from acorn_db.ir.plan import (
    Aggregate,
    Limit,
    MapBatches,
    Numbered,
    Plan,
    Scan,
    Select,
    Sort,
    Stored,
    Values,
    is_tiny,
    stored_like,
)
from acorn_db.ir.stages import OPTIONAL_CUTS, Cut, Stage, StageFailed, Stages, StatementLimits
from acorn_db.ir.udf import TranslatedCall, UdfCall
from acorn_db.sources.files.listing import local_file
from acorn_db.sqlgen.duckdb import quote, type_name
from acorn_db.udf_runtime import tasks
from acorn_db.udf_runtime.batching import groups, in_groups
from acorn_db.udf_runtime.runner import InProcessRunner, OperatorWork, UdfRunner, UdfWork

if TYPE_CHECKING:
    from acorn_db.sources.files.write.target import Target

T = TypeVar("T")

PAGE_ROWS = 122_880
_BRIEF_HEIGHT = 6
_SAVED_AS = "FORMAT parquet, COMPRESSION lz4, WRITE_BLOOM_FILTER false"


class DuckDB:
    """The DuckDB back end. It implements `Backend`, and the `Resources` that its query writer asks for."""

    capabilities = BackendCapabilities("duckdb", StatementLimits(height=16), has_row_identity=True)

    def __init__(
        self,
        memory: int | None = None,
        threads: int | None = None,
        shows_progress: Callable[[], bool] = lambda: False,
        udf_runner: UdfRunner | None = None,
    ) -> None:
        self._udf_runner = InProcessRunner() if udf_runner is None else udf_runner
        self._connection = Connection(memory, threads)
        self._shows_progress = shows_progress
        self._usage = Usage()
        self._scratch: list[str] = []
        """The tables to drop when the action ends."""
        self._registered: dict[object, str] = {}
        self._sizes: dict[str, int] = {}
        self._written_rows: list[str] = []
        """The SQL text of each local frame that this action's statements hold as VALUES."""

    @contextmanager
    def action(self, *, profiled: bool = False) -> Iterator[Usage]:
        self._usage = Usage(profiled=profiled)
        try:
            progress = self._connection.showing_progress() if self._shows_progress() else nullcontext()
            with progress, tasks.task(is_query=True):
                yield self._usage
        finally:
            while self._scratch:
                self.drop(self._scratch.pop())
            self._registered.clear()
            self._written_rows.clear()
            self._connection.unregister_tables()

    def collect(self, stages: Stages) -> pa.Table:
        plan = stages.last
        if isinstance(plan, Values):
            return plan.table.value
        self._run_earlier(stages)
        if plan.height <= _BRIEF_HEIGHT and is_tiny(plan) and is_plain(plan) and not self._usage.profiled:
            return as_table(self._run(plan, partial(self._connection.rows, brief=True)), plan)
        rows = self._run(plan, self._connection.few_rows if _is_short(plan) else self._connection.arrow)
        return rows if plan.columns else rows.select([])

    def write(self, stages: Stages, target: Target) -> None:
        self._run_earlier(stages)
        self._run(stages.last, lambda sql: files.write(self._connection, sql, target))

    def store(self, stages: Stages) -> Stored:
        self._run_earlier(stages)
        return self._sized(partial(self._create, self._connection.new_name("stored"), stages.last))

    def save(self, table: Plan, file: Path) -> None:
        self._connection.execute(f"COPY ({DuckDBQueryWriter(self).query(table)}) TO {quote(str(file))} ({_SAVED_AS})")

    def load(self, table: Stored, file: Path) -> None:
        columns = ", ".join(f"CAST(c{c.index} AS {type_name(c.type)}) AS c{c.index}" for c in table.columns)
        rows = f"SELECT {columns} FROM read_parquet({file_list([local_file(str(file))])})"

        def create() -> Stored:
            self._connection.may_spill()
            self._connection.execute(f"CREATE TEMP TABLE {table.name} AS {rows}")
            return table

        self._sized(create)

    def _sized(self, create: Callable[[], Stored]) -> Stored:
        """Call `create`, and note the size of the table that it makes."""
        before = self._bytes_in_tables() if self._scratch else sum(self._sizes.values())
        table = create()
        self._sizes[table.name] = max(self._bytes_in_tables() - before, 1)
        return table

    def size_of(self, table: Stored) -> int:
        return self._sizes[table.name]

    def pages(self, table: Stored) -> Iterator[pa.Table]:
        for start in range(0, table.rows, PAGE_ROWS):
            yield self._connection.arrow(f"FROM {table.name} WHERE rowid >= {start} AND rowid < {start + PAGE_ROWS}")

    def drop(self, name: str) -> None:
        self._sizes.pop(name, None)
        self._connection.execute(f"DROP TABLE IF EXISTS {name}")

    def text(self, stages: Stages) -> str:
        for stage in stages.earlier:
            self._compile(*_statement_of(stage))
        if not isinstance(stages.last, Values):
            self._compile(stages.last)
        return self._usage.sql

    def evaluate(self, local: Plan) -> list[int]:
        return [value for (value,) in self._connection.rows(DuckDBQueryWriter(self).query(local))]

    def describe(
        self,
        format: str,
        paths: Sequence[str],
        schema: t.StructType | None,
        options: Mapping[str, str],
        eval_mode: EvalMode,
    ) -> Scan:
        self._connection.may_spill()
        return files.describe(self._connection, format, paths, schema, options, eval_mode)

    def memory_limit(self) -> int:
        ((limit,),) = self._connection.rows("SELECT parse_formatted_bytes(current_setting('memory_limit'))")
        return int(limit)

    def close(self) -> None:
        self._connection.close()
        if "_second_connection" in vars(self):
            self._second_connection.close()

    def table(self, leaf: Plan, *, in_order: bool) -> str:
        """Return the table or subquery for a leaf, which may be a `Numbered` scan or stored table."""
        source = leaf.child if isinstance(leaf, Numbered) else leaf
        is_numbered = source is not leaf
        if isinstance(source, Scan):
            return scan_sql(self._connection, source, in_order=in_order, numbered=is_numbered)
        if isinstance(source, Stored):
            return f"(SELECT *, rowid AS c{len(source.columns)} FROM {source.name})" if is_numbered else source.name
        assert isinstance(leaf, Values)
        return self._once(leaf, partial(self._local_rows, leaf))

    def _local_rows(self, leaf: Values) -> str:
        """Return a few local rows as SQL text. Register more as an Arrow table, and return its name."""
        if text := written_out(leaf):
            self._written_rows.append(text)
            return text
        rows = leaf.table.value if leaf.columns else pa.table({"nothing": pa.nulls(leaf.table.value.num_rows)})
        return self._connection.register_table(rows)

    def python_udf(self, call: UdfCall | TranslatedCall) -> str:
        """Return the name of the SQL function that calls a user's function during this action."""
        work = UdfWork(call.udf, tuple(arg.type for arg in call.args), call.keywords)
        return self._once(work, lambda: self._register(self._open_counted(work), call, once=True))

    def _open_counted(self, work: UdfWork) -> Callable[[Sequence[pa.ChunkedArray]], pa.Array]:
        """Open a UDF in the runner, and add the rows and the time of each batch to the action's usage."""
        function = self._udf_runner.open_udf(work)

        def counted(columns: Sequence[pa.ChunkedArray]) -> pa.Array:
            started, count = time.perf_counter(), len(columns[0])
            self._usage.python_rows[work.udf] += count
            try:
                return function(columns[: len(work.argument_types)], count)
            finally:
                self._usage.python_seconds[work.udf] += time.perf_counter() - started

        return counted

    def python_form(self, form: InPython, call: Expr) -> str:
        """Return the name of the SQL function that computes one of Spark's own functions in Python."""

        def compute(columns: Sequence[pa.ChunkedArray]) -> pa.Array:
            if isinstance(form, OnArrow):
                return form.function(*(pa.concat_arrays(column.chunks) for column in columns))
            if isinstance(form, SqlPerValue):
                return compute_per_value(self._second_connection, form, call, columns)
            args = [to_python(column, arg.type) for column, arg in zip(columns, call.children, strict=False)]
            rows = zip(*args, strict=True) if args else [()] * len(columns[0])
            return column_in_pieces(partial(from_python, t=call.type), [form.function(*row) for row in rows])

        return self._once(call, lambda: self._register(compute, call, once=False))

    @cached_property
    def _second_connection(self) -> Connection:
        """A connection for SQL that runs inside a Python function, while the first is busy with the query."""
        return Connection()

    def _register(self, function: Callable[[Sequence[pa.ChunkedArray]], pa.Array], call: Expr, *, once: bool) -> str:
        """Register `function` with the argument and result types of `call`, and return its name."""
        # A call without arguments gets a dummy, which tells how many rows there are.
        takes = [type_name(arg.type) for arg in call.children] or ["INTEGER"]
        return self._connection.register_function(function, takes, type_name(call.type), once=once)

    def _once(self, key: object, register: Callable[[], str]) -> str:
        """Return the SQL name for `key`, calling `register` only the first time in an action."""
        if key not in self._registered:
            self._registered[key] = register()
        return self._registered[key]

    def _run_earlier(self, stages: Stages) -> None:
        """Run each stage but the last, into a table that lasts until the action ends."""
        for stage in stages.earlier:
            plan, name = _statement_of(stage)
            self._scratch.append(name)
            try:
                table = self._create(name, plan)
            except PySparkException as error:
                # It may have failed on a row that a later filter removes.
                if stage.cut in OPTIONAL_CUTS:
                    raise StageFailed(stage) from error
                raise
            if stage.cut is Cut.FIRST_ROWS and table.rows < stage.table.rows:
                raise StageFailed(stage)
            if stage.operator:
                self._map_batches(stage.operator, table, stage.table.name)

    def _map_batches(self, operator: MapBatches, source: Stored, name: str) -> None:
        """Run a user-defined operator over `source`, into a new table."""
        self._usage.python_rows[operator.name] += source.rows
        pieces = self.pages(source) if operator.group_by is None else groups(self.pages(source))
        started = time.perf_counter()
        columns = ", ".join(f"c{column.index} {type_name(column.type)}" for column in operator.columns)
        self._scratch.append(name)
        self._connection.execute(f"CREATE TEMP TABLE {name} ({columns})")
        work = OperatorWork(operator.function.value, operator.name, PAGE_ROWS)
        for page in self._udf_runner.run_operator(work, pieces):
            self._connection.insert(name, page)
        self._usage.seconds += time.perf_counter() - started
        self._usage.python_seconds[operator.name] += time.perf_counter() - started

    def _bytes_in_tables(self) -> int:
        """Return the bytes that all tables hold together. DuckDB does not report the size of one table."""
        ((held,),) = self._connection.rows(
            "SELECT sum(memory_usage_bytes + temporary_storage_bytes) FROM duckdb_memory() "
            "WHERE tag IN ('IN_MEMORY_TABLE', 'OVERFLOW_STRINGS')",
            brief=True,
        )
        return int(held)

    def _create(self, name: str, plan: Plan) -> Stored:
        """Run `plan` into a new table."""
        ((rows,),) = self._run(plan, self._connection.rows, name)
        return stored_like(plan, name, rows)

    def _compile(self, plan: Plan, into: str | None = None) -> tuple[Calls, str]:
        """Write and record the statement of a plan, which fills the table `into` if one is named."""
        if not is_tiny(plan):
            self._connection.may_spill()
        writer = DuckDBQueryWriter(self)
        sql = writer.query(plan, in_order=into is not None)
        if into is not None:
            sql = f"CREATE TEMP TABLE {into} AS {sql}"
        shown = sql
        for rows in sorted(self._written_rows, key=len, reverse=True):
            shown = shown.replace(rows, "local_rows")
        self._usage.statements.append(shown)
        return writer.calls, sql

    def _run(self, plan: Plan, execute: Callable[[str], T], into: str | None = None) -> T:
        """Write the statement of a plan, pass it to `execute`, and record its files and its time."""
        calls, sql = self._compile(plan, into)
        self._usage.add_files_of(plan)
        started = time.perf_counter()
        try:
            if calls.columns or self._usage.profiled:
                return self._profiled(plan, calls, sql, execute)
            return execute(sql)
        finally:
            self._usage.seconds += time.perf_counter() - started

    def _profiled(self, plan: Plan, calls: Calls, sql: str, execute: Callable[[str], T]) -> T:
        """Run a statement, and count the rows of its translations and operators."""
        usage, before, profile = self._usage, self._usage.python_rows.copy(), None
        try:
            # A statement has one CTE a line.
            if sql.count("\n") > MAX_PROFILED_CTES:
                return execute(sql)
            with self._connection.profiling() as read_profile:
                result = execute(sql)
                profile = parsed(read_profile())
            if profile and usage.profiled:
                usage.operators += usage_of(profile, len(usage.statements) - 1)
            return result
        finally:
            for udf, rows in native_rows(plan, calls, profile, usage.python_rows - before).items():
                earlier = usage.native_rows.get(udf, 0)
                usage.native_rows[udf] = None if rows is None or earlier is None else earlier + rows


def _statement_of(stage: Stage) -> tuple[Plan, str]:
    """Return the plan that DuckDB runs for a stage, and the name of the table that it fills."""
    if stage.operator is None:
        return stage.plan, stage.table.name
    keys = stage.operator.group_by
    plan = stage.plan if keys is None else in_groups(stage.plan, keys)
    return plan, f"{stage.table.name}_input"


def _is_short(plan: Plan) -> bool:
    """Whether the result is likely to be small beside the work of finding it."""
    while isinstance(plan, Select | Sort) and len(plan.inputs) == 1:
        plan = plan.inputs[0]
    return isinstance(plan, Aggregate | Limit) or is_tiny(plan)
