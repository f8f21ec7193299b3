"""Makes private copies of functions by a round trip through cloudpickle, as on the way to a Spark worker."""

from __future__ import annotations

import dataclasses
import enum
import functools
import io
import pickle
import random
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
from cloudpickle.cloudpickle import _dynamic_class_reduce

from acorn_db.errors import PySparkPicklingError
from acorn_db.translators.capture.fingerprint import MEMOISED, Reach
from acorn_db.translators.capture.origin import as_shared, is_shared, is_user_code

# Objects that are never copied. A copy of `MISSING` would not be recognised. Copies of the generator behind
# `from random import choice` would all draw the same numbers.
_SINGLETONS = frozenset({id(dataclasses.MISSING), id(random.seed.__self__)})  # type: ignore[attr-defined]


def copy_by_value(function: Callable[..., Any], reach: Reach) -> Callable[..., Any] | None:
    """Copy `function` together with what it uses from the user's importable modules. Returns None if that fails.

    A Spark worker imports those modules afresh. Here they are the caller's own, and may change under a cached result.
    """
    if reach.reads_namespace:
        return None
    try:
        return _DetachingCopier(reach).copy(function)
    except Exception:
        return None


def copy_like_spark(function: Callable[..., Any]) -> Callable[..., Any]:
    """Copy `function` as Spark does, referring to importable functions by name.

    Raises PySparkPicklingError if it cannot be pickled.
    """
    try:
        _SparkPickler(io.BytesIO()).dump(function)
        return _Copier().copy(function)
    except Exception as error:
        message = f"Could not serialize object: {type(error).__name__}: {error}"
        raise PySparkPicklingError(message, "CANNOT_SERIALIZE") from error


class _SparkPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickler that only checks that Spark could send an object. Its output is never loaded."""

    def reducer_override(self, obj: Any) -> Any:
        return (object, ()) if is_shared(obj) else super().reducer_override(obj)


class _Copier(cloudpickle.Pickler):  # type: ignore[misc]
    """Copies a function by pickling and loading it. Shared objects, code and the user's classes are not copied."""

    def __init__(self) -> None:
        self._stream = io.BytesIO()
        self._kept: list[object] = []
        super().__init__(self._stream)

    def copy(self, function: Callable[..., Any]) -> Callable[..., Any]:
        self.dump(function)
        self._stream.seek(0)
        copy: Callable[..., Any] = _Loader(self._stream, self._kept).load()
        return copy

    def reducer_override(self, obj: Any) -> Any:
        if is_shared(obj):
            return self._keep(as_shared(obj))
        if isinstance(obj, CodeType) or id(obj) in _SINGLETONS:
            return self._keep(obj)
        # Loaded in the process that dumped it, a class of cloudpickle's overwrites the methods of the original.
        if isinstance(obj, type) and is_user_code(obj):
            return self._keep(obj)
        return super().reducer_override(obj)

    def _keep(self, obj: object) -> tuple[Any, ...]:
        """A pickle recipe that loads as `obj` itself and not as a copy."""
        self._kept.append(obj)
        return _Kept, (len(self._kept) - 1,)


class _DetachingCopier(_Copier):
    """A `_Copier` that also copies the user's importable functions, classes and modules."""

    def __init__(self, reach: Reach) -> None:
        super().__init__()
        self._reach = reach

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, MEMOISED) and is_user_code(obj.__wrapped__):
            return _memoise, (obj.cache_parameters(),), vars(obj), None, None, _fill_memoised
        if isinstance(obj, _Original):
            return self._keep(obj.module)
        if not is_user_code(obj):
            return super().reducer_override(obj)
        if isinstance(obj, FunctionType):
            return self._dynamic_function_reduce(obj)
        if isinstance(obj, ModuleType):
            if "__dict__" in self._reach.attributes:
                return self._keep(obj)
            names = sorted((self._reach.attributes | {"__getattr__"}).intersection(vars(obj)))
            return _empty_module_copy, (_Original(obj),), {name: vars(obj)[name] for name in names}
        # Code that is not copied would not recognise instances of a copied class.
        if self._reach.meets_originals:
            return self._keep(obj)
        make, (*arguments, _tracking_id, extra), *rest = _dynamic_class_reduce(obj)
        if issubclass(obj, enum.Enum):
            state, _, _, fill = rest
            members = {name: _attributes_of(member) for name, member in obj.__members__.items()}
            return make, (*arguments, None, extra), (fill, state, members), None, None, _fill_enum
        return make, (*arguments, None, extra), *rest


def _attributes_of(member: enum.Enum) -> dict[str, Any]:
    return {name: held for name, held in vars(member).items() if name != "__objclass__"}


def _fill_enum(cls: type[enum.Enum], parts: tuple[Any, Any, dict[str, dict[str, Any]]]) -> None:
    """Restore an enum's state, and the attributes that its `__init__` gave its members.

    cloudpickle drops those attributes, though a worker that imports the class has them.
    """
    fill, state, members = parts
    fill(cls, state)
    for name, attributes in members.items():
        vars(cls[name]).update(attributes)


class _Kept:
    """A placeholder in a pickle. `_Loader` replaces it with the look-up of an object that was not copied."""


@dataclasses.dataclass(frozen=True)
class _Original:
    """Wraps a module so that it loads as the module itself, and not as a copy."""

    module: ModuleType


class _Loader(pickle.Unpickler):
    """Loads a `_Copier`'s pickle, and puts back the objects that were not copied."""

    def __init__(self, stream: io.BytesIO, kept: list[object]) -> None:
        super().__init__(stream)
        self._kept = kept

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self._kept.__getitem__ if found is _Kept else found


def _empty_module_copy(module: ModuleType) -> ModuleType:
    """An empty module to hold copies of `module`'s members. Any other name is looked up in the original."""
    copy = ModuleType(module.__name__)
    vars(copy).update(__file__=vars(module).get("__file__"), __getattr__=functools.partial(getattr, module))
    return copy


def _memoise(parameters: dict[str, Any]) -> Any:
    """Make an empty `lru_cache`. Its function is set afterwards, because a recursive function refers to the cache."""
    memoised: Any = functools.lru_cache(**parameters)(lambda *args, **kwargs: memoised.__wrapped__(*args, **kwargs))
    return memoised


def _fill_memoised(memoised: Any, attributes: dict[str, Any]) -> None:
    vars(memoised).update(attributes)
