"""Choosing among values, and the type that they have in common."""

import datetime as dt
from decimal import Decimal

from pyspark.sql import functions as F

NAN = float("nan")


def mixed(spark):
    return spark.createDataFrame(
        [
            (1, 2.5, NAN, Decimal("1.25"), "7", dt.date(2020, 1, 2), None, [1], True),
            (0, None, -1.0, None, None, None, dt.datetime(2020, 1, 1, 12), None, False),
            (None, NAN, None, Decimal(3), "8", dt.date(2019, 1, 1), dt.datetime(2021, 1, 1), [None], None),
        ],
        "i int, f float, d double, n decimal(5,2), s string, day date, ts timestamp, a array<int>, b boolean",
    )


def case_common_types(spark, tmp):
    frame = mixed(spark)
    for ansi in (True, False):
        spark.conf.set("spark.sql.ansi.enabled", ansi)
        yield frame.select(*(F.coalesce(*names) for names in ("if", "in", "nf", "is", "sn", "ins", ("day", "ts"))))
        yield frame.select(
            F.coalesce("i", F.lit(0)),
            F.coalesce(F.lit(None), "s"),
            F.coalesce("a", F.lit([1.5])),
            F.coalesce("day", F.lit("2000-01-01")),
            F.coalesce(F.col("n").cast("decimal(38,30)"), F.col("i").cast("decimal(20,0)")),
            F.when(frame.b, frame.i).when(~frame.b, 0.5),
            F.when(frame.b, "1").otherwise(0),
        )
        for names in (("i", "b"), ("s", "b"), ("i", "day"), ("a", "s"), ()):
            yield lambda names=names: frame.select(F.coalesce(*names))


def case_nulls(spark, tmp):
    yield mixed(spark).select(
        F.nvl("i", "d"),
        F.ifnull("s", F.lit("none")),
        F.nvl2("i", "n", F.lit(0)),
        F.nullif("i", F.lit(1.0)),
        F.nullifzero("i"),
        F.zeroifnull("n"),
        F.nanvl("d", "i"),
        F.nanvl("f", "f"),
        F.nanvl("f", F.lit(None)),
        F.nanvl("f", F.lit(0)),
    )
    yield spark.range(2).select(F.nullif("id", F.lit(1)), F.nvl2("id", "id", "id"), F.nanvl("id", "id"))


def case_extremes(spark, tmp):
    frame = mixed(spark)
    for extreme in (F.greatest, F.least):
        yield frame.select(*(extreme(*names) for names in ("ifd", "in", ("day", "ts"), ("s", F.lit("75")), "bb")))
        yield frame.select(extreme("a", F.lit([0])))
    yield lambda: frame.select(F.greatest("i", "s"))
    yield lambda: frame.select(F.greatest("i"))


def case_errors_are_lazy(spark, tmp):
    frame = mixed(spark)
    yield frame.select(
        F.coalesce(F.lit(1), 1 / frame.i), F.when(frame.i > 5, F.raise_error("big")).otherwise(frame.day)
    )
    yield frame.select(F.assert_true(F.lit(True)), F.assert_true(frame.i.isNull() | (frame.i < 5), "big"))
    yield lambda: frame.select(F.when(frame.i > 0, F.raise_error("big")).otherwise(frame.day))
    yield lambda: frame.select(F.raise_error(frame.s))
    yield lambda: frame.select(F.assert_true(frame.i < 5))


def case_types_and_literals(spark, tmp):
    frame = mixed(spark)
    yield frame.select(*map(F.typeof, frame.columns)).distinct()
    yield frame.select(F.lit([1, 2]), F.lit(frame.i), F.call_function("abs", "d"))
    yield lambda: F.lit([frame.i])


def case_if(spark, tmp):
    yield mixed(spark).selectExpr("if(b, i, d)", "if(i > 0, 'yes', NULL)")
