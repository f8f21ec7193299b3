"""Translates Java's regular expressions for RE2 and for Python's `re`.

The three dialects agree on little more than brackets, so no class, flag or anchor is passed through: each is spelled
out. Word boundaries are those of Java 17, which knows the letters of every script.
"""

from __future__ import annotations

import itertools
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NoReturn, TypeAlias

from acorn_db.errors import IllegalArgumentException, unsupported

_Ranges: TypeAlias = list[tuple[int, int]]
"""A set of characters, as inclusive ranges of code points."""


def _ranges(ends: str) -> _Ranges:
    """The ranges whose first and last characters `ends` lists in turn, as in `azAZ`."""
    return [(ord(low), ord(high)) for low, high in zip(ends[::2], ends[1::2], strict=True)]


def union_of(ranges: Iterable[tuple[int, int]]) -> _Ranges:
    """Sort the ranges, and merge those that overlap or touch."""
    merged: _Ranges = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    return merged


def complement_of(ranges: _Ranges) -> _Ranges:
    """The ranges of all other code points."""
    edges = [(-1, -1), *union_of(ranges), (sys.maxunicode + 1, 0)]
    return [(a + 1, b - 1) for (_, a), (b, _) in itertools.pairwise(edges) if a + 1 < b]


@cache
def _categories() -> list[tuple[str, int, int]]:
    """Each run of code points in one Unicode category, as its name, first and last."""
    runs, start = [], 0
    for name, run in itertools.groupby(map(unicodedata.category, map(chr, range(sys.maxunicode + 1)))):
        size = len(list(run))
        runs.append((name, start, start + size - 1))
        start += size
    return runs


def _category(*names: str) -> _Ranges:
    """The ranges of the Unicode categories that start with one of `names`."""
    return [(low, high) for name, low, high in _categories() if name.startswith(names)]


@cache
def _letters_by_case() -> list[list[int]]:
    """The sets of characters that differ only in case."""
    groups: dict[str, list[int]] = {}
    for code in range(0x1F000):
        upper = chr(code).upper()
        groups.setdefault((upper if len(upper) == 1 else chr(code)).lower()[0], []).append(code)
    return [group for group in groups.values() if len(group) > 1]


def escaped_character(code: int) -> str:
    """Write one character so that both RE2 and `re` match it literally."""
    if code < 0xA0 and not chr(code).isalnum():
        return f"\\{chr(code)}" if 0x20 < code < 0x7F else f"\\x{code:02x}"
    return chr(code)


def _members(ranges: _Ranges) -> str:
    """Write the ranges as the inside of a character class."""
    # No text holds a surrogate, and SQL cannot hold one either.
    whole = complement_of([*complement_of(ranges), (0xD800, 0xDFFF)])
    text = ""
    for low, high in whole:
        text += escaped_character(low)
        if high > low:
            text += f"-{escaped_character(high)}"
    return text


def character_class(ranges: _Ranges) -> str:
    """Write the ranges as a character class, negated if that is shorter."""
    inside, outside = _members(ranges), _members(complement_of(ranges))
    return f"[{inside}]" if inside and not 0 < len(outside) < len(inside) else f"[^{outside}]"


_LINE_ENDS = _ranges("\n\n\r\r\x85\x85\u2028\u2029")
_SHORTHANDS = {
    "d": "09",
    "w": "09AZ__az",
    "s": "\t\r  ",
    "h": "\t\t  \xa0\xa0\u1680\u1680\u180e\u180e\u2000\u200a\u202f\u202f\u205f\u205f\u3000\u3000",
    "v": "\n\r\x85\x85\u2028\u2029",
}
_POSIX_CLASSES = {
    "Lower": "az",
    "Upper": "AZ",
    "Alpha": "AZaz",
    "Digit": "09",
    "Alnum": "09AZaz",
    "XDigit": "09AFaf",
    "Punct": "!/:@[`{~",
    "Graph": "!~",
    "Print": " ~",
    "Blank": "\t\t  ",
    "Space": "\t\r  ",
    "Cntrl": "\x00\x1f\x7f\x7f",
    "ASCII": "\x00\x7f",
}
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}
_ASCII_LETTERS = [[code, code + 32] for code in range(ord("A"), ord("Z") + 1)]
_RE2_MAX_REPEAT = 1000
_JAVA_MAX_REPEAT = 2**31 - 1


