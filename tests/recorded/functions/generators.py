from pyspark.sql import functions as F


def baskets(spark):
    rows = [(1, [1, None], {"a": 1, "b": None}, [(1, "x"), None]), (2, [], {}, []), (3, None, None, None)]
    return spark.createDataFrame(rows, "id int, xs array<int>, m map<string,int>, ps array<struct<n:int,s:string>>")


def case_explode(spark, tmp):
    frame = baskets(spark)
    for generator in (F.explode, F.explode_outer, F.posexplode, F.posexplode_outer):
        for collection in ("xs", "m", F.array(F.lit(1), F.lit(2)), F.create_map(F.lit("k"), F.lit(1))):
            yield frame.select("id", generator(collection))


def case_inline(spark, tmp):
    frame = baskets(spark)
    for generator in (F.inline, F.inline_outer):
        yield frame.select("id", generator("ps"))
        yield frame.select(generator(F.array(F.struct("id", F.lit(1).alias("one")))))


def case_names(spark, tmp):
    frame = baskets(spark)
    yield frame.select(F.posexplode("m").alias("at", "k", "v"), "id")
    yield frame.select("id", "ps").withColumn("p", F.explode("ps")).select("id", "p.s")
    yield frame.select(F.explode("xs").alias("x"), F.explode("ps.s").alias("s"))


def case_wrong_arguments(spark, tmp):
    frame = baskets(spark)
    yield lambda: frame.select(F.explode("id"))
    yield lambda: frame.select(F.inline("xs"))
    yield lambda: frame.select(F.inline("m"))
    yield lambda: frame.select(F.explode("m").alias("one"))
