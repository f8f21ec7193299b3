import datetime as dt
from decimal import Decimal

from pyspark.sql import functions as F
from pyspark.sql import types as T


def mixed(spark):
    rows = [
        (1, 1.5, "7", Decimal("1.50"), dt.date(2024, 1, 2), True),
        (2, None, "b`", Decimal("2.25"), None, False),
        (None, 4.5, None, None, dt.date(2024, 1, 1), None),
        (3, 3.0, "9", Decimal("3.00"), dt.date(2024, 1, 3), True),
    ]
    return spark.createDataFrame(rows, "i int, x double, s string, d decimal(4,2), day date, b boolean")


def ids(frame):
    return [row[0] for row in frame.collect()]


def case_seeded_samples(spark, tmp):
    df = spark.range(0, 60, 1, 1)
    yield from (ids(df.sample(0.3, seed)) for seed in (0, 3, -5, 2**40))
    yield ids(df.sample(fraction=0.5, seed=3).filter("id > 30"))
    yield ids(df.filter("id > 30").sample(False, 0.5, 3))
    yield from (ids(df.sample(True, share, 7)) for share in (0.0, 0.3, 2.5))
    yield spark.range(0, 9000, 1, 1).sample(0.5, 1).agg(F.sum("id"))
    yield spark.range(0, 3000, 1, 1).sample(True, 0.5, -1).agg(F.sum("id"))
    yield mixed(spark).sample(0.6, 2)
    yield df.sampleBy(df.id % 3, {0: 0.2, 1: 0.7}, 4)
    yield mixed(spark).sampleBy("s", {"7": 1.0, "9": 1}, 4)
    yield df.sampleBy("id", {}, 4)
    yield from df.select(-df.id).randomSplit([1.0, 2.0, 0.0], 24)
    yield from mixed(spark).withColumn("m", F.create_map(F.lit(1), "i")).randomSplit([0.5, 0.5], 1)


def case_samples_without_a_seed(spark, tmp):
    df = spark.range(4000)
    half = df.sample(0.5)
    yield 1700 < half.count() < 2300, ids(half) == ids(half), df.sample(1.0).count(), df.sample(0.0).count()
    yield sorted(n for part in df.randomSplit([1.0, 3.0]) for n in ids(part)) == list(range(4000))
    for bad in ((), (1,), (True,), (1.5,), (-0.5,), (True, -0.5)):
        yield lambda bad=bad: df.sample(*bad).count()
    yield lambda: df.randomSplit([-1.0, 2.0])
    yield lambda: df.randomSplit([0.0])
    yield lambda: df.sampleBy("id", {1: 1.5})
    yield lambda: df.sampleBy("id", {None: 0.5})


def case_summaries(spark, tmp):
    """[ordered]"""
    df = mixed(spark)
    yield from (df.describe, df.summary, df.limit(0).summary, df.select("day").describe)
    yield lambda: df.describe(["S", "b"])
    yield lambda: df.drop("d").summary("COUNT", "count_distinct", "approx_count_distinct", "33.3%", "100%", "max")
    yield lambda: df.select(df.i.alias("a b")).describe()
    for bad in ("median", "x%", "101%"):
        yield lambda bad=bad: df.summary(bad)
    yield lambda: df.describe("nope")
    spark.conf.set("spark.sql.ansi.enabled", False)
    yield df.describe


def case_statistics(spark, tmp):
    df = mixed(spark)
    for frame in (df, df.limit(1), df.limit(0), df.withColumn("x", F.lit(1))):
        yield lambda frame=frame: frame.stat.corr("i", "x")
        yield lambda frame=frame: frame.stat.cov("i", "x")
    yield lambda: df.corr("i", "s")
    yield lambda: df.corr("i", "x", "spearman")
    yield lambda: df.cov(df.i, "x")
    yield lambda: df.crosstab("b", "s")
    yield lambda: df.stat.crosstab("i", "x")
    yield lambda: df.limit(0).crosstab("i", "x")
    many = spark.range(0, 3000, 1, 1).select((F.col("id") * 7 % 1000).alias("n"))
    for error in (0, 0.001, 0.03, 0.25, 2.0):
        yield many.approxQuantile("n", [0.0, 0.1, 0.5, 0.9, 1.0], error)
    yield lambda: df.na.fill(float("nan"), "x").stat.approxQuantile(("x", "d"), (0.5, 1.0), 0.0)
    yield lambda: df.limit(0).approxQuantile(["i"], [0.5], 0.1)
    yield lambda: df.approxQuantile("s", [0.5], 0.1)
    yield lambda: df.approxQuantile("i", [1.5], 0.1)
    yield lambda: df.approxQuantile("i", [0.5], -1)


