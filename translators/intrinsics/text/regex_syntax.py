"""Rewrites Python's regular expressions for RE2 and for Java, from Python's own parse tree.

The three read the same text differently, so no class, flag or anchor is passed through. Each is written out in full.
"""

from __future__ import annotations

import importlib
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any, TypeAlias

from acorn_db.jvm.regex import character_class, complement_of, escaped_character, union_of
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.text.character_classes import (
    COMMON,
    IS_ASCII,
    Ranges,
    has_only,
    has_only_on_spark,
    matched_by,
)
from acorn_db.translators.refusal import Untranslatable

_parser = importlib.import_module("re._parser")
_Tree: TypeAlias = Any
"""A sequence of (operator, argument) pairs."""
_Piece: TypeAlias = str | int
"""Some of RE2's pattern, or the opening bracket of the group with that number."""

_MAX_REPEAT = 1000
_OGHAM_SPACE = (0x1680, 0x1680)
_SHORTHANDS = {"DIGIT": "d", "NOT_DIGIT": "D", "SPACE": "s", "NOT_SPACE": "S", "WORD": "w", "NOT_WORD": "W"}
_MISSING = {
    "ASSERT": "lookahead or lookbehind",
    "ASSERT_NOT": "lookahead or lookbehind",
    "GROUPREF": "back references",
    "GROUPREF_EXISTS": "conditional groups",
    "ATOMIC_GROUP": "atomic groups",
    "POSSESSIVE_REPEAT": "possessive repeats",
}
_WORD = "[0-9A-Z_a-z]"
_IN_JAVA = {
    "(?s:.)": spark_sql.ANY_CHARACTER,
    "(?m:^)": r"(?<![^\n])",
    "(?m:$)": r"(?![^\n])",
    "$": r"\z",
    r"\b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    r"\B": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
}
"""The pieces that Java reads differently."""
_UNMATCHED = r"\x{d800}"
_JAVA_FRAMES = 3000
"""Java repeats a group by recursion. A thread's stack has room for several times as many calls."""


