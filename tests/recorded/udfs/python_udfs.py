"""Row-by-row UDFs: their two sets of result rules, their place in a query, and broadcast variables."""

import math
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

from pyspark import SparkConf, SparkContext
from pyspark.broadcast import Broadcast
from pyspark.sql import Row, SparkSession, Window
from pyspark.sql import functions as F


def numbers(spark):
    return spark.createDataFrame([("a", 4), ("a", 5), ("b", 0), (None, None)], "k string, n int")


def returning(spark, arrow, *results):
    columns = [F.udf(lambda _, value=value: value, declared, useArrow=arrow)("id") for declared, value in results]
    return spark.range(1).select(columns)


def case_result_rules(spark, tmp):
    for arrow in (True, False):
        yield returning(
            spark,
            arrow,
            *[("string", value) for value in (True, 7, 1e7, math.nan, [1, "a", None], Decimal("1.50"))],
            *[("int", value) for value in (2.7, Decimal("2.7"), "12")],
            *[("double", value) for value in (3, True, math.nan, -math.inf)],
            *[("boolean", 2), ("decimal(5,2)", Decimal("0.625")), ("date", datetime(2024, 1, 2, 3))],
            *[("array<int>", (1, None)), ("array<double>", [math.nan]), ("map<string,int>", {"a": 1})],
            *[("a int, b string", value) for value in (Row(b=1, a=2), {"b": "x"}, None)],
            *[("timestamp", datetime(2024, 1, 2, 3, tzinfo=UTC)), ("interval day to second", timedelta(1, 2))],
            *[("binary", bytearray(b"a")), ("void", None)],
        )
        yield returning(spark, arrow, ("int", 2**31))
        yield returning(spark, arrow, ("decimal(5,2)", 1))
        yield returning(spark, arrow, ("decimal(5,2)", Decimal("12345.6")))
        yield returning(spark, arrow, ("timestamp", date(2024, 1, 2)))
        yield returning(spark, arrow, ("a int, b int", (1, 2, 3)))


def case_arguments(spark, tmp):
    frame = spark.sql(
        """SELECT double('nan') nan, float(0.1) f, 1.50 d, date'2024-01-02' day, timestamp'2024-01-02 03:04:05.6' t,
        timestamp_ntz'2024-01-02 03:04:05' ntz, interval 1 day span, x'00' raw, null nothing,
        array(named_struct('a', 1, 'b', array(timestamp'2020-01-01')), null) nested, map('k', array(1.5D)) m"""
    )
    for zone in ("UTC", "Asia/Tokyo"):
        spark.conf.set("spark.sql.session.timeZone", zone)
        for arrow in (True, False):
            same = [F.udf(lambda v: v, f.dataType, useArrow=arrow)(f.name) for f in frame.schema]
            yield frame.select(*[F.udf(repr, useArrow=arrow)(name) for name in frame.columns], *same)


def case_ways_to_call(spark, tmp):
    frame = numbers(spark)
    pair = F.udf(lambda a, b="-": f"{a}{b}")
    spark.udf.register("pair", pair)
    spark.udf.register("seven", lambda: 7, "int")
    yield lambda: frame.select(F.udf(lambda: 7, "int")(), pair(b="k", a="n"), pair("n", b=F.lit(1)))
    yield lambda: frame.selectExpr("seven()", "pair(n)", "pair(seven(), k)")
    yield lambda: frame.selectExpr("pair(b => k, a => n)")
    yield lambda: frame.select(F.call_udf("pair", F.col("k")))
    yield lambda: frame.select(pair("k", "k", "k"))
    yield lambda: spark.udf.register("pair", pair, "int")
    yield lambda: F.udf(3)
    yield lambda: frame.select(F.transform(F.array("n"), lambda n: pair(n)))


def case_attributes(spark, tmp):
    def twice(n):
        """Double it."""
        return n * 2

    made, named = F.udf(twice, "array<int>"), spark.udf.register("doubled", twice, "int")
    yield [made.func is twice, made.func(2), repr(made.returnType), made.__name__, made.__doc__, made.deterministic]
    yield [named.func(2), repr(named.returnType), named.__name__, made.evalType, named.evalType]
    changed = made.asNondeterministic()
    yield [changed.deterministic, spark.udf.register("other", changed).deterministic]


def case_capture(spark, tmp):
    seen = [1]

    def total(n):
        return sum(seen)

    first = F.udf(total, "int")
    seen.append(10)
    registered = spark.udf.register("total", total, "int")
    seen.append(100)
    early = first("id")
    spark.udf.register("again", first)
    seen.append(1000)
    yield spark.range(1).select(
        early, first("id"), registered("id"), F.expr("total(id)"), F.expr("again(id)"), first.asNondeterministic()("id")
    )


