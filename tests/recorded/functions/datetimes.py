"""Functions of dates and timestamps, and Java's patterns for them."""

import datetime as dt

from pyspark.sql import functions as F

ZONES = ("UTC", "America/New_York", "Asia/Kolkata")
MOMENTS = [
    dt.datetime(2024, 2, 29, 0, 5, 9, 120000),
    dt.datetime(2021, 1, 3, 12, 30),
    dt.datetime(2021, 11, 7, 6, 30),
    dt.datetime(1969, 12, 31, 23, 59, 59, 999999),
    None,
]


def moments(spark):
    rows = [(moment and moment.date(), moment, moment, n) for moment, n in zip(MOMENTS, (12, -1, 0, 2, 1), strict=True)]
    return spark.createDataFrame(rows, "d date, t timestamp, ntz timestamp_ntz, n int")


def parsed(spark, samples):
    """Each pattern applied to its own samples, as text so that any year can be collected."""
    frame = spark.createDataFrame([(p, text) for p, texts in samples.items() for text in texts], "p string, s string")
    results = (F.when(F.col("p") == p, F.try_to_timestamp("s", F.lit(p))) for p in samples)
    return frame.select("p", "s", F.coalesce(*results).cast("string").alias("parsed"))


def case_fields(spark, tmp):
    yield moments(spark).select(
        F.year("d"), F.quarter("d"), F.month("d"), F.day("d"), F.dayofmonth("d"), F.dayofweek("d"), F.weekday("d"),
        F.dayofyear("d"), F.weekofyear("d"), F.dayname("d"), F.monthname("d"), F.hour("d"), F.year(F.lit("2020-3-4")),
        F.hour(F.lit("2020-03-04 05:06:07")), F.unix_date("d"), F.date_from_unix_date("n"),
    )  # fmt: skip
    for zone in ZONES:
        spark.conf.set("spark.sql.session.timeZone", zone)
        yield moments(spark).select(F.year("t"), F.day("t"), F.hour("t"), F.minute("t"), F.second("t"), F.hour("ntz"))
    yield lambda: moments(spark).select(F.year("n"))


def case_extract(spark, tmp):
    fields = ["YEAR", "yearofweek", "qtr", "mon", "week", "d", "dow", "dow_iso", "doy", "hour", "mins", "second"]
    yield moments(spark).select(*(F.extract(F.lit(field), "t") for field in fields), F.date_part(F.lit("s"), "d"))
    spans = spark.createDataFrame(
        [(dt.timedelta(3, 7384, 5),), (-dt.timedelta(3, 7384, 5),)], "i interval day to second"
    )
    yield spans.select(*(F.datepart(F.lit(field), "i") for field in "dhms"))
    yield lambda: moments(spark).select(F.extract(F.lit("eon"), "t"))


def case_arithmetic(spark, tmp):
    end = F.lit("2023-02-28")
    yield moments(spark).select(
        F.date_add("d", "n"), F.date_sub("t", 3), F.dateadd("d", 1), F.datediff(end, "d"), F.date_diff("t", end),
        F.add_months("d", "n"), F.last_day("d"), F.next_day("d", "Sun"), F.next_day("t", "th"),
        F.months_between("t", end), F.months_between("d", "t", False),
        F.make_date(F.lit(2020), F.lit(2), F.day("d") % 9 + 1),
    )  # fmt: skip
    yield lambda: moments(spark).select(F.date_add("d", F.col("n").cast("long")))
    yield lambda: moments(spark).select(F.date_add("d", F.lit("2")))
    yield lambda: moments(spark).select(F.add_months("d", F.col("n").cast("long")))
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    yield moments(spark).select(F.months_between("t", F.lit("2021-11-08 03:00:00"), False))


def case_truncation(spark, tmp):
    yield moments(spark).select(*(F.trunc("d", unit) for unit in ("year", "YY", "quarter", "mm", "week", "day", "?")))
    units = ("yyyy", "quarter", "MON", "week", "dd", "hour", "minute", "second", "millisecond", "microsecond", "?")
    for zone in ZONES:
        spark.conf.set("spark.sql.session.timeZone", zone)
        yield moments(spark).select(*(F.date_trunc(unit, "t") for unit in units), F.date_trunc("day", "ntz"))


