"""A job that fills a cache folder and overwrites its outputs until it is killed: `worker.py ROOT SEED [ROUNDS]`."""

import itertools
import random
import sys
import warnings

from acorn_db.sql import SparkSession
from acorn_db.sql import functions as F

ROWS, PARTS, MODULI = 20_000, 6, 40


def session(root):
    settings = {"dir": f"{root}/cache", "admission": "always", "maxDiskBytes": "300k"}
    return SparkSession.builder.config(map={f"spark.acorn.cache.{k}": v for k, v in settings.items()}).create()


def check_query(spark, root, modulus):
    rows = spark.read.parquet(f"{root}/data").filter(F.col("id") % modulus == 1).toArrow()
    assert sorted(rows["id"].to_pylist()) == list(range(1, ROWS, modulus)), f"wrong answer for {modulus}"


def overwrite(spark, folder, generation, mode):
    frame = spark.range(ROWS).select("id", F.lit(generation).alias("generation"), (F.col("id") % PARTS).alias("part"))
    frame.write.option("partitionOverwriteMode", mode).parquet(folder, "overwrite", "part")


def main(root, seed, rounds=None):
    rng, spark = random.Random(seed), session(root)
    warnings.simplefilter("error", UserWarning)
    for _ in itertools.islice(itertools.count(), rounds):
        spark._engine._cache.memory.evict(budget=-1)
        check_query(spark, root, rng.randrange(2, MODULI))
        if rounds is None and rng.random() < 0.4:
            mode = rng.choice(["static", "dynamic"])
            overwrite(spark, f"{root}/out/{mode}", rng.randrange(1 << 30), mode)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
