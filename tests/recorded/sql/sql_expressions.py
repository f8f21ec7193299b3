"""Expressions as SQL text: how they are lexed and grouped, and what their columns are called."""

import datetime as dt

from pyspark.sql import functions as F


def things(spark):
    return spark.createDataFrame(
        [
            (1, 6, "ab%", True, [1, 2], {"k": 1}, (1, "x"), dt.date(2020, 1, 31)),
            (2, None, "Bc", None, [3], {}, (2, None), dt.date(2020, 2, 1)),
            (5, 3, None, False, [4, 5], {"k": 2}, None, dt.date(2020, 2, 5)),
        ],
        "a int, b int, s string, p boolean, xs array<int>, m map<string,int>, r struct<x:int,y:string>, d date",
    )


def each(spark, *texts):
    frame = things(spark)
    return (lambda text=text: frame.selectExpr(text) for text in texts)


def case_numbers(spark, tmp):
    one = spark.range(1)
    yield one.selectExpr("1", "1L", "1s", "1Y", "0.5D", "0.1F", "1BD", "1.5", "1e3", "1E-2", ".5", "1.", "1.50bd", "2d")
    yield one.selectExpr("2147483647", "2147483648", "-2147483648", "- 1", "-128Y", "9223372036854775808", "007")
    yield one.selectExpr("-9223372036854775808", "0.001", "-0.0", "-0.0D", "00.10", ".5e1", "1.5e2BD", "1e-3BD", ".5F")
    yield one.selectExpr("-(1)", "- -1", "+1", "-+1", "1-1", "1 - -1", "~1", "-1.5")


def case_bad_numbers(spark, tmp):
    yield from each(spark, "128Y", "40000S", "9223372036854775808L", "1e400", "1e39F", "1" * 39, "1.5L", "1e")


def case_strings(spark, tmp):
    one = spark.range(1)
    yield one.selectExpr("'a'", '"b"', "'a' \"b\" 'c'", "'it''s'", '"a""b"', r"'it\'s'", "''", "'\"'", "'a'\"b\"")
    yield one.selectExpr(r"'\n\t\r\b\0\Z'", r"'\%\_\\'", r"'\d\a\f\v\x41'", r"'\u00e9\U0001F600'", r"'\101\201\18'")
    yield one.selectExpr(r"r'\d\n'", r'R"\"', r"'\ud83d\ude00'", r"'\u12'", "'a;b -- c /* d */'", "'two\nlines'")
    yield one.selectExpr("X'1F'", "x'abc'", "X''", "TRUE", "false", "NULL", "'''a'''", "''''", r"r'a\' '\n'")
    yield from each(spark, "X'1G'", "int '1'")


def case_dates_and_times(spark, tmp):
    one = spark.range(1)
    yield one.selectExpr("DATE '2020-01-31'", "date'2020-2'", "DATE '2020'", "DATE ' 2020-1-2 junk'", "DATE 'epoch'")
    yield one.selectExpr(
        "TIMESTAMP '2020-01-31 01:02:03.4567891'",
        "TIMESTAMP '2020-01-31'",
        "TIMESTAMP '2020-01-31T01:02'",
        "TIMESTAMP '2020-01-31 01:02:03+02:00'",
        "TIMESTAMP_LTZ '2020-01-31 01:02:03 Europe/Paris'",
        "TIMESTAMP_NTZ '2020-01-31 01:02:03'",
    )
    yield from each(spark, "DATE '2020-02-30'", "TIMESTAMP '2020-01-01 25:00:00'", "DATE '20-01-01'")
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    yield spark.range(1).selectExpr("TIMESTAMP '2020-07-01 12:00:00'", "TIMESTAMP '2020-03-08 02:30:00'")


def case_intervals(spark, tmp):
    one = spark.range(1)
    yield one.selectExpr("INTERVAL 1 DAY", "interval -2 hours", "INTERVAL '3' MINUTE", "INTERVAL 1.5 SECONDS")
    yield one.selectExpr(
        "INTERVAL 1 WEEK", "INTERVAL 1 DAY -2 MINUTES", "INTERVAL 5 MILLISECONDS", "INTERVAL -'-1' DAY"
    )
    yield one.selectExpr(
        "INTERVAL '1 day 2 hours'", "INTERVAL 'interval 3 seconds'", "INTERVAL 1 DAY + INTERVAL 1 HOUR"
    )
    yield one.selectExpr(
        "INTERVAL '1 02:03:04.5' DAY TO SECOND", "INTERVAL -'1 2' DAY TO HOUR", "INTERVAL '-100:30' HOUR TO MINUTE"
    )
    months = "INTERVAL 1 YEAR", "INTERVAL 14 MONTHS", "INTERVAL 1 YEAR 2 MONTHS", "INTERVAL '-1-2' YEAR TO MONTH"
    yield one.selectExpr(*(f"CAST({text} AS string)" for text in (*months, "INTERVAL '2 months'")))
    yield things(spark).selectExpr("d + INTERVAL 1 MONTH", "d - interval 1 day + 1")


