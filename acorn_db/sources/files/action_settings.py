"""The settings that Spark applies to a file when an action parses it, not when the frame is made.

They are kept among a source's options, so the cache never confuses rows that were parsed under different settings.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from acorn_db.formats.options import Options
from acorn_db.ir.expr import EvalMode
from acorn_db.ir.plan import Scan
from acorn_db.sources.files.schemas import check_corrupt_column
from acorn_db.sources.files.source import FileSource, file_source_of

_FIXED = "fixed_by_options"
_OVERRIDDEN_BY = {
    "zone": "timeZone",
    "corrupt_column": "columnNameOfCorruptRecord",
    "splits_every_field": "columnPruning",
    "ignoreCorruptFiles": "ignoreCorruptFiles",
    "ignoreMissingFiles": "ignoreMissingFiles",
}
"""For each setting's name in a source's options, the reader's option that overrides the session's value."""


def fixed_by(options: Options) -> dict[str, Any]:
    """Return the entry for a source's options that lists the settings which the reader's `options` override."""
    names = {name for name, option in _OVERRIDDEN_BY.items() if options.get(option) is not None}
    if options.flag("multiLine"):
        names.add("splits_every_field")
    return {_FIXED: tuple(sorted(names))} if names else {}


def corrupt_column(settings: Mapping[str, Any]) -> str:
    """Return the name of the column that receives malformed records."""
    return str(settings.get("corrupt_column", EvalMode.corrupt_column))


def with_settings(scan: Scan, settings: Mapping[str, Any]) -> Scan:
    """Return `scan` with `settings` as its source's options. They hold only what differs from the defaults."""
    source = replace(file_source_of(scan), options=tuple(sorted(settings.items())))
    shows_malformed = "mode" in settings or corrupt_column(settings) in scan.schema.names
    validated = (1 << len(scan.schema)) - 1 if source.format in ("csv", "json") and shows_malformed else None
    return Scan(source, validated)


def under(scan: Scan, session: Options, eval_mode: EvalMode) -> Scan:
    """Return `scan` as it is read under the session's present settings. Only scans of files are affected."""
    source = scan.source
    if not isinstance(source, FileSource):
        return scan
    settings = dict(source.options)
    values: dict[str, tuple[object, object]] = {
        name: (session.flag(f"spark.sql.files.{name}"), False) for name in ("ignoreCorruptFiles", "ignoreMissingFiles")
    }
    if source.format in ("csv", "json"):
        values["zone"] = eval_mode.zone, EvalMode.zone
        values["corrupt_column"] = eval_mode.corrupt_column, EvalMode.corrupt_column
    if source.format == "csv":
        prunes = session.flag("spark.sql.csv.parser.columnPruning.enabled", default=True)
        values["splits_every_field"] = not prunes, False
    for name in values.keys() - settings.get(_FIXED, ()):
        value, default = values[name]
        settings.pop(name, None)
        if value != default:
            settings[name] = value
    if settings == dict(source.options):
        return scan
    if source.format in ("csv", "json"):
        check_corrupt_column(scan.schema, corrupt_column(settings))
    return with_settings(scan, settings)
