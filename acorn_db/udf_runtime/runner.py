"""The interface through which users' functions are called, and its in-process implementation.

A call has two parts: a description of the work, and the data to do it on. A description can be pickled with
`pickling.WorkPickler`, and refers to no session or connection. The data is Arrow in storage form, or the elements of an
RDD's partition. So an implementation is free to do the work in another process.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import pyarrow as pa

from acorn_db.datatypes.classes import DataType
from acorn_db.ir.udf import Udf
from acorn_db.udf_runtime.batching import in_pages
from acorn_db.udf_runtime.partitions import PartitionWork, run_on_copy
from acorn_db.udf_runtime.scalar import batch_function
from acorn_db.udf_runtime.vectorized import BatchFunction

T = TypeVar("T")


@dataclass(frozen=True)
class UdfWork:
    """A function that gives one value for each row: a scalar, pandas or Arrow UDF, or a UDTF.

    For a UDTF the value is an array of rows. For an aggregating UDF, each input row holds a whole group.
    """

    udf: Udf
    argument_types: tuple[DataType, ...]
    keywords: tuple[str, ...] = ()
    """The names by which the last arguments are passed."""


@dataclass(frozen=True)
class OperatorWork:
    """A function from a stream of tables to a stream of tables: `mapInPandas`, `applyInPandas` and their relatives."""

    function: Callable[[Iterator[pa.Table]], Iterator[pa.Table]]
    name: str
    """What an error message calls the function."""
    page_rows: int
    """About how many rows each table of the result should have."""


class UdfRunner(Protocol):
    """Calls users' functions. The engine owns one, and hands it to the DuckDB back end and to RDDs.

    An exception in a user's function is raised as a `PythonException` that holds its traceback. What the function adds
    to accumulators goes to `tasks.add`. An input iterator may read from the session, so it stays in this process.
    """

    def open_udf(self, work: UdfWork) -> BatchFunction:
        """Return a function that calls the UDF on one batch of arguments.

        The caller uses it for one action, on one batch at a time, but from any thread. State that the UDF keeps lasts
        from batch to batch, and no other action sees it.
        """

    def run_operator(self, work: OperatorWork, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        """Run an operator over `tables`, which are read as the result is. A grouped map gets one table a group."""

    def run_partition(self, work: PartitionWork[T], inputs: Sequence[Iterable[Any]]) -> T:
        """Compute one partition of an RDD from `inputs`, and return what the action makes of it."""

    def close(self) -> None:
        """Release what the runner holds. The engine calls this when its session stops."""


class InProcessRunner:
    """Calls users' functions in this process, on the caller's thread."""

    def open_udf(self, work: UdfWork) -> BatchFunction:
        return batch_function(work.udf, work.argument_types, work.keywords)

    def run_operator(self, work: OperatorWork, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        return in_pages(work.function(tables), work.name, work.page_rows)

    def run_partition(self, work: PartitionWork[T], inputs: Sequence[Iterable[Any]]) -> T:
        return run_on_copy(work, inputs)

    def close(self) -> None:
        """Do nothing, as this runner holds nothing between calls."""
