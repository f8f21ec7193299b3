"""Helpers for the numeric operators, functions and casts."""

from __future__ import annotations

from acorn_db.datatypes import classes as t
from acorn_db.functions.common.cast_rules import as_decimal
from acorn_db.functions.common.coercion import cast, common_type, text_read_as, type_beside
from acorn_db.functions.signature import ANY, Invocation, fitted
from acorn_db.ir.expr import Expr
from acorn_db.sqlgen.duckdb import fail, type_name


def operands(call: Invocation, accepted: tuple[type[t.DataType], ...], for_nulls: t.DataType) -> tuple[Expr, ...]:
    """Cast the two sides of an operator to one `accepted` type, or to `for_nulls` if both are NULL.

    Decimals keep their own precision and scale.
    """
    left, right = fitted(call, (ANY, ANY))
    types = [type_beside(left, right), type_beside(right, left)]
    if t.STRING in types:
        other = types[1] if types[0] == t.STRING else types[0]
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
    """SQL that narrows the integer `wide` to `target` by keeping its low bits, as Java does."""
    least, greatest = t.int_range(target)
    return f"CAST(xor({wide} & {greatest - least}, {-least}) - {-least} AS {type_name(target)})"


def saturated(whole: str, target: t.DataType) -> str:
    """SQL that converts a whole double to an integer as Java does: the nearest that fits, and 0 for NaN.

    The operand is repeated.
    """
    least, greatest = t.int_range(target)
    beyond = f"CASE WHEN isnan({whole}) THEN 0 WHEN {whole} < 0 THEN {least} WHEN {whole} > 0 THEN {greatest} END"
    return f"coalesce(TRY_CAST({whole} AS {type_name(target)}), CAST({beyond} AS {type_name(target)}))"


def out_of_range(target: t.DataType, value: str = "'The result'") -> str:
    """SQL that raises `NUMERIC_VALUE_OUT_OF_RANGE`, showing the SQL `value`."""
    message = f"{{}} does not fit {t.sql_name(target)}. Use a wider type, or a try_ function to get NULL."
    return fail("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", message, value)
