"""Reading Parquet, and what all formats share: listing and partition discovery."""

import datetime as dt
import re
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import functions as F

MOMENT = dt.datetime(2021, 3, 4, 5, 6, 7, 123456)


def put(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)
    return str(path)


def lake(root, *folders):
    for number, folder in enumerate(folders):
        put(root / folder / "p.parquet", {"v": [number]})
    return str(root)


def condition(read):
    """The condition of a failure while reading, which PySpark gives only in the text of a Py4J error."""
    try:
        return read().collect()
    except Exception as error:
        return re.search(r"\[([A-Z_]{8,})[.\]]", str(error))[1]


def case_numbers_and_text(spark, tmp):
    integers = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64"]
    yield lambda: spark.read.parquet(put(tmp / "n.parquet", {name: pa.array([127, None], name) for name in integers}))
    yield lambda: spark.read.parquet(put(tmp / "u.parquet", {"u": pa.array([2**64 - 1], "uint64")}))
    others = {
        "flag": [True],
        "price": pa.array([Decimal("1.50")], pa.decimal128(5, 2)),
        "wide": pa.array([Decimal("1.5")], pa.decimal128(38, 10)),
        "text": ["é"],
        "large": pa.array(["a"], pa.large_string()),
        "coded": pa.array(["a"]).dictionary_encode(),
        "bytes": [b"\xff"],
        "fixed": pa.array([b"ab"], pa.binary(2)),
        "json": pa.array(["{}"], pa.json_()),
        "length": pa.array([5], pa.duration("s")),
    }
    yield lambda: spark.read.parquet(put(tmp / "o.parquet", others))
    yield lambda: spark.read.parquet(put(tmp / "z.parquet", {"nothing": [None], "n": [1]}))
    required = pa.table({"a": [1]}, pa.schema([pa.field("a", pa.int64(), False)]))
    yield lambda: spark.read.parquet(put(tmp / "r.parquet", required))


def case_times(spark, tmp):
    columns = {
        "day": [MOMENT.date()],
        "local": [MOMENT],
        "instant": pa.array([MOMENT], pa.timestamp("us", "Asia/Tokyo")),
        "local_ms": pa.array([MOMENT], pa.timestamp("ms")),
        "instant_ms": pa.array([MOMENT], pa.timestamp("ms", "UTC")),
    }
    path = put(tmp / "t.parquet", columns)
    yield lambda: spark.read.parquet(path)
    yield lambda: spark.read.schema("local timestamp, instant timestamp_ntz, day timestamp_ntz").parquet(path)
    old = {"at": [MOMENT, dt.datetime(9999, 12, 31), dt.datetime(1950, 1, 1)], "inside": [[MOMENT], [], None]}
    yield lambda: spark.read.parquet(put(tmp / "old.parquet", old, use_deprecated_int96_timestamps=True))


def case_nanoseconds(spark, tmp):
    path = put(tmp / "ns.parquet", {"at": pa.array([1001], pa.timestamp("ns")), "n": [1]})
    yield lambda: spark.read.parquet(path)
    yield lambda: spark.read.schema("n long").parquet(path)
    yield condition(lambda: spark.read.schema("at timestamp_ntz").parquet(path))
    yield lambda: spark.read.schema("at long").parquet(path)


def case_types_that_spark_lacks(spark, tmp):
    yield lambda: spark.read.parquet(put(tmp / "h.parquet", {"half": pa.array([1.5]).cast(pa.float16())}))
    yield lambda: spark.read.parquet(put(tmp / "u.parquet", {"id": pa.array([b"x" * 16], pa.uuid())}))


def case_nested(spark, tmp):
    columns = {
        "s": [{"b": 1, "A a": {"x": [1, None]}}, {"b": None, "A a": None}, None],
        "l": [[{"p": 1}, None], [], None],
        "m": pa.array([[("k", {"q": 1})], [], None], pa.map_(pa.string(), pa.struct([("q", pa.uint8())]))),
        "ll": [[[{"r": "a"}], None], None, []],
    }
    path = put(tmp / "n.parquet", columns)
    yield lambda: spark.read.parquet(path)
    yield lambda: spark.read.parquet(path).filter(F.col("s.b") == 1).select("s.b")
    yield lambda: spark.read.schema("S struct<new:int,B:long>, l array<struct<z:int,P:long>>").parquet(path)
    yield lambda: spark.read.schema("s struct<new:int>").parquet(path)


