import bisect
import itertools
import os.path
import re
from decimal import Decimal

import pytest

from tests.support.differential import assert_translates, translated

PATHS = [("".join(parts),) for size in range(6) for parts in itertools.product("/.é\n", repeat=size)]


def test_parts_of_a_path():
    def parts(name):
        return [os.path.basename(name), os.path.dirname(name), *os.path.split(name), *os.path.splitext(name)]

    assert_translates(parts, ["string"], "array<string>", PATHS, share=1)


@pytest.mark.parametrize("search", [bisect.bisect_left, bisect.bisect])
@pytest.mark.parametrize("bounds", [[], [0, 1, 1, 2.5, 18], (7, -1, 100, 2), list(range(-50, 50))], ids=len)
@pytest.mark.parametrize("kind", ["int", "double"])
def test_bisection(search, bounds, kind):
    assert_translates(lambda x: search(bounds, x), [kind], "int", share=0.9)


def test_bisection_of_text():
    assert_translates(lambda s, t: bisect.bisect(["A", t, "b"], s), ["string", "string"], "int", share=0.9)


def test_neighbours():
    assert_translates(lambda xs: [b - a for a, b in itertools.pairwise(xs)], ["array<int>"], "array<bigint>")
    assert_translates(lambda s: [a + b for a, b in itertools.pairwise(s)], ["string"], "array<string>")


@pytest.mark.parametrize("kind", ["bigint", "boolean"])
def test_bits(kind):
    assert_translates(lambda n: [n.bit_count(), n.bit_length()], [kind], "array<bigint>", share=1)


@pytest.mark.parametrize("divisor", [100, -8, Decimal("0.01"), Decimal("2.50")])
@pytest.mark.parametrize("kind", ["decimal(12,2)", "decimal(24,4)"])
def test_dividing_a_decimal(divisor, kind):
    assert_translates(lambda x: x / divisor, [kind], "decimal(38,6)")
    assert_translates(lambda x: str(round(x * 3 / divisor, 2)), [kind], "string", share=0.3)


@pytest.mark.parametrize(
    ("function", "kind", "reason"),
    [
        (lambda x: x / 3, "decimal(12,2)", "divides exactly only"),
        (lambda x: x / 0, "decimal(12,2)", "divides exactly only"),
        (lambda x: str(x / 100), "decimal(12,2)", "places of this Decimal differ"),
        (lambda x: x // 3, "decimal(12,2)", "`//` on Decimal and int"),
        (lambda xs: bisect.bisect(xs, 1), "array<int>", "number of bounds"),
        (lambda s: re.sub("a", lambda m: str(m.start()), s) if s else 1 / 0, "string", "position of one match"),
    ],
)
def test_what_stays_in_python_says_why(function, kind, reason):
    result = translated(function, [kind], "string")
    assert reason in " ".join([str(result.reason), *map(str, result.blockers)])
