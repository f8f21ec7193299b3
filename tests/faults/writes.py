"""Kills and crowds writers, and checks what readers then find: `python -m tests.faults.writes KILLS`."""

import itertools
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from acorn_db.errors import AnalysisException
from acorn_db.sources.files import listing
from acorn_db.sources.files.options import Options
from acorn_db.sources.files.write import local_commit, moves
from acorn_db.sql import SparkSession
from tests.faults.kills import processes

ROWS, PARTS = 60, 6


class Write(NamedTuple):
    mode: str
    """A save mode, or `dynamic`."""
    partitioned: bool
    parts: tuple[int, ...] = tuple(range(PARTS))
    into_partition: bool = False
    """Whether the path is the folder of its only part."""

    def run(self, spark, table, generation):
        ids = spark.range(ROWS).selectExpr("id", f"{generation} AS generation", f"id % {PARTS} AS part")
        rows = ids.filter(ids.part.isin(*self.parts))
        if self.into_partition:
            writer, table = rows.drop("part").write, table / f"part={self.parts[0]}"
        else:
            writer = rows.write.partitionBy(["part"] if self.partitioned else [])
        writer.option("partitionOverwriteMode", "dynamic" if self.mode == "dynamic" else "static")
        writer.option("maxRecordsPerFile", 5 if self.partitioned else 20)
        writer.parquet(str(table), self.mode.replace("dynamic", "overwrite"))

    def applied(self, before, generation):
        """The sorted pairs of id and generation that a table has after this write."""
        if self.mode == "append":
            kept = before
        elif self.mode == "dynamic" or self.into_partition:
            kept = [row for row in before if row[0] % PARTS not in self.parts]
        else:
            kept = []
        return sorted(kept + [(id, generation) for id in range(ROWS) if id % PARTS in self.parts])


def random_write(rng, partitioned):
    if not partitioned:
        return Write(rng.choice(["append", "overwrite"]), False)
    if rng.random() < 0.25:
        return Write(rng.choice(["append", "overwrite"]), True, (rng.randrange(PARTS),), into_partition=True)
    return Write(rng.choice(["append", "overwrite", "dynamic", "dynamic"]), True, tuple(rng.sample(range(PARTS), 4)))


def path_forms(table, partitioned):
    """Several ways to name all the rows of a table that is alone in its parent."""
    forms = {"folder": [table], "star": [table / "*"], "parent": [table.parent], "star above": [table.parent / "*"]}
    if partitioned:
        return forms | {"files": [table / "part=*/*.parquet"], "braces": [table / "part={0,1,2,3,4,5}"]}
    return forms | {"files": [table / "*.parquet"]}


def read(spark, paths):
    frame = spark.read.option("recursiveFileLookup", True).parquet(*map(str, paths))
    return sorted(map(tuple, frame.select("id", "generation").collect()))


def litter(root):
    """A process that is killed as it makes its folder leaves an empty one, which goes after a day."""
    return [folder for folder in root.rglob(".acorn-db-*") if set(os.listdir(folder)) - {"lock"}]


def _write_until_killed(table, write, generation, last_step, can_exchange, started):
    """Kills itself before that step of the commit. If it has no such step, it waits to be killed."""
    tempfile.tempdir = str(table.parents[1] / "tmp")
    steps, commit = itertools.count(), local_commit.DiskWrite.commit

    def counted(step):
        def run(*args):
            if next(steps) == last_step:
                os.kill(os.getpid(), signal.SIGKILL)
            return step(*args)

        return run

    def commit_in_steps(*args):
        moves.exchange = local_commit.exchange = counted(moves.exchange if can_exchange else lambda *paths: False)
        Path.replace, Path.rename, Path.unlink = map(counted, (Path.replace, Path.rename, Path.unlink))
        commit(*args)

    local_commit.DiskWrite.commit = commit_in_steps
    spark = SparkSession.builder.create()
    spark.range(1).collect()
    started.send(None)
    write.run(spark, table, generation)
    os.kill(os.getpid(), signal.SIGKILL)