def case_given_schema(spark, tmp):
    columns = {"Id": pa.array([1, 2], "int32"), "n": [3, 4], "x": pa.array([1.5, 2], "float32"), "s": ["a", "b"]}
    path = put(tmp / "g.parquet", columns | {"d": pa.array([Decimal("1.25")] * 2, pa.decimal128(5, 2))})
    yield lambda: spark.read.schema("s string, absent date, ID int not null").parquet(path)
    yield lambda: spark.read.schema("absent int").parquet(path)
    yield lambda: spark.read.schema("id long, x double, s binary, d decimal(9,4)").parquet(path)
    for ddl in ("id double", "id short", "id decimal(12,2)", "n decimal(20,0)"):
        yield spark.read.schema(ddl).parquet(path)
    for ddl in (
        "n int",
        "n double",
        "n string",
        "s int",
        "d decimal(5,1)",
        "d double",
        "s array<string>",
        "id int, ID int",
    ):
        yield condition(lambda ddl=ddl: spark.read.schema(ddl).parquet(path))
    yield lambda: spark.read.schema("id int, n string").parquet(path).select("id")


def case_names(spark, tmp):
    yield lambda: spark.read.parquet(
        put(tmp / "a.parquet", {"a b": [1], "x.y": [2], "it's \"": [3], "file_index": [4]})
    )
    twins = put(tmp / "b.parquet", {"a": [1], "A": [2], "b": [3]})
    yield lambda: spark.read.parquet(twins)
    yield lambda: spark.read.schema("b long").parquet(twins)
    yield condition(lambda: spark.read.schema("a long").parquet(twins))
    yield lambda: spark.read.schema("`É` long").parquet(put(tmp / "c.parquet", {"é": [1]}))


def case_files_that_differ(spark, tmp):
    put(tmp / "d" / "a.parquet", {"k": [1], "old": ["x"], "s": [{"p": 1}]})
    put(tmp / "d" / "b.parquet", {"new": [2.5], "s": [{"q": 2, "p": 3}], "k": [2]})
    yield lambda: spark.read.parquet(str(tmp / "d"))
    yield lambda: spark.read.parquet(str(tmp / "d"), mergeSchema=True)
    yield lambda: spark.read.parquet(str(tmp / "d" / "b.parquet"), str(tmp / "d" / "a.parquet"))
    put(tmp / "d" / "c.parquet", {"k": pa.array([3], "int32")})
    yield lambda: spark.read.parquet(str(tmp / "d")).select("k")
    yield condition(lambda: spark.read.option("mergeSchema", "true").parquet(str(tmp / "d")))
    put(tmp / "d" / "d.parquet", {"k": ["4"]})
    yield condition(lambda: spark.read.parquet(str(tmp / "d")))
    spark.conf.set("spark.sql.parquet.mergeSchema", "true")
    yield lambda: spark.read.parquet(str(tmp / "d" / "[ab].parquet"))


def case_not_parquet(spark, tmp):
    put(tmp / "d" / "a.parquet", {"k": [1]})
    (tmp / "d" / "b.txt").write_text("this is not Parquet")
    yield condition(lambda: spark.read.parquet(str(tmp / "d" / "b.txt")))
    yield condition(lambda: spark.read.parquet(str(tmp / "d")))
    yield lambda: spark.read.option("ignoreCorruptFiles", True).parquet(str(tmp / "d"))
    yield lambda: spark.read.parquet(str(tmp / "d"), pathGlobFilter="*.parquet")
    (tmp / "d" / "b.txt").write_text("")
    yield lambda: spark.read.parquet(str(tmp / "d"))


def case_files_that_go(spark, tmp):
    root = lake(tmp, "k=1", "k=2")
    strict, lenient = spark.read.parquet(root), spark.read.option("ignoreMissingFiles", True).parquet(root)
    (tmp / "k=2" / "p.parquet").unlink()
    put(tmp / "k=3" / "p.parquet", {"v": [9]})
    yield condition(lambda: strict)
    yield lenient


