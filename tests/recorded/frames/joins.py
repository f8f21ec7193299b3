from pyspark.sql import functions as F

KINDS = ("inner", "left", "right", "full", "semi", "anti")


def sides(spark):
    left = spark.createDataFrame([(1, "a"), (2, "b"), (2, "c")], "id int not null, x string not null")
    return left, spark.createDataFrame([(2, "p"), (3, "q"), (None, "r")], "id int, y string not null")


def staff(spark):
    return spark.createDataFrame([(1, None, "Ann"), (2, 1, "Bo"), (3, 2, "Cy")], "id int, boss int, name string")


def case_every_kind(spark, tmp):
    left, right = sides(spark)
    for how in (*KINDS, "cross", "LEFT_OUTER", "sideways"):
        yield lambda how=how: left.join(right, "id", how)
        yield lambda how=how: left.join(right, [left.id <= right.id, right.y != "q"], how)
        yield lambda how=how: left.join(right, how=how)
        yield lambda how=how: left.join(right.limit(0), "ID", how)
    yield lambda: left.join(right, [])
    yield lambda: left.join(right, ("id",))
    yield lambda: left.join(right, ["id", "id"])
    yield lambda: left.join(right, F.lit(None), "left")
    yield right.join(right.toDF("k", "z"), F.col("id").eqNullSafe(F.col("k")))


def case_keys_of_different_types(spark, tmp):
    left, right = sides(spark)
    for kind in ("long", "string", "double"):
        for how in ("inner", "right", "full"):
            yield left.join(right.withColumn("id", right.id.cast(kind)), "id", how)


def case_each_sides_key_after_a_join_on_names(spark, tmp):
    left, right = sides(spark)
    for how in KINDS:
        plain, named = left.join(right, "id", how), left.alias("l").join(right.alias("r"), "id", how)
        yield lambda plain=plain: plain.select(left.id, right.id, "id")
        yield lambda plain=plain: plain.filter(right.id.isNull())
        yield lambda plain=plain: plain.drop(right.id)
        yield lambda plain=plain: plain.select(left["*"])
        yield lambda named=named: named.select("l.id", "r.id", "id")
        yield lambda named=named: named.select("l.*", "*")
        yield lambda named=named: named.select("r.*")


def case_how_long_a_sides_key_stays_in_reach(spark, tmp):
    left, right = sides(spark)
    third = spark.createDataFrame([(2, "t")], "id int, z string")
    joined = left.alias("l").join(right.alias("r"), "id", "left")
    later = [
        *(joined.withColumn("n", F.lit(1)), joined.select("x"), joined.filter("x > 'a'"), joined.distinct()),
        *(joined.orderBy("x").limit(5), joined.alias("j"), joined.drop("id"), joined.union(joined)),
        *(joined.join(third, "id", "left"), joined.join(third, joined.id == third.id), third.join(joined, "id")),
        *(joined.join(third, "id", "semi"), joined.groupBy("x").count(), joined.withColumnRenamed("id", "k")),
        *(joined.dropDuplicates(["x"]), joined.fillna(0)),
    ]
    for frame in later:
        yield lambda frame=frame: frame.select("r.id")
        yield lambda frame=frame: frame.select(right.id)
        yield lambda frame=frame: frame.select("id")
    yield lambda: joined.join(third, right.id == third.id)
    yield lambda: joined.join(third.alias("t"), F.col("r.id") == F.col("t.id"), "left")
    yield lambda: third.join(joined, right.id == third.id)
    yield lambda: joined.groupBy("r.id").agg(F.count(right.id))
    yield lambda: joined.join(third.alias("t"), "id", "full").select("l.id", "r.id", "t.id", "id")
    yield lambda: joined.join(third, "id").select("r.*")


def case_both_sides_columns_after_a_condition(spark, tmp):
    left, right = sides(spark)
    joined = left.join(right, left.id == right.id, "full")
    yield from (joined.drop(right.id), joined.drop(left["id"], "y"), joined.drop("id"), joined.select(right["*"]))
    yield joined.drop(right.id).filter(right.id > 2)
    yield joined.groupBy(right.id).agg(F.sum(left.id))
    yield joined.withColumn("id", F.coalesce(left.id, right.id))
    yield lambda: joined.drop(right.id).select("id", left.id)
    yield lambda: joined.select("id")
    yield lambda: joined.drop(F.col("id"))
    yield lambda: joined.join(left, "id")
    yield lambda: joined.alias("j").select("j.id")
    yield lambda: left.join(right, F.col("id") == 1)
    yield lambda: left.alias("l").join(right.alias("r"), F.expr("l.id = r.id")).drop(F.col("r.id")).drop("l.id")


