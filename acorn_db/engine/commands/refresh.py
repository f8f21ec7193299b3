"""Lists files again, and expires the cached frames that read them, so that their next use recomputes them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from acorn_db.catalog.entries import Table
from acorn_db.catalog.namespace import ResolvedName
from acorn_db.catalog.table_files import Listing
from acorn_db.engine.commands.session_catalog import SessionCatalog
from acorn_db.engine.path_reads import PathRead, exists
from acorn_db.parser.commands import Name
from acorn_db.sources.files.file_index import FileIndex, indexes_of, is_built_on
from acorn_db.sources.files.listing import qualified, without_glob
from acorn_db.sources.files.write.target import Mode, Target


def after_change(catalog: SessionCatalog, resolved: ResolvedName) -> None:
    """List a changed table's files again for the frames made before, and expire the cached frames that read it."""
    resolved = catalog.reload(resolved)
    if isinstance(resolved.entry, Table):
        catalog.list_files(resolved)
        refresh_path(catalog, str(resolved.entry.folder))


def refresh_name(catalog: SessionCatalog, name: Name) -> None:
    """REFRESH TABLE. As in Spark, it expires the cached frames that are built on the whole table or view."""
    engine, plan = catalog.engine, catalog.relation(name).plan
    for index in indexes_of(plan):
        if isinstance(index, PathRead):
            index.list_again(engine.describe)
    for snapshot in engine.shared_snapshots.all():
        if is_built_on(snapshot.frame, plan):
            snapshot.expired = True


def refresh_path(catalog: SessionCatalog, path: str) -> None:
    """Expire the cached frames that read files at or below `path`, and list those files again.

    As in Spark, a read that no cached frame uses keeps its listing.
    """
    engine, indexes = catalog.engine, _cached_within(catalog, path)
    for index in indexes:
        if isinstance(index, PathRead):
            index.list_again(engine.describe)
    if tables := {index for index in indexes if isinstance(index, Listing)}:
        catalog.list_again(tables)
    for snapshot in engine.shared_snapshots.all():
        if not indexes.isdisjoint(indexes_of(snapshot.frame)):
            snapshot.expired = True


@contextmanager
def refreshing_after(catalog: SessionCatalog, target: Target) -> Iterator[None]:
    """Refresh the target's path after the write in the block, unless it fails or its mode makes it do nothing."""
    is_ignored = (
        target.mode is Mode.IGNORE
        and _cached_within(catalog, target.path)
        and exists(catalog.engine.describe, without_glob(target.path), target.options)
    )
    yield
    if not is_ignored:
        refresh_path(catalog, target.path)


def _cached_within(catalog: SessionCatalog, path: str) -> set[FileIndex]:
    """The file indexes at or below `path` that cached frames read."""
    snapshots, path = catalog.engine.shared_snapshots.all(), qualified(path)
    return {index for snapshot in snapshots for index in indexes_of(snapshot.frame) if index.is_within(path)}
