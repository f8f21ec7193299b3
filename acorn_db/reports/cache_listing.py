"""What `acorn-db cache ls` prints."""

from __future__ import annotations

import datetime as dt
import textwrap
from contextlib import suppress

from acorn_db.cache.store.directory import Damaged, Folder, OnDisk
from acorn_db.reports.html import count, duration, size


def listing(folder: Folder) -> str:
    """Return a description of each entry in the cache folder, followed by the totals."""
    texts, total = [], 0
    for entry in folder:
        # Another process may remove it meanwhile.
        with suppress(OSError):
            used = dt.datetime.fromtimestamp(entry.last_used)
            texts.append(f"{entry.path.name}  {size(entry.bytes)}, used {used:%Y-%m-%d %H:%M}, {_contents(entry)}")
            total += entry.bytes
    return "\n".join([*texts, f"{count(len(texts), 'entry', 'entries')}, {size(total)}."])


def _contents(entry: OnDisk) -> str:
    """Describe an entry's rows, input files and plan, or say why it cannot be read."""
    try:
        found = entry.description()
        if found is None:
            return "made by another release"
        heading = f"{count(found.rows, 'row', 'rows')} from {count(len(found.files), 'file', 'files')}"
        plan = "".join(c if c.isprintable() or c == "\n" else "?" for c in found.summary)
        return f"{heading} in {duration(found.seconds)}\n{textwrap.indent(plan, '    ')}"
    except (Damaged, TypeError, ValueError) as damage:
        return f"damaged: {damage}"
