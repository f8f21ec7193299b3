"""What depends on the order of the rows, on one partition: ties, ids, limits, and seeded draws that skip rows."""

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import Window
from pyspark.sql import functions as F

SCHEMA = "n int, k string, v int, xs array<int>"
ROWS = [
    (11, "a", None, [2, 2, 8]), (7, "b", 2, [3, 1]), (2, "c", 1, []), (9, "a", 2, [5]), (4, "b", 1, None),
    (0, "c", 1, [4, 0]), (5, "b", 2, [6, None]), (10, "a", 1, [9, 7, 1]), (1, "a", 2, [0]), (8, "c", 3, [1, 5]),
    (3, "b", 1, [7]), (6, "c", 3, [8, 3, 4]),
]  # fmt: skip
"""No column is in order, so that a tie that is broken by value shows. `n` tells the rows apart.

The NULL comes first, as Spark's sort would otherwise swap it with the first row, and so not be stable for that one.
"""
TIED = Window.partitionBy("k").orderBy("v")


def rows(spark):
    return spark.createDataFrame(ROWS, SCHEMA)


def parquet(spark, tmp):
    columns = dict(zip(["n", "k", "v", "xs"], zip(*ROWS, strict=True), strict=True))
    pq.write_table(pa.table(columns), tmp / "rows.parquet", row_group_size=3)
    return spark.read.parquet(str(tmp / "rows.parquet"))


def csv(spark, tmp):
    (tmp / "rows.csv").write_text("".join(f"{n},{k},{v or ''}\n" for n, k, v, _ in ROWS))
    return spark.read.csv(str(tmp / "rows.csv"), "n int, k string, v int")


def json(spark, tmp):
    (tmp / "rows.json").write_text("".join(f'{{"n": {n}, "k": "{k}", "v": {v or "null"}}}\n' for n, k, v, _ in ROWS))
    return spark.read.json(str(tmp / "rows.json"), "n int, k string, v int")


def numbered(frame):
    return frame.withColumn("id", F.monotonically_increasing_id())


def halves(spark):
    """A union, of which Spark would make two partitions."""
    return rows(spark).filter("n > 5").union(rows(spark).filter("n < 8")).coalesce(1)


def drawn(spark, expression):
    return rows(spark).selectExpr("n", f"{expression} AS drawn")


def query(spark, text):
    rows(spark).createOrReplaceTempView("t")
    return spark.sql(text)


# Sorts and limits


def case_sort_keeps_ties_in_order(spark, tmp):
    """[ordered]"""
    yield lambda: rows(spark).orderBy("v")


def case_descending_sort_keeps_ties_in_order(spark, tmp):
    """[ordered]"""
    yield lambda: rows(spark).orderBy(F.desc("v"))


def case_sort_by_text_keeps_ties_in_order(spark, tmp):
    """[ordered]"""
    yield lambda: rows(spark).orderBy("k")
    yield lambda: rows(spark).orderBy(F.desc("k"), "v")


def case_sort_within_partitions_keeps_ties_in_order(spark, tmp):
    """[ordered]"""
    yield lambda: rows(spark).sortWithinPartitions("v")


def case_sort_of_a_sort_forgets_the_first(spark, tmp):
    """[ordered]"""
    yield lambda: rows(spark).orderBy("n").orderBy("k")


def case_sort_of_a_limited_sort_remembers_the_first(spark, tmp):
    """[ordered]"""
    yield lambda: rows(spark).orderBy("n").limit(9).orderBy("k")


def case_sort_by_a_dropped_column(spark, tmp):
    """[ordered]"""
    yield lambda: rows(spark).orderBy("v").select("n").filter("n != 4")


def case_sort_of_a_parquet_file(spark, tmp):
    """[ordered]"""
    yield lambda: parquet(spark, tmp).orderBy("v")


def case_sort_of_a_csv_file(spark, tmp):
    """[ordered]"""
    yield lambda: csv(spark, tmp).orderBy("v")


def case_sort_of_a_union(spark, tmp):
    """[ordered]"""
    yield lambda: halves(spark).orderBy("v")


