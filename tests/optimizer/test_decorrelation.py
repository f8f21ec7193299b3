"""Correlated aggregates, against plain DuckDB running the query as it was written."""

import itertools
import random

import pytest

from acorn_db.functions.registry import DEFINITIONS, EmptyResult
from tests.support.plain_duckdb import connect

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
LINKS = [
    "b.k = a.k - 1 AND 24 % (b.v + 1) < 3",
    "b.k = a.k",
    "a.k = b.k AND b.j = a.j AND b.v > 4",
    "b.k = a.k AND b.j = a.k",
    "b.k % 2 = a.j",
    "b.k < a.k",
]
USES = [
    "SELECT k, v, ({}) FROM a",
    "SELECT k, v FROM a WHERE j < 2 AND v > ({})",
    "SELECT a.k, c.v FROM a, b c WHERE a.j = c.j AND (c.v = 3 OR ({0}) < (SELECT max(v) FROM b WHERE b.j = c.j))",
]


@pytest.fixture
def plain(spark):
    plain = connect()
    for name, rows in ROWS.items():
        spark.createDataFrame(rows, "k int, j int, v int").createOrReplaceTempView(name)
        plain.execute(f"CREATE TABLE {name} (k INT, j INT, v INT)")
        plain.executemany(f"INSERT INTO {name} VALUES (?, ?, ?)", rows)
    return plain


@pytest.mark.parametrize("use", USES)
def test_answers(spark, plain, use):
    for value, link in itertools.product(VALUES, LINKS):
        text = use.format(f"SELECT {value} FROM b WHERE {link}")
        ours = map(tuple, spark.sql(text).collect())
        assert sorted(ours, key=repr) == sorted(plain.execute(text).fetchall(), key=repr), text


def test_the_outer_query_may_be_a_join(spark):
    """Spark would take the keys from forty billion pairs."""
    spark.range(200_000).selectExpr("id", "id % 1000 AS k").createOrReplaceTempView("n")
    text = "SELECT * FROM n a, n b WHERE a.id = b.id AND a.id < (SELECT 0.2 * avg(id) FROM n WHERE k = b.k)"
    plain = connect().sql(f"WITH n AS (SELECT range AS id, range % 1000 AS k FROM range(200000)) {text}")
    assert spark.sql(text).count() == len(plain)


def test_measures_of_no_rows(spark, plain):
    calls = {"bool_and": "v > 3", "bool_or": "v > 3", "count_if": "v > 3", "percentile": "v, 0.5"}
    calls |= dict.fromkeys(["corr", "max_by", "min_by"], "v, j")
    for result, expected in ((EmptyResult.NULL, None), (EmptyResult.ZERO, 0)):
        names = {definition.name for definition in DEFINITIONS.values() if definition.empty_result is result}
        measures = ", ".join(f"{name}({calls.get(name, 'v')})" for name in names)
        assert set(spark.sql(f"SELECT {measures} FROM b WHERE k < 0").first()) == {expected}


@pytest.mark.parametrize("fails", ["CAST(x AS INT) > 0", "big + big > 0"])
@pytest.mark.parametrize(
    "more", ["true", "day >= (SELECT count(*) FROM t WHERE day = a.day)", "day IN (SELECT day + 1 FROM t)"]
)
def test_a_subquery_shields_a_later_predicate(spark, fails, more):
    rows = [(1, "n/a", 2**31 - 1), (2, "5", 1)]
    spark.createDataFrame(rows, "day int, x string, big int").createOrReplaceTempView("t")
    latest = spark.sql(f"SELECT * FROM t a WHERE day = (SELECT max(day) FROM t) AND {fails} AND {more}")
    assert latest.collect() == rows[1:]


@pytest.mark.parametrize(
    "subquery",
    [
        "avg(pay) FROM staff WHERE team = s.team",
        "avg(pay) + 0 * stddev(pay) FROM staff WHERE team = 3 - s.team AND pay / 12 > -1",
    ],
)
def test_an_average_of_decimals_is_computed_once_for_each_key(spark, subquery):
    """Computed for each row, it would join ten billion pairs."""
    staff = spark.range(200_000).selectExpr("id % 4 AS team", "CAST(id AS DECIMAL(9,2)) AS pay")
    staff.createOrReplaceTempView("staff")
    above = spark.sql(f"SELECT * FROM staff s WHERE pay > (SELECT {subquery})")
    assert above.count() == 100_000