def case_frequent_items(spark, tmp):
    def in_order(df):
        return df.select([F.sort_array(name).alias(name) for name in df.columns])

    yield lambda: in_order(mixed(spark).freqItems(["i", "s", "day", "d"]))
    skewed = spark.range(0, 500, 1, 1).select((F.col("id") * F.col("id") % 24).alias("n"), "id")
    yield lambda: in_order(skewed.stat.freqItems(("n", "id"), 0.3))
    yield lambda: skewed.limit(0).freqItems(["n"])
    yield lambda: skewed.freqItems(["n"], 1e-5)
    yield lambda: skewed.freqItems("n")


def case_unpivot(spark, tmp):
    df = mixed(spark)
    yield lambda: df.unpivot("s", ["i", "x"], "name", "value")
    yield lambda: df.select("b", "i", "d").melt(["b"], None, "name", "value")
    yield lambda: df.unpivot([], (df.i + 1, df.i.alias("j"), F.lit(2)), "name", "value")
    yield lambda: df.select("i", "x").unpivot(F.col("i") * 2, None, "name", "value")
    yield lambda: df.select("i", "x").unpivot("*", "*", "name", "value")
    yield lambda: df.select(F.struct("i", "x").alias("t")).unpivot("t.i", "t.x", "name", "value")
    yield lambda: spark.range(2).unpivot([], "id", "name", "value")
    yield lambda: df.unpivot("b", ["i", "s"], "name", "value")
    yield lambda: df.unpivot("b", [], "name", "value")
    yield lambda: df.unpivot("b", [F.sum("i")], "name", "value")


def case_transpose(spark, tmp):
    """[ordered]"""
    df = mixed(spark)
    yield df.select("s", "i", "x").transpose
    yield lambda: df.select("x", "day").transpose("day")
    yield lambda: df.select("i", "x").transpose(df.i + 1)
    yield from (df.select("i").transpose, df.select("s", "i").limit(0).transpose, df.select("s", "i", "d").transpose)
    yield from (df.transpose, df.select(F.array("i"), "x").transpose, spark.range(501).transpose)
    yield df.select("s", "i", F.lit("a")).transpose


def case_columns_by_pattern(spark, tmp):
    df = mixed(spark)
    for pattern in ("`d.*`", "`(day)?+.+`", "`[IX]`", "i", "`none`", "nope"):
        yield lambda pattern=pattern: df.select(df.colRegex(pattern))
    yield lambda: df.alias("t").select(df.colRegex("t.`d.*`"))
    yield lambda: df.select(F.struct(df.colRegex("`[ix]`")).alias("t"))
    yield lambda: df.select(F.count(df.colRegex("`i`")))
    yield lambda: df.drop(df.colRegex("`d.*`"))