def case_epochs_and_zones(spark, tmp):
    for zone in ZONES[:2]:
        spark.conf.set("spark.sql.session.timeZone", zone)
        yield moments(spark).select(
            F.unix_timestamp("t"), F.unix_timestamp("d"), F.to_unix_timestamp("ntz"), F.unix_seconds("t"),
            F.unix_timestamp(F.lit("2021-11-07 01:30:00")), F.unix_millis("t"), F.unix_micros("t"),
            F.from_unixtime("n"), F.from_unixtime(F.col("n") * 1.5, "yyyy/MM/dd ss"), F.timestamp_seconds("n"),
            F.timestamp_seconds(F.col("n") / 7), F.timestamp_millis("n"), F.timestamp_micros("n"),
            F.from_utc_timestamp("t", "PST"), F.to_utc_timestamp("t", "Europe/Paris"),
            F.to_utc_timestamp("d", "+05:30"),
            F.from_utc_timestamp("t", F.when(F.col("n") > 0, "Asia/Tokyo").otherwise("GMT-3")), F.current_timezone(),
        )  # fmt: skip
    yield lambda: moments(spark).select(F.from_utc_timestamp("t", "Mars/Olympus"))


def case_formatting(spark, tmp):
    patterns = [
        "yyyy-MM-dd HH:mm:ss.SSS", "y yy yyy M d D DDD", "MMM MMMM E EEEE LLL", "h hh K k kk a m s",
        "S SSSSSS SSSSSSSSS", "Q QQ QQQ QQQQ G F", "'at' H'%' ''[ mm]",
        "X XX XXX x xxx Z ZZZZ ZZZZZ O VV", "",
    ]  # fmt: skip
    for zone in ZONES:
        spark.conf.set("spark.sql.session.timeZone", zone)
        chosen = patterns if zone == "UTC" else [patterns[0], patterns[-2]]
        yield moments(spark).select(*(F.date_format("t", p) for p in chosen), F.date_format("d", "yyyyMMdd HH"))
    far = spark.createDataFrame([("0033-01-02",), ("12345-01-02",), ("-0044-03-15",)], "s string")
    yield far.select(F.date_format("s", "yyyy-MM"), F.date_format("s", "y yy"), F.date_format("s", "yyyy G"))
    for refused in ("YYYY", "w", "u", "aa", "ddd", "MMMMM", "T", "'open", "n", "#"):
        yield lambda pattern=refused: moments(spark).select(F.date_format("t", pattern))


def case_parsing(spark, tmp):
    yield parsed(spark, {
        "yyyy-MM-dd": ["2020-02-29", "2021-02-29", "2020-2-3", " 2020-02-03", "2020-02-03 x", "20-02-03", "", None,
                       "0000-01-01", "+12345-01-01", "12345-01-01", "-0044-03-15", "epoch"],
        "M/d/yyyy H:mm": ["1/2/2020 3:04", "12/31/2020 23:59", "001/02/2020 3:04", "1/2/2020 24:00", "13/1/2020 0:00"],
        "dd-MMM-yy": ["03-jan-75", "03-JAN-05", "03-January-05"],
        "MMMM d, y": ["March 4, 2020", "Mar 4, 2020", "may 4, 33"],
        "dd/MM/yyyy hh:mm:ss.SS a": ["03/02/2020 12:05:06.7 AM", "03/02/2020 12:05:06.78 PM",
                                     "03/02/2020 00:05:06.7 AM", "03/02/2020 13:05:06.7 PM"],
        "yyyyMMddHHmmss": ["20200203040506", "20200203240000"],
        "ddMMMyyyy": ["03Feb2020", "30Feb2020"],
        "yyyyMMdd": ["20200203", "2020023", "202002031"],
        "yyyyMd": ["202023"],
        "Hmm": ["930", "1230"],
        "yyyyMMddHHmmssSSS": ["20200203040506789"],
        "hh:mm a": ["12:30 AM", "12:30 pm", "00:30 AM", "13:30 PM"],
        "hh:mm": ["12:30", "01:30"],
        "HH a": ["13 PM", "01 PM"],
        "kk K": ["24 0"],
        "yyyy-DDD": ["2020-366", "2021-366"],
        "yyyy-MM": ["2020-02"],
        "MM-dd": ["02-28", "02-29"],
        "HH:mm:ss.SSS": ["01:02:03.4", "01:02:03.456", "01:02:03.4567", "01:02:03", "01:02:60.0"],
        "ss.SSSSSSSSS": ["01.123456789"],
        "yyyy-MM-dd['T'HH:mm[:ss]][XXX]": ["2020-02-03", "2020-02-03t04:05Z", "2020-02-03T04:05:06-05:30"],
        "HH X": ["04 +01", "04 +0130", "04 Z", "04 +01:30", "04 +19"],
        "HH Z": ["04 -0130", "04 Z", "04 +0000"],
    })  # fmt: skip


