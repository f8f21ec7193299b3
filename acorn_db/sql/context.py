"""`SQLContext` and `HiveContext`: the entry points that older programs use in place of a session."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

from acorn_db.sql.conf import NO_DEFAULT
from acorn_db.sql.unsupported import lacking

if TYPE_CHECKING:
    from acorn_db.datatypes.classes import DataType
    from acorn_db.sql.core.context import SparkContext
    from acorn_db.sql.dataframe import DataFrame
    from acorn_db.sql.readwriter import DataFrameReader
    from acorn_db.sql.session import SparkSession
    from acorn_db.sql.udf import UDFRegistration


class SQLContext:
    """Delegates each method to a `SparkSession`."""

    def __init__(self, sparkContext: SparkContext | SparkSession, sparkSession: SparkSession | None = None) -> None:
        # Many programs pass a session for the context, and Spark lets them.
        self._sc = sparkContext._sc
        self.sparkSession = sparkSession or self._sc._session

    @classmethod
    def getOrCreate(cls, sc: SparkContext) -> Self:
        return cls(sc)

    def newSession(self) -> Self:
        return type(self)(self._sc, self.sparkSession.newSession())

    def setConf(self, key: str, value: str | int | bool) -> None:
        self.sparkSession.conf.set(key, value)

    def getConf(self, key: str, defaultValue: str | None = NO_DEFAULT) -> str | None:
        return self.sparkSession.conf.get(key, defaultValue)

    @property
    def read(self) -> DataFrameReader:
        return self.sparkSession.read

    @property
    def udf(self) -> UDFRegistration:
        return self.sparkSession.udf

    def registerFunction(self, name: str, f: Callable[..., Any], returnType: DataType | None = None) -> Any:
        return self.udf.register(name, f, returnType)

    def range(self, start: int, end: int | None = None, step: int = 1, numPartitions: int | None = None) -> DataFrame:
        return self.sparkSession.range(start, end, step, numPartitions)

    def createDataFrame(
        self,
        data: Any,
        schema: DataType | str | Sequence[str] | None = None,
        samplingRatio: float | None = None,
        verifySchema: bool = True,
    ) -> DataFrame:
        return self.sparkSession.createDataFrame(data, schema, samplingRatio, verifySchema)

    def sql(self, sqlQuery: str) -> DataFrame:
        return self.sparkSession.sql(sqlQuery)

    def table(self, tableName: str) -> DataFrame:
        return self.sparkSession.table(tableName)

    def tableNames(self, dbName: str | None = None) -> list[str]:
        return [table.name for table in self.sparkSession.catalog.listTables(dbName)]

    def registerDataFrameAsTable(self, df: DataFrame, tableName: str) -> None:
        df.createOrReplaceTempView(tableName)

    def dropTempTable(self, tableName: str) -> None:
        self.sparkSession.catalog.dropTempView(tableName)

    def cacheTable(self, tableName: str) -> None:
        self.sparkSession.catalog.cacheTable(tableName)

    def uncacheTable(self, tableName: str) -> None:
        self.sparkSession.catalog.uncacheTable(tableName)

    def clearCache(self) -> None:
        self.sparkSession.catalog.clearCache()

    def __getattr__(self, name: str) -> Any:
        raise lacking(self, name)


class HiveContext(SQLContext):
    """An `SQLContext` that turns Hive support on, unless the session has already used its catalog."""

    def __init__(self, sparkContext: SparkContext | SparkSession, sparkSession: SparkSession | None = None) -> None:
        super().__init__(sparkContext, sparkSession)
        self.sparkSession._engine.settings.set("spark.sql.catalogImplementation", "hive")
