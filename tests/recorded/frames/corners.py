"""Corners of frames and functions where a near answer is easy to give."""

import datetime as dt
from decimal import Decimal

from pyspark.sql import Window
from pyspark.sql import functions as F
from pyspark.sql import types as T


def texts(spark, *values):
    return spark.createDataFrame([(value,) for value in values], "s string")


def case_metadata_goes_into_structs(spark, tmp):
    frame = spark.createDataFrame(
        [(1, (2, 3), [(4,)])],
        "k int COMMENT 'key', r struct<a: int COMMENT 'in', b: int>, xs array<struct<c: int COMMENT 'deep'>>",
    )
    noted = F.lit(1).alias("n", metadata={"m": 1})
    yield frame.select(F.struct("k", "r.a", "r.b", noted, F.col("k").alias("j"), F.col("k") + 1).alias("v"))
    yield frame.select(F.struct("*").alias("v"), F.struct("r.*").alias("w"), F.struct("xs.c").alias("x"))
    yield frame.selectExpr("named_struct('x', k, 'y', r.a, 'z', CAST(k AS INT)) AS v", "(k, r.a) AS w")
    yield frame.select(F.col("r").withField("z", F.col("k")).alias("v"), F.col("r").dropFields("b").alias("w"))
    yield frame.select(F.col("r").withField("a", F.lit(1)).alias("v"), F.arrays_zip("xs").alias("w"))
    yield frame.groupBy("k").agg(F.collect_list(F.struct("k", "r.a")).alias("v"), F.struct("k").alias("w"))
    yield frame.select(F.array(F.struct("k"), F.struct(F.lit(1).alias("k"))).alias("v"))
    yield frame.select(F.struct("k").alias("v")).union(frame.select(F.struct(F.lit(2).alias("k"))))
    yield frame.select((F.struct("k") == F.struct(F.lit(1).alias("k"))).alias("v"))
    yield frame.select(F.transform("xs", lambda x: F.struct(x.c, "k")).alias("v"))
    for picked in "r.a", "r.*", "xs.c", F.col("r.a").alias("z"), F.inline("xs"), F.struct("k").k, F.col("xs")[0].c:
        yield [field.metadata for field in frame.select(picked).schema]


def case_changes_to_a_schema(spark, tmp):
    frame = spark.createDataFrame([(1, (2,))], "a long, r struct<x: long>")
    yield frame.schema is frame.schema
    frame.schema["a"].nullable = False
    frame.schema["a"].metadata["note"] = [1]
    frame.schema["r"].dataType["x"].name = "y"
    frame.schema.add("b", "string")
    yield spark.createDataFrame([(1, (2,), "x")], frame.schema)
    yield frame.columns, frame.dtypes
    yield frame.select("*")
    yield frame.select("r.x")
    yield frame.collect()
    yield spark.createDataFrame([(1, (2,))], "a long, r struct<x: long>")
    yield frame.printSchema


def case_changes_to_a_schema_that_was_passed(spark, tmp):
    (tmp / "a.json").write_text('{"a": 1, "r": {"x": 2}}')
    inner = T.StructType().add("x", "long", metadata={"tags": ["old"]})
    schema = T.StructType().add("a", "long", metadata={"tags": ["old"]}).add("r", inner)
    note = {"tags": ["old"]}
    local = spark.createDataFrame([(1, (2,))], schema)
    reader = spark.read.schema(schema)
    frames = [
        local.select("*"),
        spark.createDataFrame([], schema).select("*"),
        reader.json(str(tmp / "a.json")),
        local.to(schema),
        local.select(F.col("r").cast(inner), F.from_json(F.lit("{}"), schema).alias("j")),
        local.select(F.udf(lambda a: (a,), inner)("a").alias("v")),
        local.mapInArrow(lambda batches: batches, schema),
        local.select(F.col("a").alias("b", metadata=note)),
        local.withMetadata("a", note),
    ]
    for struct in schema, inner:
        struct[0].metadata["tags"].append("new")
        struct[0].name = "renamed"
        struct.add("more", "string")
    note["tags"].append("new")
    for frame in [*frames, reader.json(str(tmp / "a.json"))]:
        yield frame
        yield frame.schema.json()


