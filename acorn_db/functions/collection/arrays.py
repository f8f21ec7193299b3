"""Making arrays, and functions of whole arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.functions.column import Column, ColumnOrName, as_column, as_value, call, spread
from acorn_db.functions.common.coercion import cast, implicit_cast
from acorn_db.functions.common.nested_types import (
    COLLECTION,
    alike,
    all_present,
    array_type,
    comparable_type,
    element_type,
    field_names,
    first_type,
    has_null,
    holes_of,
    order_key,
    require_order,
    without_nulls,
)
from acorn_db.functions.registry import Definition, scalar
from acorn_db.functions.signature import ANY, ARRAY, Invocation, Many, Optional, fitted
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import TRUE, Call, Expr, Literal, Nulls
from acorn_db.sqlgen.duckdb import fail, let, type_name


def as_number(value: ColumnOrName | int) -> s.Syntax:
    """Return the syntax of an argument for which an int is a literal and a string is a column's name."""
    return as_value(value) if isinstance(value, int) else as_column(value)


def _with_elements(call: Invocation, array: Expr, element: t.DataType) -> Expr:
    return cast(array, t.ArrayType(element, array_type(array).containsNull), call.eval_mode)


def _null_if_any_element_is(call: Invocation) -> Nulls:
    holds_null = any(isinstance(arg.type, t.ArrayType) and arg.type.containsNull for arg in call.args)
    return Nulls.STRICT_OR_MORE if holds_null else Nulls.STRICT


@scalar(
    takes=lambda call: alike(call, call.args),
    returns=lambda call: t.ArrayType(first_type(call) if call.args else t.NULL, any(a.nullable for a in call.args)),
    duckdb=lambda call: "list_value($*)" if call.args else f"CAST([] AS {type_name(call.type)})",
    nulls=Nulls.NEVER,
)
def array(*cols: ColumnOrName | Sequence[ColumnOrName]) -> Column:
    """An array of the columns' values."""
    return call("array", *spread(cols))


@scalar(
    takes=(ANY, t.INT),
    returns=lambda call: t.ArrayType(first_type(call), call.args[0].nullable),
    duckdb="repeat([$1], $2)",
    nulls=lambda call: Nulls.IF_ANY if call.args[1].nullable else Nulls.NEVER,
)
def array_repeat(col: ColumnOrName, count: ColumnOrName | int) -> Column:
    """An array that holds the value `count` times."""
    return call("array_repeat", col, as_number(count))


def _size_form(call: Call) -> str:
    size = f"CAST({'cardinality' if isinstance(call.args[0].type, t.MapType) else 'len'}($1) AS INTEGER)"
    return f"coalesce({size}, -1)" if call.nulls is Nulls.NEVER else size


@scalar(
    takes=(COLLECTION,),
    returns=t.INT,
    duckdb=_size_form,
    nulls=lambda call: Nulls.STRICT if call.eval_mode.ansi else Nulls.NEVER,
    aliases=("cardinality",),
)
def size(col: ColumnOrName) -> Column:
    """How many elements an array or a map has. For NULL that is NULL, or -1 with ANSI mode off."""
    return call("size", col)


def cardinality(col: ColumnOrName) -> Column:
    """The same as `size`."""
    return call("cardinality", col)


@scalar(takes=(ARRAY,), returns=t.INT, duckdb=_size_form)
def array_size(col: ColumnOrName) -> Column:
    """How many elements an array has."""
    return call("array_size", col)


# Searching


def _array_and_element(call: Invocation) -> tuple[Expr, ...]:
    array, value = fitted(call, (ARRAY, ANY))
    element = comparable_type(call, array_type(array).elementType, value.type)
    return _with_elements(call, array, element), cast(value, element, call.eval_mode)


def _array_and_needle(call: Invocation) -> tuple[Expr, ...]:
    array, needle = _array_and_element(call)
    require_order(call, needle.type)
    return array, needle


def _array_and_typed_needle(call: Invocation) -> tuple[Expr, ...]:
    if any(arg.type == t.NULL for arg in call.args):
        call.mismatch("a bare NULL has no type to search by", "NULL_TYPE")
    return _array_and_needle(call)


def _contains_form(call: Call) -> str:
    if call.nulls is Nulls.STRICT:
        return "list_contains($1, $2)"
    return f"(list_contains($1, $2) OR nullif({has_null('$1')}, true))"


