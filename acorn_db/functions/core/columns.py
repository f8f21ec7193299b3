"""Columns from names, values and SQL text, and the order to sort them in."""

from __future__ import annotations

from typing import Any, TypeVar

from acorn_db.errors import PySparkTypeError, PySparkValueError
from acorn_db.functions.column import Column, ColumnOrName, as_column, as_value, call
from acorn_db.ir import unresolved as s

Frame = TypeVar("Frame")


def col(col: str) -> Column:
    """The column of that name. Dots reach into tables and structs."""
    return Column(as_column(col))


column = col


def lit(col: Any) -> Column:
    """A constant. A list or a NumPy vector becomes an array, and a Column stays as it is."""
    if type(col).__module__ == "numpy" and col.ndim:
        if col.ndim > 1:
            raise PySparkTypeError(f"lit() takes a vector, not an array of {col.ndim} dimensions.", "NOT_EXPECTED_TYPE")
        col = list(col)
    if isinstance(col, list) and any(isinstance(item, Column) for item in col):
        raise PySparkValueError("lit() takes a list of values. Use array() for a list of Columns.", "COLUMN_IN_LIST")
    return col if isinstance(col, Column) else Column(as_value(col))


def expr(str: str) -> Column:
    """An expression written in Spark SQL."""
    return Column(s.Text(str))


def call_function(funcName: str, *cols: ColumnOrName) -> Column:
    """Apply a built-in function or a registered UDF by its name."""
    return call(funcName, *cols)


def call_udf(udfName: str, *cols: ColumnOrName) -> Column:
    """Apply a registered UDF by its name."""
    return call(udfName, *cols)


def broadcast(df: Frame) -> Frame:
    """The frame itself: on one machine every side of a join is at hand."""
    return df


def asc(col: ColumnOrName) -> Column:
    """Sort upwards, with NULL first."""
    return Column(as_column(col)).asc()


def asc_nulls_first(col: ColumnOrName) -> Column:
    """Sort upwards, with NULL first."""
    return Column(as_column(col)).asc_nulls_first()


def asc_nulls_last(col: ColumnOrName) -> Column:
    """Sort upwards, with NULL last."""
    return Column(as_column(col)).asc_nulls_last()


def desc(col: ColumnOrName) -> Column:
    """Sort downwards, with NULL last."""
    return Column(as_column(col)).desc()


def desc_nulls_first(col: ColumnOrName) -> Column:
    """Sort downwards, with NULL first."""
    return Column(as_column(col)).desc_nulls_first()


def desc_nulls_last(col: ColumnOrName) -> Column:
    """Sort downwards, with NULL last."""
    return Column(as_column(col)).desc_nulls_last()
