"""The SQLite database that holds the catalog: a file in the warehouse folder, or the same tables in memory."""

from __future__ import annotations

import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from acorn_db.errors import SparkRuntimeException

FILE_NAME = "_catalog.sqlite"
VERSION = 1
APPLICATION_ID = int.from_bytes(b"AcDB")

_BUSY_TIMEOUT = 24 * 3600
"""Seconds to wait for another process's transaction. None of ours spans a query."""
_SCHEMA = (
    "CREATE TABLE databases (name TEXT PRIMARY KEY, description TEXT NOT NULL)",
    "CREATE TABLE entries (database TEXT, name TEXT, description TEXT NOT NULL, PRIMARY KEY (database, name))",
    "CREATE TABLE intents (database TEXT, name TEXT, description TEXT NOT NULL, PRIMARY KEY (database, name))",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)


class Store:
    """Runs transactions on the catalog's file, or in memory if `file` is None.

    The file is created by the first write, and is open only during a transaction.
    """

    def __init__(self, file: Path | None) -> None:
        self._file = file
        self._memory = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        self._memory_lock = threading.Lock()
        weakref.finalize(self, self._memory.close)
        _create_tables(self._memory)

    @contextmanager
    def transaction(self, *, writes: bool = False) -> Iterator[sqlite3.Connection]:
        """Yield a connection in a transaction, which commits unless the block raises."""
        if self._file and (writes or self._file.exists()):
            with _opened(self._file, writes) as connection:
                is_ready = _is_catalog(connection, self._file)
                if writes and not is_ready:
                    _create_tables(connection)
                if writes or is_ready:
                    yield connection
                    return
        # A persistent catalog gets here only to read before its file exists, so it sees empty tables.
        with self._memory_lock, self._memory:
            self._memory.execute("BEGIN")
            yield self._memory


@contextmanager
def _opened(file: Path, writes: bool) -> Iterator[sqlite3.Connection]:
    """Open `file` and begin a transaction. SQLite's errors are raised as errors that name the file."""
    if writes:
        file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(file, timeout=_BUSY_TIMEOUT, isolation_level=None)) as connection, connection:
            # SQLite does not wait for a write lock that is asked for in mid-transaction.
            connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield connection
    except sqlite3.Error as error:
        raise SparkRuntimeException(
            f"The catalog {file} cannot be used: {error}. Check its permissions and its disk, or restore it."
        ) from None


def _is_catalog(connection: sqlite3.Connection, file: Path) -> bool:
    """Whether the file has the catalog's tables. Raises if it is another program's, or of another version.

    It is False for an empty file, which a process leaves if it is killed while it creates one.
    """
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if (application, version, tables) == (0, 0, 0):
        return False
    if application != APPLICATION_ID:
        raise SparkRuntimeException(f"{file} is no catalog of Acorn DB. Move it, or use another warehouse folder.")
    if version != VERSION:
        raise SparkRuntimeException(
            f"The catalog {file} has the format version {version}, and this release reads version {VERSION}. "
            "Upgrade Acorn DB, or use another warehouse folder."
        )
    return True


def _create_tables(connection: sqlite3.Connection) -> None:
    for statement in _SCHEMA:
        connection.execute(statement)
