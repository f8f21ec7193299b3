"""Each parser of ours gives a result that its consumer accepts, or one of our errors."""

import json
import random
from contextlib import suppress

import pytest

from acorn_db.cache.store.directory import _checksum
from acorn_db.datatypes.ddl import parse_type
from acorn_db.errors import PySparkException
from acorn_db.jvm import datetime_patterns
from acorn_db.jvm import regex as java_regex
from acorn_db.sql import functions as F
from tests.faults.texts import PIECES, SCALE, draws
from tests.support.plain_duckdb import connect

DDL = [
    *(f"{word} " for word in "a int string collate utf8_lcase interval day to second year month not null".split()),
    *"array< map< struct< > > , : decimal( char( varchar( ) 0 39 9999999999 ² İ ` `b` comment 'c' ' /* -- \0".split(),
]
REGEX = [
    *r"( ) ( ) [ ] [^ && - | * + ? *+ +? {2} {0,} {1001} {3,1} {99999999999} { } . ^ $ \ \1 \9 \k<n> \b \R \z".split(),
    *r"(?: (?= (?<= (?<! (?> (?<n> (?i) (?x) (?m) (?-i: \Q \E \d \W \p{Lu} \P{ \x{110000} \ud800 \0 \cA # a".split(),
    *("\0", " ", "\n", "é", "\ud800", "\\x{10ffff}", "{" + "9" * 5000 + "}", "a{01}"),
]
TIME = [*"yyyy yy y MM MMM M d dd D HH h a mm ss SSS S E G Q XXX Z z VV O ' '' 'T' [ ] [ ] - % { $1 \\ é".split(), "\0"]


@pytest.fixture
def database():
    with connect() as database:
        yield database


def test_ddl():
    parsed = 0
    for text in draws(3000, DDL, longest=7) + draws(300):
        with suppress(PySparkException):
            parsed += bool(parse_type(text).json())
    assert parsed > 20


def test_regular_expressions(database):
    converted = 0
    for source in [*draws(500, REGEX, longest=6), *draws(100), "(" * 5000, "[" * 5000, "(" * 400 + ")" * 400]:
        with suppress(PySparkException):
            in_re2, in_python = java_regex.for_re2(source), java_regex.for_python(source)
            if in_re2:
                (found,) = database.execute("SELECT regexp_matches('aA 1', ?)", [in_re2.pattern]).fetchone()
                assert found == bool(in_python.compiled.search("aA 1")), source
                converted += 1
    assert converted > 50


def test_replacements():
    for text in [*draws(500, [*PIECES, "$", "1", "${n}"]), "$" + "1" * 5000]:
        parts = java_regex.replacement_parts(text, 1, {"n": 1})
        assert {part for part in parts or () if isinstance(part, int)} <= {0, 1}


def test_date_patterns(database):
    """DuckDB accepts the SQL, and text that does not fit is NULL."""
    ran = 0
    for pattern in [*draws(60, TIME), *draws(10), "[" * 2000 + "y"]:
        for convert, value in (
            (datetime_patterns.printed, "TIMESTAMPTZ '2024-03-01'"),
            (datetime_patterns.parsed, "'2024'"),
        ):
            with suppress(PySparkException):
                ran += len(database.execute(f"SELECT {convert(value, pattern, 'Europe/Paris')}").fetchall())
    assert ran > 30


ODD_VALUES = [None, True, -1, 0, 1, 10**30, 1e308, float("nan"), "", "error('x')", [], [[]], {}, {"node": 0}]


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


@pytest.mark.filterwarnings("ignore:The cache entry")
@pytest.mark.parametrize("part", ["plan", "the rest"])
def test_entry_descriptions(session, tmp_path, part):
    """Even with a checksum that fits, no description fails a query. Only one with another plan may change its rows."""
    session().range(50).write.parquet(str(tmp_path / "data"))

    def ask(least):
        spark = session(admission="always", dir=str(tmp_path / "cache"), maxDiskBytes="1" if least else "1g")
        frame = spark.read.parquet(str(tmp_path / "data")).filter(F.col("id") >= least)
        rows = frame.select("id", F.col("id").cast("string").alias("text")).filter("id % 2 = 0").collect()
        spark.stop()
        return sorted(rows)

    ask(0)
    (entry,) = (tmp_path / "cache").iterdir()
    original, rng = {file: file.read_bytes() for file in entry.iterdir()}, random.Random(0)
    for _ in range(15 * SCALE):
        entry.mkdir(exist_ok=True)
        for file, content in original.items():
            file.write_bytes(content)
        written = json.loads(original[entry / "description.json"])
        in_plan = list(places_in(written["entry"]["plan"]))
        others = [(written["entry"], key) for key in written["entry"]] + list(places_in(written["entry"]["files"]))
        holder, key = rng.choice(in_plan if part == "plan" else others)
        holder[key] = rng.choice(ODD_VALUES)
        (entry / "description.json").write_text(json.dumps(written | {"sha256": _checksum(written["entry"])}))
        rows = ask(45)
        assert part == "plan" or rows == [(46, "46"), (48, "48")], (key, holder[key])
