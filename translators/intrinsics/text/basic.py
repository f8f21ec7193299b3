"""Intrinsics that compare, index, slice, repeat and pad strings. Python and DuckDB both count in code points."""

from __future__ import annotations

import operator as python
import sys
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Constant, Meaning, Term
from acorn_db.sqlgen import spark as spark_text
from acorn_db.sqlgen.duckdb import quote
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.numeric.numbers import INTS, as_int
from acorn_db.translators.intrinsics.registry import Primitive, constant, expect, function, method, operator
from acorn_db.translators.intrinsics.text.character_classes import IS_ASCII
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.merging import merged
from acorn_db.translators.symbolic.packing import when_present
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import both, negation, op, test
from acorn_db.translators.symbolic.values import NONE, Items, Known, Shape, Value, boolean, is_none, scalar, term_of

TEXT, TWO_TEXTS, TEXT_AND_INT = (t.STRING,), (t.STRING, t.STRING), (t.STRING, t.LONG)
TEXT_LIST = Shape(list, (Shape(str),))
EMPTY_TEXT = Known("")
LONGEST = 2**31 - 1
"""The greatest length of a string in Spark."""
_MAX_REPEATED = 2**16


def on_text(
    name: str, returns: type | Shape, duckdb: str, real: Callable[[str], Any], *, total: bool, spark: str | None = None
) -> Primitive:
    """Make a `Primitive` that takes one string. `real` is the same operation in Python."""
    return Primitive(name, TEXT, returns, duckdb, real, total=total, spark=spark)


def _clamped(hole: str) -> str:
    """SQL that limits an index to `LONGEST` either way."""
    return f"CASE WHEN {hole} > {LONGEST} THEN {LONGEST} WHEN {hole} < -{LONGEST} THEN -{LONGEST} ELSE {hole} END"


def _between_on_spark(start: object, stop: object) -> str:
    """Spark SQL for `$1[start:stop]`."""
    return f"substring($1, {spark_sql.span('length($1)', str(start), str(stop))})"


