"""Functions that choose among strings, mask them, validate them and measure their similarity."""

from __future__ import annotations

import string
import unicodedata

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.classes import BINARY, BOOLEAN, INT, STRING
from acorn_db.functions.column import Column, ColumnOrName, call
from acorn_db.functions.common.arguments import known, or_defaults, showing_defaults
from acorn_db.functions.common.nested_types import holes_of
from acorn_db.functions.common.python_fallback import PartlyInPython, strict
from acorn_db.functions.registry import Definition, InPython, scalar
from acorn_db.functions.signature import TEXT_OR_BYTES, Invocation, Many, Optional, fitted
from acorn_db.ir.expr import Call, Cast, Expr, Literal, Nulls
from acorn_db.sqlgen.duckdb import fail
from acorn_db.sqlgen.duckdb import quote as sql_string
from acorn_db.sqlgen.to_string import strictly_decoded


def _choices(call: Invocation) -> tuple[Expr, ...]:
    kind = BINARY if all(arg.type == BINARY for arg in call.args[1:]) else STRING
    return fitted(call, (INT, kind, Many(kind)))


def _choice_form(call: Call) -> str:
    choices = holes_of(call)[1:]
    outside = fail("INVALID_ARRAY_INDEX", f"elt() has {len(choices)} values, and was asked for number {{}}.", "$1")
    branches = [f"WHEN $1 = {number} THEN {choice}" for number, choice in enumerate(choices, 1)]
    if call.eval_mode.ansi:
        branches.append(f"WHEN $1 IS NOT NULL THEN {outside}")
    return f"CASE {' '.join(branches)} END"


@scalar(
    takes=_choices,
    returns=lambda call: call.args[1].type,
    duckdb=_choice_form,
    nulls=Nulls.MAYBE,
    fails=lambda call: call.eval_mode.ansi,
)
def elt(*inputs: ColumnOrName) -> Column:
    """The first argument says which of the others to give, counting from 1."""
    return call("elt", *inputs)


@scalar(
    takes=(STRING, STRING),
    returns=INT,
    duckdb="CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN coalesce(list_position(string_split($2, ','), $1), 0) END",
)
def find_in_set(str: ColumnOrName, str_array: ColumnOrName) -> Column:
    """The place of the text in a comma-separated list, counted from 1, or 0 if it is not there."""
    return call("find_in_set", str, str_array)


@scalar(takes=(STRING,), returns=STRING, duckdb=r"'''' || replace($1, '''', '\''') || ''''", nulls=Nulls.STRICT_OR_MORE)
def quote(col: ColumnOrName) -> Column:
    """The text in single quotes, with a backslash before each single quote inside it."""
    return call("quote", col)


_MASKS = ("X", "x", "n", None)
_MASK_BY_CATEGORY = {"Lu": 0, "Ll": 1, "Nd": 2}


def _mask_args(call: Invocation) -> tuple[Expr, ...]:
    args = fitted(call, (STRING, *(Optional(STRING, Literal(default, STRING)) for default in _MASKS)))
    for position, arg in enumerate(call.args[1:], 1):
        if arg.columns:
            call.mismatch("each mask must be a constant", "NON_FOLDABLE_INPUT")
        if (character := call.constant(position)) is not None and len(str(character)) != 1:
            call.mismatch("each mask must be one character, or NULL", "INPUT_SIZE_NOT_ONE")
    return args


def _masked(text: str | None, *masks: str | None) -> str | None:
    return text and "".join(masks[_MASK_BY_CATEGORY.get(unicodedata.category(c), 3)] or c for c in text)


def _mask_form(call: Call) -> InPython:
    plain = string.ascii_letters + string.digits + string.punctuation + " "
    masked = _masked(plain, *map(known, call.args[1:])) or ""
    return PartlyInPython(
        _masked, "regexp_matches($1, '[^ -~]')", otherwise=f"translate($1, {sql_string(plain)}, {sql_string(masked)})"
    )


@scalar(
    takes=_mask_args,
    returns=STRING,
    duckdb=_mask_form,
    nulls=Nulls.MAYBE,
    label=showing_defaults(1, "X", "x", "n", "NULL"),
)
def mask(
    col: ColumnOrName,
    upperChar: ColumnOrName | None = None,
    lowerChar: ColumnOrName | None = None,
    digitChar: ColumnOrName | None = None,
    otherChar: ColumnOrName | None = None,
) -> Column:
    """Hide capitals as `X`, small letters as `x` and digits as `n`. A mask that is NULL keeps its characters."""
    return call("mask", col, *or_defaults((upperChar, lowerChar, digitChar, otherChar), _MASKS))


