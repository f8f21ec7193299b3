"""The digits of scripts other than ASCII. Spark parses those that fit in one UTF-16 unit, except in a double."""

from __future__ import annotations

from functools import cache


@cache
def foreign_digits() -> tuple[str, str]:
    """Return all non-ASCII digits that fit in one UTF-16 unit, and the ASCII digit for each, as two strings."""
    foreign = "".join(filter(str.isdecimal, map(chr, range(0x80, 0x10000))))
    return foreign, "".join(str(int(digit)) for digit in foreign)


def in_ascii_digits(text: str) -> str:
    """Return `text` with each of the `foreign_digits` replaced by its ASCII digit."""
    return text if text.isascii() else text.translate(str.maketrans(*foreign_digits()))
