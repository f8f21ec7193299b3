"""What a cached frame shows after its files have changed, and what renews it."""

import shutil

from pyspark.sql import functions as F


def put(path, *numbers):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{number}\n" for number in numbers))


def read(spark, path, **options):
    return spark.read.csv(str(path), "n int", **options)


def write(spark, path, number, mode="append"):
    spark.sql(f"SELECT {number} AS n").write.csv(str(path), mode)


def seen(frame):
    """Through a new frame, as Spark plans each frame only once."""
    return lambda: sorted(n for (n,) in frame.select(frame.columns[0]).collect())


def misses_a_file(frame):
    try:
        seen(frame)()
    except Exception as error:
        return "FILE_NOT_EXIST" in str(error)
    return False


def computed(frame):
    frame.cache().count()
    return frame


def case_rows_outlive_their_files(spark, tmp):
    put(tmp / "in/a.csv", 1, 2)
    source = read(spark, tmp / "in")
    earlier = source.filter("n > 1")
    computed(source)
    put(tmp / "in/a.csv", 7, 8)
    yield from map(seen, (source, earlier, source.union(source), source.agg(F.sum("n"))))
    shutil.rmtree(tmp / "in")
    yield seen(source)
    yield misses_a_file(source.unpersist())


def case_rows_are_taken_by_the_first_action(spark, tmp):
    put(tmp / "a.csv", 1, 2)
    frame = read(spark, tmp).cache()
    put(tmp / "a.csv", 3, 4)
    put(tmp / "b.csv", 9)
    yield read(spark, tmp).show
    put(tmp / "a.csv", 5, 6)
    yield seen(frame)


def case_which_reads_meet_the_cached_rows(spark, tmp):
    put(tmp / "a.csv", 1, 2)
    frame = computed(read(spark, tmp))
    put(tmp / "a.csv", 3, 4)
    yield seen(read(spark, tmp))
    yield seen(read(spark, tmp / "a.csv"))
    yield seen(read(spark, tmp / "*.csv"))
    yield seen(read(spark, tmp, sep=","))
    yield seen(spark.read.csv(str(tmp), "m int"))
    put(tmp / "b.csv", 5)
    again = read(spark, tmp)
    yield seen(again)
    yield str(again.storageLevel)
    again.unpersist()
    yield str(frame.storageLevel)
    yield from map(seen, (frame, again))


def case_a_narrower_query_reads_the_files(spark, tmp):
    put(tmp / "a.csv", 1, 2, 3)
    source = read(spark, tmp)
    cached = computed(source.filter("n > 1"))
    yield seen(source.filter("n > 2"))
    put(tmp / "a.csv", 4, 5, 6)
    yield from map(seen, (source.filter("n > 2"), source, source.filter("n > 1"), cached.union(source)))


def case_the_source_of_a_cached_copy_reads_the_files(spark, tmp):
    for name, copy in [
        ("renamed", lambda frame: frame.withColumnRenamed("n", "m")),
        ("named", lambda frame: frame.toDF("m")),
        ("selected", lambda frame: frame.select("n")),
        ("spread", lambda frame: frame.repartition(2)),
        ("aliased", lambda frame: frame.alias("other")),
    ]:
        put(tmp / name / "a.csv", 1)
        source = read(spark, tmp / name)
        cached = computed(copy(source))
        put(tmp / name / "a.csv", 2)
        yield from map(seen, (cached, source, read(spark, tmp / name), copy(source)))


def case_a_write_renews_only_what_is_cached(spark, tmp):
    put(tmp / "a.csv", 1, 2)
    source, apart = read(spark, tmp), read(spark, tmp)
    write(spark, tmp, 3)
    yield seen(source)
    cached = computed(source.filter("n > 1"))
    above = computed(cached.select(F.col("n") * 10))
    write(spark, tmp, 4)
    yield from map(seen, (above, cached, source, apart))
    write(spark, tmp, 5, "overwrite")
    yield from map(seen, (above, cached, source))
    yield misses_a_file(apart)
    above.unpersist()
    cached.unpersist()
    write(spark, tmp, 6)
    yield seen(cached)