def case_limit_without_a_sort(spark, tmp):
    yield lambda: rows(spark).limit(4)
    yield lambda: rows(spark).filter("v = 1").limit(2)


def case_offset_without_a_sort(spark, tmp):
    yield lambda: rows(spark).offset(9)
    yield lambda: rows(spark).offset(3).limit(4)


def case_tail_without_a_sort(spark, tmp):
    yield lambda: rows(spark).tail(3)


def case_tail_of_a_sort_with_ties(spark, tmp):
    yield lambda: rows(spark).orderBy("v").tail(3)


def case_limit_of_a_sort_with_ties(spark, tmp):
    """The limit falls between two values. Within a tie Spark's heap keeps other rows than its sort puts first."""
    yield lambda: rows(spark).orderBy("v").limit(6)


def case_offset_of_a_sort_with_ties(spark, tmp):
    yield lambda: rows(spark).orderBy("v").offset(8)


def case_limit_of_a_file(spark, tmp):
    yield lambda: parquet(spark, tmp).filter("n > 2").offset(2).limit(4)
    yield lambda: csv(spark, tmp).offset(2).limit(4)


def case_limit_after_a_union(spark, tmp):
    yield lambda: halves(spark).limit(8)


def case_limit_after_a_window(spark, tmp):
    yield lambda: rows(spark).withColumn("place", F.rank().over(TIED)).limit(6)


def case_limit_after_an_explode(spark, tmp):
    yield lambda: rows(spark).select("n", F.explode("xs")).limit(5)


def case_limit_after_a_grouping(spark, tmp):
    yield lambda: rows(spark).groupBy("k").count().limit(2)


def case_limit_after_distinct(spark, tmp):
    yield lambda: rows(spark).select("k", "v").dropna().distinct().limit(3)


# Ids


def case_ids_of_a_local_frame(spark, tmp):
    yield lambda: numbered(rows(spark))


def case_ids_of_a_parquet_file(spark, tmp):
    yield lambda: numbered(parquet(spark, tmp))


def case_ids_of_a_csv_file(spark, tmp):
    yield lambda: numbered(csv(spark, tmp))


def case_ids_of_a_json_file(spark, tmp):
    yield lambda: numbered(json(spark, tmp))


def case_ids_after_a_filter(spark, tmp):
    yield lambda: numbered(parquet(spark, tmp).filter("v < 3"))


def case_ids_after_a_long_in_list(spark, tmp):
    yield lambda: numbered(rows(spark).filter(F.col("n").isin(*range(40, 2, -1))))


def case_ids_before_a_filter(spark, tmp):
    yield lambda: numbered(parquet(spark, tmp)).filter("v < 3")


def case_ids_after_a_sort_with_ties(spark, tmp):
    yield lambda: numbered(rows(spark).orderBy("v"))


def case_ids_after_an_offset(spark, tmp):
    yield lambda: numbered(rows(spark).offset(3).limit(5))


def case_ids_after_a_union(spark, tmp):
    yield lambda: numbered(halves(spark))


def case_ids_after_a_window(spark, tmp):
    yield lambda: numbered(rows(spark).withColumn("place", F.rank().over(TIED)))


def case_ids_after_a_window_without_an_order(spark, tmp):
    yield lambda: numbered(rows(spark).withColumn("size", F.count("*").over(Window.partitionBy("k"))))


def case_ids_after_two_windows(spark, tmp):
    ranked = rows(spark).withColumn("place", F.rank().over(TIED))
    yield lambda: numbered(ranked.withColumn("top", F.max("place").over(Window.partitionBy("v"))))


def case_ids_after_an_explode(spark, tmp):
    yield lambda: numbered(rows(spark).select("n", F.explode("xs")))


def case_ids_after_an_outer_explode(spark, tmp):
    yield lambda: numbered(rows(spark).select("n", F.posexplode_outer("xs")))


def case_ids_after_an_unpivot(spark, tmp):
    yield lambda: numbered(rows(spark).unpivot("k", ["v", "n"], "name", "value"))


