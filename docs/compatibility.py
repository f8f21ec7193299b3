"""Writes compatibility.md from the API and from the lists of what it lacks. `make docs` runs it."""

from __future__ import annotations

import inspect
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from acorn_db._activation import LACKING_MODULES
from acorn_db.functions.column import Column
from acorn_db.functions.registry import DEFINITIONS
from acorn_db.functions.unsupported import LACKING_IN_PYTHON, LACKING_IN_SQL
from acorn_db.functions.window_spec import Window
from acorn_db.sql import functions, types
from acorn_db.sql.catalog import Catalog
from acorn_db.sql.context import SQLContext
from acorn_db.sql.core.context import SparkContext
from acorn_db.sql.core.rdd import RDD
from acorn_db.sql.dataframe import DataFrame
from acorn_db.sql.frame.na import DataFrameNaFunctions
from acorn_db.sql.frame.stat import DataFrameStatFunctions
from acorn_db.sql.group import GroupedData
from acorn_db.sql.readwriter import DataFrameReader, DataFrameWriter
from acorn_db.sql.session import SparkSession
from acorn_db.sql.tvf import TableValuedFunction
from acorn_db.sql.unsupported import LACKING_MEMBERS

PAGE = Path(__file__).with_suffix(".md")

CLASSES = (
    *(SparkSession, DataFrame, Column, GroupedData, Window, DataFrameNaFunctions, DataFrameStatFunctions),
    *(DataFrameReader, DataFrameWriter, Catalog, TableValuedFunction, SparkContext, SQLContext, RDD),
)

INTRODUCTION = """\
# Compatibility with PySpark 4.3

`make docs` writes this page from the code. What is lacking raises an error that names it.
[Differences from Spark](differences.md) lists the limits of what is present.
"""

ON_SPARK = "With `spark.acorn.engine=spark`, these raise an error too.\n"


def listed(label: str, names: Iterable[str]) -> str:
    return textwrap.fill(f"- **{label}:** {', '.join(sorted(names, key=str.swapcase))}", 120, subsequent_indent="  ")


def members(cls: type) -> set[str]:
    """With those that `__init__` sets, such as a session's `conf`."""
    names = set(dir(cls)) - set(dir(object))
    if inspect.isfunction(cls.__init__):
        source = inspect.getsource(cls.__init__)
        names |= {name for name in cls.__init__.__code__.co_names if f"self.{name} = " in source}
    return {name for name in names if not name.startswith("_")}


def text() -> str:
    families = defaultdict(list)
    for name in functions.__all__:
        families[getattr(functions, name).__module__.split(".")[2].replace("_", " ")].append(name)
    lines = [INTRODUCTION, "## Lacking", "", listed("Modules", LACKING_MODULES)]
    lines += [listed("Functions", LACKING_IN_PYTHON), listed("SQL functions", LACKING_IN_SQL - LACKING_IN_PYTHON)]
    lines += [listed(owner, names.split()) for owner, names in LACKING_MEMBERS.items()]
    refused = [name for name in functions.__all__ if name in DEFINITIONS and DEFINITIONS[name].spark_form is None]
    lines += ["", "## Lacking on the Spark engine", "", ON_SPARK, listed("Functions", refused)]
    lines += ["", "## Classes", "", *(listed(cls.__name__, members(cls)) for cls in CLASSES)]
    lines += [listed("Types", types.__all__), "", "## Functions", ""]
    lines += [listed(family, names) for family, names in sorted(families.items())]
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
