"""The Acorn paper's two queries, and what must and must not be reused around them."""

import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.errors import PythonException
from pyspark.sql import functions as F

from tests.cache.conftest import AGES, OWNERS, wait_for_the_file_clock


def ages(frame):
    return sorted(row.age for row in frame.collect())


def test_the_main_job(eager, people_file, pets_file):
    people, pets = eager.read.parquet(people_file), eager.read.parquet(pets_file)

    assert ages(people.filter(lambda p: p.age > 18)) == [age for age in AGES if age > 18]
    first = eager.acorn.last_query
    assert (first.udfs[0].proved, first.python_rows, first.files_read) == (True, 0, [people_file])

    rows = people.join(pets, people.id == pets.owner).filter(people.age > 18).select("id").collect()
    assert sorted(row.id for row in rows) == [owner for owner in OWNERS if owner < len(AGES) and AGES[owner] > 18]
    second = eager.acorn.last_query
    assert second.files_read == [pets_file]
    assert second.cache_hits[0].entries[0] in first.sql


@pytest.mark.parametrize("spelling", [lambda floor: F.col("age") > floor, lambda floor: lambda p: p.age > floor])
def test_narrower_filters_hit_and_wider_ones_miss(eager, people_file, spelling):
    people = eager.read.parquet(people_file)
    people.filter(lambda p: p.age > 18).collect()
    assert ages(people.filter(spelling(30))) == [31, 50, 64]
    assert eager.acorn.last_query.files_read == []
    assert ages(people.filter(spelling(10))) == AGES
    assert eager.acorn.last_query.files_read == [people_file]
    assert any("age > 18" in miss.reason for miss in eager.acorn.last_query.cache_misses)


def test_z3_decides_what_intervals_cannot(eager, people_file):
    people = eager.read.parquet(people_file)
    people.filter("age > 20").collect()
    assert ages(people.filter("age > id + 20 AND id >= 0")) == [25, 30, 31, 50, 64]
    assert eager.acorn.last_query.files_read == []
    assert ages(people.filter("age > id + 15")) == [18, 19, 25, 30, 31, 50, 64]


def test_a_native_entry_does_not_hide_pythons_error(eager, tmp_path):
    pq.write_table(pa.table({"age": [40, None]}), tmp_path / "gaps.parquet")
    people = eager.read.parquet(str(tmp_path / "gaps.parquet"))
    assert ages(people.filter(people.age > 18)) == [40]
    with pytest.raises(PythonException, match="TypeError"):
        people.filter(lambda p: p.age > 18).collect()
    assert ages(people.filter(lambda p: p.age > 18).filter(people.age.isNotNull())) == [40]
    with pytest.raises(PythonException, match="TypeError"):
        people.filter(lambda p: p.age > 30).collect()


@pytest.mark.parametrize("admission", ["always", "auto"])
def test_a_rewritten_file_is_never_served(session, tmp_path, admission):
    """The file keeps its size, inode and mtime, and is rewritten as fast as the test can.

    `auto` keeps nothing of a file that was written within the clock's last tick, so every third round waits for that.
    """
    spark, path = session(admission=admission), tmp_path / "readings.parquet"
    pq.write_table(pa.table({"v": [0]}), path, compression="none", use_dictionary=False)
    original, frame = path.stat(), spark.read.parquet(str(path))
    for value in range(1, 30):
        pq.write_table(pa.table({"v": [value]}), path, compression="none", use_dictionary=False)
        os.utime(path, ns=(original.st_atime_ns, original.st_mtime_ns))
        assert path.stat().st_size == original.st_size
        waits = value % 3 == 0
        if waits:
            wait_for_the_file_clock()
        assert frame.agg(F.sum("v")).first()[0] == frame.agg(F.sum("v")).first()[0] == value
        if waits or admission == "always":
            assert spark.acorn.last_query.files_read == []


def test_the_budget_holds(session):
    spark = session(admission="always", maxBytes="8m")
    for start in range(8):
        assert spark.range(start, start + 200_000).toArrow().num_rows == 200_000
        assert 0 < sum(entry.bytes for entry in spark.acorn.cache.entries()) <= 8 << 20
    spark.range(3_000_000).toArrow()
    assert {entry.rows for entry in spark.acorn.cache.entries()} == {200_000}
    spark.acorn.cache.clear()
    assert spark.acorn.cache.entries() == []


def test_admission_never_keeps_nothing(session, people_file):
    spark = session(admission="never")
    for _ in range(2):
        spark.read.parquet(people_file).groupBy("age").count().collect()
    assert spark.acorn.last_query.files_read == [people_file]


def test_an_impure_udf_runs_again(eager):
    import random

    frame = eager.range(3).select(F.udf(lambda n: random.random(), "double")("id"))
    assert frame.collect() != frame.collect()
