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
