"""Expresses a predicate as the intervals of one expression in which it is TRUE. Most implications need no more."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from acorn_db.cache.predicates.ordinals import COUNTABLE, DAY, extremes, first_reaching, monotonic_step, ordinal
from acorn_db.datatypes import classes as t
from acorn_db.ir.expr import And, Call, Cast, Compare, Expr, In, IsNull, Literal, Not, Or, Ref
from acorn_db.ir.walk import memoised

Cut = tuple[Any, ...]
"""A boundary between values. (0, value, 0) is just below a value, and (0, value, 1) is just above it.

Cuts compare as tuples, so `BOTTOM` sorts before all others and `TOP` after them. The value has its subject's type.
"""
BOTTOM: Cut = (-1,)
TOP: Cut = (1,)


@dataclass(frozen=True)
class Domain:
    """A set of values: disjoint intervals, and perhaps NULL. `&`, `|` and `<=` work as they do on sets."""

    cuts: tuple[Cut, ...]
    """The boundaries, sorted. The first two enclose the first interval, the next two the second, and so on."""
    null: bool = False
    """Whether NULL is in the set."""

    def __invert__(self) -> Domain:
        """The complement, without NULL: a test that gives NULL still gives NULL under NOT."""
        return Domain(tuple(sorted({*self.cuts} ^ {BOTTOM, TOP})))

    def __or__(self, other: Domain) -> Domain:
        return Domain(_merged([*self._intervals(), *other._intervals()]), self.null or other.null)

    def __and__(self, other: Domain) -> Domain:
        return Domain((~(~self | ~other)).cuts, self.null and other.null)

    def __le__(self, other: Domain) -> bool:
        if self.null and not other.null:
            return False
        for low, high in self._intervals():
            at = bisect_right(other.cuts, low)
            if at % 2 == 0 or other.cuts[at] < high:
                return False
        return True

    def __bool__(self) -> bool:
        return self.null or bool(self.cuts)

    def _intervals(self) -> Iterable[tuple[Cut, Cut]]:
        return zip(self.cuts[::2], self.cuts[1::2], strict=True)


NOT_NULL = Domain((BOTTOM, TOP))
ONLY_NULL = Domain((), null=True)
ANYTHING = Domain((BOTTOM, TOP), null=True)


def _merged(pairs: Iterable[tuple[Cut, Cut]]) -> tuple[Cut, ...]:
    """The sorted cuts of a union of intervals."""
    cuts: list[Cut] = []
    for low, high in sorted(pairs):
        if cuts and low <= cuts[-1]:
            cuts[-1] = max(cuts[-1], high)
        elif low < high:
            cuts += [low, high]
    return tuple(cuts)


@dataclass(frozen=True)
class Constraint:
    """A predicate in the form `subject IN domain`."""

    subject: Expr
    domain: Domain
    exact: bool = True
    """Whether the predicate is TRUE for the whole domain. If not, it is TRUE for only a part of it."""


def constraint_of(predicate: Expr) -> Constraint | None:
    """`predicate` as a constraint on one expression, or None if it has no such form."""
    return memoised(predicate, logical_operands, _constraint)


def logical_operands(predicate: Expr) -> Sequence[Expr]:
    """The operands of an AND, OR or NOT. Any other predicate has none."""
    return predicate.children if isinstance(predicate, And | Or | Not) else ()


def _constraint(predicate: Expr, parts: list[Constraint | None]) -> Constraint | None:
    """The constraint of `predicate`, given those of its logical operands."""
    match predicate:
        case And() | Or():
            known = [part for part in parts if part is not None]
            if len(known) < len(parts) or any(part.subject is not known[0].subject for part in known):
                return None
            combine = Domain.__and__ if isinstance(predicate, And) else Domain.__or__
            domain = reduce(combine, (part.domain for part in known))
            return Constraint(known[0].subject, domain, all(part.exact for part in known))
        case Not(child) if (inner := parts[0]) and inner.exact and not isinstance(child, And | Or):
            two_valued = isinstance(child, IsNull) or (isinstance(child, Compare) and child.op == "<=>")
            return Constraint(inner.subject, Domain((~inner.domain).cuts, two_valued and not inner.domain.null))
        case IsNull(subject):
            while step := monotonic_step(subject):
                subject = step[0]
            return Constraint(subject, ONLY_NULL)
        case Compare(op, subject, Literal(value)) if value is not None:
            subject, low, high = _cuts_around(subject, value)
            sides = {"<": (BOTTOM, low), "<=": (BOTTOM, high), ">": (high, TOP), ">=": (low, TOP)}
            domain = Domain(_merged([sides.get(op, (low, high))]))
            return Constraint(subject, ~domain if op == "!=" else domain)
        case In(subject, options):
            values = [option.value for option in options if isinstance(option, Literal) and option.value is not None]
            if len(values) == len(options):
                located = [_cuts_around(subject, value) for value in values]
                return Constraint(located[0][0], Domain(_merged((low, high) for _, low, high in located)))
        case Call("startswith", (subject, Literal(str() as prefix))):
            return Constraint(subject, _starting_with(prefix))
        case Call("like", (subject, Literal(str() as pattern))):
            prefix = re.split(r"[%_\\]", pattern)[0]
            if prefix == pattern:
                return Constraint(subject, _only(subject, pattern))
            return Constraint(subject, _starting_with(prefix), exact=pattern == prefix + "%")
        case Ref():
            return Constraint(predicate, _only(predicate, True))
    return None


def across_zone(known: Expr, domain: Domain, subject: Expr) -> Domain | None:
    """The bounds on `subject` that follow from `known` being in `domain`, or None if none follow.

    One of the two must be a timestamp, and the other its local date. The bounds are a day wider on each side, which
    holds in every time zone, as none is a whole day from UTC.
    """
    if not domain.cuts:
        return None
    low, high = domain.cuts[0], domain.cuts[-1]
    if _is_local_date(known, subject):
        low = low if low == BOTTOM else _below((low[1] - 1) * DAY)
        high = high if high == TOP else _below((high[1] + 1) * DAY)
    elif _is_local_date(subject, known):
        low = low if low == BOTTOM else _below(low[1] // DAY - 1)
        high = high if high == TOP else _below(high[1] // DAY + 2)
    else:
        return None
    return Domain((low, high), domain.null)


def _is_local_date(day: Expr, time: Expr) -> bool:
    return isinstance(day, Cast) and day.child is time and (day.type, time.type) == (t.DATE, t.TIMESTAMP)


def _below(value: object) -> Cut:
    return 0, value, 0


def _cuts_around(subject: Expr, value: object) -> tuple[Expr, Cut, Cut]:
    """Locate `subject = value`: returns the expression that it constrains, and the cuts below and above the value.

    If `subject` is a non-decreasing function of an operand, that expression is the innermost such operand.
    """
    if not isinstance(subject.type, COUNTABLE):
        return subject, _below(value), (0, value, 1)
    low = ordinal(value, subject.type)
    high = low + 1
    while step := monotonic_step(subject):
        subject, mapping = step
        low, high = (first_reaching(bound, mapping, subject.type) for bound in (low, high))
    least, greatest = extremes(subject.type)
    return subject, _clamped(low, least, greatest), _clamped(high, least, greatest)


def _clamped(position: int, least: int, greatest: int) -> Cut:
    """The cut below an ordinal, or `BOTTOM` or `TOP` if all values of the type are on one side of it."""
    if position <= least:
        return BOTTOM
    if position > greatest:
        return TOP
    return _below(position)


def _only(subject: Expr, value: str | bool) -> Domain:
    """The domain that holds one value of a string or of a boolean column."""
    _, low, high = _cuts_around(subject, value)
    return Domain((low, high))


def _starting_with(prefix: str) -> Domain:
    """The strings that start with `prefix`."""
    low = _below(prefix) if prefix else BOTTOM
    stem = prefix.rstrip("\U0010ffff")  # The last code point has no successor.
    high = _below(stem[:-1] + chr(ord(stem[-1]) + 1)) if stem else TOP
    return Domain((low, high))