@scalar(takes=_array_and_typed_needle, returns=t.BOOLEAN, duckdb=_contains_form, nulls=_null_if_any_element_is)
def array_contains(col: ColumnOrName, value: Any) -> Column:
    """Whether the array holds `value`; NULL if it does not but holds a NULL."""
    return call("array_contains", col, as_value(value))


@scalar(
    takes=_array_and_typed_needle,
    returns=t.LONG,
    duckdb="CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN CAST(coalesce(list_position($1, $2), 0) AS BIGINT) END",
)
def array_position(col: ColumnOrName, value: Any) -> Column:
    """Where `value` first occurs, counted from 1, or 0 if it does not."""
    return call("array_position", col, as_value(value))


def _orderable_array(call: Invocation) -> tuple[Expr, ...]:
    args = fitted(call, (ARRAY,))
    require_order(call, args[0].type)
    return args


def _extreme(name: str, direction: str) -> Definition:
    def form(call: Call) -> str:
        if call.type in (t.FLOAT, t.DOUBLE):
            # Of 0.0 and -0.0, Spark keeps the first.
            return f"list_extract($1, list_position($1, list_{name}($1)))"
        if order_key("e", call.type) == "e":
            return f"list_{name}($1)"
        return f"list_extract({sorted_array(call.type, direction, 'LAST')}, 1)"

    return scalar(takes=_orderable_array, returns=element_type, duckdb=form, nulls=Nulls.STRICT_OR_MORE)


@_extreme("min", "ASC")
def array_min(col: ColumnOrName) -> Column:
    """The least element that is not NULL."""
    return call("array_min", col)


@_extreme("max", "DESC")
def array_max(col: ColumnOrName) -> Column:
    """The greatest element that is not NULL."""
    return call("array_max", col)


# Adding, removing and reordering


def _grown(concatenation: str) -> Definition:
    return scalar(
        takes=_array_and_element,
        returns=lambda call: t.as_nullable(first_type(call)),
        duckdb=f"({concatenation})",
        nulls=Nulls.IF_FIRST,
    )


@_grown("$1 || [$2]")
def array_append(col: ColumnOrName, value: Any) -> Column:
    """The array with `value` after its last element."""
    return call("array_append", col, as_value(value))


def _insertion_args(call: Invocation) -> tuple[Expr, ...]:
    array, position, value = fitted(call, (ARRAY, t.INT, ANY))
    return *_array_and_element(replace(call, args=(array, value))), position


_INSERTED = (
    "CASE WHEN $1 IS NULL THEN NULL"
    f" WHEN $3 = 0 THEN {fail('INVALID_INDEX_OF_ZERO', 'An array has no position 0. The first is 1, the last -1.')}"
    " WHEN $3 > 0 THEN list_resize($1, $3 - 1) || [$2] || $1[$3:]"
    " WHEN $3 < 0 THEN $1[:greatest(len($1) + $3 + 1, 0)] || [$2]"
    " || list_reverse(list_resize(list_reverse($1), -1 - $3)) END"
)


@scalar(
    takes=_insertion_args,
    returns=lambda call: t.as_nullable(first_type(call)),
    duckdb=_INSERTED,
    spark="array_insert($1, $3, $2)",
    nulls=lambda call: Nulls.MAYBE if call.args[2].nullable else Nulls.IF_FIRST,
    fails=True,
)
def array_insert(arr: ColumnOrName, pos: ColumnOrName | int, value: Any) -> Column:
    """The array with `value` at a position, counted from 1 or back from -1. NULLs fill any gap."""
    return call("array_insert", arr, as_number(pos), as_value(value))


@_grown("[$2] || $1")
def array_prepend(col: ColumnOrName, value: Any) -> Column:
    """The array with `value` before its first element."""
    return call("array_prepend", col, as_value(value))


@scalar(
    takes=_array_and_needle,
    returns=first_type,
    duckdb="CASE WHEN $2 IS NOT NULL THEN list_filter($1, lambda e: e IS DISTINCT FROM $2) END",
)
def array_remove(col: ColumnOrName, element: Any) -> Column:
    """The array without the elements that equal `element`."""
    return call("array_remove", col, as_value(element))


@scalar(takes=(ARRAY,), returns=lambda call: t.ArrayType(element_type(call), False), duckdb=without_nulls("$1"))
def array_compact(col: ColumnOrName) -> Column:
    """The array without its NULLs."""
    return call("array_compact", col)


def _slice_fails(call: Invocation) -> bool:
    match call.args[1:]:
        case Literal(int(start)), Literal(int(length)):
            return start == 0 or length < 0
    return True


