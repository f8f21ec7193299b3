"""What recorded answers cannot show: warnings, failed writes, odd names, and that both CSV readers agree."""

import gzip
import random
import re
import warnings
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from acorn_db import errors
from acorn_db.backends.duckdb.connection import Connection
from acorn_db.backends.duckdb.io.csv import fast_path, scan_fields
from acorn_db.backends.files.misreads import MisreadWarning
from acorn_db.formats.csv.options import reading_of
from acorn_db.formats.csv.reader import records
from acorn_db.sources.files import listing
from acorn_db.sources.files.file_index import latest
from acorn_db.sources.files.options import Options
from acorn_db.sql import functions as F


def put(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def rows(frame):
    return sorted(map(tuple, frame.collect()), key=repr)


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def random_csv(choose):
    """A file that is plain, or one slip away from it, and options for it."""
    options = {
        "sep": choose.choice(",,,;\t|"),
        "quote": choose.choice(['"', '"', '"', "'", ""]),
        "escape": choose.choice(["\\", "\\", '"', ""]),
        "comment": choose.choice(["", "", "#"]),
        "encoding": choose.choice(["utf-8", "utf-8", "utf-8", "iso-8859-1"]),
        "nullValue": "never",
    }
    for flag in ("header", "multiLine", "ignoreLeadingWhiteSpace", "ignoreTrailingWhiteSpace"):
        options[flag] = str(choose.random() < (0.15 if flag.startswith("ignore") else 0.4))
    sep, mark, end = options["sep"], options["quote"], choose.choice(["\n", "\r\n"])

    def field():
        if choose.random() < 0.6:
            return "".join(choose.choices("aaaab1 é\\#'", k=choose.randint(0, 3)))
        inside = [*"aaab é", sep, options["escape"] + mark, "\n" if options["multiLine"] == "True" else "a"]
        return mark + "".join(choose.choices(inside, k=choose.randint(0, 3))) + mark

    width = choose.randint(1, 3)
    text = end.join(sep.join(field() for _ in range(width)) for _ in range(choose.randint(1, 4)))
    text = choose.choice(["", "", "\ufeff"]) + text + end * choose.randint(0, 2)
    if choose.random() < 0.4:
        at = choose.randint(0, len(text))
        text = text[:at] + choose.choice([*'"\\ \t\r\n\0#\ufeff', sep, end, f"{end} {end}"]) + text[at:]
    return text.encode(), options


@pytest.mark.parametrize("seed", range(3))
def test_fast_reader_agrees_with_the_faithful_one(tmp_path, seed):
    choose, database, fast = random.Random(seed), Connection(), 0
    for number in range(500):
        content, options = random_csv(choose)
        packed = number % 10 == 0
        path = put(tmp_path / f"{number}.csv{'.gz' * packed}", gzip.compress(content) if packed else content)
        file, reading = listing.local_file(path), reading_of(Options(options), "UTC")
        if shape := fast_path.plain_shape(file, reading.syntax()):
            fast += 1
            ((_, table),) = scan_fields.field_tables(database, [file], shape.width, reading)
            expected = [tuple(fields) for _, fields in records(path, reading)][reading.header :]
            got = database.rows(f"SELECT * EXCLUDE (width, text, file_index) FROM {table}")
            assert got == expected, (content, options)
    database.close()
    assert fast > 100


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("a,b\n1,2\n", {}),
        ('\ufeffa,b\r\n"é, \\"x\\"",\r\n\r\n', {}),
        ('a\tb\n"x ""y""\nz"\t\n', {"sep": "\t", "escape": '"', "multiLine": "true"}),
        ("a, b\n1, 2\n", {"encoding": "ISO-8859-1"}),
    ],
)
def test_ordinary_files_take_the_fast_reader(tmp_path, content, options):
    file = listing.local_file(put(tmp_path / "a.csv", content))
    assert fast_path.plain_shape(file, reading_of(Options(options), "UTC").syntax())


def test_a_file_that_stops_being_plain_far_down(spark, tmp_path):
    path = tmp_path / "a.csv"
    frame = spark.read.csv(put(path, "1,abcdefgh\n" * 200_000), "n int, s string")
    assert frame.count() == 200_000
    put(path, "1,abcdefgh\n" * 200_000 + "2,x,y\n")
    with pytest.warns(MisreadWarning, match="3 fields for 2 columns"):
        assert rows(frame.filter("n = 2")) == [(2, "x")]


def test_a_line_longer_than_duckdb_takes(spark, tmp_path):
    frame = spark.read.csv(put(tmp_path / "a.csv", f"a,b\n{'x' * 2_500_000},c\n"))
    assert rows(frame.select(F.length("_c0"))) == [(1,), (2_500_000,)]


def test_the_faithful_reader_can_be_scanned_twice_and_left_early(session, tmp_path):
    frame = session(admission="never").read.csv(put(tmp_path / "a.csv", "1||2\n" * 50_000), sep="||")
    assert frame.union(frame.select("_c1", "_c0")).count() == 100_000
    assert len(frame.take(2)) == 2


