"""Correlated aggregates, against plain DuckDB running the query as it was written."""

import itertools
import random

import duckdb
import pytest

chance = random.Random(3)
ROWS = {
    name: [tuple(chance.choice([None, *range(size)]) for size in (7, 3, 20)) for _ in range(count)]
    for name, count in {"a": 40, "b": 25}.items()
}
VALUES = [
    "sum(b.v)",
    "count(*)",
    "count(b.v) + 1",
    "max(b.v) - min(b.v)",
    "coalesce(avg(b.v), -1)",
    "count(DISTINCT b.j)",
]
LINKS = ["b.k = a.k", "a.k = b.k AND b.j = a.j AND b.v > 4", "b.k = a.k AND b.j = a.k", "b.k % 2 = a.j", "b.k < a.k"]
USES = [
    "SELECT k, v, ({}) FROM a",
    "SELECT k, v FROM a WHERE j < 2 AND v > ({})",
    "SELECT a.k, c.v FROM a, b c WHERE a.j = c.j AND (c.v = 3 OR ({0}) < (SELECT max(v) FROM b WHERE b.j = c.j))",
]


@pytest.mark.parametrize("use", USES)
def test_answers(spark, use):
    plain = duckdb.connect()
    for name, rows in ROWS.items():
        spark.createDataFrame(rows, "k int, j int, v int").createOrReplaceTempView(name)
        plain.execute(f"CREATE TABLE {name} (k INT, j INT, v INT)")
        plain.executemany(f"INSERT INTO {name} VALUES (?, ?, ?)", rows)
    for value, link in itertools.product(VALUES, LINKS):
        text = use.format(f"SELECT {value} FROM b WHERE {link}")
        ours = map(tuple, spark.sql(text).collect())
        assert sorted(ours, key=repr) == sorted(plain.execute(text).fetchall(), key=repr), text


def test_an_average_of_decimals_is_computed_once_for_each_key(spark):
    """Computed for each row, it would join ten billion pairs."""
    staff = spark.range(200_000).selectExpr("id % 4 AS team", "CAST(id AS DECIMAL(9,2)) AS pay")
    staff.createOrReplaceTempView("staff")
    above = spark.sql("SELECT * FROM staff s WHERE pay > (SELECT avg(pay) FROM staff WHERE team = s.team)")
    assert above.count() == 100_000