def case_to(spark, tmp):
    df = mixed(spark)
    nested = spark.createDataFrame(
        [((1, "a"), [(1, 2)], {"k": (1, 2)}), (None, None, None)],
        "t struct<n:int,w:string>, l array<struct<p:int,q:int>>, m map<string,struct<p:int,q:int>>",
    )
    for ddl in ("X int, i string, day timestamp", "i long, new array<int>", "s int", "b int", "i int not null"):
        yield lambda ddl=ddl: df.to(T.DataType.fromDDL(ddl))
    yield lambda: df.to(T.DataType.fromDDL("new int not null"))
    yield lambda: df.select("i", "i").to(T.DataType.fromDDL("i int"))
    yield lambda: spark.range(2).to(T.DataType.fromDDL("id int"))
    for ddl in (
        "t struct<W:string,n:long,z:int>",
        "l array<struct<q:string>>, m map<string,struct<q:long>>",
        "t string",
    ):
        yield lambda ddl=ddl: nested.to(T.DataType.fromDDL(ddl))
    yield lambda: nested.to(T.StructType().add("l", T.ArrayType(T.DataType.fromDDL("p int"), False)))
    noted = df.withMetadata("I", {"a": 1, "b": "x"})
    yield noted.columns, noted.schema[0].metadata, noted.withMetadata("i", {}).schema[0].metadata
    yield noted.to(T.StructType().add("i", T.LongType(), metadata={"b": "y"})).schema[0].metadata
    yield noted.to(T.StructType().add("i", T.IntegerType(), metadata={"b": "y"})).schema[0].metadata
    yield lambda: df.withMetadata("nope", {})
    yield lambda: df.withMetadata("i", None)
    spark.conf.set("spark.sql.ansi.enabled", False)
    yield lambda: spark.range(300, 301).to(T.DataType.fromDDL("id tinyint"))


def case_grouping_sets(spark, tmp):
    df = mixed(spark)
    yield lambda: df.groupingSets([("b", "s"), ("b",), ()], "b", "s").agg(F.sum("i"), F.grouping_id())
    yield lambda: df.groupingSets([[df.b], ["b"]], "s", 6).count()
    yield lambda: df.groupingSets([["b"], ["s"]]).count()
    yield lambda: df.groupingSets([["b"], ["s"]], "b").count()
    yield lambda: df.groupingSets([["b"]], "b").pivot("s")


def case_repeated_names(spark, tmp):
    twice = spark.createDataFrame([(1, None, 2), (3, 4, 5)], "a int, a int, b int")
    same = mixed(spark).select("i", "i")
    for df in (twice, same):
        yield from (df.dropna, df.groupBy().sum, df.groupBy().max, df.describe)
        yield lambda df=df: df.dropna("all")
        yield lambda df=df: df.fillna(0)
    yield lambda: twice.dropna(subset="b")
    left = mixed(spark).select("i", "x")
    yield from (left.alias("l").crossJoin(left.alias("r")).dropna, left.crossJoin(left).groupBy().sum)
    yield left.alias("l").crossJoin(left.alias("r")).groupBy().sum
    pivoted = mixed(spark).groupBy("b").pivot("i", [1, 2])
    yield lambda: pivoted.agg(F.count("*"))
    yield lambda: pivoted.agg(F.count("*").alias("n"), F.sum("x"))
    yield lambda: pivoted.agg(F.count("*"), F.sum("x"))
    yield lambda: pivoted.agg(F.expr("count(*)"), F.sum("x"))
    yield lambda: pivoted.agg({"*": "count"})
    yield pivoted.count


def case_row_by_row(spark, tmp):
    """[ordered]"""
    df = mixed(spark)
    yield list(df.sort("x").toLocalIterator())
    yield [(row.id, df.count()) for row in spark.range(2).toLocalIterator(True)]
    yield list(df.select().toLocalIterator()), list(df.limit(0).toLocalIterator())
    seen, log = [], str(tmp / "log")

    def note(value):
        seen.append(value)
        with open(log, "a") as file:
            print(value, file=file)

    yield df.select("i").foreach(note)
    yield df.select("s").foreachPartition(lambda rows: note([row.s for row in rows]))
    yield df.filter("i > 9").foreachPartition(lambda rows: note(list(rows)))
    yield seen, (tmp / "log").read_text()
    yield df.sort("x").zipWithIndex
    yield lambda: df.zipWithIndex("i").filter("x > 2")


def case_json_rows(spark, tmp):
    yield lambda: mixed(spark).toJSON().collect()
    spark.conf.set("spark.sql.pyspark.toJSON.returnDataFrame", True)
    yield mixed(spark).toJSON


