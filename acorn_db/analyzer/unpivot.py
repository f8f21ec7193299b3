"""Analyses `unpivot`, which turns columns into rows."""

from __future__ import annotations

from collections.abc import Sequence

from acorn_db.analyzer.projection import allowed
from acorn_db.analyzer.relation import Attribute, Relation
from acorn_db.analyzer.resolver import Resolver
from acorn_db.analyzer.scope import Context, Scope
from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException
from acorn_db.functions.common.coercion import cast, common_type
from acorn_db.functions.registry import apply
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import Literal, columns_read
from acorn_db.ir.plan import Generate, project


def unpivot(
    context: Context,
    source: Relation,
    ids: Sequence[s.Syntax],
    values: Sequence[s.Syntax] | None,
    names: tuple[str, str],
) -> Relation:
    """Give one row for each input row and each of `values`: the `ids`, the value's name and the value.

    If `values` is None, they are all the columns but the `ids`. `names` are those of the last two output columns.
    """
    resolver, eval_mode = Resolver(context, Scope(source)), context.eval_mode
    kept = [typed for item in ids for typed in resolver.expanded(item)]
    unpivoted = [typed for item in ([s.Star()] if values is None else values) for typed in resolver.expanded(item)]
    if values is None:
        if any(typed.expr not in source.plan.columns for typed in kept):
            raise AnalysisException("Without `values`, the ids must be plain columns.", "UNPIVOT_REQUIRES_ATTRIBUTES")
        taken = columns_read(typed.expr for typed in kept)
        unpivoted = [typed for typed in unpivoted if not typed.expr.columns & taken]
    if not unpivoted:
        raise AnalysisException("There is no column to unpivot.", "UNPIVOT_REQUIRES_VALUE_COLUMNS")
    types = [allowed(typed.expr, "an unpivot").type for typed in unpivoted]
    if (common := common_type(types, eval_mode, mix_text=False)) is None:
        raise AnalysisException(
            f"The values have no common type: {', '.join(dict.fromkeys(map(t.sql_name, types)))}. Cast them.",
            "UNPIVOT_VALUE_DATA_TYPE_MISMATCH",
        )
    labels = apply("array", eval_mode, *(Literal(typed.as_attribute().name, t.STRING) for typed in unpivoted))
    cells = apply("array", eval_mode, *(cast(typed.expr, common, eval_mode) for typed in unpivoted))
    rows = Generate(resolver.scope.plan, (labels, cells), False)
    plan = project(rows, [*(allowed(typed.expr, "an unpivot") for typed in kept), *rows.columns[-2:]])
    return Relation(plan, (*(typed.as_attribute() for typed in kept), *map(Attribute, names)), (source,))
