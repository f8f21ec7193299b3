"""What is known of every row that passes some predicates: by identity, then by intervals, and only then by Z3."""

from __future__ import annotations

from functools import cached_property, lru_cache

from acorn_db.cache.predicates.intervals import ANYTHING, NOT_NULL, Cut, Domain, across_zone, constraint_of
from acorn_db.ir.expr import FALSE, And, Compare, Expr, Literal, Or, Ref, Trait, columns_read
from acorn_db.optimizer.rules.push_down_filters import is_exact
from acorn_db.optimizer.rules.simplify_expressions import rejects_nulls
from acorn_db.verifier.implication import z3_implies


class KnownPredicates:
    def __init__(self, premises: tuple[Expr, ...]) -> None:
        self.premises = premises
        self._given = set(premises)
        self._equals: dict[Expr, list[Expr]] = {}
        self._domains: dict[Expr, Domain] = {}
        self._beyond_intervals = 0
        """The columns of which something is known that intervals do not capture."""
        for premise in premises:
            if isinstance(premise, Compare) and premise.op == "=" and not isinstance(premise.right, Literal):
                group = list(dict.fromkeys([*self.equals(premise.left), *self.equals(premise.right)]))
                self._equals |= dict.fromkeys(group, group)
        for premise in premises:
            constraint = constraint_of(premise)
            if constraint:
                subject = self.equals(constraint.subject)[0]
                self._domains[subject] = (
                    self._domains[subject] & constraint.domain if subject in self._domains else constraint.domain
                )
            if not _is_about_columns(premise):
                self._beyond_intervals |= premise.columns
        for group in self._equals.values():
            if columns_read(group) & self._beyond_intervals:
                self._beyond_intervals |= columns_read(group)

    def equals(self, expr: Expr) -> list[Expr]:
        """The expressions that equal `expr`, itself among them. 0.0 equals -0.0 here."""
        return self._equals.get(expr) or [expr]

    def substitutes(self, expr: Expr) -> list[Expr]:
        """The expressions that cannot be told from `expr`."""
        if not is_exact(expr.type):
            return [expr]
        equals = self.equals(expr)
        return [expr, *equals, *(value for equal in equals for value in self._constants.get(equal, ()))]

    @cached_property
    def _constants(self) -> dict[Expr, list[Expr]]:
        pinned = [p for p in self.premises if isinstance(p, Compare) and p.op == "=" and isinstance(p.right, Literal)]
        return {premise.left: [premise.right] for premise in pinned}

    def domain(self, subject: Expr) -> Domain:
        known = self._domains.get(self.equals(subject)[0], ANYTHING)
        for other, domain in self._domains.items():
            if near := across_zone(other, domain, subject):
                known &= near
        if known.null and (not subject.nullable or subject in self._equals or self._is_present(subject)):
            return known & NOT_NULL
        return known

    @cached_property
    def hulls(self) -> dict[Expr, tuple[Cut, Cut]]:
        """For each column of which intervals say all: the cuts below its least value and above its greatest."""
        subjects = [equal for subject, domain in self._domains.items() if domain.cuts for equal in self.equals(subject)]
        plain = [
            subject for subject in subjects if isinstance(subject, Ref) and not subject.columns & self._beyond_intervals
        ]
        return {subject: (cuts[0], cuts[-1]) for subject in plain if (cuts := self.domain(subject).cuts)}

    def _is_present(self, subject: Expr) -> bool:
        involved = [premise for premise in self.premises if premise.columns & subject.columns]
        return isinstance(subject, Ref) and any(rejects_nulls(premise, subject.columns) for premise in involved)

    def settles(self, conclusion: Expr) -> bool | None:
        """True if it follows, False if it is not worth asking Z3, and otherwise None."""
        if conclusion in self._given or FALSE in self._given:
            return True
        if conclusion.traits & Trait.PYTHON and constraint_of(conclusion) is None:
            return False
        constraint = constraint_of(conclusion)
        if constraint and constraint.exact and self.domain(constraint.subject) <= constraint.domain:
            return True
        match conclusion:
            case Compare("=", left, right) if left in self._equals and right in self._equals[left]:
                return True
            case And(terms) | Or(terms) if conclusion.depth < 16:
                if (all if isinstance(conclusion, And) else any)(self.settles(term) for term in terms):
                    return True
        if _is_about_columns(conclusion) and not conclusion.columns & self._beyond_intervals:
            return False
        return None if conclusion.columns & columns_read(self.premises) else False

    def imply(self, conclusion: Expr) -> bool:
        settled = self.settles(conclusion)
        return z3_implies(self._bearing_on(conclusion), conclusion) if settled is None else settled

    def _bearing_on(self, conclusion: Expr) -> tuple[Expr, ...]:
        columns = conclusion.columns
        while (wider := columns | columns_read(p for p in self.premises if p.columns & columns)) != columns:
            columns = wider
        return tuple(premise for premise in self.premises if premise.columns & columns)


facts_from = lru_cache(maxsize=256)(KnownPredicates)


def _is_about_columns(predicate: Expr) -> bool:
    """Whether intervals and equalities of plain columns say all that there is to say of it."""
    if constraint := constraint_of(predicate):
        return constraint.exact and isinstance(constraint.subject, Ref)
    return (
        isinstance(predicate, Compare) and predicate.op == "=" and all(isinstance(c, Ref) for c in predicate.children)
    )
