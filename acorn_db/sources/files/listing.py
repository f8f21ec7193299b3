"""Lists the files under the paths and globs that a user gives, by Spark's rules."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from acorn_db.datatypes.time_zones import time_zone
from acorn_db.errors import AnalysisException, IllegalArgumentException, unsupported
from acorn_db.sources.files import s3
from acorn_db.sources.files.data_file import DataFile
from acorn_db.sources.files.locks import FolderLocks
from acorn_db.sources.files.options import Options
from acorn_db.sources.files.scratch import is_scratch

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):(?=/)")
_GLOB_SIGN = re.compile(r"[*?\[\]{}\\]")
_GLOB_PART = re.compile(r"\\(?P<escaped>.)|\[(?P<negated>[!^]?)(?P<members>(?:\\.|[^\]\\])+)\]|.", re.DOTALL)
_INNERMOST_BRACES = re.compile(r"\\.|\{((?:\\.|[^{}\\])*)\}", re.DOTALL)
_NOT_IN_URI = re.compile(r'[\x00-\x20"#%<>?\[\\\]^`{|}\x7f]')
_DOWNLOADS_AT_ONCE = 8


class LocalFile(NamedTuple):
    """A file on this machine, at one version. It is the key under which facts about its contents are cached."""

    path: str
    size: int
    modified: int
    changed: int
    inode: int


def local_file(path: str) -> LocalFile:
    """Return the file at `path` with its present version."""
    status = os.stat(path)
    return LocalFile(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def local_files(files: Sequence[DataFile]) -> list[LocalFile | None]:
    """Return each file as it is now on this machine, or None if it has gone. Objects are downloaded first."""

    def one(file: DataFile) -> LocalFile | None:
        try:
            return local_file(file.store.local_copy(file.path) if file.store else file.path)
        except (FileNotFoundError, NotADirectoryError):
            return None

    if not any(file.store for file in files):
        return list(map(one, files))
    with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
        return list(pool.map(one, files))


def uri(file: DataFile) -> str:
    """Return the URI by which Spark shows a file."""
    escaped = _NOT_IN_URI.sub(lambda found: f"%{ord(found[0]):02X}", file.path)
    return escaped if file.store else f"file://{escaped}"


def scheme_of(path: str) -> str | None:
    """Return a path's URI scheme in lower case, or None if it has none."""
    return found[1].lower() if (found := _SCHEME.match(path)) else None


def local_path(path: str) -> str:
    """Return the absolute form of a path or a `file:` URI."""
    if scheme := _SCHEME.match(path):
        if scheme[1].lower() != "file":
            raise unsupported(f"paths that begin with {scheme[0]}//", "Use a local folder or S3.")
        path = "/" + path[scheme.end() :].removeprefix("//localhost/").lstrip("/")
    if not path:
        raise IllegalArgumentException("A path cannot be empty.")
    return os.path.abspath(path)


class _Disk:
    """This machine's file system, with the methods of an `s3.Store` that listing needs."""

    exists = staticmethod(os.path.exists)
    is_folder = staticmethod(os.path.isdir)


def locate(path: str, options: Options) -> tuple[str, s3.Store | None]:
    """Return the canonical form of a path, and its store, which is None for a local path."""
    url = s3.url_of(path)
    return (local_path(path), None) if url is None else (url, s3.store_of(url, options))


def file_system(store: s3.Store | None) -> s3.Store | _Disk:
    """Return the object that can say whether a path exists and is a folder: the store, or else the local disk."""
    return store or _Disk()


@dataclass(frozen=True)
class Root:
    """A file or a folder that was asked for, and every visible file at or below it."""

    path: str
    files: tuple[str, ...]
    store: s3.Store | None = None

    @property
    def folder(self) -> str:
        """The root itself if it is a folder, and otherwise the folder that holds it."""
        return self.path if file_system(self.store).is_folder(self.path) else os.path.dirname(self.path)


def list_roots(paths: Sequence[str], options: Options) -> list[Root]:
    """Expand the globs in `paths`, and list the files under each match. The roots keep the order of `paths`."""
    options.allow_only("ignoredPathSegmentRegex", values=["^[._]"])
    options.allow_only("ignoreInvalidPartitionPaths", values=["false"])
    located = [locate(path, options) for path in paths]
    roots: dict[str, list[Root]] = {}
    with FolderLocks() as locks:
        # Sorting puts the paths into one table next to each other, so that they are listed under one lock.
        for path, store in sorted(located, key=lambda pair: pair[0].split("/")):
            roots[path] = _roots(path, store, locks)
    return [root for path, _ in located for root in roots[path]]


def _roots(path: str, store: s3.Store | None, locks: FolderLocks) -> list[Root]:
    """Return a root for each match of one path or glob. Raise if there is none."""
    found: dict[str, Root] = {}
    for match in _glob(path, store, locks) if _GLOB_SIGN.search(path) else [path]:
        if not store:
            locks.approach(match)
        if file_system(store).exists(match):
            files = _visible_objects(match, store) if store else _visible_files(match, locks)
            found[match] = Root(match, tuple(files), store)
    if not found:
        hint = (
            " Put a backslash before each of *?[]{} that is part of a name." if file_system(store).exists(path) else ""
        )
        raise AnalysisException(f"Path does not exist: {'' if store else 'file:'}{path}.{hint}", "PATH_NOT_FOUND")
    return [found[match] for match in sorted(found)]


