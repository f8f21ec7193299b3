"""Reads the ORC metadata that Arrow does not expose, and makes copies of a stripe that declare other types."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, TypeAlias

import pyarrow as pa

from acorn_db.errors import unsupported

Message: TypeAlias = dict[int, list[Any]]
"""A message of Protocol Buffers: for each field's number, its whole numbers or its bytes."""

# The numbers below are those of ORC's specification: first the kinds of types, then the fields of each message.
LONG, STRING, TIMESTAMP, VARCHAR, CHAR, INSTANT = 4, 7, 9, 16, 17, 18
_FOOTER_LENGTH, _CODEC, _BLOCK_SIZE, _METADATA_LENGTH = 1, 2, 3, 5
_CONTENT_LENGTH, _STRIPES, _TYPES, _ROWS, _STATISTICS, _CALENDAR = 2, 3, 4, 6, 7, 11
_OFFSET, _INDEX_LENGTH, _DATA_LENGTH, _STRIPE_FOOTER_LENGTH, _STRIPE_ROWS = 1, 2, 3, 4, 5
_STREAMS, _ENCODINGS, _WRITER_ZONE = 1, 2, 3
_KIND, _COLUMN, _LENGTH, _MAXIMUM_LENGTH, _VALUE_COUNT = 1, 2, 3, 4, 1

_MAGIC = b"ORC"
_PROLEPTIC = 2
_DATA_STREAM, _UNUSED_STREAM = 1, 4
_ZLIB, _SNAPPY, _LZ4, _ZSTD = 1, 2, 4, 5
_RUN_OF_ZEROS = {0: (b"\x7f\0\0", 130), 2: (b"\xc1\xff\0\0", 512)}
"""For each version of the encoding of whole numbers, the longest run of zeros and its length."""


