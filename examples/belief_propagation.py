"""Loopy belief propagation over two states, with messages as log-odds.

python belief_propagation.py EDGES_PARQUET    (columns src and dst, each pair of vertices at most once)
"""

import math
import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

AGREEMENT = 0.2
"""How strongly neighbours tend to share a state, from 0 to 1."""


def prior(vertex):
    """Some vertices lean one way, and some the other."""
    return (vertex % 5 - 2) * 0.25


def message(belief, heard_back):
    """What a vertex tells a neighbour: its belief without that neighbour's part, weakened by the edge."""
    odds = math.exp(max(-30.0, min(30.0, belief - heard_back)))
    lean = AGREEMENT * (odds - 1) / (odds + 1)
    return math.log((1 + lean) / (1 - lean))


def belief_propagation(edges, rounds=10, keep=lambda frame: frame):
    """A frame of id and belief, and a message's mean size by round. On plain Spark, `keep` should checkpoint."""
    leaning, told = F.udf(prior, "double"), F.udf(message, "double")
    messages = edges.select("src", "dst", F.lit(0.0).alias("forward"), F.lit(0.0).alias("back"))
    sizes = []
    for _ in range(rounds):
        beliefs = keep(beliefs_from(messages, leaning))
        at_src = beliefs.select(F.col("id").alias("src"), F.col("belief").alias("src_belief"))
        at_dst = beliefs.select(F.col("id").alias("dst"), F.col("belief").alias("dst_belief"))
        both_ends = messages.join(at_src, "src").join(at_dst, "dst")
        messages = both_ends.select(
            "src", "dst", told("src_belief", "back").alias("forward"), told("dst_belief", "forward").alias("back")
        )
        messages = keep(messages)
        sizes.append(messages.agg(F.avg(F.abs("forward"))).first()[0])
    return beliefs_from(messages, leaning), sizes


def beliefs_from(messages, leaning):
    heard = messages.select(F.col("dst").alias("id"), F.col("forward").alias("said"))
    heard = heard.union(messages.select("src", "back")).groupBy("id").agg(F.sum("said").alias("said"))
    return heard.select("id", (leaning("id") + F.col("said")).alias("belief"))


if __name__ == "__main__":
    spark = SparkSession.builder.getOrCreate()
    beliefs, _ = belief_propagation(spark.read.parquet(sys.argv[1]))
    beliefs.select("id", F.round("belief", 6).alias("belief")).orderBy(F.desc("belief"), "id").show(10)