def kill_once(spark, root, seed, contents):
    """Returns the kind of write, and what the kill left. `contents` has the rows of each table."""
    rng = random.Random(seed)
    partitioned = rng.random() < 0.7
    table, write = root / f"{partitioned}/table", random_write(rng, partitioned)
    last_step = rng.randrange(7) if rng.random() < 0.8 else None
    waiting, started = processes.Pipe(duplex=False)
    arguments = (table, write, seed, last_step, rng.random() < 0.7, started)
    process = processes.Process(target=_write_until_killed, args=arguments)
    process.start()
    started.close()
    if last_step is None:
        waiting.recv()
        time.sleep(rng.random() * 0.05)
        process.kill()
    process.join()
    assert process.exitcode == -signal.SIGKILL, "the write failed by itself"
    left_journal = any(table.parent.rglob("moves.json"))
    before, after = contents[partitioned], write.applied(contents[partitioned], seed)
    # Only the first reader meets what the kill left, so each form gets its turn at being first.
    if partitioned and rng.random() < 0.25:
        part = write.parts[0]
        if any(id % PARTS == part for id, _ in before) and any(id % PARTS == part for id, _ in after):
            allowed = [after] if left_journal else [before, after]
            found = read(spark, [table / f"part={part}"])
            assert found in [[row for row in rows if row[0] % PARTS == part] for rows in allowed], (seed, write)
    forms = list(path_forms(table, partitioned).values())
    first, *others = (read(spark, paths) for paths in rng.sample(forms, len(forms)))
    assert first in (before, after) and all(rows == first for rows in others), (seed, write)
    assert not litter(table.parent)
    contents[partitioned] = first
    return write.mode, "a journal" if left_journal else "new rows" if first == after else "old rows"


def kill_often(root, kills):
    (root / "tmp").mkdir()
    with SparkSession.builder.create() as spark:
        contents = {}
        for partitioned in (False, True):
            write = Write("error", partitioned)
            write.run(spark, root / f"{partitioned}/table", -1)
            contents[partitioned] = write.applied([], -1)
        return Counter(kill_once(spark, root, seed, contents) for seed in range(kills))


def _listed_whole(table, rng):
    """Every write of the crowd adds or replaces two files in each partition, so a listing shows a torn one."""
    paths = rng.choice(list(path_forms(table, True).values()))
    files = [file for root in listing.list_roots(list(map(str, paths)), Options({})) for file in root.files]
    by_write = Counter(os.path.basename(file)[:47] for file in files)
    assert set(by_write.values()) == {2 * PARTS}, by_write


def _crowd_member(root, number, rounds, barrier):
    rng, spark = random.Random(number), SparkSession.builder.create()
    for turn in range(rounds):
        generation, folder = turn * 100 + number, root / str(turn)
        for name, write in CROWDED.items():
            barrier.wait(timeout=120)
            if name == "mixed":
                write = Write(("overwrite", "append", "dynamic")[number % 3], True)
            try:
                write.run(spark, folder / name / "table", generation)
            except AnalysisException as error:
                assert write.mode == "error" and error.getCondition() == "PATH_ALREADY_EXISTS"
            else:
                (folder / f"{name}-{generation}.done").touch()
            for _ in range(10):
                _listed_whole(folder / name / "table", rng)


CROWDED = {mode: Write(mode, True) for mode in ("append", "overwrite", "dynamic", "error", "ignore", "mixed")}


def crowd(root, count, rounds):
    """Processes write to one new path at the same moment, in each mode, and list it while the others commit."""
    barrier = processes.Barrier(count)
    members = [processes.Process(target=_crowd_member, args=(root, n, rounds, barrier)) for n in range(count)]
    for member in members:
        member.start()
    for member in members:
        member.join()
    assert [member.exitcode for member in members] == [0] * count
    assert not list(root.rglob(".acorn-db-*"))
    with SparkSession.builder.create() as spark:
        for turn, name in itertools.product(range(rounds), CROWDED):
            rows = read(spark, [root / str(turn) / name / "table"])
            generations = {generation for _, generation in rows}
            assert rows == sorted(itertools.product(range(ROWS), generations))
            succeeded = {int(file.stem.partition("-")[2]) for file in (root / str(turn)).glob(f"{name}-*.done")}
            assert len(succeeded) == (1 if name == "error" else count) and generations <= succeeded
            if name == "mixed":
                assert sum(generation % 100 % 3 != 1 for generation in generations) == 1
            else:
                assert len(generations) == (count if name == "append" else 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        for (mode, left), times in sorted(kill_often(Path(one), int(sys.argv[1])).items()):
            print(f"{times} kills during {mode} left {left}")
        crowd(Path(other), 8, 10)
        print(f"8 processes wrote {10 * len(CROWDED)} paths together, and lost and duplicated nothing")
