"""Parses table names, and names the functions that the parser shares with the analyzer. It does not load sqlglot."""

from __future__ import annotations

import re

from acorn_db.errors import ParseException

ROW = "row value"
"""The function that `(a, b)` calls. The space in its name keeps users from calling it directly."""
CAST_FUNCTIONS = (
    *("boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "decimal"),
    *("date", "timestamp", "binary", "string"),
)
"""The types whose names also work as functions: `int(x)` is `CAST(x AS INT)`."""

_PART = r"(?:`(?:[^`]|``)+`|\w+)"


def parse_name(text: str) -> tuple[str, ...]:
    """Split the dotted name of a table or a database into its parts, and remove their backticks."""
    if not re.fullmatch(rf"\s*{_PART}(\s*\.\s*{_PART})*\s*", text):
        raise ParseException(f"{text!r} is no name. Put backticks around a part with odd signs.", "PARSE_SYNTAX_ERROR")
    return tuple(part[1:-1].replace("``", "`") if part[0] == "`" else part for part in re.findall(_PART, text))
