"""The partitions of `textFile`, which follow Hadoop's input splits. No split spans two files."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING, TypeAlias

from acorn_db.errors import IllegalArgumentException
from acorn_db.formats import compression, lines
from acorn_db.formats.options import Options
from acorn_db.sources.files import listing, s3
from acorn_db.sources.files.option_tables import TEXT_FILE, spellings
from acorn_db.sql.core.rdd_tasks import Partition, Partitions

if TYPE_CHECKING:
    from acorn_db.sql.session import SparkSession

_BLOCK_BYTES = 32 << 20
_SLOP = 1.1
"""A file's last split may be this much longer than the others."""
_RECURSIVE = ("mapreduce.input.fileinputformat.input.dir.recursive", "mapred.input.dir.recursive")
_SKIP_FOLDERS = "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs"

_Split: TypeAlias = Callable[[], Iterable[str]]


def text_partitions(session: SparkSession, paths: str, least: int) -> Partitions:
    """Return the partitions of the files at `paths`, which are listed once, when they are first needed.

    Commas separate the paths, except inside a glob's braces. `least` is `textFile`'s `minPartitions`.
    """
    splits = cache(partial(_splits, session, re.split(r",(?![^{]*\})", paths), least))
    return Partitions(lambda: len(splits()), lambda at: Partition.of(splits()[at]()))


def _splits(session: SparkSession, paths: list[str], least: int) -> list[_Split]:
    """List the files, and return a function for each split that reads its lines. A compressed file is one split."""
    options = Options(session.conf.getAll)
    TEXT_FILE.check(options)
    if any(listing.scheme_of(path) not in (None, "file") and not s3.url_of(path) for path in paths):
        listed = session.read.text(paths, recursiveFileLookup=_is_on(options, *_RECURSIVE)).inputFiles()
        return [partial(_through_engine, session, file) for file in listed]
    files = [(path, os.path.getsize(path)) for path in _local_copies(paths, options)]
    length = max(min(sum(size for _, size in files) // max(least, 1), _BLOCK_BYTES), 1)
    splits: list[_Split] = []
    for path, size in files:
        start = 0
        is_compressed = bool(compression.ending(path))
        while not is_compressed and (size - start) / length > _SLOP:
            splits.append(partial(_lines_between, path, start, start + length))
            start += length
        if size:
            splits.append(
                partial(_decompressed_lines, path) if is_compressed else partial(_lines_between, path, start, size)
            )
    return splits


def _is_on(options: Options, *names: str) -> bool:
    """Whether the flag with any of these names, in any of their spellings, is set."""
    return options.flag(*(spelling for name in names for spelling in spellings(name)))


def _local_copies(paths: list[str], options: Options) -> Iterator[str]:
    """Yield a local path for each file under `paths`, downloading those in an object store."""
    is_recursive, skips_folders = _is_on(options, *_RECURSIVE), _is_on(options, _SKIP_FOLDERS)
    for root in listing.list_roots(paths, options):
        for file in root.files:
            is_nested = file != root.path and os.path.dirname(file) != root.path.rstrip("/")
            if is_nested and not is_recursive:
                if skips_folders:
                    continue
                raise IllegalArgumentException(
                    f"textFile() does not look into folders such as {os.path.dirname(file)}. Add /* to the path."
                )
            yield root.store.local_copy(file) if root.store else file


def _through_engine(session: SparkSession, path: str) -> Iterator[str]:
    """Read a file's lines with the DataFrame reader."""
    # The extra option keeps this read from matching one that the user has cached.
    return (line for (line,) in session.read.option("forTextFile", True).text(path).toLocalIterator())


def _decompressed_lines(path: str) -> Iterator[str]:
    return (line.decode(errors="replace") for line in lines.lines(path, b"", skips_unreadable=False))


def _lines_between(path: str, start: int, end: int) -> Iterator[str]:
    """Yield the lines that begin after byte `start` and not after `end`. The first split also has the first line."""
    with open(path, "rb") as file:
        file.seek(start)
        found = (file.read(end - start) + file.readline()).splitlines(keepends=True)
    position = start
    for line in found:
        if position == 0:
            yield line.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n").decode(errors="replace")
        elif start < position <= end:
            yield line.rstrip(b"\r\n").decode(errors="replace")
        position += len(line)
