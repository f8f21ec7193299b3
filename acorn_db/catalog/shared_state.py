"""The part of the catalog that a session shares with the sessions that `newSession()` makes from it."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from acorn_db.catalog.entries import Entry, located

if TYPE_CHECKING:
    from acorn_db.catalog.metastore import Metastore


class SharedState:
    """The global temporary views and the metastore. `setting` returns the current value of a session setting."""

    def __init__(self, setting: Callable[[str], str | None]) -> None:
        self.global_views: dict[str, Entry] = {}
        self._setting = setting
        self._started_in = os.getcwd()
        self._metastore: Metastore | None = None
        self._lock = threading.Lock()

    @property
    def metastore(self) -> Metastore:
        """The metastore, opened on first use: a builder may add Hive support to a session that has started."""
        with self._lock:
            if self._metastore is None:
                from acorn_db.catalog.metastore import Metastore  # a job without tables never loads SQLite

                folder = self._setting("spark.sql.warehouse.dir") or "spark-warehouse"
                implementation = self._setting("spark.sql.catalogImplementation") or ""
                persistent = implementation.strip().lower() == "hive"
                self._metastore = Metastore(located(folder, Path(self._started_in)), persistent=persistent)
            return self._metastore
