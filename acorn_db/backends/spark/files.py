"""Lists, reads and writes files through Spark.

Files on this machine's disks are checked for changes, and replaced by a write, as they are on DuckDB.
"""

from __future__ import annotations

import hashlib
import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from functools import cached_property
from urllib.parse import unquote

from acorn_db.backends.spark.driver_client import DriverClient
from acorn_db.datatypes import classes as t
from acorn_db.datatypes.printing import from_json
from acorn_db.errors import AnalysisException, QueryExecutionException, unsupported
from acorn_db.functions.common.nested_types import parts
from acorn_db.ir.expr import EvalMode
from acorn_db.ir.node import Payload
from acorn_db.ir.plan import Scan
from acorn_db.sources.files import action_settings, listing, partitions
from acorn_db.sources.files.data_file import DataFile, ObjectVersion, missing_file
from acorn_db.sources.files.options import Options
from acorn_db.sources.files.source import FileSource, checked_format, file_source_of, keyed
from acorn_db.sources.files.write import staging
from acorn_db.sources.files.write.target import Target
from acorn_db.sqlgen.spark import literal, quote_name

_FOR_LISTING = ("basepath", "modifiedafter", "modifiedbefore", "pathglobfilter", "recursivefilelookup")
_PATHS = ("path", "paths")
_NO_COLUMNS = t.StructType([t.StructField("no column of any file", t.STRING)])
_LISTING_ATTEMPTS = 5
_FILE_NAME = "input_file_name()"


class HadoopFiles:
    """The store of files on any file system that only Spark reaches."""

    def __init__(self, driver: DriverClient) -> None:
        self._driver = driver

    def version(self, path: str) -> ObjectVersion | None:
        """Return a file's size, mtime and ETag, or None if Spark cannot tell them."""
        status = self._driver.call("file_status", path)
        if status is None:
            return None
        return ObjectVersion(status[0], str(status[1]).encode(), status[2].encode())

    def modified(self, path: str) -> float:
        raise unsupported("asking for a file's time on the Spark engine")

    def local_copy(self, path: str) -> str:
        raise unsupported("copying a file from the cluster")


class Files:
    """Describes and writes files for one Spark session."""

    def __init__(self, driver: DriverClient, is_remote: bool) -> None:
        self._driver, self._is_remote, self._hadoop_files = driver, is_remote, HadoopFiles(driver)

    def describe(
        self,
        format: str,
        paths: Sequence[str],
        given: t.StructType | None,
        options: Mapping[str, str],
        eval_mode: EvalMode,
    ) -> Scan:
        """Let Spark list files and find their schema, and return a scan of them."""
        chosen, format = Options(options), checked_format(format)
        options = {"timezone": eval_mode.zone} | chosen.given
        paths, schema, files = self._consistent_listing(format, paths, given, options)
        in_folders = t.StructType()
        if any("=" in os.path.dirname(file.path) for file in files):
            # Spark does not say which columns come from folders, but adds just those to any schema.
            names = self._listed(format, paths, _NO_COLUMNS, options)[0].names[1:]
            by_name = {field.name.lower(): field for field in schema}
            in_folders = t.StructType(by_name[name.lower()] for name in names)
            files = [file for file in files if _is_in_a_partition(file, names)]
            files = partitions.with_values(files, in_folders, options["timezone"])
        data = list(schema)
        while data and data[-1] in in_folders.fields:
            data.pop()
        kept = {name: value for name, value in chosen.given.items() if name not in (*_FOR_LISTING, *_PATHS)}
        # Options may hold credentials, and a plan shows only a payload's key.
        reader = Payload(kept, hashlib.sha256(json.dumps(kept, sort_keys=True).encode()).hexdigest())
        scan = Scan(FileSource(format, keyed(files), t.StructType(data), in_folders))
        settings = {"spark": reader, **action_settings.fixed_by(chosen)}
        if (mode := chosen.text("mode", default="permissive").lower()) != "permissive":
            settings["mode"] = mode
        if (corrupt := chosen.get("columnNameOfCorruptRecord")) is not None:
            settings["corrupt_column"] = corrupt
        if any(field.dataType == t.TIMESTAMP for field in in_folders):
            settings["folder_zone"] = options["timezone"]
        return action_settings.under(action_settings.with_settings(scan, settings), chosen, eval_mode)

    def _consistent_listing(
        self, format: str, paths: Sequence[str], given: t.StructType | None, options: Mapping[str, str]
    ) -> tuple[list[str], t.StructType, list[DataFile]]:
        """Return the paths with local globs expanded, the schema, and the files as they were at one moment.

        Spark lists without our locks, so we list before and after it. Its globs would also match the staging folder of
        a write.
        """
        local = [path for path in paths if self.is_local(path)]
        for _ in range(_LISTING_ATTEMPTS):
            roots = listing.list_roots(local, Options({}))
            plain = [listing.without_glob(root.path) for root in roots] + [p for p in paths if p not in local]
            schema, uris = self._listed(format, plain, given, options)
            before = {file for root in roots for file in root.files}
            after = {file for root in listing.list_roots(local, Options({})) for file in root.files}
            if before <= after:
                added = after - before
                files = [file for file in map(self._file, uris) if file.path not in added]
                return plain, schema, sorted(files, key=lambda file: file.path)
        raise QueryExecutionException(f"{', '.join(local)} kept being overwritten while it was listed.")

    def _listed(
        self, format: str, paths: Sequence[str], given: t.StructType | None, options: Mapping[str, str]
    ) -> tuple[t.StructType, list[str]]:
        """Return the schema and the files' URIs, as Spark finds them."""
        text, uris = self._driver.call(
            "describe", format, paths, None if given is None else given.json(), _own_options(options)
        )
        schema = from_json(json.loads(text))
        assert isinstance(schema, t.StructType)
        return schema, uris

    def _file(self, uri: str) -> DataFile:
        path = unquote(uri)
        return DataFile(listing.local_path(path)) if self.is_local(path) else DataFile(path, store=self._hadoop_files)

    def write(self, sql: str, target: Target) -> None:
        """Write the rows of a query to `target`. A local output is staged, and then swapped in whole."""

        def save(path: str, mode: str) -> None:
            how = {
                "format": checked_format(target.format),
                "mode": mode,
                "partitionBy": list(target.partition_by) or None,
            }
            options = {"timezone": target.eval_mode.zone} | Options(target.options).given
            hint = f"/*+ {'COALESCE' if target.ordered else 'REPARTITION'}({target.most_files}) */"
            # Bare NULLs are held as ints.
            columns = ["NULL" if field.dataType == t.NULL else f"c{at}" for at, field in enumerate(target.schema)]
            rows = f"SELECT {hint if target.most_files else ''} {', '.join(columns) or '*'} FROM ({sql})"
            self._driver.call("write", rows, target.schema.names, path, how, _own_options(options))

        if not self.is_local(target.path):
            save(target.path, target.mode.value)
        elif staging.is_wanted(target):
            with staging.staged(target) as (folder, _):
                save(f"file:{folder}", "append")
                for mark in ("_SUCCESS", "._SUCCESS.crc"):
                    (folder / mark).unlink(missing_ok=True)

    def is_local(self, path: str) -> bool:
        """Whether `path` is on a disk that both this process and Spark can reach."""
        scheme = listing.scheme_of(path) or self._default_scheme
        return scheme == "file" and self._shares_our_disk

    @cached_property
    def _default_scheme(self) -> str | None:
        return listing.scheme_of(self._driver.call("default_scheme"))

    @cached_property
    def _shares_our_disk(self) -> bool:
        """Whether Spark sees this machine's files. A Connect server does if it finds one that we have just made."""
        if not self._is_remote:
            return True
        with tempfile.NamedTemporaryFile(prefix="acorn-db-") as probe:
            try:
                self._driver.call("describe", "text", [f"file:{probe.name}"], None, {})
            except AnalysisException:
                return False
        return True


