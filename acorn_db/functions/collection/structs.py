"""Making structs, and changing their fields."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest

from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException
from acorn_db.functions.column import Column, ColumnOrName, call, spread
from acorn_db.functions.common.arguments import known
from acorn_db.functions.common.nested_types import array_type, field_names, field_of, holes_of, packed
from acorn_db.functions.registry import Definition, composite, scalar
from acorn_db.functions.signature import ANY, ARRAY, Invocation, Kind, Many, fitted
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import UNKNOWN, Call, EvalMode, Expr, GetField, Literal, Nulls
from acorn_db.sqlgen import spark as spark_text

STRUCT = Kind("STRUCT", (t.StructType,))


def _fields(struct: Expr) -> list[t.StructField]:
    assert isinstance(struct.type, t.StructType)
    return struct.type.fields


def field_position(struct: t.StructType, name: str) -> int:
    """The position of the one field called `name`, in any letter case."""
    found = [position for position, field in enumerate(struct.fields) if field.name.lower() == name.lower()]
    if len(found) == 1:
        return found[0]
    raise AnalysisException(
        f"The struct has {len(found) or 'no'} fields called `{name}` among {', '.join(struct.fieldNames())}.",
        "AMBIGUOUS_REFERENCE_TO_FIELDS" if found else "FIELD_NOT_FOUND",
    )


def struct_of(names: Sequence[str], call: Invocation, chosen: slice) -> Expr:
    """Return a struct of the chosen arguments. Each field keeps its argument's metadata."""
    values, metadata = call.args[chosen], call.metadata[chosen]
    fields = [
        t.StructField(name, value.type, value.nullable, dict(notes or {}))
        for name, value, notes in zip_longest(names, values, metadata)
    ]
    return Call("struct", values, t.StructType(fields), Nulls.NEVER, 0, EvalMode(call.eval_mode.ansi))


def _bind_struct(call: Invocation) -> Expr:
    names = []
    for number, (name, value, label) in enumerate(zip(field_names(call), call.args, call.labels, strict=True), 1):
        # A field of each element of an array has no name here, though it has one in `arrays_zip`.
        is_of_each = isinstance(value, Call) and value.name == "array_fields" and not label.endswith(f" AS {name}")
        names.append(name if name and not is_of_each else f"col{number}")
    return struct_of(names, call, slice(None))


@Definition(_bind_struct, scalar_form=lambda call: packed(holes_of(call)))
def struct(*cols: ColumnOrName | Sequence[ColumnOrName]) -> Column:
    """A struct of the columns. A field without a name is called `col1`, `col2` and so on."""
    return call("struct", *spread(cols))


def _bind_named_struct(call: Invocation) -> Expr:
    if len(call.args) % 2:
        raise AnalysisException("`named_struct` takes names and values in turn.", "WRONG_NUM_ARGS.WITHOUT_SUGGESTION")
    if any(name.type != t.STRING or name.columns or name.nullable for name in call.args[::2]):
        call.mismatch("each name must be a constant string", "CREATE_NAMED_STRUCT_WITHOUT_FOLDABLE_STRING")
    return struct_of([call.constant(n) for n in range(0, len(call.args), 2)], call, slice(1, None, 2))


@composite(_bind_named_struct)
def named_struct(*cols: ColumnOrName) -> Column:
    """A struct from literal names and values, given in turn."""
    return call("named_struct", *cols)


def _array_fields_type(call: Invocation) -> t.DataType:
    structs = array_type(call.args[0])
    assert isinstance(structs.elementType, t.StructType)
    field = structs.elementType.fields[call.constant(1)]
    return t.ArrayType(field.dataType, structs.containsNull or field.nullable)


def _array_fields_form(call: Call) -> str:
    position = call.args[1]
    assert isinstance(position, Literal)
    return f"list_transform($1, lambda e: {field_of('e', position.value)})"


# `xs.field` on an array of structs. The second argument is the field's position.
scalar(
    takes=(ARRAY, t.INT),
    returns=_array_fields_type,
    duckdb=_array_fields_form,
    spark=lambda call: f"{spark_text.with_positions('$1', call.args[0].type)}.f{known(call.args[1])}",
).register("array_fields")


