"""Aggregates that describe a distribution."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Callable, Sequence

from acorn_db.datatypes import classes as t
from acorn_db.errors import IllegalArgumentException, unsupported
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.column_names import distinct_label
from acorn_db.functions.common.arguments import known
from acorn_db.functions.common.nested_types import packed, without_nulls
from acorn_db.functions.registry import (
    Definition,
    EmptyResult,
    InPython,
    aggregate,
    apply,
    apply_to_group,
    composite_aggregate,
    same_python,
    scalar,
)
from acorn_db.functions.signature import ANY, ARRAY, INTEGRAL, Invocation, Optional, fitted
from acorn_db.ir.expr import AggregateCall, Call, Cast, EvalMode, Expr, Literal, Nulls
from acorn_db.sqlgen.duckdb import let


def _spread(name: str, *aliases: str) -> Definition:
    """Define a variance or a standard deviation, which DuckDB has under the same name."""
    return aggregate(
        takes=(t.DOUBLE,), returns=t.DOUBLE, duckdb=f"{name}($D $1)@", aliases=aliases, empty_result=EmptyResult.NULL
    )


@_spread("stddev_samp", "stddev", "std")
def stddev_samp(col: ColumnOrName) -> Column:
    """The standard deviation of a sample."""
    return call("stddev_samp", col)


def stddev(col: ColumnOrName) -> Column:
    """The same as `stddev_samp`."""
    return call("stddev", col)


def std(col: ColumnOrName) -> Column:
    """The same as `stddev_samp`."""
    return call("std", col)


@_spread("stddev_pop")
def stddev_pop(col: ColumnOrName) -> Column:
    """The standard deviation of a whole population."""
    return call("stddev_pop", col)


@_spread("var_samp", "variance")
def var_samp(col: ColumnOrName) -> Column:
    """The variance of a sample."""
    return call("var_samp", col)


def variance(col: ColumnOrName) -> Column:
    """The same as `var_samp`."""
    return call("variance", col)


@_spread("var_pop")
def var_pop(col: ColumnOrName) -> Column:
    """The variance of a whole population."""
    return call("var_pop", col)


def _shape(of_moments: Callable[[str, str, str, str], str]) -> Definition:
    """Define skewness or kurtosis, given its SQL over the count and the second to fourth central moments.

    DuckDB's own functions sum raw powers, which cancel where the mean is large. This centres the values first.
    """

    def moment(power: int) -> str:
        return f"list_sum(list_transform(centred, lambda x: {' * '.join('x' * power)}))"

    # Taking away one of the values first leaves exact zeros if all are equal.
    shifted = let(without_nulls("list($D $1)@"), lambda xs: f"list_transform({xs}, lambda x: x - {xs}[1])", "xs")
    summed = let(shifted, lambda xs: packed([xs, f"list_sum({xs})", f"len({xs})"]), "xs")
    # Scale does not change a shape, so the deviations are taken n times, which needs no division.
    centred = let(summed, lambda it: f"list_transform({it}.f0, lambda x: x * {it}.f2 - {it}.f1)", "summed")
    value = of_moments("len(centred)", f"nullif({moment(2)}, 0)", moment(3), moment(4))
    return aggregate(takes=(t.DOUBLE,), returns=t.DOUBLE, duckdb=let(centred, lambda _: value, "centred"))


@_shape(lambda n, m2, m3, _: f"sqrt({n}) * {m3} / ({m2} * sqrt({m2}))")
def skewness(col: ColumnOrName) -> Column:
    """How far a whole population leans to one side, or NULL if its values are all equal."""
    return call("skewness", col)


@_shape(lambda n, m2, _, m4: f"{n} * {m4} / ({m2} * {m2}) - 3")
def kurtosis(col: ColumnOrName) -> Column:
    """How much heavier the tails of a whole population are than those of a normal distribution."""
    return call("kurtosis", col)


@aggregate(takes=(t.DOUBLE, t.DOUBLE), returns=t.DOUBLE, duckdb="covar_samp($D $1, $2)@")
def covar_samp(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """The covariance of a sample of pairs."""
    return call("covar_samp", col1, col2)


@aggregate(takes=(t.DOUBLE, t.DOUBLE), returns=t.DOUBLE, duckdb="covar_pop($D $1, $2)@")
def covar_pop(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """The covariance of a whole population of pairs."""
    return call("covar_pop", col1, col2)


@aggregate(
    takes=(t.DOUBLE, t.DOUBLE),
    returns=t.DOUBLE,
    duckdb="regr_sxy($D $1, $2)@ / nullif(sqrt(regr_sxx($D $1, $2)@ * regr_syy($D $1, $2)@), 0)",
    empty_result=EmptyResult.NULL,
)
def corr(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """Pearson's correlation coefficient."""
    return call("corr", col1, col2)


