"""Takes a map from JSON apart where it is parsed, as only there can it have a key twice."""

from __future__ import annotations

from acorn_db.functions.semistructured.json_repeats import keep_repeated_keys
from acorn_db.ir.expr import Call, Expr, GetField, IsNull, Trait, ref, rewrite, substitute
from acorn_db.ir.plan import Aggregate, Generate, Plan, Select, project


def push_map_accesses(plan: Plan) -> Plan | None:
    """Move what a generator or an aggregate takes from a parsed map into the projection that parses it."""
    if not isinstance(plan, Aggregate | Generate) or not isinstance(source := plan.child, Select):
        return None
    parsed = sum(1 << at for at, e in enumerate(source.outputs) if e.traits & Trait.FALLIBLE and _is_parsed(e))
    if not parsed:
        return None
    width = len(source.outputs)
    moved: dict[Expr, int] = {}

    def move(expr: Expr) -> Expr | None:
        if not expr.columns & parsed:
            return expr
        if not isinstance(expr, Call | GetField | IsNull) or expr.traits or expr.variables:
            return None
        (inlined,) = substitute([expr], source.outputs)
        assert isinstance(inlined, Call | GetField | IsNull)
        if (access := keep_repeated_keys(inlined)) is None:
            return None
        return ref(moved.setdefault(access, width + len(moved)), expr.type, expr.nullable)

    expressions = rewrite(plan.expressions, move)
    if not moved:
        return None
    wider = plan.with_expressions(expressions).with_input(0, source.replace(outputs=(*source.outputs, *moved)))
    if isinstance(plan, Aggregate):
        return wider
    return project(wider, (*wider.columns[:width], *wider.columns[width + len(moved) :]))


def _is_parsed(expr: Expr) -> bool:
    while isinstance(expr, GetField):
        expr = expr.child
    return isinstance(expr, Call) and expr.name == "from_json"
