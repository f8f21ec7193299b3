"""Intrinsics that find, count and replace parts of strings."""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Term
from acorn_db.sqlgen import spark as spark_text
from acorn_db.sqlgen.duckdb import quote
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.registry import Primitive, constant, expect, function, method, operator
from acorn_db.translators.intrinsics.text.basic import LONGEST, TEXT, TWO_TEXTS, constant_text, on_text, sliced
from acorn_db.translators.intrinsics.text.character_classes import IS_ASCII, escaped, members
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.merging import merged
from acorn_db.translators.symbolic.packing import as_items
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import either, test
from acorn_db.translators.symbolic.values import NONE, Items, Known, Method, Unordered, Value, boolean, is_none, term_of

_POSITIONS = (-1, LONGEST)
_EVERY = Known(-1)
_MAX_PASSES = 32


def _last_on_spark(part: str) -> str:
    from_the_end = f"instr(reverse($1), reverse({part}))"
    return f"CASE WHEN NOT contains($1, {part}) THEN -1L ELSE 1L + length($1) - length({part}) - {from_the_end} END"


FIND = Primitive(
    "str.find",
    TWO_TEXTS,
    int,
    "strpos($1, $2) - 1",
    str.find,
    total=True,
    bounds=_POSITIONS,
    spark="instr($1, $2) - 1L",
)
FIND_LAST = Primitive(
    "str.rfind",
    TWO_TEXTS,
    int,
    "CASE WHEN NOT contains($1, $2) THEN -1 "
    f"WHEN {IS_ASCII} THEN strlen($1) - strlen($2) + 1 - strpos(reverse($1), reverse($2)) "
    "WHEN length($2) = 1 THEN length($1) - length(string_split($1, $2)[-1]) - 1 END",
    str.rfind,
    bounds=_POSITIONS,
    spark=_last_on_spark("$2"),
)
COUNT = Primitive(
    "str.count",
    TWO_TEXTS,
    int,
    "CASE WHEN $2 = '' THEN length($1) + 1 ELSE len(string_split($1, $2)) - 1 END",
    str.count,
    total=True,
    bounds=(0, LONGEST + 1),
    spark="CASE WHEN $2 = '' THEN length($1) + 1L ELSE (length($1) - length(replace($1, $2, ''))) div length($2) END",
)
REPLACE = Primitive(
    "str.replace of something",
    (t.STRING, t.STRING, t.STRING),
    str,
    "CASE WHEN $2 <> '' THEN replace($1, $2, $3) END",
    str.replace,
    spark="CASE WHEN $2 <> '' THEN replace($1, $2, $3) END",
)


@operator("contains", str, object)
def contains(path: Path, text: Value, part: Value) -> Value:
    return boolean(test("str.contains", term_of(text), term_of(expect(path, part, str))))


def _window(path: Path, text: Value, part: Value, start: Value, end: Value) -> Value:
    """The slice of `text` in which to look for `part`."""
    expect(path, part, str)
    if is_none(start) and is_none(end):
        return text
    # An empty slice holds the empty string, even where the range that it came from does not.
    path.require(path.truth(part))
    return sliced(path, text, start, end)


def has_affix(name: str, path: Path, text: Value, affix: Value, start: Value = NONE, end: Value = NONE, /) -> Value:
    """`str.startswith` or `str.endswith`, by `name`."""

    def has(one: Value) -> Term:
        return test(f"str.{name}", term_of(_window(path, text, one, start, end)), term_of(one))

    if isinstance(affix, Unordered) and affix.kind is tuple:
        affix = path.call(Known(tuple), affix.elements)
    choices = as_items(affix)
    if not (isinstance(choices, Items) and issubclass(choices.kind, tuple)):
        return boolean(has(affix))
    # Python complains of a member that is no string only if none before it matches.
    with path.raising_goes_to_python():
        return path.each_case(choices.values, lambda *each: boolean(either(*map(has, each))))


for _name in ("startswith", "endswith"):
    method(str, _name)(partial(has_affix, _name))


@method(str, "removeprefix")
def remove_prefix(path: Path, text: Value, prefix: Value, /) -> Value:
    found = has_affix("startswith", path, text, expect(path, prefix, str))
    return merged(term_of(found), sliced(path, text, path.operate("len", prefix)), text)


@method(str, "removesuffix")
def remove_suffix(path: Path, text: Value, suffix: Value, /) -> Value:
    found = has_affix("endswith", path, text, expect(path, suffix, str))
    kept = path.operate("sub", path.operate("len", text), path.operate("len", suffix))
    return merged(term_of(found), sliced(path, text, stop=kept), text)


def overlaps_itself(part: str) -> bool:
    """Whether two occurrences of `part` can overlap.

    If not, searches from the left and the right find the same places.
    """
    return any(part.endswith(part[:size]) for size in range(1, len(part)))