def case_pandas_under_a_string_schema(spark, tmp):
    import pandas as pd

    times = pd.to_datetime(["2020-01-01 10:30:00", "2020-07-01 00:00:00.25", None], format="ISO8601")
    for zone in "UTC", "Asia/Tokyo":
        spark.conf.set("spark.sql.session.timeZone", zone)
        for column in times, times.tz_localize("Europe/Paris"), times.date, times - times[0], [1.5, 2.0, None]:
            yield lambda column=column: spark.createDataFrame(pd.DataFrame({"v": column}), "v string")
        mixed = pd.DataFrame({"v": times, "n": [1, 2, 3]})
        for kind in "string", "timestamp", "timestamp_ntz", "date":
            yield lambda kind=kind, mixed=mixed: spark.createDataFrame(mixed, f"v {kind}, n string")


def case_range_frames_by_the_type_of_the_key(spark, tmp):
    frame = spark.createDataFrame([(dt.date(2020, 1, 1), 1), (dt.date(2020, 1, 3), 2)], "day date, n int")
    day, n = F.col("day"), F.col("n")

    def summed(key, start, end):
        return lambda: frame.select(F.sum("n").over(Window.orderBy(key).rangeBetween(start, end)).alias("v"))

    for key in day, day.cast("timestamp"), n.cast("string"), n > 1, n.cast("tinyint"), n.cast("decimal(2,1)"):
        for bounds in (-7, 0), (0, 0), (Window.unboundedPreceding, 1):
            yield summed(key, *bounds)
    for bound in "2", "2L", "2S", "INTERVAL 2 DAYS":
        text = f"sum(n) OVER (ORDER BY day RANGE BETWEEN {bound} PRECEDING AND CURRENT ROW) AS v"
        yield lambda text=text: frame.selectExpr(text)


def case_repeated_keys_in_json(spark, tmp):
    frame = texts(spark, '{"a": 1, "b": 5, "a": 2}', '{"c": 3}', None)
    m = F.from_json("s", "map<string,int>")
    yield frame.select(m["a"].alias("a"), F.size(m).alias("n"), F.try_element_at(m, F.lit("a")).alias("e"))
    yield frame.select(F.map_keys(m), F.map_values(m), F.map_entries(m), F.map_contains_key(m, "a"))
    yield frame.select(m)
    yield frame.select(F.explode(m))
    named = frame.withColumn("m", m)
    yield named
    yield named.filter(named.m.a == 1).select(F.size("m"), F.element_at("m", "b"))
    yield named.select(F.posexplode("m"))
    yield named.agg(F.sum(named.m.a))
    nested = texts(spark, '{"m": [{"a": "2020-01-01", "a": "2021-01-01"}], "x": 1, "x": 2}')
    r = F.from_json("s", "m array<map<string,date>>, x int")
    yield nested.select(F.map_values(r.m[0]).alias("v"), r.x.alias("x"))


def case_digits_of_any_script(spark, tmp):
    frame = texts(spark, "１２.５", "-٣", " १2e१ ", "１２．５", "²", "\U0001d7d9", "１２", "12")
    s = F.col("s")
    yield frame.select("s", *(s.try_cast(kind).alias(kind) for kind in ("decimal(5,1)", "int", "double")))
    yield texts(spark, "１２.５").select(s.cast("decimal(5,1)"))
    yield texts(spark, "１２３４５６").select(s.cast("decimal(5,1)"))
    for kind in "decimal(5,1)", "int", "double":
        yield frame.select("s", F.from_json(F.format_string('{"v": "%s"}', s), f"v {kind}").v.alias("json"))
        yield frame.select("s", F.from_csv(s, f"v {kind}").v.alias("csv"))
        yield frame.select("s", F.from_xml(F.format_string("<r><v>%s</v></r>", s), f"v {kind}").v.alias("xml"))


