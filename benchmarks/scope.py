"""SCOPE's case study: what translating a UDF does to six jobs, beside what `acorn-db profile` predicted."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import results
from datasets import spark_views, tpc
from measure import assert_same, best_of, session

FUNCTIONS = {
    "band": (lambda balance: "rich" if balance > 5000 else "debt" if balance < 0 else "other", "string"),
    "maker": (lambda brand: brand.split("#")[1][0], "string"),
    "quarter": (lambda day: day.year * 10 + (day.month + 2) // 3, "int"),
    "late": (lambda due, came: (came - due).days > 30, "boolean"),
    "bucket": (lambda key: key % 16, "bigint"),
    "first_word": (lambda text: text.strip().split(" ")[0].upper(), "string"),
}
JOBS = {
    "suppliers by balance": "SELECT b, count(DISTINCT l_orderkey) FROM lineitem JOIN "
    "(SELECT s_suppkey, band(s_acctbal) b FROM supplier) ON l_suppkey = s_suppkey GROUP BY 1",
    "sales by maker": "SELECT m, count(DISTINCT l_orderkey) FROM lineitem JOIN "
    "(SELECT p_partkey, maker(p_brand) m FROM part) ON l_partkey = p_partkey GROUP BY 1",
    "sales by quarter": "SELECT q, count(DISTINCT l_partkey) FROM lineitem JOIN "
    "(SELECT o_orderkey, quarter(o_orderdate) q FROM orders) ON l_orderkey = o_orderkey GROUP BY 1",
    "suppliers by bucket": "SELECT bucket(l_partkey), count(DISTINCT l_suppkey) FROM lineitem GROUP BY 1",
    "late lines": "SELECT l_shipmode, count(*) FROM lineitem WHERE late(l_commitdate, l_receiptdate) GROUP BY 1",
    "first words": "SELECT first_word(l_comment), count(*) FROM lineitem GROUP BY 1",
}


def measure(text, translate, log):
    """The best time, the rows, and the last run's record. The log keeps only that one."""
    with session(translate=translate, admission="never") as spark:
        spark_views(spark, tpc())
        for name, (function, returns) in FUNCTIONS.items():
            spark.udf.register(name, function, returns)
        ((seconds, rows),) = best_of(2, spark.sql(text).collect)
        spark.conf.set("spark.acorn.eventLog.dir", str(log))
        spark.sql(text).collect()
    (file,) = log.iterdir()
    return seconds, rows, json.loads(file.read_text())


def case(text, folder):
    before, expected, slow = measure(text, "never", folder / "before")
    after, rows, fast = measure(text, "always", folder / "after")
    assert_same(rows, expected)
    command = [sys.executable, "-m", "acorn_db", "profile", folder / "before", "--json"]
    profile = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    total = profile["native_seconds"] + profile["python_seconds"] + profile["planning_seconds"]
    operators = [sum(o["seconds"] for o in record["operators"] if o["kind"] in EVALUATING) for record in (slow, fast)]
    return {
        "job, in Python": before,
        "translated": after,
        "predicted saving": f"{profile['optimisable_seconds'] / total:.0%}",
        "measured saving": f"{1 - after / before:.0%}",
        "projections and filters, thread time": f"{operators[0]:.2f} s to {operators[1]:.2f} s",
        "million input rows a second": " to ".join(f"{slow['input_rows'] / s / 1e6:.1f}" for s in (before, after)),
    }


EVALUATING = ("projection", "filter")

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        results.table("scope", "Job", {name: case(text, Path(scratch, name)) for name, text in JOBS.items()})
