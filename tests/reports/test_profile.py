import json
import re

import pytest

from acorn_db.cli import main
from tests.reports.browser import measured, needs_chromium

JOB = "<b>nightly</b> [red]"


def function(name, seconds, verdict, *blockers, kind="udf"):
    found = [{"reason": "unknown_call" if call else "unbounded_loop", "call": call} for call in blockers]
    return {"name": name, "kind": kind, "file": "job.py", "line": len(name), "verdict": verdict, "blockers": found} | {
        "python_rows": 10,
        "python_seconds": seconds,
    }


def event(job, run, day, native, *functions, misses=()):
    python = sum(one["python_seconds"] for one in functions)
    return json.dumps(
        {"format": "acorn-db-event", "version": 1, "time": f"2026-03-0{day}T23:00:00+00:00", "job": job, "run": run}
        | {"planning_seconds": 0, "execution_seconds": native + python, "python_seconds": python, "input_rows": 1800}
        | {"functions": functions, "cache": {"hits": [{"seconds_saved": 1.5}], "misses": misses}}
    )


@pytest.fixture
def log(tmp_path):
    fuzzy, packed = ("difflib.SequenceMatcher", "zlib.crc32"), "zlib.compress"
    lines = [
        event(JOB, "a", 1, 1, function("fuzzy", 8, "blocked", *fuzzy), misses=["it lacks ..."]),
        event(JOB, "b", 2, 2, function("packed", 1, "blocked", packed, None), function("plus", 3, "translatable")),
        event("other", "c", 2, 4, function("mapInPandas", 16, "blocked", kind="operator")),
    ]
    folder = tmp_path / "log [1]"
    folder.mkdir()
    foreign = ['{"format": "acorn-db-event", "version": 99}', "[1, 2]", '{"time": {"of": "day"}}', "text"]
    (folder / "one.jsonl").write_text("\n".join([*lines[:2], lines[0][:90]]))
    (folder / "two.jsonl").write_bytes("\n".join([*foreign, lines[2], ""]).encode() + b"\xff\xfe\n")
    return folder


def printed(capsys, *words):
    assert main(["profile", *map(str, words)]) == 0
    return capsys.readouterr().out


def test_the_sums(log, capsys):
    found = json.loads(printed(capsys, log, "--json"))
    assert (found["records"], found["skipped"], found["native_seconds"], found["python_seconds"]) == (3, 6, 7, 28)
    assert found["sources"] == {"library_calls": 9, "user_functions": 3, "operators": 16}
    assert (found["optimisable_seconds"], found["potentially_optimisable_seconds"], found["top_ten_seconds"]) == (
        3,
        8,
        8,
    )
    ranked = {name: [(row["name"], row["seconds"]) for row in found[name]] for name in ("blockers", "families")}
    assert ranked["blockers"] == [("difflib.SequenceMatcher", 8), ("zlib.crc32", 8), ("zlib.compress", 1)]
    assert ranked["families"] == [("zlib", 9), ("difflib", 8)]
    assert [one["name"] for one in found["functions"]] == ["fuzzy", "plus", "mapInPandas", "packed"]
    assert [(day["day"], day["python_seconds"]) for day in found["days"]] == [("2026-03-02", 20), ("2026-03-01", 8)]
    assert [job["name"] for job in found["jobs"]] == [JOB, "other"]
    assert [(run["seconds"], run["rows_per_second"]) for run in found["jobs"][0]["runs"]] == [(9, 200), (6, 300)]
    assert found["cache"] == {"hits": 3, "seconds_saved": 4.5, "misses": [{"reason": "it lacks ...", "count": 1}]}


def test_the_terminal_and_the_page_keep_names_as_text(log, capsys):
    table, page = printed(capsys, log), printed(capsys, log, "--html")
    assert JOB in table and re.search(r"difflib.SequenceMatcher +8.00 s", table) and "6 lines skipped" in table
    assert JOB not in page and "&lt;b&gt;nightly" in page


def test_a_log_of_only_foreign_lines_and_a_missing_one(tmp_path, capsys):
    for folder, complaint in (tmp_path / "no", "no folder"), (tmp_path, "holds no event log"):
        with pytest.raises(SystemExit):
            main(["profile", str(folder)])
        assert complaint in capsys.readouterr().err
    (tmp_path / "a.jsonl").write_text("text\n")
    (tmp_path / "b.jsonl").touch()
    assert all("0 actions, 1 line skipped" in printed(capsys, tmp_path, *flag) for flag in ([], ["--html"]))


def test_what_a_session_logs_is_read(spark, tmp_path, capsys):
    spark.conf.set("spark.acorn.eventLog.dir", str(tmp_path))
    spark.udf.register("swapped", lambda n: str(n).swapcase())
    spark.sql("SELECT swapped(id) FROM range(9)").mapInArrow(lambda batches: batches, "`swapped(id)` string").collect()
    found = json.loads(printed(capsys, tmp_path, "--json"))
    assert (found["records"], found["skipped"], found["blockers"][0]["name"]) == (1, 0, "str.swapcase")
    assert sum(found["sources"].values()) == pytest.approx(found["python_seconds"])
    assert found["sources"]["operators"] > 0


MEASURE = """<script>
const bars = [...document.querySelector("section").querySelectorAll(".bar i")].map(bar => bar.getBoundingClientRect());
document.title = JSON.stringify({
  bars: bars.map(bar => Math.round(8 * bar.width / bars[0].width)),
  overflows: document.documentElement.scrollWidth > innerWidth,
  clipped: [...document.querySelectorAll(".pair .table")].some(box => box.scrollWidth > box.clientWidth),
});
</script>"""


@needs_chromium
@pytest.mark.parametrize("width", [1200, 520])
def test_chromium_draws_the_charts_to_scale(log, tmp_path, capsys, width):
    printed(capsys, log, "--html", tmp_path / "profile.html")
    seen = measured((tmp_path / "profile.html").read_text(), MEASURE, tmp_path, width=width)
    assert seen == {"bars": [8, 8, 1], "overflows": False, "clipped": False}


@pytest.mark.parametrize("size", [(16 << 20) - 1, 16 << 20, 40 << 20])
def test_a_very_long_line_is_skipped_and_its_neighbours_are_read(log, capsys, size):
    (log / "other.jsonl").write_text("\n".join([event("a", "d", 1, 1), "x" * size, event("a", "d", 1, 1), "x" * size]))
    found = json.loads(printed(capsys, log, "--json"))
    assert (found["records"], found["skipped"]) == (3 + 2, 6 + 2)
