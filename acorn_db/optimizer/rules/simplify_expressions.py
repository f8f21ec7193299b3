"""Gives each expression one spelling. Equal expressions may still keep two, but unequal ones never get the same."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.functions.common.coercion import folded
from acorn_db.functions.datetime.fields import TIME_UNITS
from acorn_db.functions.registry import apply
from acorn_db.functions.semistructured.json_repeats import keep_repeated_keys
from acorn_db.ir.expr import (
    FALSE,
    TRUE,
    UNKNOWN,
    And,
    Call,
    Case,
    Cast,
    CastMode,
    Compare,
    EvalMode,
    Expr,
    GetField,
    In,
    IsNull,
    Literal,
    Not,
    Nulls,
    Or,
    Ref,
    Trait,
    all_of,
    conjuncts,
    subexpressions,
    traits_of,
)
from acorn_db.ir.node import by_digest
from acorn_db.ir.walk import memoised, postorder

MIRRORED = {"=": "=", "!=": "!=", "<=>": "<=>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_NEGATED = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "<=>": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "negative": operator.neg,
}


def simplified(expr: Expr) -> Expr:
    """The one spelling of `expr`."""
    return expr if type(expr) is Ref else memoised(expr, _children, _simplify)


def in_order(predicates: Iterable[Expr]) -> tuple[Expr, ...]:
    """Simplified conjuncts in the order in which they run.

    Those that cannot fail come first, sorted. The others keep their order, as one may shield the next from an error.
    As in Spark, those with a UDF come last.
    """
    terms = dict.fromkeys(term for predicate in predicates for term in conjuncts(simplified(predicate)))
    if FALSE in terms or UNKNOWN in terms:
        return (FALSE,)
    risks = Trait.FALLIBLE | Trait.UDF | Trait.SUBQUERY
    total = sorted([term for term in terms if not term.traits & risks], key=by_digest)
    return (*total, *sorted([term for term in terms if term.traits & risks], key=lambda term: term.traits & Trait.UDF))


def is_null_without(expr: Expr, columns: int) -> bool:
    """Whether `expr` is NULL when all the `columns` are."""
    reached = postorder([expr], strict_operands)
    return any(isinstance(part, Ref) and part.columns & columns for part in reached)


def rejects_nulls(predicate: Expr, columns: int) -> bool:
    """Whether `predicate` cannot be TRUE when all the `columns` are NULL."""
    rejects: dict[Expr, bool] = {}
    for expr in postorder([predicate], lambda expr: expr.children if isinstance(expr, And | Or) else ()):
        match expr:
            case And(terms) | Or(terms):
                rejects[expr] = (any if isinstance(expr, And) else all)(rejects[term] for term in terms)
            case Not(IsNull(child)):
                rejects[expr] = is_null_without(child, columns)
            case _:
                rejects[expr] = is_null_without(expr, columns)
    return rejects[predicate]


def strict_operands(expr: Expr) -> Sequence[Expr]:
    """The operands of which any one, if NULL, makes `expr` NULL."""
    match expr:
        case Compare(op) if op != "<=>":
            return expr.children
        case Call(nulls=Nulls.STRICT | Nulls.STRICT_OR_MORE) | Cast() | Not() | GetField():
            return expr.children
        case Call(nulls=Nulls.IF_FIRST) | In():
            return expr.children[:1]
    return ()


def _children(expr: Expr) -> Sequence[Expr]:
    return expr.children


def _simplify(expr: Expr, children: list[Expr]) -> Expr:
    if tuple(children) != expr.children:
        expr = expr.mapped(Expr, lambda child: child.memo[_simplify])
    for rule in _RULES.get(type(expr), ()):
        better = rule(expr)
        if better is not None and better is not expr:
            expr = simplified(better)
            break
    expr.memo[_simplify] = expr
    return expr


def _push_negation(negation: Not) -> Expr | None:
    """Move NOT into a constant, a comparison, an AND or an OR."""
    # NaN is ordered like any other value, so NOT (a < b) is a >= b for doubles too.
    match negation.child:
        case Literal(value):
            return UNKNOWN if value is None else Literal(not value, t.BOOLEAN)
        case Not(child):
            return child
        case Compare(op, left, right) if op in _NEGATED:
            return Compare(_NEGATED[op], left, right)
        case And(terms) | Or(terms) as junction if junction.depth < 32:
            return (Or if isinstance(junction, And) else And)(tuple(map(Not, terms)))
    return None


def _flatten_junction(junction: And | Or) -> Expr | None:
    """Fuse nested ANDs or ORs, drop constants and repeats, and sort the terms that cannot fail."""
    kind = type(junction)
    neutral, decisive = (TRUE, FALSE) if kind is And else (FALSE, TRUE)
    terms = dict.fromkeys(part for term in junction.terms for part in (term.children if type(term) is kind else [term]))
    terms.pop(neutral, None)
    if decisive in terms or not terms:
        return decisive if terms else neutral
    total = sorted([term for term in terms if not term.traits & Trait.FALLIBLE], key=by_digest)
    ordered = (*total, *(term for term in terms if term.traits & Trait.FALLIBLE))
    return kind(ordered) if len(ordered) > 1 else ordered[0]


def _factor_disjunction(either: Or) -> Expr | None:
    """Rewrite (a AND b) OR (a AND c) as a AND (b OR c), if `a` cannot fail. That shows a join's key."""
    branches = [conjuncts(term) for term in either.terms]
    shared = [c for c in branches[0] if not c.traits & Trait.FALLIBLE and all(c in other for other in branches[1:])]
    if not shared:
        return None
    return And((*shared, Or(tuple(And((TRUE, *(c for c in branch if c not in shared))) for branch in branches))))


