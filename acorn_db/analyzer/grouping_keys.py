"""Decides which expressions are the same grouping key, and which values fall into the same group."""

from __future__ import annotations

from collections.abc import Sequence

from acorn_db.functions.collection.maps import with_sorted_maps
from acorn_db.ir.expr import AggregateCall, And, Call, Compare, Expr, In, Or, rewrite
from acorn_db.ir.walk import memoised

_COMMUTATIVE = frozenset(["+", "*", "&", "|", "^", "greatest", "least"])
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def key_identity(expr: Expr) -> Expr:
    """A normal form shared by the expressions that Spark treats as one key, such as `a + b` and `b + a`.

    Use it only for comparison. It regroups sums, so evaluating it could give a different result.
    """
    return memoised(expr, lambda part: part.children, _with_operands_in_order) if expr.children else expr


def _with_operands_in_order(expr: Expr, operands: list[Expr]) -> Expr:
    match expr:
        case Call(name) if name in _COMMUTATIVE:
            chains = [o.args if isinstance(o, Call) and o.name == name else (o,) for o in operands]
            return expr.replace(args=_in_order([operand for chain in chains for operand in chain]))
        case And() | Or():
            chains = [o.children if type(o) is type(expr) else (o,) for o in operands]
            return expr.replace(terms=_in_order([term for chain in chains for term in chain]))
        case Compare(op) if operands[0].digest > operands[1].digest:
            return Compare(_MIRRORED.get(op, op), operands[1], operands[0])
        case In():
            return In(operands[0], _in_order(operands[1:]))
    remaining = iter(operands)
    return expr.mapped(Expr, lambda _: next(remaining))


def _in_order(exprs: Sequence[Expr]) -> tuple[Expr, ...]:
    return tuple(sorted(exprs, key=lambda expr: expr.digest))


def with_comparable_maps(
    keys: Sequence[Expr], measures: Sequence[AggregateCall]
) -> tuple[tuple[Expr, ...], tuple[AggregateCall, ...]]:
    """`keys` and `measures`, with the entries sorted in each map that is grouped by or made distinct.

    As in Spark, a measure that reads such a key sees it sorted too.
    """
    sorted_keys = {key: with_sorted_maps(key) for key in keys}
    changed = {key: new for key, new in sorted_keys.items() if new is not key}
    results = []
    for measure in measures:
        if measure.distinct:
            results.append(measure.replace(args=tuple(map(with_sorted_maps, measure.args))))
        elif changed:
            results.append(measure.replace(args=rewrite(measure.args, changed.get)))
        else:
            results.append(measure)
    return tuple(sorted_keys[key] for key in keys), tuple(results)
