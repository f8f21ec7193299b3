"""Calls pandas and Arrow UDFs: on a batch of rows, on a stream of batches, or on each group."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from acorn_db.datatypes.classes import ArrayType, DataType, StructType
from acorn_db.datatypes.convert.arrow_sizes import chunks_of, column_in_pieces, fitting
from acorn_db.datatypes.convert.pandas import from_series, require_pandas, to_flat_series, to_series
from acorn_db.datatypes.convert.python import from_public, to_public
from acorn_db.errors import PySparkRuntimeError, PySparkTypeError
from acorn_db.ir.udf import Convention, Udf

BatchFunction = Callable[[Sequence[pa.ChunkedArray], int], pa.Array | pa.ChunkedArray]
"""Takes argument columns in storage form and their length. Returns the result column, chunked only past 2 GiB."""


def series_function(function: Callable[..., Any], udf: Udf, types: Sequence[DataType]) -> BatchFunction:
    """Return a function that calls a pandas or Arrow UDF on one batch, and checks its result."""
    if udf.convention.aggregates:
        return _on_groups(function, udf, types[0])
    streams: dict[int, _Stream] = {}
    convert = _to_array if udf.in_arrow else to_series

    def call(columns: Sequence[pa.ChunkedArray], count: int) -> pa.Array:
        args = [convert(column, t, udf.zone) for column, t in zip(columns, types, strict=True)]
        if udf.convention is Convention.SERIES:
            results = [function(*args)]
        else:
            # A stream for each of the engine's threads: what a function opens may be tied to its thread.
            stream = streams.setdefault(threading.get_ident(), _Stream(function))
            results = stream.feed(_one_or_tuple(args), count)
        arrays = [chunk for result in results for chunk in chunks_of(_column(result, udf))]
        if (given := sum(map(len, arrays))) != count:
            raise PySparkRuntimeError(
                f"The UDF must give one value for each row, but gave {given} for {count}.", "RESULT_ROWS_MISMATCH"
            )
        return arrays[0] if len(arrays) == 1 else column_in_pieces(_as_one, pa.chunked_array(arrays))

    return call


class _Stream:
    """Keeps an iterator UDF suspended between batches, so that it sets itself up only once.

    If it asks for the next batch before it has given the results of this one, its input ends there, as a partition
    would. The next batch then calls it again.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._waiting: deque[object] = deque()
        self._results: Iterator[Any] | None = None
        self._input_ended = False

    def feed(self, batch: object, count: int) -> list[Any]:
        """Give the function one batch of `count` rows, and return what it yields for them."""
        self._waiting.append(batch)
        if self._results is None:
            self._input_ended = False
            self._results = iter(self._function(self._batches()))
        results = []
        for result in self._results:
            results.append(result)
            count -= len(result)
            if count <= 0 and not self._input_ended:
                return results
        self._results = None
        return results

    def _batches(self) -> Iterator[object]:
        while self._waiting:
            yield self._waiting.pop()
        self._input_ended = True


def _on_groups(function: Callable[..., Any], udf: Udf, gathered: DataType) -> BatchFunction:
    """Return the batch function of an aggregating UDF.

    Each value of its one argument is a whole group: an array with a struct of arguments for each row.
    """
    assert isinstance(gathered, ArrayType)
    record = gathered.elementType
    assert isinstance(record, StructType)

    convert = _to_array if udf.in_arrow else to_flat_series

    def on_group(rows: pa.StructArray) -> Any:
        args = [convert(column, f.dataType, udf.zone) for column, f in zip(rows.flatten(), record, strict=True)]
        return function(*args) if udf.convention is Convention.GROUP else function(iter([_one_or_tuple(args)]))

    def call(columns: Sequence[pa.ChunkedArray], count: int) -> pa.Array:
        results = [on_group(group.values) for group in from_public(columns[0], gathered)]
        if udf.in_arrow:
            return _column(pa.array([r.as_py() if isinstance(r, pa.Scalar) else r for r in results]), udf)
        return from_series(require_pandas().Series(results, dtype=object), udf.returns, udf.zone)

    return call


def _as_one(chunks: pa.ChunkedArray) -> pa.Array:
    return pa.concat_arrays(chunks_of(fitting(chunks)))


def _one_or_tuple(args: Sequence[object]) -> object:
    return args[0] if len(args) == 1 else tuple(args)


def _to_array(column: pa.Array | pa.ChunkedArray, data_type: DataType, zone: str) -> pa.Array:
    """Convert a column in storage form to the array that an Arrow UDF takes."""
    schema = StructType().add("value", data_type)
    return to_public(pa.table({"value": column}), schema, zone).column(0).combine_chunks()


def _column(result: Any, udf: Udf) -> pa.Array | pa.ChunkedArray:
    """Check the class of a UDF's result, and convert it to storage form."""
    if udf.in_arrow:
        if not isinstance(result, pa.Array | pa.ChunkedArray):
            raise PySparkTypeError(
                f"An Arrow UDF must give an array, not a {type(result).__name__}.", "UDF_RETURN_TYPE"
            )
        return column_in_pieces(lambda part: from_public(fitting(part), udf.returns, udf.zone), result)
    pandas = require_pandas()
    wanted = pandas.DataFrame if isinstance(udf.returns, StructType) else pandas.Series
    if not isinstance(result, wanted):
        raise PySparkTypeError(
            f"A pandas UDF of {udf.returns.simpleString()} must give a {wanted.__name__}, "
            f"not a {type(result).__name__}.",
            "UDF_RETURN_TYPE",
        )
    return column_in_pieces(lambda part: from_series(part, udf.returns, udf.zone), result)
