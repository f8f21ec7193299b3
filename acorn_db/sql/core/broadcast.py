"""`Broadcast`: a value that is pickled once, and shared by every UDF that reads it."""

from __future__ import annotations

import pickle
from functools import cached_property
from typing import Any, Generic, TypeVar

from acorn_db.errors import PySparkRuntimeError

T = TypeVar("T")


class Broadcast(Generic[T]):
    """A broadcast variable. UDFs never see a later change to the value, even one made through `value`."""

    _shared_with_udfs = True

    def __init__(self, pickled: bytes, *, _for_udfs: bool = False) -> None:
        self._pickled: bytes | None = pickled
        self._udf_copy = self if _for_udfs else Broadcast[T](pickled, _for_udfs=True)

    @cached_property
    def value(self) -> T:
        value: T = pickle.loads(self._contents())
        return value

    def unpersist(self, blocking: bool = False) -> None:
        """Does nothing: there are no executors to free."""

    def destroy(self, blocking: bool = False) -> None:
        """Release the value. No new UDF can read it."""
        self._pickled, self._udf_copy = None, self

    @property
    def _copy_for_udfs(self) -> Broadcast[T]:
        self._contents()
        return self._udf_copy

    def _contents(self) -> bytes:
        if self._pickled is None:
            raise PySparkRuntimeError("The broadcast variable has been destroyed.", "BROADCAST_VARIABLE_NOT_LOADED")
        return self._pickled


def frozen(value: Any) -> Broadcast[Any]:
    """Return a broadcast variable that holds a pickled copy of `value`."""
    try:
        return Broadcast(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    except (AttributeError, TypeError) as error:
        raise pickle.PicklingError(f"A broadcast value must be one that pickle can copy: {error}") from error
