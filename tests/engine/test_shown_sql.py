"""The SQL that users are shown is the SQL that runs, without the rows of their local frames."""

import functools
import re
import zlib

import pytest

from acorn_db.cli import main
from acorn_db.sql import functions as F

NUMBERED_NAME = re.compile(r"\b(?:stored|stage|python|local|view)(?:_on_spark)?_\d+")


def renumbered(sql):
    """Temporary names are never used twice, so only their pattern can be the same."""
    numbers = {}
    return NUMBERED_NAME.sub(lambda name: f"name{numbers.setdefault(name[0], len(numbers))}", sql)


def partitioned(spark, tmp_path):
    spark.range(9).withColumn("k", F.col("id") % 3).write.partitionBy("k").parquet(str(tmp_path / "t"))
    return spark.read.parquet(str(tmp_path / "t")).filter("k = 1")


def deep(spark, tmp_path):
    return functools.reduce(lambda rows, n: rows.limit(90 - n).groupBy("id").count(), range(30), spark.range(9))


def operator(spark, tmp_path):
    return spark.range(9).filter("id > 2").mapInArrow(lambda batches: batches, "id long").filter("id < 5")


def groups(spark, tmp_path):
    return spark.range(9).groupBy("id").applyInArrow(lambda table: table, "id long")


def udfs(spark, tmp_path):
    checksum = F.udf(lambda n: zlib.adler32(bytes(n)), "long")
    return spark.range(9).select(F.udf(lambda n: n > 2, "boolean")("id"), checksum("id"))


def correlated(spark, tmp_path):
    return spark.sql("SELECT * FROM range(9) a WHERE id > (SELECT avg(id) FROM range(5) b WHERE a.id % 2 = b.id % 2)")


def local(spark, tmp_path):
    return spark.createDataFrame([(1, "a"), (2, "b")], "n int, s string").filter("n > 1")


def only_local(spark, tmp_path):
    return spark.createDataFrame([(1, "a")], "n int, s string")


@pytest.mark.parametrize("make", [partitioned, deep, operator, groups, udfs, correlated, local, only_local])
def test_explain_prints_the_statements_that_then_run(session, tmp_path, capsys, make):
    spark = session(admission="never", translate="always")
    frame = make(spark, tmp_path)
    frame.explain()
    explained = capsys.readouterr().out.partition("== SQL ==\n")[2].removesuffix("\n")
    frame.collect()
    assert renumbered(explained) == renumbered(spark.acorn.last_query.sql)
    assert bool(explained) == (make is not only_local)
    assert (";\n" in explained) == (make in (deep, operator, groups))


def test_explain_runs_no_stage(spark, capsys):
    failing = spark.range(3).selectExpr("1 div (id - 1) AS id")
    failing.mapInArrow(lambda batches: 1 / 0, "id long").explain()
    assert ";\n" in capsys.readouterr().out


SECRETS = ("hunter2", "7654321")
ROWS = [(7654321, "hunter2's $1 {0} \\1"), (2, "b")]


@pytest.mark.parametrize("admission", ["auto", "always"])
def test_no_output_holds_a_local_frames_rows(session, tmp_path, capsys, admission):
    spark = session(admission=admission, translate="always", dir=str(tmp_path / "cache"))
    spark.conf.set("spark.acorn.eventLog.dir", str(tmp_path / "log"))
    rows = spark.createDataFrame(ROWS, "n int, s string")
    rows.createOrReplaceTempView("rows")
    frames = [
        rows.filter("n > 1"),
        rows.filter("n > 0").select(F.udf(lambda s: s.upper())("s")),
        spark.createDataFrame(ROWS[:1]).crossJoin(spark.range(2)),
        spark.sparkContext.parallelize(ROWS).toDF().filter("_1 > 1"),
        spark.sparkContext.parallelize(ROWS).map(lambda row: row).toDF(["n", "s"]).distinct(),
        rows.groupBy("s").count().cache().filter("count > 0"),
        spark.sql("SELECT (SELECT max(s) FROM rows WHERE n > id) FROM range(5) WHERE id < (SELECT max(n) FROM rows)"),
        spark.range(3).selectExpr("id AS n", "'' AS s").union(rows).mapInArrow(lambda each: each, "n long, s string"),
    ]
    texts = []
    for frame in frames * 2:
        frame.explain()
        assert "hunter2" in str(frame.collect()).lower()
        query = spark.acorn.last_query
        texts += [query.sql, repr([query, query.cache_hits, query.cache_misses, query.udfs])]
    assert len(spark.acorn.cache.entries()) > 1, "the cached frame has one, and the policy must have stored others"
    texts += [spark.sql("EXPLAIN SELECT * FROM rows WHERE n > 1").first()[0], repr(spark.acorn.cache.entries())]
    for name in ("report.json", "report.html"):
        spark.acorn.report(tmp_path / name)
    main(["cache", "ls", str(tmp_path / "cache")])
    main(["profile", str(tmp_path / "log")])
    texts += [capsys.readouterr().out]
    texts += [file.read_text() for pattern in ("*.json", "*.jsonl", "*.html") for file in tmp_path.rglob(pattern)]
    assert "Local data, 2 rows" in (tmp_path / "report.json").read_text()
    assert not [text for text in texts if any(secret in text.lower() for secret in SECRETS)]