def case_about_a_frame(spark, tmp):
    one, other = spark.range(5), spark.range(5)
    doubled = one.withColumn("a", one.id * 2)
    alike = other.withColumn("b", other.id * 2)
    yield doubled.sameSemantics(alike), doubled.semanticHash() == alike.semanticHash(), doubled.sameSemantics(one)
    yield -(2**31) <= one.semanticHash() < 2**31, one.isLocal(), one.inputFiles()
    yield lambda: one.sameSemantics(1)
    one.coalesce(1).write.parquet(str(tmp / "a b"))
    yield [name.replace(str(tmp), "").split("part-")[0] for name in spark.read.parquet(str(tmp / "a b")).inputFiles()]
    yield lambda: one.repartitionById(2, one.id.cast("int"))
    yield lambda: one.repartitionById(2, "id")
    yield lambda: one.repartitionById(0, "id")


def case_notebooks(spark, tmp):
    def marked():
        return spark.createDataFrame([("<script>&'\"é",), ("b",), ("c",)], ["<b>"])

    yield marked()._repr_html_(), repr(marked())
    spark.conf.set("spark.sql.repl.eagerEval.enabled", True)
    df = marked()
    yield repr(df), df._repr_html_(), repr(df)
    spark.conf.set("spark.sql.repl.eagerEval.maxNumRows", 2)
    spark.conf.set("spark.sql.repl.eagerEval.truncate", 6)
    yield repr(marked()), marked()._repr_html_(), repr(marked().groupBy("<b>"))[:11]


def case_observations(spark, tmp):
    from pyspark.sql import Observation

    df, seen = mixed(spark), Observation("seen")
    yield lambda: seen.get
    yield df.observe(seen, F.count(F.lit(1)).alias("rows"), F.max("x"), F.lit(7)).filter("i > 1")
    yield seen.get
    yield lambda: df.observe(seen, F.max("x"))
    yield lambda: df.observe("named", F.max("x"))
    for bad in ((), ("x",), (df.x,), (F.count_distinct("x"),)):
        yield lambda bad=bad: df.observe(Observation(), *bad)
    yield lambda: Observation("")


def shop(spark):
    people = spark.createDataFrame([(1, "Ann"), (2, "Bo"), (3, "Cy"), (None, "Di")], "id int, name string")
    orders = spark.createDataFrame([(1, 10), (1, 30), (1, 20), (2, 5), (None, 1)], "owner int, total int")
    return people, orders


def case_subqueries(spark, tmp):
    people, orders = shop(spark)
    own = orders.where(F.col("owner") == F.col("id").outer())
    yield lambda: orders.where(orders.total > orders.select(F.avg("total")).scalar())
    yield lambda: people.select("name", own.select(F.sum("total")).scalar())
    yield lambda: people.withColumn("n", own.select(F.count("total")).scalar())
    yield lambda: people.where(own.exists())
    yield lambda: people.where(~own.filter("total > 9").exists())
    yield lambda: people.where(F.lit(5).isin(own.select("total")))
    yield lambda: people.select(orders.limit(0).exists().alias("any"))
    peers = orders.alias("a").where(F.col("a.owner") == F.col("b.owner").outer())
    yield lambda: orders.alias("b").where(F.col("total") > peers.select(F.avg("total")).scalar())
    yield lambda: people.select(orders.scalar())
    yield lambda: people.where(orders.where(F.col("nope").outer() == 1).exists())
    yield from (lambda: own.collect(), lambda: own.columns)


def case_lateral_joins(spark, tmp):
    people, orders = shop(spark)
    own = orders.where(F.col("owner") == F.col("id").outer())
    yield lambda: people.lateralJoin(own)
    yield lambda: people.lateralJoin(own.orderBy(F.desc("total")).limit(2), how="left")
    yield lambda: people.lateralJoin(own.alias("o"), F.col("o.total") > F.col("id") * 10, "left_outer")
    yield lambda: people.lateralJoin(own.select(F.count("total").alias("n")), how="cross").filter("n < 3")
    yield lambda: people.lateralJoin(spark.range(2).select((F.col("name").outer()).alias("again"), "id"))
    yield lambda: people.lateralJoin(orders, people.id == orders.owner).select(people.name, orders.total)
    yield lambda: people.lateralJoin(own, how="right")