def case_bad_intervals(spark, tmp):
    yield from each(
        spark,
        "INTERVAL 1 MONTH 1 DAY",
        "INTERVAL '1 month 1 day'",
        "INTERVAL 1.5 DAYS",
        "INTERVAL 'soon'",
        "INTERVAL '1-12' YEAR TO MONTH",
        "INTERVAL '1' DAY TO HOUR",
        "INTERVAL '1' MONTH TO DAY",
        "INTERVAL 999999999999 DAYS",
    )


def case_precedence(spark, tmp):
    frame = things(spark)
    yield frame.selectExpr("a + b * 2", "a - b - 1", "a * b % 4", "a / 2 * b", "7 div a * 2", "-a * b", "~a + 1", "+a")
    yield frame.selectExpr("a | b & 3", "a ^ b | 1", "a & b ^ 2", "a & b + 1", "a << 1 + 1", "a >> 1 & 1", "-a >>> 1")
    yield frame.selectExpr("a = 1 = p", "a < b = p", "a | 1 = 3", "a != b", "a <> b", "a == b", "a <=> b", "a>=-1")
    yield frame.selectExpr("NOT a = 1", "p OR p AND NOT p", "NOT p AND p", "! p", "! a = 1", "NOT NOT p", "a=b IS NULL")
    yield frame.selectExpr("a BETWEEN 1 AND 2 AND p", "a NOT BETWEEN b - 5 AND b + 1", "NOT a IN (1, 2)")


def case_concatenation(spark, tmp):
    yield things(spark).selectExpr("s || 'x' || a", "a + 1 || 2", "1 || a * 2", "1 || 2 + a", "s || 'x' = 'Bcx'")


def case_predicates(spark, tmp):
    frame = things(spark)
    yield frame.selectExpr("b IS NULL", "b IS NOT NULL", "p IS TRUE", "p IS NOT TRUE", "p IS FALSE", "p IS NOT FALSE")
    yield frame.selectExpr("p IS UNKNOWN", "p IS NOT UNKNOWN", "a IS DISTINCT FROM b", "a IS NOT DISTINCT FROM b")
    yield frame.selectExpr("a IN (1, b)", "a NOT IN (1, NULL)", "a IN ((1), 2)", "a IN (1.0)")
    yield frame.selectExpr("(a, b) IN ((1, 6), (2, 2))", "(a, b) = (1, 6)")


def case_like(spark, tmp):
    frame = things(spark)
    yield frame.selectExpr(
        "s LIKE 'a%'", "s NOT LIKE 'a%'", "s ILIKE 'b_'", "s LIKE 'ab!%' ESCAPE '!'", r"s LIKE '%\%'"
    )
    yield frame.selectExpr("s RLIKE '^a'", "s NOT REGEXP 'c$'", "like(s, 'a%')")
    yield frame.selectExpr("s LIKE ANY ('a%', 'B%')", "s LIKE ALL ('a%', '%b%')", "s ILIKE SOME ('A%')")
    yield frame.selectExpr("s NOT LIKE ANY ('a%', 'B%')", "s NOT LIKE ALL ('a%', 'x')", "s LIKE ANY (s, 'a%')")
    yield from each(spark, "s LIKE 'a' ESCAPE 'ab'")


def case_conditionals(spark, tmp):
    yield things(spark).selectExpr(
        "CASE WHEN a = 1 THEN 'x' WHEN p THEN 'y' END", "case a when 1 then b when 2 then 0 else -1 end", "IF(p, a, b)"
    )


def case_casts(spark, tmp):
    frame = things(spark)
    yield frame.selectExpr("CAST(a AS string)", "cast(a + 1 as decimal(5, 2))", "try_cast(s AS int)", "b::long::string")
    yield frame.selectExpr("CAST(xs AS array<bigint>)", "r::struct<u:long,v:string>", "-a::double", "a::int < 2")
    yield frame.selectExpr("string(a)", "int('1')", "double(a + 1)", "decimal(b)", "date('2020-01-02')")
    yield from each(spark, "CAST(a AS number)", "int(1, 2)")


def case_names_and_parts(spark, tmp):
    frame = things(spark)
    yield frame.selectExpr("A", "`b`", "r.x", "R.`Y`", "xs[0]", "m['k']", "m.k", "r['x']", "array(r)[0].x", "(r).x")
    yield frame.selectExpr("a x", "a AS `y z`", "a + 1 as `q``r`", "a desc", "a AS select", "a 1st", "(b)")
    yield frame.alias("t").selectExpr("t.*", "r.*")
    yield frame.selectExpr("* EXCEPT (xs, m, r)")
    yield frame.selectExpr("(a, 1, r.x)", "struct(a, b AS c, 1)", "(a AS k, b v)")
    yield frame.selectExpr("posexplode(xs) AS (i, x)")
    yield frame.selectExpr("a /* one /* nested */ */ + -- two\n b")


