"""Every release must open `cache_v1`, which was written in format version 1. Never write it again.

Two of its entries were made over `people.parquet`, and name it `/data/people.parquet`.
"""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from acorn_db.cache.store.directory import RESULTS
from acorn_db.cli import main
from acorn_db.sql import functions as F

STORED = Path(__file__).parent / "cache_v1"
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def checksum(entry):
    return hashlib.sha256(json.dumps(entry, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


@pytest.fixture
def folder(tmp_path):
    """A copy. No checkout keeps a file's path or stamp, so these are put in, as docs/formats.md describes them."""
    folder = shutil.copytree(STORED, tmp_path / "cache")
    people, status = str(folder / "people.parquet"), (folder / "people.parquet").stat()
    for file in folder.glob("entry-*/description.json"):
        written = json.loads(file.read_text())
        assert (written["version"], written["sha256"]) == (1, checksum(written["entry"]))
        entry = json.loads(json.dumps(written["entry"]).replace('"/data/people.parquet"', json.dumps(people)))
        for stamp in entry["files"].values():
            stamp[:] = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
        entry["results"] = RESULTS  # it counts corrected results, and is no version of the format
        file.write_text(json.dumps(written | {"entry": entry, "sha256": checksum(entry)}))
    return folder


def test_it_is_listed(folder, capsys):
    main(["cache", "ls", str(folder)])
    listed = capsys.readouterr().out
    assert "3 entries" in listed and "4 rows from 1 file" in listed and "another release" not in listed


def test_it_serves_queries(session, folder):
    spark = session(dir=str(folder), admission="always")
    people = spark.read.parquet(str(folder / "people.parquet"))

    def served(frame):
        rows = sorted(map(tuple, frame.collect()))
        assert spark.acorn.last_query.cache_hits and not spark.acorn.last_query.files_read
        return rows

    assert served(people.filter("age > 40").select("name")) == [("Di",), ("Ed",)]
    assert served(people.groupBy("city").agg(F.sum("age"))) == [("Oslo", 12 + 30 + 64), ("Rome", 19 + 50)]
    sums = spark.range(1000).groupBy((F.col("id") % 3).alias("k")).agg(F.sum("id"))
    assert served(sums.filter("k > 0")) == [(k, sum(range(k, 1000, 3))) for k in (1, 2)]


def test_what_an_earlier_release_computed_is_not_served(session, tmp_path, capsys):
    folder = shutil.copytree(STORED, tmp_path / "cache")
    spark = session(dir=str(folder), admission="always")
    main(["cache", "ls", str(folder)])
    assert "another release" in capsys.readouterr().out
    spark.range(1000).groupBy((F.col("id") % 3).alias("k")).agg(F.sum("id")).collect()
    assert not spark.acorn.last_query.cache_hits
