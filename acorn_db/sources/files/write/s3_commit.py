"""Commits finished files to an object store. It has no rename, so old objects are backed up in case of a failure."""

from __future__ import annotations

import posixpath
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from acorn_db.errors import QueryExecutionException
from acorn_db.sources.files.s3 import Store


def commit(store: Store, folder: str, local: Path, new_files: Sequence[Path], replaced: Sequence[str]) -> None:
    """Upload `new_files`, which lie under `local`, and delete all that is at or below the paths in `replaced`."""
    old = [file for path in replaced for file in _files(store, path)]
    new = {f"{folder}/{file.as_posix()}": local / file for file in new_files}
    before = set(_files(store, folder))
    # Backups are hidden from readers. They go inside the target if it is a folder, as we may not write elsewhere.
    backup_folder = f"{posixpath.dirname(folder) if folder in before else folder}/.acorn-db-{uuid.uuid4().hex}"
    backups = {file: f"{backup_folder}/{file.removeprefix(folder).lstrip('/') or 'file'}" for file in old}
    try:
        for file, backup in backups.items():
            store.copy(file, backup)
        for path, new_file in new.items():
            store.upload(new_file, path)
        for file in old:
            if file not in new:
                store.delete(file)
    except BaseException as failure:
        try:
            _undo(store, folder, [path for path in new if path not in before], backups)
        except QueryExecutionException as second:
            failure.add_note(f"The write could not be undone: {second}")
            if backups:
                failure.add_note(f"Any old file that is missing has a copy in {backup_folder}.")
            raise failure from None
        _clean_up(store, folder, backup_folder, list(new))
        raise
    _clean_up(store, folder, backup_folder, old)


def _files(store: Store, path: str) -> list[str]:
    """Return the objects at or below `path`."""
    if store.is_folder(path):
        return store.files_below(path)
    return [path] if store.exists(path) else []


def _undo(store: Store, folder: str, added: Sequence[str], backups: dict[str, str]) -> None:
    """Restore the old objects that are missing from their backups, and delete the added ones."""
    present = {*store.files_below(folder), *_files(store, folder)}
    for file, backup in backups.items():
        if file not in present:
            store.copy(backup, file)
    for file in present.intersection(added):
        store.delete(file)


def _clean_up(store: Store, folder: str, backup_folder: str, gone: Sequence[str]) -> None:
    """Remove the backups, and the markers that deleting leaves for emptied folders. The data is right without this."""
    with suppress(QueryExecutionException):
        if store.exists(backup_folder):
            store.delete_folder(backup_folder)
        for file in {posixpath.dirname(file): file for file in gone}.values():
            while (file := posixpath.dirname(file)).startswith(folder) and not store.files_below(file):
                if store.exists(file):
                    store.delete_folder(file)
