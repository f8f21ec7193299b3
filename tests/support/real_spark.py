"""Runs SQL text as it is on real Spark, over Python values."""

import functools

from acorn_db.backends.spark import arrow_conversion
from acorn_db.backends.spark.driver_client import DriverClient
from acorn_db.datatypes.convert.python import from_public, from_python, storage_table
from acorn_db.ir.expr import ref
from tests.conftest import ON_SPARK

# No form may depend on the zone. This one has skipped midnights.
_ZONE = {"spark.sql.session.timeZone": "America/Sao_Paulo"}
COMPILED_ANSI = _ZONE | {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.optimizer.excludedRules": "org.apache.spark.sql.catalyst.optimizer.ConvertToLocalRelation",
    "spark.sql.leafNodeDefaultParallelism": "1",
}
INTERPRETED_LEGACY = _ZONE | {"spark.sql.ansi.enabled": "false", "spark.sql.leafNodeDefaultParallelism": "1"}


@functools.cache
def _driver():
    return DriverClient({key: value for key, value in ON_SPARK.items() if not key.startswith("spark.acorn.")})


def define(view, names, types, rows):
    """Returns the columns, in storage form."""
    columns = [from_python([row[at] for row in rows], kind) for at, kind in enumerate(types)]
    refs = [ref(at, kind, True) for at, kind in enumerate(types)]
    table = arrow_conversion.table_for_spark(storage_table(columns, len(rows)), refs)
    renamed = [f"c{at} AS {name}" for at, name in enumerate(names)]
    _driver().call("define_rows", view, renamed, table, arrow_conversion.wire_schema(refs).json())
    return columns


def ask(query, settings=COMPILED_ANSI):
    _driver().call("configure", settings)
    return _driver().call("collect", query)


def stored(column, data_type):
    return from_public(column.combine_chunks(), data_type)
