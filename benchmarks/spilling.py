"""TPC-H at scales 1 and 10 under a memory limit of 2 GB: how time and memory grow, beside plain DuckDB."""

import pickle
import resource
import subprocess
import sys
import tempfile

import results
from datasets import duckdb_views, spark_views, tpc, tpc_query
from measure import assert_same, timed
from plain import plain_duckdb

SCALES = (1, 10)


def run(library, scale):
    tables = tpc(scale=int(scale))
    if library == "Acorn DB":
        from pyspark.sql import SparkSession

        spark = SparkSession.builder.config("spark.driver.memory", "2g").create()
        spark_views(spark, tables)
        seconds, answers = timed(lambda: [spark.sql(tpc_query(n)).collect() for n in range(1, 23)])
    else:
        db = plain_duckdb()
        db.execute("SET memory_limit = '2GiB'")
        duckdb_views(db, tables)
        seconds, answers = timed(lambda: [db.execute(tpc_query(n)).fetchall() for n in range(1, 23)])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    pickle.dump((seconds, peak, [list(map(tuple, rows)) for rows in answers]), sys.stdout.buffer)


def main():
    runs = {}
    for scale in SCALES:
        tpc(scale=scale)
        for library in ("DuckDB", "Acorn DB"):
            with tempfile.TemporaryDirectory() as scratch:
                output = subprocess.check_output([sys.executable, __file__, library, str(scale)], cwd=scratch)
            runs.setdefault(library, []).append(pickle.loads(output))
        for ours, theirs in zip(runs["Acorn DB"][-1][2], runs["DuckDB"][-1][2], strict=True):
            assert_same(ours, theirs)
    rows = {
        library: {
            "scale 1": small[0],
            "scale 10": large[0],
            "time grows": f"{large[0] / small[0]:.1f}x",
            "peak memory": f"{small[1]} to {large[1]} MiB",
            "memory grows": f"{large[1] / small[1]:.1f}x",
        }
        for library, (small, large) in runs.items()
    }
    results.table("spilling", "Under 2 GB", rows)


if __name__ == "__main__":
    run(*sys.argv[1:]) if sys.argv[1:] else main()
