"""Functions that take a lambda.

In a SQL form, the `$n` of a lambda stands for the lambda's text. Where DuckDB would pass it other arguments than Spark
does, the form calls it with `invoke`.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException, SparkRuntimeException, unsupported
from acorn_db.functions.collection.arrays import sorted_array
from acorn_db.functions.collection.maps import checked_map, map_of
from acorn_db.functions.column import Column, ColumnOrName, as_lambda, call
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.common.draws import element_of, index_name
from acorn_db.functions.common.nested_types import (
    array_type,
    comparable_type,
    element_type,
    first_type,
    has_null,
    map_type,
    require_order,
)
from acorn_db.functions.registry import Definition, InPython, Reassembled, Returns, ScalarForm, apply, composite, scalar
from acorn_db.functions.signature import ANY, ARRAY, MAP, Invocation, Optional, Parameters, fitted
from acorn_db.ir.expr import Call, Expr, Lambda, Nulls, Trait, subexpressions
from acorn_db.sqlgen.duckdb import let

Unary: TypeAlias = Callable[[Column], Column]
Binary: TypeAlias = Callable[[Column, Column], Column]
Offer: TypeAlias = Sequence[tuple[t.DataType, bool]]
"""The type and nullability of each value that a lambda is handed."""


def _lambda(call: Invocation | Call, position: int) -> Lambda:
    function = call.args[position]
    assert isinstance(function, Lambda)
    return function


def _require_lambda(call: Invocation, position: int, arity: int, gives: t.DataType | None = None) -> Lambda:
    """Return the lambda at `position`, after checking that it takes at least `arity` arguments."""
    function = call.args[position]
    if not isinstance(function, Lambda):
        call.mismatch(f"argument {position + 1} must be a lambda")
    if len(function.parameters) < arity:
        raise AnalysisException(
            f"The lambda of `{call.name}` must take {arity} arguments, not {len(function.parameters)}.",
            "INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH",
        )
    if gives is None or t.same_shape(function.type, gives):
        return function
    if function.type != t.NULL:
        call.mismatch(f'the lambda must give "{t.sql_name(gives)}", but gives "{t.sql_name(function.type)}"')
    return Lambda(function.parameters, cast(function.body, gives, call.eval_mode))


def _higher_order(
    collections: Parameters,
    offers: Callable[[Invocation], Offer],
    *,
    arity: int,
    gives: t.DataType | None = None,
    returns: Returns,
    duckdb: ScalarForm,
    nulls: Nulls | Callable[[Invocation], Nulls] = Nulls.IF_FIRST,
    fails: bool = False,
) -> Definition:
    """Define a function whose arguments are `collections` and then one lambda."""

    def checked(call: Invocation) -> Invocation:
        return replace(call, args=fitted(call, (*collections, ANY)))

    def takes(call: Invocation) -> tuple[Expr, ...]:
        return *checked(call).args[:-1], _require_lambda(call, len(collections), arity, gives)

    return scalar(
        takes=takes,
        returns=returns,
        duckdb=duckdb,
        nulls=nulls,
        fails=fails,
        lambdas=lambda call, _: offers(checked(call)),
    )


def _element(call: Invocation) -> Offer:
    return [(element_type(call), array_type(call.args[0]).containsNull)]


def _element_and_index(call: Invocation) -> Offer:
    return [*_element(call), (t.INT, False)]


def _array_of_results(call: Invocation) -> t.DataType:
    return t.ArrayType(call.args[-1].type, call.args[-1].nullable)


def _place(call: Call) -> str:
    """Return an extra index parameter for DuckDB's lambda, or "" if it needs none.

    It needs one if it draws random values, which depend on the element's position.
    """
    function = next(arg for arg in call.args if isinstance(arg, Lambda))
    reads_index = any(isinstance(part, Call) and part.name == "element index" for part in subexpressions([function]))
    return f", {index_name(element_of(call))}" if reads_index else ""


def _on_element(call: Call) -> str:
    return f"lambda e{place}: invoke($2, e)" if (place := _place(call)) else "$2"


def _per_element(function: str) -> ScalarForm:
    def form(call: Call) -> str:
        if len(_lambda(call, 1).parameters) == 1:
            return f"{function}($1, {_on_element(call)})"
        place = index_name(element_of(call))
        return f"{function}($1, lambda e, {place}: invoke($2, e, CAST({place} - 1 AS INTEGER)))"

    return form


@_higher_order((ARRAY,), _element_and_index, arity=1, returns=_array_of_results, duckdb=_per_element("list_transform"))
def transform(col: ColumnOrName, f: Unary | Binary) -> Column:
    """The array of what `f` gives for each element. It may also take the element's index."""
    return call("transform", col, as_lambda(f))


