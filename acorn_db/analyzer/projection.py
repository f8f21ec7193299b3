"""Analyses a select list, with the grouping, HAVING, windows, generators and order that go with it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from acorn_db.analyzer.grouping_keys import key_identity, with_comparable_maps
from acorn_db.analyzer.python_udfs import are_for_pandas
from acorn_db.analyzer.relation import Attribute, Relation, SelectClauses
from acorn_db.analyzer.resolver import Resolver
from acorn_db.analyzer.scope import Context, Scope, Typed
from acorn_db.analyzer.time_windows import extract_time_window
from acorn_db.analyzer.windows import extract_windows
from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.common.nested_types import holds_variant
from acorn_db.functions.registry import apply
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import (
    TRUE,
    AggregateCall,
    And,
    Call,
    Cast,
    Compare,
    EvalMode,
    Explode,
    Expr,
    Literal,
    Not,
    Or,
    Over,
    Ref,
    SortKey,
    SubqueryKind,
    Trait,
    rewrite,
    subexpressions,
    traits_of,
)
from acorn_db.ir.node import node
from acorn_db.ir.order import row_positions
from acorn_db.ir.plan import Aggregate, Generate, Plan, Sort, Subquery, keep_rows, project
from acorn_db.ir.walk import postorder


@dataclass(frozen=True)
class Projection(SelectClauses):
    """The clauses of a SELECT, with the analysis that turns them into a relation."""

    def resolve(self, context: Context) -> Relation:
        """Resolve the clauses, and stack their operators in SQL's order.

        That is: grouping, HAVING, windows, QUALIFY, generators, the sort, and the final projection.
        """
        resolver = Resolver(context, Scope(self.source), adds_rows=True)
        written_keys = self.grouping.keys if self.grouping else None
        for key in written_keys or ():
            if isinstance(key, s.Apply) and key.name.lower() in ("window", "session_window"):
                resolver.one(key)  # so that the select list can read it by that name
        outputs = [output for item in self.items for output in resolve_item(resolver, item)]
        keys, sets = self._keys(resolver, outputs)
        resolver.aliases_first = keys
        having = resolver.condition(self.having, "filter") if self.having else TRUE
        qualify = resolver.condition(self.qualify, "filter") if self.qualify else TRUE
        resolver.aliases_first = ()
        order = [resolver.sort_key(key) for key in self.order]

        plan = resolver.scope.plan
        exprs: Sequence[Expr] = [*(output.expr for output in outputs), *order, qualify]
        if self.qualify and not traits_of(exprs) & Trait.WINDOW:
            raise AnalysisException("QUALIFY needs a window function: use WHERE.", "QUALIFY_REQUIRES_WINDOW_FUNCTION")
        grouped = self.grouping is not None or bool(self.having) or bool(traits_of(exprs) & Trait.AGGREGATE)
        plan, groups, (*exprs, having) = extract_time_window(plan, resolver.time_window, keys, [*exprs, having])
        if grouped:
            plan, (*exprs, having) = aggregate(self.source, plan, groups, sets, [*exprs, having], len(outputs))
            plan = keep_rows(plan, allowed(having, "HAVING")) if self.having else plan
        plan, (*exprs, qualify) = extract_windows(plan, exprs)
        plan = keep_rows(plan, qualify) if self.qualify else plan
        plan, exprs = extract_generators(plan, exprs)
        if order:
            plan = Sort(plan, tuple(key for key in exprs[len(outputs) :] if isinstance(key, SortKey)))
        plan = project(plan, exprs[: len(outputs)])
        attributes = tuple(output.as_attribute() for output in outputs)
        if not grouped:
            return self.source.then(plan, attributes, over=resolver.scope.input)
        if sets:  # a key may now be NULL, so it gets a new identity
            attributes = tuple(Attribute(a.name, qualifier=a.qualifier, metadata=a.metadata) for a in attributes)
        return Relation(plan, attributes, (self.source,), grouped_by=self)

    def _keys(self, resolver: Resolver, outputs: Sequence[Typed]) -> tuple[list[Expr], tuple[tuple[int, ...], ...]]:
        """The distinct grouping keys, and each grouping set as positions among them."""
        if self.grouping is None:
            return [], ()
        if self.grouping.keys is None:
            written = [o.expr for o in outputs if o.expr.columns and not o.expr.traits & Trait.AGGREGATE]
        else:
            for item in self.grouping.keys:
                _check_ordinal(item, outputs)
            written = [key.expr for item in self.grouping.keys for key in resolver.expanded(item)]
        keys: dict[Expr, Expr] = {}
        for key in written:
            keys.setdefault(key_identity(key), allowed(key, "a grouping key"))
        positions = [list(keys).index(key_identity(key)) for key in written]
        return list(keys.values()), tuple(
            tuple(sorted({positions[at] for at in chosen})) for chosen in self.grouping.sets
        )


def _check_ordinal(key: s.Syntax, outputs: Sequence[Typed]) -> None:
    """Raise if `key` is a position in the select list that cannot be grouped by."""
    if not isinstance(key, s.Ordinal):
        return
    if not 1 <= key.position <= len(outputs):
        raise AnalysisException(f"The select list has no item {key.position}.", "GROUP_BY_POS_OUT_OF_RANGE")
    if outputs[key.position - 1].expr.traits & Trait.AGGREGATE:
        raise AnalysisException(f"Item {key.position} is an aggregate, so cannot be a key.", "GROUP_BY_POS_AGGREGATE")


def resolve_item(resolver: Resolver, item: s.Syntax) -> list[Typed]:
    """Resolve one item of a select list into its columns. A generator's columns are `Generated` expressions."""
    item = resolver.parsed(item)
    several = item if isinstance(item, s.Alias) and len(item.names) > 1 else None
    outputs = resolver.expanded(several.child if several else item)
    if outputs and isinstance(generator := outputs[0].expr, Explode):
        names = item.names if isinstance(item, s.Alias) else generator.names
        if len(names) != len(generator.arrays):
            raise AnalysisException(
                f"The generator gives {len(generator.arrays)} columns, but {len(names)} names were given.",
                "UDTF_ALIAS_NUMBER_MISMATCH",
            )
        outputs = [_generated(generator, position, name) for position, name in enumerate(names)]
    elif several:
        resolver.one(several)
    outputs = [replace(o, expr=_two_valued(o.expr)) if o.expr.traits & Trait.SUBQUERY else o for o in outputs]
    resolver.aliases += outputs
    return outputs


