"""Files and settings that are easy to misread without a sign."""

import re
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
from pyspark.sql import functions as F

WRITTEN_BY_JAVA = Path(__file__).parent / "orc"
ZONE = "spark.sql.session.timeZone"


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return str(path)


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    module = pyarrow.orc if path.suffix == ".orc" else pyarrow.parquet
    module.write_table(pa.table(columns), str(path))
    return str(path)


def text_in(folder):
    return "".join(file.read_bytes().decode() for file in sorted(folder.glob("part-*")))


def as_text(frame):
    return frame.select([F.col(name).cast("string") for name in frame.columns])


def failure(frame):
    """The condition with which an action fails. Spark wraps some in an error of Java's."""
    try:
        frame.collect()
    except Exception as error:
        return re.search(r"\[([A-Z_]+)[].]", str(error))[1]


@contextmanager
def setting(spark, key, value):
    spark.conf.set(key, value)
    try:
        yield
    finally:
        spark.conf.unset(key)


def case_orc_by_position(spark, tmp):
    hive = write(tmp / "hive.orc", _col0=[1, 2], _col1=["elm", "ash"], _col2=[{"a": 1, "b": 2}, None])
    schema = "id long, tree string, s struct<b: long, z: long>"
    yield spark.read.orc(hive)
    yield spark.read.schema(schema).orc(hive)
    yield spark.read.schema(schema + ", more int").orc(hive).select("more", "tree")
    yield spark.read.schema("_col1 long, _col0 string, s struct<a: long>").orc(hive)
    yield failure(spark.read.schema("id long").orc(hive))
    yield spark.read.schema("id long, tree string").orc(write(tmp / "mixed.orc", _col0=[1], tree=["elm"]))
    yield spark.read.schema("id long, tree string").orc(write(tmp / "words.orc", _colour=[1], _column=["elm"]))
    named = write(tmp / "named.orc", tree=[1], id=["elm"], other=[{"a": 1, "b": 2}])
    yield spark.read.schema(schema).option("orc.force.positional.evolution", True).orc(named)
    with setting(spark, "orc.force.positional.evolution", "true"):
        yield spark.read.schema("x long, y string, s struct<b: long>").orc(named)
    write(tmp / "table/day=1/000000_0.orc", _col0=[1], _col1=["elm"])
    write(tmp / "table/day=2/part.orc", tree=["ash"], id=[2])
    yield spark.read.schema("id long, day int, tree string").orc(str(tmp / "table"))


def case_orc_names_in_two_cases(spark, tmp):
    path = write(tmp / "a.orc", n=[1], N=[2], k=[3])
    yield failure(spark.read.schema("n long, k long").orc(path))
    yield spark.read.schema("n long, k long").orc(path).select("k")


def case_orc_far_times(spark, tmp):
    for name in ("far_times", "far_times_proleptic", "los_angeles", "los_angeles_far"):
        yield as_text(spark.read.orc(str(WRITTEN_BY_JAVA / f"{name}.orc")))


def case_orc_far_times_come_back(spark, tmp):
    times = spark.read.orc(str(WRITTEN_BY_JAVA / "far_times.orc"))
    for codec in ("none", "zlib", "snappy", "zstd", "lz4"):
        times.drop("a", "m").write.orc(str(tmp / codec), compression=codec)
        yield as_text(spark.read.orc(str(tmp / codec)).select("t", "d", "s.t").toDF("t", "d", "inner"))
    (file,) = (tmp / "none").glob("part-*")
    yield pyarrow.orc.read_table(str(file), ["d"])["d"].cast(pa.int32()).to_pylist()


def case_orc_times_just_before_1970(spark, tmp):
    texts = ["1969-12-31 23:59:58.5", "1969-12-31 23:59:59.0005", "1960-01-01 00:00:00.001"]
    for last in ("2000", "9999"):
        moments = spark.createDataFrame([(text,) for text in [*texts, last]], "t string").selectExpr("timestamp(t) t")
        moments.coalesce(1).write.orc(str(tmp / last))
        yield as_text(spark.read.orc(str(tmp / last)))


def case_orc_chars(spark, tmp):
    path = str(WRITTEN_BY_JAVA / "chars.orc")
    yield spark.read.orc(path)
    yield spark.read.schema("c string, v string").orc(path)
    yield spark.read.orc(path).schema.json()


def case_orc_whole_numbers_as_text(spark, tmp):
    yield spark.read.schema("n string").orc(write(tmp / "a.orc", n=[12, -3, None]))


