"""Makes the name `pyspark` mean Acorn DB."""

from __future__ import annotations

import functools
import importlib
import importlib.abc
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from acorn_db.errors import PySparkException, unsupported

_MODULES = {
    "py4j": "acorn_db.sql.core.py4j_errors",
    "py4j.protocol": "acorn_db.sql.core.py4j_errors",
    "pyspark": "acorn_db.sql.core.pyspark",
    "pyspark.accumulators": "acorn_db.sql.core.accumulators",
    "pyspark.broadcast": "acorn_db.sql.core.broadcast",
    "pyspark.conf": "acorn_db.sql.core.conf",
    "pyspark.context": "acorn_db.sql.core.context",
    "pyspark.core": "acorn_db.sql.core.pyspark",
    "pyspark.core.broadcast": "acorn_db.sql.core.broadcast",
    "pyspark.core.context": "acorn_db.sql.core.context",
    "pyspark.core.rdd": "acorn_db.sql.core.rdd",
    "pyspark.errors": "acorn_db.errors",
    "pyspark.errors.exceptions": "acorn_db.errors",
    "pyspark.errors.exceptions.base": "acorn_db.errors",
    "pyspark.errors.exceptions.captured": "acorn_db.errors",
    "pyspark.files": "acorn_db.sql.core.files",
    "pyspark.rdd": "acorn_db.sql.core.rdd",
    "pyspark.resultiterable": "acorn_db.sql.core.rdd",
    "pyspark.sql": "acorn_db.sql",
    "pyspark.sql.classic": "acorn_db.sql",
    "pyspark.sql.classic.column": "acorn_db.functions.column",
    "pyspark.sql.classic.dataframe": "acorn_db.sql.dataframe",
    "pyspark.sql.column": "acorn_db.functions.column",
    "pyspark.sql.context": "acorn_db.sql.context",
    "pyspark.sql.functions.builtin": "acorn_db.sql.functions",
    "pyspark.sql.pandas": "acorn_db.sql.pandas_udf",
    "pyspark.sql.pandas.functions": "acorn_db.sql.pandas_udf",
    "pyspark.sql.observation": "acorn_db.sql.observation",
    "pyspark.sql.utils": "acorn_db.errors",
    "pyspark.sql.window": "acorn_db.functions.window_spec",
    "pyspark.storagelevel": "acorn_db.sql.frame.storage_level",
    "pyspark.testing": "acorn_db.sql.testing",
    "pyspark.testing.utils": "acorn_db.sql.testing",
    "pyspark.version": "acorn_db.sql.core.pyspark",
} | {
    f"pyspark.sql.{name}": f"acorn_db.sql.{name}"
    for name in "catalog conf dataframe functions group readwriter session tvf types udf udtf".split()
}
LACKING_MODULES = tuple(
    f"pyspark.{name}"
    for name in """ml mllib pandas pipelines resource sql.avro sql.connect sql.datasource
        sql.protobuf sql.streaming streaming taskcontext""".split()
)


class _MissingModule(PySparkException, ModuleNotFoundError):
    """Caught by code that tries an optional part of PySpark."""


class _Redirect(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Serves each module of a package as a view of ours, which keeps its own name and attributes."""

    def __init__(self, package: str) -> None:
        self._package = package

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.partition(".")[0] != self._package:
            return None
        if name not in _MODULES:
            missing = _MissingModule(str(unsupported(f"the module {name}")))
            missing.name = name
            raise missing
        return importlib.util.spec_from_loader(name, self, is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        ours = vars(importlib.import_module(_MODULES[module.__name__]))
        shared = ("__all__", "__doc__", "__getattr__", "__version__")
        vars(module).update({name: value for name, value in ours.items() if name in shared or name[:2] != "__"})
        if module.__name__ in ("pyspark", "pyspark.sql"):
            vars(module)["__getattr__"] = functools.partial(_submodule, module.__name__)


def _submodule(package: str, name: str) -> ModuleType:
    """After `import pyspark` alone, programs go on to `pyspark.sql.types` and the like."""
    if f"{package}.{name}" in (*_MODULES, *LACKING_MODULES):
        return importlib.import_module(f"{package}.{name}")
    raise AttributeError(f"module {package!r} has no attribute {name!r}")


_REDIRECT = _Redirect("pyspark")


def serves(module: str) -> bool:
    return module in _MODULES


def activate() -> None:
    """From now on `import pyspark` gives Acorn DB, whether or not PySpark is installed or was imported."""
    if _REDIRECT in sys.meta_path:
        return
    for name in [name for name in sys.modules if name.partition(".")[0] == "pyspark"]:
        del sys.modules[name]
    sys.meta_path.insert(0, _REDIRECT)
    sys.meta_path.append(_Redirect("py4j"))  # last, so that an installed one comes first
