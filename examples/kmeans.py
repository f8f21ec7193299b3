"""k-means in the plane. Each round's centres are a frame built on those of the round before.

python kmeans.py POINTS_PARQUET    (columns id, x and y)
"""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F


def squared_distance(x, y, centre_x, centre_y):
    return (x - centre_x) * (x - centre_x) + (y - centre_y) * (y - centre_y)


def kmeans(points, k=8, rounds=10, keep=lambda frame: frame):
    """A frame of centre, cx, cy and size, and the largest size by round. On plain Spark, `keep` should checkpoint."""
    distance = F.udf(squared_distance, "double")
    centres = points.filter(F.col("id") < k).toDF("centre", "cx", "cy")
    largest = []
    for _ in range(rounds):
        closest = F.min_by("centre", distance("x", "y", "cx", "cy")).alias("centre")
        nearest = points.crossJoin(centres).groupBy("id", "x", "y").agg(closest)
        centres = nearest.groupBy("centre").agg(
            F.avg("x").alias("cx"), F.avg("y").alias("cy"), F.count("*").alias("size")
        )
        centres = keep(centres)
        largest.append(centres.agg(F.max("size")).first()[0])
    return centres, largest


if __name__ == "__main__":
    spark = SparkSession.builder.getOrCreate()
    centres, _ = kmeans(spark.read.parquet(sys.argv[1]))
    centres.select("centre", F.round("cx", 6).alias("cx"), F.round("cy", 6).alias("cy"), "size").orderBy(
        "centre"
    ).show()
