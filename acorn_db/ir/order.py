"""Which operators pass rows on in the order that they came, and which read that order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import takewhile

from acorn_db.ir.expr import Expr, RowPosition, SortKey, Trait, subexpressions
from acorn_db.ir.plan import (
    Aggregate,
    Generate,
    Limit,
    MapBatches,
    Numbered,
    Plan,
    Select,
    Sort,
    Subquery,
    Union,
    operators,
    spans,
)
from acorn_db.ir.walk import memoised, postorder


def is_streaming(operator: Plan) -> bool:
    """Whether an operator gives its rows in the order of its inputs' rows."""
    if isinstance(operator, Select):
        return len(operator.inputs) == 1
    return isinstance(operator, Limit | Generate | Union | MapBatches | Numbered)


def is_grand_total(operator: Plan) -> bool:
    """Whether an operator is an aggregate without keys, whose one row is in every order."""
    return isinstance(operator, Aggregate) and not operator.keys and not operator.sets


def streaming_into(roots: Iterable[Plan]) -> set[Plan]:
    """`roots`, and each operator whose order of rows carries through to one of them."""
    return set(postorder(roots, lambda operator: operator.inputs if is_streaming(operator) else ()))


def row_positions(exprs: Sequence[Expr]) -> list[RowPosition]:
    """The row positions that `exprs` read, each after those that it depends on."""
    return [part for part in subexpressions(exprs, Trait.POSITIONAL) if isinstance(part, RowPosition)]


def read_in_order(root: Plan) -> set[Plan]:
    """The operators of a plan whose order of rows decides a value, or which rows a limit keeps."""
    readers = [
        operator
        for operator in operators(root, Trait.POSITIONAL | Trait.ORDER_DEPENDENT | Trait.NUMBERED)
        if isinstance(operator, Limit | Numbered | MapBatches) or row_positions(operator.expressions)
    ]
    return streaming_into(source for reader in readers for source in reader.inputs)


def joins_a_subquery(operator: Plan) -> bool:
    """Whether an engine runs the operator as a join, because it reads a subquery or the query around it."""
    for part in subexpressions(operator.expressions, Trait.SUBQUERY | Trait.CORRELATED):
        if part.traits & Trait.CORRELATED or (isinstance(part, Subquery) and not part.is_one_value):
            return True
    return False


def row_number_columns(plan: Plan) -> int:
    """A mask of the columns that hold the numbers of a `Numbered`."""
    return memoised(plan, lambda operator: operator.inputs if operator.traits & Trait.NUMBERED else (), _numbers)


def keys_before_row_numbers(sort: Sort) -> tuple[SortKey, ...]:
    """The keys of a sort, up to the first that is a row number."""
    numbers = row_number_columns(sort.child) if sort.traits & Trait.NUMBERED else 0
    return tuple(takewhile(lambda key: not key.columns & numbers, sort.keys))


def _numbers(plan: Plan, inputs: list[int]) -> int:
    given = 0
    for mask, (start, _) in zip(inputs, spans(plan.inputs), strict=False):
        given |= mask if isinstance(plan, Union) else mask << start
    match plan:
        case Numbered(child):
            return given | 1 << len(child.columns)
        case Select(outputs=outputs):
            return sum(1 << at for at, output in enumerate(outputs) if output.columns & given)
        case Aggregate(_, keys, measures):
            least = (at for at, m in enumerate(measures, len(keys)) if m.args and m.args[0].columns & given)
            return sum(1 << at for at in least)
    return given & ((1 << len(plan.columns)) - 1)
