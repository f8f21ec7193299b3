"""Aggregates that count, add up, pick or collect the values of a group."""

from __future__ import annotations

import builtins
from dataclasses import replace
from decimal import Decimal

from acorn_db.datatypes import classes as t
from acorn_db.errors import ArithmeticException
from acorn_db.functions.column import Column, ColumnOrName, as_column, as_value, call
from acorn_db.functions.column_names import distinct_label
from acorn_db.functions.common.aggregate_order import order_keys, order_value, sort_key
from acorn_db.functions.common.nested_types import (
    all_present,
    element_type,
    first_type,
    holds_map,
    order_key,
    require_order,
    without_nulls,
)
from acorn_db.functions.registry import (
    AnyMode,
    Definition,
    EmptyResult,
    MeasureForm,
    aggregate,
    apply_to_group,
    composite_aggregate,
)
from acorn_db.functions.signature import ANY, ARRAY, Invocation, Kind, Many, Optional, fitted
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import FALSE, TRUE, AggregateCall, Call, EvalMode, Expr, Nulls, Trait
from acorn_db.sqlgen import spark as spark_text
from acorn_db.sqlgen.duckdb import fail, let, type_name

SUMMABLE = Kind("NUMERIC or ANSI INTERVAL", (t.NumericType, t.AnsiIntervalType), t.DOUBLE)
_BITS = Kind("INTEGRAL", (t.IntegralType,), t.INT)
_WIDEST = 38
_SAFE_TO_ADD = 27
"""Digits of which a hundred billion values fit in the widest decimal."""
_EXACT_IN_A_DOUBLE = 15


def _count_form(measure: AggregateCall) -> str:
    if len(measure.args) == 1:
        return "count($D $1)@" if measure.distinct or measure.args[0].nullable else "count(*)@"
    return f"count($D CASE WHEN {all_present(measure)} THEN row($*) END)@"


@aggregate(
    takes=(ANY, Many(ANY)),
    returns=t.LONG,
    duckdb=_count_form,
    nullable=False,
    merged_by="sum",
    order_insensitive=True,
    empty_result=EmptyResult.ZERO,
)
def count(col: ColumnOrName) -> Column:
    """How many values are not NULL; with `"*"`, how many rows there are."""
    return call("count", col)


def count_distinct(col: ColumnOrName, *cols: ColumnOrName) -> Column:
    """How many different combinations of values there are, leaving out those with a NULL."""
    return call("count", col, *cols, distinct=True)


def countDistinct(col: ColumnOrName, *cols: ColumnOrName) -> Column:
    """The same as `count_distinct`."""
    return count_distinct(col, *cols)


@aggregate(
    takes=(t.BOOLEAN,),
    returns=t.LONG,
    duckdb="count($D nullif($1, false))@",
    nullable=False,
    merged_by="sum",
    empty_result=EmptyResult.ZERO,
)
def count_if(col: ColumnOrName) -> Column:
    """How many values are true."""
    return call("count_if", col)


def _overflow(measure: AggregateCall | Call) -> str:
    """SQL for a result that does not fit its type: an error, or NULL for a decimal with ANSI mode off."""
    message = f"The {measure.name} does not fit in {t.sql_name(measure.type)}."
    if not isinstance(measure.type, t.DecimalType):
        return fail("ARITHMETIC_OVERFLOW", message)
    return fail("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", message) if measure.eval_mode.ansi else "NULL"


def _sum_type(call: Invocation) -> t.DataType:
    match first_type(call):
        case t.IntegralType():
            return t.LONG
        case t.DecimalType(precision, scale):
            return t.DecimalType(builtins.min(precision + 10, _WIDEST), scale)
        case t.AnsiIntervalType() as interval:
            return interval
    return t.DOUBLE


def _is_wide_decimal(call: Invocation) -> bool:
    """Whether the argument is a decimal so wide that its sum can overflow."""
    return isinstance(operand := first_type(call), t.DecimalType) and operand.precision + 10 > _WIDEST


