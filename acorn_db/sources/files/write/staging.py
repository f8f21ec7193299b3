"""Stages a write: files go to a hidden folder, the stage, and are committed only once all of them are complete."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from acorn_db.errors import IllegalArgumentException, QueryExecutionException
from acorn_db.sources.files import s3
from acorn_db.sources.files.listing import locate
from acorn_db.sources.files.locks import FolderLocks
from acorn_db.sources.files.options import SUCCESS_MARK, Options
from acorn_db.sources.files.scratch import Scratch
from acorn_db.sources.files.write import local_commit, s3_commit
from acorn_db.sources.files.write.target import Mode, Target


def is_wanted(target: Target) -> bool:
    """Whether the mode lets the write go ahead. The commit asks again, as another write may come first."""
    path, store = locate(target.path, Options(target.options))
    if store:
        return not store.exists(path) or target.mode.allows_existing(path, is_folder=store.is_folder(path))
    with FolderLocks() as locks:
        locks.approach(path)
        return local_commit.is_allowed(Path(path), target.mode)


def staged(target: Target) -> AbstractContextManager[tuple[Path, Path]]:
    """Return a context that gives two folders: one for the files to write, and one for temporary files.

    The files in the first are committed to the target if the block ends without an error.
    """
    path, store = locate(target.path, Options(target.options))
    dynamic = _replaces_only_partitions(target)
    return _for_store(target, path, store, dynamic) if store else _for_disk(target, Path(path), dynamic)


@contextmanager
def _for_store(target: Target, url: str, store: s3.Store, dynamic: bool) -> Iterator[tuple[Path, Path]]:
    with Scratch() as stage:
        new, scratch = _make_folder(stage.path / "new"), _make_folder(stage.path / "scratch")
        yield new, scratch
        files = _files_to_commit(new, target, dynamic)
        replaced = {f"{url}/{file.parent.as_posix()}" for file in files} if dynamic else {url}
        if is_wanted(target):
            s3_commit.commit(store, url, new, files, sorted(replaced) if target.mode is Mode.OVERWRITE else [])


@contextmanager
def _for_disk(target: Target, path: Path, dynamic: bool) -> Iterator[tuple[Path, Path]]:
    write = local_commit.DiskWrite(path, target.mode, dynamic)
    with write.new_stage() as stage:
        try:
            new = _make_folder(stage.path / "files")
            yield new, _make_folder(stage.path / "scratch")
            write.commit(new, _files_to_commit(new, target, dynamic))
        except Exception as error:
            if os.path.exists(stage.path / "claimed"):
                raise
            raise QueryExecutionException(
                f"{stage.path.parent} was replaced or deleted while {path} was being written. Write it again."
            ) from error


def _make_folder(folder: Path) -> Path:
    folder.mkdir()
    return folder


def _files_to_commit(new: Path, target: Target, dynamic: bool) -> list[Path]:
    """Return the staged files, relative to `new`. If the write leaves a `_SUCCESS` file, create it and list it last."""
    files = sorted(file.relative_to(new) for file in new.rglob("*") if file.is_file())
    if not dynamic and Options(target.options).flag(*SUCCESS_MARK, default=True):
        (new / "_SUCCESS").touch()
        files.append(Path("_SUCCESS"))
    return files


def _replaces_only_partitions(target: Target) -> bool:
    """Whether the write is a dynamic overwrite, which keeps the partitions that get no new files."""
    options = Options(target.options)
    mode = options.text("partitionOverwriteMode", "spark.sql.sources.partitionOverwriteMode", default="static")
    if mode.lower() not in ("static", "dynamic"):
        raise IllegalArgumentException(f"The partitionOverwriteMode is static or dynamic, not {mode!r}.")
    return mode.lower() == "dynamic" and target.mode is Mode.OVERWRITE and bool(target.partition_by)
