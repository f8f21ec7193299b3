"""Transformations that reshape a frame: columns to rows, rows to columns, or columns to fit a schema."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from acorn_db.analyzer import conform_schema, set_operations
from acorn_db.analyzer import unpivot as unpivoting
from acorn_db.analyzer.relation import Attribute
from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException, PySparkTypeError
from acorn_db.functions.column import Column, ColumnOrName, as_column, as_columns, as_type, spread
from acorn_db.functions.common.coercion import common_type
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import RowPosition
from acorn_db.ir.plan import project

if TYPE_CHECKING:
    from acorn_db.sql.dataframe import DataFrame

Columns: TypeAlias = "ColumnOrName | Sequence[ColumnOrName]"

_MAX_TRANSPOSED = "spark.sql.transposeMaxValues"


def unpivot(
    df: DataFrame, ids: Columns, values: Columns | None, variableColumnName: str, valueColumnName: str
) -> DataFrame:
    """Turn each column of `values` (by default, each that is not in `ids`) into a row with its name and value."""
    value_columns = None if values is None else as_columns(spread((values,)))
    names = variableColumnName, valueColumnName
    return df._next(unpivoting.unpivot(df._context, df._relation, as_columns(spread((ids,))), value_columns, names))


def transpose(df: DataFrame, indexColumn: ColumnOrName | None = None) -> DataFrame:
    """Swap rows and columns, running a query now. The values of `indexColumn`, or of the first column, become names."""
    source = df._relation
    identity = (df if indexColumn is None else df.select(indexColumn))._relation.attributes[0].identity
    index_positions = [at for at, attribute in enumerate(source.attributes) if attribute.identity == identity]
    if not index_positions:
        raise AnalysisException("The index must be one of the frame's columns.", "TRANSPOSE_INVALID_INDEX_COLUMN")
    chosen = df._next(
        source.keeping([index_positions[0], *(at for at in range(len(source.names)) if at not in index_positions)])
    )
    index, *fields = chosen.schema
    if not isinstance(index.dataType, t.AtomicType):
        raise AnalysisException("The index must hold plain values.", "TRANSPOSE_INVALID_INDEX_COLUMN")
    common = _lossless_type([field.dataType for field in fields] or [t.STRING], df)
    names = [f"_{at}" for at in range(len(fields))]
    rows = chosen.toDF("index", *names).filter(Column(as_column("index")).isNotNull()).sort("index")
    limit = int(df.sparkSession.conf.get(_MAX_TRANSPOSED, None) or 500)
    found = rows.select(rows["index"].cast(t.STRING), *(rows[name].cast(common) for name in names)).take(limit + 1)
    if len(found) > limit:
        raise AnalysisException(
            f"The result would have over {limit:,} columns. Filter the rows, or raise {_MAX_TRANSPOSED}.",
            "TRANSPOSE_EXCEED_ROW_LIMIT",
        )
    schema = t.StructType([t.StructField("key", t.STRING, False), *(t.StructField(row[0], common) for row in found)])
    data = [(field.name, *(row[at] for row in found)) for at, field in enumerate(fields, 1)]
    return df.sparkSession.createDataFrame(data, schema)


def _lossless_type(types: Sequence[t.DataType], df: DataFrame) -> t.DataType:
    """Return the common type of `types`. Raise an error if there is none, or if it would change a decimal type."""
    common = common_type(types, df._context.eval_mode, mix_text=False)
    decimals = {kind for kind in types if isinstance(kind, t.DecimalType)}
    if common is None or decimals - {common}:
        raise AnalysisException(
            f"The columns have no common type: {', '.join(dict.fromkeys(map(t.sql_name, types)))}. Cast them.",
            "TRANSPOSE_NO_LEAST_COMMON_TYPE",
        )
    return common


def to(df: DataFrame, schema: t.StructType) -> DataFrame:
    """Pick, order and convert columns and their fields by name, so that they fit `schema`."""
    if not isinstance(wanted := as_type(schema), t.StructType):
        raise PySparkTypeError(f"`schema` must be a struct, not {wanted.simpleString()}.", "NOT_EXPECTED_TYPE")
    return df._next(conform_schema.conformed(df._context, df._relation, wanted))


def with_metadata(df: DataFrame, columnName: str, metadata: dict[str, Any]) -> DataFrame:
    """Replace a column's metadata."""
    if not isinstance(metadata, dict):
        raise PySparkTypeError(f"`metadata` must be a dict, not {type(metadata).__name__}.", "NOT_EXPECTED_TYPE")
    return df.withColumn(columnName, df[columnName].alias(columnName, metadata=metadata))


def col_regex(df: DataFrame, colName: str) -> Column:
    """The columns whose whole names match a regular expression in backticks, in any letter case."""
    if not isinstance(colName, str):
        raise PySparkTypeError(f"`colName` must be a str, not {type(colName).__name__}.", "NOT_EXPECTED_TYPE")
    if found := re.fullmatch(r"`(.+)`", colName, re.DOTALL):
        return Column(s.Star(pattern=found[1]))
    if found := re.fullmatch(r"(.+)\.`(.+)`", colName, re.DOTALL):
        return Column(s.Star((found[1],), pattern=found[2]))
    return df[colName]


def zip_with_index(df: DataFrame, indexColName: str = "index") -> DataFrame:
    """Append a column that numbers the rows from 0."""
    rows = df._relation
    numbered = project(rows.plan, [*rows.plan.columns, RowPosition()])
    return df._next(rows.then(numbered, [*rows.attributes, Attribute(indexColName)]))


def zip_columns(df: DataFrame, other: DataFrame) -> DataFrame:
    """Put two frames' columns side by side. Both must derive from one frame, by steps that only compute columns."""
    return df._next(set_operations.side_by_side(df._relation, other._relation))
