"""`RDD`: lazy chains of Python functions. They are neither translated nor matched by the cache."""

from __future__ import annotations

import builtins
import contextlib
import copy
import functools
import heapq
import itertools
import math
import operator
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, Self, TypeAlias, TypeVar

from acorn_db.datatypes.classes import DataType, StructType
from acorn_db.errors import IllegalArgumentException, PySparkRuntimeError, PySparkValueError
from acorn_db.ir.plan import in_own_order
from acorn_db.sql.core.rdd_tasks import (
    Kept,
    Partition,
    Partitions,
    batched_slices,
    coalesced,
    concatenated,
    paired,
    slices,
)
from acorn_db.sql.frame.storage_level import StorageLevel
from acorn_db.sql.local.schema import infer_schema
from acorn_db.sql.unsupported import lacking
from acorn_db.udf_runtime.partitions import Step, copied

if TYPE_CHECKING:
    from acorn_db.datatypes.row import Row
    from acorn_db.sql.core.context import SparkContext
    from acorn_db.sql.dataframe import DataFrame

T = TypeVar("T")
U = TypeVar("U")
Unary: TypeAlias = Callable[[Any], Any]
Binary: TypeAlias = Callable[[Any, Any], Any]

_ROWS_TO_INFER_FROM = 100


def _identity(value: T) -> T:
    return value


class ResultIterable(Generic[T]):
    """The values of one key. As in Spark, it has a length but cannot be indexed."""

    def __init__(self, data: Sequence[T]) -> None:
        self.data = data

    def __iter__(self) -> Iterator[T]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)


