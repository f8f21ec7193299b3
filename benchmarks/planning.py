"""Planning stays flat over a long loop, memory stays within its budget, and a look-up among many entries is quick."""

import statistics

from datasets import DATA
from measure import finish, report, session
from plain import plain_duckdb
from pyspark.sql import functions as F

BUDGET = 16 << 20


def long_loop():
    spark, planning, held = session(maxBytes=str(BUDGET)), [], []
    edges = spark.range(20_000).select(F.col("id").alias("src"), (F.col("id") * 7 % 20_000).alias("dst"))
    values, blend = spark.range(20_000).withColumn("value", F.col("id") / 3), F.udf(lambda a, b: (a + b) / 2, "double")
    for _ in range(200):
        sent = edges.join(values, edges.src == values.id).groupBy("dst").agg(F.sum("value").alias("sent"))
        values = values.join(sent, values.id == sent.dst).select("id", blend("value", "sent").alias("value"))
        values.agg(F.max("value")).collect()
        planning.append(spark.acorn.last_query.planning_seconds)
        held.append(sum(entry.bytes for entry in spark.acorn.cache.entries()))
    print(f"most bytes held: {max(held):,} of {BUDGET:,}")
    late, early = statistics.median(planning[-20:]), statistics.median(planning[5:25])
    return report("planning, rounds 181-200 against 6-25", late, early, 1.25) and max(held) <= BUDGET


def crowded_shelf():
    file = DATA / "small.parquet"
    DATA.mkdir(exist_ok=True)
    plain_duckdb().execute(f"COPY (SELECT range AS id, range % 7 AS kind FROM range(20000)) TO '{file}'")
    spark = session(admission="always")
    frame = spark.read.parquet(str(file))
    for start in range(0, 20_000, 20):
        frame.filter(F.col("id").between(start, start + 9)).collect()
    assert len(spark.acorn.cache.entries()) == 1000
    met = []
    for name, offset in [("hit", 2), ("miss", 12)]:
        times = []
        for start in range(0, 20_000, 400):
            frame.filter(F.col("id").between(start + offset, start + offset + 3)).collect()
            assert bool(spark.acorn.last_query.cache_hits) == (name == "hit")
            times.append(spark.acorn.last_query.planning_seconds)
        met.append(report(f"planning a {name} among 1,000 entries, against 5 ms", statistics.median(times), 0.005, 1))
    return all(met)


if __name__ == "__main__":
    finish(all([long_loop(), crowded_shelf()]))
