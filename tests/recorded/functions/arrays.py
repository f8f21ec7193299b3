import datetime as dt

from pyspark.sql import functions as F

NAN = float("nan")
col, lit = F.col, F.lit


def lists(spark):
    rows = [
        (1, [3, 1, 2, 3], [2, 3, 9], 3, ["b", "a", "b"], [1.0, NAN, NAN, -1.0]),
        (2, [2, None, 1, None, 2], [None, 7], 1, [None, "é", ""], [0.0, None, -0.0]),
        (3, [], [None], 2, [], []),
        (4, None, [1], -1, None, None),
        (5, [None], None, None, [None], [None]),
        (6, [5, 4], [], -2, ["x"], [-0.0, 2.5, 0.0]),
    ]
    schema = "id int not null, a array<int>, b array<int>, n int, s array<string>, x array<double>"
    return spark.createDataFrame(rows, schema)


def records(spark):
    rows = [
        (
            1,
            (1, "x", (2, 3)),
            [(2, "b"), (1, None), (None, "c"), (1, "a")],
            {"a": 1, "b": None},
            [[2], [1, None], [1, 0]],
        ),
        (2, (None, None, None), [None, (1, "a"), (1, "a")], {}, [[1], None, []]),
        (3, None, None, None, None),
    ]
    schema = (
        "id int not null, r struct<n:int,s:string,in:struct<p:int,q:int>>, "
        "ps array<struct<n:int,s:string>>, m map<string,int>, aa array<array<int>>"
    )
    return spark.createDataFrame(rows, schema)


def each_alone(frame, *columns):
    for column in columns:
        yield lambda column=column: frame.select(column)


def case_making(spark, tmp):
    yield lists(spark).select(
        *(
            F.array("id", "n"),
            F.array("id", lit(1.5)),
            F.array(["id"]),
            F.array(),
            F.array(lit(None)),
            F.array("a", "b"),
        ),
        *(F.array_repeat("n", 2), F.array_repeat("id", "n"), F.array_append("a", col("n")), F.array_prepend("a", 0)),
        *(F.array_append(F.array("id"), 1), F.array_prepend(F.array("id"), 1), F.array_append("a", 0.5)),
        *(F.array_compact("a"), F.arrays_zip("a", "s"), F.arrays_zip(F.array("id"), col("b").alias("c"))),
    )


def case_searching(spark, tmp):
    yield lists(spark).select(
        *(F.size("a"), F.cardinality("s"), F.array_size("a"), F.size(F.array("n")), F.array_size(F.array("n"))),
        *(F.array_contains("a", col("n")), F.array_contains("a", 9), F.array_contains("a", 2.0)),
        *(F.array_contains("x", NAN), F.array_contains(F.array("id"), 1), F.array_contains("s", "")),
        *(F.array_position("a", col("n")), F.array_position("x", NAN), F.array_position("x", -0.0)),
        *(F.array_remove("a", col("n")), F.array_remove("x", NAN), F.array_remove("s", "b")),
        *(extreme(name) for extreme in (F.array_min, F.array_max) for name in "asx"),
        *(F.array_max(F.array("id")), F.array_position("x", 0.0), F.array_contains("x", 0.0)),
    )


def case_sets(spark, tmp):
    operations = (F.array_union, F.array_intersect, F.array_except, F.arrays_overlap)
    pairs = [("a", "b"), ("b", "a"), ("a", F.array("id")), (F.array("id"), "a"), ("x", F.array(lit(NAN), lit(0.0)))]
    yield lists(spark).select(*map(F.array_distinct, "asx"), *(op(*pair) for op in operations for pair in pairs))
    long = F.transform(F.sequence(lit(1), lit(1200)), lambda n: F.when(n % 9 > 0, n * 37 % 41))
    yield spark.range(1).select(F.array_distinct(long).alias("d"), F.array_intersect(long, lit([5, 0, 37])).alias("i"))


def case_sorting(spark, tmp):
    yield lists(spark).select(
        *(F.sort_array("a"), F.sort_array("s", False), F.sort_array(F.array_remove("x", 0.0)), F.array_sort("a")),
        F.array_sort(F.array_union("a", "b"), lambda p, q: F.coalesce(q - p, lit(0))).alias("no true order"),
        F.array_sort("s", lambda p, q: F.coalesce(F.length(q), lit(9)) - F.coalesce(F.length(p), lit(9))),
    )
    yield records(spark).select(
        *(sort(name) for sort in (F.sort_array, F.array_min, F.array_max, F.array_distinct) for name in ("ps", "aa")),
        *(F.sort_array("ps", False), F.array_sort("aa").alias("sorted"), F.flatten("aa")),
        *(F.flatten(F.array(F.array("id"))), F.array_contains("aa", F.array(lit(1), lit(None)))),
    )


