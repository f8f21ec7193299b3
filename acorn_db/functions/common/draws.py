"""Counts how often each random expression has been evaluated before, so that it gives Spark's values.

In Spark, each written `rand()`, `uuid()` or `monotonically_increasing_id()` has a generator that advances whenever it
is evaluated. We call one evaluation a draw. There is none in a branch that is skipped, and one for each element in a
lambda.

Our random functions read their stream at a `RowPosition`, whose weight is the number of draws in each row. As the
analyser builds an expression around a random function, the functions here adjust that weight. Their argument `named`
holds the values that were already drawn for another column, which they leave alone.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

import numpy as np
import pyarrow as pa

from acorn_db.datatypes import classes as t
from acorn_db.errors import unsupported
from acorn_db.functions.common.python_fallback import OnArrow
from acorn_db.functions.registry import Evaluation, Reassembled, apply, scalar
from acorn_db.functions.signature import ANY
from acorn_db.ir.expr import (
    FALSE,
    TRUE,
    AggregateCall,
    And,
    Call,
    Case,
    Compare,
    EvalMode,
    Expr,
    IsNull,
    Lambda,
    Literal,
    Not,
    Nulls,
    Over,
    RowPosition,
    Trait,
    Variable,
    all_of,
    conjuncts,
    subexpressions,
    traits_of,
)
from acorn_db.ir.walk import postorder

_ZERO, _ONE = Literal(0, t.LONG), Literal(1, t.LONG)


def drawn_only_if(reached: Sequence[Expr], expr: Expr, named: Collection[Expr]) -> Expr:
    """Make `expr` draw only in the rows where all the conditions in `reached` hold."""
    if not reached or not expr.traits & Trait.POSITIONAL:
        return expr
    return _with_positions(expr, named, lambda weight: RowPosition(Case((all_of(reached),), (weight,), _ZERO)))


def in_branches(case: Case, named: Collection[Expr]) -> Case:
    """Make each condition and value of a CASE draw only in the rows that reach it."""
    if not case.traits & Trait.POSITIONAL:
        return case
    passed: list[Expr] = []
    conditions, values = [], []
    for condition, value in zip(case.conditions, case.values, strict=True):
        conditions.append(drawn_only_if(passed, condition, named))
        values.append(drawn_only_if([*passed, conditions[-1]], value, named))
        passed.append(_is_not(conditions[-1], TRUE))
    return Case(tuple(conditions), tuple(values), drawn_only_if(passed, case.default, named))


def in_arguments(
    evaluation: Evaluation, args: Sequence[Expr], bound: Expr, named: Collection[Expr], *, is_filter: bool
) -> list[Expr]:
    """Make each argument of a call draw only in the rows where Spark evaluates it.

    `bound` is the call, bound to the unchanged arguments.
    """
    if evaluation is Evaluation.ONE_BRANCH and isinstance(bound, Case):
        (test,) = bound.conditions
        branches = zip([test, _is_not(test, TRUE)], args[1:], strict=False)
        return [args[0], *(drawn_only_if([reached], arg, named) for reached, arg in branches)]
    result, reached = list(args), list[Expr]()
    if (goes_on := _goes_on_after(evaluation, bound, is_filter)) is None:
        return result
    for at in sorted(range(len(args)), reverse=evaluation is Evaluation.DIVISOR_FIRST):
        result[at] = drawn_only_if(reached, args[at], named)
        if (test := goes_on(result[at])) is not TRUE:
            reached.append(test)
    return result


def _goes_on_after(evaluation: Evaluation, bound: Expr, is_filter: bool) -> Callable[[Expr], Expr] | None:
    """A function from an argument to the condition on which Spark evaluates the next. None if it evaluates all."""
    if evaluation is Evaluation.UNTIL_NOT_NULL:
        return IsNull
    if evaluation is Evaluation.SHORT_CIRCUIT and isinstance(bound, And) and is_filter:
        return lambda arg: arg if arg.type == t.BOOLEAN else TRUE
    if evaluation is Evaluation.SHORT_CIRCUIT:
        return lambda arg: _is_not(arg, FALSE if isinstance(bound, And) else TRUE) if arg.type == t.BOOLEAN else TRUE
    is_comparison = isinstance(bound, Compare) and bound.op != "<=>"
    if is_comparison or (isinstance(bound, Call) and bound.nulls in (Nulls.STRICT, Nulls.STRICT_OR_MORE)):
        return lambda arg: Not(IsNull(arg)) if arg.nullable else TRUE
    return None


def _is_not(test: Expr, value: Literal) -> Expr:
    return Not(Compare("<=>", test, value))


def _with_positions(root: Expr, named: Collection[Expr], change: Callable[[Expr], Expr]) -> Expr:
    """Replace each row position in `root` by `change(its weight)`, except in `named`, aggregates and windows."""

    def own_parts(expr: Expr) -> Sequence[Expr]:
        is_own = expr.traits & Trait.POSITIONAL and expr not in named and not isinstance(expr, AggregateCall | Over)
        return expr.children if is_own else ()

    done: dict[Expr, Expr] = {}
    for expr in postorder([root], own_parts):
        done[expr] = expr.mapped(Expr, done.__getitem__) if own_parts(expr) else expr
        if isinstance(position := done[expr], RowPosition):
            done[expr] = change(position.weight or _ONE)
    return done[root]


# Lambdas


def in_lambda(call: Expr, named: Collection[Expr]) -> Expr:
    """Make the lambda of a higher-order function draw once for each element."""
    functions = [arg for arg in call.children if isinstance(arg, Lambda)]
    if not isinstance(call, Call) or not traits_of(functions) & Trait.POSITIONAL:
        return call
    if call.name == "aggregate":
        merge, *finish = (_ignoring_state(function, named) for function in functions)
        finishing = (drawn_only_if([Not(IsNull(call.args[0]))], function, named) for function in finish)
        call = call.replace(args=(*call.args[:2], merge, *finishing))
    function = next(arg for arg in call.args if isinstance(arg, Lambda))
    index = _call("element index", element_of(call))
    own = sum(parameter.variables for parameter in function.parameters)
    unused = 1 + max(part.number for part in subexpressions([call]) if isinstance(part, Variable))
    totals: list[tuple[Variable, Expr]] = []
    """The running totals of each weight that varies among the elements, and the variable that holds them."""

    def over_elements(weight: Expr) -> Expr:
        if not weight.variables & own:
            size = _call("element count", _for_each_element(call, function, _ONE))
            return _call("draw at", RowPosition(_call("draw at", _ZERO, size, weight)), index, weight)
        running = _call("running totals", _for_each_element(call, function, weight))
        before = Variable(unused + len(totals), running.type, running.nullable)
        per_row = _within(totals, _call("draw count", running.children[0]))
        totals.append((before, running))
        return _call("draw at", RowPosition(per_row), _call("total before", before, index), _ONE)

    drawing = function.replace(body=_with_positions(function.body, named, over_elements))
    return _within(totals, call.replace(args=tuple(drawing if arg is function else arg for arg in call.args)))


def _ignoring_state(function: Lambda, named: Collection[Expr]) -> Lambda:
    """Make a lambda of `aggregate` count a draw even where its state skips it, as that is not known in advance."""
    state = function.parameters[0].variables

    def unconditional(weight: Expr) -> Expr:
        reached: list[Expr] = []
        while isinstance(weight, Case) and weight.default is _ZERO:
            reached += [test for test in conjuncts(weight.conditions[0]) if not test.variables & state]
            weight = weight.values[0]
        if weight.variables & state:
            raise unsupported("random values for each element of the state of aggregate()")
        return RowPosition(Case((all_of(reached),), (weight,), _ZERO) if reached else weight)

    return function.replace(body=_with_positions(function.body, named, unconditional))


def element_of(call: Call) -> Variable:
    """The parameter of a call's lambda that stands for the element, or for the key of a map's entry."""
    function = next(arg for arg in call.args if isinstance(arg, Lambda))
    return function.parameters[1 if call.name == "aggregate" else 0]


def index_name(element: Expr) -> str:
    """The SQL name of the position, from 1, of the element that a lambda receives."""
    assert isinstance(element, Variable)
    return f"place{element.number}"


def _for_each_element(call: Call, function: Lambda, value: Expr) -> Expr:
    """The array of `value` for each element that `call` gives to its lambda."""
    collections = call.args[: call.args.index(function)]
    each = Lambda(function.parameters, value)
    match call.name:
        case "transform" | "filter" | "exists" | "forall":
            return _call("transform", collections[0], each)
        case "aggregate":
            return _call("transform", collections[0], Lambda(function.parameters[1:], value))
        case "zip_with":
            return _call("zip_with", *collections, each)
        case "transform_keys" | "transform_values" | "map_filter":
            return _call("map_values", _call("transform_values", *collections, each))
        case "map_zip_with":
            return _call("map_values", _call("map_zip_with", *collections, each))
    raise AssertionError(call.name)


def _within(bindings: Sequence[tuple[Variable, Expr]], body: Expr) -> Expr:
    """Wrap `body` so that it binds those of the variables that it uses."""
    for variable, value in reversed(bindings):
        if body.variables & variable.variables:
            nulls = Nulls.MAYBE if body.nullable else Nulls.NEVER
            body = Call("with running totals", (value, Lambda((variable,), body)), body.type, nulls)
    return body


def _call(name: str, *args: Expr) -> Expr:
    return apply(name, EvalMode(), *args)


def _running_totals(lists: pa.ListArray) -> pa.Array:
    """For each element, the sum of those before it in its list."""
    sizes = lists.value_lengths().fill_null(0).to_numpy()
    totals = np.concatenate([[0], lists.flatten().to_numpy().cumsum()])
    starts = np.concatenate([[0], sizes.cumsum()])
    before = totals[:-1] - np.repeat(totals[starts[:-1]], sizes)
    return pa.ListArray.from_arrays(pa.array(starts, pa.int32()), pa.array(before, pa.int64()))


def _counting(name: str, takes: int, duckdb: str | Callable[[Call], str]) -> None:
    """Register a DuckDB-only function of `takes` arguments, for arithmetic on numbers of draws."""
    scalar(
        takes=(ANY,) * takes,
        returns=t.LONG,
        duckdb=duckdb,
        spark=None,
        nulls=Nulls.NEVER,
        traits=Trait.NONDETERMINISTIC,
    ).register(name)


_counting("element index", 1, lambda call: f"{index_name(call.args[0])} - 1")
_counting("draw count", 1, "CAST(coalesce(list_sum($1), 0) AS BIGINT)")
_counting("element count", 1, "coalesce(len($1), 0)")
_counting("draw at", 3, "$1 + $2 * $3")
_counting("total before", 2, "$1[$2 + 1]")
scalar(
    takes=(ANY,),
    returns=t.ArrayType(t.LONG, containsNull=False),
    duckdb=lambda _: OnArrow(_running_totals),
    spark=None,
    nulls=Nulls.NEVER,
).register("running totals")
# Spark counts for itself, and reads only the body.
scalar(
    takes=(ANY, ANY),
    returns=lambda call: call.args[1].type,
    duckdb="invoke($2, $1)",
    spark=lambda call: Reassembled("$1", (call.args[1].body,)),
).register("with running totals")