def case_self_joins(spark, tmp):
    df = staff(spark)
    a, b, some = df.alias("a"), df.alias("b"), df.filter("id > 1")
    renamed = df.select(df.id.alias("key"), df.name.alias("chief"))
    counts = df.groupBy("boss").count()
    steps = [
        lambda: df.join(df, "id"),
        lambda: df.join(df, df.id == df.id),
        lambda: df.join(df, df.id.eqNullSafe(df.id)),
        lambda: df.join(df, df.id != df.id),
        lambda: df.join(df, df.id == df.boss),
        lambda: df.join(df, df.id < df.id),
        lambda: df.join(df, (df.id == df.id) & (df.name == df.name), "left"),
        lambda: df.join(df, "id").select(df.name),
        lambda: df.join(df, "id").select(df.id),
        lambda: df.join(df, "id").select(df["*"]),
        lambda: df.join(df, "id").drop(df.name),
        lambda: df.crossJoin(df).filter(df.id == df.id).count(),
        lambda: a.join(b, F.col("a.boss") == F.col("b.id"), "left").select("a.name", "b.name"),
        lambda: a.join(b, a.boss == b.id),
        lambda: a.join(b, a.boss == b.id).select(a.name, b.name),
        lambda: a.join(b, a.id == b.id).select(b.name),
        lambda: a.join(b, a["a.boss"] == b["b.id"]),
        lambda: a.join(b, F.col("a.boss") == F.col("b.id")).drop(b.name),
        lambda: a.join(b, F.col("a.boss") == F.col("b.id")).drop(a.name),
        lambda: a.join(b, F.col("a.boss") == F.col("b.id")).select(a.name),
        lambda: a.join(b, F.col("a.boss") == F.col("b.id")).select(df.name),
        lambda: a.join(b, F.col("a.boss") == F.col("b.id")).select(a["*"]),
        lambda: a.join(b, F.col("a.boss") == F.col("b.id")).select(b["*"]),
        lambda: a.join(b, "id", "full").select("a.id", "b.id", "b.*"),
        lambda: df.join(some, df.id == some.id),
        lambda: df.join(some, df.id == some.boss),
        lambda: some.join(df, some.boss == df.id),
        lambda: some.join(df, "id").select(some.name),
        lambda: df.join(some, "id", "left").select(some.name),
        lambda: df.join(some, "id", "left").select(df.name),
        lambda: df.join(some, "id", "left").drop(some.name),
        lambda: df.join(some, "id", "anti").select(df.name),
        lambda: df.join(some, df.id == some.id, "semi").filter(df.id > 2),
        lambda: df.join(renamed, df.boss == renamed.key).select(df.name, renamed.chief),
        lambda: renamed.join(df, df.boss == renamed.key).select(df.name, renamed.chief),
        lambda: df.join(counts, "boss").select(df.name, counts["count"]),
        lambda: df.join(counts, "boss").select(df.boss),
        lambda: df.join(counts, df.boss == counts.boss).drop(counts.boss),
        lambda: df.join(counts, df.id == counts.boss),
        lambda: df.join(df.select("id"), "id").filter(df.id > 1),
        lambda: df.join(df.select("id"), "id").orderBy(df.name),
        lambda: df.select("id").join(df, "id").select(df.name),
        lambda: df.join(df.withColumnRenamed("name", "other"), ["id", "boss"]).select(df.name, "other"),
        lambda: df.join(df.toDF(*df.columns), "id").select(df.name),
        lambda: df.join(df.agg(F.max("id").alias("top")), df.id == F.col("top")),
        lambda: df.union(df).join(df, "id").select(df.name),
        lambda: df.join(df.select("id"), "id").withColumn("n", df.id + 1),
        lambda: df.join(df.select("id"), "id").groupBy(df.id).count(),
        lambda: df.join(df.select("id"), "id").groupBy("name").sum(),
        lambda: df.join(df.select("id"), "id").orderBy(1).fillna(0).dropna(),
        lambda: df.join(df.select("id"), "id").join(renamed, df.id == renamed.key),
        lambda: df.join(df.select("id"), "id").select("id").limit(5).select(df.id),
        lambda: df.join(df.select("id"), "id").select("id").distinct().select(df.id),
    ]
    yield from steps


def case_one_table_joined_twice(spark, tmp):
    df = staff(spark)
    names = spark.createDataFrame([(1, "one"), (2, "two")], "n int, word string")
    once = df.join(names, df.id == names.n)
    yield lambda: once.join(names, df.boss == names.n)
    yield lambda: once.drop("n", "word").join(names, df.boss == names.n)
    yield lambda: once.select(df["*"]).join(names, df.boss == names.n).select(names.word)
    both = df.join(names.alias("p"), df.id == F.col("p.n")).join(names.alias("q"), df.boss == F.col("q.n"))
    yield both.select(df.name, "p.word", "q.word")
    twice = once.alias("u").join(once.alias("v"), F.expr("u.id = v.boss"))
    yield twice.select("u.word", "v.word")
    yield lambda: twice.select(twice[0], twice[5])
    df.createOrReplaceTempView("staff")
    one, two = spark.table("staff"), spark.table("staff")
    yield lambda: one.join(two, one.boss == two.id)
    yield lambda: one.select("staff.id", df.name)
    one, two = spark.sql("select * from staff"), spark.sql("select * from staff")
    yield lambda: one.join(two, one.boss == two.id)