class RDD(Generic[T]):
    """Python values in partitions. Nothing runs until an action, and an error in a function is a `PythonException`."""

    def __init__(self, partitions: Partitions, context: SparkContext) -> None:
        self._partitions = self._uncached = partitions
        self._level = StorageLevel.NONE
        self.context = self.ctx = context
        self._runner = context._session._engine.udf_runner

    def __getattr__(self, name: str) -> Any:
        raise lacking(self, name)

    def __reduce__(self) -> Any:
        raise PySparkRuntimeError(
            "A function cannot use an RDD. Collect it first, or join instead.", "RDD_TRANSFORM_ONLY_VALID_ON_DRIVER"
        )

    # Element by element

    def mapPartitionsWithIndex(self, f: Step, preservesPartitioning: bool = False) -> RDD[Any]:
        return RDD(self._partitions.then(f), self.context)

    def mapPartitions(self, f: Callable[[Iterator[T]], Iterable[U]], preservesPartitioning: bool = False) -> RDD[U]:
        return self.mapPartitionsWithIndex(lambda _, elements: f(elements))

    def map(self, f: Callable[[T], U], preservesPartitioning: bool = False) -> RDD[U]:
        # Not the builtin: there a StopIteration from `f` would quietly end the partition.
        return self.mapPartitions(lambda elements: (f(element) for element in elements))

    def flatMap(self, f: Callable[[T], Iterable[U]], preservesPartitioning: bool = False) -> RDD[U]:
        return self.mapPartitions(lambda elements: (part for element in elements for part in f(element)))

    def filter(self, f: Callable[[T], object]) -> RDD[T]:
        return self.mapPartitions(lambda elements: (element for element in elements if f(element)))

    def glom(self) -> RDD[list[T]]:
        return self.mapPartitions(lambda elements: [list(elements)])

    def keyBy(self, f: Callable[[T], U]) -> RDD[tuple[U, T]]:
        return self.map(lambda element: (f(element), element))

    def keys(self: RDD[Any]) -> RDD[Any]:
        return self.map(lambda pair: pair[0])

    def values(self: RDD[Any]) -> RDD[Any]:
        return self.map(lambda pair: pair[1])

    def mapValues(self: RDD[Any], f: Unary) -> RDD[Any]:
        return self.map(lambda pair: (pair[0], f(pair[1])))

    def flatMapValues(self: RDD[Any], f: Unary) -> RDD[Any]:
        return self.flatMap(lambda pair: ((pair[0], value) for value in f(pair[1])))

    def zipWithIndex(self) -> RDD[tuple[T, int]]:
        """Pair each element with its position. With several partitions, this runs a job now to count them."""
        starts = [0, *itertools.accumulate(self._each(_length) if self.getNumPartitions() > 1 else ())]
        return self.mapPartitionsWithIndex(lambda at, elements: zip(elements, itertools.count(starts[at])))

    def zipWithUniqueId(self) -> RDD[tuple[T, int]]:
        count = self.getNumPartitions()
        return self.mapPartitionsWithIndex(lambda at, elements: zip(elements, itertools.count(at, count)))

    # Partitions

    def getNumPartitions(self) -> int:
        return self._partitions.count

    def union(self, other: RDD[U]) -> RDD[T | U]:
        return RDD(concatenated([self._partitions, other._partitions]), self.context)

    __add__ = union

    def zip(self, other: RDD[U]) -> RDD[tuple[T, U]]:
        """Pair the elements by position. The two sides must have partitions of the same lengths."""
        if self.getNumPartitions() != other.getNumPartitions():
            raise ValueError("Can only zip with RDD which has the same number of partitions")
        index_pairs = [(at, at) for at in range(self.getNumPartitions())]
        return RDD(paired(self._partitions, other._partitions, index_pairs, _zip_strictly), self.context)

    def cartesian(self, other: RDD[U]) -> RDD[tuple[T, U]]:
        index_pairs = list(itertools.product(range(self.getNumPartitions()), range(other.getNumPartitions())))
        return RDD(paired(self._partitions, other._partitions, index_pairs, _cartesian_product), self.context)

    def repartition(self, numPartitions: int) -> RDD[T]:
        return self._shuffled(list, numPartitions)

    def coalesce(self, numPartitions: int, shuffle: bool = False) -> RDD[T]:
        if shuffle:
            return self.repartition(numPartitions)
        return RDD(coalesced(self._partitions, partition_count(numPartitions, 1)), self.context)

    def cache(self) -> Self:
        return self.persist()

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> Self:
        """Keep the elements in memory from the next action on, whatever the level."""
        if not self.is_cached:
            self._partitions = Kept(self._runner, self._uncached).partitions(self._uncached.known_count)
        self._level = storageLevel
        return self

    def unpersist(self, blocking: bool = False) -> Self:
        self._partitions, self._level = self._uncached, StorageLevel.NONE
        return self

    def getStorageLevel(self) -> StorageLevel:
        return self._level

    @property
    def is_cached(self) -> bool:
        return self._partitions is not self._uncached

    # Shuffles

    def _shuffled(self, arrange: Callable[[Iterator[Any]], Sequence[Any]], count: int | None) -> RDD[Any]:
        """Pass all the elements through `arrange`, and split its result into `count` partitions."""
        parts = partition_count(count, builtins.max(self.getNumPartitions(), 1))

        def shuffle(found: Iterator[list[Any]]) -> list[Sequence[Any]]:
            return slices(arrange(itertools.chain.from_iterable(found)), parts)

        return RDD(Kept(self._runner, self._partitions, shuffle).partitions(parts), self.context)

    def combineByKey(
        self, createCombiner: Unary, mergeValue: Binary, mergeCombiners: Binary, numPartitions: int | None = None
    ) -> RDD[Any]:
        within = self.mapPartitions(lambda pairs: _combined(pairs, createCombiner, mergeValue))
        return within._shuffled(lambda pairs: _combined(pairs, _identity, mergeCombiners), numPartitions)

    def reduceByKey(self, func: Binary, numPartitions: int | None = None) -> RDD[Any]:
        return self.combineByKey(_identity, func, func, numPartitions)

    def aggregateByKey(
        self, zeroValue: Any, seqFunc: Binary, combFunc: Binary, numPartitions: int | None = None
    ) -> RDD[Any]:
        return self.combineByKey(
            lambda value: seqFunc(copy.deepcopy(zeroValue), value), seqFunc, combFunc, numPartitions
        )

    def foldByKey(self, zeroValue: Any, func: Binary, numPartitions: int | None = None) -> RDD[Any]:
        return self.aggregateByKey(zeroValue, func, func, numPartitions)

    def groupByKey(self: RDD[Any], numPartitions: int | None = None) -> RDD[Any]:
        lists = self.mapValues(lambda value: [value]).reduceByKey(operator.iadd, numPartitions)
        return lists.mapValues(ResultIterable)

    def groupBy(self, f: Unary, numPartitions: int | None = None) -> RDD[Any]:
        return self.keyBy(f).groupByKey(numPartitions)

    def distinct(self, numPartitions: int | None = None) -> RDD[T]:
        return self._shuffled(lambda elements: list(dict.fromkeys(elements)), numPartitions)

    def sortBy(self, keyfunc: Unary, ascending: bool = True, numPartitions: int | None = None) -> RDD[T]:
        return self._shuffled(lambda elements: sorted(elements, key=keyfunc, reverse=not ascending), numPartitions)

    def sortByKey(
        self, ascending: bool | None = True, numPartitions: int | None = None, keyfunc: Unary = _identity
    ) -> RDD[T]:
        return self.sortBy(lambda pair: keyfunc(pair[0]), bool(ascending), numPartitions)

    def cogroup(self, other: RDD[Any], numPartitions: int | None = None) -> RDD[Any]:
        """For each key of either side, the values of this side and those of the other."""
        sides = self.mapValues(lambda value: (0, value)) + other.mapValues(lambda value: (1, value))
        return sides.groupByKey(numPartitions).mapValues(
            lambda tagged: tuple(ResultIterable([value for tag, value in tagged if tag == side]) for side in (0, 1))
        )

    def join(self, other: RDD[Any], numPartitions: int | None = None) -> RDD[Any]:
        return self._joined(other, numPartitions, [], [])

    def leftOuterJoin(self, other: RDD[Any], numPartitions: int | None = None) -> RDD[Any]:
        return self._joined(other, numPartitions, [], [None])

    def rightOuterJoin(self, other: RDD[Any], numPartitions: int | None = None) -> RDD[Any]:
        return self._joined(other, numPartitions, [None], [])

    def fullOuterJoin(self, other: RDD[Any], numPartitions: int | None = None) -> RDD[Any]:
        return self._joined(other, numPartitions, [None], [None])

    def _joined(self, other: RDD[Any], count: int | None, no_left: list[None], no_right: list[None]) -> RDD[Any]:
        """Join by key. `no_left` and `no_right` replace a side without values: `[None]` pads it, `[]` drops the key."""
        groups = self.cogroup(other, count)
        return groups.flatMapValues(lambda sides: itertools.product(sides[0] or no_left, sides[1] or no_right))

    def subtractByKey(self, other: RDD[Any], numPartitions: int | None = None) -> RDD[Any]:
        return self.cogroup(other, numPartitions).flatMapValues(lambda sides: () if sides[1] else sides[0])

    def subtract(self, other: RDD[T], numPartitions: int | None = None) -> RDD[T]:
        return self.keyBy(_identity).subtractByKey(other.keyBy(_identity), numPartitions).values()

    def intersection(self, other: RDD[T]) -> RDD[T]:
        return self.keyBy(_identity).cogroup(other.keyBy(_identity)).filter(lambda pair: all(pair[1])).keys()

    # Actions

    def _each(self, task: Callable[[Iterator[T]], U]) -> Iterator[U]:
        """Yield the result of `task` on each partition."""
        return self._partitions.each(self._runner, task)

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[T]:
        return itertools.chain.from_iterable(self._each(list))

    def collect(self) -> list[T]:
        return list(self.toLocalIterator())

    def collectAsMap(self: RDD[Any]) -> dict[Any, Any]:
        return dict(self.collect())

    def take(self, num: int) -> list[T]:
        starts = self._each(lambda elements: list(itertools.islice(elements, num)))
        return list(itertools.islice(itertools.chain.from_iterable(starts), builtins.max(num, 0)))

    def first(self) -> T:
        for element in self.take(1):
            return element
        raise ValueError("RDD is empty")

    def isEmpty(self) -> bool:
        return not self.take(1)

    def top(self, num: int, key: Unary | None = None) -> list[T]:
        best = self.mapPartitions(lambda elements: heapq.nlargest(num, elements, key or _identity))
        return heapq.nlargest(num, best.collect(), key or _identity)

    def takeOrdered(self, num: int, key: Unary | None = None) -> list[T]:
        if num < 0:
            raise ValueError(f"Cannot take {num} elements.")
        best = self.mapPartitions(lambda elements: heapq.nsmallest(num, elements, key or _identity))
        return heapq.nsmallest(num, best.collect(), key or _identity)

    def lookup(self: RDD[Any], key: object) -> list[Any]:
        return self.filter(lambda pair: pair[0] == key).values().collect()

    def foreach(self, f: Callable[[T], object]) -> None:
        with _stdout_to_stderr():
            self.map(f).count()

    def foreachPartition(self, f: Callable[[Iterator[T]], object]) -> None:
        # A generator function does its work only if it is run to its end.
        with _stdout_to_stderr():
            self.mapPartitions(lambda elements: done if isinstance(done := f(elements), Iterator) else ()).count()

    def count(self) -> int:
        return builtins.sum(self._each(_length))

    def countByValue(self) -> dict[T, int]:
        return defaultdict(int, builtins.sum(self._each(Counter), Counter[T]()))

    def countByKey(self) -> dict[Any, int]:
        return self.keys().countByValue()

    def reduce(self, f: Callable[[T, T], T]) -> T:
        results = self.mapPartitions(lambda rest: [functools.reduce(f, rest, first) for first in rest]).collect()
        if not results:
            raise ValueError("Can not reduce() empty RDD")
        return functools.reduce(f, results)

    def aggregate(self, zeroValue: U, seqOp: Callable[[U, T], U], combOp: Callable[[U, U], U]) -> U:
        results = list(self._each(lambda elements: functools.reduce(seqOp, elements, zeroValue)))
        return functools.reduce(combOp, results, zeroValue)

    def fold(self, zeroValue: T, op: Callable[[T, T], T]) -> T:
        return self.aggregate(zeroValue, op, op)

    def sum(self: RDD[Any]) -> Any:
        return functools.reduce(operator.add, self._each(builtins.sum), 0)

    def mean(self: RDD[Any]) -> float:
        total, count = self.aggregate(
            (0.0, 0), lambda so_far, x: (so_far[0] + x, so_far[1] + 1), lambda a, b: (a[0] + b[0], a[1] + b[1])
        )
        return total / count if count else 0.0

    def variance(self) -> float:
        return self._variance(0)

    def sampleVariance(self) -> float:
        return self._variance(1)

    def stdev(self) -> float:
        return math.sqrt(self.variance())

    def sampleStdev(self) -> float:
        return math.sqrt(self.sampleVariance())

    def _variance(self: RDD[Any], ddof: int) -> float:
        """Compute the variance with the divisor `count - ddof`. It takes one pass, as a second may see other values."""
        count, mean, squares = 0, 0.0, 0.0
        for count, value in enumerate(self.toLocalIterator(), 1):
            step = value - mean
            mean += step / count
            squares += step * (value - mean)
        return squares / (count - ddof) if count > ddof else math.nan

    def max(self, key: Unary | None = None) -> T:
        return self.reduce(lambda a, b: builtins.max(a, b, key=key or _identity))

    def min(self, key: Unary | None = None) -> T:
        return self.reduce(lambda a, b: builtins.min(a, b, key=key or _identity))

    def toDF(self, schema: DataType | str | Sequence[str] | None = None, sampleRatio: float | None = None) -> DataFrame:
        """A frame of the elements, which are computed now."""
        return self.context._session.createDataFrame(self, schema, sampleRatio)