def _sum_fails(call: Invocation) -> bool:
    """Whether the sum can raise. Narrower types than these would need billions of rows to overflow."""
    if first_type(call) == t.LONG:
        return call.eval_mode.ansi
    return _is_wide_decimal(call) or isinstance(first_type(call), t.AnsiIntervalType)


def _total(measure: AggregateCall) -> str:
    """The template of DuckDB's own sum.

    DuckDB turns `sum(x + 1)` into `sum(x) + count(x)`, which hides an overflow. A plus sign in front stops that.
    """
    (value,) = measure.args
    may_overflow = isinstance(value.type, t.IntegralType | t.AnsiIntervalType) and value.traits & Trait.FALLIBLE
    return "sum($D +($1))@" if may_overflow else "sum($D $1)@"


def _sum_form(measure: AggregateCall) -> str:
    total, result = _total(measure), type_name(measure.type)
    if isinstance(measure.type, t.AnsiIntervalType) or (measure.args[0].type == t.LONG and measure.eval_mode.ansi):
        return f"CASE WHEN {total} IS NOT NULL THEN coalesce(TRY_CAST({total} AS {result}), {_overflow(measure)}) END"
    if measure.args[0].type == t.LONG:
        total = f"(({total} + {2**63}) & {2**64 - 1}) - {2**63}"
    return f"CAST({total} AS {result})"


def _null_on_overflow(definition: Definition, lenient: str) -> Definition:
    """Make an aggregate of wide decimals bind to `lenient`, its `try_` form, when ANSI mode is off."""

    def bind(call: Invocation) -> Expr:
        if not call.eval_mode.ansi and len(call.args) == 1 and _is_wide_decimal(call):
            return apply_to_group(lenient, call, *call.args)
        return definition.bind(call)

    return replace(definition, bind=bind)


@_null_on_overflow(
    aggregate(
        takes=(SUMMABLE,),
        returns=_sum_type,
        duckdb=_sum_form,
        fails=_sum_fails,
        merged_by="sum",
        order_insensitive=True,
        empty_result=EmptyResult.NULL,
    ),
    "try_sum",
)
def sum(col: ColumnOrName) -> Column:
    """The sum of the values, or NULL if there are none."""
    return call("sum", col)


def sum_distinct(col: ColumnOrName) -> Column:
    """The sum of the different values."""
    return call("sum", col, distinct=True)


def sumDistinct(col: ColumnOrName) -> Column:
    """The same as `sum_distinct`."""
    return sum_distinct(col)


def _try_sum_form(measure: AggregateCall) -> str:
    if isinstance(measure.type, t.DecimalType):
        # DuckDB's sum raises on overflow. So it gets only values too small for that, and the rare others are gathered.
        result, bound = type_name(measure.type), Decimal(f"1e{_SAFE_TO_ADD - measure.type.scale}")
        is_small = f"abs($1) < CAST('{bound:f}' AS {result})"
        small = f"sum($D CASE WHEN {is_small} THEN $1 END)@"
        large = f"string_agg($D CASE WHEN NOT ({is_small}) THEN CAST($1 AS VARCHAR) END, ' ')@"
        terms = f"list_append(CAST(string_split({large}, ' ') AS {result}[]), {small})"
        return let(terms, lambda values: f"try(list_sum({values}))")
    return f"TRY_CAST({_total(measure)} AS {type_name(measure.type)})"


def _bind_try_sum(call: Invocation) -> Expr:
    call = replace(call, args=fitted(call, (SUMMABLE,)))
    if not _sum_fails(replace(call, eval_mode=EvalMode(ansi=True))):
        return apply_to_group("sum", call, *call.args)
    return AggregateCall("try_sum", call.args, _sum_type(call), True, call.distinct)


@Definition(_bind_try_sum, measure_form=_try_sum_form, of_group=True)
def try_sum(col: ColumnOrName) -> Column:
    """As `sum`, with NULL for one that overflows."""
    return call("try_sum", col)


def _avg_type(call: Invocation) -> t.DataType:
    match first_type(call):
        case t.DecimalType(precision, scale):
            return t.DecimalType(builtins.min(precision + 4, _WIDEST), builtins.min(scale + 4, _WIDEST))
        case t.AnsiIntervalType() as interval:
            return type(interval)()
    return t.DOUBLE


