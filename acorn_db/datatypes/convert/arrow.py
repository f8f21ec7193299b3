"""Converts flat Arrow arrays to and from plain memory, without importing pandas.

`pa.array`, `pa.scalar` and `Array.to_numpy` import pandas if it is installed, which takes longer than most queries.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import accumulate
from types import NoneType
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from acorn_db.datatypes.convert.arrow_sizes import check_size

# Arrow converts faster than we do. From about this many values on, that pays for the import.
_MANY = 500_000
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


def _epoch_micros(moment: datetime) -> int:
    return (moment - (_EPOCH.replace(tzinfo=UTC) if moment.tzinfo else _EPOCH)) // _MICROSECOND


# For each Arrow type, the Python class of its values, their code in `struct`, and how a value becomes a number.
_FIXED_WIDTH: dict[pa.DataType, tuple[type, str, Callable[[Any], Any]]] = {
    pa.int8(): (int, "b", int),
    pa.int16(): (int, "h", int),
    pa.int32(): (int, "i", int),
    pa.int64(): (int, "q", int),
    pa.float64(): (float, "d", float),
    pa.date32(): (date, "i", lambda day: day.toordinal() - _EPOCH.toordinal()),
    pa.timestamp("us"): (datetime, "q", _epoch_micros),
    pa.timestamp("us", "UTC"): (datetime, "q", _epoch_micros),
    pa.duration("us"): (timedelta, "q", lambda span: span // _MICROSECOND),
}


def arrow_array(values: Sequence[Any], arrow: pa.DataType) -> pa.Array:
    """Return `pa.array(values, arrow)`, without importing pandas for plain values of exactly that type."""
    if len(values) < _MANY and (packed := pack(values, arrow)) is not None:
        return packed
    array = pa.array(values, arrow)
    if arrow in (pa.string(), pa.binary()):
        check_size(array.nbytes)
    return array


def pack(values: Sequence[Any], arrow: pa.DataType) -> pa.Array | None:
    """Build an array by writing its buffers directly. Returns None if the values need Arrow's coercions."""
    kinds = _kinds(values)
    validity = _bitmap([value is not None for value in values]) if NoneType in kinds else None
    kinds.discard(NoneType)
    if not kinds:
        return pa.nulls(len(values), arrow)
    if arrow in _FIXED_WIDTH:
        kind, code, number = _FIXED_WIDTH[arrow]
        if kinds == {int} and pa.types.is_temporal(arrow):
            number = int
        elif kinds != {kind}:
            return None
        if validity is not None or number not in kinds:
            values = [0 if value is None else number(value) for value in values]
        try:
            buffers = [pa.py_buffer(struct.Struct(f"={len(values)}{code}").pack(*values))]
        except struct.error:
            return None
    elif kinds == {bool} and arrow == pa.bool_():
        buffers = [_bitmap(list(map(bool, values)))]
    elif kinds == {str} and arrow == pa.string():
        buffers = _texts(values if validity is None else [value or "" for value in values])
    elif kinds <= {bytes, bytearray} and arrow == pa.binary():
        buffers = _byte_strings([value or b"" for value in values])
    elif kinds == {float} and arrow == pa.float32():
        return arrow_array(values, pa.float64()).cast(arrow)
    elif kinds == {Decimal} and pa.types.is_decimal(arrow):
        return arrow_array([None if value is None else str(value) for value in values], pa.string()).cast(arrow)
    else:
        return None
    return pa.Array.from_buffers(arrow, len(values), [validity, *buffers])


def integers(array: pa.Array) -> npt.NDArray[Any]:
    """Return the data of a fixed-width array as integers, without a copy. Those at NULLs are arbitrary."""
    width = array.type.byte_width
    return np.frombuffer(array.buffers()[1] or b"", f"i{width}", len(array), array.offset * width)


def from_numpy(numbers: npt.NDArray[Any]) -> pa.Array:
    """`pa.array(numbers)`, without importing pandas."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def _kinds(values: Sequence[Any]) -> set[type]:
    """Return the set of the values' Python types."""
    # Most columns are of one type, and counting it is faster than hashing each.
    each = list(map(type, values))
    return set(each[:1] if each and each.count(each[0]) == len(each) else each)


def _bitmap(flags: list[bool]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def _texts(texts: Sequence[str]) -> list[pa.Buffer]:
    joined = "".join(texts)
    if joined.isascii():
        return [_offsets(texts), pa.py_buffer(joined.encode())]
    return _byte_strings([text.encode() for text in texts])


def _byte_strings(strings: list[bytes]) -> list[pa.Buffer]:
    return [_offsets(strings), pa.py_buffer(b"".join(strings))]


def _offsets(strings: Sequence[str | bytes]) -> pa.Buffer:
    offsets = list(accumulate(map(len, strings), initial=0))
    check_size(offsets[-1])
    return pa.py_buffer(struct.pack(f"={len(offsets)}i", *offsets))
