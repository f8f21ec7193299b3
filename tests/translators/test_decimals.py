import decimal
import random
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal

import pytest

from acorn_db.datatypes.ddl import parse_type
from acorn_db.ir.udf import Convention
from tests.support.differential import assert_translates, translated

KINDS = ["decimal(10,2)", "decimal(3,3)", "decimal(18,0)", "decimal(24,4)", "decimal(38,18)"]
CENT = Decimal("0.01")


def samples(kind, count=200):
    chance, kind = random.Random(kind), parse_type(kind)
    sizes = [10 ** chance.randint(1, kind.precision) - 1 for _ in range(count)]
    units = [chance.randint(-size, size) for size in sizes]
    ties = [unit // step * step + step // 2 for unit in units for step in [10 ** chance.randint(1, kind.scale or 1)]]
    return [Decimal(f"{unit}e-{kind.scale}") for unit in units + ties if abs(unit) < 10**kind.precision]


OF_ONE = {
    "text": lambda x: f"{x} {-x} {abs(x)}",
    "format": lambda x: f"{x:.1f} {x:,.2f}",
    "float": lambda x: float(x),
    "ints": lambda x: f"{int(x)} {round(x)}",
    "round": lambda x: round(x, 1),
    "half even": lambda x: x.quantize(CENT),
    "half up": lambda x: x.quantize(Decimal(1), rounding=ROUND_HALF_UP),
    "down": lambda x: x.quantize(Decimal("0.1"), ROUND_DOWN),
    "constants": lambda x: x * Decimal("1.08") + 1,
    "negative zero": lambda x: x * -2,
    "limits": lambda x: f"{x > 0.15} {x <= 0.25} {x == 0.25} {x < Decimal('0.9995')} {x >= 10**40} {not x}",
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", OF_ONE)
def test_one_decimal(name, kind):
    assert_translates(OF_ONE[name], [kind], "string", [(x,) for x in samples(kind)], share=0.3, spark_share=0.2)


@pytest.mark.parametrize("other", ["decimal(10,2)", "decimal(20,6)", "decimal(38,10)", "int", "bigint"])
@pytest.mark.parametrize("kind", ["decimal(8,2)", "decimal(38,18)"])
def test_two_numbers(kind, other):
    rows = list(zip(samples(kind), samples(other), strict=False)) if "decimal" in other else []
    assert_translates(lambda a, b: f"{a + b} {b - a}", [kind, other], "string", rows, share=0.1)
    assert_translates(lambda a, b: a * b, [kind, other], "decimal(38,6)", rows, share=0.1)
    assert_translates(lambda a, b: [a < b, b <= a, a == b], [kind, other], "array<boolean>", rows)


def test_comparison_with_a_float_is_exact():
    rows = [(x, float(x)) for x in samples("decimal(10,2)", 20)]
    assert_translates(lambda a, b: [a == b, a < b, b < a], ["decimal(10,2)", "double"], "array<boolean>", rows)
    assert_translates(lambda b: Decimal("0.1") < b, ["double"], "boolean")


@pytest.mark.parametrize("convention", [Convention.ARROW, Convention.PICKLE])
@pytest.mark.parametrize("returns", ["decimal(10,2)", "decimal(3,1)", "decimal(38,18)"])
@pytest.mark.parametrize("kind", ["decimal(4,3)", "decimal(38,18)"])
def test_results_are_rounded_as_spark_does(kind, returns, convention):
    rows = [(x,) for x in samples(kind)]
    assert_translates(lambda x: x or Decimal("-0.005"), [kind], returns, rows, share=1, convention=convention)


def test_from_an_int():
    assert_translates(lambda n: Decimal(n) * CENT, ["bigint"], "string", share=1)


def test_from_text():
    def price(text):
        try:
            return (Decimal(text) * Decimal("1.5")).quantize(CENT, ROUND_HALF_UP)
        except decimal.InvalidOperation:
            return None

    rows = [(text,) for text in ("-0.0", "-0.001", "1.005", "N/A", "$5", "Infinity", "sNaN", "1.2.3", "0.1234567")]
    assert_translates(price, ["string"], "string", rows, share=0.4)
    assert_translates(lambda x: float(Decimal(str(x)).quantize(CENT, ROUND_HALF_UP)), ["double"], "double")
    assert "places" in translated(lambda text: str(Decimal(text)), ["string"], "string").reason


def test_the_context_of_the_caller_plays_no_part():
    def third(x):
        return x * float(Decimal(1) / Decimal(3))

    with decimal.localcontext(prec=4):
        assert translated(third, ["double"], "double").reason is None
    assert_translates(third, ["double"], "double")


def test_another_default_context_stays_in_python(monkeypatch):
    monkeypatch.setattr(decimal.DefaultContext, "prec", 5)
    assert "DefaultContext" in translated(lambda x: x + 1, ["decimal(10,2)"], "string").reason


@pytest.mark.parametrize("kinds", [("15,2", "16,2"), ("18,0", "18,0"), ("18,3", "3,3"), ("18,6", "2,0")])
def test_products_at_the_edge_of_64_bits(kinds):
    def edges(kind):
        units = [10**digits - less for digits in range(kind.precision + 1) for less in (0, 1)]
        return [Decimal(f"{s * unit}e-{kind.scale}") for unit in units for s in (1, -1) if unit < 10**kind.precision]

    inputs = [f"decimal({kind})" for kind in kinds]
    rows = [(a, b) for a in edges(parse_type(inputs[0])) for b in edges(parse_type(inputs[1]))]
    assert_translates(lambda a, b: str(a * b), inputs, "string", rows)


@pytest.mark.parametrize("digits", [1, 4, 8, 9, 10, 16, 17, 18, 19, 27])
def test_arithmetic_where_duckdb_changes_its_storage(digits):
    kinds = [f"decimal({digits},1)", f"decimal({min(digits, 9)},1)"]
    assert_translates(lambda a, b: f"{a + b} {a - b} {a * b}", kinds, "string")


def test_float_of_a_long_decimal_rounds_once():
    assert_translates(
        lambda x: float(x), ["decimal(38,18)"], "double", [(x,) for x in samples("decimal(38,18)")], share=1
    )
