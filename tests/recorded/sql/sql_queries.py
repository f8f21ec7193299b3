"""Whole queries through `spark.sql`."""

import datetime as dt


def tables(spark):
    staff = [(1, "ann", 10, 100), (2, "bob", 10, 200), (3, "cy", 20, 200), (4, "di", None, None), (5, "ed", 40, 50)]
    spark.createDataFrame(staff, "id int, name string, dept int, pay int").createOrReplaceTempView("staff")
    depts = [(10, "ops", ["a", "b"]), (20, "dev", []), (30, "art", None)]
    spark.createDataFrame(depts, "dept int, title string, tags array<string>").createOrReplaceTempView("depts")


def queries(spark, *texts):
    tables(spark)
    return (lambda text=text: spark.sql(text) for text in texts)


def case_select(spark, tmp):
    yield from queries(
        spark,
        "SELECT 1, 'a' AS b, 1 + 1 c;",
        "select * from staff where pay > 100",
        "SELECT s.*, STAFF2.ID FROM staff s, staff AS staff2 WHERE s.id = staff2.id + 4",
        "SELECT ALL staff.name FROM staff",
        "SELECT DISTINCT dept, pay > 60 FROM staff",
        "SELECT pay * 2 AS twice, twice + 1 FROM staff",
        "SELECT /*+ BROADCAST(d), REPARTITION(2) */ * EXCEPT (tags) FROM depts d",
        "SELECT x, t.y FROM (SELECT id, name FROM staff) t(x, y)",
        "SELECT id FROM (SELECT * FROM staff) WHERE id < 3",
        "SELECT a FROM depts AS d(a, b, c)",
        "((SELECT 1))",
        "TABLE depts",
        "FROM staff SELECT id WHERE id > 3",
        "FROM depts",
        "SELECT 1 WHERE false",
        "SELECT count(*)",
        "SELECT id end, name order, pay limit, dept left FROM staff",
    )


def case_bad_selects(spark, tmp):
    yield from queries(
        spark,
        "SELECT nothing FROM staff",
        "SELECT * FROM nothing",
        "SELECT staff.id FROM staff s",
        "SELECT pay FROM (SELECT id FROM staff)",
        "SELECT id FROM (SELECT id FROM staff) t WHERE pay > 1",
        "SELECT dept FROM staff, depts",
        "SELECT * FROM staff t(a, b)",
        "SELECT id AS x FROM staff WHERE x > 1",
        "SELECT id FROM staff WHERE id",
        "SELECT id FROM staff WHERE sum(id) > 1",
        "SELECT *",
        "SELECT id, FROM staff",
    )


def case_malformed(spark, tmp):
    yield from queries(
        spark,
        *("", "SELEC 1", "SELECT", "SELECT 1; SELECT 2", "SELECT * FROM staff,", "SELECT * FROM (SELECT 1"),
        "SELECT id FROM staff LIMIT 1 WHERE id = 1",
        "SELECT id FROM staff ORDER BY id UNION SELECT 1",
        "SELECT id FROM staff LIMIT 1, 2",
        "SELECT id FROM staff FETCH FIRST 1 ROWS ONLY",
        "SELECT id FROM staff GROUP BY",
        "SELECT * FROM staff LEFT INNER JOIN depts",
        "WITH t AS (SELECT 1)",
    )


