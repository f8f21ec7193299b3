import datetime
import difflib
import json
import subprocess
import sys
import zlib

import pytest

from acorn_db.errors import IllegalArgumentException, PythonException
from acorn_db.sql import functions as F

LOG = "spark.acorn.eventLog.dir"


@pytest.fixture
def logged(spark, tmp_path):
    """The events of `spark` so far."""
    spark.conf.set(LOG, str(tmp_path / "new" / "log"))
    return lambda: [json.loads(line) for file in tmp_path.rglob("*.jsonl") for line in file.read_text().splitlines()]


def likeness(n):
    return difflib.SequenceMatcher(None, str(zlib.crc32(bytes(n))), "12").ratio()


def test_an_event_has_each_verdict_and_every_blocker(spark, logged):
    doubled = F.udf(lambda n: n * 2, "long")
    spark.range(7).select(F.udf(likeness, "double")("id"), doubled("id")).collect()
    (event,) = logged()
    assert (event["version"], event["file"], event["input_rows"], event["error"]) == (1, __file__, 7, None)
    blocked, cheap = event["functions"]
    assert (blocked["verdict"], blocked["line"], blocked["python_rows"]) == (
        "blocked",
        likeness.__code__.co_firstlineno,
        7,
    )
    assert {blocker["call"] for blocker in blocked["blockers"]} >= {"difflib.SequenceMatcher", "zlib.crc32"}
    assert (cheap["verdict"], cheap["blockers"]) == ("translatable", [])
    assert 0 < event["python_seconds"] < event["execution_seconds"]
    assert {"kind": "table_scan", "rows": 7}.items() <= event["operators"][-1].items()


def test_an_event_holds_no_rows_and_no_text_constants(spark, logged):
    spark.conf.set("spark.acorn.udf.translate", "always")
    spark.conf.set("spark.hadoop.fs.s3a.secret.key", "secret-setting")
    pepper = 'secret\'s "pepper"'
    frame = spark.createDataFrame([(987654321, "secret-row")], "n int, s string").filter("s != 'secret-filter'")
    frame.select(F.udf(lambda text: text + pepper)("s"), "n").collect()
    with pytest.raises(PythonException, match="secret-row"):
        frame.select(F.udf(lambda text: float(text), "double")("s")).collect()
    done, failed = logged()
    assert done["functions"][0]["verdict"] == "proved" and failed["error"] == "PythonException"
    assert not any(word in json.dumps([done, failed]) for word in ("secret", "pepper", "987654321"))


@pytest.mark.parametrize("value", [987654321, 0.987654321, "x987654321", datetime.date(1987, 6, 5)], ids=repr)
def test_values_that_a_pivot_or_a_partition_makes_constants_are_left_out(spark, logged, tmp_path, value):
    frame = spark.createDataFrame([(1, value)], ["n", "key"])
    frame.groupBy("n").pivot("key").count().collect()
    frame.write.partitionBy("key").parquet(str(tmp_path / "parts"))
    assert spark.read.parquet(str(tmp_path / "parts")).first().key == value
    texts = [text for event in logged() for text in (event["plan"], *event["sql"])]
    assert any("parts/key=?/" in text for text in texts)
    assert not any(str(value) in text for text in texts)


def test_an_event_has_the_caches_decisions(spark, logged):
    spark.conf.set("spark.acorn.cache.admission", "always")
    for least in (50, 70, 20):
        spark.range(100).filter(F.col("id") > least).collect()
    first, hit, miss = (event["cache"] for event in logged())
    assert (first["stored"], hit["hits"][0]["kind"]) == (1, "narrower")
    assert set(miss["misses"]) == {"it holds only the rows where ..."}


def test_explain_logs_nothing(spark, logged):
    spark.range(3).explain()
    assert logged() == []


def test_a_log_that_cannot_be_written_only_warns(spark, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(IllegalArgumentException, match="Name a folder"):
        spark.conf.set(LOG, str(tmp_path / "file"))
    spark.conf.set(LOG, str(tmp_path / "file" / "log"))
    with pytest.warns(UserWarning, match="cannot be written"):
        assert spark.range(3).count() == 3


ACTIONS = """
import sys
from acorn_db.sql import SparkSession
spark = SparkSession.builder.config("spark.acorn.eventLog.dir", sys.argv[1]).getOrCreate()
for rows in range(20):
    spark.range(rows).collect()
"""


def test_processes_share_a_folder(logged, tmp_path):
    processes = [subprocess.Popen([sys.executable, "-c", ACTIONS, tmp_path / "shared"]) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert sorted(event["input_rows"] for event in logged()) == sorted([*range(20)] * 2)
    assert len({event["run"] for event in logged()}) == 2
