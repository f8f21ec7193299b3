import math
import random

import pytest

from tests.support.differential import assert_translates, translated

chance = random.Random(7)
SPREAD = [(chance.uniform(-1, 1) * 10 ** chance.randint(-3, 3),) for _ in range(300)]
TIES = [
    (math.nextafter(tie, tie + step),)
    for digits in range(-3, 16)
    for size in (10, 10**4, 10**9, 10**14)
    for _ in range(8)
    for tie in [(chance.randint(-size, size) + 0.5) / 10**digits]
    for step in (-1, 0, 1)
]
OF_ONE_FLOAT = "sqrt exp log log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh cbrt".split()


def catching(function):
    def caught(*args):
        try:
            return function(*args)
        except ValueError:
            return -1
        except OverflowError:
            return -2
        except ZeroDivisionError:
            return -3
        except TypeError:
            return -4

    return caught


@pytest.mark.parametrize("name", [*OF_ONE_FLOAT, "radians", "degrees", "fabs"])
def test_functions_of_one_float(name):
    assert_translates(catching(getattr(math, name)), ["double"], "double", SPREAD, share=0.85)


@pytest.mark.parametrize("kind", ["double", "bigint", "decimal(10,2)"])
@pytest.mark.parametrize("function", [math.floor, math.ceil, math.trunc, round])
def test_to_int(function, kind):
    assert_translates(catching(function), [kind], "bigint", share=0.8)


@pytest.mark.parametrize("kind", ["double", "int"])
def test_kinds_of_float(kind):
    assert_translates(lambda x: [math.isnan(x), math.isinf(x), math.isfinite(x)], [kind], "array<boolean>", share=1)


@pytest.mark.parametrize("function", [math.pow, math.atan2, math.copysign, math.fmod, math.log])
def test_functions_of_two_floats(function):
    rows = [(a, b) for (a,), (b,) in zip(SPREAD, reversed(SPREAD), strict=True)]
    assert_translates(catching(function), ["double", "double"], "double", rows)


def test_isclose():
    rows = [(1.0, 1 + 1e-10), (1.0, 1 + 2e-9), (0.0, 0.009), (100.0, 110.5), (110.5, 100.0)]
    assert_translates(
        lambda a, b: [math.isclose(a, b), math.isclose(a, b, rel_tol=0.1, abs_tol=0.01)],
        ["double", "double"],
        "array<boolean>",
        rows,
        share=1,
    )


def test_functions_of_ints():
    assert_translates(catching(math.isqrt), ["bigint"], "bigint", [(67108863**2 - 1,), (67108863**2,)])
    assert_translates(catching(math.factorial), ["tinyint"], "bigint")
    assert_translates(lambda xs: math.prod(xs, start=1.0), ["array<double>"], "double")


def test_functions_of_ints_that_spark_lacks():
    assert_translates(catching(math.gcd), ["bigint", "bigint"], "bigint", share=0.8)
    assert_translates(lambda n: math.log(n, 2) + math.sqrt(n), ["bigint"], "double", share=1)


def test_text_is_no_number():
    assert_translates(catching(math.sqrt), ["string"], "int", share=1)


def test_what_differs_in_the_last_bit_stays_in_python():
    assert "last bit" in translated(lambda a: math.hypot(a, 1), ["double"], "double").reason


@pytest.mark.parametrize("digits", [-3, -1, 0, 1, 2, 3, 6, 10, 15])
def test_round_on_and_beside_ties(digits):
    assert_translates(lambda x: round(x, digits), ["double"], "double", TIES)


def test_round_to_a_column_of_digits():
    rows = [(x, digits) for (x,) in TIES for digits in range(16)]
    assert_translates(lambda x, digits: round(x, digits), ["double", "int"], "double", rows)


@pytest.mark.parametrize("digits", [None, 2, -1, -2])
def test_round_an_int(digits):
    assert_translates(lambda n: round(n, digits), ["bigint"], "bigint", [(n,) for n in range(-260, 260, 5)], share=0.9)


@pytest.mark.parametrize("kind", ["bigint", "double"])
def test_divmod(kind):
    assert_translates(lambda a, b: divmod(a, b), [kind, kind], f"struct<q: {kind}, r: {kind}>")


def test_is_integer():
    assert_translates(lambda x: x.is_integer(), ["double"], "boolean", share=1)