def _two_valued(expr: Expr) -> Expr:
    """Make `IN (SELECT ...)` and `NOT IN` give FALSE where the standard gives NULL, as Spark does in a select list."""

    def decide(part: Expr) -> Expr | None:
        match part:
            case Subquery(SubqueryKind.IN) | Not(Subquery(SubqueryKind.IN)) if part.nullable:
                return Cast(Compare("<=>", part, TRUE), t.BOOLEAN, declared_nullable=True)
            case Not(Not(inner)):
                return _two_valued(inner)
            case Not(And(terms) | Or(terms) as inner) if part.traits & Trait.SUBQUERY:
                return _two_valued((Or if isinstance(inner, And) else And)(tuple(map(Not, terms))))
        return None if part.traits & Trait.SUBQUERY else part

    return rewrite([expr], decide)[0]


def _generated(generator: Explode, position: int, name: str) -> Typed:
    """One column of a generator. A column that `inline` makes from a struct's field keeps that field's metadata."""
    attribute = None
    match generator.arrays[position]:
        case Call("array_fields", (Expr(type=t.ArrayType(t.StructType(fields))), Literal(at))):
            if fields[at].metadata and fields[at].name == generator.names[position]:
                attribute = Attribute(name, metadata=fields[at].metadata)
    return Typed(_column_of(generator, position), name, name, attribute)


