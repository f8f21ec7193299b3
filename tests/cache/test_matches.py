"""Sequences whose last query must be served by the cache alone, and ones that once got a wrong answer from it."""

import pytest

from acorn_db.sql import functions as F
from tests.cache.conftest import bucket

BOUGHT = "people JOIN orders ON id = person_id"
MAY_HAVE_BOUGHT = "people LEFT JOIN orders ON id = person_id"
RANKED = "SELECT id, city, age, rank() OVER (PARTITION BY city ORDER BY age) AS r FROM people"
BY_CITY = "SELECT city, count(*) AS n, sum(age) AS s FROM people GROUP BY city"
NAMES = "(SELECT id, name FROM people UNION ALL SELECT owner, name FROM pets)"
CUBE = "SELECT status, channel, sum(qty), count(*) FROM orders GROUP BY CUBE (status, channel)"


def narrowing(table, wide, narrow):
    return [f"SELECT * FROM {table} WHERE {test}" for test in (wide, narrow)]


HITS = {
    "like prefix": narrowing("people", "name LIKE 'A%'", "name LIKE 'An%a'"),
    "like inside": narrowing("people", "name LIKE '%n%'", "name LIKE '%nn%'"),
    "like as contains": narrowing("people", "contains(name, 'n')", "name LIKE 'An%'"),
    "prefix by substring": narrowing("people", "name LIKE 'A%'", "substring(name, 1, 2) = 'An'"),
    "decimal sum": narrowing("orders", "amount + 10 > 50", "amount * 2 > 100"),
    "decimal difference": narrowing("orders", "amount > 20", "100 - amount < 50.5"),
    "decimal product": narrowing("orders", "amount * 1.1 > 22", "amount >= 30"),
    "decimal against double": narrowing("orders", "amount > 20", "amount > 50.5D"),
    "integer against double": narrowing("people", "age >= 19", "age > 18.5D"),
    "integer quotient": narrowing("people", "age > 20", "age / 2 > 15"),
    "double product": narrowing("people", "score > 1", "score * 2 > 6"),
    "absolute value": narrowing("items", "units BETWEEN -3 AND 3", "abs(units) < 2"),
    "month of a year": narrowing(
        "orders", "day >= '2024-02-01' AND day < '2024-04-01'", "year(day) = 2024 AND month(day) = 3"
    ),
    "days of a month": narrowing(
        "orders", "year(day) = 2024 AND month(day) = 3", "day BETWEEN '2024-03-05' AND '2024-03-20'"
    ),
    "month of a quarter": narrowing("orders", "quarter(day) = 1", "month(day) = 2"),
    "truncated in a year": narrowing("orders", "year(day) = 2024", "trunc(day, 'month') = '2024-03-01'"),
    "days in a truncated": narrowing(
        "orders", "trunc(day, 'MM') = '2024-03-01'", "day BETWEEN '2024-03-05' AND '2024-03-20'"
    ),
    "times of a year": narrowing("orders", "year(placed) = 2024", "placed >= '2024-03-01' AND placed < '2024-04-01'"),
    "shifted date": narrowing("orders", "day > '2024-01-01'", "date_add(day, 5) > '2024-03-01'"),
    "two years": narrowing("orders", "year(day) IN (2023, 2024)", "day = '2024-01-03' OR year(day) = 2023"),
    "conditional": narrowing("people", "age > 20", "CASE WHEN city = 'Oslo' THEN age > 30 ELSE age > 40 END"),
    "cte": [
        f"SELECT city, qty FROM {BOUGHT}",
        f"WITH b AS (SELECT * FROM {BOUGHT}) SELECT city, sum(qty) FROM b GROUP BY city",
    ],
    "narrower beside a subquery": narrowing(
        "people", "id IN (SELECT owner FROM pets)", "id IN (SELECT owner FROM pets) AND age > 30"
    ),
    "subquery over entries": [
        "SELECT id, age FROM people",
        "SELECT owner FROM pets",
        "SELECT id FROM people WHERE id NOT IN (SELECT owner FROM pets WHERE owner > 3)",
    ],
    "scalar subquery": [
        "SELECT id, age FROM people",
        "SELECT id FROM people WHERE age > (SELECT avg(age) FROM people)",
    ],
    "correlated subquery": [
        "SELECT id FROM people",
        "SELECT owner, kind FROM pets WHERE kind = 'cat'",
        "SELECT id FROM people WHERE EXISTS (SELECT 1 FROM pets WHERE owner = id AND kind = 'cat')",
    ],
    "in as semi join": [
        "SELECT id, age FROM people SEMI JOIN pets ON id = owner",
        "SELECT id FROM people WHERE id IN (SELECT owner FROM pets) AND age > 20",
    ],
    "not exists as anti join": [
        "SELECT id FROM people ANTI JOIN pets ON id = owner",
        "SELECT id FROM people WHERE NOT EXISTS (SELECT 1 FROM pets WHERE owner = id)",
    ],
    "narrower semi join": narrowing("people SEMI JOIN pets ON id = owner", "age > 18", "age > 30"),
    "left side of an outer join": narrowing(MAY_HAVE_BOUGHT, "age > 18", "age > 30"),
    "padding of an outer join": narrowing(MAY_HAVE_BOUGHT, "true", "qty IS NULL OR qty > 3"),
    "right side of an outer join": narrowing(MAY_HAVE_BOUGHT, "true", "qty > 3"),
    "inner from outer without its key": [
        f"SELECT id, qty FROM {MAY_HAVE_BOUGHT}",
        f"SELECT id, qty FROM {MAY_HAVE_BOUGHT} WHERE qty > 3",
    ],
    "left from full": [
        f"SELECT id, qty FROM people FULL JOIN orders ON id = person_id WHERE {test}" for test in ("true", "id > 3")
    ],
    "inner from full": [
        f"SELECT id, person_id, qty FROM people {kind} JOIN orders ON id = person_id" for kind in ("FULL", "INNER")
    ],
    "commuted full join": [
        f"SELECT id, qty FROM {a} FULL JOIN {b} ON id = person_id"
        for a, b in (("people", "orders"), ("orders", "people"))
    ],
    "inner from right": [
        f"SELECT id, qty FROM people {kind} JOIN orders ON id = person_id" for kind in ("RIGHT", "INNER")
    ],
    "join inside a larger one": [
        f"SELECT city, order_id FROM {BOUGHT}",
        "SELECT order_id, sku FROM items",
        "SELECT city, sku FROM items JOIN orders USING (order_id) JOIN people ON id = person_id",
    ],
    "join under an outer one": [
        f"SELECT city, order_id FROM {BOUGHT}",
        "SELECT order_id, sku FROM items",
        f"SELECT city, sku FROM {BOUGHT} LEFT JOIN items USING (order_id)",
    ],
    "filtered union": narrowing("(SELECT id FROM people UNION ALL SELECT owner FROM pets)", "id > 2", "id > 9"),
    "filtered distinct union": narrowing("(SELECT id FROM people UNION SELECT owner FROM pets)", "true", "id > 9"),
    "filtered except": narrowing("(SELECT id FROM people EXCEPT SELECT owner FROM pets)", "true", "id > 9"),
    "filtered intersect": narrowing("(SELECT id FROM people INTERSECT SELECT owner FROM pets)", "id > 2", "id > 9"),
    "filtered explode": narrowing("(SELECT id, explode(array(age, 1)) AS e FROM people)", "id > 2", "id > 9"),
    "window and other filters": narrowing(f"({RANKED})", "r <= 3", "r = 1 AND city = 'Oslo' AND age > 3"),
    "rows under a window": [RANKED, "SELECT id FROM people WHERE age > 30"],
    "one of two windows": [RANKED.replace(" FROM", ", max(id) OVER (PARTITION BY city) FROM"), RANKED],
    "having and key": narrowing(f"({BY_CITY})", "n > 1", "n > 2 AND city != 'Oslo'"),
    "having after a roll-up": [
        "SELECT city, age, count(*) FROM people GROUP BY city, age",
        "SELECT city FROM people WHERE age > 20 GROUP BY city HAVING count(*) > 2",
    ],
    "two averages": [
        "SELECT status, channel, avg(qty), avg(amount) FROM orders GROUP BY 1, 2",
        "SELECT channel, avg(amount), avg(qty) FROM orders GROUP BY 1",
    ],
    "conditional sum": [
        "SELECT status, channel, sum(qty) FROM orders GROUP BY 1, 2",
        "SELECT status, sum(CASE WHEN channel = 'web' THEN qty END) FROM orders GROUP BY 1",
    ],
    "conditional count": [
        "SELECT status, channel, count(*) FROM orders GROUP BY 1, 2",
        "SELECT status, count_if(channel = 'web') FROM orders GROUP BY 1",
    ],
    "years from months": [
        f"SELECT {key}, sum(qty) FROM orders GROUP BY 1" for key in ("trunc(day, 'month')", "year(day)")
    ],
    "quarters from months": [
        f"SELECT {key}, sum(qty) FROM orders GROUP BY 1" for key in ("month(day)", "quarter(day)")
    ],
    "dates that span whole years": [
        "SELECT year(placed), sum(qty) FROM orders GROUP BY 1",
        "SELECT sum(qty) FROM orders WHERE placed >= '2024-01-01'",
    ],
    "dates that span whole months": [
        "SELECT trunc(day, 'month'), sum(qty) FROM orders GROUP BY 1",
        "SELECT sum(qty) FROM orders WHERE day BETWEEN '2024-02-01' AND '2024-03-31'",
    ],
    "conditional sums with a zero": [
        "SELECT status, channel, sum(qty), count(*) FROM orders GROUP BY 1, 2",
        "SELECT status, sum(if(channel = 'web', qty, 0)), sum(CASE WHEN channel = 'web' THEN 1 ELSE 0 END) "
        "FROM orders GROUP BY 1",
    ],
    "sum and average of a key": [
        "SELECT status, qty, count(*) FROM orders GROUP BY 1, 2",
        "SELECT status, sum(qty), avg(qty) FROM orders GROUP BY 1",
    ],
    "groups of stored expressions": [
        "SELECT upper(city), age * 2 FROM people",
        "SELECT upper(city), sum(age * 2), count(*) FROM people GROUP BY 1",
    ],
    "distinct of distinct": [
        "SELECT DISTINCT status, channel FROM orders",
        "SELECT DISTINCT channel FROM orders WHERE status = 'paid'",
    ],
    "roll-up of a join": [
        f"SELECT city, status, sum(qty) FROM {BOUGHT} GROUP BY 1, 2",
        f"SELECT city, sum(qty) FROM {BOUGHT} WHERE status = 'paid' GROUP BY 1",
    ],
    "roll-up of an outer join": [
        f"SELECT city, status, count(*) FROM {MAY_HAVE_BOUGHT} GROUP BY 1, 2",
        f"SELECT city, count(*) FROM {MAY_HAVE_BOUGHT} WHERE status = 'paid' GROUP BY 1",
    ],
    "groups of two ranges": [
        f"SELECT city, count(*) FROM people WHERE {test} GROUP BY 1"
        for test in ("age < 30", "age >= 30", "age IS NOT NULL")
    ],
    "top of a sort": [
        "SELECT id, age FROM people ORDER BY age, id",
        "SELECT id FROM people WHERE age > 20 ORDER BY age, id LIMIT 3",
    ],
    "top of an aggregate": [BY_CITY, f"{BY_CITY} ORDER BY s DESC LIMIT 2"],
    "page of a top": [f"SELECT id FROM people ORDER BY id LIMIT {page}" for page in ("12", "4 OFFSET 4")],
    "udf above an outer join": narrowing(MAY_HAVE_BOUGHT, "age > 18", "grown(age)"),
    "a column of a union": [f"SELECT * FROM {NAMES}", f"SELECT name FROM {NAMES} WHERE id > 3"],
    "a union in another order": [
        f"SELECT * FROM {NAMES}",
        "SELECT name, owner FROM pets UNION ALL SELECT name, id FROM people",
    ],
    "roll-up of a union": [f"SELECT {keys}, count(*) FROM {NAMES} GROUP BY ALL" for keys in ("id, name", "name")],
    "a union with labels": [
        f"SELECT {columns} FROM (SELECT id, 'a' AS s FROM people UNION ALL SELECT owner, 'b' FROM pets)"
        for columns in ("*", "s")
    ],
    "commuted intersect": [
        "SELECT id FROM people INTERSECT SELECT owner FROM pets",
        "SELECT owner FROM pets INTERSECT SELECT id FROM people",
    ],
    "groups from a cube": [CUBE, "SELECT status, sum(qty) FROM orders GROUP BY 1"],
    "rollup from a cube": [CUBE, "SELECT channel, status, count(*) FROM orders GROUP BY ROLLUP (channel, status)"],
    "total from a cube": [CUBE, "SELECT count(*) FROM orders"],
    "a key that a filter pins": [
        "SELECT status, channel, median(qty) FROM orders GROUP BY 1, 2",
        "SELECT channel, median(qty) FROM orders WHERE status = 'paid' GROUP BY 1",
    ],
    "distinct count of one group": [
        "SELECT status, count(DISTINCT qty) FROM orders GROUP BY 1",
        "SELECT count(DISTINCT qty) FROM orders WHERE status = 'paid'",
        "SELECT count(DISTINCT qty) FROM orders WHERE status = 'none'",
    ],
    "days from hours": [
        f"SELECT date_trunc('{unit}', placed), count(*) FROM orders GROUP BY 1" for unit in ("hour", "day")
    ],
    "months from dates": [
        f"SELECT {key}, count(*) FROM orders GROUP BY 1" for key in ("to_date(placed)", "date_trunc('month', placed)")
    ],
    "totals of two ranges": [
        f"SELECT count(*), avg(id) FROM people WHERE {test}" for test in ("age < 30", "age >= 30", "age IS NOT NULL")
    ],
    "two sides of an or": [
        f"SELECT * FROM people WHERE {test}" for test in ("city = 'Oslo'", "age > 30", "city = 'Oslo' OR age > 30")
    ],
    "computed bounds": narrowing("orders", "day >= make_date(2024, 1, 1)", "day >= date_sub('2024-03-01', 30)"),
    "inner from two outer joins": [
        f"SELECT * FROM people {kind} JOIN pets ON id = owner {kind} JOIN orders ON id = person_id"
        for kind in ("LEFT", "INNER")
    ],
    **{
        f"{kind} from outer by name": [f"SELECT * FROM orders {k} JOIN items USING (order_id)" for k in ("LEFT", kind)]
        for kind in ("INNER", "ANTI")
    },
    "partition keys in another order": [
        f"SELECT sum(qty) OVER (PARTITION BY {keys}) FROM orders" for keys in ("status, channel", "channel, status")
    ],
    **{
        f"udf results {name}": ["SELECT *, bucket(name) FROM people", "SELECT owner, kind FROM pets", query]
        for name, query in {
            "above a join": "SELECT bucket(people.name), kind FROM people JOIN pets ON id = owner",
            "above a left join": "SELECT bucket(people.name), kind FROM people LEFT JOIN pets ON id = owner",
            "in a sort": "SELECT id FROM people ORDER BY bucket(name), id LIMIT 3",
            "in a window": "SELECT id, rank() OVER (PARTITION BY bucket(name) ORDER BY id) FROM people",
        }.items()
    },
}

