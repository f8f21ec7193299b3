"""Streams of rows that Python reads from files as DuckDB asks for them."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True)
class Stream:
    """An Arrow stream that starts afresh for each scan, because one action may read a table twice."""

    schema: pa.Schema
    batches: Callable[[], Iterator[pa.RecordBatch]]

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self.schema, self.batches()).__arrow_c_stream__()


def file_index(position: int, rows: int) -> pa.Array:
    """Return the column `file_index` for a batch: the position of its file, repeated for each row."""
    return pa.Array.from_buffers(pa.int32(), rows, [None, pa.py_buffer(array("i", [position]) * rows)])
