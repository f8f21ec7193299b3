"""Runs of one script, each in its own process, that share a cache folder."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import finish, report
from plain import plain_duckdb

FILES, ROWS_PER_FILE = 8, 500_000
JOB = """
import json, sys, time, zlib
from acorn_db.sql import SparkSession, functions as F
data, settings, least = sys.argv[1], json.loads(sys.argv[2]), int(sys.argv[3])
spark = SparkSession.builder.config(map=settings).getOrCreate()
bucket = F.udf(lambda word: zlib.crc32(word.encode()) % 100, "long")
groups = spark.read.parquet(data).withColumn("k", bucket("word")).groupBy("k").agg(F.count("*"), F.sum("n"))
started = time.perf_counter()
rows = sorted(groups.filter(F.col("k") >= least).collect())
print(json.dumps([time.perf_counter() - started, spark.acorn.last_query.python_rows, rows]))
"""


def add_file(data, number):
    first = number * ROWS_PER_FILE
    rows = f"SELECT range AS n, 'word ' || range AS word FROM range({first}, {first + ROWS_PER_FILE})"
    plain_duckdb().execute(f"COPY ({rows}) TO '{data}/{number}.parquet'")


def main(root):
    data, folder = root / "data", root / "cache"
    data.mkdir()
    for number in range(FILES):
        add_file(data, number)

    def run(settings, least):
        command = [sys.executable, "-c", JOB, data, json.dumps(settings), str(least)]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    on_disk, uncached, rounds = {"spark.acorn.cache.dir": str(folder)}, {"spark.acorn.cache.admission": "never"}, []
    for _ in range(5):
        shutil.rmtree(folder, ignore_errors=True)
        rounds.append([run(uncached, 10), run(on_disk, 50), run(on_disk, 10)])
    plain, first, second = map(min, zip(*rounds, strict=True))
    add_file(data, FILES)
    grown = run(on_disk, 10)
    assert second[2] == plain[2] and grown[2] == run(uncached, 10)[2]
    assert [first[1], second[1], grown[1]] == [FILES * ROWS_PER_FILE, 0, ROWS_PER_FILE]
    met = report("first run, against no cache", first[0], plain[0], 1.15)
    met &= report("another filter, against the first run", second[0], first[0], 0.1)
    report("one more file, against the first run", grown[0], first[0], 1)
    return met


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        finish(main(Path(scratch)))
