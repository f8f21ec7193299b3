"""Puts finished files into an object store, which has no rename, so that a failure leaves the old data whole."""

from __future__ import annotations

import posixpath
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from acorn_db.errors import QueryExecutionException
from acorn_db.sources.files.s3 import Store


def commit(store: Store, folder: str, local: Path, arrivals: Sequence[Path], replaced: Sequence[str]) -> None:
    """Upload `arrivals`, which lie under `local`, and delete all that is at or below the paths in `replaced`."""
    old = [file for path in replaced for file in _files(store, path)]
    new = {f"{folder}/{file.as_posix()}": local / file for file in arrivals}
    before = set(_files(store, folder))
    # Hidden from readers, and inside the target if that is a folder: we may have no right to write elsewhere.
    aside = f"{posixpath.dirname(folder) if folder in before else folder}/.acorn-db-{uuid.uuid4().hex}"
    spares = {file: f"{aside}/{file.removeprefix(folder).lstrip('/') or 'file'}" for file in old}
    try:
        for file, spare in spares.items():
            store.copy(file, spare)
        for path, arrival in new.items():
            store.upload(arrival, path)
        for file in old:
            if file not in new:
                store.delete(file)
    except BaseException as failure:
        try:
            _undo(store, folder, [path for path in new if path not in before], spares)
        except QueryExecutionException as second:
            failure.add_note(f"The write could not be undone: {second}")
            if spares:
                failure.add_note(f"Any old file that is missing has a copy in {aside}.")
            raise failure from None
        _tidy(store, folder, aside, list(new))
        raise
    _tidy(store, folder, aside, old)


def _files(store: Store, path: str) -> list[str]:
    return store.files_below(path) if store.is_folder(path) else [path] if store.exists(path) else []


def _undo(store: Store, folder: str, added: Sequence[str], spares: dict[str, str]) -> None:
    present = {*store.files_below(folder), *_files(store, folder)}
    for file, spare in spares.items():
        if file not in present:
            store.copy(spare, file)
    for file in present.intersection(added):
        store.delete(file)


def _tidy(store: Store, folder: str, aside: str, gone: Sequence[str]) -> None:
    """Remove the spares, and the markers that deleting leaves for emptied folders. The data is right without this."""
    with suppress(QueryExecutionException):
        if store.exists(aside):
            store.delete_folder(aside)
        for file in {posixpath.dirname(file): file for file in gone}.values():
            while (file := posixpath.dirname(file)).startswith(folder) and not store.files_below(file):
                if store.exists(file):
                    store.delete_folder(file)