def case_nearest_rows(spark, tmp):
    people, orders = shop(spark)
    gap = F.abs(people.id * 9 - orders.total)
    yield lambda: people.union(people).nearestByJoin(orders, gap, 2, "exact", "distance")
    yield lambda: people.nearestByJoin(orders, gap, 1, "APPROX", "similarity", joinType="leftouter")
    yield lambda: people.nearestByJoin(orders.limit(0), gap, 1, "exact", "distance", joinType="left")
    yield lambda: people.nearestByJoin(spark.range(2).toDF("n"), F.col("n"), 1, "exact", "distance")
    for bad in ((0, "exact", "distance"), (1, "rough", "distance"), (1, "exact", "up")):
        yield lambda bad=bad: people.nearestByJoin(orders, gap, *bad)
    yield lambda: people.nearestByJoin(orders, gap, 1, "exact", "distance", joinType="full")


def case_zip(spark, tmp):
    df = mixed(spark).filter("x > 0")
    left = df.withColumn("j", df.i + 1).select((F.col("j") * 2).alias("k"))
    yield lambda: left.zip(df.select("s", "i"))
    yield lambda: df.select("i").zip(df.select("i"))
    yield lambda: left.zip(df.filter("i > 1"))
    yield lambda: left.zip(spark.range(3))


def case_groups_in_arrow(spark, tmp):
    from collections.abc import Iterator

    import pyarrow as pa

    _, orders = shop(spark)
    groups = orders.groupBy("owner")

    def streamed(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield pa.RecordBatch.from_pydict({"n": [sum(map(len, batches))]})

    yield lambda: groups.applyInArrow(lambda table: table.sort_by("total").slice(0, 1), "total int, owner int")
    yield lambda: groups.applyInArrow(lambda key, t: pa.table({"k": [repr(key)], "n": [len(t)]}), "k string, n long")
    yield lambda: groups.applyInArrow(streamed, "n long")
    yield lambda: groups.applyInArrow(lambda table: pa.table({}), "n long")
    yield lambda: groups.applyInArrow(lambda table: table, "owner long, total int")
    yield lambda: groups.applyInArrow(lambda table: table, "a int, b int")
    yield lambda: groups.applyInArrow(lambda table: 1, "a int")


def case_cogroups(spark, tmp):
    import pandas as pd
    import pyarrow as pa

    people, orders = shop(spark)
    both = people.groupBy("id").cogroup(orders.groupBy("owner"))

    def sizes(key, left, right):
        return pd.DataFrame({"key": [str(key[0])], "seen": [f"{list(left.name)} {sorted(right.total)} {list(right)}"]})

    yield lambda: both.applyInPandas(sizes, "key string, seen string")
    yield lambda: both.applyInPandas(lambda left, right: right.nlargest(len(left), "total"), "owner int, total int")
    yield lambda: both.applyInArrow(
        lambda key, a, b: pa.table({"k": [str(key[0])], "n": [len(a) * 10 + len(b)]}), "k string, n long"
    )
    yield lambda: people.groupBy().cogroup(orders.groupBy()).applyInArrow(lambda a, b: b, orders.schema)
    yield lambda: people.groupBy("id").cogroup(orders.groupBy()).applyInArrow(lambda a, b: b, orders.schema)
    yield lambda: both.applyInPandas(lambda only: only, "owner int")


def case_udfs_of_arrow_arrays(spark, tmp):
    from collections.abc import Iterator

    import pyarrow as pa
    import pyarrow.compute as pc

    def plus(a: pa.Array, b: pa.Array) -> pa.Array:
        return pc.add(a, b)

    def doubled(arrays: Iterator[pa.Array]) -> Iterator[pa.Array]:
        return (pc.multiply(array, 2) for array in arrays)

    def total(values: pa.Array) -> int:
        return pc.sum(values).as_py()

    def short(values: pa.Array) -> pa.Array:
        return values[:1]

    _, orders = shop(spark)
    yield lambda: [F.udf(function, "long").evalType for function in (plus, doubled, total)]
    yield lambda: orders.select(F.udf(plus, "long")("owner", b="total"))
    yield lambda: orders.select(F.arrow_udf(doubled, "int")("owner"))
    yield lambda: orders.groupBy("owner").agg(F.arrow_udf(total, "long")("total"))
    yield lambda: orders.select(F.arrow_udf(lambda a: a, "string")("owner"))
    yield lambda: orders.select(F.arrow_udf(short, "int")("owner"))
