"""Intrinsics that strip, split and join strings."""

from __future__ import annotations

import string
from functools import partial

from acorn_db.datatypes import classes as t
from acorn_db.sqlgen import spark as spark_text
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.registry import Primitive, constant, expect, function, method
from acorn_db.translators.intrinsics.text.basic import (
    CHARACTERS,
    EMPTY_TEXT,
    TEXT_LIST,
    TWO_TEXTS,
    concatenation,
    constant_text,
    on_text,
    sliced,
)
from acorn_db.translators.intrinsics.text.character_classes import RARE_SPACES, SPACES, members
from acorn_db.translators.intrinsics.text.search import find, overlaps_itself
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.loops import mapped
from acorn_db.translators.symbolic.merging import merged
from acorn_db.translators.symbolic.packing import when_present
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import negation
from acorn_db.translators.symbolic.values import NONE, Items, Known, Method, Symbolic, Value, is_none

_TRIMS = {"strip": "trim", "lstrip": "ltrim", "rstrip": "rtrim"}
_UNLIMITED, _FALSE = Known(-1), Known(False)
_MAX_SPLITS = 100
_SPACE, _WORD = f"[{SPACES}]", f"[^{SPACES}]+"
_BREAKS = r"\n-\r\x1c-\x1e\x85\x{2028}\x{2029}"


def _kept(name: str, unwanted: str) -> str:
    """A pattern for what stripping leaves."""
    other = f"[^{unwanted}]"
    return {"strip": f"(?s){other}(?:.*{other})?", "lstrip": f"(?s){other}.*", "rstrip": f"(?s)^.*{other}"}[name]


def _ends(name: str, text: str) -> list[str]:
    """SQL for the code point at each end that the method `name` strips."""
    first, last = f"unicode({text})", f"unicode({text}[-1])"
    return {"strip": [first, last], "lstrip": [first], "rstrip": [last]}[name]


def _strip_spaces(name: str) -> Primitive:
    # Most text needs nothing done, and most of the rest only a bare `trim`, which leaves tabs and line breaks.
    def unless_clean(text: str, stripped: str) -> str:
        clean = " AND ".join(f"{end} BETWEEN 33 AND 132" for end in _ends(name, text))
        return f"CASE WHEN {clean} THEN {text} ELSE {stripped} END"

    thorough = unless_clean("_t", f"regexp_extract(_t, '{_kept(name, SPACES)}')")
    sql = unless_clean("$1", f"invoke(lambda _t: {thorough}, {_TRIMS[name]}($1))")
    ends = {"strip": (1, -1), "lstrip": (1,), "rstrip": (-1,)}[name]
    clean = " AND ".join(f"ascii(substring($1, {end}, 1)) BETWEEN 33 AND 132" for end in ends)
    spark = f"CASE WHEN {clean} THEN $1 ELSE {spark_sql.extracted('$1', _kept(name, SPACES))} END"
    return on_text(f"str.{name}()", str, sql, getattr(str, name), total=True, spark=spark)


def strip(name: str, path: Path, text: Value, characters: Value = NONE, /) -> Value:
    """`str.strip`, `lstrip` or `rstrip`, by `name`."""
    if is_none(characters):
        return _strip_spaces(name)(path, text)
    real = getattr(str, name)
    if not (isinstance(characters, Known) and characters.obj):
        spark = "btrim($1, $2)" if name == "strip" else f"{_TRIMS[name]}($2, $1)"
        trim = Primitive(
            f"str.{name}(characters)", TWO_TEXTS, str, f"{_TRIMS[name]}($1, $2)", real, total=True, spark=spark
        )
        return trim(path, text, expect(path, characters, str))
    unwanted = constant_text(path, characters, "the characters")
    clean = " AND ".join(
        f"{end} NOT BETWEEN {ord(min(unwanted))} AND {ord(max(unwanted))}" for end in _ends(name, "$1")
    )
    sql = f"CASE WHEN {clean} THEN $1 ELSE regexp_extract($1, '{_kept(name, members(unwanted))}') END"
    spark = spark_sql.extracted("$1", _kept(name, members(unwanted)))
    stripped = on_text(f"str.{name}({unwanted!r})", str, sql, lambda s: real(s, unwanted), total=True, spark=spark)
    return stripped(path, text)


for _name in _TRIMS:
    method(str, _name)(partial(strip, _name))


# Splitting

