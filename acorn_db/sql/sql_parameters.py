"""Fills the `{name}` fields of `spark.sql(text, name=...)`."""

from __future__ import annotations

import dataclasses
import datetime as dt
import math
import string
from collections.abc import Mapping
from typing import Any

from acorn_db.analyzer.relation import Relation
from acorn_db.analyzer.scope import Context
from acorn_db.errors import PySparkValueError
from acorn_db.functions.column import Column
from acorn_db.ir import unresolved as s
from acorn_db.sql.dataframe import DataFrame


def formatted(text: str, fields: Mapping[str, Any], context: Context) -> tuple[str, Context]:
    """Return the text with its fields filled, and a context in which each frame among the fields is a view."""
    formatter = _Formatter()
    text = formatter.vformat(text, (), fields)
    views = {(name,): relation for relation, name in formatter.views.items()}

    def table(parts: tuple[str, ...]) -> Relation:
        return views[parts].aliased(*parts) if parts in views else context.table(parts)

    return text, dataclasses.replace(context, table=table)


class _Formatter(string.Formatter):
    """Formats values as SQL text, and gives each frame a view name."""

    def __init__(self) -> None:
        self.views: dict[Relation, str] = {}

    def format_field(self, value: Any, format_spec: str) -> str:
        match value:
            case DataFrame():
                return self._view(value._relation)
            case Column(_syntax=s.Bound(_, name, Relation() as origin)):
                return f"{self._view(origin)}.{_quoted(name)}"
            case Column(_syntax=s.Name(parts)):
                return ".".join(map(_quoted, parts))
            case Column():
                raise PySparkValueError("Only a plain column can fill a field.", "VALUE_NOT_PLAIN_COLUMN_REFERENCE")
            case str():
                return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
            case None:
                return "NULL"
            case float():
                return f"{value!r}D" if math.isfinite(value) else f"CAST('{value}' AS DOUBLE)"
            case dt.date():
                return f"{'TIMESTAMP' if isinstance(value, dt.datetime) else 'DATE'} '{value}'"
        return format(value, format_spec)

    def _view(self, relation: Relation) -> str:
        return self.views.setdefault(relation, f"_frame_{len(self.views)}")


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
