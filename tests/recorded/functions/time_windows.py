import datetime as dt

from pyspark.sql import functions as F


def events(spark):
    start = dt.datetime(2024, 3, 10, 9, 0)
    seconds = [("a", 0), ("a", 7), ("a", 7), ("a", 17), ("a", 28.5), ("b", 9.999999), ("b", 100), (None, 3), (None, 5)]
    rows = [(k, start + dt.timedelta(seconds=s), n) for n, (k, s) in enumerate(seconds)]
    rows += [("a", None, 50), ("c", dt.datetime(1969, 12, 31, 23, 59, 53), 60)]
    frame = spark.createDataFrame(rows, "k string, ts timestamp, n int")
    frame.createOrReplaceTempView("events")
    return frame


def case_grouping_by_window(spark, tmp):
    frame = events(spark)
    yield frame.groupBy(F.window("ts", "10 seconds")).count()
    yield frame.groupBy("k", F.window("ts", "10 seconds", "4 seconds", "-1 second").alias("w")).sum("n")
    yield frame.groupBy(F.window("ts", "1 week", startTime="4 days 1 hour")).count().select("window.*", "count")
    yield frame.groupBy(F.window("ts", "interval 1 minute").start).count().toDF("start", "count")
    yield frame.groupBy(F.window("ts", "10 seconds")).pivot("k", ["a", "b"]).count()
    yield frame.groupBy(F.window("ts", "10 seconds", "5 seconds")).count().where(F.sum("n") > 20)
    yield frame.rollup(F.window("ts", "1 hour")).count()
    yield spark.sql("SELECT k, window.start, window.end, count(*) FROM events GROUP BY k, window(ts, '10 seconds')")
    yield spark.sql("SELECT window(ts, '10 seconds', '5 seconds') w, max(n) FROM events GROUP BY 1")
    yield spark.sql("SELECT window, sum(n) FROM events GROUP BY window(ts, '1 minute') HAVING window.start > '2000'")


def case_selecting_a_window(spark, tmp):
    frame = events(spark)
    yield frame.select("n", F.window("ts", "10 seconds"))
    yield frame.withColumn("w", F.window("ts", "10 seconds", "3 seconds"))
    yield frame.select("n", F.window("ts", "10 seconds").end, F.window("ts", "10 seconds")["start"].alias("start"))
    for kind in ("timestamp_ntz", "date", "string"):
        yield frame.select(F.window(F.col("ts").cast(kind), "1 day", "12 hours"))
    for slide in (None, "1500 milliseconds"):
        yield spark.range(3).select(F.window(F.timestamp_seconds("id"), "2.5 seconds", slide))
    yield frame.selectExpr("window(ts, 10000000)")
    yield lambda: frame.selectExpr("window(ts, INTERVAL 10 SECONDS)")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Kolkata")
    yield frame.select(F.window("ts", "1 day").cast("string").alias("day")).distinct()


def case_window_time(spark, tmp):
    frame = events(spark)
    counts = frame.groupBy(F.window("ts", "5 seconds")).count()
    yield counts.select("*", F.window_time("window"))
    yield counts.groupBy(F.window("window", "10 seconds")).sum("count")
    yield counts.groupBy(F.window(F.window_time("window"), "10 seconds")).sum("count")
    yield frame.groupBy(F.session_window("ts", "5 seconds")).count().select(F.window_time("session_window"))
    yield lambda: frame.select(F.window_time("ts"))
    yield counts.schema["window"].metadata
    yield frame.groupBy(F.session_window("ts", "5 seconds")).count().schema[0].metadata


def case_sessions(spark, tmp):
    frame = events(spark)
    yield frame.groupBy("k", F.session_window("ts", "10 seconds")).agg(F.sum("n"))
    yield frame.groupBy(F.session_window("ts", "2 seconds").alias("visit")).count()
    yield frame.groupBy(F.session_window("ts", "1 month 1 day"), F.upper("k")).count()
    yield frame.groupBy(F.session_window(F.col("ts").cast("timestamp_ntz"), "1 minute")).count()
    gap = F.when(F.col("n") == 0, "20 seconds").when(F.col("k") == "a", "1 second").when(F.col("k") == "b", "-1 second")
    yield frame.groupBy("k", F.session_window("ts", gap)).count()
    yield frame.select("n", F.session_window("ts", "10 seconds"))
    yield spark.sql("SELECT k, session_window.end, count(*) FROM events GROUP BY k, session_window(ts, '5 seconds')")


def case_bad_windows(spark, tmp):
    frame = events(spark)
    for durations in (
        *(("1 month",), ("soon",), ("0 seconds",), ("-1 second",), ("",), (10,)),
        *(("1 second", "2 seconds"), ("2 seconds", "1 second", "1 second"), ("2 seconds", "0 seconds")),
    ):
        yield lambda durations=durations: frame.select(F.window("ts", *durations))
    yield lambda: frame.select(F.window("n", "1 second"))
    yield lambda: frame.select(F.window("ts", "1 second"), F.window("ts", "2 seconds"))
    yield lambda: frame.selectExpr("window(ts, k)")
    yield lambda: frame.groupBy(F.session_window("ts", 5)).count()
    yield lambda: frame.groupBy(F.session_window("ts", "soon")).count()
    yield lambda: frame.groupBy(F.session_window("ts", F.col("n"))).count()
    yield lambda: frame.groupBy(F.session_window("ts", F.expr("INTERVAL 5 SECONDS"))).count()
