"""Splits a request among several entries: by ranges of one column, by the sides of an OR, or by sets of files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from acorn_db.cache.matching.subsumption import Request, View, not_true
from acorn_db.cache.predicates.implication import Implied
from acorn_db.cache.predicates.intervals import Domain, constraint_of
from acorn_db.ir.expr import Expr, Or, Trait, all_of, traits_of
from acorn_db.ir.plan import Scan
from acorn_db.optimizer.rules.simplify_expressions import in_order
from acorn_db.sources.source import source_of

MAX_PIECES = 32
_MAX_ALTERNATIVES = 4


@dataclass(frozen=True)
class _Range:
    """A view that has the requested rows only where `predicate` holds, which is for the values in `domain`."""

    view: View
    predicate: Expr
    domain: Domain


def coverings(request: Request, views: Sequence[View]) -> Iterator[list[tuple[View, Request]]]:
    """The ways to split `request` among `views`, each as a list of a view and the part that it is to give.

    The parts are disjoint: each leaves out the rows of those before it.
    """
    yield from _by_ranges(request, views)
    for disjunction in request.predicates:
        if isinstance(disjunction, Or) and not disjunction.traits and len(disjunction.terms) <= _MAX_ALTERNATIVES:
            yield from _by_alternatives(request, disjunction, views)


def _by_alternatives(request: Request, disjunction: Or, views: Sequence[View]) -> Iterator[list[tuple[View, Request]]]:
    """The split with one view for each term of an OR, if every term has a view."""
    others = [predicate for predicate in request.predicates if predicate is not disjunction]
    pieces = []
    for position, term in enumerate(disjunction.terms):
        whole = Request(in_order([term, *others]))
        if (view := next((view for view in views if whole.within(view) is Implied.YES), None)) is None:
            return
        pieces.append((view, Request(in_order([*whole.predicates, *map(not_true, disjunction.terms[:position])]))))
    yield pieces


def _by_ranges(request: Request, views: Sequence[View]) -> Iterator[list[tuple[View, Request]]]:
    """A split for each expression whose requested values the views' ranges cover between them."""
    by_subject: dict[Expr, list[_Range]] = {}
    for view in views:
        unmet = [
            predicate for predicate in view.block.predicates if request.known.implies(predicate) is not Implied.YES
        ]
        if not unmet:
            continue
        constraint = constraint_of(all_of(unmet))
        # A piece's predicate runs before those of the request, so it must not be able to fail.
        if constraint and constraint.exact and not traits_of(unmet) & (Trait.FALLIBLE | Trait.UDF):
            by_subject.setdefault(constraint.subject, []).append(_Range(view, all_of(unmet), constraint.domain))
    for subject, ranges in by_subject.items():
        missing = request.known.domain(subject)
        chosen: list[_Range] = []
        for candidate in ranges:
            if len(chosen) < MAX_PIECES and missing & candidate.domain:
                chosen.append(candidate)
                missing &= Domain((~candidate.domain).cuts, not candidate.domain.null)
        if chosen and not missing:
            yield [(piece.view, _request_for(request, piece, chosen[:at])) for at, piece in enumerate(chosen)]


def _request_for(request: Request, piece: _Range, earlier: Sequence[_Range]) -> Request:
    """The requested rows that are in `piece`, and in none of the `earlier` pieces."""
    overlapping = [not_true(other.predicate) for other in earlier if other.domain & piece.domain]
    return Request(in_order([piece.predicate, *overlapping, *request.predicates]))


def parts_of_scan(scan: Scan, known: Iterable[Scan]) -> list[Scan]:
    """Return the known scans that read some but not all of the source of `scan`, in the same way; largest first."""
    whole = source_of(scan)
    smaller = [
        other
        for other in known
        if 0 < len(source_of(other).parts) < len(whole.parts)
        and other.validated_columns == scan.validated_columns
        and whole.contains(source_of(other))
    ]
    return sorted(smaller, key=lambda other: (-len(source_of(other).parts), other.digest))
