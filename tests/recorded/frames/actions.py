import datetime as dt
from decimal import Decimal

from pyspark.sql import functions as F


def mixed(spark):
    rows = [
        (1, "a text of well over twenty characters", 1e7, Decimal("1.50"), dt.date(2024, 1, 2), [1, None], (1, "x")),
        (None, "日本\tb", None, None, None, None, None),
    ]
    return spark.createDataFrame(
        rows, "i int, s string, x double, d decimal(4,2), day date, l array<int>, t struct<n:int,w:string>"
    )


def case_show(spark, tmp):
    df = mixed(spark)
    options = [{}, {"n": 1}, {"n": 0}, {"n": -1}, {"truncate": False}, {"truncate": 3}]
    options += [{"vertical": True}, {"n": 1, "vertical": True}, {"n": True}, {"truncate": "x"}, {"vertical": 1}]
    for chosen in options:
        yield lambda chosen=chosen: df.show(**chosen)
    yield from (df.limit(0).show, lambda: df.limit(0).show(vertical=True), lambda: df.show(False))
    yield df.select("i", "i", F.lit(None)).show


def case_show_with_a_width_in_text(spark, tmp):
    yield lambda: mixed(spark).show(truncate="5")


def case_schemas(spark, tmp):
    df = mixed(spark)
    yield from (df.printSchema, lambda: df.printSchema(1), repr(df), str(df.schema), df.dtypes, df.columns)
    yield repr(df.toDF("a b", "c.d", "e", "f", "g", "h", "i"))
    yield repr(df.groupBy("i"))[:11]
    yield from ("i" in dir(df), hasattr(df, "nope"), df.isStreaming, df.sparkSession is spark)
    yield lambda: df[9]
    yield lambda: df.select(df[-1])
    yield lambda: df[1.5]
    yield lambda: df[["i", "x"]][df.i > 0]


def case_rows(spark, tmp):
    df = spark.range(5).orderBy(F.desc("id"))
    empty = df.filter("id > 9")
    for frame in (df, empty):
        yield from (frame.head(), frame.head(1), frame.head(0), frame.first(), frame.take(9), frame.tail(2))
        yield from (frame.tail(0), frame.count(), frame.isEmpty())
    yield repr(df.select("id", "id", F.struct("id")).first())
    yield lambda: df.take(-1)
    yield lambda: df.tail(-1)
    yield spark.range(3).select(F.lit(1) / (F.col("id") - 1)).count()


def case_pandas_and_arrow(spark, tmp):
    df = mixed(spark)
    for frame in (df, df.limit(0), df.filter("i = 1"), df.select("i", "i")):
        local = frame.toPandas()
        yield [list(local.columns), list(map(str, local.dtypes)), local.shape, repr(local.values.tolist())]
        yield lambda frame=frame: [str(frame.toArrow().schema), frame.toArrow().num_rows]


def case_pandas_and_arrow_of_no_columns(spark, tmp):
    bare = mixed(spark).select()
    yield from (bare.toPandas().shape, bare.toArrow().shape)


def case_ranges(spark, tmp):
    yield from (spark.range(0), spark.range(5, 0, -2), spark.range(2, 4, numPartitions=3), spark.range(3, step=2))
    yield lambda: spark.range(0, 3, 0)
    yield lambda: spark.range(2.0)


def case_settings(spark, tmp):
    conf = spark.conf
    conf.set("my.flag", True)
    conf.set("my.number", 3)
    yield [conf.get("my.flag"), conf.get("my.number"), conf.get("my.other", "x"), conf.get("my.other", None)]
    yield [conf.get("spark.sql.ansi.enabled"), conf.get("spark.sql.ansi.enabled", "false"), conf.getAll["my.flag"]]
    conf.unset("my.flag")
    yield lambda: conf.get("my.flag")
    yield lambda: conf.get("my.flag", 3)
    yield lambda: conf.set("spark.sql.ansi.enabled", "perhaps")
    yield lambda: conf.set("spark.sql.session.timeZone", "Nowhere/Land")
    conf.set("spark.sql.ansi.enabled", False)
    yield spark.range(1).select(F.lit("x").cast("int"))


def case_settings_of_a_new_session(spark, tmp):
    spark.conf.set("my.number", 3)
    yield spark.newSession().conf.get("my.number", "unset")


def case_short_zone_names(spark, tmp):
    def shown(zone):
        spark.conf.set("spark.sql.session.timeZone", zone)
        spark.range(1).select(F.timestamp_seconds(F.lit(1_720_000_000)).alias("t")).show()

    for zone in ("PST", "EST", "IST", "CET"):
        yield lambda zone=zone: shown(zone)


def case_views(spark, tmp):
    spark.range(2).createTempView("Numbers")
    before = spark.table("NUMBERS")
    yield lambda: spark.range(1).createTempView("numbers")
    spark.range(3).createOrReplaceTempView("numbers")
    yield from (before, spark.table("`numbers`"), spark.catalog.tableExists("Numbers"))
    yield [spark.catalog.dropTempView("numbers"), spark.catalog.dropTempView("numbers")]
    yield lambda: spark.table("numbers")
    spark.range(1).createTempView("`odd name`")
    yield lambda: spark.sql("select * from `odd name`")
    for name in ("a.b", "a b", "a-b"):
        yield lambda name=name: spark.range(1).createTempView(name)
