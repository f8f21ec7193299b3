import datetime as dt

from pyspark.sql import Window
from pyspark.sql import functions as F

from tests.support.failures import fails


def sales(spark):
    rows = [("a", 1, 10, 1.5), ("a", 2, 20, None), ("b", 1, 30, 2.5), ("b", 1, None, 0.5), (None, None, 50, 4.0)]
    return spark.createDataFrame(rows, "k string, g int, n int, x double")


def case_spellings(spark, tmp):
    df = sales(spark)
    by_k = df.groupBy("k")
    yield from (by_k.count(), by_k.sum(), by_k.mean("n", "x"), by_k.min("n"), df.groupby("g").max(), df.groupBy().avg())
    yield from (df.groupBy(["k", df.g]).count(), df.groupBy(1, 2).count(), df.groupBy("k", "k").count())
    yield from (df.groupBy(df.g % 2).count(), df.groupBy((df.g % 2).alias("odd")).sum("n"))
    for key in ("*", F.lit(1), F.lit(2), F.lit(7), F.lit(7).alias("z"), df.g.cast("long"), F.expr("1"), F.expr("7")):
        yield lambda key=key: df.groupBy(key).count()
    yield lambda: df.rollup(F.lit(7)).count()
    yield df.groupBy(F.col("g").cast("long"), df.g.cast("string")).agg(df.g.cast("string"))
    yield df.groupBy(df.g.cast("long")).pivot("k", ["a"]).count()
    yield df.groupBy("k").agg({"N": "max"})
    for function in ("sum", "mean", "AVG", "std", "count", "size", "MAX", "stddev_pop", "nope"):
        yield lambda function=function: by_k.agg({"n": function})
    yield from (by_k.agg({"*": "count"}), df.agg({"x": "max"}), df.select(F.count("*"), F.count(df["*"]), F.lit(1)))
    yield by_k.agg(F.sum("n") / F.count("*"), F.upper("k"), F.lit(1), F.sum(df.n * 2).cast("int"), F.col("k"))
    yield by_k.agg(F.countDistinct("g", "n"), F.expr("sum(n) as total"), F.count(F.lit(1)), F.sum(df.n.alias("z")))
    yield by_k.agg(F.explode(F.collect_list("n")))
    yield lambda: by_k.agg(F.sum("n").alias("total"), F.col("total") + 1)
    yield lambda: by_k.agg({})
    yield lambda: df.select("k").groupBy("k").sum()
    yield lambda: df.groupBy(F.explode(F.array("g", "g"))).count()
    yield lambda: df.dropna().groupBy(F.create_map(F.lit(1), "g")).count()
    yield lambda: df.groupBy(F.rand(1) > 2).count()
    yield lambda: df.groupBy(df.g + 1).agg((1 + df.g).alias("same"))


def case_wrong_aggregations(spark, tmp):
    df = sales(spark)
    yield lambda: df.groupBy("k").agg(df.n)
    yield lambda: df.select("k", F.sum("n"))
    yield lambda: df.agg(df.n)
    yield lambda: df.groupBy("k").sum("k")
    yield lambda: df.groupBy("k").sum("nope")
    yield lambda: df.groupBy("k").sum(df.n)
    yield lambda: df.groupBy("nope").count()
    yield lambda: df.groupBy(F.sum("n")).count()
    yield lambda: df.agg(F.sum(F.max("n")))
    yield lambda: df.groupBy("k").agg()
    yield lambda: df.groupBy("k").agg("n")
    yield lambda: df.groupBy("k").agg([F.sum("n")])
    yield lambda: df.groupBy(0).count()
    yield lambda: df.groupBy(9).count()
    yield lambda: df.filter(F.sum("n") > 1)
    yield lambda: df.orderBy(F.sum("n"))
    yield lambda: df.groupBy("k").agg(F.grouping("k"))


