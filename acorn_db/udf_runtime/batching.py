"""Cuts the input and the output of user-defined operators, such as `applyInPandas`, into pieces of bounded size."""

from __future__ import annotations

import contextvars
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, pairwise
from operator import itemgetter

import numpy as np
import pyarrow as pa

from acorn_db.datatypes.convert.arrow import integers
from acorn_db.datatypes.convert.arrow_sizes import split
from acorn_db.functions.registry import apply
from acorn_db.ir.expr import AggregateCall, EvalMode, Expr, Over, RowPosition, SortKey
from acorn_db.ir.plan import Plan, Sort, Window, project
from acorn_db.udf_runtime.scalar import user_code

_PAGE_BYTES = 64 << 20
_SMALL_BYTES = 1 << 16


def in_groups(rows: Plan, keys: Sequence[int]) -> Plan:
    """Return a plan that sorts `rows` by group, keeping their order within each group.

    An added last column numbers the groups, so the engine decides which keys are equal, and Python does not.
    """
    numbered = project(rows, (*rows.columns, RowPosition()))
    rank = apply("dense_rank", EvalMode())
    assert isinstance(rank, AggregateCall)
    ranked = Window(numbered, (Over(rank, (), _ascending(rows.columns[at] for at in keys), None),))
    *_, position, group = ranked.columns
    return project(Sort(ranked, _ascending([group, position])), (*rows.columns, group))


def _ascending(keys: Iterable[Expr]) -> tuple[SortKey, ...]:
    return tuple(SortKey(key, True, True) for key in keys)


def groups(pages: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Yield one table for each group in the result of `in_groups`. A group may span several pages."""
    for _, runs in groupby(chain.from_iterable(map(_runs, pages)), key=itemgetter(0)):
        yield pa.concat_tables([rows for _, rows in runs])


def _runs(page: pa.Table) -> Iterator[tuple[int, pa.Table]]:
    """Yield the number and the rows of each group in one page, without the column of numbers."""
    last = page.num_columns - 1
    numbers, starts = np.unique(integers(page.column(last).combine_chunks()), return_index=True)
    rows = page.remove_column(last)
    for number, (start, end) in zip(numbers.tolist(), pairwise([*starts.tolist(), page.num_rows]), strict=True):
        yield number, rows.slice(start, end - start)


def in_pages(results: Iterator[pa.Table], name: str, rows: int) -> Iterator[pa.Table]:
    """Run a user's operator by reading `results`, and gather them into tables of about `rows` rows."""
    context = contextvars.Context()  # not the caller's, which holds the settings of `decimal` and of NumPy
    while True:
        gathered, count, size = [], 0, 0
        with user_code(name):
            while (table := context.run(next, results, None)) is not None:
                gathered.append(_detached(table))
                count, size = count + table.num_rows, size + gathered[-1].get_total_buffer_size()
                if count >= rows or size >= _PAGE_BYTES:
                    break
        if not gathered:
            return
        yield from (page.combine_chunks() for page in split(pa.concat_tables(gathered)))


def _detached(table: pa.Table) -> pa.Table:
    """Return `table`, or a copy if it is a small slice of large buffers.

    A slice, such as `head(1)` gives, keeps alive all that it was cut from.
    """
    held = table.get_total_buffer_size()
    if held < _SMALL_BYTES or held < 2 * table.nbytes:
        return table
    columns = [
        pa.chunked_array([pa.concat_arrays([c]) for c in column.chunks], column.type) for column in table.columns
    ]
    return pa.table(columns, schema=table.schema)