def _last_position(path: Path, text: Value, part: Value) -> Value:
    if not (isinstance(part, Known) and part.obj):
        return FIND_LAST(path, text, part)
    wanted = constant_text(path, part, "the part")
    through = (
        f"length(regexp_extract($1, '(?s)^.*{escaped(wanted)}'))"
        if overlaps_itself(wanted)
        else f"length($1) - length(string_split($1, {quote(wanted)})[-1])"
    )
    sql = f"CASE WHEN NOT contains($1, {quote(wanted)}) THEN -1 ELSE {through} - {len(wanted)} END"
    name = f"str.rfind({wanted!r})"
    spark = _last_on_spark(spark_text.quote(wanted))
    return Primitive(name, TEXT, int, sql, lambda s: s.rfind(wanted), True, bounds=_POSITIONS, spark=spark)(path, text)


def find(name: str, path: Path, text: Value, part: Value, start: Value = NONE, end: Value = NONE, /) -> Value:
    """`str.find`, `rfind`, `index` or `rindex`, by `name`."""
    window = _window(path, text, part, start, end)
    position = _last_position(path, window, part) if name.startswith("r") else FIND(path, window, part)
    missing = path.holds("lt", position, Known(0))
    if name.endswith("index"):
        path.raise_if(missing, ValueError)
    if is_none(start):
        return position
    skipped = path.operate("len", sliced(path, text, stop=start))
    return merged(missing, position, path.operate("add", position, skipped))


for _name in ("find", "rfind", "index", "rindex"):
    method(str, _name)(partial(find, _name))


@method(str, "count")
def count(path: Path, text: Value, part: Value, start: Value = NONE, end: Value = NONE, /) -> Value:
    return COUNT(path, _window(path, text, part, start, end), part)


@method(str, "replace")
def replace(path: Path, text: Value, old: Value, new: Value, most: Value = _EVERY, /) -> Value:
    expect(path, old, str)
    expect(path, new, str)
    if constant(expect(path, most, int), "the count") >= 0:
        path.require(path.truth(old))
        return path.call(Method(new, "join"), path.call(Method(text, "split"), old, most))
    if not (isinstance(old, Known) and old.obj):
        return REPLACE(path, text, old, new)
    part = constant_text(path, old, "what is replaced")
    sql, spark = (f"replace($1, {quoted(part)}, $2)" for quoted in (quote, spark_text.quote))
    replacing = Primitive(
        f"str.replace of {part!r}", TWO_TEXTS, str, sql, lambda s, by: s.replace(part, by), True, spark=spark
    )
    return replacing(path, text, new)


@function(str.maketrans)
def constant_table(path: Path, *parts: Value) -> Value:
    """Refuse symbolic arguments. Registering `str.maketrans` lets calls on constants be folded."""
    raise Untranslatable("the table differs from row to row")


@method(str, "translate")
def translate(path: Path, text: Value, table: Value, /) -> Value:
    """`str.translate`, as one pass for each replacement. DuckDB's own `translate` rebuilds its table for every row."""
    changes = _changes(path, table)
    sources: dict[str, list[str]] = defaultdict(list)
    for old, new in changes.items():
        sources[new].append(old)
    if len(sources) > _MAX_PASSES:
        raise Untranslatable("Python is faster with so large a table")
    sql = spark = "$1"
    while sources:
        # A pass must not produce what a later one would replace again.
        ready = [new for new in sources if all(changes.get(c, new) == new or changes[c] not in sources for c in new)]
        if not ready:
            raise Untranslatable("Python is faster with a table that swaps characters")
        new, olds = ready[0], sources.pop(ready[0])
        rewrite = quote(new.replace("\\", "\\\\"))
        several = f"regexp_replace({sql}, '[{members(olds)}]', {rewrite}, 'g')"
        sql = several if olds[1:] else f"replace({sql}, {quote(olds[0])}, {quote(new)})"
        spark = spark_sql.replaced(spark, f"[{members(olds)}]", spark_sql.as_template(new))
    real = str.maketrans(changes)
    name = f"str.translate of {''.join(changes)!r}"
    return (
        on_text(name, str, sql, lambda s: s.translate(real), total=True, spark=spark)(path, text) if changes else text
    )


def _changes(path: Path, table: Value) -> dict[str, str]:
    """A constant translation table as {character: replacement}, without the entries that change nothing."""
    entries = as_items(expect(path, table, dict))
    if not isinstance(entries, Items):
        raise Untranslatable("the table must be a constant")
    changes = {}
    for code, entry in zip(entries.names or (), entries.values, strict=True):
        new = constant(entry, "the table")
        if not _is_code_point(code) or not (new is None or type(new) is str or _is_code_point(new)):
            raise Untranslatable("the table must map code points to code points, strings or None")
        changes[chr(code)] = constant_text(path, Known(chr(new) if type(new) is int else new or ""), "the table")
    return {old: new for old, new in changes.items() if old != new}


def _is_code_point(code: object) -> bool:
    return type(code) is int and (0 <= code < 0xD800 or 0xE000 <= code < 0x110000)
