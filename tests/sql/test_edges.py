"""What scripts and test suites touch beside DataFrames. Spark's own answers for RDDs are in `recorded/rdds/`."""

import importlib
import operator
import subprocess
import sys
from decimal import Decimal

import pytest
from pyspark.errors import PySparkAssertionError, PySparkPicklingError, PythonException
from pyspark.sql import Row
from pyspark.testing.utils import assertDataFrameEqual

from acorn_db import _activation


def test_an_rdd_runs_only_what_an_action_needs(spark):
    inverses = spark.sparkContext.parallelize([1, 2, 0], 1).map(lambda n: 1 / n)
    assert inverses.take(2) == [1, 0.5]
    with pytest.raises(PythonException, match="ZeroDivisionError"):
        inverses.sortBy(abs).collect()


def test_a_stop_iteration_does_not_cut_an_rdd_short(spark):
    with pytest.raises(PythonException, match="StopIteration"):
        spark.sparkContext.range(3).map(lambda n: next(iter(()))).count()


def test_a_function_cannot_use_an_rdd(spark):
    numbers = spark.sparkContext.range(3)
    with pytest.raises(PySparkPicklingError, match="cannot use an RDD"):
        numbers.map(lambda n: numbers.count()).collect()


def test_an_rdd_follows_its_files_unless_it_is_cached(spark, tmp_path):
    (file := tmp_path / "a.csv").write_text("1\n")
    frame = spark.read.csv(str(file), "n int")
    plain, cached = frame.rdd.keys(), frame.rdd.keys().cache()
    assert plain.collect() == cached.collect() == [1]
    file.write_text("22\n")
    assert (plain.collect(), cached.collect(), cached.unpersist().collect()) == ([22], [1], [22])


def test_a_long_loop_of_shuffles(spark):
    counts = spark.sparkContext.parallelize([("k", 0)], 1)
    for _ in range(250):
        counts = counts.mapValues(lambda n: n + 1).reduceByKey(operator.add)
    assert counts.collect() == [("k", 250)]


@pytest.mark.parametrize(("master", "expected"), [("local", 1), ("local[3]", 3), ("local[5,2]", 5)])
def test_the_master_sets_the_default_parallelism(spark, master, expected):
    spark.conf.set("spark.master", master)
    assert spark.sparkContext.parallelize([]).getNumPartitions() == expected


@pytest.mark.parametrize(
    ("actual", "expected", "options", "condition"),
    [
        (("a int", 1, 2), ("a int", 2, 1), {}, None),
        (("a int", 1, 2), ("a int", 2, 1), {"checkRowOrder": True}, "DIFFERENT_ROWS"),
        (("a int", 1), ("a int", 1, 1), {}, "DIFFERENT_ROWS"),
        (("a double", 1.000001), ("a double", 1.0), {}, None),
        (("a double", 1.001), ("a double", 1.0), {}, "DIFFERENT_ROWS"),
        (("a double", 1.001), ("a double", 1.0), {"atol": 0.01}, None),
        (("a double", None), ("a double", 1.0), {}, "DIFFERENT_ROWS"),
        (("a decimal(9,6)", Decimal("1.000001")), ("a decimal(9,6)", Decimal(1)), {}, None),
        (("a map<int,array<double>>", {1: [1.000001]}), ("a map<int,array<double>>", {1: [1.0]}), {}, None),
        (("a array<int>", [1]), ("a array<int>", [1, 1]), {}, "DIFFERENT_ROWS"),
        (("a int", 1), ("b int", 1), {}, "DIFFERENT_SCHEMA"),
        (("a int", 1), ("b int", 1), {"ignoreColumnName": True}, None),
        (("a double", 1.0), ("a int", 1), {}, "DIFFERENT_SCHEMA"),
        (("a double", 1.0), ("a int", 1), {"ignoreColumnType": True}, None),
        (("a int not null", 1), ("a int", 1), {}, None),
        (("a int not null", 1), ("a int", 1), {"ignoreNullable": False}, "DIFFERENT_SCHEMA"),
    ],
)
def test_equal_frames(spark, actual, expected, options, condition):
    frames = [spark.createDataFrame([(value,) for value in values], ddl) for ddl, *values in (actual, expected)]
    try:
        assertDataFrameEqual(*frames, **options)
    except PySparkAssertionError as failure:
        assert failure.getCondition() == condition
    else:
        assert condition is None


