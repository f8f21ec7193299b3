"""DuckDB's profile of one statement."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from acorn_db.backends.backend import OperatorUsage
from acorn_db.ir.walk import postorder

MAX_PROFILED_CTES = 200
"""A profile is indented JSON, whose size grows with the square of the plan's depth."""


@dataclass(eq=False)
class Operator:
    kind: str
    rows: int
    seconds: float
    details: Mapping[str, Any]
    children: list[Operator]

    @property
    def subtree(self) -> list[Operator]:
        return list(postorder([self], lambda operator: operator.children))

    @property
    def filters(self) -> bool:
        return self.kind == "FILTER" or "Filters" in self.details

    def names(self, column: str) -> bool:
        projected = self.details.get("Projections", ())
        return self.kind == "PROJECTION" and column in ([projected] if isinstance(projected, str) else projected)


def parsed(profile: str) -> Operator | None:
    def operator(fields: dict[str, Any]) -> Any:
        if "intermediate_rows" not in fields:
            return fields
        rows, details = fields["intermediate_rows"], fields["extra_info"]
        return Operator(fields["type"], rows, fields["timing"], details, fields.get("children", []))

    try:
        return next(iter(json.loads(profile, object_hook=operator).get("operator", ())), None)
    except (RecursionError, ValueError):
        return None


def usage_of(root: Operator, statement: int) -> Iterator[OperatorUsage]:
    """Each operator before its inputs. The details are left out: they hold the query's constants."""
    pending = [(root, 0)]
    while pending:
        operator, depth = pending.pop()
        yield OperatorUsage(statement, depth, operator.kind.lower(), operator.rows, operator.seconds)
        pending += [(child, depth + 1) for child in reversed(operator.children)]
