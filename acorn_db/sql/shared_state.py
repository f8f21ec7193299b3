"""What a session shares with those that `newSession()` makes from it."""

from __future__ import annotations

import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from acorn_db.catalog.entries import Entry, located
from acorn_db.engine.settings import Settings

if TYPE_CHECKING:
    from acorn_db.catalog.metastore import Metastore


class SharedState:
    def __init__(self, settings: Settings) -> None:
        self.global_views: dict[str, Entry] = {}
        self._settings = settings
        self._started_in = os.getcwd()
        self._metastore: Metastore | None = None
        self._lock = threading.Lock()

    @property
    def metastore(self) -> Metastore:
        """Made at its first use, since a builder may add Hive support to the session that a SparkContext started."""
        with self._lock:
            if self._metastore is None:
                from acorn_db.catalog.metastore import Metastore  # a job without tables never loads SQLite

                folder = self._settings.get("spark.sql.warehouse.dir") or "spark-warehouse"
                lasting = self._settings.choice("spark.sql.catalogImplementation") == "hive"
                self._metastore = Metastore(located(folder, Path(self._started_in)), lasting=lasting)
            return self._metastore
