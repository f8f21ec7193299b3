"""What the Spark back end does in its own way. `.ci/run` runs this file."""

import copy
import datetime as dt
import json
import os
import zlib
from decimal import Decimal

import pytest

from acorn_db.backends.spark import backend, files, lineage, resources
from acorn_db.errors import ArithmeticException, PySparkException, PySparkNotImplementedError, PythonException
from acorn_db.sql import SparkSession
from acorn_db.sql import functions as F


def test_a_lambda_is_proved_and_its_result_serves_a_narrower_filter(eager, tmp_path):
    eager.createDataFrame([(n,) for n in range(40)], "age int").write.parquet(str(tmp_path / "people"))
    people = eager.read.parquet(str(tmp_path / "people"))
    assert len(people.filter(lambda p: p.age > 18).collect()) == 21
    assert (eager.acorn.last_query.udfs[0].proved, eager.acorn.last_query.python_rows) == (True, 0)
    assert len(people.filter("age > 30").collect()) == 9 and not eager.acorn.last_query.files_read
    assert len(people.filter("age > 10").collect()) == 29 and eager.acorn.last_query.files_read


def test_only_rows_outside_the_guard_go_to_python(spark):
    def work(n):
        return n * 2 if n % 5 else zlib.crc32(bytes(n))

    assert spark.range(20).select(F.udf(work, "long")("id")).collect() == [(work(n),) for n in range(20)]
    assert spark.acorn.last_query.python_rows == 4
    with pytest.raises(PythonException, match="ZeroDivisionError"):
        spark.range(3).select(F.udf(lambda n: 6 // n, "long")("id")).collect()


def test_values_and_users_text_arrive_whole(spark):
    text = "it's \\ ${spark.master} -- \x00 \\u0041"
    row = (text, Decimal("1.50"), dt.datetime(2020, 2, 29, 1, 2, 3, 4), dt.timedelta(1, 2, 3), [{"k": (1, 2)}], None)
    kinds = "string", "decimal(4,2)", "timestamp", "interval day to second", "array<map<string,struct<a:int,A:int>>>"
    schema = ", ".join(f"`a ``{n}` {kind}" for n, kind in enumerate([*kinds, "void"]))
    frame = spark.createDataFrame([row], schema)
    assert frame.filter(F.col("`a ``0`") == text).collect() == [row]


def test_frames_keep_the_settings_that_they_were_made_under(spark):
    spark.conf.set("spark.sql.ansi.enabled", False)
    lenient = spark.range(2).select((1 / F.col("id")).alias("x")).distinct()
    spark.conf.set("spark.sql.ansi.enabled", True)
    strict = spark.range(1, 3).select((1 / F.col("id")).alias("x")).distinct()
    assert sorted(lenient.union(strict).collect(), key=repr) == [(0.5,), (1.0,), (1.0,), (None,)]
    with pytest.raises(ArithmeticException, match="DIVIDE_BY_ZERO"):
        spark.range(2).select(1 / F.col("id")).collect()


def test_a_rewrite_that_restores_size_and_mtime_is_seen(eager, tmp_path):
    (file := tmp_path / "n.csv").write_text("1\n2\n")
    frame, before = eager.read.csv(str(file), "n int"), file.stat()
    assert frame.agg(F.sum("n")).first()[0] == 3
    file.write_text("3\n4\n")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert frame.agg(F.sum("n")).first()[0] == 7


def test_another_file_system_is_checked_by_its_status(eager, tmp_path, monkeypatch):
    monkeypatch.setattr(files.Files, "is_local", lambda self, path: False)
    (file := tmp_path / "n.csv").write_text("1\n2\n")
    total = eager.read.csv(file.as_uri(), "n int").agg(F.sum("n"))
    assert [(total.first()[0], bool(eager.acorn.last_query.files_read)) for _ in "ab"] == [(3, True), (3, False)]
    file.write_text("1\n2\n30\n")
    assert total.first()[0] == 33
    monkeypatch.setattr(files.HadoopFiles, "version", lambda self, path: None)
    assert [(total.first()[0], bool(eager.acorn.last_query.files_read)) for _ in "ab"] == [(33, True), (33, True)]


def test_partitions_are_pruned_and_a_folder_may_overwrite_itself(spark, tmp_path):
    folder = str(tmp_path / "a [b]")
    spark.range(6).select("id", F.concat(F.lit("p/"), F.col("id") % 2).alias("k")).write.parquet(folder, None, "k")
    odd = spark.read.parquet(folder.replace("[", "\\[").replace("]", "\\]")).filter("k = 'p/1'")
    odd.write.parquet(folder, "overwrite")
    assert spark.acorn.last_query.files_read and all("k=p%2F1" in file for file in spark.acorn.last_query.files_read)
    assert sorted(spark.read.parquet(str(tmp_path / "a*")).collect()) == [(1, "p/1"), (3, "p/1"), (5, "p/1")]


def test_lost_blocks_are_made_again(spark):
    first = spark.range(10).localCheckpoint()
    second = first.withColumn("twice", F.col("id") * 2).localCheckpoint()
    engine = spark._engine._backend
    for name in engine._recipes:
        engine._driver.call("free_blocks", name, True)
    assert second.agg(F.sum("twice")).first()[0] == 90


def test_rows_come_in_pages(spark, monkeypatch):
    monkeypatch.setattr(backend, "PAGE_ROWS", 4)
    assert [row.id for row in spark.range(11).toLocalIterator()] == list(range(11))


def test_operators_run_on_spark_and_are_profiled(spark, tmp_path):
    spark.conf.set("spark.acorn.eventLog.dir", str(tmp_path))
    groups = spark.range(6).withColumn("k", F.col("id") % 2).groupBy("k")
    assert sorted(groups.applyInPandas(lambda rows: rows.nlargest(1, "id"), "id long, k long").collect()) == [
        (4, 0),
        (5, 1),
    ]
    assert spark.acorn.last_query.python_rows == 6
    (log,) = tmp_path.iterdir()
    assert json.loads(log.read_text())["python_seconds"] > 0


def test_an_accumulator_is_refused(spark):
    seen = spark.sparkContext.accumulator(0)
    with pytest.raises(PySparkNotImplementedError, match="accumulators on the Spark engine"):
        spark.range(2).select(F.udf(lambda n: seen.add(n))("id")).collect()


def test_the_disk_tier_is_shared_with_a_later_session(session, tmp_path):
    (file := tmp_path / "n.csv").write_text("1\n2\n")
    for reads in (True, False):
        spark = session(admission="always", dir=str(tmp_path / "cache"))
        assert spark.read.csv(str(file), "n int").filter("n > 1").collect() == [(2,)]
        assert bool(spark.acorn.last_query.files_read) == reads


def test_a_new_session_leaves_the_settings_of_the_first_alone(spark, engine_settings):
    first = copy.copy(spark._engine._backend._driver)
    first._number = 0
    SparkSession.builder.config(map=engine_settings | {"spark.sql.session.timeZone": "Asia/Tokyo"}).create().stop()
    assert first.call("collect", "SELECT hour(timestamp_seconds(0))").column(0).to_pylist() == [0]


def test_an_invalid_setting_leaves_no_other_behind(spark):
    driver, others = spark._engine._backend._driver, {f"job.key{n}": "old" for n in range(50)}
    driver.call("configure", others)
    with pytest.raises(PySparkException, match="INVALID_CONF_VALUE"):
        driver.call("configure", dict.fromkeys(others, "new") | {"spark.sql.shuffle.partitions": "many"})
    driver.call("configure", others)
    assert {row["value"] for row in driver.call("collect", "SET").to_pylist() if row["key"] in others} == {"old"}


def test_pages_do_not_go_on_from_a_table_that_was_made_again(spark, monkeypatch):
    monkeypatch.setattr(backend, "PAGE_ROWS", 4)
    rows, engine = spark.range(11).toLocalIterator(), spark._engine._backend
    next(rows)
    for name in engine._recipes:
        engine._driver.call("free_blocks", name, True)
    with pytest.raises(PySparkException, match="CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND"):
        list(rows)


def test_storing_asks_about_each_file_once(eager, tmp_path, monkeypatch):
    (file := tmp_path / "n.csv").write_text("1\n2\n")
    asked, engine = [], eager._engine._backend
    monkeypatch.setattr(resources, "versions_of", lambda scan: asked.append(scan) or lineage.versions_of(scan))
    (scan,) = eager.read.csv(str(file), "n int")._relation.plan.scans
    with engine.action():
        assert eager._engine._executor.store(scan).rows == 2
    assert asked == [scan]


def test_sketches_and_modes_are_sparks_own(spark):
    query = "SELECT approx_count_distinct(id) a, percentile_approx(id, 0.5) b, mode(id % 7, true) c FROM range(2000)"
    (plain,) = spark._engine._backend._driver.call("collect", query).to_pylist()
    assert spark.sql(query).first().asDict() == plain
    assert "collect_" not in spark.acorn.last_query.sql