@_higher_order(
    (ARRAY,), _element_and_index, arity=1, gives=t.BOOLEAN, returns=first_type, duckdb=_per_element("list_filter")
)
def filter(col: ColumnOrName, f: Unary | Binary) -> Column:
    """The elements for which `f` is true. It may also take the element's index."""
    return call("filter", col, as_lambda(f))


def _quantifier(decisive: bool) -> Definition:
    """Define `exists` (`decisive` is True) or `forall` (it is False).

    If the lambda returns `decisive` for any element, that is the result. Otherwise any NULL makes the result NULL.
    """
    settled, otherwise, connective = ("true", "false", "OR") if decisive else ("false", "true", "AND")

    def answer(results: str) -> str:
        unsettled = f"WHEN NOT ({has_null(results)}) AND {results} IS NOT NULL THEN {otherwise}"
        return f"CASE WHEN list_contains({results}, {settled}) THEN {settled} {unsettled} END"

    def form(call: Call) -> str:
        if not call.args[1].traits & Trait.FALLIBLE:
            return let(f"list_transform($1, {_on_element(call)})", answer)
        # Spark stops at the decisive element, so later ones must not raise.
        step = f"CASE WHEN so_far = {settled} THEN {settled} ELSE so_far {connective} invoke($2, e) END"
        return f"list_reduce($1, lambda so_far, e{_place(call)}: {step}, {otherwise})"

    return _higher_order(
        (ARRAY,), _element, arity=1, gives=t.BOOLEAN, returns=t.BOOLEAN, duckdb=form, nulls=Nulls.IF_ANY
    )


@_quantifier(decisive=True)
def exists(col: ColumnOrName, f: Unary) -> Column:
    """Whether `f` is true for some element."""
    return call("exists", col, as_lambda(f))


@_quantifier(decisive=False)
def forall(col: ColumnOrName, f: Unary) -> Column:
    """Whether `f` is true for every element."""
    return call("forall", col, as_lambda(f))


@_higher_order(
    (ARRAY, ARRAY),
    lambda call: [(array_type(array).elementType, True) for array in call.args[:2]],
    arity=2,
    returns=_array_of_results,
    duckdb=lambda call: (
        "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL "
        f"THEN list_transform(list_zip($1, $2), lambda pair{_place(call)}: invoke($3, pair[1], pair[2])) END"
    ),
    nulls=lambda call: Nulls.IF_ANY if call.args[1].nullable else Nulls.IF_FIRST,
)
def zip_with(left: ColumnOrName, right: ColumnOrName, f: Binary) -> Column:
    """The array of what `f` gives for the elements at each position. The shorter array is padded with NULL."""
    return call("zip_with", left, right, as_lambda(f))


_FOLD: Parameters = (ARRAY, ANY, ANY, Optional(ANY))


def _fold_offers(call: Invocation, position: int) -> Offer:
    state = (t.as_nullable(fitted(call, _FOLD)[1].type), True)
    return [state, *_element(call)] if position == 2 else [state]


def _fold_args(call: Invocation) -> tuple[Expr, ...]:
    array, start, _, *finish = fitted(call, _FOLD)
    merge = _require_lambda(call, 2, 2, start.type)
    return (array, start, merge, _require_lambda(call, 3, 1)) if finish else (array, start, merge)


def _fold_form(call: Call) -> str:
    merge = f"lambda so_far, e{place}: invoke($3, so_far, e)" if (place := _place(call)) else "$3"
    if len(call.args) == 3:
        return f"list_reduce($1, {merge}, $2)"
    return f"CASE WHEN $1 IS NOT NULL THEN invoke($4, list_reduce($1, {merge}, $2)) END"


def _fold_label(call: Invocation) -> str:
    labels = (*call.labels, "lambdafunction(namedlambdavariable(), namedlambdavariable())")
    return f"{call.name}({', '.join(labels[:4])})"