def _rounded_quotient(dividend: str, divisor: str, shift: int = 0) -> str:
    """SQL for `dividend * 10**shift / divisor` on integers, rounded half up. No product is wider than the result."""
    whole, rest = f"abs({dividend}) // {divisor}", f"abs({dividend}) % {divisor}"
    return f"sign({dividend}) * ({whole} * {10**shift} + ({rest} * {2 * 10**shift} + {divisor}) // (2 * {divisor}))"


def _avg_form(measure: AggregateCall) -> str:
    return _quotient_form(measure, _total(measure), "count($D $1)@")


def _quotient_form(measure: AggregateCall | Call, total: str, rows: str) -> str:
    """The template of an average, given the SQL of its sum and its count."""
    result = type_name(measure.type)
    unscaled = f"CAST(replace(CAST({total} AS VARCHAR), '.', '') AS HUGEINT)"
    match measure.args[0].type, measure.type:
        case t.DecimalType(scale=scale), t.DecimalType(precision) if precision <= _EXACT_IN_A_DOUBLE:
            # Spark averages short decimals as doubles, and rounds the digits that it would print. Ties show it.
            return f"CAST(CAST(CAST({unscaled} AS DOUBLE) / {rows} / {10**scale} AS VARCHAR) AS {result})"
        case t.DecimalType(scale=scale), t.DecimalType(scale=finer):
            unit = f"CAST('.{1:0{finer}}' AS DECIMAL({_WIDEST},{finer}))"
            digits = f"CAST({_rounded_quotient('it', rows, finer - scale)} AS DECIMAL({_WIDEST},0))"
            too_wide = f"abs(it) // {rows} >= {10 ** (_WIDEST - finer + scale)}"
            mean = f"CASE WHEN {too_wide} THEN {_overflow(measure)} ELSE CAST({digits} * {unit} AS {result}) END"
            return let(unscaled, lambda _: mean)
        case t.AnsiIntervalType(), _:
            return f"CAST({_rounded_quotient(total, rows)} AS {result})"
    return f"(CAST({total} AS DOUBLE) / {rows})"


@_null_on_overflow(
    aggregate(
        takes=(SUMMABLE,),
        returns=_avg_type,
        duckdb=_avg_form,
        fails=_is_wide_decimal,
        aliases=("mean",),
        order_insensitive=True,
        empty_result=EmptyResult.NULL,
    ),
    "try_avg",
)
def avg(col: ColumnOrName) -> Column:
    """The mean of the values."""
    return call("avg", col)


def average_of(total: Expr, rows: Expr, average: AggregateCall) -> Expr:
    """Build the value of `average` from the sum and the count of its values."""
    return Call("avg of totals", (total, rows), average.type, Nulls.STRICT, average.own_traits, average.eval_mode)


def _avg_on_spark(call: Call) -> str:
    """The Spark form of `average_of`."""
    result = spark_text.type_name(call.type)
    match call.args[0].type, call.type:
        case t.DecimalType(scale=scale), t.DecimalType(precision, finer):
            unscaled = f"translate(format_number($1, {scale}), ',.', '')"
            if precision <= _EXACT_IN_A_DOUBLE:
                return AnyMode(f"CAST(CAST({unscaled} AS DOUBLE) / $2 / 1e{scale} AS {result})")
            # Spark's own division would round twice, and keeps only 32 whole digits. So six more are found apart.
            step, shift = "(CAST($2 AS DECIMAL(19,0)) * 1000000)", 10 ** (finer - scale)
            high = f"CAST((total - total % {step}) / {step} AS DECIMAL(32,0))"
            low = f"(total % {step} * {2 * shift} + CAST(sign(total) AS INT) * $2) div (2 * $2)"
            mean = f"CAST(concat(try_add(try_multiply({high}, {10**6 * shift}), {low}), 'e-{finer}') AS {result})"
            if call.eval_mode.ansi:
                message = f"The average does not fit in {result}."
                error = spark_text.fail(ArithmeticException, "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", message)
                mean = f"coalesce({mean}, {error})"
            digits = f"CAST({unscaled} AS DECIMAL({_WIDEST},0))"
            return AnyMode(f"CASE WHEN $1 IS NOT NULL AND $2 > 0 THEN {spark_text.let(digits, 'total', mean)} END")
    return AnyMode(f"try_divide(CAST($1 AS {result}), $2)")


