"""Computes a function whose SQL depends on the value of an argument, such as a pattern that comes from a column."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from acorn_db.backends.duckdb.connection import Connection
from acorn_db.functions.common.python_fallback import SqlPerValue
from acorn_db.ir.expr import Expr
from acorn_db.sqlgen.duckdb import fill, quote, type_name


def compute_per_value(
    connection: Connection, form: SqlPerValue, call: Expr, columns: Sequence[pa.ChunkedArray]
) -> pa.ChunkedArray:
    """Compute `call` on one batch of arguments, with a CASE branch for each distinct value of that argument.

    `connection` must not be the one that runs the query, which is busy.
    """
    names = [f"c{position}" for position in range(len(columns))]
    values = columns[form.position].unique().drop_null().to_pylist()
    branches = "".join(f" WHEN {quote(value)} THEN {fill(form.function(value), names)}" for value in values)
    result = f"CASE {names[form.position]}{branches} END" if values else "NULL"
    try:
        batch = connection.register_table(pa.table(list(columns), names=names))
        return connection.arrow(f"SELECT CAST({result} AS {type_name(call.type)}) FROM {batch}")[0]
    finally:
        connection.unregister_tables()
