"""Reads and writes text files that are compressed as a whole. The file name's suffix gives the codec."""

from __future__ import annotations

import bz2
import gzip
import io
import os
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import pyarrow as pa

from acorn_db.errors import IllegalArgumentException, unsupported

UNPACKING_ERRORS = (OSError, EOFError, zlib.error)


class Packer(Protocol):
    """A streaming compressor, as `zlib` and `bz2` provide."""

    def compress(self, data: bytes, /) -> bytes: ...
    def flush(self) -> bytes: ...


PACKERS: dict[str, Callable[[], Packer]] = {
    ".gz": partial(zlib.compressobj, wbits=31),
    ".bz2": bz2.BZ2Compressor,
    ".deflate": zlib.compressobj,
}
_HADOOP_CODECS = "org.apache.hadoop.io.compress."
_ENDINGS = {"none": "", "uncompressed": "", "gzip": ".gz", "bzip2": ".bz2", "deflate": ".deflate"}


def _through_arrow(codec: str, path: str) -> io.BufferedReader:
    return io.BufferedReader(pa.CompressedInputStream(pa.OSFile(path), codec))


_OPENERS: dict[str, Callable[[str], Any]] = {
    ".gz": gzip.open,
    ".gzip": gzip.open,
    ".bz2": bz2.open,
    ".deflate": partial(_through_arrow, "gzip"),
    ".zst": partial(_through_arrow, "zstd"),
    ".zstd": partial(_through_arrow, "zstd"),
}


def ending(path: str) -> str:
    """Return the suffix that marks a file as compressed, or an empty string."""
    suffix = os.path.splitext(path)[1]
    if suffix in (".snappy", ".lz4"):
        raise unsupported(f"Hadoop's {suffix} files, such as {path}", "Use gzip or bzip2.")
    return suffix if suffix in _OPENERS else ""


def ending_for(codec: str) -> str:
    """Return the file suffix for writing with `codec`, which is a short name or the name of Hadoop's class."""
    if codec.startswith(_HADOOP_CODECS):
        codec = codec.removeprefix(_HADOOP_CODECS).removesuffix("Codec").replace("Default", "Deflate")
    if codec.lower() in ("snappy", "lz4", "zstd"):
        raise unsupported(f"writing text with the codec {codec}", "Use gzip, bzip2 or deflate.")
    if codec.lower() not in _ENDINGS:
        raise IllegalArgumentException(
            f"There is no codec {codec}. Choose from {', '.join(_ENDINGS)}.", "CODEC_NOT_AVAILABLE"
        )
    return _ENDINGS[codec.lower()]


def unpacked(path: str) -> io.BufferedReader:
    """Open a file for reading bytes, decompressing it if its suffix names a codec."""
    return _OPENERS[suffix](path) if (suffix := ending(path)) else open(path, "rb")
