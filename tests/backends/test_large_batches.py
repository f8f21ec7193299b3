"""Batches with more text than one Arrow array holds. `python -m tests.backends.test_large_batches` is at real size."""

import pandas as pd
import pyarrow as pa
import pytest

from acorn_db.backends.duckdb.connection import Connection
from acorn_db.datatypes.convert import arrow_sizes
from acorn_db.sql import SparkSession
from acorn_db.sql import functions as F

ROWS = 40


def text(n, width):
    return f"{n:02}".ljust(width, "x")


def texts(spark, width):
    return spark.range(ROWS).selectExpr(f"concat(lpad(string(id), 2, '0'), repeat('x', {width - 2})) AS s")


def checked(column):
    """The values of an Arrow column, each of whose chunks must be within the limit."""
    for chunk in arrow_sizes.chunks_of(column):
        assert chunk.type == arrow_sizes.regular_type(chunk.type) and chunk.nbytes <= arrow_sizes.MAX_BYTES + 200
        yield from chunk.to_pylist()


def values(frame):
    return checked(frame.toArrow().column(0))


def ids(spark):
    return spark.range(ROWS)


def passed_on(column):
    assert column.nbytes <= arrow_sizes.MAX_BYTES
    return column


def nested(spark, width):
    return texts(spark, width).selectExpr("array(named_struct('m', map(1, s))) AS a")


def listed(width):
    return [text(n, width) for n in range(ROWS)]


WAYS = {
    "toArrow": lambda spark, width: values(texts(spark, width)),
    "toArrow of few rows": lambda spark, width: values(texts(spark, width).limit(ROWS)),
    "toArrow of nested values": lambda spark, width: (a[0]["m"][0][1] for a in values(nested(spark, width))),
    "toArrow of bytes": lambda spark, width: map(bytes.decode, values(texts(spark, width).selectExpr("binary(s)"))),
    "toPandas": lambda spark, width: texts(spark, width).toPandas()["s"],
    "toPandas of nested values": lambda spark, width: (a[0]["m"][1] for a in nested(spark, width).toPandas()["a"]),
    "collect": lambda spark, width: (row.s for row in texts(spark, width).collect()),
    "toLocalIterator": lambda spark, width: (row.s for row in texts(spark, width).toLocalIterator()),
    "udf": lambda spark, width: values(texts(spark, width).select(F.udf(lambda s: s)("s"))),
    "udf that makes text": lambda spark, width: values(ids(spark).select(F.udf(lambda n: text(n, width))("id"))),
    "udf that makes arrays": lambda spark, width: values(
        ids(spark).select(F.udf(lambda n: [text(n, width)], "array<string>")("id")[0])
    ),
    "pandas udf": lambda spark, width: values(
        ids(spark).select(F.pandas_udf(lambda n: n.map(lambda n: text(n, width)), "string")("id"))
    ),
    "arrow udf": lambda spark, width: values(texts(spark, width).select(F.arrow_udf(passed_on, "string")("s"))),
    "mapInArrow": lambda spark, width: values(texts(spark, width).mapInArrow(lambda b: map(passed_on, b), "s string")),
    "mapInPandas": lambda spark, width: values(texts(spark, width).mapInPandas(lambda frames: frames, "s string")),
    "applyInArrow": lambda spark, width: values(texts(spark, width).groupBy().applyInArrow(lambda t: t, "s string")),
    "applyInPandas": lambda spark, width: values(texts(spark, width).groupBy().applyInPandas(lambda f: f, "s string")),
    "frame of rows": lambda spark, width: values(spark.createDataFrame(listed(width), "string")),
    "frame of pandas": lambda spark, width: values(spark.createDataFrame(pd.DataFrame({"s": listed(width)}))),
    "frame of Arrow": lambda spark, width: values(
        spark.createDataFrame(pa.table({"s": pa.array(listed(width), pa.large_string())})).filter("s > ''")
    ),
}


def assert_all_arrive(spark, way, width):
    assert [value == text(n, width) for n, value in enumerate(WAYS[way](spark, width))] == [True] * ROWS


@pytest.fixture
def spark(session, engine_settings, monkeypatch):
    if engine_settings:
        pytest.skip("Spark cuts its own batches.")
    monkeypatch.setattr(arrow_sizes, "MAX_BYTES", 10_000)
    return session(translate="never")


@pytest.mark.parametrize("way", WAYS)
def test_rows_are_cut_into_arrays_that_fit(spark, way):
    assert_all_arrive(spark, way, 1000)


def test_one_value_that_does_not_fit_is_named(spark):
    with pytest.raises(arrow_sizes.TooLarge, match="do not fit in one Arrow array"):
        texts(spark, 20_000).toArrow()


def test_duckdb_gives_large_types():
    """With regular ones it raises past 2 GiB, however small the limit above is made."""
    database = Connection()
    assert database._connection.sql("SELECT ['a']").to_arrow_table()[0].type == pa.large_list(pa.large_string())
    database.close()


if __name__ == "__main__":
    for way in WAYS:
        with SparkSession.builder.config("spark.acorn.udf.translate", "never").create() as session:
            assert_all_arrive(session, way, 56 << 20)
        print(way, flush=True)
