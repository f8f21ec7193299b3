from pyspark.sql import Window
from pyspark.sql import functions as F


def people(spark):
    return spark.createDataFrame([(1, "Ann", [1]), (0, "Bo", [])], "id int, name string, tags array<int>")


def failure(step):
    """The exception's class and its whole condition, of which the harness keeps only the first part."""
    try:
        result = step()
        if hasattr(result, "collect"):
            result.collect()
    except Exception as error:
        kind = next(cls.__name__ for cls in type(error).__mro__ if not cls.__name__.startswith("_"))
        return [kind, error.getCondition() if hasattr(error, "getCondition") and kind != "PythonException" else None]
    return "no error"


def case_unknown_columns(spark, tmp):
    df = people(spark)
    steps = [
        lambda: df.select("nope"),
        lambda: df["nope"],
        lambda: df.nope,
        lambda: df.filter("nope > 1"),
        lambda: df.withColumn("x", F.col("nope")),
        lambda: df.orderBy("nope"),
        lambda: df.select("t.id"),
        lambda: df.select(F.sum("id").over(Window.partitionBy("nope"))),
        lambda: df.join(df, "nope"),
        lambda: df.join(spark.range(1), F.col("nope") == 1),
        lambda: df.repartition("nope"),
        lambda: df.toDF("one"),
        lambda: df.selectExpr("nope(id)"),
        lambda: df.filter("id >"),
        lambda: df.drop("nope", F.col("nope")).withColumnRenamed("nope", "x"),
    ]
    yield from map(failure, steps)
    yield df


def case_wrong_types(spark, tmp):
    df = people(spark)
    steps = [
        lambda: df.filter(df.id),
        lambda: df.filter(df.name),
        lambda: df.filter(F.lit(None)),
        lambda: df.filter(F.lit("true")),
        lambda: df.select(df.tags + 1),
        lambda: df.select(df.tags == 1),
        lambda: df.select(df.id & df.id),
        lambda: df.select(df.tags.cast("int")),
        lambda: df.select(df.id.cast("nope")),
        lambda: df.select(F.when(df.id, 1)),
        lambda: df.select(F.when(df.id > 0, 1).otherwise(df.tags)),
        lambda: df.select(F.sum("tags")),
        lambda: df.select(F.explode("id")),
        lambda: df.select(F.explode("tags") + 1),
        lambda: df.filter(F.explode("tags") > 1),
        lambda: df.join(spark.range(1), df.id),
        lambda: df.join(spark.range(1), F.sum(df.id) > 0),
        lambda: df.select(df.name + 1),
        lambda: df.select(1 / df.id),
        lambda: df.select(df.tags[0]),
    ]
    yield from map(failure, steps)
    yield df


def case_wrong_arguments(spark, tmp):
    df = people(spark)
    steps = [
        lambda: df.select(1),
        lambda: df.select(None),
        lambda: df.select("id", ["name"]),
        lambda: df.select(("id", "name")),
        lambda: df.filter(True),
        lambda: df.withColumn("x", 1),
        lambda: df.withColumn("x", "id"),
        lambda: df.withColumns([("x", df.id)]),
        lambda: df.withColumnsRenamed([("id", "x")]),
        lambda: df.drop(["id"]),
        lambda: df.toDF(["a", "b", "c"]),
        lambda: df.repartition(0),
        lambda: df.repartition(1.5),
        lambda: df.coalesce(0),
        lambda: df.transform(lambda frame: 1),
        lambda: df.filter(df.id > 0 and df.id < 2),
        lambda: 1 in df.tags,
        lambda: list(df.id),
        lambda: df.id.otherwise(1),
        lambda: F.when(True, 1),
        lambda: df.id.cast(1),
        lambda: df.id.over("w"),
        lambda: df.id.nope(),
        lambda: df.select(df.id.alias("a", "b")),
        lambda: df.name.substr(1, df.id),
        lambda: F.nope,
    ]
    yield from map(failure, steps)


def case_missing_paths(spark, tmp):
    yield failure(lambda: spark.read.parquet(str(tmp / "nope")))
    yield failure(lambda: spark.read.csv(str(tmp / "*.csv")))
    yield failure(lambda: spark.read.parquet(str(tmp)))
    yield failure(lambda: spark.table("nope"))
    yield people(spark)


def case_a_udf_that_raises(spark, tmp):
    df = people(spark)
    inverse = df.select(F.udf(lambda n: 1 // n, "int")("id"))
    yield failure(inverse.collect)
    try:
        inverse.show()
    except Exception as error:
        yield ["ZeroDivisionError" in str(error), "Traceback" in str(error)]
    yield inverse.count()
    yield inverse.filter(df.id > 0)
