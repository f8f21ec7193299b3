"""Approximate aggregates, over the whole range of sizes."""

from pyspark.sql import Window
from pyspark.sql import functions as F

SHARES = [0.0, 0.00005, 0.01, 0.25, 0.5, 0.5, 0.9, 0.333, 0.9999, 1.0]


def scattered(spark, rows):
    return spark.range(0, rows, 1, 1).select("id", (F.col("id") * 7919 % 100_003).alias("n"))


def case_distinct_counts_where_the_bias_is_corrected(spark, tmp):
    sizes = [1200, 1300, 1500, 1900, 2300, 2500, 2700]
    yield spark.range(2700).agg(*(F.approx_count_distinct(F.col("id") % n).alias(f"n{n}") for n in sizes))
    yield spark.range(2000).agg(F.approx_count_distinct(F.col("id").cast("string")))
    yield spark.range(2000).summary("approx_count_distinct")


def case_distinct_counts_at_each_precision(spark, tmp):
    for rsd, registers in (0.39, 16), (0.2, 32), (0.15, 64), (0.1, 128), (0.07, 256), (0.04, 1024), (0.02, 4096):
        halves = spark.range(1, 13).select(F.col("id").alias("k"))
        values = halves.select("k", F.explode(F.sequence(F.lit(1), F.col("k") * (registers // 2))).alias("n"))
        yield values.groupBy("k").agg(F.approx_count_distinct(F.col("n") + F.col("k") * 100_000, rsd).alias("v"))
    yield spark.range(3000).agg(*(F.approx_count_distinct("id", rsd).alias(str(rsd)) for rsd in (0.003, 0.002)))


def case_percentiles_of_several_batches(spark, tmp):
    for rows in 49_999, 50_000, 50_001, 170_000:
        yield scattered(spark, rows).agg(
            F.percentile_approx("n", SHARES).alias("scattered"),
            F.percentile_approx("id", SHARES, 100).alias("rising"),
            F.percentile_approx(-F.col("id"), SHARES, 1000).alias("falling"),
            F.percentile_approx(F.col("n") % 300, SHARES, 50).alias("tied"),
            F.percentile_approx("n", SHARES, 1_000_000).alias("exact"),
            F.percentile_approx("n", SHARES, 1).alias("rough"),
        )
    frame = scattered(spark, 120_000)
    n = F.col("n")
    yield frame.groupBy((F.col("id") < 110_000).alias("k")).agg(
        F.percentile_approx((n / 8).cast("decimal(12,3)"), 0.4).alias("decimal"),
        F.percentile_approx(F.date_from_unix_date(n.cast("int")), 0.4).alias("date"),
        F.percentile_approx(F.timestamp_seconds(n), 0.4).alias("time"),
        F.percentile_approx(F.make_dt_interval(n.cast("int")), 0.4).alias("interval"),
        F.percentile_approx(F.when(n % 5 > 0, n.cast("float")), 0.4).alias("gaps"),
    )
    yield frame.approxQuantile("n", SHARES, 0.01)
    yield frame.approxQuantile("n", SHARES, 0.0)
    yield frame.select("n").summary("25%", "50%", "75%")


def case_percentiles_with_nan(spark, tmp):
    nan = float("nan")
    groups = [[nan], [nan, 2.0], [2.0, nan, nan], [1.0, 2.0, nan], [3.0, nan, 1.0, nan, 2.0], [nan, nan], [1.0, None]]
    frame = spark.createDataFrame([(k, x) for k, xs in enumerate(groups) for x in xs], "k int, x double").coalesce(1)
    yield frame.groupBy("k").agg(
        F.percentile_approx("x", SHARES).alias("all"),
        F.percentile_approx(F.col("x").cast("float"), 0.5).alias("float"),
        F.percentile_approx("x", SHARES, 2).alias("rough"),
        F.percentile("x", SHARES).alias("exact"),
        F.median("x"),
    )
    yield frame.select("k", F.percentile_approx("x", 0.5).over(Window.partitionBy("k")).alias("v"))
    yield frame.filter("k = 1").approxQuantile("x", [0.0, 0.5, 1.0], 0.01)
    yield frame.filter("k = 1").select("x").summary("50%")
    for rows, share_of_nan in (9000, 3), (9000, 8999), (120_000, 1000):
        x = F.when(F.col("id") % share_of_nan == 0, nan).otherwise(F.col("n"))
        rare = F.when(F.col("id") > 1, nan).otherwise(F.col("n"))
        yield scattered(spark, rows).agg(
            F.percentile_approx(x, SHARES).alias("some"), F.percentile_approx(rare, SHARES, 100).alias("most")
        )


def case_quantiles_within_any_error(spark, tmp):
    for error in 0.03, 0.15, 0.7:
        yield scattered(spark, 500).approxQuantile("n", SHARES, error)
