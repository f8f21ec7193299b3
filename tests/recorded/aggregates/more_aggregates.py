import datetime as dt
from decimal import Decimal as D

from pyspark.sql import Window
from pyspark.sql import functions as F

NAN, INF = float("nan"), float("inf")
RUNNING = Window.partitionBy("k").orderBy("id").rowsBetween(-2, 0)


def values(spark):
    rows = [
        ("a", 3, 1.5, D("1.25"), "x", [1, 2]),
        ("a", None, 7.0, None, None, None),
        ("a", 3, -2.0, D("-0.01"), "", [2, None]),
        ("a", -6, 8.25, D("999.99"), "é", []),
        ("a", 12, None, D("1.25"), "x", [5]),
        ("flat", 5, 1.0, D("0"), "b", [1]),
        ("flat", 5, 2.0, D("0"), "b", [1]),
        ("level", 1, 4.0, D("1"), "q", []),
        ("level", 2, 4.0, D("1"), "q", []),
        ("none", None, None, None, None, None),
        ("one", -7, 0.1, D("-7.77"), "7", [None]),
    ]
    schema = "id int, k string, i int, x double, d decimal(5,2), s string, a array<int>"
    frame = spark.createDataFrame([(n, *row) for n, row in enumerate(rows)], schema)
    frame.createOrReplaceTempView("t")
    return frame


def grouped_and_empty(frame, *measures):
    yield frame.groupBy("k").agg(*measures)
    yield frame.where(F.col("k") == "absent").agg(*measures)


def everywhere(frame, *measures):
    yield from grouped_and_empty(frame, *measures)
    yield frame.select("id", *(measure.over(RUNNING) for measure in measures))


def case_bits_and_products(spark, tmp):
    narrow = F.col("i").cast("tinyint")
    bits = [function(column) for function in (F.bit_and, F.bit_or, F.bit_xor) for column in ("i", narrow)]
    yield from everywhere(values(spark), *bits, *map(F.product, "ixd"))
    yield spark.sql("SELECT bit_xor(DISTINCT i), bit_or(i) FILTER (WHERE i > 0), bit_and(NULL) FROM t")
    yield lambda: spark.sql("SELECT bit_or(x) FROM t")


def case_shape(spark, tmp):
    frame = values(spark)
    yield from grouped_and_empty(frame, *(f(c) for f in (F.skewness, F.kurtosis) for c in "ixd"))
    yield frame.select("id", *(F.round(f("x").over(RUNNING), 9).alias("v") + 0 for f in (F.skewness, F.kurtosis)))
    yield frame.agg(*(F.round(f(F.col("i") + 1e9), 4) for f in (F.skewness, F.kurtosis)))
    for odd in (NAN, INF):
        yield spark.createDataFrame([(1.0,), (odd,), (2.0,)], "x double").agg(F.skewness("x"), F.kurtosis("x"))
    yield spark.createDataFrame([(0.1,)] * 7, "x double").agg(F.skewness("x"), F.kurtosis("x"))
    yield spark.sql("SELECT skewness(DISTINCT i), kurtosis(i) FILTER (WHERE i > 0) FROM t")


def case_regression(spark, tmp):
    names = ["avgx", "avgy", "count", "intercept", "r2", "slope", "sxx", "sxy", "syy"]
    functions = [getattr(F, f"regr_{name}") for name in names]
    frame = values(spark)
    yield from everywhere(frame, *(function("x", "i") for function in functions))
    yield frame.agg(*(function("d", F.col("id").cast("decimal(4,1)")) for function in functions))


def case_tried_totals(spark, tmp):
    yield from everywhere(values(spark), *(f(c) for f in (F.try_sum, F.try_avg) for c in "ixd"))
    row = (2**63 - 1, D("9" * 38), dt.timedelta(days=100_000_000))
    huge = spark.createDataFrame([row, row], "n long, d decimal(38,0), v interval day to second")
    for ansi in ("true", "false"):
        spark.conf.set("spark.sql.ansi.enabled", ansi)
        for column in "ndv":
            yield huge.agg(F.try_sum(column), F.try_avg(column))
        yield huge.limit(1).agg(*(f(c) for f in (F.try_sum, F.try_avg) for c in "ndv"))
    yield spark.sql("SELECT try_sum(DISTINCT i), try_avg(DISTINCT d) FROM t")


def case_mode(spark, tmp):
    frame = values(spark)
    yield from everywhere(frame, *(F.mode(column, True) for column in "ixds"))
    yield from grouped_and_empty(frame, F.mode("s"), F.mode("d", False))
    yield spark.sql(
        "SELECT k, mode() WITHIN GROUP (ORDER BY x), mode() WITHIN GROUP (ORDER BY x DESC), mode(a, true),"
        " mode(i, true) FILTER (WHERE i <> 3) FROM t GROUP BY k"
    )
    yield lambda: spark.sql("SELECT mode(i) WITHIN GROUP (ORDER BY i) FROM t")
    yield lambda: spark.sql("SELECT mode(map(1, 2)) FROM t")


