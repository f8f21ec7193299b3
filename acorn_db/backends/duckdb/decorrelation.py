"""A correlated aggregate as a join to its groups.

Left to DuckDB, a subquery that can call `error()`, as an average of decimals can, is computed for each outer row and
not for each key. That is quadratic in the size of a group.
"""

from __future__ import annotations

from acorn_db.ir import expr as e
from acorn_db.ir.expr import Expr, Trait, rewrite, subexpressions, substitute, traits_of
from acorn_db.ir.plan import Aggregate, Join, JoinKind, Plan, Select, joined_columns, operators

_NULL_FOR_NO_ROWS = ("avg", "max", "min", "sum")
_RISKS = Trait.FALLIBLE | Trait.UDF | Trait.IMMOVABLE | Trait.SUBQUERY


def decorrelated(plan: Plan) -> Plan:
    done: dict[Plan, Plan] = {}
    for operator in operators(plan, Trait.SUBQUERY):
        current = operator.with_children(lambda child: done.get(child, child))
        while joined := _with_one_join(current):
            current = joined
        done[operator] = current
    return done.get(plan, plan)


def _with_one_join(plan: Plan) -> Plan | None:
    if not isinstance(plan, Select) or plan.ordered or plan.traits & (Trait.IMMOVABLE | Trait.CORRELATED):
        return None
    plain = tuple(predicate for predicate in plan.predicates if not predicate.traits & (Trait.SUBQUERY | Trait.UDF))
    for part in subexpressions(plan.expressions, Trait.SUBQUERY):
        if isinstance(part, e.Subquery) and part.kind is e.SubqueryKind.SCALAR and not traits_of(part.args) & _RISKS:
            if found := _joined(Select(plan.inputs, plain, joined_columns(plan.inputs)), part):
                join, value = found
                rest = Select((join,), tuple(p for p in plan.predicates if p not in plain), plan.outputs)
                return rest.with_expressions(rewrite(rest.expressions, {part: value}.get))
    return None


def _joined(rows: Plan, subquery: e.Subquery) -> tuple[Join, Expr] | None:
    """`rows` beside the groups that they ask for, and the subquery's value over that."""
    match subquery.plan:
        case Select((Aggregate(Select() as source, (), measures, ()),), (), (value,)):
            pass
        case Aggregate(Select() as source, (), measures, ()):
            value = subquery.plan.columns[0]
        case _:
            return None
    own = tuple(predicate for predicate in source.predicates if not predicate.traits & Trait.CORRELATED)
    links = [_link(predicate) for predicate in source.predicates if predicate not in own]
    candidates = Select(source.inputs, own, joined_columns(source.inputs))
    if not links or None in links or traits_of(own) & _RISKS or subquery.plan.traits & Trait.IMMOVABLE:
        return None
    if (candidates.traits | traits_of([*source.outputs, *measures])) & Trait.CORRELATED:
        return None
    if not measures or any(measure.name not in (*_NULL_FOR_NO_ROWS, "count") for measure in measures):
        return None

    keys, wanted = zip(*filter(None, links), strict=True)
    wanted = _with_arguments(wanted, subquery)
    beside_candidates = substitute(wanted, joined_columns((candidates, rows))[len(candidates.columns) :])
    asked_for = Join(JoinKind.SEMI, candidates, rows, _equal(keys, beside_candidates))
    groups = Aggregate(asked_for, keys, ()).but(measures=substitute(measures, source.outputs))
    join = Join(JoinKind.LEFT, rows, groups, _equal(wanted, joined_columns((rows, groups))[len(rows.columns) :]))
    results = [
        e.Case((e.IsNull(column),), (e.Literal(0, column.type),), column) if measure.name == "count" else column
        for measure, column in zip(measures, join.columns[-len(measures) :], strict=True)
    ]
    return join, _with_arguments(substitute([value], results), subquery)[0]


def _link(predicate: Expr) -> tuple[Expr, Expr] | None:
    """The two sides of an equality: the subquery's own, and the one from outside."""
    if isinstance(predicate, e.Compare) and predicate.op == "=" and not predicate.traits & _RISKS:
        for inside, outside in (predicate.children, predicate.children[::-1]):
            if inside.columns and not inside.traits & Trait.CORRELATED and not outside.columns:
                return inside, outside
    return None


def _with_arguments(exprs: tuple[Expr, ...], subquery: e.Subquery) -> tuple[Expr, ...]:
    return rewrite(exprs, lambda part: subquery.args[part.index] if isinstance(part, e.Parameter) else None)


def _equal(these: tuple[Expr, ...], those: tuple[Expr, ...]) -> tuple[Expr, ...]:
    return tuple(e.Compare("=", one, other) for one, other in zip(these, those, strict=False))