OLDEST = "SELECT id, age FROM people ORDER BY age DESC, id"
TRAPS = {
    "a limit keeps the first rows of the file": [OLDEST, "SELECT id, age FROM people LIMIT 3"],
    "branches that need different things": [
        "SELECT id, boss_id FROM people UNION ALL SELECT owner, pet_id FROM pets",
        "SELECT id FROM people UNION ALL SELECT pet_id FROM pets",
        "SELECT id FROM people WHERE id > 5 UNION ALL SELECT owner FROM pets",
    ],
    "a cube of no rows has no total": [
        "SELECT status, count(*) FROM orders WHERE qty > 99 GROUP BY CUBE (status)",
        "SELECT count(*) FROM orders WHERE qty > 99",
    ],
    "a grouping set given twice": [
        "SELECT status, count(*) FROM orders GROUP BY GROUPING SETS ((status), (status))",
        "SELECT status, count(*) FROM orders GROUP BY 1",
    ],
    "a constant that no row reaches": ["SELECT id FROM people WHERE id < 99 OR id > 1 / 0"],
    "a top sorted again has lost its order": [f"SELECT * FROM ({OLDEST} LIMIT 6) ORDER BY id", f"{OLDEST} LIMIT 6"],
    "a top sorted again has lost its start": [f"SELECT * FROM ({OLDEST} LIMIT 6) ORDER BY id", f"{OLDEST} LIMIT 2"],
    "a second sort undoes the first": [f"SELECT * FROM ({OLDEST}) ORDER BY id", OLDEST],
    "dates that split a month": [
        "SELECT trunc(day, 'month'), sum(qty) FROM orders GROUP BY 1",
        "SELECT sum(qty) FROM orders WHERE day > '2024-02-01'",
        "SELECT sum(qty) FROM orders WHERE day <= '2024-03-01'",
    ],
    "a total of no rows has no constant to sum": [
        "SELECT count(*) FROM orders WHERE qty > 99",
        "SELECT sum(0), sum(1) FROM orders WHERE qty > 99",
    ],
    "a group hides the sign of zero": [
        "SELECT score, count(*) FROM people GROUP BY score",
        "SELECT count(*) FROM people WHERE score <= 0 AND CAST(score AS STRING) = '-0.0'",
    ],
    "a cast above a join is spared the rows that do not join": [
        "SELECT id, age FROM people WHERE grown(age)",
        "SELECT CAST(age * 2 - 5 AS TINYINT) FROM people JOIN pets ON id = owner WHERE grown(age)",
    ],
}


