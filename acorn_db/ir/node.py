"""Frozen, interned nodes: equal structure means the same object, so `is` compares whole plans."""

from __future__ import annotations

import dataclasses
import threading
import weakref
from collections.abc import Callable, Iterable
from functools import cached_property
from hashlib import blake2b
from operator import attrgetter
from typing import Any, ClassVar, Generic, Self, TypeVar, dataclass_transform

from acorn_db.datatypes.classes import ArrayType, MapType, StructType

T = TypeVar("T")
N = TypeVar("N", bound="Node")

by_digest = attrgetter("digest")

_live: weakref.WeakValueDictionary[str, Node] = weakref.WeakValueDictionary()
_live_lock = threading.Lock()


class _Interned(type):
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        fresh = super().__call__(*args, **kwargs)
        state = fresh.__dict__
        text = f"{fresh.tag}{[_encode(value) for value in fresh.digested_values()]}"
        digest = blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()
        existing = _live.get(digest)
        if existing is not None:
            return existing
        state["digest"] = digest
        state["memo"] = {}
        state.update(fresh.derive())
        with _live_lock:
            return _live.setdefault(digest, fresh)


def _encode(value: object) -> str:
    # repr() keeps 1, 1.0 and True apart, and 0.0 from -0.0.
    if isinstance(value, Node | Record):
        return value.digest
    if type(value) is tuple:
        if value and isinstance(value[0], Node):
            return " ".join(map(by_digest, value))
        return f"({','.join(map(_encode, value))})"
    # A nested type's repr leaves out metadata, and does not escape names.
    return value.json() if isinstance(value, StructType | ArrayType | MapType) else repr(value)


class Tagged:
    """A class that digests and the disk format know by its `tag`, which is its name unless the class sets another."""

    tag: ClassVar[str]

    def __init_subclass__(cls) -> None:
        cls.tag = vars(cls).get("tag", cls.__name__)


class Record(Tagged):
    """A frozen dataclass of scalars that a node can hold."""

    @cached_property
    def digest(self) -> str:
        return f"{self.tag}{list(vars(self).values())}"


class Node(Tagged, metaclass=_Interned):
    """Fields are nodes, tuples, enums, data types, scalars and payloads. A tuple holds only nodes, or none."""

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]

    digest: str
    """The same in every process. Order nodes by it, never by `hash` or `id`."""

    memo: dict[object, Any]
    """What passes have worked out about this node. It dies with the node."""

    def digested_values(self) -> Iterable[object]:
        """The values that the digest is made of. It is called before anything but the fields is set."""
        return self.__dict__.values()

    def derive(self) -> dict[str, Any]:
        """The attributes that follow from the fields and the direct children; computed once."""
        return {}

    def replace(self, **changes: Any) -> Self:
        """This node with some fields changed."""
        values = [changes.pop(name, self.__dict__[name]) for name in self.__dataclass_fields__]
        if changes:
            raise TypeError(f"{type(self).__name__} has no field {', '.join(changes)}.")
        return type(self)(*values)

    def mapped(self, kind: type[N], change: Callable[[N], N]) -> Self:
        """This node with `change` applied to each node of class `kind` in its fields, in field order."""
        before = [self.__dict__[name] for name in self.__dataclass_fields__]
        values = before.copy()
        for position, value in enumerate(values):
            if isinstance(value, kind):
                values[position] = change(value)
            elif type(value) is tuple and value and isinstance(value[0], kind):
                values[position] = tuple(map(change, value))
        return self if values == before else type(self)(*values)

    def parts(self, kind: type[N]) -> tuple[N, ...]:
        """The nodes of class `kind` in this node's fields, in field order."""
        found: tuple[N, ...] = ()
        for name in self.__dataclass_fields__:
            value = self.__dict__[name]
            if isinstance(value, kind):
                found += (value,)
            elif type(value) is tuple and value and isinstance(value[0], kind):
                found += value
        return found

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.digest[:6]}>"


@dataclass_transform(frozen_default=True, eq_default=False)
def node(cls: type[N]) -> type[N]:
    return dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)


class Payload(Generic[T]):
    """A Python object inside a node, such as a table or a function. Payloads with equal keys are interchangeable."""

    __slots__ = ("key", "value")

    def __init__(self, value: T, key: str) -> None:
        self.value = value
        self.key = key

    def __repr__(self) -> str:
        return f"Payload({self.key!r})"