def case_ids_before_an_explode(spark, tmp):
    yield lambda: numbered(rows(spark)).select("id", F.explode("xs"))


def case_ids_after_a_grouping(spark, tmp):
    yield lambda: numbered(rows(spark).groupBy("k").count())


def case_ids_after_a_grouping_into_lists(spark, tmp):
    yield lambda: numbered(rows(spark).groupBy("k").agg(F.collect_list("n")))


def case_ids_after_distinct(spark, tmp):
    yield lambda: numbered(rows(spark).select("k", "v").dropna().distinct())


def case_ids_after_dropping_duplicates(spark, tmp):
    yield lambda: numbered(rows(spark).select("k", "n").dropDuplicates(["k"]))


def case_ids_after_a_udf(spark, tmp):
    yield lambda: numbered(rows(spark).filter(F.udf(lambda n: n % 3 > 0, "boolean")("n")))


def case_ids_after_a_checkpoint(spark, tmp):
    yield lambda: numbered(rows(spark).orderBy("v").localCheckpoint())


def case_ids_only_for_some_rows(spark, tmp):
    yield lambda: drawn(spark, "if(v = 1, monotonically_increasing_id(), -1)")


def case_ids_twice_in_an_expression(spark, tmp):
    yield lambda: drawn(spark, "monotonically_increasing_id() * 100 + monotonically_increasing_id()")


def case_ids_for_each_element(spark, tmp):
    yield lambda: drawn(spark, "transform(xs, x -> monotonically_increasing_id())")


# Windows with ties


def case_row_number_with_ties(spark, tmp):
    yield lambda: rows(spark).select("n", F.row_number().over(TIED))


def case_row_number_with_ties_descending(spark, tmp):
    yield lambda: rows(spark).select("n", F.row_number().over(Window.orderBy(F.desc("v"))))


def case_row_number_by_a_constant(spark, tmp):
    yield lambda: rows(spark).select("n", F.row_number().over(Window.orderBy(F.lit(1))))


def case_row_number_by_ids(spark, tmp):
    yield lambda: rows(spark).select("n", F.row_number().over(Window.orderBy(F.monotonically_increasing_id())))


def case_row_number_picks_the_first_of_ties(spark, tmp):
    yield lambda: parquet(spark, tmp).withColumn("place", F.row_number().over(TIED)).filter("place = 1")


def case_row_number_after_another_window(spark, tmp):
    ranked = rows(spark).withColumn("place", F.rank().over(Window.orderBy("n")))
    yield lambda: ranked.withColumn("number", F.row_number().over(TIED))


def case_row_number_after_a_sort(spark, tmp):
    yield lambda: rows(spark).orderBy("n").withColumn("number", F.row_number().over(TIED))


def case_lag_and_lead_with_ties(spark, tmp):
    yield lambda: rows(spark).select("n", F.lag("n").over(TIED), F.lead("n", 2).over(TIED))


def case_ntile_with_ties(spark, tmp):
    yield lambda: rows(spark).select("n", F.ntile(3).over(TIED))


def case_first_and_last_of_a_range_frame(spark, tmp):
    yield lambda: rows(spark).select("n", F.first("n").over(TIED), F.last("n").over(TIED))


def case_nth_value_with_ties(spark, tmp):
    yield lambda: rows(spark).select("n", F.nth_value("n", 2).over(TIED))


def case_first_and_last_of_a_range_with_offsets(spark, tmp):
    yield lambda: rows(spark).select(
        "n", F.first("n").over(TIED.rangeBetween(0, 1)), F.last("n").over(TIED.rangeBetween(-1, 0))
    )


def case_first_and_last_of_a_partition(spark, tmp):
    yield lambda: rows(spark).select(
        "n", F.first("n").over(Window.partitionBy("k")), F.last("n").over(Window.partitionBy("k"))
    )


def case_sum_of_a_rows_frame_with_ties(spark, tmp):
    yield lambda: rows(spark).select("n", F.sum("n").over(TIED.rowsBetween(-1, 0)))


