"""Kills a job again and again, and checks what it leaves: `python -m tests.faults.kills KILLS`."""

import multiprocessing
import os
import random
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq

from tests.faults import worker

# Workers are forked from a server that has done their imports, so that a kill costs little.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    [
        "tests.faults.worker",
        "filelock",
        "acorn_db.parser.statements",
        "acorn_db.backends.duckdb.io.parquet",
        "acorn_db.catalog.metastore",
        "acorn_db.sql.commands",
    ]
)


def prepare(root):
    with worker.session(root) as spark:
        spark.range(worker.ROWS).write.parquet(f"{root}/data")
        for mode in ("static", "dynamic"):
            worker.overwrite(spark, f"{root}/out/{mode}", 0, mode)


def _work(root, seed, rounds):
    tempfile.tempdir = f"{root}/tmp"
    worker.main(root, seed, rounds)


def start(root, seed, rounds=None):
    (root / "tmp").mkdir(exist_ok=True)
    process = processes.Process(target=_work, args=(root, seed, rounds))
    process.start()
    return process


def _being_written(root):
    patterns = {
        "the renames of an output": "out/dynamic/.acorn-db-*/moves.json",
        "an output": "out/**/.acorn-db-*/claimed",
        "an entry": "cache/.acorn-db-*/claimed",
    }
    try:
        return next((name for name, pattern in patterns.items() if any(root.glob(pattern))), "nothing")
    except OSError:
        return "nothing"


def _assert_whole(table):
    assert sorted(table["id"].to_pylist()) == list(range(worker.ROWS))
    assert len(table["generation"].unique()) == 1


def kill_once(root, seed):
    """Returns what the job was writing when it died."""
    rng, process = random.Random(seed), start(root, seed)
    aim = rng.choice(["an entry", "an entry", "an output", "an output", "the renames of an output", None])
    deadline = time.monotonic() + (2 if aim else 0.2 + rng.random() * 0.3)
    while time.monotonic() < deadline and _being_written(root) != aim:
        time.sleep(0.0005)
    time.sleep(rng.random() * {"an entry": 0.004, "an output": 0.02}.get(aim, 0))
    assert process.is_alive(), "the job failed by itself"
    process.kill()
    process.join()
    caught = _being_written(root)
    # Any reader finds a plain overwrite whole. A dynamic one is finished by our next read.
    _assert_whole(pq.read_table(root / "out" / "static"))
    with worker.session(root) as spark, warnings.catch_warnings(action="error", category=UserWarning):
        for mode in ("static", "dynamic"):
            _assert_whole(spark.read.parquet(f"{root}/out/{mode}").select("id", "generation").limit(10**6).toArrow())
        for modulus in rng.sample(range(2, worker.MODULI), 4):
            worker.check_query(spark, root, modulus)
        worker.overwrite(spark, f"{root}/out/static", seed, "static")
    assert _being_written(root) == "nothing", "what the dead job left was not cleared"
    # The last job's is still there. One killed as it made its folder leaves an empty one, which goes after a day.
    assert len(left := [f for f in (root / "tmp").iterdir() if set(os.listdir(f)) - {"lock"}]) <= 1, left
    return caught


def kill_often(root, kills):
    prepare(root)
    return Counter(kill_once(root, seed) for seed in range(kills))


def crowd(root, count, rounds):
    """The exit codes of processes that share one small folder."""
    prepare(root)
    running = [start(root, seed, rounds) for seed in range(count)]
    for process in running:
        process.join()
    return [process.exitcode for process in running]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        print("killed while writing:", dict(kill_often(Path(one), int(sys.argv[1]))))
        print("exit codes of 8 processes on one folder:", codes := crowd(Path(other), 8, 150))
    sys.exit(any(codes))
