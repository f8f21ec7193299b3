"""`spark.conf`: reads and changes a running session's settings."""

from __future__ import annotations

from typing import Any

from acorn_db.engine.settings import Settings
from acorn_db.errors import AnalysisException, PySparkTypeError, SparkNoSuchElementException

NO_DEFAULT: Any = object()
STATIC = ("spark.sql.catalogImplementation", "spark.sql.warehouse.dir")
"""The settings that only a builder can set, because they choose the catalog."""

_OFTEN_READ = """
    adaptive.coalescePartitions.enabled=true adaptive.enabled=true adaptive.localShuffleReader.enabled=true
    adaptive.skewJoin.enabled=true autoBroadcastJoinThreshold=10485760b broadcastTimeout=300000ms
    catalogImplementation=in-memory cbo.enabled=false csv.parser.columnPruning.enabled=true debug.maxToStringFields=25
    execution.arrow.maxRecordsPerBatch=10000 execution.arrow.pyspark.fallback.enabled=true
    files.ignoreCorruptFiles=false files.ignoreMissingFiles=false files.maxPartitionBytes=134217728b
    files.maxRecordsPerFile=0 inMemoryColumnarStorage.batchSize=10000 inMemoryColumnarStorage.compressed=true
    join.preferSortMergeJoin=true optimizer.dynamicPartitionPruning.enabled=true orc.compression.codec=zstd
    orc.mergeSchema=false parquet.binaryAsString=false parquet.compression.codec=snappy
    parquet.enableVectorizedReader=true parquet.filterPushdown=true parquet.inferTimestampNTZ.enabled=true
    parquet.mergeSchema=false pivotMaxValues=10000 repl.eagerEval.enabled=false repl.eagerEval.maxNumRows=20
    repl.eagerEval.truncate=20 sources.bucketing.enabled=true sources.default=parquet
    sources.partitionColumnTypeInference.enabled=true sources.partitionOverwriteMode=STATIC transposeMaxValues=500
"""
_SPARK_DEFAULTS = dict(f"spark.sql.{setting}".split("=") for setting in _OFTEN_READ.split())
"""Spark's defaults for commonly read settings, for programs that log one or save it to restore it later."""


class RuntimeConfig:
    """The session's settings. A change affects the steps that are built after it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def __repr__(self) -> str:
        return f"<pyspark.sql.conf.RuntimeConfig object at {id(self):#x}>"

    def set(self, key: str, value: str | int | bool) -> None:
        _refuse_static(key)
        self._settings.set(key, value)

    def get(self, key: str, default: str | None = NO_DEFAULT) -> str | None:
        if default is not NO_DEFAULT:
            if not isinstance(default, str | None):
                raise PySparkTypeError(f"`default` must be a str, not {type(default).__name__}.", "NOT_EXPECTED_TYPE")
            return self._settings.given().get(key, default)
        value = self._value(key)
        if value is None and not key.startswith("spark.acorn."):
            raise SparkNoSuchElementException(f'The setting "{key}" has no value.', "SQL_CONF_NOT_FOUND")
        return value

    def _value(self, key: str) -> str | None:
        """Return the setting's value, falling back on Spark's default if it is a commonly read one."""
        value = self._settings.get(key)
        return _SPARK_DEFAULTS.get(key) if value is None else value

    def unset(self, key: str) -> None:
        _refuse_static(key)
        self._settings.unset(key)

    @property
    def getAll(self) -> dict[str, str]:
        return self._settings.given()


def _refuse_static(key: str) -> None:
    if key in STATIC:
        raise AnalysisException(
            f"{key} cannot change in a running session. Give it to a new one's builder.", "CANNOT_MODIFY_STATIC_CONFIG"
        )
