"""Converts a relation to a schema for `DataFrame.to`, matching columns and struct fields by name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from acorn_db.analyzer.relation import Attribute, Relation
from acorn_db.analyzer.scope import Context
from acorn_db.analyzer.store_assignment import is_assignable
from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.registry import apply
from acorn_db.ir.expr import Case, EvalMode, Expr, GetField, IsNull, Lambda, Literal, Variable
from acorn_db.ir.plan import project


def conformed(context: Context, source: Relation, schema: t.StructType) -> Relation:
    """Convert `source` to `schema`.

    Columns that `schema` lacks are dropped, and those that `source` lacks are NULL. Casts follow the ANSI rules in
    either mode.
    """
    outputs = _conformed_fields(source.schema, source.plan.columns, schema, replace(context.eval_mode, ansi=True), 0)
    attributes = []
    for field, output in zip(schema, outputs, strict=True):
        old = next((source.attributes[at] for at in source.positions_of(field.name)), Attribute(field.name))
        base = old if output in source.plan.columns else Attribute(field.name)
        attributes.append(replace(base, name=field.name, metadata={**(old.metadata or {}), **field.metadata}))
    return source.then(project(source.plan, outputs), attributes)


def _conformed_fields(
    source_type: t.StructType, values: Sequence[Expr], target_type: t.StructType, eval_mode: EvalMode, depth: int
) -> list[Expr]:
    """One expression for each field of `target_type`, taken by name from `values`, the fields of `source_type`."""
    fitted: list[Expr] = []
    for field in target_type:
        found = [at for at, name in enumerate(source_type.names) if name.lower() == field.name.lower()]
        if len(found) > 1:
            raise AnalysisException(f"{len(found)} columns are called `{field.name}`.", "AMBIGUOUS_COLUMN_OR_FIELD")
        if not found and not field.nullable:
            raise AnalysisException(
                f"`{field.name}` cannot be NULL, and is not among {', '.join(source_type.names)}.",
                "UNRESOLVED_COLUMN.WITH_SUGGESTION",
            )
        if found and source_type[found[0]].nullable and not field.nullable:
            raise AnalysisException(f"`{field.name}` may be NULL, which the schema bars.", "NULLABLE_COLUMN_OR_FIELD")
        value = values[found[0]] if found else Literal(None, field.dataType)
        fitted.append(_conformed_value(value, field.dataType, field.name, eval_mode, depth))
    return fitted


def _conformed_value(value: Expr, target: t.DataType, name: str, eval_mode: EvalMode, depth: int) -> Expr:
    """`value` converted to `target`. `depth` is the number of lambda variables in use."""
    if value.type == target:
        return value
    match value.type, target:
        case t.StructType() as source_type, t.StructType() as target_type:
            parts = _conformed_fields(
                source_type, [GetField(value, at) for at in range(len(source_type))], target_type, eval_mode, depth
            )
            named = (
                e for field, part in zip(target_type, parts, strict=True) for e in (Literal(field.name, t.STRING), part)
            )
            struct = apply("named_struct", eval_mode, *named)
            return Case((IsNull(value),), (Literal(None, struct.type),), struct) if value.nullable else struct
        case t.ArrayType(element_type, holds_null), t.ArrayType(wanted, may_hold_null):
            if holds_null and not may_hold_null:
                raise AnalysisException(
                    f"`{name}` may hold NULL, which the schema bars.", "NOT_NULL_CONSTRAINT_VIOLATION"
                )
            element = Variable(depth, element_type, holds_null)
            body = _conformed_value(element, wanted, name, eval_mode, depth + 1)
            return apply("transform", eval_mode, value, Lambda((element,), body))
        case t.MapType() as old, t.MapType() as new:
            keys = apply("map_keys", eval_mode, value).replace(type=t.ArrayType(old.keyType, False))
            values = apply("map_values", eval_mode, value).replace(
                type=t.ArrayType(old.valueType, old.valueContainsNull)
            )
            keys = _conformed_value(keys, t.ArrayType(new.keyType, False), name, eval_mode, depth)
            values = _conformed_value(values, t.ArrayType(new.valueType, new.valueContainsNull), name, eval_mode, depth)
            return apply("map_from_arrays", eval_mode, keys, values)
    if not is_assignable(value.type, target):
        raise AnalysisException(
            f'`{name}` is "{t.sql_name(value.type)}", which does not fit "{t.sql_name(target)}". Cast it first.',
            "INVALID_COLUMN_OR_FIELD_DATA_TYPE",
        )
    return cast(value, target, eval_mode)
