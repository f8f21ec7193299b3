"""Each parser of Java's patterns gives a result that its consumer accepts, or one of our errors."""

from contextlib import suppress

import pytest

from acorn_db.errors import PySparkException
from acorn_db.jvm import datetime_patterns
from acorn_db.jvm import regex as java_regex
from tests.support.plain_duckdb import connect
from tests.support.texts import PIECES, draws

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
