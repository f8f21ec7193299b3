import base64
import difflib
import json
import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
from html.parser import HTMLParser
from pathlib import Path
from textwrap import dedent

import pytest
from pyspark.errors import IllegalArgumentException
from pyspark.sql import functions as F

import acorn_db
from acorn_db.reports.highlighting import sql_lines
from tests.reports.browser import measured, needs_chromium

MARKUP = "<img src=x onerror=alert(1)>"


def shout(text):
    return None if text is None else text.upper()


def likeness(text):
    words = text or ""
    return difflib.SequenceMatcher(None, words, "acorn").ratio()


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def report(tmp_path):
    def written(spark, suffix="json"):
        file = tmp_path / f"report.{suffix}"
        spark.acorn.report(file)
        return json.loads(file.read_text())["sessions"][0] if suffix == "json" else file.read_text()

    return written


@pytest.fixture
def busy(eager):
    """A session with a proof, a refusal, a hit and a near miss."""
    words = eager.createDataFrame([("oak",), ("ǰ",), (None,)], "word string")
    words.select(F.udf(shout)("word"), F.udf(likeness, "double")("word")).collect()
    for least in (5, 20, 1):
        eager.range(50).filter(f"id > {least}").collect()
    return eager


def rechecked(smtlib, tmp_path):
    """The answers of the z3 program, which must be those that the file claims."""
    (tmp_path / "proof.smt2").write_text(smtlib)
    z3 = shutil.which("z3", path=sysconfig.get_path("scripts")) or pytest.skip("the z3 program is not installed")
    answers = subprocess.run([z3, tmp_path / "proof.smt2"], capture_output=True, text=True, timeout=60).stdout.split()
    assert answers == re.findall(r"; (sat|unsat)$", smtlib, re.MULTILINE)
    return answers


def test_json_tells_of_each_udf(busy, report):
    proved, refused = report(busy)["udfs"]
    assert proved["source"].startswith("def shout(text):\n") and proved["source"].endswith("text.upper()")
    assert (proved["native_rows"], proved["python_rows"]) == (2, 1)
    (translation,) = proved["translations"]
    assert translation["proved"] and translation["guard"] and "upper(" in translation["sql"]
    assert any("upper" in assumption for assumption in translation["assumptions"])

    assert (refused["native_rows"], refused["python_rows"]) == (0, 3)
    (translation,) = refused["translations"]
    assert (translation["proved"], translation["sql"], translation["smtlib"]) == (False, None, None)
    obstacle = translation["obstacles"][0]
    assert (obstacle["call"], obstacle["line"]) == ("difflib.SequenceMatcher", likeness.__code__.co_firstlineno + 2)
    assert obstacle["source"].startswith("return difflib") and obstacle["hint"] in translation["reason"]


def test_json_tells_of_the_cache_even_after_stop(busy, report):
    busy.stop()
    session = report(busy)
    *_, narrower, wider = session["queries"]
    ((hit,), misses) = narrower["cache_hits"], wider["cache_misses"]
    assert "20" in hit["applied"] or "21" in hit["applied"]
    assert hit["seconds_saved"] == session["seconds_saved"] > 0
    assert misses[0]["reason"] and not wider["cache_hits"]
    assert {entry["name"]: entry["hits"] for entry in session["cache_entries"]}[hit["entries"][0]] == 1


def test_totals_outlast_history_and_leave_out_explain(session, report):
    spark = session(translate="always", admission="never")
    frame = spark.range(3).select(F.udf(lambda n: n % 2, "long")("id"))
    frame.explain()
    for _ in range(105):
        frame.collect()
    found = report(spark)
    assert (found["query_count"], len(found["queries"]), found["queries"][0]["number"]) == (105, 100, 6)
    assert [(udf["query_count"], udf["native_rows"]) for udf in found["udfs"]] == [(105, 315)]


def test_totals_are_bounded(eager, report, monkeypatch):
    monkeypatch.setattr(eager._engine.totals.functions, "limit", 2)
    for function in (lambda n: n % 2, lambda n: n % 3):
        eager.range(3).select(F.udf(function, "long")("id")).collect()
    for modulus in range(4, 10):
        eager.range(3).select(F.udf(lambda n, m=modulus: n % m, "long")("id")).collect()
    found = report(eager)
    assert (len(found["udfs"]), found["dropped_udfs"]) == (2, 1)
    looped = found["udfs"][1]
    assert (len(looped["translations"]), looped["dropped_translations"], looped["native_rows"]) == (4, 2, 18)