def fractions(call: Invocation, position: int) -> list[float]:
    """The percentiles that an argument asks for: one constant, or an array of them."""
    arg = call.args[position]
    found = []
    for item in arg.args if isinstance(arg, Call) and arg.name == "array" else (arg,):
        constant = item.child if isinstance(item, Cast) else item
        if not isinstance(constant, Literal):
            raise unsupported(f"an expression as the percentage of {call.name}()", "Pass literals.")
        if not isinstance(constant.type, t.NumericType) or constant.value is None or not 0 <= constant.value <= 1:
            call.mismatch("a percentage must be a number from 0 to 1", "VALUE_OUT_OF_RANGE")
        found.append(float(constant.value))
    return found


def asked_fractions(call: Invocation, position: int) -> Expr:
    """The result of `fractions` as an expression: a double, or an array of them."""
    shares = [Literal(share, t.DOUBLE) for share in fractions(call, position)]
    return apply("array", call.eval_mode, *shares) if isinstance(call.args[position].type, t.ArrayType) else shares[0]


def percentile_type(call: Invocation) -> t.DataType:
    """A double, or an array of doubles if the second argument asks for several percentiles."""
    return t.ArrayType(t.DOUBLE, containsNull=False) if isinstance(call.args[1].type, t.ArrayType) else t.DOUBLE


def for_each_fraction(values: str, pick: str, result: t.DataType) -> str:
    """The template that computes `pick` for each `share` in the second argument. `pick` reads `values` as `ranked`."""
    each = let("$2", lambda _: pick, "share") if result == t.DOUBLE else f"list_transform($2, lambda share: {pick})"
    return let(values, lambda ranked: f"CASE WHEN len({ranked}) > 0 THEN {each} END", "ranked")


# DuckDB's own quantiles interpolate by another formula, which differs in the last digit.
_RANK = "((len(ranked) - 1) * share)"
_BELOW, _ABOVE = (f"ranked[CAST({step}({_RANK}) AS BIGINT) + 1]" for step in ("floor", "ceil"))
INTERPOLATED = (
    f"CASE WHEN {_BELOW} = {_ABOVE} THEN {_BELOW}"
    f" ELSE (ceil({_RANK}) - {_RANK}) * {_BELOW} + ({_RANK} - floor({_RANK})) * {_ABOVE} END"
)


def _weighted_percentile(pairs: list[tuple[float, int]], shares: float | list[float]) -> float | list[float] | None:
    """The percentiles of sorted pairs of a value and its frequency. Either may be None."""
    counted = [(value, frequency) for value, frequency in pairs if value is not None and frequency]
    if any(frequency < 0 for _, frequency in counted):
        raise IllegalArgumentException("A frequency cannot be negative.", "NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION")
    if not counted:
        return None
    ends = list(itertools.accumulate(frequency for _, frequency in counted))

    def at(share: float) -> float:
        rank = (ends[-1] - 1) * share
        low, high = math.floor(rank), math.ceil(rank)
        below, above = (counted[bisect.bisect_right(ends, whole)][0] for whole in (low, high))
        return below if below == above else (high - rank) * below + (rank - low) * above

    return list(map(at, shares)) if isinstance(shares, list) else at(shares)


scalar(
    takes=(ARRAY, ANY),
    returns=percentile_type,
    duckdb=lambda _: InPython(_weighted_percentile),
    spark=same_python,
    nulls=Nulls.MAYBE,
    fails=True,
).register("weighted percentile")


def _bind_percentile(call: Invocation) -> Expr:
    value, _, frequency = fitted(call, (t.DOUBLE, ANY, Optional(INTEGRAL, Literal(1, t.INT))))
    shares, eval_mode = asked_fractions(call, 1), call.eval_mode
    if known(frequency) == 1:
        return AggregateCall(
            "percentile",
            (value, shares),
            percentile_type(call),
            True,
            call.distinct,
            eval_mode=EvalMode(eval_mode.ansi),
        )
    pairs = apply_to_group("collect_list", call, apply("struct", eval_mode, value, frequency))
    return apply("weighted percentile", eval_mode, apply("sort_array", eval_mode, pairs), shares)


@Definition(
    _bind_percentile,
    measure_form=lambda measure: for_each_fraction(
        f"list_sort({without_nulls('list($D $1)@')})", INTERPOLATED, measure.type
    ),
    label=lambda call: f"percentile({distinct_label(call.distinct)}{', '.join((*call.labels, '1')[:3])})",
    of_group=True,
    empty_result=EmptyResult.NULL,
)
def percentile(col: ColumnOrName, percentage: Column | float | Sequence[float], frequency: Column | int = 1) -> Column:
    """The exact percentile, between the two nearest values; an array of them if `percentage` is a list."""
    return call("percentile", col, as_value(percentage), as_value(frequency))


def _bind_median(call: Invocation) -> Expr:
    return apply("percentile", call.eval_mode, *call.args, Literal(0.5, t.DOUBLE)).replace(distinct=call.distinct)


@composite_aggregate(_bind_median, takes=(t.DOUBLE,))
def median(col: ColumnOrName) -> Column:
    """The middle value, or the mean of the middle two."""
    return call("median", col)
