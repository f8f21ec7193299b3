"""Stores databases, tables and permanent views, for `newSession()` and, with Hive support, for other processes.

A statement that changes a name holds that name's lock throughout. It analyses its query before it takes the lock, so
two statements cannot deadlock. Readers wait only while an intent is stored, which is while files are being renamed.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from acorn_db.catalog import locks, store
from acorn_db.catalog.encoding import Encoding
from acorn_db.catalog.entries import DEFAULT, Database, Entry, Key, Table
from acorn_db.catalog.intents import Intent
from acorn_db.errors import AnalysisException

if TYPE_CHECKING:
    from sqlite3 import Connection

_OF_KEY = "WHERE database = ? AND name = ?"


class Metastore:
    """The catalog of one warehouse folder. It is kept in a file there if `persistent`, and otherwise in memory."""

    def __init__(self, warehouse: Path, *, persistent: bool) -> None:
        self.persistent = persistent
        self.listing_lock = threading.RLock()
        """Held while a listing of a table's files is checked to be the latest and is then published to frames."""
        self._default = Database(warehouse, "default database")
        self._store = store.Store(warehouse / store.FILE_NAME if persistent else None)
        self._locks = locks.Locks(warehouse / locks.FOLDER_NAME if persistent else None)
        self._encoding = Encoding(warehouse)

    # Databases

    def databases(self) -> dict[str, Database]:
        """All the databases, by name."""
        with self._store.transaction() as sql:
            return self._databases(sql)

    def database(self, name: str) -> Database:
        """The database called `name`. Raises if there is none."""
        with self._store.transaction() as sql:
            return self._database(sql, name)

    def add_database(self, name: str, database: Database) -> bool:
        """Add a database. Returns False if one of that name exists."""
        if name == DEFAULT:
            return False
        with self._store.transaction(writes=True) as sql:
            row = (name, self._encoding.encode_database(database))
            return sql.execute("INSERT OR IGNORE INTO databases VALUES (?, ?)", row).rowcount == 1

    def remove_database(self, name: str) -> bool:
        """Remove a database. Returns False, and keeps it, if it is not empty."""
        with self._store.transaction(writes=True) as sql:
            if _names_in(sql, name):
                return False
            sql.execute("DELETE FROM databases WHERE name = ?", (name,))
            return True

    def _databases(self, sql: Connection) -> dict[str, Database]:
        rows = sql.execute("SELECT name, description FROM databases")
        return {DEFAULT: self._default} | {name: self._encoding.decode_database(text) for name, text in rows}

    def _database(self, sql: Connection, name: str) -> Database:
        databases = self._databases(sql)
        if name not in databases:
            raise AnalysisException(
                f"There is no database `{name}`. The databases are: {', '.join(databases)}.", "SCHEMA_NOT_FOUND"
            )
        return databases[name]

    # Tables and views

    def entry(self, key: Key) -> Entry | None:
        """The table or view called `key`, or None.

        It waits for a change that is under way, and recovers from one whose process has died.
        """
        while True:
            entry, intent = self._descriptions(key)
            if intent is None:
                return None if entry is None else self._encoding.decode_entry(entry)
            with self._locks.acquired(".".join(key), wait=False) as is_acquired:
                if is_acquired:
                    self._recover(key)
                else:
                    time.sleep(locks.POLL_SECONDS)

    def entries(self, database: str) -> dict[str, Entry]:
        """The tables and views of a database, by name."""
        with self._store.transaction() as sql:
            names = _names_in(sql, database)
        return {name: entry for name in names if (entry := self.entry(Key(database, name)))}

    @contextmanager
    def locked(self, *keys: Key) -> Iterator[None]:
        """Lock these names during the block, so that no other thread or process can change them."""
        with ExitStack() as releases:
            for key in sorted(set(keys)):
                releases.enter_context(self._locks.acquired(".".join(key)))
                self._recover(key)
            yield

    def put(self, entries: Mapping[Key, Entry | None]) -> None:
        """Bind each name to its entry, or unbind it, in one transaction. The names must be locked."""
        with self._store.transaction(writes=True) as sql:
            for key, entry in entries.items():
                sql.execute(f"DELETE FROM intents {_OF_KEY}", key)
                sql.execute(f"DELETE FROM entries {_OF_KEY}", key)
                if entry:
                    self._database(sql, key.database)
                    sql.execute("INSERT INTO entries VALUES (?, ?, ?)", (*key, self._encoding.encode_entry(entry)))

    def forget(self, table: Table) -> None:
        """Release what this process keeps in memory for a dropped table."""
        self._encoding.forget(table)

    @contextmanager
    def changing(self, intents: Mapping[Key, Intent]) -> Iterator[None]:
        """Store `intents`, let the block change the files, and then carry the intents out.

        If the block raises, each intent's sign decides whether it is finished or cancelled. The names must be locked.
        """
        with self._store.transaction(writes=True) as sql:
            for key, intent in intents.items():
                self._database(sql, key.database)
                sql.execute("INSERT INTO intents VALUES (?, ?, ?)", (*key, self._encoding.encode_intent(intent)))
        try:
            yield
        except BaseException:
            for key, intent in intents.items():
                if intent.sign:
                    self._recover(key)
                else:
                    self._cancel(key)
            raise
        self._carry_out(intents)

    def change(self, key: Key, intent: Intent) -> None:
        """Carry out an intent that changes no files except by its removal. The name must be locked."""
        with self.changing({key: intent}):
            pass

    def _recover(self, key: Key) -> None:
        """Finish or cancel an interrupted change to a locked name, if there is one."""
        _, description = self._descriptions(key)
        if description is None:
            return
        intent = self._encoding.decode_intent(description)
        if intent.sign is None or intent.sign.is_met():
            self._carry_out({key: intent})
        else:
            self._cancel(key)

    def _carry_out(self, intents: Mapping[Key, Intent]) -> None:
        """Apply the intents' removals, and bind their names to their tables."""
        with ExitStack() as removals:
            for key, intent in intents.items():
                try:
                    if intent.removal:
                        removals.enter_context(intent.removal.applied())
                except OSError:
                    self._cancel(key)  # otherwise files that cannot be removed would block the name for ever
                    raise
            self.put({key: intent.table for key, intent in intents.items()})

    def _cancel(self, key: Key) -> None:
        with self._store.transaction(writes=True) as sql:
            sql.execute(f"DELETE FROM intents {_OF_KEY}", key)

    def _descriptions(self, key: Key) -> tuple[str | None, str | None]:
        """The stored JSON of the name's entry and of its intent."""
        query = f"SELECT (SELECT description FROM entries {_OF_KEY}), (SELECT description FROM intents {_OF_KEY})"
        with self._store.transaction() as sql:
            entry, intent = sql.execute(query, (*key, *key)).fetchone()
        return entry, intent


def _names_in(sql: Connection, database: str) -> list[str]:
    """The names in a database that have an entry or an intent."""
    query = "SELECT name FROM entries WHERE database = ? UNION SELECT name FROM intents WHERE database = ?"
    return [name for (name,) in sql.execute(query, (database, database))]
