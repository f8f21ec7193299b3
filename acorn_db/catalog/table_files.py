"""Tracks the latest files of a table.

A frame over a table sees later writes to it. A frame over a path does not, as its files are listed once.
"""

from __future__ import annotations

from pathlib import Path

from acorn_db.ir.plan import Plan, Scan
from acorn_db.sources.files.file_index import FileIndex, indexes_of


class Listing(FileIndex):
    """The latest listing of one table's files, shared by all the frames that read the table."""

    latest: Scan
    _folder: Path

    @property
    def roots(self) -> list[str]:
        """The table's folder."""
        return [str(self._folder)]

    def update(self, listed: Scan, folder: Path) -> Scan:
        """Publish a new listing. Returns its scan, marked as reading this table."""
        self.latest, self._folder = listed, folder
        return self.marked(listed)

    def latest_for(self, scan: Scan) -> Plan:
        """The scan that replaces `scan`. A frame made before the table's columns changed keeps its own files."""
        has_same_columns = (self.latest.schema, self.latest.partitions) == (scan.schema, scan.partitions)
        return self.latest if has_same_columns else scan

    def is_read_by(self, plan: Plan) -> bool:
        """Whether `plan` reads this table."""
        return self in indexes_of(plan)
