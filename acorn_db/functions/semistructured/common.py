"""What the functions over JSON and CSV text share: their options and schemas, which must be constants."""

from __future__ import annotations

import json
from collections.abc import Mapping

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.ddl import parse_type
from acorn_db.datatypes.printing import from_json
from acorn_db.errors import AnalysisException, PySparkTypeError, unsupported
from acorn_db.functions.column import Column, as_value
from acorn_db.functions.common.arguments import known
from acorn_db.functions.common.nested_types import holds_variant, packed
from acorn_db.functions.registry import AnyMode
from acorn_db.functions.signature import Invocation
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import Call, EvalMode, Expr, Literal
from acorn_db.sqlgen import spark as spark_text
from acorn_db.sqlgen.duckdb import fail

_DEFAULTS = "Defaults"
"""Among bound options, those that come from the session. The capital keeps it apart from a user's."""


def as_options(options: Mapping[str, object] | None) -> list[s.Syntax]:
    """Return the options as a call's last argument: a list of one map, or an empty list if there are none."""
    pairs = [(name, value) for name, value in (options or {}).items() if value is not None]
    texts = (str(part).lower() if isinstance(part, bool) else str(part) for pair in pairs for part in pair)
    return [s.Apply("map", tuple(map(as_value, texts)))] if pairs else []


def as_text_value(value: object, parameter: str) -> s.Syntax:
    """Return the syntax of an argument that must be a Column or a string, which is taken as a literal."""
    if not isinstance(value, str | Column):
        raise PySparkTypeError(
            f"`{parameter}` must be a Column or a str, not {type(value).__name__}.",
            "NOT_EXPECTED_TYPE",
            {"expected_type": "Column or str", "arg_name": parameter, "arg_type": type(value).__name__},
        )
    return as_value(value)


def bound_options(call: Invocation, position: int) -> Literal:
    """Return the options at `position` as one literal, with their names in lower case.

    They override the session's defaults, which the literal includes.
    """
    options = {"timezone": call.eval_mode.zone}
    for given in call.args[position:]:
        if not (isinstance(given, Call) and given.name == "map"):
            raise AnalysisException("Give the options as map('name', 'value').", "INVALID_OPTIONS.NON_MAP_FUNCTION")
        texts = list(map(known, given.args))
        if not all(isinstance(text, str) for text in texts):
            raise AnalysisException("Options must be constant strings.", "INVALID_OPTIONS.NON_STRING_TYPE")
        options |= zip(map(str.lower, texts[::2]), texts[1::2], strict=True)
    return _with_defaults(options, call.eval_mode)


def rebound_options(argument: Expr, eval_mode: EvalMode) -> Expr:
    """Return options made by `bound_options` with the session's current defaults. Other arguments are unchanged."""
    if isinstance(argument, Literal) and _DEFAULTS in argument.memo:
        return _with_defaults(json.loads(argument.value), eval_mode)
    return argument


def _with_defaults(options: Mapping[str, object], eval_mode: EvalMode) -> Literal:
    defaults = {
        "columnnameofcorruptrecord": eval_mode.corrupt_column,
        "ignorenullfields": str(eval_mode.json_omits_nulls),
    }
    bound = Literal(json.dumps({**options, _DEFAULTS: defaults}, sort_keys=True), t.STRING)
    bound.memo[_DEFAULTS] = True
    return bound


def options_in(bound: object) -> dict[str, str]:
    """Return the options in a literal that `bound_options` made, including the session's defaults."""
    assert isinstance(bound, Literal)
    options = json.loads(bound.value)
    return dict(options.pop(_DEFAULTS, {}), **options)


def spark_options(bound: object) -> str:
    """Return the options in a literal that `bound_options` made, as a `map(...)` in Spark SQL."""
    return f"map({', '.join(spark_text.quote(text) for pair in options_in(bound).items() for text in pair)})"


def parsed_on_spark(call: Call) -> str:
    """Return the Spark form of a parsing call, whose first argument is the text and whose last is the options."""
    schema = spark_text.quote(spark_text.type_name(call.type))
    return AnyMode(f"{call.name}($1, {schema}, {spark_options(call.args[-1])})")


def printed_on_spark(call: Call) -> str:
    """Return the Spark form of a printing call, whose arguments are a value and the options."""
    return f"{call.name}($1, {spark_options(call.args[1])})"


def schema_in(call: Invocation) -> t.DataType:
    """Parse the second argument as a type, in DDL or JSON. Every part is made nullable, as parsing may give NULL."""
    text = known(call.args[1])
    if not isinstance(text, str):
        raise AnalysisException("The schema must be a string literal.", "INVALID_SCHEMA.NON_STRING_LITERAL")
    schema = from_json(json.loads(text)) if text.lstrip().startswith(("{", '"')) else parse_type(text)
    if holds_variant(schema):
        raise unsupported(f"variants in the schema of {call.name}()", "Use parse_json().")
    return t.as_nullable(schema)


def sample_in(call: Invocation) -> str:
    """Return the constant text whose schema the call is to infer."""
    sample = call.args[0]
    if sample.columns:
        call.mismatch("the text must be a constant", "NON_FOLDABLE_INPUT")
    if known(sample) is None and sample.nullable:
        call.mismatch("the text cannot be NULL", "UNEXPECTED_NULL")
    if sample.type != t.STRING:
        call.mismatch("the text must be a string")
    return str(call.constant(0))


def check_parsing(call: Invocation, schema: t.DataType, mode: str, corrupt_column: str) -> None:
    """Raise an error if a parsing function cannot use this mode, schema or corrupt-record column."""
    if mode == "DROPMALFORMED":
        raise AnalysisException(
            f"{call.name}() cannot drop rows. Use the mode PERMISSIVE or FAILFAST.", "PARSE_MODE_UNSUPPORTED"
        )
    if not isinstance(schema, t.StructType):
        return
    if not schema.fields:
        raise unsupported(f"a schema without fields in {call.name}()")
    if corrupt_column in schema.names and schema[corrupt_column].dataType != t.STRING:
        raise AnalysisException(
            f"`{corrupt_column}` receives malformed text, so it must be a string.", "INVALID_CORRUPT_RECORD_TYPE"
        )


def by_mode(text: str, value: str, malformed: str, schema: t.DataType, mode: str, corrupt_column: str) -> str:
    """Return SQL that applies the parse mode to `value`, which was parsed from `text`.

    `malformed` is the condition under which the text did not fit the schema.
    """
    if mode == "FAILFAST":
        message = "The mode is FAILFAST, and {} does not fit the schema. PERMISSIVE would give NULLs."
        stop = fail("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", message, f"left({text}, 200)")
        return f"CASE WHEN {malformed} THEN {stop} ELSE {value} END"
    if not isinstance(schema, t.StructType) or corrupt_column not in schema.names:
        return value
    kept = f"CASE WHEN {malformed} THEN {text} END"
    fields = [kept if name == corrupt_column else f"({value}).f{at}" for at, name in enumerate(schema.names)]
    return f"CASE WHEN {value} IS NOT NULL THEN {packed(fields)} END"