@dataclass(frozen=True)
class Re2:
    """A pattern as RE2 reads it. Its first match, groups included, is Java's, unless the text matches `unless`."""

    pattern: str
    unless: str
    groups: int
    names: dict[str, int]
    may_be_empty: bool
    anchored: bool
    """It can match only at the start."""
    looks_behind: bool
    literal: str | None
    """The one text that it matches, if it is nothing but characters."""


@dataclass(frozen=True)
class _Piece:
    """The translation of part of a pattern, with what is known of its matches."""

    text: str
    may_be_empty: bool = False
    literal: str | None = None
    anchored: bool = False
    repeats: int = 1
    """The product of nested counts, which RE2 limits."""


class _NotInRe2(Exception):
    """The pattern uses a feature that RE2 lacks."""


def _too_deep() -> Exception:
    return unsupported("a regular expression nested this deeply", "Split it into several.")


class _Translator:
    """A recursive-descent parser of a Java pattern, which writes it for RE2 or for `re`. `rest` is the unread text."""

    def __init__(self, source: str, for_re2: bool) -> None:
        self.source = source
        self.rest = re.sub(r"\\Q(.*?)(?:\\E|\Z)|\\.", self._unquoted, source, flags=re.DOTALL)
        self.for_re2 = for_re2
        self.flags: set[str] = set()
        self.groups = 0
        self.names: dict[str, int] = {}
        self.unless: set[str] = set()
        self.looks_behind = False

    @staticmethod
    def _unquoted(found: re.Match[str]) -> str:
        """Replace a quoted section of the pattern by an escape for each of its characters."""
        return found[0] if found[1] is None else "".join(f"\\x{{{ord(char):x}}}" for char in found[1])

    def whole(self) -> _Piece:
        """Translate the whole pattern."""
        try:
            piece = self._either(self._alternatives())
        except RecursionError:
            raise _too_deep() from None
        if self.rest:
            self._malformed("a bracket is closed but never opened")
        return piece

    def _malformed(self, problem: str) -> NoReturn:
        raise IllegalArgumentException(
            f"{self.source!r} is no regular expression: {problem}.", "INVALID_PARAMETER_VALUE.PATTERN"
        )

    def _unsupported(self, what: str) -> NoReturn:
        raise unsupported(f"{what} in the regular expression {self.source!r}")

    def _take(self, token: str) -> re.Match[str] | None:
        """Consume the regular expression `token` if it comes next."""
        found = re.match(token, self.rest, re.DOTALL)
        if found:
            self.rest = self.rest[found.end() :]
        return found

    def _next(self, token: str) -> re.Match[str] | None:
        """As `_take`, after skipping the blanks and comments that the flag `x` allows."""
        if "x" in self.flags:
            self._take(r"(?:[\t-\r ]|#[^\n\r]*)*")
        return self._take(token)

    def _python_only(self, text: str) -> str:
        """Return `text`, or raise `_NotInRe2` if the translation is for RE2."""
        if self.for_re2:
            raise _NotInRe2
        return text

    def _alternatives(self) -> list[_Piece]:
        alternatives = [self._sequence()]
        while self._next(r"\|"):
            alternatives.append(self._sequence())
        return alternatives

    @staticmethod
    def _either(pieces: list[_Piece]) -> _Piece:
        if len(pieces) == 1:
            return pieces[0]
        text = "|".join(piece.text for piece in pieces)
        return _Piece(text, any(piece.may_be_empty for piece in pieces), repeats=max(p.repeats for p in pieces))

    def _sequence(self) -> _Piece:
        pieces = []
        while not self._next(r"(?=[|)]|\Z)"):
            if found := self._take(r"\(\?([a-zA-Z]*)(?:-([a-zA-Z]*))?\)"):
                self._set_flags(*found.groups(""))
            else:
                pieces.append(self._quantified(self._atom()))
        literals = [piece.literal for piece in pieces if piece.literal is not None]
        return _Piece(
            "".join(piece.text for piece in pieces),
            all(piece.may_be_empty for piece in pieces),
            "".join(literals) if len(literals) == len(pieces) else None,
            bool(pieces) and pieces[0].anchored,
            max((piece.repeats for piece in pieces), default=1),
        )

    def _set_flags(self, on: str, off: str) -> None:
        if set(on + off) - set("idmsuxUc"):
            self._malformed("it sets an unknown flag")
        if refused := set(on) & set("dUc"):
            self._unsupported(f"the flag (?{min(refused)})")
        self.flags = (self.flags | set(on)) - set(off)

    def _quantified(self, atom: _Piece) -> _Piece:
        found = self._next(r"([*+?]|\{([0-9]+)(?:,([0-9]*))?\})([?+]?)")
        if not found:
            return atom
        least = self._count(found[2]) if found[2] else int(found[1] == "+")
        most = self._count(found[3] or found[2] or "1")
        if most < least:
            self._malformed("a repetition's bounds are in the wrong order")
        repeats = atom.repeats * max(most, 1)
        # RE2 takes a count with a leading zero for plain text.
        quantifier = re.sub(r"\b0+(?=[0-9])", "", found[0])
        text = f"(?:{atom.text}){quantifier}" if atom.may_be_empty else atom.text + quantifier
        # The engines end a loop whose body matched nothing in different ways.
        if found[4] == "+" or repeats > _RE2_MAX_REPEAT or (atom.may_be_empty and found[1] != "?"):
            self._python_only(text)
        return _Piece(text, atom.may_be_empty or not least, repeats=repeats)

    def _count(self, digits: str) -> int:
        count = int(digits.lstrip("0")[:11] or 0)
        if count > _JAVA_MAX_REPEAT:
            self._malformed("a repetition's bound is too large")
        return count

    def _atom(self) -> _Piece:
        if self._take(r"\("):
            return self._group()
        if self._take(r"\["):
            return _Piece(character_class(self._bracketed()))
        if self._take(r"\."):
            return _Piece(character_class(complement_of([] if "s" in self.flags else _LINE_ENDS)))
        if found := self._take(r"[$^]|\\[AZzbB]"):
            return self._anchor(found[0])
        if self._take(r"\\R"):
            return _Piece(f"(?:\\r\\n|{character_class(_ranges(_SHORTHANDS['v']))})")
        if found := self._take(r"\\(?:([1-9])|k<([a-zA-Z0-9]+)>)"):
            return self._back_reference(int(found[1]) if found[1] else self.names.get(found[2]))
        if self._take(r"[*+?{]"):
            self._malformed("a repetition is incomplete, or has nothing to repeat")
        member = self._member()
        if not isinstance(member, int):
            return _Piece(character_class(member))
        cases = self._in_any_case([(member, member)])
        if len(cases) > 1 or 0xD800 <= member <= 0xDFFF:
            return _Piece(character_class(cases))
        return _Piece(escaped_character(member), literal=chr(member))

    def _group(self) -> _Piece:
        outer_flags, opening = self.flags, "("
        if found := self._take(r"\?(?:<?[=!]|>)"):
            opening += self._python_only(found[0])
        elif found := self._take(r"\?([a-zA-Z]*)(?:-([a-zA-Z]*))?:"):
            self._set_flags(*found.groups(""))
            opening += "?:"
        else:
            self.groups += 1
            named = self._take(r"\?<([a-zA-Z][a-zA-Z0-9]*)>")
            if named and self.names.setdefault(named[1], self.groups) != self.groups:
                self._malformed("two groups have one name")
        alternatives = self._alternatives()
        if not self._next(r"\)"):
            self._malformed("a bracket is never closed")
        self.flags = outer_flags
        if opening.startswith("(?<"):
            # Python looks back by one distance only, so each alternative looks for itself.
            text = ("|" if opening == "(?<=" else "").join(f"{opening}{piece.text})" for piece in alternatives)
            return _Piece(f"(?:{text})", may_be_empty=True)
        body = self._either(alternatives)
        return _Piece(f"{opening}{body.text})", body.may_be_empty or opening[-1] in "=!", repeats=body.repeats)

    def _back_reference(self, number: int | None) -> _Piece:
        if number is None:
            self._malformed("it refers to a name that no group has")
        while re.match("[0-9]", self.rest) and int(f"{number}{self.rest[0]}") <= self.groups:
            number, self.rest = int(f"{number}{self.rest[0]}"), self.rest[1:]
        flags = "" if "i" not in self.flags else "i" if "u" in self.flags else "ai"
        return _Piece(self._python_only(f"(?{flags}:\\{number})"), may_be_empty=True)

    def _anchor(self, written: str) -> _Piece:
        end, whole_break = character_class(_LINE_ENDS), r"(?!(?<=\r)\n)"
        if "m" not in self.flags:
            written = {"^": r"\A", "$": r"\Z"}.get(written, written)
        re2, unless, python = {
            r"\A": (r"\A", "", r"\A"),
            r"\z": (r"\z", "", r"\Z"),
            r"\Z": (r"\z", rf"{end}\z", rf"{whole_break}(?=(?:\r\n|{end})?\Z)"),
            "$": (r"\z", end, rf"{whole_break}(?={end}|\Z)"),
            "^": (r"\A", rf"{end}|\A\z", rf"(?:\A|(?<={end}){whole_break})(?!\Z)"),
        }.get(written) or (written, r"[^\x00-\x7f]", "" if self.for_re2 else _word_boundary(written == r"\b"))
        if unless:
            self.unless.add(unless)
        self.looks_behind |= re2 != r"\z"
        return _Piece(re2 if self.for_re2 else python, may_be_empty=True, anchored=re2 == r"\A")

    def _bracketed(self) -> _Ranges:
        """Parse a character class, after its opening bracket."""
        negated = self._take(r"\^")
        excluded: _Ranges = []
        members: _Ranges = []
        first = True
        while first or not self._next(r"\]"):
            if self._next("&&"):
                excluded, members = excluded + (complement_of(members) if members else []), []
            else:
                members += self._bracketed() if self._take(r"\[") else self._range()
            first = False
        excluded += complement_of(members) if members or not excluded else []
        return excluded if negated else complement_of(excluded)

    def _range(self) -> _Ranges:
        low = self._member()
        if not isinstance(low, int):
            return low
        high = self._member() if self._next(r"-(?![\[\]])") else low
        if not isinstance(high, int) or high < low:
            self._malformed("a range of characters runs backwards")
        return self._in_any_case([(low, high)])

    def _member(self) -> int | _Ranges:
        """Parse one character, or a class that has a name."""
        if found := self._take(r"[^\\]|\\[^a-zA-Z0-9]"):
            return ord(found[0][-1])
        if found := self._take(r"\\([tnrfae])|\\c(.)"):
            return ord(_CONTROLS[found[1]]) if found[1] else ord(found[2]) ^ 64
        if found := self._take(r"\\0([0-3][0-7]{2}|[0-7]{1,2})"):
            return int(found[1], 8)
        if found := self._take(r"\\u((?i:d[89ab][0-9a-f]{2}))\\u((?i:d[c-f][0-9a-f]{2}))"):
            return ord(bytes.fromhex(found[1] + found[2]).decode("utf-16-be"))
        if found := self._take(
            r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|x\{0*((?:10|[0-9a-fA-F]?)[0-9a-fA-F]{1,4})\})"
        ):
            return int(found[1] or found[2] or found[3], 16)
        if found := self._take(r"\\([dwshvDWSHV])|\\([pP])(?:\{([^}]*)\}|(.))"):
            ranges = _ranges(_SHORTHANDS[found[1].lower()]) if found[1] else self._property(found[3] or found[4] or "")
            return complement_of(ranges) if (found[1] or found[2]).isupper() else ranges
        if found := self._take(r"\\[GXN]"):
            self._unsupported(found[0])
        self._malformed(f"{self.rest[:2]} is no escape" if self.rest else "a class is never closed")

    def _property(self, name: str) -> _Ranges:
        if name in _POSIX_CLASSES:
            return _ranges(_POSIX_CLASSES["Alpha" if "i" in self.flags and name in ("Lower", "Upper") else name])
        category = name.removeprefix("Is").removeprefix("gc=")
        if category == "LC" or ("i" in self.flags and category in ("Lu", "Ll", "Lt")):
            return _category("Lu", "Ll", "Lt")
        if category and (ranges := _category(category)):
            return ranges
        self._unsupported(f"the property \\p{{{name}}}")

    def _in_any_case(self, ranges: _Ranges) -> _Ranges:
        """Add the other cases of the letters in one range, if the flag `i` is on."""
        if "i" not in self.flags:
            return ranges
        ((low, high),) = ranges
        groups = _letters_by_case() if "u" in self.flags else _ASCII_LETTERS
        return ranges + [(c, c) for group in groups if any(low <= c <= high for c in group) for c in group]


