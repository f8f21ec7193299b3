"""Pickles the description of some work, so that another process can do it."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

import cloudpickle

from acorn_db.ir.node import Node


class WorkPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Extends cloudpickle to IR nodes and to captured copies of users' modules. Plain `pickle` loads the result."""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Node):
            return type(obj), tuple(vars(obj)[name] for name in obj.__dataclass_fields__)
        # A captured copy of a module goes by value: its values are those that a translation or a cache key has read.
        if isinstance(obj, ModuleType) and sys.modules.get(obj.__name__) is not obj:
            return ModuleType, (obj.__name__,), {k: v for k, v in vars(obj).items() if k != "__getattr__"}
        return super().reducer_override(obj)
