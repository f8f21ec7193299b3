"""Kills a job as it changes tables, and crowds one warehouse: `python -m tests.faults.warehouse KILLS`."""

import itertools
import os
import random
import signal
import sys
import tempfile
import threading
from collections import Counter
from pathlib import Path

from acorn_db.errors import AnalysisException, SparkRuntimeException
from acorn_db.sql import SparkSession
from tests.faults.kills import processes

FOLDERS = {"a": "a", "b": "b", "db.c": "db.db/c"}
STEPS_ON_DISK = {"os.rename", "os.mkdir", "os.remove", "os.rmdir", "sqlite3.connect", "fcntl.flock"}
WEIGHTS = {"rename": 8, "drop": 5, "create as select": 3}
BATCH = 12


def session(root):
    builder = SparkSession.builder.master("local[1]").config("spark.sql.warehouse.dir", f"{root}/warehouse")
    return builder.enableHiveSupport().create()


def rows_of(frame):
    return sorted(map(tuple, frame.select("id", "p").collect()))


# Kills


def next_change(rng, tables):
    """A kind of change, its statement or its arguments of `saveAsTable`, and the tables that it should leave.

    A table is (is it partitioned, its rows).
    """
    name, first = rng.choice(list(FOLDERS)), rng.randrange(10**9)
    new = [(n, n % 3 + first % 2) for n in range(first, first + BATCH)]
    query = f"SELECT id, CAST(id % 3 + {first % 2} AS INT) AS p FROM range({first}, {first + BATCH})"
    others, split = {key: table for key, table in tables.items() if key != name}, rng.random() < 0.7

    def leaving(partitioned, rows):
        return others | {name: (partitioned, sorted(rows))}

    by = "PARTITIONED BY (p)" if split else ""
    changes = {"overwrite by saveAsTable": ((query, name, "overwrite", split), leaving(split, new))}
    if name not in tables:
        changes["create"] = f"CREATE TABLE {name} (id BIGINT, p INT) {by}", leaving(split, [])
        changes["create as select"] = f"CREATE TABLE {name} {by} AS {query}", leaving(split, new)
    else:
        partitioned, old = tables[name]
        changes["append"] = (query, name, "append", partitioned), leaving(partitioned, old + new)
        changes["overwrite"] = f"INSERT OVERWRITE {name} {query}", leaving(partitioned, new)
        changes["overwrite by nothing"] = f"INSERT OVERWRITE {name} {query} WHERE false", leaving(partitioned, [])
        changes["truncate"] = f"TRUNCATE TABLE {name}", leaving(partitioned, [])
        changes["drop"] = "DROP DATABASE db CASCADE" if name == "db.c" else f"DROP TABLE {name}", others
        if (other := {"a": "b", "b": "a"}.get(name)) and other not in tables:
            changes["rename"] = f"ALTER TABLE {name} RENAME TO {other}", others | {other: tables[name]}
        if partitioned:
            kept = [row for row in old if row[1] not in {p for _, p in new}]
            dynamic = f"SET spark.sql.sources.partitionOverwriteMode=dynamic; INSERT OVERWRITE {name} {query}"
            changes["dynamic overwrite"] = f"{dynamic}; RESET", leaving(True, kept + new)
            changes["overwrite a partition"] = (
                f"INSERT OVERWRITE {name} PARTITION (p = 4) SELECT id FROM ({query})",
                leaving(True, [row for row in old if row[1] != 4] + [(n, 4) for n, _ in new]),
            )
            changes["drop partitions"] = (
                f"ALTER TABLE {name} DROP IF EXISTS PARTITION (p = 1), PARTITION (p = 2)",
                leaving(True, [row for row in old if row[1] not in (1, 2)]),
            )
    (kind,) = rng.choices(list(changes), [WEIGHTS.get(kind, 1) for kind in changes])
    return kind, *changes[kind]


def make(spark, change):
    spark.sql("CREATE DATABASE IF NOT EXISTS db")
    if isinstance(change, str):
        for statement in change.split("; "):
            spark.sql(statement)
    else:
        query, name, mode, partitioned = change
        spark.sql(query).write.saveAsTable(name, mode=mode, partitionBy=["p"] if partitioned else [])


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def _at_a_step(rng):
    counted, last = itertools.count(), rng.randrange(250)
    sys.addaudithook(lambda event, _: event in STEPS_ON_DISK and next(counted) == last and die())


def _once_files_have_moved(rng):
    """Between a rename into a table's folder and the catalog's next transaction."""
    left = rng.randint(1, 4)

    def watch(event, args):
        nonlocal left
        if event == "os.rename" and "/.acorn-db-" not in str(args[1]):
            left -= 1
        if event == "sqlite3.connect" and left <= 0:
            die()

    sys.addaudithook(watch)


def _after_a_while(rng):
    threading.Timer(rng.random() * 0.3, die).start()


def _work_until_killed(root, changes, begun, seed):
    tempfile.tempdir = root
    spark = session(root)
    make(spark, changes[0])  # the first is slow with imports, and would draw most kills
    (_at_a_step, _once_files_have_moved, _after_a_while)[seed % 3](random.Random(seed))
    for number, change in enumerate(changes[1:], 1):
        begun.value = number
        make(spark, change)
    die()