Definition(
    lambda call: call.args[0], scalar_form=lambda call: _quotient_form(call, "$1", "$2"), spark_form=_avg_on_spark
).register("avg of totals")


def mean(col: ColumnOrName) -> Column:
    """The same as `avg`."""
    return avg(col)


def _bind_try_avg(call: Invocation) -> Expr:
    if not _is_wide_decimal(call) and not isinstance(first_type(call), t.AnsiIntervalType):
        return apply_to_group("avg", call, *call.args)
    totals = tuple(apply_to_group(name, call, *call.args) for name in ("try_sum", "count"))
    return Call("avg of totals", totals, _avg_type(call), Nulls.STRICT_OR_MORE, 0, EvalMode(ansi=False))


@composite_aggregate(_bind_try_avg, takes=(SUMMABLE,))
def try_avg(col: ColumnOrName) -> Column:
    """As `avg`, with NULL for one that overflows."""
    return call("try_avg", col)


@aggregate(
    takes=(t.DOUBLE,),
    returns=t.DOUBLE,
    duckdb="product($D $1)@",
    spark="aggregate(collect_list($D $1)@, CAST(NULL AS DOUBLE), (so_far, e) -> coalesce(so_far, 1D) * e)",
)
def product(col: ColumnOrName) -> Column:
    """The product of the values, as a double."""
    return call("product", col)


def _bitwise(name: str) -> Definition:
    return aggregate(takes=(_BITS,), returns=first_type, duckdb=f"{name}($D $1)@")


@_bitwise("bit_and")
def bit_and(col: ColumnOrName) -> Column:
    """The bits that are set in every value."""
    return call("bit_and", col)


@_bitwise("bit_or")
def bit_or(col: ColumnOrName) -> Column:
    """The bits that are set in any value."""
    return call("bit_or", col)


@_bitwise("bit_xor")
def bit_xor(col: ColumnOrName) -> Column:
    """The bits that are set in an odd number of values."""
    return call("bit_xor", col)


def _orderable(call: Invocation) -> tuple[Expr, ...]:
    args = fitted(call, (ANY,))
    require_order(call, args[0].type)
    return args


def _extreme(name: str) -> Definition:
    """Define `min` or `max`."""

    def form(measure: AggregateCall) -> str:
        key = order_key("$1", measure.type)
        return f"{name}($D $1)@" if key == "$1" else f"arg_{name}($D $1, {key})@"

    return aggregate(
        takes=_orderable,
        returns=first_type,
        duckdb=form,
        merged_by=name,
        duplicate_insensitive=True,
        order_insensitive=True,
        empty_result=EmptyResult.NULL,
    )


@_extreme("min")
def min(col: ColumnOrName) -> Column:
    """The least value."""
    return call("min", col)


@_extreme("max")
def max(col: ColumnOrName) -> Column:
    """The greatest value. NaN is above every number."""
    return call("max", col)


def _extreme_by(name: str) -> Definition:
    """Define `min_by` or `max_by`."""

    def takes(call: Invocation) -> tuple[Expr, ...]:
        args = fitted(call, (ANY, ANY, Optional(t.INT)))
        require_order(call, args[1].type)
        if len(args) == 3 and not 1 <= (replace(call, args=args).constant(2) or 0) <= 100_000:
            call.mismatch("`k` must be between 1 and 100000", "VALUE_OUT_OF_RANGE")
        return args

    def returns(call: Invocation) -> t.DataType:
        return first_type(call) if len(call.args) == 2 else t.ArrayType(first_type(call))

    def form(measure: AggregateCall) -> str:
        key, extreme = order_key("$2", measure.args[1].type), name
        if measure.order:
            # Of rows that tie, Spark keeps the last.
            ties = [(sql, not ascending, not nulls_first) for sql, ascending, nulls_first in order_keys(measure)]
            key, extreme = f"CASE WHEN $2 IS NOT NULL THEN {sort_key([(key, name == 'min', False), *ties])} END", "min"
        if len(measure.args) == 2:
            return f"arg_{extreme}_null($D $1, {key})@"
        # Each value is wrapped in a list, because DuckDB would skip the rows whose value is NULL.
        return f"list_transform(arg_{extreme}($D [$1], {key}, $3)@, lambda box: box[1])"

    return aggregate(
        takes=takes,
        returns=returns,
        duckdb=form,
        traits=Trait.ORDER_DEPENDENT,
        empty_result=EmptyResult.NULL,
        picks_by_comparison=True,
    )


