"""PIVOT and UNPIVOT, and the corners of lateral views, parameters, grouping sets and correlated subqueries."""

import datetime as dt

from pyspark.sql import functions as F


def queries(spark, text):
    sales = [(1, "a", 2020, 10, 1.5), (1, "b", 2020, 20, None), (2, "a", 2021, None, 2.5), (2, None, 2021, 5, 0.5)]
    spark.createDataFrame(sales, "shop int, item string, year int, n int, w double").createTempView("sales")
    shops = [(1, ["x", "y"], {"k": 1}), (2, [], None), (3, None, {})]
    spark.createDataFrame(shops, "shop int, tags array<string>, m map<string, int>").createTempView("shops")
    return (lambda line=line: spark.sql(line) for line in text.strip().splitlines())


def case_pivot(spark, tmp):
    yield from queries(
        spark,
        """
        SELECT * FROM (SELECT shop, item, n FROM sales) PIVOT (sum(n) FOR item IN ('a', 'b' AS bee, NULL))
        SELECT * FROM sales PIVOT (sum(n) AS total, max(w) FOR year IN (2020 early, 2021))
        SELECT * FROM sales PIVOT (count(*) FOR (item, year) IN (('a', 2020) AS first, ('a', 2021)))
        SELECT shop, a FROM sales PIVOT (max(n) + 1 FOR item IN ('a')) WHERE a > 0
        SELECT * FROM (SELECT item, year FROM sales) PIVOT (max(item) FOR year IN ('2020', 1999))
        SELECT s.shop, a FROM sales s PIVOT (sum(s.n) FOR item IN ('a'))
        SELECT p.a FROM sales PIVOT (sum(n) FOR item IN ('a')) AS p
        SELECT * FROM sales JOIN (SELECT 1 AS shop) USING (shop) PIVOT (sum(n) FOR item IN ('a'))
        SELECT * FROM sales PIVOT (n FOR item IN ('a'))
        SELECT * FROM sales PIVOT (sum(n) FOR item IN (year))
        """,
    )


def case_unpivot(spark, tmp):
    yield from queries(
        spark,
        """
        SELECT * FROM sales UNPIVOT (v FOR k IN (n, w AS weight))
        SELECT u.* FROM sales UNPIVOT INCLUDE NULLS (v FOR k IN (N, year y)) AS u
        SELECT * FROM sales UNPIVOT EXCLUDE NULLS ((a, b) FOR k IN ((shop, n) AS one, (year, w)))
        SELECT * FROM sales UNPIVOT ((a, b) FOR k IN ((n, w), (w, n)))
        SELECT * FROM (SELECT 1 AS a, 2 AS b) UNPIVOT (v FOR k IN (a, b))
        SELECT * FROM sales UNPIVOT (v FOR k IN (n, item))
        SELECT * FROM sales UNPIVOT ((a, b) FOR k IN ((n), (w)))
        SELECT * FROM sales UNPIVOT (v FOR k IN (nope))
        """,
    )


def case_lateral(spark, tmp):
    yield from queries(
        spark,
        """
        SELECT shop, t.* FROM shops LATERAL VIEW OUTER posexplode(tags) t AS i, tag
        SELECT shop, tag, key, value FROM shops LATERAL VIEW explode(tags) a AS tag LATERAL VIEW OUTER explode(m) b
        SELECT shop, x FROM shops LATERAL VIEW inline(array(struct(shop + 1))) a x
        SELECT shop, col FROM shops, LATERAL explode(tags)
        SELECT shop, next FROM shops, LATERAL (SELECT shop + 1 AS next)
        SELECT s.shop, l.n FROM shops s JOIN LATERAL (SELECT n FROM sales WHERE sales.shop = s.shop) l ON l.n > 5
        SELECT s.shop, l.n FROM shops s LEFT JOIN LATERAL (SELECT n FROM sales WHERE sales.shop = s.shop) l
        """,
    )


def case_grouping_sets(spark, tmp):
    yield from queries(
        spark,
        """
        SELECT shop, item, grouping(item), grouping_id(), sum(n) FROM sales GROUP BY GROUPING SETS ((shop,item),shop,())
        SELECT shop, count(*) FROM sales GROUP BY GROUPING SETS (shop, shop)
        SELECT shop, year, max(n) FROM sales GROUP BY shop, ROLLUP (year) HAVING grouping(year) = 1
        SELECT shop + 1, sum(shop) FROM sales GROUP BY CUBE (shop + 1)
        SELECT shop, count(*) FROM sales WHERE false GROUP BY ROLLUP (shop)
        """,
    )


def case_correlated(spark, tmp):
    yield from queries(
        spark,
        """
        SELECT shop, (SELECT count(*) FROM sales WHERE sales.shop = s.shop) AS c FROM shops s
        SELECT shop FROM shops s WHERE 10 NOT IN (SELECT n FROM sales WHERE shop = s.shop)
        SELECT shop, (SELECT n FROM sales WHERE shop = s.shop ORDER BY n DESC LIMIT 1) AS top FROM shops s
        SELECT shop, (SELECT n FROM sales WHERE shop = s.shop) AS many FROM shops s
        SELECT shop FROM shops s WHERE NOT EXISTS (SELECT 1 FROM sales WHERE shop > s.shop) OR shop = 1
        SELECT shop FROM sales s GROUP BY shop HAVING EXISTS (SELECT 1 FROM shops WHERE shop = s.shop + 2)
        """,
    )


def case_parameters(spark, tmp):
    yield lambda: spark.sql("SELECT :a AS a, :b AS b, :c AS c", {"a": "it's :b", "b": None, "c": dt.date(2020, 1, 2)})
    yield lambda: spark.sql("SELECT ? + id AS n, '?' AS mark FROM range(?) LIMIT ?", [1, 5, 2])
    yield lambda: spark.sql("SELECT :xs[1] AS x", {"xs": F.array(F.lit(1), F.lit(2))})
    yield lambda: spark.sql("WITH w AS (SELECT :n AS n) SELECT (SELECT max(n) + :n FROM w) AS m", {"n": 2})
    yield lambda: spark.sql("SELECT :a, :b", {"a": 1})
    yield lambda: spark.sql("SELECT ?, ?", [1])
