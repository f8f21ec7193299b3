"""XML text in a column."""

from pyspark.sql import functions as F


def texts(spark, *values):
    return spark.createDataFrame(list(enumerate(values)), "id int, s string")


def case_reading(spark, tmp):
    frame = texts(
        spark,
        "<p k='1'><a> 1 </a><b>x &amp; <![CDATA[<y>]]></b><c u='m'>2.5</c><d>1</d><d>2</d><e><f>true</f></e></p>",
        "<?xml version='1.0'?><p><!--c--><a/><b/><c/><d/><e/></p>",
        "<p><a>1</a><a>2</a><B>x</B><z><a>9</a></z>loose</p>",
        "<p><b k='1'>x</b><c u='m'/><e><f>0</f></e></p>",
        "<p><a>x</a><b>kept</b><d>1</d><d>y</d><d>3</d><e><f>maybe</f></e></p>",
        "<p><b>x<i>y</i></b></p>",
        "<p><a>1</a>",
        "<p/>",
        "",
        None,
    )
    schema = "_k int, a bigint, b string, c struct<_VALUE: double, _u: string>, d array<int>, e struct<f: boolean>"
    for row in range(10):
        yield frame.filter(F.col("id") == row).select(F.from_xml("s", schema + ", _corrupt_record string"))
    options = {"attributePrefix": "@", "valueTag": "v", "ignoreSurroundingSpaces": False, "nullValue": "2.5"}
    yield frame.limit(1).select(F.from_xml("s", "`@k` int, a string, c struct<v: double, `@u`: string>", options))


def case_numbers(spark, tmp):
    values = ["1", "+1", "-1", "1.5", "1e2", "1,000", "300", "NaN", "-Infinity", "TRUE", "1d", "1x", "", "1_0"]
    frame = texts(spark, *(f"<p><a>{value}</a></p>" for value in values))
    for kind in ("tinyint", "int", "bigint", "float", "double", "decimal(6,1)", "boolean"):
        yield frame.select("id", F.from_xml("s", f"a {kind}").a.alias("a"))


def case_schemas(spark, tmp):
    values = ["1", "+1", "1.5", "1e2", "true", "x", "", "1d", "12345678901234567890", "2020-01-02", "NaN", "1,000"]
    samples = [f"<p><a>{value}</a></p>" for value in values]
    samples += ["<p z='1'><b>1</b><b>2.5</b><a u='m'>1</a><c><d/></c>loose</p>", "<p/>", "<p>1</p>"]
    samples += ["<p><a><b>1</b></a><a><c>x</c><b>1</b><b>2</b></a></p>", "<p><a>1</a><a u='m'>2</a></p>"]
    samples += ["<p><a>1</a><a>true</a><a/></p>", "<p><a u='m'/></p>"]
    for sample in samples:
        yield spark.range(1).select(F.schema_of_xml(sample))
    yield spark.range(1).select(F.schema_of_xml("<p><a u='m'>1</a></p>", {"excludeAttribute": "true"}))


def case_writing(spark, tmp):
    for fields in (
        "1 AS a, 'x<&>\"' AS b, NULL AS c, 1e10 AS d, 1.50 AS e, true AS f, date'2020-01-02' AS g, '' AS h",
        "'a\"<' AS _k, array(1, NULL, 2) AS a, named_struct('_u', 'm', '_VALUE', 2) AS b, map('k', 1) AS m",
        "array(named_struct('x', 1), named_struct('x', NULL)) AS a, array(array(1, 2)) AS b, array() AS c",
        "timestamp'2020-01-02 03:04:05.6' AS t, timestamp_ntz'2020-01-02 03:04:05' AS n",
        "CAST(NULL AS int) AS a",
    ):
        frame = spark.sql(f"SELECT struct({fields}) AS s")
        yield frame.select(F.to_xml("s"), F.to_xml("s", {"rowTag": "p", "nullValue": "-"}))
    yield spark.sql("SELECT to_xml(CAST(NULL AS struct<a: int>))")
    yield lambda: spark.sql("SELECT to_xml(1)")
