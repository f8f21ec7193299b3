"""Builds terms, and simplifies conditions as it does so, to keep merged paths small."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Argument, Constant, LoopVariable, Operation, Term

YES: Term = Constant(True, t.BOOLEAN)
NO: Term = Constant(False, t.BOOLEAN)


def integer(value: int) -> Constant:
    """The term for an int constant."""
    return Constant(int(value), t.LONG)


def op(name: str, *args: Term, type: t.DataType | None = None) -> Term:
    """Make an operation that the verifier models. Its type is its first operand's unless given."""
    return Operation(name, args, type or args[0].type)


def test(name: str, *args: Term) -> Term:
    """Make a boolean operation that the verifier models."""
    return Operation(name, args, t.BOOLEAN)


def is_none(slot: Argument | LoopVariable) -> Term:
    """The condition that an argument or a loop variable is None."""
    return test("is_none", slot) if slot.nullable else NO


def operands(name: str, term: Term) -> tuple[Term, ...]:
    """The operands of an `and` or an `or`; any other term is its own only operand."""
    if isinstance(term, Operation) and term.name == name:
        return term.args
    return () if term is (YES if name == "and" else NO) else (term,)


def negation(term: Term) -> Term:
    """`not term`, simplified."""
    if isinstance(term, Constant):
        return NO if term.value else YES
    if "negation" not in term.memo:
        term.memo["negation"] = (
            term.args[0] if isinstance(term, Operation) and term.name == "not" else test("not", term)
        )
    opposite: Term = term.memo["negation"]
    return opposite


def both(*terms: Term) -> Term:
    """The conjunction of `terms`, simplified."""
    known: dict[Term, None] = {}
    pending = list(reversed(terms))
    while pending:
        term = assuming(pending.pop(), known)
        if term is NO:
            return NO
        parts = _conjuncts(term)
        if parts == (term,):
            known[term] = None
        else:
            pending += reversed(parts)
    return _joined("and", known)


def _conjuncts(term: Term) -> tuple[Term, ...]:
    """The terms whose conjunction is `term`, with `not (a or b)` read as `not a and not b`."""
    if isinstance(term, Operation) and term.name == "not" and len(choices := operands("or", term.args[0])) > 1:
        return tuple(map(negation, choices))
    return operands("and", term)


def either(*terms: Term) -> Term:
    """The disjunction of `terms`, simplified."""
    choices = list(dict.fromkeys(choice for term in terms for choice in operands("or", term)))
    if len(choices) < 2:
        return choices[0] if choices else NO
    # (p and c) or (p and not c) is p: this is what undoes a branch when its paths meet again.
    branches = [operands("and", choice) for choice in choices]
    if shared := [part for part in branches[0] if all(part in other for other in branches[1:])]:
        return both(*shared, either(*(_joined("and", [p for p in branch if p not in shared]) for branch in branches)))
    ruled_out = {negation(choice) for choice in choices}
    simpler = [assuming(choice, ruled_out - {negation(choice)}) for choice in choices]
    if YES in simpler:
        return YES
    for position, choice in enumerate(simpler):
        if choice is not choices[position]:
            return either(*choices[:position], choice, *choices[position + 1 :])
    return _joined("or", choices)


def assuming(term: Term, known: Collection[Term], depth: int = 3) -> Term:
    """`term`, simplified for rows on which all of `known` hold."""
    if term in known:
        return YES
    if negation(term) in known:
        return NO
    if not (known and depth and isinstance(term, Operation) and term.name in ("and", "or", "not")):
        return term
    parts = [assuming(part, known, depth - 1) for part in term.args]
    if tuple(parts) == term.args:
        return term
    if term.name == "not":
        return negation(*parts)
    return both(*parts) if term.name == "and" else either(*parts)


def choose(condition: Term, then: Term, otherwise: Term) -> Term:
    """`then if condition else otherwise`, simplified."""
    if condition is YES or then is otherwise:
        return then
    if condition is NO:
        return otherwise
    if isinstance(condition, Operation) and condition.name == "not":
        return choose(condition.args[0], otherwise, then)
    if then.type == t.BOOLEAN:
        then, otherwise = assuming(then, _conjuncts(condition)), assuming(otherwise, [negation(condition)])
        if isinstance(then, Constant):
            return either(condition, otherwise) if then.value else both(negation(condition), otherwise)
        if isinstance(otherwise, Constant):
            return either(negation(condition), then) if otherwise.value else both(condition, then)
    return op("if", condition, then, otherwise, type=then.type)


def distinguishing_condition(one: Term, other: Term) -> Term:
    """A short condition that holds on the rows of `one` and on none of `other`. No row may satisfy both."""
    ours, theirs = operands("and", one), set(operands("and", other))
    for part in ours:
        if negation(part) in theirs:
            return part
    return _joined("and", [part for part in ours if part not in theirs])


def _joined(name: str, parts: Iterable[Term]) -> Term:
    """The `and` or the `or` of `parts`, without simplifying them."""
    parts = tuple(parts)
    if not parts:
        return YES if name == "and" else NO
    return parts[0] if len(parts) == 1 else test(name, *parts)
