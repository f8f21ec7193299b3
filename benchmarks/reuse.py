"""The Acorn paper's experiments on reuse: iterative TPC-DS, and two graph programs with and without hints."""

import sys

import results
from contests import NO_CACHE, ON_SPARK, Contender, contest
from datasets import make_graph_and_points, tpc


def iterative_tpcds():
    tpc("tpcds")
    rows = {}
    for engine, settings in {"DuckDB": {}, "Spark": ON_SPARK}.items():
        both = {"cache off": Contender("acorn", settings | NO_CACHE), "cache on": Contender("acorn", settings)}
        times = contest("tpcds", both, cap=240)
        if all(isinstance(seconds, float) for seconds in times.values()):
            times["speed-up"] = f"{times['cache off'] / times['cache on']:.2f}x"
        rows[engine] = times
    results.table("tpcds", "Engine", rows)


def graphs():
    make_graph_and_points()
    rows = {}
    for title, workload in {"connected components": "components", "belief propagation": "beliefs"}.items():
        for how, settings in {"translated": {}, "in Python": {"spark.acorn.udf.translate": "never"}}.items():
            contenders = {
                "no cache": Contender("acorn", settings | NO_CACHE),
                "checkpoints by hand": Contender("acorn", settings | NO_CACHE, {"hints": True}),
                "the cache": Contender("acorn", settings),
            }
            rows[f"{title}, {how}"] = contest(workload, contenders, cap=60)
    results.table("graphs", "Program", rows)


if __name__ == "__main__":
    for experiment in sys.argv[1:] or ["iterative_tpcds", "graphs"]:
        globals()[experiment]()
