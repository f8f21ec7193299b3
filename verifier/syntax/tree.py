"""The syntax tree of a SQL expression, which the parsers of both engines produce."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Sql:
    """A node of the tree.

    `kind` is DuckDB's name for such a node. `detail` is a function's name, a constant's text or the like.
    """

    kind: str
    detail: str
    children: tuple[Sql, ...]
