"""One DuckDB connection, set up for Spark's semantics, and raising Spark's errors."""

from __future__ import annotations

import inspect
import itertools
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import Any, TypeVar

import duckdb
import pyarrow as pa

from acorn_db.backends.duckdb.errors import as_spark_error
from acorn_db.backends.progress import Progress, terminal
from acorn_db.datatypes.convert.arrow_sizes import chunks_of, joined, narrowed, split
from acorn_db.sources.files.scratch import Scratch
from acorn_db.sqlgen.duckdb import quote
from acorn_db.udf_runtime.interrupts import Sidecar, interrupt_thread

T = TypeVar("T")

_numbers = itertools.count(1)
"""Across sessions, so that a table's name in a plan means one table."""


def track_progress(connection: duckdb.DuckDBPyConnection, wanted: bool) -> None:
    """Either way DuckDB draws no bar of its own, as it would in an interactive Python."""
    # In a notebook without ipywidgets it refuses both settings, and draws nothing anyway.
    with suppress(duckdb.InvalidInputException):
        connection.execute(f"SET enable_progress_bar = {wanted}" + "; SET enable_progress_bar_print = false" * wanted)


class Connection:
    def __init__(self, memory: int | None = None, threads: int | None = None) -> None:
        self._spill: Scratch | None = None
        self._sidecar = Sidecar()
        self._in_python: int | None = None
        """The thread that runs a lent function."""
        self._connection = duckdb.connect(
            config={
                "arrow_large_buffer_size": True,
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "max_expression_depth": 100_000,
                "python_enable_replacements": False,
                "temp_directory": "",
            }
        )
        # Without the first, statistics hide the NaNs of files that pyarrow wrote. Plans name their own time zones.
        self.execute("SET GLOBAL parquet_can_have_nan = true; SET TimeZone = 'UTC'")
        self.execute("SET order_by_non_integer_literal = true")  # as in orderBy(lit(True))
        track_progress(self._connection, False)
        if memory:
            self.execute(f"SET memory_limit = '{memory}B'")
        if threads:
            self.execute(f"SET threads = {threads}")
        self._registered = ExitStack()
        self._is_profiling = False
        self._progress: Progress | None = None
        self._python_turn = threading.Lock()
        self._failure: BaseException | None = None
        """What a lent function raised: DuckDB passes on only the text."""

    def may_spill(self) -> None:
        """The folder is made on demand, which spares a session of tiny queries the time."""
        if self._spill is None:
            with suppress(OSError):  # without it, what fits in memory still runs
                self._spill = Scratch()
                self.execute(f"SET temp_directory = {quote(str(self._spill.path / 'spilt'))}")

    def arrow(self, sql: str) -> pa.Table:
        return _with_regular_types(self._ask(lambda: self._connection.sql(sql).to_arrow_table()))

    def few_rows(self, sql: str) -> pa.Table:
        """As `arrow`, but it binds the query once where that binds it twice, at the price of copying the rows."""
        if self._is_profiling:
            return self.arrow(sql)  # DuckDB keeps no profile of a result that is copied so

        def copied() -> pa.Table:
            result = self._connection.execute(sql)
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                return result.to_arrow_table()

        return _with_regular_types(self._ask(copied))

    def rows(self, sql: str, *, brief: bool = False) -> list[tuple[Any, ...]]:
        return self._ask(lambda: self._connection.execute(sql).fetchall(), brief)

    def execute(self, sql: str) -> None:
        self.rows(sql, brief=sql.startswith(("SET ", "RESET ", "DROP ")))

    @contextmanager
    def profiling(self) -> Iterator[Callable[[], str]]:
        """Gives a way to read the profile, as JSON, of the last statement run inside."""
        self.execute("SET enable_profiling = 'no_output'")
        self._is_profiling = True
        try:
            yield self._connection.get_profiling_information
        finally:
            self._is_profiling = False
            self.execute("RESET enable_profiling")

    def showing_progress(self) -> AbstractContextManager[None]:
        if (stream := terminal()) is None:
            return nullcontext()
        if self._progress is None:
            track_progress(self._connection, True)
            self._progress = Progress(stream, self._connection.query_progress)
        return self._progress.shown()

    def new_name(self, prefix: str) -> str:
        return f"{prefix}_{next(_numbers)}"

    def register_table(self, rows: pa.Table | pa.RecordBatchReader) -> str:
        """A name under which SQL can read `rows` until `unregister_tables`."""
        name = self.new_name("local")
        self._connection.register(name, rows)
        self._registered.callback(self._connection.unregister, name)
        return name

    def insert(self, table: str, rows: pa.Table) -> None:
        self._ask(lambda: self._connection.from_arrow(rows).insert_into(table))

    def register_function(
        self,
        function: Callable[[Sequence[pa.ChunkedArray]], pa.Array],
        takes: Sequence[str],
        returns: str,
        *,
        once: bool,
    ) -> str:
        """A name under which SQL can call `function` until `unregister_tables`. `once`: exactly once for each row."""

        def call(*columns: pa.ChunkedArray) -> pa.Array:
            try:
                # Users' functions need not be thread-safe, and threads would only fight over the interpreter.
                with self._python_turn:
                    if self._failure is not None:
                        raise RuntimeError("Another batch has failed.")
                    self._in_python = threading.get_ident()
                    try:
                        return _in_batches_that_fit(function, columns)
                    finally:
                        self._in_python = None
            except BaseException as error:
                self._failure = self._failure or error
                raise

        # DuckDB counts the parameters, and takes a star for one.
        parameters = [inspect.Parameter(f"c{n}", inspect.Parameter.POSITIONAL_ONLY) for n in range(len(takes))]
        call.__dict__["__signature__"] = inspect.Signature(parameters)
        name, sql_type = self.new_name("python"), self._connection.sqltype
        options: dict[str, Any] = {"type": "arrow", "null_handling": "special", "side_effects": once}
        self._connection.create_function(name, call, [sql_type(t) for t in takes], sql_type(returns), **options)
        self._registered.callback(self._connection.remove_function, name)
        return name

    def unregister_tables(self) -> None:
        self._registered.close()

    def close(self) -> None:
        self._connection.close()
        self._sidecar.close()
        if self._spill:
            self._spill.close()

    def _ask(self, work: Callable[[], T], brief: bool = False) -> T:
        """Handing work to another thread costs up to a millisecond, which a `brief` statement is spared."""
        self._failure = None
        try:
            return self._sidecar.run(work, None if brief else self._cancel)
        except duckdb.Error as error:
            if self._failure is None:
                raise as_spark_error(error) from error
        except RuntimeError as error:
            if str(error) != "Query interrupted":
                raise
            self._cancel()  # DuckDB has met Ctrl-C itself
        assert self._failure is not None
        raise self._failure

    def _cancel(self) -> None:
        """DuckDB does not look at signals inside a long task, nor at interrupts inside a lent function."""
        self._failure = self._failure or KeyboardInterrupt()
        self._connection.interrupt()
        if self._in_python is not None:
            interrupt_thread(self._in_python)


def _with_regular_types(table: pa.Table) -> pa.Table:
    """DuckDB cuts batches by rows and not by bytes, so it is asked for large types, which hold any batch."""
    return pa.Table.from_arrays(list(map(narrowed, table.columns)), table.column_names)


def _in_batches_that_fit(
    function: Callable[[Sequence[pa.ChunkedArray]], pa.Array], columns: Sequence[pa.ChunkedArray]
) -> pa.Array:
    table = pa.Table.from_arrays(list(map(narrowed, columns)), [""] * len(columns))
    return joined([chunk for batch in split(table) for chunk in chunks_of(function(batch.columns))])