BEFORE = Primitive("str <", TWO_TEXTS, bool, "$1 < $2", python.lt, total=True, spark="$1 < $2")
HEAD = Primitive(
    "str[:n]",
    TEXT_AND_INT,
    str,
    f"left($1, {_clamped('$2')})",
    lambda s, n: s[:n],
    total=True,
    meaning=Meaning("str.slice_to"),
    spark=when_present(2, _between_on_spark(0, "$2")),
)
SLICE = Primitive(
    "str[i:j]",
    (t.STRING, t.LONG, t.LONG),
    str,
    f"array_slice($1, {_clamped('$2')} + CAST($2 >= 0 AS BIGINT), {_clamped('$3')} - CAST($3 < 0 AS BIGINT))",
    lambda s, start, stop: s[start:stop],
    total=True,
    meaning=Meaning("str.slice"),
    spark=when_present(3, _between_on_spark("$2", "$3")),
)
TAIL = Primitive(
    "str[n:]",
    TEXT_AND_INT,
    str,
    f"CASE WHEN $2 < 0 THEN right($1, -greatest($2, -{LONGEST})) "
    f"WHEN $2 >= 0 THEN substring($1, least($2, {LONGEST}) + 1) END",
    lambda s, n: s[n:],
    total=True,
    meaning=Meaning("str.slice_from"),
    spark=when_present(2, _between_on_spark("$2", LONGEST)),
)
CHARACTER = Primitive(
    "str[i], or '' past either end",
    TEXT_AND_INT,
    str,
    f"array_extract($1, {_clamped('$2')} + CAST($2 >= 0 AS BIGINT))",
    lambda s, at: s[at] if -len(s) <= at < len(s) else "",
    total=True,
    meaning=Meaning("str.index"),
    spark="CASE WHEN $2 >= length($1) OR $2 < -length($1) THEN '' "
    "WHEN $2 < length($1) THEN substring($1, CAST($2 AS INT) + CAST($2 >= 0 AS INT), 1) END",
)
CHARACTERS = on_text(
    "the characters of a str",
    TEXT_LIST,
    "string_split($1, '')",
    list,
    total=True,
    spark=spark_sql.every_match("$1", "(?s)."),
)
# Outside ASCII, DuckDB's `reverse` keeps a letter and its accents together.
REVERSED = on_text(
    "str[::-1]",
    str,
    f"CASE WHEN {IS_ASCII} THEN reverse($1) ELSE array_to_string(list_reverse(string_split($1, '')), '') END",
    lambda s: s[::-1],
    total=True,
    spark="reverse($1)",
)
REPEATED = Primitive(
    "str * int, up to 64 kB",
    TEXT_AND_INT,
    str,
    f"CASE WHEN $2 <= {_MAX_REPEATED} // (strlen($1) + 1) THEN repeat($1, $2) END",
    python.mul,
    raises=True,
    spark=f"CASE WHEN $2 <= {_MAX_REPEATED} div (octet_length($1) + 1) "
    "THEN repeat($1, CAST(greatest($2, 0) AS INT)) END",
)
AFTER_SIGN = Primitive(
    "putting padding after a sign",
    TWO_TEXTS,
    str,
    "CASE WHEN unicode($1) IN (43, 45) THEN left($1, 1) || $2 || substring($1, 2) ELSE $2 || $1 END",
    lambda s, padding: s[0] + padding + s[1:] if s.startswith(("+", "-")) else padding + s,
    total=True,
    spark="CASE WHEN ascii($1) IN (43, 45) THEN left($1, 1) || $2 || substring($1, 2) ELSE $2 || $1 END",
)
CODE_POINT = Primitive(
    "ord() of the first character, or -1",
    TEXT,
    int,
    "CAST(unicode($1) AS BIGINT)",
    lambda s: ord(s[0]) if s else -1,
    total=True,
    bounds=(-1, sys.maxunicode),
    spark="CASE WHEN $1 = '' THEN -1L ELSE CAST(ascii($1) AS BIGINT) END",
)
FROM_CODE_POINT = Primitive(
    "chr(), surrogates apart",
    (t.LONG,),
    str,
    f"CASE WHEN $1 BETWEEN 0 AND 55295 OR $1 BETWEEN 57344 AND {sys.maxunicode} THEN chr(CAST($1 AS INTEGER)) END",
    chr,
    # Spark's `chr` stops at 255. The first four bytes give the byte order.
    spark=f"CASE WHEN $1 BETWEEN 0 AND 55295 OR $1 BETWEEN 57344 AND {sys.maxunicode} "
    "THEN decode(unhex('0000feff' || lpad(hex($1), 8, '0')), 'UTF-32') END",
)


def constant_text(path: Path, value: Value, what: str) -> str:
    """The value of an argument that must be a constant string which SQL can hold. `what` names it in the refusal."""
    constant(expect(path, value, str), what)
    term = term_of(value)
    assert isinstance(term, Constant)
    return str(term.value)


def concatenation(pieces: Iterable[Value]) -> Value:
    """The strings `pieces` joined together, with constants folded and empty ones dropped."""

    def joined(a: Value, b: Value) -> Value:
        if isinstance(a, Known) and isinstance(b, Known):
            return Known(a.obj + b.obj)
        return scalar(op("str.concat", term_of(a), term_of(b)), str)

    return reduce(joined, [p for p in pieces if not (isinstance(p, Known) and p.obj == "")] or [EMPTY_TEXT])


@operator("eq", str, str)
def equal(path: Path, a: Value, b: Value) -> Value:
    return boolean(test("eq", term_of(a), term_of(b)))


@operator("lt", str, str)
def sorts_before(path: Path, a: Value, b: Value) -> Value:
    return BEFORE(path, a, b)


@operator("gt", str, str)
def sorts_after(path: Path, a: Value, b: Value) -> Value:
    return BEFORE(path, b, a)


@operator("le", str, str)
def sorts_no_later(path: Path, a: Value, b: Value) -> Value:
    return boolean(negation(BEFORE.term(path, b, a)))


