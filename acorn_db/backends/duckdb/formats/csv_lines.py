"""Writing CSV."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

from acorn_db.backends.duckdb.formats.format import Copy
from acorn_db.backends.duckdb.formats.line_writing import lines_copy
from acorn_db.backends.files import schemas
from acorn_db.functions import csv_values
from acorn_db.functions.csv_printing import field_text, style_of
from acorn_db.functions.duckdb_text import quote
from acorn_db.functions.options import Options
from acorn_db.ir import types as t

if TYPE_CHECKING:
    from acorn_db.backends.duckdb.database import Database


def copy(database: Database, values: Sequence[str], schema: t.StructType, options: Options, zone: str) -> Copy:
    schemas.check_types(schema, "CSV", csv_values.holds)
    style = style_of(options)
    syntax = style.syntax
    line = style.line(
        [field_text(value, field.dataType, options, zone) for value, field in zip(values, schema, strict=True)]
    )
    header = None
    if options.flag("header"):
        ((header,),) = database.rows(f"SELECT {style.line(list(map(quote, schema.names)))}")
    written = lines_copy(
        line, options.text("extension", default="csv"), options, syntax.line_end, syntax.encoding, header
    )
    return dataclasses.replace(written, keep=f"{line} <> ''") if len(values) == 1 else written
