"""Intrinsics for `urllib.parse`: percent-encoding, and the parts of a URL."""

from __future__ import annotations

import urllib.parse as urls
from functools import cache, partial

from acorn_db.datatypes import classes as t
from acorn_db.sqlgen import spark as spark_text
from acorn_db.sqlgen.duckdb import quote
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.registry import Primitive, attribute, constant, expect, function
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.values import NONE, Items, Known, Value

_TEXT = (t.STRING,)
_SLASH, _EMPTY = Known("/"), Known("")
_RESULTS = (urls.ParseResult, urls.SplitResult)

_TAIL = "%[89ab][0-9a-f]"
_UTF8_ESCAPES = (
    f"(?i)(?:[^%]|%[^0-9a-f%]|%$|%[0-7][0-9a-f]|%(?:c[2-9a-f]|d[0-9a-f]){_TAIL}"
    f"|%(?:e0%[ab]|e[1-9abcef]%[89ab]|ed%[89])[0-9a-f]{_TAIL}"
    f"|%(?:f0%[9ab]|f[1-3]%[89ab]|f4%8)[0-9a-f]{_TAIL}{_TAIL})*"
)
"""Text whose escapes are well-formed UTF-8. On any other DuckDB raises, where Python puts U+FFFD."""


def _unquoting(name: str, text: str) -> Primitive:
    checked = f"CASE WHEN NOT contains($1, '%') OR regexp_full_match($1, '{_UTF8_ESCAPES}') THEN {text} END"
    # Java's decoder takes a plus for a space, and has no use for a percent sign that starts no escape.
    is_strict = spark_sql.is_all("$1", _UTF8_ESCAPES.replace("%[^0-9a-f%]|%$|", "") + "+")
    spark = f"try_url_decode(CASE WHEN {is_strict} THEN replace({text}, '+', '%2B') END)"
    return Primitive(
        f"urllib.parse.{name} of UTF-8", _TEXT, str, f"url_decode({checked})", getattr(urls, name), spark=spark
    )


UNQUOTE = _unquoting("unquote", "$1")
UNQUOTE_PLUS = _unquoting("unquote_plus", "replace($1, '+', ' ')")


@cache
def _quoting(safe: str, plus: bool) -> Primitive:
    restored = {character: character for character in safe if character.isascii()} | ({" ": "+"} if plus else {})
    sql = "url_encode($1)"
    spark = "replace(replace(replace(url_encode($1), '+', '%20'), '*', '%2A'), '%7E', '~')"
    # A percent sign comes back last, or what follows it could be taken for an escape.
    for character in sorted(restored, key="%".__eq__):
        sql = f"replace({sql}, '%{ord(character):02X}', {quote(restored[character])})"
        spark = f"replace({spark}, '%{ord(character):02X}', {spark_text.quote(restored[character])})"
    python = urls.quote_plus if plus else urls.quote
    name = f"urllib.parse.{python.__name__} with safe={safe!r}"
    return Primitive(name, _TEXT, str, sql, partial(python, safe=safe), total=True, spark=spark)


def _quoted(path: Path, text: Value, safe: Value, plus: bool) -> Value:
    if safe.cls is not str:
        raise Untranslatable("the safe characters must be text")
    return _quoting(constant(safe, "the safe characters"), plus)(path, expect(path, text, str))


@function(urls.quote)
def percent_encode(path: Path, string: Value, safe: Value = _SLASH) -> Value:
    return _quoted(path, string, safe, plus=False)


@function(urls.quote_plus)
def percent_encode_for_a_form(path: Path, string: Value, safe: Value = _EMPTY) -> Value:
    return _quoted(path, string, safe, plus=True)


def _text(value: Value) -> Value:
    """Return `value` if it is a str, and refuse anything else.

    What these functions do with None differs between them, and between versions of Python.
    """
    if value.cls is not str:
        raise Untranslatable(f"only str translates here, not {value.cls.__name__}")
    return value


@function(urls.unquote)
def percent_decode(path: Path, string: Value) -> Value:
    return UNQUOTE(path, _text(string))


@function(urls.unquote_plus)
def percent_decode_a_form(path: Path, string: Value) -> Value:
    return UNQUOTE_PLUS(path, _text(string))


