"""Arithmetic on numbers, dates and intervals, with ANSI on and off."""

import datetime as dt
import operator
from decimal import Decimal

from pyspark.sql import functions as F

NAN, INF = float("nan"), float("inf")
OPERATORS = (operator.add, operator.sub, operator.mul, operator.truediv, operator.mod, F.pmod)
FORGIVING = (F.try_add, F.try_subtract, F.try_multiply, F.try_divide, F.try_mod)
a, b = F.col("a"), F.col("b")


def pairs(spark, left, right, *rows):
    return spark.createDataFrame([*rows, (None, rows[0][1]), (rows[0][0], None)], f"a {left}, b {right}")


def decimals(*rows):
    return [tuple(map(Decimal, row)) for row in rows]


def in_every_mode(spark, frame):
    yield lambda: frame.select(a, b, *(op(a, b) for op in FORGIVING))
    spark.conf.set("spark.sql.ansi.enabled", False)
    yield lambda: frame.select(a, b, *(op(a, b) for op in OPERATORS))
    spark.conf.set("spark.sql.ansi.enabled", True)


def case_result_types(spark, tmp):
    frame = spark.createDataFrame(
        [(7, -7, 7, 0.1, -7.5, Decimal("7.25"), "7")],
        "t tinyint, i int, l bigint, f float, d double, n decimal(8,2), s string",
    )
    operands = [
        (frame[x], frame[y]) for x, y in ("tt", "ti", "il", "fi", "ff", "dl", "ni", "nl", "nf", "si", "sd", "sn")
    ]
    operands += [(frame.n, F.lit(100)), (F.lit(1), frame.n), (frame.i, F.lit(Decimal("0.5"))), (frame.n, F.lit(None))]
    for ansi in (True, False):
        spark.conf.set("spark.sql.ansi.enabled", ansi)
        for op in (operator.sub, operator.mul, operator.truediv, F.pmod):
            yield frame.select(*(op(x, y) for x, y in operands))
        yield frame.select(-frame.s, F.abs("s"), F.positive("i"), F.negate("n"), F.lit(None) + F.lit(None))
        yield spark.range(1, 2).select(*(op(F.col("id"), F.lit(n)) for op in OPERATORS for n in (2, Decimal("1.5"))))
        yield lambda: frame.select(frame.s + frame.s)
        yield lambda: frame.select(frame.s / frame.s)
        yield lambda: frame.select(frame.i + True)
        yield lambda: frame.select(frame.i + "1.5")
        yield lambda: frame.select(F.try_add(frame.i, F.lit("x")))


def case_integers(spark, tmp):
    for ddl, bits in (("tinyint", 8), ("int", 32), ("bigint", 64)):
        top = 2 ** (bits - 1) - 1
        frame = pairs(
            spark, ddl, ddl, (7, 2), (-7, 2), (7, -2), (-7, -2), (1, 0), (top, top), (-top - 1, -1), (-1, top)
        )
        yield from in_every_mode(spark, frame)
        for result in (*(op(a, b) for op in OPERATORS), a - 1, -a, F.abs(a)):
            yield lambda frame=frame, result=result: frame.select(result)
        yield frame.where(b != 0).select(a % b, a / b)
    spark.conf.set("spark.sql.ansi.enabled", False)
    yield frame.select(-a, F.abs(a))


def case_doubles(spark, tmp):
    frame = pairs(
        spark, "double", "double", (5.5, 2.0), (-5.5, 2.0), (-5.5, -2.0), (1.0, -0.0), (1e308, 1e-9), (INF, NAN)
    )
    yield from in_every_mode(spark, frame)
    yield lambda: frame.select(a / b)
    yield lambda: frame.select(a % b)
    yield frame.where(a.isNull()).select(a / 0, a % 0)


