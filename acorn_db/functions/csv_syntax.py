"""How the bytes of a CSV file divide into records and fields."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass

from acorn_db.errors import IllegalArgumentException, SparkRuntimeException
from acorn_db.functions.options import Options

_CHARSETS = ("us-ascii", "iso-8859-1", "utf-8", "utf-16be", "utf-16le", "utf-16", "utf-32")
_BYTE_ORDER_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_SEPARATOR_ESCAPES = {"t": "\t", "r": "\r", "b": "\b", "f": "\f", '"': '"', "'": "'", "\\": "\\", "u0000": "\0"}


@dataclass(frozen=True)
class Syntax:
    """An empty string stands for a character that is not in use."""

    separator: str = ","
    quote: str = '"'
    escape: str = "\\"
    escape_escape: str = "\\"
    comment: str = ""
    line_end: str = ""
    """By default, any of LF, CR and CRLF."""
    encoding: str = "utf-8"
    multi_line: bool = False
    trim_left: bool = False
    trim_right: bool = False
    stray_quote_ends: bool = True
    """Whether quoting stops at a quote in the middle of a field."""
    max_columns: int = 20480
    max_length: int = -1

    def codec(self, start: bytes = b"") -> str:
        """Python's codec for bytes that begin with `start`. Without a byte order mark, Java reads big-endian."""
        if self.encoding in ("utf-16", "utf-32") and not start.startswith(_BYTE_ORDER_MARKS):
            return f"{self.encoding}-be"
        return self.encoding


def syntax_of(options: Options, *, writing: bool = False) -> Syntax:
    options.allow_only("unescapedQuoteHandling", values=["STOP_AT_DELIMITER", "STOP_AT_CLOSING_QUOTE"])
    quote, escape = _character(options, "quote", '"'), _character(options, "escape", "\\")
    line_end = options.get("lineSep")
    if line_end is not None and len(line_end) not in (1, 2):
        raise IllegalArgumentException("The option lineSep takes one or two characters.", "INVALID_LINE_SEPARATOR")
    return Syntax(
        separator=_separator(options.text("sep", "delimiter", default=",")),
        quote=quote,
        escape=escape,
        escape_escape=_character(options, "charToEscapeQuoteEscaping", "" if escape == quote else escape),
        comment=_character(options, "comment", ""),
        line_end=line_end or "",
        encoding=encoding_of(options),
        multi_line=options.flag("multiLine"),
        trim_left=options.flag("ignoreLeadingWhiteSpace", default=writing),
        trim_right=options.flag("ignoreTrailingWhiteSpace", default=writing),
        stray_quote_ends=options.text("unescapedQuoteHandling", default="").upper() != "STOP_AT_CLOSING_QUOTE",
        max_columns=options.integer("maxColumns", default=Syntax.max_columns),
        max_length=options.integer("maxCharsPerColumn", default=Syntax.max_length),
    )


def _character(options: Options, name: str, default: str) -> str:
    value = options.text(name, default=default)
    if len(value) > 1:
        raise SparkRuntimeException(
            f"The option {name} takes one character, not {value!r}.", "OPTION_VALUE_EXCEEDS_ONE_CHARACTER"
        )
    return value.strip("\0")


def _separator(text: str) -> str:
    def unescape(found: re.Match[str]) -> str:
        if found[1] not in _SEPARATOR_ESCAPES:
            raise IllegalArgumentException(
                f"The separator {text!r} has an unknown escape. Write a backslash twice, and other characters as such.",
                "INVALID_DELIMITER_VALUE",
            )
        return _SEPARATOR_ESCAPES[found[1]]

    if not text:
        raise IllegalArgumentException("The separator cannot be empty.")
    return re.sub(r"\\(u0000|.?)", unescape, text)


def encoding_of(options: Options) -> str:
    name = options.text("encoding", "charset", default="utf-8")
    if name.lower() in _CHARSETS or options.flag("spark.sql.legacy.javaCharsets"):
        try:
            return codecs.lookup(name).name
        except LookupError:
            pass
    raise IllegalArgumentException(
        f"The encoding {name} is not one of {', '.join(_CHARSETS)}. Set spark.sql.legacy.javaCharsets to allow others.",
        "INVALID_PARAMETER_VALUE.CHARSET",
    )
