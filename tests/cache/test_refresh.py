"""When a folder gains a file, only that file is read, and only once."""

import zlib

import pytest

from acorn_db.sql import functions as F
from tests.cache.test_disk import ROWS, add_file

crc = F.udf(lambda word: zlib.crc32(word.encode()) % 5, "long")
QUERIES = {
    "filter": lambda frame, side: frame.filter("n % 7 = 1").select("word", F.col("n") * 2),
    "udf": lambda frame, side: frame.select("n", crc("word")),
    "udf filter": lambda frame, side: frame.filter(crc("word") == 2),
    "aggregate": lambda frame, side: frame.groupBy(F.col("n") % 3).agg(F.avg("n"), F.max("word")),
    "total": lambda frame, side: frame.agg(F.count("*"), F.sum("n")),
    "by udf": lambda frame, side: frame.groupBy(crc("word").alias("k")).count().filter("k > 1"),
    "explode": lambda frame, side: frame.select(F.explode(F.array("n", F.col("n") + 1))),
    "join": lambda frame, side: frame.join(side, frame.n % 10 == side.id).groupBy("id").count(),
    "join on udf": lambda frame, side: frame.withColumn("id", crc("word")).join(side, "id"),
    "left join": lambda frame, side: frame.join(side, frame.n % 10 == side.id, "left"),
    "anti join": lambda frame, side: frame.join(side, frame.n % 10 == side.id, "anti"),
}
NOT_ADDITIVE = {
    "self-join": lambda frame, side: frame.join(frame.select((F.col("n") - ROWS).alias("n")), "n"),
    "right side": lambda frame, side: side.join(frame, frame.n == side.id + 2 * ROWS, "left"),
    "full join": lambda frame, side: frame.join(side, frame.n == side.id + 2 * ROWS, "full"),
    "union": lambda frame, side: frame.select("n").union(side),
    "distinct count": lambda frame, side: frame.agg(F.count_distinct(F.col("n") % 11)),
    "subquery": lambda frame, side: frame.filter(F.col("n") + 5 > frame.agg(F.max("n")).scalar()),
}


def answer(spark, query, tmp_path):
    frame, side = spark.read.parquet(str(tmp_path / "data")), spark.range(4)
    return sorted(query(frame, side).collect(), key=repr)


@pytest.mark.parametrize("where", ["in memory", "on disk"])
@pytest.mark.parametrize("name", QUERIES | NOT_ADDITIVE)
def test_a_folder_gains_files(session, tmp_path, name, where):
    query, plain, spark = (QUERIES | NOT_ADDITIVE)[name], session(admission="never"), session(admission="always")
    for number, is_new in [(0, True), (1, True), (2, True), (2, False)]:
        if is_new:
            add_file(tmp_path / "data", number)
        if where == "on disk":
            spark = session(admission="always", dir=str(tmp_path / "cache"))
        assert answer(spark, query, tmp_path) == answer(plain, query, tmp_path)
        if name in QUERIES:
            assert spark.acorn.last_query.files_read == [str(tmp_path / "data" / f"{number}.parquet")] * is_new


@pytest.mark.parametrize("name", ["udf", "udf filter", "by udf", "join on udf"])
def test_by_default_python_sees_only_the_new_rows(session, tmp_path, name):
    for number, is_new in [(0, True), (1, True), (1, False)]:
        if is_new:
            add_file(tmp_path / "data", number)
        spark = session(dir=str(tmp_path / "cache"))
        answer(spark, QUERIES[name], tmp_path)
        assert spark.acorn.last_query.python_rows == ROWS * is_new


def test_a_removed_file_drops_its_entries(eager, tmp_path):
    for number in range(2):
        add_file(tmp_path / "data", number)
    answer(eager, QUERIES["total"], tmp_path)
    (tmp_path / "data" / "1.parquet").unlink()
    assert answer(eager, QUERIES["total"], tmp_path) == [(ROWS, sum(range(ROWS)))]
    assert [len(entry.files) for entry in eager.acorn.cache.entries()] == [1]


def test_a_udf_that_runs_on_top_of_a_hit_is_kept_too(session, tmp_path):
    spark = session(dir=str(tmp_path / "cache"))
    add_file(tmp_path / "data", 0)
    frame = spark.read.parquet(str(tmp_path / "data"))
    frame.withColumn("k", crc("word")).collect()
    for handed_to_python in (ROWS, 0):
        frame.select("n", crc(F.upper("word")).alias("k")).write.parquet(str(tmp_path / "out"), "overwrite")
        assert (spark.acorn.last_query.python_rows, spark.acorn.last_query.files_read) == (handed_to_python, [])
