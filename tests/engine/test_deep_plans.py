from pyspark.sql import functions as F


def test_600_rounds_of_with_column_and_filter(spark):
    frame, expected = spark.range(40).withColumn("x", F.col("id")), list(range(40))
    for step in range(600):
        frame = frame.withColumn("x", (F.col("x") * 3 + step) % 1009).filter(F.col("x") != step)
        expected = [x for x in ((x * 3 + step) % 1009 for x in expected) if x != step]
    assert expected and sorted(row.x for row in frame.collect()) == sorted(expected)


def test_60_rounds_of_joining_a_frame_to_its_projection(spark):
    frame, expected = spark.range(20).withColumn("x", F.col("id")), list(range(20))
    for _ in range(60):
        other = frame.select("id", (F.col("x") + 1).alias("y"))
        frame = frame.join(other, "id").select("id", ((F.col("x") + F.col("y")) % 1009).alias("x"))
        expected = [(x + x + 1) % 1009 for x in expected]
    assert [row.x for row in frame.orderBy("id").collect()] == expected


def test_an_expression_that_doubles_at_each_step(spark):
    frame = spark.range(1, 3).withColumn("x", F.col("id"))
    for _ in range(200):
        frame = frame.withColumn("x", (F.col("x") + F.col("x")) % 1009)
    assert [row.x for row in frame.collect()] == [n * 2**200 % 1009 for n in (1, 2)]


def test_a_sum_of_1500_terms(spark):
    assert spark.range(1, 2).select(sum([F.col("id")] * 1500)).first()[0] == 1500


def test_a_stage_does_not_raise_on_a_row_that_a_later_filter_removes(spark):
    frame = spark.range(3).withColumn("share", 6 / F.col("id")).withColumn("x", F.col("id"))
    for step in range(300):
        frame = frame.withColumn("x", (F.col("x") + step) % 7)
    assert [row.share for row in frame.filter("id > 0").collect()] == [6.0, 3.0]
