"""Functions that choose among their arguments, or stop the query."""

from __future__ import annotations

from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.errors import PySparkValueError
from acorn_db.functions.column import Column, ColumnOrName, as_value, branch, call
from acorn_db.functions.common.coercion import require_order, unify
from acorn_db.functions.common.nested_types import first_type, order_key, without_nulls
from acorn_db.functions.registry import Evaluation, apply, composite, scalar
from acorn_db.functions.signature import ANY, Invocation, Kind, Many, Optional, fitted
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import Call, Case, Expr, IsNull, Literal, Not, Nulls
from acorn_db.sqlgen.duckdb import fail

_NULL = Literal(None, t.NULL)
_ZERO = Literal(0, t.INT)


def when(condition: Column, value: Any) -> Column:
    """`value` where `condition` holds. Go on with `when()` or `otherwise()`; rows left over get NULL."""
    return Column(s.When((branch(condition, value),)))


def _choice(call: Invocation, condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    then, otherwise = unify((then, otherwise), call.eval_mode, f"`{call.name}`")
    return Case((condition,), (then,), otherwise)


composite(
    lambda call: _choice(call, *call.args),
    takes=(t.BOOLEAN, ANY, ANY),
    label="(IF($*))",
    evaluation=Evaluation.ONE_BRANCH,
).register("if")


def _alternatives(call: Invocation) -> tuple[Expr, ...]:
    return unify(fitted(call, (ANY, Many(ANY))), call.eval_mode, f"`{call.name}`")


@scalar(
    takes=_alternatives,
    returns=first_type,
    duckdb="coalesce($*)",
    nulls=Nulls.IF_ALL,
    evaluation=Evaluation.UNTIL_NOT_NULL,
)
def coalesce(*cols: ColumnOrName) -> Column:
    """The first of `cols` that is not NULL. Those after it are not computed."""
    return call("coalesce", *cols)


@composite(
    lambda call: apply("coalesce", call.eval_mode, *call.args),
    takes=(ANY, ANY),
    aliases=("ifnull",),
    evaluation=Evaluation.UNTIL_NOT_NULL,
)
def nvl(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """`col1`, or `col2` where that is NULL."""
    return call("nvl", col1, col2)


def ifnull(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """`col1`, or `col2` where that is NULL."""
    return call("ifnull", col1, col2)


@composite(
    lambda call: _choice(call, Not(IsNull(call.args[0])), *call.args[1:]),
    takes=(ANY, ANY, ANY),
    evaluation=Evaluation.ONE_BRANCH,
)
def nvl2(col1: ColumnOrName, col2: ColumnOrName, col3: ColumnOrName) -> Column:
    """`col2` where `col1` has a value, and `col3` where it is NULL."""
    return call("nvl2", col1, col2, col3)


@composite(lambda call: _choice(call, apply("=", call.eval_mode, *call.args), _NULL, call.args[0]), takes=(ANY, ANY))
def nullif(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """`col1`, or NULL where it equals `col2`."""
    return call("nullif", col1, col2)


@composite(lambda call: apply("nullif", call.eval_mode, call.args[0], _ZERO), takes=(ANY,))
def nullifzero(col: ColumnOrName) -> Column:
    """`col`, with NULL for zero."""
    return call("nullifzero", col)


@composite(lambda call: apply("coalesce", call.eval_mode, call.args[0], _ZERO), takes=(ANY,))
def zeroifnull(col: ColumnOrName) -> Column:
    """`col`, with zero for NULL."""
    return call("zeroifnull", col)


def _unless_nan(call: Invocation) -> Expr:
    is_single = call.args[0].type == t.FLOAT and call.args[1].type in (t.FLOAT, t.NULL)
    value, fallback = fitted(call, (t.FLOAT, t.FLOAT) if is_single else (t.DOUBLE, t.DOUBLE))
    return Case((apply("isnan", call.eval_mode, value),), (fallback,), value)


@composite(_unless_nan, takes=(ANY, ANY), evaluation=Evaluation.ONE_BRANCH)
def nanvl(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """`col1`, or `col2` where that is NaN."""
    return call("nanvl", col1, col2)


def _rivals(call: Invocation) -> tuple[Expr, ...]:
    args = unify(fitted(call, (ANY, ANY, Many(ANY))), call.eval_mode, f"`{call.name}`", mix_text=False)
    require_order(args[0].type, f"`{call.name}`")
    return args


def _extreme(call: Call) -> str:
    key = order_key("rival", call.type)
    if key == "rival":
        return f"{call.name}($*)"
    ranked = f"list_transform({without_nulls('[$*]')}, lambda rival: struct_pack(rank := {key}, it := rival))"
    return f"struct_extract(list_{'max' if call.name == 'greatest' else 'min'}({ranked}), 'it')"


def _among(name: str, cols: tuple[ColumnOrName, ...]) -> Column:
    if len(cols) < 2:
        raise PySparkValueError(f"{name}() takes at least two columns.", "WRONG_NUM_COLUMNS")
    return call(name, *cols)


@scalar(takes=_rivals, returns=first_type, duckdb=_extreme, nulls=Nulls.IF_ALL)
def greatest(*cols: ColumnOrName) -> Column:
    """The greatest of `cols` in each row, leaving out NULL."""
    return _among("greatest", cols)


@scalar(takes=_rivals, returns=first_type, duckdb=_extreme, nulls=Nulls.IF_ALL)
def least(*cols: ColumnOrName) -> Column:
    """The least of `cols` in each row, leaving out NULL."""
    return _among("least", cols)


@composite(
    lambda _: Literal(f"SYSTEM.BUILTIN.{t.STRING.collation}", t.STRING),
    takes=(Kind("STRING", (t.StringType, t.NullType)),),
)
def collation(col: ColumnOrName) -> Column:
    """The full name of the text's collation. There is only one."""
    return call("collation", col)


@composite(lambda call: Literal(first_type(call).simpleString(), t.STRING), takes=(ANY,))
def typeof(col: ColumnOrName) -> Column:
    """The type of `col`, as DDL."""
    return call("typeof", col)


@scalar(
    takes=(t.STRING,),
    returns=t.NULL,
    duckdb=f"CAST({fail('USER_RAISED_EXCEPTION', '{}', '$1')} AS INTEGER)",
    nulls=Nulls.MAYBE,
    fails=True,
    label="raise_error(USER_RAISED_EXCEPTION, map(errorMessage, $1))",
)
def raise_error(errMsg: Column | str) -> Column:
    """Fail the query with a message, if any row gets here."""
    return call("raise_error", as_value(errMsg))


def _complaint(call: Invocation) -> str:
    return call.labels[1] if len(call.labels) > 1 else f"'{call.labels[0]}' is not true!"


def _assertion(call: Invocation) -> Expr:
    message = call.args[1] if len(call.args) > 1 else Literal(_complaint(call), t.STRING)
    return Case((call.args[0],), (_NULL,), apply("raise_error", call.eval_mode, message))


@composite(
    _assertion,
    takes=(t.BOOLEAN, Optional(t.STRING)),
    label=lambda call: f"assert_true({call.labels[0]}, {_complaint(call)})",
)
def assert_true(col: ColumnOrName, errMsg: Column | str | None = None) -> Column:
    """NULL where `col` is true. Any other row fails the query."""
    return call("assert_true", col, *([] if errMsg is None else [as_value(errMsg)]))
