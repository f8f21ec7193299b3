import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from acorn_db.errors import IllegalArgumentException, PythonException
from acorn_db.sources.files.scratch import JOURNAL, Scratch
from acorn_db.sources.files.write import local_commit, moves
from acorn_db.sql import SparkSession
from acorn_db.sql import functions as F
from tests.faults import kills, worker


def test_kills_lose_nothing(tmp_path):
    assert kills.kill_often(tmp_path, 6).total() == 6


def test_eight_processes_share_a_folder(tmp_path):
    assert kills.crowd(tmp_path, 8, 12) == [0] * 8


class Killed(BaseException):
    pass


@pytest.mark.parametrize("how", ["killed", "interrupted"])
@pytest.mark.parametrize("where", ["dynamic", "no exchange", "only inside"])
def test_an_overwrite_stopped_at_each_rename_leaves_old_or_new(spark, tmp_path, monkeypatch, where, how):
    monkeypatch.setattr(local_commit, "exchange", lambda *paths: False)
    monkeypatch.setattr(moves, "exchange", lambda *paths: False)
    monkeypatch.setattr(local_commit, "_can_replace", lambda folder: where != "only inside")
    mode, replace, seen = "dynamic" if where == "dynamic" else "static", Path.replace, set()

    def write(generation):
        rows = spark.createDataFrame([(generation, "a"), (generation, "b")], "generation int, part string")
        rows.write.option("partitionOverwriteMode", mode).parquet(str(tmp_path / "out"), "overwrite", "part")

    def die(*args):
        raise Killed

    for last in itertools.count():
        write(0)
        turns = itertools.count()
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", lambda *p, n=turns, last=last: die() if next(n) == last else replace(*p))
            if how == "killed":
                patch.setattr(moves.Moves, "_back", die)
            try:
                write(1)
                break
            except Killed:
                pass
        (one, _), (other, _) = spark.read.parquet(str(tmp_path / "out")).collect()
        assert one == other
        seen.add(one)
    assert seen == ({0, 1} if how == "killed" else {0})
    assert not list(tmp_path.rglob(".acorn-db-*"))


FULL_DISK = """
import resource, signal, sys, warnings
from tests.faults import worker
root, spark = sys.argv[1], worker.session(sys.argv[1])
worker.check_query(spark, root, 39)
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
with warnings.catch_warnings(record=True, action="always") as caught:
    worker.check_query(spark, root, 2)
    worker.check_query(spark, root, 3)
print(len(caught), "cannot be written" in str(caught[0].message))
try:
    worker.overwrite(spark, f"{root}/out/static", 1, "static")
except Exception as error:
    print(type(error).__name__)
"""


def test_a_full_disk_costs_one_warning_and_no_old_data(tmp_path, spark):
    kills.prepare(tmp_path)
    run = subprocess.run([sys.executable, "-c", FULL_DISK, tmp_path], capture_output=True, text=True)
    assert run.stdout.split() == ["1", "True", "QueryExecutionException"], run.stderr
    assert spark.read.parquet(f"{tmp_path}/out/static").filter("generation = 0").count() == worker.ROWS
    assert not list(tmp_path.rglob(".acorn-db-*"))


INTERRUPTED = """
import signal, sys, time
from acorn_db.sql import SparkSession, functions as F
signal.signal(signal.SIGINT, signal.default_int_handler)
spark = SparkSession.builder.getOrCreate()
spark.range(400_000).write.parquet(sys.argv[1])
ids = spark.read.parquet(sys.argv[1])
slow = F.udf(lambda n: time.sleep(0.05) or n, "long")
endless = spark.range(10**13).filter("id % 7 = 3")
for action in [
    endless.count,
    endless.filter("id % 7 + id % 5 < 0").checkpoint,
    endless.filter("id % 7 + id % 5 < 0").collect,
    lambda: endless.filter("id % 7 + id % 5 < 0").write.parquet(sys.argv[1], "overwrite"),
    ids.agg(F.sum(slow("id"))).collect,
    ids.select(slow("id")).collect,
    ids.mapInArrow(lambda batches: (time.sleep(600) for _ in batches), "id long").collect,
]:
    try:
        print("running", flush=True)
        action()
    except KeyboardInterrupt:
        print(ids.filter("id < 5").count(), flush=True)
"""