def case_nondeterministic(spark, tmp):
    def draw():
        import uuid

        return uuid.uuid4().hex

    drawn = F.udf(draw).asNondeterministic()
    spark.udf.register("draw", drawn)
    frame, column = spark.range(3), drawn()
    yield lambda: frame.selectExpr("draw() = draw() AS same")
    yield lambda: frame.select((drawn() == drawn()).alias("two"), (column == column).alias("one"))
    yield lambda: frame.select(drawn().alias("a")).select(F.col("a") == F.col("a"))
    yield lambda: frame.select(column.alias("a"), column.alias("b")).select(F.col("a") == F.col("b"))
    yield lambda: frame.groupBy(drawn().alias("a")).count().select("count")
    yield (
        lambda: (
            frame.withColumn("a", drawn()).withColumn("b", column).withColumn("c", column).selectExpr("a = b", "b = c")
        )
    )


def case_places(spark, tmp):
    frame = numbers(spark)
    odd, plus = F.udf(lambda n: (n or 0) % 2, "int"), F.udf(lambda a, b: (a or 0) + (b or 0), "int")
    other = spark.createDataFrame([(0,), (1,), (5,)], "m int")
    yield frame.groupBy(odd("n")).agg(F.sum(odd("n")), odd(F.max("n")), F.count_distinct(odd("n")))
    yield frame.rollup(odd("n").alias("odd")).count()
    yield frame.select("n", F.sum(odd("n")).over(Window.partitionBy(odd("n")).orderBy(plus("n", "n"))))
    yield frame.select(odd(F.row_number().over(Window.orderBy("n"))).alias("odd"), "n")
    yield frame.select(F.explode(F.udf(lambda n: [n, n], "array<int>")("n")))
    for how in ("inner", "left", "full", "semi", "anti"):
        yield frame.join(other, odd("n") == odd("m"), how)
    yield frame.join(other, plus("n", "m") == 5)
    yield [row.n for row in frame.orderBy(odd("n").desc(), "n").collect()]


def case_filters_run_first(spark, tmp):
    frame, share = numbers(spark), F.udf(lambda n: 100 // n, "int")
    shares, positive = frame.withColumn("s", share("n")), F.col("n") > 0
    keys = spark.createDataFrame([(4,), (0,), (None,)], "n int")
    yield shares.join(frame.select("k").distinct(), "k").filter(positive)
    yield shares.join(frame.select("k").distinct(), "k", "left").filter(positive)
    yield shares.union(shares).filter(positive)
    yield shares.orderBy("s").filter(positive)
    yield shares.distinct().filter(positive)
    yield shares.groupBy("n").agg(F.sum("s")).filter(positive)
    yield shares.withColumn("e", F.explode(F.array("s", "s"))).filter(positive)
    yield frame.withColumn("e", F.explode(F.array(share("n")))).filter(positive)
    yield shares.withColumn("w", F.max("s").over(Window.partitionBy("n"))).filter(positive)
    yield shares.filter(F.col("s") > 0).filter(positive)
    yield shares.join(keys.filter(positive), "n")
    yield shares.join(keys, "n").filter(positive)
    yield shares.join(keys.filter(positive), "n", "semi")
    yield keys.filter(positive).join(shares, "n", "left")
    yield frame.join(keys.toDF("m"), (share("n") > F.col("m")) & positive)
    yield shares.filter(F.col("n").cast("string").cast("int") > 0).filter(F.col("s") > 0)
    yield shares.join(frame.select("k").distinct(), "k").filter(F.col("n") + 1 > 1)
    yield frame.join(keys.filter(positive), "n").join(keys.toDF("m"), share("n") == F.col("m") + 21)
    yield frame.select(F.when(positive, share("n")))


def case_null_keys_never_arrive(spark, tmp):
    frame, upper = numbers(spark), F.udf(lambda k: k.upper())
    loud, keys = frame.withColumn("u", upper("k")), spark.createDataFrame([("a",), (None,)], "k string")
    yield loud.join(keys, "k")
    yield loud.union(loud).join(keys, "k")
    yield loud.distinct().join(keys, "k")
    yield loud.orderBy("u").join(keys, "k")
    yield loud.groupBy("k").agg(F.max("u")).join(keys, "k")
    yield loud.withColumn("e", F.explode(F.array("u"))).join(keys, "k")
    yield frame.distinct().withColumn("u", upper("k")).join(keys, "k")
    yield frame.join(keys, (frame.k == keys.k) & (upper(frame.k) == upper(keys.k)))
    yield keys.join(loud, "k", "left")
    yield frame.join(keys, (frame.k == keys.k) & (upper(frame.k) == "A"))
    yield loud.join(keys, "k", "left")


def case_broadcast(spark, tmp):
    rates = {"a": 2}
    shared = spark.sparkContext.broadcast(rates)
    rates["a"] = 3
    rated = numbers(spark).select(F.udf(lambda k: shared.value.get(k), "int")("k"))
    yield rated
    shared.unpersist()
    yield rated
    yield [shared.value, isinstance(shared, Broadcast)]


def case_context(spark, tmp):
    context = spark.sparkContext
    context.setLogLevel("OFF")
    yield [context.version, isinstance(context, SparkContext), isinstance(context.getConf(), SparkConf)]
    yield SparkSession(context).range(1)
    conf = SparkConf(loadDefaults=False).setAppName("x").setMaster("local").setAll([("a", "1")]).set("b", 2)
    yield [sorted(conf.setIfMissing("a", "2").getAll()), conf.get("c"), conf.get("c", "d"), conf.contains("a")]
