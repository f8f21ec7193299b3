"""Corners of Spark SQL in which a plausible reading gives another answer than Spark's."""


def queries(spark, text):
    trees = "VALUES (1, 'oak', 10), (2, 'oak', 30), (3, 'elm', 5), (4, NULL, NULL) AS trees(id, kind, height)"
    spark.sql(f"SELECT * FROM {trees}").createOrReplaceTempView("trees")
    return (lambda line=line: spark.sql(line) for line in text.strip().splitlines())


def case_arguments_of_random_functions(spark, tmp):
    yield from queries(
        spark,
        """
        SELECT uniform(1, CAST(5 AS DECIMAL(6, 2)), 3) a, uniform(1.5, 5L, 3) b, uniform(1.5, 5F, 3) c
        SELECT uniform(1.555, 50.1, 3) a, uniform(1.555, 5.1, 3) b, uniform(1Y, 5S, 3) c, uniform(1L, 5Y, 1) d
        SELECT randstr(4.0D, 1) a, randstr(2 + 2, 1) b, randstr('3', 1) c, randstr(2.7, 1) d
        SELECT randstr(1 - 2, 1)
        """,
    )


def case_star_except(spark, tmp):
    nested = "VALUES (1, named_struct('a', 1, 'b', named_struct('x', 1, 'y', 2))), (2, NULL) AS t(id, o)"
    yield from queries(
        spark,
        f"""
        SELECT * EXCEPT (o.b) FROM {nested}
        SELECT * EXCEPT (t.o.B.x, id) FROM {nested}
        SELECT o.* EXCEPT (b.x) FROM {nested}
        SELECT o.* EXCEPT (id) FROM {nested}
        SELECT * EXCEPT (o, o.b) FROM {nested}
        SELECT * EXCEPT (o.z) FROM {nested}
        SELECT * EXCEPT (id.z) FROM {nested}
        SELECT * EXCEPT (o.b) FROM VALUES (array(named_struct('a', 1, 'b', 2))) AS t(o)
        SELECT t.* EXCEPT (id) FROM trees t JOIN range(2) r ON t.id = r.id
        SELECT * EXCEPT (id) FROM (SELECT id, id, kind FROM trees)
        """,
    )


def case_count_of_a_star(spark, tmp):
    yield from queries(
        spark,
        """
        SELECT count(r.*) FROM trees LEFT JOIN range(2) r ON r.id = trees.id
        SELECT count(DISTINCT trees.*) FROM trees
        SELECT count(* EXCEPT (id)), count(trees.*, 1), count(*) FROM trees
        SELECT count(tree.*) FROM (SELECT struct(*) AS tree FROM trees)
        """,
    )


def case_maps_as_keys(spark, tmp):
    maps = "VALUES (map('b', 2, 'a', 1), 1), (map('a', 1, 'b', 2), 2), (map('a', 2, 'b', 1), 2), (NULL, 1) AS t(m, k)"
    yield from queries(
        spark,
        f"""
        SELECT to_json(m), to_json(first(m)), count(*) FROM {maps} GROUP BY m
        SELECT to_json(s), count(*) FROM (SELECT array(struct(map(1, m))) AS s FROM {maps}) GROUP BY s
        SELECT to_json(m), count(*), grouping(m) FROM {maps} GROUP BY ROLLUP (m)
        SELECT count(DISTINCT m), count(DISTINCT struct(m), 1), size(collect_list(DISTINCT m)) FROM {maps}
        SELECT count(*) FROM VALUES (map(array(1), 1, array(2), 2)), (map(array(2), 2, array(1), 1)) t(m) GROUP BY m
        SELECT * FROM {maps} PIVOT (count(*) FOR k IN (1, 2))
        SELECT * FROM {maps} PIVOT (sum(k) FOR m IN (map('a', 1, 'b', 2) AS x))
        SELECT count(*) OVER (PARTITION BY struct(m)) FROM {maps}
        """,
    )


def case_keys_spelt_otherwise(spark, tmp):
    row = "VALUES (2, 3, 4) AS t(x, y, z)"
    yield from queries(
        spark,
        f"""
        SELECT x * y, grouping_id() FROM {row} GROUP BY GROUPING SETS ((x * y), (y * x))
        SELECT x + y + z, grouping_id() FROM {row} GROUP BY GROUPING SETS ((x + y + z), (z + y + x))
        SELECT x < y, grouping_id() FROM {row} GROUP BY CUBE (x < y, y > x)
        SELECT abs(y * x), grouping(abs(y * x)) FROM {row} GROUP BY ROLLUP (abs(x * y))
        SELECT y & x, y > 1 OR x > 1, x IN (2, 1) FROM {row} GROUP BY x & y, x > 1 OR y > 1, x IN (1, 2)
        SELECT y - x FROM {row} GROUP BY x - y
        SELECT y < x FROM {row} GROUP BY x < y
        """,
    )


def case_aggregates_of_outer_columns(spark, tmp):
    yield from queries(
        spark,
        """
        SELECT id, (SELECT sum(height) FROM range(2)) FROM trees
        SELECT id, (SELECT count(*) FILTER (WHERE height > 5) FROM range(2)) FROM trees
        SELECT id, (SELECT sum(height + r.id) FROM range(2) r) FROM trees
        SELECT * FROM trees, LATERAL (SELECT sum(height) OVER () FROM range(2))
        SELECT kind FROM trees GROUP BY kind HAVING EXISTS (SELECT 1 FROM range(8) r WHERE r.id > min(height))
        SELECT kind FROM trees GROUP BY kind HAVING 2 IN (SELECT id FROM range(8) WHERE kind > 'f' AND id < max(height))
        """,
    )


