"""What Spark cannot record about functions that stay in Python: how often they run, and what they hold."""

import pickle
import subprocess
import sys
from collections.abc import Iterator

import pandas as pd
import pytest

from acorn_db.backends.duckdb import backend
from acorn_db.errors import PySparkException, PythonException
from acorn_db.sql import SparkSession, Window
from acorn_db.sql import functions as F
from acorn_db.sql.core.pyspark import SparkConf, SparkContext

ROWS = 5_000


@pytest.fixture
def python(session):
    return session(translate="never", admission="never")


READERS = {
    "filter": lambda frame: frame.filter("y > 2"),
    "two filters": lambda frame: frame.filter("y > 2").filter("y < 6 OR y = 9"),
    "repeated": lambda frame: frame.selectExpr("y + y", "CASE WHEN y > 1 THEN y END", "pmod(y, 3)"),
    "grouping": lambda frame: frame.groupBy("y").agg(F.sum("y")).filter("y > 2"),
    "rollup": lambda frame: frame.rollup("y").count(),
    "distinct": lambda frame: frame.distinct().filter("y > 2"),
    "sort": lambda frame: frame.orderBy("y").filter("y > 2"),
    "top": lambda frame: frame.orderBy("y").limit(3),
    "window": lambda frame: frame.withColumn("w", F.sum("y").over(Window.partitionBy("y"))).filter("y > 2"),
    "explode": lambda frame: frame.withColumn("e", F.explode(F.array("y", "y"))).filter("y > 2"),
    "join": lambda frame: frame.join(frame.sparkSession.range(5).toDF("y"), "y").filter("y > 2"),
    "outer join": lambda frame: frame.join(frame.sparkSession.range(5).toDF("y"), "y", "left").filter("y > 2"),
    "join that multiplies": lambda frame: frame.crossJoin(frame.sparkSession.range(3)).filter("y > 2"),
    "union": lambda frame: frame.union(frame.sparkSession.createDataFrame([(1, 1)])).filter("y > 2"),
}


@pytest.mark.parametrize("reader", READERS)
def test_a_udf_is_called_once_for_each_row(python, reader):
    READERS[reader](python.range(ROWS).withColumn("y", F.udf(lambda n: n % 10, "long")("id"))).collect()
    assert python.acorn.last_query.python_rows == ROWS


def test_the_fields_of_a_struct_share_one_call(python):
    pair = F.udf(lambda n: (n, -n), "a long, b long")
    python.range(ROWS).select(pair("id").alias("p")).select("p.*").filter("a > b").collect()
    assert python.acorn.last_query.python_rows == ROWS


def test_a_join_on_a_udf_calls_it_for_each_row_and_not_each_pair(python):
    last_digit = F.udf(lambda n: n % 10, "long")
    python.range(ROWS).join(python.range(10).toDF("m"), last_digit("id") == F.col("m")).collect()
    assert python.acorn.last_query.python_rows == ROWS


def test_what_a_udf_remembers_is_gone_in_the_next_action(python):
    seen = []
    frame = python.range(3).select(F.udf(lambda n: seen.append(n) or len(seen), "int")("id"))
    assert frame.collect() == frame.collect() == [(1,), (2,), (3,)]
    assert not seen


def test_an_iterator_udf_sets_itself_up_once(python):
    @F.pandas_udf("long")
    def batch_number(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        for number, batch in enumerate(batches):
            yield batch * 0 + number

    assert python.range(ROWS).agg(F.max(batch_number("id"))).first()[0] > 0


def test_an_iterator_udf_may_read_all_before_it_answers(python):
    @F.pandas_udf("long")
    def at_once(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        yield pd.concat(list(batches))

    assert python.range(ROWS).filter(at_once("id") == F.col("id")).count() == ROWS


def test_a_pandas_aggregate_runs_once_for_each_partition_of_a_window(python):
    size = F.pandas_udf(lambda ids: len(ids), "int", F.PandasUDFType.GROUPED_AGG)
    frame = python.range(200_000).select(size("id").over(Window.partitionBy(F.col("id") % 2)))
    assert frame.distinct().collect() == [(100_000,)]
    assert python.acorn.last_query.python_rows == 2


def test_groups_keep_their_rows_in_order_across_pages(python, monkeypatch):
    monkeypatch.setattr(backend, "PAGE_ROWS", 7)
    groups = python.range(60).groupBy(F.col("id") % 3)
    frame = groups.applyInPandas(lambda group: pd.DataFrame({"ids": [list(group.id)]}), "ids array<long>")
    assert sorted(row.ids for row in frame.collect()) == [list(range(start, 60, 3)) for start in range(3)]


def test_an_operator_cannot_give_null_for_a_field_that_is_not_nullable(python):
    frame = python.range(1).mapInPandas(lambda batches: [pd.DataFrame({"n": [None]})], "n int not null")
    with pytest.raises(PythonException, match="not nullable"):
        frame.collect()


@pytest.mark.parametrize("translate", ["always", "never"])
def test_udfs_never_see_a_change_to_a_broadcast(session, translate):
    spark = session(translate=translate, admission="always")

    def read(shared):
        return spark.range(1).select(F.udf(lambda n: n + shared.value["step"], "long")("id")).first()[0]

    shared = spark.sparkContext.broadcast({"step": 1})
    shared.value["step"] = 5
    assert (read(shared), read(spark.sparkContext.broadcast({"step": 5}))) == (1, 5)
    shared.destroy()
    with pytest.raises(PySparkException, match="destroyed"):
        read(shared)


def test_a_broadcast_must_be_picklable(spark):
    with pytest.raises(pickle.PicklingError):
        spark.sparkContext.broadcast(lambda: 0)


def test_a_context_and_its_session_start_and_stop_together():
    with SparkContext(conf=SparkConf().setAppName("job").set("spark.sql.shuffle.partitions", 3)) as context:
        spark = SparkSession(context)
        assert spark is SparkSession.builder.getOrCreate()
        assert spark.sparkContext is context is SparkContext.getOrCreate()
        assert (context.appName, spark.conf.get("spark.sql.shuffle.partitions")) == ("job", "3")
        with pytest.raises(ValueError, match="running already"):
            SparkContext()
        assert context.parallelize([1]).collect() == [1]
        with pytest.raises(NotImplementedError, match="hadoopFile"):
            context.hadoopFile("data")
    assert SparkSession.getActiveSession() is None


def test_a_plain_udf_does_not_import_pandas():
    script = """if True:
        import sys
        from acorn_db.sql import SparkSession, functions as F
        spark = SparkSession.builder.config("spark.acorn.udf.translate", "never").getOrCreate()
        def twice(n: int) -> int:
            return n * 2
        spark.range(3).select(F.udf(twice, "long")("id")).collect()
        assert "pandas" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True)
