"""Merges the values of two paths that have met again, so that n branches cost n and not 2^n."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress

from acorn_db.ir.program import Term
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.packing import common_shape, pack, shape_of
from acorn_db.translators.symbolic.terms import NO, YES, both, choose, negation
from acorn_db.translators.symbolic.values import (
    Choice,
    Items,
    Known,
    Symbolic,
    Value,
    cases_of,
    is_scalar,
    scalar,
    term_of,
)


def merged(condition: Term, then: Value, otherwise: Value) -> Value:
    """`then` on the rows where `condition` holds, and `otherwise` on the rest."""
    if then is otherwise or condition is YES:
        return then
    if condition is NO:
        return otherwise
    others = list(cases_of(otherwise))
    cases = []
    for when, value in cases_of(then):
        for position, (other_when, other) in enumerate(others):
            if (joined := _joined(condition, value, other)) is not None:
                cases.append((choose(condition, when, other_when), joined))
                del others[position]
                break
        else:
            cases.append((both(condition, when), value))
    cases += [(both(negation(condition), when), value) for when, value in others]
    possible = tuple((when, value) for when, value in cases if when is not NO) or tuple(cases[:1])
    return possible[0][1] if len(possible) == 1 else Choice(possible)


def _joined(condition: Term, one: Value, other: Value) -> Value | None:
    """One value that is `one` where `condition` holds and `other` elsewhere, or None if they need a `Choice`."""
    kind = _kind(one)
    if kind != _kind(other):
        return None
    match one, other:
        case Items(), Items() if len(one.values) == len(other.values) and one.names == other.names:
            pairs = zip(one.values, other.values, strict=True)
            return Items(one.kind, tuple(merged(condition, *pair) for pair in pairs), one.names)
        case Known() | Symbolic(), Known() | Symbolic() if isinstance(kind, type) and kind is not list:
            if isinstance(one, Symbolic) and (one.shape.parts or one.shape.held_as):
                return _packed(condition, one, other)
            return scalar(choose(condition, term_of(one), term_of(other)), kind)
        case Items() | Symbolic(), Items() | Symbolic():
            return _packed(condition, one, other) if kind in (list, set, dict) else None
        case (Known(), Items()) | (Items(), Known()):
            return None
    return one


def _kind(value: Value) -> Hashable:
    """A key that is equal for values that may be joined into one."""
    match value:
        case Known() if not is_scalar(value):
            return "the object", id(value.obj)
        case Known() | Symbolic() | Items():
            return value.cls
    return value


def _packed(condition: Term, one: Value, other: Value) -> Value | None:
    """Join two values as one SQL value of their common shape, or return None if they have none."""
    with suppress(Untranslatable):
        shape = common_shape([shape_of(one), shape_of(other)])
        return Symbolic(choose(condition, pack(one, shape)[1], pack(other, shape)[1]), shape)
    return None