_WORDS = (
    f"CASE WHEN regexp_matches($1, '[{RARE_SPACES}]') "
    f"THEN regexp_extract_all($1, '{_WORD}') ELSE list_filter(string_split($1, ' '), lambda _word: _word <> '') END"
)
_SPARK_WORDS = spark_sql.every_match("$1", _WORD)
_SPARK_SPLIT = f"CASE WHEN $2 = '' THEN {CHARACTERS.spark} ELSE {spark_sql.split('$1', '$2')} END"
_SPARK_LINES = spark_text.let(
    "split($1, " + spark_text.quote(rf"\r\n|[{_BREAKS}]") + ", -1)",
    "_p",
    "CASE WHEN try_element_at(_p, -1) = '' THEN slice(_p, 1, array_size(_p) - 1) ELSE _p END",
)
_LINE = rf"[^{_BREAKS}]*(?:\r\n|[{_BREAKS}])|[^{_BREAKS}]+"
WORDS = on_text("str.split()", TEXT_LIST, _WORDS, str.split, total=True, spark=_SPARK_WORDS)
SPLIT = Primitive(
    "str.split(separator), or the characters if that is empty",
    TWO_TEXTS,
    TEXT_LIST,
    "string_split($1, $2)",
    lambda s, separator: s.split(separator) if separator else list(s),
    total=True,
    spark=_SPARK_SPLIT,
)
LINES = on_text(
    "str.splitlines()",
    TEXT_LIST,
    "invoke(lambda _lines: CASE WHEN _lines[-1] = '' THEN _lines[:-2] ELSE _lines END, "
    rf"string_split_regex($1, '\r\n|[{_BREAKS}]'))",
    str.splitlines,
    total=True,
    spark=_SPARK_LINES,
)
LINES_WITH_ENDS = on_text(
    "str.splitlines(True)",
    TEXT_LIST,
    f"regexp_extract_all($1, '{_LINE}')",
    lambda s: s.splitlines(True),
    total=True,
    spark=spark_sql.every_match("$1", _LINE),
)


def split(name: str, path: Path, text: Value, /, sep: Value = NONE, maxsplit: Value = _UNLIMITED) -> Value:
    """`str.split` or `rsplit`, by `name`."""
    most = constant(expect(path, maxsplit, int), "maxsplit")
    if most > _MAX_SPLITS:
        raise Untranslatable(f"maxsplit is over {_MAX_SPLITS}")
    if is_none(sep):
        return path.fresh((WORDS if most < 0 else _some_words(name, most))(path, text))
    path.raise_if(negation(path.truth(expect(path, sep, str))), ValueError)
    if name == "rsplit" and not (isinstance(sep, Known) and not overlaps_itself(constant_text(path, sep, "sep"))):
        if most == 1:
            head, found, tail = partition("rfind", path, text, sep).values
            return path.fresh(merged(path.truth(found), Items(list, (head, tail)), Items(list, (text,))))
        path.require(path.holds("eq", path.operate("len", sep), Known(1)))
    return path.fresh((SPLIT if most < 0 else _some_parts(name, most))(path, text, sep))


def _limited(name: str, most: int, parts: str, rest: str) -> str:
    """SQL for the first or last `most` of `parts`, with `rest` in place of the others."""
    some = (
        f"list_append(_p[:{most}], {rest})" if name == "split" else f"list_prepend({rest}, _p[len(_p) - {most - 1}:])"
    )
    return f"invoke(lambda _p: CASE WHEN len(_p) > {most} THEN {some} ELSE _p END, {parts})"


def _limited_on_spark(name: str, most: int, parts: str, rest: str) -> str:
    some = f"slice(_p, 1, {most}), array({rest})"
    if name == "rsplit":
        some = f"array({rest}), slice(_p, array_size(_p) - {most - 1}, {most})"
    return spark_text.let(parts, "_p", f"CASE WHEN array_size(_p) > {most} THEN concat({some}) ELSE _p END")


def _some_words(name: str, most: int) -> Primitive:
    """The primitive that splits at white space at most `most` times."""
    taken = (
        f"^{_SPACE}*(?:{_WORD}{_SPACE}+){{{most}}}" if name == "split" else f"(?:{_SPACE}+{_WORD}){{{most}}}{_SPACE}*$"
    )
    sql = _limited(name, most, _WORDS, f"regexp_replace($1, '{taken}', '')")
    leading = f"^{_SPACE}*(?:{_WORD}{_SPACE}+){{{most}}}"
    rest = spark_sql.replaced("$1" if name == "split" else "reverse($1)", leading, "")
    spark = _limited_on_spark(name, most, _SPARK_WORDS, rest if name == "split" else f"reverse({rest})")
    return on_text(
        f"str.{name}(None, {most})", TEXT_LIST, sql, lambda s: getattr(s, name)(None, most), total=True, spark=spark
    )


