from decimal import Decimal as D

from pyspark.sql import Window
from pyspark.sql import functions as F

BY_ID = Window.partitionBy("k").orderBy("id")
BY_VALUE = Window.partitionBy("k").orderBy("v")


def readings(spark):
    values = [("a", None), ("a", 5), ("a", None), ("a", 5), ("a", 2), ("a", None), ("b", 7), (None, None)]
    rows = [(n, k, v, None if v is None else D(v) / 4) for n, (k, v) in enumerate(values)]
    return spark.createDataFrame(rows, "id int not null, k string, v int, d decimal(6,2)")


def case_rankings(spark, tmp):
    yield readings(spark).select(
        "id",
        *(rank().over(BY_VALUE) for rank in (F.rank, F.dense_rank, F.percent_rank, F.cume_dist)),
        *(F.row_number().over(BY_ID), F.ntile(4).over(BY_ID), F.rank().over(Window.orderBy(F.desc("v"), "k"))),
    )


def case_offsets(spark, tmp):
    shifts = (F.lag("v"), F.lead("v"), F.lag("v", 2, -1), F.lead("v", -1), F.lead("id", 1, 0))
    more = (F.lag("d", 1, 0), F.lead("k", 3, "end"), F.lag("id"), F.lag(F.array("v")))
    nths = (F.nth_value("v", 2), F.nth_value("v", 2, True), F.nth_value("id", 1))
    yield readings(spark).select("id", *(function.over(BY_ID) for function in (*shifts, *more, *nths)))


def case_aggregates_over_frames(spark, tmp):
    measures = [
        *(F.count("*"), F.count("v"), F.sum("v"), F.sum(F.col("v").cast("long")), F.avg("v"), F.avg("d"), F.min("v")),
        *(F.avg(F.col("d").cast("decimal(20,2)")), F.max(F.struct("v", "id")), F.max_by("v", "id"), F.stddev("v")),
        *(F.first("v"), F.first("v", True), F.last("v"), F.last("v", True), F.count_if(F.col("v") > 2)),
        *(F.collect_list("v"), F.percentile_approx("v", 0.5), F.approx_count_distinct("v")),
    ]
    for window in (BY_ID, BY_ID.rowsBetween(1, 2), BY_ID.rangeBetween(-2, Window.unboundedFollowing)):
        columns = [measure.over(window).alias(f"c{n}") for n, measure in enumerate(measures)]
        yield readings(spark).select("id", *columns, F.sort_array(F.collect_set("v").over(window)).alias("set"))


def case_filling_gaps_in_a_long_series(spark, tmp):
    sparse = F.when(F.col("id") % 1000 == 7, F.col("id"))
    window = Window.orderBy("id")
    before = F.last(sparse, True).over(window)
    after = F.first(sparse, True).over(window.rowsBetween(0, Window.unboundedFollowing))
    yield spark.range(6000).select(before.alias("before"), after.alias("after")).agg(F.sum("before"), F.sum("after"))


def case_wrong_arguments(spark, tmp):
    frame = readings(spark)
    yield lambda: frame.select(F.ntile(0).over(BY_ID))
    yield lambda: frame.select(F.nth_value("v", 0).over(BY_ID))
    yield lambda: frame.select(F.lag(F.array("v"), 1, 0).over(BY_ID))
    yield lambda: frame.select(F.row_number())


def case_sql(spark, tmp):
    calls = (
        "lag(v) IGNORE NULLS",
        "lead(v, 2, 0) IGNORE NULLS",
        "nth_value(v, 2) IGNORE NULLS",
        "lag(v, 1, id)",
        "last(v) IGNORE NULLS",
    )
    yield readings(spark).selectExpr("id", *(f"{call} OVER (PARTITION BY k ORDER BY id)" for call in calls))
