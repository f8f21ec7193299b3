"""Decides whether some predicates imply another: by identity, then by intervals, and only then by Z3."""

from __future__ import annotations

import enum
from functools import cached_property, lru_cache

from acorn_db.cache.predicates.intervals import ANYTHING, NOT_NULL, Cut, Domain, across_zone, constraint_of
from acorn_db.ir.expr import FALSE, And, Compare, Expr, Literal, Or, Ref, Trait, columns_read
from acorn_db.optimizer.rules.push_down_filters import is_exact
from acorn_db.optimizer.rules.simplify_expressions import rejects_nulls
from acorn_db.verifier.implication import z3_implies

_MAX_DEPTH = 16
"""How deeply nested an AND or OR may be for `implies` to look at its terms."""


class Implied(enum.Enum):
    """The outcome of testing an implication without Z3."""

    YES = enum.auto()
    NOT_SHOWN = enum.auto()
    """Z3 is not worth asking either, so this is treated as a miss."""
    ASK_SOLVER = enum.auto()


class KnownPredicates:
    """What is known of every row that passes all of `premises`."""

    def __init__(self, premises: tuple[Expr, ...]) -> None:
        self.premises = premises
        self._given = set(premises)
        self._equals: dict[Expr, list[Expr]] = {}
        self._domains: dict[Expr, Domain] = {}
        self._beyond_intervals = 0
        """A mask of the columns of which the premises say more than intervals can express."""
        for premise in premises:
            if isinstance(premise, Compare) and premise.op == "=" and not isinstance(premise.right, Literal):
                group = list(dict.fromkeys([*self.equals(premise.left), *self.equals(premise.right)]))
                self._equals |= dict.fromkeys(group, group)
        for premise in premises:
            constraint = constraint_of(premise)
            if constraint:
                subject = self.equals(constraint.subject)[0]
                if subject in self._domains:
                    self._domains[subject] &= constraint.domain
                else:
                    self._domains[subject] = constraint.domain
            if not _is_simple_test(premise):
                self._beyond_intervals |= premise.columns
        for group in self._equals.values():
            if columns_read(group) & self._beyond_intervals:
                self._beyond_intervals |= columns_read(group)

    def equals(self, expr: Expr) -> list[Expr]:
        """The expressions that the premises make equal to `expr`, including itself. 0.0 equals -0.0 here."""
        return self._equals.get(expr, [expr])

    def substitutes(self, expr: Expr) -> list[Expr]:
        """The expressions that can replace `expr` without changing any value, starting with `expr` itself."""
        if not is_exact(expr.type):
            return [expr]
        equals = self.equals(expr)
        return [expr, *equals, *(value for equal in equals for value in self._constants.get(equal, ()))]

    @cached_property
    def _constants(self) -> dict[Expr, list[Expr]]:
        """The literal that each expression is known to equal."""
        equalities = [
            p for p in self.premises if isinstance(p, Compare) and p.op == "=" and isinstance(p.right, Literal)
        ]
        return {premise.left: [premise.right] for premise in equalities}

    def domain(self, subject: Expr) -> Domain:
        """The values that `subject` may have."""
        known = self._domains.get(self.equals(subject)[0], ANYTHING)
        for other, domain in self._domains.items():
            if bounds := across_zone(other, domain, subject):
                known &= bounds
        if known.null and (not subject.nullable or subject in self._equals or self._rejects_null_in(subject)):
            return known & NOT_NULL
        return known

    @cached_property
    def ranges(self) -> dict[Expr, tuple[Cut, Cut]]:
        """The lower and the upper bound of each column whose predicates are fully captured by intervals."""
        subjects = [equal for subject, domain in self._domains.items() if domain.cuts for equal in self.equals(subject)]
        plain = [
            subject for subject in subjects if isinstance(subject, Ref) and not subject.columns & self._beyond_intervals
        ]
        return {subject: (cuts[0], cuts[-1]) for subject in plain if (cuts := self.domain(subject).cuts)}

    def _rejects_null_in(self, subject: Expr) -> bool:
        """Whether `subject` is a column, and some premise filters out the rows where it is NULL."""
        involved = [premise for premise in self.premises if premise.columns & subject.columns]
        return isinstance(subject, Ref) and any(rejects_nulls(premise, subject.columns) for premise in involved)

    def implies(self, conclusion: Expr) -> Implied:
        """Whether every row that passes the premises also passes `conclusion`, decided without Z3."""
        if conclusion in self._given or FALSE in self._given:
            return Implied.YES
        constraint = constraint_of(conclusion)
        if conclusion.traits & Trait.PYTHON and constraint is None:
            return Implied.NOT_SHOWN
        if constraint and constraint.exact and self.domain(constraint.subject) <= constraint.domain:
            return Implied.YES
        match conclusion:
            case Compare("=", left, right) if left in self._equals and right in self._equals[left]:
                return Implied.YES
            case And(terms) if conclusion.depth < _MAX_DEPTH:
                if all(self.implies(term) is Implied.YES for term in terms):
                    return Implied.YES
            case Or(terms) if conclusion.depth < _MAX_DEPTH:
                if any(self.implies(term) is Implied.YES for term in terms):
                    return Implied.YES
        # Intervals have captured all that is known of these columns, so Z3 could add nothing.
        if _is_simple_test(conclusion) and not conclusion.columns & self._beyond_intervals:
            return Implied.NOT_SHOWN
        if not conclusion.columns & columns_read(self.premises):
            return Implied.NOT_SHOWN
        return Implied.ASK_SOLVER

    def proves(self, conclusion: Expr) -> bool:
        """Whether `conclusion` follows from the premises, asking Z3 if `implies` cannot tell."""
        implied = self.implies(conclusion)
        if implied is Implied.ASK_SOLVER:
            return z3_implies(self._relevant_premises(conclusion), conclusion)
        return implied is Implied.YES

    def _relevant_premises(self, conclusion: Expr) -> tuple[Expr, ...]:
        """The premises that share a column with `conclusion`, directly or through other premises."""
        columns = conclusion.columns
        while (wider := columns | columns_read(p for p in self.premises if p.columns & columns)) != columns:
            columns = wider
        return tuple(premise for premise in self.premises if premise.columns & columns)


known_from = lru_cache(maxsize=256)(KnownPredicates)
"""Makes `KnownPredicates`, and reuses them for premises that were seen lately."""


def _is_simple_test(predicate: Expr) -> bool:
    """Whether `predicate` is exactly a set of intervals of one column, or an equality of two columns."""
    if constraint := constraint_of(predicate):
        return constraint.exact and isinstance(constraint.subject, Ref)
    return (
        isinstance(predicate, Compare) and predicate.op == "=" and all(isinstance(c, Ref) for c in predicate.children)
    )