class Re2:
    """A Python pattern rewritten for RE2 and Java.

    On text that passes `checks`, its first match is Python's, groups included.
    """

    def __init__(self, source: re.Pattern[str], single: bool) -> None:
        self.source = source
        self.checks: dict[str, str] = {}
        """Conditions on `$1`, in DuckDB's SQL and in Spark's."""
        self.repeated: set[int] = set()
        """The groups inside a repeat, which Java does not always restore when it backtracks."""
        self._frames_per_repetition = 0
        self.optional: set[int] = set()
        """The groups that a match may leave unset."""
        self.prefers_text = True
        """Whether it matches the empty string only at places where it can match nothing longer."""
        self.has_anchors = False
        """Whether a match may depend on the text around it."""
        self._unsteady: set[int] = set()
        self._groups: list[int] = []
        tree = _parser.parse(source.pattern, source.flags)
        self.may_be_empty = _may_be_empty(tree)
        self.sequel = ""
        """What must follow the match. Where only a `single` one is wanted, this makes a final `$` exact on any text."""
        if single and tree and tree[-1] == (_parser.AT, _parser.AT_END) and not source.flags & re.MULTILINE:
            tree, self.sequel = tree[:-1], r"\n?$"
        self._pieces = list(self._sequence(tree, source.flags))

    def text(self, capturing: Collection[int] = ()) -> str:
        """The pattern for RE2, with only the groups `capturing`, which RE2 numbers afresh.

        It may be joined to another.
        """
        if self._unsteady.intersection(capturing):
            raise Untranslatable("it reads a group that only some turns of a repeat set")
        return "".join(p if isinstance(p, str) else "(" if p in capturing else "(?:" for p in self._pieces)

    def java(self, capturing: Collection[int] = (), opening: str = "(") -> str:
        """The pattern for Java, with only the groups `capturing`. Each of them starts with `opening`."""
        return "".join(
            _IN_JAVA.get(p, p.replace(_UNMATCHED, "")) if isinstance(p, str) else opening if p in capturing else "(?:"
            for p in self._pieces
        )

    @property
    def spark_limits(self) -> list[str]:
        """Conditions on `$1` that only Java needs."""
        limits = [f"length($1) <= {_JAVA_FRAMES // self._frames_per_repetition}"] if self._frames_per_repetition else []
        # An empty match could fall between the two halves in which Java holds such a character.
        if self.may_be_empty:
            limits.append("NOT " + spark_sql.finds("$1", r"[\x{10000}-\x{10ffff}]"))
        return limits

    def _sequence(self, tree: _Tree, flags: int) -> Iterator[_Piece]:
        for operator, argument in tree:
            match operator.name:
                case "LITERAL":
                    yield self._set([("LITERAL", argument)], flags)
                case "NOT_LITERAL":
                    yield self._set([("NEGATE", None), ("LITERAL", argument)], flags)
                case "IN":
                    yield self._set([(kind.name, value) for kind, value in argument], flags)
                case "ANY":
                    yield "(?s:.)" if flags & re.DOTALL else r"[^\n]"
                case "AT":
                    yield self._anchor(argument.name, flags)
                case "SUBPATTERN":
                    yield from self._group(argument, flags)
                case "BRANCH":
                    yield from self._alternatives(argument[1], flags)
                case "MAX_REPEAT" | "MIN_REPEAT":
                    yield from self._repeat(argument, flags, operator.name == "MIN_REPEAT")
                case other:
                    raise Untranslatable(f"DuckDB's patterns have no {_MISSING.get(other, 'such construct')}")

    def _group(self, group: tuple[int | None, int, int, _Tree], flags: int) -> Iterator[_Piece]:
        number, added, removed, body = group
        if added & (re.ASCII | re.UNICODE):
            raise Untranslatable("the flags `a` and `u` translate only for a whole pattern")
        if number:
            self._groups.append(number)
        yield number or "(?:"
        yield from self._sequence(body, (flags | added) & ~removed)
        yield ")"

    def _alternatives(self, branches: list[_Tree], flags: int) -> Iterator[_Piece]:
        first_group = len(self._groups)
        for position, branch in enumerate(branches):
            self.prefers_text &= not _may_be_empty(branch)
            yield "|" if position else "(?:"
            yield from self._sequence(branch, flags)
        yield ")"
        self.optional.update(self._groups[first_group:])

    def _repeat(self, repeat: tuple[int, int, _Tree], flags: int, lazy: bool) -> Iterator[_Piece]:
        least, most, body = repeat
        unbounded = most == _parser.MAXREPEAT
        if (least if unbounded else most) > _MAX_REPEAT:
            raise Untranslatable(f"DuckDB's patterns repeat at most {_MAX_REPEAT:,} times")
        if _may_be_empty(body) and most > 1:
            raise Untranslatable("the pattern repeats something that can be empty")
        self.prefers_text &= not (lazy or _may_be_empty(body))
        first_group = len(self._groups)
        pieces = list(self._sequence(body, flags))
        is_atom = len(body) == 1 and body[0][0].name in ("LITERAL", "NOT_LITERAL", "IN", "ANY", "SUBPATTERN", "BRANCH")
        yield from pieces if is_atom else ("(?:", *pieces, ")")
        count = f"{{{least},{'' if unbounded else most}}}"
        quantifier = {"{0,}": "*", "{1,}": "+", "{0,1}": "?"}.get(count, count)
        yield f"{quantifier}?" if lazy else quantifier
        inside = self._groups[first_group:]
        if (least, most) != (0, 1):
            self.repeated.update(inside)
        is_looped = len(pieces) == 1 and is_atom and (unbounded or most <= 100)
        if most > 1 and not is_looped:
            # Each repetition consumes at least one character.
            self._frames_per_repetition = max(self._frames_per_repetition, _frames(body) + 2)
        if most > 1:
            # Python does not always restore such a group when it backtracks.
            self._unsteady.update(self.optional.intersection(inside))
        if least == 0:
            self.optional.update(inside)

    def _anchor(self, name: str, flags: int) -> str:
        self.has_anchors = True
        match name:
            case "AT_BEGINNING" | "AT_END" if flags & re.MULTILINE:
                return "(?m:^)" if name == "AT_BEGINNING" else "(?m:$)"
            case "AT_BEGINNING" | "AT_BEGINNING_STRING":
                return "^"
            case "AT_END":
                # Python's also matches before a final line break.
                self.checks["NOT ends_with($1, chr(10))"] = "NOT endswith($1, chr(10))"
            case "AT_BOUNDARY":
                if not flags & re.ASCII:
                    self._require_characters([(0, 0x7F), *matched_by(r"\W")])
                return r"\b"
            case "AT_NON_BOUNDARY":
                # RE2 finds one between the bytes of a character, and Python, before 3.14, none in empty text.
                self.checks[f"{IS_ASCII} AND $1 <> ''"] = f"{spark_sql.IS_ASCII} AND $1 <> ''"
                return r"\B"
        return "$"

    def _require_characters(self, allowed: Ranges) -> None:
        """Add a check that leaves text with any character outside `allowed` to Python."""
        self.checks[has_only(allowed)] = has_only_on_spark(allowed)

    def _set(self, items: list[tuple[str, Any]], flags: int) -> str:
        members, needs_tables = _members(tuple(items), flags & (re.IGNORECASE | re.ASCII))
        if needs_tables:
            self._require_characters(COMMON)
        codes = [code for low, high in members[:3] for code in range(low, min(high, low + 2) + 1)]
        if len(codes) == 1 and not 0xD800 <= codes[0] <= 0xDFFF:
            return escaped_character(codes[0])
        if len(codes) == 2 and chr(codes[0]).isupper() and codes[1] == codes[0] + 32:
            # RE2 takes [Aa] for a folded literal and merges alternatives of those wrongly. No text holds a surrogate.
            return f"[{chr(codes[0])}{chr(codes[1])}{_UNMATCHED}]"
        return character_class(members)