def _column_of(generator: Explode, position: int) -> Expr:
    array = generator.arrays[position].type
    assert isinstance(array, t.ArrayType)
    return Generated(generator, position, array.elementType, generator.outer or array.containsNull)


@node
class Generated(Expr):
    """A placeholder for one of a generator's columns, until `extract_generators` moves the generator to an operator."""

    generator: Explode
    position: int
    type: t.DataType
    nullable: bool


def extract_generators(plan: Plan, exprs: Sequence[Expr]) -> tuple[Plan, Sequence[Expr]]:
    """Add an operator for each generator in `exprs`. Returns the new plan, and `exprs` rewritten over it."""
    while pending := [e for e in subexpressions(exprs, Trait.GENERATOR) if isinstance(e, Explode)]:
        generator, first = pending[0], len(plan.columns)
        plan = Generate(plan, generator.arrays, generator.outer)
        columns = {_column_of(generator, at): column for at, column in enumerate(plan.columns[first:])}
        exprs = rewrite(exprs, columns.get)
        if generator in subexpressions(exprs, Trait.GENERATOR):
            raise AnalysisException(
                "A generator such as explode() cannot be part of an expression. Give it a column of its own first.",
                "UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS",
            )
    return plan, exprs


_NOT_ROW_WISE = (
    (Trait.GENERATOR, "A generator", "UNSUPPORTED_GENERATOR.OUTSIDE_SELECT"),
    (Trait.WINDOW, "A window function", "WINDOW_FUNCTION_NOT_ALLOWED_IN_CLAUSE"),
    (Trait.AGGREGATE, "An aggregate", "UNSUPPORTED_EXPR_FOR_OPERATOR"),
)
_SPECIAL_CONDITIONS = {
    (Trait.GENERATOR, "a grouping key"): "MISSING_AGGREGATION",
    (Trait.WINDOW, "a grouping key"): "MISSING_AGGREGATION",
    (Trait.WINDOW, "a sort"): "UNSUPPORTED_EXPR_FOR_OPERATOR",
    (Trait.AGGREGATE, "a grouping key"): "GROUP_BY_AGGREGATE",
    (Trait.AGGREGATE, "a filter"): "INVALID_WHERE_CONDITION",
}


def allowed(expr: Expr, clause: str) -> Expr:
    """Return `expr`, or raise if it holds a generator, a window function or an aggregate, which `clause` cannot."""
    for trait, what, condition in _NOT_ROW_WISE:
        if expr.traits & trait:
            raise AnalysisException(
                f"{what} cannot be used in {clause}. Give it a column of its own first.",
                _SPECIAL_CONDITIONS.get((trait, clause), condition),
            )
    return expr


