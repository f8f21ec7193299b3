import operator

import pytest

from acorn_db.ir.udf import Convention
from acorn_db.translators.refusal import Reason
from tests.support.differential import assert_translates, translated

PAIRS = [("bigint", "bigint"), ("int", "int"), ("double", "double"), ("bigint", "double"), ("float", "boolean")]
ARITHMETIC = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "//": lambda a, b: a // b,
    "%": lambda a, b: a % b,
    "min": lambda a, b: min(a, b),
    "max": lambda a, b: max(a, b),
}
COMPARISONS = {
    "==": lambda a, b: a == b,
    "!=": lambda a, b: a != b,
    "<": lambda a, b: a < b,
    "<=": lambda a, b: a <= b,
    ">": lambda a, b: a > b,
    ">=": lambda a, b: a >= b,
}


@pytest.mark.parametrize("types", PAIRS, ids="-".join)
@pytest.mark.parametrize("name", ARITHMETIC)
def test_arithmetic(name, types):
    returns = "bigint" if "int" in types[0] and "int" in types[1] else "double"
    assert_translates(ARITHMETIC[name], types, returns)


@pytest.mark.parametrize("types", PAIRS, ids="-".join)
@pytest.mark.parametrize("name", COMPARISONS)
def test_comparison(name, types):
    assert_translates(COMPARISONS[name], types, "boolean")


@pytest.mark.parametrize("types", PAIRS, ids="-".join)
def test_true_division(types):
    assert_translates(lambda a, b: a / b, types, "double", share=0.4)


@pytest.mark.parametrize(
    "function",
    [lambda a, b: a & b, lambda a, b: a | b, lambda a, b: a ^ b, lambda a, b: (~a & 255) + (b >> 3) + (b << 2)],
)
@pytest.mark.parametrize("kind", ["bigint", "int"])
def test_bits(function, kind):
    assert_translates(function, [kind, kind], "bigint")


@pytest.mark.parametrize("function", [lambda a, b: a**b, lambda a, b: a << b, lambda a, b: a >> b])
def test_powers_and_shifts_of_ints(function):
    rows = [(a, b) for a in (0, 1, -1, 2, 3, -7, 10, 2**40) for b in (-2, -1, 0, 1, 2, 5, 33, 34, 53, 62, 63, 64, 66)]
    assert_translates(function, ["bigint", "int"], "double", rows, edges=False, share=0.4)


@pytest.mark.parametrize("function", [lambda a, b: a**b, lambda a, b: a**2 + b**0.5])
def test_powers_of_floats(function):
    assert_translates(function, ["double", "double"], "double")


@pytest.mark.parametrize("function", [lambda a: -a, lambda a: +a, lambda a: abs(a), lambda a: int(a), lambda a: not a])
@pytest.mark.parametrize("kind", ["bigint", "smallint", "double", "boolean"])
def test_unary(function, kind):
    assert_translates(function, [kind], "double")


@pytest.mark.parametrize("convention", [Convention.ARROW, Convention.PICKLE])
@pytest.mark.parametrize("returns", ["tinyint", "int", "bigint", "float", "double", "boolean"])
@pytest.mark.parametrize("kind", ["bigint", "double"])
def test_results_follow_sparks_rules(kind, returns, convention):
    if (kind, returns, convention) == ("bigint", "float", Convention.ARROW):
        refusal = translated(lambda a: a, [kind], returns, convention)
        assert [blocker.reason for blocker in refusal.blockers] == [Reason.RESULT_TYPE]
    else:
        assert_translates(lambda a: a, [kind], returns, share=0.4, convention=convention)


def test_intermediate_ints_are_unbounded():
    assert_translates(lambda a: a * a * a % 1000003, ["bigint"], "int")
    assert assert_translates(lambda a: a and (a + a) // 2, ["int"], "bigint").native.guard is None


def test_functions_of_the_operator_module_are_not_inlined_as_python():
    assert_translates(lambda a, b: operator.add(a, b), ["int", "int"], "bigint")