def case_keywords_as_names(spark, tmp):
    names = ["case", "over", "from", "end", "order", "values", "table", "select", "left", "interval", "date", "limit"]
    names += ["all", "filter", "window", "user", "group", "with"]
    frame = spark.createDataFrame([tuple(range(len(names)))], names)
    yield frame.selectExpr(*names)
    yield frame.selectExpr(*(f"({name} + 1)" for name in names if name not in ("case", "select", "values")))
    yield frame.selectExpr(*(f"abs({name})" for name in names))
    yield frame.filter("case = 0 AND from = 2 AND end IN (3) AND (values IS NOT NULL) AND interval > 2")


def case_lambdas(spark, tmp):
    yield things(spark).selectExpr(
        "transform(xs, x -> x + a)",
        "transform(xs, (x, i) -> x * i)",
        "exists(xs, x -> x > 2 AND p)",
        "filter(xs, x->x>1)",
        "aggregate(xs, 0, (t, x) -> t + x)",
    )


def case_special_calls(spark, tmp):
    yield from each(
        spark,
        "extract(YEAR FROM d)",
        "trim(BOTH 'a' FROM s)",
        "trim(LEADING 'a' FROM s)",
        "trim(TRAILING FROM s)",
        "trim('a' FROM s)",
        "trim('a', s)",
        "substring(s FROM 2)",
        "SUBSTR(s FROM 1 FOR 2)",
        "position('b' IN s)",
        "position('b', s, 1)",
        "overlay(s PLACING '_' FROM 2)",
        "overlay(s PLACING '_' FROM 2 FOR 0)",
        "left(s, 1)",
        "current_date = current_date()",
    )


def case_aggregates(spark, tmp):
    frame = things(spark)
    yield frame.selectExpr("COUNT(*)", "count(DISTINCT a, b)", "sum(ALL a)", "Sum(a) FILTER (WHERE p)", "count(1)")
    yield frame.filter("a > 1").selectExpr("first(b IGNORE NULLS)", "last(s) IGNORE NULLS", "last(b) RESPECT NULLS")
    yield from each(spark, "abs(DISTINCT a)", "abs(a) FILTER (WHERE p)", "abs(a) IGNORE NULLS", "sum(a) IGNORE NULLS")


def case_nulls_in_collections(spark, tmp):
    yield from each(spark, "collect_list(b) IGNORE NULLS", "abs(a) RESPECT NULLS")


def case_ordered_aggregates(spark, tmp):
    yield from each(
        spark,
        "percentile_cont(0.25) WITHIN GROUP (ORDER BY a)",
        "percentile_cont(0.25) WITHIN GROUP (ORDER BY a DESC)",
        "percentile_cont(0.5) WITHIN GROUP (ORDER BY a) OVER (PARTITION BY p)",
        "percentile_cont(0.5) WITHIN GROUP (ORDER BY a) FILTER (WHERE a > 1)",
    )


def case_windows(spark, tmp):
    frame = things(spark)
    yield frame.selectExpr("a", "sum(a) OVER ()", "rank() OVER (PARTITION BY p ORDER BY b DESC NULLS FIRST, a)")
    yield frame.selectExpr("a", "lag(b) IGNORE NULLS OVER (ORDER BY a)", "row_number() over (order by 1, a) - 1")
    for bounds in (
        "ROWS 1 PRECEDING",
        "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING",
        "ROWS BETWEEN 0 PRECEDING AND UNBOUNDED FOLLOWING",
        "RANGE BETWEEN 1 PRECEDING AND 3 FOLLOWING",
        "RANGE CURRENT ROW",
        "ROWS BETWEEN 1 FOLLOWING AND 1 PRECEDING",
        "ROWS BETWEEN UNBOUNDED FOLLOWING AND CURRENT ROW",
        "ROWS b PRECEDING",
        "ROWS 1.5 PRECEDING",
    ):
        yield lambda bounds=bounds: frame.selectExpr("a", f"sum(a) OVER (ORDER BY a {bounds})")
    yield frame.selectExpr("a", "sum(a) OVER (ORDER BY d RANGE BETWEEN INTERVAL 2 DAYS PRECEDING AND CURRENT ROW)")
    yield frame.selectExpr("a", "sum(a) OVER (ORDER BY timestamp(d) RANGE INTERVAL 24 HOURS PRECEDING)")


def case_each_text_draws_anew(spark, tmp):
    yield spark.range(5).selectExpr("rand()", "rand()").toDF("x", "y").filter("x = y")


def case_in_columns_and_filters(spark, tmp):
    frame = things(spark)
    frame.createOrReplaceTempView("things")
    yield frame.select(F.expr("a + 1") * 2, F.expr("b AS c"), F.expr("a").alias("z"))
    yield frame.filter("a > (SELECT min(a) FROM things) AND b IS NOT NULL").select("a")


def case_malformed(spark, tmp):
    yield from each(
        spark,
        *("", "a +", "(a", "a)", "a b c", "'open", "abs(a,)", "a IN ()", "a IS 1", "xs[]", "a, b", "()"),
        *("CASE WHEN p 1 END", "a BETWEEN 1 2", "a IS NULL = p", "a && b", "a AS 'x'", "a = NOT p", "r.", "é"),
        *("nothing(a)", "?", ":x"),
    )
