"""A source that is not files works through the protocol alone: nothing in the cache or the optimiser knows it."""

import uuid
from dataclasses import dataclass, field, replace

import pytest

from acorn_db.analyzer.relation import Relation
from acorn_db.backends.duckdb.io.readers import READERS
from acorn_db.datatypes import classes as t
from acorn_db.errors import PySparkException
from acorn_db.ir.plan import Scan
from acorn_db.sources.files.partitions import visible
from acorn_db.sources.source import ExactVersion
from acorn_db.sql import functions as F


@dataclass(eq=False)
class Batch:
    """The numbers of one day, with a counter of writes. It also counts how often it is read."""

    day: int
    numbers: list[int]
    writes: int | None = 0
    reads: int = 0
    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    kind = "batch"

    def version(self):
        return None if self.writes is None else ExactVersion(self.writes)


@dataclass(frozen=True)
class MemorySource:
    parts: tuple[Batch, ...]
    schema = t.StructType([t.StructField("n", t.INT)])
    partitions = t.StructType([t.StructField("day", t.INT)])
    is_read_directly = False

    def identity(self):
        return "memory", *(batch.name for batch in self.parts)

    def summary(self):
        return f"{len(self.parts)} batches in memory"

    def estimated_rows(self):
        return sum(len(batch.numbers) for batch in self.parts)

    def partition_values(self):
        return [(batch.day,) for batch in self.parts]

    def prune(self, kept):
        return replace(self, parts=tuple(batch for batch in self.parts if (batch.day,) in kept))

    def contains(self, other):
        return set(other.parts) <= set(self.parts)

    def added_since(self, earlier):
        return replace(self, parts=tuple(batch for batch in self.parts if batch not in earlier.parts))


def read_batches(connection, scan, *, in_order, numbered):
    rows = []
    for batch in scan.source.parts:
        batch.reads += 1
        rows += [(n, batch.day) for n in batch.numbers]
    values = ", ".join(f"({n}, {day}, {position}::BIGINT)" for position, (n, day) in enumerate(rows))
    return f"(SELECT c0, c1{', c2' if numbered else ''} FROM (VALUES {values}) AS batches(c0, c1, c2))"


@pytest.fixture(autouse=True)
def reader(monkeypatch):
    monkeypatch.setitem(READERS, MemorySource, read_batches)


def frame(spark, *batches):
    return spark._frame(Relation.of(*visible(Scan(MemorySource(batches)))))


def total(spark, *batches):
    return frame(spark, *batches).agg(F.sum("n")).collect()[0][0]


def test_it_is_queried_and_explained(spark, capsys):
    rows = frame(spark, Batch(1, [1, 2]), Batch(2, [3]))
    assert rows.filter("n > 1").select("n", "day", F.input_file_name()).collect() == [(2, 1, ""), (3, 2, "")]
    assert spark.acorn.last_query.files_read == rows.inputFiles() == []
    rows.explain(True)
    assert "Scan 2 batches in memory" in capsys.readouterr().out


def test_it_is_cached_until_its_version_changes(eager):
    batch = Batch(1, [1, 2])
    assert (total(eager, batch), total(eager, batch), batch.reads) == (3, 3, 1)
    batch.numbers, batch.writes = [10, 20], 1
    assert (total(eager, batch), total(eager, batch), batch.reads) == (30, 30, 2)


def test_only_what_was_added_is_read(eager):
    old, new = Batch(1, [1, 2]), Batch(2, [4])
    assert (total(eager, old), total(eager, old, new)) == (3, 7)
    assert (old.reads, new.reads) == (1, 1)


def test_it_is_pruned(spark):
    first, second = Batch(1, [1, 2]), Batch(2, [4])
    assert frame(spark, first, second).filter("day = 2").collect() == [(4, 2)]
    assert (first.reads, second.reads) == (0, 1)


@pytest.mark.parametrize("admission", ["auto", "always"])
def test_without_a_version_it_is_cached_only_on_request(session, admission):
    spark, batch = session(admission=admission), Batch(1, [1, 2], writes=None)
    assert total(spark, batch) == 3
    batch.numbers = [5]
    assert (total(spark, batch), spark.acorn.cache.entries()) == (5, [])
    cached = frame(spark, batch).cache()
    assert cached.collect() == [(5, 1)]
    batch.numbers = [6]
    assert cached.collect() == [(5, 1)]


def test_it_stays_out_of_the_cache_folder(eager, tmp_path):
    eager.conf.set("spark.acorn.cache.dir", str(tmp_path / "cache"))
    assert total(eager, Batch(1, [1, 2])) == 3 and eager.acorn.cache.entries()
    assert not list(tmp_path.rglob("*.parquet"))
    eager.range(100_000).agg(F.sum("id")).collect()
    assert list(tmp_path.rglob("*.parquet"))


def test_a_source_without_a_reader_is_refused_by_name(spark, monkeypatch):
    monkeypatch.delitem(READERS, MemorySource)
    with pytest.raises(PySparkException, match="1 batches in memory"):
        total(spark, Batch(1, [1]))


def test_a_file_that_is_named_twice_is_not_served_once_from_the_cache(session, tmp_path):
    (file := tmp_path / "n.csv").write_text("1\n2\n")
    for admission in ("never", "always"):
        spark = session(admission=admission)
        counts = [len(spark.read.csv([str(file)] * times, "n int").collect()) for times in (1, 2)]
        assert counts == [2, 4]
