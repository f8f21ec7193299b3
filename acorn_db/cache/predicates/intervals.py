"""The values of one expression for which a predicate is TRUE, as intervals. Most implications need no more."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from acorn_db.cache.predicates.ordinals import COUNTABLE, DAY, extremes, first_reaching, ordinal, rising_in
from acorn_db.datatypes import classes as t
from acorn_db.ir.expr import And, Call, Cast, Compare, Expr, In, IsNull, Literal, Not, Or, Ref
from acorn_db.ir.walk import memoised

Cut = tuple[Any, ...]
"""A place between values: (0, value, 0) is just below a value, and (0, value, 1) just above it."""
BOTTOM: Cut = (-1,)
TOP: Cut = (1,)


@dataclass(frozen=True)
class Domain:
    cuts: tuple[Cut, ...]
    """Sorted. The values from the first to the second are in, those from there to the third are out, and so on."""
    null: bool = False

    def __invert__(self) -> Domain:
        """The other values. NULL is in neither: a test that is NULL stays NULL under NOT."""
        return Domain(tuple(sorted({*self.cuts} ^ {BOTTOM, TOP})))

    def __or__(self, other: Domain) -> Domain:
        return Domain(_merged([*self._pairs(), *other._pairs()]), self.null or other.null)

    def __and__(self, other: Domain) -> Domain:
        return Domain((~(~self | ~other)).cuts, self.null and other.null)

    def __le__(self, other: Domain) -> bool:
        if self.null and not other.null:
            return False
        for low, high in self._pairs():
            at = bisect_right(other.cuts, low)
            if at % 2 == 0 or other.cuts[at] < high:
                return False
        return True

    def __bool__(self) -> bool:
        return self.null or bool(self.cuts)

    def _pairs(self) -> Iterable[tuple[Cut, Cut]]:
        return zip(self.cuts[::2], self.cuts[1::2], strict=True)


NOT_NULL = Domain((BOTTOM, TOP))
ONLY_NULL = Domain((), null=True)
ANYTHING = Domain((BOTTOM, TOP), null=True)


def _merged(pairs: Iterable[tuple[Cut, Cut]]) -> tuple[Cut, ...]:
    cuts: list[Cut] = []
    for low, high in sorted(pairs):
        if cuts and low <= cuts[-1]:
            cuts[-1] = max(cuts[-1], high)
        elif low < high:
            cuts += [low, high]
    return tuple(cuts)


@dataclass(frozen=True)
class Constraint:
    subject: Expr
    domain: Domain
    exact: bool = True
    """If not, the predicate is TRUE for only some of the domain."""


def constraint_of(predicate: Expr) -> Constraint | None:
    return memoised(predicate, _connected, _constraint)


def _connected(predicate: Expr) -> Sequence[Expr]:
    return predicate.children if isinstance(predicate, And | Or | Not) else ()


def _constraint(predicate: Expr, parts: list[Constraint | None]) -> Constraint | None:
    match predicate:
        case And() | Or():
            known = [part for part in parts if part is not None]
            if len(known) < len(parts) or any(part.subject is not known[0].subject for part in known):
                return None
            domain = reduce(Domain.__and__ if isinstance(predicate, And) else Domain.__or__, (p.domain for p in known))
            return Constraint(known[0].subject, domain, all(part.exact for part in known))
        case Not(child) if (inner := parts[0]) and inner.exact and not isinstance(child, And | Or):
            two_valued = isinstance(child, IsNull) or (isinstance(child, Compare) and child.op == "<=>")
            return Constraint(inner.subject, Domain((~inner.domain).cuts, two_valued and not inner.domain.null))
        case IsNull(subject):
            while step := rising_in(subject):
                subject = step[0]
            return Constraint(subject, ONLY_NULL)
        case Compare(op, subject, Literal(value)) if value is not None:
            subject, low, high = _place(subject, value)
            sides = {"<": (BOTTOM, low), "<=": (BOTTOM, high), ">": (high, TOP), ">=": (low, TOP)}
            domain = Domain(_merged([sides.get(op, (low, high))]))
            return Constraint(subject, ~domain if op == "!=" else domain)
        case In(subject, options):
            values = [option.value for option in options if isinstance(option, Literal) and option.value is not None]
            if len(values) == len(options):
                places = [_place(subject, value) for value in values]
                return Constraint(places[0][0], Domain(_merged(place[1:] for place in places)))
        case Call("startswith", (subject, Literal(str() as prefix))):
            return Constraint(subject, _starting_with(prefix))
        case Call("like", (subject, Literal(str() as pattern))):
            prefix = re.split(r"[%_\\]", pattern)[0]
            if prefix == pattern:
                return Constraint(subject, Domain(_place(subject, pattern)[1:]))
            return Constraint(subject, _starting_with(prefix), exact=pattern == prefix + "%")
        case Ref():
            return Constraint(predicate, Domain(_place(predicate, True)[1:]))
    return None


def across_zone(known: Expr, domain: Domain, subject: Expr) -> Domain | None:
    """What the local date of a timestamp says of the timestamp, or the reverse. No zone is a whole day from UTC."""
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


def _below(value: Any) -> Cut:
    return 0, value, 0


def _place(subject: Expr, value: Any) -> tuple[Expr, Cut, Cut]:
    """The cuts below and above a value, among the values of the innermost operand that `subject` rises with."""
    if not isinstance(subject.type, COUNTABLE):
        return subject, _below(value), (0, value, 1)
    low = ordinal(value, subject.type)
    high = low + 1
    while step := rising_in(subject):
        subject, rising = step
        low, high = (first_reaching(bound, rising, subject.type) for bound in (low, high))
    least, greatest = extremes(subject.type)
    below, above = (BOTTOM if at <= least else TOP if at > greatest else _below(at) for at in (low, high))
    return subject, below, above


def _starting_with(prefix: str) -> Domain:
    stem = prefix.rstrip("\U0010ffff")
    return Domain((_below(prefix) if prefix else BOTTOM, _below(stem[:-1] + chr(ord(stem[-1]) + 1)) if stem else TOP))