def aggregate(
    source: Relation,
    plan: Plan,
    keys: Sequence[Expr],
    sets: tuple[tuple[int, ...], ...],
    exprs: Sequence[Expr],
    selected: int,
) -> tuple[Plan, Sequence[Expr]]:
    """Group `plan`, and rewrite `exprs` over the groups. The first `selected` of them are the select list."""

    def measures_within(expr: Expr) -> Sequence[Expr]:
        operands = (*expr.measure.children, *expr.partition, *expr.order) if isinstance(expr, Over) else expr.children
        return [] if isinstance(expr, AggregateCall) else [e for e in operands if e.traits & Trait.AGGREGATE]

    found = [expr for expr in postorder(exprs, measures_within) if isinstance(expr, AggregateCall)]
    measures = tuple(measure for measure in found if measure.name not in ("grouping", "grouping_id"))
    inner = traits_of(operand for measure in measures for operand in measure.children)
    if inner & (Trait.AGGREGATE | Trait.WINDOW):
        raise AnalysisException(
            "An aggregate cannot hold another aggregate or a window function. Compute the inner one first.",
            "_LEGACY_ERROR_TEMP_1031" if inner & Trait.WINDOW else "NESTED_AGGREGATE_FUNCTION",
        )
    _refuse_nondeterministic(measures)
    # Without keys, a pandas aggregate of no rows gives no row, unlike a built-in aggregate.
    drops_empty_total = are_for_pandas(measures, exprs) and not keys
    if drops_empty_total and count_rows() not in measures:
        measures += (count_rows(),)
    if any(holds_variant(key.type) for key in keys):
        raise AnalysisException("Rows cannot be grouped by a variant.", "GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE")
    groups = Aggregate(plan, *with_comparable_maps(keys, measures), sets)
    computed: dict[Expr, Expr] = dict(zip((*keys, *measures), groups.columns, strict=False))
    computed |= {marker: _grouping_bits(groups, keys, marker) for marker in found if marker not in computed}
    by_key_identity = {key_identity(key): computed[key] for key in keys if key.children}

    condition = "MISSING_AGGREGATION" if keys else "MISSING_GROUP_BY"

    def over_groups(expr: Expr) -> Expr | None:
        if isinstance(expr, Over):
            measure = expr.measure.mapped(Expr, lambda operand: rewrite([operand], over_groups)[0])
            order = tuple(key.replace(child=rewrite([key.child], over_groups)[0]) for key in expr.order)
            return Over(measure, rewrite(expr.partition, over_groups), order, expr.frame)
        if isinstance(expr, Ref) and expr not in computed:
            name = f'"{source.names[expr.index]}"' if expr.index < len(source.attributes) else "A column"
            raise AnalysisException(
                f"{name} is neither grouped by nor inside an aggregate. Group by it, or use first() or any_value().",
                condition,
            )
        if by_key_identity and expr not in computed:
            return by_key_identity.get(key_identity(expr))
        return computed.get(expr) if sets or not isinstance(expr, Literal) else expr

    outputs = rewrite(exprs[:selected], over_groups)
    condition = "UNRESOLVED_COLUMN.WITH_SUGGESTION"  # to Spark, later clauses cannot see such a column at all
    outputs += rewrite(exprs[selected:], over_groups)
    return keep_rows(groups, is_positive(computed[count_rows()])) if drops_empty_total else groups, outputs


def count_rows(where: Expr | None = None) -> AggregateCall:
    """`count(*)`, of only the rows that satisfy `where` if it is given."""
    count = apply("count", EvalMode(), Literal(1, t.INT))
    assert isinstance(count, AggregateCall)
    return count.replace(where=where)


def is_positive(count: Expr) -> Expr:
    """The condition `count > 0`."""
    return Compare(">", count, Literal(0, t.LONG))


def _refuse_nondeterministic(measures: Sequence[AggregateCall]) -> None:
    for measure in measures:
        if row_positions(measure.children):
            in_arguments = bool(row_positions(measure.args))
            raise AnalysisException(
                f"A random value or an id cannot be inside {measure.name}(). Give it a column of its own first.",
                "AGGREGATE_FUNCTION_WITH_NONDETERMINISTIC_EXPRESSION"
                if in_arguments
                else "INVALID_AGGREGATE_FILTER.NON_DETERMINISTIC",
            )


def _grouping_bits(groups: Aggregate, keys: Sequence[Expr], marker: AggregateCall) -> Expr:
    """The value of `grouping()` or `grouping_id()`, from the aggregation's last column."""
    if not groups.sets:
        raise AnalysisException(
            f"{marker.name}() needs rollup, cube or grouping sets.", "UNSUPPORTED_GROUPING_EXPRESSION"
        )
    bits, eval_mode = groups.columns[-1], EvalMode()
    asked, known = list(map(key_identity, marker.args)), list(map(key_identity, keys))
    if marker.name == "grouping_id" and asked in ([], known):
        return bits
    if marker.name == "grouping_id" or len(asked) != 1 or asked[0] not in known:
        raise AnalysisException(
            f"The arguments of {marker.name}() must be the grouping keys.", f"{marker.name.upper()}_COLUMN_MISMATCH"
        )
    bit = Literal(1 << (len(known) - 1 - known.index(asked[0])), t.LONG)
    return cast(Compare("=", apply("&", eval_mode, bits, bit), bit), t.BYTE, eval_mode)
