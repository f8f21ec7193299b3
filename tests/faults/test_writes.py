import json
import threading

import pytest

from acorn_db.datatypes.classes import StructType
from acorn_db.errors import QueryExecutionException
from acorn_db.ir.expr import EvalMode
from acorn_db.sources.files import locks
from acorn_db.sources.files.locks import FolderLocks
from acorn_db.sources.files.write import staging
from acorn_db.sources.files.write.target import Mode, Target
from tests.faults import writes


def test_a_killed_write_is_whole_or_absent_for_every_reader(tmp_path):
    outcomes = writes.kill_often(tmp_path, 12)
    assert {left for _, left in outcomes} >= {"a journal", "old rows"}


def test_eight_processes_write_one_path(tmp_path):
    writes.crowd(tmp_path, 8, 1)


def put(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def lines(spark, path):
    return sorted(row.value for row in spark.read.text(str(path), recursiveFileLookup=True).collect())


def appending(path):
    return staging.staged(Target("text", str(path), Mode.APPEND, StructType(), (), {}, EvalMode()))


STAGE = ".acorn-db-" + "0" * 32


@pytest.mark.parametrize(
    ("path", "expected"),
    [("t", "ab"), ("t/*", "ab"), ("t/k=*/*.txt", "ab"), ("t/k=2", "b"), ("t/k=2/b.txt", "b"), ("", "ab"), ("*", "ab")],
)
def test_a_journal_of_version_1_is_finished(spark, tmp_path, path, expected):
    journal = {"version": 1, "departures": ["k=1", "k=2"], "arrivals": ["k=1/a.txt", "k=2/b.txt"]}
    stage = {"claimed": "", "moves.json": json.dumps(journal), "old-0/x.txt": "x", "new/k=1/a.txt": "a"}
    put(tmp_path / "t" / STAGE, stage | {"new/k=2/b.txt": "b"})
    put(tmp_path / "t", {"k=2/y.txt": "y"})
    assert lines(spark, tmp_path / path) == list(expected)
    assert not writes.litter(tmp_path)


def test_a_commit_that_cannot_be_finished_is_an_error_and_keeps_its_files(spark, tmp_path):
    put(tmp_path, {"a.txt": "a", f"{STAGE}/claimed": "", f"{STAGE}/moves.json": '{"version": 99}'})
    with pytest.raises(QueryExecutionException, match="stopped half way"):
        lines(spark, tmp_path)
    assert (tmp_path / STAGE / "moves.json").exists()


def test_a_glob_does_not_match_a_write_in_progress(spark, tmp_path):
    put(tmp_path, {"t/a.txt": "a"})
    with appending(tmp_path / "t") as (new, _):
        put(new, {"b.txt": "b"})
        assert lines(spark, tmp_path / "t/*") == ["a"]
    assert lines(spark, tmp_path / "t/*") == ["a", "b"]


@pytest.mark.parametrize("below", ["", "k=1"])
def test_an_overwrite_spares_an_append_in_progress(spark, tmp_path, below):
    put(tmp_path, {"t/k=1/a.txt": "a"})
    with appending(tmp_path / "t" / below) as (new, _):
        put(new, {"b.txt": "b"})
        spark.sql("SELECT 'c'").write.mode("overwrite").text(str(tmp_path / "t"))
    assert lines(spark, tmp_path / "t") == ["b", "c"]


def test_a_write_whose_surroundings_are_overwritten_says_so(spark, tmp_path):
    put(tmp_path, {"all/t/a.txt": "a"})
    with pytest.raises(QueryExecutionException, match="replaced or deleted"), appending(tmp_path / "all/t"):
        spark.sql("SELECT 'c'").write.mode("overwrite").text(str(tmp_path / "all"))
    assert lines(spark, tmp_path / "all") == ["c"]


def test_an_overwrite_replaces_a_broken_link(spark, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "nothing")
    spark.sql("SELECT 'c'").write.mode("overwrite").text(str(tmp_path / "link"))
    assert lines(spark, tmp_path / "link") == ["c"] and not (tmp_path / "nothing").exists()


@pytest.mark.parametrize("path", ["t", "t/k=1", "t/k=1/a.txt", "*/*", "", "link"])
def test_a_reader_waits_for_a_commit(spark, tmp_path, path):
    put(tmp_path, {"t/k=1/a.txt": "a"})
    if path == "link":
        (tmp_path / path).symlink_to(tmp_path / "t/k=1")
    commit = FolderLocks()
    commit.enter(str(tmp_path / "t"), exclusive=True)
    (tmp_path / "t/k=1").rename(tmp_path / "t/.aside")

    def end():
        with commit:
            (tmp_path / "t/.aside").rename(tmp_path / "t/k=1")

    threading.Timer(0.05, end).start()
    assert lines(spark, tmp_path / path) == ["a"]


def test_a_lock_that_is_never_let_go_is_named(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "WAIT_SECONDS", 0.02)
    with FolderLocks() as held, pytest.raises(QueryExecutionException, match=f"{tmp_path} locked"):
        held.enter(str(tmp_path), exclusive=True)
        lines(spark, tmp_path)
