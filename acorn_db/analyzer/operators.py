"""Analyses the operators that have one input, for both the DataFrame API and SQL."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from acorn_db.analyzer.projection import Projection, aggregate, allowed, extract_generators, resolve_item
from acorn_db.analyzer.relation import Attribute, Relation
from acorn_db.analyzer.resolver import Resolver
from acorn_db.analyzer.scope import Context, Scope
from acorn_db.analyzer.time_windows import extract_time_window
from acorn_db.analyzer.windows import extract_windows
from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException
from acorn_db.functions.common.nested_types import holds_map, holds_variant
from acorn_db.functions.registry import apply
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import AggregateCall, Expr, GetField, Literal, Ref, Trait, conjuncts, traits_of
from acorn_db.ir.plan import Aggregate, Limit, Select, Sort, project


def where(context: Context, source: Relation, condition: s.Syntax) -> Relation:
    """Filter `source`. The condition may read columns that an earlier projection dropped."""
    scope = Scope(source, reach_dropped=True)
    try:
        predicate = allowed(Resolver(context, scope).condition(condition, "filter"), "a filter")
    except AnalysisException as error:
        return _extend_aggregation(context, source, error, having=condition)
    kept = source.then(Select((scope.plan,), conjuncts(predicate), source.plan.columns), over=scope.input)
    if source.grouped_by and not source.grouped_by.having and not source.grouped_by.order:
        return replace(kept, grouped_by=replace(source.grouped_by, having=condition))
    return kept


def sort(context: Context, source: Relation, order: Sequence[s.Syntax]) -> Relation:
    """Sort `source`. The keys may read columns that an earlier projection dropped."""
    scope = Scope(source, reach_dropped=True, for_sort=True)
    resolver = Resolver(context, scope)
    try:
        keys = tuple(map(resolver.sort_key, order))
        for key in keys:
            allowed(key, "a sort")
    except AnalysisException as error:
        return _extend_aggregation(context, source, error, order=order)
    return source.then(project(Sort(scope.plan, keys), source.plan.columns), over=scope.input)


def _extend_aggregation(
    context: Context,
    source: Relation,
    error: AnalysisException,
    *,
    having: s.Syntax | None = None,
    order: Sequence[s.Syntax] = (),
) -> Relation:
    """Retry a failed filter or sort as the HAVING or ORDER BY of the aggregation that made `source`.

    It can then use the grouping keys and further aggregates, as in SQL. If that fails too, the first `error` is raised.
    """
    grouped = source.grouped_by
    if grouped is None or grouped.order or (grouped.having and having):
        raise error
    if grouped.grouping and grouped.grouping.sets and str(error.getCondition()).startswith("MISSING_ATTRIBUTES"):
        raise error
    projection = Projection(
        grouped.source, grouped.items, grouped.grouping, having or grouped.having, order, grouped.qualify
    )
    try:
        extended = projection.resolve(context)
    except AnalysisException:
        raise error from None
    return Relation(extended.plan, source.attributes, (source,))


def with_columns(context: Context, source: Relation, columns: Mapping[str, s.Syntax]) -> Relation:
    """Replace the columns that have these names, and append the others.

    The remaining columns are not resolved again, since frames can be wide.
    """
    if len({name.lower() for name in columns}) < len(columns):
        raise AnalysisException(f"A name is given twice among {', '.join(columns)}.", "COLUMN_ALREADY_EXISTS")
    resolver = Resolver(context, Scope(source), adds_rows=True)
    attributes: list[Attribute] = list(source.attributes)
    outputs: list[Expr] = list(source.plan.columns)
    for name, syntax in columns.items():
        (typed,) = resolve_item(resolver, s.Alias(syntax, (name,)))
        metadata = typed.as_attribute().metadata
        replaced = source.positions_of(name)
        for position in replaced:
            attributes[position] = Attribute(name, metadata=metadata)
            outputs[position] = typed.expr
        if not replaced:
            attributes.append(Attribute(name, metadata=metadata))
            outputs.append(typed.expr)
    plan, _, exprs = extract_time_window(resolver.scope.plan, resolver.time_window, (), outputs)
    traits = traits_of(added.expr for added in resolver.aliases)
    if traits & Trait.AGGREGATE:
        plan, exprs = aggregate(source, plan, (), (), exprs, len(exprs))
    if traits & (Trait.WINDOW | Trait.GENERATOR):
        plan, exprs = extract_generators(*extract_windows(plan, exprs))
    if traits & Trait.AGGREGATE:
        return Relation(project(plan, exprs), tuple(attributes), (source,))
    return source.then(project(plan, exprs), attributes, over=resolver.scope.input)


def lateral_view(context: Context, source: Relation, generator: s.Syntax, qualifier: tuple[str, ...]) -> Relation:
    """Append the columns of a generator, which may be wrapped in an `Alias`."""
    widened = Projection(source, [s.Star(), generator]).resolve(context)
    added = [replace(a, qualifier=qualifier) for a in widened.attributes[len(source.attributes) :]]
    return source.then(widened.plan, [*source.attributes, *added], over=widened.input)


def limit(source: Relation, count: int | None, offset: int = 0) -> Relation:
    """Skip `offset` rows, and keep at most `count`."""
    if (count or 0) < 0 or offset < 0:
        raise AnalysisException("A limit or an offset cannot be negative.", "INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE")
    return source.then(Limit(source.plan, count, offset))


def distinct(context: Context, source: Relation, positions: Sequence[int] | None = None) -> Relation:
    """Keep one row for each combination of values in the columns at `positions`, or in all columns."""
    columns = source.plan.columns
    keys = columns if positions is None else tuple(dict.fromkeys(columns[position] for position in positions))
    refuse_maps(keys, source)
    others = sorted(set(columns).difference(keys), key=lambda column: column.index)
    measures: tuple[AggregateCall, ...] = ()
    if others:
        # Use one aggregate over a struct, so that the values come from the same row.
        row = apply("first", context.eval_mode, apply("struct", context.eval_mode, *others))
        assert isinstance(row, AggregateCall)
        measures = (row.replace(nullable=False),)
    groups = Aggregate(source.plan, keys or (Literal(0, t.INT),), measures)
    values: dict[Expr, Expr] = dict(zip(keys, groups.columns, strict=False))
    values |= {column: GetField(groups.columns[-1], position) for position, column in enumerate(others)}
    return Relation(project(groups, [values[column] for column in columns]), source.attributes, (source,))


def refuse_maps(columns: Sequence[Ref], source: Relation) -> None:
    """Raise if one of `columns` holds a map or a variant, by which rows cannot be compared."""
    for column in columns:
        if holds_map(column.type):
            raise AnalysisException(
                f'Rows cannot be compared by "{source.names[column.index]}", which holds a map. Try map_entries().',
                "UNSUPPORTED_FEATURE.SET_OPERATION_ON_MAP_TYPE",
            )
        if holds_variant(column.type):
            raise AnalysisException(
                f'Rows cannot be compared by "{source.names[column.index]}", which holds a variant. Try to_json().',
                "UNSUPPORTED_FEATURE.SET_OPERATION_ON_VARIANT_TYPE",
            )