def case_slicing_and_joining(spark, tmp):
    yield lists(spark).select(
        *(F.slice("a", start, length) for start, length in [(1, 2), (2, 9), (-2, 1), (-3, 2), (9, 1), (1, 0), (-4, 0)]),
        *(F.slice("a", "n", "id"), F.array_join("s", ","), F.array_join("s", "", "?"), F.array_join("a", "'")),
    )


def case_elements(spark, tmp):
    frame, pair = lists(spark), F.array("id", "n")
    yield frame.select(
        *(F.get("a", 0), F.get("a", "n"), F.get("a", -1), F.get(pair, 0), F.try_element_at("a", "n")),
        *(F.try_element_at("a", lit(-1)), F.try_element_at(pair, lit(1)), pair[0], pair[1], F.element_at(pair, -2)),
        *(F.element_at(pair, 2), F.array("id")[col("id") * 0], F.element_at(F.array("id"), col("id") * 0 + 1)),
    )
    yield frame.where("id != 3").select(col("a")[0], F.element_at("a", -1), F.element_at("a", col("n")))
    yield frame.where("id = 4").select(col("a")[-1], F.element_at("a", 0), col("a")[col("n").cast("long")])
    yield from each_alone(
        frame,
        *(col("a")[2], col("a")[-1], F.element_at("a", 3), F.element_at("a", 0), F.try_element_at("a", lit(0))),
        *(F.element_at("a", "x"), F.element_at("a", col("n").cast("long")), col("a")[1.5]),
    )
    spark.conf.set("spark.sql.ansi.enabled", "false")
    yield frame.select(col("a")[2], col("a")[col("n")], F.element_at("a", -3), F.size("a"))


def case_sequences(spark, tmp):
    frame = lists(spark)
    yield frame.select(
        *(F.sequence("id", "n"), F.sequence(lit(0), col("id").cast("long"), lit(2)), F.sequence("id", "id", lit(0))),
        F.sequence(col("n").cast("byte"), lit(-3).cast("byte"), lit(-2).cast("byte")),
    )
    yield from each_alone(frame, F.sequence("id", "n", lit(1)), F.sequence("id", lit(2.5)))
    rows = [(dt.date(2024, 1, 31), dt.date(2024, 2, 2)), (dt.date(2024, 3, 1), dt.date(2024, 2, 28)), (None, None)]
    days = spark.createDataFrame(rows, "a date, b date")
    start, stop = F.least("a", "b").cast("timestamp"), F.greatest("a", "b").cast("timestamp")
    yield days.select(F.sequence("a", "b"), F.sequence(start, stop, lit(dt.timedelta(hours=20))).alias("hours"))


def case_sequences_in_sql(spark, tmp):
    yield spark.range(1).selectExpr(
        "sequence(DATE '2024-01-31', DATE '2024-05-30', INTERVAL 1 MONTH) AS months",
        "sequence(DATE '2024-03-31', DATE '2023-12-31', INTERVAL -1 MONTH) AS back",
        "sequence(DATE '2024-01-01', DATE '2024-01-20', INTERVAL 7 DAYS) AS weeks",
        "sequence(TIMESTAMP_NTZ '2024-01-01 06:00:00', TIMESTAMP_NTZ '2024-01-03 05:00:00') AS days",
        "array_join(array('a', NULL, 'b'), CAST(id AS STRING)) AS joined",
    )


def case_structs(spark, tmp):
    r = col("r")
    yield records(spark).select(
        *(F.struct("id", col("id") + 1, col("id").alias("z"), "r.n", r["s"], lit(1), col("id").cast("long")),),
        *(F.struct("r.*"), F.named_struct(lit("a"), "id", lit("a"), "r.s"), col("ps.n"), F.arrays_zip("ps.n", "aa")),
    )
    yield records(spark).select(
        *(r.withField("N", lit("new")), r.withField("z", col("id")), r.withField("in.p", lit(0.5))),
        *(r.dropFields("s", "absent"), r.dropFields("in.q"), r.withField("a", lit(1)).dropFields("in")),
        F.struct("id").withField("b", lit(None).cast("int")),
    )
    yield from each_alone(
        records(spark),
        *(r.dropFields("n", "s", "in"), r.withField("no.p", lit(1)), r.withField("n.p", lit(1))),
        *(col("id").withField("a", lit(1)), F.named_struct(lit("a")), F.named_struct("id", "id")),
    )


