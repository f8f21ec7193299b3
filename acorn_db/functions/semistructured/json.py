"""Conversion between JSON text and typed values, by the same rules as for JSON files."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.datatypes import printing as type_text
from acorn_db.errors import SparkRuntimeException, unsupported
from acorn_db.formats.json.parse_sql import finished, lost
from acorn_db.formats.json.print_sql import as_json
from acorn_db.formats.json.repeated_keys import Repeats
from acorn_db.formats.json.tokenizer import BadJson, Leniency, Object, is_blank, parse
from acorn_db.formats.json.values import Conversion, Misfit, Rules, compact, rules_of, settled, staged, type_of
from acorn_db.formats.options import Options
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common.arguments import known
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.common.nested_types import holds_map, parts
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

_NESTED = Kind("STRUCT, ARRAY or MAP", (t.StructType, t.ArrayType, t.MapType))


def _rules(options: Expr) -> Rules:
    return rules_of(options_in(options), Rules())


def _staged_type(call: Invocation) -> t.DataType:
    return t.StructType().add("value", staged(schema_in(call))).add("malformed", t.BOOLEAN)


def _staging_form(call: Call) -> InPython:
    """Return the form that parses JSON in Python.

    It gives the value, with its dates and times still as text, and whether the text is malformed.
    """
    rules = _rules(call.args[2])
    schema = type_text.from_json(json.loads(known(call.args[1])))
    conversion = Conversion(rules, repeats=Repeats(known(call.args[3])))
    blank = [None] * len(schema) if isinstance(schema, t.StructType) else None
    takes_lone_object = isinstance(schema, t.ArrayType) and isinstance(schema.elementType, t.StructType)

    def stage(text: str | None, *_: str) -> tuple[Any, bool]:
        if text is None or is_blank(text, rules):
            return None, False
        conversion.problem = None
        try:
            value = parse(text, rules)[0]
            value = conversion.value([value] if takes_lone_object and isinstance(value, Object) else value, schema)
        except (BadJson, Misfit):
            value = None
        return (blank, True) if value is None else (value, conversion.problem is not None)

    return InPython(stage)


scalar(
    takes=(t.STRING,) * 4,
    fails=lambda call: holds_map(schema_in(call)),
    returns=_staged_type,
    duckdb=_staging_form,
    spark=None,
    nulls=Nulls.NEVER,
).register("json_staged")


def _finishing_form(call: Call) -> str:
    rules = _rules(call.args[2])

    def checked(value: str) -> str:
        malformed = f"(($2).f1 OR {lost('($2).f0', value, call.type)})"
        return by_mode("$1", value, malformed, call.type, rules.mode, rules.corrupt_column)

    return let(finished("($2).f0", call.type, rules), checked, "parsed")


def _bind_from_json(call: Invocation) -> Expr:
    schema, options = schema_in(call), bound_options(call, 2)
    rules, text = _rules(options), call.args[0]
    if text.type not in (t.STRING, t.NULL):
        call.mismatch(f'the text must be a string, but is "{t.sql_name(text.type)}"')
    if not isinstance(schema, _NESTED.classes):
        call.mismatch("the schema must be a struct, an array or a map", "INVALID_JSON_SCHEMA")
    if any(isinstance(part, t.MapType) and part.keyType != t.STRING for part in parts(schema)):
        call.mismatch("the keys of a map must be strings", "INVALID_JSON_MAP_KEY_TYPE")
    check_parsing(call, schema, rules.mode, rules.corrupt_column)
    text = cast(text, t.STRING, call.eval_mode)
    stage = apply(
        "json_staged",
        call.eval_mode,
        text,
        Literal(schema.json(), t.STRING),
        options,
        Literal(Repeats.REFUSED.value, t.STRING),
    )
    traits = Trait.FALLIBLE if rules.mode == "FAILFAST" else 0
    return Call("from_json", (text, stage, options), schema, Nulls.MAYBE, traits)


def _from_json_label(call: Invocation) -> str:
    return "entries" if isinstance(schema_in(call), t.MapType) else f"from_json({call.labels[0]})"


@composite(
    _bind_from_json,
    takes=(ANY, ANY, Optional(ANY)),
    label=_from_json_label,
    duckdb=_finishing_form,
    spark=parsed_on_spark,
)
def from_json(
    col: ColumnOrName,
    schema: t.ArrayType | t.StructType | t.MapType | Column | str,
    options: Mapping[str, str] | None = None,
) -> Column:
    """JSON text as a struct, an array or a map. By default, what does not fit the schema is NULL."""
    written = schema.json() if isinstance(schema, t.DataType) else schema
    return call("from_json", col, as_value(written), *as_options(options))


def _indented(value: Any, margin: str = "\n") -> str:
    if isinstance(value, Object) and value:
        inner = margin + "  "
        members = ",".join(f"{inner}{compact(name)} : {_indented(part, inner)}" for name, part in value)
        return f"{{{members}{margin}}}"
    if isinstance(value, list):
        elements = ",".join(f" {_indented(part, margin)}" for part in value)
        return "{ }" if isinstance(value, Object) else f"[{elements} ]"
    is_number = isinstance(value, str) and type(value) is not str
    return str(value) if is_number else compact(value)


_pretty = strict(lambda text: _indented(parse(text, Leniency())[0]))


def _indented_on_spark(call: Call) -> str | None:
    """Return the Spark form of indenting JSON. Spark's `to_json` has the same option, so its text is left as it is."""
    (text,) = call.args
    return None if isinstance(text, Call) and text.name != "to_json" else "$1"


