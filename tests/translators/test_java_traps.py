"""Inputs on which Java or Spark is known to part from Python. They matter most under `--on-spark`."""

import datetime as dt
import math
import random
import re
import struct
from urllib.parse import unquote

import pytest

from tests.support.differential import assert_translates

chance = random.Random(5)
LONG = [(piece * 30_000,) for piece in ("ab", "1", "1_1", "a😀", "Ab ", "%41")] + [("abab",), ("12",), ("Ab Cd",)]


def number_or_none(text):
    try:
        return float(text)
    except ValueError:
        return None


@pytest.mark.parametrize(
    ("function", "returns"),
    [
        (lambda s: [bool(re.fullmatch(r"(?:a|b|1_?|😀)*", s)), bool(re.match(r"(?s)(.(b)?)+$", s))], "array<boolean>"),
        (lambda s: [s.istitle(), s.isalnum()], "array<boolean>"),
        (lambda s: [len(re.sub(r"(?s).+", "", s)), len(s.strip("😀a")), len(unquote(s))], "array<bigint>"),
        (number_or_none, "double"),
    ],
)
def test_long_text_overflows_no_stack(function, returns):
    assert_translates(function, ["string"], returns, LONG, edges=False, share=0.3)


def test_a_pattern_that_repeats_a_group_runs_up_to_its_limit():
    rows = [("ab" * length,) for length in range(0, 400, 10)]
    assert_translates(lambda s: bool(re.fullmatch("((a|bb?)c?)*", s)), ["string"], "boolean", rows, share=0.3)


def test_no_character_is_cut_in_two():
    def pieces(s):
        found = [re.sub("[^😀]", "-", s), re.sub(r"[^a]", "-", s, count=1), re.sub(".$", "", s), s.rstrip("😀")]
        return [*found, *re.findall("a*", s[:1]), *s.split("😀"), s[::-1], chr(0xFEFF + len(s) * 255)]

    rows = [("",), ("a😀",), ("😀😀",), ("😀a😁",), ("b😁😀",)]
    assert_translates(pieces, ["string"], "array<string>", rows, edges=False)


def test_text_of_floats():
    rows = [(float(f"{chance.randrange(10**digits)}e{chance.randint(-22, 8)}"),) for digits in [*range(1, 18)] * 200]
    rows += [(2.0**power,) for power in range(-60, 80)] + [(2e23,), (1e-4,), (-1e14,), (999999999999999.0,)]
    rows += [struct.unpack("d", chance.randbytes(8)) for _ in range(200)]
    assert_translates(lambda x: str(x), ["double"], "string", rows, share=1, spark_share=0.4)


def test_fixed_formats_round_the_exact_value():
    ties = [(chance.randint(-(10**size), 10**size) + 0.5) / 10**n for n in (0, 1, 2, 3) for size in [1, 4, 9] * 60]
    rows = [(math.nextafter(tie, tie + step),) for tie in ties for step in (-1, 0, 1)]
    assert_translates(lambda x: f"{x:.0f} {x:.1f} {x:,.2f} {x:.3f} {x:.1%}", ["double"], "string", rows, share=0.9)


@pytest.mark.parametrize("kind", ["date", "binary", "struct<a:int,b:array<double>>", "map<string,date>"])
def test_bare_nones_take_any_type(kind):
    def padded(xs):
        return [None for _ in xs] + xs

    assert_translates(lambda xs: len(padded(xs)), [f"array<{kind}>"], "bigint", share=1)


def test_zeros_keep_their_signs():
    rows = [([0.0, -0.0],), ([-0.0, 0.0, -1.0],)]
    assert_translates(
        lambda xs: [*sorted(xs), *sorted(set(xs[:1] * 2)), max(xs)], ["array<double>"], "array<double>", rows
    )


@pytest.mark.parametrize(
    "function",
    [
        lambda x: 0.0 if x > 0 else -0.0,
        lambda x: ([0.0] if x > 0 else [-0.0])[0],
        lambda x: (1 if x > 0 else -1) * 0.0,
        lambda x: 0.0 / (2.0 if x > 9 else 1.0 if x > 0 else -1.0),
        lambda x: math.copysign(0.0, x),
    ],
)
def test_branches_that_fold_to_zeros_stay_apart(function):
    assert_translates(function, ["double"], "double")


@pytest.mark.parametrize("ask", [math.isnan, lambda x: math.copysign(1.0, x) > 0, lambda x: x != x])
def test_a_float_that_only_python_knows_is_not_taken_for_a_number(ask):
    assert_translates(lambda x: ask(x % 2.0), ["double"], "boolean")


def test_a_fold_sees_a_field_become_none():
    def last_two(xs):
        before, last = 0, 0
        for x in xs:
            before, last = last, x
        return [before, last]

    assert_translates(last_two, ["array<bigint>"], "array<bigint>", share=1)


def test_large_tables_of_each_kind():
    days = [dt.date(1500 + 20 * n, 2, 28) for n in range(40)]
    table = {day: (n / 7 if n else -0.0, n % 2 == 0, f",;{n}"[: n % 5], day) for n, day in enumerate(days)}
    returns = "struct<x:double,even:boolean,name:string,day:date>"
    assert_translates(lambda day: table.get(day), ["date"], returns, [(day,) for day in days], share=1)
    hours = {dt.datetime(2018, 11, 4) + dt.timedelta(minutes=7 * n, microseconds=n): n for n in range(40)}
    assert_translates(lambda at: hours.get(at), ["timestamp_ntz"], "int", [(at,) for at in hours], share=1)


@pytest.mark.parametrize("kind", ["timestamp", "timestamp_ntz"])
def test_the_sessions_time_zone_moves_no_clock(kind):
    """The tests' Spark session is in a zone that skipped this midnight."""
    rows = [(dt.datetime(2018, 11, 3, 21) + dt.timedelta(minutes=30 * n, microseconds=n),) for n in range(16)]
    assert_translates(
        lambda at: f"{at} {at.date():%H %d} {at.hour} {at.timestamp():.3f}", [kind], "string", rows, share=1
    )
    assert_translates(lambda at: dt.datetime.fromisoformat(str(at)), [kind], kind, rows, share=1)
