"""Taking one element from an array or a map."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.functions.collection.arrays import as_number
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.common.nested_types import (
    COLLECTION,
    array_type,
    comparable_type,
    element_type,
    map_type,
    require_order,
)
from acorn_db.functions.registry import DEFINITIONS, AnyMode, apply, composite, scalar
from acorn_db.functions.signature import ANY, ARRAY, INTEGRAL, MAP, Invocation, fitted
from acorn_db.ir.expr import Call, Expr, Literal, Nulls
from acorn_db.sqlgen.duckdb import fail

_OUTSIDE = "The index {} is outside an array of {} elements. "
_BAD_INDEX = fail("INVALID_ARRAY_INDEX", _OUTSIDE + "get() gives NULL instead.", "$2", "len($1)")
_BAD_POSITION = fail(
    "INVALID_ARRAY_INDEX_IN_ELEMENT_AT", _OUTSIDE + "try_element_at() gives NULL instead.", "$2", "len($1)"
)
_POSITION_ZERO = fail("INVALID_INDEX_OF_ZERO", "Positions count from 1 or from -1, so there is no position 0.")


def _known_index(call: Invocation | Call) -> int | None:
    index = call.args[1]
    return index.value if isinstance(index, Literal) else None


def _element_nulls(call: Invocation, offset: int | None) -> Nulls:
    """Return the nullability of an element taken from an array.

    With a constant index, Spark declares the result non-null only for an `array(...)` call whose element at that index
    is non-null.
    """
    array = call.args[0]
    if offset is None:
        certain = call.eval_mode.ansi and not array_type(array).containsNull
    else:
        items = array.args if isinstance(array, Call) and array.name == "array" else ()
        certain = -len(items) <= offset < len(items) and not items[offset].nullable
    return Nulls.STRICT if certain else Nulls.STRICT_OR_MORE


def _index_nulls(call: Invocation) -> Nulls:
    index = _known_index(call)
    return Nulls.STRICT_OR_MORE if index is not None and index < 0 else _element_nulls(call, index)


def _index_form(call: Call) -> str:
    index = _known_index(call)
    if index is not None and index >= 0:
        element, outside = f"list_extract($1, {index + 1})", "$2 >= len($1)"
    else:
        element = "CASE WHEN $2 >= 0 THEN list_extract($1, CAST(least($2, len($1)) AS BIGINT) + 1) END"
        outside = "$2 NOT BETWEEN 0 AND len($1) - 1 AND $1 IS NOT NULL"
    return f"CASE WHEN {outside} THEN {_BAD_INDEX} ELSE {element} END" if call.eval_mode.ansi else element


scalar(
    takes=(ARRAY, INTEGRAL),
    returns=element_type,
    duckdb=_index_form,
    spark=lambda call: "$1[$2]" if call.eval_mode.ansi else AnyMode("get($1, TRY_CAST($2 AS INT))"),
    nulls=_index_nulls,
    fails=lambda call: call.eval_mode.ansi,
).register("array_item")


def _map_and_key(call: Invocation) -> tuple[Expr, ...]:
    args = fitted(call, (MAP, map_type(call.args[0]).keyType))
    require_order(call, args[1].type)
    return args


scalar(
    takes=_map_and_key,
    returns=lambda call: map_type(call.args[0]).valueType,
    duckdb="map_extract_value($1, $2)",
    spark=AnyMode("try_element_at($*)"),
    nulls=Nulls.STRICT_OR_MORE,
).register("map_item")


def _bind_get_item(call: Invocation) -> Expr:
    return apply("map_item" if isinstance(call.args[0].type, t.MapType) else "array_item", call.eval_mode, *call.args)


composite(_bind_get_item, takes=(COLLECTION, ANY)).register("get_item")


@composite(lambda call: apply("array_item", replace(call.eval_mode, ansi=False), *call.args), takes=(ARRAY, t.INT))
def get(col: ColumnOrName, index: ColumnOrName | int) -> Column:
    """The element at `index`, counted from 0, or NULL if there is none."""
    return call("get", col, as_number(index))


def _position_nulls(call: Invocation) -> Nulls:
    position = _known_index(call)
    return _element_nulls(call, position - 1 if position is not None and position > 0 else position)


def _position_form(call: Call) -> str:
    checks = [] if _known_index(call) else [f"WHEN $2 = 0 AND $1 IS NOT NULL THEN {_POSITION_ZERO}"]
    if call.eval_mode.ansi:
        checks.append(f"WHEN abs(CAST($2 AS BIGINT)) > len($1) THEN {_BAD_POSITION}")
    return f"CASE {' '.join(checks)} ELSE list_extract($1, $2) END" if checks else "list_extract($1, $2)"


scalar(
    takes=(ARRAY, t.INT),
    returns=element_type,
    duckdb=_position_form,
    spark=lambda call: "element_at($*)" if call.eval_mode.ansi else AnyMode("try_element_at($*)"),
    nulls=_position_nulls,
    fails=lambda call: call.eval_mode.ansi or not _known_index(call),
).register("array_element")


def keyed_alike(call: Invocation) -> tuple[Expr, ...]:
    """Return the map and the key of a call, cast to a common key type."""
    mapping, key = fitted(call, (MAP, ANY))
    entries = map_type(mapping)
    shared = comparable_type(call, entries.keyType, key.type, "MAP_FUNCTION_DIFF_TYPES")
    widened = t.MapType(shared, entries.valueType, entries.valueContainsNull)
    return cast(mapping, widened, call.eval_mode), cast(key, shared, call.eval_mode)


def _bind_element_at(call: Invocation) -> Expr:
    collection, key = call.args
    if isinstance(collection.type, t.MapType):
        return apply("map_item", call.eval_mode, *keyed_alike(call))
    if key.type not in (t.BYTE, t.SHORT, t.INT):
        call.mismatch(f'a position must be of the type "INT", but is "{t.sql_name(key.type)}"')
    return apply("array_element", call.eval_mode, collection, key)


@composite(_bind_element_at, takes=(COLLECTION, ANY))
def element_at(col: ColumnOrName, extraction: Any) -> Column:
    """A map's value for a key, or an array's element, counted from 1 or back from -1."""
    return call("element_at", col, as_value(extraction))


@composite(lambda call: DEFINITIONS["element_at"].bind(replace(call, eval_mode=replace(call.eval_mode, ansi=False))))
def try_element_at(col: ColumnOrName, extraction: ColumnOrName) -> Column:
    """As `element_at`, but NULL past the end of an array."""
    return call("try_element_at", col, extraction)