@cache
def _word_boundary(wanted: bool) -> str:
    """The `re` pattern for a position that is a word boundary in Java, or if not `wanted`, that is none."""
    numerals, mark = _members(_category("Nl", "No")), character_class(_category("Mn"))
    word = f"[^\\W{numerals}]"
    # An accent belongs to a word if it sits on a letter.
    after_word = f"(?:{'|'.join(f'(?<={word}{mark}{{{n}}})' for n in range(4))})"
    boundary = f"{after_word}(?!{word}|{mark})|(?!{after_word})(?={word})"
    return f"(?:{boundary})" if wanted else f"(?!{boundary})"


@lru_cache(maxsize=1024)
def for_re2(source: str) -> Re2 | None:
    """The pattern for DuckDB, or None if RE2 cannot express it or it is malformed."""
    translator = _Translator(source, for_re2=True)
    try:
        piece = translator.whole()
    except (_NotInRe2, IllegalArgumentException):
        return None
    return Re2(
        piece.text,
        "|".join(sorted(translator.unless)),
        translator.groups,
        translator.names,
        piece.may_be_empty,
        piece.anchored,
        translator.looks_behind,
        piece.literal,
    )


@dataclass(frozen=True)
class Pattern:
    """A pattern that runs in Python."""

    compiled: re.Pattern[str]
    groups: int
    names: dict[str, int]

    def matches(self, text: str) -> Iterator[re.Match[str]]:
        """Each match in turn. After an empty one Java moves on, where `finditer` would try for a longer one."""
        start = 0
        while start <= len(text) and (found := self.compiled.search(text, start)):
            yield found
            start = found.end() if found[0] else found.end() + 1