def test_ctrl_c_stops_a_query_and_the_session_goes_on(tmp_path):
    """Each query would run for many minutes."""
    assert [answer for answer, _ in interrupted(tmp_path)] == ["5"] * 7


def interrupted(folder):
    """For each query, what the session answers after Ctrl-C, and how soon."""
    command = [sys.executable, "-c", INTERRUPTED, folder / "ids"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        watchdog = threading.Timer(60, process.kill)
        watchdog.start()
        while process.stdout.readline():
            time.sleep(0.7)
            process.send_signal(signal.SIGINT)
            sent = time.monotonic()
            yield process.stdout.readline().strip(), time.monotonic() - sent
        watchdog.cancel()


def test_threads_share_sessions_and_a_folder(session, tmp_path):
    sessions = [
        session(translate="always", admission="always", dir=str(tmp_path / "cache"), maxBytes="1m") for _ in "ab"
    ]
    sessions[0].range(1000).write.parquet(str(tmp_path / "ids"))

    def ask(number):
        spark, least = sessions[number % 2], number * 37 % 900
        shifted = F.udf(lambda n: n + number % 5, "long")
        frame = spark.read.parquet(str(tmp_path / "ids")).filter(f"id >= {least}")
        return frame.agg(F.sum(shifted("id"))).first()[0] == sum(n + number % 5 for n in range(least, 1000))

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(ask, range(60)))


def _count(_):
    return SparkSession.active().range(3).count()


def _count_in_a_thread(n):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(_count, n).result()


@pytest.mark.parametrize("function", [_count, _count_in_a_thread])
def test_a_udf_that_uses_the_session_gets_an_error(spark, function):
    with pytest.raises(PythonException, match="A UDF cannot use the session"):
        spark.range(2).select(F.udf(function, "long")("id")).collect()
    assert spark.range(2).count() == 2


FORKED = """
import os, pathlib, signal, sys
from acorn_db.sources.files.scratch import Scratch
from acorn_db.sql import SparkSession
scratch = Scratch(pathlib.Path(sys.argv[1]))
if not os.fork():
    sys.exit()
os.wait()
spark = SparkSession.builder.getOrCreate()
if not os.fork():
    signal.alarm(30)
    try:
        spark.range(5).filter("id > 1").count()
    except NotImplementedError as error:
        print("forked" in str(error), SparkSession.builder.create().range(5).filter("id > 1").count(), flush=True)
    os._exit(0)
os.wait()
print(scratch.path.exists(), spark.range(5).filter("id > 0").count())
"""


def test_a_forked_child_gets_an_error_and_leaves_the_parent_its_files(tmp_path):
    run = subprocess.run([sys.executable, "-c", FORKED, tmp_path], capture_output=True, text=True, timeout=60)
    assert run.stdout.split() == ["True", "3", "True", "4"], run.stderr


def test_scratch_that_may_hold_users_data_is_never_just_removed(tmp_path):
    with Scratch(tmp_path) as scratch:
        (scratch.path / JOURNAL).touch()
    Scratch(tmp_path).close()
    assert list(tmp_path.iterdir()) == [scratch.path]


def test_a_removal_of_scratch_that_is_cut_short_is_taken_up_again(tmp_path, monkeypatch):
    def die(*args, **kwargs):
        raise Killed

    scratch = Scratch(tmp_path)
    for number in range(20):
        (scratch.path / str(number)).mkdir()
    rmdir, turns = os.rmdir, itertools.count()
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(os, "rmdir", lambda *args, **kwargs: (die if next(turns) == 19 else rmdir)(*args, **kwargs))
        scratch.close()
    Scratch(tmp_path).close()
    assert not list(tmp_path.iterdir())


def test_memory_and_threads_are_honoured_and_a_larger_table_spills(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with SparkSession.builder.master("local[1]").config("spark.driver.memory", "96m").create() as spark:
        connection = spark._engine._backend._connection
        assert connection.rows("SELECT current_setting('threads'), current_setting('memory_limit')") == [
            (1, "96.0 MiB")
        ]
        frozen = spark.range(3_000_000).selectExpr("concat(repeat('x', 40), id) AS text").checkpoint()
        assert any(path.stat().st_size > 1 << 20 for path in tmp_path.rglob("*")) and frozen.count() == 3_000_000
    assert os.listdir(tmp_path) == []
    with pytest.raises(IllegalArgumentException, match="at least 64m"):
        SparkSession.builder.config("spark.driver.memory", "1k").create()
