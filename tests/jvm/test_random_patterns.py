"""Each parser of Java's patterns gives a result that its consumer accepts, or one of our errors."""

import itertools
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


REPLACEMENTS = {"$0": "ab", "$1": "b", "${n}": "b", "$11": "b1", r"\$": "$", "\\\\": "\\", r"\n": "n", "x": "x"}
"""What Java puts for each piece where `a(?<n>b)` has matched "ab"."""


def replaced(text):
    """The text that the replacement `text` gives for that match, or None if it is refused."""
    parts = java_regex.replacement_parts(text, 1, {"n": 1})
    if parts is None:
        return None
    return "".join(("ab", "b")[part] if isinstance(part, int) else part for part in parts)


def test_well_formed_replacements():
    for pieces in itertools.product(REPLACEMENTS, repeat=3):
        assert replaced("".join(pieces)) == "".join(map(REPLACEMENTS.get, pieces)), pieces
    assert replaced("$" + "1" * 5000) == "b" + "1" * 4999


@pytest.mark.parametrize("text", ["$", "$2", "$x", "${m}", "${n", "${}", "a\\"])
def test_malformed_replacements(text):
    assert replaced(text) is None


def test_random_replacements():
    """None of them names a group that the pattern lacks, and text without `$` or a backslash stays as it is."""
    results = {text: replaced(text) for text in draws(500, [*PIECES, "$", "1", "${n}"])}
    plain = [text for text in results if "$" not in text and "\\" not in text]
    assert len(plain) > 100
    assert [results[text] for text in plain] == plain
    assert sum(result is not None for result in results.values()) > len(plain) + 50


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