_UNUSUAL = r"[\t\n\r]|^[\x00- ]|^[0-9+.-][A-Za-z0-9+.-]*:|^[^?#]*;|^[^/?#]*//[^/?#]*[^\x00-Z\\^-\x7f]"
"""URLs left to Python: with characters that it strips, a version-dependent scheme, parameters or a host to validate."""
_GRAMMAR = {
    "scheme": ("(?:{}:)?", "[A-Za-z][A-Za-z0-9+.-]*"),
    "netloc": ("(?://{})?", "[^/?#]*"),
    "path": ("{}", "[^?#]*"),
    "query": (r"(?:\?{})?", "[^#]*"),
    "fragment": ("(?:#{})?", ".*"),
}


@cache
def _part(name: str) -> Primitive:
    """The primitive that extracts one part of a URL, such as "netloc"."""
    names = list(_GRAMMAR)
    before = "".join(frame.format(body) for frame, body in map(_GRAMMAR.__getitem__, names[: names.index(name)]))
    frame, body = _GRAMMAR[name]
    pattern = f"^{before}{frame.format(f'({body})')}"
    part, found = f"regexp_extract($1, '{pattern}', 1)", spark_sql.extracted("$1", f"(?s){pattern}", 1)
    spark = (
        f"CASE WHEN NOT {spark_sql.finds('$1', _UNUSUAL)} THEN {f'lower({found})' if name == 'scheme' else found} END"
    )
    sql = f"CASE WHEN NOT regexp_matches($1, '{_UNUSUAL}') THEN {f'lower({part})' if name == 'scheme' else part} END"
    return Primitive(
        f"the {name} of a plain URL", _TEXT, str, sql, lambda url: getattr(urls.urlsplit(url), name), spark=spark
    )


_PRINTABLE_HOST, _HOST = r"[ -$&-Z\\^-~]*", "^(?:.*@)?([^:]*)"
_SHORT_PORT = r"(?:.*@)?[^:@\[]*(?::[0-9]{0,4})?"
_SPARK_PORT = spark_sql.extracted("$1", r":([0-9]+)\z", 1)
IS_PLAIN = Primitive(
    "that a plain URL can be parsed",
    _TEXT,
    bool,
    f"CASE WHEN NOT regexp_matches($1, '{_UNUSUAL}') THEN true END",
    lambda url: not urls.urlparse(url).params,
    raises=True,
    spark=f"CASE WHEN NOT {spark_sql.finds('$1', _UNUSUAL)} THEN true END",
)
HOST = Primitive(
    "the host name in an ASCII netloc",
    _TEXT,
    str,
    f"CASE WHEN regexp_full_match($1, '{_PRINTABLE_HOST}') THEN lower(regexp_extract($1, '{_HOST}', 1)) END",
    lambda netloc: urls.SplitResult("", netloc, "", "", "").hostname or "",
    spark=f"CASE WHEN {spark_sql.is_all('$1', _PRINTABLE_HOST)} THEN lower({spark_sql.extracted('$1', _HOST, 1)}) END",
)
PORT = Primitive(
    "the port in an ASCII netloc, or -1",
    _TEXT,
    int,
    f"CASE WHEN regexp_full_match($1, '{_SHORT_PORT}') "
    r"THEN coalesce(TRY_CAST(regexp_extract($1, ':([0-9]+)$', 1) AS BIGINT), -1) END",
    lambda netloc: -1 if (port := urls.SplitResult("", netloc, "", "", "").port) is None else port,
    raises=True,
    spark=f"CASE WHEN {spark_sql.is_all('$1', _SHORT_PORT)} THEN coalesce(TRY_CAST({_SPARK_PORT} AS BIGINT), -1L) END",
)


def _parsed(path: Path, url: Value, kind: type[urls.ParseResult | urls.SplitResult]) -> Value:
    IS_PLAIN.term(path, _text(url))
    parts = tuple(_EMPTY if name == "params" else _part(name)(path, url) for name in kind._fields)
    return Items(kind, parts, kind._fields)


@function(urls.urlparse)
def parse_url(path: Path, url: Value) -> Value:
    return _parsed(path, url, urls.ParseResult)


@function("urllib.parse.urlsplit")
def split_url(path: Path, url: Value) -> Value:
    return _parsed(path, url, urls.SplitResult)


@attribute(_RESULTS, "hostname")
def hostname(path: Path, url: Value) -> Value:
    host = path.each_case([path.attribute(url, "netloc")], lambda netloc: HOST(path, netloc))
    return path.branch(path.truth(host), lambda: host, lambda: NONE)


@attribute(_RESULTS, "port")
def port(path: Path, url: Value) -> Value:
    number = path.each_case([path.attribute(url, "netloc")], lambda netloc: PORT(path, netloc))
    return path.branch(path.holds("lt", number, Known(0)), lambda: NONE, lambda: number)
