"""Run by `acorn-db run`: `cluster_job.py FOLDER [WORKER_PID]`. With a worker's id, its executor is killed in a loop."""

import os
import signal
import subprocess
import sys
import zlib

from pyspark.sql import Row, SparkSession
from pyspark.sql import functions as F


def main_job(spark, folder):
    rows = [(n, 3 * n) for n in range(12)]
    spark.createDataFrame(rows, "id int, age int").write.parquet(f"{folder}/people")
    spark.createDataFrame([(2,), (8,), (11,)], "owner int").write.parquet(f"{folder}/pets")
    people, pets = (spark.read.parquet(f"{folder}/{name}") for name in ("people", "pets"))

    assert sorted(people.filter(lambda p: p.age > 18).collect()) == rows[7:]
    query = spark.acorn.last_query
    assert query.udfs[0].proved and query.python_rows == 0
    owners = people.join(pets, people.id == pets.owner).filter(people.age > 18).select("id")
    assert sorted(owners.collect()) == [(8,), (11,)]
    query = spark.acorn.last_query
    assert query.cache_hits and all("/pets/" in file for file in query.files_read)


def python_on_executors(spark):
    salt = spark.sparkContext.broadcast(b"salt")

    @F.udf("crc long, library string")
    def checksum(n):
        return Row(crc=zlib.crc32(salt.value * n), library=sys.modules["acorn_db"].__file__)

    rows = spark.range(6).select(checksum("id").alias("it")).select("it.*").collect()
    assert [row.crc for row in rows] == [zlib.crc32(b"salt" * n) for n in range(6)]
    assert all(".zip/" in row.library for row in rows), "the executors have Acorn DB installed"
    assert spark.acorn.last_query.python_rows == 6


def loop(spark, worker):
    size, mix = 1000, F.udf(lambda own, sent: (own * 3 + sent) % 1009, "long")
    values, expected, recoveries = spark.range(size).withColumn("value", F.col("id")), list(range(size)), 0
    for number in range(6):
        if number == 4:
            (executor,) = subprocess.check_output(["pgrep", "-P", worker, "-f", "ExecutorBackend"]).split()
            os.kill(int(executor), signal.SIGKILL)
        sent = values.groupBy(((F.col("id") + 1) % size).alias("id")).agg(F.sum("value").alias("sent"))
        values = values.join(sent, "id").select("id", mix("value", "sent").alias("value"))
        expected = [(expected[n] * 3 + expected[n - 1]) % 1009 for n in range(size)]
        assert values.agg(F.sum(F.col("id") * F.col("value"))).first()[0] == sum(n * v for n, v in enumerate(expected))
        statements = spark.acorn.last_query.sql
        assert number < 2 or spark.acorn.last_query.cache_hits
        recoveries += number >= 4 and "FROM range(" in statements
    assert recoveries == 1, "the lost blocks were not made again, or more than once"


spark = SparkSession.builder.getOrCreate()
python_on_executors(spark)
if sys.argv[2:]:
    loop(spark, sys.argv[2])
spark.conf.set("spark.acorn.cache.admission", "always")
main_job(spark, sys.argv[1])
spark.stop()
