"""`SparkSession`, the entry point of the API, and its builder."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

from acorn_db.analyzer import parse
from acorn_db.analyzer.relation import Attribute, Relation
from acorn_db.analyzer.scope import Context
from acorn_db.datatypes.classes import DataType
from acorn_db.engine.commands.session_catalog import SessionCatalog
from acorn_db.engine.engine import Engine
from acorn_db.engine.settings import Settings
from acorn_db.errors import IllegalArgumentException, PySparkRuntimeError, PySparkTypeError
from acorn_db.functions.column import as_value
from acorn_db.functions.core.session import SPARK_VERSION
from acorn_db.ir.plan import Range, values_of
from acorn_db.ir.udf import Udf
from acorn_db.parser.commands import Command
from acorn_db.parser.names import parse_name
from acorn_db.sql import active_session
from acorn_db.sql.acorn import Acorn
from acorn_db.sql.catalog import Catalog
from acorn_db.sql.conf import RuntimeConfig
from acorn_db.sql.core.context import JavaContext, SparkContext
from acorn_db.sql.core.rdd import RDD, as_frame
from acorn_db.sql.dataframe import DataFrame
from acorn_db.sql.local.data import local_table
from acorn_db.sql.readwriter import DataFrameReader
from acorn_db.sql.sql_parameters import formatted
from acorn_db.sql.sql_variables import substituted
from acorn_db.sql.tvf import TableValuedFunction
from acorn_db.sql.udf import UDFRegistration
from acorn_db.sql.udtf import UDTFRegistration
from acorn_db.sql.unsupported import lacking


class Builder:
    """Collects settings for a session."""

    def __init__(self) -> None:
        self._options: dict[str, object] = {}

    def __repr__(self) -> str:
        return f"<pyspark.sql.session.SparkSession.Builder object at {id(self):#x}>"

    def config(
        self, key: str | None = None, value: Any = None, conf: Any = None, *, map: Mapping[str, Any] | None = None
    ) -> Self:
        if conf is not None:
            self._options |= dict(conf.getAll())
        elif map is not None:
            self._options |= map
        else:
            self._options[str(key)] = value
        return self

    def master(self, master: str) -> Self:
        return self.config("spark.master", master)

    def appName(self, name: str) -> Self:
        return self.config("spark.app.name", name)

    def enableHiveSupport(self) -> Self:
        return self.config("spark.sql.catalogImplementation", "hive")

    def remote(self, url: str) -> Self:
        return self.config("spark.remote", url)

    def getOrCreate(self) -> SparkSession:
        """Return the running session, with these settings applied to it, or else start a new one."""
        with active_session.lock:
            session = active_session.session()
            if session is None:
                return self.create()
            for key, value in self._options.items():
                session._engine.settings.set(key, value)
            return session

    def create(self) -> SparkSession:
        session = SparkSession(_options=SparkSession._launch_options | self._options)
        active_session.started.append(session)
        return session


class _FreshBuilder:
    """The descriptor for `SparkSession.builder`, which returns a new builder on each access."""

    def __get__(self, instance: object, owner: type) -> Builder:
        return Builder()


class _ActiveSession:
    """A descriptor that returns the active session, or None."""

    def __get__(self, instance: object, owner: type) -> SparkSession | None:
        return active_session.session()


class SparkSession:
    """One in-process engine, with its settings, views, functions and cache."""

    Builder: ClassVar = Builder
    builder = _FreshBuilder()
    version = SPARK_VERSION
    _instantiatedSession = _activeSession = _ActiveSession()
    _launch_options: ClassVar[dict[str, object]] = {}
    """The settings from `acorn-db run --conf`. As with spark-submit, the script's own settings override them."""

    def __new__(cls, sparkContext: SparkContext | None = None, **_: object) -> SparkSession:
        return super().__new__(cls) if sparkContext is None else sparkContext._session

    def __init__(
        self, sparkContext: SparkContext | None = None, *, _options: Mapping[str, object] | None = None
    ) -> None:
        if sparkContext is not None:
            return
        settings, self._first_options = Settings(), dict(_options or {})
        for key, value in self._first_options.items():
            settings.set(key, value)
        self._engine = Engine(settings)
        self._udfs: dict[str, Udf] = {}
        self.conf = RuntimeConfig(settings)
        self.acorn = Acorn(self._engine)
        self._catalog = SessionCatalog(self._engine, lambda: self._context)
        self.catalog = Catalog(self)
        self.udf = UDFRegistration(self)
        self.udtf = UDTFRegistration()
        self.tvf = TableValuedFunction(self)
        self.sparkContext = SparkContext._of(self)

    @classmethod
    def getActiveSession(cls) -> SparkSession | None:
        return active_session.session()

    @classmethod
    def active(cls) -> SparkSession:
        session = cls.getActiveSession()
        if session is None:
            raise PySparkRuntimeError(
                "No session is running. Start one with its builder.", "NO_ACTIVE_OR_DEFAULT_SESSION"
            )
        return session

    def newSession(self) -> SparkSession:
        """Return a session with this one's tables and initial settings.

        It has its own temporary views, functions and cache.
        """
        session = SparkSession(_options=self._first_options)
        session._catalog.shared = self._catalog.shared
        session._engine.share_snapshots_of(self._engine)
        return session

    def stop(self) -> None:
        with active_session.lock:
            if self in active_session.started:
                active_session.started.remove(self)
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @property
    def _sc(self) -> SparkContext:
        return self.sparkContext

    @property
    def _jsc(self) -> JavaContext:
        return self.sparkContext._jsc

    @property
    def read(self) -> DataFrameReader:
        return DataFrameReader(self)

    def range(self, start: int, end: int | None = None, step: int = 1, numPartitions: int | None = None) -> DataFrame:
        """Return a frame with one column, `id`, that counts as Python's `range` does."""
        if step == 0:
            raise IllegalArgumentException("The step of a range cannot be 0.")
        bounds = (0, int(start)) if end is None else (int(start), int(end))
        return self._frame(Relation(Range(*bounds, int(step)), (Attribute("id"),)))

    def createDataFrame(
        self,
        data: Any,
        schema: DataType | str | Sequence[str] | None = None,
        samplingRatio: float | None = None,
        verifySchema: bool = True,
    ) -> DataFrame:
        """Build a frame from local rows, an RDD, a pandas frame, a NumPy array or an Arrow table."""
        if isinstance(data, DataFrame):
            raise PySparkTypeError("`data` is a DataFrame already.", "INVALID_TYPE")
        if isinstance(data, RDD):
            return as_frame(data, schema, sampled=samplingRatio is not None, verify=verifySchema)
        table, found = local_table(data, schema, verify=verifySchema, zone=self._engine.eval_mode.zone)
        return self._frame(Relation.of(values_of(table, found), found))

    def emptyDataFrame(self, schema: DataType | str) -> DataFrame:
        return self.createDataFrame([], schema)

    def table(self, tableName: str) -> DataFrame:
        return self._frame(self._catalog.relation(parse_name(tableName)))

    def sql(self, sqlQuery: str, args: Mapping[str, Any] | Sequence[Any] | None = None, **kwargs: Any) -> DataFrame:
        """Analyse a query, or run a command.

        `args` fill the markers `:name` or `?`. Keyword arguments fill `{name}` with frames, columns or values.
        """
        context = self._context
        if kwargs:
            sqlQuery, context = formatted(sqlQuery, kwargs, context)
        given: Iterable[tuple[str | int, Any]] = args.items() if isinstance(args, Mapping) else enumerate(args or ())
        context = replace(context, markers={key: as_value(value) for key, value in given})
        statement = substituted(sqlQuery, self._engine.settings)
        return self._frame(parse.analyse_sql(context, statement, self._run_command))

    def _run_command(self, command: Command, context: Context | None = None) -> Relation:
        """Run a statement that is not a query, and return its result."""
        from acorn_db.sql.commands import CommandRunner  # a job without commands never loads it

        return CommandRunner(self._catalog, self.conf, self._first_options).run(context or self._context, command)

    @property
    def _context(self) -> Context:
        """A new analyzer context, with the session's current settings, tables and functions."""
        return Context(
            self._engine.eval_mode,
            self._catalog.relation,
            self._udfs,
            lambda sql: parse.parse_expression(substituted(sql, self._engine.settings)),
            parse.analyse_query,
            database=self._catalog.current,
            table_functions=self.udtf._functions,
        )

    def _frame(self, relation: Relation) -> DataFrame:
        return DataFrame(relation, self)

    def __getattr__(self, name: str) -> Any:
        raise lacking(self, name)

    def __reduce__(self) -> Any:
        raise PySparkRuntimeError(
            "A UDF cannot use the session or a frame. Collect what it needs first, or join instead.",
            "CONTEXT_ONLY_VALID_ON_DRIVER",
        )
