"""Builds character classes for RE2, DuckDB's regex engine, from the running Python's Unicode tables.

RE2's own tables are of another Unicode version. A whole table can make a pattern too large to be fast. Such a pattern
covers only the `COMMON` scripts, and leaves text in others to Python.
"""

from __future__ import annotations

import re
import sys
from array import array
from collections.abc import Callable, Iterable
from functools import cache
from typing import TypeAlias

from acorn_db.jvm.regex import character_class, complement_of, union_of
from acorn_db.sqlgen.duckdb import quote
from acorn_db.translators.codegen import spark_sql

Ranges: TypeAlias = list[tuple[int, int]]

IS_ASCII = "strlen($1) = length($1)"
EUROPEAN: Ranges = [(0, 0x52F), (0x1E00, 0x1EFF), (0x2000, 0x206F), (0x20A0, 0x20BF), (0x2122, 0x2122)]
"""Latin, Greek and Cyrillic, with punctuation and currency signs."""
IDEOGRAPHS_AND_EMOJI: Ranges = [(0x2600, 0x2775), (0x4E00, 0x9FFF), (0xFE0F, 0xFE0F), (0x1F300, 0x1FAFF)]
KANA_AND_HANGUL: Ranges = [(0x3000, 0x3002), (0x3041, 0x30FF), (0xAC00, 0xD7A3)]
COMMON = union_of([*EUROPEAN, *IDEOGRAPHS_AND_EMOJI, *KANA_AND_HANGUL])
_ASSIGNED = ((0, 0xD7FF), (0xE000, 0x3FFFF), (0xE0000, 0xE0FFF))
"""Beyond these there are only surrogates, private use and unassigned code points."""

WIDE_SPACES = r"\x85\xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}"
RARE_SPACES = rf"\t-\r\x1c-\x1f{WIDE_SPACES}"
SPACES = f" {RARE_SPACES}"
"""What `str.isspace` accepts."""


def characters(ranges: Iterable[tuple[int, int]]) -> str:
    """A string of every character in `ranges`."""
    codes = b"".join(array("I", range(low, high + 1)).tobytes() for low, high in ranges)
    return codes.decode("utf-32-le" if sys.byteorder == "little" else "utf-32-be", "surrogatepass")


def ranges_of(members: Iterable[str]) -> Ranges:
    """The ranges of code points that cover exactly these characters."""
    return union_of((ord(member), ord(member)) for member in members)


def those(ranges: Iterable[tuple[int, int]], holds: Callable[[str], bool]) -> Ranges:
    """The parts of `ranges` whose characters satisfy `holds`."""
    return union_of(
        (low + run.start(), low + run.end() - 1)
        for low, high in ranges
        for run in re.finditer(b"\1+", bytes(map(holds, characters([(low, high)]))))
    )


def without(ranges: Ranges, unwanted: Ranges) -> Ranges:
    """`ranges` minus `unwanted`."""
    return complement_of([*complement_of(ranges), *unwanted])


@cache
def _common_blocks() -> list[tuple[int, str]]:
    return [(low, characters([(low, high)])) for low, high in COMMON]


def matched_by(single: str, flags: int = 0) -> Ranges:
    """The `COMMON` characters that a Python pattern for a single character matches."""
    runs = re.compile(f"{single}+", flags)
    return [(low + run.start(), low + run.end() - 1) for low, text in _common_blocks() for run in runs.finditer(text)]


def has_only(allowed: Ranges) -> str:
    """SQL for whether `$1` is all ASCII, which is quick to test, or else has only the `allowed` characters."""
    return f"({IS_ASCII} OR NOT regexp_matches($1, {quote(character_class(complement_of(allowed)))}))"


def has_only_on_spark(allowed: Ranges) -> str:
    """The Spark SQL for `has_only`."""
    return f"({spark_sql.IS_ASCII} OR NOT {spark_sql.finds('$1', character_class(complement_of(allowed)))})"


def escaped(text: str) -> str:
    """`text` escaped to match itself, inside a character class or outside one."""
    return "".join(c if c.isalnum() and c < "\u0530" else f"\\x{{{ord(c):x}}}" for c in text)


def members(wanted: Iterable[str]) -> str:
    """The text between the brackets of a class of these characters."""
    return _inside_of_class(ranges_of(wanted))


@cache
def where(holds: Callable[[str], bool], among: tuple[tuple[int, int], ...] = _ASSIGNED) -> str:
    """The text between the brackets of a class of the characters that satisfy `holds`."""
    return _inside_of_class(those(among, holds))


def _inside_of_class(ranges: Ranges) -> str:
    text = ""
    for low, high in ranges:
        text += escaped(chr(low))
        if high > low:
            text += f"-{escaped(chr(high))}"
    return text
