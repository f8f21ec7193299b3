"""Making maps, and taking them apart."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException
from acorn_db.functions.collection.elements import keyed_alike
from acorn_db.functions.column import Column, ColumnOrName, as_value, call, spread
from acorn_db.functions.common.arguments import or_defaults, showing_defaults
from acorn_db.functions.common.nested_types import (
    alike,
    all_present,
    array_type,
    element_type,
    field_of,
    first_type,
    has_null,
    holds_map,
    holes_of,
    map_type,
    order_key,
    packed,
)
from acorn_db.functions.registry import apply, composite, scalar
from acorn_db.functions.signature import ANY, ARRAY, MAP, Invocation, Many, Optional, fitted
from acorn_db.ir.expr import Call, EvalMode, Expr, Lambda, Literal, Nulls, Trait, Variable
from acorn_db.sqlgen.duckdb import fail, let, type_name

_NULL_KEY = fail("NULL_MAP_KEY", "A map's key cannot be NULL.")


def checked_map(call: Call, keys: str, values: str) -> str:
    """Return SQL that builds a map from two lists, and raises Spark's errors for NULL or repeated keys."""

    def build(keys: str) -> str:
        repeated = f"list_filter({keys}, lambda e, place: list_position({keys}, e) < place)[1]"
        duplicate = fail("DUPLICATED_MAP_KEY", "A map was given the key {} twice.", f"CAST({repeated} AS VARCHAR)")
        return (
            f"CASE WHEN {has_null(keys)} THEN {_NULL_KEY} WHEN list_unique({keys}) < len({keys}) THEN {duplicate} "
            f"ELSE map({keys}, {values}) END"
        )

    def build_leniently(keys: str) -> str:
        """Return SQL for a map in which a repeated key keeps its first position and takes its last value."""
        firsts = f"list_filter({keys}, lambda e, place: list_position({keys}, e) = place)"
        lasts = f"list_transform({firsts}, lambda e: len({keys}) + 1 - list_position(list_reverse({keys}), e))"
        return f"CASE WHEN {has_null(keys)} THEN {_NULL_KEY} ELSE map({firsts}, list_select({values}, {lasts})) END"

    return let(keys, build_leniently if call.eval_mode.last_key_wins else build, "keys")


def map_of(call: Invocation, key: t.DataType, value: t.DataType, holds_null: bool) -> t.DataType:
    """Return the type of a map, after checking that its key type holds no map."""
    if holds_map(key):
        call.mismatch("a map's key cannot hold a map", "INVALID_MAP_KEY_TYPE")
    return t.MapType(key, value, holds_null)


def _keys_and_values(call: Invocation) -> tuple[Expr, ...]:
    if len(call.args) % 2:
        raise AnalysisException("`map` takes keys and values in turn.", "WRONG_NUM_ARGS.WITHOUT_SUGGESTION")
    keys = alike(call, call.args[::2], "CREATE_MAP_KEY_DIFF_TYPES")
    values = alike(call, call.args[1::2], "CREATE_MAP_VALUE_DIFF_TYPES")
    return tuple(arg for entry in zip(keys, values, strict=True) for arg in entry)


def _map_type(call: Invocation) -> t.DataType:
    key, value = (arg.type for arg in call.args[:2]) if call.args else (t.NULL, t.NULL)
    return map_of(call, key, value, any(arg.nullable for arg in call.args[1::2]))


def _keys_may_be_bad(call: Invocation | Call) -> bool:
    keys = call.args[::2]
    if len(keys) == 1:
        return keys[0].nullable
    return len({key.value for key in keys if isinstance(key, Literal) and not key.nullable}) < len(keys)


def _map_form(call: Call) -> str:
    if not call.args:
        return f"CAST(map() AS {type_name(call.type)})"
    keys, values = (f"[{', '.join(holes_of(call)[start::2])}]" for start in (0, 1))
    return checked_map(call, keys, values) if _keys_may_be_bad(call) else f"map({keys}, {values})"


scalar(takes=_keys_and_values, returns=_map_type, duckdb=_map_form, nulls=Nulls.NEVER, fails=_keys_may_be_bad).register(
    "map"
)


def create_map(*cols: ColumnOrName | Sequence[ColumnOrName]) -> Column:
    """A map from keys and values, given in turn."""
    return call("map", *spread(cols))


def _from_arrays_type(call: Invocation) -> t.DataType:
    values = array_type(call.args[1])
    return map_of(call, element_type(call), values.elementType, values.containsNull)


_UNEVEN = fail("_LEGACY_ERROR_TEMP_2128", "A map cannot be made of {} keys and {} values.", "len($1)", "len($2)")


