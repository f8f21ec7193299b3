import datetime as dt
from decimal import Decimal as D

from pyspark.sql import functions as F

NAN, INF = float("nan"), float("inf")


def values(spark):
    day = dt.date(2024, 2, 29)
    rows = [
        ("a", 3, 10, 1.5, D("1.25"), "x", True, day),
        ("a", None, None, None, None, None, None, None),
        ("a", 3, -4, -2.0, D("-0.01"), "", False, day.replace(year=2020)),
        ("a", 2**31 - 1, 2**40, 8.25, D("999.99"), "é", True, day),
        ("nan", 1, 1, NAN, D("0"), "Z", True, day),
        ("nan", 2, 2, INF, D("0.01"), "a", True, day),
        ("none", None, None, None, None, None, None, None),
        ("one", -7, 7, 0.1, D("-7.77"), "7", False, day),
    ]
    return spark.createDataFrame(rows, "k string, i int, n long, x double, d decimal(5,2), s string, b boolean, t date")


def by_group_and_empty(frame, *measures):
    yield frame.groupBy("k").agg(*measures)
    yield frame.where(F.col("k") == "absent").agg(*measures)


def case_counts(spark, tmp):
    yield from by_group_and_empty(
        values(spark),
        *(F.count("*"), F.count("i"), F.count(F.lit(None)), F.count_if("b"), F.count_if(F.col("i") > 2)),
        *(F.countDistinct("i"), F.count_distinct("i", "s"), F.count_distinct("x"), F.count(F.struct("i"))),
        *(F.bool_and("b"), F.bool_or("b"), F.every("b"), F.some("b")),
    )


def case_sums_and_means(spark, tmp):
    yield from by_group_and_empty(
        values(spark),
        *(function(name) for function in (F.sum, F.avg, F.sum_distinct) for name in "inxd"),
        *(F.mean("i"), F.sum(F.col("x").cast("float")), F.sum(F.lit(None)), F.avg(F.col("i").cast("string"))),
        *(
            function(F.col("d").cast(wide))
            for function in (F.sum, F.avg)
            for wide in ("decimal(18,2)", "decimal(38,18)")
        ),
    )


def case_decimal_means_round_as_in_spark(spark, tmp):
    rows = [(k, D(k if n == 0 else 0) / 100) for k in (-7, -3, 1, 3, 7, 9, 11, 13, 19, 23) for n in range(160)]
    frame = spark.createDataFrame(rows, "k int, d decimal(5,2)")
    yield frame.groupBy("k").agg(*(F.avg(F.col("d").cast(f"decimal({p},2)")) for p in (5, 11, 12, 38)))


def case_intervals(spark, tmp):
    rows = [(dt.timedelta(microseconds=n),) for n in (-1, -2, -86_400_000_000, -3)]
    yield spark.createDataFrame(rows, "v interval day to second").agg(F.sum("v"), F.avg("v"), F.max("v"))


def case_overflow(spark, tmp):
    longs = spark.createDataFrame([(2**63 - 1,), (5,)], "n long")
    wide = spark.createDataFrame([(D("9" * 37),)], "d decimal(38,0)")
    yield longs.agg(F.sum("n"))
    yield longs.agg(F.avg("n"))
    yield wide.agg(F.avg("d"))
    spark.conf.set("spark.sql.ansi.enabled", "false")
    yield longs.agg(F.sum("n"))
    yield wide.agg(F.avg("d"))


def case_extremes(spark, tmp):
    yield from by_group_and_empty(
        values(spark),
        *(function(name) for function in (F.min, F.max) for name in "ixdsbt"),
        *(function(nest("i", "n")) for function in (F.min, F.max) for nest in (F.struct, F.array)),
        *(F.max_by("s", "n"), F.min_by("s", "x"), F.max_by(F.lit(None).cast("int"), "n"), F.min_by("n", F.struct("n"))),
        *(F.max_by("s", "n", 2), F.min_by(F.when(F.col("n") > 1, F.col("n")), "n", 2)),
    )


def case_picks_and_collections(spark, tmp):
    frame = values(spark).coalesce(1).withColumn("j", F.when(F.col("n") < 10, F.col("n")))
    yield from by_group_and_empty(
        frame,
        *(F.first("j"), F.first("j", True), F.last("j"), F.last("j", True), F.any_value("j"), F.any_value("j", True)),
        *(F.first_value("j"), F.last_value("j", True), F.first(F.lit(1))),
        *(F.collect_list("i"), F.array_agg("s"), F.collect_list(F.struct("i"))),
        *(F.sort_array(F.collect_set(name)) for name in "isx"),
    )


