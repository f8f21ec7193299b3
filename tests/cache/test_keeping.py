"""What is kept without hints and with them, and how the cache explains itself."""

import gc
import random
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import acorn_db
from acorn_db.cache import query as visit
from acorn_db.cache.policy import admission
from acorn_db.cache.predicates.intervals import Domain
from acorn_db.cache.store.freshness import CurrentVersions, settle
from acorn_db.errors import PySparkRuntimeError
from acorn_db.sql import functions as F
from tests.cache.conftest import AGES


def ages(frame):
    return sorted(row.age for row in frame.collect())


def rewrite(file, new_ages):
    pq.write_table(pa.table({"id": range(len(new_ages)), "age": pa.array(new_ages, pa.int32())}), file)


def test_groups_that_a_subquery_sums_up_are_computed_once(open_shop):
    spark, uncached = open_shop("auto"), open_shop("never")
    totals = "WITH totals AS (SELECT city, sum(age) AS n FROM people GROUP BY 1) "
    for text in (
        "SELECT * FROM totals WHERE city > 'M' AND n > (SELECT avg(n) FROM totals)",
        "SELECT city FROM totals WHERE city < 'P' AND n > (SELECT min(n) FROM totals)",
    ):
        assert set(spark.sql(totals + text).collect()) == set(uncached.sql(totals + text).collect()) != set()
    assert not spark.acorn.last_query.files_read


def test_a_hint_keeps_an_impure_frame_until_it_is_dropped(spark):
    draws = spark.range(5).select(F.udf(lambda n: random.random(), "double")("id")).cache()
    assert draws.is_cached
    first = draws.collect()
    assert draws.collect() == first
    assert spark.acorn.last_query.python_rows == 0
    assert draws.unpersist().collect() != first
    assert not draws.is_cached


def test_a_refresh_renews_a_cached_frame_and_not_a_checkpoint(spark, people_file):
    people = spark.read.parquet(people_file)
    hinted, frozen = people.filter("age > 0").cache(), people.localCheckpoint()
    assert ages(hinted) == AGES
    rewrite(people_file, [1, 2])
    spark.catalog.refreshByPath(people_file)
    assert (ages(hinted), ages(frozen)) == ([1, 2], AGES)


def test_a_lazy_checkpoint_freezes_at_its_first_action(spark, people_file):
    frozen = spark.read.parquet(people_file).checkpoint(eager=False)
    rewrite(people_file, [1, 2])
    assert ages(frozen) == [1, 2]
    rewrite(people_file, [3])
    assert ages(frozen) == [1, 2]


def test_a_checkpoints_table_goes_with_its_frame(spark):
    def tables():
        return spark._engine._backend._connection.rows("SELECT count(*) FROM duckdb_tables()")[0][0]

    frozen = spark.range(7).checkpoint()
    assert tables() == 1
    del frozen
    spark._engine.history.clear()
    gc.collect()
    spark.acorn.cache.clear()
    assert tables() == 0


def test_a_loops_statements_do_not_grow(spark):
    state, expected, lengths = spark.range(50).withColumn("n", F.col("id")), list(range(50)), []
    for _ in range(12):
        passed = state.select(((F.col("id") + 1) % 50).alias("id"), F.col("n").alias("m"))
        state = state.join(passed, "id").select("id", ((F.col("n") + F.col("m")) % 97).alias("n"))
        expected = [(expected[at] + expected[at - 1]) % 97 for at in range(50)]
        assert state.agg(F.sum("n")).first()[0] == sum(expected)
        lengths.append(len(spark.acorn.last_query.sql))
    # Every other round also ranks the rows, to keep their identity short.
    assert max(lengths[-2:]) < 1.1 * max(lengths[4:6])


def test_queries_that_resemble_each_other_are_no_loop(open_shop):
    spark = open_shop("auto")
    spark.sql("SELECT count(*) FROM people, orders WHERE id = person_id").collect()
    spark.sql(
        "SELECT age FROM people, orders WHERE id = qty UNION ALL SELECT age FROM orders, people WHERE id = person_id"
    ).collect()
    assert "CREATE" not in spark.acorn.last_query.sql


def test_a_drill_down_comes_to_be_served(open_shop, monkeypatch):
    monkeypatch.setattr(admission, "MIN_CACHED_SECONDS", 0)
    cached, plain = open_shop("auto"), open_shop("never")
    for least in (5, 4, 3, 2):
        text = f"SELECT city, sum(amount) FROM people JOIN orders ON id = person_id WHERE qty > {least} GROUP BY 1"
        assert set(cached.sql(text).collect()) == set(plain.sql(text).collect())
    assert cached.acorn.last_query.files_read == []


@pytest.mark.parametrize("marked", [False, True])
def test_an_unknown_library_is_replayed_only_on_the_users_word(eager, marked):
    def digest(n):
        return zlib.crc32(random.Random(n).randbytes(4))

    frame = eager.range(5).select(F.udf(acorn_db.pure(digest) if marked else digest, "long")("id"))
    for _ in range(2):
        assert [row[0] for row in frame.collect()] == [digest(n) for n in range(5)]
    assert eager.acorn.last_query.python_rows == (0 if marked else 5)


def test_check_finds_an_unsound_match(session, people_file, monkeypatch):
    people = session(admission="always", check="true").read.parquet(people_file)
    people.filter("age > 18").collect()
    assert ages(people.filter("age > 30")) == [31, 50, 64]
    monkeypatch.setattr(Domain, "__le__", lambda self, other: True)
    monkeypatch.setattr("acorn_db.cache.matching.subsumption.Request.reaches_beyond", lambda self, view: False)
    with pytest.raises(PySparkRuntimeError, match="CACHE_CHECK_FAILED"):
        people.filter("age > 11").collect()


def test_hits_and_near_misses_are_explained(eager, people_file, capsys):
    people = eager.read.parquet(people_file)
    people.filter("age > 18").collect()
    people.filter("age > 30").explain()
    assert "narrower" in capsys.readouterr().out
    people.filter("age > 10").collect()
    assert "it holds only the rows where" in str(eager.acorn.last_query.cache_misses[0])
    assert [entry.rows for entry in eager.acorn.cache.entries()] == [6, 8]
    eager.acorn.cache.clear()
    assert eager.acorn.cache.entries() == []


@pytest.mark.parametrize(("quick_bytes", "is_hit"), [(1, True), (visit.QUICK_BYTES, False)])
def test_computed_bounds_are_worked_out_only_over_large_files(open_shop, monkeypatch, quick_bytes, is_hit):
    monkeypatch.setattr(visit, "QUICK_BYTES", quick_bytes)
    spark = open_shop("auto")
    assert settle(CurrentVersions().of(spark.table("orders")._relation.plan.scans), wait=True)
    for days in (30, 10):
        spark.sql(f"SELECT * FROM orders WHERE day > date_sub('2024-03-01', {days})").collect()
    assert (spark.acorn.last_query.files_read == []) == is_hit
