"""Trap cases: a tempting reuse of an earlier result gives a WRONG answer for a later frame.

Each case is a generator, run in a fresh session. Collect every yielded frame before
resuming it. Rows compare with Spark's as multisets (NaN equals NaN), or as lists when
the docstring ends with "[ordered]". Reuse is allowed wherever the answer stays right.
"""

import functools
import os
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import Window
from pyspark.sql import functions as F


def _read(spark, data, name):
    return spark.read.parquet(str(data / f"{name}.parquet"))


# --- predicates ---


def trap_complement_misses_nulls(spark, data, tmp):
    """A predicate and its negation do not add up to the table: NULL rows are in neither."""
    people = _read(spark, data, "people").select("id", "age")
    yield people.filter(F.col("age") < 30)
    yield people.filter(~(F.col("age") < 30))
    yield people


def trap_null_safe_inequality(spark, data, tmp):
    """A negated null-safe equality keeps the NULL rows that != dropped."""
    people = _read(spark, data, "people").select("id", "city")
    yield people.filter(F.col("city") != "Oslo")
    yield people.filter(~F.col("city").eqNullSafe("Oslo"))


def trap_nan_is_above_infinity(spark, data, tmp):
    """A range that ends at infinity does not cover an open one: NaN is larger still."""
    people = _read(spark, data, "people").select("id", "score")
    yield people.filter(F.col("score").between(0.0, float("inf")))
    yield people.filter(F.col("score") > 5.0)


def trap_like_wildcard_is_not_a_prefix(spark, data, tmp):
    """An underscore is plain text to startswith but any character to LIKE."""
    people = _read(spark, data, "people").select("id", "name")
    yield people.filter(F.col("name").startswith("A_"))
    yield people.filter(F.col("name").like("A_%"))


def trap_decimals_between_integers(spark, data, tmp):
    """On decimals > 10 is wider than >= 11."""
    orders = _read(spark, data, "orders").select("order_id", "amount")
    yield orders.filter(F.col("amount") >= 11)
    yield orders.filter(F.col("amount") > 10)


# --- joins ---


def trap_self_join_sides(spark, data, tmp):
    """The same filter on the other side of a self-join."""
    people = _read(spark, data, "people")
    pairs = people.alias("worker").join(people.alias("boss"), F.col("worker.boss_id") == F.col("boss.id"))
    ids = [F.col("worker.id").alias("worker_id"), F.col("boss.id").alias("chief_id")]
    yield pairs.filter(F.col("worker.age") > 40).select(*ids)
    yield pairs.filter(F.col("boss.age") > 40).select(*ids)


def trap_join_is_not_lossless(spark, data, tmp):
    """A cached join cannot stand in for one input: it drops some rows and repeats others."""
    people, orders = _read(spark, data, "people"), _read(spark, data, "orders")
    yield orders.join(people, orders.person_id == people.id).select("order_id", "channel", "city")
    yield orders.groupBy("channel").count()


def trap_semi_join_from_inner_join(spark, data, tmp):
    """A semi join is neither the inner join's left side nor its distinct rows."""
    people, pets = _read(spark, data, "people"), _read(spark, data, "pets")
    owns = people.id == pets.owner
    yield people.join(pets, owns).select("id", "age")
    yield people.join(pets, owns, "left_semi").select("id", "age")


# --- aggregates ---


def trap_count_distinct_rollup(spark, data, tmp):
    """Distinct counts do not add up across groups."""
    orders = _read(spark, data, "orders")
    buyers = F.countDistinct("person_id").alias("buyers")
    yield orders.groupBy("channel", "status").agg(buyers)
    yield orders.groupBy("channel").agg(buyers)


def trap_global_aggregate_on_empty_input(spark, data, tmp):
    """Pinning the only grouping key to an absent value: one row without GROUP BY, none with it."""
    pets = _read(spark, data, "pets")
    newest = F.max("pet_id").alias("newest")
    yield pets.groupBy("kind").agg(newest)
    yield pets.filter(F.col("kind") == "yak").agg(newest)
    yield pets.filter(F.col("kind") == "yak").groupBy("kind").agg(newest).select("newest")


def trap_sum_of_a_grouping_key(spark, data, tmp):
    """Summing or counting a cached grouping key forgets how many rows each group had."""
    orders = _read(spark, data, "orders")
    yield orders.groupBy("channel", "qty").agg(F.max("amount").alias("top"))
    yield orders.groupBy("channel").agg(F.sum("qty").alias("total"), F.count("qty").alias("n"))