def test_inference_sees_past_the_sample(spark, tmp_path):
    text = "a,b,c,d,e\n" + "1,1,,2020-01-01,1\n" * 2000 + "3000000000,0.5,true,2020-01-01 10:00:00,x\n"
    frame = spark.read.csv(put(tmp_path / "a.csv", text), header=True, inferSchema=True)
    assert [name for _, name in frame.dtypes] == ["bigint", "double", "boolean", "timestamp", "string"]


@pytest.mark.parametrize(
    ("content", "options", "cure"),
    [
        ("item;cost\nrope;3,50\nnail;0,05\n", {}, "sep=';'"),
        ('"item";"cost"\n"rope";3\n', {}, "sep=';'"),
        ("item\tcost\nrope\t3\n", {}, r"sep='\t'"),
        ("Sales in March\nitem,cost\nrope,3\n", {}, "title"),
        ("Sales in March,,\nitem,cost,unit\nrope,3,m\n", {}, "title"),
        ("item,cost\ncafé,3\n".encode("latin-1"), {}, "encoding='ISO-8859-1'"),
        ("item,cost\nrope,3\n".encode("utf-16"), {}, "encoding='UTF-16' and multiLine=True"),
        ('item,note\nrope,"two\nlines"\n', {}, "multiLine=True"),
        ('item,note\nrope,"a ""big"" one"\n', {}, "escape='\"'"),
        ('item,note\nrope, "a, b"\n', {}, "ignoreLeadingWhiteSpace=True"),
        ("item, cost\nrope, 3\n", {}, "ignoreLeadingWhiteSpace=True"),
        ("item ,cost \nrope,3\n", {}, "ignoreTrailingWhiteSpace=True"),
        ("item,cost\nrope,3\nnail,0,05\nsaw,1\n", {}, "the rest are lost"),
        ("day\n25/03/2021\n", {"schema": "day date"}, "dateFormat"),
        ("n\nNA\n", {"schema": "n int"}, "nullValue='NA'"),
        ("n\n1\n", {"schema": "n int", "header": False}, "header=True"),
    ],
)
def test_a_misread_file_warns_of_the_cure(spark, tmp_path, content, options, cure):
    with pytest.warns(MisreadWarning, match=re.escape(cure)) as caught:
        spark.read.csv(put(tmp_path / "a.csv", content), **{"header": True, **options})
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("item,tags\nrope,a;b\nnail,c;d\n", {}),
        ("tags\na;b\nc;d\ne;f\n", {}),
        ('item,note\nrope,"a, b"\nnail,""\nsaw,5" wide\n', {}),
        (",a,b\n0,1,2\n", {}),
        ("n\nNA\n", {"schema": "n int", "nullValue": "NA"}),
        ("n\nx\n1,2\n", {"schema": "n int", "mode": "DROPMALFORMED"}),
    ],
)
def test_a_file_that_is_read_well_does_not_warn(spark, tmp_path, content, options):
    with warnings.catch_warnings(action="error", category=MisreadWarning):
        spark.read.csv(put(tmp_path / "a.csv", content), header=True, **options).collect()


@pytest.mark.parametrize("format", ["parquet", "csv"])
@pytest.mark.parametrize("name", ["it's", 'a "b"', "é ü", "a[1]", "a*", "{a,b}", "k=1", "a\\b", "100%", "~", "$1{}"])
def test_odd_names_are_only_names(spark, tmp_path, format, name):
    for other in ("a1", "a"):
        spark.range(9).write.save(str(tmp_path / other), format)
    frame = spark.createDataFrame([(1, name)], "v int, k string").toDF(name, "k")
    frame.write.save(str(tmp_path / name), format, partitionBy="k", header=True)
    found = spark.read.load(
        str(tmp_path / re.sub(r"[][*{}\\]", r"\\\g<0>", name)), format, header=True, inferSchema=True
    )
    assert (found.columns, rows(found)) == ([name, "k"], [(1, name)])


@pytest.mark.parametrize("mode", ["overwrite", "append"])
@pytest.mark.parametrize("partition_by", [None, "k"])
def test_a_failed_write_leaves_the_old_data(spark, tmp_path, mode, partition_by):
    frame = spark.range(300_000).withColumn("k", F.col("id") % 2)
    frame.limit(5).write.parquet(str(tmp_path / "t"), partitionBy=partition_by)
    before = contents(tmp_path)
    broken = frame.withColumn("id", 1 / (F.col("id") - 299_999))
    for name in ("t", "fresh"):
        with pytest.raises(errors.ArithmeticException):
            broken.write.parquet(str(tmp_path / name), mode, partition_by)
    assert contents(tmp_path) == before


def test_a_failure_while_moving_files_puts_the_old_ones_back(spark, tmp_path, monkeypatch):
    frame = spark.range(4).withColumn("k", F.col("id") % 2)
    frame.write.parquet(str(tmp_path / "t"), partitionBy="k")
    before, replace = contents(tmp_path), Path.replace

    def fail_at_the_marker(source, destination):
        if source.parts[-2:] == ("new", "_SUCCESS"):
            raise OSError("the disk is full")
        return replace(source, destination)

    monkeypatch.setattr(Path, "replace", fail_at_the_marker)
    monkeypatch.setattr("acorn_db.sources.files.write.local_commit._can_replace", lambda folder: False)
    with pytest.raises(OSError, match="full"):
        frame.write.parquet(str(tmp_path / "t"), "overwrite", "k")
    assert contents(tmp_path) == before