@strict
def _jaro_winkler(left: str, right: str) -> float:
    """Return the Jaro-Winkler similarity as Spark computes it.

    Spark compares UTF-16 code units, and rewards a common prefix however different the rest is.
    """
    if left == right:
        return 1.0
    a, b = (memoryview(text.encode("utf-16-le")).cast("H").tolist() for text in (left, right))
    reach = max(max(len(a), len(b)) // 2 - 1, 0)
    partners: dict[int, int] = {}
    for at, unit in enumerate(a):
        near = range(max(at - reach, 0), min(at + reach + 1, len(b)))
        if (partner := next((n for n in near if b[n] == unit and n not in partners), None)) is not None:
            partners[partner] = unit
    if not (matches := len(partners)):
        return 0.0
    misplaced = sum(b[at] != unit for at, unit in zip(sorted(partners), partners.values(), strict=True))
    jaro = (matches / len(a) + matches / len(b) + (matches - misplaced / 2) / matches) / 3
    prefix = sum(a[:length] == b[:length] for length in range(1, 5))
    return jaro + prefix * 0.1 * (1 - jaro)


@scalar(takes=(STRING, STRING), returns=t.DOUBLE, duckdb=lambda call: InPython(_jaro_winkler))
def jaro_winkler_similarity(left: ColumnOrName, right: ColumnOrName) -> Column:
    """How alike two texts are, from 0 to 1."""
    return call("jaro_winkler_similarity", left, right)


@strict
def _passes_luhn(text: str) -> bool:
    return text.isdecimal() and sum(sum(divmod(int(d) << at % 2, 10)) for at, d in enumerate(text[::-1])) % 10 == 0


scalar(takes=(STRING,), returns=BOOLEAN, duckdb=lambda call: InPython(_passes_luhn)).register("luhn_check")


def _unchecked_text(call: Invocation) -> tuple[Expr, ...]:
    """Return the argument to validate. If it is a cast from bytes, return those bytes instead.

    A string is always valid here, because the cast from bytes repairs it.
    """
    (text,) = fitted(call, (TEXT_OR_BYTES,))
    return (text.child if isinstance(text, Cast) and text.child.type == BINARY else text,)


def _utf8_check(returns: t.DataType, of_bytes: str, of_text: str = "$1", fails: bool = False) -> Definition:
    return scalar(
        takes=_unchecked_text,
        returns=returns,
        duckdb=lambda call: of_bytes if call.args[0].type == BINARY else of_text,
        nulls=Nulls.STRICT_OR_MORE,
        fails=fails,
    )


@_utf8_check(BOOLEAN, "CASE WHEN $1 IS NOT NULL THEN try(decode($1)) IS NOT NULL END", of_text="$1 >= ''")
def is_valid_utf8(str: ColumnOrName) -> Column:
    """Whether the bytes are well-formed UTF-8."""
    return call("is_valid_utf8", str)


_mended = strict(lambda data: data.decode(errors="replace"))


@scalar(
    takes=_unchecked_text,
    returns=STRING,
    duckdb=lambda call: InPython(_mended) if call.args[0].type == BINARY else "$1",
    nulls=Nulls.STRICT_OR_MORE,
)
def make_valid_utf8(str: ColumnOrName) -> Column:
    """The text, with U+FFFD in place of each ill-formed sequence."""
    return call("make_valid_utf8", str)


_NOT_UTF8 = fail("INVALID_UTF8_STRING", "The bytes {} are not UTF-8. make_valid_utf8() mends them.", "hex($1)")


@_utf8_check(STRING, f"CASE WHEN $1 IS NOT NULL THEN coalesce(try(decode($1)), {_NOT_UTF8}) END", fails=True)
def validate_utf8(str: ColumnOrName) -> Column:
    """The text, or an error if it is not well-formed UTF-8."""
    return call("validate_utf8", str)


scalar(
    takes=(BINARY,),
    returns=STRING,
    duckdb=strictly_decoded("$1"),
    spark="CAST($1 AS STRING)",
    fails=True,
).register("text of bytes")


@_utf8_check(STRING, "try(decode($1))")
def try_validate_utf8(str: ColumnOrName) -> Column:
    """The text, or NULL if it is not well-formed UTF-8."""
    return call("try_validate_utf8", str)
