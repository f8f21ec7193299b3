"""A dictionary of bounded size, for what a long session remembers."""

from __future__ import annotations

from collections import OrderedDict
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class BoundedDict(OrderedDict[K, V]):
    """Holds the `limit` keys that were assigned last, oldest first. Reading a key does not renew it."""

    def __init__(self, limit: int) -> None:
        super().__init__()
        self.limit = limit
        self.evicted = 0
        """How many keys have been dropped to make room."""

    def __setitem__(self, key: K, value: V) -> None:
        self.pop(key, None)  # Unlike `move_to_end`, this cannot fail if another thread has just evicted the key.
        super().__setitem__(key, value)
        if len(self) > self.limit:
            self.popitem(last=False)
            self.evicted += 1
