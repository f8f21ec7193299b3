"""The public API, which mirrors `pyspark.sql`."""

from acorn_db.datatypes.row import Row
from acorn_db.functions.column import Column
from acorn_db.functions.window_spec import Window, WindowSpec
from acorn_db.sql.catalog import Catalog
from acorn_db.sql.context import HiveContext, SQLContext
from acorn_db.sql.dataframe import DataFrame
from acorn_db.sql.frame.na import DataFrameNaFunctions
from acorn_db.sql.frame.stat import DataFrameStatFunctions
from acorn_db.sql.group import GroupedData
from acorn_db.sql.observation import Observation
from acorn_db.sql.readwriter import DataFrameReader, DataFrameWriter
from acorn_db.sql.session import SparkSession
from acorn_db.sql.udf import UDFRegistration

__all__ = [
    "Catalog",
    "Column",
    "DataFrame",
    "DataFrameNaFunctions",
    "DataFrameReader",
    "DataFrameStatFunctions",
    "DataFrameWriter",
    "GroupedData",
    "HiveContext",
    "Observation",
    "Row",
    "SQLContext",
    "SparkSession",
    "UDFRegistration",
    "Window",
    "WindowSpec",
]
