"""Errors for missing attributes, which distinguish unsupported parts of PySpark from misspelt names."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

from acorn_db.errors import PySparkAttributeError, PySparkNotImplementedError, unsupported
from acorn_db.functions.unsupported import LACKING_IN_PYTHON

LACKING_MEMBERS = {
    "SparkSession": """addArtifact addArtifacts addTag clearTags client copyFromLocalToFs
        dataSource getTags interruptAll interruptOperation interruptTag profile readStream removeTag
        streams""",
    "DataFrame": """dropDuplicatesWithinWatermark mergeInto metadataColumn pandas_api plot withWatermark
        writeStream writeTo""",
    "SparkContext": """addArchive addJobTag binaryFiles binaryRecords cancelAllJobs
        cancelJobGroup cancelJobsWithTag clearJobTags dump_profiles getJobTags hadoopFile
        hadoopRDD listArchives listFiles newAPIHadoopFile newAPIHadoopRDD pickleFile
        removeJobTag resources runJob sequenceFile setInterruptOnCancel setSystemProperty
        show_profiles statusTracker wholeTextFiles""",
    "SQLContext": "createExternalTable readStream registerJavaFunction streams tables udtf",
    "RDD": """barrier checkpoint cleanShuffleDependencies collectWithJobGroup countApprox
        countApproxDistinct getCheckpointFile getResourceProfile groupWith histogram id
        isCheckpointed isLocallyCheckpointed localCheckpoint mapPartitionsWithSplit meanApprox
        name partitionBy pipe randomSplit reduceByKeyLocally repartitionAndSortWithinPartitions
        sample sampleByKey saveAsHadoopDataset saveAsHadoopFile
        saveAsNewAPIHadoopDataset saveAsNewAPIHadoopFile saveAsPickleFile saveAsSequenceFile
        saveAsTextFile setName stats sumApprox takeSample toDebugString treeAggregate
        treeReduce withResources""",
    "TableValuedFunction": "collations python_worker_logs sql_keywords",
    "GroupedData": "applyInPandasWithState transformWithStateInPandas",
}
OF_THE_JVM = ("_gateway", "_jconf", "_jdf", "_jrdd", "_jsparkSession", "_jvm")


class _Lacking(PySparkNotImplementedError, PySparkAttributeError):
    """The error for an unsupported member. It is also an AttributeError, so that `hasattr` returns False."""


def lacking(owner: object, name: str, also_valid: Iterable[str] = ()) -> PySparkAttributeError:
    """Return the error for an attribute that `owner` lacks. `also_valid` holds more names to suggest."""
    kind = type(owner).__name__
    if name in OF_THE_JVM:
        return lacking_jvm(f"{kind}.{name}")
    if name in LACKING_MEMBERS.get(kind, "").split():
        return _Lacking(unsupported(f"{kind}.{name}").args[0], "NOT_IMPLEMENTED")
    hint = _hint(name, [*dir(type(owner)), *also_valid])
    return PySparkAttributeError(f"{kind} has no attribute `{name}`.{hint}", "ATTRIBUTE_NOT_SUPPORTED")


def lacking_jvm(name: str) -> PySparkAttributeError:
    """Return the error for a member that needs a JVM."""
    return _Lacking(unsupported(name, "It runs without a JVM.").args[0], "NOT_IMPLEMENTED")


def lacking_function(name: str, valid: Iterable[str]) -> AttributeError:
    """Return the error for a name that `functions` lacks. `valid` holds the names to suggest."""
    if name in LACKING_IN_PYTHON:
        return _Lacking(unsupported(f"the function {name}").args[0], "NOT_IMPLEMENTED")
    return AttributeError(f"There is no function `{name}`.{_hint(name, valid)}")


def _hint(name: str, valid: Iterable[str]) -> str:
    """Suggest the valid name that is closest to `name`, or return an empty string if none is close."""
    return "".join(f" Did you mean `{near}`?" for near in difflib.get_close_matches(name, valid, n=1))
