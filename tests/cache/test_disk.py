"""The disk tier. Each `run()` is a new session, which shares only the folder with those before it."""

import json
import math
import os
import stat
import subprocess
import sys
import zlib
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from acorn_db.cache.store import directory as folders
from acorn_db.cli import main
from acorn_db.sql import functions as F

ROWS = 3_000
JOB = """
import sys, zlib
from acorn_db.sql import SparkSession, functions as F
data, folder, buckets, least = sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
spark = SparkSession.builder.config("spark.acorn.cache.dir", folder).getOrCreate()
bucket = F.udf(lambda word: zlib.crc32(word.encode()) % buckets, "long")
groups = spark.read.parquet(data).withColumn("k", bucket("word")).groupBy("k").agg(F.count("*"), F.avg("n"))
print(sorted(row[:2] for row in groups.filter(F.col("k") >= least).collect()), spark.acorn.last_query.python_rows)
"""


def add_file(data, number, rows=ROWS):
    data.mkdir(exist_ok=True)
    numbers = range(number * ROWS, number * ROWS + rows)
    pq.write_table(pa.table({"n": numbers, "word": [f"w{n}" for n in numbers]}), data / f"{number}.parquet")


@pytest.fixture
def data(tmp_path):
    for number in range(2):
        add_file(tmp_path / "data", number)
    return tmp_path / "data"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "it's [a] *cache*"


@pytest.fixture
def run(session, data, folder):
    """The sorted rows of a query over `data`, and its record."""

    def run(query, **settings):
        spark = session(**{"dir": str(folder), "admission": "always"} | settings)
        rows = sorted(map(tuple, query(spark.read.parquet(str(data))).collect()), key=repr)
        return rows, spark.acorn.last_query

    return run


def total(frame):
    return frame.agg(F.sum("n"))


TOTAL = [(sum(range(2 * ROWS)),)]


def test_python_sees_each_row_once_across_processes(data, folder):
    def check(files, buckets, least, python_rows):
        counts = Counter(zlib.crc32(f"w{n}".encode()) % buckets for n in range(files * ROWS))
        command = [sys.executable, "-c", JOB, data, folder, str(buckets), str(least)]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        assert printed == f"{sorted(pair for pair in counts.items() if pair[0] >= least)} {python_rows}\n"

    check(2, 7, 4, python_rows=2 * ROWS)
    check(2, 7, 1, python_rows=0)
    add_file(data, 2)
    check(3, 7, 2, python_rows=ROWS)
    check(3, 7, 0, python_rows=0)
    assert [len(d.files) for entry in folders.Folder(folder) if (d := entry.description()).rows == 7] == [3]
    check(3, 5, 2, python_rows=3 * ROWS)


def test_a_later_session_matches_by_subsumption(run):
    run(lambda frame: frame.filter("n > 100"))
    rows, query = run(lambda frame: frame.filter("n > 5997").select("word"))
    assert (rows, query.files_read) == ([("w5998",), ("w5999",)], [])
    assert run(lambda frame: frame.filter("n > 10"))[1].files_read


@pytest.mark.parametrize(("first", "second"), [("always", "never"), ("never", "always")])
def test_a_function_matches_itself_translated_or_not(run, first, second):
    def query(frame):
        return frame.select(F.udf(lambda word: word.upper())("word"))

    expected, _ = run(query, translate=first)
    rows, record = run(query, translate=second)
    assert (rows, record.files_read) == (expected, []) and rows[0] == ("W0",)


def test_values_of_every_type_come_back(run):
    values = [
        "if(n % 2 = 0, -0.0D, 0.0D)",
        "if(n % 2 = 0, float('nan'), -0.0F)",
        "array(if(n % 2 = 0, 0.0D, -0.0D), NULL, double('-inf'))",
        "cast(n / 7 AS decimal(38, 30))",
        "named_struct('a', NULL, 'A b', map(n, array(word)))",
        "NULL",
        "if(n = 1, NULL, binary(concat(word, '\\0')))",
        "concat('\\0é😀', word)",
        "date'0001-01-01'",
        "timestamp_micros(n - 5)",
        "timestamp_ntz'9999-12-31 23:59:59.999999'",
        "make_dt_interval(0, 0, 0, n)",
        "tinyint(n)",
    ]

    def query(frame):
        return frame.filter("n < 100").selectExpr("n", *values)

    expected, _ = run(query, admission="never")
    run(query)
    rows, record = run(query)
    assert (repr(rows), record.files_read) == (repr(expected), [])
    assert math.copysign(1, rows[0][1]) == -1


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_session_reads_back_what_it_wrote_and_has_since_evicted(session, data, folder):
    spark = session(dir=str(folder), admission="always")
    frame = total(spark.read.parquet(str(data)))
    frame.collect()
    spark.conf.set("spark.acorn.cache.maxBytes", "0")
    spark.range(1).collect()
    assert not spark.acorn.cache.entries()
    assert (frame.collect(), spark.acorn.last_query.files_read) == (TOTAL, [])


def test_a_sort_comes_back_in_order(session, data, folder):
    for is_stored in (False, True):
        spark = session(dir=str(folder), admission="always")
        rows = spark.read.parquet(str(data)).orderBy(F.desc("n")).collect()
        assert [row.n for row in rows] == list(reversed(range(2 * ROWS)))
        assert (not spark.acorn.last_query.files_read) == is_stored


