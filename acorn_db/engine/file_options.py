"""Works out the format, options, paths and schema of a file read or write, from what was given and the settings."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from acorn_db.datatypes.classes import StructType
from acorn_db.engine.settings import Settings
from acorn_db.errors import AnalysisException, unsupported
from acorn_db.functions.common.nested_types import holds_variant
from acorn_db.sources.files import s3
from acorn_db.sources.files.option_tables import SESSION_SETTINGS

_LONG_NAMES = {
    "com.databricks.spark.csv": "csv",
    "org.apache.spark.sql.json": "json",
    "org.apache.spark.sql.parquet": "parquet",
    **{f"org.apache.spark.sql.execution.datasources.{name}": name for name in ("json", "orc", "parquet")},
}


def chosen_format(settings: Settings, given: str | None) -> str:
    """The short, lower-case name of the format `given`, or of the session's default format."""
    name = (given or settings.given().get("spark.sql.sources.default") or "parquet").lower()
    return _LONG_NAMES.get(name, name)


def with_settings(settings: Settings, options: Mapping[str, str]) -> dict[str, str]:
    """`options` with lower-case names, plus the session's settings that affect files."""
    inherited = {key: value for key, value in settings.given().items() if key in SESSION_SETTINGS or s3.is_setting(key)}
    return inherited | {key.lower(): value for key, value in options.items()}


def chosen_paths(given: Sequence[str], options: Mapping[str, str]) -> list[str]:
    """The paths `given` as arguments, or else the `path` option. The options' names must be in lower case."""
    if "path" not in options:
        return [os.fspath(path) for path in given]
    if given:
        raise AnalysisException("A path was given both as an option and as an argument. Keep one of them.")
    return [options["path"]]


def read_schema(declared: StructType) -> StructType:
    """The schema with which to read files, given the user's. Any value in a file may be NULL."""
    if holds_variant(declared):
        raise unsupported("reading variants from files", "Read strings, and use parse_json().")
    return declared.toNullable()