@scalar(
    takes=_fold_args,
    returns=lambda call: call.args[3].type if len(call.args) == 4 else t.as_nullable(call.args[1].type),
    duckdb=_fold_form,
    nulls=lambda call: Nulls.IF_FIRST if len(call.args) == 4 and not call.args[3].nullable else Nulls.MAYBE,
    label=_fold_label,
    lambdas=_fold_offers,
    aliases=("reduce",),
)
def aggregate(col: ColumnOrName, initialValue: ColumnOrName, merge: Binary, finish: Unary | None = None) -> Column:
    """Fold the elements into `initialValue` with `merge`, then apply `finish` to the result."""
    return call("aggregate", col, initialValue, *(as_lambda(f) for f in (merge, finish) if f))


def reduce(col: ColumnOrName, initialValue: ColumnOrName, merge: Binary, finish: Unary | None = None) -> Column:
    """The same as `aggregate`."""
    return call("reduce", col, initialValue, *(as_lambda(f) for f in (merge, finish) if f))


def _sort_offers(call: Invocation, position: int) -> Offer:
    fitted(call, (ARRAY, ANY))
    return [*_element(call), *_element(call)]


def _insertion_order(comparisons: list[list[int | None]] | None) -> list[int] | None:
    """Return the positions of the elements in sorted order, by the steps that Java takes for a short array.

    The steps affect the result when the comparator is not a consistent order, such as one for which NULL ties with
    everything.
    """
    if comparisons is None:
        return None

    def before(left: int, right: int) -> bool:
        if (outcome := comparisons[left][right]) is None:
            raise SparkRuntimeException("The comparator of `array_sort` gave NULL.", "COMPARATOR_RETURNS_NULL")
        return outcome < 0

    size = len(comparisons)
    falling = size > 1 and before(1, 0)
    run = next((at for at in range(2, size) if before(at, at - 1) != falling), size)
    order = list(reversed(range(run)) if falling else range(run))
    for item in range(run, size):
        order.insert(bisect_left(order, True, key=partial(before, item)), item)
    return [position + 1 for position in order]


# DuckDB sorts only by keys, so it compares every pair, and Python sorts by the outcomes.
scalar(
    takes=(ARRAY, ANY),
    returns=t.ArrayType(t.ArrayType(t.INT), containsNull=False),
    duckdb="list_transform($1, lambda x, i: "
    "list_transform($1, lambda y, j: CASE WHEN i <> j THEN invoke($2, x, y) END))",
    spark=None,
    nulls=Nulls.IF_FIRST,
).register("pairwise_comparisons")
scalar(
    takes=(ARRAY,),
    returns=t.ArrayType(t.INT, containsNull=False),
    duckdb=lambda _: InPython(_insertion_order),
    spark=None,
    fails=True,
).register("insertion_order")


def _sorted_on_spark(call: Call) -> Reassembled | None:
    match call.args[1]:
        case Call("insertion_order", (Call("pairwise_comparisons", (_, comparator)),)):
            return Reassembled("array_sort($*)", (call.args[0], comparator))
    return None


scalar(takes=(ARRAY, ARRAY), returns=first_type, duckdb="list_select($1, $2)", spark=_sorted_on_spark).register(
    "elements_at"
)
scalar(
    takes=(ARRAY,),
    returns=first_type,
    duckdb=lambda call: sorted_array(array_type(call).elementType, "ASC", "LAST"),
    spark="array_sort($1)",
).register("sorted_with_nulls_last")


def _bind_array_sort(call: Invocation) -> Expr:
    array, eval_mode = call.args[0], call.eval_mode
    if len(call.args) == 1:
        require_order(call, array.type)
        return apply("sorted_with_nulls_last", eval_mode, array)
    function = _require_lambda(call, 1, 2)
    if function.type != t.INT:
        call.mismatch(f'the comparator must give "INT", not "{t.sql_name(function.type)}"', "UNEXPECTED_RETURN_TYPE")
    if function.traits & Trait.POSITIONAL:
        raise unsupported("a random value in the comparator of array_sort()", "Use shuffle().")
    order = apply("insertion_order", eval_mode, apply("pairwise_comparisons", eval_mode, array, function))
    return apply("elements_at", eval_mode, array, order)