@_extreme_by("min")
def min_by(col: ColumnOrName, ord: ColumnOrName, k: int | None = None) -> Column:
    """The value of `col` in a row where `ord` is least; with `k`, an array from the `k` such rows."""
    return call("min_by", col, ord, *([] if k is None else [as_value(k)]))


@_extreme_by("max")
def max_by(col: ColumnOrName, ord: ColumnOrName, k: int | None = None) -> Column:
    """The value of `col` in a row where `ord` is greatest; with `k`, an array from the `k` such rows."""
    return call("max_by", col, ord, *([] if k is None else [as_value(k)]))


def _value_and_skip_flag(call: Invocation) -> tuple[Expr, ...]:
    """The arguments of `first` or `last`: the value, and a literal that says whether to skip NULLs."""
    value, _ = fitted(call, (ANY, Optional(t.BOOLEAN, FALSE)))
    if len(call.args) == 2 and call.args[1].type != t.BOOLEAN:
        call.mismatch("whether to ignore NULL must be true or false")
    skips = call.ignore_nulls or (len(call.args) == 2 and call.constant(1))
    return value, TRUE if skips and value.nullable else FALSE


def _pick(end: str, *aliases: str) -> Definition:
    """Define `first` or `last`."""

    def form(measure: AggregateCall) -> str:
        if measure.order:
            keeping_nulls = "_null" if measure.args[1] is FALSE else ""
            return f"arg_{'min' if end == 'first' else 'max'}{keeping_nulls}($1, {order_value(measure)})@"
        if measure.args[1] is FALSE:
            return f"{end}($1)@"
        if measure.where is None:
            return f"{end}($1) FILTER (WHERE $1 IS NOT NULL)"
        return f"list_{end}({without_nulls('list($1)@')})"

    def over_window(measure: AggregateCall) -> str:
        return f"{end}_value($1 IGNORE NULLS)@" if measure.args[1] is TRUE else f"{end}_value($1)@"

    return aggregate(
        takes=_value_and_skip_flag,
        returns=first_type,
        duckdb=form,
        windowed=over_window,
        traits=Trait.POSITIONAL,
        label=lambda call: f"{call.name}({call.labels[0]})",
        aliases=aliases,
        accepts_ignore_nulls=True,
        empty_result=EmptyResult.NULL,
    )


def _flag(value: bool | Column | None) -> list[s.Syntax]:
    """The optional `ignoreNulls` argument, as a list of at most one."""
    return [] if value is None else [as_value(value) if isinstance(value, bool) else as_column(value)]


@_pick("first", "first_value", "any_value")
def first(col: ColumnOrName, ignorenulls: bool = False) -> Column:
    """The value in the first row, or the first that is not NULL."""
    return call("first", col, as_value(ignorenulls))


def first_value(col: ColumnOrName, ignoreNulls: bool | Column | None = None) -> Column:
    """The same as `first`."""
    return call("first_value", col, *_flag(ignoreNulls))


def any_value(col: ColumnOrName, ignoreNulls: bool | Column | None = None) -> Column:
    """The value in some row of the group."""
    return call("any_value", col, *_flag(ignoreNulls))


@_pick("last", "last_value")
def last(col: ColumnOrName, ignorenulls: bool = False) -> Column:
    """The value in the last row, or the last that is not NULL."""
    return call("last", col, as_value(ignorenulls))