_SLICE = f"""CASE
WHEN $1 IS NULL OR $2 IS NULL OR $3 IS NULL THEN NULL
WHEN $2 = 0 THEN {fail("INVALID_PARAMETER_VALUE.START", "`slice` counts from 1 or from -1, and cannot start at 0.")}
WHEN $3 < 0 THEN {fail("INVALID_PARAMETER_VALUE.LENGTH", "`slice` cannot take {} elements.", "$3")}
WHEN $2 > 0 THEN list_slice($1, $2, CAST($2 AS BIGINT) + $3 - 1)
ELSE list_slice($1, $2, CASE WHEN len($1) + $2 < 0 THEN 0 ELSE len($1) + $2 + $3 END) END"""


@scalar(takes=(ARRAY, t.INT, t.INT), returns=first_type, duckdb=_SLICE, fails=_slice_fails)
def slice(x: ColumnOrName, start: ColumnOrName | int, length: ColumnOrName | int) -> Column:
    """Up to `length` elements from position `start`, which counts from 1, or from the end if it is negative."""
    return call("slice", x, as_number(start), as_number(length))


def sorted_array(element: t.DataType, direction: str, nulls: str) -> str:
    """Return the SQL form that sorts the array `$1` in Spark's order."""
    order, key = f"'{direction}', 'NULLS {nulls}'", order_key("e", element)
    if key == "e":
        return f"list_sort($1, {order})"
    return f"list_select($1, list_grade_up(list_transform($1, lambda e: {key}), {order}))"


def _sort_array_args(call: Invocation) -> tuple[Expr, ...]:
    args = fitted(call, (ARRAY, Optional(t.BOOLEAN, TRUE)))
    require_order(call, args[0].type)
    return args


def _sort_array_form(call: Call) -> str:
    element = array_type(call).elementType
    rising, falling = sorted_array(element, "ASC", "FIRST"), sorted_array(element, "DESC", "LAST")
    match call.args[1]:
        case Literal(bool(ascending)):
            return rising if ascending else falling
    return f"CASE WHEN $2 THEN {rising} WHEN NOT $2 THEN {falling} END"


@scalar(
    takes=_sort_array_args,
    returns=first_type,
    duckdb=_sort_array_form,
    label=lambda call: f"sort_array({', '.join((*call.labels, 'true')[:2])})",
)
def sort_array(col: ColumnOrName, asc: bool = True) -> Column:
    """The array in order, with NULL as the least value."""
    return call("sort_array", col, as_value(asc))


# Arrays as sets, which keep the order of first occurrence and count NULL as a value

_WORTH_HASHING = 1000
"""Up to about this length, searching an array for each of its elements is faster than building a hash table."""


def _two_arrays(call: Invocation) -> tuple[Expr, ...]:
    left, right = fitted(call, (ARRAY, ARRAY))
    element = comparable_type(call, array_type(left).elementType, array_type(right).elementType)
    require_order(call, element)
    return _with_elements(call, left, element), _with_elements(call, right, element)


def _set_type(holds_null: Callable[[list[bool]], bool]) -> Callable[[Invocation], t.DataType]:
    return lambda call: t.ArrayType(element_type(call), holds_null([array_type(a).containsNull for a in call.args]))


def _distinct(array: str, data_type: t.ArrayType) -> str:
    """Return SQL for the distinct elements of `array`, in order of first occurrence.

    `list_distinct` loses the order. Intersecting a list with itself keeps the order, and also keeps NULL if each
    element is wrapped in a list.
    """
    searched = f"list_filter({array}, lambda e, place: list_position({array}, e) = place)"
    hashed = let(f"list_transform({array}, lambda e: [e])", lambda it: f"flatten(list_intersect({it}, {it}))", "boxes")
    unique = f"CASE WHEN len({array}) > {_WORTH_HASHING} THEN {hashed} ELSE {searched} END"
    if data_type.elementType in (t.FLOAT, t.DOUBLE):
        return f"list_transform({unique}, lambda e: CASE WHEN e = 0 THEN abs(e) ELSE e END)"
    return unique


def _distinct_form(call: Call) -> str:
    return _distinct("$1", array_type(call))


def _union_form(call: Call) -> str:
    return let("$1 || $2", lambda both: _distinct(both, array_type(call)))


def _sifted(test: str) -> Callable[[Call], str]:
    def form(call: Call) -> str:
        candidates = _distinct("$1", array_type(call.args[0]))
        return f"CASE WHEN $2 IS NOT NULL THEN list_filter({candidates}, lambda e: list_position($2, e) {test}) END"

    return form


