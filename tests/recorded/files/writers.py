"""Writing Parquet and CSV."""

import bz2
import datetime as dt
import gzip
import re
import zlib
from decimal import Decimal

import pyarrow.parquet as pq
from pyspark.sql import functions as F

MOMENT = dt.datetime(2021, 3, 4, 5, 6, 7, 123456)
PLAIN = "flag boolean, b byte, i int, l long, f float, d double, m decimal(12,9), s string, day date, t timestamp"
PLAIN_ROWS = [(True, 1, 2, 3, 0.1, 1e7, Decimal("0.000000123"), "é", MOMENT.date(), MOMENT), (None,) * 10]
UNPACK = {".gz": gzip.decompress, ".bz2": bz2.decompress, ".deflate": zlib.decompress}


def parts(folder):
    return sorted(folder.rglob("part-*"))


def tree(folder):
    """The files below a folder, without checksums and the unique parts of names."""
    names = (str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file() and path.suffix != ".crc")
    return sorted(re.sub(r"part-\d{5}-[-0-9a-f]{36}", "part", name) for name in names)


def written(frame, folder, **options):
    def step():
        frame.write.save(str(folder), "csv", "overwrite", **options)
        return [UNPACK.get(part.suffix, bytes)(part.read_bytes()) for part in parts(folder)], tree(folder)

    return step


def case_parquet_keeps_types(spark, tmp):
    more = (
        "raw binary, n timestamp_ntz, span interval day to second, `a b` struct<`X.y`:int, z:array<struct<k:string>>>"
    )
    extra = [(b"\xff", MOMENT, dt.timedelta(1), (1, [("v",), None]), {"k": (1,)}), (None,) * 5]
    rows = [plain + other for plain, other in zip(PLAIN_ROWS, extra, strict=True)]
    spark.createDataFrame(rows, f"{PLAIN}, {more}, map map<string,struct<q:long>>").write.parquet(str(tmp / "t"))
    yield spark.read.parquet(str(tmp / "t"))
    yield tree(tmp / "t")
    yield pq.read_table(parts(tmp / "t")[0], columns=["a b", "map"]).to_pylist()
    yield lambda: spark.range(1).select("id", F.lit(None).alias("nothing")).write.parquet(str(tmp / "v"))
    yield lambda: spark.read.parquet(str(tmp / "v"))


def case_modes(spark, tmp):
    path = str(tmp / "deep" / "t")
    spark.range(2).write.save(path)
    yield lambda: spark.range(2).write.parquet(path)
    yield lambda: spark.range(2).write.mode("sometimes").parquet(path)
    for mode in ("ignore", "append", "Overwrite"):
        spark.range(5, 7).write.mode(mode).parquet(path)
        yield spark.read.parquet(path)
        yield tree(tmp / "deep")
    (tmp / "bare").mkdir()
    yield lambda: spark.range(1).write.parquet(str(tmp / "bare"))
    (tmp / "file").write_text("x")
    spark.range(1).write.parquet(f"file://{tmp}/file", mode="overwrite")
    yield tree(tmp / "file")


def case_no_rows(spark, tmp):
    nothing = spark.range(3).filter("id < 0").withColumn("k", F.lit(1))
    nothing.write.parquet(str(tmp / "a"))
    nothing.write.partitionBy("k").parquet(str(tmp / "b"))
    yield tree(tmp)
    yield spark.read.parquet(str(tmp / "a"))
    yield written(nothing, tmp / "c", header=True)
    yield written(nothing, tmp / "c")


def case_partitions(spark, tmp):
    texts = ["a b", "a/b=c:%", "é", "", None, "NULL", "it's", "a+b"]
    frame = spark.createDataFrame([(text, n % 2, n) for n, text in enumerate(texts)], "`k 1` string, Odd int, n int")
    frame.write.partitionBy("odd", "k 1").parquet(str(tmp / "t"))
    yield tree(tmp / "t")
    yield spark.read.parquet(str(tmp / "t"))
    yield pq.read_schema(parts(tmp / "t")[0]).names
    typed = spark.createDataFrame(PLAIN_ROWS, PLAIN)
    typed.write.parquet(str(tmp / "u"), partitionBy=["flag", "f", "d", "m", "day", "t"])
    yield tree(tmp / "u")
    yield written(frame.filter("n < 2"), tmp / "c", partitionBy="Odd", header=True)


