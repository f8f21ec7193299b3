"""Files are written to a hidden folder, the stage, and committed only once all of them are whole."""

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
    """A folder whose files go to the target if the block ends well, and a folder for scratch."""
    path, store = locate(target.path, Options(target.options))
    dynamic = _replaces_only_partitions(target)
    return _for_store(target, path, store, dynamic) if store else _for_disk(target, Path(path), dynamic)


@contextmanager
def _for_store(target: Target, url: str, store: s3.Store, dynamic: bool) -> Iterator[tuple[Path, Path]]:
    with Scratch() as stage:
        new, scratch = _made(stage.path / "new"), _made(stage.path / "scratch")
        yield new, scratch
        arrivals = _arrivals(new, target, dynamic)
        replaced = {f"{url}/{file.parent.as_posix()}" for file in arrivals} if dynamic else {url}
        if is_wanted(target):
            s3_commit.commit(store, url, new, arrivals, sorted(replaced) if target.mode is Mode.OVERWRITE else [])


@contextmanager
def _for_disk(target: Target, path: Path, dynamic: bool) -> Iterator[tuple[Path, Path]]:
    write = local_commit.DiskWrite(path, target.mode, dynamic)
    with write.new_stage() as stage:
        try:
            new = _made(stage.path / "files")
            yield new, _made(stage.path / "scratch")
            write.commit(new, _arrivals(new, target, dynamic))
        except Exception as error:
            if os.path.exists(stage.path / "claimed"):
                raise
            raise QueryExecutionException(
                f"{stage.path.parent} was replaced or deleted while {path} was being written. Write it again."
            ) from error


def _made(folder: Path) -> Path:
    folder.mkdir()
    return folder


def _arrivals(new: Path, target: Target, dynamic: bool) -> list[Path]:
    """The files to move, and last the mark of a whole table."""
    arrivals = sorted(file.relative_to(new) for file in new.rglob("*") if file.is_file())
    if not dynamic and Options(target.options).flag(*SUCCESS_MARK, default=True):
        (new / "_SUCCESS").touch()
        arrivals.append(Path("_SUCCESS"))
    return arrivals


def _replaces_only_partitions(target: Target) -> bool:
    options = Options(target.options)
    mode = options.text("partitionOverwriteMode", "spark.sql.sources.partitionOverwriteMode", default="static")
    if mode.lower() not in ("static", "dynamic"):
        raise IllegalArgumentException(f"The partitionOverwriteMode is static or dynamic, not {mode!r}.")
    return mode.lower() == "dynamic" and target.mode is Mode.OVERWRITE and bool(target.partition_by)