def case_order_and_limit(spark, tmp):
    """[ordered]"""
    yield from queries(
        spark,
        "SELECT name FROM staff ORDER BY pay DESC, id",
        "SELECT name, pay FROM staff ORDER BY 2 NULLS LAST, 1 DESC",
        "SELECT -id AS id FROM staff ORDER BY id",
        "SELECT -id AS id FROM staff s ORDER BY s.id",
        "SELECT pay, name FROM staff ORDER BY ALL DESC",
        "SELECT DISTINCT s.dept FROM staff s ORDER BY s.dept DESC NULLS FIRST",
        "SELECT DISTINCT pay + 1 AS p FROM staff ORDER BY -p",
        "SELECT DISTINCT pay + 1 FROM staff ORDER BY pay + 1",
        "SELECT id FROM staff ORDER BY id LIMIT 2",
        "SELECT id FROM staff ORDER BY id LIMIT 2 OFFSET 1",
        "SELECT id FROM staff ORDER BY id LIMIT ALL OFFSET 3",
        "SELECT id FROM staff ORDER BY id OFFSET 4",
        "(SELECT id FROM staff ORDER BY id LIMIT 3) ORDER BY id DESC LIMIT 2",
        "(SELECT name FROM staff) ORDER BY id DESC",
        "SELECT dept FROM staff GROUP BY dept ORDER BY sum(pay) DESC",
        "SELECT id FROM staff UNION SELECT dept FROM depts ORDER BY id DESC LIMIT 4",
        "SELECT id FROM staff SORT BY id",
        "SELECT DISTINCT dept AS d FROM staff ORDER BY dept",
        "SELECT * FROM staff s JOIN depts d ON s.dept = d.dept ORDER BY d.dept DESC, id",
        "SELECT id, name FROM staff ORDER BY (-id)",
        "SELECT id FROM staff ORDER BY id LIMIT 1 + 1",
        "SELECT id FROM staff ORDER BY 2",
        "SELECT DISTINCT dept FROM staff ORDER BY id",
        "SELECT id FROM staff LIMIT -1",
        "SELECT id FROM staff LIMIT 1L",
        "SELECT id FROM staff LIMIT CAST(NULL AS int)",
    )


def case_distribution(spark, tmp):
    yield from queries(
        spark, "SELECT id FROM staff DISTRIBUTE BY dept SORT BY id", "SELECT id FROM staff CLUSTER BY id"
    )


def case_grouping(spark, tmp):
    yield from queries(
        spark,
        "SELECT dept, sum(pay), count(*) FROM staff GROUP BY dept",
        "SELECT dept + 1, max(pay) FROM staff GROUP BY 1",
        "SELECT dept % 20 AS k, max(pay) FROM staff GROUP BY k",
        "SELECT dept % 20 AS dept, max(pay) FROM staff GROUP BY dept",
        "SELECT dept, 1, pay > 60, count(*) FROM staff GROUP BY ALL",
        "SELECT dept, sum(pay) AS total FROM staff GROUP BY dept HAVING total > 100 AND min(id) > 1",
        "SELECT dept, sum(pay) AS pay FROM staff GROUP BY dept HAVING pay > 200 AND sum(pay) > 0",
        "SELECT sum(pay) FROM staff HAVING count(*) > 1",
        "SELECT 1 FROM staff HAVING true",
        "SELECT DISTINCT count(*) FROM staff GROUP BY dept",
        "SELECT dept, sum(sum(pay)) OVER () FROM staff GROUP BY dept",
        "SELECT name, count(*) FROM staff GROUP BY dept",
        "SELECT name, count(*) FROM staff",
        "SELECT dept FROM staff GROUP BY 3",
        "SELECT count(*) FROM staff GROUP BY 1",
        "SELECT dept FROM staff GROUP BY dept HAVING pay > 1",
        "SELECT dept FROM staff GROUP BY dept ORDER BY pay",
        "SELECT dept FROM staff GROUP BY (dept)",
        "SELECT dept, pay FROM staff GROUP BY (dept, pay)",
        "SELECT dept AS d, sum(pay) AS s, s + 1, d * 2 FROM staff GROUP BY d",
        "SELECT s.dept + 1 AS k FROM staff s GROUP BY dept + 1 HAVING s.dept + 1 > 11",
        "SELECT upper(name), coalesce(dept, 0) AS dept FROM staff GROUP BY 1, 2 HAVING dept = 0",
        "SELECT 5 AS five, count(*) FROM staff WHERE false GROUP BY five",
    )


