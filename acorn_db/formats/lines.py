"""Reads a file as lines, as Spark does: line ends are found in the bytes, before anything is decoded."""

from __future__ import annotations

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager

from acorn_db.errors import IllegalArgumentException, SparkRuntimeException
from acorn_db.formats.compression import UNPACKING_ERRORS, unpacked
from acorn_db.formats.options import Options

_BLOCK = 1 << 20


def line_end_of(options: Options) -> str:
    """Return the option `lineSep`. An empty string stands for any of LF, CR and CRLF."""
    if options.get("lineSep") == "":
        raise IllegalArgumentException("The option lineSep cannot be empty.")
    return options.text("lineSep", default="")


def whole(path: str, skips_unreadable: bool) -> Iterator[bytes]:
    """Yield the whole file as one piece, or nothing if it is unreadable and `skips_unreadable` is set."""
    with _opened(path, skips_unreadable) as stream:
        yield stream.read()


def runs(path: str, ending: bytes, skips_unreadable: bool) -> Iterator[bytes]:
    """Yield the file in blocks of whole lines.

    The lines of a block are separated by `ending`, or by LF if that is empty. The last line of a block has no ending.
    """
    between = ending or b"\n"
    with _opened(path, skips_unreadable) as stream:
        rest, block = b"", stream.read(_BLOCK).removeprefix(codecs.BOM_UTF8)
        while block:
            if not ending and b"\r" in block:
                if block.endswith(b"\r") and stream.peek(1).startswith(b"\n"):
                    block += stream.read(1)
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            data = rest + block
            # An ending such as `--` may overlap itself, so it is sought from the left.
            rest = (data.split(between) if len(between) > 1 else data.rpartition(between))[-1]
            if len(rest) < len(data):
                yield data[: len(data) - len(rest) - len(between)]
            block = stream.read(max(_BLOCK, len(rest)))
        if rest:
            yield rest


def lines(path: str, ending: bytes, skips_unreadable: bool) -> Iterator[bytes]:
    """Yield each line of the file, without its ending."""
    for run in runs(path, ending, skips_unreadable):
        yield from run.split(ending or b"\n")


@contextmanager
def _opened(path: str, skips_unreadable: bool) -> Iterator[io.BufferedReader]:
    """Open and decompress a file. With `skips_unreadable`, a read error ends the `with` block silently."""
    try:
        with unpacked(path) as stream:
            yield stream
    except UNPACKING_ERRORS as error:
        if not skips_unreadable:
            raise SparkRuntimeException(f"{path} cannot be read: {error}.", "FAILED_READ_FILE.NO_HINT") from error
