"""DuckDB SQL for the order in which an aggregate reads its rows. In a template, the sort keys follow the arguments."""

from __future__ import annotations

from collections.abc import Iterator

from acorn_db.datatypes import classes as t
from acorn_db.functions.column_names import order_label
from acorn_db.functions.common.nested_types import order_key
from acorn_db.ir.expr import AggregateCall

Key = tuple[str, bool, bool]
"""SQL, whether it ascends, and whether NULL comes first."""


def order_keys(measure: AggregateCall) -> Iterator[Key]:
    """The measure's sort keys, as template text that DuckDB orders as Spark does."""
    for number, key in enumerate(measure.order, len(measure.args) + 1):
        yield order_key(f"${number}", key.type), key.ascending, key.nulls_first


def order_terms(measure: AggregateCall) -> list[str]:
    """The measure's sort keys, as the terms of an ORDER BY."""
    return [order_label(*key) for key in order_keys(measure)]


def order_value(measure: AggregateCall) -> str:
    """SQL for a value that rises in the measure's order and is never NULL. Row numbers are packed into one integer."""
    keys = list(order_keys(measure))
    if all(key.ascending and key.type == t.LONG and not key.nullable for key in measure.order):
        if len(keys) == 1:
            return keys[0][0]
        if len(keys) == 2:
            return f"(CAST({keys[0][0]} AS HUGEINT) * {1 << 64} + (CAST({keys[1][0]} AS HUGEINT) + {1 << 63}))"
    return sort_key(keys)


def sort_key(keys: list[Key]) -> str:
    """SQL for a byte string that compares as `keys` do."""
    parts = (f"{sql}, '{order_label('', ascending, nulls_first).strip()}'" for sql, ascending, nulls_first in keys)
    return f"create_sort_key({', '.join(parts)})"