# A rearranged struct is a call of (struct, new value, *layout). Each item of the layout is the position of the old
# field to keep there, or _NEW. Written with GetField instead, a chain of edits would grow exponentially.
_NEW = -1


def _rearranged(struct: Expr, layout: Sequence[int], name: str = "", value: Expr = UNKNOWN) -> Expr:
    old, new = _fields(struct), t.StructField(name, value.type, value.nullable)
    result = t.StructType(new if position == _NEW else old[position] for position in layout)
    return Call("with_field", (struct, value, *(Literal(n, t.INT) for n in layout)), result, Nulls.IF_FIRST)


def _rearranged_form(call: Call) -> str:
    layout = [position.value for position in call.args[2:] if isinstance(position, Literal)]
    fields = ["$2" if position == _NEW else field_of("$1", position) for position in layout]
    return f"CASE WHEN $1 IS NOT NULL THEN {packed(fields)} END"


def _positions(struct: Expr, name: str) -> list[int]:
    return [position for position, field in enumerate(_fields(struct)) if field.name.lower() == name.lower()]


def _path(call: Invocation, position: int) -> tuple[str, ...]:
    text = call.constant(position)
    parsed = s.column_named(text) if text else None
    return parsed.parts if isinstance(parsed, s.Name) else (text,)


def _edited(call: Invocation, struct: Expr, path: Sequence[str], value: Expr | None) -> Expr:
    """Return `struct` with the field at `path` set to `value`, or dropped if `value` is None."""
    if not isinstance(struct.type, t.StructType):
        call.mismatch(f'only a struct has fields, and this is "{t.sql_name(struct.type)}"')
    name, *deeper = path
    found, everything = _positions(struct, name), range(len(struct.type))
    if deeper:
        if len(found) != 1:
            condition = "AMBIGUOUS_REFERENCE_TO_FIELDS" if found else "FIELD_NOT_FOUND"
            raise AnalysisException(f"{len(found)} of the fields {struct.type.names} are called `{name}`.", condition)
        value = _edited(call, GetField(struct, found[0]), deeper, value)
    if value is not None:
        layout = [_NEW if position in found else position for position in everything]
        return _rearranged(struct, layout if found else [*layout, _NEW], name, value)
    if len(found) == len(everything):
        call.mismatch("a struct must keep at least one field", "CANNOT_DROP_ALL_FIELDS")
    return _rearranged(struct, [position for position in everything if position not in found])


def _edit_label(struct: str, path: Sequence[str], edit: str) -> str:
    if len(path) > 1:
        edit = f"WithField({_edit_label(f'{struct}.{path[0]}', path[1:], edit)})"
    chained = struct.startswith("update_fields(") and struct.endswith(")")
    return f"{struct[:-1]}, {edit})" if chained else f"update_fields({struct}, {edit})"


def _bind_with_field(call: Invocation) -> Expr:
    struct, _, value = fitted(call, (STRUCT, t.STRING, ANY))
    return _edited(call, struct, _path(call, 1), value)


def _with_field_label(call: Invocation) -> str:
    return _edit_label(call.labels[0], _path(call, 1), f"WithField({call.labels[2]})")


def _rearranged_on_spark(call: Call) -> str:
    fields = ["edit.value" if position == _NEW else f"edit.old.f{position}" for position in map(known, call.args[2:])]
    edit = spark_text.packed(old=spark_text.with_positions("$1", call.args[0].type), value="$2")
    return spark_text.let(edit, "edit", f"CASE WHEN edit.old IS NOT NULL THEN struct({', '.join(fields)}) END")


Definition(
    _bind_with_field, scalar_form=_rearranged_form, spark_form=_rearranged_on_spark, label=_with_field_label
).register("with_field")


def _bind_drop_fields(call: Invocation) -> Expr:
    struct = call.args[0]
    for position in range(1, len(call.args)):
        struct = _edited(call, struct, _path(call, position), None)
    return struct


def _drop_fields_label(call: Invocation) -> str:
    label = call.labels[0]
    for position in range(1, len(call.args)):
        label = _edit_label(label, _path(call, position), "dropfield()")
    return label


composite(_bind_drop_fields, takes=(STRUCT, t.STRING, Many(t.STRING)), label=_drop_fields_label).register("drop_fields")