@scalar(takes=_orderable_array, returns=first_type, duckdb=_distinct_form)
def array_distinct(col: ColumnOrName) -> Column:
    """The array without repeats."""
    return call("array_distinct", col)


@scalar(takes=_two_arrays, returns=_set_type(any), duckdb=_union_form)
def array_union(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """The elements that are in either array, without repeats."""
    return call("array_union", col1, col2)


@scalar(takes=_two_arrays, returns=_set_type(all), duckdb=_sifted("IS NOT NULL"))
def array_intersect(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """The elements that are in both arrays, without repeats."""
    return call("array_intersect", col1, col2)


@scalar(takes=_two_arrays, returns=first_type, duckdb=_sifted("IS NULL"))
def array_except(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """The elements of the first array that are not in the second, without repeats."""
    return call("array_except", col1, col2)


def _overlap_form(call: Call) -> str:
    if call.nulls is Nulls.STRICT:
        return "list_has_any($1, $2)"
    unknown = f"len($1) > 0 AND len($2) > 0 AND ({has_null('$1')} OR {has_null('$2')})"
    return f"(list_has_any($1, $2) OR nullif({unknown}, true))"


@scalar(takes=_two_arrays, returns=t.BOOLEAN, duckdb=_overlap_form, nulls=_null_if_any_element_is)
def arrays_overlap(a1: ColumnOrName, a2: ColumnOrName) -> Column:
    """Whether the arrays share an element; NULL if only a NULL could be that element."""
    return call("arrays_overlap", a1, a2)


# Combining


def _array_of_arrays(call: Invocation) -> tuple[Expr, ...]:
    args = fitted(call, (ARRAY,))
    if not isinstance(element_type(call), t.ArrayType):
        call.mismatch(f'the argument must be an array of arrays, but is "{t.sql_name(first_type(call))}"')
    return args


@scalar(
    takes=_array_of_arrays,
    returns=element_type,
    duckdb=f"CASE WHEN NOT ({has_null('$1')}) THEN flatten($1) END",
    nulls=_null_if_any_element_is,
)
def flatten(col: ColumnOrName) -> Column:
    """The inner arrays, one after another; NULL if one of them is."""
    return call("flatten", col)


def _zip_type(call: Invocation) -> t.DataType:
    named = enumerate(zip(field_names(call), call.args, strict=True))
    fields = [t.StructField(name or str(position), array_type(array).elementType) for position, (name, array) in named]
    return t.ArrayType(t.StructType(fields), containsNull=False)


def _zip_form(call: Call) -> str:
    return (
        f"CASE WHEN {all_present(call)} THEN CAST(list_zip({', '.join(holes_of(call))}) AS {type_name(call.type)}) END"
    )


@scalar(takes=(Many(ARRAY),), returns=_zip_type, duckdb=_zip_form)
def arrays_zip(*cols: ColumnOrName) -> Column:
    """An array of structs, the nth holding each array's nth element. Short arrays are padded with NULL."""
    return call("arrays_zip", *cols)


def _join_args(call: Invocation) -> tuple[Expr, ...]:
    array, *texts = fitted(call, (ARRAY, t.STRING, Optional(t.STRING)))
    strings = implicit_cast(array, t.ArrayType(t.STRING, array_type(array).containsNull), call.eval_mode)
    if strings is None:
        call.mismatch(f'argument 1 must be of the type "ARRAY<STRING>", but is "{t.sql_name(array.type)}"')
    return strings, *texts


def _join_form(call: Call) -> str:
    items = "list_transform($1, lambda e: coalesce(e, $3))" if len(call.args) == 3 else "$1"
    if isinstance(call.args[1], Literal):
        joined = f"list_aggr({items}, 'string_agg', $2)"
    else:
        # string_agg needs a constant separator, so each item brings its own, and the first is cut off.
        joined = f"substr(list_aggr(list_transform({items}, lambda e: $2 || e), 'string_agg', ''), length($2) + 1)"
    return f"CASE WHEN {all_present(call)} THEN coalesce({joined}, '') END"


@scalar(takes=_join_args, returns=t.STRING, duckdb=_join_form)
def array_join(col: ColumnOrName, delimiter: str, null_replacement: str | None = None) -> Column:
    """The elements with `delimiter` between them. NULLs are left out, unless they have a replacement."""
    replacement = [] if null_replacement is None else [as_value(null_replacement)]
    return call("array_join", col, as_value(delimiter), *replacement)
