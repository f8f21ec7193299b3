"""Builds a map from a JSON object that may repeat a key. Spark keeps every entry, which a DuckDB map cannot."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import Any

from acorn_db.errors import unsupported

MARK = "\ufdd0"
"""Separates a repeated key from its position. Unicode reserves this code point for a program's own use."""


class Repeats(enum.Enum):
    """What to do with a repeated key: raise, make it unique with `MARK`, or keep its last value."""

    REFUSED = "refused"
    MARKED = "marked"
    LAST_WINS = "last wins"


def map_of(entries: Sequence[tuple[str, Any]], repeats: Repeats) -> dict[str, Any]:
    """Return the entries of an object as a dict, with repeated keys handled as `repeats` says."""
    mapping = dict(entries)
    if repeats is Repeats.MARKED and MARK in "".join(mapping):
        raise unsupported("U+FDD0 in the key of a map from JSON", "Replace it in the text first.")
    if len(mapping) == len(entries) or repeats is Repeats.LAST_WINS:
        return mapping
    if repeats is Repeats.REFUSED:
        raise unsupported(
            "keeping a map from a JSON object that repeats a key",
            "Parse the text with from_json(), and pass that straight to map_entries(), explode() or a look-up.",
        )
    mapping = {}
    for position, (key, value) in enumerate(entries):
        mapping[f"{key}{MARK}{position}" if key in mapping else key] = value
    return mapping