def case_grouping_sets(spark, tmp):
    select = "SELECT dept, pay, count(*), grouping(dept), grouping_id() FROM staff GROUP BY "
    yield from queries(
        spark,
        select + "ROLLUP (dept, pay)",
        select + "CUBE(pay, dept)",
        select + "dept, pay WITH ROLLUP",
        select + "1, 2 WITH CUBE",
        select + "GROUPING SETS ((dept, pay), dept, (), ())",
        select + "pay, dept GROUPING SETS ((dept), (pay))",
        select + "dept, ROLLUP(pay)",
        select + "ROLLUP((dept, pay), id)",
        select + "GROUPING SETS (ROLLUP(dept), pay), CUBE(id > 2)",
        select + "ROLLUP(dept, pay) HAVING grouping(pay) = 1",
        "SELECT count(*) FROM staff GROUP BY GROUPING SETS (())",
    )


def case_windows(spark, tmp):
    yield from queries(
        spark,
        "SELECT id, rank() OVER w, sum(pay) OVER W2 FROM staff WINDOW w AS (ORDER BY pay), W2 AS w",
        "SELECT id, sum(pay) OVER (w) AS s FROM staff WINDOW w AS (PARTITION BY dept ORDER BY id ROWS 1 PRECEDING)",
        "SELECT id FROM staff QUALIFY row_number() OVER (PARTITION BY dept ORDER BY id) = 1",
        "SELECT id, rank() OVER (ORDER BY pay) AS r FROM staff QUALIFY r < 3",
        "SELECT id FROM staff QUALIFY id = 1",
        "SELECT rank() OVER w FROM staff",
        "SELECT rank() OVER w FROM staff WINDOW w AS (ORDER BY id), w AS (ORDER BY pay)",
        "SELECT id FROM staff WHERE rank() OVER (ORDER BY id) = 1",
    )


def case_joins(spark, tmp):
    kinds = "", "INNER", "CROSS", "LEFT", "RIGHT OUTER", "FULL", "LEFT SEMI", "ANTI"
    yield from queries(
        spark,
        *(f"SELECT * FROM staff s {kind} JOIN depts d ON s.dept = d.dept" for kind in kinds),
        "SELECT id, title FROM staff JOIN depts",
        "SELECT id, title FROM staff LEFT JOIN depts",
        "SELECT a.id, b.id FROM staff a JOIN staff b ON a.pay = b.pay AND a.id < b.id",
        "SELECT a.id, b.id, title FROM staff a, staff b RIGHT JOIN depts d ON a.dept = d.dept AND a.id = b.id",
        "SELECT a.id, b.id FROM staff a LEFT JOIN (staff b JOIN depts d ON b.dept = d.dept) ON a.id = b.id",
        "SELECT j.id FROM ((SELECT id FROM staff) a CROSS JOIN (SELECT 1 AS one) b) j",
        "SELECT d.title FROM staff s SEMI JOIN depts d ON s.dept = d.dept",
    )


def case_joins_on_names(spark, tmp):
    yield from queries(
        spark,
        *(f"SELECT * FROM staff {kind} JOIN depts USING (DEPT)" for kind in ("", "LEFT", "RIGHT", "FULL", "SEMI")),
        "SELECT * FROM staff NATURAL JOIN depts",
        "SELECT * FROM staff NATURAL FULL OUTER JOIN (SELECT 1 AS other)",
        "SELECT dept, s.dept, d.dept FROM staff s FULL JOIN depts d USING (dept) WHERE d.dept > 10",
        "SELECT d.*, s.* FROM staff s LEFT JOIN depts d USING (dept)",
        "SELECT d.dept, count(*) FROM staff s LEFT JOIN depts d USING (dept) GROUP BY d.dept",
        "SELECT dept, d.dept, e.dept FROM staff s LEFT JOIN depts d USING (dept) FULL JOIN depts e USING (dept)",
        "SELECT * FROM staff s LEFT JOIN depts d USING (dept) JOIN range(50) r ON r.id = d.dept",
        "SELECT * FROM staff JOIN depts USING (id)",
    )