def case_overwriting_partitions(spark, tmp):
    def write(rows, mode, **options):
        spark.createDataFrame(rows, "k int, v int").write.save(str(tmp / "t"), None, mode, "k", **options)
        return spark.read.parquet(str(tmp / "t"))

    yield write([(1, 1), (2, 2)], "overwrite", partitionOverwriteMode="dynamic")
    yield tree(tmp)
    yield write([(2, 3), (3, 4)], "append")
    yield write([(2, 5), (4, 6)], "overwrite", partitionOverwriteMode="DYNAMIC")
    yield write([(2, 7)], "overwrite")
    yield tree(tmp)


def case_refused(spark, tmp):
    frame, path = spark.range(1).select("id", F.array("id").alias("list")), str(tmp / "t")
    yield lambda: frame.write.partitionBy("absent").parquet(path)
    yield lambda: frame.write.partitionBy("list").parquet(path)
    yield lambda: frame.write.partitionBy("id", "ID").parquet(path)
    yield lambda: frame.select("id").write.partitionBy("id").parquet(path)
    yield lambda: frame.select("id", "id").write.parquet(path)
    yield lambda: frame.select().write.parquet(path)
    yield lambda: frame.write.csv(path)
    yield lambda: frame.write.parquet(path, compression="tight")
    yield lambda: frame.select("id").write.csv(path, compression="tight")
    yield lambda: frame.write.save()
    yield tree(tmp)


def case_compression_and_size(spark, tmp):
    for codec in ("none", "gzip", "ZSTD"):
        spark.range(2).write.parquet(str(tmp / codec), compression=codec)
    spark.range(5).write.option("maxRecordsPerFile", 2).parquet(str(tmp / "small"))
    yield tree(tmp)
    yield [pq.read_table(part).to_pydict() for part in parts(tmp / "small")]
    for codec in ("gzip", "bzip2", "deflate"):
        yield written(spark.range(2), tmp / "c", compression=codec)


def case_csv_values(spark, tmp):
    frame = spark.createDataFrame([(*row, row[-1]) for row in PLAIN_ROWS], f"{PLAIN}, n timestamp_ntz")
    yield written(frame, tmp / "c", header=True)
    yield written(frame, tmp / "c", nullValue="NA", sep=".", timeZone="Asia/Kolkata")
    yield written(frame, tmp / "c", quoteAll=True, dateFormat="d MMM, yyyy", timestampFormat="HH:mm")
    yield written(frame, tmp / "c", quoteAll=True, nullValue="NA", encoding="iso-8859-1", lineSep="\r\n")
    yield written(frame.select("s"), tmp / "c", encoding="UTF-16", header=True)
    yield written(frame.select(F.col("s").cast("binary")), tmp / "c")


def case_csv_quoting(spark, tmp):
    texts = ["a", "", None, " ", " a ", "a,b", 'a"b', '"a', 'a"', "a\\b", 'a\\"b', "a\\,", "a\nb", "a\rb", "#a", "a\tb"]
    frame = spark.createDataFrame([(text, text) for text in [*texts, " ,a ", "NA", "'", "a|"]], ["#x,", ' "y'])
    yield written(frame, tmp / "c", header=True)
    yield written(frame, tmp / "c", escape='"', nullValue="NA", emptyValue="")
    yield written(frame, tmp / "c", escapeQuotes=False, emptyValue="no,ne", nullValue="n,a")
    yield written(frame, tmp / "c", quoteAll=True, header=True)
    yield written(frame, tmp / "c", ignoreLeadingWhiteSpace=False, ignoreTrailingWhiteSpace=False)
    yield written(frame, tmp / "c", quote="'", sep="||", comment="N")
    yield written(frame, tmp / "c", quote="")
    yield written(frame, tmp / "c", charToEscapeQuoteEscaping="!", sep="\t")
    yield written(frame.toDF("a", "b").select("a"), tmp / "c")
