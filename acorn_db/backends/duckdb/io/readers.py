"""Finds the reader for a scan's source."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from acorn_db.backends.duckdb.io import dispatch
from acorn_db.errors import unsupported
from acorn_db.ir.plan import Scan
from acorn_db.sources.files.source import FileSource

if TYPE_CHECKING:
    from acorn_db.backends.duckdb.connection import Connection


class Reader(Protocol):
    """Reads one class of source."""

    def __call__(self, connection: Connection, scan: Scan, /, *, in_order: bool, numbered: bool) -> str:
        """Return a table or a subquery with the columns c0..cn, for the source as it is now.

        With `in_order`, the rows come in the source's own order. `numbered` adds a column that rises in that order.
        """


READERS: dict[type, Reader] = {FileSource: dispatch.scan_sql}


def scan_sql(connection: Connection, scan: Scan, *, in_order: bool, numbered: bool) -> str:
    """Return the SQL for a scan, from the reader of its source's class."""
    reader = READERS.get(type(scan.source))
    if reader is None:
        raise unsupported(f"reading {scan.source.summary()} on the DuckDB engine")
    return reader(connection, scan, in_order=in_order, numbered=numbered)
