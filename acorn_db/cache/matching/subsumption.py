"""Decides whether stored rows subsume a block, and works out what must be applied on top of them."""

from __future__ import annotations

import enum
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from acorn_db.cache.matching.normal_form import in_sequence, match_forms_in
from acorn_db.cache.predicates.implication import Implied, KnownPredicates, known_from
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
    """Why stored rows cannot serve a block. The text is formatted only if someone reads it."""

    reason: str
    """A format string, with `{}` for the culprit."""
    culprit: Expr | str | int | None = None

    @property
    def summary(self) -> str:
        """The reason without its culprit."""
        return self.reason.format("...")


class Holds(enum.Enum):
    """What the rows of a view are."""

    ROWS = "the rows of its block"
    GROUPS = "a row for each group of its block's rows; the block's outputs are keys and measures"
    PREFIX = "the first rows of a plan"


@dataclass(frozen=True, eq=False)
class View:
    """One way to read an entry: `rows`, a cheap plan over the entry's table, gives the outputs of `block`."""

    block: Select
    rows: Plan
    holds: Holds = Holds.ROWS
    derived: str | None = None
    """The kind of hit that is reported for it. None if it is simply the result of the entry's own plan."""
    grouped_by: frozenset[Expr] = frozenset()
    one_row_each: bool = True
    """For groups: whether each has exactly one row. In a union of partial aggregates a group may have several."""
    keeps_order: bool = True
    """Whether the rows come in the order that the block's own plan would give."""
    passed_guards: tuple[Expr, ...] = ()
    """The guards of UDFs that ran without raising. They hold on every input row that passes `passed_where`."""
    passed_where: tuple[Expr, ...] = ()

    @cached_property
    def known(self) -> KnownPredicates:
        """What is known of every row of the view."""
        return KnownPredicates(self.block.predicates)

    @cached_property
    def available(self) -> dict[Expr, Expr]:
        """The stored column that holds each output of the block."""
        return dict(zip(self.block.outputs, self.rows.columns, strict=True))

    @cached_property
    def columns(self) -> int:
        """A mask of the input columns that the view may be able to give."""
        return columns_read(self.block.expressions)

    @property
    def key(self) -> tuple[Holds, tuple[Plan, ...]]:
        """What the view is indexed by: the kind of its rows, and the inputs that they come from."""
        if self.holds is Holds.PREFIX:
            (limit,) = self.block.inputs
            return self.holds, limit.inputs
        return self.holds, self.block.inputs


class MissingColumn(Exception):
    """An expression needs `column`, which was not stored."""

    def __init__(self, column: Expr) -> None:
        self.column = column


def over_stored_columns(
    exprs: Sequence[Expr], available: Mapping[Expr, Expr], known: KnownPredicates
) -> tuple[Expr, ...]:
    """`exprs` rewritten to read stored columns. Raises `MissingColumn` if they need something that was not stored."""

    def stored(expr: Expr) -> Expr | None:
        for same in known.substitutes(expr):
            if isinstance(same, Literal):
                return same
            if same in available:
                return available[same]
        if isinstance(expr, Ref):
            raise MissingColumn(expr)
        return None

    return rewrite(exprs, stored)


def pairings(block: Select) -> Iterator[Select]:
    """`block`, then its variants with equal inputs swapped: in a self-join, either side may be the filtered one."""
    yield block
    if len(set(block.inputs)) < len(block.inputs):
        groups = [list(group) for _, group in itertools.groupby(range(len(block.inputs)), block.inputs.__getitem__)]
        orders = itertools.product(
            *(itertools.islice(itertools.permutations(group), _MAX_PAIRINGS) for group in groups)
        )
        for order in itertools.islice(orders, 1, _MAX_PAIRINGS):
            yield in_sequence(block, [position for group in order for position in group])


