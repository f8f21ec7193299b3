"""Every release must open the warehouse in `catalog_v1`, whose catalog has the format version 1. Never write it anew.

Its writer was stopped twice: after an INSERT had moved the file of day 3 in, and before a DROP TABLE had moved any out.
"""

import shutil
from decimal import Decimal
from pathlib import Path

import pytest

from acorn_db.sql import SparkSession


@pytest.fixture
def warehouse(tmp_path):
    return shutil.copytree(Path(__file__).with_name("catalog_v1"), tmp_path / "moved")


@pytest.fixture
def spark(warehouse):
    with SparkSession.builder.config("spark.sql.warehouse.dir", str(warehouse)).enableHiveSupport().create() as spark:
        yield spark


def test_databases(spark, warehouse):
    assert spark.catalog.getDatabase("shop") == ("shop", "spark_catalog", "the shop", f"file:{warehouse}/shop.db")
    assert spark.sql("DESCRIBE DATABASE EXTENDED shop").collect()[-1] == ("Properties", "((team,sales))")


def test_a_partitioned_table_with_an_insert_to_finish(spark):
    spark.sql("INSERT INTO shop.sales VALUES ('rye', 4, 4)")
    assert spark.table("shop.sales").orderBy("day").collect() == [
        ("nut", Decimal("1.5"), 1),
        ("fig", 2, 2),
        ("oat", 3, 3),
        ("rye", 4, 4),
    ]
    assert spark.catalog.getTableProperties("shop.sales") == {"kept": "for ever", "option.sep": ";"}
    assert spark.catalog.getTable("shop.sales").description == "by day"
    assert spark.catalog.listColumns("shop.sales")[0].description == "what"


def test_an_external_table(spark):
    assert spark.table("outside").collect() == [(7, "a")]
    statement = spark.catalog.getCreateTableString("outside")
    assert "tag VARCHAR(3)" in statement
    assert "CLUSTERED BY (id)\nSORTED BY (tag)\nINTO 2 BUCKETS" in statement


def test_a_view_keeps_its_database_and_settings(spark):
    """It was made in `shop`, in Tokyo, without ANSI mode."""
    assert spark.table("lenient").collect() == [("nut", None, 9)]


def test_a_drop_is_finished(spark, warehouse):
    kinds = {table.name: table.tableType for table in spark.catalog.listTables()}
    assert kinds == {"lenient": "VIEW", "outside": "EXTERNAL"}
    assert not (warehouse / "doomed").exists()