def case_list_of_a_rows_frame(spark, tmp):
    yield lambda: rows(spark).select("n", F.collect_list("n").over(TIED.rowsBetween(-1, 1)))


def case_list_of_a_range_frame(spark, tmp):
    yield lambda: rows(spark).select("n", F.collect_list("n").over(TIED))


def case_list_of_a_partition(spark, tmp):
    yield lambda: rows(spark).select("n", F.collect_list("n").over(Window.partitionBy("k")))


def case_max_by_of_a_partition(spark, tmp):
    yield lambda: rows(spark).select("n", F.max_by("n", "v").over(Window.partitionBy("k")))


# Aggregates


def case_first_and_last(spark, tmp):
    yield lambda: rows(spark).groupBy("k").agg(F.first("n"), F.last("n"))


def case_first_and_last_of_all_rows(spark, tmp):
    yield lambda: rows(spark).agg(F.first("n"), F.last("n"), F.first("k"), F.last("k"))


def case_first_and_last_skip_nulls(spark, tmp):
    yield (
        lambda: (
            rows(spark).groupBy("k").agg(F.first(F.nullif("v", F.lit(2)), True), F.last(F.nullif("v", F.lit(2)), True))
        )
    )


def case_any_value(spark, tmp):
    yield lambda: rows(spark).groupBy("k").agg(F.any_value("n"))


def case_first_and_last_of_a_file(spark, tmp):
    yield lambda: parquet(spark, tmp).groupBy("k").agg(F.first("n"), F.last("n"))


def case_first_and_last_after_a_sort_with_ties(spark, tmp):
    yield lambda: rows(spark).orderBy("v").groupBy("k").agg(F.first("n"), F.last("n"))


def case_first_and_last_after_a_union(spark, tmp):
    yield lambda: halves(spark).groupBy("k").agg(F.first("n"), F.last("n"))


def case_collect_list(spark, tmp):
    yield lambda: rows(spark).groupBy("k").agg(F.collect_list("n"))


def case_collect_list_after_a_sort_with_ties(spark, tmp):
    yield lambda: rows(spark).orderBy(F.desc("v")).groupBy("k").agg(F.collect_list("n"))


def case_collect_list_after_a_window(spark, tmp):
    yield (
        lambda: (
            rows(spark).withColumn("place", F.rank().over(TIED)).groupBy("k").agg(F.collect_list("n"), F.max("place"))
        )
    )


def case_collect_list_after_an_explode(spark, tmp):
    yield lambda: rows(spark).select("k", F.explode("xs")).groupBy("k").agg(F.collect_list("col"))


def case_listagg(spark, tmp):
    yield lambda: rows(spark).groupBy("k").agg(F.listagg(F.col("n").cast("string"), ","))


def case_listagg_within_a_group_with_ties(spark, tmp):
    yield lambda: query(spark, "SELECT k, listagg(string(n), ',') WITHIN GROUP (ORDER BY v) AS ns FROM t GROUP BY k")


def case_min_by_with_ties(spark, tmp):
    yield lambda: rows(spark).groupBy("k").agg(F.min_by("n", "v"))


def case_max_by_with_ties(spark, tmp):
    yield lambda: rows(spark).groupBy("k").agg(F.max_by("n", "v"))


def case_mode_with_ties(spark, tmp):
    yield lambda: rows(spark).groupBy("k").agg(F.mode("v"))


def case_deterministic_mode_with_ties(spark, tmp):
    yield lambda: rows(spark).groupBy("k").agg(F.mode("v", True))


def case_first_in_a_pivot(spark, tmp):
    yield lambda: rows(spark).groupBy("k").pivot("v", [1, 2, 3]).agg(F.first("n"))


def case_first_in_a_rollup(spark, tmp):
    yield lambda: rows(spark).rollup("k").agg(F.first("n"), F.last("n"))


def case_drop_duplicates_keeps_the_first(spark, tmp):
    yield lambda: rows(spark).dropDuplicates(["k"])
    yield lambda: rows(spark).dropDuplicates(["k", "v"])


def case_drop_duplicates_of_a_file(spark, tmp):
    yield lambda: parquet(spark, tmp).dropDuplicates(["v"])


