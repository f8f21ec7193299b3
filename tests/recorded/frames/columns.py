from pyspark.sql import Window
from pyspark.sql import functions as F

from tests.support.failures import fails


def items(spark):
    return spark.createDataFrame([(1, 30, "x"), (2, 20, "y"), (3, None, "x"), (4, 10, None)], "a int, b int, c string")


def nested(spark):
    rows = [(1, (2, ("p",)), [(5, 6)], {"k": 7}), (2, None, [], None)]
    schema = "id int, s struct<x:int,In:struct<y:string>>, l array<struct<u:int,v:int>>, m map<string,int>"
    return spark.createDataFrame(rows, schema)


def case_a_frames_column_after_other_steps(spark, tmp):
    df = items(spark)
    later = [
        *(df.withColumn("d", df.a + 1), df.withColumn("a", df.a + 1), df.select("b", "a"), df.select("A")),
        *(df.select(df.a.alias("a")), df.select(df.a.cast("int")), df.union(df), df.distinct(), df.alias("t")),
        *(df.withColumnRenamed("a", "z"), df.withColumnRenamed("b", "z"), df.toDF("a", "b", "c"), df.drop("a")),
        *(df.groupBy("a").count(), df.rollup("a").count(), df.dropDuplicates(["a"]), df.intersect(df)),
        *(df.unionByName(df), df.selectExpr("a"), df.selectExpr("*"), df.fillna(0), df.subtract(df.limit(0))),
    ]
    for frame in later:
        yield lambda frame=frame: frame.select(df["a"])
        yield lambda frame=frame: frame.filter(df["a"] > 2)


def case_a_column_of_another_frame(spark, tmp):
    df, other = items(spark), items(spark)
    yield lambda: df.select(other.a)
    yield lambda: df.select("b").withColumn("z", other.a)
    yield lambda: df.orderBy(other.a)
    yield lambda: df.drop(other.a)
    yield lambda: df.select(other["*"])
    yield lambda: df.withColumn("z", F.lit(1)).select(df["*"])


def case_dropped_columns(spark, tmp):
    """[ordered]"""
    df = items(spark)
    df.select("a").createOrReplaceTempView("narrow")
    narrow = [
        *(df.select("a"), df.drop("b").drop("c"), df.select("a").orderBy("a").limit(3), df.select("a").alias("t")),
        *(df.select("a", F.row_number().over(Window.orderBy("a")).alias("n")), df.select("a").distinct()),
        *(df.select("a", F.explode(F.array("a", "a"))), spark.table("narrow"), df.select("a").repartition(2)),
        *(df.select("a").union(df.select("a")), df.withColumnRenamed("b", "z"), df.toDF("a", "y", "z")),
        *(df.dropDuplicates(["a"]).select("a"), df.select("a").dropDuplicates(["a"]), df.groupBy("a").count()),
        *(df.select("a").crossJoin(spark.range(1)), df.alias("t").select("a"), df.select("a").hint("broadcast")),
        *(df.select("a").orderBy("a").offset(1), df.select("a").dropna(), spark.sql("select a from {df}", df=df)),
    ]
    for frame in narrow:
        yield lambda frame=frame: frame.filter(F.col("b") > 15).orderBy("a")
        yield lambda frame=frame: frame.orderBy(df.b)


def case_dropped_columns_mixed_with_new_ones(spark, tmp):
    """[ordered]"""
    df = items(spark)
    yield df.withColumn("b", -df.b).filter(df.b > 15).orderBy("b")
    yield df.select((df.a * 2).alias("z")).filter("z > 2 and b > 5").filter("c = 'y'")
    yield df.alias("t").select("a").filter("t.b > 5").orderBy("t.b")
    yield df.select(df.b.alias("a")).orderBy(df.a.desc())
    yield lambda: df.select("a").filter("b > 5").select("b")
    yield lambda: df.select("a").repartition("b").orderBy("a")
    yield lambda: df.select("a").sortWithinPartitions("b").count()


