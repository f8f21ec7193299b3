"""Restates a simple program as ordinary plan expressions, so that the cache can match it with native queries."""

from __future__ import annotations

import math
from collections.abc import Mapping

from acorn_db.datatypes import classes as t
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.registry import BY_PYTHON_OPERATION, apply
from acorn_db.ir.expr import FALSE, TRUE, And, Case, Compare, EvalMode, Expr, IsNull, Literal, Not, Or, ref
from acorn_db.ir.program import Argument, Constant, Operation, Program, Term, subterms

MAX_SIZE = 400
_SYMBOLS = {"eq": "=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_NAN = Literal(math.nan, t.DOUBLE)


def match_form_of(program: Program) -> tuple[Expr, Expr] | None:
    """The condition under which Python returns, and the result, or None if the program has no such form.

    Both are only candidates until the verifier has proved them.
    """
    done: dict[Term, Expr] = {}
    for term in subterms([program.returns, program.is_none, program.value]):
        expr = _expression(term, done)
        if expr is None or expr.size > MAX_SIZE:
            return None
        done[term] = expr
    none, value = done[program.is_none], done[program.value]
    return done[program.returns], value if none is FALSE else Case((none,), (Literal(None, value.type),), value)


def _expression(term: Term, done: Mapping[Term, Expr]) -> Expr | None:
    """The expression for one term whose operands are in `done`, or None if there is none."""
    if isinstance(term, Argument):
        return ref(term.index, term.type, term.nullable)
    if isinstance(term, Constant):
        return Literal(term.value, term.type) if term.type != t.LONG or abs(term.value or 0) < 2**63 else None
    if not isinstance(term, Operation) or term.pairing is not None:
        return None
    args = tuple(done[arg] for arg in term.args)
    match term.name.split("."):
        case ["and"]:
            return And(args)
        case ["or"]:
            return Or(args)
        case ["not"]:
            return Not(*args)
        case ["is_none"]:
            return IsNull(*args)
        case ["completes"]:
            return TRUE
        case ["if"]:
            return Case(args[:1], args[1:2], args[2])
        case ["widen"] | ["int", "narrow" | "to_float" | "exact_float"]:
            return _converted(args[0], term.type)
        case [name] if name in _SYMBOLS:
            return Compare(_SYMBOLS[name], *args)
        case ["float", name] if name in _SYMBOLS:
            larger = args[1] if name in ("lt", "le") else args[0]
            return And((Compare(_SYMBOLS[name], *args), Compare("!=", larger, _NAN)))
        case ["float", "is_nan"]:
            return Compare("=", args[0], _NAN)
    if term.name in BY_PYTHON_OPERATION:
        return apply(BY_PYTHON_OPERATION[term.name], EvalMode(), *args)
    return None


def _converted(expr: Expr, target: t.DataType) -> Expr:
    """Cast `expr`.

    The cast goes inside each branch of a CASE, and folds into its constants as in a user's `when()`.
    """
    if isinstance(expr, Case):
        return Case(
            expr.conditions, tuple(_converted(value, target) for value in expr.values), _converted(expr.default, target)
        )
    return cast(expr, target, EvalMode())
