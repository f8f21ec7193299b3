"""PageRank, in which a page without links passes nothing on.

python pagerank.py EDGES_PARQUET    (columns src and dst)
"""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

DAMPING = 0.85


def damped(received):
    return 1 - DAMPING + DAMPING * (received or 0.0)


def pagerank(edges, rounds=15, keep=lambda frame: frame):
    """A frame of id and rank, and the total rank after each round. On plain Spark, `keep` should checkpoint."""
    share, new_rank = F.udf(lambda rank, links: rank / links, "double"), F.udf(damped, "double")
    pages = keep(edges.select(F.col("src").alias("id")).union(edges.select("dst")).distinct())
    links = keep(edges.join(edges.groupBy("src").agg(F.count("*").alias("links")), "src"))
    ranks, totals = pages.withColumn("rank", F.lit(1.0)), []
    for _ in range(rounds):
        received = (
            links.join(ranks, links.src == ranks.id).groupBy("dst").agg(F.sum(share("rank", "links")).alias("sum"))
        )
        ranks = pages.join(received, pages.id == received.dst, "left").select("id", new_rank("sum").alias("rank"))
        ranks = keep(ranks)
        totals.append(ranks.agg(F.sum("rank")).first()[0])
    return ranks, totals


if __name__ == "__main__":
    spark = SparkSession.builder.getOrCreate()
    ranks, _ = pagerank(spark.read.parquet(sys.argv[1]))
    ranks.select("id", F.round("rank", 6).alias("rank")).orderBy(F.desc("rank"), "id").show(10)
