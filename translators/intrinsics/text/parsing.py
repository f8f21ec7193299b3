"""Intrinsics for `int()` and `float()` of strings."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.registry import Primitive, constant, operator
from acorn_db.translators.intrinsics.stdlib.hashing import digest_as_int
from acorn_db.translators.intrinsics.text.basic import on_text
from acorn_db.translators.intrinsics.text.character_classes import WIDE_SPACES, where
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import negation
from acorn_db.translators.symbolic.values import Items, Shape, Value, term_of

_PADDING = rf"[\t-\r {WIDE_SPACES}]*"
_IGNORED = rf"[_\t-\r {WIDE_SPACES}]"
_MAX_DIGITS = 640
"""The lowest limit that `sys.set_int_max_str_digits` allows."""
_PREFIXED = {2: ("b", "01", 62), 16: ("x", "0-9A-Fa-f", 15)}
"""For each base that DuckDB reads: its prefix, its digits, and how many of them surely fit."""


def _parser(
    name: str, cls: type, real: Callable[[str], object], number: str, plain: str, invalid: str, spark: str
) -> Primitive:
    """Make a primitive that parses a number. It gives (True, the number), or (False, 0) for a ValueError.

    One primitive gives both, so that the text is examined only once. `number` is DuckDB's parse, which is right
    wherever Python accepts the text. `plain` is a quick test that Python does, and `invalid` a test that it does not.
    """

    def attempt(text: str) -> tuple[bool, object]:
        try:
            return True, real(text)
        except ValueError:
            return False, cls()

    readable = f"_n IS NOT NULL AND strlen(_s) <= {_MAX_DIGITS}"
    valid = f"CASE WHEN {plain} THEN true WHEN {invalid} THEN false WHEN {readable} THEN true END"
    pair = "CASE WHEN _ok IS NOT NULL THEN struct_pack(f0 := _ok, f1 := CASE WHEN _ok THEN _n ELSE 0 END) END"
    sql = f"invoke(lambda _n, _s: invoke(lambda _ok: {pair}, {valid}), {number}, $1)"
    return on_text(name, Shape(tuple, (Shape(bool), Shape(cls)), record=True), sql, attempt, total=False, spark=spark)


def _parser_on_spark(plain: str, number: str, invalid: str, zero: str) -> str:
    """The Spark SQL for a `_parser`.

    `number` must be right where `plain` holds. On other text that is not `invalid`, it must be right or NULL.
    """
    return (
        f"CASE WHEN CASE WHEN {plain} THEN false ELSE {invalid} END THEN {spark_sql.record(['false', zero])} "
        f"WHEN octet_length($1) <= {_MAX_DIGITS} AND {number} IS NOT NULL "
        f"THEN {spark_sql.record(['true', number])} END"
    )


def _decimal_on_spark(numeral: str, held_as: str) -> str:
    possessive = numeral.replace("])*", "])*+")
    invalid = "NOT " + spark_sql.is_all("$1", f"{_PADDING}[+-]?(?:{possessive}){_PADDING}")
    number = f"TRY_CAST({spark_sql.replaced('$1', _IGNORED, '')} AS {held_as})"
    return _parser_on_spark(spark_sql.is_all("$1", "-?[0-9]+"), number, invalid, f"CAST(0 AS {held_as})")


def _digits() -> str:
    """A pattern for a run of decimal digits in any script, with single underscores between them."""
    digit = f"[{where(str.isdecimal)}]"
    return f"{digit}(?:_?{digit})*"


def _unlike(pattern: str) -> str:
    """SQL for whether `_s` fails to match `pattern`, with a sign and spaces allowed around it."""
    return f"NOT regexp_full_match(_s, '{_PADDING}[+-]?(?:{pattern}){_PADDING}')"


@cache
def _integer(base: int) -> Primitive:
    if base == 10:
        number = "TRY_CAST($1 AS BIGINT)"
        spark = _decimal_on_spark(_digits(), "BIGINT")
        return _parser("int() of a str", int, int, number, "CAST(_n AS VARCHAR) = _s", _unlike(_digits()), spark)
    if base not in _PREFIXED:
        raise Untranslatable("only the bases 2, 10 and 16 translate")
    letter, digits, most = _PREFIXED[base]
    usual = f"^(?:0{letter})?([{digits}]{{1,{most}}})"
    invalid_character = rf"[^{digits}{letter}{letter.upper()}_+\-\t-\r \x80-\x{{10ffff}}]"
    bare, junk = (
        f"nullif(regexp_extract($1, '{usual}$', 1), '')",
        f"_s = '' OR regexp_matches(_s, '{invalid_character}')",
    )
    found = spark_sql.extracted("$1", usual + r"\z", 1)
    spark = _parser_on_spark(
        f"{found} <> ''",
        f"TRY_CAST(conv({found}, {base}, 10) AS BIGINT)",
        f"$1 = '' OR {spark_sql.finds('$1', invalid_character)}",
        "0L",
    )
    number = f"TRY_CAST('0{letter}' || {bare} AS BIGINT)"
    return _parser(
        f"int() of a str in base {base}", int, partial(int, base=base), number, "_n IS NOT NULL", junk, spark
    )


@cache
def _float() -> Primitive:
    digits = _digits()
    words = "[iI][nN][fF](?:[iI][nN][iI][tT][yY])?|[nN][aA][nN]"
    numeral = rf"(?:{digits}(?:\.(?:{digits})?)?|\.{digits})(?:[eE][+-]?{digits})?|{words}"
    plain = "isfinite(_n) AND unicode(_s) BETWEEN 45 AND 57 AND NOT contains(_s, '_')"
    spark = _decimal_on_spark(numeral, "DOUBLE")
    return _parser("float() of a str", float, float, "TRY_CAST($1 AS DOUBLE)", plain, _unlike(numeral), spark)


def _read(path: Path, parser: Primitive, text: Value) -> Value:
    """Parse `text`, and raise ValueError on the rows where it is not a number."""
    result = parser(path, text)
    assert isinstance(result, Items)
    valid, number = result.values
    path.raise_if(negation(term_of(valid)), ValueError)
    return number


@operator("int", str)
def parse_int(path: Path, text: Value) -> Value:
    return _read(path, _integer(10), text)


@operator("int", str, int)
def parse_int_in_base(path: Path, text: Value, base: Value) -> Value:
    if constant(base, "the base") == 16 and (digest := digest_as_int(path, text)):
        return digest
    return _read(path, _integer(constant(base, "the base")), text)


@operator("float", str)
def parse_float(path: Path, text: Value) -> Value:
    return _read(path, _float(), text)
