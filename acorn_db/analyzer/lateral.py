"""Analyses lateral and nearest-neighbour joins, in which each left row has its own right rows."""

from __future__ import annotations

from dataclasses import replace

from acorn_db.analyzer.joins import join_on
from acorn_db.analyzer.projection import allowed
from acorn_db.analyzer.relation import Attribute, Relation
from acorn_db.analyzer.resolver import Resolver
from acorn_db.analyzer.scope import Context, Enclosing, Scope
from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException
from acorn_db.functions.registry import apply
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import (
    AggregateCall,
    Cast,
    Compare,
    Expr,
    GetField,
    Literal,
    Over,
    Parameter,
    RowPosition,
    SubqueryKind,
    positions,
    substitute,
)
from acorn_db.ir.plan import Aggregate, Generate, Select, Subquery, Window, keep_rows, project
from acorn_db.parser.clauses import How


def lateral_join(context: Context, left: Relation, query: object, how: How, condition: s.Syntax | None) -> Relation:
    """Join `left` to `query`, which may read its columns.

    A correlated `query` becomes a scalar subquery that collects its rows into an array, and that array is exploded.
    """
    if how not in (How.INNER, How.LEFT):
        raise AnalysisException(f"A lateral join is inner or left, not {how.name.lower()}.", "UNSUPPORTED_JOIN_TYPE")
    resolver, eval_mode = Resolver(context, Scope(left)), context.eval_mode
    enclosing = Enclosing(resolver._find)
    right = context.analyse(replace(context, outer=enclosing), query)
    if condition is None and _is_bare_table_function(right):
        how = How.INNER  # Spark then drops the rows for which it yields nothing, even in a left join
    if not enclosing.args:
        return join_on(context, left, right, how, condition)
    pairs, rows, args = join_on(context, left, right, How.INNER, None), right.plan, enclosing.args
    if condition is not None:
        test = allowed(Resolver(context, Scope(pairs)).condition(condition, "join"), "a join condition")
        inside: dict[int, Expr] = dict(enumerate(rows.columns, len(left.attributes)))
        for column in (left.plan.columns[at] for at in positions(test.columns) if at not in inside):
            inside[column.index] = Parameter(len(args), column.type, column.nullable)
            args.append(column)
        rows = keep_rows(rows, *substitute([test], inside))
    collected = apply("collect_list", eval_mode, apply("struct", eval_mode, *rows.columns))
    assert isinstance(collected, AggregateCall)
    matches = Subquery(SubqueryKind.SCALAR, Aggregate(rows, (), (collected,)), tuple(args))
    widened = project(resolver.scope.plan, [*left.plan.columns, matches])
    exploded = Generate(widened, widened.columns[-1:], how is How.LEFT)
    fields = [GetField(exploded.columns[-1], column.index) for column in rows.columns]
    return Relation(project(exploded, [*left.plan.columns, *fields]), pairs.attributes, (left, right))


def _is_bare_table_function(rows: Relation) -> bool:
    """Whether `rows` come from a user's table function, with nothing but projections over it."""
    yielded = {relation.plan for relation in rows.lineage() if relation.of_table_function}
    plan = rows.plan
    while plan not in yielded and isinstance(plan, Select) and len(plan.inputs) == 1 and not plan.predicates:
        plan = plan.inputs[0]
    return plan in yielded


def nearest_join(context: Context, left: Relation, right: Relation, how: How, order: s.Order, count: int) -> Relation:
    """Pair each left row with the first `count` right rows by `order`. Pairs whose sort key is NULL are left out."""
    width = len(left.attributes)
    numbered = left.then(project(left.plan, [*left.plan.columns, RowPosition()]), [*left.attributes, Attribute("")])
    pairs = join_on(context, numbered, right, how, s.Apply("isnotnull", (order.child,)))
    resolver, row_number = Resolver(context, Scope(pairs)), apply("row_number", context.eval_mode)
    assert isinstance(row_number, AggregateCall)
    window = Over(row_number, (pairs.plan.columns[width],), (resolver.sort_key(order),), None)
    ranked = Window(resolver.scope.plan, (window,))
    nearest = keep_rows(ranked, Compare("<=", ranked.columns[-1], Literal(count, t.INT)))
    # Spark declares the right side nullable in an inner join too.
    found = nearest.columns[width + 1 : len(pairs.attributes)]
    outputs = [*left.plan.columns, *(c if c.nullable else Cast(c, c.type, declared_nullable=True) for c in found)]
    return Relation(project(nearest, outputs), (*left.attributes, *pairs.attributes[width + 1 :]), (left, right))
