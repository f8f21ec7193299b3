"""Whether stored rows subsume a block, and what must be applied on top of them."""

from __future__ import annotations

import enum
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from acorn_db.cache.matching.normal_form import in_sequence, match_forms_in
from acorn_db.cache.predicates.implication import KnownPredicates, facts_from
from acorn_db.cache.predicates.intervals import BOTTOM, TOP
from acorn_db.ir.expr import (
    FALSE,
    TRUE,
    Compare,
    Expr,
    Literal,
    Not,
    Ref,
    Trait,
    all_of,
    any_of,
    columns_read,
    rewrite,
    subexpressions,
    substitute,
)
from acorn_db.ir.plan import Plan, Select
from acorn_db.ir.udf import TranslatedCall
from acorn_db.optimizer.rules.simplify_expressions import simplified

_MAX_PAIRINGS = 24


@dataclass(frozen=True)
class Miss:
    """Why stored rows cannot serve. It is put into words only if someone reads it."""

    reason: str
    culprit: Expr | str | int | None = None

    @property
    def summary(self) -> str:
        return self.reason.format("...")


class Holds(enum.Enum):
    ROWS = "the rows of its block"
    GROUPS = "a row for each group of its block's rows; the block's outputs are keys and measures"
    PREFIX = "the first rows of a plan"


@dataclass(frozen=True, eq=False)
class View:
    """One thing that an entry holds: `rows`, a cheap plan over its table, gives the outputs of `block`."""

    block: Select
    rows: Plan
    holds: Holds = Holds.ROWS
    derived: str | None = None
    """The kind of match that it makes, if it is not simply what the entry's own plan gave."""
    grouped_by: frozenset[Expr] = frozenset()
    one_row_each: bool = True
    """For groups: each has a single row, and not one from each of several pieces."""
    keeps_order: bool = True
    """The rows come in the order that the block's own plan would give."""
    witnessed: tuple[Expr, ...] = ()
    """Guards of UDFs that did not raise, and so hold on every input row that passes `witnessed_on`."""
    witnessed_on: tuple[Expr, ...] = ()

    @cached_property
    def facts(self) -> KnownPredicates:
        return KnownPredicates(self.block.predicates)

    @cached_property
    def available(self) -> dict[Expr, Expr]:
        return dict(zip(self.block.outputs, self.rows.columns, strict=True))

    @cached_property
    def columns(self) -> int:
        """The input columns that it may be able to give."""
        return columns_read(self.block.expressions)

    @property
    def key(self) -> tuple[Holds, tuple[Plan, ...]]:
        return self.holds, self.block.inputs[0].inputs if self.holds is Holds.PREFIX else self.block.inputs


class Lacking(Exception):
    def __init__(self, column: Expr) -> None:
        self.column = column


def restated(exprs: Sequence[Expr], available: Mapping[Expr, Expr], facts: KnownPredicates) -> tuple[Expr, ...]:
    """`exprs` over stored columns. Raises `Lacking` if they read what was not stored."""

    def stored(expr: Expr) -> Expr | None:
        for same in facts.substitutes(expr):
            if same in available or isinstance(same, Literal):
                return same if isinstance(same, Literal) else available[same]
        if isinstance(expr, Ref):
            raise Lacking(expr)
        return None

    return rewrite(exprs, stored)


def pairings(block: Select) -> Iterator[Select]:
    """`block` with its equal inputs in each order: in a self-join, either side may be the one that was filtered."""
    yield block
    if len(set(block.inputs)) < len(block.inputs):
        groups = [list(group) for _, group in itertools.groupby(range(len(block.inputs)), block.inputs.__getitem__)]
        orders = itertools.product(
            *(itertools.islice(itertools.permutations(group), _MAX_PAIRINGS) for group in groups)
        )
        for order in itertools.islice(orders, 1, _MAX_PAIRINGS):
            yield in_sequence(block, [position for group in order for position in group])


class Request:
    """The predicates of a block that is asked for."""

    def __init__(self, predicates: tuple[Expr, ...]) -> None:
        self.predicates = predicates
        self._may_raise = tuple(filter(None, map(_true_or_raising, predicates)))
        self.facts = facts_from(predicates + self._may_raise)
        self._tested = -1 if FALSE in predicates else columns_read(predicates)

    def facts_given(self, view: View) -> KnownPredicates:
        if view.witnessed and self._may_raise and all(self.facts.settles(p) for p in view.witnessed_on):
            return facts_from(self.facts.premises + view.witnessed)
        return self.facts

    def within(self, view: View) -> bool | None:
        """Whether `view` has all the rows that are asked for, or None if only Z3 could tell."""
        facts, result = self.facts_given(view), True
        for predicate in view.block.predicates:
            settled = facts.settles(predicate)
            if settled is False:
                return False
            result = result and settled is True
        return result or None

    def reaches_beyond(self, view: View) -> bool:
        """A test quick enough for a thousand views: some column's range is not inside the view's."""
        asked = self.facts.hulls
        for column, (low, high) in view.facts.hulls.items():
            least, greatest = asked.get(column) or ((low, high) if column.columns & self._tested else (BOTTOM, TOP))
            if least < low or high < greatest:
                return True
        return False

    def uncovered(self, view: View) -> Expr | None:
        """A predicate of `view` that may have removed a row that is asked for."""
        facts = self.facts_given(view)
        return next((predicate for predicate in view.block.predicates if not facts.imply(predicate)), None)

    def residual(self, known: KnownPredicates, available: Mapping[Expr, Expr]) -> tuple[Expr, ...]:
        """What is still to be tested on stored rows of which `known` is known."""
        remaining: list[Expr] = []
        for predicate in self.predicates:
            if not known.settles(predicate):
                try:
                    remaining += restated([predicate], available, known)
                except Lacking:
                    if not known.imply(predicate):
                        raise
        return tuple(remaining)


def match_form_guards(predicate: Expr) -> list[Expr]:
    """Where the translations in `predicate` return, as far as they have twins."""
    calls = [call for call in subexpressions([predicate], Trait.UDF) if isinstance(call, TranslatedCall)]
    guards = [substitute([call.match_form.guard], call.args)[0] for call in calls if call.match_form]
    return [simplified(guard) for guard in match_forms_in(guards, lambda guard: True)]


def _true_or_raising(predicate: Expr) -> Expr | None:
    """The rows that a UDF's predicate keeps or raises on. Stored rows must hold both, or an error would be hidden."""
    if not predicate.traits & Trait.PYTHON or not (guards := match_form_guards(predicate)):
        return None
    (kept,) = match_forms_in([predicate], lambda guard: True)
    return simplified(any_of([kept, not_true(all_of(guards))]))


def not_true(predicate: Expr) -> Expr:
    return Not(Compare("<=>", predicate, TRUE)) if predicate.nullable else Not(predicate)


def subsume(block: Select, request: Request, view: View) -> Select | Miss:
    """The rows of `block` from those of `view`, whose inputs are the same."""
    if (culprit := request.uncovered(view)) is not None:
        return Miss("it holds only the rows where {}", culprit)
    try:
        outputs = restated(block.outputs, view.available, view.facts)
        return Select((view.rows,), request.residual(view.facts, view.available), outputs)
    except Lacking as lacking:
        return Miss("it lacks {}", lacking.column)