scalar(takes=(t.STRING,), returns=t.STRING, duckdb=lambda call: InPython(_pretty), spark=_indented_on_spark).register(
    "json_indented"
)


def _to_json_form(call: Call) -> str:
    for name in ("sortKeys", "writeNonAsciiCharacterAsCodePoint"):
        Options(options_in(call.args[1])).allow_only(name, values=["false"])
    return as_json("$1", call.args[0].type, _rules(call.args[1]))


def _bind_to_json(call: Invocation) -> Expr:
    value, options = call.args[0], bound_options(call, 1)
    if any(isinstance(part, t.MapType) and isinstance(part.keyType, _NESTED.classes) for part in parts(value.type)):
        raise unsupported("to_json() of a map whose keys are structs or arrays", "Cast the keys to strings.")
    text: Expr = Call("to_json", (value, options), t.STRING, Nulls.MAYBE)
    if value.type == t.VARIANT:
        text = apply("variant as JSON", call.eval_mode, value)
    return apply("json_indented", call.eval_mode, text) if Options(options_in(options)).flag("pretty") else text


@composite(
    _bind_to_json,
    takes=(Kind("STRUCT, ARRAY, MAP or VARIANT", (*_NESTED.classes, t.VariantType)), Optional(ANY)),
    label="to_json($1)",
    duckdb=_to_json_form,
    spark=printed_on_spark,
)
def to_json(col: ColumnOrName, options: Mapping[str, str] | None = None) -> Column:
    """A struct, an array or a map as JSON text. By default, fields that are NULL are left out."""
    return call("to_json", col, *as_options(options))


def _inferred(call: Invocation) -> Expr:
    text, rules = sample_in(call), _rules(bound_options(call, 1))
    if rules.infers_timestamps:
        raise unsupported("the option inferTimestamp in schema_of_json()", "Write the schema out.")
    try:
        found = t.NULL if is_blank(text, rules) else type_of(parse(text, rules)[0], rules)
    except BadJson as problem:
        raise SparkRuntimeException(f"{text!r:.80} is not JSON: {problem}.", "MALFORMED_RECORD_IN_PARSING") from None
    match found:
        case t.StructType():
            schema = settled(found, rules) or t.StructType()
        case t.ArrayType(t.StructType()):
            schema = settled(found, rules) or t.ArrayType(t.StructType())
        case _:
            schema = settled(found, rules) or t.STRING
    return Literal(type_text.sql_text(schema), t.STRING)


@composite(_inferred, takes=(ANY, Optional(ANY)), label="schema_of_json($1)")
def schema_of_json(json: Column | str, options: Mapping[str, str] | None = None) -> Column:
    """The type of constant JSON text, in DDL."""
    return call("schema_of_json", as_text_value(json, "json"), *as_options(options))
