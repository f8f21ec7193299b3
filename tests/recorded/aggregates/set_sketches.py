"""Theta, tuple, KLL and count-min sketches."""

from pyspark.sql import functions as F


def each(frame, *expressions):
    for expression in expressions:
        yield lambda expression=expression: frame.selectExpr(expression)


def pairs(spark):
    rows = [(1, 2, 5, 1.5), (2, 3, 7, 2.5), (2, 3, -1, -4.0), (3, 9, None, None), (None, None, 4, 8.0)]
    return spark.createDataFrame(rows, "a int, b bigint, n int, x double")


def case_theta(spark, tmp):
    frame = pairs(spark)
    keys = ["a", "b", "x", "float(x)", "string(a)", "''", "nullif(a, a)"]
    yield frame.selectExpr(*(f"hex(theta_sketch_agg({key}))" for key in keys))
    two = frame.agg(F.theta_sketch_agg("a").alias("s"), F.theta_sketch_agg("b", 5).alias("t"))
    combined = [F.theta_union("s", "t"), F.theta_union("s", "t", 5), F.theta_intersection("s", "t")]
    yield two.select(*combined, F.theta_difference("s", "t"), F.theta_sketch_estimate("s"))
    groups = frame.groupBy("b").agg(F.theta_sketch_agg("a").alias("s"))
    yield groups.agg(F.theta_union_agg("s"), F.theta_sketch_estimate(F.theta_intersection_agg("s")))
    yield groups.limit(0).agg(F.theta_sketch_estimate(F.theta_union_agg("s")))
    many = spark.range(0, 500, 1, 1).selectExpr("theta_sketch_agg(id, 5) s", "theta_sketch_agg(id + 99, 6) t")
    yield many.select("s", *map(F.theta_sketch_estimate, [*combined, F.theta_difference("s", "t")]))
    yield from each(frame, "theta_sketch_agg(a, 3)", "theta_sketch_agg(a > 1)", "theta_sketch_estimate(x'01')")
    yield from each(two, "theta_union(s, NULL)", "theta_sketch_estimate(NULL)")


def case_tuples(spark, tmp):
    for kind, summary in (("double", "x"), ("integer", "n")):
        columns = [f"tuple_sketch_agg_{kind}({key}, {summary}) AS {name}" for key, name in ("as", "bt")]
        three = pairs(spark).selectExpr(*columns, "theta_sketch_agg(b) AS u")
        made = [f"tuple_{how}_{kind}(s, t)" for how in ("union", "intersection", "difference")]
        made += [f"tuple_{how}_theta_{kind}(s, u)" for how in ("union", "intersection", "difference")]
        for mode in ("min", "max", "alwaysone"):
            made += [f"tuple_union_{kind}(s, t, 5, '{mode}')", f"tuple_intersection_theta_{kind}(s, u, '{mode}')"]
        yield three.selectExpr(*(f"tuple_sketch_summary_{kind}({sketch})" for sketch in made))
        yield three.selectExpr(
            "length(s)",
            f"tuple_sketch_estimate_{kind}(s)",
            f"tuple_sketch_theta_{kind}(s)",
            f"tuple_sketch_estimate_{kind}(NULL)",
            *(f"tuple_sketch_summary_{kind}(s, '{mode}')" for mode in ("min", "max", "alwaysone")),
        )
        groups = pairs(spark).groupBy(summary).agg(F.expr(f"tuple_sketch_agg_{kind}(1, {summary}, 5, 'max') AS s"))
        yield groups.selectExpr(*(f"tuple_sketch_summary_{kind}(s, '{mode}')" for mode in ("sum", "min", "max")))
        yield groups.dropna().selectExpr(
            *(f"tuple_sketch_summary_{kind}(tuple_{how}_agg_{kind}(s))" for how in ("union", "intersection"))
        )
    yield spark.range(0, 500, 1, 1).selectExpr("tuple_sketch_estimate_double(tuple_sketch_agg_double(id, 1D, 5))")
    from_spark = "02030901000ACC93020000000000000015F97DCBBD86A1050500000000C397FC1281709D1E0600000000"
    yield spark.range(1).select(F.tuple_sketch_summary_integer(F.unhex(F.lit(from_spark))))
    yield from each(pairs(spark), "tuple_sketch_agg_double(a, x, 12, 'avg')", "tuple_sketch_theta_double(x'01')")


def case_kll(spark, tmp):
    for kind, column in (("bigint", "n"), ("float", "float(x)"), ("double", "x")):
        one = pairs(spark).selectExpr(f"kll_sketch_agg_{kind}({column}) AS s")
        yield one.selectExpr(
            f"kll_sketch_get_n_{kind}(kll_sketch_merge_{kind}(s, s))",
            f"kll_sketch_get_quantile_{kind}(s, 0.5)",
            f"kll_sketch_get_quantile_{kind}(s, array(0D, 0.26D, 1D))",
            f"kll_sketch_get_rank_{kind}(s, {kind}(5))",
            f"kll_sketch_get_rank_{kind}(s, array({kind}(-9), {kind}(4)))",
            f"kll_sketch_get_n_{kind}(NULL)",
            f"kll_sketch_to_string_{kind}(s)",
            "hex(s)",
        )
        yield one.union(one).selectExpr(f"kll_sketch_get_n_{kind}(kll_merge_agg_{kind}(s))")
    yield from each(one, "kll_sketch_get_quantile_double(s, 1.5)", "kll_sketch_get_n_double(x'01')")
    yield from each(pairs(spark), "kll_sketch_agg_bigint(x)", "kll_sketch_agg_bigint(a, 7)", "kll_sketch_agg_float(x)")
    yield pairs(spark).selectExpr("kll_sketch_to_string_bigint(kll_sketch_agg_bigint(nullif(a, a), 8))")
    yield spark.range(0, 999, 1, 1).selectExpr("kll_sketch_to_string_bigint(kll_sketch_agg_bigint(id, 20))")
    empty = pairs(spark).limit(0).selectExpr("kll_sketch_agg_double(x) AS s")
    yield from each(empty, "kll_sketch_get_quantile_double(s, 0.5)", "kll_sketch_get_rank_double(s, 1D)")
    yield empty.limit(0).selectExpr("kll_merge_agg_double(s)")


def case_count_min(spark, tmp):
    frame = pairs(spark)
    keys = ["a", "b * -123456789012", "string(x)", "binary('abcde')", "nullif(a, a)"]
    yield frame.selectExpr(*(f"hex(count_min_sketch({key}, 0.3D, 0.8D, 7))" for key in keys))
    yield frame.select(F.count_min_sketch("a", 1.0, 0.3, 2**40 + 1))
    yield from each(frame, "count_min_sketch(x, 1D, 0.5D, 1)", "count_min_sketch(a, 0D, 0.5D, 1)")
