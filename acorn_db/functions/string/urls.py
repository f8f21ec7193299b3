"""URLs, as Java's `URI`, `URLEncoder` and `URLDecoder` treat them."""

from __future__ import annotations

import re
from functools import cache, partial

from acorn_db.datatypes.classes import STRING
from acorn_db.errors import IllegalArgumentException
from acorn_db.functions.column import Column, ColumnOrName, call
from acorn_db.functions.common.arguments import given
from acorn_db.functions.common.python_fallback import PartlyInPython, strict
from acorn_db.functions.registry import Definition, InPython, scalar
from acorn_db.functions.signature import Optional
from acorn_db.ir.expr import Nulls
from acorn_db.jvm.regex import for_python

_PARTS = ("PROTOCOL", "AUTHORITY", "USERINFO", "HOST", "PATH", "QUERY", "REF", "FILE")


@cache
def _grammar() -> re.Pattern[str]:
    """Return the regular expression for a URI of RFC 2396.

    An authority that is not a well-formed host and port has neither a host nor a user.
    """

    def run_of(marks: str) -> str:
        return rf"(?:[A-Za-z0-9_\-!.~'()*;&=+$,{marks}]|%[0-9A-Fa-f]{{2}}|[^\x00-\xa0\s])*+"

    anything = run_of(r":@/?\[\]")
    byte, label_end = "(?:25[0-5]|2[0-4][0-9]|[01]?[0-9]?[0-9])", "[A-Za-z0-9-]*+(?<!-)"
    label = f"[A-Za-z0-9]{label_end}"
    host = rf"{byte}(?:\.{byte}){{3}}|(?:{label}|(?:{label}\.)+[A-Za-z]{label_end})\.?|\[[0-9A-Fa-f.]*:[\w:.%]+\]"
    server = rf"(?:(?P<USERINFO>{run_of(':')})@)?(?P<HOST>{host})(?::[0-9]*)?"
    authority = rf"//(?!\Z)(?:(?=[/?#])|(?P<AUTHORITY>{server}|{run_of(':@')})(?![^/?#]))"
    hierarchy = rf"(?:{authority}|(?!//))(?P<FILE>(?P<PATH>{run_of(':@/')})(?:\?(?P<QUERY>{anything}))?)"
    scheme = "(?:(?P<PROTOCOL>[A-Za-z][A-Za-z0-9+.-]*):|(?![^/?#]*:))"
    has_hierarchy = "(?(PROTOCOL)(?=/))"
    opaque = rf"(?(PROTOCOL)(?=[^/#]){anything}|(?!))"
    return re.compile(f"{scheme}(?:{has_hierarchy}{hierarchy}|{opaque})(?:#(?P<REF>{anything}))?")


def _part(url: str, part: str, *key: str, raises: bool) -> str | None:
    if key and part != "QUERY":
        return None
    found = _grammar().fullmatch(url)
    if not found and raises:
        raise IllegalArgumentException(f"{url!r:.200} is no URL. Use try_parse_url to get NULL instead.", "INVALID_URL")
    text = found[part] if found and part in _PARTS else None
    if text is None or not key:
        return text
    parameter = for_python(f"(&|^){key[0]}=([^&]*)").compiled.search(text)
    return parameter[2] if parameter else None


def _parsing(safe: bool) -> Definition:
    return scalar(
        takes=(STRING, STRING, Optional(STRING)),
        returns=STRING,
        duckdb=lambda call: InPython(strict(partial(_part, raises=call.eval_mode.ansi and not safe))),
        nulls=Nulls.STRICT_OR_MORE,
        fails=True,
    )


@_parsing(safe=False)
def parse_url(url: ColumnOrName, partToExtract: ColumnOrName, key: ColumnOrName | None = None) -> Column:
    """A URL's PROTOCOL, AUTHORITY, USERINFO, HOST, PATH, QUERY, REF or FILE. `key` picks a parameter of the query."""
    return call("parse_url", url, partToExtract, *given(key))


@_parsing(safe=True)
def try_parse_url(url: ColumnOrName, partToExtract: ColumnOrName, key: ColumnOrName | None = None) -> Column:
    """As `parse_url`, but text that is no URL gives NULL."""
    return call("try_parse_url", url, partToExtract, *given(key))


@scalar(
    takes=(STRING,),
    returns=STRING,
    duckdb="replace(replace(replace(url_encode($1), '%20', '+'), '%2A', '*'), '~', '%7E')",
    nulls=Nulls.STRICT_OR_MORE,
)
def url_encode(str: ColumnOrName) -> Column:
    """The text as a web form would send it, with `+` for a space."""
    return call("url_encode", str)


def _decoded(text: str, *, safe: bool) -> str | None:
    def characters(escapes: re.Match[str]) -> str:
        return bytes(int(code, 16) for code in escapes[0].split("%")[1:]).decode(errors="replace")

    escape = r"%(?:[0-9A-Fa-f+][0-9A-Fa-f]|-0)"
    if "%" not in re.sub(escape, "", text):
        return re.sub(rf"(?:{escape})+|\+", lambda found: " " if found[0] == "+" else characters(found), text)
    if safe:
        return None
    raise IllegalArgumentException(f"In {text!r:.200}, a % lacks its two hexadecimal digits.", "CANNOT_DECODE_URL")


def _decoding(safe: bool) -> Definition:
    form = PartlyInPython(
        strict(partial(_decoded, safe=safe)),
        when="NOT regexp_full_match($1, '([^%]|%[0-7][0-9A-Fa-f])*')",
        otherwise="url_decode(replace($1, '+', ' '))",
    )
    return scalar(takes=(STRING,), returns=STRING, duckdb=lambda call: form, nulls=Nulls.STRICT_OR_MORE, fails=not safe)


@_decoding(safe=False)
def url_decode(str: ColumnOrName) -> Column:
    """The reverse of `url_encode`."""
    return call("url_decode", str)


@_decoding(safe=True)
def try_url_decode(str: ColumnOrName) -> Column:
    """As `url_decode`, but a broken escape gives NULL."""
    return call("try_url_decode", str)
