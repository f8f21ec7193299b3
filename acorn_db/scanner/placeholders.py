"""Placeholders for values that only running the code would give."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import Any

_TRANSLATED_LIBRARIES = frozenset(
    "base64 binascii bisect builtins calendar collections dataclasses datetime decimal enum functools hashlib "
    "itertools json math numpy numpy.linalg operator os os.path posixpath re statistics string time typing "
    "unicodedata urllib urllib.parse".split()
)
"""The translator knows their functions by identity, so these are really imported."""


class Foreign(ModuleType):
    """A placeholder for anything from a library that the scanner does not import. It has only a qualified name."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.__module__, _, self.__qualname__ = name.rpartition(".")

    def __getattr__(self, name: str) -> Foreign:
        if name.startswith("__"):
            raise AttributeError(name)
        return Foreign(f"{self.__name__}.{name}")

    def __call__(self, *args: object, **keywords: object) -> Foreign:
        return Foreign(f"{self.__name__}()")


class RunTimeValue:
    """A value that the source text does not determine, such as a parameter or the contents of a file."""


UNKNOWN = RunTimeValue()


def library(name: str) -> Any:
    """Return the module `name` if the translator knows it, or else a placeholder. `acorn_db` counts as `pyspark`."""
    if name.partition(".")[0] == "acorn_db":
        name = "pyspark" + name.removeprefix("acorn_db")
    return importlib.import_module(name) if name in _TRANSLATED_LIBRARIES else Foreign(name)


def name_in_pyspark(value: object) -> str:
    """Return the name of `value` within PySpark, such as `sql.functions.udf`, or "" if it is not PySpark's."""
    is_pysparks = isinstance(value, Foreign) and value.__name__.startswith("pyspark.")
    return value.__name__.removeprefix("pyspark.") if isinstance(value, Foreign) and is_pysparks else ""
