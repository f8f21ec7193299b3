"""Writes CSV files."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

from acorn_db.backends.duckdb.io.protocol import Copy
from acorn_db.backends.duckdb.io.write_lines import lines_copy
from acorn_db.datatypes import classes as t
from acorn_db.formats.csv import parse_sql
from acorn_db.formats.csv.print_sql import field_text, style_of
from acorn_db.formats.options import Options
from acorn_db.sources.files import schemas
from acorn_db.sqlgen.duckdb import quote

if TYPE_CHECKING:
    from acorn_db.backends.duckdb.connection import Connection


def copy(connection: Connection, values: Sequence[str], schema: t.StructType, options: Options, zone: str) -> Copy:
    """Write each row as a line of CSV. As in Spark, a row of one column is left out if its line would be empty."""
    schemas.check_types(schema, "CSV", parse_sql.holds)
    style = style_of(options)
    syntax = style.syntax
    line = style.line(
        [field_text(value, field.dataType, options, zone) for value, field in zip(values, schema, strict=True)]
    )
    header = None
    if options.flag("header"):
        ((header,),) = connection.rows(f"SELECT {style.line(list(map(quote, schema.names)))}")
    written = lines_copy(
        line, options.text("extension", default="csv"), options, syntax.line_end, syntax.encoding, header
    )
    return dataclasses.replace(written, keep=f"{line} <> ''") if len(values) == 1 else written
