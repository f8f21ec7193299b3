"""Finds the parts of PySpark that a module uses and Acorn DB lacks."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from acorn_db._activation import LACKING_MODULES, serves
from acorn_db.functions.unsupported import LACKING_IN_PYTHON
from acorn_db.scanner.constants import Values
from acorn_db.scanner.placeholders import name_in_pyspark
from acorn_db.scanner.scopes import Scope
from acorn_db.sources.files.source import FORMATS
from acorn_db.sql import DataFrame, DataFrameWriter
from acorn_db.sql.unsupported import LACKING_MEMBERS, OF_THE_JVM

_FUNCTIONS = "pyspark.sql.functions"
_MEMBERS = {name: name for name in OF_THE_JVM} | {
    name: f"{owner}.{name}"
    for owner, names in reversed(LACKING_MEMBERS.items())
    for name in names.split()
    if name not in vars(DataFrame) and name not in vars(DataFrameWriter)
}
"""The unsupported members by bare name. A name that `DataFrame` or `DataFrameWriter` does support is left out."""


def lacking_in(scope: Scope, values: Values, has_star_import: bool) -> Iterator[tuple[str, int]]:
    """Yield each unsupported feature that `scope` uses, with its line.

    `has_star_import` says that the module imports all of PySpark's functions with `import *`.
    """
    for node in scope.nodes:
        match node:
            case ast.Import(aliases):
                yield from ((a.name, node.lineno) for a in aliases if _is_lacking_module(a.name))
            case ast.ImportFrom(str() as module, aliases, 0):
                if _is_lacking_module(module):
                    yield module, node.lineno
                elif module == _FUNCTIONS:
                    yield from ((f"functions.{a.name}", node.lineno) for a in aliases if a.name in LACKING_IN_PYTHON)
                else:
                    members = (f"{module}.{alias.name}" for alias in aliases)
                    yield from ((member, node.lineno) for member in members if member in LACKING_MODULES)
            case ast.Call(ast.Name(name)) if (
                has_star_import and name in LACKING_IN_PYTHON and name not in scope.bindings
            ):
                yield f"functions.{name}", node.lineno
            case ast.Attribute(owner, name) if name in LACKING_IN_PYTHON:
                if name_in_pyspark(values.of(owner, scope)) == "sql.functions":
                    yield f"functions.{name}", node.lineno
            case ast.Call(ast.Attribute(owner, "format"), [ast.Constant(str() as name)]) if _is_io(owner):
                if name.lower() not in FORMATS:
                    yield f"the format {name}", node.lineno
            case ast.Call(ast.Attribute(owner, "load" | "save" | "saveAsTable"), _, keywords) if _is_io(owner):
                given = [k.value.value for k in keywords if k.arg == "format" and isinstance(k.value, ast.Constant)]
                lacked = [name for name in given if isinstance(name, str) and name.lower() not in FORMATS]
                yield from ((f"the format {name}", node.lineno) for name in lacked)
            case ast.Attribute(owner, "jdbc" | "xml" as name) if _is_io(owner):
                yield f"the format {name}", node.lineno
            case ast.Attribute(_, name) if _is_distinctive(name) and name in _MEMBERS:
                yield _MEMBERS[name], node.lineno


def _is_lacking_module(name: str) -> bool:
    return name.partition(".")[0] in ("pyspark", "delta", "awsglue") and not serves(name)


def _is_io(receiver: ast.expr) -> bool:
    """Whether a chain of calls goes through `.read` or `.write`."""
    return any(getattr(part, "attr", None) in ("read", "write") for part in ast.walk(receiver))


def _is_distinctive(name: str) -> bool:
    """Whether a member's name is unusual enough to be taken for PySpark's.

    The receiver's class is not known, and a plain word such as `plot` is more often another library's.
    """
    return not name.isalpha() or not name.islower()
