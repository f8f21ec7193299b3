"""Every release must read the log that four runs of 0.1.0 wrote in `event_log_v1`. Never write it anew."""

import difflib
import json
from pathlib import Path

import pytest

from acorn_db.cli import main
from acorn_db.sql import functions as F

FOLDER = Path(__file__).with_name("event_log_v1")


def events_in(folder):
    return [json.loads(line) for file in sorted(folder.glob("*.jsonl")) for line in file.read_text().splitlines()]


EVENTS = events_in(FOLDER)


def seconds_in(*names):
    return pytest.approx(sum(f["python_seconds"] for e in EVENTS for f in e["functions"] if f["name"] in names))


def printed(capsys, *flags):
    assert main(["profile", str(FOLDER), *flags]) == 0
    return capsys.readouterr().out


def test_the_sums_are_those_of_the_lines(capsys):
    found = json.loads(printed(capsys, "--json"))
    python, execution = (sum(event[f"{part}_seconds"] for event in EVENTS) for part in ("python", "execution"))
    assert (found["records"], found["skipped"]) == (12, 0)
    assert (found["python_seconds"], found["native_seconds"]) == pytest.approx((python, execution - python))
    assert [(blocker["name"], blocker["seconds"]) for blocker in found["blockers"]] == [
        ("difflib.SequenceMatcher", seconds_in("likeness")),
        ("textwrap.shorten", seconds_in("teaser")),
        ("zlib.adler32", seconds_in("bucket")),
    ]
    assert found["optimisable_seconds"] == seconds_in("tidy", "with_tax")
    assert found["potentially_optimisable_seconds"] == seconds_in("likeness", "teaser", "bucket")
    assert found["sources"]["operators"] == seconds_in("passed_on")
    assert [(job["name"], job["run_count"], job["file"], job["line"]) for job in found["jobs"]] == [
        ("match_customers", 2, "match_customers.py", 19),
        ("daily_orders", 1, "daily_orders.py", 19),
        ("label_events", 1, "label_events.py", 11),
    ]
    assert found["cache"]["hits"] == 1
    assert sum(miss["count"] for miss in found["cache"]["misses"]) == sum(len(e["cache"]["misses"]) for e in EVENTS)


@pytest.mark.parametrize("flags", [[], ["--html"]], ids=["table", "html"])
def test_it_is_shown(capsys, flags):
    shown = printed(capsys, *flags)
    assert "difflib.SequenceMatcher" in shown and "match_customers.py:6" in shown


def fields_of(value, path=""):
    if isinstance(value, dict):
        return {
            field for name, part in value.items() for field in (f"{path}.{name}", *fields_of(part, f"{path}.{name}"))
        }
    return {field for item in value for field in fields_of(item, path)} if isinstance(value, list) else set()


def test_a_field_goes_only_with_a_new_version(session, tmp_path):
    spark = session(admission="always")
    spark.conf.set("spark.acorn.eventLog.dir", str(tmp_path))
    spark.range(3).select(F.udf(lambda n: difflib.SequenceMatcher(None, "a", str(n)).ratio())("id")).collect()
    for least in (50, 70):
        spark.range(100).filter(F.col("id") > least).collect()
    written = events_in(tmp_path)
    assert written[0]["version"] > 1 or fields_of(EVENTS) <= fields_of(written)
