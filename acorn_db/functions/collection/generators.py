"""Functions that turn an array or a map into rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from acorn_db.datatypes import classes as t
from acorn_db.functions.column import Column, ColumnOrName, call
from acorn_db.functions.common.nested_types import COLLECTION, array_type
from acorn_db.functions.registry import Definition, apply, composite, scalar
from acorn_db.functions.signature import ANY, ARRAY, Invocation, Many
from acorn_db.ir.expr import Explode, Expr, Literal

Columns: TypeAlias = list[tuple[str, Expr]]
"""Each generated column's name, and the array of its values."""

scalar(
    takes=(ARRAY,),
    returns=t.ArrayType(t.INT, containsNull=False),
    duckdb="CAST(range(len($1)) AS INTEGER[])",
    spark="transform($1, (e, place) -> place)",
).register("array_indexes")


def _items(call: Invocation) -> Columns:
    (collection,) = call.args
    if not isinstance(entries := collection.type, t.MapType):
        return [("col", collection)]
    # Spark declares that these two arrays may hold NULL, whatever the map's type says.
    keys, values = (apply(name, call.eval_mode, collection) for name in ("map_keys", "map_values"))
    return [
        ("key", keys.replace(type=t.ArrayType(entries.keyType, containsNull=False))),
        ("value", values.replace(type=t.ArrayType(entries.valueType, entries.valueContainsNull))),
    ]


def _indexed_items(call: Invocation) -> Columns:
    items = _items(call)
    return [("pos", apply("array_indexes", call.eval_mode, items[0][1])), *items]


def _fields(call: Invocation) -> Columns:
    (structs,) = call.args
    if not (isinstance(structs.type, t.ArrayType) and isinstance(struct := structs.type.elementType, t.StructType)):
        call.mismatch(f'the argument must be an array of structs, but is "{t.sql_name(structs.type)}"')
    columns = []
    for position, field in enumerate(struct.toNullable() if structs.type.containsNull else struct):
        values = apply("array_fields", call.eval_mode, structs, Literal(position, t.INT))
        columns.append((field.name, values.replace(type=t.ArrayType(field.dataType, field.nullable))))
    return columns


def _generator(columns: Callable[[Invocation], Columns], *, outer: bool) -> Definition:
    def bind(call: Invocation) -> Expr:
        names, arrays = zip(*columns(call), strict=True)
        return Explode(arrays, names, outer)

    return composite(bind, takes=(COLLECTION,))


@_generator(_items, outer=False)
def explode(col: ColumnOrName) -> Column:
    """A row for each element of an array, as `col`, or each entry of a map, as `key` and `value`."""
    return call("explode", col)


@_generator(_items, outer=True)
def explode_outer(col: ColumnOrName) -> Column:
    """As `explode`, but NULL or an empty collection gives one row of NULLs."""
    return call("explode_outer", col)


@_generator(_indexed_items, outer=False)
def posexplode(col: ColumnOrName) -> Column:
    """As `explode`, with each item's index first, as `pos`."""
    return call("posexplode", col)


@_generator(_indexed_items, outer=True)
def posexplode_outer(col: ColumnOrName) -> Column:
    """As `posexplode`, but NULL or an empty collection gives one row of NULLs."""
    return call("posexplode_outer", col)


@_generator(_fields, outer=False)
def inline(col: ColumnOrName) -> Column:
    """A row for each struct of an array, with a column for each field."""
    return call("inline", col)


@_generator(_fields, outer=True)
def inline_outer(col: ColumnOrName) -> Column:
    """As `inline`, but NULL or an empty array gives one row of NULLs."""
    return call("inline_outer", col)


def _stacked(call: Invocation) -> Expr:
    count, *values = call.args
    if count.columns or count.type != t.INT:
        call.mismatch("the number of rows must be a constant INT", "NON_FOLDABLE_INPUT")
    if (rows := call.constant(0) or 0) < 1:
        call.mismatch("the number of rows must be positive", "VALUE_OUT_OF_RANGE")
    width = -(-len(values) // rows)
    values += [Literal(None, t.NULL)] * (rows * width - len(values))
    arrays = []
    for cells in (values[start::width] for start in range(width)):
        first, *others = [cell.type for cell in cells if cell.type != t.NULL] or [t.NULL]
        if not all(t.same_shape(first, other) for other in others):
            call.mismatch(f'all values of a column must be "{t.sql_name(first)}"', "STACK_COLUMN_DIFF_TYPES")
        array = apply("array", call.eval_mode, *cells)
        arrays.append(array.replace(type=t.ArrayType(array_type(array).elementType)))
    return Explode(tuple(arrays), tuple(f"col{at}" for at in range(width)), False)


@composite(_stacked, takes=(ANY, ANY, Many(ANY)))
def stack(*cols: ColumnOrName) -> Column:
    """Deal the values into as many rows as the first argument says. NULLs fill the last of them."""
    return call("stack", *cols)
