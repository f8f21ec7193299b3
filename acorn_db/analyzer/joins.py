"""Analyses joins, and keeps the identities of their columns distinct."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from acorn_db.analyzer.hidden_columns import join_plan
from acorn_db.analyzer.projection import allowed
from acorn_db.analyzer.relation import Attribute, EarlierColumn, JoinRecipe, Relation
from acorn_db.analyzer.resolver import Resolver
from acorn_db.analyzer.scope import Context, Scope
from acorn_db.errors import AnalysisException
from acorn_db.functions.registry import apply
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import Expr, conjuncts
from acorn_db.ir.plan import Join, JoinKind, Plan, Select, joined_columns, project, right_join
from acorn_db.ir.walk import Step, each, run
from acorn_db.parser.clauses import How


def join_on(context: Context, left: Relation, right: Relation, how: How, condition: s.Syntax | None) -> Relation:
    """Join on `condition`, or join every pair of rows if it is None."""
    if condition is None:
        return _joined(left, right, how)
    # To the condition, only a column that both sides still have is ambiguous.
    pairs = _joined(left, right, How.INNER, taken={attribute.identity for attribute in left.attributes})
    resolver = Resolver(context, Scope(pairs))
    condition = run(_across_sides(resolver.parsed(condition), left, pairs))
    conditions = conjuncts(allowed(resolver.condition(condition, "join"), "a join condition"))
    return _joined(left, right, how, conditions, reads=resolver.scope.input.exposed)


def join_using(context: Context, left: Relation, right: Relation, how: How, names: Sequence[str]) -> Relation:
    """Join on the columns called `names`.

    Each key appears once, before the other columns. Each side's own key is hidden, but can still be read.
    """
    keys = [(_key(left, name, "left"), len(left.attributes) + _key(right, name, "right")) for name in names]
    columns = joined_columns((left.plan, right.plan))
    joined = _joined(left, right, how, tuple(apply("=", context.eval_mode, columns[a], columns[b]) for a, b in keys))
    columns, attributes = joined.plan.columns, joined.attributes
    merged: list[tuple[Expr, Attribute]] = []
    for a, b in keys:
        if how is How.FULL:
            merged.append((apply("coalesce", context.eval_mode, columns[a], columns[b]), Attribute(attributes[a].name)))
        else:
            merged.append((columns[b], attributes[b]) if how is How.RIGHT else (columns[a], attributes[a]))
    own_keys = {attributes[position].identity for pair in keys for position in pair if position < len(columns)}
    merged += [pair for pair in zip(columns, attributes, strict=True) if pair[1].identity not in own_keys]
    result = joined.then(project(joined.plan, [expr for expr, _ in merged]), [attribute for _, attribute in merged])
    return replace(result, hidden=joined.hidden | own_keys)


def _key(side: Relation, name: str, which: str) -> int:
    """The position of the join key `name`. Of several columns with that name, Spark takes the first."""
    if positions := side.positions_of(name):
        return positions[0]
    raise AnalysisException(
        f"The join column `{name}` is not on the {which} side, whose columns are {', '.join(side.names)}.",
        "UNRESOLVED_USING_COLUMN_FOR_JOIN",
    )


def _joined(
    left: Relation,
    right: Relation,
    how: How,
    conditions: tuple[Expr, ...] = (),
    *,
    reads: Sequence[EarlierColumn] = (),
    taken: Collection[int] | None = None,
) -> Relation:
    """The relation of a join. `conditions` read the columns of both sides, followed by those in `reads`."""
    joining = JoinRecipe(partial(_plan, how), conditions, tuple(reads), keeps_right=how not in (How.SEMI, How.ANTI))
    plan = run(join_plan(joining, (left, right)))
    attributes = _side_by_side(left, right, left.identities_shared_with(right) if taken is None else taken)
    hidden = left.hidden | right.hidden if joining.keeps_right else left.hidden
    return Relation(plan, attributes[: len(plan.columns)], (left, right), hidden=hidden, joining=joining)


def _plan(how: How, left: Plan, right: Plan, conditions: tuple[Expr, ...]) -> Plan:
    if how is How.INNER:
        return Select((left, right), conditions, joined_columns((left, right)))
    if how is How.RIGHT:
        return right_join(left, right, conditions)
    return Join(JoinKind[how.name], left, right, conditions)


def _side_by_side(left: Relation, right: Relation, taken: Collection[int]) -> tuple[Attribute, ...]:
    """The attributes of both sides. One on the right gets a new identity if its own is `taken`."""
    renewed = {a.identity: a.renewed(right) for a in right.attributes if a.identity in taken}
    attributes = (replace(renewed[a.identity], name=a.name) if a.identity in renewed else a for a in right.attributes)
    return (*left.attributes, *attributes)


def _across_sides(condition: s.Syntax, left: Relation, pairs: Relation) -> Step[s.Syntax]:
    """Rewrite `df.id == df.id` in a self-join to compare the two sides, as Spark does, and not a column with itself."""
    if not isinstance(condition, s.Apply):
        return condition
    match condition.name, condition.args:
        case "=" | "<=>", (s.Bound() as one, s.Bound() as other) if one.identity == other.identity:
            for attribute in pairs.attributes[len(left.attributes) :]:
                if attribute.formerly and attribute.formerly[-1][0] == one.identity:
                    sides = s.Bound(one.identity, one.name, None), s.Bound(attribute.identity, other.name, None)
                    return replace(condition, args=sides)
    return replace(condition, args=tuple((yield each(_across_sides(arg, left, pairs) for arg in condition.args))))