def case_offsets_with_seconds(spark, tmp):
    old = spark.sql("SELECT TIMESTAMP '1800-01-01 00:00:00Z' AS t")
    for format in ("csv", "json"):
        old.write.save(str(tmp / format), format, timeZone="America/Los_Angeles")
        yield text_in(tmp / format)
        yield spark.read.load(str(tmp / format), format, "t timestamp").select(F.unix_seconds("t"))


def case_unused_columns_may_drift(spark, tmp):
    for format in ("parquet", "orc"):
        write(tmp / format / f"a.{format}", n=[[1]], zone=["a"])
        write(tmp / format / f"b.{format}", n=[1.5, 2.5], zone=["b", "c"])
        trips = spark.read.schema("n array<long>, zone string").load(str(tmp / format), format)
        yield trips.count
        yield trips.select("zone")
        yield trips.union(trips).count
        yield trips.alias("x").join(trips.alias("y"), "zone").count
        yield trips.orderBy("zone").limit(2).count
        yield trips.isEmpty
        yield trips.select(F.lit(1))
        yield trips.withColumn("r", F.expr("row_number() OVER (ORDER BY zone)")).select("r")
    yield failure(spark.read.schema("n array<long>, zone string").parquet(str(tmp / "parquet")))


def case_json_keys_in_two_cases(spark, tmp):
    texts = [
        '{"amount": 1, "k": 1}\n{"Amount": 2, "k": 2}',
        '{"Amount": 1, "k": 1}\n{"amount": 2.5, "k": 2}',
        '{"b": 1, "C": 1}\n{"B": "x", "a": 2}\n{"c": 3}',
        '{"a": 1, "A": 2}',
        '{"a": 1, "A": 2}\n{"b": 3}',
        '{"s": {"x": 1}}\n{"s": {"X": 2}}',
        '{"s": {"x": 1}}\n{"S": {"y": 2}}',
        '{"l": [{"x": 1}, {"X": 2}]}',
        '{"a": null}\n{"A": 2}',
        '{"Z": 1, "a": 1}\n{"z": 2}',
        '{"a": 1, "z": 1}\n{"Z": 2}\n{"b": 3}',
        '{"a": 1}\n{"A": "x"}',
        '{"id": 1}\n{"ID": 2}\n{"id": 3, "n": 4}',
        '{"a": 1, "s": {"x": 1}}\n{"a": "x", "s": {"X": 2}}',
    ]
    for number, text in enumerate(texts):
        yield lambda: spark.read.json(put(tmp / f"{number}.json", text))  # noqa: B023
    put(tmp / "two/a.json", '{"id": 1}')
    put(tmp / "two/b.json", '{"ID": 2, "longer": true}')
    yield lambda: spark.read.json(str(tmp / "two"))
    yield spark.range(1).select(F.schema_of_json(F.lit('[{"b": 1}, {"B": 2.5}]')).alias("schema"))


def case_csv_line_ends_inside_values(spark, tmp):
    values = ["one\ntwo", "one\r\ntwo", "one\rtwo", "a|b", "a;b", "a;!b", "plain"]
    frame = spark.createDataFrame([(value, 1) for value in values], ["x\ny", "n"]).coalesce(1)
    for number, ending in enumerate(["\r\n", "\r", "|", ";!", "\n"]):
        frame.write.csv(str(tmp / str(number)), lineSep=ending, header=True)
        yield text_in(tmp / str(number))
    frame.write.csv(str(tmp / "all"), lineSep="\r\n", quoteAll=True)
    yield text_in(tmp / "all")
    yield frame.select(F.to_csv(F.struct("*"), {"lineSep": "\r\n"}).alias("line"))


