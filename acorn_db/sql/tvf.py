"""`spark.tvf`: generator functions, such as `explode`, that return DataFrames."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from acorn_db.analyzer.sql.table_functions import ONE
from acorn_db.functions.column import Column, call
from acorn_db.sql.unsupported import lacking

if TYPE_CHECKING:
    from acorn_db.sql.dataframe import DataFrame
    from acorn_db.sql.session import SparkSession


class TableValuedFunction:
    """Each method returns the rows of the function of that name. In a lateral join, it may take outer columns."""

    def __init__(self, sparkSession: SparkSession) -> None:
        self._session = sparkSession

    def __repr__(self) -> str:
        return f"<pyspark.sql.tvf.TableValuedFunction object at {id(self):#x}>"

    def _rows(self, name: str, *args: Column) -> DataFrame:
        return self._session._frame(ONE).select(call(name, *args))

    def range(self, start: int, end: int | None = None, step: int = 1, numPartitions: int | None = None) -> DataFrame:
        return self._session.range(start, end, step, numPartitions)

    def explode(self, collection: Column) -> DataFrame:
        return self._rows("explode", collection)

    def explode_outer(self, collection: Column) -> DataFrame:
        return self._rows("explode_outer", collection)

    def posexplode(self, collection: Column) -> DataFrame:
        return self._rows("posexplode", collection)

    def posexplode_outer(self, collection: Column) -> DataFrame:
        return self._rows("posexplode_outer", collection)

    def inline(self, input: Column) -> DataFrame:
        return self._rows("inline", input)

    def inline_outer(self, input: Column) -> DataFrame:
        return self._rows("inline_outer", input)

    def json_tuple(self, input: Column, *fields: Column) -> DataFrame:
        return self._rows("json_tuple", input, *fields)

    def stack(self, n: Column, *fields: Column) -> DataFrame:
        return self._rows("stack", n, *fields)

    def variant_explode(self, input: Column) -> DataFrame:
        return self._rows("variant_explode", input)

    def variant_explode_outer(self, input: Column) -> DataFrame:
        return self._rows("variant_explode_outer", input)

    def __getattr__(self, name: str) -> Any:
        raise lacking(self, name)