def case_common_tables(spark, tmp):
    yield from queries(
        spark,
        "WITH rich AS (SELECT * FROM staff WHERE pay > 100) SELECT rich.id FROM Rich",
        "WITH a(x) AS (SELECT id FROM staff), b AS (SELECT x + 1 AS x FROM a) SELECT * FROM a JOIN b ON a.x = b.x",
        "WITH t AS (SELECT id FROM staff) SELECT l.id, r.id FROM t l JOIN t r ON l.id = r.id + 1",
        "WITH staff AS (SELECT id FROM staff WHERE id = 1) SELECT * FROM staff",
        "WITH t AS (SELECT 1 AS x) SELECT * FROM (WITH t AS (SELECT x + 1 AS x FROM t) SELECT * FROM t), t",
        "WITH t AS (SELECT 1 AS x) (WITH t AS (SELECT x + 1 AS x FROM t) SELECT * FROM t)",
        "WITH t (SELECT 3 AS x) SELECT id FROM staff WHERE id IN (SELECT x FROM t) UNION ALL SELECT * FROM t",
        "WITH t(a, b) AS (VALUES (1, 2)) SELECT * FROM t",
        "WITH t AS (SELECT rand() AS r) SELECT a.r = b.r FROM t a, t b",
        "WITH t AS (SELECT 1), t AS (SELECT 2) SELECT * FROM t",
        "WITH t AS (SELECT nothing) SELECT 1",
        "WITH t(a, b) AS (SELECT 1) SELECT * FROM t",
    )


def case_values(spark, tmp):
    yield from queries(
        spark,
        "VALUES (1, 'a'), (2, NULL)",
        "VALUES 1, 2L, -3",
        "SELECT * FROM VALUES (1, 1.5), (NULL, 20) AS t(a, b) WHERE t.b > 1",
        "SELECT t.col1 FROM (VALUES (1), (2)) t",
        "SELECT * FROM (VALUES (1, 2) AS v(a, b)) JOIN VALUES (1) w(a) USING (a)",
        "VALUES (DATE '2020-01-02', TIMESTAMP '2020-01-02 03:04:05', INTERVAL 1 DAY, X'01', 1F, true, NULL)",
        "VALUES (1 + 1, array(1)), (3, array(2, NULL))",
        "VALUES struct(1, 2), (3, 4)",
        "VALUES named_struct('a', 3, 'b', 4)",
        "VALUES (2), (1) ORDER BY col1 LIMIT 1",
        "VALUES (1) UNION ALL VALUES (2)",
        "VALUES (1, 2), (3)",
        "VALUES (1), ('a')",
        "VALUES (1), (true)",
        "VALUES (1) AS t(a, b)",
        "VALUES (rand())",
        "VALUES (sum(1))",
    )


def case_table_functions(spark, tmp):
    yield from queries(
        spark,
        "SELECT * FROM range(3)",
        "SELECT r.n FROM RANGE(10, 0, -4, 2) r(n)",
        "SELECT * FROM range(2, 4L)",
        "SELECT * FROM explode(array(1, 2))",
        "SELECT t.* FROM posexplode(array('a')) t(i, x)",
        "SELECT * FROM range()",
        "SELECT * FROM nothing(1)",
    )


def case_lateral_views(spark, tmp):
    yield from queries(
        spark,
        "SELECT dept, t.tag FROM depts LATERAL VIEW explode(tags) t AS tag",
        "SELECT * FROM depts LATERAL VIEW OUTER explode(tags) t",
        "SELECT d.dept, i, x, n FROM depts d LATERAL VIEW posexplode(tags) a i, x "
        "LATERAL VIEW explode(array(i, 7)) b AS n WHERE n > 0",
        "SELECT dept, x FROM depts, LATERAL explode(tags) AS t(x)",
        "SELECT * FROM depts LATERAL VIEW explode(tags) t AS a, b",
        "SELECT * FROM depts LATERAL VIEW abs(dept) t AS a",
    )