def compare(open_shop, queries, zone="UTC"):
    """The record of the last query."""
    cached, plain = open_shop("always"), open_shop("never")
    for spark in (cached, plain):
        spark.conf.set("spark.sql.session.timeZone", zone)
    for text in queries:
        got, expected = ([repr(row) for row in spark.sql(text).collect()] for spark in (cached, plain))
        assert got == expected if "ORDER BY" in text.split(")")[-1] else sorted(got) == sorted(expected)
    return cached.acorn.last_query


@pytest.mark.parametrize("name", HITS)
def test_hit(open_shop, name):
    last = compare(open_shop, HITS[name])
    assert (last.files_read, last.python_rows) == ([], 0)


@pytest.mark.parametrize(
    ("native", "function", "returns"),
    [
        ("if(age > 30, 'old', 'young')", lambda age: "old" if age is not None and age > 30 else "young", "string"),
        ("age > 30", lambda age: None if age is None else age > 30, "boolean"),
        ("age * 2L", lambda age: age * 2 if age is not None else None, "bigint"),
        ("coalesce(age, 0)", lambda age: 0 if age is None else age, "int"),
    ],
)
@pytest.mark.parametrize("native_first", [True, False])
def test_a_projected_udf_matches_the_same_expression(open_shop, native, function, returns, native_first):
    spark = open_shop("always")
    spark.udf.register("as_udf", function, returns)
    values = [native, "as_udf(age)"] if native_first else ["as_udf(age)", native]
    first, second = ([row[0] for row in spark.sql(f"SELECT {value} FROM people").collect()] for value in values)
    assert first == second
    assert spark.acorn.last_query.files_read == []


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/New_York"])
@pytest.mark.parametrize(
    ("wide", "narrow", "is_hit"),
    [
        ("placed >= '2024-01-01'", "placed >= '2024-03-01'", True),
        ("year(placed) = 2024", "placed >= '2024-03-01' AND placed < '2024-04-01'", True),
        ("placed >= '2024-01-01'", "year(placed) = 2025 OR to_date(placed) > '2024-03-01'", True),
        ("placed >= '2024-01-03 12:00'", "to_date(placed) >= '2024-01-03'", False),
        ("to_date(placed) <= '2024-01-02'", "placed < '2024-01-03 23:00'", False),
    ],
)
def test_times_outside_utc(open_shop, zone, wide, narrow, is_hit):
    assert (compare(open_shop, narrowing("orders", wide, narrow), zone).files_read == []) == is_hit


