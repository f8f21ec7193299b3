"""Window functions: those that depend on a row's position in its window."""

from __future__ import annotations

from functools import partial
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common.arguments import given, known
from acorn_db.functions.common.coercion import cast, folded
from acorn_db.functions.common.nested_types import first_type
from acorn_db.functions.registry import Definition, aggregate
from acorn_db.functions.signature import ANY, ANY_TIMESTAMP, Invocation, Kind, Optional, fitted
from acorn_db.ir.expr import FALSE, TRUE, AggregateCall, Expr, Literal, Trait
from acorn_db.sqlgen.duckdb import fail, type_name

_ONE = Literal(1, t.INT)


_order_dependent = partial(aggregate, traits=Trait.ORDER_DEPENDENT)


def _ranking(returns: t.DataType, duckdb: str, label: str | None = None) -> Definition:
    """Define a window function that takes no arguments and gives tied rows the same value."""
    return aggregate(takes=(), returns=returns, duckdb=duckdb, nullable=False, needs_window=True, label=label)


# For row identities, which only DuckDB computes.
aggregate(takes=(), returns=t.LONG, duckdb="row_number()@", spark=None, nullable=False).register("long row_number")


@_order_dependent(takes=(), returns=t.INT, duckdb="CAST(row_number()@ AS INTEGER)", nullable=False, needs_window=True)
def row_number() -> Column:
    """The row's position in its window, from 1."""
    return call("row_number")


@_ranking(t.INT, "CAST(rank()@ AS INTEGER)", label="RANK()")
def rank() -> Column:
    """One more than the number of rows that sort before this one."""
    return call("rank")


@_ranking(t.INT, "CAST(dense_rank()@ AS INTEGER)", label="DENSE_RANK()")
def dense_rank() -> Column:
    """As `rank`, but ties leave no gaps."""
    return call("dense_rank")


@_ranking(t.DOUBLE, "percent_rank()@", label="PERCENT_RANK()")
def percent_rank() -> Column:
    """The rank, scaled to run from 0 to 1."""
    return call("percent_rank")


@_ranking(t.DOUBLE, "cume_dist()@")
def cume_dist() -> Column:
    """The share of rows that do not sort after this one."""
    return call("cume_dist")


def _require_positive(call: Invocation, position: int) -> None:
    if position >= len(call.args):
        return
    if not isinstance(call.args[position].type, t.IntegralType):
        call.mismatch(f"argument {position + 1} must be a whole number")
    if (call.constant(position) or 0) < 1:
        call.mismatch(f"argument {position + 1} must be positive", "VALUE_OUT_OF_RANGE")


def _buckets(call: Invocation) -> tuple[Expr, ...]:
    args = fitted(call, (Optional(t.INT, _ONE),))
    _require_positive(call, 0)
    return args


@_order_dependent(
    takes=_buckets, returns=t.INT, duckdb="CAST(ntile($1)@ AS INTEGER)", nullable=False, needs_window=True
)
def ntile(n: int) -> Column:
    """Which of `n` groups of nearly equal size the row falls in, from 1."""
    return call("ntile", as_value(int(n)))


def _skipping(measure: AggregateCall) -> str:
    """The IGNORE NULLS clause, if the call's last argument asks for it."""
    return " IGNORE NULLS" if measure.args[-1] is TRUE else ""


def _shift_args(call: Invocation) -> tuple[Expr, ...]:
    """The arguments of `lag` or `lead`: the value, the offset, the default, and whether to skip NULLs."""
    value, offset, _ = fitted(call, (ANY, Optional(t.INT, _ONE), Optional(ANY, Literal(None, t.NULL))))
    if isinstance(folded(offset), Literal) and known(offset) is None:
        call.mismatch("the offset cannot be NULL", "UNEXPECTED_NULL")
    if offset.columns:
        call.mismatch("the offset must be a constant", "NON_FOLDABLE_INPUT")
    default = fitted(call, (ANY, ANY, value.type))[2] if len(call.args) == 3 else Literal(None, value.type)
    return value, offset, cast(default, value.type, call.eval_mode), TRUE if call.ignore_nulls else FALSE


def _shift(name: str) -> Definition:
    """Define `lag` or `lead`."""

    def label(call: Invocation) -> str:
        defaults = ("1", "NULL")[len(call.labels) - 1 :]
        return f"{name}({', '.join((*call.labels, *defaults))})"

    return _order_dependent(
        takes=_shift_args,
        returns=first_type,
        duckdb=lambda measure: f"{name}($1, $2, $3{_skipping(measure)})@",
        spark=lambda measure: f"{name}($1, $2, $3){_skipping(measure)}@",
        nullable=lambda call: call.args[0].nullable or call.args[2].nullable,
        needs_window=True,
        accepts_ignore_nulls=True,
        label=label,
    )


@_shift("lag")
def lag(col: ColumnOrName, offset: int = 1, default: Any = None) -> Column:
    """The value `offset` rows earlier, or `default` if there is no such row."""
    return call("lag", col, as_value(offset), as_value(default))


@_shift("lead")
def lead(col: ColumnOrName, offset: int = 1, default: Any = None) -> Column:
    """The value `offset` rows later, or `default` if there is no such row."""
    return call("lead", col, as_value(offset), as_value(default))


def _nth_args(call: Invocation) -> tuple[Expr, ...]:
    value, position, skips = fitted(call, (ANY, t.INT, Optional(t.BOOLEAN, FALSE)))
    _require_positive(call, 1)
    return value, position, TRUE if call.ignore_nulls else skips


def _nth_label(call: Invocation) -> str:
    skips = _nth_args(call)[2] is TRUE
    return f"nth_value({call.labels[0]}, {call.labels[1]}){' ignore nulls' if skips else ''}"


@_order_dependent(
    takes=_nth_args,
    returns=first_type,
    duckdb=lambda measure: f"nth_value($1, $2{_skipping(measure)})@",
    spark=lambda measure: f"nth_value($1, $2){_skipping(measure)}@",
    label=_nth_label,
    needs_window=True,
    accepts_frame=True,
    accepts_ignore_nulls=True,
)
def nth_value(col: ColumnOrName, offset: int, ignoreNulls: bool | None = False) -> Column:
    """The value in row number `offset` of the frame, counted from 1."""
    return call("nth_value", col, as_value(offset), as_value(bool(ignoreNulls)))


def _increase(measure: AggregateCall) -> str:
    """The template of `counter_diff`. It skips rows whose counter is NULL."""
    before = "lag($1 IGNORE NULLS)@"
    negative = fail("COUNTER_DIFF_NEGATIVE_COUNTER_VALUE", "A counter cannot be {}.", "$1")
    continues = f"$1 >= {before}"
    if len(measure.args) == 2:
        # A later start time means that the counter was restarted.
        continues += " AND ($2 > (lag(CASE WHEN $1 IS NOT NULL THEN [$2] END IGNORE NULLS)@)[1]) IS NOT TRUE"
    return (
        f"CAST(CASE WHEN $1 < 0 THEN {negative} WHEN {continues} THEN $1 - {before} END AS {type_name(measure.type)})"
    )


_COUNT = Kind("NUMERIC", (t.NumericType,))


@_order_dependent(
    takes=(_COUNT, Optional(ANY_TIMESTAMP)), returns=first_type, duckdb=_increase, fails=True, needs_window=True
)
def counter_diff(value: ColumnOrName, startTime: ColumnOrName | None = None) -> Column:
    """How much a counter rose since the row before, or NULL if it fell or its start time advanced."""
    return call("counter_diff", *given(value, startTime))
