"""Bounds of a window's range that leave the type of its sort key."""

from pyspark.sql import Window
from pyspark.sql import functions as F

INT, LONG = 2**31, 2**63


def counted(spark, kind, keys, start, end, descending=False):
    frame = spark.createDataFrame([(None if key is None else str(key),) for key in keys], "k string")
    window = Window.orderBy(F.desc("k") if descending else "k").rangeBetween(start, end)

    def run():
        result = frame.select(F.col("k").cast(kind)).select("k", F.count("*").over(window).alias("n"))
        return result.schema["n"].nullable, sorted((str(k), n) for k, n in result.collect())

    return run


def case_a_key_plus_its_bound_overflows(spark, tmp):
    for kind, edge in ("int", INT), ("bigint", LONG):
        yield counted(spark, kind, [1, edge - 1], 0, 1)
        yield counted(spark, kind, [1, -edge], -1, 0)
        yield counted(spark, kind, [1, edge - 1], -1, 0, descending=True)
        yield counted(spark, kind, [1, -edge], 0, 1, descending=True)
        yield counted(spark, kind, [None, 1 - edge, edge - 2], -1, 1)
    yield counted(spark, "int", [INT - 1], 0, 1)
    yield counted(spark, "int", [INT - 2, INT - 1], 1, 2)
    yield counted(spark, "int", [-INT, 0], Window.unboundedPreceding, -1)


def case_a_bound_does_not_fit(spark, tmp):
    yield counted(spark, "tinyint", [1, 2], -1000, 0)
    yield counted(spark, "int", [1, 2], 0, INT)
    yield counted(spark, "decimal(3,2)", [1, 2], -10, 0)
    yield counted(spark, "decimal(3,2)", [1, 9], -9, 9)


def case_bounds_in_sql_over_groups(spark, tmp):
    query = """SELECT k, sum(count(*)) OVER (ORDER BY k RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING) AS n
        FROM VALUES (1), (1), (2), ({}) AS t(k) GROUP BY k ORDER BY k"""
    yield lambda: spark.sql(query.format(9)).collect()
    yield lambda: spark.sql(query.format(INT - 1)).collect()
