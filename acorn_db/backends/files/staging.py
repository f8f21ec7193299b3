"""Files are written to a hidden folder, and moved into place only once all of them are whole."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from acorn_db.backends.files import s3, s3_commit
from acorn_db.backends.files.listing import locate, tree
from acorn_db.backends.files.moves import Moves, exchange, finish, finish_killed_writes
from acorn_db.backends.files.options import SUCCESS_MARK, Options
from acorn_db.backends.files.scratch import Scratch
from acorn_db.backends.files.target import Mode, Target
from acorn_db.errors import AnalysisException, IllegalArgumentException


def is_wanted(target: Target) -> bool:
    """Whether the mode lets the write go ahead."""
    path, store = locate(target.path, Options(target.options))
    if not store:
        finish_killed_writes(path)
    if (
        not tree(store).exists(path)
        or target.mode is Mode.OVERWRITE
        or (target.mode is Mode.APPEND and tree(store).is_folder(path))
    ):
        return True
    if target.mode is Mode.IGNORE:
        return False
    raise AnalysisException(
        f'Path {"" if store else "file:"}{path} already exists. Use mode("overwrite") to replace it.',
        "PATH_ALREADY_EXISTS",
    )


def staged(target: Target) -> AbstractContextManager[tuple[Path, Path]]:
    """A folder whose files go to the target if the block ends well, and a folder for scratch."""
    path, store = locate(target.path, Options(target.options))
    dynamic = _replaces_only_partitions(target)
    return _for_store(target, path, store, dynamic) if store else _for_disk(target, Path(path).resolve(), dynamic)


@contextmanager
def _for_store(target: Target, url: str, store: s3.Store, dynamic: bool) -> Iterator[tuple[Path, Path]]:
    with Scratch() as stage:
        new, scratch = _made(stage.path / "new"), _made(stage.path / "scratch")
        yield new, scratch
        arrivals = _arrivals(new, target, dynamic)
        replaced = {f"{url}/{file.parent.as_posix()}" for file in arrivals} if dynamic else {url}
        s3_commit.commit(store, url, new, arrivals, sorted(replaced) if target.mode is Mode.OVERWRITE else [])


@contextmanager
def _for_disk(target: Target, path: Path, dynamic: bool) -> Iterator[tuple[Path, Path]]:
    replaces_all = target.mode is Mode.OVERWRITE and not dynamic
    inside = path.is_dir() and not (replaces_all and _can_replace(path))
    with Scratch(_made(path if inside else path.parent), finish) as stage:
        new = _made(stage.path / "new" / ("" if inside else path.name))
        yield new, _made(stage.path / "scratch")
        arrivals = _arrivals(new, target, dynamic)
        if inside:
            partitions = {file.parent for file in arrivals if dynamic and (path / file.parent).exists()}
            others = [entry.name for entry in path.iterdir() if replaces_all and entry != stage.path]
            Moves([*map(str, partitions), *others], list(map(str, arrivals))).make(stage.path)
        elif not (target.mode is Mode.OVERWRITE and path.exists()):
            new.rename(path)
        else:
            if path.is_dir():
                shutil.copymode(path, new)
            if not exchange(new, path):
                Moves([path.name], [path.name]).make(stage.path)


def _can_replace(folder: Path) -> bool:
    """It may be a mount, the only place where we may write, or the working folder."""
    return os.access(folder.parent, os.W_OK) and not folder.is_mount() and not Path.cwd().is_relative_to(folder)


def _made(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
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
