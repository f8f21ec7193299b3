"""How frames that the user has cached live beside the automatic cache. The family `cached_frames` has the rest."""

import os
import time

import pytest

from acorn_db.errors import PySparkException
from acorn_db.sources.files.file_index import latest
from acorn_db.sql import functions as F
from acorn_db.sql.core.text_splits import _through_engine
from tests.cache.conftest import wait_for_the_file_clock
from tests.recorded.frames.cached_frames import computed, put, read, seen, write


def tables(spark):
    return len(spark._engine._backend._connection.rows("SELECT 1 FROM duckdb_tables()"))


@pytest.mark.parametrize("settings", [{"admission": "never"}, {"admission": "always"}, {"maxBytes": "1"}], ids=str)
def test_no_setting_takes_a_cached_frames_rows(spark, tmp_path, settings):
    for key, value in settings.items():
        spark.conf.set(f"spark.acorn.cache.{key}", value)
    put(tmp_path / "a.csv", 1, 2)
    frame = computed(read(spark, tmp_path))
    os.remove(tmp_path / "a.csv")
    assert seen(frame)() == [1, 2]
    spark.acorn.cache.clear()
    assert seen(frame)() == [1, 2]


def test_other_queries_are_served_only_while_the_files_are_unchanged(session, tmp_path):
    spark = session(admission="always")
    spark.conf.set("spark.acorn.cache.dir", str(tmp_path / "cache"))
    put(tmp_path / "in/a.csv", 1, 2, 3)
    source = read(spark, tmp_path / "in")
    cached = computed(source.filter("n > 1"))
    assert seen(source.filter("n > 2"))() == [3]
    assert not spark.acorn.last_query.files_read
    put(tmp_path / "in/a.csv", 4, 5)
    assert seen(cached.filter("n > 2"))() == [3]
    assert seen(source.filter("n > 2"))() == [4, 5]
    later = session(admission="always")
    later.conf.set("spark.acorn.cache.dir", str(tmp_path / "cache"))
    assert seen(read(later, tmp_path / "in").filter("n > 1"))() == [4, 5]


def test_two_reads_of_the_same_files_share_entries(session, tmp_path):
    spark = session(admission="always")
    put(tmp_path / "a.csv", 1, 2)
    first, second = read(spark, tmp_path), read(spark, tmp_path / "a.csv")
    assert seen(first)() == seen(second)() == [1, 2]
    assert not spark.acorn.last_query.files_read
    assert first.sameSemantics(read(spark, tmp_path))


def test_the_first_read_of_some_files_is_run_as_it_was_built(spark, tmp_path):
    put(tmp_path / "a.csv", 1)
    (scan,) = read(spark, tmp_path)._relation.plan.scans
    assert latest(scan) is scan


def test_the_steps_of_a_loop_do_not_outlast_the_cached_rows_under_them(spark, tmp_path):
    put(tmp_path / "a.csv", 1)
    state = source = computed(read(spark, tmp_path))
    put(tmp_path / "a.csv", 100)
    time.sleep(0.02)
    for rounds in range(1, 6):
        state = state.union(source).agg(F.sum("n").cast("int").alias("n"))
        assert seen(state)() == [1 + rounds]
    assert "step of a loop" in [answer.kind for answer in spark.acorn.last_query.cache_hits]
    source.unpersist()
    assert seen(state)() == [600]


def test_renewed_and_dropped_rows_leave_no_table(session, tmp_path):
    spark = session(admission="never")
    write(spark, tmp_path, 1)
    frame = computed(read(spark, tmp_path))
    write(spark, tmp_path, 2)
    assert seen(frame)() == [1, 2]
    assert tables(spark) == 1
    frame.unpersist()
    assert tables(spark) == 0


def test_explain_takes_no_rows(spark, tmp_path):
    put(tmp_path / "a.csv", 1)
    frame = read(spark, tmp_path).cache()
    frame.explain()
    put(tmp_path / "a.csv", 2)
    assert seen(frame)() == [2]


def test_a_frame_that_is_not_yet_computed_is_written_over_its_source(spark, tmp_path):
    put(tmp_path / "t/a.csv", 1, 2)
    frame = read(spark, tmp_path / "t").filter("n > 1").cache()
    frame.write.csv(str(tmp_path / "t"), "overwrite")
    assert seen(frame)() == seen(read(spark, tmp_path / "t"))() == [2]


def test_a_renewed_frame_finds_its_columns_in_another_layout(spark, tmp_path):
    path = str(tmp_path / "t")
    spark.sql("SELECT 1 AS n, 2 AS p").write.parquet(path)
    frame = computed(spark.read.parquet(path))
    spark.sql("SELECT 3 AS n, 4 AS p, 5 AS q").write.partitionBy("n", "q").parquet(path, "overwrite")
    assert frame.collect() == [(3, 4)]


def test_files_that_cannot_be_listed_fail_the_frame_and_not_the_write(spark, tmp_path):
    put(tmp_path / "p=1/a.csv", 1)
    frame = computed(read(spark, tmp_path))
    spark.sql("SELECT 2 AS n, 3 AS q").write.partitionBy("q").csv(str(tmp_path), "append")
    with pytest.raises(PySparkException, match="CONFLICTING_PARTITION_COLUMN_NAMES"):
        frame.count()
    spark.sql("SELECT 4 AS n, 5 AS p").write.partitionBy("p").csv(str(tmp_path), "overwrite")
    assert frame.collect() == [(4, 5)]


def test_hundreds_of_cached_frames_on_one_another(session, tmp_path):
    put(tmp_path / "a.csv", 1)
    frame = read(session(admission="never"), tmp_path)
    for _ in range(400):
        frame = frame.select((F.col("n") + 1).alias("n")).cache()
    assert seen(frame)() == [401]


@pytest.mark.parametrize("admission", ["auto", "always"])
def test_a_stale_union_is_dropped_while_unions_are_looked_through(session, tmp_path, admission):
    spark = session(admission=admission)
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("1,2\n")
    wait_for_the_file_clock()
    first, second = (spark.read.csv(str(tmp_path / f"{name}.csv"), "x int, y int") for name in "ab")
    assert first.union(second).collect() == [(1, 2), (1, 2)]
    assert spark.acorn.cache.entries()
    (tmp_path / "a.csv").write_text("5,6\n")
    assert seen(first.union(second))() == [1, 5]


def test_text_file_reads_the_files_and_not_a_cached_frame(spark, tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old\n")
    cached = computed(spark.read.text(str(path)))
    path.write_text("new\nlines\n")
    assert spark.sparkContext.textFile(str(path)).collect() == ["new", "lines"]
    assert list(_through_engine(spark, str(path))) == ["new", "lines"], "as a path on HDFS is read"
    assert cached.collect() == [("old",)]