def trap_rollup_after_having(spark, data, tmp):
    """Groups removed by a cached HAVING still count at a coarser level under the same HAVING."""
    orders = _read(spark, data, "orders")
    yield orders.groupBy("channel", "status").count().filter(F.col("count") > 2)
    yield orders.groupBy("channel").count().filter(F.col("count") > 2)


def trap_distinct_inside_aggregate(spark, data, tmp):
    """DISTINCT inside sum, count and avg makes them other measures."""
    _read(spark, data, "orders").createOrReplaceTempView("orders")
    text = "SELECT channel, sum({0} qty) AS s, count({0} qty) AS n, avg({0} qty) AS a FROM orders GROUP BY channel"
    yield spark.sql(text.format(""))
    yield spark.sql(text.format("DISTINCT"))


# --- bags, order and windows ---


def trap_overlapping_ranges(spark, data, tmp):
    """Two ranges overlap on a duplicated row: UNION ALL has too many, UNION too few."""
    people = _read(spark, data, "people").select("id", "age")
    yield people.filter(F.col("age").between(10, 30))
    yield people.filter(F.col("age").between(30, 60))
    yield people.filter(F.col("age").between(10, 60))


def trap_limit_below_filter(spark, data, tmp):
    """Filtering the cached top 8 does not give the top 8 of the filtered rows [ordered]"""
    orders = _read(spark, data, "orders").select("order_id", "channel", "amount")
    order = [F.desc("amount"), F.asc("order_id")]
    web = F.col("channel") == "web"
    yield orders.orderBy(*order).limit(8)
    yield orders.filter(web).orderBy(*order).limit(8)


def trap_window_below_filter(spark, data, tmp):
    """A filter on a non-partition column changes the ranks when it runs first."""
    people = _read(spark, data, "people").select("id", "city", "age")
    place = F.rank().over(Window.partitionBy("city").orderBy(F.desc("age")))
    young = F.col("age") < 40
    yield people.withColumn("place", place)
    yield people.withColumn("place", place).filter(young)
    yield people.filter(young).withColumn("place", place)


def trap_order_of_a_cached_sort(spark, data, tmp):
    """The same rows under other sort directions and NULL placements, then the first again [ordered]"""
    people = _read(spark, data, "people").select("id", "age")
    for key in (F.desc("age"), F.asc("age"), F.asc_nulls_last("age"), F.desc("age")):
        yield people.orderBy(key, "id")


# --- literals ---


def trap_signed_zero(spark, data, tmp):
    """0.0 and -0.0 are equal in Python but give different products."""
    pets = _read(spark, data, "pets").filter(F.col("kind") == "dog")
    for zero in (0.0, -0.0):
        yield pets.select("pet_id", (F.col("weight") * F.lit(zero)).cast("string").alias("text"))


def trap_decimal_scale(spark, data, tmp):
    """Equal decimals of different scale, and casts that differ only in scale."""
    items = _read(spark, data, "items").filter(F.col("sku") == "nut")
    price = F.col("price")
    for value in (
        price * Decimal("1.5"),
        price * Decimal("1.500"),
        price.cast("decimal(9,1)"),
        price.cast("decimal(9,0)"),
    ):
        yield items.select("order_id", value.cast("string").alias("text"))


def trap_float_addition_reassociated(spark, data, tmp):
    """Double addition is not associative, so operands cannot be regrouped to match."""
    pets = _read(spark, data, "pets").filter(F.col("kind") == "dog")
    weight, huge = F.col("weight"), F.col("pet_id") * 1e17
    yield pets.select("pet_id", ((weight + huge) + -huge).alias("left_over"))
    yield pets.select("pet_id", (weight + (huge + -huge)).alias("left_over"))


# --- sources and session ---


def trap_reader_options_and_schema(spark, data, tmp):
    """One CSV file read with another header flag, separator, null marker or schema."""
    path = tmp / "codes.csv"
    path.write_text("7,8;9\n010,x;y\n020,NA\n")

    def load(schema="a string, b string", **options):
        return spark.read.csv(str(path), schema=schema, **options)

    yield load()
    yield load(header=True)
    yield load(sep=";")
    yield load(nullValue="NA")
    yield load(schema="a int, b string")