def case_drop_duplicates_after_a_sort_with_ties(spark, tmp):
    yield lambda: rows(spark).orderBy(F.desc("v")).dropDuplicates(["k"])


def case_drop_duplicates_after_a_union(spark, tmp):
    yield lambda: halves(spark).dropDuplicates(["v"])


# Seeded draws for each row


def case_draws_after_a_filter(spark, tmp):
    yield lambda: parquet(spark, tmp).filter("v < 3").select("n", F.rand(5))


def case_draws_after_a_sort_with_ties(spark, tmp):
    yield lambda: rows(spark).orderBy("v").select("n", F.rand(5))


def case_draws_after_a_window(spark, tmp):
    yield lambda: rows(spark).withColumn("place", F.rank().over(TIED)).withColumn("drawn", F.rand(5))


def case_draws_after_an_explode(spark, tmp):
    yield lambda: rows(spark).select("n", F.explode("xs")).withColumn("drawn", F.rand(5))


def case_draws_and_their_complement(spark, tmp):
    yield lambda: rows(spark).filter(F.rand(1) < 0.5)
    yield lambda: rows(spark).filter(F.rand(1) >= 0.5)


def case_a_drawn_column_is_drawn_once(spark, tmp):
    yield lambda: rows(spark).select("n", F.rand(5).alias("r")).select("n", F.when(F.col("r") > 0.5, F.col("r")))


def case_sample_of_a_file(spark, tmp):
    yield lambda: parquet(spark, tmp).sample(0.5, 3)


def case_sample_after_a_filter(spark, tmp):
    yield lambda: rows(spark).filter("n > 2").sample(0.5, 3)


def case_sample_before_a_filter(spark, tmp):
    yield lambda: rows(spark).sample(0.5, 3).filter("n > 2")


def case_sample_after_a_sort_with_ties(spark, tmp):
    yield lambda: rows(spark).orderBy("v").sample(0.5, 3)


def case_sample_by_strata(spark, tmp):
    yield lambda: rows(spark).sampleBy("k", {"a": 0.5, "b": 0.7}, 3)


def case_random_split(spark, tmp):
    yield lambda: rows(spark).randomSplit([1.0, 1.0], 3)[0]
    yield lambda: rows(spark).randomSplit([1.0, 1.0], 3)[1]


# Seeded draws that only some rows reach


def case_draw_under_when(spark, tmp):
    yield lambda: rows(spark).select("n", F.when(F.col("v") == 1, F.rand(5)))


def case_draw_under_otherwise(spark, tmp):
    yield lambda: rows(spark).select("n", F.when(F.col("v") == 1, -1.0).otherwise(F.rand(5)))


def case_draw_under_a_draw(spark, tmp):
    yield lambda: rows(spark).select("n", F.when(F.rand(5) > 0.5, F.rand(5)))


def case_one_column_object_under_itself(spark, tmp):
    draw = F.rand(5)
    yield lambda: rows(spark).select("n", F.when(draw > 0.5, draw))


def case_one_column_object_twice(spark, tmp):
    draw = F.rand(5)
    yield lambda: rows(spark).select("n", draw - draw)


def case_draw_in_a_second_condition(spark, tmp):
    yield lambda: drawn(spark, "CASE WHEN v = 1 THEN 0 WHEN rand(5) < 0.5 THEN 1 ELSE 2 END")


def case_draws_in_both_branches(spark, tmp):
    yield lambda: drawn(spark, "if(v = 1, rand(5), rand(5))")


def case_draw_under_if(spark, tmp):
    yield lambda: drawn(spark, "if(v = 1, rand(5), -1)")


def case_draw_under_nested_ifs(spark, tmp):
    yield lambda: drawn(spark, "if(n > 2, if(rand(1) < 0.6, rand(5), -1), -2)")


def case_draw_under_coalesce(spark, tmp):
    yield lambda: drawn(spark, "coalesce(nullif(v, 2), rand(5))")


def case_draw_under_nvl(spark, tmp):
    yield lambda: drawn(spark, "nvl(nullif(v, 2), rand(5))")


