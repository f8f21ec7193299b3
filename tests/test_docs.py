"""The docs' examples run and give what their comments say, and all that the pages point to is there."""

import ast
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README, CONTRIBUTING = ROOT / "README.md", ROOT / "CONTRIBUTING.md"
PAGES = [README, CONTRIBUTING, *sorted(ROOT.glob("docs/*.md"))]
NEEDS_SPARK = ROOT / "docs" / "spark.md"

# What an example takes for granted, unless it calls activate() itself.
GIVEN = """
import acorn_db
from acorn_db.sql import SparkSession, functions as F
spark = SparkSession.builder.config("spark.acorn.cache.admission", "always").getOrCreate()
people = spark.createDataFrame([(1, 36), (2, 9)], "id int, age int")
pets = spark.createDataFrame([(1,)], "owner int")
rows = spark.sql("SELECT DATE '2024-01-01' + int(id) day, 'web' channel, id amount, 2023 + id % 2 year FROM range(99)")
rows.write.csv("sales", header=True, compression="gzip")
rows.write.parquet("orders")
orders = spark.read.parquet("orders")
"""


def text_of(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def prose(page):
    return re.sub(r"^```.*?^```", "", text_of(page), flags=re.DOTALL | re.MULTILINE)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def asserting(line):
    """`expression  # literal` as an assertion, and any other line as it is."""
    code, _, comment = line.partition("  # ")
    try:
        ast.parse(code, mode="eval")
        expected = ast.literal_eval(comment)
    except (SyntaxError, ValueError):
        return line
    return line if code.startswith("print(") else f"assert ({code}) == {expected!r}, {code}"


@each([page for page in PAGES if examples(page) and page not in (CONTRIBUTING, NEEDS_SPARK)])
def test_the_examples_run(page, tmp_path):
    code = "\n".join(map(asserting, "\n".join(examples(page)).splitlines()))
    script = tmp_path / "example.py"
    script.write_text(code if "activate()" in code else GIVEN + code, encoding="utf-8")
    run = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr
    promised = re.findall(r"^print\(.*\)  # (.*)$", code, re.MULTILINE)
    assert [line for line in run.stdout.splitlines() if line in promised] == promised, run.stdout


def test_the_examples_for_contributors_are_in_the_files_that_they_name():
    quoted = re.findall(r"From \[.*?\]\((.*?)\):\n\n```python\n(.*?)\n```", text_of(CONTRIBUTING), re.DOTALL)
    assert len(quoted) == len(examples(CONTRIBUTING))
    assert [file for file, code in quoted if code not in text_of(ROOT / file)] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each(PAGES)
def test_links_lead_somewhere(page):
    def is_broken(link):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        return not target.exists() or (anchor and anchor not in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    assert list(filter(is_broken, links)) == []


@each(PAGES)
def test_named_files_and_make_targets_exist(page):
    named = re.findall(
        r"(?<![\w/.])(?:acorn_db|benchmarks|docs|examples|tests|translators|verifier)/[\w/.]*\w", text_of(page)
    )
    assert [name for name in named if not (ROOT / name).exists() and not name.startswith("benchmarks/data")] == []
    targets = re.findall(r"(?:`|^)make ([a-z-]+)(?=`| +#| [A-Z]|$)", text_of(page), re.MULTILINE)
    assert set(targets) <= set(re.findall(r"^([a-z-]+):", text_of(ROOT / "Makefile"), re.MULTILINE))


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"]({page.relative_to(ROOT)}) |" not in text_of(README)] == []


def test_the_architecture_has_the_layers_that_are_enforced():
    (contract,) = tomllib.loads(text_of(ROOT / "pyproject.toml"))["tool"]["importlinter"]["contracts"]
    assert " > ".join(contract["layers"]) in text_of(ROOT / "docs" / "architecture.md")
