"""Comparisons, logic and bits, and the coercion of their operands."""

import datetime as dt
from decimal import Decimal

from pyspark.sql import functions as F

NAN = float("nan")


def mixed(spark):
    return spark.createDataFrame(
        [
            (1, 1, 1.0, 1.0, Decimal("1.00"), "1", True, dt.date(2020, 1, 2), dt.datetime(2020, 1, 2), [1, None]),
            (
                2**24 + 1,
                -5,
                2.0**24,
                NAN,
                Decimal("0.10"),
                "01",
                False,
                dt.date(1999, 1, 1),
                dt.datetime(2020, 1, 2, 3),
                [],
            ),
            (None,) * 10,
        ],
        "i int, l bigint, f float, d double, n decimal(5,2), s string, b boolean, day date, ts timestamp, a array<int>",
    )


def in_both_modes(spark, *steps):
    for ansi in (True, False):
        spark.conf.set("spark.sql.ansi.enabled", ansi)
        yield from steps


def case_comparisons(spark, tmp):
    frame = mixed(spark)
    i, l, f, d, n, s, b, day, ts, a = (frame[name] for name in frame.columns)  # noqa: E741
    yield from in_both_modes(
        spark,
        lambda: frame.select(
            i == l, i != f, i <= d, d == NAN, d > 1e308, n == 0.1, n < 1, n >= l, s == 1, s < d, s == n
        ),
        lambda: frame.select(day == ts, day > "2000-01-01", ts < "2020-01-02 01:00", b == "true", i.eqNullSafe(None)),
        lambda: frame.select(a == a, a < F.lit([1, 2]), F.equal_null(i, l), i.between(0, 1.5), i == F.lit(None)),
        lambda: frame.select((b == 1).alias("same")),
        lambda: frame.select(b < 1),
        lambda: frame.select(day == i),
        lambda: frame.select(i == "1.5"),
        lambda: frame.select(s == day),
    )
    yield spark.range(2).select(F.col("id") > "0", F.col("id") > 0.5, F.col("id").isin("1"))


def case_membership(spark, tmp):
    frame = mixed(spark)
    yield from in_both_modes(
        spark,
        lambda: frame.select(
            frame.i.isin(1, 2.5),
            frame.i.isin(2, None),
            frame.s.isin(1, 2),
            frame.d.isin(NAN),
            frame.day.isin("2020-01-02"),
            frame.n.isin(frame.i, 3),
        ),
        lambda: frame.select(frame.i.isin([])),
        lambda: frame.select(frame.i.isin(True)),
    )


def case_logic(spark, tmp):
    truths = (True, False, None)
    frame = spark.createDataFrame(
        [(p, q, 1, "true") for p in truths for q in truths], "p boolean, q boolean, i int, s string"
    )
    p, q = frame.p, frame.q
    yield frame.select(p, q, p & q, p | q, ~p, p & q & p, p | F.lit(None), p.isNull(), F.isnotnull(q))
    yield from in_both_modes(
        spark,
        lambda: frame.select(p & frame.i),
        lambda: frame.select(frame.i | frame.i),
        lambda: frame.select(p & frame.s).distinct(),
        lambda: frame.select(~frame.i),
        lambda: frame.select(~frame.s).distinct(),
    )
    yield mixed(spark).select(*map(F.isnan, "ifdns"))


def case_bits(spark, tmp):
    frame = spark.createDataFrame(
        [(5, 12, 3), (-128, -(2**31), -(2**63)), (-1, 2**31 - 1, 2**63 - 1), (None, None, None)],
        "b tinyint, i int, l bigint",
    )
    b, i = frame.b, frame.i
    yield frame.select(b.bitwiseAND(i), i.bitwiseOR(frame.l), b.bitwiseXOR(b), *map(F.bitwise_not, "bil"))
    yield frame.select(*map(F.bit_count, "bil"))
    for shift in (F.shiftleft, F.shiftright, F.shiftrightunsigned):
        yield frame.select(*(shift(name, distance) for name in "bil" for distance in (0, 3, 33, -1)))
    yield lambda: frame.select(i.bitwiseAND(1.5))


def case_sql_spellings(spark, tmp):
    yield mixed(spark).selectExpr(
        "i <> l",
        "i == l",
        "i BETWEEN 0 AND 2",
        "i NOT IN (1, 2)",
        "i << 1",
        "i >> 1",
        "l >>> 1",
        "~i",
        "i ^ 3",
        "NOT b",
    )