def case_filters_and_sorts_after_aggregation(spark, tmp):
    """[ordered]"""
    df = sales(spark)
    totals = df.groupBy("k").agg(F.sum("n").alias("total"))
    yield lambda: totals.orderBy(F.sum("n").desc(), "k")
    yield lambda: totals.orderBy(F.max("x"))
    yield lambda: totals.filter(F.count("*") > 1).orderBy("k")
    yield lambda: totals.filter(F.max("x") > 2).orderBy("k")
    yield lambda: totals.filter("total > 0").orderBy(F.max("x"))
    yield lambda: totals.filter(df.n > 1)
    yield lambda: totals.select("total").orderBy("k")
    yield lambda: totals.orderBy("sum(n)")
    yield lambda: df.groupBy("k").sum("n").orderBy("sum(n)", "k")
    yield lambda: df.groupBy("k").count().filter("count > 1").orderBy(F.desc("k"))
    yield lambda: df.groupBy((df.g + 1).alias("h")).count().orderBy(df.g + 1)


def case_rollup_and_cube(spark, tmp):
    df = sales(spark)
    for frame in (df, df.limit(0), df.filter("n > 99")):
        yield frame.rollup("k", "g").agg(F.sum("g"), F.count("*"), F.grouping("g"), F.grouping_id())
        yield frame.cube("k", df.g % 2).count()
        yield lambda frame=frame: frame.rollup().count()
        yield from (frame.groupBy().count(), frame.groupBy("k").count(), frame.groupBy(F.lit(1)).count())
    yield lambda: df.rollup("k", "k").count()
    yield lambda: df.cube(F.lit(1), df.k.alias("z")).count()
    yield lambda: df.cube("k").count().filter(F.grouping("k") == 1)
    yield lambda: df.rollup("k").agg(F.rank().over(Window.orderBy(F.sum("n"))).alias("r"))


def case_pivots(spark, tmp):
    df = sales(spark)
    by_k = df.groupBy("k")
    yield from (by_k.pivot("g").sum("n"), by_k.pivot("g").count(), df.groupBy().pivot("k").max("n", "x"))
    yield by_k.pivot("g", [2, 7, "1"]).agg(F.count("n"), F.avg("x").alias("mean"), F.sum("n") + 1)
    yield by_k.pivot("g").agg(F.collect_list("n"))
    yield by_k.pivot("g").agg(F.count("n"), F.collect_list("n").alias("all"))
    yield by_k.pivot("g").agg(F.coalesce(F.sum("n"), F.lit(0)))
    yield by_k.pivot("g").agg(F.first("n"), F.countDistinct("n"))
    yield by_k.pivot("g").agg(F.min("k"))
    yield df.groupBy(df.g + 1).pivot("x").agg({"n": "max"})
    yield df.withColumn("day", F.lit(dt.date(2024, 1, 2))).groupBy("k").pivot("day").count()
    yield df.withColumn("big", df.n > 15).groupBy("k").pivot("big").count()
    yield lambda: by_k.pivot("g", []).count()
    yield lambda: by_k.pivot("g", [None, 1]).count()
    yield lambda: by_k.pivot("g", [1, 1]).count()
    yield lambda: df.limit(0).groupBy("k").pivot("g").count()
    yield lambda: df.limit(0).groupBy().pivot("g", [1]).count()
    yield lambda: by_k.pivot("g").count().select(df.k)
    yield lambda: by_k.pivot("g").agg(F.lit(1))
    yield lambda: by_k.pivot("g").agg(df.n)
    yield lambda: by_k.pivot("g").pivot("n")
    yield lambda: by_k.pivot("nope")
    yield lambda: by_k.pivot("g", ["x"]).count()
    yield lambda: df.rollup("k").pivot("g")
    yield lambda: spark.range(10_001).groupBy().pivot("id")


