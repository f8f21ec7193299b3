"""Splits a record of CSV into fields as Spark does, however badly it is quoted."""

from __future__ import annotations

import re

from acorn_db.formats.csv.options import Syntax

BLANKS = "".join(map(chr, range(33)))
_NEVER = "(?!)"


class OpenQuote(Exception):
    """The text ended inside quotes."""


class Splitter:
    """Splits records into fields for one syntax."""

    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        quote, escape, outer = (re.escape(c) or _NEVER for c in (syntax.quote, syntax.escape, syntax.escape_escape))
        ordinary = f"[^{re.escape(syntax.quote + syntax.escape + syntax.escape_escape)}]+" if syntax.quote else _NEVER
        self._inside = re.compile(f"(?:{ordinary}|{escape}{quote}|{outer}{escape}|(?!{quote}).)*+", re.DOTALL)
        self._escaped = re.compile(f"{escape}({quote})|{outer}({escape})|{escape}\\Z")
        self._quotes = re.compile(f"(?:{quote})*")
        self._blanks = re.compile(f"(?:(?!{re.escape(syntax.separator)})[{BLANKS}])*")

    def fields(self, text: str, more_follows: bool = False) -> list[str | None]:
        """Return the fields of a record. An empty field is None, unless it was quoted.

        With `more_follows`, text that ends inside quotes raises `OpenQuote`, so that the caller can add the next line.
        """
        syntax = self._syntax
        if not (syntax.trim_left or syntax.trim_right or (syntax.quote and syntax.quote in text)):
            return [field or None for field in text.split(syntax.separator)]
        fields: list[str | None] = []
        at = 0
        while at <= len(text):
            start = _skip(self._blanks, text, at) if syntax.trim_left else at
            if syntax.quote and text.startswith(syntax.quote, start):
                field, end = self._quoted(text, start + 1, more_follows)
                fields.append(field)
            else:
                field, end = self._unquoted(text, start)
                # Blanks that are trimmed from the very end of the input leave an empty string.
                fields.append(field if field or (start < end == len(text) and not more_follows) else None)
            at = end + len(syntax.separator)
        return fields

    def _unquoted(self, text: str, start: int, before: str = "") -> tuple[str, int]:
        """Return the unquoted field at `start`, with `before` prepended, and where it ends."""
        end = text.find(self._syntax.separator, start)
        end = len(text) if end < 0 else end
        field = before + text[start:end]
        return field.rstrip(BLANKS) if self._syntax.trim_right else field, end

    def _quoted(self, text: str, at: int, more_follows: bool) -> tuple[str, int]:
        """Return the field whose opening quote is just before `at`, and where it ends."""
        syntax, value = self._syntax, ""
        if at == len(text) and not more_follows:
            return syntax.quote, at
        while True:
            closing = _skip(self._inside, text, at)
            if value and (end := self._early_end(text, at, closing)):
                return value + self._escaped.sub(r"\1\2", text[at:end]), end
            inside = text[at:closing]
            value += self._escaped.sub(r"\1\2", inside) if syntax.escape in inside else inside
            if closing == len(text):
                if more_follows:
                    raise OpenQuote
                return value, closing
            after_quotes = _skip(self._quotes, text, closing)
            at = _skip(self._blanks, text, after_quotes)
            if at == len(text) or text.startswith(syntax.separator, at):
                return value + text[closing + 1 : after_quotes], at
            value += text[closing:at]
            if syntax.stray_quote_ends and not (at == after_quotes and text[at] == syntax.escape):
                # The field was not really quoted, so it gets its first quote back and runs to the next separator.
                return self._unquoted(text, at, syntax.quote + value)

    def _early_end(self, text: str, at: int, closing: int) -> int | None:
        """Return where the field ends before `closing`, if it does.

        After a stray quote, an escaped character closes the field too, if a separator follows.
        """
        ends = (found.end() for found in self._escaped.finditer(text, at, closing))
        return next((end for end in ends if text.startswith(self._syntax.separator, end)), None)


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    """Return the position after a match of `pattern` at `at`, or `at` if there is none."""
    found = pattern.match(text, at)
    return found.end() if found else at
