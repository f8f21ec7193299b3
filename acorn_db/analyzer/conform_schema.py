"""Fits a relation to a schema, matching columns and struct fields by name."""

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
    """What `schema` does not name is dropped, and what `source` lacks is NULL. Casts are ANSI's in either mode."""
    outputs = _fields(source.schema, source.plan.columns, schema, replace(context.eval_mode, ansi=True), 0)
    attributes = []
    for field, output in zip(schema, outputs, strict=True):
        old = next((source.attributes[at] for at in source.positions_of(field.name)), Attribute(field.name))
        base = old if output in source.plan.columns else Attribute(field.name)
        attributes.append(replace(base, name=field.name, metadata={**(old.metadata or {}), **field.metadata}))
    return source.then(project(source.plan, outputs), attributes)


def _fields(
    has: t.StructType, values: Sequence[Expr], wants: t.StructType, eval_mode: EvalMode, depth: int
) -> list[Expr]:
    fitted: list[Expr] = []
    for field in wants:
        found = [at for at, name in enumerate(has.names) if name.lower() == field.name.lower()]
        if len(found) > 1:
            raise AnalysisException(f"{len(found)} columns are called `{field.name}`.", "AMBIGUOUS_COLUMN_OR_FIELD")
        if not found and not field.nullable:
            raise AnalysisException(
                f"`{field.name}` cannot be NULL, and is not among {', '.join(has.names)}.",
                "UNRESOLVED_COLUMN.WITH_SUGGESTION",
            )
        if found and has[found[0]].nullable and not field.nullable:
            raise AnalysisException(f"`{field.name}` may be NULL, which the schema bars.", "NULLABLE_COLUMN_OR_FIELD")
        value = values[found[0]] if found else Literal(None, field.dataType)
        fitted.append(_value(value, field.dataType, field.name, eval_mode, depth))
    return fitted


def _value(value: Expr, target: t.DataType, name: str, eval_mode: EvalMode, depth: int) -> Expr:
    """`depth` counts the lambda variables in use."""
    if value.type == target:
        return value
    match value.type, target:
        case t.StructType() as has, t.StructType() as wants:
            parts = _fields(has, [GetField(value, at) for at in range(len(has))], wants, eval_mode, depth)
            named = (e for field, part in zip(wants, parts, strict=True) for e in (Literal(field.name, t.STRING), part))
            struct = apply("named_struct", eval_mode, *named)
            return Case((IsNull(value),), (Literal(None, struct.type),), struct) if value.nullable else struct
        case t.ArrayType(element_type, holds_null), t.ArrayType(wanted, may_hold_null):
            if holds_null and not may_hold_null:
                raise AnalysisException(
                    f"`{name}` may hold NULL, which the schema bars.", "NOT_NULL_CONSTRAINT_VIOLATION"
                )
            element = Variable(depth, element_type, holds_null)
            body = _value(element, wanted, name, eval_mode, depth + 1)
            return apply("transform", eval_mode, value, Lambda((element,), body))
        case t.MapType() as old, t.MapType() as new:
            keys = apply("map_keys", eval_mode, value).replace(type=t.ArrayType(old.keyType, False))
            values = apply("map_values", eval_mode, value).replace(
                type=t.ArrayType(old.valueType, old.valueContainsNull)
            )
            keys = _value(keys, t.ArrayType(new.keyType, False), name, eval_mode, depth)
            values = _value(values, t.ArrayType(new.valueType, new.valueContainsNull), name, eval_mode, depth)
            return apply("map_from_arrays", eval_mode, keys, values)
    if not is_assignable(value.type, target):
        raise AnalysisException(
            f'`{name}` is "{t.sql_name(value.type)}", which does not fit "{t.sql_name(target)}". Cast it first.',
            "INVALID_COLUMN_OR_FIELD_DATA_TYPE",
        )
    return cast(value, target, eval_mode)
