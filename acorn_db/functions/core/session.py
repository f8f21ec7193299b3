"""Functions that return the current user and catalog. Each becomes a constant before a plan runs."""

from __future__ import annotations

import getpass
import os
from functools import partial

from acorn_db.datatypes import classes as t
from acorn_db.functions.column import Column, call
from acorn_db.functions.registry import composite, scalar
from acorn_db.ir.expr import Literal, Nulls, Trait

SPARK_VERSION = "4.3.0"
CATALOG = "spark_catalog"
OF_DATABASE = ("current_database", "current_schema")
"""The analyser gives these the current database as an argument. An action puts its own in their place."""

_user = composite(
    lambda _: Literal(os.environ.get("SPARK_USER") or getpass.getuser(), t.STRING), takes=(), brackets_optional=True
)
_database = partial(
    scalar, takes=(t.STRING,), returns=t.STRING, duckdb="$1", spark="$1", nulls=Nulls.NEVER, traits=Trait.UNREPEATABLE
)


@composite(lambda _: Literal(CATALOG, t.STRING), takes=())
def current_catalog() -> Column:
    """The name of the only catalog."""
    return call("current_catalog")


@composite(lambda _: Literal(f"{SPARK_VERSION} {'0' * 40}", t.STRING), takes=())
def version() -> Column:
    """The version of Spark whose answers Acorn DB gives. Zeros stand where Spark has its git revision."""
    return call("version")


@_database(label="current_schema()")
def current_database() -> Column:
    """The database that names without one belong to."""
    return call("current_database")


@_database(label="current_schema()")
def current_schema() -> Column:
    """The database that names without one belong to."""
    return call("current_schema")


@_user
def current_user() -> Column:
    """The variable SPARK_USER, or else the login name."""
    return call("current_user")


@_user
def session_user() -> Column:
    """The same as `current_user`."""
    return call("session_user")


@_user
def user() -> Column:
    """The same as `current_user`."""
    return call("user")