def case_listing(spark, tmp):
    for number, name in enumerate(["a", "b.x", "_c", ".d", "sub/e", "sub/deep/f", "_temporary/g", "h._COPYING_"]):
        put(tmp / "d" / name, {"v": [number]})
    root = str(tmp / "d")
    yield lambda: spark.read.parquet(root)
    yield lambda: spark.read.parquet(root, recursiveFileLookup=True)
    yield lambda: spark.read.parquet(f"{root}/*")
    yield lambda: spark.read.parquet(f"{root}/{{a,sub/{{e,none}}}}")
    yield lambda: spark.read.parquet(f"{root}/[^a].?")
    yield lambda: spark.read.parquet(f"file://{root}/a", f"file:{root}/a")
    yield lambda: spark.read.load([f"{root}/sub/"])
    yield lambda: spark.read.option("path", f"{root}/a").load()
    yield lambda: spark.read.parquet(f"{root}/_c")
    yield lambda: spark.read.parquet(f"{root}/a", f"{root}/none")
    yield lambda: spark.read.parquet(f"{root}/z*")
    yield lambda: spark.read.parquet()
    yield lambda: spark.read.parquet(root, modifiedAfter="2001-01-01T00:00:00")
    yield lambda: spark.read.schema("v long").parquet(root, modifiedBefore="2001-01-01T00:00:00")
    put(tmp / "x[1].parquet", {"v": [1]})
    yield lambda: spark.read.parquet(str(tmp / "x[1].parquet"))
    yield lambda: spark.read.parquet(str(tmp / "x\\[1\\].parquet"))


def case_only_folders(spark, tmp):
    yield lambda: spark.read.parquet(lake(tmp / "a", "x", "y"))
    yield lambda: spark.read.parquet(lake(tmp / "b", "k=1", "other"))
    yield lambda: spark.read.parquet(lake(tmp / "c", "k=1", "j=1"))
    yield lambda: spark.read.parquet(lake(tmp / "d", "k=1", "k=2/j=1"))
    yield lambda: spark.read.parquet(lake(tmp / "e", "k=1", "."))
    yield lambda: spark.read.parquet(lake(tmp / "f", "x/k=1", "y/k=2"))
    yield lambda: spark.read.parquet(lake(tmp / "g", "k=1/x", "k=2/y"))
    yield lambda: spark.read.parquet(lake(tmp / "h", "x/k=1", "x/k=2"))
    yield lambda: spark.read.parquet(lake(tmp / "i", "_k=1", "_k=2"))
    yield lambda: spark.read.parquet(lake(tmp / "j", "k=1/x/j=2"))


def case_partition_types(spark, tmp):
    pairs = [
        ("1", "-02"),
        ("1", "3000000000"),
        ("1", "12345678901234567890"),
        ("1", "1.5"),
        ("3000000000", "1.5"),
        ("1e3", "2"),
        ("NaN", "1d"),
        ("01", "x"),
        ("true", "false"),
        ("2020-01-02", "2020-1-3"),
        ("2020-01-02", "2020-01-03 04%3A05%3A06"),
        ("2020-01-03 04%3A05%3A06.5", "__HIVE_DEFAULT_PARTITION__"),
        ("2020-01-03 04%3A05%3A06.125", "__HIVE_DEFAULT_PARTITION__"),
        ("2020-01-02", "2020-02-30"),
        ("__HIVE_DEFAULT_PARTITION__",),
        ("NULL", "a%2Fb%25%zz+é%C3%A9"),
    ]
    for number, pair in enumerate(pairs):
        yield spark.read.parquet(lake(tmp / str(number), *(f"k={value}" for value in pair)))


def case_partition_columns(spark, tmp):
    root = lake(tmp / "t", "a=01/b=x", "a=02/b=y")
    yield lambda: spark.read.parquet(root).filter("a = 2")
    yield lambda: spark.read.parquet(f"{root}/a=*")
    yield lambda: spark.read.parquet(f"{root}/a=01", f"{root}/a=02")
    yield lambda: spark.read.parquet(f"{root}/*/*/p.parquet")
    yield lambda: spark.read.option("basePath", root).parquet(f"{root}/a=01/b=x/p.parquet", f"{root}/a=02")
    yield lambda: spark.read.option("basePath", str(tmp / "none")).parquet(root)
    yield lambda: spark.read.option("basePath", f"{root}/a=02").parquet(f"{root}/a=01")
    yield lambda: spark.read.parquet(root, recursiveFileLookup=True)
    yield lambda: spark.read.schema("A string, v long").parquet(root)
    yield lambda: spark.read.schema("a decimal(4,0)").parquet(root)
    yield lambda: spark.read.schema("b int, v long").parquet(root)
    put(tmp / "u" / "k=1" / "p.parquet", {"k": ["inside"], "v": [1]})
    yield lambda: spark.read.parquet(str(tmp / "u"))
    spark.conf.set("spark.sql.sources.partitionColumnTypeInference.enabled", "false")
    yield lambda: spark.read.parquet(root)
