"""Keeps Arrow arrays within the 2 GiB that their 32-bit offsets can reach, by cutting rows into pieces.

Storage form and public form both have such offsets. Arrow's *large* types, with 64 bits, are only intermediate.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

import pyarrow as pa

from acorn_db.errors import QueryExecutionException

T = TypeVar("T")

MAX_BYTES = 2**31 - 2
_LARGE_TYPES = {pa.string(): pa.large_string(), pa.binary(): pa.large_binary()}
_REGULAR_TYPES = {large: regular for regular, large in _LARGE_TYPES.items()}


class TooLarge(QueryExecutionException):
    """Values do not fit in one array. `in_pieces` then tries fewer at a time."""


def check_size(size: int) -> None:
    """Raise `TooLarge` if `size` bytes do not fit in one array."""
    if size > MAX_BYTES:
        raise TooLarge(f"{size:,} bytes do not fit in one Arrow array, which holds 2 GiB. Make the values smaller.")


def in_pieces(convert: Callable[[Any], T], rows: Any) -> list[T]:
    """Apply `convert` to `rows`, which may be anything sliceable, halving each piece that raises `TooLarge`."""
    pending, pieces = [rows], []
    while pending:
        part = pending.pop()
        try:
            pieces.append(convert(part))
        except TooLarge:
            if len(part) < 2:
                raise
            pending += [part[len(part) // 2 :], part[: len(part) // 2]]
    return pieces


def column_in_pieces(convert: Callable[[Any], pa.Array], values: Any) -> pa.Array | pa.ChunkedArray:
    """Return `convert(values)`, as a chunked array only if it is too large for one array."""
    arrays = in_pieces(convert, values)
    return arrays[0] if len(arrays) == 1 else pa.chunked_array(arrays)


def fitting(values: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Return the values in a form that can become one array with 32-bit offsets. Raises if they are too large."""
    if values.get_total_buffer_size() <= MAX_BYTES:
        return values
    check_size(values.nbytes)
    # A slice keeps the offsets of what it was cut from, and a copy starts again from zero.
    return pa.concat_arrays(chunks_of(values))


def split(table: pa.Table) -> list[pa.Table]:
    """Split a table into slices in which every column fits in one array."""

    def checked(part: pa.Table) -> pa.Table:
        for column in part.columns:
            check_size(column.nbytes)
        return part

    return [table] if table.get_total_buffer_size() <= MAX_BYTES else in_pieces(checked, table)


def chunks_of(values: pa.Array | pa.ChunkedArray) -> list[pa.Array]:
    """Return the chunks of a chunked array, or a plain array as the only chunk."""
    return list(values.chunks) if isinstance(values, pa.ChunkedArray) else [values]


def narrowed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cast a column of any size from large types to regular ones, splitting chunks where needed."""
    target = regular_type(column.type)
    if target == column.type:
        return column
    pieces = (in_pieces(lambda part: fitting(part).cast(target), chunk) for chunk in column.chunks)
    return pa.chunked_array([array for arrays in pieces for array in arrays], target)


def joined(arrays: list[pa.Array]) -> pa.Array:
    """Concatenate arrays into one of any size. The result has large types, unless there was only one array."""
    if len(arrays) == 1:
        return arrays[0]
    return pa.concat_arrays([array.cast(large_type(array.type)) for array in arrays])


@lru_cache(maxsize=1024)
def regular_type(arrow: pa.DataType) -> pa.DataType:
    """Return the type with 32-bit offsets at every level."""
    return _retyped(arrow, _REGULAR_TYPES, pa.list_)


def large_type(arrow: pa.DataType) -> pa.DataType:
    """Return the type with 64-bit offsets for strings, binaries and lists at every level."""
    return _retyped(arrow, _LARGE_TYPES, pa.large_list)


def _retyped(
    arrow: pa.DataType, atoms: dict[pa.DataType, pa.DataType], list_type: Callable[[pa.Field], pa.DataType]
) -> pa.DataType:
    """Rebuild a type with its leaf types replaced through `atoms`, and its lists made by `list_type`."""

    def field(inner: pa.Field) -> pa.Field:
        return inner.with_type(_retyped(inner.type, atoms, list_type))

    match arrow:
        case pa.MapType():
            return pa.map_(field(arrow.key_field), field(arrow.item_field))
        case pa.ListType() | pa.LargeListType():
            return list_type(field(arrow.value_field))
        case pa.StructType():
            return pa.struct(map(field, arrow))
    return atoms.get(arrow, arrow)