def partition_count(given: int | None, default: int) -> int:
    """Return `given`, which must be at least 1, or `default` if it is None."""
    if given is not None and given < 1:
        raise IllegalArgumentException(f"There must be at least one partition, not {given}.")
    return given or default


def of_values(context: SparkContext, values: Iterable[T], count: int) -> RDD[T]:
    """Return an RDD of a copy of `values`, in `count` partitions."""
    parts: Sequence[Sequence[Any]]
    parts = slices(values, count) if isinstance(values, range) else batched_slices(copied(list(values)), count)
    return RDD(Partitions(count, lambda at: Partition.of(copied(parts[at]))), context)


def of_frame(frame: DataFrame) -> RDD[Row]:
    """Return an RDD of the frame's rows, in one partition. Each action runs the frame's query again."""
    in_order = frame._next(frame._relation.then(in_own_order(frame._relation.plan)))
    return RDD(Partitions(1, lambda _: Partition.of(in_order.toLocalIterator())), frame.sparkSession.sparkContext)


def as_frame(rdd: RDD[Any], schema: DataType | str | Sequence[str] | None, *, sampled: bool, verify: bool) -> DataFrame:
    """Convert an RDD to a frame. Unlike for a list, types are inferred from the first rows only, unless `sampled`."""
    session, rows = rdd.context._session, rdd.collect()
    if isinstance(schema, DataType | str):
        return session.createDataFrame(rows, schema, verifySchema=verify)
    if not rows:
        raise ValueError("RDD is empty")
    inferred, names = infer_schema(rows) if sampled else _schema_of_first(rows), list(schema or ())
    return session.createDataFrame(rows, inferred, verifySchema=False).toDF(*names, *inferred.names[len(names) :])


