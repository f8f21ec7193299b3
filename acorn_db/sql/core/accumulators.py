"""`Accumulator`: a total that tasks add to, and only the driver program reads."""

from __future__ import annotations

import threading
from typing import Any, Generic, NoReturn, Self, TypeVar

from acorn_db.errors import PySparkRuntimeError, PySparkTypeError
from acorn_db.udf_runtime import tasks

T = TypeVar("T")


class AccumulatorParam(Generic[T]):
    """Defines how an accumulator adds values of some type."""

    def zero(self, value: T) -> T:
        """Return the identity of the addition, in the shape of `value`."""
        raise NotImplementedError

    def addInPlace(self, value1: T, value2: T) -> T:
        """Return the sum of the two values. It may modify and return the first."""
        raise NotImplementedError


class AddingAccumulatorParam(AccumulatorParam[Any]):
    """Adds with `+=`."""

    def __init__(self, zero_value: Any) -> None:
        self.zero_value = zero_value

    def zero(self, value: Any) -> Any:
        return self.zero_value

    def addInPlace(self, value1: Any, value2: Any) -> Any:
        value1 += value2
        return value1


class _Adder(Generic[T]):
    """The write-only view of an accumulator that a task gets.

    As its value cannot be read, a function that uses it is never cached.
    """

    _shared_with_udfs = True
    _only_in_this_process = "accumulators"

    def __init__(self, param: AccumulatorParam[T], shape: T) -> None:
        self.accum_param, self._shape = param, shape
        self._lock = threading.Lock()
        self._added: list[T] = []
        """The total since it was last taken, if anything was added."""

    @property
    def value(self) -> NoReturn:
        raise PySparkRuntimeError("A task can add to an accumulator, but not read it.", "VALUE_NOT_ACCESSIBLE")

    def add(self, term: T) -> None:
        tasks.add(self, term)

    def plus(self, so_far: list[T], term: T) -> list[T]:
        """Add `term` to a partial total, which is a list of one value, or empty if nothing has been added."""
        total = so_far[0] if so_far else self.accum_param.zero(self._shape)
        return [self.accum_param.addInPlace(total, term)]

    def settle(self, term: T) -> None:
        """Add a task's total to the amount that the driver has not read yet."""
        with self._lock:
            self._added = self.plus(self._added, term)

    def __iadd__(self, term: T) -> Self:
        self.add(term)
        return self

    def _take(self) -> list[T]:
        """Return the amount that has been added since the last call, and reset it."""
        with self._lock:
            added, self._added = self._added, []
            return added


class Accumulator(Generic[T]):
    """The driver's side of an accumulator, as `sparkContext.accumulator()` returns it."""

    _shared_with_udfs = True

    def __init__(self, value: T, accum_param: AccumulatorParam[T] | None = None) -> None:
        if accum_param is None and not isinstance(value, int | float | complex):
            raise PySparkTypeError(f"An accumulator of {type(value).__name__} needs an AccumulatorParam.")
        self.accum_param: AccumulatorParam[Any] = accum_param or AddingAccumulatorParam(type(value)())
        self._value = value
        self._copy_for_udfs = _Adder(self.accum_param, value)

    @property
    def value(self) -> T:
        for added in self._copy_for_udfs._take():
            self._value = self.accum_param.addInPlace(self._value, added)
        return self._value

    @value.setter
    def value(self, value: T) -> None:
        self._copy_for_udfs._take()
        self._value = value

    def add(self, term: T) -> None:
        self._value = self.accum_param.addInPlace(self.value, term)

    def __iadd__(self, term: T) -> Self:
        self.add(term)
        return self

    def __str__(self) -> str:
        return str(self.value)