class Request:
    """The predicates of a block that a query needs, to be compared with those of views."""

    def __init__(self, predicates: tuple[Expr, ...]) -> None:
        self.predicates = predicates
        self._may_raise = tuple(filter(None, map(_true_or_raising, predicates)))
        self.known = known_from(predicates + self._may_raise)
        self._tested = -1 if FALSE in predicates else columns_read(predicates)
        """A mask of the columns that the predicates restrict. FALSE restricts them all."""

    def known_given(self, view: View) -> KnownPredicates:
        """What is known of the requested rows, including the guards that computing `view` showed to hold on them."""
        if view.passed_guards and self._may_raise:
            if all(self.known.implies(predicate) is Implied.YES for predicate in view.passed_where):
                return known_from(self.known.premises + view.passed_guards)
        return self.known

    def within(self, view: View) -> Implied:
        """Whether `view` has all the requested rows, decided without Z3."""
        known, result = self.known_given(view), Implied.YES
        for predicate in view.block.predicates:
            implied = known.implies(predicate)
            if implied is Implied.NOT_SHOWN:
                return implied
            if implied is Implied.ASK_SOLVER:
                result = implied
        return result

    def reaches_beyond(self, view: View) -> bool:
        """Whether the requested range of some column extends past the view's. Quick enough for a thousand views."""
        asked = self.known.ranges
        for column, (low, high) in view.known.ranges.items():
            if column in asked:
                least, greatest = asked[column]
            elif column.columns & self._tested:
                continue  # The request restricts it in a way that intervals do not capture.
            else:
                least, greatest = BOTTOM, TOP
            if least < low or high < greatest:
                return True
        return False

    def uncovered(self, view: View) -> Expr | None:
        """A predicate of `view` that may have removed a requested row, or None if it is proved to have them all."""
        known = self.known_given(view)
        return next((predicate for predicate in view.block.predicates if not known.proves(predicate)), None)

    def residual(self, known: KnownPredicates, available: Mapping[Expr, Expr]) -> tuple[Expr, ...]:
        """The filters that remain to be applied to stored rows, of which `known` holds. May raise `MissingColumn`."""
        remaining: list[Expr] = []
        for predicate in self.predicates:
            if known.implies(predicate) is not Implied.YES:
                try:
                    remaining += over_stored_columns([predicate], available, known)
                except MissingColumn:
                    if not known.proves(predicate):
                        raise
        return tuple(remaining)


def match_form_guards(predicate: Expr) -> list[Expr]:
    """The conditions under which the translated UDFs in `predicate` do not raise, for those with a match form."""
    calls = [call for call in subexpressions([predicate], Trait.UDF) if isinstance(call, TranslatedCall)]
    guards = [substitute([call.match_form.guard], call.args)[0] for call in calls if call.match_form]
    return [simplified(guard) for guard in match_forms_in(guards, lambda guard: True)]


def _true_or_raising(predicate: Expr) -> Expr | None:
    """A test for the rows that a predicate with UDFs keeps or raises on. None if no UDF in it has a match form.

    An entry must hold both kinds of row, or reading it would hide an error.
    """
    if not predicate.traits & Trait.PYTHON or not (guards := match_form_guards(predicate)):
        return None
    (kept,) = match_forms_in([predicate], lambda guard: True)
    return simplified(any_of([kept, not_true(all_of(guards))]))


def not_true(predicate: Expr) -> Expr:
    """`predicate IS NOT TRUE`."""
    if predicate.nullable:
        return Not(Compare("<=>", predicate, TRUE))
    return Not(predicate)


def subsume(block: Select, request: Request, view: View) -> Select | Miss:
    """A plan that gives the rows of `block` from those of `view`, or why none does. Both have the same inputs."""
    if (culprit := request.uncovered(view)) is not None:
        return Miss("it holds only the rows where {}", culprit)
    try:
        outputs = over_stored_columns(block.outputs, view.available, view.known)
        return Select((view.rows,), request.residual(view.known, view.available), outputs)
    except MissingColumn as missing:
        return Miss("it lacks {}", missing.column)
