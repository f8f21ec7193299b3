"""What it costs to break ties by row identity: each order-dependent query, with that step and without it."""

import tempfile
import time
from contextlib import nullcontext
from unittest import mock

from acorn_db.engine import pipeline
from acorn_db.sql import SparkSession, Window
from acorn_db.sql import functions as F

ROWS, REPEATS = 4_000_000, 3


def queries(facts, text, groups):
    by_key = Window.partitionBy("k").orderBy("day")
    joined = facts.join(groups, "g")
    return {
        "sort with ties": facts.orderBy("day"),
        "top 100 with ties": facts.orderBy("day").limit(100),
        "top 100 with few ties": facts.orderBy("k").limit(100),
        "first rows of a file": facts.limit(20),
        "first rows of a join": joined.limit(20),
        "first rows of groups": facts.groupBy("k").sum("v").limit(20),
        "ids of a file": facts.withColumn("n", F.monotonically_increasing_id()),
        "ids of groups": facts.select("k").distinct().withColumn("n", F.monotonically_increasing_id()),
        "ids of a join": joined.withColumn("n", F.monotonically_increasing_id()),
        "sample of a join": joined.sample(0.1, 1),
        "row_number": facts.withColumn("n", F.row_number().over(by_key)),
        "latest row of each key": facts.withColumn("n", F.row_number().over(by_key)).filter("n = 1"),
        "lag": facts.withColumn("n", F.lag("v").over(by_key)),
        "last value so far": facts.withColumn("n", F.last("s", True).over(by_key)),
        "dropDuplicates": facts.dropDuplicates(["k"]),
        "dropDuplicates of a join": joined.dropDuplicates(["k"]),
        "dropDuplicates of CSV": text.dropDuplicates(["k"]),
        "first": facts.groupBy("k").agg(F.first("s").alias("a")),
        "max_by": facts.groupBy("k").agg(F.max_by("s", "day").alias("a")),
        "collect_list": facts.groupBy("k").agg(F.collect_list("v").alias("a")),
    }


def seconds(frame, *, repeatable):
    with nullcontext() if repeatable else mock.patch.object(pipeline, "with_fixed_order", lambda plan: plan):
        started = time.perf_counter()
        frame.toArrow()
        return time.perf_counter() - started


def main():
    spark = SparkSession.builder.config("spark.acorn.cache.admission", "never").create()
    with tempfile.TemporaryDirectory() as folder:
        rows = spark.range(ROWS).selectExpr(
            "id",
            "id * 7919 % 200003 AS k",
            "CAST(id * 31 % 1000 AS INT) AS g",
            "date_add(DATE '2020-01-01', CAST(id * 104729 % 1499 AS INT)) AS day",
            "id * 613 % 10007 / 100D AS v",
            "concat('name ', id * 17 % 50021) AS s",
        )
        rows.write.option("maxRecordsPerFile", ROWS // 4).parquet(f"{folder}/facts")
        rows.limit(ROWS // 2).write.csv(f"{folder}/text")
        spark.range(1000).selectExpr("CAST(id AS INT) AS g", "concat('group ', id) AS name").write.parquet(
            f"{folder}/g"
        )
        facts, groups = spark.read.parquet(f"{folder}/facts"), spark.read.parquet(f"{folder}/g")
        print("| Query | Ties left to chance | Repeatable | Ratio |\n|---|---|---|---|")
        for name, frame in queries(facts, spark.read.csv(f"{folder}/text", rows.schema), groups).items():
            runs = [(seconds(frame, repeatable=False), seconds(frame, repeatable=True)) for _ in range(REPEATS)]
            free, fixed = map(min, zip(*runs, strict=True))
            print(f"| {name} | {free * 1000:.0f} ms | {fixed * 1000:.0f} ms | {fixed / free:.2f}x |", flush=True)


if __name__ == "__main__":
    main()