def case_draw_under_nvl2(spark, tmp):
    yield lambda: drawn(spark, "nvl2(nullif(v, 2), rand(5), rand(6))")


def case_draw_under_nanvl(spark, tmp):
    yield lambda: drawn(spark, "nanvl(if(v = 1, double('nan'), n), rand(5))")


def case_draw_in_nullif(spark, tmp):
    yield lambda: drawn(spark, "nullif(int(rand(5) * 3), 1)")


def case_draw_in_between(spark, tmp):
    yield lambda: drawn(spark, "rand(5) BETWEEN 0.3 AND 0.7")


def case_draw_after_and(spark, tmp):
    yield lambda: drawn(spark, "v = 1 AND rand(5) < 0.5")


def case_draw_before_and(spark, tmp):
    yield lambda: drawn(spark, "rand(5) < 0.5 AND v = 1")


def case_draw_after_or(spark, tmp):
    yield lambda: drawn(spark, "v = 1 OR rand(5) < 0.5")


def case_draw_after_a_null_operand(spark, tmp):
    yield lambda: drawn(spark, "nullif(v, 2) + rand(5)")


def case_draw_before_a_null_operand(spark, tmp):
    yield lambda: drawn(spark, "rand(5) + nullif(v, 2)")


def case_draw_in_a_null_comparison(spark, tmp):
    yield lambda: drawn(spark, "nullif(v, 2) / 4 < rand(5)")


def case_draw_in_greatest(spark, tmp):
    yield lambda: drawn(spark, "greatest(nullif(v, 2) / 4, rand(5))")


def case_same_seed_twice_in_an_expression(spark, tmp):
    yield lambda: drawn(spark, "rand(5) + rand(5)")


def case_randn_under_if(spark, tmp):
    yield lambda: drawn(spark, "if(v = 1, randn(5), NULL)")


def case_uuid_under_if(spark, tmp):
    yield lambda: drawn(spark, "if(v = 1, uuid(5), NULL)")


def case_uniform_under_if(spark, tmp):
    yield lambda: drawn(spark, "if(v = 1, uniform(0, 100, 5), NULL)")


def case_randstr_under_if(spark, tmp):
    yield lambda: drawn(spark, "if(v = 1, randstr(4, 5), NULL)")


def case_shuffle_skips_null_and_empty_arrays(spark, tmp):
    yield lambda: drawn(spark, "shuffle(xs, 5)")


def case_shuffle_under_if(spark, tmp):
    yield lambda: drawn(spark, "if(n > 4, shuffle(array(1, 2, 3, 4), 5), NULL)")


def case_draw_in_a_second_conjunct(spark, tmp):
    yield lambda: rows(spark).filter((F.col("n") > 3) & (F.rand(5) < 0.5))


def case_draw_in_a_second_conjunct_of_a_file(spark, tmp):
    yield lambda: parquet(spark, tmp).filter((F.col("n") > 3) & (F.rand(5) < 0.5))


def case_draw_in_a_first_conjunct(spark, tmp):
    yield lambda: rows(spark).filter((F.rand(5) < 0.5) & (F.col("n") > 3))


def case_draw_after_a_conjunct_that_is_null(spark, tmp):
    yield lambda: rows(spark).filter((F.col("v") < 3) & (F.rand(5) < 0.5))


def case_draw_in_a_second_disjunct(spark, tmp):
    yield lambda: rows(spark).filter((F.col("n") > 7) | (F.rand(5) < 0.5))


def case_draws_in_two_conjuncts(spark, tmp):
    yield lambda: rows(spark).filter((F.rand(5) < 0.7) & (F.rand(5) < 0.7))


def case_draws_in_two_filters(spark, tmp):
    yield lambda: rows(spark).filter(F.rand(5) < 0.7).filter(F.rand(5) < 0.7)


def case_draw_in_an_aggregate(spark, tmp):
    yield lambda: query(spark, "SELECT k, max(rand(5)) AS drawn FROM t GROUP BY k")


