"""The file index of a read of paths, which a refresh lists again."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from acorn_db.datatypes.classes import StructType
from acorn_db.errors import AnalysisException, PySparkException
from acorn_db.ir.plan import Plan, Scan, project
from acorn_db.sources.files import listing
from acorn_db.sources.files.file_index import FileIndex
from acorn_db.sources.files.source import file_source_of, keyed, with_listing

Describe = Callable[[str, Sequence[str], StructType | None, Mapping[str, str]], Scan]


class PathRead(FileIndex):
    """The paths and options of one `spark.read`, with the files that they were last found to have."""

    def __init__(self, scan: Scan, paths: Sequence[str], options: Mapping[str, str]) -> None:
        super().__init__()
        self.latest = self._first = scan
        self._paths = list(map(listing.qualified, paths))
        self._options = {name.lower(): value for name, value in options.items() if name.lower() != "path"}
        self._failure: PySparkException | None = None

    def scan(self) -> Scan:
        """The scan for frames to hold. The first read of some files needs no mark, which saves rewriting its plans."""
        is_first = self._first.memo.setdefault(FileIndex, self) is self
        return self._first if is_first else self.marked(self._first)

    @cached_property
    def roots(self) -> list[str]:
        """The files and folders to list. As in Spark, a glob stands for what it matched at first."""
        files = [file.path for file in file_source_of(self._first).files]
        return [root for path in self._paths for root in listing.matched(path, files)]

    @cached_property
    def relation_key(self) -> str:
        # Options may hold credentials.
        return hashlib.sha256(ascii((sorted(self.roots), sorted(self._options.items()))).encode()).hexdigest()

    def list_again(self, describe: Describe) -> None:
        """List the files again. A failure is raised by the frame's next action, not by the write that caused it."""
        try:
            self.latest, self._failure = self._listed(describe), None
        except PySparkException as failure:
            self._failure = failure

    def latest_for(self, scan: Scan) -> Plan:
        if self._failure is not None:
            raise self._failure
        return self.latest

    def _listed(self, describe: Describe) -> Plan:
        """Scan the files that are there now, with the first read's columns. A root that is gone has no files."""
        first = self._first
        fields = [*first.schema, *first.partitions]
        schema = StructType({field.name.lower(): field for field in fields}.values())
        paths = list(map(listing.without_glob, self.roots))
        try:
            found = describe(file_source_of(first).format, paths, schema, self._options)
        except AnalysisException:
            paths = [path for path in paths if exists(describe, path, self._options)]
            if not paths:
                return with_listing(first, keyed([]))
            found = describe(file_source_of(first).format, paths, schema, self._options)
        if not file_source_of(found).files or found.partitions == first.partitions:
            return with_listing(first, file_source_of(found).listing)
        columns = dict(zip(map(str.lower, found.schema.names + found.partitions.names), found.columns, strict=True))
        return project(found, [columns[field.name.lower()] for field in fields])


def exists(describe: Describe, path: str, options: Mapping[str, str]) -> bool:
    """Whether a path exists. It asks the back end, which may reach file systems that this process cannot."""
    try:
        describe("text", [path], None, {**options, "recursivefilelookup": "true"})
    except AnalysisException as error:
        return error.getCondition() != "PATH_NOT_FOUND"
    return True