def _sort_label(call: Invocation) -> str:
    """Return the column name of `array_sort`. If no comparator is given, Spark spells out its default one."""
    x = "namedlambdavariable()"
    body = "0"
    tests = [(f"({x} > {x})", 1), (f"({x} < {x})", -1), (f"({x} IS NULL)", -1), (f"({x} IS NULL)", 1)]
    for test, outcome in [*tests, (f"(({x} IS NULL) AND ({x} IS NULL))", 0)]:
        body = f"(IF({test}, {outcome}, {body}))"
    labels = (*call.labels, f"lambdafunction({body}, {x}, {x})")
    return f"array_sort({', '.join(labels[:2])})"


@composite(_bind_array_sort, takes=(ARRAY, Optional(ANY)), label=_sort_label, lambdas=_sort_offers)
def array_sort(col: ColumnOrName, comparator: Binary | None = None) -> Column:
    """The array in rising order with NULLs last, or in the order of a comparator that gives -1, 0 or 1."""
    return call("array_sort", col, *([] if comparator is None else [as_lambda(comparator)]))


def _key_and_value(call: Invocation) -> Offer:
    entries = map_type(call.args[0])
    return [(entries.keyType, False), (entries.valueType, entries.valueContainsNull)]


def _per_entry(function: str, call: Call) -> str:
    return f"{function}(map_entries($1), lambda entry{_place(call)}: invoke($2, entry.key, entry.value))"


@_higher_order(
    (MAP,),
    _key_and_value,
    arity=2,
    returns=lambda call: map_of(call, call.args[1].type, *_key_and_value(call)[1]),
    duckdb=lambda call: checked_map(call, _per_entry("list_transform", call), "map_values($1)"),
    fails=True,
)
def transform_keys(col: ColumnOrName, f: Binary) -> Column:
    """The map with each key replaced by what `f` gives for the key and its value."""
    return call("transform_keys", col, as_lambda(f))


@_higher_order(
    (MAP,),
    _key_and_value,
    arity=2,
    returns=lambda call: t.MapType(map_type(call.args[0]).keyType, call.args[1].type, call.args[1].nullable),
    duckdb=lambda call: f"map(map_keys($1), {_per_entry('list_transform', call)})",
)
def transform_values(col: ColumnOrName, f: Binary) -> Column:
    """The map with each value replaced by what `f` gives for its key and the value."""
    return call("transform_values", col, as_lambda(f))


@_higher_order(
    (MAP,),
    _key_and_value,
    arity=2,
    gives=t.BOOLEAN,
    returns=first_type,
    duckdb=lambda call: f"map_from_entries({_per_entry('list_filter', call)})",
)
def map_filter(col: ColumnOrName, f: Binary) -> Column:
    """The entries for whose key and value `f` is true."""
    return call("map_filter", col, as_lambda(f))


def _maps_keyed_alike(call: Invocation) -> tuple[Expr, ...]:
    maps = fitted(call, (MAP, MAP, ANY))[:2]
    left, right = (map_type(each).keyType for each in maps)
    key = comparable_type(call, left, right, "MAP_ZIP_WITH_DIFF_TYPES")
    return tuple(
        cast(each, t.MapType(key, map_type(each).valueType, map_type(each).valueContainsNull), call.eval_mode)
        for each in maps
    )


def _key_and_both_values(call: Invocation, position: int) -> Offer:
    left, right = map(map_type, _maps_keyed_alike(call))
    return [(left.keyType, False), (left.valueType, True), (right.valueType, True)]


def _zipped_maps(call: Call) -> str:
    def over(keys: str) -> str:
        values = f"list_transform({keys}, lambda e{_place(call)}: invoke($3, e, $1[e], $2[e]))"
        return f"CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN map({keys}, {values}) END"

    return let("map_keys($1) || list_filter(map_keys($2), lambda e: NOT map_contains($1, e))", over, "keys")


@scalar(
    takes=lambda call: (*_maps_keyed_alike(call), _require_lambda(call, 2, 3)),
    returns=lambda call: t.MapType(map_type(call.args[0]).keyType, call.args[2].type, call.args[2].nullable),
    duckdb=_zipped_maps,
    nulls=lambda call: Nulls.IF_ANY if call.args[1].nullable else Nulls.IF_FIRST,
    lambdas=_key_and_both_values,
)
def map_zip_with(col1: ColumnOrName, col2: ColumnOrName, f: Callable[[Column, Column, Column], Column]) -> Column:
    """A map of what `f` gives for each key of either map and its two values, of which a missing one is NULL."""
    return call("map_zip_with", col1, col2, as_lambda(f))
