"""Writes translations.md from the registry of intrinsics. `make docs` runs it."""

from __future__ import annotations

import builtins
import importlib
import math
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import BuiltinFunctionType

import acorn_db.translators.intrinsics.load  # noqa: F401
from acorn_db.translators.intrinsics import registry
from acorn_db.translators.symbolic.operators import SYMBOLS

PAGE = Path(__file__).with_suffix(".md")

INTRODUCTION = """\
# What translates

`make docs` writes this page from the registry of intrinsics. [UDFs](udfs.md) says how translation works, and which
statements it follows.

A name here has SQL for its usual arguments. Some arguments must be constants, such as a regular expression, and some
values go to Python by the guard, such as text whose case DuckDB maps differently. `acorn_db.translate` gives the answer
for one function. Your own functions, and [most classes](udfs.md#classes-and-wrappers), need no entry: they are inlined.
A set translates where [its order cannot show](udfs.md#sets). `!=` goes with `==`.
A few of these stay in Python [on the Spark engine](udfs.md#on-the-spark-engine).
"""


def public_name(thing: object) -> tuple[str, str]:
    """The module and the name that a user writes, which for `_hashlib.openssl_md5` are `hashlib` and `md5`."""
    if isinstance(thing, str):
        module, _, name = thing.rpartition(".")
        return module, name
    owner = getattr(thing, "__objclass__", None) or getattr(thing, "__self__", None)
    if isinstance(owner, type):
        module, name = public_name(owner)
        return module, f"{name}.{thing.__name__}"
    if isinstance(thing, BuiltinFunctionType) and thing.__module__ is None:
        return "builtins", thing.__qualname__
    module = (getattr(thing, "__module__", None) or type(thing).__module__).lstrip("_").replace("posixpath", "os.path")
    if module.partition(".")[0] not in sys.stdlib_module_names:
        return "pyspark.sql" if module.startswith("acorn_db") else module.partition(".")[0], thing.__name__
    names = [name for name, value in vars(importlib.import_module(module)).items() if value is thing and name[0] != "_"]
    return module, thing.__name__ if thing.__name__ in names or not names else min(names)


def class_name(cls: type | str) -> str:
    module, name = public_name(cls)
    return name if module == "builtins" else f"{module}.{name}"


def operation(name: str) -> str | None:
    """How a user writes an operator, or None for one that only the translator asks for."""
    if name in SYMBOLS:
        return SYMBOLS[name].replace("|", "\\|")
    return f"{name}(x)" if hasattr(builtins, name) else f"math.{name}(x)" if hasattr(math, name) else None


def table(title: str, headings: tuple[str, str], rows: Mapping[str, Iterable[str]]) -> str:
    lines = [f"| `{key}` | {', '.join(f'`{name}`' for name in sorted(rows[key]))} |" for key in sorted(rows)]
    return "\n".join([f"## {title}", "", f"| {' | '.join(headings)} |", "|---|---|", *lines, ""])


def text() -> str:
    functions, members, operators = defaultdict(set), defaultdict(set), defaultdict(set)
    for module, name in map(public_name, registry.FUNCTIONS):
        functions[module].add(name)
    for cls, name in (*registry.METHODS, *registry.MUTATORS):
        if not name.startswith("__"):
            members[class_name(cls)].add(f"{name}()")
    for cls, name in registry.ATTRIBUTES:
        if not name.startswith("__"):
            members[class_name(cls)].add(name)
    for name, overloads in registry.OPERATORS.items():
        for first, *others in overloads if (written := operation(name)) else ():
            # `1 + array` belongs in numpy's row, and would say nothing true of most classes in theirs.
            module, plain = public_name(first)
            borrowed = module != "numpy" and any(public_name(other)[0] == "numpy" for other in others)
            if first is not object and not borrowed and not plain.startswith("_"):
                operators[class_name(first)].add(written)
    return "\n".join(
        [
            INTRODUCTION,
            table("Functions", ("Module", "Functions and classes"), functions),
            table("Methods and attributes", ("Class", "Members"), members),
            table("Operators and conversions", ("First operand", "Operations"), operators),
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