def without_glob(path: str) -> str:
    """Escape `path`, so that as a glob it matches only itself."""
    return _GLOB_SIGN.sub(r"\\\g<0>", path)


def filter_by_options(files: Sequence[DataFile], options: Options, zone: str) -> Sequence[DataFile]:
    """Return the files that pass the options `pathGlobFilter`, `modifiedAfter` and `modifiedBefore`."""
    if (glob := options.get("pathGlobFilter")) is not None:
        pattern = re.compile("|".join(map(_name_pattern, _without_braces(glob))), re.DOTALL)
        files = [file for file in files if pattern.fullmatch(os.path.basename(file.path))]
    if (after := _time_option(options, "modifiedAfter", zone)) is not None:
        files = [file for file in files if _modified(file) > after]
    if (before := _time_option(options, "modifiedBefore", zone)) is not None:
        files = [file for file in files if _modified(file) < before]
    return files


def _modified(file: DataFile) -> float:
    return file.store.modified(file.path) if file.store else os.path.getmtime(file.path)


def _time_option(options: Options, name: str, zone: str) -> float | None:
    """Return the time that the option `name` gives, in seconds since the epoch, or None if it is not set."""
    if (text := options.get(name)) is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise AnalysisException(f"The option {name} takes a time like 2020-06-01T13:00:00, not {text!r}.") from None
    return moment.replace(tzinfo=moment.tzinfo or time_zone(zone)).timestamp()


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or (name.startswith("_") and "=" not in name) or name.endswith("._COPYING_")


def _visible_files(root: str, locks: FolderLocks) -> Iterator[str]:
    if not os.path.isdir(root):
        if not _is_hidden(os.path.basename(root)):
            yield root
        return
    visible = sorted((entry for entry in locks.enter(root) if not _is_hidden(entry.name)), key=lambda entry: entry.name)
    for entry in visible:
        if entry.is_dir():
            yield from _visible_files(entry.path, locks)
        elif entry.is_file():
            yield entry.path


def _visible_objects(root: str, store: s3.Store) -> list[str]:
    if store.is_folder(root):
        files, top = store.files_below(root), root
    else:
        files, top = [root], os.path.dirname(root)
    return [file for file in files if not any(map(_is_hidden, file.removeprefix(top).split("/")))]


def _glob(pattern: str, store: s3.Store | None, locks: FolderLocks) -> Iterator[str]:
    """Yield the paths that match a Hadoop glob.

    The syntax is `*`, `?`, `[a-c]`, `[^a]`, `{a,b/c}` and backslash escapes. `**` means the same as `*`. A match may
    not exist. Each is yielded while the folders above it are still locked.
    """
    for alternative in sorted(_without_braces(pattern)):
        names = alternative.split("/")
        top, names = ("/".join(names[:3]), names[3:]) if store else ("/", names)
        pending = [(top, [name for name in names if name])]
        while pending:
            path, rest = pending.pop()
            if rest:
                pending += [(os.path.join(path, child), rest[1:]) for child in _matching(path, rest[0], store, locks)]
            else:
                yield path


def _matching(folder: str, name: str, store: s3.Store | None, locks: FolderLocks) -> list[str]:
    """Return the names in `folder` that match one level of a glob. A plain name is returned unchecked."""
    if not _GLOB_SIGN.search(name):
        return [name]
    pattern = re.compile(_name_pattern(name), re.DOTALL)
    if store:
        if not store.is_folder(folder):
            return []
        names = [each for each in store.names(folder) if not is_scratch(each)]
    else:
        locks.approach(folder)
        names = [entry.name for entry in locks.enter(folder)] if os.path.isdir(folder) else []
    return list(filter(pattern.fullmatch, names))


def _without_braces(pattern: str) -> list[str]:
    """Expand each `{a,b}` in a glob, and return the alternatives."""
    braces = next((found for found in _INNERMOST_BRACES.finditer(pattern) if found[1] is not None), None)
    if braces is None:
        return [pattern]
    before, after = pattern[: braces.start()], pattern[braces.end() :]
    return [each for choice in re.split(r"(?<!\\),", braces[1]) for each in _without_braces(before + choice + after)]


def _name_pattern(glob: str) -> str:
    """Translate a glob without braces into a regular expression."""

    def translate(part: re.Match[str]) -> str:
        if part["members"]:
            return f"[{'^' if part['negated'] else ''}{part['members']}]"
        if part[0] in ("[", "{"):
            raise IllegalArgumentException(f"The pattern {glob!r} never closes its {part[0]!r}.")
        if part[0] == "*":
            return ".*"
        if part[0] == "?":
            return "."
        return re.escape(part["escaped"] or part[0])

    return _GLOB_PART.sub(translate, glob)


def qualified(path: str) -> str:
    """Return the canonical form of a path. A path on a file system that only Spark reaches is left as it is."""
    if scheme_of(path) in (None, "file"):
        return local_path(path)
    return s3.url_of(path) or path.rstrip("/")


def matched(pattern: str, files: Sequence[str]) -> list[str]:
    """Return the files and folders that a qualified path or glob matched, given the files that were found under it."""
    if not _GLOB_SIGN.search(pattern):
        return [pattern]
    found: set[str] = set()
    for alternative in _without_braces(pattern):
        depth, regex = alternative.count("/") + 1, re.compile(_name_pattern(alternative), re.DOTALL)
        found.update(filter(regex.fullmatch, ("/".join(file.split("/")[:depth]) for file in files)))
    return sorted(found)
