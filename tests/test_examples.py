"""The examples run as a user runs them, and the jobs print what they printed on real Spark."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
ON_SPARK = (ROOT / "tests/recorded/answers/flights.txt").read_text()


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout


def test_flights_prints_what_spark_printed(tmp_path):
    python(EXAMPLES / "demo.py", "--unpack", tmp_path)
    assert python("-m", "acorn_db", "run", EXAMPLES / "flights.py", tmp_path) == ON_SPARK


def test_the_etl_job_prints_what_spark_printed():
    printed = python("-m", "acorn_db", "run", EXAMPLES / "etl.py")
    assert printed == (ROOT / "tests/recorded/answers/etl.txt").read_text()


def test_the_demo_proves_its_udf_and_drills_down_from_the_cache():
    printed = python(EXAMPLES / "demo.py")
    assert ON_SPARK in printed
    assert "Z3 proved that compensation(int, int) -> int equals this SQL for all inputs" in printed

    files_read = re.findall(r"^\d +(\S+) ", printed, re.MULTILINE)
    assert files_read == ["flights.csv", "airlines.csv", "none", "none"]

    python_rows = dict(re.findall(r"^(on|off) .* s +([\d,]+) +\d+$", printed, re.MULTILINE))
    assert python_rows["on"] == "0"
    assert int(python_rows["off"].replace(",", "")) >= 336_776


def test_people_and_pets_reads_people_only_when_the_cache_cannot_serve():
    printed = python(EXAMPLES / "people_and_pets.py")
    assert re.findall(r"^(.+): ids (.+)\n  read +(.+)$", printed, re.MULTILINE) == [
        ("Adults", "[1, 3, 5]", "people"),
        ("Adults with pets", "[1, 3, 5]", "pets"),
        ("Over 30", "[1, 5]", "no file"),
        ("Over 10", "[1, 2, 3, 4, 5]", "people"),
    ]
    assert "; 0 rows in Python" in printed


def test_each_of_two_spellings_reads_one_folder_and_serves_the_other():
    sources = [("Columns", "b=Key1"), ("UDF", "the cache"), ("UDF", "b=Key1"), ("Columns", "the cache")]
    expected = [f"{title}: ['x', 'y'], from {source}" for title, source in sources]
    assert python(EXAMPLES / "two_spellings.py").splitlines() == expected