def case_files_are_parsed_by_the_settings_of_the_action(spark, tmp):
    csv, json = put(tmp / "a.csv", "2024-01-01 23:30:00\n"), put(tmp / "a.json", '{"ts": "2024-01-01 23:30:00"}\n')
    put(tmp / "folders/ts=2024-01-01 23%3A30%3A00/a.csv", "1\n")
    spark.sql(f"CREATE TEMPORARY VIEW moments (ts timestamp) USING csv OPTIONS (path '{csv}')")
    frames = [
        spark.read.csv(csv, "ts timestamp"),
        spark.read.json(json, "ts timestamp"),
        spark.read.option("timeZone", "UTC").csv(csv, "ts timestamp"),
        spark.read.csv(str(tmp / "folders")),
        spark.read.csv(spark.sparkContext.parallelize(["2024-01-01 23:30:00"], 1), "ts timestamp"),
        spark.read.csv(csv).select(F.col("_c0").cast("timestamp").alias("ts")),
        spark.table("moments"),
    ]
    for zone in ("UTC", "Asia/Tokyo", "UTC"):
        with setting(spark, ZONE, zone):
            yield [frame.select(F.unix_seconds("ts")).first()[0] for frame in frames]

    odd = put(tmp / "odd.csv", "1,2\nx,3\n4\n")
    kept, dropped = (
        spark.read.csv(odd, "a int, b int, bad string"),
        spark.read.csv(odd, "a int, b int", mode="DROPMALFORMED"),
    )
    with setting(spark, "spark.sql.columnNameOfCorruptRecord", "bad"):
        yield kept.select("*")
        yield kept.select("b", "bad")
        made_inside = spark.read.csv(odd, "a int, b int, bad string")
    yield made_inside
    with setting(spark, "spark.sql.csv.parser.columnPruning.enabled", "false"):
        yield dropped.select("a")
    yield dropped.select("a")

    write(tmp / "rows/a.parquet", n=[1])
    put(tmp / "rows/b.parquet", "not Parquet at all")
    rows = spark.read.schema("n long").parquet(str(tmp / "rows"))
    with setting(spark, "spark.sql.files.ignoreCorruptFiles", "true"):
        yield rows.select("n")
    yield failure(rows.select("n"))
    (tmp / "rows/b.parquet").unlink()
    with setting(spark, "spark.sql.files.ignoreMissingFiles", "true"):
        yield rows.select("n")


def case_expressions_that_follow_the_settings_of_the_action(spark, tmp):
    rows = spark.range(1).select("id", F.lit(None).cast("int").alias("n"), F.concat(F.lit("x"), "id").alias("bad"))
    printed = rows.select(
        F.to_json(F.struct("id", "n")).alias("a"), F.to_json(F.struct("n"), {"ignoreNullFields": "true"}).alias("b")
    )
    mapped = rows.select(F.create_map("id", F.lit(1), "id", F.lit(2)).alias("m"))
    parsed = rows.select(
        F.from_json("bad", "a int, odd string").alias("j"), F.from_csv("bad", "a int, odd string").alias("c")
    )
    with setting(spark, "spark.sql.jsonGenerator.ignoreNullFields", "false"):
        yield printed.select("*")
    yield printed.select("*")
    with setting(spark, "spark.sql.mapKeyDedupPolicy", "LAST_WIN"):
        yield mapped.select("*")
        made_inside = rows.select(F.map_from_arrays(F.array("id", "id"), F.array("id", "id")))
    yield made_inside
    with setting(spark, "spark.sql.columnNameOfCorruptRecord", "odd"):
        yield parsed.select("*")


def case_each_branch_judges_by_its_own_columns(spark, tmp):
    csv = spark.read.csv(put(tmp / "a.csv", "1,1,1\n2,x,2\n3,3,x\n"), "k int, a int, b int", mode="DROPMALFORMED")
    text = '{"k":1,"a":1,"b":1}\n{"k":2,"a":"x","b":2}\n{"k":3,"a":3,"b":"x"}'
    json = spark.read.json(put(tmp / "a.json", text), "k int, a int, b int", mode="DROPMALFORMED")
    for frame in (csv, csv.where("k > 0"), json.orderBy("k").limit(9), csv.withColumn("k", F.expr("k + 1"))):
        yield frame.select("a").union(frame.select("b"))
        yield frame.select("k", "a").join(frame.select("k", "b"), "k", "full")
        yield frame.alias("x").join(frame.alias("y"), F.expr("x.k = y.k + 1")).select("x.a", "y.b")
    csv.createOrReplaceTempView("v")
    yield spark.sql("SELECT a, (SELECT count(b) FROM v) AS n, (SELECT count(*) FROM v) AS m FROM v")
    yield csv.groupBy("k").agg(F.sum("a").alias("a"), F.sum("b").alias("b")).select("k", "a")


def case_settings_in_the_text_of_expressions(spark, tmp):
    rows = spark.range(3)
    with setting(spark, "job.least", "1"):
        yield lambda: rows.where("id > ${job.least}")
        yield lambda: rows.selectExpr("'${job.least}' AS given", "'${job.unknown}' AS unknown")
        yield lambda: rows.select(F.expr("'a${job.least}'").alias("text"))
        yield lambda: rows.select(F.lit("${job.least}").alias("text"))
