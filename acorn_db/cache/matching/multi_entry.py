"""Answers that take several entries: adjacent ranges of one column, the sides of an OR, or separate sets of files."""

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
    view: View
    predicate: Expr
    domain: Domain


def coverings(request: Request, views: Sequence[View]) -> Iterator[list[tuple[View, Request]]]:
    """Ways to split what is asked for among views. Each piece leaves out the rows of those before it."""
    yield from _by_ranges(request, views)
    for either in request.predicates:
        if isinstance(either, Or) and not either.traits and len(either.terms) <= _MAX_ALTERNATIVES:
            yield from _by_alternatives(request, either, views)


def _by_alternatives(request: Request, either: Or, views: Sequence[View]) -> Iterator[list[tuple[View, Request]]]:
    others = [predicate for predicate in request.predicates if predicate is not either]
    pieces = []
    for position, term in enumerate(either.terms):
        whole = Request(in_order([term, *others]))
        if (view := next((view for view in views if whole.within(view) is Implied.YES), None)) is None:
            return
        pieces.append((view, Request(in_order([*whole.predicates, *map(not_true, either.terms[:position])]))))
    yield pieces


def _by_ranges(request: Request, views: Sequence[View]) -> Iterator[list[tuple[View, Request]]]:
    by_subject: dict[Expr, list[_Range]] = {}
    for view in views:
        unmet = [
            predicate for predicate in view.block.predicates if request.known.implies(predicate) is not Implied.YES
        ]
        constraint = constraint_of(all_of(unmet)) if unmet else None
        # The pieces' tests run before the request's own, so they must not be able to fail.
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
            yield [
                (piece.view, _request_for(request, piece, chosen[:position])) for position, piece in enumerate(chosen)
            ]


def _request_for(request: Request, piece: _Range, earlier: Sequence[_Range]) -> Request:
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