def test_overwriting_the_folder_that_is_read(spark, tmp_path):
    path = str(tmp_path / "t")
    spark.range(3).write.parquet(path)
    spark.read.parquet(path).withColumn("id", F.col("id") + 10).write.parquet(path, "overwrite")
    assert rows(spark.read.parquet(path)) == [(10,), (11,), (12,)]


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_sorted_rows_stay_sorted_in_each_file(spark, tmp_path, format):
    frame = spark.range(600_000).withColumn("k", F.col("id") % 2).orderBy(F.col("id").desc())
    frame.write.save(str(tmp_path / "t"), format, partitionBy="k")
    ids = spark.read.load(str(tmp_path / "t" / "k=0"), format, "id long").toArrow()["id"].to_pylist()
    assert ids == list(range(599_998, -1, -2))


def test_a_parquet_file_may_change_its_layout(spark, tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"a": [1], "b": ["x"]}), path)
    frame = spark.read.parquet(str(path))
    assert rows(frame) == [(1, "x")]
    pq.write_table(pa.table({"c": [0.5], "A": pa.array([2], pa.int32())}), path)
    assert rows(frame) == [(2, None)]


def test_a_void_column_has_parquets_null_type(spark, tmp_path):
    """Spark refuses to read it from any other."""
    spark.range(1).select(F.lit(None).alias("v"), F.array(F.lit(None)).alias("a")).write.parquet(str(tmp_path / "t"))
    assert pq.read_table(tmp_path / "t").schema.types == [pa.null(), pa.list_(pa.null())]


def test_old_dates_in_the_julian_calendar_are_refused(spark, tmp_path):
    table = pa.table({"day": pa.array([0, -500_000], pa.date32())})
    pq.write_table(table.replace_schema_metadata({"org.apache.spark.version": "2.4.8"}), tmp_path / "a.parquet")
    with pytest.raises(NotImplementedError, match="Julian"):
        spark.read.parquet(str(tmp_path)).collect()


def test_equal_reads_are_one_node_for_the_cache(spark, tmp_path):
    path = put(tmp_path / "a.csv", "a,b\n1,2\n")
    plan = latest(spark.read.csv(path, header=True)._relation.plan)
    put(tmp_path / "a.csv", "a,b\n3,4\n")
    respelt = spark.read.options(HEADER="True", delimiter=",", unknown=1).csv(f"file://{path}")
    assert latest(respelt._relation.plan) is plan
    assert latest(spark.read.csv(path, header=True, nullValue="4")._relation.plan) is not plan


def test_a_damaged_archive(spark, tmp_path):
    path = put(tmp_path / "a.csv.gz", gzip.compress(b"".join(b"%d\n" % n for n in range(20_000)))[:-20])
    with pytest.raises(errors.SparkRuntimeException, match="FAILED_READ_FILE"):
        spark.read.csv(path).collect()
    assert spark.read.option("ignoreCorruptFiles", True).csv(path).count() > 10_000


@pytest.mark.parametrize(
    "read",
    [
        lambda reader, path: reader.load(path, "avro"),
        lambda reader, path: reader.csv(path, locale="de-DE"),
        lambda reader, path: reader.csv(path, unescapedQuoteHandling="SKIP_VALUE"),
        lambda reader, path: reader.parquet(path, datetimeRebaseMode="LEGACY"),
        lambda reader, path: reader.load(path, "csv", ignoredPathSegmentRegex="^a"),
        lambda reader, path: reader.load(path, "csv", ignoreInvalidPartitionPaths=True),
        lambda reader, path: reader.load(path, "json", explodeEmbeddedArray="items"),
        lambda reader, path: reader.csv(reader._session.sparkContext.parallelize(["1,a\nb"])),
    ],
)
def test_what_is_missing_is_named(spark, tmp_path, read):
    with pytest.raises(NotImplementedError, match="Acorn DB does not support"):
        read(spark.read, put(tmp_path / "a.csv", "1\n"))


def test_an_unknown_scheme_is_named(engine_settings, spark):
    if engine_settings:
        pytest.skip("Spark would hand the path to Hadoop, which goes to the network.")
    with pytest.raises(NotImplementedError, match="Acorn DB does not support paths that begin with abfss://"):
        spark.read.csv("abfss://container/key")


@pytest.mark.parametrize("admission", ["never", "auto", "always"])
def test_the_cache_does_not_change_which_records_are_malformed(session, tmp_path, admission):
    frame = session(admission=admission).read.csv(
        put(tmp_path / "a.csv", "1,a\nx,b\n"), "n int, s string", mode="DROPMALFORMED"
    )
    for _ in range(6):
        frame = frame.withColumn("s", F.upper("s"))
        assert (len(frame.collect()), len(frame.select("s").collect()), frame.count()) == (1, 2, 2)
