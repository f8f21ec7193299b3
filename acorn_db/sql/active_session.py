"""Tracks the running sessions, to decide which one `getOrCreate()` returns."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from acorn_db.sql.session import SparkSession

lock = threading.RLock()
started: list[SparkSession] = []


def session() -> SparkSession | None:
    """The latest session that has not been stopped."""
    return next(reversed(started), None)