def case_conversions(spark, tmp):
    texts = spark.createDataFrame([("2021-03-14 02:30:00", "14/03/2021"), (None, None)], "s string, u string")
    for zone in ZONES[:2]:
        spark.conf.set("spark.sql.session.timeZone", zone)
        yield texts.select(
            F.to_date("s"), F.to_date("u", "dd/MM/yyyy"), F.to_timestamp("s"),
            F.to_timestamp("s", "yyyy-MM-dd HH:mm:ss"),
            F.try_to_timestamp("u"), F.try_to_date("u"), F.try_to_date("u", "MM/dd/yyyy"), F.to_timestamp_ntz("s"),
            F.to_timestamp_ntz("u", F.lit("dd/MM/yyyy")), F.to_timestamp_ltz("s"), F.unix_timestamp("u", "dd/MM/yyyy"),
            F.to_date(F.concat("s", F.lit("+09")), "yyyy-MM-dd HH:mm:ssX"),
        )  # fmt: skip
        yield moments(spark).select(
            F.to_date("t"), F.to_date("t", "yyyy"), F.to_timestamp("d", "yyyy"), F.to_timestamp("n"),
            F.to_timestamp("ntz"), F.to_timestamp("ntz", "yyyy"), F.to_date(F.col("n") + 20200115, "yyyyMMdd"),
        )  # fmt: skip


def case_bad_values(spark, tmp):
    bad = spark.createDataFrame([("soon", 13)], "s string, n int")
    calls = [
        F.to_date("s"), F.to_date("s", "yyyy"), F.to_timestamp("s"), F.to_timestamp("s", "yyyy"), F.unix_timestamp("s"),
        F.make_date("n", "n", "n"), F.next_day(F.lit("2020-01-01"), "x"), F.year("s"), F.to_date("s", "EEE"),
    ]  # fmt: skip
    for ansi in (True, False):
        spark.conf.set("spark.sql.ansi.enabled", ansi)
        for call in calls:
            yield lambda call=call: bad.select(call)


def case_nullability(spark, tmp):
    d, t, s, n = F.lit(dt.date(2020, 1, 2)), F.lit(MOMENTS[0]), F.lit("2020"), F.lit(1)
    for ansi in (True, False):
        spark.conf.set("spark.sql.ansi.enabled", ansi)
        yield spark.range(1).select(
            F.year(d), F.hour(t), F.date_add(d, 1), F.trunc(d, "mm"), F.date_trunc("mm", t), F.date_format(t, "y"),
            F.to_date(s), F.to_date(d), F.to_date(s, "yyyy"), F.to_timestamp(s), F.to_timestamp(t),
            F.to_timestamp(s, "yyyy"), F.try_to_timestamp(t), F.unix_timestamp(t), F.from_unixtime(n),
            F.make_date(n, n, n), F.next_day(d, "mo"), F.months_between(d, d), F.from_utc_timestamp(t, "UTC"),
            F.timestamp_seconds(n), F.extract(F.lit("year"), d), F.dayname(d), F.timestamp_millis(n),
        )  # fmt: skip


def case_the_clock(spark, tmp):
    clocks = [F.current_date(), F.curdate(), F.current_timestamp(), F.now(), F.localtimestamp(), F.unix_timestamp()]
    yield spark.range(1).select(*clocks).limit(0)
    spark.conf.set("spark.sql.session.timeZone", "Pacific/Kiritimati")
    yield spark.range(1).select(F.current_date() == F.to_date(F.now()), F.year(F.now()) > 2020)


def case_in_sql(spark, tmp):
    yield moments(spark).selectExpr(
        "extract(YEAR FROM d)", "date_part('hour', t)", "to_date('2020-01-02')", "date_add(d, 1)", "datediff(d, t)",
        "date_format(t, 'yyyy')", "from_unixtime(n)", "unix_timestamp(t)", "trunc(d, 'MM')", "date_format(t, NULL)",
        "extract(MONTH FROM INTERVAL '2-11' YEAR TO MONTH)",
    )  # fmt: skip