def case_maps(spark, tmp):
    m, one = col("m"), F.create_map("id", "id")
    yield records(spark).select(
        *(one, F.create_map(lit("a"), "id", lit("b"), lit(1.5)), F.create_map(), m["a"], m["absent"], one[1]),
        *(F.element_at(m, "b"), F.try_element_at(m, lit("a")), F.element_at(one, lit(2).cast("long")), F.size(m)),
        *(F.map_contains_key(m, "b"), F.map_contains_key(one, 1), F.map_concat(m, F.create_map(lit("c"), lit(0.5)))),
        *(F.map_from_entries(F.map_entries(m)), F.map_from_arrays(F.array("id"), F.array("r.s"))),
        *(part(mapping) for part in (F.map_keys, F.map_values, F.map_entries) for mapping in (m, one)),
    )
    yield records(spark).select(F.create_map(F.array("id"), "id", F.array(-col("id")), "id")[F.array(lit(-2))])
    yield records(spark).where("id > 1").select(F.map_from_entries("ps"))
    yield from each_alone(
        records(spark),
        *(F.create_map("r.n", "id"), F.create_map("id", "id", lit(2), "id"), F.create_map("id"), F.create_map(m, m)),
        *(F.create_map("id", "id", "aa", "id"), F.map_concat(m, m), F.map_from_arrays(F.array("id"), "aa")),
        *(F.map_from_entries("aa"), F.element_at(m, 1), F.transform_keys(m, lambda k, v: lit(1))),
    )


def case_lambdas(spark, tmp):
    yield lists(spark).select(
        *(F.transform("a", lambda x: x + col("id")), F.transform("s", lambda x, i: i), F.filter("a", lambda x: x > 1)),
        *(F.filter("a", lambda x, i: i % 2 == 0), F.transform("a", lambda x: F.filter("b", lambda y: y > x))),
        *(test("a", lambda x: x > 1) for test in (F.exists, F.forall)),
        *(test("a", lambda x: x + 1 > 2) for test in (F.exists, F.forall)),
        *(F.exists("a", lambda x: x.isNull()), F.exists(F.array("id"), lambda x: x > 1)),
        *(
            F.exists(F.array("id", lit(0)), lambda x: 1 / x > 0),
            F.zip_with("a", "s", lambda x, y: F.struct(x, y).isNull()),
        ),
        *(F.zip_with("a", "b", lambda x, y: x + y), F.aggregate("a", lit(0), lambda total, x: total + x)),
        F.aggregate("x", lit(0), lambda count, x: count + 1, lambda count: count.isNull()),
        F.aggregate("a", F.struct(lit(0).alias("n")), lambda state, x: F.struct((state.n + 1).alias("n"))),
        F.aggregate("a", F.array(lit(0)), lambda state, x: state, lambda state: state),
        F.reduce("s", F.array(lit("^")), lambda seen, x: F.array_prepend(seen, F.coalesce(x, lit("?")))),
    )
    yield records(spark).select(
        F.transform_keys("m", lambda k, v: F.upper(k)),
        F.transform_values("m", lambda k, v: v + 1),
        F.map_filter("m", lambda k, v: v > 0),
        F.transform("ps", lambda p: p.withField("n", p.n + 1)),
    )


def case_wrong_arguments(spark, tmp):
    yield from each_alone(
        lists(spark),
        *(F.array("id", "a"), F.size("id"), F.array_contains("s", 1), F.array_contains("a", None), F.flatten("a")),
        *(F.array_union("a", "s"), F.array_position("a", "1"), F.slice("a", 0, 1), F.slice("a", 1, -1)),
        *(F.sort_array(F.array(F.create_map("id", "id"))), F.transform("id", lambda x: x), F.filter("a", lambda x: x)),
        *(F.aggregate("x", lit(0), lambda total, x: total + x), F.zip_with("a", "b", lambda x: x)),
        *(
            F.array_sort("a", lambda p, q: p > q),
            F.exists("a", lambda x, i: x > i),
        ),
    )