def _by_path(spark, path):
    try:
        return rows_of(spark.read.schema("id bigint, p int").option("basePath", path.split("/*")[0]).parquet(path))
    except AnalysisException as error:
        if error.getCondition() != "PATH_NOT_FOUND":
            raise
        return []


def _check_files(spark, root, *states):
    for name, folder in FOLDERS.items():
        allowed = [tables[name][1] if name in tables else [] for tables in states]
        for pattern in ("", "/*"):
            assert _by_path(spark, f"{root}/warehouse/{folder}{pattern}") in allowed, (name, pattern)


def _tables(spark):
    found = {}
    for name in filter(spark.catalog.tableExists, FOLDERS):
        partitioned = any(column.isPartition for column in spark.catalog.listColumns(name))
        found[name] = partitioned, rows_of(spark.table(name))
    return found


def kill_once(root, seed, tables):
    """Returns the kind of change that was under way, whether it was made, and the tables as they are left."""
    rng, kinds, changes, states = random.Random(seed), [], [], [tables]
    for _ in range(12):
        kind, change, after = next_change(rng, states[-1])
        kinds, changes, states = [*kinds, kind], [*changes, change], [*states, after]
    begun = processes.RawValue("i", 1)
    process = processes.Process(target=_work_until_killed, args=(root, changes, begun, seed))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL, "the job failed by itself"
    before, after = states[begun.value : begun.value + 2]
    with session(root) as spark:
        if seed % 2:
            _check_files(spark, root, before, after)  # as a reader finds them who never opens the catalog
        left = _tables(spark)
        assert left in (before, after), (seed, changes[begun.value])
        _check_files(spark, root, left)
    return kinds[begun.value], left == after, left


def kill_often(root, kills):
    """How often each kind of change was under way, by whether it came to be made. All are in one warehouse."""
    outcomes, tables = Counter(), {}
    for seed in range(kills):
        kind, is_made, tables = kill_once(str(root), seed, tables)
        outcomes[kind, is_made] += 1
    return outcomes


# A crowd


def _batch(spark, number):
    return spark.range(number * BATCH, (number + 1) * BATCH).selectExpr("id", "CAST(id % 3 AS INT) AS p")


def _batches_in(spark, name):
    """The numbers of the batches in a table, each of which must be there whole and once."""
    sizes = Counter(n // BATCH for n, _ in rows_of(spark.table(name)))
    assert set(sizes.values()) <= {BATCH}, (name, sizes)
    return set(sizes)


def _share(root, first, rounds, start):
    tempfile.tempdir = root
    with session(root) as spark:
        start.wait()
        for turn, number in enumerate(range(first, first + rounds)):
            rows = _batch(spark, number)
            rows.write.saveAsTable("log", mode="append", partitionBy="p")
            assert number in _batches_in(spark, "log")
            rows.write.saveAsTable("latest", mode="overwrite", partitionBy="p" if number % 2 else None)
            try:
                assert len(_batches_in(spark, "latest")) == 1
            except SparkRuntimeException as error:
                # As in Spark, a query fails if its table is overwritten as it runs.
                assert "FAILED_READ_FILE" in str(error)
            try:
                rows.write.saveAsTable(f"first_{turn}")
                rows.write.saveAsTable("winners", mode="append")
            except AnalysisException as error:
                assert error.getCondition() == "TABLE_OR_VIEW_ALREADY_EXISTS"
            spark.sql("CREATE DATABASE IF NOT EXISTS db")
            rows.write.saveAsTable("db.passing", mode="append")
            spark.sql("DROP TABLE IF EXISTS db.passing")


def crowd(root, count, rounds):
    """Processes append to one table, overwrite another, race to create a third, and create and drop a fourth."""
    start = processes.Barrier(count)
    running = [processes.Process(target=_share, args=(str(root), n * rounds, rounds, start)) for n in range(count)]
    for process in running:
        process.start()
    for process in running:
        process.join()
    assert [process.exitcode for process in running] == [0] * count
    with session(root) as spark:
        assert _batches_in(spark, "log") == set(range(count * rounds))
        assert len(_batches_in(spark, "latest")) == 1
        winners = [number for turn in range(rounds) for number in _batches_in(spark, f"first_{turn}")]
        assert len(winners) == rounds
        assert _batches_in(spark, "winners") == set(winners)
        assert not spark.catalog.tableExists("db.passing")
        assert not Path(root, "warehouse/db.db/passing").exists()
        for name in ("log", "latest", "winners"):
            for pattern in ("", "/*"):
                assert _by_path(spark, f"{root}/warehouse/{name}{pattern}") == rows_of(spark.table(name))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        for (kind, is_made), times in sorted(kill_often(one, int(sys.argv[1])).items()):
            print(f"{times:4} killed in {kind}, which was {'made' if is_made else 'not made'}")
        crowd(other, 8, 15)
        print("8 processes on one warehouse lost and duplicated nothing")
