"""Functions that read and write JSON and CSV text."""

import datetime as dt
from decimal import Decimal

from pyspark.sql import functions as F
from pyspark.sql import types as T

from tests.support.failures import fails

MOMENT = dt.datetime(2024, 2, 29, 13, 4, 5, 678900)
ATOMS = (
    "b boolean, i int, f float, d double, m decimal(6,2), s string, x binary, day date, t timestamp, n timestamp_ntz"
)
ATOM_ROWS = [
    (True, -1, 0.1, 1e7, Decimal("1.50"), 'a"b\\c\n\x01ñ😀/,', b"\x00\xff", MOMENT.date(), MOMENT, MOMENT),
    (False, 0, float("nan"), float("-inf"), Decimal(0), "", b"", None, None, None),
    (None, None, None, None, None, " pad ", None, None, None, None),
]


def texts(spark, *values):
    return spark.createDataFrame([(value,) for value in values], "s string")


def each(spark, *expressions):
    for expression in expressions:
        yield lambda expression=expression: spark.range(1).selectExpr(expression)


DOCUMENTS = [
    '{"a": 1, "b": {"c": [1, 2.50, {"d": "x\\ny"}], "e": null}, "f g": "ñ\\u00e9"}',
    '{"a": "text", "a": "again", "b": {"c": []}}',
    '{"a": null, "b": {"c": [[1, 2], [3], []]}}',
    '{"a": 1.0e2, "b": {"c": [{"d": 1}, {"d": [2, 3]}, {"e": 4}]}} trailing',
    '{"a": [true, "q\\u001f"], "b": {"c": ["one"]}}',
    '{"a": 12345678901234567890123, "b": {"c": [null, -0, -0.0, 1e400]}}',
    "{'a': 'single'}",
    '{"a": "raw\ttab"}',
    '{"a": NaN}',
    '{"a": 1, "b": ',
    '{"a": 1,}',
    '[{"a": 1}, {"a": "two"}]',
    '"text"',
    "null",
    "7",
    "",
    None,
]


def case_get_json_object(spark, tmp):
    paths = ["$", "$.a", "$.b", "$.b.e", "$['f g']", "$.f g", "$.b.c[0]", "$.b.c[2].d", "$.b.c[*]", "$.b.c[*].d"]
    paths += ["$.b.c[*][*]", "$.b.c[0][*]", "$.b.c[*].d[*]", "$[*].a", "$[1].a", "$.*", "a", "$.", "$.b.c[-1]", "$..a"]
    yield texts(spark, *DOCUMENTS).select("s", *(F.get_json_object("s", path) for path in paths))
    yield texts(spark, "$.a", "$.b", None).selectExpr("""get_json_object('{"a": 1}', s)""")


def case_json_tuple(spark, tmp):
    yield texts(spark, *DOCUMENTS).select("s", F.json_tuple("s", "a", "b", "f g", "a"))
    yield texts(spark, "a", None).selectExpr("""json_tuple('{"a": 1}', s, 'a') AS (x, y)""")
    yield lambda: texts(spark, "{}").select(F.json_tuple("s"))
    yield from each(spark, "json_tuple('{}')", "json_tuple('{}', 1)")


def case_lengths_and_keys(spark, tmp):
    frame = texts(spark, *DOCUMENTS, "[]", "{}", "[1, [2, 3]] x", "[1, ", "['a']")
    yield frame.select("s", F.json_array_length("s"), F.json_object_keys("s"))


def case_from_json(spark, tmp):
    frame = texts(spark, *DOCUMENTS, " ", "[]", "{}", "[1, 2]", '[{"a": 1}]', '{"A": 1}')
    schemas = ["a int", "a string, b string", "a double, b struct<c: array<int>, e: int>", "array<struct<a: int>>"]
    schemas += ["map<string, string>", "map<string, int>", "array<int>", "a int, _corrupt_record string"]
    for schema in schemas:
        yield frame.select("s", F.from_json("s", schema))


