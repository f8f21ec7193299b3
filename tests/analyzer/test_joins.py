"""The sides' own keys of a join on names cost nothing until they are read, however deep they lie."""

from pyspark.sql import functions as F


def test_a_key_is_found_under_hundreds_of_joins(spark):
    frame = spark.range(2).alias("first").join(spark.range(1).alias("second"), "id", "left")
    for _ in range(400):
        frame = frame.filter("id >= 0").join(spark.range(2), "id")
    assert frame.columns == ["id"]
    (key,) = frame.select(F.col("second.id")).schema
    assert (key.name, key.nullable) == ("id", True)
