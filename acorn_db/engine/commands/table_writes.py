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
    """Write to the table, or to a `partition` of it, whose columns `rows` then lacks.

    Once the new files are whole, `committing` is given what the table will be, and is open while they move in.
    """
    fixed, by = len(partition.parts), table.layout.partition_by
    schema = t.StructType(field for field in stored_schema(table) if field.name not in by[:fixed])
    folder = table.folder / partition
    options = with_settings(engine.settings, {**table.layout.options, **options})
    target = Target(table.format, str(folder), mode, schema, by[fixed:], options, engine.eval_mode, rows.ordered)
    replaces_all = mode is Mode.OVERWRITE and not (by[fixed:] and is_dynamic(engine, options))
    staging.is_wanted(target)
    with ExitStack() as commit, staging.staged(target) as (new, scratch):
        # The engine writes to one side, since the names of the files must be recorded before they arrive.
        engine.write(rows, replace(target, path=str(scratch / "table"), mode=Mode.ERROR))
        for written in (scratch / "table").iterdir():
            if written.name != "_SUCCESS":
                written.rename(new / written.name)
        arrivals = [file.relative_to(new) for file in files_in(new)]
        if by:
            kept = {path for path in table.partitions if not (replaces_all and path.is_relative_to(partition))}
            table = replace(table, partitions=frozenset(kept | {partition / file.parent for file in arrivals}))
        commit.enter_context(committing(Intent(table, _sign(folder, arrivals, replaces_all))))


def _sign(folder: Path, arrivals: Sequence[Path], replaces_all: bool) -> Sign | None:
    """A write is all or nothing, and a file's name is never used again, so one file tells whether it was made."""
    if arrivals:
        return Sign(folder, arrivals[0], present=True)
    if replaces_all and (old := files_in(folder)):
        return Sign(folder, old[0].relative_to(folder), present=False)
    return None


def is_dynamic(engine: Engine, options: Mapping[str, str]) -> bool:
    """Whether an overwrite replaces only the partitions that it has rows for."""
    mode = options.get("partitionoverwritemode", engine.settings.choice(_OVERWRITE_MODE))
    return mode.lower() == "dynamic"
