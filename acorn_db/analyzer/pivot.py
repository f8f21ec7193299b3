"""Analyses a pivot as two aggregations.

The first groups by the keys and the pivot column. The second groups by the keys, and puts each of the first's groups in
its own column. One aggregation with a filter for each cell would test every row against every value, and DuckDB's time
for it grows with the square of the number of filters.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from acorn_db.analyzer.projection import aggregate, allowed, count_rows, is_positive
from acorn_db.analyzer.relation import Attribute, Relation
from acorn_db.analyzer.resolver import Resolver
from acorn_db.analyzer.scope import Context, Scope, Typed
from acorn_db.analyzer.time_windows import extract_time_window
from acorn_db.datatypes import classes as t
from acorn_db.datatypes.value_printing import to_text
from acorn_db.errors import AnalysisException, unsupported
from acorn_db.functions.common.coercion import cast, folded, has_order
from acorn_db.functions.registry import apply
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import (
    AggregateCall,
    Case,
    Compare,
    EvalMode,
    Expr,
    IsNull,
    Literal,
    Not,
    Or,
    Trait,
    all_of,
    rewrite,
    subexpressions,
)
from acorn_db.ir.plan import Plan, project


@dataclass(frozen=True)
class Pivot:
    """The column to pivot by, and those of its values that become columns."""

    column: s.Syntax
    values: Sequence[s.Syntax]

    def resolve(
        self, context: Context, source: Relation, keys: Sequence[s.Syntax], aggregates: Sequence[s.Syntax]
    ) -> Relation:
        """The pivoted relation. Its columns are the keys, then each aggregate for each value."""
        resolver = Resolver(context, Scope(source), adds_rows=True)
        groups, typed_aggregates = list(map(resolver.one, keys)), list(map(resolver.one, aggregates))
        column = allowed(resolver.one(self.column).expr, "a pivot")
        if not has_order(column.type):
            raise AnalysisException(
                f'Values of the type "{t.sql_name(column.type)}" cannot be compared, so cannot be pivoted by.',
                "INCOMPARABLE_PIVOT_COLUMN",
            )
        for typed in typed_aggregates:
            _check_aggregated(typed)
        # Spark has two plans for a pivot, chosen by the types. In one an empty cell is NULL, even for a count.
        null_if_empty = all(isinstance(typed.expr.type, t.NumericType | t.BooleanType) for typed in typed_aggregates)
        values = [_heading_and_value(resolver.one(value), context.eval_mode) for value in self.values]
        wanted = [cast(value, column.type, context.eval_mode) for _, value in values]
        parts = subexpressions([typed.expr for typed in typed_aggregates], Trait.AGGREGATE)
        measures = {
            part: part if null_if_empty else _for_listed_values(part, column, wanted)
            for part in parts
            if isinstance(part, AggregateCall)
        }
        if null_if_empty:
            measures[count_rows()] = count_rows()
        exprs = [*(allowed(key.expr, "a grouping key") for key in groups), column]
        plan, outputs = _grouped(
            source, *extract_time_window(resolver.scope.plan, resolver.time_window, exprs, list(measures.values()))
        )
        own_keys, (heading, *results) = outputs[: len(groups)], outputs[len(groups) :]

        cells: list[Expr] = []
        for value in wanted:
            matches = Compare("<=>", heading, value)
            picked: dict[Expr, Expr] = {
                measure: _picked(result, matches, context.eval_mode)
                for measure, result in zip(measures, results, strict=True)
            }
            cells += [_cell(typed.expr, picked, null_if_empty) for typed in typed_aggregates]
        suffixes = (
            [f"_{typed.name or typed.label}" for typed in typed_aggregates] if len(typed_aggregates) > 1 else [""]
        )
        attributes = [key.as_attribute() for key in groups]
        attributes += [Attribute(text + suffix) for text, _ in values for suffix in suffixes]
        return Relation(project(*_grouped(source, plan, own_keys, cells)), tuple(attributes), (source,))


def _grouped(source: Relation, plan: Plan, keys: Sequence[Expr], others: Sequence[Expr]) -> tuple[Plan, Sequence[Expr]]:
    """Group `plan` by `keys`. Returns the aggregation, and the keys and `others` as expressions over it."""
    return aggregate(source, plan, list(dict.fromkeys(keys)), (), [*keys, *others], len(keys) + len(others))


def _check_aggregated(typed: Typed) -> None:
    """Raise if `typed` reads a column outside an aggregate, or holds a window function or a generator."""
    (outside,) = rewrite(
        [typed.expr], lambda part: Literal(None, part.type) if isinstance(part, AggregateCall) else None
    )
    if outside.columns or outside.traits & (Trait.WINDOW | Trait.GENERATOR):
        raise AnalysisException(
            f'After pivot(), "{typed.label}" may read columns only inside aggregates.', "_LEGACY_ERROR_TEMP_1006"
        )


def _heading_and_value(value: Typed, eval_mode: EvalMode) -> tuple[str, Expr]:
    """The heading of a pivot value, which is its alias or else its text, and the value as a constant."""
    literal = folded(value.expr)
    if literal.columns:
        raise AnalysisException(f'The pivot value "{value.label}" is no constant.', "NON_LITERAL_PIVOT_VALUES")
    if value.attribute:
        return value.attribute.name, literal
    if not isinstance(literal, Literal):
        raise unsupported(f'"{value.label}" as a pivot value', "Pivot by a column of plain values.")
    return to_text(literal.value, literal.type, eval_mode.zone), literal


def _for_listed_values(measure: AggregateCall, column: Expr, values: Sequence[Expr]) -> AggregateCall:
    """`measure` as Spark's general pivot plan computes it.

    There, rows whose pivot value is not listed raise no error, and `first` and `last` skip NULLs.
    """
    conditions = [measure.where] if measure.where else []
    if measure.traits & Trait.FALLIBLE and values:
        tests = tuple(Compare("<=>", column, value) for value in values)
        conditions.append(Or(tests) if len(tests) > 1 else tests[0])
    if measure.name in ("first", "last"):
        conditions.append(Not(IsNull(measure.args[0])))
    return measure.replace(where=all_of(conditions)) if conditions else measure


def _picked(result: Expr, matches: Expr, eval_mode: EvalMode) -> Expr:
    """An aggregate that gives the `result` of the one group that `matches`, or its measure's value for no rows."""
    only = apply("only value", eval_mode, Case((matches,), (result,), Literal(None, result.type)))
    if result.nullable:
        return only
    empty = apply("array", eval_mode) if isinstance(result.type, t.ArrayType) else Literal(0, t.INT)
    return apply("coalesce", eval_mode, only, cast(empty, result.type, eval_mode))


def _cell(expr: Expr, picked: Mapping[Expr, Expr], null_if_empty: bool) -> Expr:
    """The expression of one cell: `expr` over the `picked` aggregates."""
    (cell,) = rewrite([expr], picked.get)
    if not null_if_empty or isinstance(cell, AggregateCall):
        return cell
    return Case((is_positive(picked[count_rows()]),), (cell,), Literal(None, cell.type))