def case_decimals(spark, tmp):
    small = [("1.00", "3"), ("-2.00", "3"), ("0.05", "-7"), ("1", "0")]
    for left, right, rows in [
        ("(8,2)", "(6,3)", [("999999.99", "0.001")]),
        ("(18,2)", "(18,0)", [("9" * 16, "9" * 18)]),
        ("(38,2)", "(10,0)", [("9" * 36, "2"), ("1" * 30, "7")]),
        ("(38,18)", "(38,18)", [("0.000000000000000005", "1"), ("-0.000000000000000005", "3"), ("9" * 20, "9" * 20)]),
        ("(38,0)", "(20,10)", [("9" * 38, "1"), ("5", "-0.0000005"), ("-1", "0.9999995")]),
    ]:
        rows = decimals(*(small[:2] if left == "(38,0)" else small), *rows)
        frame = pairs(spark, f"decimal{left}", f"decimal{right}", *rows)
        yield from in_every_mode(spark, frame)
        for op in OPERATORS[:4]:
            yield lambda frame=frame, op=op: frame.where(b != 0).select(op(a, b))
    yield lambda: frame.select(a / 0)


def case_whole_division(spark, tmp):
    integers = pairs(spark, "bigint", "int", (7, 2), (-7, 2), (1, 0), (-(2**63), -1))
    fractions = pairs(spark, "decimal(5,2)", "decimal(3,1)", *decimals(("7.5", "0.2"), ("-7.5", "2")))
    for ansi in (True, False):
        spark.conf.set("spark.sql.ansi.enabled", ansi)
        yield lambda: integers.selectExpr("a div 2", "b div -1", "mod(a, 3)", "-b", "+b")
        yield lambda: integers.where("b >= 0").selectExpr("a div b")
        yield lambda: integers.where("b <> 0").selectExpr("a div b")
        yield lambda: fractions.selectExpr("a div b", "a div 2")
        yield lambda: fractions.selectExpr("CAST(a AS DOUBLE) div 2")


def times(spark):
    return spark.createDataFrame(
        [
            (dt.date(2021, 1, 31), dt.datetime(2021, 3, 13, 7, 30), dt.datetime(2021, 3, 13), dt.timedelta(1, 3601), 3),
            (
                dt.date(1969, 12, 31),
                dt.datetime(2021, 11, 6, 5, 30),
                dt.datetime(2021, 11, 8),
                dt.timedelta(0, 0, -5),
                -2,
            ),
            (None,) * 5,
        ],
        "d date, ts timestamp, wall timestamp_ntz, span interval day to second, n int",
    )


def case_times(spark, tmp):
    frame = times(spark)
    d, ts, wall, span, n = (frame[name] for name in frame.columns)
    day, months = dt.timedelta(1), n.cast("interval month")
    for zone in ("UTC", "America/New_York"):
        spark.conf.set("spark.sql.session.timeZone", zone)
        yield frame.select(d + span, ts + day, ts - span, span + wall, ts - d, ts - wall, wall - d, ts + months)
    yield frame.select(d + n, 1 + d, d - 1, d - dt.date(2020, 1, 1), d + months, d - months, wall - months)
    yield frame.select(
        d + n.cast("interval day"), d - n.cast("interval day"), F.lit("2021-01-01") - d, ts - "2021-01-01"
    )
    yield frame.select(
        span + day, span - span, -span, F.abs(span), span * n, 1.5 * span, span / n, span / Decimal("0.3")
    )
    yield frame.select((months * 2.5).cast("string"), (months / 2).cast("string"), (months + months).cast("string"))
    yield frame.select(F.try_add(d, n), F.try_subtract(ts, span), F.try_divide(span, F.lit(0)), F.try_multiply(span, n))
    yield frame.select(F.lit("2021-01-01") + span)
    for bad in (
        span / 0,
        d + n.cast("bigint"),
        d + 1.5,
        d * 2,
        ts + 1,
        ts - 1,
        d + d,
        d + "1",
        d - "1",
        span + 1,
    ):
        yield lambda bad=bad: frame.select(bad)


def case_interval_literals(spark, tmp):
    yield times(spark).selectExpr(
        "d + INTERVAL 1 DAY",
        "d - INTERVAL 90 DAYS",
        "d + INTERVAL 1 YEAR",
        "ts - INTERVAL 2 HOURS",
        "span div INTERVAL 1 HOUR",
    )
