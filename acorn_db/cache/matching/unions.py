"""Matches a union with a stored one that has more columns, weaker filters, or its branches in another order."""

from __future__ import annotations

from collections.abc import Iterator, Reversible, Sequence
from itertools import islice, permutations

from acorn_db.cache.matching.normal_form import block_of, with_sorted_inputs
from acorn_db.cache.matching.subsumption import Miss, Request, View, subsume
from acorn_db.ir.expr import Expr, Trait
from acorn_db.ir.plan import Plan, Select, Union
from acorn_db.optimizer.rules.merge_operators import inlined
from acorn_db.optimizer.rules.simplify_expressions import in_order

_MAX_ORDERS = 24
_MAX_UNIONS = 8


def over_known_unions(block: Select, known: Reversible[Union], any_order: bool) -> Iterator[Select]:
    """The variants of `block` in which one of its unions is replaced by a known union that has all its rows."""
    for position, union in enumerate(block.inputs):
        if not isinstance(union, Union):
            continue
        may_reorder = any_order and not union.ordered and not block.traits & Trait.IMMOVABLE
        alike = (other for other in reversed(known) if other.scans == union.scans and other is not union)
        # A copy, since the caller drops stale entries from `known` between two results.
        for other in list(islice(alike, _MAX_UNIONS)):
            orders = islice(permutations(union.inputs), _MAX_ORDERS if may_reorder else 1)
            for order in orders:
                if rows := _from_union(order, other):
                    yield with_sorted_inputs(inlined(block, position, rows))
                    break


def _from_union(branches: Sequence[Plan], other: Union) -> Select | None:
    """A `Select` over `other` that gives the union of `branches`, or None if there is none.

    A union's rows do not say which branch they came from, so all branches must need the same filters and outputs.
    """
    if [branch.inputs for branch in branches] != [branch.inputs for branch in other.inputs]:
        return None
    asked, held, served = _blocks(branches), _blocks(other.inputs), []
    for wanted, branch in zip(asked, held, strict=True):
        if isinstance(rows := subsume(wanted, Request(wanted.predicates), View(branch, other)), Miss):
            return None
        served.append(rows)
    # An output may differ between branches, as a constant that labels them does, if the union stores it as a column.
    column = dict(zip(_outputs_by_column(held), other.columns, strict=True))
    outputs: list[Expr] = []
    for needed, values in zip(_outputs_by_column(asked), _outputs_by_column(served), strict=True):
        if needed in column:
            outputs.append(column[needed])
        elif len(set(values)) == 1:
            outputs.append(values[0])
        else:
            return None
    if len({in_order(rows.predicates) for rows in served}) > 1:
        return None
    return served[0].replace(outputs=tuple(outputs))


def _blocks(branches: Sequence[Plan]) -> list[Select]:
    """The block of each branch. A branch that is a `Select` is one already, as the union is an input of a block."""
    return [branch if isinstance(branch, Select) else block_of(branch) for branch in branches]


def _outputs_by_column(branches: Sequence[Select]) -> list[tuple[Expr, ...]]:
    """For each column of a union, the expression that each branch gives for it."""
    return list(zip(*(branch.outputs for branch in branches), strict=True))
