"""Intrinsics that reduce a NumPy array to one number."""

from __future__ import annotations

import sys
from functools import partial

from acorn_db.datatypes import classes as t
from acorn_db.sqlgen.duckdb import let
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.numeric.ndarrays import (
    ARRAY,
    SQRT,
    as_array,
    as_scalar,
    cast,
    dtype_of,
    element_wise,
    elements_of,
)
from acorn_db.translators.intrinsics.numeric.numbers import as_float
from acorn_db.translators.intrinsics.registry import Primitive, function, method, operator
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.loops import as_column, mapped
from acorn_db.translators.symbolic.path import DeadEnd, Path
from acorn_db.translators.symbolic.terms import negation, op
from acorn_db.translators.symbolic.values import Items, Known, Value, is_none, scalar

_FLOATS, _INTS = (t.ArrayType(t.DOUBLE),), (t.ArrayType(t.LONG),)
_NO_NONE = "list_count($1) = len($1)"


def _call(name: str, elements: list[float]) -> object:
    return getattr(sys.modules["numpy"], name)(elements).item()


def _pairwise_sum() -> str:
    """DuckDB SQL that adds up to 128 floats in NumPy's order.

    NumPy keeps eight running sums, adds those in pairs, and then adds what is left over.
    """
    lanes = [f"list_sum(list_slice($1, {lane}, len($1) // 8 * 8, 8))" for lane in range(1, 9)]
    while len(lanes) > 1:
        lanes = [f"({a} + {b})" for a, b in zip(lanes[::2], lanes[1::2], strict=True)]
    return (
        f"CASE WHEN {_NO_NONE} THEN CASE WHEN len($1) = 0 THEN 0e0 WHEN len($1) < 8 THEN list_sum($1) "
        f"WHEN len($1) <= 128 THEN list_sum([{lanes[0]}] || list_slice($1, len($1) // 8 * 8 + 1, len($1))) END END"
    )


def _pairwise_sum_on_spark() -> str:
    def added(where: str, start: str = "0D") -> str:
        return f"aggregate(filter($1, (_m, _i) -> {where}), {start}, (_s, _x) -> _s + _x)"

    in_lanes = "_i < array_size($1) div 8 * 8"
    lanes = [added(f"{in_lanes} AND _i % 8 = {lane}") for lane in range(8)]
    while len(lanes) > 1:
        lanes = [f"({a} + {b})" for a, b in zip(lanes[::2], lanes[1::2], strict=True)]
    return (
        "CASE WHEN array_size($1) < 8 THEN aggregate($1, 0D, (_s, _x) -> _s + _x) "
        f"WHEN array_size($1) <= 128 THEN {added(f'NOT {in_lanes}', lanes[0])} END"
    )


FLOAT_SUM = Primitive(
    "numpy.sum of up to 128 floats",
    _FLOATS,
    float,
    _pairwise_sum(),
    partial(_call, "sum"),
    spark=_pairwise_sum_on_spark(),
)
INT_SUM = Primitive(
    "numpy.sum of ints",
    _INTS,
    int,
    f"CASE WHEN {_NO_NONE} THEN TRY_CAST(coalesce(list_sum($1), 0) AS BIGINT) END",
    partial(_call, "sum"),
    spark="aggregate($1, 0L, (_s, _x) -> try_add(_s, _x))",
)


def _column(path: Path, values: Value, dtype: type | None = None) -> Value:
    """The elements of an array as one SQL list, cast to `dtype` if it is given."""
    if is_none(values):
        raise DeadEnd
    elements = elements_of(path, values)
    if isinstance(elements, Items) and not elements.values:
        raise Untranslatable("the array is always empty")
    if dtype and dtype_of(elements) is not dtype:
        elements = mapped(path, elements, partial(cast, path, dtype))
    return as_column(path, elements)


