"""Every query of TPC-H and TPC-DS gives, through `spark.sql`, what plain DuckDB gives. Run by `make test-tpc`."""

import math
from decimal import Decimal
from pathlib import Path

import pytest

from acorn_db.sql import SparkSession
from tests.support.plain_duckdb import connect

FOLDER = Path(__file__).parents[2] / "build/tpc"
QUERIES = {"tpch": 22, "tpcds": 99}


@pytest.fixture(scope="module")
def engines():
    """For each suite, one session on default settings, whose cache meets all the queries, and plain DuckDB."""
    opened = {suite: (SparkSession.builder.create(), connect()) for suite in QUERIES}
    for suite, (spark, plain) in opened.items():
        plain.execute("SET default_null_order = 'nulls_first_on_asc_last_on_desc'")  # Spark's
        for file in (FOLDER / suite).glob("*.parquet"):
            spark.read.parquet(str(file)).createOrReplaceTempView(file.stem)
            plain.read_parquet(str(file)).create_view(file.stem)
    yield opened
    for spark, plain in opened.values():
        spark.stop()
        plain.close()


def same(ours, theirs):
    """A quotient or average of decimals is a rounded decimal in Spark, and a double in DuckDB."""
    if ours is None or not isinstance(theirs, float):
        return ours == theirs
    if math.isclose(ours, theirs, rel_tol=1e-9):
        return True
    # One unit of the last place: 41 / 40 rounds to 1.03, but the nearest double rounds to 1.02.
    return isinstance(ours, Decimal) and abs(ours - Decimal(repr(theirs))) <= Decimal(10) ** ours.as_tuple().exponent


@pytest.mark.parametrize(("suite", "number"), [(s, n + 1) for s, count in QUERIES.items() for n in range(count)])
def test_query(engines, suite, number):
    spark, plain = engines[suite]
    text = (FOLDER / suite / f"{number:02}.sql").read_text()
    rows, expected = spark.sql(text.replace('"', "`")).collect(), plain.execute(text).fetchall()
    assert len(rows) == len(expected)
    for row, wanted in zip(rows, expected, strict=True):
        assert all(same(a, b) for a, b in zip(row, wanted, strict=True)), f"{tuple(row)} against {wanted}"
