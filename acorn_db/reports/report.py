"""Writes a report to a file, in the format that its name asks for."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path

from acorn_db.engine.engine import Engine
from acorn_db.errors import IllegalArgumentException
from acorn_db.reports.data import contents


def destination(path: str | os.PathLike[str]) -> Path:
    """Check that a report can be written to `path`, and return it as an absolute path.

    A later change of the working folder then does not move the report.
    """
    file = Path(path).absolute()
    if file.suffix.lower() not in (".html", ".json"):
        raise IllegalArgumentException(f"Cannot tell the format of the report {path}. End its name in .html or .json.")
    if not file.parent.is_dir():
        raise IllegalArgumentException(f"There is no folder {file.parent} for the report. Create it first.")
    if file.is_dir():
        raise IllegalArgumentException(f"{path} is a folder. Name a file for the report.")
    if not os.access(file if file.exists() else file.parent, os.W_OK):
        raise IllegalArgumentException(f"The report {path} may not be written. Choose another place.")
    return file


def write_report(engines: Sequence[Engine], file: Path, title: str | None = None) -> None:
    """Write the report for `engines` to `file`, as JSON or HTML according to its suffix."""
    report = contents(engines)
    if file.suffix.lower() == ".json":
        text = json.dumps(report, indent=2) + "\n"
    else:
        from acorn_db.reports.html import page

        text = page("page.html", report, title=title)
    # A Python string, or a file's name, may hold a lone surrogate.
    file.write_text(text, encoding="utf-8", errors="backslashreplace")
