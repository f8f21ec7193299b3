"""Wraps users' functions of pandas frames or Arrow tables as operators on tables in storage form."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from acorn_db.datatypes.classes import DataType, StructType
from acorn_db.datatypes.convert.arrow_sizes import column_in_pieces, fitting, in_pieces, split
from acorn_db.datatypes.convert.pandas import from_series, require_pandas, to_flat_series, to_frame
from acorn_db.datatypes.convert.python import from_public, from_python, storage_table, to_public
from acorn_db.errors import PySparkRuntimeError, PySparkTypeError, PySparkValueError
from acorn_db.ir.udf import Udf
from acorn_db.udf_runtime.scalar import for_one_action

T = TypeVar("T")


@dataclass(frozen=True)
class FrameFunction:
    """A user's function of whole frames, with the schemas that it `takes` and `gives`.

    Each `map_` method is the operator for one of PySpark's ways of calling it.
    """

    udf: Udf
    takes: StructType
    gives: StructType
    batch_rows: int
    in_arrow: bool

    def map_pandas(self, pages: Iterator[pa.Table]) -> Iterator[pa.Table]:
        """Run `mapInPandas`: call the function once, on an iterator of pandas frames."""
        frames = (frame for page in pages for frame in self._pieces(page))
        yield from self._from_frames(for_one_action(self.udf)(frames))

    def map_arrow(self, pages: Iterator[pa.Table]) -> Iterator[pa.Table]:
        """Run `mapInArrow`: call the function once, on an iterator of record batches."""
        batches = (batch for page in pages for batch in self._pieces(page))
        for batch in _each(for_one_action(self.udf)(batches), pa.RecordBatch):
            if batch.num_columns != len(self.gives):
                raise PySparkRuntimeError(
                    f"The result has {batch.num_columns} columns, but {len(self.gives)} were declared.",
                    "RESULT_COLUMN_SCHEMA_MISMATCH",
                )
            pairs = zip(batch.columns, self.gives, strict=True)
            yield self._table([self._stored(column, field.dataType) for column, field in pairs], batch.num_rows)

    def map_groups(self, groups: Iterator[pa.Table], *, keys: StructType | None, iterated: bool) -> Iterator[pa.Table]:
        """Run `applyInPandas` or `applyInArrow`: call the function once for each group.

        In each group the key columns follow the frame's own. The function gets the key if `keys` is given. If
        `iterated`, it takes and gives iterators.
        """
        function = for_one_action(self.udf)
        for group in groups:
            data = self._pieces(group) if iterated else self._whole(group, self.takes)
            result = function(*self._key(group, len(self.takes), keys), data)
            yield from self._from_results(result if iterated else [result], iterated=iterated)

    def map_pairs(
        self, groups: Iterator[pa.Table], *, keys: StructType | None, right: StructType
    ) -> Iterator[pa.Table]:
        """Run a cogrouped map: call the function on the left rows and the right rows of each group.

        Each row has the columns of both sides, then whether it is from the right side, then the keys.
        """
        function, middle = for_one_action(self.udf), len(self.takes)
        end = middle + len(right)
        for group in groups:
            left_rows = group.select(range(middle)).filter(pc.invert(group.column(end)))
            right_rows = group.select(range(middle, end)).filter(group.column(end))
            sides = self._whole(left_rows, self.takes), self._whole(right_rows, right)
            yield from self._from_results([function(*self._key(group, end + 1, keys), *sides)], iterated=False)

    def _key(self, group: pa.Table, start: int, keys: StructType | None) -> list[tuple[Any, ...]]:
        """Return the group's key as a list of one argument, or an empty list if the function takes no key."""
        if keys is None:
            return []
        row = group.slice(0, 1).select(range(start, start + len(keys)))
        if self.in_arrow:
            return [tuple(column[0] for column in to_public(row, keys, self.udf.zone).columns)]
        columns = zip(row.columns, keys, strict=True)
        return [tuple(to_flat_series(column, key.dataType, self.udf.zone).iloc[0] for column, key in columns)]

    def _whole(self, table: pa.Table, schema: StructType) -> Any:
        """Convert the leading columns of `table` to the pandas frame or Arrow table that the function takes."""
        convert = to_public if self.in_arrow else to_frame
        return convert(table.select(range(len(schema))), schema, self.udf.zone)

    def _pieces(self, table: pa.Table) -> Iterator[Any]:
        """Yield `table` as pandas frames or record batches of at most `batch_rows` rows."""
        for part in self._parts(table):
            piece = self._whole(part, self.takes)
            if self.in_arrow:
                yield from piece.combine_chunks().to_batches()
            else:
                yield piece

    def _from_results(self, results: Iterable[Any], *, iterated: bool) -> Iterator[pa.Table]:
        """Convert what a grouped map returned to tables in storage form."""
        if not self.in_arrow:
            return self._from_frames(results)
        tables = _each(results, pa.RecordBatch if iterated else pa.Table)
        return (self._by_name(table) for table in tables if table.num_columns)

    def _by_name(self, result: pa.Table | pa.RecordBatch) -> pa.Table:
        """Convert an Arrow result to storage form, matching its columns to the declared ones by name."""
        declared = to_public(
            self._table([from_python([], f.dataType) for f in self.gives], 0), self.gives, "UTC"
        ).schema
        given, wanted = ({field.name: field.type for field in schema} for schema in (result.schema, declared))
        if given != wanted:
            raise PySparkRuntimeError(
                f"The result has the columns {given}, but {wanted} were declared.",
                "RESULT_COLUMN_TYPES_MISMATCH" if given.keys() == wanted.keys() else "RESULT_COLUMN_NAMES_MISMATCH",
            )
        return self._table([self._stored(result[f.name], f.dataType) for f in self.gives], result.num_rows)

    def _stored(self, column: pa.Array | pa.ChunkedArray, t: DataType) -> pa.Array | pa.ChunkedArray:
        """Convert one column of an Arrow result to storage form."""
        return column_in_pieces(lambda part: from_public(fitting(part), t, self.udf.zone), column)

    def _parts(self, table: pa.Table) -> Iterator[pa.Table]:
        """Slice `table` by `batch_rows`, and further where a slice is too large for one Arrow array."""
        step = self.batch_rows if self.batch_rows > 0 else table.num_rows
        return (part for start in range(0, table.num_rows, step) for part in split(table.slice(start, step)))

    def _from_frames(self, frames: Iterable[Any]) -> Iterator[pa.Table]:
        """Convert pandas results to tables in storage form."""
        for frame in _each(frames, require_pandas().DataFrame):
            for rows in in_pieces(lambda part: from_series(part, self.gives, self.udf.zone), frame):
                yield self._table(rows.flatten(), len(rows))

    def _table(self, columns: list[pa.Array], length: int) -> pa.Table:
        """Build a result table. Raise if a column that was declared not nullable holds NULL."""
        for column, field in zip(columns, self.gives, strict=True):
            if column.null_count and not field.nullable:
                raise PySparkValueError(f"The result has NULL in `{field.name}`, which was declared not nullable.")
        return storage_table(columns, length)


def _each(results: Any, kind: type[T]) -> Iterator[T]:
    """Yield each result, and raise at the first that is not a `kind`."""
    for result in results:
        if not isinstance(result, kind):
            raise PySparkTypeError(f"Expected a {kind.__name__}, but got a {type(result).__name__}.", "UDF_RETURN_TYPE")
        yield result