def test_the_page_says_when_rows_are_not_counted(session, report):
    spark = session(translate="always")
    with pytest.raises(Exception, match="ZeroDivisionError"):
        spark.range(5).select(F.udf(lambda n: 10 // n, "long")("id")).collect()
    assert report(spark)["udfs"][0]["native_rows"] is None
    assert "not counted" in report(spark, "html")


def test_a_function_without_source_or_translation_is_reported(session, report):
    spark = session(translate="never")
    spark.range(2).select(F.udf(eval("lambda n: n"), "long")("id"), F.udf(abs, "long")("id")).collect()
    text = Page(report(spark, "html")).text
    assert text.count("no source text") == text.count("translate is never") == 2


def test_z3_rechecks_a_proof_from_each_place(busy, report, tmp_path):
    (link,) = [attrs for _, attrs in Page(report(busy, "html")).elements if "download" in attrs]
    smtlib = base64.b64decode(link["href"].partition(",")[2]).decode()
    assert link["download"] == "shout.smt2"
    assert smtlib == report(busy)["udfs"][0]["translations"][0]["smtlib"]
    assert {"sat", "unsat"} == set(rechecked(smtlib, tmp_path))
    assert "unsat" in rechecked(acorn_db.translate(lambda n: n % 7, ["int"], "int").smtlib, tmp_path)


@pytest.fixture
def marked_up(eager, tmp_path):
    """A session with markup in a UDF's name, source, literal and path, and in a column's name and a filter."""
    file = tmp_path / f"{MARKUP}.py"
    file.write_text(
        dedent(f"""
        def tag(n):
            return "</div>{MARKUP}" if n else "\\ud7ff"  # </pre><script>alert(2)</script>
        def refused(n):
            return format(object(), "") + "{MARKUP}"
        tag.__name__ = '"{MARKUP}'
        """)
    )
    functions = runpy.run_path(str(file))
    frame = eager.createDataFrame([(1, "a")], ["n", MARKUP])
    frame.select(F.udf(functions["tag"])("n"), F.udf(functions["refused"])("n")).collect()
    frame.filter("n > 0").collect()
    frame.filter("n > 0").filter(F.col(MARKUP) == MARKUP).collect()
    return eager


def test_the_page_escapes_users_text_and_loads_nothing(marked_up, report):
    page = Page(report(marked_up, "html"))
    assert not {"img", "script", "link", "iframe"} & {tag for tag, _ in page.elements}
    assert all(attrs["href"].startswith(("#", "data:text/plain")) for _, attrs in page.elements if "href" in attrs)
    assert next(attrs["download"] for _, attrs in page.elements if "download" in attrs).startswith('"<img')
    for shown in (f'"{MARKUP}', f"{MARKUP}.py:2", f"'</div>{MARKUP}'", "# </pre><script>alert(2)</script>"):
        assert shown in page.text


def test_laying_out_sql_leaves_its_strings_alone():
    lines = sql_lines("CASE WHEN a THEN 'it''s WHEN END' ELSE \" ELSE\" END")
    assert ["".join(piece.text for piece in line) for line in lines] == [
        "CASE",
        "  WHEN a THEN 'it''s WHEN END'",
        '  ELSE " ELSE"',
        "END",
    ]


MEASURE = """<script>
const style = selector => getComputedStyle(document.querySelector(selector));
const [source, sql] = [".numbered", ".sql"].map(selector => document.querySelector(selector).getBoundingClientRect());
document.title = JSON.stringify({
  culprit: document.querySelector(".culprit").textContent.trim(),
  highlighted: style(".culprit").backgroundColor != style(".numbered > div").backgroundColor,
  beside: source.right <= sql.left && source.top < sql.bottom,
  overflows: document.documentElement.scrollWidth > innerWidth,
  dark: parseInt(style("body").backgroundColor.slice(4)) < 128,
});
</script>"""


@needs_chromium
@pytest.mark.parametrize(("width", "dark"), [(1200, False), (520, True)])
def test_chromium_draws_the_page(busy, report, tmp_path, width, dark):
    seen = measured(report(busy, "html"), MEASURE, tmp_path, width=width, dark=dark)
    assert seen.pop("culprit").startswith("return ")
    assert seen == {"highlighted": True, "beside": width > 800, "overflows": False, "dark": dark}


@pytest.mark.parametrize(("name", "complaint"), [("report.txt", r"\.html or \.json"), ("no/r.html", "no folder")])
def test_a_bad_path_is_refused_before_the_script_runs(spark, tmp_path, name, complaint):
    with pytest.raises(IllegalArgumentException, match=complaint):
        spark.acorn.report(tmp_path / name)
    process = run(tmp_path, name, "print('ran')")
    assert (process.returncode, process.stdout) == (2, "") and re.search(complaint, process.stderr)


def run(folder: Path, report: str, script: str):
    (folder / "job.py").write_text(dedent(script))
    command = [sys.executable, "-m", "acorn_db", "run", "--report", report, "job.py"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(("ending", "status"), [("pass", 0), ("sys.exit(3)", 3), ("1 / 0", 1)])
def test_the_command_reports_every_session_however_the_script_ends(tmp_path, ending, status):
    script = f"""
        import os, sys
        from pyspark.sql import SparkSession, functions as F
        os.mkdir("elsewhere"); os.chdir("elsewhere")
        first = SparkSession.builder.appName("first").getOrCreate()
        first.range(4).select(F.udf(lambda n: n % 2, "long")("id")).collect()
        first.stop()
        SparkSession.builder.appName("second").getOrCreate().newSession().range(1).count()
        {ending}
    """
    assert run(tmp_path, "report.json", script).returncode == status
    found = json.loads((tmp_path / "report.json").read_text())
    assert found["format_version"] == 1
    assert [(s["name"], s["query_count"]) for s in found["sessions"]] == [("first", 1), ("second", 0), ("second", 1)]
    assert "lambda n: n % 2" in found["sessions"][0]["udfs"][0]["source"]


def test_a_script_without_a_session_gets_a_page(tmp_path):
    assert run(tmp_path, "report.html", "").returncode == 0
    assert "started no session" in (tmp_path / "report.html").read_text()


def test_jinja_loads_only_for_a_page(tmp_path):
    script = """
        import sys
        from pyspark.sql import SparkSession
        for name in ("own.json", "own.html"):
            SparkSession.builder.getOrCreate().acorn.report(name)
            print("jinja2" in sys.modules)
    """
    assert run(tmp_path, "report.json", script).stdout.split() == ["False", "True"]