def _schema_of_first(rows: Sequence[Any]) -> StructType:
    """Infer the schema from the fewest leading rows that leave no type unknown."""
    for count in range(1, min(len(rows), _ROWS_TO_INFER_FROM)):
        try:
            return infer_schema(rows[:count])
        except PySparkValueError:
            continue
    return infer_schema(rows[:_ROWS_TO_INFER_FROM])


def _stdout_to_stderr() -> contextlib.AbstractContextManager[object]:
    """Redirect standard output to standard error, where the output of Spark's workers goes."""
    return contextlib.redirect_stdout(sys.stderr)


def _zip_strictly(left: Iterable[T], right: Iterable[U]) -> Iterator[tuple[T, U]]:
    yield from zip(left, right, strict=True)


def _cartesian_product(left: Iterable[T], right: Iterable[U]) -> Iterator[tuple[T, U]]:
    # Copied, as a later step may change an element that is in several pairs.
    yield from map(copy.deepcopy, itertools.product(left, right))


def _length(elements: Iterable[object]) -> int:
    return sum(1 for _ in elements)


def _combined(pairs: Iterable[Any], start: Unary, merge: Binary) -> list[tuple[Any, Any]]:
    """Combine the values of each key: `start` takes the first value, and `merge` adds each later one."""
    results: dict[Any, Any] = {}
    for key, value in pairs:
        results[key] = merge(results[key], value) if key in results else start(value)
    return list(results.items())
