"""Connected components, by handing the least label along the edges until nothing changes.

python connected_components.py EDGES_PARQUET    (columns src and dst)
"""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F


def least_known(own, offered):
    return own if offered is None or own <= offered else offered


def connected_components(edges, keep=lambda frame: frame):
    """A frame of id and component. On plain Spark, `keep` should checkpoint; Acorn DB needs no hint."""
    least = F.udf(least_known, "bigint")
    links = keep(edges.select("src", "dst").union(edges.select("dst", "src")))
    labels = keep(links.select(F.col("src").alias("id")).distinct().withColumn("component", F.col("id")))
    while True:
        offers = links.join(labels, links.src == labels.id).groupBy("dst").agg(F.min("component").alias("offer"))
        step = labels.join(offers, labels.id == offers.dst, "left").select(
            "id", F.col("component").alias("old"), least("component", "offer").alias("component")
        )
        step = keep(step)
        labels = step.select("id", "component")
        if step.filter(F.col("component") != F.col("old")).count() == 0:
            return labels


if __name__ == "__main__":
    spark = SparkSession.builder.getOrCreate()
    sizes = connected_components(spark.read.parquet(sys.argv[1])).groupBy("component").count()
    sizes.orderBy(F.desc("count"), "component").show(10)
