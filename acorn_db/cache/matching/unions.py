"""Restates a union over another that has more columns, weaker filters, or its branches in another order."""

from __future__ import annotations

from collections.abc import Iterator, Reversible, Sequence
from itertools import islice, permutations

from acorn_db.cache.matching.normal_form import block_of, in_sequence
from acorn_db.cache.matching.subsumption import Miss, Request, View, subsume
from acorn_db.ir.expr import Expr, Trait
from acorn_db.ir.plan import Plan, Select, Union
from acorn_db.optimizer.rules.merge_operators import inlined
from acorn_db.optimizer.rules.simplify_expressions import in_order

_MAX_ORDERS = 24
_MAX_UNIONS = 8


def over_known_unions(block: Select, known: Reversible[Union], any_order: bool) -> Iterator[Select]:
    """`block` with one of its unions replaced by a known one that has all its rows."""
    for position, union in enumerate(block.inputs):
        if not isinstance(union, Union):
            continue
        may_reorder = any_order and not union.ordered and not block.traits & Trait.IMMOVABLE
        alike = (other for other in reversed(known) if other.scans == union.scans and other is not union)
        # A copy, since the caller drops stale entries from `known` between two results.
        for other in list(islice(alike, _MAX_UNIONS)):
            orders = islice(permutations(union.inputs), _MAX_ORDERS if may_reorder else 1)
            if rows := next(filter(None, (_from_union(order, other) for order in orders)), None):
                flat = inlined(block, position, rows)
                yield in_sequence(flat, sorted(range(len(flat.inputs)), key=lambda at: flat.inputs[at].digest))


def _from_union(branches: Sequence[Plan], other: Union) -> Select | None:
    """A union's rows do not say which branch they came from, so each branch must need the same done to them."""
    if [branch.inputs for branch in branches] != [branch.inputs for branch in other.inputs]:
        return None
    asked, held, served = _blocks(branches), _blocks(other.inputs), []
    for wanted, branch in zip(asked, held, strict=True):
        if isinstance(rows := subsume(wanted, Request(wanted.predicates), View(branch, other)), Miss):
            return None
        served.append(rows)
    # A constant that names the branch differs among them, and is a column of the union all the same.
    column = dict(zip(_across(held), other.columns, strict=True))
    outputs = [
        column.get(wanted) or (values[0] if len(set(values)) == 1 else None)
        for wanted, values in zip(_across(asked), _across(served), strict=True)
    ]
    if None in outputs or len({in_order(rows.predicates) for rows in served}) > 1:
        return None
    return served[0].replace(outputs=tuple(filter(None, outputs)))


def _blocks(branches: Sequence[Plan]) -> list[Select]:
    """In a block, the branches of a union are blocks already."""
    return [branch if isinstance(branch, Select) else block_of(branch) for branch in branches]


def _across(branches: Sequence[Select]) -> list[tuple[Expr, ...]]:
    """For each column, what each branch puts in it."""
    return list(zip(*(branch.outputs for branch in branches), strict=True))
