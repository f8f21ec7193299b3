"""Parses JSON as Spark does: with a few non-standard forms, keeping duplicate keys and the text of numbers."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn

_DEEPEST = 300
_ESCAPES = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
_ESCAPE = re.compile(r"\\(u[0-9A-Fa-f]{4}|.)", re.DOTALL)
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_WORDS = {"true": True, "false": False, "null": None}
_WORD = re.compile(r"(true|false|null)(?!\w)|(NaN|[+-]?Infinity|[+-]INF)(?!\w)")
_BARE_NAME = re.compile(r"[\w$@#*+\-]+")


@dataclass(frozen=True)
class Leniency:
    """What is allowed beyond the standard, with Spark's defaults."""

    comments: bool = False
    unquoted_names: bool = False
    single_quotes: bool = True
    leading_zeros: bool = False
    non_numbers: bool = True
    any_escape: bool = False
    control_characters: bool = False


LENIENCY_OPTIONS = {
    "comments": "allowComments",
    "unquoted_names": "allowUnquotedFieldNames",
    "single_quotes": "allowSingleQuotes",
    "leading_zeros": "allowNumericLeadingZeros",
    "non_numbers": "allowNonNumericNumbers",
    "any_escape": "allowBackslashEscapingAnyCharacter",
    "control_characters": "allowUnquotedControlChars",
}


class Whole(str):
    """The text of a number with neither a point nor an exponent."""


class Real(str):
    """The text of a number that is not a `Whole`."""


class Object(list[tuple[str, Any]]):
    """A JSON object as its members, in order. `written` is its source text, if that was kept."""

    written: str | None = None


class Array(list[Any]):
    """A JSON array. `written` is its source text, if that was kept."""

    written: str | None = None


class BadJson(ValueError):
    """Raised when text is not JSON."""


def parse(text: str, leniency: Leniency, *, as_written: bool = False) -> tuple[Any, int]:
    """Return the first value of `text`, and where it ends. With `as_written`, arrays and objects keep their text.

    A value is None, a bool, a plain str, a `Whole`, a `Real`, an `Object`, or any other list for an array.
    """
    if not as_written and not _SURROGATE_ESCAPE.search(text):
        try:
            return _STANDARD.raw_decode(text, len(text) - len(text.lstrip(" \t\r\n")))
        except (ValueError, RecursionError):
            pass
    parser = _Parser(text, leniency)
    return parser.value(0), parser.at


def is_blank(text: str, leniency: Leniency) -> bool:
    """Whether `text` holds only whitespace, and comments if they are allowed."""
    return bool(_grammar(leniency)[0].fullmatch(text))


def _not_standard(word: str) -> NoReturn:
    raise BadJson(word)


_STANDARD = json.JSONDecoder(object_pairs_hook=Object, parse_int=Whole, parse_float=Real, parse_constant=_not_standard)


@cache
def _grammar(leniency: Leniency) -> tuple[re.Pattern[str], re.Pattern[str], re.Pattern[str]]:
    """Return the patterns for whitespace, a string and a number."""
    comment = r"|//[^\r\n]*|/\*.*?\*/" if leniency.comments else ""
    marks = "\"'" if leniency.single_quotes else '"'
    escape = rf"\\(?:u[0-9A-Fa-f]{{4}}|{'[^u]' if leniency.any_escape else f'[{marks}/bfnrt{re.escape(chr(92))}]'})"
    control = "" if leniency.control_characters else r"\x00-\x1f"
    whole = "[0-9]+" if leniency.leading_zeros else "(?:0|[1-9][0-9]*)"
    return (
        re.compile(rf"(?:[ \t\r\n]+{comment})*+", re.DOTALL),
        re.compile("|".join(rf"{mark}(?:[^{mark}\\{control}]+|{escape})*+{mark}" for mark in marks)),
        re.compile(rf"-?{whole}(\.[0-9]+)?([eE][+-]?[0-9]+)?(?![0-9.eE])"),
    )


class _Parser:
    """A recursive-descent parser, for when the standard library's rejects the text or would lose something."""

    def __init__(self, text: str, leniency: Leniency) -> None:
        self._text, self._leniency, self.at = text, leniency, 0
        self._space, self._string, self._number = _grammar(leniency)

    def value(self, depth: int) -> Any:
        if depth > _DEEPEST:
            raise BadJson(f"values are nested more than {_DEEPEST} deep")
        if self._skip("{"):
            return self._container(Object(), "}", depth)
        if self._skip("["):
            return self._container(Array(), "]", depth)
        if found := self._take(self._string):
            return _unescaped(found[0][1:-1])
        if found := self._take(self._number):
            return (Real if found.lastindex else Whole)(found[0])
        if (found := self._take(_WORD)) and (found[1] or self._leniency.non_numbers):
            return _WORDS[found[1]] if found[1] else Real(found[2])
        self._expected("a value")

    def _container(self, parts: Object | Array, closing: str, depth: int) -> Object | Array:
        start = self.at - 1
        while not self._skip(closing):
            if parts and not self._skip(","):
                self._expected(f"a comma or {closing}")
            parts.append((self._name(), self.value(depth + 1)) if isinstance(parts, Object) else self.value(depth + 1))
        parts.written = self._text[start : self.at]
        return parts

    def _name(self) -> str:
        self._take(self._space)
        if found := self._take(self._string):
            name = _unescaped(found[0][1:-1])
        elif self._leniency.unquoted_names and (found := self._take(_BARE_NAME)):
            name = found[0]
        else:
            self._expected("a name in quotes")
        if not self._skip(":"):
            self._expected("a colon")
        return name

    def _skip(self, mark: str) -> bool:
        """Skip whitespace, then consume `mark` if it comes next. Returns whether it did."""
        self._take(self._space)
        found = self._text.startswith(mark, self.at)
        self.at += found
        return found

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Consume and return a match of `pattern` at the current position, if there is one."""
        if found := pattern.match(self._text, self.at):
            self.at = found.end()
        return found

    def _expected(self, what: str) -> NoReturn:
        rest = self._text[self.at : self.at + 20]
        raise BadJson(f"{what} should come {f'before {rest!r}' if rest else 'next'}")


def _unescaped(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        return chr(int(found[1][1:], 16)) if len(found[1]) > 1 else _ESCAPES.get(found[1], found[1])

    if "\\" not in text:
        return text
    # Escaped surrogates pair up, and Java writes one that is left over as a question mark.
    units = _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass")
    return units.decode("utf-16", "surrogatepass").encode(errors="replace").decode()
