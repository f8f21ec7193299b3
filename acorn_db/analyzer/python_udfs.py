"""Analyses calls of Python UDFs by Spark's rules.

A pandas aggregate needs no operator of its own. `collect_list` gathers a struct of each row's arguments, including
NULLs, and the function is called on each resulting array.
"""

from __future__ import annotations

import uuid
from collections.abc import Sequence

from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException
from acorn_db.functions.registry import apply
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import (
    FALSE,
    TRUE,
    AggregateCall,
    Compare,
    EvalMode,
    Expr,
    Literal,
    Over,
    Ref,
    Trait,
    WindowFrame,
    rewrite,
)
from acorn_db.ir.node import Payload
from acorn_db.ir.plan import Aggregate, Plan, Select, joined_columns, keep_rows, project
from acorn_db.ir.udf import Convention, Udf, UdfCall, calls_in


def by_keyword(written: Sequence[s.Syntax]) -> tuple[list[s.Syntax], tuple[str, ...]]:
    """Split the arguments of a call in SQL into their values and the keywords of the trailing named ones."""
    keywords = tuple(arg.name for arg in written if isinstance(arg, s.Keyword))
    if any(isinstance(arg, s.Keyword) for arg in written[: len(written) - len(keywords)]):
        raise AnalysisException("Named arguments must come last.", "UNEXPECTED_POSITIONAL_ARGUMENT")
    if len(set(keywords)) < len(keywords):
        raise AnalysisException("An argument is named twice.", "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT")
    return [arg.child if isinstance(arg, s.Keyword) else arg for arg in written], keywords


def udf_call(udf: Udf, args: Sequence[Expr], keywords: tuple[str, ...], eval_mode: EvalMode) -> UdfCall:
    """The expression that calls `udf` on `args`. The last arguments are passed by `keywords`."""
    if udf.convention is Convention.FRAMES:
        raise AnalysisException(
            f"{udf.name} is a function of whole groups: pass it to groupBy().apply().", "INVALID_PANDAS_UDF_PLACEMENT"
        )
    if not udf.deterministic:
        # Two uses are two calls, so they must not be the same node.
        udf = udf.replace(function=Payload(udf.function.value, uuid.uuid4().hex))
    if not udf.convention.by_row:
        udf = udf.replace(zone=eval_mode.zone)
    if udf.convention.aggregates:
        args = [apply("collect_list", eval_mode, apply("struct", eval_mode, *args))]
    return UdfCall(udf, tuple(args), keywords)


def are_for_pandas(measures: Sequence[Expr], exprs: Sequence[Expr]) -> bool:
    """Whether `measures` gather rows for the pandas aggregates in `exprs`. As in Spark, a mixture raises an error."""
    gathered = {call.args[0] for call in calls_in(exprs) if call.udf.convention.aggregates}.intersection(measures)
    if 0 < len(gathered) < len(measures):
        raise AnalysisException(
            "A pandas aggregate cannot stand beside a built-in one. Compute them apart, and join the results.",
            "INVALID_PANDAS_UDF_PLACEMENT",
        )
    return bool(gathered)


def once_per_partition(plan: Plan, exprs: Sequence[Expr]) -> tuple[Plan, Sequence[Expr]]:
    """Compute each pandas aggregate over a whole window partition by grouping, and join the result back.

    As a window function, it would copy the partition's values for each row.
    """
    for call in calls_in(exprs):
        if isinstance(call, UdfCall) and call.udf.convention.aggregates and _is_whole_partition(call.args[0]):
            plan, result = _joined_back(plan, call)
            computed: dict[Expr, Expr] = {call: result}
            exprs = rewrite(exprs, computed.get)
    return plan, exprs


def _is_whole_partition(rows: Expr) -> bool:
    return (
        isinstance(rows, Over)
        and rows.frame in (WindowFrame(True, None, None), WindowFrame(False, None, None))
        and not any(child.traits & Trait.WINDOW for child in rows.children)
    )


def _joined_back(plan: Plan, call: UdfCall) -> tuple[Plan, Ref]:
    """`plan` with one more column, which holds `call` computed once for each partition. Returns both."""
    (over,), width = call.args, len(plan.columns)
    assert isinstance(over, Over)
    keyed = project(plan, (*plan.columns, *over.partition))
    # Sorting the rows first would not do: on a cluster, the pieces of a group arrive in any order.
    order = [
        part
        for key in over.order
        for part in (key.child, *(TRUE if flag else FALSE for flag in (key.ascending, key.nulls_first)))
    ]
    gathered = apply("sorted values", over.measure.eval_mode, *over.measure.args, *order) if order else over.measure
    assert isinstance(gathered, AggregateCall)
    groups = Aggregate(keyed, keyed.columns[width:], (gathered,))
    # With no keys there is a group even of no rows.
    rows = keep_rows(groups, Compare(">", apply("size", EvalMode(), groups.columns[-1]), Literal(0, t.INT)))
    results = project(rows, (*groups.columns[:-1], call.replace(args=groups.columns[-1:])))
    columns = joined_columns((keyed, results))
    pairs = zip(keyed.columns[width:], columns[len(keyed.columns) : -1], strict=True)
    joined = Select((keyed, results), tuple(Compare("<=>", a, b) for a, b in pairs), (*plan.columns, columns[-1]))
    return joined, joined.columns[-1]
