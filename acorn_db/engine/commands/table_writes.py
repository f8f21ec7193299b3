"""Writes rows to the files of a table, so that the files and the catalog's entry change together."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path

from acorn_db.catalog.entries import Table
from acorn_db.catalog.intents import Intent, Sign
from acorn_db.catalog.storage import files_in, stored_schema
from acorn_db.datatypes import classes as t
from acorn_db.engine.engine import Engine
from acorn_db.engine.file_options import with_settings
from acorn_db.ir.plan import Plan
from acorn_db.sources.files.write import staging
from acorn_db.sources.files.write.target import Mode, Target

_OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"


def write(
    engine: Engine,
    table: Table,
    rows: Plan,
    mode: Mode,
    committing: Callable[[Intent], AbstractContextManager[object]],
    options: Mapping[str, str],
    partition: Path = Path(),
) -> None:
    """Write `rows` to the table, or to one `partition`, in which case `rows` lacks that partition's columns.

    Once the new files are complete, `committing` is called with the table as it will be. The files are moved into place
    inside the context that it returns.
    """
    fixed_levels, partition_by = len(partition.parts), table.layout.partition_by
    schema = t.StructType(field for field in stored_schema(table) if field.name not in partition_by[:fixed_levels])
    folder = table.folder / partition
    options = with_settings(engine.settings, {**table.layout.options, **options})
    target = Target(
        table.format, str(folder), mode, schema, partition_by[fixed_levels:], options, engine.eval_mode, rows.ordered
    )
    replaces_all = mode is Mode.OVERWRITE and not (partition_by[fixed_levels:] and is_dynamic(engine, options))
    staging.is_wanted(target)
    with ExitStack() as commit, staging.staged(target) as (new, scratch):
        # Write to a scratch folder first: the files' names must be recorded before they are moved into place.
        engine.write(rows, replace(target, path=str(scratch / "table"), mode=Mode.ERROR))
        for written in (scratch / "table").iterdir():
            if written.name != "_SUCCESS":
                written.rename(new / written.name)
        new_files = [file.relative_to(new) for file in files_in(new)]
        if partition_by:
            kept = {path for path in table.partitions if not (replaces_all and path.is_relative_to(partition))}
            table = replace(table, partitions=frozenset(kept | {partition / file.parent for file in new_files}))
        commit.enter_context(committing(Intent(table, _sign(folder, new_files, replaces_all))))


def _sign(folder: Path, new_files: Sequence[Path], replaces_all: bool) -> Sign | None:
    """A sign of whether the write committed, or None if it changes no files.

    A write is atomic and a file's name is never reused, so one new or one replaced file is enough to tell.
    """
    if new_files:
        return Sign(folder, new_files[0], present=True)
    if replaces_all and (old := files_in(folder)):
        return Sign(folder, old[0].relative_to(folder), present=False)
    return None


def is_dynamic(engine: Engine, options: Mapping[str, str]) -> bool:
    """Whether an overwrite replaces only the partitions that it has rows for."""
    mode = options.get("partitionoverwritemode", engine.settings.choice(_OVERWRITE_MODE))
    return mode.lower() == "dynamic"
