"""The file that a row came from."""

from __future__ import annotations

from acorn_db.datatypes import classes as t
from acorn_db.functions.column import Column, call
from acorn_db.functions.registry import scalar
from acorn_db.ir.expr import Nulls, Trait


# In a query over files, the engine replaces this call with a column of the scan.
@scalar(takes=(), returns=t.STRING, duckdb="''", spark="''", nulls=Nulls.NEVER, traits=Trait.NONDETERMINISTIC)
def input_file_name() -> Column:
    """The URI of the file from which the row was read, or an empty string."""
    return call("input_file_name")
