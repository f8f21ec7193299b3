"""Each rule where it fires and where it must not. Either way the rows are those of the plan as it was written."""

import pytest

from acorn_db.backends.duckdb.backend import DuckDB
from acorn_db.engine.pipeline import LoweringExecutor
from acorn_db.ir.printing import plan_text
from acorn_db.optimizer.canonicalize import canonical
from acorn_db.optimizer.rules.prune_columns import pruned

SAME = [
    ("SELECT a FROM (SELECT * FROM t WHERE a > 1) WHERE b < 5", "SELECT a AS x FROM t WHERE 5 > b AND a > 1"),
    ("SELECT a FROM t WHERE NOT (a < 2 * 1 OR s = 'x') AND true", "SELECT a FROM t WHERE s != 'x' AND a >= 2"),
    ("SELECT a FROM t WHERE a IN (3, 1, 3)", "SELECT a FROM t WHERE a IN (1L, 3L)"),
    (
        "SELECT a FROM t WHERE (a = 1 AND b = 2) OR (a = 1 AND b = 3)",
        "SELECT a FROM t WHERE a = 1 AND (b = 3 OR b = 2)",
    ),
    ("SELECT struct(a, b).b + a FROM t", "SELECT a + b FROM t"),
    ("SELECT a FROM t LEFT JOIN u ON a = k WHERE v > 0", "SELECT a FROM t, u WHERE v > 0 AND k = a"),
    (
        "SELECT a FROM t FULL JOIN u ON a = k WHERE b > 0",
        "SELECT a FROM (SELECT * FROM t WHERE b > 0) LEFT JOIN u ON a = k",
    ),
    (
        "SELECT * FROM (SELECT a, sum(b) FROM t GROUP BY a) WHERE a > 1",
        "SELECT a, sum(b) FROM t WHERE a > 1 GROUP BY a",
    ),
    (
        "SELECT * FROM (SELECT a FROM t UNION ALL SELECT k FROM u) WHERE a > 1",
        "SELECT a FROM t WHERE a > 1 UNION ALL SELECT k FROM u WHERE k > 1",
    ),
    ("SELECT count(*) FROM (SELECT * FROM t ORDER BY a)", "SELECT count(*) FROM t"),
    ("SELECT * FROM (SELECT * FROM t ORDER BY b LIMIT 4) LIMIT 2", "SELECT * FROM t ORDER BY b LIMIT 2"),
    ("SELECT if(a IS NOT NULL AND a > 1, 1, 0) FROM t", "SELECT if(a > 1, 1, 0) FROM t"),
    ("SELECT if(a IS NULL, NULL, a + 1) FROM t", "SELECT a + 1 FROM t"),
    ("SELECT CASE WHEN a IS NULL THEN 0 WHEN a > 1 THEN 1 ELSE 0 END FROM t", "SELECT if(a > 1, 1, 0) FROM t"),
    ("SELECT if(a IS NULL, 0, int(bigint(a))) FROM t", "SELECT coalesce(a, int(0D)) FROM t"),
]
DIFFERENT = [
    ("SELECT a IS NOT NULL AND a > 1 FROM t", "SELECT a > 1 FROM t"),
    ("SELECT if(a IS NULL, NULL, coalesce(a, b)) FROM t", "SELECT coalesce(a, b) FROM t"),
    ("SELECT CASE WHEN a IS NULL THEN 0 WHEN b > 1 THEN 1 ELSE 0 END FROM t", "SELECT if(b > 1, 1, 0) FROM t"),
    ("SELECT (x + 1e17) + -1e17 FROM t", "SELECT x + (1e17 + -1e17) FROM t"),
    ("SELECT a FROM t WHERE a != 1", "SELECT a FROM t WHERE NOT a <=> 1"),
    (
        "SELECT a FROM t LEFT JOIN u ON a = k WHERE coalesce(v, 1) > 0",
        "SELECT a FROM t JOIN u ON a = k WHERE coalesce(v, 1) > 0",
    ),
    ("SELECT a FROM t LEFT JOIN u ON a = k AND b > 2", "SELECT a FROM t LEFT JOIN u ON a = k WHERE b > 2"),
    (
        "SELECT * FROM (SELECT * FROM t ORDER BY b LIMIT 2) WHERE b > 2",
        "SELECT * FROM t WHERE b > 2 ORDER BY b LIMIT 2",
    ),
    (
        "SELECT * FROM (SELECT b, rank() OVER (ORDER BY b) FROM t) WHERE b > 2",
        "SELECT b, rank() OVER (ORDER BY b) FROM t WHERE b > 2",
    ),
]


@pytest.fixture
def plan_of(spark):
    rows = [(1, 2, "1", 0.5), (2, 3, "x", 1.5), (None, 4, None, None), (3, 9, "7", 2.5), (1, 1, "y", 0.0)]
    spark.createDataFrame(rows, "a int, b int, s string, x double").createOrReplaceTempView("t")
    spark.createDataFrame([(1, 5), (3, -1), (None, 2), (8, 8)], "k int, v int").createOrReplaceTempView("u")
    return lambda text: spark.sql(text)._relation.plan


@pytest.fixture(scope="module")
def rows_of():
    backend = DuckDB()

    def run(plan):
        with backend.action():
            return sorted(map(repr, zip(*LoweringExecutor(backend).collect(plan).to_pydict().values(), strict=True)))

    yield run
    backend.close()


@pytest.mark.parametrize(("one", "other"), SAME)
def test_spellings_meet(plan_of, rows_of, one, other):
    forms = [canonical(pruned(canonical(plan_of(text)))) for text in (one, other)]
    assert forms[0] is forms[1], "\n".join(map(plan_text, forms))
    assert rows_of(forms[0]) == rows_of(plan_of(one)) == rows_of(plan_of(other))


@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_different_queries_stay_apart(plan_of, rows_of, one, other):
    assert rows_of(plan_of(one)) != rows_of(plan_of(other))
    for text in (one, other):
        assert rows_of(pruned(canonical(plan_of(text)))) == rows_of(plan_of(text))


def test_a_filter_still_shields_the_next_one(plan_of, rows_of):
    plan = plan_of("SELECT a FROM (SELECT * FROM t WHERE s RLIKE '^[0-9]+$') WHERE CAST(s AS INT) > 1")
    assert rows_of(canonical(plan)) == ["(3,)"]


def test_a_null_test_still_shields_what_can_fail(plan_of, rows_of):
    plan = plan_of("SELECT if(a IS NULL, NULL, a + int(6 / (b - 4))) FROM t WHERE b BETWEEN 3 AND 4")
    assert rows_of(canonical(plan)) == ["(-4,)", "(None,)"]