def _some_parts(name: str, most: int) -> Primitive:
    """The primitive that splits at a separator at most `most` times."""

    def real(text: str, separator: str) -> list[str]:
        parts: list[str] = SPLIT.python(text, separator)
        cut = most if name == "split" else len(parts) - most
        if len(parts) <= most:
            return parts
        head, tail = parts[:cut], parts[cut:]
        return [*head, separator.join(tail)] if name == "split" else [separator.join(head), *tail]

    rest = f"_p[{most + 1}:]" if name == "split" else f"_p[:{-most - 1}]"
    sql = _limited(name, most, SPLIT.duckdb, f"concat_ws($2, {rest})")
    others = f"slice(_p, {most + 1 if name == 'split' else 1}, array_size(_p) - {most})"
    spark = _limited_on_spark(name, most, _SPARK_SPLIT, f"array_join({others}, $2)")
    kept = "first" if name == "split" else "last"
    return Primitive(
        f"str.split, rejoining all but the {kept} {most} parts", TWO_TEXTS, TEXT_LIST, sql, real, True, spark=spark
    )


for _name in ("split", "rsplit"):
    method(str, _name)(partial(split, _name))


def partition(search: str, path: Path, text: Value, separator: Value, /) -> Items:
    """`str.partition` if `search` is "find", and `rpartition` if it is "rfind"."""
    path.raise_if(negation(path.truth(expect(path, separator, str))), ValueError)
    position = find(search, path, text, separator)
    found = path.holds("ge", position, Known(0))
    after = path.operate("add", position, path.operate("len", separator))
    parts = (sliced(path, text, stop=position), separator, sliced(path, text, after))
    whole = (text, EMPTY_TEXT, EMPTY_TEXT) if search == "find" else (EMPTY_TEXT, EMPTY_TEXT, text)
    return Items(tuple, tuple(map(partial(merged, found), parts, whole)))


method(str, "partition")(partial(partition, "find"))
method(str, "rpartition")(partial(partition, "rfind"))


@method(str, "splitlines")
def split_lines(path: Path, text: Value, /, keepends: Value = _FALSE) -> Value:
    with_ends = constant(expect(path, keepends, bool, int), "keepends")
    return path.fresh((LINES_WITH_ENDS if with_ends else LINES)(path, text))


# Joining

_STRINGS = t.ArrayType(t.STRING)
JOIN = Primitive(
    "str.join, passing over None",
    (t.STRING, _STRINGS),
    str,
    when_present(2, "concat_ws($1, $2)"),
    lambda separator, parts: separator.join(part for part in parts if part is not None),
    total=True,
    spark="array_join($2, $1)",
)
HAS_NONE = Primitive(
    "None in a list of strings",
    (_STRINGS,),
    bool,
    "list_count($1) < len($1)",
    lambda parts: None in parts,
    total=True,
    spark=spark_sql.has_null("$1"),
)


@method(str, "join")
def join(path: Path, separator: Value, iterable: Value, /) -> Value:
    def as_part(element: Value) -> Value:
        if not issubclass(element.cls, str):
            path.throw(TypeError)
        return expect(path, element, str)

    def joined(elements: Value) -> Value:
        if isinstance(elements, Items):
            parts = [path.each_case([element], as_part) for element in elements.values]
            return concatenation([piece for part in parts for piece in (separator, part)][1:])
        assert isinstance(elements, Symbolic)
        if elements.shape.parts[0].cls is not str:
            path.raise_if(path.truth(elements), TypeError)
            return EMPTY_TEXT
        if elements.shape.parts[0].optional:
            path.raise_if(HAS_NONE.term(path, elements), TypeError)
        return JOIN(path, separator, elements)

    return path.each_case([path.operate("iter", iterable)], joined)


@function(string.capwords)
def capitalize_words(path: Path, s: Value, sep: Value = NONE) -> Value:
    words = path.call(path.attribute(s, "split"), sep)
    capitalised = mapped(path, words, lambda word: path.call(Method(word, "capitalize")))
    return join(path, Known(" ") if is_none(sep) else sep, capitalised)