def case_unions(spark, tmp):
    left, right = sides(spark)
    yield from (left.union(right), left.unionAll(left), left.union(right.select(right.id / 2, F.lit(None))))
    yield left.unionByName(left.select("X", "id"))
    yield left.unionByName(right.select("y", "ID"), allowMissingColumns=True)
    yield left.select("id", "id").union(right.select("id", F.lit(7))).filter("id = 2")
    yield lambda: left.union(right.select("y", "id"))
    yield lambda: left.union(right.select("id"))
    yield lambda: left.union(right.select(F.array("id"), "y"))
    yield lambda: left.union(right.select(right.id > 1, "y"))
    yield lambda: left.unionByName(right)
    yield lambda: left.unionByName(left.select("id"))
    yield lambda: left.select("id").unionByName(left)
    yield lambda: left.unionByName(left.select("id", "id"))
    yield lambda: left.alias("l").union(right).select("l.id")


def case_unions_of_structs(spark, tmp):
    one = spark.createDataFrame([((1, "a"), [(1, 2)])], "s struct<n:int,t:string>, l array<struct<u:int,v:int>>")
    schema = "s struct<t:string,N:long>, l array<struct<v:int,u:int>>"
    swapped = spark.createDataFrame([(("b", 2), [(3, 4), None]), (None, None)], schema)
    other = spark.createDataFrame([((5, 6), [(7,)])], "s struct<z:int,n:int>, l array<struct<w:int>>")
    yield lambda: one.unionByName(swapped)
    yield lambda: one.unionByName(other, allowMissingColumns=True)
    yield lambda: one.unionByName(other)
    yield lambda: one.select("l").union(swapped.select("l"))


def case_set_operations(spark, tmp):
    left = spark.createDataFrame([(1,), (1,), (1,), (2,), (None,), (None,)], "n int")
    right = spark.createDataFrame([(1,), (1,), (3,), (None,)], "m long")
    for operation in ("intersect", "intersectAll", "subtract", "exceptAll"):
        yield getattr(left, operation)(right)
        yield getattr(left, operation)(spark.range(2))
        yield lambda operation=operation: getattr(left, operation)(right.select("m", "m"))
    maps = left.select(F.array(F.create_map(F.lit(1), "n")))
    yield from (maps.distinct, maps.dropDuplicates, lambda: maps.subtract(maps))


def case_own_keys_through_other_steps_and_joins(spark, tmp):
    left, right = sides(spark)
    third = spark.createDataFrame([(1, "u"), (2, "v"), (3, "w")], "id long, z string").alias("t")
    joined = left.alias("l").join(right.alias("r"), "id", "full")
    for between in (
        joined.filter("id < 9"),
        joined.select("id", "y"),
        joined.withColumn("one", F.lit(1)).orderBy("id").limit(9),
    ):
        yield between.join(third, "id", "left").select("l.id", "r.id", "t.id", "id")
        yield third.join(between, "id", "right").select(left.id, "r.*")
        yield between.join(third, right.id == third.id, "full").filter(left.id.isNull())
    between = joined.filter("id < 9")
    for how in KINDS:
        yield between.join(third, F.col("r.id") == F.col("t.id"), how).select("l.id", "r.id")
        yield lambda how=how: third.join(between, F.col("l.id") == F.col("t.id"), how).select("z", "r.id")
    yield between.join(third, "id").drop("z").crossJoin(spark.range(1).toDF("n")).groupBy("r.id", "t.id").count()
    yield lambda: between.alias("j").join(third, "id").select("r.id")


def case_a_key_that_is_selected_twice(spark, tmp):
    left, right = sides(spark)
    yield left.select("id", "id", "x").join(right.select("id", "y", "id"), "id")


def case_a_column_with_the_name_of_a_side(spark, tmp):
    """A plain column has no fields, so to a sort `m.id` can only mean the side. [ordered]"""
    people = staff(spark)
    named = (
        people.alias("e").join(people.alias("m"), F.col("e.boss") == F.col("m.id")).select(F.col("m.name").alias("m"))
    )
    yield lambda: named.orderBy(F.desc("m.id"))
    yield lambda: named.filter("m.id = 2")
    yield lambda: named.select("m.id")
    yield lambda: named.orderBy("m.nothing")
    people.createOrReplaceTempView("people")
    yield lambda: spark.sql("SELECT m.name AS m FROM people e JOIN people m ON e.boss = m.id ORDER BY m.id DESC")


def case_one_step_after_another_reads_what_is_out_of_sight(spark, tmp):
    left, right = sides(spark)
    narrow = left.withColumn("twice", left.id * 2).drop("id").select("x")
    yield narrow.filter("id > 0").filter("twice > 2").orderBy("id").filter("twice < id * 3")
    third = spark.createDataFrame([(1, "u"), (2, "v"), (3, "w")], "id long, z string").alias("t")
    joined = left.alias("l").join(right.alias("r"), "id", "full").filter("id < 9").join(third, "id")
    yield joined.filter("r.id > 1").select("l.id", "t.id")
    yield joined.withColumn("lone", F.col("l.id").isNull()).orderBy("t.id").select("r.id", "lone")
    yield joined.select("z", F.explode(F.array("l.id", "r.id"))).filter("r.id = 2").select("t.id", "col")
