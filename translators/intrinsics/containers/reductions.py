"""Intrinsics for the functions that sum, rank or sort an iterable."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.containers import sql_lists
from acorn_db.translators.intrinsics.containers.sql_lists import (
    LONGEST,
    for_all,
    for_some,
    member_shape,
    members,
    with_elements,
)
from acorn_db.translators.intrinsics.numeric.numbers import INTS, NUMBERS, as_float
from acorn_db.translators.intrinsics.registry import Primitive, by_reference, constant, expect, function, mutator
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.folding import fold
from acorn_db.translators.symbolic.loops import EMPTY, as_column, folded, mapped
from acorn_db.translators.symbolic.merging import merged
from acorn_db.translators.symbolic.packing import paired, unpack, when_present
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import both, negation
from acorn_db.translators.symbolic.values import (
    NONE,
    Items,
    Known,
    Symbolic,
    Unordered,
    Value,
    boolean,
    is_none,
    scalar,
    set_order_refusal,
)

_ZERO, _ONE, _NO, _NO_ERROR = Known(0), Known(1), Known(False), Known(0.0)
_REST = Known(slice(1, None))

# From Python 3.12, `sum` keeps the rounding errors of floats, by Neumaier's method. DuckDB's fsum uses Kahan's.
_COMPENSATED = (float, int, bool) if sys.version_info >= (3, 14) else (float,) if sys.version_info >= (3, 12) else ()
_NEUMAIER = (
    "invoke(lambda _r: CASE WHEN _r.e <> 0 AND isfinite(_r.e) THEN _r.s + _r.e ELSE _r.s END, list_reduce($1, "
    "lambda _a, _x: struct_pack(s := _a.s + _x, e := _a.e + CASE WHEN abs(_a.s) >= abs(_x) "
    "THEN (_a.s - (_a.s + _x)) + _x ELSE (_x - (_a.s + _x)) + _a.s END), struct_pack(s := $2, e := 0e0)))"
)
_SPARK_NEUMAIER = (
    "aggregate($1, CAST(named_struct('s', $2, 'e', 0D) AS STRUCT<s: DOUBLE, e: DOUBLE>), "
    "(_a, _x) -> named_struct('s', _a.s + _x, 'e', _a.e + CASE WHEN abs(_a.s) >= abs(_x) "
    "THEN (_a.s - (_a.s + _x)) + _x ELSE (_x - (_a.s + _x)) + _a.s END), "
    f"_r -> CASE WHEN _r.e <> 0 AND {spark_sql.is_finite('_r.e')} THEN _r.s + _r.e ELSE _r.s END)"
)
SUM_OF_FLOATS = Primitive(
    "sum of floats",
    (t.ArrayType(t.DOUBLE), t.DOUBLE),
    float,
    _NEUMAIER if _COMPENSATED else "list_reduce($1, lambda _s, _x: _s + _x, $2)",
    sum,
    spark=_SPARK_NEUMAIER if _COMPENSATED else "aggregate($1, $2, (_s, _x) -> _s + _x)",
)


@function(any)
def any_true(path: Path, iterable: Value, /) -> Value:
    return boolean(for_some(path, iterable, path.truth))


@function(all)
def all_true(path: Path, iterable: Value, /) -> Value:
    return boolean(for_all(path, iterable, path.truth))


@function(functools.reduce)
@by_reference
def reduced(path: Path, combine: Value, iterable: Value, initial: Value | None = None, /) -> Value:
    with _calling_back(path, partial(path.operate, "iter", iterable)) as elements:
        if initial is None:
            path.raise_if(negation(path.truth(elements)), TypeError)
            initial, elements = (path.operate("getitem", elements, part) for part in (_ZERO, _REST))
        return folded(path, elements, partial(path.call, combine), initial)


@contextmanager
def _calling_back(path: Path, take: Callable[[], Value]) -> Iterator[Value]:
    """Take all the elements at once, and check after the block that their source has not changed.

    Python takes them one at a time, and calls the user's function in between.
    """
    before = path.heap
    with path.recording_reads() as sources:
        elements = take()
    held = {address: path.heap[address] for address in sources if address in before}
    yield elements
    if any(path.heap[address] is not content for address, content in held.items()):
        raise Untranslatable("the loop changes what it loops over")


# Sums


@function(sum)
@by_reference
def total(path: Path, iterable: Value, /, start: Value = _ZERO) -> Value:
    return path.each_case([path.snapshot(start), path.operate("members", iterable)], partial(_total, path))


def _total(path: Path, start: Value, elements: Value) -> Value:
    """`sum(elements, start)`. A set may only hold ints, as the sum of floats depends on their order."""
    if start.cls in (str, bytes):
        path.throw(TypeError)
    if isinstance(elements, Unordered):
        elements = as_column(path, elements.elements)
        if start.cls is not int or member_shape(elements).cls not in INTS:
            raise set_order_refusal()
    if isinstance(elements, Symbolic) and start.cls in (int, float):
        cls = member_shape(elements).cls
        if cls in INTS and start.cls is int:
            path.raise_if(sql_lists.has_none(elements), TypeError)
            return path.operate("add", start, _sum_of_ints(elements)) if start is not _ZERO else _sum_of_ints(elements)
        if cls is float and (start.cls is float or (isinstance(start, Known) and start.obj == 0)):
            path.raise_if(sql_lists.has_none(elements), TypeError)
            result = SUM_OF_FLOATS(path, elements, as_float(start))
            return result if start.cls is float else merged(path.truth(elements), result, start)
    if not _COMPENSATED or start.cls not in (int, float):
        return folded(path, elements, partial(path.operate, "add"), start)

    def step(state: Value, term: Value) -> Value:
        return path.each_case([*parts(state), term], partial(_compensated_step, path))

    def parts(state: Value) -> list[Value]:
        return [path.operate("getitem", state, at) for at in (_ZERO, _ONE)]

    state = folded(path, elements, step, Items(tuple, (start, _NO_ERROR)))
    return path.each_case(parts(state), partial(_with_error_added, path))


def _sum_of_ints(column: Symbolic) -> Value:
    if member_shape(column).cls is bool:
        sql = "len(list_filter($1, lambda _m: _m))"
        spark = "CAST(array_size(filter($1, _m -> _m)) AS BIGINT)"
        return scalar(paired("sum of bools", sql, [column.term], t.LONG, bounds=(0, LONGEST), spark=spark), int)
    sql = "CASE WHEN len($1) = 0 THEN 0 ELSE TRY_CAST(list_sum($1) AS BIGINT) END"
    spark = "aggregate($1, 0L, (_s, _x) -> try_add(_s, _x))"
    return scalar(paired("sum of ints", sql, [column.term], t.LONG, total=False, spark=spark), int)


def _compensated_step(path: Path, so_far: Value, error: Value, term: Value) -> Value:
    """Add `term` by Neumaier's method, as CPython's `sum` does. Returns the new sum and its rounding error."""
    add, subtract = partial(path.operate, "add"), partial(path.operate, "sub")
    if so_far.cls is not float or term.cls not in NUMBERS:
        return Items(tuple, (add(_with_error_added(path, so_far, error), term), _NO_ERROR))
    if term.cls is int:
        # An int too large for a machine word ends the compensation.
        path.require(both(path.holds("gt", term, Known(-(2**31))), path.holds("lt", term, Known(2**31))))
    result = add(so_far, term)
    if term.cls in _COMPENSATED:
        term = path.operate("float", term)
        is_larger = path.holds("ge", path.operate("abs", so_far), path.operate("abs", term))
        error = add(error, merged(is_larger, add(subtract(so_far, result), term), add(subtract(term, result), so_far)))
    return Items(tuple, (result, error))


def _with_error_added(path: Path, so_far: Value, error: Value) -> Value:
    """The final result of a compensated sum."""
    if so_far.cls is not float:
        return so_far
    matters = both(path.truth(error), path.holds("lt", path.operate("abs", error), Known(math.inf)))
    return merged(matters, path.operate("add", so_far, error), so_far)


@function("statistics.mean")
def mean_of_ints(path: Path, data: Value, /) -> Value:
    """`statistics.mean`, of ints only. Python averages floats as exact fractions, which SQL cannot do."""

    def mean(elements: Value) -> Value:
        if member_shape(as_column(path, elements)).cls is not int:
            raise Untranslatable("only the mean of ints translates")
        path.require(path.truth(elements))
        parts = total(path, elements), path.operate("len", elements)
        inexact = path.holds("mod", *parts)
        return path.branch(inexact, partial(path.operate, "truediv", *parts), partial(path.operate, "floordiv", *parts))

    return with_elements(path, data, mean)


@function("statistics.median")
def median(path: Path, data: Value, /) -> Value:
    ranked = in_order(path, data)
    path.require(path.truth(ranked))
    count = path.operate("len", ranked)
    half = path.operate("floordiv", count, Known(2))
    upper = path.operate("getitem", ranked, half)

    def between() -> Value:
        lower = path.operate("getitem", ranked, path.operate("sub", half, _ONE))
        return path.operate("truediv", path.operate("add", lower, upper), Known(2))

    return path.branch(path.holds("mod", count, Known(2)), lambda: upper, between)


# Order


def _to_rank(path: Path, iterable: Value, key: Value) -> Value:
    """The elements to sort or choose from. Those of a set must have no ties, because its order would break them."""

    def checked(found: Value) -> Value:
        if not isinstance(found, Unordered):
            return found
        if not is_none(key):
            raise set_order_refusal()
        if not found.distinct:
            sql_lists.require_exact(path, found.elements)
        sql_lists.require_order(path, as_column(path, found.elements))
        return found.elements

    return path.each_case([path.operate("members", iterable)], checked)


def _extreme(name: str, path: Path, /, *candidates: Value, key: Value = NONE, default: Value | None = None) -> Value:
    """`max` or `min`, by `name`. Python keeps the first of equal elements, and so keeps a NaN that comes first."""
    if not candidates or (len(candidates) > 1 and default is not None):
        path.throw(TypeError)

    def among(elements: Value) -> Value:
        find = _extreme_of_column if isinstance(elements, Symbolic) else _extreme_of_items
        return path.branch(
            path.truth(elements),
            partial(find, name, path, elements, key),
            lambda: path.throw(ValueError) if default is None else default,
        )

    iterable = Items(list, candidates) if candidates[1:] else candidates[0]
    with _calling_back(path, partial(_to_rank, path, iterable, key)) as elements:
        return path.each_case([elements], among)


def _extreme_of_items(name: str, path: Path, elements: Value, key: Value) -> Value:
    def rank_of(candidate: Value) -> Value:
        return candidate if is_none(key) else path.call(key, candidate)

    best, *others = members(elements).values
    best_rank = rank_of(best)
    for candidate in others:
        rank = rank_of(candidate)
        wins = path.holds("gt" if name == "max" else "lt", rank, best_rank)
        best, best_rank = merged(wins, candidate, best), merged(wins, rank, best_rank)
    return best


def _extreme_of_column(name: str, path: Path, elements: Value, key: Value) -> Value:
    column = as_column(path, elements)
    ranks = column if is_none(key) else as_column(path, mapped(path, column, partial(path.call, key)))
    shape = member_shape(ranks)
    path.raise_if(both(sql_lists.has_none(ranks), path.holds("gt", sql_lists.length(ranks), _ONE)), TypeError)
    position = f"list_position($1, list_{name}($1))"
    spark = f"array_position($1, array_{name}($1))"
    if shape.cls is float:
        numbers = f"list_{name}(list_filter($1, lambda _m: NOT isnan(_m)))"
        position = f"CASE WHEN isnan(list_extract($1, 1)) THEN 1 ELSE list_position($1, {numbers}) END"
        numbers = f"array_{name}(filter($1, _m -> NOT isnan(_m)))"
        spark = f"CASE WHEN isnan(get($1, 0)) THEN 1L ELSE array_position($1, {numbers}) END"
    else:
        sql_lists.require_order(path, sql_lists.without_none(ranks))
    if ranks is column and shape.cls in sql_lists.EXACT_SCALARS:
        sql, spark = f"list_{name}($1)", f"array_{name}($1)"
        extreme = paired(f"{name} of a list", sql, [column.term], shape.type, total=False, spark=spark)
        return unpack(extreme, shape, sql_lists.has_none(column))
    sql, spark = f"CAST({position} AS BIGINT) - 1", f"{spark} - 1"
    index = paired(f"finding a list's {name}", sql, [ranks.term], t.LONG, total=False, bounds=(0, LONGEST), spark=spark)
    return sql_lists.member(column, scalar(index, int))


function(max)(by_reference(partial(_extreme, "max")))
function(min)(by_reference(partial(_extreme, "min")))


def _sorted(path: Path, iterable: Value, key: Value, reverse: Value) -> Value:
    def sort(elements: Value, reverse: Value) -> Value:
        ranks = elements if is_none(key) else mapped(path, elements, partial(path.call, key))
        descending = path.truth(expect(path, reverse, *INTS))
        one_way = partial(_sorted_by, path, elements, ranks)
        return path.branch(descending, partial(one_way, True), partial(one_way, False))

    return path.each_case([_to_rank(path, iterable, key), reverse], sort)


def _sorted_by(path: Path, elements: Value, ranks: Value, descending: bool) -> Value:
    """`elements`, stably sorted by `ranks`."""
    if isinstance(elements, Items) and isinstance(ranks, Items):
        if len(elements.values) < 2:
            return elements
        if (order := fold(path, "order", partial(_order, descending), [ranks], {})) is not None:
            return Items(list, tuple(elements.values[at] for at in constant(order, "the order")))
    column, keys = as_column(path, elements), as_column(path, ranks)
    sql_lists.require_order(path, keys)
    direction, ascending = ("'DESC'", "false") if descending else ("'ASC'", "true")
    if ranks is elements and member_shape(column).cls in sql_lists.EXACT_SCALARS:
        sql, spark = f"list_sort($1, {direction})", f"sort_array($1, {ascending})"
        return sql_lists.without_none(sql_lists.rearranged("sorting a list", sql, column, spark=spark))
    # DuckDB's sort is not stable, so each key is paired with its position.
    position = "-_i" if descending else "_i"
    numbered = f"list_transform($2, lambda _k, _i: struct_pack(k := _k, i := {position}))"
    sql = f"list_select($1, list_transform(list_sort({numbered}, {direction}), lambda _p: abs(_p.i)))"
    numbered = f"transform($2, (_k, _i) -> named_struct('k', _k, 'i', {position}))"
    spark = when_present(1, f"transform(sort_array({numbered}, {ascending}), _p -> get($1, abs(_p.i)))")
    return sql_lists.rearranged("sorting a list by keys", sql, column, keys.term, spark=spark)


def _order(descending: bool, ranks: list[Any]) -> list[int]:
    return sorted(range(len(ranks)), key=ranks.__getitem__, reverse=descending)


@function(sorted)
def in_order(path: Path, iterable: Value, /, *, key: Value = NONE, reverse: Value = _NO) -> Value:
    return path.fresh(_sorted(path, iterable, key, reverse))


@mutator(list, "sort")
def sort_in_place(path: Path, place: Value, content: Value, /, *, key: Value = NONE, reverse: Value = _NO) -> Value:
    # Python empties the list while it sorts, and an exception leaves it half sorted.
    path.write(place, EMPTY)
    with path.raising_goes_to_python():
        path.write(place, path.each_case([key], lambda key: _sorted(path, content, key, reverse)))
    return NONE
