"""Opens the back end that a session's settings name. Only that one is imported."""

from __future__ import annotations

from acorn_db.backends.protocol import Backend
from acorn_db.engine.settings import ENGINE, PROGRESS, REMOTE, Settings
from acorn_db.errors import unsupported
from acorn_db.udf_runtime.runner import UdfRunner


def open_backend(settings: Settings, udf_runner: UdfRunner) -> Backend:
    """Open the back end. Only DuckDB takes `udf_runner`, as Spark runs users' functions on its executors."""
    settings.running_on = settings.choice(ENGINE)
    if settings.running_on == "spark":
        from acorn_db.backends.spark.backend import Spark

        return Spark(settings)
    if settings.get(REMOTE):
        raise unsupported(
            "Spark Connect on DuckDB", f"Set {ENGINE} to spark, or leave out remote() to run in this process."
        )
    from acorn_db.backends.duckdb.backend import DuckDB

    return DuckDB(settings.memory, settings.threads, lambda: settings.enabled(PROGRESS), udf_runner)
