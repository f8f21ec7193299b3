"""Times one workload on one library, in a process of its own: `contender.py LIBRARY WORKLOAD STYLE SETTINGS RESULT`.

It runs in that library's environment. After a warm-up it takes the best of a few runs, each in a new session.
"""

import contextlib
import json
import os
import pickle
import sys
import time
from pathlib import Path

RUNS, SECONDS_FOR_REPEATS = 3, 5
RUNS_ON_A_JVM, SECONDS_ON_A_JVM = 6, 15
LOCAL_SPARK = {
    "spark.master": "local[*]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "8g",
    "spark.log.level": "OFF",
    "spark.sql.shuffle.partitions": str(os.cpu_count()),
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


def opener(library, settings):
    """Makes `pyspark` mean the library, and returns what opens a session of it."""
    if library == "acorn":
        import acorn_db

        acorn_db.activate()
    elif library == "sqlframe":
        import sqlframe
        from plain import plain_duckdb

        sqlframe.activate(engine="duckdb", conn=plain_duckdb())
    elif library == "sail":
        from pysail.spark import SparkConnectServer

        opener.server = SparkConnectServer("127.0.0.1")
        opener.server.start()
        settings |= {"spark.remote": "sc://{}:{}".format(*opener.server.listening_address)}
    if library == "pyspark" or settings.get("spark.acorn.engine") == "spark":
        settings |= LOCAL_SPARK
    from pyspark.sql import SparkSession

    def open_session():
        builder = SparkSession.builder
        for key, value in settings.items():
            builder = builder.config(key, value)
        return builder.getOrCreate()

    return open_session


def runs(library, workload, style, settings):
    """Functions that each run the workload once. What lies between two of them is not timed."""
    if library == "duckdb":
        import by_hand
        from plain import plain_duckdb

        while True:
            with plain_duckdb() as db:
                yield lambda: getattr(by_hand, workload)(db)
    open_session = opener(library, settings)
    import programs

    while True:
        spark = open_session()
        try:
            # SQLFrame writes a range out as SQL. Beside DuckDB, fewer rows would not load the translator.
            programs.warm_up(
                spark, 10 if library == "sqlframe" else 3_000_000 if library == "acorn" and not settings else 500_000
            )
            if library == "acorn":
                from acorn_db.engine.udfs.translation import attempt

                attempt.cache_clear()  # each run pays for its proofs
            yield lambda spark=spark: getattr(programs, workload)(spark, programs.Style(**style))
        finally:
            if library != "sqlframe":
                spark.stop()


def main(library, workload, style, settings, result):
    times, on_a_jvm = [], library == "pyspark" or "spark.acorn.engine" in settings
    most, patience = (RUNS_ON_A_JVM, SECONDS_ON_A_JVM) if on_a_jvm else (RUNS, SECONDS_FOR_REPEATS)
    with contextlib.closing(runs(library, workload, json.loads(style), json.loads(settings))) as each:
        while len(times) < most and sum(times) < patience:
            run = next(each)
            print("started", flush=True)
            started = time.perf_counter()
            rows = run()
            times.append(time.perf_counter() - started)
            Path(result).write_bytes(pickle.dumps((min(times), list(map(tuple, rows)))))


if __name__ == "__main__":
    main(*sys.argv[1:])
