"""The SQL for decimals, rounding and number text, against Python's exact arithmetic on generated values."""

import decimal
import random
from decimal import Decimal

import pytest

from acorn_db.errors import ArithmeticException
from acorn_db.sql import functions as F

EXACT = decimal.Context(prec=400, rounding=decimal.ROUND_HALF_UP)
SHAPES = [(1, 0), (2, 2), (7, 2), (15, 2), (18, 9), (19, 0), (25, 4), (38, 0), (38, 6), (38, 18), (38, 38)]


def fitted(value, precision, scale):
    rounded = EXACT.quantize(value, Decimal(f"1e-{scale}"))
    return rounded if rounded.copy_abs() < 10 ** (precision - scale) else None


def some_decimal(draw, precision, scale):
    digits = "".join(draw.choices(draw.choice(["0123456789", "05", "9", "49"]), k=draw.randint(1, precision)))
    return Decimal(f"{draw.choice('+-')}{digits}e-{scale}")


def some_double(draw):
    return float(f"{draw.choice('+-')}{draw.randrange(10 ** draw.randint(0, 17))}5e{draw.randint(-22, 3)}")


@pytest.mark.parametrize("left", SHAPES, ids=str)
def test_decimal_operators_round_once(spark, left):
    draw = random.Random(str(left))
    operators = {
        F.try_add: EXACT.add,
        F.try_subtract: EXACT.subtract,
        F.try_multiply: EXACT.multiply,
        F.try_divide: lambda a, b: EXACT.divide(a, b) if b else None,
        F.try_mod: lambda a, b: EXACT.remainder(a, b) if b else None,
    }
    for right in SHAPES:
        rows = [(some_decimal(draw, *left), some_decimal(draw, *right)) for _ in range(60)]
        frame = spark.createDataFrame(rows, f"a decimal{left}, b decimal{right}")
        frame = frame.select("a", "b", *(function("a", "b") for function in operators))
        fields = frame.schema.fields[2:]
        for a, b, *results in frame.collect():
            for got, exact, field in zip(results, operators.values(), fields, strict=True):
                value, result = exact(a, b), field.dataType
                wanted = None if value is None else fitted(value, result.precision, result.scale)
                assert got == wanted, (field.name, right, a, b)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("scale", [0, 6])
def test_a_product_overflows_at_39_digits(spark, sign, scale):
    def product(digits):
        rows = [(Decimal(f"{sign * digits}e-{scale}"), Decimal(4)), (None, Decimal(4))]
        return spark.createDataFrame(rows, f"a decimal(38,{scale}), b decimal(1,0)").selectExpr("a * b").collect()

    assert product(10**38 // 4 - 1) == [(Decimal(f"{sign * (10**38 - 4)}e-{scale}"),), (None,)]
    for digits in (10**38 // 4, 10**38 - 1):
        with pytest.raises(ArithmeticException, match="NUMERIC_VALUE_OUT_OF_RANGE"):
            product(digits)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_decimal_casts(spark, shape):
    draw = random.Random(str(shape))
    frame = spark.createDataFrame([(some_decimal(draw, *shape),) for _ in range(100)], f"x decimal{shape}")
    x = F.col("x")
    casts = [x.try_cast(f"decimal{target}") for target in SHAPES]
    for value, double, text, *results in frame.select(x, x.cast("double"), x.cast("string"), *casts).collect():
        assert (double, text) == (float(value), f"{value:f}")
        assert results == [fitted(value, *target) for target in SHAPES], value


def test_doubles_are_rounded_and_cast_by_their_digits(spark):
    draw = random.Random(0)
    frame = spark.createDataFrame([(some_double(draw),) for _ in range(2000)], "x double")
    x, places = F.col("x"), (-3, 0, 1, 2, 6, 12, 20)
    for function, rounding in ((F.round, decimal.ROUND_HALF_UP), (F.bround, decimal.ROUND_HALF_EVEN)):
        for value, *results in frame.select(x, *(function(x, n) for n in places)).collect():
            digits = Decimal(repr(value))
            assert results == [float(digits.quantize(Decimal(f"1e{-n}"), rounding, EXACT)) for n in places], value
    casts = [x.try_cast(f"decimal{target}") for target in SHAPES]
    for value, text, *results in frame.select(x, x.cast("string"), *casts).collect():
        assert float(text) == value
        assert ("E" not in text) == (1e-3 <= abs(value) < 1e7)
        assert results == [fitted(Decimal(repr(value)), *target) for target in SHAPES], value
