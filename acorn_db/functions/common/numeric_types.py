"""What the numeric operators, functions and casts share."""

from __future__ import annotations

from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.functions.common.cast_rules import as_decimal
from acorn_db.functions.common.coercion import cast, common_type, folded, text_read_as, type_beside
from acorn_db.functions.signature import ANY, Invocation, fitted
from acorn_db.ir.expr import Expr, Literal
from acorn_db.sqlgen.duckdb import fail, type_name


def first_type(call: Invocation) -> t.DataType:
    return call.args[0].type


def known_value(expr: Expr) -> Any:
    """The value of a constant, or None if it is NULL or varies."""
    constant = folded(expr)
    return constant.value if isinstance(constant, Literal) else None


def operands(call: Invocation, accepted: tuple[type[t.DataType], ...], for_nulls: t.DataType) -> tuple[Expr, ...]:
    """The two sides of an operator, cast to one `accepted` type. Decimals keep their own precision and scale."""
    left, right = fitted(call, (ANY, ANY))
    types = [type_beside(left, right), type_beside(right, left)]
    if t.STRING in types:
        other = types[types[0] == t.STRING]
        if call.eval_mode.ansi:
            types = [text_read_as(other) or side for side in types]
        elif t.BooleanType not in accepted:
            types = [t.DOUBLE if side == t.STRING else side for side in types]
    common = common_type(types, call.eval_mode, mix_text=False)
    if common is None:
        found = f'"{t.sql_name(left.type)}" and "{t.sql_name(right.type)}"'
        call.mismatch(f"the two sides have the types {found}, which do not go together", "BINARY_OP_DIFF_TYPES")
    common = for_nulls if common == t.NULL else common
    if not isinstance(common, accepted):
        call.mismatch(f'the operator does not take the type "{t.sql_name(common)}"', "BINARY_OP_WRONG_TYPE")
    keeps_own = isinstance(common, t.DecimalType) and t.NULL not in types
    targets = [as_decimal(side) if keeps_own else common for side in types]
    return cast(left, targets[0], call.eval_mode), cast(right, targets[1], call.eval_mode)


def wrapped(wide: str, target: t.DataType) -> str:
    """The low bits of the wider integer `wide`, as Java's narrowing keeps them."""
    least, greatest = t.int_range(target)
    return f"CAST(xor({wide} & {greatest - least}, {-least}) - {-least} AS {type_name(target)})"


def saturated(whole: str, target: t.DataType) -> str:
    """A whole double as an integer, as Java converts it: the nearest that fits, and 0 for NaN. It is repeated."""
    least, greatest = t.int_range(target)
    beyond = f"CASE WHEN isnan({whole}) THEN 0 WHEN {whole} < 0 THEN {least} WHEN {whole} > 0 THEN {greatest} END"
    return f"coalesce(TRY_CAST({whole} AS {type_name(target)}), CAST({beyond} AS {type_name(target)}))"


def out_of_range(target: t.DataType, value: str = "'The result'") -> str:
    message = f"{{}} does not fit {t.sql_name(target)}. Use a wider type, or a try_ function to get NULL."
    return fail("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", message, value)