def case_times(spark, tmp):
    yield from queries(
        spark,
        """
        SELECT DATE '2024-03-09' + NULL, NULL + TIMESTAMP '2024-03-09', TIMESTAMP_NTZ '2024-03-09' + NULL
        SELECT make_dt_interval(-106751991, -4, 0, s) AS span FROM VALUES (-54.775808), (NULL), (1) AS t(s)
        SELECT try_to_timestamp(t, 'ss.SSSyyyy-MM-dd') FROM VALUES ('07.2502024-03-09'), ('07.252024-03-09') AS t(t)
        SELECT try_to_timestamp('07.25012024', 'ss.SSMMyyyy') a, try_to_timestamp('202403091234', 'yyyyMMddSSSS') b
        SELECT try_to_timestamp(t, 'yyyyMMdd[H]') AS at FROM VALUES ('20240309'), ('202403091') AS t(t)
        """,
    )


def case_texts(spark, tmp):
    yield from queries(
        spark,
        """
        SELECT t, try_to_binary(t, 'base64') FROM VALUES ('QQ= ='), ('QQ== '), (' Q Q =='), ('QQ\\u00a0') AS t(t)
        SELECT to_binary('ff', 16)
        SELECT v:`a.b`::int, v:['a.b']::int AS c FROM (SELECT parse_json('{"a.b": 1, "a": {"b": 2}}') AS v)
        """,
    )


def case_xml_that_fits_in_part(spark, tmp):
    records = [
        '<r a="1"><k>1</k><n>7</n><n>x</n><n>8</n><z>3</z></r>',
        '<r a="x"><z>3</z></r>',
        "<r><s><j>x</j><k>1</k></s><z>3</z></r>",
        '<r><z>3</z><s a="x"><k>1</k></s></r>',
        "<r><z>3</z><n><k>1</k></n></r>",
        "<r><z>3</z><n>1<k>1</k></n></r>",
        "<r><z>3</z><n>1</r>",
    ]
    schema = "_a int, k int, n array<int>, s struct<_a int, j int>, z int, _corrupt_record string"
    yield spark.createDataFrame([(text,) for text in records], "x string").selectExpr(f"from_xml(x, '{schema}')")


def case_rows_in_a_correlated_subquery(spark, tmp):
    others = "SELECT c, d FROM VALUES (1, 10), (2, NULL), (3, 6), (NULL, 30) AS o(c, d)"
    yield from queries(
        spark,
        f"""
        SELECT id FROM trees WHERE (id, height) NOT IN ({others} WHERE d > id)
        SELECT id FROM trees WHERE (id, height) NOT IN ({others} WHERE c >= id)
        SELECT id FROM trees WHERE id = 4 OR (id, height) IN ({others} WHERE c >= id)
        SELECT id, (id, id + 1) IN (SELECT r.id, r.id + 1 FROM range(3) r WHERE r.id >= trees.id) AS found FROM trees
        """,
    )


def case_overflow_in_a_part(spark, tmp):
    numbers = "VALUES (9223372036854775807), (-9) AS t(n)"
    yield from queries(
        spark,
        f"""
        SELECT sum(n + 1) FROM {numbers}
        SELECT try_sum(1 + n) FROM {numbers}
        SELECT avg(n + 1) FROM {numbers}
        SELECT sum(n - 1), sum(DISTINCT n - 1) FROM {numbers}
        SELECT CAST(negative(-2147483648) AS STRING)
        """,
    )


def case_odd_arguments(spark, tmp):
    yield from queries(
        spark,
        """
        SELECT id, floor(NULL, 2) FROM trees ORDER BY true
        SELECT mode(true), max_by(id, height, '2') AS tallest FROM trees
        SELECT ntile('2') OVER (ORDER BY id) FROM trees
        SELECT nth_value(id, 2) FROM trees
        SELECT map(id, 1, 9, (SELECT 2)) AS m FROM trees
        SELECT transform(array(1), x -> x + (SELECT 1))
        """,
    )


def case_text_of_bytes_that_are_no_utf8(spark, tmp):
    texts = "(SELECT CAST(b AS STRING) AS s, n FROM VALUES (X'F6', 1), (X'E4', 2), (X'E4', 3), (X'61', 4) AS t(b, n))"
    yield from queries(
        spark,
        f"""
        SELECT count(DISTINCT s) FROM {texts}
        SELECT s, hex(s), md5(s), hash(s), CAST(s AS BINARY), s = 'a', is_valid_utf8(s) FROM {texts}
        SELECT regexp_count(s, X'E4') AS n, regexp_replace(s, 'a', 'b') AS r, s RLIKE '^.$' AS one FROM {texts}
        SELECT s, sum(n) FROM {texts} GROUP BY s
        SELECT DISTINCT s FROM {texts}
        SELECT a.n, b.n FROM {texts} a LEFT JOIN {texts} b ON a.s = b.s
        SELECT n, rank() OVER (ORDER BY s) AS place, count(*) OVER (PARTITION BY s) AS equals FROM {texts}
        SELECT s FROM {texts} UNION SELECT 'a'
        SELECT s FROM {texts} EXCEPT SELECT CAST(X'E4' AS STRING)
        SELECT upper(s), (SELECT max(s) FROM {texts} WHERE n = 4) AS m FROM {texts} WHERE n = 4
        """,
    )
