"""Aggregates that fit a line through pairs by least squares. A pair with a NULL is left out."""

from __future__ import annotations

from acorn_db.datatypes import classes as t
from acorn_db.functions.column import Column, ColumnOrName, call
from acorn_db.functions.registry import Definition, aggregate, apply_to_group, composite_aggregate
from acorn_db.functions.signature import NUMERIC, Invocation
from acorn_db.ir.expr import Case, Expr, IsNull, Literal

_XX, _XY, _YY, _MEAN_X, _MEAN_Y = (f"regr_{part}($D $1, $2)@" for part in ("sxx", "sxy", "syy", "avgx", "avgy"))
_SLOPE = f"({_XY} / nullif({_XX}, 0))"


def _of_pairs(sql: str) -> Definition:
    return aggregate(takes=(t.DOUBLE, t.DOUBLE), returns=t.DOUBLE, duckdb=sql)


def _mean_of(position: int) -> Definition:
    """Define the mean of one argument over the pairs in which the other is not NULL."""

    def bind(call: Invocation) -> Expr:
        value, other = call.args[position], call.args[1 - position]
        return apply_to_group("avg", call, Case((IsNull(other),), (Literal(None, value.type),), value))

    return composite_aggregate(bind, takes=(NUMERIC, NUMERIC))


@composite_aggregate(lambda call: apply_to_group("count", call, *call.args), takes=(NUMERIC, NUMERIC))
def regr_count(y: ColumnOrName, x: ColumnOrName) -> Column:
    """How many pairs there are."""
    return call("regr_count", y, x)


@_mean_of(1)
def regr_avgx(y: ColumnOrName, x: ColumnOrName) -> Column:
    """The mean of `x`."""
    return call("regr_avgx", y, x)


@_mean_of(0)
def regr_avgy(y: ColumnOrName, x: ColumnOrName) -> Column:
    """The mean of `y`."""
    return call("regr_avgy", y, x)


@_of_pairs(_XX)
def regr_sxx(y: ColumnOrName, x: ColumnOrName) -> Column:
    """The sum of the squared deviations of `x`."""
    return call("regr_sxx", y, x)


@_of_pairs(_YY)
def regr_syy(y: ColumnOrName, x: ColumnOrName) -> Column:
    """The sum of the squared deviations of `y`."""
    return call("regr_syy", y, x)


@_of_pairs(_XY)
def regr_sxy(y: ColumnOrName, x: ColumnOrName) -> Column:
    """The sum of the products of the deviations of `x` and `y`."""
    return call("regr_sxy", y, x)


@_of_pairs(_SLOPE)
def regr_slope(y: ColumnOrName, x: ColumnOrName) -> Column:
    """The slope of the line, or NULL if `x` never varies."""
    return call("regr_slope", y, x)


@_of_pairs(f"{_MEAN_Y} - {_SLOPE} * {_MEAN_X}")
def regr_intercept(y: ColumnOrName, x: ColumnOrName) -> Column:
    """The `y` of the line where `x` is zero."""
    return call("regr_intercept", y, x)


@_of_pairs(f"CASE WHEN {_XX} = 0 THEN NULL WHEN {_YY} = 0 THEN 1 ELSE {_XY} * {_XY} / ({_XX} * {_YY}) END")
def regr_r2(y: ColumnOrName, x: ColumnOrName) -> Column:
    """The share of the variance of `y` that the line explains."""
    return call("regr_r2", y, x)
