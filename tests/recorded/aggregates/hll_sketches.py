from pyspark.sql import functions as F


def described(sketch):
    return F.hll_sketch_estimate(sketch), F.md5(sketch)


def numbers(spark, count):
    return spark.range(count, numPartitions=1).withColumn("k", F.col("id") % 3)


def case_sketches(spark, tmp):
    text = F.when(F.col("id") > 1, F.concat(F.lit("é"), "id")).when(F.col("id") == 1, "")
    for count in (0, 5, 200, 5000):
        sketches = [F.hll_sketch_agg("id"), F.hll_sketch_agg((-F.col("id")).cast("int"), 6), F.hll_sketch_agg(text, 9)]
        yield numbers(spark, count).agg(*(part for sketch in sketches for part in described(sketch)))


def case_unions(spark, tmp):
    for count in (0, 9, 3000):
        both = numbers(spark, count).agg(
            F.hll_sketch_agg("id").alias("a"), F.hll_sketch_agg(-F.col("id"), 10).alias("b")
        )
        yield both.select(*described(F.hll_union("a", "b", True)), *described(F.hll_union("a", "a")))
        yield both.select(F.hll_sketch_estimate(F.hll_union("b", "a", True)))
        parts = numbers(spark, count).groupBy("k").agg(F.hll_sketch_agg("id").alias("part")).sort("k")
        yield parts.agg(F.hll_sketch_estimate(F.hll_union_agg("part")))
    yield both.select(F.hll_union("a", "b"))
    yield both.select(F.explode(F.array("a", "b"))).agg(F.hll_union_agg("col"))
    yield both.select(F.hll_union("a", F.lit(None).cast("binary")), F.hll_sketch_estimate(F.lit(None).cast("binary")))


def case_bad_input(spark, tmp):
    frame = numbers(spark, 3)
    yield lambda: frame.agg(F.hll_sketch_agg("id", 3))
    yield lambda: frame.agg(F.hll_sketch_agg(F.col("id") / 2))
    yield lambda: frame.select(F.hll_sketch_estimate(F.lit(b"no sketch")))
