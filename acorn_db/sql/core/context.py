"""`SparkContext`: the subset that DataFrame programs use."""

from __future__ import annotations

import getpass
import os
import re
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from acorn_db.errors import IllegalArgumentException, PySparkRuntimeError, PySparkValueError
from acorn_db.sql import active_session
from acorn_db.sql.core import files as spark_files
from acorn_db.sql.core import rdd
from acorn_db.sql.core.accumulators import Accumulator, AccumulatorParam
from acorn_db.sql.core.broadcast import Broadcast, frozen
from acorn_db.sql.core.conf import SparkConf
from acorn_db.sql.core.rdd import RDD
from acorn_db.sql.core.rdd_tasks import concatenated
from acorn_db.sql.core.text_splits import text_partitions
from acorn_db.sql.unsupported import lacking, lacking_jvm

if TYPE_CHECKING:
    from acorn_db.sql.session import SparkSession

T = TypeVar("T")

_LOG_LEVELS = ("ALL", "DEBUG", "ERROR", "FATAL", "INFO", "OFF", "TRACE", "WARN")


class HadoopConfiguration:
    """The session's `spark.hadoop.*` settings, without that prefix."""

    def __init__(self, session: SparkSession) -> None:
        self._conf = session.conf

    def set(self, name: str, value: str) -> None:
        self._conf.set(f"spark.hadoop.{name}", value)

    def get(self, name: str, defaultValue: str | None = None) -> str | None:
        return self._conf.get(f"spark.hadoop.{name}", defaultValue)

    def unset(self, name: str) -> None:
        self._conf.unset(f"spark.hadoop.{name}")


class JavaContext:
    """A stand-in for `sc._jsc`. It has only `hadoopConfiguration()`, where programs commonly put S3 settings."""

    def __init__(self, session: SparkSession) -> None:
        self._session = session

    def hadoopConfiguration(self) -> HadoopConfiguration:
        return HadoopConfiguration(self._session)

    def __getattr__(self, name: str) -> Any:
        raise lacking_jvm(f"_jsc.{name}")


class _ActiveContext:
    """A descriptor that returns the active context, or None. Libraries and fixtures read it to see if Spark is up."""

    def __get__(self, instance: object, owner: type) -> SparkContext | None:
        session = active_session.session()
        return None if session is None else session.sparkContext