def case_duplicate_names(spark, tmp):
    df = items(spark)
    same, differing = df.select("a", "a", "b"), df.select("a", df.b.alias("A"), "c")
    for frame in (same, differing):
        yield frame
        yield lambda frame=frame: frame.select("a")
        yield lambda frame=frame: frame.select(frame["a"])
        yield lambda frame=frame: frame.select(frame[1])
        yield lambda frame=frame: frame.drop("a")
        yield lambda frame=frame: frame.drop(F.col("a"))
        yield lambda frame=frame: frame.withColumn("a", F.lit(0))
        yield lambda frame=frame: frame.withColumnRenamed("a", "z")
        yield lambda frame=frame: frame.withColumnRenamed("a", "z").select("z")
        yield lambda frame=frame: frame.dropDuplicates(["a"])
        yield lambda frame=frame: frame.toDF("x", "y", "z").distinct()
        yield lambda frame=frame: frame.union(df.select("b", "a", frame.columns[2])).select(frame[1])
    named = (df.a + 1).alias("n")
    yield lambda: df.select(named, named).select("n")


def case_generated_names(spark, tmp):
    df, a = items(spark), F.col("a")
    yield df.select(a + 1, 1 - a, -a, a != 1, ~(a > 1), a.isNull(), a.isin(1, 2), a.between(1, 2), a**2, a % 2, a / 2)
    yield df.select(a.cast("string"), (a + 1).cast("long"), a.cast("long") + 1, a.cast("long").cast("string"))
    yield df.select(a.alias("z") + 1, a.alias("z").cast("long"), a.alias("y").alias("z"), F.abs(a.alias("z")))
    yield df.select(F.when(a > 1, "x"), F.when(a > 1, 1).when(a > 0, 2.5).otherwise(None), a.eqNullSafe(None))
    yield df.select(
        F.lit(None), F.lit("s"), F.lit(1.5), F.lit(True), F.lit([1, 2]), F.lit(2**40), F.lit(1).cast("long")
    )
    yield df.select(df.c.like("x%"), df.c.rlike("x"), df.c.ilike("X"), df.c.contains("x"), df.c.startswith("x"))
    yield df.select(df.c.substr(1, 2), df.c[1:2], df.c.isNotNull(), a.isNaN(), a.bitwiseAND(1), a.try_cast("long"))
    yield df.select(F.col("A") + 1, df["A"] + 1, True & (a > 1), (a > 1) | (a < 0), a.isin([]), F.expr("A + 1"))
    yield df.alias("t").select(F.col("t.a") + 1, "T.b", F.col("t.a").cast("long"), F.expr("cast(t.a as long)"))
    yield df.select(F.struct(a, a + 1, a.alias("z"), a.cast("long"), F.col("B")), F.struct("*"), F.array(a.alias("z")))
    yield [repr(c) for c in (a, df.a, a + 1, a.alias("z"), a.desc(), a.cast("int"), F.lit("x"), a > 1, a["k"], ~a)]


def case_letter_case(spark, tmp):
    df = spark.createDataFrame([(1, 2)], "Qty int, `Été` int")
    yield df.select("qty", "ÉTÉ", df["QTY"], F.expr("qTy"))
    yield df.withColumn("QTY", F.col("qty") + 1)
    yield df.withColumnRenamed("qty", "n").drop("été")
    yield df.groupBy("qty").agg(F.max("QTY"))
    yield df.groupBy("qty").max("QTY")
    yield df.select("qty").select(df.Qty)
    yield df.filter("qty > 0").orderBy("QTY")
    yield lambda: df.qty
    yield lambda: df.withColumns({"x": F.lit(1), "X": F.lit(2)})


def case_dots_and_backticks(spark, tmp):
    df = spark.createDataFrame([(1, 2, 3, 4)], ["a.b", "c d", "e`f", "1"])
    yield df.select("`a.b`", "c d", "`c d`", "`e``f`", "1", df["`a.b`"], df["c d"])
    yield df.select(F.col("`a.b`") + 1, F.col("c d") + 1, F.col("`e``f`") + 1, F.col("1") + 1)
    yield df.agg(F.sum("`a.b`"), F.sum("c d"))
    yield df.groupBy("`a.b`").sum("c d", "`a.b`")
    yield df.withColumn("a.b", F.lit(0)).withColumn("`x`", F.lit(0))
    yield df.withColumnRenamed("a.b", "x").drop("e`f")
    yield df.drop("`a.b`", "`c d`")
    yield df.drop(F.col("`a.b`")).dropDuplicates(["c d"])
    for name in ("a.b", "e`f", "`a.b", "a.", ""):
        yield lambda name=name: df.select(name)
    df = df.drop("e`f")  # Spark trips over this name while it words an error
    yield lambda: df["a.b"]
    yield lambda: df.select(getattr(df, "a.b"))
    yield lambda: df.join(df, "a.b")
    yield lambda: df.join(df, "`a.b`")


