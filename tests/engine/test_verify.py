"""`acorn_db.verify`: right rewrites are proved, and wrong ones refuted by a row that reproduces."""

import datetime as dt
import math

import pytest

import acorn_db
from acorn_db.errors import AnalysisException, ArithmeticException, ParseException, PySparkTypeError
from acorn_db.sql import functions as F


def grade(score):
    if score is None:
        return None
    return "high" if score >= 90 else "middle" if score > 59.5 else "low"


def steps_to_one(n):
    steps = 0
    while n != 1:
        n, steps = n // 2 if n % 2 == 0 else 3 * n + 1, steps + 1
    return steps


GRADES = "CASE WHEN score {} 90 THEN 'high' WHEN score >= 60 THEN 'middle' WHEN score IS NOT NULL THEN 'low' END"
# A function, the types of its arguments and its result, right rewrites, and wrong ones.
REWRITES = [
    (lambda n: n % 7, "int int", ["pmod(n, 7)", "(n % 7 + 7) % 7"], ["n % 7", "abs(n % 7)"]),
    (
        lambda n: n // 7,
        "int int",
        ["floor(n / 7)", "floor(n / 7.0)", "(CAST(n AS BIGINT) - pmod(n, 7)) div 7"],
        ["n div 7", "n / 7", "(n - pmod(n, 7)) div 7"],
    ),
    (lambda n: n // 7, "bigint bigint", ["n div 7 - IF(n % 7 < 0, 1, 0)"], ["floor(n / 7)"]),
    (lambda a, b: a // b, "int int bigint", ["floor(a / b)"], ["a div b"]),
    (lambda n: n + 1, "int int", ["n + 1"], ["n + 2"]),
    (lambda n: n + 1, "int bigint", ["n + 1L"], ["n + 1"]),
    (lambda n: abs(n), "int int", ["abs(n)", "IF(n < 0, -n, n)"], ["n"]),
    (lambda a, b: max(a, b) - min(a, 0), "int int bigint", ["0L + greatest(a, b) - least(a, 0)"], ["greatest(a, b)"]),
    (lambda x: x > 4.0, "double boolean", ["x > 4.0D AND NOT isnan(x)", "nanvl(x, 0) > 4.0"], ["x > 4.0D"]),
    (lambda x: x < 0.1, "double boolean", ["x < 0.1"], ["x <= 0.1", "x < 0.1F"]),
    (lambda x: x < 1.5, "float boolean", ["x < 1.5F"], ["x <= 1.5F"]),
    (lambda n: n > 4.5, "bigint boolean", ["n >= 5", "n > 4.5", "n > 4.5D"], ["n > 5"]),
    (lambda a, b: a / b, "double double double", ["a / b"], ["b / a"]),
    (lambda a, b: a / b if b else None, "int int double", ["IF(b = 0, NULL, a / b)"], ["a / b"]),
    (lambda x: 2 * x + 0.5, "double double", ["x * 2 + 0.5D"], ["(x + 0.25) * 2.5"]),
    (lambda x: int(x), "double bigint", ["CAST(x AS BIGINT)"], ["floor(x)"]),
    (lambda x: math.floor(x), "double int", ["floor(x)"], ["CAST(x AS INT)"]),
    (lambda n: n, "bigint double", ["n"], ["n + 1"]),
    (lambda x: 0 if x is None else x, "int int", ["coalesce(x, 0)", "nvl(x, 0)"], ["x", "coalesce(x, 1)"]),
    (lambda x: x or 5, "int int", ["coalesce(nullif(x, 0), 5)"], ["coalesce(x, 5)"]),
    (lambda x: x or 0.0, "double double", ["IF(x <> 0, x, 0)"], ["coalesce(x, 0)"]),
    (lambda a, b: a == b, "int int boolean", ["a <=> b"], ["a = b"]),
    (lambda n: n in (1, 2, 3), "int boolean", ["coalesce(n IN (1, 2, 3), false)"], ["n IN (1, 2, 3)"]),
    (lambda n: 18 <= n < 65, "int boolean", ["n BETWEEN 18 AND 64"], ["n BETWEEN 18 AND 65"]),
    (grade, "int string", [GRADES.format(">=")], [GRADES.format(">")]),
    (lambda s: s[1:4], "string string", ["substring(s, 2, 3)"], ["substring(s, 1, 3)", "substring(s, 2, 4)"]),
    (lambda s: s[:5], "string string", ["substring(s, 1, 5)", "substr(s, 0, 5)", "left(s, 5)"], ["left(s, 6)"]),
    (lambda s: s[-3:], "string string", ["substring(s, -3)", "substring(s, -3, 3)", "right(s, 3)"], ["right(s, 2)"]),
    (lambda s: s[2:], "string string", ["substring(s, 3)"], ["substring(s, 3, 100)"]),
    (lambda s: s[1:-1], "string string", ["substring(s, 2, length(s) - 2)"], ["substring(s, 2, length(s) - 1)"]),
    (lambda s: s[0] + s[-1], "string string", ["left(s, 1) || right(s, 1)"], ["left(s, 2)"]),
    (
        lambda s, n: s[:n],
        "string int string",
        ["left(s, IF(n < 0, length(s) + n, coalesce(n, length(s))))"],
        ["left(s, n)"],
    ),
    (lambda s: len(s) if s else 0, "string int", ["coalesce(length(s), 0)"], ["length(s)"]),
    (lambda a, b: a + " " + b, "string string string", ["concat(a, ' ', b)"], ["concat(a, b)"]),
    (lambda s: s.startswith("ab"), "string boolean", ["startswith(s, 'ab')", "s LIKE 'ab%'"], ["contains(s, 'ab')"]),
    (lambda s: s[:2] == "ab", "string boolean", ["startswith(s, 'ab')"], ["endswith(s, 'ab')"]),
    (lambda s: s.endswith(".com"), "string boolean", ["right(s, 4) = '.com'"], ["right(s, 3) = 'com'"]),
    (lambda s: s[:2] + "-" + s[2:5], "string string", ["concat(left(s, 2), '-', substr(s, 3, 3))"], []),
    (lambda s: s.strip(), "string string", [], ["trim(s)"]),
    (lambda d: d.weekday(), "date int", [], ["dayofweek(d)"]),
    (lambda xs: len(xs) if xs is not None else 0, "array<int> int", [], ["size(xs)"]),
    (lambda n: 2**n, "int bigint", [], ["shiftleft(1, n)"]),
    (steps_to_one, "int int", [], ["n - 1"]),
]


def each(column):
    return [
        pytest.param(case[0], sql, case[1].split()[:-1], case[1].split()[-1], id=f"{sql} as {case[1]}")
        for case in REWRITES
        for sql in case[column]
    ]


@pytest.fixture(scope="module")
def plain_spark():
    from acorn_db.sql import SparkSession

    spark = SparkSession.builder.create()
    yield spark
    spark.stop()


@pytest.mark.parametrize(("function", "sql", "inputs", "returns"), each(2))
def test_a_right_rewrite_is_proved(function, sql, inputs, returns):
    result = acorn_db.verify(function, sql, inputs=inputs, returns=returns)
    assert (result.status, result.counterexample, result.reason) == ("proved", None, None)


@pytest.mark.parametrize(("function", "sql", "inputs", "returns"), each(3))
def test_a_wrong_rewrite_is_refuted_by_a_row_that_reproduces(plain_spark, function, sql, inputs, returns):
    result = acorn_db.verify(function, sql, inputs=inputs, returns=returns)
    assert result.status == "refuted", result.reason
    schema = ", ".join(f"{name} {kind}" for name, kind in zip(function.__code__.co_varnames, inputs, strict=False))
    frame = plain_spark.createDataFrame([result.counterexample], schema).selectExpr(f"CAST({sql} AS {returns})")
    python = function(*result.counterexample)
    try:
        assert repr(frame.first()[0]) != repr(float(python) if returns == "double" and python else python)
    except ArithmeticException:
        assert "raises" in result.reason


def test_a_counterexample_is_small_and_explained():
    result = acorn_db.verify(lambda n: n % 7, "n % 7", inputs=["bigint"], returns="int")
    assert result.counterexample == (-1,)
    assert result.reason == "Given (n=-1), the function returns 6 and the SQL gives -1"


def test_a_row_that_only_z3_would_think_of_is_found():
    result = acorn_db.verify(lambda a, b: a * 3 + 7 == 1000 and b - a == 5000, "false", ["int", "int"], "boolean")
    assert result.counterexample == (331, 5331)


def test_a_long_string_is_found():
    result = acorn_db.verify(lambda s: len(s) > 3 * 700, "length(s) >= 2000", ["string"], "boolean")
    assert 2000 <= len(*result.counterexample) <= 2100


def test_a_date_is_shown_as_a_date():
    result = acorn_db.verify(lambda d: d > dt.date(2001, 2, 3), "d >= DATE'2001-02-03'", ["date"], "boolean")
    assert result.counterexample == (dt.date(2001, 2, 3),)


def test_a_proof_says_what_it_assumes():
    assert acorn_db.verify(lambda n: -n, "-n", ["int"], "int").assumptions == []
    (assumption,) = acorn_db.verify(lambda s: 2 * len(s), "length(s || s)", ["string"], "int").assumptions
    assert "characters" in assumption


def test_a_udf_is_verified_as_its_function():
    assert acorn_db.verify(F.udf(lambda n: n % 7, "int"), "pmod(N, 7)", ["int"], "int").status == "proved"


def test_what_is_right_but_beyond_the_models_is_unknown():
    result = acorn_db.verify(lambda x: x + x, "x * 2", ["double"], "double")
    assert (result.status, result.counterexample) == ("unknown", None)
    assert "agreed" in result.reason


def test_a_path_that_is_not_modelled_is_neither_proved_nor_run(capsys):
    def noisy(n):
        if n == 12345:
            print("found")
            return 0
        return n

    result = acorn_db.verify(noisy, "n", ["int"], "int")
    assert result.status == "unknown"
    assert "print" in result.reason
    assert not capsys.readouterr().out


def test_a_function_that_never_returns_proves_nothing():
    assert acorn_db.verify(lambda n: 1 // (n - n), "0", ["int"], "int").status == "unknown"


@pytest.mark.parametrize(
    ("sql", "inputs", "error", "message"),
    [
        ("n +", ["int"], ParseException, None),
        ("", ["int"], ParseException, None),
        ("m + 1", ["int"], AnalysisException, "`?m`?"),
        ("sum(n)", ["int"], AnalysisException, "parameters alone"),
        ("n + rand()", ["int"], AnalysisException, "parameters alone"),
        ("array(n)", ["int"], AnalysisException, "Cannot cast"),
        ("n", ["int", "int"], PySparkTypeError, r"each argument of <lambda>\(n\), and has 2"),
        ("1", [], PySparkTypeError, "has 0"),
        ("n", "int", PySparkTypeError, "list of types"),
        (None, ["int"], PySparkTypeError, "must be a str"),
    ],
)
def test_bad_input_is_an_error(sql, inputs, error, message):
    with pytest.raises(error, match=message):
        acorn_db.verify(lambda n: n, sql, inputs=inputs, returns="int")