def case_which_writes_renew(spark, tmp):
    put(tmp / "in/t/p=1/a.csv", 1)
    frame = computed(read(spark, tmp / "in/t"))
    write(spark, tmp / "in/t/p=2", 2)
    yield seen(frame)
    write(spark, tmp / "in/t2", 3)
    yield seen(frame)
    write(spark, tmp / "in/t", 4, "ignore")
    yield seen(frame)
    yield lambda: write(spark, tmp / "in/t", 4, "error")
    yield seen(frame)
    write(spark, tmp / "in", 5)
    yield frame.select("n", "p")
    spark.newSession().sql("SELECT 6 AS n, 3 AS p").write.partitionBy("p").csv(f"file:{tmp}/in/t/", "append")
    yield frame.select("n", "p")
    write(spark, tmp / "in", 7, "overwrite")
    yield seen(frame)


def case_a_glob_is_matched_once(spark, tmp):
    put(tmp / "d1/a.csv", 1)
    put(tmp / "d2/a.csv", 2)
    frame = computed(read(spark, tmp / "d*"))
    write(spark, tmp / "d3", 3)
    yield seen(frame)
    write(spark, tmp / "d1", 4)
    yield seen(frame)
    shutil.rmtree(tmp / "d2")
    spark.catalog.refreshByPath(str(tmp))
    yield seen(frame)


def case_a_frame_written_over_its_source(spark, tmp):
    path = str(tmp / "t")
    spark.range(4).write.parquet(path)
    frame = computed(spark.read.parquet(path).select((F.col("id") + 10).alias("id")))
    for mode in ("overwrite", "append"):
        frame.write.parquet(path, mode)
        yield from map(seen, (spark.read.parquet(path), frame))


def case_refresh_by_path(spark, tmp):
    put(tmp / "in/a.csv", 1)
    plain = read(spark, tmp / "in", sep=",")
    frame = computed(read(spark, tmp / "in"))
    put(tmp / "in/b.csv", 2)
    for path in ("in/b.csv", "i", "nowhere", "in"):
        spark.catalog.refreshByPath(str(tmp / path))
        yield from map(seen, (frame, plain))
    put(tmp / "in/c.csv", 3)
    spark.sql(f"REFRESH '{tmp}'")
    put(tmp / "in/d.csv", 4)
    put(tmp / "in/a.csv", 5)
    yield seen(frame)
    yield frame.is_cached


def case_refresh_a_view(spark, tmp):
    put(tmp / "a.csv", 1)
    source, apart = read(spark, tmp), read(spark, tmp)
    source.createOrReplaceTempView("arrivals")
    spark.sql("CREATE TEMP VIEW doubled AS SELECT 2 * n AS n FROM arrivals")
    above, beside = computed(spark.sql("SELECT n + 10 FROM arrivals")), computed(source.select(F.col("n") + 20))
    put(tmp / "b.csv", 2)
    yield seen(spark.table("arrivals"))
    spark.catalog.refreshTable("arrivals")
    yield from map(seen, (spark.table("arrivals"), source, apart, above, beside))
    put(tmp / "c.csv", 3)
    yield len(source.filter("n > 0").inputFiles())
    spark.sql("REFRESH TABLE doubled")
    yield from map(seen, (spark.table("doubled"), source, above))


def case_refresh_a_view_above_a_cached_frame(spark, tmp):
    put(tmp / "a.csv", 1)
    frame = computed(read(spark, tmp))
    frame.filter("n > 0").createOrReplaceTempView("positive")
    put(tmp / "b.csv", 2)
    spark.sql("REFRESH TABLE positive")
    yield from map(seen, (spark.table("positive"), frame))


def case_unpersist_leaves_dependents(spark, tmp):
    put(tmp / "a.csv", 1)
    source = computed(read(spark, tmp))
    done, waiting = computed(source.select(F.col("n") + 10)), source.select(F.col("n") + 20).cache()
    put(tmp / "a.csv", 2)
    source.unpersist()
    yield from map(seen, (source, done, waiting))


