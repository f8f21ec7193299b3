"""Leaves out the files whose partition values fail a filter.

This comes after the cache has seen the plan, so every filter over a table is a filter over one scan.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.arrow import arrow_array
from acorn_db.datatypes.convert.python import storage_table, storage_type
from acorn_db.errors import PySparkException
from acorn_db.ir.expr import TRUE, Expr, Trait, conjuncts, rewrite, substitute
from acorn_db.ir.plan import Plan, Scan, Select, columns_of, transform_up, values_of
from acorn_db.ir.udf import TranslatedCall
from acorn_db.sources.source import source_of

_UNFIT = Trait.IMMOVABLE | Trait.UNCACHEABLE | Trait.PYTHON | Trait.SUBQUERY

Evaluate = Callable[[Plan], Sequence[int]]


def prune_partitions(root: Plan, evaluate: Evaluate) -> Plan:
    """Drop the files that `root`'s filters rule out. `evaluate` runs a plan of one column over local rows."""
    if not any(scan.partitions for scan in root.scans):
        return root
    return transform_up(root, lambda plan: _prune_inputs(plan, evaluate))


def _prune_inputs(plan: Plan, evaluate: Evaluate) -> Plan:
    """Prune each scan that `plan` filters."""
    if not isinstance(plan, Select):
        return plan
    predicates = [term for each in rewrite(plan.predicates, _total_match_form) for term in conjuncts(each)]
    start = 0
    for position, child in enumerate(plan.inputs):
        if isinstance(child, Scan):
            plan = plan.with_input(position, _prune_scan(child, predicates, start, evaluate))
        start += len(child.columns)
    return plan


def _total_match_form(expr: Expr) -> Expr | None:
    """Replace a translated UDF by its match form, some of whose terms may read partition columns alone."""
    if isinstance(expr, TranslatedCall) and expr.match_form and expr.match_form.guard is TRUE:
        return substitute([expr.match_form.value], rewrite(expr.args, _total_match_form))[0]
    return None if expr.traits & Trait.UDF else expr


def _prune_scan(scan: Scan, predicates: Sequence[Expr], start: int, evaluate: Evaluate) -> Scan:
    """Keep the partitions of `scan` that pass `predicates`, whose column number `start` is the scan's first."""
    first = start + len(scan.schema)
    mask = ((1 << len(scan.partitions)) - 1) << first
    usable = [each for each in predicates if each.columns and not each.columns & ~mask and not each.traits & _UNFIT]
    source = source_of(scan)
    if not usable or not source.parts:
        return scan
    partitions = source.partition_values()
    schema = t.StructType([*scan.partitions, t.StructField("position", t.INT)])
    columns = [*zip(*partitions, strict=True), range(len(partitions))]
    arrays = [arrow_array(list(values), storage_type(f.dataType)) for values, f in zip(columns, schema, strict=True)]
    table = values_of(storage_table(arrays, len(partitions)), schema)
    tests = substitute(usable, dict(enumerate(columns_of(schema), first)))
    try:
        kept = {partitions[position] for position in evaluate(Select((table,), tests, table.columns[-1:]))}
    except PySparkException:
        return scan  # the query itself raises this, if a row gets that far
    return scan.replace(source=source.prune(kept))