def _extreme(name: str, path: Path, values: Value, /) -> Value:
    """`max`, `min`, `argmax` or `argmin`, by `name`."""
    column = _column(path, values)
    cls, best = dtype_of(column), f"list_{name.removeprefix('arg')}($1)"
    path.raise_if(negation(path.truth(column)), ValueError)
    if cls is float and name.endswith("min"):
        best = f"CASE WHEN isnan(list_max($1)) THEN list_max($1) ELSE {best} END"  # In NumPy, NaN wins both ways.
    if name.startswith("arg"):
        best = f"CAST(list_position($1, {best}) AS BIGINT) - 1"
    elif cls is float:
        # Which of two zeros wins depends on the processor.
        no_negative_zero = "NOT list_contains(list_transform($1, lambda _x: 1 / _x), CAST('-inf' AS DOUBLE))"
        best = f"CASE WHEN {no_negative_zero} THEN {best} ELSE {let(best, lambda x: f'nullif({x}, 0)', '_best')} END"
    takes, returns = as_column(path, column).term.type, int if name.startswith("arg") else cls
    sql = f"CASE WHEN {_NO_NONE} THEN {best} END"
    extreme = Primitive(
        f"numpy.{name}", (takes,), returns, sql, partial(_call, name), spark=_extreme_on_spark(name, cls)
    )
    return as_scalar(extreme(path, column))


def _extreme_on_spark(name: str, cls: type) -> str:
    best = f"array_{name.removeprefix('arg')}($1)"
    if cls is float and name.endswith("min"):
        best = f"CASE WHEN isnan(array_max($1)) THEN array_max($1) ELSE {best} END"
    if name.startswith("arg"):
        best = f"array_position($1, {best}) - 1"
    elif cls is float:
        best = (
            f"CASE WHEN {best} <> 0 OR NOT exists($1, _m -> _m = 0 AND {spark_sql.is_negative('_m')}) THEN {best} END"
        )
    return f"CASE WHEN NOT {spark_sql.has_null('$1')} THEN {best} END"


for _name in ("max", "min", "argmax", "argmin"):
    function(f"numpy.{_name}")(method(ARRAY, _name)(partial(_extreme, _name)))
for _name in ("max", "min"):
    function(f"numpy.a{_name}")(partial(_extreme, _name))


@function("numpy.sum")
@method(ARRAY, "sum")
def total(path: Path, values: Value, /) -> Value:
    column = _column(path, values)
    if dtype_of(column) is float:
        return as_scalar(FLOAT_SUM(path, column))
    return as_scalar(INT_SUM(path, _column(path, as_array(column), int)))


@function("numpy.mean")
@method(ARRAY, "mean")
def mean(path: Path, values: Value, /) -> Value:
    column = _column(path, values, float)
    quotient = op("float.div", FLOAT_SUM.term(path, column), as_float(path.operate("len", column)))
    return as_scalar(scalar(quotient, float))


@function("numpy.var")
@method(ARRAY, "var")
def variance(path: Path, values: Value, /) -> Value:
    floats = as_array(_column(path, values, float))
    return mean(path, path.operate("pow", path.operate("sub", floats, mean(path, floats)), Known(2)))


@function("numpy.std")
@method(ARRAY, "std")
def standard_deviation(path: Path, values: Value, /) -> Value:
    return element_wise(path, partial(SQRT, path), variance(path, values))


def _quantifier(real: object, path: Path, values: Value, /) -> Value:
    return as_scalar(path.call(Known(real), _column(path, values)))


for _real in (any, all):
    function(f"numpy.{_real.__name__}")(method(ARRAY, _real.__name__)(partial(_quantifier, _real)))


@function("numpy.dot")
@method(ARRAY, "dot")
@operator("matmul", ARRAY, ARRAY)
def dot_product_of_ints(path: Path, a: Value, b: Value, /) -> Value:
    columns = [_column(path, each) for each in (a, b)]
    if any(dtype_of(column) is not int for column in columns):
        raise Untranslatable("BLAS adds floats in an order, and with a rounding, that depend on the processor")
    return total(path, path.operate("mul", *map(as_array, columns)))
