import datetime as dt
from decimal import Decimal as D

from pyspark.sql import functions as F

UNITS = ["YEAR", "quarter", "Month", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND"]
FIELDS = ["y", "mo", "d", "h", "mi", "s"]


def in_zones(spark):
    for zone in ("UTC", "America/Los_Angeles"):
        spark.conf.set("spark.sql.session.timeZone", zone)
        yield zone


def spans(spark):
    rows = [
        ("2024-01-31 12:00:00", "2024-02-29 12:00:00", 1),
        ("2024-03-09 10:30:00", "2024-03-10 10:15:00", 1),
        ("2024-11-02 08:30:00", "2024-11-03 09:30:00", 24),
        ("2024-11-04 09:30:00", "2023-11-04 09:30:00.000001", -1),
        ("2024-03-31 08:00:00", "2024-02-29 09:00:00", -25),
        ("2023-12-01 09:00:00", "2024-03-01 08:59:59", 0),
        ("1969-12-31 23:59:59.5", None, None),
        (None, "2000-01-01 00:00:00", 3),
    ]
    moments = [(*(text and dt.datetime.fromisoformat(text) for text in row[:2]), row[2]) for row in rows]
    return spark.createDataFrame(moments, "a timestamp, b timestamp, n int")


def case_add_and_diff(spark, tmp):
    for _ in in_zones(spark):
        frame = spans(spark)
        yield frame.select(*(F.timestamp_add(unit, "n", "a") for unit in (*UNITS, "dayofyear")))
        yield frame.select(*(F.timestamp_diff(unit, "a", "b") for unit in UNITS))
        yield frame.selectExpr(
            *("timestampadd(DAY, n, CAST(a AS TIMESTAMP_NTZ))", "dateadd(hour, 2, CAST(a AS DATE))"),
            *("timestampadd(MONTH, 1.9, '2024-01-31')", "timestampadd(MICROSECOND, 9000000000, a)"),
            *("datediff(DAY, CAST(a AS DATE), b)", "timediff(HOUR, CAST(a AS TIMESTAMP_NTZ), b)"),
            "timestampdiff(MINUTE, CAST(a AS TIMESTAMP_NTZ), CAST(b AS TIMESTAMP_NTZ))",
        )
    yield lambda: frame.select(F.timestamp_add("eon", "n", "a"))
    yield lambda: frame.select(F.timestamp_diff("dayofyear", "a", "b"))
    yield lambda: frame.selectExpr("timestampadd(YEAR, 2000000000, a)")
    yield lambda: frame.selectExpr("timestampadd(HOUR, 9000000000000, a)")


def case_buckets(spark, tmp):
    sizes = ["15 MINUTE", "7 HOUR", "1 DAY", "7 DAY", "36 HOUR", "1 MONTH", "5 MONTH", "1 YEAR"]
    for _ in in_zones(spark):
        frame = spans(spark)
        frame = frame.select("a").union(frame.select("b")).withColumn("wall", F.col("a").cast("timestamp_ntz"))
        for column, kind in (("a", "TIMESTAMP"), ("wall", "TIMESTAMP_NTZ")):
            for origin in ("", f", {kind} '2024-01-31 02:30:00'"):
                yield frame.selectExpr("a", *(f"time_bucket(INTERVAL {size}, {column}{origin})" for size in sizes))
    yield frame.select(F.time_bucket(F.lit(dt.timedelta(hours=1)), "a"))
    for args in (
        *("INTERVAL 0 DAY, a", "INTERVAL -1 MONTH, a", "a - a, a", "INTERVAL 1 DAY, a, a", "'1 day', a"),
        *("INTERVAL 1 DAY, CAST(a AS DATE)", "INTERVAL 1 DAY, wall, TIMESTAMP '2024-01-01'", "NULL, a"),
        "INTERVAL 1 DAY, a, CAST(NULL AS TIMESTAMP)",
    ):
        yield lambda args=args: frame.selectExpr(f"time_bucket({args})").limit(1)


def case_convert_timezone(spark, tmp):
    rows = [("America/New_York", "2024-11-03 01:30:00"), ("America/New_York", "2024-03-10 02:30:00")]
    rows += [("+05:30", "1960-01-01 00:00:00.25"), (None, "2024-01-01"), ("PST", None)]
    frame = spark.createDataFrame(rows, "z string, t string")
    tokyo, york = F.lit("Asia/Tokyo"), F.lit("America/New_York")
    for _ in in_zones(spark):
        yield frame.select(
            *(F.convert_timezone(*zones, "t") for zones in ((york, tokyo), (None, york), ("z", tokyo), (None, "z"))),
            F.convert_timezone(york, york, F.col("t").cast("timestamp")),
        )
    yield frame.select(F.convert_timezone(None, F.lit("Mars"), "t"))


def fields(spark, *rows):
    return spark.createDataFrame(rows, "y int, mo int, d int, h int, mi int, s decimal(10,6), z string")


def case_make_timestamp(spark, tmp):
    good = [(2024, 3, 10, 2, 30, D("1.5"), "CET"), (2024, 11, 3, 1, 30, D("0"), "America/New_York")]
    good += [(1999, 12, 31, 23, 59, D("60"), "-03:00"), (2024, None, 1, 0, 0, D(0), "UTC"), (5, 1, 1, 0, 0, D(0), None)]
    bad = [(2023, 2, 29, 0, 0, D(0), "UTC"), (2024, 1, 1, 24, 0, D(0), "UTC"), (2024, 1, 1, 0, -1, D(0), "UTC")]
    bad += [(2024, 1, 1, 0, 0, D(s), "UTC") for s in ("60.5", "61", "-0.5")]
    plain = [F.make_timestamp, F.make_timestamp_ltz, F.make_timestamp_ntz]
    tried = [F.try_make_timestamp, F.try_make_timestamp_ltz, F.try_make_timestamp_ntz]

    def made(functions):
        zoned = [f(*FIELDS, zone) for f in functions[:2] for zone in ("z", F.lit("Asia/Tokyo"))]
        return [*(f(*FIELDS) for f in functions), *zoned]

    for _ in in_zones(spark):
        yield fields(spark, *good).select(*made(plain))
    yield fields(spark, *good, *bad).select(*made(tried))
    for row in bad:
        yield fields(spark, row).select(F.make_timestamp(*FIELDS))
    yield spark.sql("SELECT make_timestamp(2024, '1', 2, 3, 4, 5.6789012D), try_make_timestamp(2024, 1, 2, 3, 4, 5)")
    nowhere = fields(spark, (2024, 1, 1, 0, 0, D(0), "Mars"))
    yield nowhere.select(F.make_timestamp(*FIELDS, "z"))
    yield nowhere.select(F.try_make_timestamp(*FIELDS, "z"))
    yield lambda: nowhere.select(F.try_make_timestamp(*FIELDS, F.lit("Mars")))
    yield lambda: F.make_timestamp(*FIELDS, date="d")
    yield lambda: F.make_timestamp("y", "mo")
    yield lambda: spark.sql("SELECT make_timestamp(DATE '2024-01-02')")
    spark.conf.set("spark.sql.ansi.enabled", "false")
    yield fields(spark, *good, *bad).select(*made(plain))


def case_make_intervals(spark, tmp):
    frame = fields(spark, (1, -14, 3, 25, -61, D("1.000001"), ""), (None, 1, 1, 1, 1, None, ""), (0,) * 5 + (D(0), ""))
    parts = ["y", "mo", "d", "d", "h", "mi", "s"]
    yield frame.select(F.make_dt_interval(*FIELDS[2:]), F.make_dt_interval("d"), F.make_dt_interval())
    yield frame.selectExpr("make_dt_interval()", "make_dt_interval(d, h)", "make_dt_interval(1, 2, 3, 4.5)")
    mixed = [F.make_interval(*parts), F.try_make_interval(*parts), F.make_interval(days="d"), F.make_interval()]
    mixed += [F.make_ym_interval("y", "mo"), F.make_ym_interval(), F.expr("make_ym_interval(y)")]
    mixed += map(F.expr, ("make_interval(1, 2)", "try_make_interval(y)", "make_interval()"))
    yield lambda: frame.select(*mixed).show(truncate=False)
    yield [(field.dataType.simpleString(), field.nullable) for field in frame.select(*mixed).schema]
    yield frame.select(F.lit(dt.datetime(2024, 1, 31, 12)) + F.make_interval(*parts))
    huge = fields(spark, (2**31 - 1, 1, 2**31 - 1, 1, 1, D(1), ""))
    for ansi in ("true", "false"):
        spark.conf.set("spark.sql.ansi.enabled", ansi)
        for interval in (F.make_interval("y"), F.try_make_interval(weeks="d"), F.make_ym_interval("y")):
            yield huge.select(interval.isNull())
        yield huge.select(F.make_dt_interval("d"))


def case_patterns_from_a_column(spark, tmp):
    rows = [("2015-04-08", "yyyy-MM-dd"), ("9/1/25 7 PM", "d/M/yy h a"), (None, "yyyy"), ("2020", None)]
    frame = spark.createDataFrame(rows, "t string, f string")
    parsers = (F.to_unix_timestamp, F.to_timestamp_ltz, F.to_timestamp_ntz, F.try_to_timestamp)
    for _ in in_zones(spark):
        yield frame.select(*(parse("t", "f") for parse in parsers), F.expr("to_date(t, f)"))
        yield frame.selectExpr("date_format(TIMESTAMP '2024-07-01 13:00:00', f)", "from_unixtime(86400, f)")
    wrong = spark.createDataFrame([("soon", "yyyy")], "t string, f string")
    yield wrong.select(F.to_timestamp_ltz("t", "f"))
    yield wrong.select(F.try_to_timestamp("t", "f"))
    yield wrong.select(F.to_timestamp_ltz("f", "t"))
