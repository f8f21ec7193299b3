"""Explicit casts, with ANSI on and off, and try_cast."""

import datetime as dt
from decimal import Decimal

from pyspark.sql import functions as F

NAN, INF = float("nan"), float("inf")
INTEGERS = ["tinyint", "smallint", "int", "bigint"]
NUMBERS = [*INTEGERS, "float", "double", "decimal(5,2)", "decimal(38,10)", "boolean"]


def column(spark, ddl, *values):
    return spark.createDataFrame([(value,) for value in (*values, None)], f"x {ddl}")


def forgiving(spark, frame, targets):
    """Each cast as a try_cast and without ANSI. Times are shown as text, since Python has fewer years."""

    def shown(cast, target):
        return (cast.cast("string") if target.startswith(("date", "time", "interval")) else cast).alias(target)

    yield lambda: frame.select("x", *(shown(F.col("x").try_cast(target), target) for target in targets))
    spark.conf.set("spark.sql.ansi.enabled", False)
    yield lambda: frame.select("x", *(shown(F.col("x").cast(target), target) for target in targets))
    spark.conf.set("spark.sql.ansi.enabled", True)


def case_text_to_numbers(spark, tmp):
    texts = ["1", "-0", "+7", " 12\t", "007", "127", "128", "-32769", "2147483648", "9223372036854775808", "1.9", "-.5"]
    texts += ["5.", ".", "", " ", "-", "1e2", "12345e-3", "0.00012E5", "1e400", "1e-400", "1_000", "1,000", "0x1F"]
    texts += ["1.005", "999.995", "1d", "1.5F", "NaN", "nan", "-NaN", "inf", "-Infinity", "+-1", "1 2", "1L"]
    yield from forgiving(spark, column(spark, "string", *texts), NUMBERS)


def case_text_to_truth(spark, tmp):
    frame = column(spark, "string", "t", "TRUE", " yes ", "Y", "1", "f", "False", "no", "n", "0", "on", "2", "tr")
    yield from forgiving(spark, frame, ["boolean", "binary"])


def case_text_to_times(spark, tmp):
    texts = ["2022-07-04", "2022", "2022-7", "2022-7-4", " 2022-07-04 ", "2022-07-04T", "2022-07-04 noon", "22-07-04"]
    texts += ["2022/07/04", "20220704", "2022-02-30", "2022-13-01", "0001-01-01", "0000-01-01", "-0044-03-15"]
    texts += ["+12345-01-01", "2022-07-04 1", "2022-07-04T01:02", "2022-07-04 1:2:3", "2022-07-04 24:00:00"]
    texts += ["2022-07-04 23:59:60", "2022-07-04 01:02:03.", "2022-07-04 01:02:03.5", "2022-07-04 01:02:03.1234567"]
    texts += [f"2022-07-04T01:02:03{zone}" for zone in ("Z", "+05:30", "-0800", " +1", " UTC", " GMT-3", "+19:00")]
    texts += ["2022-07-04 01:02:03.25 Europe/Paris", "2022-07-04 01:02:03 Mars/Base", "2022-07-04 01:02Z", "epoch", ""]
    yield from forgiving(spark, column(spark, "string", *texts), ["date", "timestamp", "timestamp_ntz"])


def case_doubles(spark, tmp):
    values = [
        0.0,
        -0.0,
        2.7,
        -2.7,
        0.125,
        1.005,
        127.9,
        128.0,
        999.995,
        3e9,
        -3e9,
        2.0**63,
        1e19,
        1e300,
        NAN,
        INF,
        -INF,
    ]
    values += [1e7, 9999999.5, 1e-3, 9.9e-4, 1.5e-7, 12345678.9, 1e15, 1.25e21]
    yield from forgiving(spark, column(spark, "double", *values), [*NUMBERS, "string"])
    yield from forgiving(spark, column(spark, "float", 0.1, -2.5, 1e7, 1.5e-5, 3e9), ["int", "decimal(20,9)", "string"])


def case_integers(spark, tmp):
    frame = column(spark, "bigint", 0, -1, 127, 128, -129, 1000, 70000, 2**31, 2**53 + 1, -(2**63), 2**63 - 1)
    yield from forgiving(spark, frame, [*NUMBERS, "string"])
    yield from forgiving(spark, column(spark, "int", 0, -2, 258), ["timestamp", "binary"])
    yield from forgiving(spark, column(spark, "boolean", True, False), [*NUMBERS, "string", "decimal(1,1)"])


def case_decimals(spark, tmp):
    values = map(
        Decimal, ["0", "0.5", "-1.005", "127.99", "999.995", "1e-7", "-1.5e-9", "12345678901234567890.123456789"]
    )
    yield from forgiving(spark, column(spark, "decimal(38,18)", *values), [*NUMBERS, "string"])
    yield from forgiving(spark, column(spark, "decimal(2,2)", Decimal("-0.5"), Decimal(0)), ["string", "timestamp"])


