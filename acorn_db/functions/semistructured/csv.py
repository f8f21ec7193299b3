"""Conversion between a line of CSV and a struct, by the same rules as for CSV files."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.printing import sql_text
from acorn_db.errors import AnalysisException, unsupported
from acorn_db.formats.csv import parse_sql
from acorn_db.formats.csv.options import Reading, reading_of
from acorn_db.formats.csv.print_sql import field_text, style_of
from acorn_db.formats.csv.tokenizer import Splitter
from acorn_db.formats.options import Options
from acorn_db.functions.column import Column, ColumnOrName, call
from acorn_db.functions.common.nested_types import packed
from acorn_db.functions.common.python_fallback import strict
from acorn_db.functions.registry import InPython, apply, composite, scalar
from acorn_db.functions.semistructured.common import (
    as_options,
    as_text_value,
    bound_options,
    by_mode,
    check_parsing,
    options_in,
    parsed_on_spark,
    printed_on_spark,
    sample_in,
    schema_in,
)
from acorn_db.functions.signature import ANY, Invocation, Kind, Optional
from acorn_db.ir.expr import Call, Expr, Literal, Nulls, Trait
from acorn_db.sqlgen.duckdb import let

_MAY_BE_A_TIME = re.compile(r"\s*([+-]?\d{4,}-\d|T?\d\d?:\d|T\d)")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?(Z|[+-](0\d|1[0-7]):\d\d)?)?)?")


def _reading(bound: Expr) -> Reading:
    options = options_in(bound)
    return reading_of(Options(options), options["timezone"])


def _fields(line: str, splitter: Splitter, reading: Reading) -> list[str | None]:
    if not line or line[0] == reading.comment:
        return []
    fields = (reading.empty if field == "" else field for field in splitter.fields(line))
    return [None if field == reading.null else field for field in fields]


def _splitting_form(call: Call) -> InPython:
    reading = _reading(call.args[1])
    splitter = Splitter(reading)
    return InPython(strict(lambda line, _: _fields(line, splitter, reading)))


scalar(takes=(t.STRING, t.STRING), returns=t.ArrayType(t.STRING), duckdb=_splitting_form, spark=None).register(
    "csv_fields"
)


def _from_csv_form(call: Call) -> str:
    schema, reading = call.type, _reading(call.args[2])
    assert isinstance(schema, t.StructType)
    positions = [at for at, name in enumerate(schema.names) if name != reading.corrupt_column]
    texts = dict.fromkeys(range(len(schema)), "CAST(NULL AS VARCHAR)")
    texts |= {at: f"$2[{number}]" for number, at in enumerate(positions, 1)}
    values = packed([parse_sql.parsed(text, schema[at].dataType, reading) for at, text in texts.items()])

    def checked(value: str) -> str:
        lost = (f"({texts[at]} IS NOT NULL AND {value}.f{at} IS NULL)" for at in positions)
        malformed = " OR ".join([f"len($2) NOT IN (0, {len(positions)})", *lost])
        return by_mode("$1", value, malformed, schema, reading.mode, reading.corrupt_column)

    return let(f"CASE WHEN $1 IS NOT NULL THEN {values} END", checked, "parsed")


def _bind_from_csv(call: Invocation) -> Expr:
    line, schema, options = call.args[0], schema_in(call), bound_options(call, 2)
    if not isinstance(schema, t.StructType):
        raise AnalysisException("The schema must be a list of fields.", "INVALID_SCHEMA.NON_STRUCT_TYPE")
    for field in schema:
        if not parse_sql.holds(field.dataType):
            raise AnalysisException(f'CSV cannot hold "{t.sql_name(field.dataType)}".', "UNSUPPORTED_DATATYPE")
    reading = _reading(options)
    check_parsing(call, schema, reading.mode, reading.corrupt_column)
    traits = Trait.FALLIBLE if reading.mode == "FAILFAST" else 0
    fields = apply("csv_fields", call.eval_mode, line, options)
    return Call("from_csv", (line, fields, options), schema, Nulls.IF_FIRST, traits)


@composite(
    _bind_from_csv,
    takes=(t.STRING, ANY, Optional(ANY)),
    label="from_csv($1)",
    duckdb=_from_csv_form,
    spark=parsed_on_spark,
)
def from_csv(col: ColumnOrName, schema: Column | str, options: Mapping[str, str] | None = None) -> Column:
    """A line of CSV as a struct. By default, a field that does not fit the schema is NULL."""
    return call("from_csv", col, as_text_value(schema, "schema"), *as_options(options))


def _to_csv_form(call: Call) -> str:
    schema, given = call.args[0].type, options_in(call.args[1])
    assert isinstance(schema, t.StructType)
    options = Options(given)
    texts = [field_text(f"($1).f{at}", f.dataType, options, given["timezone"]) for at, f in enumerate(schema)]
    return f"CASE WHEN $1 IS NOT NULL THEN nullif({style_of(options).line(texts)}, '') END"


@composite(
    lambda call: Call("to_csv", (call.args[0], bound_options(call, 1)), t.STRING, Nulls.MAYBE),
    takes=(Kind("STRUCT", (t.StructType,)), Optional(ANY)),
    label="to_csv($1)",
    duckdb=_to_csv_form,
    spark=printed_on_spark,
)
def to_csv(col: ColumnOrName, options: Mapping[str, str] | None = None) -> Column:
    """A struct as a line of CSV."""
    return call("to_csv", col, *as_options(options))


def _type_of(field: str | None, reading: Reading, prefers_dates: bool) -> t.DataType:
    if not field:
        return t.STRING
    if re.fullmatch("[+-]?[0-9]{1,40}", field) and -(2**63) <= int(field) < 2**63:
        return t.INT if -(2**31) <= int(field) < 2**31 else t.LONG
    if re.fullmatch(parse_sql.NUMBER, field, re.ASCII):
        _, digits, exponent = Decimal(field).as_tuple()
        return t.DecimalType(len(digits), 0) if exponent == 0 and len(digits) <= 38 else t.DOUBLE
    named = field in (reading.nan, reading.infinity, reading.negative_infinity)
    if named or re.fullmatch(parse_sql.JAVA_DOUBLE, field, re.ASCII):
        return t.DOUBLE
    has_format = reading.date_format or reading.timestamp_format
    if not has_format and _ISO_TIME.fullmatch(field):
        with suppress(ValueError):
            dt.datetime.fromisoformat(field)
            return t.DATE if prefers_dates and len(field) == 10 else t.TIMESTAMP
    elif _MAY_BE_A_TIME.match(field) or (has_format and re.search(r"\d", field)):
        raise unsupported(f"telling whether {field!r} is a time in schema_of_csv()", "Write the schema out.")
    return t.BOOLEAN if field.lower() in ("true", "false") else t.STRING


def _inferred(call: Invocation) -> Expr:
    line, options = sample_in(call), bound_options(call, 1)
    reading, prefers_dates = _reading(options), Options(options_in(options)).flag("preferDate", default=True)
    types = [_type_of(field, reading, prefers_dates) for field in _fields(line, Splitter(reading), reading)]
    return Literal(sql_text(t.StructType(t.StructField(f"_c{at}", each) for at, each in enumerate(types))), t.STRING)


@composite(_inferred, takes=(ANY, Optional(ANY)), label="schema_of_csv($1)")
def schema_of_csv(csv: Column | str, options: Mapping[str, str] | None = None) -> Column:
    """The type of a constant line of CSV, in DDL."""
    return call("schema_of_csv", as_text_value(csv, "csv"), *as_options(options))