def case_listagg(spark, tmp):
    frame = values(spark)
    octets = F.col("s").cast("binary")
    yield from everywhere(
        frame, F.listagg("s"), F.string_agg("s", "', "), F.listagg("i", F.lit(None)), F.listagg(octets, b"\xff")
    )
    yield from grouped_and_empty(frame.where("k <> 'a'"), F.listagg_distinct("s"), F.string_agg_distinct("s", "-"))
    yield spark.sql(
        "SELECT k, listagg(s, '|') WITHIN GROUP (ORDER BY x DESC), string_agg(id) WITHIN GROUP (ORDER BY i, x DESC),"
        " listagg(DISTINCT s, ',') WITHIN GROUP (ORDER BY s DESC),"
        " listagg(id) WITHIN GROUP (ORDER BY a NULLS LAST, id),"
        " listagg(s) WITHIN GROUP (ORDER BY id DESC) FILTER (WHERE id > 0) FROM t GROUP BY k"
    )
    for item in (
        "listagg(s) WITHIN GROUP (ORDER BY id DESC) OVER (PARTITION BY k)",
        "listagg(DISTINCT i, ' ') WITHIN GROUP (ORDER BY i)",
        "listagg(DISTINCT s) WITHIN GROUP (ORDER BY i)",
        *("listagg(s, k)", "listagg(a)", "sum(i) WITHIN GROUP (ORDER BY i)"),
    ):
        yield lambda item=item: spark.sql(f"SELECT {item} FROM t")


def case_percentiles(spark, tmp):
    frame = values(spark)
    yield from grouped_and_empty(
        frame,
        *(
            F.expr(f"percentile_{kind}({share}) WITHIN GROUP (ORDER BY {order})")
            for kind in ("cont", "disc")
            for share in ("0", "0.25", "0.5", "0.6", "1")
            for order in ("i", "x DESC")
        ),
    )
    yield frame.selectExpr("id", "percentile_disc(0.5) WITHIN GROUP (ORDER BY d) OVER (PARTITION BY k)")
    yield from grouped_and_empty(frame, F.percentile("x", [0.3, 0.5], F.col("id")), F.percentile("i", 0.4, 3))
    yield frame.agg(F.percentile("x", 0.5, F.col("i")))
    yield lambda: frame.selectExpr("percentile_disc(0.5)")
    yield lambda: frame.selectExpr("percentile_cont(array(0.5, 1)) WITHIN GROUP (ORDER BY i)")
    yield lambda: frame.selectExpr("percentile_disc(array(0.5, 1)) WITHIN GROUP (ORDER BY i)")


def case_collect_union(spark, tmp):
    frame = values(spark)
    yield from grouped_and_empty(frame, F.sort_array(F.collect_union("a")))
    yield frame.select("id", F.sort_array(F.collect_union("a").over(RUNNING)))
    yield lambda: frame.agg(F.collect_union("i"))


def case_histogram(spark, tmp):
    yield from grouped_and_empty(values(spark), *(F.histogram_numeric(column, F.lit(3)) for column in "ixd"))
    numbers = spark.range(200, numPartitions=1)
    yield numbers.agg(*(F.histogram_numeric(c, F.lit(7)) for c in ("id", F.col("id") * 37 % 101 / 4)))
    yield numbers.agg(F.histogram_numeric(F.timestamp_seconds("id"), F.lit(2)))
    yield numbers.agg(F.histogram_numeric(F.date_from_unix_date("id"), F.lit(2)))
    yield lambda: numbers.agg(F.histogram_numeric("id", F.lit(1)))


def case_bitmaps(spark, tmp):
    def ends(bitmap):
        return F.concat_ws(" ", F.length(bitmap), F.substring(F.hex(bitmap), 1, 6), F.substring(F.hex(bitmap), -2, 2))

    frame = values(spark)
    yield from grouped_and_empty(frame, ends(F.bitmap_construct_agg(F.abs("i"))).alias("bits"))
    yield spark.range(32767, 32768).agg(ends(F.bitmap_construct_agg("id")).alias("bits"))
    yield spark.range(32768, 32769).agg(F.bitmap_construct_agg("id"))
    octets = F.col("s").cast("binary")
    yield from grouped_and_empty(frame, *(ends(f(octets)).alias("bits") for f in (F.bitmap_or_agg, F.bitmap_and_agg)))
    yield frame.agg(F.bitmap_construct_agg("id"), F.bitmap_or_agg(octets), F.bitmap_and_agg(octets)).limit(0)


def case_vectors(spark, tmp):
    rows = [("a", [1.0, 2.5]), ("a", None), ("a", [0.5, -4.0]), ("a", [None, 1.0]), ("b", []), ("c", None)]
    frame = spark.createDataFrame(rows, "k string, v array<float>")
    yield from grouped_and_empty(frame, F.vector_sum("v"), F.vector_avg("v"))
    yield frame.agg(F.vector_sum("v"))
    yield lambda: frame.agg(F.vector_avg(F.col("v").cast("array<double>")))


def case_an_alias_does_not_hide_the_argument(spark, tmp):
    values(spark)
    for measure in ("mode(x, true)", "median(x)", "try_avg(x)", "regr_avgy(x, i)", "percentile_approx(x, 0.5)"):
        yield spark.sql(f"SELECT k, {measure} AS x FROM t GROUP BY k HAVING {measure} > 0.5")


def case_sum_just_past_the_widest_decimal(spark, tmp):
    frame = spark.createDataFrame([(D("6" + "0" * 35),)] * 2, "d decimal(38,2)")
    yield frame.agg(F.sum("d"))
    yield frame.agg(F.try_sum("d"))


def case_counter_diff(spark, tmp):
    rows = [(1, 100, 0), (2, 150, 0), (3, None, 0), (4, 170, 0), (5, 20, 0), (6, 20, 0), (7, 30, 6), (8, 40, None)]
    frame = spark.createDataFrame(rows, "t int, c int, s int")
    for counter in ("c", "double(c)", "CAST(c AS decimal(5,1))", "c, timestamp(s)", "-c", "string(c)"):
        yield lambda counter=counter: frame.selectExpr("t", f"counter_diff({counter}) OVER (ORDER BY t)")
