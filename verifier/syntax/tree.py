"""An SQL expression, as the parser of either engine's text gives it."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Sql:
    """`kind` is DuckDB's name for such a node, and `detail` a function's name, a constant's text or the like."""

    kind: str
    detail: str
    children: tuple[Sql, ...]
