"""Sends a few rows to DuckDB as SQL text, and reads a few back as tuples.

That avoids Arrow, whose fixed costs are as large as those of a small query.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.arrow_sizes import column_in_pieces
from acorn_db.datatypes.convert.python import from_python, storage_table
from acorn_db.ir.plan import Plan, Values
from acorn_db.sqlgen.duckdb import quote, type_name

MOST_VALUES = 200
MOST_BYTES = 8_192
_WRITABLE = (t.BooleanType, t.IntegralType, t.DoubleType, t.StringType)


def is_plain(plan: Plan) -> bool:
    """Whether each column of `plan` has a type that can cross without Arrow."""
    return all(isinstance(column.type, _WRITABLE) for column in plan.columns)


def as_table(rows: Sequence[tuple[Any, ...]], plan: Plan) -> pa.Table:
    """Convert the tuples that DuckDB returned for `plan` to a table in storage form."""
    columns = [column_in_pieces(partial(from_python, t=c.type), [row[c.index] for row in rows]) for c in plan.columns]
    return storage_table(columns, len(rows))


def written_out(leaf: Values) -> str | None:
    """Return local rows as a VALUES subquery, or None if they are empty, too large, or of other types."""
    table = leaf.table.value
    if not 0 < table.num_rows * table.num_columns <= MOST_VALUES or table.nbytes > MOST_BYTES:
        return None
    if not is_plain(leaf):
        return None
    columns = [map(_text, column.to_pylist()) for column in table.columns]
    rows = ", ".join(f"({', '.join(row)})" for row in zip(*columns, strict=True))
    typed = ", ".join(f"CAST(col{c.index} AS {type_name(c.type)}) AS c{c.index}" for c in leaf.columns)
    return f"(SELECT {typed} FROM (VALUES {rows}))"


def _text(value: object) -> str:
    if value is None:
        return "NULL"
    # Bare, a float would be read as a decimal.
    return quote(str(value)) if isinstance(value, str | float) else str(value)
