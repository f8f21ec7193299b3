"""Runs users' functions on Spark's executors, by the same rules as on DuckDB.

The executors get this package as an archive, so they need only what PySpark's own Arrow UDFs need.
"""

from __future__ import annotations

import importlib
import io
import pickle
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from acorn_db.backends.spark import arrow_conversion
from acorn_db.datatypes.classes import DataType
from acorn_db.datatypes.convert.python import storage_type
from acorn_db.errors import PySparkPicklingError, unsupported
from acorn_db.ir.expr import Ref
from acorn_db.ir.udf import Udf
from acorn_db.sources.files.scratch import Scratch
from acorn_db.udf_runtime.pickling import WorkPickler
from acorn_db.udf_runtime.runner import InProcessRunner, OperatorWork, UdfWork

_SHIPPED = ("acorn_db", "acorn_db.translators", "acorn_db.verifier", "bytecode", "cloudpickle")
_BATCH_ROWS = 10_000
Report = Callable[..., None]


class Function:
    """A UDF on an executor, which Spark calls as an Arrow UDF.

    Spark calls it on every row, whatever CASE is around it. So its first column says on which rows the UDF is to run,
    and the others get NULL.
    """

    def __init__(self, udf: Udf, types: Sequence[DataType], keywords: tuple[str, ...], report: Report) -> None:
        self._function = InProcessRunner().open_udf(UdfWork(udf, tuple(types), keywords))
        self._report = report
        self._types, self._returns = types, udf.returns

    def __call__(self, columns: Sequence[pa.Array]) -> pa.Array:
        started, (wanted, *args) = time.perf_counter(), columns
        count = wanted.true_count
        if count:
            pairs = zip(args, self._types, strict=True)
            results = self._function(
                [pa.chunked_array([arrow_conversion.array_from_spark(a.filter(wanted), t)]) for a, t in pairs], count
            )
        else:
            results = pa.nulls(0, storage_type(self._returns))
        if count < len(wanted):
            mask = wanted.to_numpy(zero_copy_only=False)
            results = results.take(pa.array(mask.cumsum() - 1, mask=~mask))
        self._report(rows=count, seconds=time.perf_counter() - started)
        return arrow_conversion.array_for_spark(results, self._returns)


class Operator:
    """A user-defined operator on an executor."""

    def __init__(
        self,
        function: Callable[[Iterator[pa.Table]], Iterator[pa.Table]],
        name: str,
        takes: Sequence[Ref],
        gives: Sequence[Ref],
        report: Report,
    ) -> None:
        self._work = OperatorWork(function, name, _BATCH_ROWS)
        self._takes, self._gives, self._report = takes, gives, report

    def on_partition(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Run the operator on one partition, for Spark's `mapInArrow`."""
        for page in self._run(pa.Table.from_batches([batch]) for batch in batches):
            yield from page.to_batches()

    def on_group(self, group: pa.Table) -> pa.Table:
        """Run the operator on one group, for Spark's `applyInArrow`."""
        nothing = pa.table([pa.nulls(0)] * len(self._gives), names=[f"c{c.index}" for c in self._gives])
        return pa.concat_tables(list(self._run([group])) or [arrow_conversion.table_for_spark(nothing, self._gives)])

    def _run(self, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
        def received(table: pa.Table) -> pa.Table:
            self._report(rows=table.num_rows)
            return arrow_conversion.in_storage_form(table, self._takes)

        started = time.perf_counter()
        for page in InProcessRunner().run_operator(self._work, map(received, tables)):
            yield arrow_conversion.table_for_spark(page, self._gives)
        self._report(seconds=time.perf_counter() - started)


class _Pickler(WorkPickler):
    """Refuses what works only in the program's own process, such as an accumulator."""

    def reducer_override(self, obj: Any) -> Any:
        if feature := getattr(type(obj), "_only_in_this_process", None):
            raise unsupported(f"{feature} on the Spark engine", "Return the values in a column, and aggregate that.")
        return super().reducer_override(obj)


def pickled(work: object) -> bytes:
    """Pickle `work` for the executors. Raise PySpark's error if it cannot be pickled."""
    stream = io.BytesIO()
    try:
        _Pickler(stream).dump(work)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise PySparkPicklingError(f"Could not serialize object: {error}", "CANNOT_SERIALIZE") from error
    return stream.getvalue()


@cache
def archive() -> str:
    """Return the path of a zip of the packages that the executors import.

    The file lasts as long as the process, since Spark reads it again for each new executor.
    """
    file = _folder().path / "acorn_db.zip"
    members: dict[Path, Path] = {}
    for package in _SHIPPED:
        folder = Path(str(importlib.import_module(package).__file__)).parent
        members |= {Path(*package.split("."), path.relative_to(folder)): path for path in folder.rglob("*.py")}
    with zipfile.ZipFile(file, "w", strict_timestamps=False) as zipped:
        for name, path in members.items():
            zipped.write(path, name)
    return str(file)


_folder = cache(Scratch)