def define_view(driver: DriverClient, name: str, scan: Scan) -> bool:
    """Define the view `name` over a scan's files. If no file is left to read, define nothing and return False."""
    source = file_source_of(scan)
    settings = dict(source.options)
    options = dict(settings["spark"].value)
    if "timezone" not in options:
        options["timezone"] = _zone_of(scan)
    may_be_missing = Options(options).flag("ignoreMissingFiles", default="ignoreMissingFiles" in settings)
    files = [file for file in source.files if file.store or _is_there(file.path, may_be_missing)]
    if not files:
        return False
    in_folders = [field for field in scan.partitions if field.name != _FILE_NAME]
    paths = [file.path if file.store else f"file:{file.path}" for file in files]
    if in_folders:
        options["basepath"] = partitions.table_folder(paths[0], len(in_folders))
    names = {field.name.lower() for field in in_folders}
    # Spark would leave out a column that a folder also names, and the later fields of a CSV record would shift.
    data = [
        t.StructField(f"hidden column {at}", t.STRING) if field.name.lower() in names else field
        for at, field in enumerate(scan.schema)
    ]
    schema = t.StructType([*data, *in_folders])
    columns = [_column(scan, at, field) for at, field in enumerate([*scan.schema, *scan.partitions])]
    plain = list(map(listing.without_glob, paths))
    schema_json = (schema or _NO_COLUMNS).json()
    driver.call(
        "define_scan", name, columns or ["true AS nothing"], source.format, plain, schema_json, _own_options(options)
    )
    return True


def _zone_of(scan: Scan) -> str:
    """Return the time zone in which Spark is to read a scan.

    Values in folders' names keep the zone in which they were listed, but Spark takes one zone for those and for text.
    """
    source = file_source_of(scan)
    settings = dict(source.options)
    of_text = settings.get("zone", EvalMode.zone)
    of_folders = settings.get("folder_zone", of_text)
    if of_folders != of_text and source.format in ("csv", "json") and t.TIMESTAMP in parts(scan.schema):
        raise unsupported(
            "timestamps in both text and folders' names after a change of time zone, on the Spark engine",
            "Read the path again.",
        )
    return str(of_folders)


def _is_in_a_partition(file: DataFile, columns: Sequence[str]) -> bool:
    """Whether a file's path has a folder for each partition column. Spark lists other files, but skips them."""
    folder = unquote(os.path.dirname(file.path)).lower()
    return all(f"/{name.lower()}=" in folder for name in columns)


def _column(scan: Scan, at: int, field: t.StructField) -> str:
    """Return the item of the view's select list for one column of a scan."""
    if at >= len(scan.schema):
        return f"{_FILE_NAME if field.name == _FILE_NAME else quote_name(field.name)} AS c{at}"
    # Spark validates a record by the columns that are read, so storing a scan must not read more than the query did.
    is_read = scan.validated_columns is None or scan.validated_columns >> at & 1
    return f"{quote_name(field.name) if is_read else literal(None, field.dataType)} AS c{at}"


def _own_options(options: Mapping[str, str]) -> dict[str, str]:
    """Return the reader's or writer's own options. Spark has the session's settings, and gets paths as arguments."""
    return {name: value for name, value in options.items() if not name.startswith("spark.") and name not in _PATHS}


def _is_there(path: str, may_be_missing: bool) -> bool:
    """Whether a local file exists. Raise if it does not, unless it `may_be_missing`."""
    if os.path.exists(path):
        return True
    if may_be_missing:
        return False
    raise missing_file(path)
