"""The one way for tests and benchmarks to open DuckDB. It needs nothing else, so any environment can import it."""

import duckdb


def connect(**settings):
    """A database in memory that never downloads an extension, and draws no progress bar."""
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    connection = duckdb.connect(config=settings | offline)  # noqa: TID251
    connection.execute("SET enable_progress_bar = false")
    return connection