def case_set_operations(spark, tmp):
    operators = "UNION", "UNION ALL", "UNION DISTINCT", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL", "MINUS"
    yield from queries(
        spark,
        *(f"SELECT dept FROM staff {operator} SELECT dept FROM depts" for operator in operators),
        "SELECT 1 AS a UNION SELECT 2 INTERSECT SELECT 2",
        "SELECT 1 EXCEPT SELECT 1 UNION ALL SELECT 1.5",
        "(SELECT 1 UNION SELECT 2) INTERSECT (SELECT 2)",
        "(SELECT id FROM staff ORDER BY id LIMIT 1) UNION ALL (SELECT id FROM staff ORDER BY id DESC LIMIT 1)",
        "SELECT id FROM staff UNION SELECT 1 INTERSECT SELECT 1 ORDER BY 1 LIMIT 2",
        "SELECT * FROM depts EXCEPT (SELECT * FROM depts WHERE dept > 10)",
        "SELECT 1 UNION SELECT 1, 2",
        "SELECT 1 UNION SELECT array(1)",
    )


def case_subqueries(spark, tmp):
    yield from queries(
        spark,
        "SELECT id, (SELECT max(pay) FROM staff) FROM staff",
        "SELECT ((SELECT 1) + 1), ((SELECT 1) UNION (SELECT 1))",
        "SELECT id, (SELECT count(*) FROM staff b WHERE b.pay < a.pay) FROM staff a",
        "SELECT id FROM staff s WHERE EXISTS (SELECT * FROM depts d WHERE d.dept = s.dept)",
        "SELECT id, NOT EXISTS (SELECT 1 FROM depts WHERE dept = pay / 10) FROM staff",
        "SELECT id, dept IN (SELECT dept FROM depts) FROM staff",
        "SELECT dept FROM depts WHERE dept NOT IN (SELECT dept FROM staff)",
        "SELECT id FROM staff WHERE (dept, pay) IN (SELECT dept, max(pay) FROM staff GROUP BY dept)",
        "SELECT id FROM staff WHERE id IN ((SELECT 1), 2)",
        "SELECT id FROM staff WHERE id IN ((SELECT id FROM staff WHERE id > 4))",
        "SELECT id FROM staff a WHERE pay >= (SELECT avg(pay) FROM (SELECT * FROM staff b WHERE b.dept = a.dept))",
        "SELECT dept FROM staff GROUP BY dept HAVING sum(pay) > (SELECT avg(pay) FROM staff)",
        "SELECT dept FROM staff s GROUP BY dept HAVING EXISTS (SELECT 1 FROM depts d WHERE d.dept = s.dept)",
        "SELECT (SELECT 1, 2)",
        "SELECT 1 IN (SELECT 1, 2)",
    )


def case_membership_as_a_value(spark, tmp):
    among = "IN (SELECT dept FROM staff WHERE id > 2)"
    yield from queries(
        spark,
        f"SELECT dept, dept {among} AS yes, dept NOT {among} AS no FROM depts",
        f"SELECT dept, NOT (dept {among} OR dept = 30) AS neither, (dept {among}) IS NULL AS open FROM depts",
        f"SELECT dept FROM depts WHERE dept = 30 OR dept NOT {among}",
        "SELECT id, dept NOT IN (SELECT dept FROM depts) FROM staff",
    )


def case_parameters(spark, tmp):
    tables(spark)
    yield spark.sql("SELECT id, :tag AS t FROM staff WHERE pay > :least", args={"least": 100, "tag": "it's"})
    yield spark.sql("SELECT ? AS a, (SELECT ?) AS b FROM staff LIMIT ?", args=[dt.date(2020, 1, 2), 1.5, 1])
    yield spark.sql("SELECT :x, :x + 1", args={"x": 1})
    yield spark.sql("SELECT :x, :x + 1", args={"x": 2})
    yield lambda: spark.sql("SELECT :x", args={"y": 1})
    yield lambda: spark.sql("SELECT ?, ?", args=[1])
    yield lambda: spark.sql("SELECT ?, :x", args=[1])


def case_frames_go_on_from_queries(spark, tmp):
    tables(spark)
    yield spark.sql("SELECT name FROM staff").filter("pay > 100")
    yield spark.sql("SELECT s.name FROM staff s").select("s.name")