def last_value(col: ColumnOrName, ignoreNulls: bool | Column | None = None) -> Column:
    """The same as `last`."""
    return call("last_value", col, *_flag(ignoreNulls))


# For a group in which at most one value is not NULL, so that the order of its rows cannot matter.
aggregate(takes=(ANY,), returns=first_type, duckdb="any_value($1)@", spark="any_value($1, true)@").register(
    "only value"
)


def _array_of_values(call: Invocation) -> t.DataType:
    return t.ArrayType(first_type(call), containsNull=False)


def _collected(values: str) -> MeasureForm:
    """Make the form that drops NULLs from the list `values`, and gives an empty array for no rows."""

    def form(measure: AggregateCall) -> str:
        present = without_nulls(values) if measure.args[0].nullable else values
        return f"coalesce({present}, CAST([] AS {type_name(measure.type)}))"

    return form


@aggregate(
    takes=(ANY,),
    returns=_array_of_values,
    duckdb=_collected("list($D $1)@"),
    nullable=False,
    traits=Trait.POSITIONAL,
    label=lambda call: f"collect_list({distinct_label(call.distinct)}{call.labels[0]})",
    aliases=("array_agg",),
    accepts_ignore_nulls=True,
)
def collect_list(col: ColumnOrName) -> Column:
    """An array of the values that are not NULL."""
    return call("collect_list", col)


def array_agg(col: ColumnOrName) -> Column:
    """The same as `collect_list`."""
    return call("array_agg", col)


def _hashable(call: Invocation) -> tuple[Expr, ...]:
    args = fitted(call, (ANY,))
    if holds_map(args[0].type):
        call.mismatch("a set cannot hold maps", "UNSUPPORTED_INPUT_TYPE")
    return args


# Spark promises no order. Sorting makes ours the same in every run.
@aggregate(
    takes=_hashable,
    returns=_array_of_values,
    duckdb=_collected("list_sort(list(DISTINCT $1)@)"),
    nullable=False,
    accepts_ignore_nulls=True,
    duplicate_insensitive=True,
)
def collect_set(col: ColumnOrName) -> Column:
    """An array of the different values that are not NULL."""
    return call("collect_set", col)


@aggregate(
    takes=lambda call: _hashable(replace(call, args=fitted(call, (ARRAY,)))),
    returns=lambda call: t.ArrayType(element_type(call), containsNull=False),
    duckdb=_collected("list_sort(list_distinct(flatten(list(DISTINCT $1)@)))"),
    nullable=False,
    accepts_ignore_nulls=True,
)
def collect_union(col: ColumnOrName) -> Column:
    """An array of the different elements, other than NULL, of all the arrays."""
    return call("collect_union", col)


@aggregate(
    takes=(t.BOOLEAN,),
    returns=t.BOOLEAN,
    duckdb="bool_and($D $1)@",
    aliases=("every",),
    merged_by="bool_and",
    duplicate_insensitive=True,
    empty_result=EmptyResult.NULL,
)
def bool_and(col: ColumnOrName) -> Column:
    """Whether all values are true."""
    return call("bool_and", col)


def every(col: ColumnOrName) -> Column:
    """The same as `bool_and`."""
    return call("every", col)


@aggregate(
    takes=(t.BOOLEAN,),
    returns=t.BOOLEAN,
    duckdb="bool_or($D $1)@",
    aliases=("some", "any"),
    merged_by="bool_or",
    duplicate_insensitive=True,
    empty_result=EmptyResult.NULL,
)
def bool_or(col: ColumnOrName) -> Column:
    """Whether any value is true."""
    return call("bool_or", col)


def some(col: ColumnOrName) -> Column:
    """The same as `bool_or`."""
    return call("some", col)


def grouping(col: ColumnOrName) -> Column:
    """In a cube or a rollup, 1 where `col` has been rolled up and 0 elsewhere."""
    return call("grouping", col)


def grouping_id(*cols: ColumnOrName) -> Column:
    """The `grouping` of every key, as the bits of one number."""
    return call("grouping_id", *cols)
