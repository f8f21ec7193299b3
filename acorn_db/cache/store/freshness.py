"""Checks whether the sources under an entry are still as they were when it was computed."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping

from acorn_db.ir.plan import Scan
from acorn_db.sources.source import Part, Version, source_of

_LONGEST_WAIT_NS = 12_000_000
"""Enough for one tick of a file system's clock, unless that counts whole seconds."""

Versions = Mapping[Part, Version | None]
"""The version of each part of some sources. It is None for a part that has gone, or that has no version."""


def parts_of(scans: Iterable[Scan]) -> list[Part]:
    """Return the parts of the sources of `scans`."""
    return [part for scan in scans for part in source_of(scan).parts]


class CurrentVersions:
    """The versions of sources as one query finds them. Each part is asked once."""

    def __init__(self) -> None:
        self._seen: dict[Part, Version | None] = {}

    def of(self, scans: Iterable[Scan]) -> Versions:
        """Return the versions of everything that `scans` read."""
        return {part: self._version(part) for part in parts_of(scans)}

    def changed_since(self, versions: Versions) -> Part | None:
        """Return the first part that no longer has its version in `versions`, if there is one."""
        return next((part for part, version in versions.items() if self._version(part) != version), None)

    def _version(self, part: Part) -> Version | None:
        if part not in self._seen:
            self._seen[part] = part.version()
        return self._seen[part]


def settle(versions: Versions, *, wait: bool) -> bool:
    """Whether any write from now on will change these versions. With `wait`, sleep one short tick to make it so."""
    if None in versions.values():
        return False
    left = max((version.unsettled_ns for version in versions.values() if version is not None), default=0)
    if wait and 0 < left <= _LONGEST_WAIT_NS:
        time.sleep(left / 1e9)
        return True
    return left == 0


def still_hold(versions: Versions) -> bool:
    """Ask each part for its version again, and return whether none has changed."""
    return all(part.version() == version for part, version in versions.items())