@pytest.mark.parametrize("admission", ["never", "auto", "always"])
def test_a_filter_on_a_python_key_calls_it_once_a_row(open_shop, admission):
    spark = open_shop(admission)
    groups = spark.table("people").groupBy(F.expr("bucket(name)").alias("key")).count()
    names = [row.name for row in spark.table("people").select("name").collect()]
    assert groups.filter("key = 1").collect() == [(1, list(map(bucket, names)).count(1))]
    assert spark.acorn.last_query.python_rows == len(names)
    assert groups.filter("key = 2").collect() == [(2, list(map(bucket, names)).count(2))]
    assert spark.acorn.last_query.python_rows == (len(names) if admission == "never" else 0)


def test_the_first_row_of_a_total_reads_only_the_new_files(session, tmp_path):
    spark, path = session(admission="always"), str(tmp_path / "events")
    spark.range(3).write.parquet(path)
    assert spark.read.parquet(path).agg(F.sum("id")).first() == (3,)
    spark.range(10, 11).write.parquet(path, mode="append")
    assert spark.read.parquet(path).agg(F.sum("id")).first() == (13,)
    assert [hit.kind for hit in spark.acorn.last_query.cache_hits] == ["file sets"]


@pytest.mark.parametrize("name", TRAPS)
def test_trap(open_shop, name):
    compare(open_shop, TRAPS[name])