def test_unequal_frames_show_the_rows_that_differ(spark):
    frame = spark.createDataFrame([(1, "x"), (2, "y"), (3, "z")], "a int, b string")
    assertDataFrameEqual(frame, frame.select("b", "a"), ignoreColumnOrder=True)
    with pytest.raises(PySparkAssertionError) as failure:
        assertDataFrameEqual(frame, [Row(a=1, b="x"), Row(a=3, b="z")], showOnlyDiff=True, includeDiffRows=True)
    assert str(failure.value).endswith("+++ expected\n- Row(a=2, b='y')")
    assert failure.value.data == [((2, "y"), None)]


@pytest.mark.parametrize("name", _activation._MODULES)
def test_every_import_path_leads_somewhere(name):
    assert [public for public in dir(importlib.import_module(name)) if not public.startswith("_")]


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("import pyspark.ml.feature", "pyspark.ml"),
        ("from pyspark import pandas", "pyspark.pandas"),
        ("from pyspark.sql.streaming import StreamingQuery", "pyspark.sql.streaming"),
        ("spark.readStream", "readStream"),
        ("spark.range(1).writeStream", "writeStream"),
        ("spark._jvm", "_jvm"),
        ("spark.sparkContext._jsc.sc()", "_jsc.sc"),
        ("spark.sparkContext.statusTracker()", "statusTracker"),
        ("spark.range(1).rdd.pipe('cat')", "RDD.pipe"),
        ("spark.read.jdbc('jdbc:none', 't')", "jdbc"),
        ("spark.read.format('jdbc').load()", "jdbc"),
        ("spark.read.format('delta').load('t')", "delta"),
        ("spark.range(1).write.format('delta').save('t')", "delta"),
    ],
)
def test_what_is_missing_is_named(spark, code, named):
    with pytest.raises(Exception, match=f"Acorn DB does not support .*{named}"):
        exec(code, {"spark": spark})


@pytest.mark.parametrize(
    ("key", "refused", "accepted"),
    [
        ("timestampType", "TIMESTAMP_NTZ", "timestamp_ltz"),
        ("storeAssignmentPolicy", "LEGACY", "ANSI"),
        ("legacy.timeParserPolicy", "LEGACY", "corrected"),
        ("legacy.sizeOfNull", False, True),
        ("legacy.statisticalAggregate", True, False),
        ("decimalOperations.allowPrecisionLoss", False, True),
    ],
)
def test_a_setting_that_would_change_results_is_refused(spark, key, refused, accepted):
    spark.conf.set(f"spark.sql.{key}", accepted)
    with pytest.raises(NotImplementedError, match=f"the setting spark.sql.{key}="):
        spark.conf.set(f"spark.sql.{key}", refused)
    assert spark.conf.get(f"spark.sql.{key}").lower() == str(accepted).lower()


@pytest.mark.parametrize(("options", "served_by"), [(["--acorn-db"], "acorn_db.sql.session"), ([], "pyspark.sql")])
def test_the_pytest_option_acts_before_conftest(tmp_path, options, served_by):
    (tmp_path / "pyspark").mkdir()
    (tmp_path / "pyspark" / "__init__.py").touch()
    (tmp_path / "pyspark" / "sql.py").write_text("class SparkSession: ...")
    (tmp_path / "conftest.py").write_text("from pyspark.sql import SparkSession")
    (tmp_path / "test_job.py").write_text(
        f"import conftest\ndef test_it(): assert conftest.SparkSession.__module__ == {served_by!r}"
    )
    run = subprocess.run([sys.executable, "-m", "pytest", *options], cwd=tmp_path, capture_output=True, text=True)
    assert "1 passed" in run.stdout, run.stdout + run.stderr
