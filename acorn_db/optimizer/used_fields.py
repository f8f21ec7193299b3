"""Tells each scan of CSV or JSON which fields an action uses. As in Spark, only those can make a record malformed."""

from __future__ import annotations

from acorn_db.ir.expr import columns_read
from acorn_db.ir.plan import Plan, Scan, Select, operators, spans


def with_used_fields(root: Plan) -> Plan:
    """`root` is pruned. The cache sees only what this returns, so it never takes one such scan for another."""
    if not judges_records(root):
        return root
    done: dict[Plan, Plan] = {}
    for operator in operators(root):
        plan = operator.with_children(done.__getitem__)
        if isinstance(plan, Select):
            reads = columns_read(plan.expressions)
            for position, (source, (start, _)) in enumerate(zip(plan.inputs, spans(plan.inputs), strict=True)):
                if isinstance(source, Scan) and source.judged is not None:
                    plan = plan.with_input(position, source.but(judged=source.judged & reads >> start))
        done[operator] = plan
    return done[root]


def judges_records(plan: Plan) -> bool:
    """Whether the rows of `plan` may depend on which of its columns are used."""
    return any(scan.judged is not None for scan in plan.scans)
