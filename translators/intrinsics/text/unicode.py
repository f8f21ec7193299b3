"""Intrinsics for the `unicodedata` module: normal forms, and the functions that are used to strip accents."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Operation
from acorn_db.sqlgen import spark as spark_text
from acorn_db.sqlgen.duckdb import quote
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.registry import Primitive, constant, expect, function
from acorn_db.translators.intrinsics.text.character_classes import (
    EUROPEAN,
    IDEOGRAPHS_AND_EMOJI,
    IS_ASCII,
    characters,
    has_only,
    has_only_on_spark,
    those,
    without,
)
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.values import Symbolic, Value

_FORMS: dict[str, Any] = {f"unicodedata.normalize to {form}": form for form in ("NFC", "NFD", "NFKC", "NFKD")}
_NUL = [(0, 0)]
"""The NUL character, which DuckDB's normalisation takes for the end of the text."""


@cache
def _normalising(name: str) -> Primitive:
    """The primitive for a normal form. It returns text that is already normal, and is NULL for the rest.

    Most text has nothing to normalise, and Python normalises the rest faster than DuckDB.
    """
    form = _FORMS[name]
    changing = those(EUROPEAN, lambda one: unicodedata.combining(one) > 0 or not unicodedata.is_normalized(form, one))
    settled = without(EUROPEAN + IDEOGRAPHS_AND_EMOJI, changing)
    sql, spark = (f"CASE WHEN {test(settled)} THEN $1 END" for test in (has_only, has_only_on_spark))
    return Primitive(name, (t.STRING,), str, sql, partial(unicodedata.normalize, form), spark=spark)


@function(unicodedata.normalize)
def normalize(path: Path, form: Value, text: Value, /) -> Value:
    name = f"unicodedata.normalize to {constant(expect(path, form, str), 'the form')}"
    expect(path, text, str)
    if name not in _FORMS:
        # Python does not look at the form if the text is empty.
        path.raise_if(path.truth(text), ValueError)
        return text
    return _normalising(name)(path, text)


@cache
def _folding_to_ascii(form: Any) -> Primitive:
    """The primitive that decomposes text and keeps only its ASCII characters."""

    def python(text: str) -> str:
        return unicodedata.normalize(form, text).encode("ascii", "ignore").decode()

    def is_ascii_with_accents(character: str) -> bool:
        parts = unicodedata.normalize("NFD", character)
        return python(character) == "".join(part for part in parts if unicodedata.category(part) != "Mn")

    # Dropping other characters takes DuckDB longer than it takes Python.
    allowed = without(those(EUROPEAN, is_ascii_with_accents), _NUL)
    sql = f"CASE WHEN {IS_ASCII} THEN $1 WHEN {has_only(allowed)} THEN strip_accents($1) END"
    # Spark cannot normalise, but here each character becomes at most one, whatever is beside it.
    plain = {c: python(c) for c in characters(allowed) if not c.isascii() and python(c)}
    table = ", ".join(spark_text.quote("".join(side)) for side in (plain, plain.values()))
    folded = spark_sql.replaced(f"translate($1, {table})", r"[^\x00-\x7f]", "")
    spark = f"CASE WHEN {spark_sql.IS_ASCII} THEN $1 WHEN {has_only_on_spark(allowed)} THEN {folded} END"
    return Primitive(f"the ASCII characters of the {form} form", (t.STRING,), str, sql, python, spark=spark)


def ascii_of_decomposed(path: Path, text: Value) -> Value | None:
    """The ASCII characters of `text` if it is directly the result of NFD or NFKD, and otherwise None.

    DuckDB can do both steps at once.
    """
    match text:
        case Symbolic(Operation(name, (original,))) if _FORMS.get(name) in ("NFD", "NFKD"):
            return _folding_to_ascii(_FORMS[name])(path, original)
    return None


@cache
def _property(python: Callable[[str], Any]) -> Primitive:
    """The primitive for a property of one character, as a look-up in a table made by the running Python."""
    alphabets = characters(EUROPEAN[:1])
    returns = type(python("a"))
    table = f"string_split({quote(' '.join(str(python(character)) for character in alphabets))}, ' ')"
    typed = table if returns is str else f"CAST({table} AS BIGINT[])"
    ideograph = quote(python("\u4e00")) if returns is str else python("\u4e00")
    sql = (
        f"CASE WHEN length($1) = 1 THEN CASE WHEN unicode($1) BETWEEN {0x4E00} AND {0x9FFF} THEN {ideograph} "
        f"ELSE ({typed})[unicode($1) + 1] END END"
    )
    name = f"unicodedata.{python.__name__} of Latin, Greek, Cyrillic and Chinese characters"
    return Primitive(name, (t.STRING,), returns, sql, python, raises=True)


@function(unicodedata.combining)
def combining_class(path: Path, character: Value, /) -> Value:
    return _property(unicodedata.combining)(path, expect(path, character, str))


@function(unicodedata.category)
def category(path: Path, character: Value, /) -> Value:
    return _property(unicodedata.category)(path, expect(path, character, str))
