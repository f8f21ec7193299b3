"""`SparkFiles`: copies of the files that a program ships to its workers."""

from __future__ import annotations

import functools
import importlib
import shutil
import sys
import tempfile
from pathlib import Path

from acorn_db.backends.files.listing import local_path
from acorn_db.errors import IllegalArgumentException, unsupported

_ARCHIVES = (".zip", ".egg", ".jar")


@functools.cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="acorn-db-files-")


class SparkFiles:
    """Finds what `addFile` and `addPyFile` have copied."""

    @classmethod
    def get(cls, filename: str) -> str:
        return str(Path(cls.getRootDirectory(), filename))

    @classmethod
    def getRootDirectory(cls) -> str:
        return _folder().name


def add_file(path: str, *, recursive: bool) -> Path:
    if "://" in path and not path.lower().startswith("file:"):
        raise unsupported(f"adding a file from {path.partition(':')[0]}://", "Download it first.")
    source = Path(local_path(path))
    copy = Path(SparkFiles.get(source.name))
    if not source.is_dir():
        shutil.copy(source, copy)
    elif recursive:
        shutil.copytree(source, copy, dirs_exist_ok=True)
    else:
        raise IllegalArgumentException(f"{path} is a folder. Add it with recursive=True.")
    return copy


def add_python_file(path: str) -> None:
    copy = add_file(path, recursive=False)
    home = str(copy if copy.suffix.lower() in _ARCHIVES else copy.parent)
    if home not in sys.path:
        sys.path.insert(1, home)
    importlib.invalidate_caches()
