"""Syntax highlighting: splits Python and SQL into lines of tokens.

The tokens are plain text, which the page escapes.
"""

from __future__ import annotations

import keyword
import re
import textwrap
from typing import NamedTuple

_NUMBER = r"(?P<number>\b\d[\w.]*)"
_PYTHON = re.compile(
    r"(?P<comment>#[^\n]*)"
    r"""|(?P<string>(?P<quote>\"{3}|'{3}|["'])(?:\\.|[^\\])*?(?P=quote))"""
    rf"|(?P<keyword>\b(?:{'|'.join(keyword.kwlist)})\b)|{_NUMBER}",
    re.DOTALL,
)
_SQL_QUOTED = r"""'[^']*'|"[^"]*\""""
_SQL_KEYWORDS = "AND|AS|BETWEEN|CASE|CAST|ELSE|END|FROM|IN|IS|NOT|NULL|OR|SELECT|THEN|WHEN"
_SQL = re.compile(rf"(?P<string>{_SQL_QUOTED})|(?P<keyword>\b(?:{_SQL_KEYWORDS})\b)|{_NUMBER}")
_SQL_CASES = re.compile(rf"{_SQL_QUOTED}|\bCASE\b| (?:WHEN|ELSE|END)\b")
_DEEPEST_INDENT = 8


class Piece(NamedTuple):
    """A run of text and its kind of token, which is None for text that is not highlighted."""

    kind: str | None
    text: str


def python_lines(source: str) -> list[list[Piece]]:
    """Split Python source, dedented, into lines of highlighted pieces."""
    return _lines(textwrap.dedent(source), _PYTHON)


def sql_lines(sql: str) -> list[list[Piece]]:
    """Split SQL into lines of highlighted pieces.

    Each branch of a CASE gets a line of its own. Only spaces outside quotes change.
    """
    depth = 0

    def break_before_branch(found: re.Match[str]) -> str:
        nonlocal depth
        depth += (found[0] == "CASE") - (found[0] == " END")
        return f"\n{'  ' * min(depth, _DEEPEST_INDENT)}{found[0][1:]}" if found[0].startswith(" ") else found[0]

    return _lines(_SQL_CASES.sub(break_before_branch, sql), _SQL)


def _lines(text: str, tokens: re.Pattern[str]) -> list[list[Piece]]:
    """Split `text` into lines of pieces. A piece's kind is the name of the group of `tokens` that matched it."""
    lines: list[list[Piece]] = [[]]

    def add(kind: str | None, piece: str) -> None:
        first, *rest = piece.split("\n")
        lines[-1].append(Piece(kind, first))
        lines.extend([Piece(kind, line)] for line in rest)

    done = 0
    for token in tokens.finditer(text):
        add(None, text[done : token.start()])
        add(token.lastgroup, token[0])
        done = token.end()
    add(None, text[done:])
    return lines
