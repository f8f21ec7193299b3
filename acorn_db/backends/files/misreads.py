"""The warning that a file was probably read with the wrong options. The result stays Spark's."""

from __future__ import annotations

import sys
import warnings

from acorn_db.datatypes import classes as t

FORMAT_OPTIONS = {t.DATE: "dateFormat", t.TIMESTAMP: "timestampFormat", t.TIMESTAMP_NTZ: "timestampNTZFormat"}
"""For each type of time, the option that gives its pattern."""


class MisreadWarning(UserWarning):
    """A file was read as Spark would read it, which is probably not what was meant."""


def warn(path: str, problem: str) -> None:
    """Issue a `MisreadWarning` about a file, attributed to the user's line that called the library."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("acorn_db."):
        level, frame = level + 1, frame.f_back
    warnings.warn(f"{path}: {problem}", MisreadWarning, stacklevel=level)


def shown(text: str) -> str:
    """Quote a piece of a file for a message, cut to 60 characters."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
