"""Ties a scan to the read that made it, so that the read's files can be listed again."""

from __future__ import annotations

import uuid
from collections.abc import Sequence

from acorn_db.ir.node import Payload
from acorn_db.ir.plan import Plan, Scan, operators, replace_operators
from acorn_db.ir.walk import postorder
from acorn_db.sources.files.source import file_source_of, with_listing


class FileIndex:
    """The list of files of one read of some paths, or of one table. All the frames that are built on it share it.

    A frame holds a scan that is marked as belonging to the index. An action replaces that scan with the latest listing,
    which has no mark. So to the automatic cache, two reads of the same files are the same plan.
    """

    latest: Plan
    """The rows of the files that were listed last."""

    def __init__(self) -> None:
        self._token = uuid.uuid4().hex

    @property
    def roots(self) -> Sequence[str]:
        """The files and folders that are listed."""
        raise NotImplementedError

    @property
    def relation_key(self) -> str:
        """A key that is equal for the reads that Spark treats as one relation, whichever files each found."""
        return self._token

    def marked(self, scan: Scan) -> Scan:
        """Return a copy of `scan` that belongs to this index, and is a different node from any other read's."""
        source = file_source_of(scan)
        own = with_listing(scan, Payload(source.files, source.listing.key + self._token))
        own.memo[FileIndex] = self
        return own

    def latest_for(self, scan: Scan) -> Plan:
        """Return what an action reads in place of one of this index's scans."""
        return self.latest

    def is_within(self, path: str) -> bool:
        """Whether one of its roots is at or below a path."""
        return any(f"{root}/".startswith(f"{path.rstrip('/')}/") for root in self.roots)


def index_of(scan: Scan) -> FileIndex | None:
    """Return the index that a scan belongs to, if it has one."""
    return scan.memo.get(FileIndex)


def indexes_of(plan: Plan) -> set[FileIndex]:
    """Return the indexes of all the scans in `plan`."""
    return set(filter(None, map(index_of, plan.scans)))


def latest(scan: Scan) -> Plan:
    """Return what an action reads in place of a scan: its index's latest listing, or else the scan itself."""
    index = index_of(scan)
    return scan if index is None else index.latest_for(scan)


def with_latest_files(plan: Plan) -> Plan:
    """Return `plan` with the latest listing in place of each scan."""
    return replace_operators(plan, lambda step: latest(step) if isinstance(step, Scan) else None)


def by_relation(plan: Plan) -> Plan:
    """Return `plan` with each scan's `relation_key` in place of its files.

    This is the form in which a frame that the user has cached is recognised. It cannot be run.
    """

    def is_known(step: Plan) -> bool:
        return not step.scans or by_relation in step.memo

    def known(step: Plan) -> Plan:
        return step.memo[by_relation] if step.scans else step

    if not is_known(plan):
        for step in postorder([plan], lambda step: [child for child in step.children if not is_known(child)]):
            if isinstance(step, Scan) and (index := index_of(step)):
                step.memo[by_relation] = with_listing(step, Payload((), index.relation_key))
            else:
                step.memo[by_relation] = step.with_children(known)
    return known(plan)


def is_built_on(frame: Plan, part: Plan) -> bool:
    """Whether `frame` contains the plan `part`, whichever files each of them listed."""
    return by_relation(part) in operators(by_relation(frame))
