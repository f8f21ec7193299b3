"""Order-dependent operators over inputs large enough for DuckDB's threads to race. Expected rows come from Python."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from acorn_db.engine import pipeline
from acorn_db.errors import PySparkNotImplementedError
from acorn_db.optimizer.physical import numbering
from acorn_db.sql import SparkSession, Window
from acorn_db.sql import functions as F

ROWS = 300_000
CODES = [1, 5, 9, 22, 44, 55, 66, 77]
"""DuckDB runs an IN list of this length as a join."""


@pytest.fixture
def spark():
    made = SparkSession.builder.master("local[4]").create()
    made._engine._backend._connection.execute("SET threads = 4")
    yield made
    made.stop()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The middle file stores `k` in another type, so that DuckDB cannot read it together with the others."""
    folder = tmp_path_factory.mktemp("rows")
    for part, kind in enumerate([pa.int64(), pa.int32(), pa.int64()]):
        ids = range(part * ROWS // 3, (part + 1) * ROWS // 3)
        table = pa.table({"id": ids, "k": pa.array([n * 7919 % 97 for n in ids], kind)})
        pq.write_table(table, folder / f"{part}.parquet", row_group_size=10_000)
    return str(folder)


def ids(frame):
    return frame.select("id").toArrow()["id"].to_pylist()


def key(n):
    return n * 7919 % 97


def test_a_long_in_list_keeps_the_order_of_its_input(spark, folder):
    wanted = [n for n in range(ROWS) if key(n) in CODES]
    chosen = spark.read.parquet(folder).filter(F.col("k").isin(CODES))
    assert ids(chosen.offset(100).limit(20_000)) == wanted[100:20_100]
    assert ids(chosen.localCheckpoint().limit(20_000)) == wanted[:20_000]
    flagged = spark.read.parquet(folder).orderBy(F.desc("id")).select("id", F.col("k").isin(CODES))
    assert flagged.toArrow()["id"].to_pylist() == list(reversed(range(ROWS)))


def test_rows_that_a_plan_reads_twice_keep_their_order(spark, folder):
    shared = spark.read.parquet(folder).filter("k < 50")
    wanted = [n for n in range(ROWS) if key(n) < 50]
    assert ids(shared.union(shared).offset(len(wanted) - 5).limit(100_000)) == (wanted * 2)[len(wanted) - 5 :][:100_000]


@pytest.mark.parametrize("kept", [lambda frame: frame, lambda frame: frame.cache(), lambda f: f.localCheckpoint()])
def test_a_stored_join_keeps_the_order_that_it_had(spark, folder, kept):
    joined = kept(spark.read.parquet(folder).join(spark.range(97).toDF("k"), "k"))
    assert joined.withColumn("n", F.monotonically_increasing_id()).filter("n <> id").count() == 0
    assert sorted(ids(joined.dropDuplicates(["k"]))) == list(range(97))


def test_the_steps_of_a_loop_keep_their_order(spark, folder):
    state, keys = spark.read.parquet(folder).filter("id % 10 = 0"), spark.range(97).toDF("k")
    for _ in range(6):
        state = state.join(keys, "k").select("id", ((F.col("k") + 1) % 97).alias("k"))
        assert state.count() == ROWS // 10
    assert "step of a loop" in str(spark.acorn.last_query.cache_hits)
    place = F.row_number().over(Window.orderBy(F.lit(0))) - 1
    assert state.withColumn("n", place).filter("n * 10 <> id").count() == 0


@pytest.mark.parametrize(("least", "statements"), [(0, 1), (ROWS - 1000, 2)], ids=["at the start", "at the end"])
def test_the_first_rows_of_a_join_are_looked_for_at_the_start(spark, folder, monkeypatch, least, statements):
    monkeypatch.setattr(numbering, "PREFIX_ROWS", 1000)
    monkeypatch.setattr(pipeline, "LARGE_ROWS", 8000)
    joined = spark.read.parquet(folder).join(spark.range(least, ROWS), "id")
    assert ids(joined.limit(50)) == list(range(least, least + 50))
    assert spark.acorn.last_query.sql.count("ORDER BY") == statements


def test_a_large_text_file_is_numbered_in_its_order(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "LARGE_ROWS", 8000)
    (tmp_path / "a.csv").write_text("".join(f"{n},{key(n)}\n" for n in range(ROWS)))
    last = spark.read.csv(str(tmp_path), "id long, k long").groupBy("k").agg(F.last("id").alias("id"))
    assert sorted(ids(last)) == list(range(ROWS - 97, ROWS))
    assert "rowid" in spark.acorn.last_query.sql


def test_other_queries_compute_no_identity(spark, folder):
    frame = spark.read.parquet(folder)
    for query in (frame.orderBy("k").groupBy("k").count(), frame.select(F.rank().over(Window.orderBy("k")))):
        query.toArrow()
        assert "file_row_number" not in spark.acorn.last_query.sql
    assert not frame.join(frame, "id").isEmpty()
    assert "ORDER BY" not in spark.acorn.last_query.sql


def test_draws_in_nested_and_conditional_lambdas_are_all_different(spark):
    text = "flatten(transform(sequence(1, id), n -> transform(sequence(1, n), m -> if(m % 2 = 0, rand(3), NULL))))"
    rows = spark.range(1, 30).select(F.array_compact(F.expr(text)).alias("drawn")).collect()
    drawn = [value for row in rows for value in row.drawn]
    assert drawn == [row[0] for row in spark.range(len(drawn)).select(F.rand(3)).collect()]


@pytest.mark.parametrize(
    ("tail", "pick"),
    [
        ("ORDER BY id DESC LIMIT 1", lambda ids: ids[-1:]),
        ("ORDER BY id DESC LIMIT 2 OFFSET 3", lambda ids: ids[::-1][3:5]),
        ("ORDER BY id % 2 DESC LIMIT 3", lambda ids: [n for n in ids if n % 2][:3]),
        ("OFFSET 3090", lambda ids: ids[3090:]),
    ],
)
def test_a_correlated_limit_keeps_the_first_rows_of_each_outer_row(spark, folder, tail, pick):
    spark.read.parquet(folder).createOrReplaceTempView("facts")
    inner = f"SELECT id FROM facts WHERE k = code {tail}"
    wanted = [pick([n for n in range(ROWS) if key(n) == code]) for code in range(3)]
    lateral = spark.sql(f"SELECT id FROM range(3) AS codes(code), LATERAL ({inner}) LIMIT 100")
    assert ids(lateral) == [n for kept in wanted for n in kept]
    scalar = spark.sql(f"SELECT (SELECT sum(id) FROM ({inner})) AS id FROM range(3) AS codes(code) ORDER BY code")
    assert ids(scalar) == list(map(sum, wanted))


@pytest.mark.parametrize(
    "inner", ["SELECT concat(code, uuid())", "SELECT id FROM range(9) WHERE id > code ORDER BY rand() LIMIT 1"]
)
def test_draws_that_each_outer_row_would_repeat_are_refused(spark, inner):
    with pytest.raises(PySparkNotImplementedError, match="a random value or an id in a subquery"):
        spark.sql(f"SELECT ({inner}) FROM range(3) AS codes(code)").collect()


def test_a_sample_of_sorted_rows_is_the_same_inside_a_correlated_subquery(spark):
    sample = spark.range(200).withColumn("k", F.col("id") * 7 % 5).orderBy(F.desc("k")).sample(0.5, 1)
    query = "SELECT id, (SELECT sum(id) FROM {rows} inside WHERE inside.k = outside.id) FROM range(5) outside"
    rows = sample.collect()
    assert dict(spark.sql(query, rows=sample).collect()) == {k: sum(r.id for r in rows if r.k == k) for k in range(5)}
