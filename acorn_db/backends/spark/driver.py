"""The Spark driver: a script that runs in a process of its own, where the name `pyspark` is the real one.

It imports nothing of Acorn DB. Requests and replies are plain values and Arrow tables.
"""

from __future__ import annotations

import importlib
import json
import os
import pickle
import sys
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

Options = Mapping[str, str]
Counts = Counter[tuple[str, str]]
"""Keyed by the name of a function, and then by "rows" or "seconds"."""


def _real(module: str) -> Any:
    """Import a module of the real PySpark."""
    return importlib.import_module(f"pyspark.{module}")


def _type(text: str) -> Any:
    """Parse a data type from its JSON."""
    return _real("sql.types")._parse_datatype_json_value(json.loads(text))


class _Adding:
    """Tells Spark's accumulator how `Counts` add up."""

    def zero(self, value: Counts) -> Counts:
        return Counter()

    def addInPlace(self, total: Counts, more: Counts) -> Counts:
        total.update(more)
        return total


def _on_executor(name: str, pickled: bytes, counter: Any) -> Callable[[], Any]:
    """Return a function that unpickles the work once in each task, and gives it a way to report its counts."""
    loaded: list[Any] = []

    def report(**counts: float) -> None:
        if counter is not None:
            counter.add(Counter({(name, what): count for what, count in counts.items()}))

    def load() -> Any:
        if not loaded:
            loaded.append(pickle.loads(pickled)(report))
        return loaded[0]

    return load