def case_from_json_schemas(spark, tmp):
    frame = texts(spark, '{"a": 1, "b": [1]}', "{}")
    required = T.StructType([T.StructField("a", T.LongType(), False)])
    yield frame.select(F.from_json("s", required), F.from_json("s", F.lit("a INT")), F.from_json("s", required.json()))
    yield frame.select(F.from_json("s", F.schema_of_json('{"b": [0.5]}')).alias("j")).select("j.*")
    yield frame.select(F.from_json("s", T.ArrayType(required, False)))
    for schema in ("int", "map<int, int>", "a int,", F.col("s"), F.lit(1), "a int, _corrupt_record int"):
        yield lambda schema=schema: frame.select(F.from_json("s", schema))
    yield frame.selectExpr("from_json(s, 'a INT', map('mode', 'FAILFAST'))", "from_json(NULL, 'a INT')")
    yield from each(
        spark, "from_json('{}', 'a INT', 1)", "from_json('{}', 'a INT', map('a', 1))", "from_json(1, 'a INT')"
    )


def case_from_json_values(spark, tmp):
    values = [
        "true",
        "1",
        "300",
        "1.255",
        "1e2",
        '"12.5"',
        '"NaN"',
        '"QUJD"',
        '"2024-02-29"',
        '"2024-02-29T01:02:03+01:00"',
    ]
    values += ['""', "null", "[1]", '{"k": 1.0}']
    kinds = ["boolean", "tinyint", "bigint", "float", "decimal(4,2)", "string", "binary", "date", "timestamp"]
    frame = texts(spark, *(f'{{"v": {value}, "w": 1}}' for value in values))
    yield frame.select("s", *(F.from_json("s", f"v {kind}, w int") for kind in [*kinds, "timestamp_ntz"]))


def case_from_json_options(spark, tmp):
    frame = texts(spark, '{"d": "26/08/2015", "t": "26/08/2015 10:30"}', '{"d": "2015-08-26"}', "{d: null} // x")
    formats = {"dateFormat": "dd/MM/yyyy", "timestampFormat": "dd/MM/yyyy HH:mm", "timeZone": "Asia/Tokyo"}
    yield frame.select("s", F.from_json("s", "d date, t timestamp", formats))
    yield frame.select("s", F.from_json("s", "d string, bad string", {"columnNameOfCorruptRecord": "bad"}))
    yield frame.select("s", F.from_json("s", "d string, _corrupt_record string", {"allowUnquotedFieldNames": True}))
    yield fails(frame.select(F.from_json("s", "d int", {"mode": "FAILFAST"})).collect, "MALFORMED_RECORD_IN_PARSING")
    yield lambda: frame.select(F.from_json("s", "d int", {"mode": "DROPMALFORMED"}))


def case_to_json(spark, tmp):
    atoms = spark.createDataFrame(ATOM_ROWS, ATOMS).select(F.struct("*").alias("r"))
    yield atoms.select(
        F.to_json("r"), F.to_json("r", {"ignoreNullFields": False}), F.to_json(F.array("r", F.lit(None)))
    )
    yield atoms.select(
        F.to_json("r", {"dateFormat": "d/M/y", "timestampFormat": "HH:mm XXX", "timeZone": "Asia/Tokyo"})
    )
    yield from each(
        spark,
        "to_json(map('a', NULL, 'b', 1))",
        "to_json(map(1, array(1, NULL)))",
        "to_json(map(date'2020-01-01', interval 1 day))",
        "to_json(named_struct('a\"', NULL, 'e', array()))",
        "to_json(CAST(NULL AS array<int>))",
        "to_json(named_struct('a', array(1, 2), 'b', map('c', 1)), map('pretty', 'true'))",
        "to_json(1)",
    )


