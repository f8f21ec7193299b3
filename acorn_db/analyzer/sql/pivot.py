"""Analyses SQL's PIVOT and UNPIVOT clauses. Each keeps the columns that it does not mention."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from acorn_db.analyzer.pivot import Pivot
from acorn_db.analyzer.relation import Attribute, Relation
from acorn_db.analyzer.resolver import Resolver
from acorn_db.analyzer.scope import Context, Scope
from acorn_db.analyzer.sql import table_functions
from acorn_db.analyzer.unpivot import unpivot
from acorn_db.datatypes.value_printing import to_text
from acorn_db.errors import AnalysisException
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import GetField, IsNull, Not, any_of, columns_read
from acorn_db.ir.plan import keep_rows, project
from acorn_db.parser.operators import cells
from acorn_db.parser.queries import PivotClause, UnpivotClause


def pivoted(context: Context, source: Relation, clause: PivotClause) -> Relation:
    """Apply a PIVOT clause. Several pivot columns are compared as one struct."""
    keys = _unmentioned_columns(context, source, [*clause.columns, *clause.aggregates])
    column: s.Syntax
    if len(clause.columns) == 1:
        column = clause.columns[0]
        values = [value if name is None else s.Alias(value, (name,)) for value, name in clause.values]
    else:
        column = _struct(clause.columns)
        values = [s.Alias(_struct(cells(row)), (name or _heading(context, row),)) for row, name in clause.values]
    return Pivot(column, values).resolve(context, source, keys, clause.aggregates)


def _heading(context: Context, row: s.Syntax) -> str:
    """The column name for a row of pivot values that has no alias, such as `{1, a}`."""
    literals = (table_functions.constant(context, cell, "PIVOT") for cell in cells(row))
    return "{" + ", ".join(to_text(cell.value, cell.type, context.eval_mode.zone) for cell in literals) + "}"


def unpivoted(context: Context, source: Relation, clause: UnpivotClause) -> Relation:
    """Apply an UNPIVOT clause. Each group of columns is unpivoted as one struct, whose fields become the values."""
    if any(len(columns) != len(clause.values) for columns, _ in clause.groups):
        raise AnalysisException(f"Each group needs {len(clause.values)} columns.", "UNPIVOT_VALUE_SIZE_MISMATCH")
    kept = _unmentioned_columns(context, source, [column for columns, _ in clause.groups for column in columns])
    groups = [
        s.Alias(_struct(columns), (name or "_".join(column.parts[-1] for column in columns),))
        for columns, name in clause.groups
    ]
    long_rows = unpivot(context, source, kept, groups, (clause.label, ""))
    *others, struct = long_rows.plan.columns
    values = [GetField(struct, position) for position in range(len(clause.values))]
    plan = long_rows.plan if clause.keeps_nulls else keep_rows(long_rows.plan, any_of([Not(IsNull(v)) for v in values]))
    return Relation(project(plan, [*others, *values]), (*long_rows.attributes[:-1], *map(Attribute, clause.values)))


def _unmentioned_columns(context: Context, source: Relation, mentioned: Iterable[s.Syntax]) -> list[s.Syntax]:
    resolver = Resolver(context, Scope(source))
    read = columns_read(resolver.one(syntax).expr for syntax in mentioned)
    pairs = zip(source.attributes, source.plan.columns, strict=True)
    return [
        s.Bound(attribute.identity, attribute.name, None) for attribute, column in pairs if not column.columns & read
    ]


def _struct(parts: Sequence[s.Syntax]) -> s.Syntax:
    return s.Apply("named_struct", tuple(arg for at, part in enumerate(parts) for arg in (s.Value(f"c{at}"), part)))