def case_struct_fields(spark, tmp):
    df = nested(spark)
    yield df.select("s.x", "S.X", "s.in.y", df.s.x, df["s.x"], df.s["In"]["y"], F.col("s").getField("X"))
    yield df.select("l.u", df.l.u, "m.k", df.m.k, df.m["k"], df["m.k"], F.col("s.x") + 1, df["s.x"] + 1, df.s.x + 1)
    yield df.select(F.col("s.x").cast("long"), df.s.x.cast("long"), df["s.x"].cast("long"), F.expr("s.x"))
    yield df.select("s.*", "s.In.*")
    yield df.alias("t").select("t.s.x", "t.s.*", "t.*")
    yield df.select(F.struct("s.x", df.s.x, df["s.In"], "m.k"), F.struct("s.*"))
    yield df.groupBy("s.x").agg(F.max("s.In.y"), F.max(df.s.x))
    yield df.groupBy(df.s.x).count()
    yield lambda: df.groupBy("id").sum("s.x")
    yield df.select("id").filter("s.x = 2")
    yield df.drop("s.x", F.col("s.x")).withColumn("s.x", F.lit(1))
    for name in ("s.nope", "id.x", "id.*", "nope.*", "l.*"):
        yield lambda name=name: df.select(name)
    yield lambda: df.select(df["s.*"])
    yield lambda: df.select(df.s[0])


def case_new_columns_that_read_each_other(spark, tmp):
    df = items(spark)
    yield lambda: df.select((df.a + 1).alias("n"), F.col("n") * 2)
    yield lambda: df.withColumns({"n": df.a + 1, "m": F.col("n") * 2})
    yield df.withColumns({"a": F.col("b"), "b": F.col("a")})
    yield df.withColumnsRenamed({"a": "z", "z": "y"})
    yield df.withColumns({})
    yield lambda: df.withColumn("n", F.col("*"))
    yield lambda: df.withColumn("n", F.explode(F.create_map("a", "b")))
    yield lambda: df.withColumn("n", F.sum("a"))
    yield lambda: df.select("a").withColumn("a", F.sum("a"))
    yield fails(lambda: df.withColumn("n", df.a.desc()).collect(), "Cannot generate code", "belong in a sort")


def case_metadata(spark, tmp):
    df = items(spark).select(F.col("a").alias("a", metadata={"unit": "kg"}), "b")
    later = (
        *(df.select("a"), df.select(df.a.alias("z")), df.withColumn("z", df.a), df.withColumnRenamed("a", "z")),
        *(df.select(df.a.cast("long")), df.toDF("x", "y"), df.groupBy("a").count(), df.union(df), df.fillna(1)),
    )
    for frame in later:
        yield [field.metadata.get("unit") for field in frame.schema]


def case_windows_in_steps(spark, tmp):
    df, by_c = items(spark), Window.partitionBy("c").orderBy("a")
    yield df.withColumn("b", F.sum("b").over(by_c)).withColumn("n", F.rank().over(by_c) + F.count("*").over(by_c))
    yield df.select(F.sum("a").over(by_c.rowsBetween(-1, 1)), F.max("a").over(Window.partitionBy()))
    yield df.select(F.sum("a").over(by_c.rangeBetween(-1, 0)), F.lag("a").over(Window.orderBy(df.a.desc())))
    yield df.groupBy("c").agg(F.sum(F.sum("a")).over(Window.orderBy("c")), F.rank().over(Window.orderBy(F.sum("b"))))
    yield lambda: df.select(F.sum(F.rank().over(by_c)).over(by_c).alias("n"))
    yield lambda: df.select(F.sum("a").alias("n").over(by_c))
    yield lambda: df.select((F.sum("a") + 1).over(by_c))
    yield lambda: df.select(F.sum("a").over(by_c.rowsBetween(-(2**40), 0)))
    yield lambda: df.select(F.sum("a").over(Window.orderBy("c").rangeBetween(-1, 0)))
    yield lambda: df.select(F.sum("a").over(by_c.rowsBetween(1, -1)))
    yield lambda: df.select(F.rank().over(Window.partitionBy("c")))
    yield lambda: df.select(F.rank().over(by_c.rowsBetween(-1, 0)))
    yield lambda: df.select(F.lag("a").over(by_c.rowsBetween(-3, 0)))
    yield lambda: df.filter(F.rank().over(by_c) == 1)
    yield lambda: df.orderBy(F.rank().over(by_c))
    yield lambda: df.groupBy(F.rank().over(by_c)).count()
    yield lambda: df.agg(F.max(F.rank().over(by_c)))