class Session:
    """The Spark session behind one of Acorn DB's. `DriverClient.call` calls its methods by name.

    A view holds an analysed plan, and so keeps the settings that it was made under.
    """

    def __init__(self, settings: Options, siblings: Sequence[Session]) -> None:
        builder = _real("sql").SparkSession.builder.config(map=dict(settings))
        # It would print each error again, with SQL that the user did not write.
        _real("logger").PySparkLogger.getLogger("SQLQueryContextLogger").disabled = True
        self._is_remote = "spark.remote" in settings
        if self._is_remote:
            self.spark: Any = builder.create()
        else:
            # `getOrCreate` would put these settings into the session that is there.
            self.spark = siblings[0].spark.newSession() if siblings else builder.getOrCreate()
        self._context = None if self._is_remote else self.spark.sparkContext
        self._counter = self._context and self._context.accumulator(Counter(), _Adding())
        self._counts: Counts = Counter()
        self._checkpoints: dict[str, Any] = {}
        self._changed: dict[str, str] = {}

    def close(self, is_last: bool) -> None:
        """Stop Spark, or only drop this session's tables if other sessions share its context."""
        if is_last or self._is_remote:
            self.spark.stop()
        else:
            self.drop(list(self._checkpoints))

    def cancel(self) -> None:
        """Cancel the running jobs."""
        if self._context:
            self._context.cancelAllJobs()
        else:
            self.spark.interruptAll()

    def configure(self, settings: Options) -> None:
        """Make `settings` the session's, and unset those that are no longer among them.

        Spark refuses those that it fixes at the start, which were given then. Each is noted as soon as it is set, as
        the next may be invalid.
        """
        for key in self._changed.keys() - settings.keys():
            with suppress(_real("errors").AnalysisException):
                self.spark.conf.unset(key)
            del self._changed[key]
        for key, value in settings.items() - self._changed.items():
            with suppress(_real("errors").AnalysisException):
                self.spark.conf.set(key, value)
            self._changed[key] = value

    def default_scheme(self) -> str:
        """Return the URI of the file system on which a path without a scheme is looked up."""
        if self._context:
            return str(self._context._jsc.hadoopConfiguration().get("fs.defaultFS"))
        return str(self.spark.conf.get("fs.defaultFS", "file:///"))

    def file_status(self, path: str) -> tuple[int, int, str] | None:
        """Return a file's size, mtime and ETag.

        Return None if the file has gone, or cannot be asked about, as over Spark Connect.
        """
        if not self._context:
            return None
        file = self._context._jvm.org.apache.hadoop.fs.Path(path)
        try:
            status = file.getFileSystem(self.spark._jsparkSession.sessionState().newHadoopConf()).getFileStatus(file)
        except Exception:
            return None
        return status.getLen(), status.getModificationTime(), status.getEtag() if "getEtag" in dir(status) else ""

    def _load(self, format: str, paths: Sequence[str], schema: str | None, options: Options) -> Any:
        reader = self.spark.read.format(format).options(**options)
        return (reader.schema(_type(schema)) if schema else reader).load(list(paths))

    def describe(self, format: str, paths: Sequence[str], *how: Any) -> tuple[str, list[str]]:
        """Return the schema of some files, as JSON, and their URIs."""
        frame = listing = self._load(format, paths, *how)
        if self._context:
            # A file that two paths or patterns reach is read twice, but a frame names it once.
            leaf = frame._jdf.queryExecution().analyzed()
            listing = leaf.relation().location() if leaf.nodeName() == "LogicalRelation" else frame
        return frame.schema.json(), list(listing.inputFiles())

    def define_scan(self, name: str, columns: Sequence[str], *reading: Any) -> None:
        """Define a view that selects `columns` from files. `reading` holds the arguments of `_load`."""
        self._load(*reading).selectExpr(*columns).createOrReplaceTempView(name)

    def define_rows(self, name: str, columns: Sequence[str], rows: Any, schema: str) -> None:
        """Define a view that selects `columns` from an Arrow table."""
        self.spark.createDataFrame(rows, _type(schema)).selectExpr(*columns).createOrReplaceTempView(name)

    def define_view(self, name: str, sql: str) -> None:
        """Define a view of a query."""
        self.spark.sql(sql).createOrReplaceTempView(name)

    def ship(self, archive: str) -> None:
        """Make a zip of Python modules importable on the executors."""
        if self._is_remote:
            self.spark.addArtifacts(archive, pyfile=True)
        elif os.path.basename(archive) not in self.spark.sparkContext._python_includes:
            self.spark.sparkContext.addPyFile(archive)

    def define_function(self, name: str, pickled: bytes, returns: str, is_deterministic: bool) -> None:
        """Register a pickled `executor_udfs.Function` as a SQL function."""
        functions, load = _real("sql.functions"), _on_executor(name, pickled, self._counter)
        udf = functions.arrow_udf(lambda *columns: load()(columns), _type(returns), functions.ArrowUDFType.SCALAR)
        self.spark.udf.register(name, udf if is_deterministic else udf.asNondeterministic())

    def define_operator(
        self, name: str, columns: Sequence[str], sql: str, pickled: bytes, schema: str, keys: Sequence[str] | None
    ) -> None:
        """Define a view of a pickled `executor_udfs.Operator` over a query, grouped by `keys` if they are given."""
        source, load = self.spark.sql(sql), _on_executor(name, pickled, self._counter)
        if keys is None:
            frame = source.mapInArrow(lambda batches: load().on_partition(batches), _type(schema))
        else:
            frame = source.groupBy(*keys).applyInArrow(lambda group: load().on_group(group), _type(schema))
        frame.selectExpr(*columns).createOrReplaceTempView(name)

    def collect(self, sql: str) -> Any:
        """Run a query, and return its rows as an Arrow table."""
        frame = self.spark.sql(sql)
        rows = frame.toArrow()
        self._count_remotely(frame)
        return rows

    def store(self, name: str, sql: str) -> int:
        """Keep a query's rows as a local checkpoint under a view, and return their number.

        Spark's cache manager never sees a checkpoint, and Catalyst sees nothing below one.
        """
        frame = self._checkpoints[name] = self.spark.sql(sql).localCheckpoint(eager=self._is_remote)
        frame.createOrReplaceTempView(name)
        return int(frame.count() if self._is_remote else _blocks(frame).count())

    def write(self, sql: str, names: Sequence[str], path: str, how: Mapping[str, Any], options: Options) -> None:
        """Write a query's rows to files. `how` holds the keyword arguments of `DataFrameWriter.save`."""
        frame = self.spark.sql(sql).toDF(*names) if names else self.spark.sql(sql).select()
        frame.write.options(**options).save(path, **how)
        self._count_remotely(frame)

    def drop(self, names: Sequence[str]) -> None:
        """Drop views, and free their checkpoints. Over Spark Connect, the server frees one once its frame has gone."""
        for name in names:
            self.spark.catalog.dropTempView(name)
            if name in self._checkpoints and self._context:
                self.free_blocks(name)
            self._checkpoints.pop(name, None)

    def free_blocks(self, name: str, wait: bool = False) -> None:
        """Free the executors' memory and disk that hold a stored table."""
        # The RDD's own method logs a warning about its lineage each time.
        self.spark.sparkContext._jsc.sc().unpersistRDD(_blocks(self._checkpoints[name]).id(), wait)

    def forget_functions(self, names: Sequence[str]) -> None:
        """Drop SQL functions that `define_function` registered."""
        for name in names:
            self.spark.sql(f"DROP TEMPORARY FUNCTION IF EXISTS {name}")

    def take_counts(self) -> dict[tuple[str, str], float]:
        """Return the rows and seconds that functions have reported since the last call."""
        counts, self._counts = self._counts, Counter()
        if self._counter:
            counts, self._counter.value = self._counter.value, Counter()
        return dict(counts)

    def _count_remotely(self, frame: Any) -> None:
        """Count the rows that went to Python from a query's metrics, as Spark Connect has no accumulators.

        The metrics do not say which function the rows went to.
        """
        info = frame.executionInfo if self._is_remote else None
        if not info or not info.metrics:
            return
        for operator in info.metrics._metrics:
            self._counts["", "rows"] += sum(m.value for m in operator.metrics if m.name == "pythonNumRowsReceived")


