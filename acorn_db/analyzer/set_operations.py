"""Analyses UNION, INTERSECT and EXCEPT, and the zipping of two frames' columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from acorn_db.analyzer.operators import refuse_maps
from acorn_db.analyzer.relation import Attribute, Relation
from acorn_db.analyzer.scope import Context
from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException
from acorn_db.functions.common.coercion import cast, common_type
from acorn_db.functions.registry import apply
from acorn_db.ir.expr import Case, EvalMode, Expr, GetField, IsNull, Lambda, Literal, Variable, substitute
from acorn_db.ir.plan import Plan, Select, SetOperation, Union, project


def union(context: Context, left: Relation, right: Relation) -> Relation:
    """UNION ALL, which matches columns by position."""
    plans = _aligned(context, left, right, "UNION")
    return Relation(Union(plans), _attributes(left, plans[0]), (left, right))


def set_operation(
    context: Context, left: Relation, right: Relation, *, intersect: bool, keep_duplicates: bool
) -> Relation:
    """INTERSECT or EXCEPT, with ALL if `keep_duplicates`."""
    refuse_maps(left.plan.columns, left)
    plans = _aligned(context, left, right, "INTERSECT" if intersect else "EXCEPT")
    return Relation(SetOperation(intersect, keep_duplicates, *plans), _attributes(left, plans[0]), (left, right))


def _attributes(left: Relation, widened: Plan) -> tuple[Attribute, ...]:
    """The result's attributes, which are the left side's. A column that was cast loses its metadata."""
    return tuple(
        attribute if t.as_nullable(old.type) == t.as_nullable(new.type) else replace(attribute, metadata=None)
        for attribute, old, new in zip(left.attributes, left.plan.columns, widened.columns, strict=True)
    )


def side_by_side(left: Relation, right: Relation) -> Relation:
    """The columns of `left`, then those of `right`. Both must be projections of the same plan."""
    (left_input, left_outputs), (right_input, right_outputs) = _projection(left.plan), _projection(right.plan)
    if left_input is not right_input:
        raise AnalysisException(
            "The frames must come from one frame, by steps such as select() and withColumn(). Otherwise join them.",
            "ZIP_PLANS_NOT_MERGEABLE",
        )
    return Relation(
        project(left_input, (*left_outputs, *right_outputs)), (*left.attributes, *right.attributes), (left, right)
    )


def _projection(plan: Plan) -> tuple[Plan, Sequence[Expr]]:
    """Split `plan` into the input below its projections, and its outputs as expressions over that input."""
    outputs: Sequence[Expr] = plan.columns
    while isinstance(plan, Select) and len(plan.inputs) == 1 and not plan.predicates:
        outputs = substitute(outputs, plan.outputs)
        plan = plan.inputs[0]
    return plan, outputs


def union_by_name(context: Context, left: Relation, right: Relation, allow_missing: bool) -> Relation:
    """UNION ALL, which matches columns by name. With `allow_missing`, a column that one side lacks is NULL there."""
    for side in (left, right):
        if len({name.lower() for name in side.names}) < len(side.attributes):
            raise AnalysisException(f"A name appears twice among {', '.join(side.names)}.", "COLUMN_ALREADY_EXISTS")
    right = _in_order_of(left, right, allow_missing, context.eval_mode)
    if allow_missing:
        left = _in_order_of(right, left, allow_missing, context.eval_mode)
    return union(context, left, right)


def _in_order_of(model: Relation, side: Relation, allow_missing: bool, eval_mode: EvalMode) -> Relation:
    """Reorder `side` to have the columns of `model` first, in that order. Struct fields are reordered likewise."""

    def arranged(values: Sequence[tuple[str, Expr]], like: t.StructType, depth: int) -> list[tuple[str, Expr]]:
        rest = {name.lower(): (name, value) for name, value in values}
        placed = []
        for field in like.fields:
            if field.name.lower() not in rest and not allow_missing:
                raise AnalysisException(
                    f"`{field.name}` is not among {', '.join(name for name, _ in values)}. "
                    "Pass allowMissingColumns=True to fill it with NULL.",
                    "FIELD_NOT_FOUND" if depth else "UNRESOLVED_COLUMN_AMONG_FIELD_NAMES",
                )
            _, value = rest.pop(field.name.lower(), (field.name, Literal(None, t.as_nullable(field.dataType))))
            placed.append((field.name, rebuilt(value, field.dataType, depth)))
        return [*placed, *rest.values()]

    def rebuilt(value: Expr, like: t.DataType, depth: int) -> Expr:
        match value.type, like:
            case t.StructType(fields), t.StructType():
                old: list[tuple[str, Expr]] = [(field.name, GetField(value, at)) for at, field in enumerate(fields)]
                if (new := arranged(old, like, depth + 1)) != old:
                    struct = apply("named_struct", eval_mode, *(e for n, v in new for e in (Literal(n, t.STRING), v)))
                    return Case((IsNull(value),), (Literal(None, struct.type),), struct) if value.nullable else struct
            case t.ArrayType(element_type, nullable), t.ArrayType(like_element):
                element = Variable(value.variables.bit_length(), element_type, nullable)
                if (body := rebuilt(element, like_element, depth)) is not element:
                    return apply("transform", eval_mode, value, Lambda((element,), body))
        return value

    columns = arranged(list(zip(side.names, side.plan.columns, strict=True)), model.schema, 0)
    unchanged: dict[Expr, Attribute] = dict(zip(side.plan.columns, side.attributes, strict=True))
    attributes = [unchanged.get(value) or Attribute(name) for name, value in columns]
    return side.then(project(side.plan, [value for _, value in columns]), attributes)


def _aligned(context: Context, left: Relation, right: Relation, operation: str) -> tuple[Plan, Plan]:
    """Both plans, with each pair of columns cast to its common type."""
    if len(left.attributes) != len(right.attributes):
        raise AnalysisException(
            f"{operation} needs the same number of columns on each side, but got {len(left.attributes)} and "
            f"{len(right.attributes)}.",
            "NUM_COLUMNS_MISMATCH",
        )
    types = []
    for name, a, b in zip(left.names, left.plan.columns, right.plan.columns, strict=True):
        alike = t.as_nullable(a.type) == t.as_nullable(renamed := _named_like(a.type, b.type))
        shared = common_type([a.type, renamed if alike else b.type], context.eval_mode)
        if shared is None:
            raise AnalysisException(
                f'{operation} cannot combine "{t.sql_name(a.type)}" with "{t.sql_name(b.type)}" in `{name}`.',
                "INCOMPATIBLE_COLUMN_TYPE",
            )
        types.append(_named_like(a.type, shared) if alike else shared)
    first, second = (
        project(
            plan, [cast(column, shared, context.eval_mode) for column, shared in zip(plan.columns, types, strict=True)]
        )
        for plan in (left.plan, right.plan)
    )
    return first, second


def _named_like(model: t.DataType, data_type: t.DataType) -> t.DataType:
    """`data_type` with the names and metadata of `model`'s fields, which are paired by position."""
    match model, data_type:
        case t.StructType(named), t.StructType(fields) if len(named) == len(fields):
            pairs = zip(named, fields, strict=True)
            return t.StructType(
                t.StructField(a.name, _named_like(a.dataType, b.dataType), b.nullable, a.metadata) for a, b in pairs
            )
        case t.ArrayType(named_element), t.ArrayType(element, nullable):
            return t.ArrayType(_named_like(named_element, element), nullable)
        case t.MapType(named_key, named_value), t.MapType(key, value, nullable):
            return t.MapType(_named_like(named_key, key), _named_like(named_value, value), nullable)
    return data_type
