"""Comparisons, logic, tests for NULL, and operations on bits."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from acorn_db.datatypes import classes as t
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common.coercion import cast, comparable, folded, require_order, unify
from acorn_db.functions.common.nested_types import first_type, order_key
from acorn_db.functions.common.numeric_types import operands, wrapped
from acorn_db.functions.registry import Evaluation, apply, composite, scalar
from acorn_db.functions.signature import ANY, INTEGRAL, Invocation, Many, fitted
from acorn_db.ir.expr import FALSE, UNKNOWN, And, Call, Case, Compare, EvalMode, Expr, In, IsNull, Not, Nulls, Or
from acorn_db.sqlgen.duckdb import type_name

_ORDERINGS = ("<", "<=", ">", ">=")


def _compare(op: str, call: Invocation) -> Expr:
    left, right = call.args
    if op in ("=", "<=>") and not call.eval_mode.ansi:
        left, right = _truth_as_number(left, right), _truth_as_number(right, left)
    left, right = comparable(left, right, call.eval_mode)
    if op in _ORDERINGS and order_key("$1", left.type) != "$1":
        return apply(f"nested {op}", call.eval_mode, left, right)
    return Compare(op, left, right)


def _nested_ordering(op: str, call: Call) -> str:
    return f"({order_key('$1', call.args[0].type)} {op} {order_key('$2', call.args[1].type)})"


def _truth_as_number(expr: Expr, other: Expr) -> Expr:
    meets_number = expr.type == t.BOOLEAN and isinstance(other.type, t.NumericType)
    return cast(expr, other.type, EvalMode(ansi=False)) if meets_number else expr


for _op in _ORDERINGS:
    scalar(takes=(ANY, ANY), returns=t.BOOLEAN, duckdb=partial(_nested_ordering, _op), spark=f"$1 {_op} $2").register(
        f"nested {_op}"
    )
for _op in (*_ORDERINGS, "<=>"):
    composite(partial(_compare, _op), takes=(ANY, ANY), label=f"($1 {_op} $2)").register(_op)
composite(partial(_compare, "="), takes=(ANY, ANY), label="($1 = $2)", aliases=("==",)).register("=")
composite(lambda call: Not(_compare("=", call)), takes=(ANY, ANY), label="(NOT ($1 = $2))", aliases=("<>",)).register(
    "!="
)


@composite(partial(_compare, "<=>"), takes=(ANY, ANY))
def equal_null(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """Equality under which NULL equals NULL, and nothing else."""
    return call("equal_null", col1, col2)


def _connect(connective: type[And | Or], call: Invocation) -> Expr:
    terms = operands(call, (t.BooleanType,), t.BOOLEAN)
    return connective(tuple(part for term in terms for part in (term.children if type(term) is connective else [term])))


composite(partial(_connect, And), label="($1 AND $2)", evaluation=Evaluation.SHORT_CIRCUIT).register("and")
composite(partial(_connect, Or), label="($1 OR $2)", evaluation=Evaluation.SHORT_CIRCUIT).register("or")
composite(lambda call: Not(call.args[0]), takes=(t.BOOLEAN,), label="(NOT $1)", aliases=("!",)).register("not")


def _in(call: Invocation) -> Expr:
    args = call.args
    if len(args) == 1:
        # IN () is false. Spark still declares it nullable, and outside ANSI mode NULL IN () is NULL.
        is_unknown = FALSE if call.eval_mode.ansi else IsNull(args[0])
        return Case((is_unknown,), (UNKNOWN,), FALSE) if args[0].nullable else FALSE
    if all(t.same_shape(arg.type, args[0].type) for arg in args) and len({arg.type for arg in args}) > 1:
        args = tuple(cast(arg, t.as_nullable(args[0].type), call.eval_mode) for arg in args)
    child, *options = unify(args, call.eval_mode, "IN")
    require_order(child.type, "IN")
    return In(child, tuple(map(folded, options) if child.nullable else options))


def _in_label(call: Invocation) -> str:
    return f"({call.labels[0]} IN ({', '.join(call.labels[1:])}))"


composite(_in, takes=(ANY, Many(ANY)), label=_in_label).register("in")


def _between(call: Invocation) -> Expr:
    value, lower, upper = call.args
    return And((apply(">=", call.eval_mode, value, lower), apply("<=", call.eval_mode, value, upper)))


composite(_between, takes=(ANY, ANY, ANY)).register("between")


@composite(lambda call: IsNull(call.args[0]), takes=(ANY,), label="($1 IS NULL)")
def isnull(col: ColumnOrName) -> Column:
    """Whether `col` is NULL."""
    return call("isnull", col)


@composite(lambda call: Not(IsNull(call.args[0])), takes=(ANY,), label="($1 IS NOT NULL)")
def isnotnull(col: ColumnOrName) -> Column:
    """Whether `col` has a value."""
    return call("isnotnull", col)


def _floating(call: Invocation) -> tuple[Expr, ...]:
    return call.args if [arg.type for arg in call.args] == [t.FLOAT] else fitted(call, (t.DOUBLE,))


@scalar(takes=_floating, returns=t.BOOLEAN, duckdb="coalesce(isnan($1), false)", nulls=Nulls.NEVER)
def isnan(col: ColumnOrName) -> Column:
    """Whether `col` is NaN. NULL is not."""
    return call("isnan", col)


def _integers(call: Invocation) -> tuple[Expr, ...]:
    return operands(call, (t.IntegralType,), t.INT)


scalar(takes=_integers, returns=first_type, duckdb="($1 & $2)", spark="$1 & $2", label="($1 & $2)").register("&")
scalar(takes=_integers, returns=first_type, duckdb="($1 | $2)", spark="$1 | $2", label="($1 | $2)").register("|")
scalar(takes=_integers, returns=first_type, duckdb="xor($1, $2)", spark="$1 ^ $2", label="($1 ^ $2)").register("^")
scalar(takes=(INTEGRAL,), returns=first_type, duckdb="(~ $1)", spark="~ $1", label="~$1").register("~")


def bitwise_not(col: ColumnOrName) -> Column:
    """`col` with every bit flipped."""
    return call("~", col)


def _bits_and_distance(call: Invocation) -> tuple[Expr, ...]:
    is_long = bool(call.args) and call.args[0].type == t.LONG
    return fitted(call, (t.LONG if is_long else t.INT, t.INT))


def _shift(form: Callable[[str, t.IntegralType], str]) -> Callable[[Call], str]:
    def sql(call: Call) -> str:
        assert isinstance(call.type, t.IntegralType)
        # Java reads only the low bits of the distance.
        return form(f"($2 & {call.type.bits - 1})", call.type)

    return sql


@_shift
def _left(distance: str, result: t.IntegralType) -> str:
    return wrapped(f"(CAST($1 AS HUGEINT) * (CAST(1 AS HUGEINT) << {distance}))", result)


@_shift
def _right(distance: str, result: t.IntegralType) -> str:
    return f"CAST($1 >> {distance} AS {type_name(result)})"


@_shift
def _right_unsigned(distance: str, result: t.IntegralType) -> str:
    return wrapped(f"((CAST($1 AS HUGEINT) & {2**result.bits - 1}) >> {distance})", result)


def _shift_label(call: Invocation) -> str:
    value, distance = call.labels
    return f"{call.name}({value}, {distance})" if call.name.isalpha() else f"({value} {call.name} {distance})"


@scalar(takes=_bits_and_distance, returns=first_type, duckdb=_left, label=_shift_label, aliases=("<<",))
def shiftleft(col: ColumnOrName, numBits: int) -> Column:
    """Move the bits of `col` up, losing the highest."""
    return call("shiftleft", col, as_value(numBits))


@scalar(takes=_bits_and_distance, returns=first_type, duckdb=_right, label=_shift_label, aliases=(">>",))
def shiftright(col: ColumnOrName, numBits: int) -> Column:
    """Move the bits of `col` down, keeping its sign."""
    return call("shiftright", col, as_value(numBits))


@scalar(takes=_bits_and_distance, returns=first_type, duckdb=_right_unsigned, label=_shift_label, aliases=(">>>",))
def shiftrightunsigned(col: ColumnOrName, numBits: int) -> Column:
    """Move the bits of `col` down, filling with zeros."""
    return call("shiftrightunsigned", col, as_value(numBits))


def _countable(call: Invocation) -> tuple[Expr, ...]:
    is_truth = [arg.type for arg in call.args] == [t.BOOLEAN]
    return (cast(call.args[0], t.INT, call.eval_mode),) if is_truth else fitted(call, (INTEGRAL,))


@scalar(takes=_countable, returns=t.INT, duckdb="CAST(bit_count(CAST($1 AS BIGINT)) AS INTEGER)")
def bit_count(col: ColumnOrName) -> Column:
    """How many bits of `col` are set."""
    return call("bit_count", col)


bitwiseNOT, shiftLeft, shiftRight, shiftRightUnsigned = bitwise_not, shiftleft, shiftright, shiftrightunsigned