def _order_comparison(comparison: Compare) -> Expr | None:
    """Put a comparison's operands in a fixed order, with a constant on the right, and fold it if it is decided."""
    op, left, right = comparison.op, comparison.left, comparison.right
    if _rank(left) > _rank(right):
        return Compare(MIRRORED[op], right, left)
    if not isinstance(right, Literal):
        return None
    if right.value is None:
        return IsNull(left) if op == "<=>" else UNKNOWN
    if isinstance(left, Literal):
        if left.value is None:
            return FALSE if op == "<=>" else UNKNOWN
        return Literal(_COMPARISONS[op](sort_value(left.value), sort_value(right.value)), t.BOOLEAN)
    if left.type == t.BOOLEAN and op in ("=", "!="):
        return left if right.value == (op == "=") else Not(left)
    narrowed = _without_widening(left, [right])
    return Compare(op, narrowed[0], narrowed[1][0]) if narrowed else None


def sort_value(value: Any) -> tuple[bool, Any]:
    """A literal's value in a form that Python orders as Spark does, with NaN equal to itself and largest."""
    return (True, 0) if isinstance(value, float) and math.isnan(value) else (False, value)


def _rank(operand: Expr) -> tuple[bool, str]:
    return isinstance(operand, Literal), operand.digest


def _without_widening(expr: Expr, literals: Sequence[Literal]) -> tuple[Expr, list[Literal]] | None:
    """The uncast column and narrowed literals, if the column was widened only to meet literals that fit its type."""
    exact = t.IntegralType | t.DecimalType
    if not (isinstance(expr, Cast) and expr.mode is CastMode.TOTAL and isinstance(expr.type, exact)):
        return None
    narrow = expr.child.type
    if isinstance(narrow, t.IntegralType):
        low, high = t.int_range(narrow)
        if all(c.value is not None and low <= c.value <= high and c.value == int(c.value) for c in literals):
            return expr.child, [Literal(int(c.value), narrow) for c in literals]
    elif isinstance(narrow, t.DecimalType) and isinstance(expr.type, t.DecimalType) and narrow.scale == expr.type.scale:
        if all(c.value is not None and c.value.adjusted() < narrow.precision - narrow.scale for c in literals):
            return expr.child, [Literal(c.value, narrow) for c in literals]
    return None


def _order_options(membership: In) -> Expr | None:
    """Sort the constants of an IN list, and make a list of one an equality."""
    literals = sorted({option for option in membership.options if isinstance(option, Literal)}, key=by_digest)
    if len(literals) != len(set(membership.options)):
        return None
    if len(literals) == 1:
        return Compare("=", membership.child, literals[0])
    child, literals = _without_widening(membership.child, literals) or (membership.child, literals)
    return In(child, tuple(literals))


def _decide_null_test(test: IsNull) -> Expr | None:
    """Fold IS NULL of a constant, or of a value that cannot be NULL."""
    if isinstance(test.child, Literal) or not test.child.nullable:
        return Literal(test.child.nullable, t.BOOLEAN)
    return None


def _drop_decided_branches(case: Case) -> Expr | None:
    """Drop the branches of a CASE that a constant condition rules out, and fuse it with a CASE in its ELSE."""
    branches = [(c, v) for c, v in zip(case.conditions, case.values, strict=True) if c not in (FALSE, UNKNOWN)]
    default = case.default
    for position, (condition, value) in enumerate(branches):
        if condition is TRUE:
            branches, default = branches[:position], value
            break
    if not branches:
        return default
    conditions, values = zip(*branches, strict=True)
    if isinstance(default, Case):
        return Case(conditions + default.conditions, values + default.values, default.default)
    return Case(conditions, values, default)