def case_draw_under_if_in_an_aggregate(spark, tmp):
    yield lambda: query(spark, "SELECT max(if(v = 1, rand(5), 0)) AS drawn FROM t")


def case_draw_in_a_filtered_aggregate(spark, tmp):
    yield lambda: query(spark, "SELECT max(rand(5)) FILTER (WHERE v = 1) AS drawn FROM t")


def case_draw_in_the_filter_of_an_aggregate(spark, tmp):
    yield lambda: query(spark, "SELECT sum(n) FILTER (WHERE rand(5) < 0.5) AS total FROM t")


def case_drawn_column_in_a_filtered_aggregate(spark, tmp):
    yield lambda: drawn(spark, "rand(5)").selectExpr("max(drawn) FILTER (WHERE n < 4) AS top")


def case_draw_as_a_grouping_key(spark, tmp):
    yield lambda: rows(spark).groupBy((F.rand(5) < 0.5).alias("low")).agg(F.sum("n"))


def case_draw_as_a_sort_key(spark, tmp):
    """[ordered]"""
    yield lambda: rows(spark).orderBy(F.rand(5))


def case_draw_as_a_second_sort_key(spark, tmp):
    """[ordered]"""
    yield lambda: rows(spark).orderBy("k", F.rand(5))


def case_draw_as_the_order_of_a_window(spark, tmp):
    yield lambda: rows(spark).select(
        "n", F.row_number().over(Window.partitionBy("k").orderBy(F.rand(5))).alias("place")
    )


# Seeded draws for each element


def case_draw_in_transform(spark, tmp):
    yield lambda: drawn(spark, "transform(xs, x -> rand(5))")


def case_randn_in_transform(spark, tmp):
    yield lambda: drawn(spark, "transform(xs, x -> randn(5))")


def case_uuid_in_transform(spark, tmp):
    yield lambda: drawn(spark, "transform(xs, x -> uuid(5))")


def case_shuffle_in_transform(spark, tmp):
    yield lambda: drawn(spark, "transform(xs, x -> shuffle(array(1, 2, 3), 5))")


def case_draw_under_if_in_transform(spark, tmp):
    yield lambda: drawn(spark, "transform(xs, x -> if(x > 2, rand(5), -1))")


def case_draw_in_transform_under_if(spark, tmp):
    yield lambda: drawn(spark, "if(n > 5, transform(xs, x -> rand(5)), NULL)")


def case_draw_in_filter(spark, tmp):
    yield lambda: drawn(spark, "filter(xs, x -> rand(5) < 0.5)")


def case_draw_in_aggregate(spark, tmp):
    yield lambda: drawn(spark, "aggregate(xs, 0D, (total, x) -> total + rand(5))")


def case_draw_in_the_finish_of_aggregate(spark, tmp):
    yield lambda: drawn(spark, "aggregate(xs, 0D, (total, x) -> total + 1, total -> total + rand(5))")


def case_draw_in_zip_with(spark, tmp):
    yield lambda: drawn(spark, "zip_with(xs, array(1, 2), (x, y) -> rand(5))")


def case_draw_in_transform_values(spark, tmp):
    yield lambda: drawn(spark, "transform_values(map('p', n, 'q', v), (key, value) -> rand(5))")


def case_draw_in_map_filter(spark, tmp):
    yield lambda: drawn(spark, "map_filter(map('p', n, 'q', v), (key, value) -> rand(5) < 0.5)")


def case_draw_in_nested_lambdas(spark, tmp):
    yield lambda: drawn(spark, "transform(xs, x -> transform(sequence(0, v), y -> rand(5)))")


def case_draws_in_chained_lambdas(spark, tmp):
    yield lambda: drawn(spark, "transform(filter(xs, x -> rand(5) < 0.7), x -> rand(5))")


def case_unseeded_uuids_differ_for_each_element(spark, tmp):
    yield lambda: drawn(spark, "size(array_distinct(transform(xs, x -> uuid())))")


def case_unseeded_draws_differ_for_each_element(spark, tmp):
    yield lambda: drawn(spark, "size(array_distinct(transform(xs, x -> rand())))")