class Layout:
    """The postscript and footers of one ORC file."""

    def __init__(self, path: str) -> None:
        self._path = path
        with open(path, "rb") as file:
            end = file.seek(-1, 2)
            length = file.read(1)[0]
            file.seek(end - length)
            self._postscript = _parsed(file.read(length))
            footer_length = _number(self._postscript, _FOOTER_LENGTH)
            file.seek(end - length - footer_length)
            self._footer = _parsed(self._unpacked(file.read(footer_length)))
        self._types = list(map(_parsed, self._footer[_TYPES]))

    @property
    def is_proleptic(self) -> bool:
        """Whether the file uses the proleptic Gregorian calendar. Otherwise days before 1582-10-15 are Julian."""
        return _number(self._footer, _CALENDAR) == _PROLEPTIC

    def kinds(self) -> list[tuple[int, int]]:
        """Return the type kind and the maximum length of each column, nested or not, with parents first."""
        return [(_number(each, _KIND), _number(each, _MAXIMUM_LENGTH)) for each in self._types]

    def writer_zone(self, stripe: int) -> str:
        """Return the time zone in which a stripe was written, which is UTC if it names none."""
        return bytes(self._stripe(stripe, with_streams=False)[2].get(_WRITER_ZONE, [b"UTC"])[0]).decode()

    def copy_of(self, stripe: int, new_kinds: Mapping[int, int], *, without_seconds: bool = False) -> pa.BufferReader:
        """Return an in-memory ORC file that holds one stripe, with type kinds replaced according to `new_kinds`.

        With `without_seconds`, timestamps keep only their fractions of a second.
        """
        place, streams, footer = self._stripe(stripe, with_streams=True)
        if without_seconds:
            added = self._zero_seconds(footer)
            streams += added
            place[_DATA_LENGTH] = [_number(place, _DATA_LENGTH) + len(added)]
        stripe_footer = self._packed(_encoded(footer))
        place |= {_OFFSET: [len(_MAGIC)], _STRIPE_FOOTER_LENGTH: [len(stripe_footer)]}
        content = _MAGIC + streams + stripe_footer
        kinds = (new_kinds.get(kind, kind) for kind, _ in self.kinds())
        changes: Message = {
            _CONTENT_LENGTH: [len(content)],
            _STRIPES: [_encoded(place)],
            _TYPES: [_encoded(each | {_KIND: [kind]}) for each, kind in zip(self._types, kinds, strict=True)],
            _ROWS: [_number(place, _STRIPE_ROWS)],
            _STATISTICS: [],
        }
        file_footer = self._packed(_encoded(self._footer | changes))
        postscript = _encoded(self._postscript | {_FOOTER_LENGTH: [len(file_footer)], _METADATA_LENGTH: [0]})
        return pa.BufferReader(content + file_footer + postscript + bytes([len(postscript)]))

    def _stripe(self, stripe: int, *, with_streams: bool) -> tuple[Message, bytes, Message]:
        """Return a stripe's entry in the file footer, its streams and its own footer."""
        place = _parsed(self._footer[_STRIPES][stripe])
        start, length = _number(place, _OFFSET), _number(place, _INDEX_LENGTH) + _number(place, _DATA_LENGTH)
        with open(self._path, "rb") as file:
            file.seek(start)
            streams = file.read(length) if with_streams else b""
            file.seek(start + length)
            return place, streams, _parsed(self._unpacked(file.read(_number(place, _STRIPE_FOOTER_LENGTH))))

    def _zero_seconds(self, footer: Message) -> bytes:
        """Change a stripe's footer so that seconds come from new streams of zeros, and return those."""
        streams, added = list(map(_parsed, footer[_STREAMS])), b""
        for stream in streams.copy():
            column = _number(stream, _COLUMN)
            if _number(stream, _KIND) == _DATA_STREAM and _number(self._types[column], _KIND) in (TIMESTAMP, INSTANT):
                run, run_length = _RUN_OF_ZEROS[_number(_parsed(footer[_ENCODINGS][column]), _KIND)]
                most = _number(_parsed(self._footer[_STATISTICS][column]), _VALUE_COUNT)
                zeros = self._packed(run * (most // run_length + 1))
                streams.append(stream | {_LENGTH: [len(zeros)]})
                stream[_KIND] = [_UNUSED_STREAM]
                added += zeros
        footer[_STREAMS] = list(map(_encoded, streams))
        return added

    def _packed(self, data: bytes) -> bytes:
        """Frame `data` as the file's codec requires, without compressing it: a chunk may be marked as uncompressed."""
        if not _number(self._postscript, _CODEC):
            return data
        size = _number(self._postscript, _BLOCK_SIZE)
        chunks = (data[at : at + size] for at in range(0, len(data), size))
        return b"".join((2 * len(chunk) + 1).to_bytes(3, "little") + chunk for chunk in chunks)

    def _unpacked(self, data: bytes) -> bytes:
        """Decompress a sequence of chunks, if the file is compressed."""
        if not (codec := _number(self._postscript, _CODEC)):
            return data
        chunks, at = [], 0
        while at < len(data):
            length, is_plain = divmod(int.from_bytes(data[at : at + 3], "little"), 2)
            chunk, at = data[at + 3 : at + 3 + length], at + 3 + length
            chunks.append(chunk if is_plain else self._decompressed(chunk, codec))
        return b"".join(chunks)

    def _decompressed(self, chunk: bytes, codec: int) -> bytes:
        if codec == _ZLIB:
            return zlib.decompress(chunk, -zlib.MAX_WBITS)
        if codec == _ZSTD:
            return bytes(pa.CompressedInputStream(pa.BufferReader(chunk), "zstd").read())
        if codec == _SNAPPY:
            return bytes(pa.decompress(chunk, _varint(iter(chunk)), "snappy"))
        if codec == _LZ4:
            return bytes(pa.decompress(chunk, _lz4_size(chunk), "lz4_raw"))
        raise unsupported(f"the codec of {self._path}", "Write the file with zstd, snappy or zlib.")


def _lz4_size(chunk: bytes) -> int:
    """Return the decompressed size of an LZ4 block, which the block does not state."""
    size = at = 0

    def length(short: int) -> int:
        nonlocal at
        total, has_more = short, short == 15
        while has_more:
            total, has_more, at = total + chunk[at], chunk[at] == 255, at + 1
        return total

    while True:
        token, at = chunk[at], at + 1
        literals = length(token >> 4)
        size, at = size + literals, at + literals + 2
        if at > len(chunk):
            return size
        size += length(token & 15) + 4


def _number(message: Message, field: int) -> int:
    """Return an integer field of a message, or 0 if it is absent."""
    return int(message.get(field, [0])[-1])


def _varint(data: Iterator[int]) -> int:
    value = 0
    for position, byte in enumerate(data):
        value |= (byte & 127) << 7 * position
        if byte < 128:
            break
    return value


def _parsed(data: bytes) -> Message:
    """Decode a Protocol Buffers message. The messages that are read here have no fixed-width fields."""
    message: Message = {}
    remaining = iter(data)
    while tag := _varint(remaining):
        number = _varint(remaining)
        message.setdefault(tag >> 3, []).append(bytes(islice(remaining, number)) if tag & 7 == 2 else number)
    return message


def _encoded(message: Message) -> bytes:
    """Encode a Protocol Buffers message."""
    parts = []
    for field, values in sorted(message.items()):
        for value in values:
            if isinstance(value, bytes):
                parts += [_varints([field << 3 | 2, len(value)]), value]
            else:
                parts.append(_varints([field << 3, value]))
    return b"".join(parts)


def _varints(values: Iterable[int]) -> bytes:
    data = bytearray()
    for value in values:
        while value > 127:
            data.append(value & 127 | 128)
            value >>= 7
        data.append(value)
    return bytes(data)