@scalar(
    takes=(ARRAY, ARRAY),
    returns=_from_arrays_type,
    duckdb=lambda call: (
        f"CASE WHEN len($1) = len($2) THEN {checked_map(call, '$1', '$2')} WHEN len($1) <> len($2) THEN {_UNEVEN} END"
    ),
    fails=True,
)
def map_from_arrays(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """A map from an array of keys and an array of values."""
    return call("map_from_arrays", col1, col2)


def _from_entries_type(call: Invocation) -> t.DataType:
    match element_type(call):
        case t.StructType([key, value]):
            return map_of(call, key.dataType, value.dataType, value.nullable)
    call.mismatch(f'the argument must be an array of pairs, but is "{t.sql_name(first_type(call))}"')


def _from_entries_form(call: Call) -> str:
    keys, values = (f"list_transform($1, lambda e: {field_of('e', position)})" for position in (0, 1))
    return f"CASE WHEN $1 IS NOT NULL AND NOT ({has_null('$1')}) THEN {checked_map(call, keys, values)} END"


@scalar(
    takes=(ARRAY,),
    returns=_from_entries_type,
    duckdb=_from_entries_form,
    nulls=lambda call: Nulls.STRICT_OR_MORE if array_type(call.args[0]).containsNull else Nulls.STRICT,
    fails=True,
)
def map_from_entries(col: ColumnOrName) -> Column:
    """A map from an array of structs that each hold a key and a value."""
    return call("map_from_entries", col)


def _concat_args(call: Invocation) -> tuple[Expr, ...]:
    return alike(call, fitted(call, (MAP, Many(MAP))))


def _concat_form(call: Call) -> str:
    keys, values = (" || ".join(f"map_{part}({hole})" for hole in holes_of(call)) for part in ("keys", "values"))
    return f"CASE WHEN {all_present(call)} THEN {checked_map(call, keys, values)} END"


@scalar(takes=_concat_args, returns=first_type, duckdb=_concat_form, fails=True)
def map_concat(*cols: ColumnOrName | Sequence[ColumnOrName]) -> Column:
    """The entries of all the maps, which by default must have no key in common."""
    return call("map_concat", *spread(cols))


@scalar(takes=keyed_alike, returns=t.BOOLEAN, duckdb="list_contains(map_keys($1), $2)", nulls=Nulls.STRICT_OR_MORE)
def map_contains_key(col: ColumnOrName, value: Any) -> Column:
    """Whether the map has the key `value`."""
    return call("map_contains_key", col, as_value(value))


@scalar(takes=(MAP,), returns=lambda call: t.ArrayType(map_type(call.args[0]).keyType), duckdb="map_keys($1)")
def map_keys(col: ColumnOrName) -> Column:
    """An array of the map's keys."""
    return call("map_keys", col)


@scalar(takes=(MAP,), returns=lambda call: t.ArrayType(map_type(call.args[0]).valueType), duckdb="map_values($1)")
def map_values(col: ColumnOrName) -> Column:
    """An array of the map's values."""
    return call("map_values", col)


def _entries_type(call: Invocation) -> t.DataType:
    entries = map_type(call.args[0])
    key = t.StructField("key", entries.keyType, False)
    value = t.StructField("value", entries.valueType, entries.valueContainsNull)
    return t.ArrayType(t.StructType([key, value]), containsNull=False)


@scalar(
    takes=(MAP,),
    returns=_entries_type,
    duckdb="list_transform(map_entries($1), lambda e: struct_pack(f0 := e.key, f1 := e.value))",
)
def map_entries(col: ColumnOrName) -> Column:
    """An array of structs with the fields `key` and `value`."""
    return call("map_entries", col)


def with_sorted_maps(value: Expr) -> Expr:
    """Return `value` with the entries of each map in it sorted by key, so that equal maps are stored alike."""
    return apply("sorted maps", EvalMode(), value) if holds_map(value.type) else value


def _sorted_form(value: str, data_type: t.DataType, depth: int = 0) -> str:
    if not holds_map(data_type):
        return value
    part = f"part{depth}"
    match data_type:
        case t.ArrayType(element):
            return f"list_transform({value}, lambda {part}: {_sorted_form(part, element, depth + 1)})"
        case t.MapType(key, inner):
            entry = f"row({part}.key, {_sorted_form(f'({part}.value)', inner, depth + 1)})"
            order = f"list_grade_up({order_key(f'map_keys({value})', t.ArrayType(key, containsNull=False))})"
            return (
                f"map_from_entries(list_transform(list_select(map_entries({value}), {order}), lambda {part}: {entry}))"
            )
    assert isinstance(data_type, t.StructType)
    fields = [_sorted_form(field_of(value, at), field.dataType, depth) for at, field in enumerate(data_type.fields)]
    return f"CASE WHEN {value} IS NOT NULL THEN {packed(fields)} END"


# Spark sorts the maps that it compares.
scalar(takes=(ANY,), returns=first_type, duckdb=lambda call: _sorted_form("$1", call.type), spark="$1").register(
    "sorted maps"
)


def _bind_str_to_map(call: Invocation) -> Expr:
    text, between, within = call.args
    pair = Variable(max(arg.variables for arg in call.args).bit_length(), t.STRING, False)
    halves = Lambda((pair,), apply("split", call.eval_mode, pair, within, Literal(2, t.INT)))
    pairs = apply("transform", call.eval_mode, apply("split", call.eval_mode, text, between), halves)
    return Call(
        "str_to_map", (pairs, within), t.MapType(t.STRING, t.STRING), Nulls.STRICT, Trait.FALLIBLE, call.eval_mode
    )


def _str_to_map_form(call: Call) -> str:
    keys, values = (f"list_transform($1, lambda e: e[{half}])" for half in (1, 2))
    return f"CASE WHEN {all_present(call)} THEN {checked_map(call, keys, values)} END"


@composite(
    _bind_str_to_map,
    takes=(t.STRING, Optional(t.STRING, Literal(",", t.STRING)), Optional(t.STRING, Literal(":", t.STRING))),
    duckdb=_str_to_map_form,
    spark="CASE WHEN $2 IS NOT NULL THEN map_from_entries(transform($1, e -> struct(get(e, 0), get(e, 1)))) END",
    label=showing_defaults(1, ",", ":"),
)
def str_to_map(
    text: ColumnOrName, pairDelim: ColumnOrName | None = None, keyValueDelim: ColumnOrName | None = None
) -> Column:
    """A map from text such as `a:1,b:2`. Both delimiters are regular expressions."""
    return call("str_to_map", text, *or_defaults((pairDelim, keyValueDelim), ",:"))
