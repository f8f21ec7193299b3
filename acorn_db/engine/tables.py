"""A frame over a table sees later writes to it, unlike one over a path, whose files are listed once."""

from __future__ import annotations

import uuid

from acorn_db.ir.node import Payload
from acorn_db.ir.plan import Plan, Scan
from acorn_db.ir.walk import postorder


class Listing:
    """The files of one table. Each list is a scan of its own, so the cache never takes an old one for the latest."""

    latest: Scan

    def __init__(self) -> None:
        self._token = uuid.uuid4().hex

    def update(self, listed: Scan) -> Scan:
        # The token keeps it apart from a read of the same files by their path.
        self.latest = listed.but(files=Payload(listed.files.value, listed.files.key + self._token))
        self.latest.memo[Listing] = self
        return self.latest

    def is_read_by(self, plan: Plan) -> bool:
        return any(scan.memo.get(Listing) is self for scan in plan.scans)


def up_to_date(plan: Plan) -> Plan:
    """`plan` over the files that its tables have now."""
    changed: dict[Plan, Plan] = {scan: latest for scan in plan.scans if (latest := _latest(scan)) is not scan}
    outdated = frozenset(changed)
    if not outdated:
        return plan
    for step in postorder([plan], lambda step: () if step.scans.isdisjoint(outdated) else step.children):
        if step not in outdated and not step.scans.isdisjoint(outdated):
            changed[step] = step.with_children(lambda child: changed.get(child, child))
    return changed[plan]


def _latest(scan: Scan) -> Scan:
    listing: Listing | None = scan.memo.get(Listing)
    if listing is None or (listing.latest.schema, listing.latest.partitions) != (scan.schema, scan.partitions):
        return scan
    return listing.latest
