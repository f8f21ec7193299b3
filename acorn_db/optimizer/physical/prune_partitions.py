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
from acorn_db.ir.plan import Plan, Scan, Select, columns_of, operators, values_of
from acorn_db.ir.udf import TranslatedCall
from acorn_db.sources.source import source_of

_UNFIT = Trait.IMMOVABLE | Trait.UNCACHEABLE | Trait.PYTHON | Trait.SUBQUERY

Evaluate = Callable[[Plan], Sequence[int]]


def with_fewer_files(root: Plan, evaluate: Evaluate) -> Plan:
    """`root` without the files that its filters rule out. `evaluate` runs a plan of one column over local rows."""
    if not any(scan.partitions for scan in root.scans):
        return root
    done: dict[Plan, Plan] = {}
    for operator in operators(root):
        plan, start = operator.with_children(done.__getitem__), 0
        if isinstance(plan, Select):
            predicates = [term for each in rewrite(plan.predicates, _total_match_form) for term in conjuncts(each)]
            for position, source in enumerate(plan.inputs):
                if isinstance(source, Scan):
                    plan = plan.with_input(position, _narrowed(source, predicates, start, evaluate))
                start += len(source.columns)
        done[operator] = plan
    return done[root]


def _total_match_form(expr: Expr) -> Expr | None:
    """A twin can be split into terms, of which some may be about partition columns alone."""
    if isinstance(expr, TranslatedCall) and expr.match_form and expr.match_form.guard is TRUE:
        return substitute([expr.match_form.value], rewrite(expr.args, _total_match_form))[0]
    return None if expr.traits & Trait.UDF else expr


def _narrowed(scan: Scan, predicates: Sequence[Expr], start: int, evaluate: Evaluate) -> Scan:
    """`start` is the position of the scan's first column among those that the predicates read."""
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
