"""Functions of pandas and Arrow batches: as columns, as aggregates, and as operators."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
from pyspark.sql import Window
from pyspark.sql import functions as F
from pyspark.sql.functions import PandasUDFType, pandas_udf


def readings(spark):
    rows = [("a", 1, 1.0), ("a", 2, 4.0), ("a", None, None), ("b", 4, 2.0), (None, 5, 7.0)]
    return spark.createDataFrame(rows, "g string, n int, x double")


def case_scalar(spark, tmp):
    @pandas_udf("double")
    def scaled(x: pd.Series, by: pd.Series) -> pd.Series:
        return x * by

    @pandas_udf("string", PandasUDFType.SCALAR)
    def described(*columns):
        return columns[0].map(lambda _: str([str(c.dtype) for c in columns]))

    frame = readings(spark)
    spark.udf.register("scaled", scaled)
    yield frame.select(scaled("x", "n"), scaled(by="n", x="x"), F.expr("scaled(x, 2)"), described("g", "n", "x"))
    yield frame.select(pandas_udf(lambda g: g.fillna("").str.split("a"), returnType="array<string>")("g"))
    yield frame.select(pandas_udf(lambda x: x / 2, "int")("x"))
    yield frame.select(pandas_udf(lambda x: x[:1], "double")("x"))
    yield frame.select(pandas_udf(lambda x: list(x), "double")("x"))
    yield frame.select(pandas_udf(lambda x: x.to_numpy(), "double")("x"))
    yield frame.select(pandas_udf(lambda x: 1, "double")("x"))
    yield [scaled.evalType, scaled.__name__, repr(scaled.returnType), PandasUDFType.GROUPED_AGG]


def case_declarations(spark, tmp):
    def unclear(x: int) -> int:
        return x

    def half_hinted(x: pd.Series):
        return x

    def hinted(x: pd.Series) -> pd.Series:
        return x * 2

    yield lambda: pandas_udf(lambda x: x)
    yield lambda: pandas_udf(lambda: 1, "int")
    yield lambda: pandas_udf(lambda x: x, "int", 12345)
    yield lambda: pandas_udf(unclear, "int")
    yield lambda: pandas_udf(half_hinted, "int")
    yield lambda: pandas_udf(lambda x: x, "int", PandasUDFType.GROUPED_MAP)
    yield lambda: pandas_udf(lambda x: x, "a int", PandasUDFType.GROUPED_AGG)
    yield [F.udf(hinted, "double").evalType, F.udf(hinted, "double", useArrow=True).evalType]


def case_structs_and_times(spark, tmp):
    @pandas_udf("n int, twice double")
    def pair(n: pd.Series) -> pd.DataFrame:
        return pd.DataFrame({"twice": n * 2, "n": n})

    @pandas_udf("double")
    def product(both: pd.DataFrame) -> pd.Series:
        return both["n"] * both["x"]

    yield readings(spark).select(pair("n").alias("p"), product(F.struct("n", "x")).alias("nx")).select("*", "p.*")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    moments = spark.sql("SELECT timestamp'2024-01-02 03:04:05' t, date'2024-01-02' d, 1.50 m")
    same = [pandas_udf(lambda v: v, f.dataType)(f.name) for f in moments.schema]
    yield moments.select(*same, *[pandas_udf(lambda v: v.map(repr), "string")(name) for name in moments.columns])


def case_iterators(spark, tmp):
    @pandas_udf("double")
    def shifted(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        step = 10
        for x in batches:
            yield x + step

    @pandas_udf("double")
    def product(batches: Iterator[tuple[pd.Series, pd.Series]]) -> Iterator[pd.Series]:
        return (a * b for a, b in batches)

    def each_row(batches):
        return (x[at : at + 1] for x in batches for at in range(len(x)))

    frame = readings(spark)
    yield frame.select(shifted("x"), product("n", "x"))
    yield frame.select(pandas_udf(each_row, "double", PandasUDFType.SCALAR_ITER)("x"), "x")
    yield frame.select(pandas_udf(lambda xs: (x[:1] for x in xs), "double", PandasUDFType.SCALAR_ITER)("x"))
    yield spark.range(25_000).select(F.sum(shifted("id")))


def case_aggregates(spark, tmp):
    @pandas_udf("double")
    def weighted(x: pd.Series, w: pd.Series) -> float:
        return (x * w).sum() / w.sum()

    @pandas_udf("long")
    def total(batches: Iterator[pd.Series]) -> int:
        return sum(int(batch.sum()) for batch in batches)

    size = pandas_udf(lambda x: len(x), "int", PandasUDFType.GROUPED_AGG)
    kind = pandas_udf(lambda x: str(x.dtype), "string", PandasUDFType.GROUPED_AGG)
    values = pandas_udf(lambda x: sorted(x.dropna()), "array<double>", PandasUDFType.GROUPED_AGG)
    mean = pandas_udf(lambda x: x.mean(), "double", PandasUDFType.GROUPED_AGG)
    frame = readings(spark)
    spark.udf.register("weighted", weighted)
    yield frame.groupBy("g").agg(weighted("x", "n"), size("x") + 1, kind("n"), values("x"), weighted(w="n", x="x"))
    yield frame.groupBy("n").agg(mean("x"))
    yield frame.groupBy("g").agg(total("n"))
    yield frame.agg(size("x"))
    yield frame.select(size("x"))
    yield frame.filter("n > 9").agg(size("x"))
    yield frame.filter("n > 9").groupBy("g").agg(size("x"))
    yield spark.sql("SELECT g, weighted(x, n) FROM {f} GROUP BY g HAVING weighted(x, n) > 2", f=frame)
    yield frame.rollup("g").agg(size("x"))
    yield lambda: frame.groupBy("g").agg(size("x"), F.sum("x"))
    ordered = Window.partitionBy("g").orderBy("n")
    frames = [Window.partitionBy("g"), ordered, ordered.rowsBetween(-1, 0), ordered.rowsBetween(1, 2)]
    yield frame.select("n", *[f("x").over(window) for window in frames for f in (size, mean)])
    yield frame.select("n", size("x").over(ordered), F.sum("x").over(ordered))


def case_apply_in_pandas(spark, tmp):
    def centred(group):
        return group.assign(x=group.x - group.x.mean())[["x", "n", "g"]]

    def summary(key, group):
        return pd.DataFrame([(repr(key), len(group), str(group.dtypes.to_dict()), str(group.index))])

    def counted(groups: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        yield pd.DataFrame({"rows": [sum(map(len, groups))]})

    frame, shape = readings(spark), "key string, rows int, types string, index string"
    yield frame.groupBy("g").applyInPandas(centred, frame.schema)
    yield frame.groupBy("g").applyInPandas(summary, shape)
    yield frame.groupBy(F.col("n") % 2, F.col("g").alias("h")).applyInPandas(summary, shape)
    yield frame.groupBy().applyInPandas(summary, shape)
    yield frame.filter("n > 9").groupBy().applyInPandas(summary, shape)
    yield frame.groupBy("g").applyInPandas(counted, "rows int")
    yield frame.groupBy("g").applyInPandas(lambda group: pd.DataFrame(), "a int")
    yield frame.groupBy("g").applyInPandas(lambda group: group, "g string, n int")
    yield frame.groupBy("g").applyInPandas(lambda group: group.n, "n int")
    yield frame.groupBy("g").apply(pandas_udf(centred, frame.schema, PandasUDFType.GROUPED_MAP))
    yield lambda: frame.groupBy("g").applyInPandas(lambda: 1, "a int")
    odd = spark.createDataFrame([(0.0,), (-0.0,), (float("nan"),), (float("nan"),), (None,)], "x double")
    yield odd.groupBy("x").applyInPandas(lambda group: pd.DataFrame([len(group)]), "rows int")
    yield odd.groupBy(F.array("x")).applyInPandas(lambda group: pd.DataFrame([len(group)]), "rows int")


def case_map_batches(spark, tmp):
    def large(batches):
        return (batch[batch.x > 1] for batch in batches)

    def sizes(batches):
        return (pd.DataFrame({"rows": [len(batch)]}) for batch in batches)

    def renamed(batches):
        return (pa.RecordBatch.from_arrays([batch["n"], batch["g"]], ["p", "q"]) for batch in batches)

    frame = readings(spark)
    yield frame.mapInPandas(large, frame.schema).filter("n > 2").select("g")
    yield frame.mapInPandas(large, "x double, g string")
    yield frame.mapInPandas(large, "x double, other string")
    yield spark.range(0, 25_000, 1, 1).mapInPandas(sizes, "rows int")
    yield frame.filter("n > 9").mapInPandas(lambda batches: [pd.DataFrame({"a": [1]})], "a int")
    yield frame.mapInPandas(lambda batches: [pd.DataFrame({"a": [1]})], "a int")
    yield frame.mapInPandas(lambda batches: iter([1]), "a int")
    yield frame.mapInArrow(renamed, "n int, g string")
    yield frame.mapInArrow(lambda batches: batches, frame.schema)
    yield frame.mapInArrow(lambda batches: (batch.to_pandas() for batch in batches), frame.schema)
    yield frame.mapInArrow(lambda bs: (pa.record_batch({"s": [str(b.schema.types)]}) for b in bs), "s string")