def case_membership_in_a_frame(spark, tmp):
    df = items(spark)
    yield df.filter(df.a.isin(spark.range(3)))
    yield df.filter(~df.a.isin(df.select(F.col("b") / 10).filter("b > 0")))
    yield df.filter(F.struct("a", "c").isin(spark.range(4).select("id", F.lit("x"))))


def case_no_columns(spark, tmp):
    bare = items(spark).select()
    yield from (bare, bare.count(), bare.distinct(), bare.limit(2), bare.union(bare), bare.withColumn("n", F.lit(1)))
    yield from (bare.crossJoin(bare).count(), bare.groupBy().count(), bare.filter("a > 2"), bare.select("*"))
    yield from (bare.show, bare.printSchema, repr(bare), bare.limit(0).distinct(), bare.dropna())
    yield lambda: bare.intersect(bare)
    yield lambda: bare.exceptAll(bare.limit(1))
    yield lambda: items(spark).dropDuplicates([]).count()
    yield lambda: bare.select("a")


def case_filling_nulls(spark, tmp):
    rows = [(None, None, None, None, None, None), (1, float("nan"), "s", True, 2.5, None)]
    df = spark.createDataFrame(rows, "i int, d double, s string, b boolean, f float, `x.y` decimal(4,1)")
    for value in (7, 1.9, "none", False, {"i": 1.9, "S": 3, "d": "4"}, {"`x.y`": 2}, {"nope": 1}, {}, None, [1]):
        yield lambda value=value: df.fillna(value)
    for subset in ("i", ["D", "s"], ("i",), [], ["nope"], ["`x.y`"], 3):
        yield lambda subset=subset: df.na.fill(0, subset)
    yield lambda: df.fillna({"i": "text"})
    yield lambda: df.fillna({"b": 1, "s": True})
    yield lambda: df.fillna(2**40)
    yield fails(lambda: df.fillna({"i": None}).collect(), "NullPointerException", "not NoneType")
    yield lambda: df.select("i", F.lit(None).cast("date").alias("day")).fillna({"day": "2024-01-02"})
    yield lambda: df.select("i", (df.i + 1).alias("i")).fillna(0)
    yield lambda: df.select("i", (df.i + 1).alias("i")).fillna(0, "i")
    yield lambda: nested(spark).fillna(0, "s.x")
    yield lambda: nested(spark).fillna({"s.x": 0})
    yield lambda: df.alias("t").fillna(0, "t.i").select("t.d")


def case_dropping_nulls(spark, tmp):
    rows = [(None, None, None), (1, float("nan"), "s"), (1, 2.0, "s"), (None, 2.0, None)]
    df = spark.createDataFrame(rows, "i int, d double, s string")
    yield from (df.dropna(), df.na.drop("all"), df.dropna(thresh=2), df.dropna("all", 0), df.dropna(subset="D"))
    yield from (df.dropna("all", subset=["i", "s"]), df.dropna(subset=[]), df.dropna("all", subset=[]))
    yield nested(spark).dropna(subset=["s.x"])
    yield lambda: df.dropna("some")
    yield lambda: df.dropna(subset=["nope"])


def case_replacing_values(spark, tmp):
    rows = [(1, float("nan"), "a", True), (2, 1.0, "b", False), (None, None, None, None)]
    df = spark.createDataFrame(rows, "i int, d double, s string, b boolean")
    calls = [
        *((1, 9), (1, 2.7), (1.5, 9), ("a", "z"), ("a", None), (True, False), ([1, 2], [2, 1]), ([1, 2], 0)),
        *(({"a": "b", "b": None},), (float("nan"), 0), (1, 9, "d"), (1, 9, ["I", "s"]), (1, 9, ["nope"]), ({},)),
        *((1,), (1, "a"), ([1, 2], [1]), ({1: 2, "a": "b"},), (None, 1), ([], [])),
    ]
    for args in calls:
        yield lambda args=args: df.replace(*args)
    yield spark.range(3).na.replace(1, 5)
    yield lambda: nested(spark).replace(2, 3, "s.x")
