"""What the functions over arrays, maps and structs share: how such values are typed, ordered and searched."""

from __future__ import annotations

from collections.abc import Sequence

from acorn_db.datatypes import classes as t
from acorn_db.functions.common.coercion import cast, common_type
from acorn_db.functions.signature import Invocation, Kind
from acorn_db.ir.expr import AggregateCall, Call, EvalMode, Expr, GetField

COLLECTION = Kind("ARRAY or MAP", (t.ArrayType, t.MapType))


def array_type(expr: Expr) -> t.ArrayType:
    assert isinstance(expr.type, t.ArrayType)
    return expr.type


def map_type(expr: Expr) -> t.MapType:
    assert isinstance(expr.type, t.MapType)
    return expr.type


def first_type(call: Invocation) -> t.DataType:
    return call.args[0].type


def element_type(call: Invocation) -> t.DataType:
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
    return any(isinstance(part, t.MapType) for part in parts(data_type))


def holds_variant(data_type: t.DataType) -> bool:
    return t.VARIANT in parts(data_type)


def require_order(call: Invocation, data_type: t.DataType) -> None:
    if any(isinstance(part, t.MapType | t.CalendarIntervalType | t.VariantType) for part in parts(data_type)):
        call.mismatch(f'values of the type "{t.sql_name(data_type)}" have no order', "INVALID_ORDERING_TYPE")


def alike(call: Invocation, args: Sequence[Expr], kind: str = "DATA_DIFF_TYPES") -> tuple[Expr, ...]:
    """`args`, cast to the one type that holds them all."""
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
    """The type in which an element meets what is looked for. Unlike `=`, a search never reads text as a number."""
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
    return f"struct_extract({struct}, 'f{position}')"


def packed(fields: Sequence[str]) -> str:
    return f"struct_pack({', '.join(f'f{position} := {field}' for position, field in enumerate(fields))})"


def has_null(array: str) -> str:
    return f"list_position({array}, NULL) IS NOT NULL"


def without_nulls(array: str) -> str:
    return f"list_filter({array}, lambda e: e IS NOT NULL)"


def holes_of(call: Call | AggregateCall) -> list[str]:
    return [f"${position}" for position in range(1, len(call.args) + 1)]


def all_present(call: Call | AggregateCall) -> str:
    """The template for "no argument is NULL"."""
    return " AND ".join(f"{hole} IS NOT NULL" for hole in holes_of(call))
