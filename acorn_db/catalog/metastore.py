"""The databases, tables and views that `newSession()` shares, and with Hive support other processes too.

A statement that changes a name holds that name's lock throughout, and analyses its query before it takes it, so no two
statements wait for each other. Readers wait only while an intent is recorded, which is while files are being renamed.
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
    def __init__(self, warehouse: Path, *, lasting: bool) -> None:
        self.lasting = lasting
        self.listing_lock = threading.RLock()
        """Held from the check that a list of a table's files is the latest until frames have been given it."""
        self._default = Database(warehouse, "default database")
        self._store = store.Store(warehouse / store.FILE_NAME if lasting else None)
        self._locks = locks.Locks(warehouse / locks.FOLDER_NAME if lasting else None)
        self._encoding = Encoding(warehouse)

    # Databases

    def databases(self) -> dict[str, Database]:
        with self._store.transaction() as sql:
            return self._databases(sql)

    def database(self, name: str) -> Database:
        with self._store.transaction() as sql:
            return self._database(sql, name)

    def add_database(self, name: str, database: Database) -> bool:
        """False if there is one of that name."""
        if name == DEFAULT:
            return False
        with self._store.transaction(writes=True) as sql:
            row = (name, self._encoding.of_database(database))
            return sql.execute("INSERT OR IGNORE INTO databases VALUES (?, ?)", row).rowcount == 1

    def remove_database(self, name: str) -> bool:
        """False if it is not empty."""
        with self._store.transaction(writes=True) as sql:
            if _names_in(sql, name):
                return False
            sql.execute("DELETE FROM databases WHERE name = ?", (name,))
            return True

    def _databases(self, sql: Connection) -> dict[str, Database]:
        rows = sql.execute("SELECT name, description FROM databases")
        return {DEFAULT: self._default} | {name: self._encoding.database(text) for name, text in rows}

    def _database(self, sql: Connection, name: str) -> Database:
        databases = self._databases(sql)
        if name not in databases:
            raise AnalysisException(
                f"There is no database `{name}`. The databases are: {', '.join(databases)}.", "SCHEMA_NOT_FOUND"
            )
        return databases[name]

    # Tables and views

    def entry(self, key: Key) -> Entry | None:
        """What the name leads to. A change that is under way is waited for, and one whose process died is settled."""
        while True:
            entry, intent = self._descriptions(key)
            if intent is None:
                return None if entry is None else self._encoding.entry(entry)
            with self._locks.held(".".join(key), wait=False) as is_held:
                if is_held:
                    self._settle(key)
                else:
                    time.sleep(locks.POLL_SECONDS)

    def entries(self, database: str) -> dict[str, Entry]:
        with self._store.transaction() as sql:
            names = _names_in(sql, database)
        return {name: entry for name in names if (entry := self.entry(Key(database, name)))}

    @contextmanager
    def holding(self, *keys: Key) -> Iterator[None]:
        """Keep all others from changing these names."""
        with ExitStack() as held:
            for key in sorted(set(keys)):
                held.enter_context(self._locks.held(".".join(key)))
                self._settle(key)
            yield

    def put(self, entries: Mapping[Key, Entry | None]) -> None:
        """Make held names lead to these entries, or to nothing, all at once."""
        with self._store.transaction(writes=True) as sql:
            for key, entry in entries.items():
                sql.execute(f"DELETE FROM intents {_OF_KEY}", key)
                sql.execute(f"DELETE FROM entries {_OF_KEY}", key)
                if entry:
                    self._database(sql, key.database)
                    sql.execute("INSERT INTO entries VALUES (?, ?, ?)", (*key, self._encoding.of_entry(entry)))

    def forget(self, table: Table) -> None:
        """Let go of what this process holds for a dropped table."""
        self._encoding.forget(table)

    @contextmanager
    def changing(self, intents: Mapping[Key, Intent]) -> Iterator[None]:
        """Around the step on disk that the intents' signs tell of. Their names must be held."""
        with self._store.transaction(writes=True) as sql:
            for key, intent in intents.items():
                self._database(sql, key.database)
                sql.execute("INSERT INTO intents VALUES (?, ?, ?)", (*key, self._encoding.of_intent(intent)))
        try:
            yield
        except BaseException:
            for key, intent in intents.items():
                if intent.sign:
                    self._settle(key)
                else:
                    self._cancel(key)
            raise
        self._carry_out(intents)

    def change(self, key: Key, intent: Intent) -> None:
        """Make a change to a held name that does nothing on disk but its removal."""
        with self.changing({key: intent}):
            pass

    def _settle(self, key: Key) -> None:
        """Finish or cancel the change to a held name that was cut short, if there is one."""
        _, description = self._descriptions(key)
        if description is None:
            return
        intent = self._encoding.intent(description)
        if intent.sign is None or intent.sign.shows():
            self._carry_out({key: intent})
        else:
            self._cancel(key)

    def _carry_out(self, intents: Mapping[Key, Intent]) -> None:
        with ExitStack() as removals:
            for key, intent in intents.items():
                try:
                    if intent.removal:
                        removals.enter_context(intent.removal.made())
                except OSError:
                    self._cancel(key)  # or files that we may not remove would block the name for ever
                    raise
            self.put({key: intent.table for key, intent in intents.items()})

    def _cancel(self, key: Key) -> None:
        with self._store.transaction(writes=True) as sql:
            sql.execute(f"DELETE FROM intents {_OF_KEY}", key)

    def _descriptions(self, key: Key) -> tuple[str | None, str | None]:
        """Those of the name's entry and of its intent."""
        query = f"SELECT (SELECT description FROM entries {_OF_KEY}), (SELECT description FROM intents {_OF_KEY})"
        with self._store.transaction() as sql:
            entry, intent = sql.execute(query, (*key, *key)).fetchone()
        return entry, intent


def _names_in(sql: Connection, database: str) -> list[str]:
    query = "SELECT name FROM entries WHERE database = ? UNION SELECT name FROM intents WHERE database = ?"
    return [name for (name,) in sql.execute(query, (database, database))]