@lru_cache(maxsize=1024)
def for_python(source: str) -> Pattern:
    """Compile the pattern for Python. Raises if it is malformed or unsupported."""
    translator = _Translator(source, for_re2=False)
    try:
        return Pattern(re.compile(translator.whole().text), translator.groups, translator.names)
    except re.error as error:
        raise unsupported(f"the regular expression {source!r} ({error.msg})") from None
    except RecursionError:
        raise _too_deep() from None


def replacement_parts(replacement: str, groups: int, names: dict[str, int]) -> list[str | int] | None:
    """The text and the group numbers in a replacement such as `$2-${year}\\$`, or None if it is malformed."""
    parts: list[str | int] = []
    tokens = re.finditer(r"\$([0-9]+)|\$\{([a-zA-Z0-9]+)\}|\\(.)|([^$\\]+)|.", replacement, re.DOTALL)
    for digits, name, escaped, plain in (token.groups() for token in tokens):
        if escaped or plain:
            parts.append(escaped or plain)
        elif name in names:
            parts.append(names[name])
        elif digits and int(digits[0]) <= groups:
            # A number takes as many digits as still name a group.
            number = 0
            while digits and (longer := number * 10 + int(digits[0])) <= groups:
                number, digits = longer, digits[1:]
            parts += [number, digits]
        else:
            return None
    return parts