def trap_time_zone_changed(spark, data, tmp):
    """The same filter on the hour of a timestamp under two session time zones."""
    key = "spark.sql.session.timeZone"
    before = spark.conf.get(key)
    try:
        for zone in ("UTC", "Asia/Tokyo"):
            spark.conf.set(key, zone)
            yield _read(spark, data, "orders").filter(F.hour("placed") < 6).select("order_id")
    finally:
        spark.conf.set(key, before)


def trap_same_sql_other_meaning(spark, data, tmp):
    """One SQL text after its parameter changes, then after its temp view is replaced."""
    people = _read(spark, data, "people")
    text = "SELECT id FROM chosen WHERE age > :floor"
    people.filter(F.col("city") == "Oslo").createOrReplaceTempView("chosen")
    yield spark.sql(text, args={"floor": 30})
    yield spark.sql(text, args={"floor": 20})
    people.filter(F.col("city") == "Lima").createOrReplaceTempView("chosen")
    yield spark.sql(text, args={"floor": 20})


def trap_file_overwritten_same_size(spark, data, tmp):
    """A file is rewritten in place at the same size, then again with its old mtime put back."""
    path = tmp / "readings.parquet"

    def write(values):
        table = pa.table({"v": pa.array(values, pa.int64())})
        pq.write_table(table, path, compression="none", use_dictionary=False)
        return path.stat()

    def total():
        return spark.read.parquet(str(path)).agg(F.sum("v").alias("total"))

    first = write([1, 2, 9])
    yield total()
    second = write([1, 5, 9])
    assert second.st_size == first.st_size
    yield total()
    assert write([1, 7, 9]).st_size == first.st_size
    os.utime(path, ns=(second.st_atime_ns, second.st_mtime_ns))
    yield total()


def trap_folder_gains_and_loses_files(spark, data, tmp):
    """A file is added inside an existing partition folder, then an older file is removed."""
    root = tmp / "sales"

    def add(region, name, values):
        folder = root / f"region={region}"
        folder.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"v": pa.array(values, pa.int64())}), folder / name)

    def totals():
        return spark.read.parquet(str(root)).groupBy("region").agg(F.sum("v").alias("total"))

    add("north", "a.parquet", [1, 2])
    add("south", "a.parquet", [10])
    yield totals()
    add("north", "b.parquet", [100])
    yield totals()
    (root / "region=north" / "a.parquet").unlink()
    yield totals()


# --- udf ---


def trap_udf_redefined_under_same_name(spark, data, tmp):
    """A function name is registered again with another body, then with another return type."""
    _read(spark, data, "pets").createOrReplaceTempView("pets")
    text = "SELECT pet_id, CAST(tweak(pet_id) AS STRING) AS text FROM pets WHERE kind = 'cat'"
    spark.udf.register("tweak", lambda n: n / 2, "double")
    yield spark.sql(text)
    spark.udf.register("tweak", lambda n: n / 7, "double")
    yield spark.sql(text)
    spark.udf.register("tweak", lambda n: n / 7, "float")
    yield spark.sql(text)


def trap_udf_callee_or_bound_state_changed(spark, data, tmp):
    """The outer code stays the same while its callee, partial argument or instance state changes."""
    pets = _read(spark, data, "pets").filter(F.col("kind") == "bird")

    def applied(function):
        return pets.select("pet_id", F.udf(function, "long")("pet_id").alias("out"))

    def via(inner):
        return lambda n: inner(n) + 1

    def scale(factor, n):
        return factor * n

    class Shift:
        def __init__(self, by):
            self.by = by

        def __call__(self, n):
            return n + self.by

    yield applied(via(lambda n: n * 2))
    yield applied(via(lambda n: n + 2))
    yield applied(functools.partial(scale, 3))
    yield applied(functools.partial(scale, 4))
    yield applied(Shift(10))
    yield applied(Shift(20))


def trap_udf_only_looks_native(spark, data, tmp):
    """Python's %, != and > differ from Spark's on negatives, None and NaN."""
    items, people = _read(spark, data, "items"), _read(spark, data, "people")
    yield items.filter(F.col("units") % 2 == 1)
    yield items.filter(F.udf(lambda n: n is not None and n % 2 == 1, "boolean")("units"))
    yield people.filter(F.col("city") != "Lima").select("id")
    yield people.filter(F.udf(lambda city: city != "Lima", "boolean")("city")).select("id")
    yield people.filter(F.udf(lambda x: x is not None and x > 4.0, "boolean")("score")).select("id")
    yield people.filter(F.col("score") > 4.0).select("id")
