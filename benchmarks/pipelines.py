"""The Acorn paper's experiments on planning: its time by round of a loop, and where in the pipeline to match."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import results
from contests import Contender
from datasets import ROOT, spark_views, tpc
from measure import session, timed

from acorn_db.backends.duckdb.backend import DuckDB
from acorn_db.engine.engine import Engine
from acorn_db.engine.pipeline import lower
from acorn_db.engine.udfs.inlining import BySetting, inline_udfs
from acorn_db.ir.plan import operators
from acorn_db.optimizer.canonicalize import canonical
from acorn_db.optimizer.rules.prune_columns import pruned

sys.path.insert(0, str(ROOT))
sys.path.insert(0, str(ROOT / "examples"))

from connected_components import connected_components

from tests.cache.recorded import cache_hits, tables

ROUNDS, PATIENCE = 24, 10
"""A planner that has taken that many seconds over a round is spared the later ones."""

SOME = "FROM supplier WHERE s_acctbal > 10 AND s_nationkey < 5"
JOINED = "s_nationkey = n_nationkey"
RESPELT = [
    (f"SELECT s_name {SOME}", f"SELECT s_name AS name {SOME}"),
    (f"SELECT s_name {SOME}", "SELECT s_name FROM supplier WHERE s_nationkey < 5 AND s_acctbal > 10"),
    (f"SELECT s_name {SOME}", "SELECT s_name FROM (SELECT * FROM supplier WHERE s_acctbal > 10) WHERE s_nationkey < 5"),
    (f"SELECT s_name {SOME}", "SELECT s_name FROM supplier WHERE 10 < s_acctbal AND s_nationkey < 2 + 3"),
    (f"SELECT s_name {SOME}", "SELECT s_name FROM supplier WHERE NOT (s_acctbal <= 10 OR s_nationkey >= 5)"),
    (f"SELECT s_name {SOME}", f"SELECT s_name FROM (SELECT *, upper(s_phone) AS unused {SOME})"),
    (f"SELECT s_suppkey * 2 + 1 {SOME}", f"SELECT twice + 1 FROM (SELECT s_suppkey * 2 AS twice {SOME})"),
    (f"SELECT s_name FROM supplier JOIN nation ON {JOINED}", f"SELECT s_name FROM supplier, nation WHERE {JOINED}"),
    (f"SELECT s_name FROM supplier JOIN nation ON {JOINED}", f"SELECT s_name FROM nation JOIN supplier ON {JOINED}"),
    (
        f"SELECT s_name FROM supplier JOIN nation ON {JOINED} WHERE n_regionkey = 1",
        f"SELECT s_name FROM supplier JOIN (SELECT * FROM nation WHERE n_regionkey = 1) ON {JOINED}",
    ),
    (
        "SELECT s_nationkey, count(*) FROM supplier WHERE s_nationkey < 5 GROUP BY 1",
        "SELECT s_nationkey, count(*) FROM supplier GROUP BY 1 HAVING s_nationkey < 5",
    ),
    ("SELECT s_name FROM supplier WHERE s_nationkey < 5", "SELECT s_name FROM supplier WHERE is_low(s_nationkey)"),
]
"""Pairs of queries with the same rows."""

IN_PYSPARK = """
import sys, time
from contender import LOCAL_SPARK
from connected_components import connected_components
from pyspark.sql import SparkSession
from pyspark.sql.classic.dataframe import DataFrame

def plan_only(frame):
    started = time.perf_counter()
    frame._jdf.queryExecution().executedPlan()
    print(seconds := time.perf_counter() - started, flush=True)
    return seconds < float(sys.argv[1])

spark = SparkSession.builder.config(map=LOCAL_SPARK).getOrCreate()
spark.range(9).join(spark.range(9).groupBy("id").count(), "id").collect()
DataFrame.count = plan_only
connected_components(spark.range(9).selectExpr("id AS src", "id + 1 AS dst"))
"""


@contextmanager
def actions():
    """The private switch: gathers each action's plan as the user built it, and its record."""
    seen, run = [], Engine._run

    def watched(engine, plan, deliver, **options):
        result, record = run(engine, plan, deliver, **options)
        seen.append((plan, record))
        return result, record

    with mock.patch.object(Engine, "_run", watched):
        yield seen


def loop():
    """Connected components of a path, which takes a round for each edge."""
    with session(translate="always") as spark, actions() as seen:
        connected_components(spark.range(ROUNDS - 1).selectExpr("id AS src", "id + 1 AS dst"))
    return seen


def reuse_cases():
    with tempfile.TemporaryDirectory() as data:
        tables.make(Path(data))
        for case in (case for name, case in vars(cache_hits).items() if name.startswith("hit_")):
            with session(translate="always", admission="always") as spark, actions() as seen:
                for frame in case(spark, Path(data), Path(tempfile.mkdtemp(dir=data))):
                    frame.collect()
                yield seen


