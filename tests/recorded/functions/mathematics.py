"""Rounding, functions of real numbers, and random values."""

import hashlib
import math
import random
import sys
from decimal import Decimal

from pyspark.sql import functions as F

NAN, INF = float("nan"), float("inf")
x = F.col("x")


def column(spark, ddl, *values):
    return spark.createDataFrame([(value,) for value in (*values, None)], f"x {ddl}")


def case_rounding_doubles(spark, tmp):
    values = [0.5, 2.5, -2.5, 1.005, -1.005, 0.125, 2.675, 0.285, 1.0049999999999997, -0.001, 25.0, 1234.5, 5e-324]
    values += [0.49999999999999994, 4503599627370497.5, 1234567890123.455, 0.1 + 0.2, 1e300, NAN, -INF]
    frame = column(spark, "double", *values)
    for rounding in (F.round, F.bround):
        # As text, so that every digit is compared.
        yield frame.select(rounding(x), *(rounding(x, n).cast("string") for n in (2, -1, 15, 16, 30)))
    yield frame.where(F.isnan(x) | (F.abs(x) < 1e18)).select(F.floor(x), F.ceil(x), F.ceiling(x), F.rint(x))
    yield lambda: frame.select(F.floor(x))
    yield column(spark, "float", 2.5, 1.005, -0.15).select(F.round(x, 2), F.bround(x), F.floor(x), F.ceil(x, 1))
    yield column(spark, "double", 2.55, -2.55).select(F.floor(x, 1), F.ceil(x, -1), F.round(x, F.lit(None)))
    yield column(spark, "string", "2.55").select(F.round(x, 1), F.floor(x))
    yield lambda: column(spark, "int", 1).select(F.round(x, x))


def case_rounding_exact_numbers(spark, tmp):
    decimals = column(spark, "decimal(6,3)", *map(Decimal, ["2.5", "-2.5", "0.125", "999.995", "-0.004", "25"]))
    wide = column(spark, "decimal(38,18)", Decimal("-12345678901234567890.125"))
    integers = column(spark, "int", 25, -35, 14)
    for rounding in (F.round, F.bround, F.floor, F.ceil):
        for frame in (decimals, wide, integers):
            yield frame.select(rounding(x), *(rounding(x, places) for places in (0, 2, 5, -1, -5)))
    yield lambda: column(spark, "tinyint", 127).select(F.round(x, -1))
    yield lambda: column(spark, "decimal(38,0)", Decimal("9" * 38)).select(F.round(x, -1))
    spark.conf.set("spark.sql.ansi.enabled", False)
    yield column(spark, "tinyint", 127).select(F.round(x, -1))
    yield column(spark, "double", 1e300, -INF, NAN).select(F.floor(x), F.ceil(x))


def case_real_functions(spark, tmp):
    frame = column(spark, "double", 0.0, -0.0, 1.0, -1.0, 0.3, -8.0, 1000.0, 1e-20, NAN, INF, -INF)
    for names in (
        "sqrt cbrt exp expm1 ln log log10 log2 log1p signum sign degrees radians",
        "sin cos tan cot sec csc asin acos atan sinh cosh tanh asinh acosh atanh",
    ):
        yield frame.select(x, *(getattr(F, name)(x) for name in names.split()))
    yield frame.select(x, x**2, F.pow(-1, x), F.power(x, x), 2**x, F.log(2.0, x), F.atan2(x, -1), F.hypot(x, 3))
    yield spark.range(1).select(F.e(), F.pi(), F.sqrt("id"), F.pow("id", 2), F.atan2("id", "id"), F.hypot("id", "id"))


def case_last_bits(spark, tmp):
    """Each function's results are compared by a digest of their bits."""
    draw = random.Random(0)
    values = [draw.uniform(-3, 3) for _ in range(3000)] + [draw.uniform(-750, 750) for _ in range(1000)]
    values += [math.ldexp(draw.random(), draw.randint(-1070, 1024)) for _ in range(1000)] + [
        1 + draw.uniform(-2e-6, 2e-6) for _ in range(200)
    ]
    values += [math.nextafter(2.0**n, toward) for n in range(-1074, 1024, 9) for toward in (0, 2.0**n, INF)]
    results = [F.exp(x), F.ln(x), F.log2(x), F.log10(x), F.log(3.0, x), F.cosh(x % 700), F.degrees(x), F.radians(x)]
    rows = column(spark, "double", *values, sys.float_info.max, *map(float, range(1000))).select(*results).collect()
    yield [hashlib.md5(repr(sorted(map(repr, values))).encode()).hexdigest() for values in zip(*rows, strict=True)]


def case_bases(spark, tmp):
    yield column(spark, "int", 0, 5, 20, 21, -1).select(F.hex(x), F.bin(x), F.factorial(x))
    yield column(spark, "string", "", "é", "4a", "abc", "xy").select(F.hex(x), F.unhex(x), F.hex(x.cast("binary")))


def case_random_values(spark, tmp):
    frame = spark.range(2000).select(F.rand().alias("u"), F.randn(1).alias("n"), F.uuid().alias("id"))
    rows = frame.collect()
    yield frame.schema.simpleString(), [field.nullable for field in frame.schema], rows == frame.collect()
    yield all(0 <= row.u < 1 for row in rows), round(sum(row.u for row in rows) / 2000, 1)
    yield abs(sum(row.n for row in rows)) < 200, 1800 < sum(row.n**2 for row in rows) < 2200
    yield len({row.id for row in rows}), {(len(row.id), row.id[14], row.id[19] in "89ab") for row in rows}
    yield spark.range(1).select(F.rand(7), F.randn(7), F.uuid(7)).columns
    yield spark.range(5, 8).select("id", F.monotonically_increasing_id())


def case_sql_spellings(spark, tmp):
    yield column(spark, "double", 2.0).selectExpr("log(x)", "pow(x, 2)", "power(x, 2)", "ceiling(x, 1)", "round(2.5)")
