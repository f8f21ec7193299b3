"""Helpers for the functions of arrays, maps and structs: how such values are typed, ordered and searched."""

from __future__ import annotations

from collections.abc import Sequence

from acorn_db.datatypes import classes as t
from acorn_db.functions.common.coercion import cast, common_type, has_order
from acorn_db.functions.signature import Invocation, Kind
from acorn_db.ir.expr import AggregateCall, Call, EvalMode, Expr, GetField

COLLECTION = Kind("ARRAY or MAP", (t.ArrayType, t.MapType))


def array_type(expr: Expr) -> t.ArrayType:
    """The type of an expression that is known to be an array."""
    assert isinstance(expr.type, t.ArrayType)
    return expr.type


def map_type(expr: Expr) -> t.MapType:
    """The type of an expression that is known to be a map."""
    assert isinstance(expr.type, t.MapType)
    return expr.type


def first_type(call: Invocation) -> t.DataType:
    """The type of the call's first argument."""
    return call.args[0].type


def element_type(call: Invocation) -> t.DataType:
    """The type of the elements of the call's first argument, which is an array."""
    return array_type(call.args[0]).elementType


def field_names(call: Invocation) -> list[str | None]:
    """The name that each argument would give a field. Unlike a select list, `s["x"]` gives one and a cast does not."""

    def name_of(arg: Expr, name: str | None, label: str) -> str | None:
        if label.startswith(("CAST(", "TRY_CAST(")) and label.endswith(")"):
            return None
        if name is None and isinstance(arg, GetField) and isinstance(arg.child.type, t.StructType):
            return arg.child.type.fields[arg.index].name
        return name

    return list(map(name_of, call.args, call.names, call.labels))


def parts(data_type: t.DataType) -> list[t.DataType]:
    """A type and all the types inside it."""
    return [data_type, *t.parts_within(data_type)]


def holds_map(data_type: t.DataType) -> bool:
    """Whether the type is a map or has one inside."""
    return any(isinstance(part, t.MapType) for part in parts(data_type))


def holds_variant(data_type: t.DataType) -> bool:
    """Whether the type is a variant or has one inside."""
    return t.VARIANT in parts(data_type)


def require_order(call: Invocation, data_type: t.DataType) -> None:
    """Raise an error about `call` unless values of the type can be sorted."""
    if not has_order(data_type):
        call.mismatch(f'values of the type "{t.sql_name(data_type)}" have no order', "INVALID_ORDERING_TYPE")


def alike(call: Invocation, args: Sequence[Expr], kind: str = "DATA_DIFF_TYPES") -> tuple[Expr, ...]:
    """Cast `args` to their common type. Raises the mismatch `kind` if there is none."""
    if not args:
        return ()
    shared = common_type([arg.type for arg in args], call.eval_mode)
    if shared is None:
        found = ", ".join(t.sql_name(arg.type) for arg in args)
        call.mismatch(f"the values must have one type, but have {found}", kind)
    return tuple(cast(arg, shared, call.eval_mode) for arg in args)


def comparable_type(
    call: Invocation, left: t.DataType, right: t.DataType, kind: str = "ARRAY_FUNCTION_DIFF_TYPES"
) -> t.DataType:
    """The type in which a search compares an element with its target. Unlike `=`, it never reads text as a number."""
    shared = common_type([left, right], EvalMode(ansi=False), mix_text=False)
    if shared is None:
        call.mismatch(f'"{t.sql_name(left)}" cannot be compared with "{t.sql_name(right)}"', kind)
    return shared


def order_key(value: str, data_type: t.DataType, depth: int = 0) -> str:
    """SQL that DuckDB orders as Spark orders `value`: inside an array or a struct, NULL comes first, not last.

    The text is `value` itself where the two agree.
    """

    def part_key(part: str, part_type: t.DataType, nullable: bool) -> str:
        key = order_key(part, part_type, depth + 1)
        return f"row({part} IS NOT NULL, {key})" if nullable else key

    match data_type:
        case t.ArrayType(element, contains_null):
            item = f"item{depth}"
            key = part_key(item, element, contains_null)
            return value if key == item else f"list_transform({value}, lambda {item}: {key})"
        case t.StructType(fields):
            items = [field_of(value, position) for position in range(len(fields))]
            keys = [part_key(item, field.dataType, field.nullable) for item, field in zip(items, fields, strict=True)]
            return value if keys == items else f"CASE WHEN {value} IS NOT NULL THEN row({', '.join(keys)}) END"
    return value


def field_of(struct: str, position: int) -> str:
    """SQL for the field of a struct at a position, counted from 0."""
    return f"struct_extract({struct}, 'f{position}')"


def packed(fields: Sequence[str]) -> str:
    """SQL for a struct of these values. Its fields are named f0, f1 and so on."""
    return f"struct_pack({', '.join(f'f{position} := {field}' for position, field in enumerate(fields))})"


def has_null(array: str) -> str:
    """SQL that tests whether an array holds a NULL."""
    return f"list_position({array}, NULL) IS NOT NULL"


def without_nulls(array: str) -> str:
    """SQL for an array without its NULLs."""
    return f"list_filter({array}, lambda e: e IS NOT NULL)"


def holes_of(call: Call | AggregateCall) -> list[str]:
    """The placeholder of each argument in a template: `$1`, `$2` and so on."""
    return [f"${position}" for position in range(1, len(call.args) + 1)]


def all_present(call: Call | AggregateCall) -> str:
    """The template for "no argument is NULL"."""
    return " AND ".join(f"{hole} IS NOT NULL" for hole in holes_of(call))