def respellings():
    for pair in RESPELT:
        with session(translate="always", admission="always") as spark, actions() as seen:
            spark_views(spark, tpc())
            spark.udf.register("is_low", lambda key: key is not None and key < 5, "boolean")
            for text in pair:
                spark.sql(text).collect()
            yield seen


def as_built(plan):
    return plan, set(operators(plan))


def partly_optimised(plan):
    return as_built(pruned(canonical(inline_udfs(plan, "duckdb", BySetting("always"), {}))))


def fully_optimised(plan):
    """DuckDB's optimised plan of the whole query, with the text of each of its subtrees."""
    backend, subtrees = DuckDB(), set()

    def text(node):
        details = {key: value for key, value in node["extra_info"].items() if key != "Estimated Cardinality"}
        subtrees.add(found := hash((node["name"], json.dumps(details), *map(text, node["children"]))))
        return found

    with backend.action():
        sql = backend.text(lower(inline_udfs(plan, "duckdb", BySetting("always"), {}), backend))
        backend._connection.execute("SET explain_output = 'optimized_only'")
        seconds, ((_, tree),) = timed(lambda: backend._connection.rows(f"EXPLAIN (FORMAT json) {sql}"))
    backend.close()
    return text(*json.loads(tree)), subtrees, seconds


def planning_by_round():
    loop()  # loads the translator
    seen, whole = loop(), []
    for plan, _ in seen:
        if not whole or whole[-1] < PATIENCE:
            whole.append(fully_optimised(plan)[2])
    command = [Contender("pyspark").python, "-c", IN_PYSPARK, str(PATIENCE)]
    paths = {"PYTHONPATH": f"{ROOT / 'examples'}:{ROOT / 'benchmarks'}", "SPARK_LOCAL_IP": "127.0.0.1"}
    with mock.patch.dict("os.environ", paths):
        spark = list(map(float, subprocess.run(command, capture_output=True, check=True).stdout.split()))
    series = {
        "Acorn DB": [r.planning_seconds for _, r in seen],
        "Acorn DB, with DuckDB's planning and running": [r.planning_seconds + r.execution_seconds for _, r in seen],
        "DuckDB, whole plan": whole,
        "Spark, whole plan": spark,
    }
    shown = (2, 4, 6, 8, 10, 16, ROUNDS)
    rows = {name: {f"round {n}": times[n - 1] for n in shown if n <= len(times)} for name, times in series.items()}
    results.table("planning", "Planner", rows)

    def draw(axes):
        for name, times in series.items():
            axes.plot(range(1, len(times) + 1), times, marker=".", label=name)
        axes.set(yscale="log", xlabel="round of connected components", ylabel="seconds of planning")
        axes.legend(frameon=False)

    results.chart("planning", draw)


def match(pipeline, plans, tally):
    """Whether the last plan holds an earlier one's result, going by equality of that form."""
    kept, is_hit = set(), False
    for plan in plans:
        seconds, (root, parts, *inner) = timed(lambda plan=plan: pipeline(plan))
        tally["preparing"] += inner[0] if inner else seconds
        seconds, is_hit = timed(lambda parts=parts: not kept.isdisjoint(parts))
        tally["matching"] += seconds
        kept.add(root)
    return is_hit


def three_pipelines():
    pipelines = {"match as built": as_built, "optimise fully": fully_optimised, "optimise partly": partly_optimised}
    shipped = "optimise partly, and subsume (Acorn DB)"
    rows = {name: Counter() for name in [*pipelines, shipped]}

    def compare(seen, hits, preparing, matching):
        plans = [plan for plan, _ in seen]
        for name, pipeline in pipelines.items():
            for operator in {operator for plan in plans for operator in operators(plan)}:
                operator.memo.clear()
            is_hit = match(pipeline, plans, took := Counter())
            rows[name].update({hits: int(is_hit), preparing: took["preparing"]})
            rows[name][matching] += took["matching"]
        rows[shipped][hits] += bool(seen[-1][1].cache_hits)
        rows[shipped][preparing] += sum(record.planning_seconds for _, record in seen)

    for title, cases in {f"{len(RESPELT)} respellings": respellings(), "32 reuse cases": reuse_cases()}.items():
        for seen in cases:
            compare(seen, f"hits in {title}", "preparing", "matching")
    compare(loop(), None, *[f"both, in {ROUNDS} rounds of a loop"] * 2)
    rows[shipped]["matching"] = "included"
    order = sorted(filter(None, rows["match as built"]), key=lambda column: not column.startswith("hits"))
    results.table("pipelines", "Pipeline", {name: {c: row[c] for c in order} for name, row in rows.items()})


if __name__ == "__main__":
    planning_by_round()
    three_pipelines()
