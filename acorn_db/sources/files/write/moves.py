"""Replaces old files with new ones under a journal, so that a kill at any moment loses neither."""

from __future__ import annotations

import ctypes
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePath

from acorn_db.sources.files.scratch import JOURNAL

_VERSION = 2
"""The version of the journal's format. Version 1 has no swaps."""
_AT_FDCWD, _EXCHANGE = -100, 2


def exchange(one: Path, other: Path) -> bool:
    """Swap two paths atomically. Return False if the system or the file system cannot."""
    if os.name != "posix":
        return False
    library, paths = ctypes.CDLL(None), (os.fsencode(one), os.fsencode(other))
    if hasattr(library, "renameat2"):
        return not library.renameat2(_AT_FDCWD, paths[0], _AT_FDCWD, paths[1], _EXCHANGE)
    return hasattr(library, "renamex_np") and not library.renamex_np(*paths, _EXCHANGE)


@dataclass(frozen=True)
class Moves:
    """Several renames that are made as one. The journal stores these fields under these names.

    Paths are relative to the parent of a staging folder, whose subfolder `new` holds the new files.
    """

    departures: list[str]
    """Old files and folders, which move into the staging folder."""
    arrivals: list[str]
    """New files and folders, which move out of it."""
    swaps: dict[str, str] = field(default_factory=dict)
    """Folders that replace an old one. Each has the name of a file that only the new one holds, to tell them apart."""

    def make(self, stage: Path) -> None:
        """Make every move or none. Once the journal is written, another process can finish the job."""
        (stage / "draft").write_text(json.dumps({"version": _VERSION, **asdict(self)}))
        stage.chmod(0o711)  # readers of any user must see that there is a journal
        try:
            (stage / "draft").replace(stage / JOURNAL)
            self._forward(stage)
        except BaseException:
            self._back(stage)
            (stage / JOURNAL).unlink(missing_ok=True)
            raise
        (stage / JOURNAL).unlink()

    def _forward(self, stage: Path) -> None:
        """Make the moves that have not been made yet. It is safe to run again after a kill."""
        for number, name in enumerate(self.departures):
            if not os.path.lexists(backup := stage / f"old-{number}"):
                (stage.parent / name).replace(backup)
        for number, (name, marker) in enumerate(self.swaps.items()):
            new, place, backup = stage / "new" / name, stage.parent / name, stage / f"swapped-{number}"
            if (new / marker).exists() and not exchange(new, place):
                if os.path.lexists(place):
                    place.replace(backup)
                new.replace(place)
        for name in self.arrivals:
            if os.path.lexists(stage / "new" / name):
                (stage.parent / name).parent.mkdir(parents=True, exist_ok=True)
                (stage / "new" / name).replace(stage.parent / name)

    def _back(self, stage: Path) -> None:
        """Undo the moves that have been made."""
        for name in reversed(self.arrivals):
            if not os.path.lexists(stage / "new" / name):
                (stage.parent / name).replace(stage / "new" / name)
        for number, (name, marker) in enumerate(self.swaps.items()):
            new, place, backup = stage / "new" / name, stage.parent / name, stage / f"swapped-{number}"
            if os.path.lexists(backup):
                if not new.exists():
                    place.replace(new)
                backup.replace(place)
            elif not (new / marker).exists() and not exchange(new, place):
                raise OSError(f"{place} cannot be put back")
        for number, name in enumerate(self.departures):
            if os.path.lexists(backup := stage / f"old-{number}"):
                backup.replace(stage.parent / name)


def finish(stage: Path) -> None:
    """Make the remaining moves of a write that was killed. Raise `OSError` if its journal is not one of ours."""
    try:
        written = json.loads((stage / JOURNAL).read_text())
        moves = Moves(written["departures"], written["arrivals"], dict(written.get("swaps", {})))
        names = [PurePath(name) for name in (*moves.departures, *moves.arrivals, *moves.swaps, *moves.swaps.values())]
        is_known = written["version"] in (1, _VERSION)
        is_ours = is_known and not any(name.is_absolute() or ".." in name.parts for name in names)
    except (ValueError, KeyError, TypeError):
        is_ours = False
    if not is_ours:
        raise OSError(f"{stage / JOURNAL} is no journal of this release")
    moves._forward(stage)
    (stage / JOURNAL).unlink()