def case_statistics(spark, tmp):
    frame = values(spark)
    spreads = (F.stddev, F.std, F.stddev_samp, F.stddev_pop, F.variance, F.var_samp, F.var_pop)
    yield from by_group_and_empty(
        frame,
        *(spread(name) for spread in spreads for name in "xd"),
        *(F.corr("d", "x"), F.covar_pop("d", "x"), F.covar_samp("d", "x")),
        *(F.median("i"), F.median("d"), F.percentile("x", 0.3), F.percentile("n", [0, 0.25, 1])),
    )
    yield frame.agg(F.corr("d", F.lit(1)))


def case_approximations(spark, tmp):
    yield from by_group_and_empty(
        values(spark).withColumns({"w": F.col("d").cast("decimal(30,2)"), "z": F.col("t").cast("timestamp")}),
        *(F.percentile_approx(name, 0.5) for name in "indtzw"),
        F.percentile_approx(F.when(~F.isnan("x"), F.col("x")), 0.5),
        *(F.percentile_approx("i", [0.0, 0.34, 1.0], 100), F.approx_percentile("d", [0.9], 2)),
        *(F.approx_count_distinct(name) for name in "inxdsbtwz"),
    )


def case_approximations_of_many_values(spark, tmp):
    n = F.col("id") * 7919 % 100_003
    for rows in (900, 5_001, 120_000):
        accuracies = (10, 100, 10_000) if rows < 50_000 else ()
        yield spark.range(0, rows, 1, 1).agg(
            *(F.percentile_approx(n, [0.01, 0.25, 0.5, 0.999], accuracy) for accuracy in accuracies),
            F.approx_count_distinct(n, 0.2),
            F.approx_count_distinct(F.struct(n, F.array(n % 3, F.lit(None)))),
            *(
                F.approx_count_distinct(n.cast(kind))
                for kind in ("int", "double", "float", "decimal(9,1)", "decimal(30,2)")
            ),
            F.approx_count_distinct(
                F.concat(n.cast("string"), F.lit("-long enough to fill a whole stripe of the hash"))
            ),
        )


def case_percentiles_around_one_batch(spark, tmp):
    shares = [0.01, 0.25, 0.5, 0.999]
    for accuracy in (10, 10_000):
        yield spark.range(0, 49_999, 1, 1).agg(F.percentile_approx(F.col("id") * 7919 % 100_003, shares, accuracy))
        shuffled = spark.range(120_000).select((F.col("id") * 7919 % 120_000).alias("rank"))
        (ranks,) = shuffled.agg(F.percentile_approx("rank", shares, accuracy)).first()
        yield [abs(rank + 1 - share * 120_000) <= 120_000 / accuracy for rank, share in zip(ranks, shares, strict=True)]


def case_grouping(spark, tmp):
    yield values(spark).cube("b", "t").agg(F.grouping("b"), F.grouping_id(), F.count("*"))


def case_wrong_arguments(spark, tmp):
    frame = values(spark).withColumn("m", F.create_map("k", "i"))
    for measure in (
        *(F.sum("b"), F.sum("s"), F.avg("t"), F.count_if("i"), F.bool_or("i"), F.max("m"), F.max_by("i", "m")),
        *(F.collect_set("m"), F.percentile_approx("i", 1.5), F.percentile_approx("i", 0.5, 0), F.stddev("b")),
    ):
        yield lambda measure=measure: frame.agg(measure)


def case_sql(spark, tmp):
    yield (
        values(spark)
        .coalesce(1)
        .selectExpr(
            *("count(i, s)", "avg(DISTINCT i)", "avg(DISTINCT d)", "mean(i)", "any(b)", "sum(n) FILTER (WHERE b)"),
            *("first(nullif(i, 3)) IGNORE NULLS", "last(nullif(i, -7)) IGNORE NULLS", "max(DISTINCT i)"),
            *("sort_array(collect_list(DISTINCT i))", "percentile_approx(i, array(0.25, 0.5))", "percentile(i, 0.5)"),
            *("approx_count_distinct(i, 0.1) FILTER (WHERE b)", "count(DISTINCT i) FILTER (WHERE NOT b)"),
        )
    )
