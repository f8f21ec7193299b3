"""SQL that rebuilds nested values part by part, since DuckDB's casts match the fields of structs by name."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from acorn_db.sqlgen.duckdb import quote_name

Change = Callable[[str], str]
"""Takes the SQL of a value, and returns the SQL of the changed value."""


def struct(value: str, fields: Mapping[str, str]) -> str:
    """Return SQL for a struct of `fields`, which is NULL where `value` is."""
    packed = ", ".join(f"{quote_name(name)} := {field}" for name, field in fields.items())
    return f"CASE WHEN {value} IS NOT NULL THEN struct_pack({packed}) END"


def field(value: str, position: int) -> str:
    """Return SQL for a struct's field, by its position from 0."""
    return f"struct_extract_at({value}, {position + 1})"


def elements(value: str, change: Change) -> str:
    """Return SQL for a list with `change` applied to each element."""
    return f"list_transform({value}, lambda item: {change('item')})"


def entries(value: str, change_key: Change, change_value: Change) -> str:
    """Return SQL for a map with its keys and values changed."""

    def entry(item: str) -> str:
        return f"struct_pack(k := {change_key(field(item, 0))}, v := {change_value(field(item, 1))})"

    return f"map_from_entries({elements(f'map_entries({value})', entry)})"