def case_order_of_aggregates_from_a_dict(spark, tmp):
    names = ["price", "qty", "a", "b", "Aa", "BB", "größe", "😀", *(f"c{n}" for n in range(40))]
    frame = spark.range(1).select("id", *(F.lit(1).alias(name) for name in names))
    for count in 2, 3, 4, 5, 6, 8, 13, 48:
        yield frame.agg(dict.fromkeys(names[:count], "sum")).columns
        yield frame.groupBy("id").agg(dict.fromkeys(names[:count][::-1], "max")).columns
    yield frame.groupBy("id").agg({"*": "count", "qty": "mean", "BB": "min", "Aa": "max"})
    yield frame.groupBy("id").pivot("a", [1]).agg({"qty": "sum", "price": "max", "b": "min"})


def case_left_lateral_table_function(spark, tmp):
    @F.udtf(returnType="x long")
    class Below:
        def eval(self, n):
            yield from ((x,) for x in range(n))

    spark.udtf.register("below", Below)
    frame = spark.range(3)
    frame.createOrReplaceTempView("t")
    rows = Below(F.col("id").outer())
    yield lambda: frame.lateralJoin(rows, how="left")
    yield lambda: frame.lateralJoin(rows.alias("b"), how="left")
    yield lambda: frame.lateralJoin(rows, F.col("x") > 0, "left")
    yield lambda: frame.lateralJoin(rows, F.lit(True), "left")
    yield lambda: frame.lateralJoin(rows.select(F.col("x") + 1), how="left")
    yield lambda: frame.lateralJoin(rows.select("x"), how="left")
    yield lambda: frame.lateralJoin(Below(F.lit(0)), how="left")
    for right in "below(id)", "below(id) b(y)", "below(id) ON true", "below(id) ON x > 0", "(SELECT * FROM below(id))":
        yield lambda right=right: spark.sql(f"SELECT * FROM t LEFT JOIN LATERAL {right}")


def case_decimal_sums_that_overflow(spark, tmp):
    big = Decimal(9 * 10**37)
    rows = [
        (1, big),
        (1, big),
        (2, big),
        (2, Decimal(2 * 10**37)),
        (3, big),
        (3, Decimal(-1)),
        (4, None),
        (5, Decimal(7)),
    ]
    for ansi in "false", "true":
        spark.conf.set("spark.sql.ansi.enabled", ansi)
        frame = spark.createDataFrame(rows, "k int, d decimal(38,0)")
        yield frame.groupBy("k").agg(F.sum("d"))
        yield frame.groupBy("k").agg(F.avg("d"))
        yield frame.groupBy("k").agg(F.try_sum("d"), F.try_avg("d"))
        yield frame.filter("k = 2").agg(F.sum("d"))
        yield frame.filter("k = 1").agg(F.sum_distinct("d"))
        windowed = frame.filter("k > 2") if ansi == "true" else frame
        yield windowed.select("k", F.sum("d").over(Window.partitionBy("k")).alias("v"))
        fine = spark.createDataFrame([(Decimal("0.75"),), (Decimal("0.5"),), (Decimal("1e-38"),)], "d decimal(38,38)")
        yield fine.agg(F.sum("d"))
        yield fine.filter("d < 0.6").agg(F.sum("d"), F.avg("d"))


def case_types_inferred_from_xml(spark, tmp):
    samples = "1.5d NaN -Infinity INF 1,000 +1 007 1e5 .5 5. 0x1p3 0x10 TRUE 99999999999999999999 １２ 2020-01-31 1-2"
    for text in samples.split():
        yield spark.range(1).select(F.schema_of_xml(f"<r><v>{text}</v></r>").alias("v"))
    for xml in (
        "<r><v>1</v><V>a</V></r>",
        "<r><V>1</V><v>2</v></r>",
        "<r><v>2020-01-01</v><v>1</v></r>",
        '<r a="1">x</r>',
    ):
        yield spark.range(1).select(F.schema_of_xml(xml).alias("v"))
