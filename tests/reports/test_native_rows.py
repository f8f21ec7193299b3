"""A count of native rows is exact, or None."""

import pytest
from pyspark.errors import PythonException
from pyspark.sql import functions as F

ROWS = 10_000
TOTAL = F.udf(lambda n: None if n is None else n % 10, "long")
GUARDED = F.udf(lambda n: n % 10 if n % 100 else print(end=""), "long")
PAIR = F.udf(lambda a, b: 0 if a is None or b is None else 1 if a > b else 2, "long")


@pytest.fixture
def spark(session):
    return session(translate="always", admission="never")


@pytest.fixture
def numbers(spark, tmp_path):
    spark.range(ROWS).withColumn("bit", F.col("id") % 2).write.parquet(str(tmp_path / "numbers"))
    return spark.read.parquet(str(tmp_path / "numbers"))


def counts(spark):
    udf = spark.acorn.last_query.udfs[0]
    assert udf.proved
    return udf.native_rows, udf.python_rows


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        (lambda df, f: df.select(f("id")), ROWS),
        (lambda df, f: df.filter("id < 500").select(f("id")), 500),
        (lambda df, f: df.agg(F.sum(f("id"))), ROWS),
        (lambda df, f: df.groupBy(f("id")).count(), ROWS),
        (lambda df, f: df.select("id", f("id")).orderBy(F.desc("id")), ROWS),
        (lambda df, f: df.select(f("id")).union(df.filter("id < 500").select(f("id"))), ROWS + 500),
        (lambda df, f: df.filter("id < 500").select("id", f("id")).join(df.filter("id < 900"), "id"), 500),
    ],
    ids=["select", "after a filter", "sum", "key", "sort", "twice", "before a join"],
)
@pytest.mark.parametrize(("udf", "share_in_python"), [(TOTAL, 0), (GUARDED, 1)], ids=["total", "guarded"])
def test_every_row_is_counted_once(spark, numbers, query, rows, udf, share_in_python):
    query(numbers, udf).collect()
    in_python = rows * share_in_python // 100
    assert counts(spark) == (rows - in_python, in_python)


def test_rows_that_a_filter_on_the_result_removes_are_counted(spark, numbers):
    numbers.filter(GUARDED("id") == 3).collect()
    assert counts(spark) == (ROWS - 100, 100)
    numbers.withColumn("n", PAIR("id", "bit")).filter("n = 2").collect()
    assert counts(spark) == (ROWS, 0)


@pytest.mark.parametrize(
    "query",
    [
        lambda df: df.filter(F.udf(lambda n: n is not None and n > 9000, "boolean")("id")),
        lambda df: df.withColumn("n", PAIR("id", "bit")).filter("n = 2 OR id < 5000"),
        lambda df: df.select(TOTAL("id").alias("n")).join(df.filter("id = 3"), F.col("n") == F.col("id")),
    ],
    ids=["in a scan", "under OR", "through a join"],
)
def test_a_translation_copied_into_a_filter_is_not_guessed_at(spark, numbers, query):
    query(numbers).collect()
    assert counts(spark) == (None, 0)


def test_a_write_is_counted(spark, numbers, tmp_path):
    numbers.select(TOTAL("id").alias("n")).write.parquet(str(tmp_path / "out"))
    assert counts(spark) == (ROWS, 0)


def test_a_cache_hit_runs_no_row(eager):
    for expected in (ROWS, 0):
        eager.range(ROWS).select(TOTAL("id")).collect()
        assert counts(eager) == (expected, 0)


def test_a_failed_statement_is_not_counted_and_leaves_the_profiler_off(spark):
    with pytest.raises(PythonException):
        spark.range(5).select(F.udf(lambda n: 10 // n, "long")("id")).collect()
    assert counts(spark) == (None, 1)
    assert spark._engine._backend._connection.rows("SELECT current_setting('enable_profiling')") == [(None,)]
