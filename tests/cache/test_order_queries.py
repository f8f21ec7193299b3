"""A quick share of `order_queries`, and proof that it can fail."""

import time

import pytest

from acorn_db.cache.policy import admission
from acorn_db.sql import DataFrame
from acorn_db.sql import functions as F
from tests.cache.order_frames import write_tables
from tests.cache.order_queries import COLLECT, Difference, Event, Tally, difference, episode, failure


@pytest.mark.parametrize("seed", [0, 1, 3], ids=["default admission", "always", "anything pays"])
def test_frames_are_repeatable(seed):
    tally = Tally()
    found = difference(seed, tally)
    assert found is None, found
    assert not tally.refusals
    assert tally.hits > 0.2 * tally.with_cache


@pytest.mark.parametrize("method", ["orderBy", "dropDuplicates", "offset"])
def test_rows_that_arrive_in_any_order_are_caught(monkeypatch, tmp_path, method):
    names, settings = {"folder": tmp_path, "local_rows": write_tables(tmp_path, 0)}, episode(0)[0]
    frames = dict.fromkeys(event.frame for seed in range(8) for event in episode(seed)[1])
    events = [Event("plain", COLLECT, frame, anew=True) for frame in frames if frame.text.startswith(f"A.{method}(")][
        :5
    ]
    assert failure(names, settings, events, Tally()) is None

    sort, honest = DataFrame.orderBy, getattr(DataFrame, method)

    def planted(frame, *arguments):
        if method == "orderBy":
            return sort(frame, *arguments, F.rand())
        return honest(sort(frame, F.rand()), *arguments)

    monkeypatch.setattr(DataFrame, method, planted)
    _, error = failure(names, settings, events, Tally())
    assert isinstance(error, Difference)


def test_a_join_that_is_stored_wider_is_not_numbered_from_a_sorted_entry(session, tmp_path, monkeypatch):
    monkeypatch.setattr(admission, "MIN_CACHED_SECONDS", 1e-9)
    spark = session(admission="auto")
    spark.range(8).selectExpr("id", "id + 10 AS age", "'unread' AS note").write.parquet(str(tmp_path / "people"))
    people = spark.read.parquet(str(tmp_path / "people"))
    time.sleep(0.02)  # nothing is kept of a file that was written within the clock's last tick
    people.orderBy(F.desc("age")).collect()
    joined = people.select("id", "age").join(spark.range(8), "id")
    for least in range(4):
        rows = joined.filter(F.col("age") > least).withColumn("n", F.monotonically_increasing_id()).collect()
        assert [row.n for row in rows] == [row.id for row in rows]
    assert not spark.acorn.last_query.files_read