def _blocks(checkpoint: Any) -> Any:
    """Return the JVM's RDD that holds a checkpoint."""
    return checkpoint._jdf.queryExecution().analyzed().rdd()


def _failure(error: Exception) -> tuple[list[str], str | None, str]:
    """Describe an error in plain values: the names of its classes, Spark's condition, and the message."""
    java = getattr(error, "java_exception", None)
    while java is not None and java.getCause() is not None and not str(java.getMessage()).startswith("["):
        java = java.getCause()
    condition = error.getCondition() if hasattr(error, "getCondition") else None
    message = str(error).partition("\nJVM stacktrace:")[0] if java is None else java.getMessage() or java.toString()
    return [kind.__name__ for kind in type(error).__mro__], condition, message.strip()


class _Driver:
    """Answers the requests of all sessions, one at a time."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._sessions: dict[int, Session] = {}

    def serve(self) -> None:
        """Reply to requests until the program has gone, and then stop Spark."""
        requests: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(target=self._listen, args=(requests,), daemon=True).start()
        with suppress(BrokenPipeError):
            while request := requests.get():
                try:
                    reply = True, self._answer(*request)
                except Exception as error:
                    reply = False, _failure(error)
                self._connection.send(reply)
                del reply, request
        for session in self._sessions.values():
            session.close(is_last=True)

    def _answer(self, number: int, method: str, args: Sequence[Any]) -> Any:
        if method == "open":
            self._sessions[number] = Session(args[0], list(self._sessions.values()))
        elif method == "close":
            self._sessions.pop(number).close(is_last=not self._sessions)
        else:
            return getattr(self._sessions[number], method)(*args)

    def _listen(self, requests: SimpleQueue[Any]) -> None:
        """Queue the requests as they arrive, on a thread of its own.

        That lets it cancel a running query, on request or when the program has gone.
        """
        with suppress(EOFError, OSError):
            while True:
                number, method, args = self._connection.recv()
                if method == "cancel":
                    self._cancel([number])
                else:
                    requests.put((number, method, args))
        requests.put(None)
        self._cancel(list(self._sessions))

    def _cancel(self, numbers: Sequence[int]) -> None:
        for number in numbers:
            with suppress(Exception):
                self._sessions[number].cancel()


if __name__ == "__main__":
    _Driver(Connection(int(sys.argv[1]))).serve()
