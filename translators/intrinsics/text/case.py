"""Intrinsics that change the case of strings, and the `is...` tests of their characters."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.registry import Primitive, method
from acorn_db.translators.intrinsics.text.basic import on_text
from acorn_db.translators.intrinsics.text.character_classes import IS_ASCII, where
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.values import Value

_STABLE_RANGES = ((0, 0x19A), (0x19C, 0x263), (0x265, 0x109F), (0x1E00, 0x2BFF), (0xFE00, 0xFFFF))
"""Alphabets and symbols whose case is the same in DuckDB's and each Python's Unicode. U+019B and U+0264 gained one."""
_CASELESS = r"\x{3000}-\x{9fff}\x{ac00}-\x{d7a3}\x{1f1e6}-\x{1faff}"
"""Chinese, Japanese, Korean and emoji."""


# DuckDB maps one character to one, whatever is beside it. These tests say whether Python does the same for a
# character, or the SQL corrects the difference with a `replace`.


def _lowers_simply(character: str) -> bool:
    return character != "Σ"


def _uppers_simply(character: str) -> bool:
    return len(character.upper()) == 1 or character == "ß"


def _folds_simply(character: str) -> bool:
    return character.casefold() == character.lower() or character == "ß"


def _titles_simply(character: str) -> bool:
    one_for_one = len(character.upper()) == 1 and character.title() == character.upper()
    return (one_for_one and character not in "Σİẞ") or character == "ß"


def _mapping(name: str, simply: Callable[[str], bool], on_ascii: str, otherwise: str) -> Primitive:
    """The primitive for the case method `name`. It is NULL for text with a character that `simply` rejects.

    `on_ascii` is the SQL for ASCII text, and `otherwise` for the rest. Spark maps as Python does, but by its own
    version of Unicode, so it is limited to the same characters.
    """
    letters = f"[{where(simply, _STABLE_RANGES)}{_CASELESS}]*"
    usual = f"regexp_full_match($1, '{letters}')"
    sql = f"CASE WHEN {IS_ASCII} THEN {on_ascii} WHEN {usual} THEN {otherwise} END"
    otherwise = otherwise.replace("left($1, 1)", "replace(left($1, 1), 'ß', 'ẞ')")
    if name == "casefold":
        otherwise = f"replace({otherwise}, '\N{GREEK SMALL LETTER FINAL SIGMA}', '\N{GREEK SMALL LETTER SIGMA}')"
    spark = (
        f"CASE WHEN {spark_sql.IS_ASCII} THEN {on_ascii} WHEN {spark_sql.is_all('$1', letters)} THEN {otherwise} END"
    )
    return on_text(f"str.{name} on the common alphabets", str, sql, getattr(str, name), total=False, spark=spark)


_LATIN_1 = "A-Za-zÀ-ÖØ-Þà-öø-þ"
_UNLIKE_LATIN_1 = spark_sql.finds("$1", rf"[^\x00-\x7f{_LATIN_1}]")
_RUNS = spark_sql.every_match("lower($1)", f"[{_LATIN_1}]+|[^{_LATIN_1}]+")
TITLE = on_text(
    "str.title on words in Latin-1",
    str,
    # Each word must start after a space. Python is faster on anything else.
    rf"CASE WHEN NOT regexp_matches($1, '(?s)[^\x00-\x7f{_LATIN_1}]|[^{_LATIN_1} ][{_LATIN_1}]| .* .* ') THEN "
    "concat_ws(' ', "
    "list_transform(string_split(lower($1), ' '), lambda _word: concat(upper(_word[1]), right(_word, -1)))) END",
    str.title,
    total=False,
    spark=f"CASE WHEN NOT {_UNLIKE_LATIN_1} "
    f"THEN array_join(transform({_RUNS}, _word -> upper(left(_word, 1)) || substring(_word, 2)), '') END",
)


@cache
def _case_change(name: str) -> Primitive:
    """The primitive for `str.lower`, `upper`, `casefold`, `capitalize` or `title`."""
    lowered = "lower(replace($1, 'İ', 'i\u0307'))"
    match name:
        case "lower":
            return _mapping(name, _lowers_simply, "lower($1)", lowered)
        case "upper":
            return _mapping(name, _uppers_simply, "upper($1)", "upper(replace($1, 'ß', 'SS'))")
        case "casefold":
            return _mapping(name, _folds_simply, "lower($1)", f"replace({lowered}, 'ß', 'ss')")
        case "title":
            return TITLE
    capitalised = "upper(left($1, 1)) || lower(substring($1, 2))"
    return _mapping(name, _titles_simply, capitalised, f"replace({capitalised}, 'ẞ', 'Ss')")


def change_case(name: str, path: Path, text: Value) -> Value:
    """`str.lower`, `upper`, `casefold`, `capitalize` or `title`, by `name`."""
    return _case_change(name)(path, text)


for _name in ("lower", "upper", "casefold", "capitalize", "title"):
    method(str, _name)(partial(change_case, _name))


_ASCII_PATTERNS = {
    "istitle": "[^A-Za-z]*[A-Z][a-z]*(?:[^A-Za-z]+[A-Z][a-z]*)*[^A-Za-z]*",
    "isidentifier": r"[A-Za-z_]\w*",
}
_TITLE_CASE = r"\p{Lt}"
"""Digraphs such as U+01C5, which are neither upper nor lower. Unicode has added none since 3.0."""


@cache
def _character_test(name: str) -> Primitive:
    """The primitive for a method such as `str.isalpha`."""
    real = getattr(str, name)
    if name in _ASCII_PATTERNS:
        sql = f"CASE WHEN {IS_ASCII} THEN regexp_full_match($1, '{_ASCII_PATTERNS[name]}') END"
        possessive = _ASCII_PATTERNS[name].replace(")*", ")*+")
        spark = f"CASE WHEN {spark_sql.IS_ASCII} THEN {spark_sql.is_all('$1', possessive)} END"
        return on_text(f"str.{name} on ASCII text", bool, sql, real, total=False, spark=spark)
    if name == "isascii":
        sql, spark = IS_ASCII, spark_sql.IS_ASCII
    elif name in ("islower", "isupper"):
        others = where(str.isupper if name == "islower" else str.islower) + _TITLE_CASE
        same, opposite = ("lower", "upper") if name == "islower" else ("upper", "lower")
        sql = (
            f"CASE WHEN {IS_ASCII} THEN $1 = {same}($1) AND $1 <> {opposite}($1) "
            f"ELSE regexp_matches($1, '[{where(real)}]') AND NOT regexp_matches($1, '[{others}]') END"
        )
        spark = (
            f"CASE WHEN {spark_sql.IS_ASCII} THEN $1 = {same}($1) AND $1 <> {opposite}($1) "
            f"ELSE {spark_sql.finds('$1', f'[{where(real)}]')} AND NOT {spark_sql.finds('$1', f'[{others}]')} END"
        )
    else:
        times = "*" if real("") else "+"
        sql = f"regexp_full_match($1, '[{where(real)}]{times}')"
        # Java tries the ranges of a class one by one.
        quick, whole = (spark_sql.is_all("$1", f"[{some}]{times}") for some in (where(real, ((0, 127),)), where(real)))
        spark = f"CASE WHEN {spark_sql.IS_ASCII} THEN {quick} ELSE {whole} END"
    return on_text(f"str.{name}", bool, sql, real, total=True, spark=spark)


def classify_characters(name: str, path: Path, text: Value) -> Value:
    """A method such as `str.isalpha`, by `name`."""
    return _character_test(name)(path, text)


for _name in "alnum alpha ascii decimal digit identifier lower numeric printable space title upper".split():
    method(str, f"is{_name}")(partial(classify_characters, f"is{_name}"))