class SparkContext:
    """The context of one session. Creating a context starts the session, and stopping either stops both."""

    pythonVer = f"{sys.version_info.major}.{sys.version_info.minor}"
    uiWebUrl = None
    _active_spark_context = _ActiveContext()

    def __init__(self, master: str | None = None, appName: str | None = None, *, conf: SparkConf | None = None) -> None:
        from acorn_db.sql.session import Builder

        given = {key: value for key, value in (("spark.master", master), ("spark.app.name", appName)) if value}
        with active_session.lock:
            if active_session.session() is not None:
                raise PySparkValueError("A SparkContext is running already. Use SparkContext.getOrCreate().")
            self._attach(Builder().config(conf=conf or SparkConf()).config(map=given).create())
            self._session.sparkContext = self

    @classmethod
    def _of(cls, session: SparkSession) -> Self:
        """Return a context for an existing session."""
        context = cls.__new__(cls)
        context._attach(session)
        return context

    def _attach(self, session: SparkSession) -> None:
        self._session, self._jsc = session, JavaContext(session)
        self._properties: dict[str, str | None] = {}
        self._added_files: set[Path] = set()
        self._checkpoint_folder: str | None = None
        self.startTime = time.time_ns() // 1_000_000
        self.applicationId = f"local-{self.startTime}"

    def __repr__(self) -> str:
        return f"<SparkContext master={self.master} appName={self.appName}>"

    @property
    def _sc(self) -> Self:
        return self

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> SparkContext:
        """The running context, or else a new one with `conf`."""
        with active_session.lock:
            session = active_session.session()
            return cls(conf=conf) if session is None else session.sparkContext

    @property
    def version(self) -> str:
        return self._session.version

    @property
    def appName(self) -> str | None:
        return self.getConf().get("spark.app.name")

    @property
    def master(self) -> str | None:
        return self.getConf().get("spark.master")

    def getConf(self) -> SparkConf:
        """A copy of the settings."""
        defaults = SparkConf().setAppName("pyspark-shell").setMaster("local[*]")
        return defaults.setAll(self._session.conf.getAll.items())

    _conf = property(getConf)

    @property
    def defaultParallelism(self) -> int:
        """How many partitions `parallelize` makes. DataFrames use every core, whatever this says."""
        threads = re.fullmatch(r"local(?:\[(\d+)(?:,.*)?\])?", self.master or "")
        by_master = (threads[1] or 1) if threads else (os.cpu_count() or 1)
        return int(self.getConf().get("spark.default.parallelism") or by_master)

    @property
    def defaultMinPartitions(self) -> int:
        return min(self.defaultParallelism, 2)

    def parallelize(self, c: Iterable[T], numSlices: int | None = None) -> RDD[T]:
        return rdd.of_values(self, c, rdd.partition_count(numSlices, self.defaultParallelism))

    def range(self, start: int, end: int | None = None, step: int = 1, numSlices: int | None = None) -> RDD[int]:
        return self.parallelize(range(0, start, step) if end is None else range(start, end, step), numSlices)

    def emptyRDD(self) -> RDD[Any]:
        return self.union([])

    def union(self, rdds: Sequence[RDD[T]]) -> RDD[T]:
        return RDD(concatenated([each._partitions for each in rdds]), self)

    def textFile(self, name: str, minPartitions: int | None = None, use_unicode: bool = True) -> RDD[Any]:
        lines = RDD[str](text_partitions(self._session, name, minPartitions or self.defaultMinPartitions), self)
        return lines if use_unicode else lines.map(str.encode)

    def addFile(self, path: str, recursive: bool = False) -> None:
        """Copy a local file to where `SparkFiles.get` finds it."""
        spark_files.add_file(path, self._added_files, recursive=recursive)

    def addPyFile(self, path: str) -> None:
        """Make a local module, or a zip of modules, importable."""
        spark_files.add_python_file(path, self._added_files)

    def sparkUser(self) -> str:
        return os.environ.get("SPARK_USER") or getpass.getuser()

    def setLocalProperty(self, key: str, value: str | None) -> None:
        """Store the property. It has no effect, as there is no scheduler or UI to read it."""
        self._properties[key] = value

    def getLocalProperty(self, key: str) -> str | None:
        return self._properties.get(key)

    def setJobDescription(self, value: str | None) -> None:
        self.setLocalProperty("spark.job.description", value)

    def setJobGroup(self, groupId: str, description: str, interruptOnCancel: bool = False) -> None:
        self.setLocalProperty("spark.jobGroup.id", groupId)
        self.setJobDescription(description)

    def broadcast(self, value: T) -> Broadcast[T]:
        """Return a broadcast variable with a copy of `value`, which UDFs then share."""
        return frozen(value)

    def accumulator(self, value: T, accum_param: AccumulatorParam[T] | None = None) -> Accumulator[T]:
        """Return an accumulator that starts at `value`. Anything but a number needs `accum_param`."""
        return Accumulator(value, accum_param)

    def setCheckpointDir(self, dirName: str) -> None:
        """Store the path without using it: a checkpoint is a table of the session, and needs no folder."""
        self._checkpoint_folder = dirName

    def getCheckpointDir(self) -> str | None:
        return self._checkpoint_folder

    def setLogLevel(self, logLevel: str) -> None:
        """Check the level's name and do nothing else, as there is no JVM log to configure."""
        if logLevel.upper() not in _LOG_LEVELS:
            raise IllegalArgumentException(f"There is no log level {logLevel}. It can be {', '.join(_LOG_LEVELS)}.")

    def stop(self) -> None:
        self._session.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __getattr__(self, name: str) -> Any:
        raise lacking(self, name)

    def __reduce__(self) -> Any:
        raise PySparkRuntimeError(
            "A UDF cannot use the SparkContext. Make what it needs first.", "CONTEXT_ONLY_VALID_ON_DRIVER"
        )