@operator("ge", str, str)
def sorts_no_earlier(path: Path, a: Value, b: Value) -> Value:
    return boolean(negation(BEFORE.term(path, a, b)))


@operator("truth", str)
def is_not_empty(path: Path, text: Value) -> Value:
    return boolean(negation(test("eq", term_of(text), term_of(EMPTY_TEXT))))


@operator("add", str, str)
def concatenate(path: Path, a: Value, b: Value) -> Value:
    return concatenation([a, b])


@operator("mul", str, INTS)
def repeat(path: Path, text: Value, count: Value) -> Value:
    return REPEATED(path, text, as_int(count))


@operator("mul", INTS, str)
def repeat_count_first(path: Path, count: Value, text: Value) -> Value:
    return repeat(path, text, count)


@operator("len", str)
def length(path: Path, text: Value) -> Value:
    return scalar(op("str.len", term_of(text), type=t.LONG), int)


@operator("iter", str)
def characters(path: Path, text: Value) -> Value:
    return CHARACTERS(path, text)


@function(ord)
def code_point(path: Path, character: Value, /) -> Value:
    path.raise_if(path.holds("ne", path.operate("len", expect(path, character, str)), Known(1)), TypeError)
    return CODE_POINT(path, character)


@function(chr)
def from_code_point(path: Path, number: Value, /) -> Value:
    # Past a C int, the class of the exception depends on Python's version.
    path.require(_between(path, expect(path, number, int), -LONGEST, LONGEST))
    path.raise_if(negation(_between(path, number, 0, sys.maxunicode)), ValueError)
    return FROM_CODE_POINT(path, number)


def _between(path: Path, number: Value, low: int, high: int) -> Term:
    return both(path.holds("ge", number, Known(low)), path.holds("le", number, Known(high)))


# Indexes and slices


@operator("getitem", str, INTS)
def character_at(path: Path, text: Value, index: Value) -> Value:
    size = path.operate("len", text)
    if not (isinstance(index, Known) and abs(index.obj) < LONGEST):
        inside = both(path.holds("lt", index, size), path.holds("ge", index, path.operate("neg", size)))
        path.raise_if(negation(inside), IndexError)
        return CHARACTER(path, text, as_int(index))
    at = int(index.obj)
    too_short = negation(path.truth(text)) if at in (0, -1) else path.holds("le", size, Known(max(at, ~at)))
    path.raise_if(too_short, IndexError)
    sql = f"array_extract($1, {at + (at >= 0)})"
    name = f"str[{at}], or '' past the end"
    meaning = Meaning("str.index", (at,))
    spark = f"substring($1, {at + (at >= 0)}, 1)"
    character = Primitive(name, TEXT, str, sql, lambda s: CHARACTER.python(s, at), True, meaning=meaning, spark=spark)
    return character(path, text)


@operator("getitem", str, slice)
def slice_of(path: Path, text: Value, key: Value) -> Value:
    def with_bounds(start: Value, stop: Value, step: Value) -> Value:
        stride = 1 if is_none(step) else constant(expect(path, step, int), "the step of a slice")
        if stride == 0:
            path.throw(ValueError)
        if abs(stride) > 1:
            raise Untranslatable("Python is faster at a slice that skips characters")
        return (sliced if stride > 0 else _backwards)(path, text, start, stop)

    if isinstance(key, Items):
        return path.each_case(key.values, with_bounds)
    bounds = constant(key, "the slice")
    return with_bounds(Known(bounds.start), Known(bounds.stop), Known(bounds.step))


def sliced(path: Path, text: Value, start: Value = NONE, stop: Value = NONE) -> Value:
    """`text[start:stop]`."""
    for bound in (start, stop):
        if not is_none(bound):
            expect(path, bound, *INTS)
    if isinstance(start, Known) and isinstance(stop, Known):
        first, last = (None if b.obj is None else max(-LONGEST, min(int(b.obj), LONGEST)) for b in (start, stop))
        return text if not first and last is None else _constant_slice(first or 0, last)(path, text)
    if is_none(stop):
        return TAIL(path, text, as_int(start))
    if isinstance(start, Known) and not start.obj:
        return HEAD(path, text, as_int(stop))
    return SLICE(path, text, as_int(start), as_int(stop))


