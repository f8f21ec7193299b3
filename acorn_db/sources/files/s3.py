"""Lists, reads and writes objects under `s3://` and `s3a://`.

Objects are read through local copies, so the readers of the formats handle only local files.
"""

from __future__ import annotations

import posixpath
import re
import shutil
import threading
import uuid
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from acorn_db.errors import IllegalArgumentException, QueryExecutionException, unsupported
from acorn_db.sources.files.data_file import ObjectVersion
from acorn_db.sources.files.options import Options
from acorn_db.sources.files.scratch import Scratch

if TYPE_CHECKING:
    from pyarrow import NativeFile
    from pyarrow.fs import FileInfo

_URL = re.compile(r"(s3a?)://([^/]*)(.*)", re.IGNORECASE | re.DOTALL)
_PREFIXES = ("fs.s3a.", "spark.hadoop.fs.s3a.")
_REFUSED = """acl.default assumed.role.arn encryption.algorithm proxy.host requester.pays.enabled
    server-side-encryption-algorithm""".split()
_CHUNK_BYTES = 8 << 20
_DOWNLOAD_ATTEMPTS = 3


def is_setting(key: str) -> bool:
    """Whether a session's setting is one of S3's."""
    return key.startswith(_PREFIXES)


def url_of(path: str) -> str | None:
    """Return the canonical form of an S3 path, or None for a path of another kind."""
    if not (found := _URL.fullmatch(path)):
        return None
    scheme, bucket, key = found.groups()
    if not bucket or "@" in bucket or ":" in bucket:
        # The message leaves out the path, which may hold a secret.
        raise IllegalArgumentException(
            "An S3 path is s3a://bucket/key. Keys and endpoints go in the spark.hadoop.fs.s3a.* settings."
        )
    return f"{scheme.lower()}://{bucket}{posixpath.normpath('/' + key.lstrip('/'))}".rstrip("/")


@dataclass(frozen=True)
class _Access:
    """The endpoint, credentials and client settings for a bucket."""

    endpoint: str | None
    region: str | None
    secure: bool
    path_style: bool
    anonymous: bool
    attempts: int
    keys: tuple[str | None, ...] = field(repr=False)
    """The access key, the secret key and the session token. Without them, the AWS SDK looks in its usual places."""


def _access(bucket: str, options: Options) -> _Access:
    """Read the settings for a bucket. As in Hadoop, a bucket's own setting overrides the general one."""

    def names(setting: str) -> list[str]:
        return [f"{prefix}{scope}{setting}" for scope in (f"bucket.{bucket}.", "") for prefix in _PREFIXES]

    def text(setting: str) -> str | None:
        return (options.get(*names(setting)) or "").strip() or None

    for setting in _REFUSED:
        if text(setting) not in (None, "false"):
            raise unsupported(f"the setting fs.s3a.{setting}", "Leave it out.")
    keys = (text("access.key"), text("secret.key"), text("session.token"))
    if any(keys) and not all(keys[:2]):
        raise IllegalArgumentException("Set both fs.s3a.access.key and fs.s3a.secret.key, or neither.")
    return _Access(
        text("endpoint"),
        text("endpoint.region"),
        options.flag(*names("connection.ssl.enabled"), default=True),
        options.flag(*names("path.style.access")),
        not any(keys) and (text("aws.credentials.provider") or "").endswith("AnonymousAWSCredentialsProvider"),
        options.integer(*names("attempts.maximum"), default=5),
        keys,
    )


_stores: weakref.WeakValueDictionary[_Access, Store] = weakref.WeakValueDictionary()


def store_of(url: str, options: Options) -> Store:
    """Return the store for a URL. Equal settings share one, for as long as a frame or a cache entry refers to it."""
    access = _access(url.split("/")[2], options)
    return _stores.get(access) or _stores.setdefault(access, Store(access))