def case_schema_of_json(spark, tmp):
    samples = ['{"b": 1, "a": [1, 2.5], "c d": {"e": null}}', "[]", "[{}]", "{}", "1", "", '[{"a": 1}, {"b": "x"}]']
    samples += ['{"a": 123456789012345678901, "b": {}, "t": "2024-01-01T00:00:00"}', "null", "[1, true]"]
    yield spark.range(1).select(*map(F.schema_of_json, samples))
    options = {"allowUnquotedFieldNames": "true", "prefersDecimal": "true"}
    yield spark.range(1).select(F.schema_of_json("{a: 1.25}", options))
    yield from each(spark, "schema_of_json(string(id))", "schema_of_json(NULL)")
    yield lambda: F.schema_of_json(1)


def case_from_csv(spark, tmp):
    frame = texts(
        spark, "1,a,2.5", "1", "1,a,2,more", "x,a,1", ',"",', '1,"a,\\"b",NaN', " 1, a ,2", "", "1,a\nb,2", None
    )
    schema = "i int, s string, d double"
    yield frame.select("s", F.from_csv("s", schema), F.from_csv("s", F.lit(f"_corrupt_record string, {schema}")))
    yield frame.select("s", F.from_csv("s", schema, {"ignoreLeadingWhiteSpace": True, "nullValue": "a"}))
    yield fails(frame.select(F.from_csv("s", schema, {"mode": "FAILFAST"})).collect, "MALFORMED_RECORD_IN_PARSING")
    yield lambda: frame.select(F.from_csv("s", schema, {"mode": "DROPMALFORMED"}))
    options = {"sep": ";", "dateFormat": "dd/MM/yyyy"}
    typed = "d date, t timestamp, m decimal(6,1), b boolean"
    yield texts(spark, "26/08/2015;2015-08-26 01:02:03;1,000.25;TRUE").select(F.from_csv("s", typed, options))
    yield from each(spark, "from_csv('1', 'array<int>')", "from_csv('1', 'a array<int>')", "from_csv('1', string(id))")


def case_to_csv(spark, tmp):
    atoms = spark.createDataFrame(ATOM_ROWS, ATOMS).select(F.struct("*").alias("r"))
    yield atoms.select(F.to_csv("r"), F.to_csv("r", {"sep": "|", "nullValue": "-", "dateFormat": "d/M/y"}))
    yield atoms.select(F.to_csv("r", {"quoteAll": True}), F.to_csv("r", {"escape": '"', "emptyValue": "E"}))
    yield from each(
        spark,
        "to_csv(named_struct('a', array(1, NULL), 'm', map('k', 1), 's', named_struct('x', 1, 'y', NULL)))",
        "to_csv(CAST(NULL AS struct<a: int>))",
        "to_csv(named_struct('a', CAST(NULL AS int)))",
        "to_csv(named_struct('a', '#x', 'b', 'q\"'))",
        "to_csv(array(1))",
    )


def case_schema_of_csv(spark, tmp):
    samples = ["1,a,2.5,true,,3000000000", "2024-01-02,2024-01-02 03:04:05,123456789012345678901,1e3, 1,NaN,1d", "a"]
    yield spark.range(1).select(*map(F.schema_of_csv, samples), F.schema_of_csv("1|a", {"sep": "|"}))
    yield texts(spark, "2,b").select(F.from_csv("s", F.schema_of_csv("1,a")))
    yield from each(spark, "schema_of_csv(string(id))", "schema_of_csv(NULL)")


def case_session_settings(spark, tmp):
    spark.conf.set("spark.sql.jsonGenerator.ignoreNullFields", "false")
    spark.conf.set("spark.sql.columnNameOfCorruptRecord", "bad")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    frame = texts(spark, '{"t": "2024-01-01 09:00:00"}', '{"t": "soon"}')
    yield frame.select(F.to_json(F.from_json("s", "t timestamp, bad string")))
    yield frame.select(F.transform(F.array("s"), lambda text: F.get_json_object(text, "$.t")).alias("inside"))