@lru_cache(maxsize=256)
def for_re2(source: re.Pattern[str], *, single: bool) -> Re2:
    """Rewrite a compiled pattern. `single` means that only its first match is wanted."""
    return Re2(source, single)


def _frames(tree: _Tree) -> int:
    """An upper bound on the calls that Java nests to match `tree` once."""

    def of_one(name: str, argument: Any) -> int:
        if name == "BRANCH":
            return 4 + max(map(_frames, argument[1]))
        return 4 + _frames(argument[-1]) if name in ("SUBPATTERN", "MAX_REPEAT", "MIN_REPEAT") else 1

    return sum(of_one(operator.name, argument) for operator, argument in tree)


def _may_be_empty(tree: _Tree) -> bool:
    return not tree.getwidth()[0]


@lru_cache(maxsize=1024)
def _members(items: tuple[tuple[str, Any], ...], flags: int) -> tuple[Ranges, bool]:
    """The characters that a set matches, and whether that is known only for the `COMMON` characters."""
    negated = items[0][0] == "NEGATE"
    spans = [(value, value) if kind == "LITERAL" else value for kind, value in items if kind in ("LITERAL", "RANGE")]
    shorthands = [_SHORTHANDS[value.name.removeprefix("CATEGORY_")] for kind, value in items if kind == "CATEGORY"]
    caseless = all(high < ord("A") for _, high in spans)
    if flags & re.IGNORECASE and not caseless:
        written = [*(rf"\U{low:08x}-\U{high:08x}" if low < high else rf"\U{low:08x}" for low, high in spans)]
        written += [f"\\{letter}" for letter in shorthands]
        opening = "[^" if negated else "["
        return matched_by(f"{opening}{''.join(written)}]", flags), True
    members = union_of([*spans, *(span for letter in shorthands for span in _shorthand(letter, flags))])
    needs_tables = not flags & re.ASCII and any(letter in "dDwW" for letter in shorthands)
    return complement_of(members) if negated else members, needs_tables


def _shorthand(letter: str, flags: int) -> Ranges:
    members = matched_by(f"\\{letter.lower()}", flags)
    if letter in "sS" and not flags & re.ASCII:
        members.append(_OGHAM_SPACE)
    return complement_of(members) if letter.isupper() else members