def _drop_null_guards(case: Case) -> Expr | None:
    """Drop the tests for NULL that change nothing. Python needs them, and without them a translation is plain SQL."""
    conditions, values = list(map(_unguarded, case.conditions)), case.values
    for at, condition in enumerate(conditions):
        later, result = conditions[at + 1 :], case.default
        match condition:
            case IsNull(Ref() as column) if _may_meet_null([*later, result], column):
                falls_through = all(rejects_nulls(test, column.columns) for test in later)
                if falls_through and (result is values[at] or _both_null(values[at], result, column)):
                    return _case(conditions[:at] + later, values[:at] + values[at + 1 :], result)
            case Not(IsNull(Ref() as column)) if not later and _may_meet_null([values[at]], column):
                if _both_null(result, values[at], column):
                    return _case(conditions[:at], values[:at], values[at])
    return _case(conditions, values, case.default)


def _case(conditions: Sequence[Expr], values: tuple[Expr, ...], default: Expr) -> Expr:
    return Case(tuple(conditions), values, default) if conditions else default


def _unguarded(condition: Expr) -> Expr:
    """`condition` without an IS NOT NULL that its other terms imply."""
    terms = conjuncts(condition)
    for term in terms:
        match term:
            case Not(IsNull(Ref() as column)):
                others = [other for other in terms if other is not term]
                if any(rejects_nulls(other, column.columns) for other in others) and _may_meet_null(others, column):
                    return all_of(others)
    return condition


def _both_null(constant: Expr, value: Expr, column: Ref) -> bool:
    return isinstance(constant, Literal) and constant.value is None and is_null_without(value, column.columns)


def _may_meet_null(exprs: Sequence[Expr], column: Ref) -> bool:
    """Whether nothing in `exprs` can fail, or be seen to run, on a row where `column` is NULL."""
    if traits_of(exprs) & ~Trait.FALLIBLE:
        return False
    return all(
        is_null_without(part, column.columns) and (not isinstance(part, Call) or part.name in _ARITHMETIC)
        for part in subexpressions(exprs, Trait.FALLIBLE)
    )


def _as_coalesce(case: Case) -> Expr | None:
    """Rewrite a CASE that only replaces NULL as `coalesce`."""
    match case:
        case Case((IsNull(tested),), (fallback,), value) | Case((Not(IsNull(tested)),), (value,), fallback):
            if tested is value and not case.traits and value.type == fallback.type:
                return apply("coalesce", EvalMode(), value, fallback)
    return None


def _drop_exact_narrowing(narrowing: Cast) -> Expr | None:
    """Drop a cast to an integer that loses nothing."""
    match narrowing:
        case Cast(Literal(float() as value), t.IntegralType() as target) if value.is_integer():
            least, greatest = t.int_range(target)
            return Literal(int(value), target) if least <= value <= greatest else None
        case Cast(Cast(child, t.IntegralType(), CastMode.TOTAL), t.IntegralType()) if child.type == narrowing.type:
            return child
    return None


def _fold_arithmetic(call: Call) -> Expr | None:
    """Fold arithmetic on constants, and order the operands of + and *.

    Operands never regroup: (a + b) + c differs from a + (b + c) for doubles.
    """
    if call.name not in _ARITHMETIC or any(arg.type != call.type for arg in call.args):
        return None
    values = [arg.value for arg in call.args if isinstance(arg, Literal) and arg.value is not None]
    if len(values) == len(call.args) and isinstance(call.type, t.IntegralType | t.DoubleType):
        result = _ARITHMETIC[call.name](*values)
        if isinstance(call.type, t.DoubleType) or t.int_range(call.type)[0] <= result <= t.int_range(call.type)[1]:
            return Literal(result, call.type)
    return call.replace(args=tuple(sorted(call.args, key=_rank))) if call.name in "+*" else None


def _spell_unit(call: Call) -> Expr | None:
    """Give the unit of `trunc` and `date_trunc` one spelling."""
    match call:
        case Call("trunc", (day, Literal(str() as unit))) if unit.lower() in TIME_UNITS:
            return call.replace(args=(day, Literal(TIME_UNITS[unit.lower()], t.STRING)))
        case Call("date_trunc", (Literal(str() as unit), time)) if unit.lower() in TIME_UNITS:
            return call.replace(args=(Literal(TIME_UNITS[unit.lower()], t.STRING), time))
    return None


def _take_field(access: GetField) -> Expr | None:
    """Replace a field of a struct that was just built by the value that went into it."""
    if isinstance(access.child, Call) and access.child.name == "struct":
        return access.child.args[access.index]
    return None


_RULES: dict[type[Expr], tuple[Callable[[Any], Expr | None], ...]] = {
    Not: (_push_negation,),
    And: (_flatten_junction,),
    Or: (_flatten_junction, _factor_disjunction),
    Compare: (_order_comparison,),
    In: (_order_options,),
    IsNull: (_decide_null_test, keep_repeated_keys),
    Case: (_drop_decided_branches, _drop_null_guards, _as_coalesce),
    Cast: (folded, _drop_exact_narrowing),
    Call: (_fold_arithmetic, _spell_unit, keep_repeated_keys),
    GetField: (_take_field, keep_repeated_keys),
}
