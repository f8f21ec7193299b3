"""Intrinsics for the `re` module, with patterns that are the same on every row."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from types import FunctionType
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.sqlgen import spark as spark_text
from acorn_db.sqlgen.duckdb import quote
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.containers.sql_lists import members
from acorn_db.translators.intrinsics.registry import Primitive, constant, expect, function, method, operator
from acorn_db.translators.intrinsics.text.regex_syntax import Re2, for_re2
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.loops import mapped
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.values import NONE, Items, Known, Lazy, Method, Shape, Value, is_scalar

_ZERO = Known(0)
_TEXTS = Shape(list, (Shape(str),))
_MAX_REFERENCES = 9
_CUT = "\uffff"
"""Marks where to split. It is a Unicode noncharacter, so the rare text that holds one is left to Python."""
_FIRST_SURROGATE = 0xD800
_UNCUT = (f"NOT contains($1, {quote(_CUT)})",) * 2
_SKIPPED = f"{spark_sql.ANY_CHARACTER}*?"

ESCAPE = Primitive(
    "re.escape",
    (t.STRING,),
    str,
    r"regexp_replace($1, '[\t-\r #$&(-+\-.?\[-\^{-~]', '\\\0', 'g')",
    re.escape,
    total=True,
    spark=spark_sql.replaced("$1", r"[\t-\r #$&(-+\-.?\[-\^{-~]", r"\\$0"),
)


def _primitive(
    pattern: Re2,
    what: str,
    returns: type | Shape,
    sql: str,
    python: Callable[..., Any],
    *checks: tuple[str, str],
    spark: str | None,
    arity: int = 1,
) -> Primitive:
    """Make a primitive for an operation with `pattern`. It is NULL on text that fails the pattern's checks or `checks`.

    Each check is a pair of DuckDB SQL and Spark SQL.
    """
    conditions = pattern.checks | dict(checks)
    guard, spark_guard = " AND ".join(conditions), " AND ".join([*conditions.values(), *pattern.spark_limits])
    spark = f"CASE WHEN {spark_guard} THEN {spark} END" if spark and spark_guard else spark
    name = f"{what} with {pattern.source!r}"
    guarded = f"CASE WHEN {guard} THEN {sql} END" if guard else sql
    return Primitive(
        name,
        (t.STRING,) * arity,
        returns,
        guarded,
        python,
        total=not guard,
        spark=spark,
        partial_on_spark=bool(spark_guard),
    )


def _with_pattern(path: Path, pattern: Value, flags: Value, use: Callable[[Re2], Value], single: bool = False) -> Value:
    """Call `use` with each constant pattern that the rows may have, translated.

    `single` means that one match is wanted.
    """

    def compiled(source: Value) -> Value:
        try:
            result = re.compile(constant(source, "the pattern"), constant(flags, "the flags"))
        except (re.error, TypeError, ValueError, OverflowError) as error:
            path.throw(type(error))
        if not isinstance(result.pattern, str):
            raise Untranslatable("only patterns over text translate, not over bytes")
        return use(for_re2(result, single=single))

    return path.each_constant(pattern, compiled)


@function(re.compile)
def compile_a_constant(path: Path, pattern: Value, flags: Value = _ZERO) -> Value:
    return _with_pattern(path, pattern, flags, lambda compiled: Known(compiled.source), single=True)


@function(re.escape)
def escape(path: Path, pattern: Value) -> Value:
    return ESCAPE(path, expect(path, pattern, str))


# Finding one match


@dataclass(frozen=True)
class _Search:
    """A pattern and the function that ran it: "search", "match" or "fullmatch".

    A match object is represented as a record whose one field is the text, and whose field name is a `_Search`. Each use
    of the match runs the search again.
    """

    pattern: Re2
    how: str

    @property
    def _start(self) -> str:
        return "" if self.how == "search" else "^"

    def sql(self, number: int | None = None) -> str:
        """The pattern as a DuckDB literal, capturing only the group `number`."""
        body = self.pattern.text([number] if number else ())
        sequel = "$" if self.how == "fullmatch" else self.pattern.sequel
        return quote(self._start + (f"({body})" if number == 0 else body) + sequel)

    def java(self, number: int | None = None, opening: str = "(") -> str:
        """The pattern for Java, capturing only the group `number`."""
        body = self.pattern.java([number] if number else (), opening)
        sequel = "$" if self.how == "fullmatch" else self.pattern.sequel
        return self._start + (f"({body})" if number == 0 else body) + sequel.replace("$", r"\z")

    def query(
        self, what: str, returns: type, sql: str, spark: str | None, answer: Callable[[re.Match[str]], Any]
    ) -> Primitive:
        """Make a primitive that reads one fact of the match.

        Where nothing matches, it gives False, zero or empty text.
        """
        find = getattr(self.pattern.source, self.how)

        def python(text: str) -> Any:
            return answer(found) if (found := find(text)) else returns()

        return _primitive(self.pattern, f"{what} of re.{self.how}", returns, sql, python, spark=spark)

    def group(self, path: Path, text: Value, key: object, default: Value = NONE) -> Value:
        """The text of the group `key`, or `default` on rows where the group is unset."""
        source = self.pattern.source
        number = source.groupindex.get(key) if isinstance(key, str) else key
        if not isinstance(number, int) or not 0 <= number <= source.groups:
            path.throw(IndexError)
        arguments = f"$1, {self.sql(number)}, 1"
        is_steady = number not in self.pattern.repeated
        spark = spark_sql.extracted("$1", self.java(number), 1) if is_steady else None
        content = self.query(f"group {number}", str, f"regexp_extract({arguments})", spark, lambda m: m[number] or "")
        if number not in self.pattern.optional:
            return content(path, text)
        sql = f"list_count(regexp_extract_all({arguments})[:1]) = 1"
        # A reference to an empty group fails only if that is unset. The atomic group keeps to the first match.
        spark = spark_sql.finds("$1", rf"^(?>{_SKIPPED}{self.java(number, '(?:()')})\1") if is_steady else None
        is_set = self.query(f"the presence of group {number}", bool, sql, spark, lambda m: m[number] is not None)
        return path.branch(is_set.term(path, text), lambda: content(path, text), lambda: default)


class _RepeatedSearch(_Search):
    """One of several matches, of which only the matched text is kept.

    A full match of that text finds the groups again.
    """

    def group(self, path: Path, text: Value, key: object, default: Value = NONE) -> Value:
        if type(key) is int and key == 0:
            return text
        if self.pattern.has_anchors:
            raise Untranslatable("of several matches of a pattern with anchors, only the whole text can be read")
        return super().group(path, text, key, default)


def _register_search(how: str) -> None:
    """Register the intrinsics for `re.search`, `re.match` or `re.fullmatch`, and for the method of that name."""

    def find(path: Path, pattern: Value, string: Value, flags: Value = _ZERO) -> Value:
        def run(compiled: Re2) -> Value:
            search, text = _Search(compiled, how), expect(path, string, str)
            # DuckDB turns simple patterns into LIKE, wrongly if a group is empty. One that captures is left alone.
            written = search.sql(0 if "(?:" in compiled.text() else None)
            spark = spark_sql.finds("$1", search.java())
            succeeds = search.query("the success", bool, f"regexp_matches($1, {written})", spark, bool)
            found = Items(re.Match, (text,), (search,))
            return path.branch(succeeds.term(path, text), lambda: found, lambda: NONE)

        return _with_pattern(path, pattern, flags, run, single=True)

    def find_compiled(path: Path, pattern: Value, string: Value) -> Value:
        return find(path, pattern, string)

    function(getattr(re, how))(find)
    method(re.Pattern, how)(find_compiled)


for _how in ("search", "match", "fullmatch"):
    _register_search(_how)


def _with_match(path: Path, found: Value, read: Callable[[_Search, Value], Value]) -> Value:
    """Call `read` with the search and the text behind a match object."""
    if not isinstance(found, Items):
        raise Untranslatable("the group must be a constant")
    (search,), (text,) = found.names or (), found.values
    return read(search, text)


@operator("getitem", re.Match, (int, str))
@method(re.Match, "group")
def group(path: Path, found: Value, /, *keys: Value) -> Value:
    def read(search: _Search, text: Value) -> Value:
        values = tuple(search.group(path, text, constant(key, "the group")) for key in keys or [_ZERO])
        return Items(tuple, values) if len(values) > 1 else values[0]

    return _with_match(path, found, read)


@method(re.Match, "groups")
def groups(path: Path, found: Value, default: Value = NONE) -> Value:
    def read(search: _Search, text: Value) -> Value:
        numbers = range(1, search.pattern.source.groups + 1)
        return Items(tuple, tuple(search.group(path, text, number, default) for number in numbers))

    return _with_match(path, found, read)


@method(re.Match, "groupdict")
def named_groups(path: Path, found: Value, default: Value = NONE) -> Value:
    def read(search: _Search, text: Value) -> Value:
        names = tuple(search.pattern.source.groupindex)
        return path.fresh(Items(dict, tuple(search.group(path, text, name, default) for name in names), names))

    return _with_match(path, found, read)


@method(re.Match, "start")
def start(path: Path, found: Value) -> Value:
    def read(search: _Search, text: Value) -> Value:
        if isinstance(search, _RepeatedSearch):
            raise Untranslatable("the position of one match of many has no SQL form")
        if search.how != "search":
            return _ZERO
        sql = f"length(regexp_extract($1, {quote('^((?s:.)*?)' + search.pattern.text() + search.pattern.sequel)}, 1))"
        spark = f"CAST(length({spark_sql.extracted('$1', f'^({_SKIPPED}){search.java()}', 1)}) AS BIGINT)"
        return search.query("the start", int, sql, spark, re.Match.start)(path, text)

    return _with_match(path, found, read)


@method(re.Match, "end")
def end(path: Path, found: Value) -> Value:
    return path.operate("add", start(path, found), path.operate("len", group(path, found)))


@method(re.Match, "span")
def span(path: Path, found: Value) -> Value:
    return Items(tuple, (start(path, found), end(path, found)))


# Finding every match


def _empty_matches() -> Untranslatable:
    return Untranslatable("the pattern can match empty text, after which DuckDB carries on at another place")


def _only_the_first(count: Value) -> bool:
    if constant(count, "the count") not in (0, 1) or count.cls is not int:
        raise Untranslatable("only a count of 0 or 1 translates")
    return bool(constant(count, "the count"))


def _all_on_spark(pattern: Re2) -> str | None:
    """Spark SQL for `re.findall`, or None if a group is inside a repeat.

    Like Python, Spark gives empty text for a group that is unset.
    """
    if pattern.repeated:
        return None
    numbers = range(1, pattern.source.groups + 1) or [0]
    lists = [spark_sql.every_match("$1", pattern.java([number]), min(number, 1)) for number in numbers]
    if len(lists) == 1:
        return lists[0]
    element = Shape(tuple, _TEXTS.parts * len(lists), record=True)
    return spark_sql.cast(f"arrays_zip({', '.join(lists)})", t.ArrayType(element.type))


@function(re.findall)
def find_all(path: Path, pattern: Value, string: Value, flags: Value = _ZERO) -> Value:
    def run(compiled: Re2) -> Value:
        if compiled.may_be_empty and not compiled.prefers_text:
            raise _empty_matches()
        count = compiled.source.groups
        fields = [f"f{at}" for at in range(count)]
        if count > 1:
            wanted, element = f"[{', '.join(map(quote, fields))}]", Shape(tuple, (Shape(str),) * count, record=True)
            filled = "struct_pack(" + ", ".join(f"{f} := coalesce(struct_extract(_m, '{f}'), '')" for f in fields) + ")"
        else:
            wanted, element, filled = str(count), Shape(str), "coalesce(_m, '')"
        sql = f"regexp_extract_all($1, {quote(compiled.text(range(1, count + 1)))}, {wanted})"
        if compiled.optional:
            sql = f"list_transform({sql}, lambda _m: {filled})"
        matches = _primitive(
            compiled, "re.findall", Shape(list, (element,)), sql, compiled.source.findall, spark=_all_on_spark(compiled)
        )
        return path.fresh(matches(path, expect(path, string, str)))

    return _with_pattern(path, pattern, flags, run)


def _each_match(path: Path, pattern: Re2, text: Value, use: Callable[[Value], Value]) -> Value:
    """The list of `use(match)` for every match in `text`."""
    if pattern.may_be_empty:
        raise _empty_matches()
    sql = f"regexp_extract_all($1, {quote(pattern.text())})"
    spark = spark_sql.every_match("$1", pattern.java())
    texts = _primitive(
        pattern, "re.finditer", _TEXTS, sql, lambda s: [m[0] for m in pattern.source.finditer(s)], spark=spark
    )
    search = _RepeatedSearch(pattern, "fullmatch")
    return mapped(path, texts(path, text), lambda matched: use(Items(re.Match, (matched,), (search,))))


@function(re.finditer)
def find_each(path: Path, pattern: Value, string: Value, flags: Value = _ZERO) -> Value:
    def run(compiled: Re2) -> Value:
        matches = _each_match(path, compiled, expect(path, string, str), lambda found: found)
        return path.fresh(Lazy(lambda path: matches))

    return _with_pattern(path, pattern, flags, run)


@function(re.split)
def split(path: Path, pattern: Value, string: Value, maxsplit: Value = _ZERO, flags: Value = _ZERO) -> Value:
    def run(compiled: Re2) -> Value:
        once, numbers = _only_the_first(maxsplit), range(1, compiled.source.groups + 1)
        if compiled.may_be_empty:
            raise _empty_matches()
        if compiled.optional or len(numbers) > _MAX_REFERENCES:
            raise Untranslatable(f"it splits on groups that may be unset, or on over {_MAX_REFERENCES}")
        sql, checks = f"regexp_split_to_array($1, {quote(compiled.text())})", []
        spark: str | None = f"split($1, {spark_text.quote(compiled.java())}, {2 if once else -1})"
        if numbers:
            cut = _replacing_on_spark(compiled, [_CUT, *(piece for n in numbers for piece in (n, _CUT))], once)
            spark = None if cut is None else f"split({cut}, '{_CUT}', -1)"
        if once or numbers:
            marked = _replacing(compiled, numbers, quote(_CUT + "".join(rf"\{n}{_CUT}" for n in numbers)), once)
            sql, checks = f"string_split({marked}, {quote(_CUT)})", [_UNCUT]
        what = "re.split once" if once else "re.split"
        parts = _primitive(
            compiled, what, _TEXTS, sql, lambda text: compiled.source.split(text, once), *checks, spark=spark
        )
        return path.fresh(parts(path, expect(path, string, str)))

    return _with_pattern(path, pattern, flags, run)


@function(re.sub)
def substitute(
    path: Path, pattern: Value, repl: Value, string: Value, count: Value = _ZERO, flags: Value = _ZERO
) -> Value:
    """`re.sub` of every match or of the first, with text as the replacement. A function may replace every match."""

    def run(compiled: Re2) -> Value:
        once, text = _only_the_first(count), expect(path, string, str)
        if repl.cls is FunctionType and not once:
            return _replaced_by_calls(path, compiled, repl, text)
        if repl.cls is not str:
            raise Untranslatable("the replacement must be text, or a function for every match")
        deletes = isinstance(repl, Known) and not repl.obj
        if compiled.may_be_empty and not once and not (deletes and compiled.prefers_text):
            raise _empty_matches()
        what = "re.sub once" if once else "re.sub"

        def python(text: str, template: str) -> str:
            return compiled.source.sub(template, text, once)

        if not isinstance(repl, Known):
            sql = _replacing(compiled, (), r"replace($2, '\', '')", once)
            is_plain = r"NOT contains($2, '\')", r"NOT contains($2, '\\')"
            literal = spark_sql.replaced("$2", r"[$\\]", r"\\$0")
            spark = None if once else f"regexp_replace($1, {spark_text.quote(compiled.java())}, {literal})"
            return _primitive(compiled, what, str, sql, python, is_plain, spark=spark, arity=2)(path, text, repl)
        pieces = _template(compiled.source, repl)
        numbers = _groups_in(pieces)
        template = "".join(
            p.replace("\\", r"\\") if isinstance(p, str) else rf"\{[0, *numbers].index(p)}" for p in pieces
        )
        sql, spark = _replacing(compiled, numbers, quote(template), once), _replacing_on_spark(compiled, pieces, once)
        what += f" by {repl.obj!r}"
        return _primitive(compiled, what, str, sql, lambda s: python(s, repl.obj), spark=spark)(path, text)

    return _with_pattern(path, pattern, flags, run)


def _replaced_by_calls(path: Path, pattern: Re2, function: Value, text: Value) -> Value:
    """`re.sub` with a function as the replacement."""
    replacements = _each_match(path, pattern, text, partial(path.call, function))
    sql = f"string_split({_replacing(pattern, (), quote(_CUT), once=False)}, {quote(_CUT)})"

    def python(text: str) -> list[str]:
        return pattern.source.split(text)[:: pattern.source.groups + 1]

    spark = f"split($1, {spark_text.quote(pattern.java())}, -1)"
    gaps = _primitive(pattern, "the text between matches", _TEXTS, sql, python, _UNCUT, spark=spark)
    between = gaps(path, text)

    def joined(pair: Value) -> Value:
        return path.operate("add", *members(pair).values)

    pieces = mapped(path, path.call(Known(zip), between, replacements), joined)
    return path.operate(
        "add", path.call(Method(Known(""), "join"), pieces), path.operate("getitem", between, Known(-1))
    )


def _replacing(pattern: Re2, capturing: Collection[int], template: str, once: bool) -> str:
    """DuckDB SQL that replaces every match, or with `once` the first, by `template`."""
    options = "" if once else ", 'g'"
    return f"regexp_replace($1, {quote(pattern.text(capturing))}, {template}{options})"


def _groups_in(pieces: Sequence[str | int]) -> list[int]:
    return sorted({piece for piece in pieces if isinstance(piece, int) and piece})


def _replacing_on_spark(pattern: Re2, pieces: Sequence[str | int], once: bool) -> str | None:
    """Spark SQL that replaces matches by `pieces`, or None if they read a group inside a repeat."""
    numbers = _groups_in(pieces)
    if pattern.repeated.intersection(numbers):
        return None
    java, kept, whole = pattern.java(numbers), "", 0
    if once:
        # Spark replaces every match, so the pattern takes in all from the start of the text.
        java, kept, whole = f"^({_SKIPPED})({java})", "$1", 2
    template = (
        spark_sql.as_template(p) if isinstance(p, str) else f"${whole + [0, *numbers].index(p)}" for p in pieces
    )
    return spark_sql.replaced("$1", java, kept + "".join(template))


def _template(source: re.Pattern[str], replacement: Known) -> list[str | int]:
    """Parse a replacement template into its characters and the numbers of its groups.

    Python does the parsing: it expands the template on a match whose groups are distinct surrogate characters.
    """
    if not is_scalar(replacement):
        raise Untranslatable("SQL cannot hold this replacement")
    names = {number: f"?P<{name}>" for name, number in source.groupindex.items()}
    marks = "".join(chr(_FIRST_SURROGATE + number) for number in range(source.groups + 1))
    stand_in = "." + "".join(f"({names.get(number, '')}.)" for number in range(1, len(marks)))
    try:
        expanded = re.sub(stand_in, replacement.obj, marks).replace(marks, marks[0])
    except (re.error, IndexError) as error:
        raise Untranslatable(f"the replacement is malformed: {error}") from None
    pieces: list[str | int] = [marks.index(character) if character in marks else character for character in expanded]
    if len(_groups_in(pieces)) > _MAX_REFERENCES:
        raise Untranslatable(f"the replacement reads over {_MAX_REFERENCES} groups")
    return pieces


@method(re.Pattern, "findall")
def find_all_compiled(path: Path, pattern: Value, string: Value) -> Value:
    return find_all(path, pattern, string)


@method(re.Pattern, "finditer")
def find_each_compiled(path: Path, pattern: Value, string: Value) -> Value:
    return find_each(path, pattern, string)


@method(re.Pattern, "split")
def split_compiled(path: Path, pattern: Value, string: Value, maxsplit: Value = _ZERO) -> Value:
    return split(path, pattern, string, maxsplit)


@method(re.Pattern, "sub")
def substitute_compiled(path: Path, pattern: Value, repl: Value, string: Value, count: Value = _ZERO) -> Value:
    return substitute(path, pattern, repl, string, count)
