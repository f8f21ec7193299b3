"""The warning that a file was probably read with the wrong options. The result stays Spark's."""

from __future__ import annotations

import sys
import warnings

from acorn_db.datatypes import classes as t

FORMAT_OPTIONS = {t.DATE: "dateFormat", t.TIMESTAMP: "timestampFormat", t.TIMESTAMP_NTZ: "timestampNTZFormat"}


class MisreadWarning(UserWarning):
    """A file was read as Spark would read it, which is probably not what was meant."""


def warn(path: str, problem: str) -> None:
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("acorn_db."):
        level, frame = level + 1, frame.f_back
    warnings.warn(f"{path}: {problem}", MisreadWarning, stacklevel=level)


def shown(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
