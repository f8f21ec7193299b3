"""Text cast from bytes that are not UTF-8 is refused wherever U+FFFD in their place would change the result."""

import pytest
from pyspark.sql import functions as F

from acorn_db.errors import PySparkNotImplementedError


@pytest.fixture
def texts(spark):
    return spark.createDataFrame([(b"\xe4",), (b"\xf6",)], "b binary").select(F.col("b").cast("string").alias("s"))


def test_computing_with_it_is_refused(texts):
    with pytest.raises(PySparkNotImplementedError, match="not UTF-8"):
        texts.select(F.concat("s", F.lit("!"))).distinct().collect()


def test_writing_it_is_refused(texts, tmp_path):
    with pytest.raises(PySparkNotImplementedError, match="not UTF-8"):
        texts.write.parquet(str(tmp_path / "out"))


def test_the_way_out_works(texts):
    rows = texts.select(F.concat(F.make_valid_utf8("s"), F.lit("!"))).collect()
    assert [text for (text,) in rows] == [b"\xe4!".decode(errors="replace")] * 2


def test_an_earlier_result_does_not_merge_the_bytes(texts):
    texts.collect()
    assert texts.distinct().count() == 2


@pytest.mark.parametrize("keep", ["cache", "localCheckpoint"])
def test_kept_rows_keep_the_bytes(texts, tmp_path, keep):
    kept = getattr(texts.distinct(), keep)()
    assert [text for (text,) in kept.collect()] == ["\ufffd"] * 2
    assert [text for (text,) in kept.select(F.hex("s")).limit(5).collect()] == ["E4", "F6"]
    with pytest.raises(PySparkNotImplementedError, match="not UTF-8"):
        kept.write.parquet(str(tmp_path / "out"))


@pytest.mark.parametrize(
    ("value", "target", "wanted"),
    [
        ("array(b)", "array<string>", ["a"]),
        ("array(b)", "string", "[a]"),
        ("map(1, array(b))", "map<int, array<string>>", {1: ["a"]}),
        ("struct(b)", "struct<s: string>", ("a",)),
    ],
)
@pytest.mark.parametrize("cast", ["CAST", "TRY_CAST"])
def test_a_cast_of_bytes_inside_another_value_is_refused(spark, cast, value, target, wanted):
    rows = spark.createDataFrame([(1, b"a"), (2, b"\xe4")], "id int, b binary")
    text = f"{cast}({value} AS {target})"
    assert rows.filter("id = 1").selectExpr(text).collect() == [(wanted,)]
    with pytest.raises(PySparkNotImplementedError, match="not UTF-8"):
        rows.selectExpr(text).collect()