def test_what_is_not_worth_it_or_not_repeatable_is_not_written(run, folder):
    run(lambda frame: frame.filter("n = 1"), admission="auto")
    run(lambda frame: frame.select(F.udf(lambda n: os.getpid(), "long")("n")))
    assert not folder.exists()


@pytest.mark.filterwarnings("error::UserWarning")
def test_what_parquet_cannot_hold_is_passed_over_in_silence(run):
    assert run(lambda frame: frame.filter("n = 1").select("n", F.struct()))[0] == [(1, ())]


@pytest.mark.parametrize("change", ["rewritten", "removed"])
def test_a_changed_file_drops_what_depended_on_it(run, data, folder, change):
    run(total)
    (old,) = folder.iterdir()
    before = (data / "1.parquet").stat()
    if change == "removed":
        (data / "1.parquet").unlink()
    else:
        add_file(data, 1, rows=1)
        os.utime(data / "1.parquet", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run(total)[0] == [(sum(range(ROWS + (change == "rewritten"))),)]
    assert not old.exists()


def test_a_file_that_changes_during_the_query_is_not_stored(session, data, folder, monkeypatch):
    spark = session(dir=str(folder), admission="always")
    backend = spark._engine._backend
    store = backend.store
    monkeypatch.setattr(backend, "store", lambda plan: (store(plan), add_file(data, 1, rows=1))[0])
    total(spark.read.parquet(str(data))).collect()
    assert not folder.exists() and not spark.acorn.cache.entries()


def _rewrite_description(entry, change):
    written = json.loads((entry / "description.json").read_text())
    change(written["entry"])
    (entry / "description.json").write_text(json.dumps(written | {"sha256": folders._checksum(written["entry"])}))


def _replace(file, old, new):
    assert old in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(old, new))


def _link_out(entry):
    outside = (entry / "rows.parquet").rename(entry.parent.parent / "outside.parquet")
    (entry / "rows.parquet").symlink_to(outside)


DAMAGE = {
    "cut rows": lambda entry: os.truncate(entry / "rows.parquet", 40),
    "other rows": lambda entry: pq.write_table(pa.table({"c0": [1]}), entry / "rows.parquet"),
    "cut description": lambda entry: os.truncate(entry / "description.json", 200),
    "altered description": lambda entry: _replace(entry / "description.json", b'"sum"', b'"max"'),
    "no description at all": lambda entry: (entry / "description.json").write_text("[" * 100_000),
    "a link": _link_out,
    "SQL for a name": lambda entry: _rewrite_description(entry, lambda e: e["plan"][-2].update(name="error('')")),
    "an unknown node": lambda entry: _rewrite_description(entry, lambda e: e["plan"].append({"is": "Stored"})),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_costs_a_warning(run, folder, damage):
    run(total)
    (entry,) = folder.iterdir()
    DAMAGE[damage](entry)
    with pytest.warns(UserWarning, match="is dropped"):
        assert run(total)[0] == TOTAL
    assert not entry.exists() and run(total)[1].files_read == []


def test_an_entry_of_another_version_is_left_alone(run, folder, capsys):
    run(total)
    (entry,) = folder.iterdir()
    _replace(entry / "description.json", b'"version": 1', b'"version": 2')
    rows, query = run(total)
    assert rows == TOTAL and query.files_read and entry.exists()
    main(["cache", "ls", str(folder)])
    assert "made by another release" in capsys.readouterr().out


@pytest.mark.parametrize("moment", ["before", "after"])
def test_another_process_evicts_in_mid_query(run, folder, monkeypatch, moment):
    run(total)
    checked_rows = folders.OnDisk.checked_rows

    def evicting(entry, description):
        if moment == "before":
            entry.remove()
        file = checked_rows(entry, description)
        entry.remove()
        return file

    monkeypatch.setattr(folders.OnDisk, "checked_rows", evicting)
    assert run(total)[0] == TOTAL


def test_a_folder_that_cannot_be_made_costs_a_warning(run, tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(UserWarning, match="cache folder .* cannot be"):
        assert run(total, dir=str(tmp_path / "file" / "cache"))[0] == TOTAL


def test_the_least_useful_bytes_go_first(run, folder):
    run(total)
    run(lambda frame: frame.filter("n < 2500"))
    limit = sum(entry.bytes for entry in folders.Folder(folder)) + 100
    run(lambda frame: frame.agg(F.max("word")), maxDiskBytes=str(limit))
    assert sorted(entry.description().rows for entry in folders.Folder(folder)) == [1, 1]


def test_files_are_private(run, folder):
    run(total)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.rglob("*"))} == {0o700, 0o600}


def test_the_commands_list_and_remove_only_entries(run, folder, capsys):
    run(total)
    (entry,) = folder.iterdir()
    theirs = [folder / "notes.parquet", folder / "entry-mine" / "rows.parquet", entry / "notes.txt"]
    for file in theirs:
        file.parent.mkdir(exist_ok=True)
        file.touch()
    main(["cache", "ls", str(folder)])
    assert "1 row from 2 files" in capsys.readouterr().out
    main(["cache", "clear", str(folder)])
    assert capsys.readouterr().out == "Removed 1 entry.\n"
    assert sorted(path for path in folder.rglob("*") if path.is_file()) == sorted(theirs)
