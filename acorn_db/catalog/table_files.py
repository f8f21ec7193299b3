"""A frame over a table sees later writes to it, unlike one over a path, whose files are listed once."""

from __future__ import annotations

from pathlib import Path

from acorn_db.ir.plan import Plan, Scan
from acorn_db.sources.files.file_index import FileIndex, indexes_of


class Listing(FileIndex):
    """The files of one table."""

    latest: Scan
    _folder: Path

    @property
    def roots(self) -> list[str]:
        return [str(self._folder)]

    def update(self, listed: Scan, folder: Path) -> Scan:
        self.latest, self._folder = listed, folder
        return self.marked(listed)

    def latest_for(self, scan: Scan) -> Plan:
        """A frame from before the table's columns changed stays with its own files."""
        has_same_columns = (self.latest.schema, self.latest.partitions) == (scan.schema, scan.partitions)
        return self.latest if has_same_columns else scan

    def is_read_by(self, plan: Plan) -> bool:
        return self in indexes_of(plan)