class Store:
    """A client for one endpoint and one set of credentials. Paths are URLs in the form that `url_of` gives."""

    def __init__(self, access: _Access) -> None:
        from pyarrow import fs

        self._name = uuid.uuid4().hex
        self._secrets = tuple(filter(None, access.keys))
        self._scratch = Scratch()
        self._copies: dict[str, ObjectVersion] = {}
        self._fs = fs.S3FileSystem(
            **dict(zip(("access_key", "secret_key", "session_token"), access.keys, strict=True)),
            anonymous=access.anonymous,
            region=access.region,
            endpoint_override=access.endpoint,
            scheme="https" if access.secure else "http",
            force_virtual_addressing=not access.path_style,
            retry_strategy=fs.AwsStandardS3RetryStrategy(max(access.attempts, 1)),
        )

    def __repr__(self) -> str:
        """Return a name that tells stores apart in a plan's key, and reveals no credentials."""
        return f"Store({self._name})"

    # Listing

    def exists(self, path: str) -> bool:
        """Whether there is an object or a folder at `path`."""
        return bool(self._info(path).type.name != "NotFound")

    def is_folder(self, path: str) -> bool:
        """Whether `path` is a folder, and not an object."""
        return bool(self._info(path).type.name == "Directory")

    def names(self, folder: str) -> list[str]:
        """Return the names of the objects and folders directly in `folder`."""
        return [entry.base_name for entry in self._entries(folder, recursive=False)]

    def files_below(self, folder: str) -> list[str]:
        """Return the URLs of all the objects below `folder`, sorted."""
        scheme = folder.partition("://")[0]
        return sorted(f"{scheme}://{entry.path}" for entry in self._entries(folder, recursive=True) if entry.is_file)

    def modified(self, path: str) -> float:
        """Return when an object was last written, in seconds since the epoch."""
        return float(self._info(path).mtime.timestamp())

    def _info(self, path: str) -> FileInfo:
        with self._failing_to("look at", path):
            return self._fs.get_file_info(_key(path))

    def _entries(self, folder: str, *, recursive: bool) -> list[FileInfo]:
        from pyarrow.fs import FileSelector

        with self._failing_to("list", folder):
            return list(self._fs.get_file_info(FileSelector(_key(folder), allow_not_found=True, recursive=recursive)))

    # Reading

    def version(self, path: str) -> ObjectVersion | None:
        """Return an object's version, or None if it has gone or has no ETag by which to notice a change."""
        try:
            with self._failing_to("look at", path), self._fs.open_input_file(_key(path)) as opened:
                found = _version(opened)
        except QueryExecutionException:
            return None
        return found if found.etag else None

    def local_copy(self, path: str) -> str:
        """Return the path of a local file with the object's present contents. They are fetched only if they changed."""
        # The copy keeps the end of the object's name, from which readers tell its compression.
        copy = Path(self._scratch.path, uuid.uuid5(uuid.NAMESPACE_URL, path).hex, quote(path, safe="")[-200:])
        copy.parent.mkdir(exist_ok=True)
        partial, fetched = copy.with_name(str(threading.get_ident())), None
        # A large object comes in several requests, so it is whole only if it is the same afterwards.
        for _ in range(_DOWNLOAD_ATTEMPTS + 1):
            with self._failing_to("read", path), self._fs.open_input_file(_key(path)) as opened:
                now = _version(opened)
                if now.etag and now == self._copies.get(path):
                    return str(copy)
                if now == fetched:
                    partial.replace(copy)
                    self._copies[path] = now
                    return str(copy)
                with partial.open("wb") as file:
                    shutil.copyfileobj(opened, file, _CHUNK_BYTES)
                fetched = now
        raise QueryExecutionException(f"{path} kept changing while it was read.")

    # Writing

    def upload(self, file: Path, path: str) -> None:
        """Write a local file to the object at `path`."""
        with (
            file.open("rb") as source,
            self._failing_to("write", path),
            self._fs.open_output_stream(_key(path), compression=None) as destination,
        ):
            shutil.copyfileobj(source, destination, _CHUNK_BYTES)

    def copy(self, source: str, destination: str) -> None:
        """Copy an object within the store."""
        with self._failing_to("copy", source):
            self._fs.copy_file(_key(source), _key(destination))

    def delete(self, path: str) -> None:
        """Delete one object."""
        with self._failing_to("delete", path):
            self._fs.delete_file(_key(path))

    def delete_folder(self, folder: str) -> None:
        """Delete a folder and everything below it."""
        with self._failing_to("delete", folder):
            self._fs.delete_dir(_key(folder))

    @contextmanager
    def _failing_to(self, verb: str, path: str) -> Iterator[None]:
        """Turn the client's errors into ours, with credentials masked. A read of a missing object raises as it is."""
        try:
            yield
        except (OSError, ValueError) as error:
            if isinstance(error, FileNotFoundError) and verb == "read":
                raise
            reason = str(error)
            for secret in self._secrets:
                reason = reason.replace(secret, "***")
            raise QueryExecutionException(
                f"Could not {verb} {path}: {reason.rstrip('.')}. Check the spark.hadoop.fs.s3a.* settings."
            ) from None


def _key(url: str) -> str:
    """Return `bucket/key`, which is how Arrow names an object."""
    return url.partition("://")[2]


def _version(opened: NativeFile) -> ObjectVersion:
    headers = opened.metadata()
    return ObjectVersion(opened.size(), headers.get("Last-Modified", b""), headers.get("ETag", b""))