def case_duplicates(spark, tmp):
    df = sales(spark)
    yield from (df.select("k", "g").distinct(), df.select("g").dropDuplicates(), df.dropDuplicates(["K"]).select("k"))
    yield df.orderBy(F.desc("n")).dropDuplicates(["k"])
    yield df.drop_duplicates(("k", "g", "k")).count()
    yield spark.createDataFrame([(0.0,), (-0.0,), (float("nan"),), (float("nan"),)], "x double").distinct()
    yield df.select("k", F.create_map(F.lit(1), "k")).dropDuplicates(["k"])
    yield lambda: df.dropDuplicates(["nope"])
    yield lambda: df.dropDuplicates("k")
    yield lambda: df.dropDuplicates([df.k])


def case_sorts(spark, tmp):
    """[ordered]"""
    df = sales(spark)
    for key in (df.n.asc(), df.n.desc(), df.n.asc_nulls_last(), df.n.desc_nulls_first(), -3, 3, -df.n, F.expr("n")):
        yield df.sort(key).select("n")
    yield df.orderBy(["k", "n"], ascending=[False, True])
    yield df.orderBy("k", "n", ascending=0)
    yield df.orderBy(F.lit(3).desc())
    yield df.orderBy(F.lit(1), F.lit("x"), "n")
    yield df.orderBy("x").withColumn("z", df.n + 1).filter("n > 10").drop("x")
    misplaced = "Cannot evaluate expression", "belong in a sort"
    yield fails(lambda: df.orderBy(df.n.desc(), ascending=False).collect(), *misplaced)
    yield fails(lambda: df.orderBy(df.n.asc(), ascending=False).collect(), *misplaced)
    yield lambda: df.orderBy(df.n.desc(), ascending=True)
    yield lambda: df.orderBy("x", "n", ascending=[False])
    yield lambda: df.orderBy(F.expr("n desc"))
    yield fails(lambda: df.orderBy(df.n.desc().alias("z")).collect(), *misplaced)
    yield lambda: df.orderBy("n", ascending="no")
    yield lambda: df.orderBy()
    yield lambda: df.orderBy([])
    yield lambda: df.orderBy(0)
    yield lambda: df.orderBy(9)
    yield lambda: df.orderBy("*")
    yield lambda: df.orderBy(F.array(F.create_map("n", "n")))


def case_sorting_nested_values_with_nulls(spark, tmp):
    """[ordered]"""
    for nest in (F.struct, F.array):
        yield from (sales(spark).orderBy(nest("g", "n")), sales(spark).orderBy(nest("g", "n").desc()))


def case_limits(spark, tmp):
    """[ordered]"""
    df = sales(spark).orderBy("n")
    yield from (df.limit(2), df.limit(0), df.offset(3), df.offset(1).limit(2), df.limit(3).offset(2), df.offset(9))
    yield df.limit(3).orderBy(F.desc("n")).limit(2)
    yield df.limit(3).filter("n > 10")
    yield df.limit(2).union(df.offset(4))
    yield lambda: df.limit(-1)
    yield lambda: df.offset(-1)


def case_wide_pivots(spark, tmp):
    df = spark.range(500).select((F.col("id") % 2).alias("k"), (F.col("id") % 125).alias("p"), "id")
    yield [list(row) for row in df.groupBy("k").pivot("p").sum("id").orderBy("k").collect()]


def case_pivots_leave_values_out(spark, tmp):
    df = spark.createDataFrame([(1, "n", "7"), (1, "s", "x"), (2, "s", "y")], "k int, kind string, text string")
    pivoted, number = df.groupBy("k").pivot("kind", ["n", "none"]), F.col("text").cast("int")
    yield lambda: pivoted.agg(F.sum(number))
    yield lambda: pivoted.agg(F.sum(number), F.max("text"), F.count("k"), F.collect_set("text"))
    yield lambda: pivoted.agg(F.first(F.struct("k", "text")), F.approx_count_distinct("text"))
    yield lambda: df.groupBy("kind").pivot("kind").count()
    yield lambda: df.withColumn("one", F.lit(1)).groupBy("k").pivot("one").agg(F.count("k"), F.bool_or(df.k > 1))
