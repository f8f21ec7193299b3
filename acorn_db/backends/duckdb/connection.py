"""One DuckDB connection, which is set up for Spark's semantics and raises Spark's errors."""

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
"""Shared by all sessions, so that a table's name in a plan means one table."""


def track_progress(connection: duckdb.DuckDBPyConnection, wanted: bool) -> None:
    """Turn DuckDB's tracking of progress on or off.

    Either way DuckDB draws no bar of its own, as it would in an interactive Python.
    """
    sql = f"SET enable_progress_bar = {wanted}"
    if wanted:
        sql += "; SET enable_progress_bar_print = false"
    # In a notebook without ipywidgets it refuses both settings, and draws nothing anyway.
    with suppress(duckdb.InvalidInputException):
        connection.execute(sql)


class Connection:
    """An in-memory DuckDB database, whose statements can call Python and can be stopped with Ctrl-C."""

    def __init__(self, memory: int | None = None, threads: int | None = None) -> None:
        self._spill: Scratch | None = None
        self._sidecar = Sidecar()
        self._in_python: int | None = None
        """The thread that is running a registered function."""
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
        self._python_lock = threading.Lock()
        self._failure: BaseException | None = None
        """What a registered function raised. DuckDB passes on only its text."""

    def may_spill(self) -> None:
        """Give DuckDB a folder to spill to. It is made on demand, which saves a session of tiny queries the time."""
        if self._spill is None:
            with suppress(OSError):  # without it, what fits in memory still runs
                self._spill = Scratch()
                self.execute(f"SET temp_directory = {quote(str(self._spill.path / 'spilt'))}")

    def arrow(self, sql: str) -> pa.Table:
        """Run a query, and return its rows as an Arrow table."""
        return _with_regular_types(self._call_duckdb(lambda: self._connection.sql(sql).to_arrow_table()))

    def few_rows(self, sql: str) -> pa.Table:
        """Run a query with a small result, and return its rows as an Arrow table.

        DuckDB binds the query once, where `arrow` makes it do so twice. The price is a copy of the rows.
        """
        if self._is_profiling:
            return self.arrow(sql)  # DuckDB keeps no profile of a result that is copied so

        def copied() -> pa.Table:
            result = self._connection.execute(sql)
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                return result.to_arrow_table()

        return _with_regular_types(self._call_duckdb(copied))

    def rows(self, sql: str, *, brief: bool = False) -> list[tuple[Any, ...]]:
        """Run a statement, and return its rows as tuples. A `brief` one cannot be cancelled."""
        return self._call_duckdb(lambda: self._connection.execute(sql).fetchall(), brief)

    def execute(self, sql: str) -> None:
        """Run a statement for its effect."""
        self.rows(sql, brief=sql.startswith(("SET ", "RESET ", "DROP ")))

    @contextmanager
    def profiling(self) -> Iterator[Callable[[], str]]:
        """Profile the statements in the block. Yield a function that returns the last one's profile as JSON."""
        self.execute("SET enable_profiling = 'no_output'")
        self._is_profiling = True
        try:
            yield self._connection.get_profiling_information
        finally:
            self._is_profiling = False
            self.execute("RESET enable_profiling")

    def showing_progress(self) -> AbstractContextManager[None]:
        """Show a progress bar during the block, if there is a terminal for it."""
        if (stream := terminal()) is None:
            return nullcontext()
        if self._progress is None:
            track_progress(self._connection, True)
            self._progress = Progress(stream, self._connection.query_progress)
        return self._progress.shown()

    def new_name(self, prefix: str) -> str:
        """Return a name that no other table or function in this process has."""
        return f"{prefix}_{next(_numbers)}"

    def register_table(self, rows: pa.Table | pa.RecordBatchReader) -> str:
        """Return a name under which SQL can read `rows`, until `unregister_tables`."""
        name = self.new_name("local")
        self._connection.register(name, rows)
        self._registered.callback(self._connection.unregister, name)
        return name

    def insert(self, table: str, rows: pa.Table) -> None:
        """Append `rows` to a table."""
        self._call_duckdb(lambda: self._connection.from_arrow(rows).insert_into(table))

    def register_function(
        self,
        function: Callable[[Sequence[pa.ChunkedArray]], pa.Array],
        takes: Sequence[str],
        returns: str,
        *,
        once: bool,
    ) -> str:
        """Return a name under which SQL can call `function` on batches, until `unregister_tables`.

        With `once`, DuckDB calls it exactly once for each row.
        """

        def call(*columns: pa.ChunkedArray) -> pa.Array:
            try:
                # Users' functions need not be thread-safe, and threads would only fight over the interpreter.
                with self._python_lock:
                    if self._failure is not None:
                        raise RuntimeError("Another batch has failed.")
                    self._in_python = threading.get_ident()
                    try:
                        return _in_batches_that_fit(function, columns)
                    finally:
                        self._in_python = None
            except BaseException as error:
                if self._failure is None:
                    self._failure = error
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
        """Remove the registered tables, and the registered functions too."""
        self._registered.close()

    def close(self) -> None:
        """Close the database, and remove its spill folder."""
        self._connection.close()
        self._sidecar.close()
        if self._spill:
            self._spill.close()

    def _call_duckdb(self, work: Callable[[], T], brief: bool = False) -> T:
        """Make one call to DuckDB. Raise its error as Spark's, or raise what a registered function raised.

        The call goes to the sidecar thread, so that Ctrl-C can cancel it. That costs up to a millisecond, so a `brief`
        statement runs on the caller's thread.
        """
        self._failure = None
        try:
            return self._sidecar.run(work, None if brief else self._cancel)
        except duckdb.Error as error:
            if self._failure is None:
                raise as_spark_error(error) from error
        except RuntimeError as error:
            if str(error) != "Query interrupted":
                raise
            self._cancel()  # DuckDB saw the Ctrl-C itself
        assert self._failure is not None
        raise self._failure

    def _cancel(self) -> None:
        """Stop the running statement, and the registered function that it is in, if any.

        DuckDB does not look at signals inside a long task, nor at interrupts inside a Python function.
        """
        if self._failure is None:
            self._failure = KeyboardInterrupt()
        self._connection.interrupt()
        if self._in_python is not None:
            interrupt_thread(self._in_python)


def _with_regular_types(table: pa.Table) -> pa.Table:
    """Convert Arrow's large string, binary and list types to the regular ones.

    DuckDB cuts batches by rows and not by bytes, so it is asked for the large types, which hold any batch.
    """
    return pa.Table.from_arrays(list(map(narrowed, table.columns)), table.column_names)


def _in_batches_that_fit(
    function: Callable[[Sequence[pa.ChunkedArray]], pa.Array], columns: Sequence[pa.ChunkedArray]
) -> pa.Array:
    """Call `function` on pieces of a batch that fit Arrow's regular types, and join the results."""
    table = pa.Table.from_arrays(list(map(narrowed, columns)), [""] * len(columns))
    return joined([chunk for batch in split(table) for chunk in chunks_of(function(batch.columns))])
