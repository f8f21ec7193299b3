"""The type VARIANT and its functions."""

from pyspark.sql import functions as F

from tests.support.failures import fails

TEXTS = [
    '{"b": [1, 2.50, null], "a": {"c": "x\\n\\u00f1", "d e": true}, "n": 300}',
    '[{"a": 1}, {"a": "2", "b": null}, {"a": 1e2}]',
    '"2020-01-02"',
    "-12.70",
    "123456789012345678901234567890",
    "null",
    None,
]


def variants(spark):
    frame = spark.createDataFrame(list(enumerate(TEXTS)), "id int, s string")
    return frame.select("id", F.parse_json("s").alias("v"))


def each(spark, *expressions):
    for expression in expressions:
        yield lambda expression=expression: spark.range(1).selectExpr(expression)


def case_parsing_and_printing(spark, tmp):
    """The bytes are Spark's too. [ordered]"""
    frame = variants(spark)
    yield frame.select("v", F.to_json("v"), F.schema_of_variant("v"), F.is_variant_null("v"), F.is_valid_variant("v"))
    yield lambda: frame.select("v", F.array("v")).show(truncate=False)
    yield frame.printSchema
    for row in frame.dropna().collect():
        yield [row.v.toJson(), str(row.v), repr(row.v.toPython())]
    yield frame.select(F.udf(lambda v: v, "variant")("v").alias("same"))
    yield spark.createDataFrame(frame.collect(), "id int, v variant").selectExpr("string(v)")
    yield frame.filter("id in (0, 5, 6)").agg(F.schema_of_variant_agg("v"))
    yield frame.selectExpr("schema_of_variant_agg(try_variant_get(v, '$.zz'))", "schema_of_variant_agg(v)")
    texts = ["", "{a:1}", "1 2", "'a'", "NaN", '{"a":1,"a":2}', "01", "[1,2.5]", "[0.0,-0]", "1e999", f'"{"x" * 70}"']
    parsed = spark.createDataFrame([(text,) for text in texts], "s string").select(F.try_parse_json("s").alias("v"))
    yield parsed.select(F.to_json("v"), F.schema_of_variant("v"))
    parsed = [spark.range(1).select(F.parse_json(F.lit(text))) for text in ("{", '{"a":1,"a":2}', "1")]
    yield [fails(frame.collect, "MALFORMED_RECORD_IN_PARSING", "VARIANT_DUPLICATE_KEY") for frame in parsed]
    yield from each(spark, "is_variant_null(1)")


def case_getting(spark, tmp):
    frame = variants(spark)
    types = ["int", "string", "double", "boolean", "date", "decimal(4,1)", "variant", "array<string>", "binary"]
    types += ["map<string,string>", "struct<n:tinyint,b:array<int>,z:int>", "array<struct<a:int>>", "timestamp"]
    yield frame.select("id", *(F.try_variant_get("v", "$", kind).alias(kind) for kind in types))
    paths = ["$.a.c", "$.a['d e']", '$["b"][1]', "$[1].a", "$.b[7]", "$.A"]
    yield frame.select("id", *(F.variant_get("v", path, "string") for path in paths))
    yield frame.selectExpr("id", "v:a.c::string", "v:b[0]", "v:n", "try_cast(v AS int)", "variant_get(v, '$.n')")
    yield frame.select(F.variant_get("v", "$", "int"))
    yield frame.filter("id = 2").select(F.col("v").cast("int"))
    yield lambda: frame.select(F.variant_get("v", "a", "int"))
    yield lambda: frame.select(F.variant_get("v", "$", "map<int,int>"))


def case_from_other_types(spark, tmp):
    values = ["1Y", "1.50", "1.5F", "1e10", "'a'", "x'01'", "date'2020-01-02'", "timestamp'2020-01-02 03:04:05.6'"]
    values += ["timestamp_ntz'2020-01-02 03:04:05'", "array(1, NULL)", "true"]
    made = [f"CAST({value} AS variant)" for value in values] + ["to_variant_object(named_struct('b', map('k', 1)))"]
    yield spark.range(1).selectExpr(*(f"{f}({v})" for v in made for f in ("to_json", "schema_of_variant", "string")))
    yield from each(spark, "CAST(map('a', 1) AS variant)", "to_variant_object(1)", "to_variant_object(map(1, 1))")


def case_editing(spark, tmp):
    frame = variants(spark)
    paths = ["$.n", "$.x.y[1]", "$.b[1]", "$.b[5]", "$[0].a", "$.b", "$.n.m"]
    for edit in (F.try_variant_insert, F.try_variant_set, F.try_variant_array_append):
        yield frame.select("id", *(F.to_json(edit("v", path, F.lit(9))) for path in paths))
    yield frame.select("id", *(F.to_json(F.try_variant_set("v", path, F.lit(9), False)) for path in paths))
    yield frame.select("id", *(F.to_json(F.variant_delete("v", path, "$.a.c")) for path in paths))
    yield frame.select("id", F.to_json(F.variant_strip_nulls("v")), F.to_json(F.variant_strip_nulls("v", False)))
    one = """parse_json('{"a": 1}')"""
    edits = ["insert(#, '$.a', 1)", "insert(#, '$.a.b', 1)", "set(#, '$[0]', 1)", "array_append(#, '$.a', 1)"]
    edits += ["insert(#, '$', 1)", "set(#, '$', 1)", "delete(#, '$')", "set(#, '$.a', map('a', 1))", "set(#, '$.a', 2)"]
    yield from each(spark, *(f"to_json(variant_{edit.replace('#', one)})" for edit in edits))


def case_no_order(spark, tmp):
    frame = variants(spark)
    yield lambda: frame.sort("v")
    yield lambda: frame.distinct()
    yield lambda: frame.groupBy("v").count()
    yield lambda: frame.select(F.col("v") == F.col("v"))
    yield lambda: frame.select(F.hash("v"))
    yield lambda: frame.select(F.max("v"))
    yield lambda: frame.write.csv(str(tmp / "out"))


def case_inside_other_values(spark, tmp):
    frame = spark.createDataFrame([('{"a": 1}',), ("null",), (None,)], "text string")
    v = F.parse_json("text")
    nested = frame.select(
        F.array(v).alias("a"), F.create_map(F.lit("k"), v).alias("m"), F.struct(v.alias("v")).alias("s")
    )
    yield nested
    yield spark.createDataFrame(nested.collect(), nested.schema).select(F.col("a")[0], F.col("m")["k"], "s.v")