def case_times(spark, tmp):
    moments = [
        dt.datetime(2021, 11, 7, 1, 30),
        dt.datetime(2021, 3, 14, 2, 30),
        dt.datetime(1969, 12, 31, 23, 59, 59, 500),
    ]
    for zone in ("UTC", "America/New_York", "+05:30"):
        spark.conf.set("spark.sql.session.timeZone", zone)
        x = F.col("x")
        yield column(spark, "timestamp", *moments).select(
            *(
                x.cast(target)
                for target in ("string", "date", "timestamp_ntz", "bigint", "int", "double", "decimal(20,4)")
            )
        )
        yield column(spark, "timestamp_ntz", *moments).select(
            x.cast("timestamp"), x.cast("date"), x.cast("string").cast("timestamp"), x.cast("date").cast("timestamp")
        )
    yield column(spark, "double", 1.5, -0.0000015).select(F.col("x").cast("timestamp"))
    yield from forgiving(spark, column(spark, "date", dt.date(2020, 1, 2)), ["int", "boolean"])


def case_intervals(spark, tmp):
    x = F.col("x")
    spans = column(spark, "interval day to second", dt.timedelta(1, 7384, 500000), dt.timedelta(seconds=-90))
    units = ["day", "hour", "minute to second", "day to minute", "second"]
    yield spans.select(x.cast("string"), x.cast("bigint"), x.cast("decimal(12,2)"))
    yield spans.select(*(x.cast(f"interval {unit}").cast("string") for unit in units))
    units = ["year", "year to month", "day", "hour to minute"]
    yield column(spark, "int", 14, -3).select(*(x.cast(f"interval {unit}").cast("string") for unit in units))
    texts = column(spark, "string", "1-2", "-3", "4:05", "INTERVAL '7' DAY", "1-12", "x")
    yield texts.select(x, *(x.try_cast(f"interval {unit}").cast("string") for unit in units))


def case_nested(spark, tmp):
    frame = spark.createDataFrame(
        [(["1", None, "x"], {"1": 2.5}, (1e7, [dt.date(2020, 1, 2)])), ([], {}, (None, None)), (None, None, None)],
        "a array<string>, m map<string,double>, s struct<d:double,l:array<date>>",
    )
    yield frame.select(*(F.col(name).cast("string") for name in "ams"))
    yield frame.select(F.col("m").cast("map<int,int>"), F.col("s").cast("struct<n:bigint,t:array<timestamp>>"))
    yield frame.select(F.col("a").try_cast("array<int>"))
    yield lambda: frame.select(F.col("a").cast("array<int>"))
    yield lambda: frame.select(F.col("s").cast("struct<n:int>"))
    yield frame.select(F.lit(None).cast("array<int>"), F.lit(None).cast("struct<a:date>"))
    yield column(spark, "binary", b"caf\xc3\xa9?", b"a\xff?b").select(F.col("x").cast("string"))


def case_errors(spark, tmp):
    for source, value, target in [
        *(("string", "1.9", target) for target in ("int", "boolean", "date", "timestamp", "interval day")),
        *(("string", "x", target) for target in ("double", "decimal(5,2)")),
        ("string", "3000000000", "int"),
        ("string", "1000", "decimal(5,2)"),
        *(("double", NAN, target) for target in ("int", "decimal(5,2)", "timestamp")),
        *(("bigint", 2**40, target) for target in ("int", "decimal(5,2)", "date", "binary", "array<int>")),
        ("double", 1e10, "int"),
        ("decimal(5,2)", Decimal("999.99"), "decimal(4,1)"),
        ("decimal(5,2)", Decimal("999.99"), "tinyint"),
        ("date", dt.date(2020, 1, 2), "int"),
    ]:
        yield lambda source=source, value=value, target=target: column(spark, source, value).select(
            F.col("x").cast(target)
        )


def case_nullability_and_literals(spark, tmp):
    targets = [*NUMBERS, "string", "timestamp"]
    for value in (F.col("id"), F.lit(7), F.lit(2.5), F.lit(Decimal("1.50"))):
        yield spark.range(1).select(*(value.cast(target) for target in targets))
        yield spark.range(1).select(*(value.try_cast(target) for target in targets))
    day = F.lit("2020-01-02")
    yield spark.range(1).select(
        F.lit("12").cast("int"),
        F.lit("1.50").cast("decimal(4,1)"),
        *(
            value.cast(target)
            for value in (day, F.lit(dt.date(2020, 1, 2)))
            for target in ("timestamp", "timestamp_ntz")
        ),
    )


def case_of_bare_nulls_inside_values(spark, tmp):
    casts = ["array(NULL) AS array<date>", "array() AS array<struct<a: int>>", "map(1, NULL) AS map<int, array<int>>"]
    casts += ["map() AS map<date, date>", "struct(NULL, id) AS struct<a: date, b: string>"]
    yield spark.range(1).selectExpr(*(f"CAST({cast}) AS c{at}" for at, cast in enumerate(casts)))
