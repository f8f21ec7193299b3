"""Gives `input_file_name()` its value. The name becomes one more partition column, carried up from the scan."""

from __future__ import annotations

import dataclasses

from acorn_db.datatypes import classes as t
from acorn_db.errors import unsupported
from acorn_db.ir.expr import Call, Expr, Literal, Trait, rewrite, subexpressions
from acorn_db.ir.plan import Aggregate, Generate, Plan, Scan, Select, Union, project, transform_up
from acorn_db.ir.walk import postorder
from acorn_db.sources.files import listing
from acorn_db.sources.files.source import FileSource

_NO_FILE = Literal("", t.STRING)


def with_file_names(root: Plan) -> Plan:
    """`root` with a column in place of each call of `input_file_name()`."""
    return transform_up(root, _answered, Trait.NONDETERMINISTIC)


def _is_call(expr: Expr) -> bool:
    return isinstance(expr, Call) and expr.name == "input_file_name"


def _answered(plan: Plan) -> Plan:
    def naming(name: Expr) -> Plan:
        return plan.with_expressions(rewrite(plan.expressions, lambda expr: name if _is_call(expr) else None))

    if not any(map(_is_call, subexpressions(plan.expressions, Trait.NONDETERMINISTIC))):
        return plan
    if not plan.scans:
        return naming(_NO_FILE)
    if not isinstance(plan, Select | Aggregate) or len(plan.inputs) > 1:
        raise _out_of_reach()
    source = _with_name(plan.inputs[0])
    return naming(source.columns[-1]).with_input(0, source)


def _passes_on(plan: Plan) -> bool:
    """Whether Spark makes each of its rows while the file is still being read."""
    return bool(plan.scans) and (
        isinstance(plan, Union) or (isinstance(plan, Select | Generate) and len(plan.inputs) == 1)
    )


def _with_name(root: Plan) -> Plan:
    """The rows of `root`, with the name of each one's file as a last column."""
    named: dict[Plan, Plan] = {}
    for plan in postorder([root], lambda plan: plan.inputs if _passes_on(plan) else ()):
        match plan:
            case Scan(FileSource() as source):
                files = [dataclasses.replace(f, partition=(*f.partition, listing.uri(f))) for f in source.files]
                columns = t.StructType([*plan.partitions, t.StructField("input_file_name()", t.STRING, False)])
                named[plan] = plan.replace(source=dataclasses.replace(source.with_files(files), partitions=columns))
            case _ if not plan.scans or isinstance(plan, Aggregate | Scan):
                named[plan] = project(plan, [*plan.columns, _NO_FILE])
            case _ if not _passes_on(plan):
                raise _out_of_reach()
            case Union(inputs):
                named[plan] = Union(tuple(named[rows] for rows in inputs))
            case Select((rows,), predicates, outputs):
                named[plan] = Select((named[rows],), predicates, (*outputs, named[rows].columns[-1]))
            case Generate(child):
                wider, at = plan.replace(child=named[child]), len(child.columns)
                named[plan] = project(wider, [*wider.columns[:at], *wider.columns[at + 1 :], wider.columns[at]])
    return named[root]


def _out_of_reach() -> Exception:
    return unsupported(
        "input_file_name() in or after a join, sort, limit or window", "Add it as a column straight after the read."
    )
