"""Corners of Spark SQL in which a plausible reading gives another answer than Spark's."""


def queries(spark, text):
    trees = "VALUES (1, 'oak', 10), (2, 'oak', 30), (3, 'elm', 5), (4, NULL, NULL) AS trees(id, kind, height)"
    spark.sql(f"SELECT * FROM {trees}").createOrReplaceTempView("trees")
    return (lambda line=line: spark.sql(line) for line in text.strip().splitlines())


def case_arguments_of_random_functions(spark, tmp):
    yield from queries(
        spark,
        """
        SELECT uniform(1, CAST(5 AS DECIMAL(6, 2)), 3) a, uniform(1.5, 5L, 3) b, uniform(1.5, 5F, 3) c
        SELECT uniform(1.555, 50.1, 3) a, uniform(1.555, 5.1, 3) b, uniform(1Y, 5S, 3) c, uniform(1L, 5Y, 1) d
        SELECT randstr(4.0D, 1) a, randstr(2 + 2, 1) b, randstr('3', 1) c, randstr(2.7, 1) d
        SELECT randstr(1 - 2, 1)
        """,
    )
