"""What the event log costs, how true a profile is, and how `profile` and `scan` scale."""

import difflib
import json
import resource
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

from datasets import spark_views, tpc
from measure import best_of, finish, report, session, timed
from pyspark.sql import functions as F

LOG = "spark.acorn.eventLog.dir"
QUERIES = [
    "SELECT l_returnflag, sum(l_quantity), avg(l_discount) FROM lineitem WHERE l_shipdate < '1998-09-01' GROUP BY 1",
    "SELECT o_orderpriority, count(*) FROM orders JOIN lineitem ON o_orderkey = l_orderkey WHERE l_tax > 0 GROUP BY 1",
    "SELECT c_name, sum(o_totalprice) FROM customer JOIN orders ON c_custkey = o_custkey GROUP BY 1 ORDER BY 2 LIMIT 9",
]
MODULE = """
import difflib, re
from pyspark.sql import functions as F
from helpers import tidy
SPACES = re.compile(" +")

@F.udf("string")
def name_{0}(text):
    return None if text is None else SPACES.sub(" ", tidy(text))[:{0}]

def job(frame):
    band = F.udf(lambda amount: "high" if amount > {0} else "low")
    likeness = F.udf(lambda a, b: difflib.SequenceMatcher(None, a, b).ratio() + {0}, "double")
    return frame.select(name_{0}("name"), band("amount"), likeness("a", "b"))
"""


def command(*words):
    run = subprocess.run([sys.executable, "-m", "acorn_db", *words, "--json"], capture_output=True, check=True)
    return json.loads(run.stdout)


def logging_cost(root):
    logged, profiled = session(admission="never"), session(admission="never")
    logged.conf.set(LOG, str(root / "cost"))
    profiled._engine._backend._connection.execute("SET enable_profiling = 'no_output'")
    for spark in (logged, profiled):
        spark_views(spark, tpc())
    times = [best_of(9, *(lambda s=s, q=q: s.sql(q).collect() for s in (logged, profiled))) for q in QUERIES]
    ours, theirs = (sum(seconds for seconds, _ in column) for column in zip(*times, strict=True))
    return report("logging, against DuckDB's own profiling", ours, theirs, 1.03)


def truth(root):
    """The outside measurement is the job's time, less that of the job without its two Python functions."""
    spark = session(admission="never")
    spark.conf.set(LOG, str(root / "truth"))
    likeness = F.udf(lambda text: difflib.SequenceMatcher(None, text, "word 4242").ratio(), "double")
    checksum = F.udf(lambda text: zlib.crc32(text.encode() * 200), "long")
    words = spark.range(200_000).select(F.concat(F.lit("word "), "id").alias("word"))
    native = F.sum(F.udf(lambda text: len(text), "long")("word"))
    words.agg(native).collect()
    whole, _ = timed(words.agg(native, F.sum(likeness("word")), F.sum(checksum("word"))).collect)
    rest, _ = timed(words.agg(native).collect)
    found = command("profile", root / "truth")
    assert [blocker["name"] for blocker in found["blockers"]][:2] == ["difflib.SequenceMatcher", "zlib.crc32"]
    met = report("Python's time, against an outside clock", found["python_seconds"], whole - rest, 1.2)
    return met and found["python_seconds"] >= 0.8 * (whole - rest)


def many_records(root):
    (log,) = (root / "truth").iterdir()
    line = max(log.read_text().splitlines(keepends=True), key=len)
    (root / "many").mkdir()
    with (root / "many" / "all.jsonl").open("w") as file:
        file.writelines(line for _ in range(1_000_000))
    seconds, found = timed(lambda: command("profile", root / "many"))
    assert found["records"] == 1_000_000
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10
    print(f"profile of a million records ({len(line) / 1000:.1f} GB): {seconds:.1f} s, at most {peak} MiB")


def many_files(root):
    (root / "code").mkdir()
    (root / "code" / "helpers.py").write_text("def tidy(text):\n    return text.strip().lower()\n")
    for number in range(1, 1000):
        (root / "code" / f"job_{number}.py").write_text(MODULE.format(number))
    seconds, found = timed(lambda: command("scan", root / "code"))
    assert [udf["translatable"] for udf in found["udfs"]] == [True, True, False] * 999
    return report("scan of 1,000 files, against 30 s", seconds, 30, 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        met = [logging_cost(Path(scratch)), truth(Path(scratch)), many_files(Path(scratch))]
        many_records(Path(scratch))
    finish(all(met))