def case_a_view_takes_its_rows_with_it(spark, tmp):
    for name, end in [
        ("dropped", spark.catalog.dropTempView),
        ("gone", lambda name: spark.sql(f"DROP VIEW {name}")),
        ("replaced", spark.range(1).createOrReplaceTempView),
        ("redefined", lambda name: spark.sql(f"CREATE OR REPLACE TEMP VIEW {name} AS SELECT 1")),
        ("same", lambda name: spark.table(name).createOrReplaceTempView(name)),
        ("uncached", spark.catalog.uncacheTable),
        ("uncached_in_sql", lambda name: spark.sql(f"UNCACHE TABLE {name}")),
    ]:
        put(tmp / name / "a.csv", 1)
        frame = read(spark, tmp / name)
        frame.createOrReplaceTempView(name)
        spark.sql(f"CACHE TABLE {name}")
        above = computed(frame.select(F.col("n") + 10))
        put(tmp / name / "a.csv", 2)
        end(name)
        yield from map(seen, (frame, above))


def case_a_cached_table(spark, tmp):
    put(tmp / "a.csv", 1)
    spark.sql(f"CREATE TABLE cached_outside (n INT) USING csv LOCATION '{tmp}'")
    spark.sql("CACHE TABLE cached_outside")
    held = spark.table("cached_outside")
    above = computed(held.select(F.col("n") + 10))
    for number, change in enumerate(
        [
            lambda: None,
            lambda: spark.sql("REFRESH TABLE cached_outside"),
            lambda: spark.sql("INSERT INTO cached_outside VALUES (50)"),
            lambda: write(spark, tmp, 60),
            lambda: spark.catalog.refreshByPath(str(tmp)),
            lambda: spark.sql("ANALYZE TABLE cached_outside COMPUTE STATISTICS NOSCAN"),
        ]
    ):
        put(tmp / f"b{number}.csv", number + 2)
        change()
        yield from map(seen, (held, above, spark.table("cached_outside")))
    yield spark.catalog.isCached("cached_outside")
    spark.sql("UNCACHE TABLE cached_outside")
    yield str(above.storageLevel)
    spark.sql("DROP TABLE cached_outside")


def case_a_cached_table_with_partitions(spark, tmp):
    spark.sql(f"CREATE TABLE cached_parts (n INT, p INT) USING csv PARTITIONED BY (p) LOCATION '{tmp}'")
    spark.sql("CACHE TABLE cached_parts")
    put(tmp / "p=3/a.csv", 3)
    for statement in [
        "INSERT INTO cached_parts PARTITION (p = 1) VALUES (1)",
        "INSERT INTO cached_parts VALUES (2, 2)",
        "ALTER TABLE cached_parts DROP PARTITION (p = 1)",
        "ALTER TABLE cached_parts ADD PARTITION (p = 3)",
        "MSCK REPAIR TABLE cached_parts",
    ]:
        spark.sql(statement)
        yield seen(spark.table("cached_parts"))
    spark.sql("DROP TABLE cached_parts")


def case_a_checkpoint_takes_the_cached_rows(spark, tmp):
    put(tmp / "a.csv", 1)
    frame = computed(read(spark, tmp))
    put(tmp / "a.csv", 2)
    frozen = frame.filter("n > 0").localCheckpoint()
    write(spark, tmp, 3)
    yield from map(seen, (frozen, frame, frame.localCheckpoint()))


def case_every_column_is_computed(spark, tmp):
    frame = spark.range(3).select("id", (1 / F.col("id")).alias("inverse")).cache()
    yield frame.count
    yield frame.unpersist().count


def case_an_inferred_schema_outlasts_a_refresh(spark, tmp):
    (tmp / "a.csv").write_text("n,s\n1,x\n")
    frame = computed(spark.read.csv(str(tmp), header=True, inferSchema=True))
    (tmp / "b.csv").write_text("n,s\n02,y\n")
    spark.catalog.refreshByPath(str(tmp))
    yield frame.select("s", "n")


def case_clear_cache_reaches_sibling_sessions(spark, tmp):
    put(tmp / "a.csv", 1)
    frame = computed(read(spark, tmp))
    put(tmp / "a.csv", 2)
    spark.newSession().catalog.clearCache()
    yield seen(frame)
    yield str(frame.storageLevel)
