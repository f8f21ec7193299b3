"""The model of DuckDB's SQL, for the parts in which it differs from Spark's."""

from __future__ import annotations

import re
from collections.abc import Sequence

from acorn_db.datatypes import classes as t
from acorn_db.verifier.encoding import strict
from acorn_db.verifier.models.sql import DOUBLE_TEXT, SqlModel, Typed, matches
from acorn_db.verifier.smt import NoModel, between, not_
from acorn_db.verifier.syntax import duckdb as duckdb_syntax
from acorn_db.verifier.syntax.tree import Sql
from acorn_db.verifier.syntax.types import HUGEINT, literal_type

_DATE = "DATE '1970-01-01' + $1"
_HEX = re.compile("([0-9a-f]{2})*")
_BY_NAME: dict[str, t.DataType] = {
    "TINYINT": t.BYTE,
    "SMALLINT": t.SHORT,
    "INTEGER": t.INT,
    "BIGINT": t.LONG,
    "HUGEINT": HUGEINT,
    "FLOAT": t.FLOAT,
    "DOUBLE": t.DOUBLE,
    "BOOLEAN": t.BOOLEAN,
    "VARCHAR": t.STRING,
    "BLOB": t.BINARY,
    "DATE": t.DATE,
    "TIMESTAMP": t.TIMESTAMP_NTZ,
    "TIMESTAMPTZ": t.TIMESTAMP,
    "TIMESTAMP WITH TIME ZONE": t.TIMESTAMP,
}


class DuckDBModel(SqlModel):
    """DuckDB's types, literals and date constructors, on top of the shared rules."""

    language = "duckdb"

    def parse(self, texts: Sequence[str]) -> list[Sql]:
        return duckdb_syntax.parse(texts)

    def parse_one(self, text: str) -> Sql:
        return duckdb_syntax.parse_one(text)

    def named_type(self, written: Sql) -> t.DataType:
        match written.detail, written.children:
            case name, () if name in _BY_NAME:
                return _BY_NAME[name]
            case "DECIMAL", (precision, scale):
                return t.DecimalType(int(precision.detail), int(scale.detail))
            case "LIST", (element,):
                return t.ArrayType(self.named_type(element))
            case "MAP", (key, value):
                return t.MapType(self.named_type(key), self.named_type(value))
            case name, fields if name.split() == ["STRUCT", *(f"f{at}" for at in range(len(fields)))]:
                return t.StructType([t.StructField(f"f{at}", self.named_type(f)) for at, f in enumerate(fields)])
        raise NoModel(f"DuckDB's type {written.detail}")

    def engine_constant(self, sql: Sql) -> Typed | None:
        match sql:
            case Sql("INTEGER", text):
                return self.constant(int(text), literal_type(int(text)))
            case Sql("NUMERIC", text) if "e" in text.lower() and DOUBLE_TEXT.fullmatch(text):
                return self.constant(float(text), t.DOUBLE)
            case Sql("FUNCTION", "unhex", (Sql("STRING", text),)) if _HEX.fullmatch(text):
                return self.constant(bytes.fromhex(text), t.BINARY)
            case Sql("CAST", _, (Sql("STRING", "1970-01-01"), Sql("TYPE", "DATE"))):
                return self.constant(0, t.DATE)
        return None

    def bindings(self, sql: Sql) -> tuple[Sql, Sequence[Sql]] | None:
        is_binding = (sql.kind, sql.detail) == ("FUNCTION", "invoke") and sql.children[0].kind == "LAMBDA"
        return (sql.children[0], sql.children[1:]) if is_binding else None

    def engine_operation(self, sql: Sql, operands: Sequence[Typed]) -> Typed | None:
        has_literal = any(child.kind == "INTEGER" for child in sql.children)
        match sql.kind, operands:
            # Beside a narrow integer, a literal takes the narrow type, in which the result overflows sooner.
            case "FUNCTION" | "CASE_EXPR", _ if has_literal and any(o.type in (t.BYTE, t.SHORT) for o in operands):
                raise NoModel("an integer literal beside a narrow integer")
            case "FUNCTION", [_, Typed(days, t.IntegerType())] if matches(self.parse_one(_DATE), sql, {}):
                return Typed(strict(days.term, [days], not_(between(days.term, -(2**30), 2**30))), t.DATE)
            case "FUNCTION", [Typed(count, t.LongType())] if sql.detail == "make_timestamp":
                return Typed(strict(count.term, [count], not_(between(count.term, -(2**62), 2**62))), t.TIMESTAMP_NTZ)
        return None