def _constant_slice(start: int, stop: int | None) -> Primitive:
    """The primitive for `text[start:stop]` with constant bounds."""
    if stop is None:
        sql = f"right($1, {-start})" if start < 0 else f"substring($1, {start + 1})"
    elif start == 0:
        sql = f"left($1, {stop})"
    elif 0 < start <= stop:
        sql = f"substring($1, {start + 1}, {stop - start})"
    else:
        sql = f"array_slice($1, {start + (start >= 0)}, {stop - (stop < 0)})"
    is_simple = start < LONGEST and (stop is None or 0 <= start <= stop)
    spark = sql if is_simple else when_present(1, _between_on_spark(start, LONGEST if stop is None else stop))
    name = f"str[{start}:{'' if stop is None else stop}]"
    meaning = Meaning("str.slice_from", (start,)) if stop is None else Meaning("str.slice", (start, stop))
    return Primitive(name, TEXT, str, sql, lambda s: s[start:stop], total=True, meaning=meaning, spark=spark)


def _backwards(path: Path, text: Value, start: Value, stop: Value) -> Value:
    """`text[start:stop:-1]`."""

    def following(bound: Value, after_the_last: Value) -> Value:
        if is_none(bound):
            return NONE
        is_last = path.holds("eq", expect(path, bound, *INTS), Known(-1))
        return merged(is_last, after_the_last, path.operate("add", bound, Known(1)))

    end = Known(LONGEST)
    return REVERSED(path, sliced(path, text, following(stop, end), following(start, end)))


# Padding


def padded(path: Path, text: Value, width: Value, fill: Value, align: str) -> Value:
    """`text` padded with `fill` to `width`.

    `align` is as in a format spec, or "center" for `str.center`, which divides an odd amount of padding differently.
    """

    def padding(count: Value) -> Value:
        if not (isinstance(fill, Known) and isinstance(width, Known) and 0 <= width.obj <= _MAX_REPEATED):
            return path.operate("mul", fill, count)
        character, most = constant_text(path, fill, "the fill"), int(width.obj)
        sql = f"repeat({quote(character)}, CASE WHEN $1 > {most} THEN {most} ELSE $1 END)"
        name = f"repeating {character!r} up to {most} times"
        times = f"CASE WHEN $1 > {most} THEN {most} WHEN $1 < 0 THEN 0 ELSE TRY_CAST($1 AS INT) END"
        spark = f"repeat({spark_text.quote(character)}, {times})"
        return Primitive(name, (t.LONG,), str, sql, lambda n: character * min(n, most), True, spark=spark)(path, count)

    missing = path.operate("sub", width, path.operate("len", text))
    match align:
        case "<":
            return concatenation([text, padding(missing)])
        case ">":
            return concatenation([padding(missing), text])
        case "=":
            return AFTER_SIGN(path, text, padding(missing))
    extra = path.operate("mod", width, Known(2)) if align == "center" else Known(0)
    before = path.operate("floordiv", path.operate("add", missing, extra), Known(2))
    return concatenation([padding(before), text, padding(path.operate("sub", missing, before))])


_SPACE = Known(" ")


def justify(align: str, path: Path, text: Value, width: Value, fill: Value = _SPACE, /) -> Value:
    """`str.ljust`, `str.rjust` or `str.center`, by `align`."""
    expect(path, width, int)
    path.raise_if(path.holds("ne", path.operate("len", expect(path, fill, str)), Known(1)), TypeError)
    return padded(path, text, width, fill, align)


for _name, _align in [("ljust", "<"), ("rjust", ">"), ("center", "center")]:
    method(str, _name)(partial(justify, _align))


@method(str, "zfill")
def fill_with_zeros(path: Path, text: Value, width: Value, /) -> Value:
    return padded(path, text, expect(path, width, int), Known("0"), "=")
