"""`SparkFiles`: copies of the files that a program ships to its workers."""

from __future__ import annotations

import filecmp
import functools
import importlib
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

from acorn_db.errors import IllegalArgumentException, unsupported
from acorn_db.sources.files.listing import local_path

_ARCHIVES = (".zip", ".egg", ".jar")


@functools.cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    """Return the process's temporary folder for added files, creating it on the first call."""
    return tempfile.TemporaryDirectory(prefix="acorn-db-files-")


class SparkFiles:
    """Finds what `addFile` and `addPyFile` have copied."""

    @classmethod
    def get(cls, filename: str) -> str:
        return str(Path(cls.getRootDirectory(), filename))

    @classmethod
    def getRootDirectory(cls) -> str:
        return _folder().name


def add_file(path: str, added: set[Path], *, recursive: bool) -> Path:
    """Copy a file or a folder to the `SparkFiles` folder, and return the copy's path.

    `added` holds the paths that the context has added so far. As in Spark, the first file of a name is kept.
    """
    if "://" in path and not path.lower().startswith("file:"):
        raise unsupported(f"adding a file from {path.partition(':')[0]}://", "Download it first.")
    source = Path(local_path(path))
    copy = Path(SparkFiles.get(source.name))
    if source in added:
        warnings.warn(f"{path} was added already, and is not copied again.", stacklevel=3)
    elif source.is_file() and source.name in {other.name for other in added}:
        if not filecmp.cmp(source, copy, shallow=False):
            raise IllegalArgumentException(f"Another file called {source.name} was added already. Rename {path}.")
    elif not source.is_dir():
        shutil.copy(source, copy)
    elif recursive:
        shutil.copytree(source, copy, dirs_exist_ok=True)
    else:
        raise IllegalArgumentException(f"{path} is a folder. Add it with recursive=True.")
    added.add(source)
    return copy


def add_python_file(path: str, added: set[Path]) -> None:
    """Add a module or an archive of modules, and put it on `sys.path`."""
    copy = add_file(path, added, recursive=False)
    path_entry = str(copy if copy.suffix.lower() in _ARCHIVES else copy.parent)
    if path_entry not in sys.path:
        sys.path.insert(1, path_entry)
    importlib.invalidate_caches()
