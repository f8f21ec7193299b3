"""The options of CSV: how a file divides into records and fields, and how fields are read as values."""

from __future__ import annotations

import codecs
import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from acorn_db.errors import IllegalArgumentException, SparkRuntimeException
from acorn_db.formats.options import Options

_CHARSETS = ("us-ascii", "iso-8859-1", "utf-8", "utf-16be", "utf-16le", "utf-16", "utf-32")
_BYTE_ORDER_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_SEPARATOR_ESCAPES = {"t": "\t", "r": "\r", "b": "\b", "f": "\f", '"': '"', "'": "'", "\\": "\\", "u0000": "\0"}


@dataclass(frozen=True)
class Syntax:
    """The options that divide CSV text into records and fields.

    An empty string stands for a character that is not in use.
    """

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
        """Return Python's codec for bytes that begin with `start`. Without a byte order mark, Java reads big-endian."""
        if self.encoding in ("utf-16", "utf-32") and not start.startswith(_BYTE_ORDER_MARKS):
            return f"{self.encoding}-be"
        return self.encoding


def syntax_of(options: Options, *, writing: bool = False) -> Syntax:
    """Check the syntax options and return them. Whitespace is trimmed by default only when `writing`."""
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
    """Return an option that holds one character. The zero character means none, and gives an empty string."""
    value = options.text(name, default=default)
    if len(value) > 1:
        raise SparkRuntimeException(
            f"The option {name} takes one character, not {value!r}.", "OPTION_VALUE_EXCEEDS_ONE_CHARACTER"
        )
    return value.strip("\0")


def _separator(text: str) -> str:
    """Return the separator with its backslash escapes resolved."""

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
    """Return Python's name for the option `encoding`. Raises if Spark would not accept it."""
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


@dataclass(frozen=True)
class Reading(Syntax):
    """All options for reading CSV: the syntax, and how fields become values."""

    header: bool = False
    checks_header: bool = False
    mode: str = "PERMISSIVE"
    corrupt_column: str = "_corrupt_record"
    null: str = ""
    empty: str = ""
    nan: str = "NaN"
    infinity: str = "Inf"
    negative_infinity: str = "-Inf"
    date_format: str = ""
    timestamp_format: str = ""
    ntz_format: str = ""
    lenient_dates: bool = True
    lenient_timestamps: bool = True
    """Whether text that does not fit the format is tried as a cast would try it."""
    zone: str = "UTC"
    skips_unreadable: bool = False

    def syntax(self) -> Syntax:
        """Return only the syntax options."""
        return Syntax(**{field.name: getattr(self, field.name) for field in dataclasses.fields(Syntax)})

    def settings(self) -> dict[str, Any]:
        """Return the fields that differ from their defaults, by name."""
        return {f.name: value for f in dataclasses.fields(self) if (value := getattr(self, f.name)) != f.default}

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Reading:
        """Rebuild the options from the result of `settings()`.

        Unreadable files are skipped if the key `ignoreCorruptFiles` is present.
        """
        own = {field.name: settings[field.name] for field in dataclasses.fields(cls) if field.name in settings}
        return cls(**own, skips_unreadable="ignoreCorruptFiles" in settings)


def reading_of(options: Options, zone: str) -> Reading:
    """Check a reader's options and return them, with `zone` as the time zone."""
    options.allow_only("locale", values=["en-US", "en"])
    for name in ("singleVariantColumn", "timeFormat"):
        options.allow_only(name, values=[])
    mode = options.text("mode", default="").upper()
    dates, timestamps = options.text("dateFormat", default=""), options.text("timestampFormat", default="")
    return Reading(
        **dataclasses.asdict(syntax_of(options)),
        header=options.flag("header"),
        checks_header=options.flag("header") and not options.flag("enforceSchema", default=True),
        mode=mode if mode in ("DROPMALFORMED", "FAILFAST") else Reading.mode,
        corrupt_column=options.text(
            "columnNameOfCorruptRecord", "spark.sql.columnNameOfCorruptRecord", default=Reading.corrupt_column
        ),
        null=options.text("nullValue", default=""),
        empty=options.text("emptyValue", default=""),
        nan=options.text("nanValue", default=Reading.nan),
        infinity=options.text("positiveInf", default=Reading.infinity),
        negative_infinity=options.text("negativeInf", default=Reading.negative_infinity),
        date_format=dates,
        timestamp_format=timestamps,
        ntz_format=options.text("timestampNTZFormat", default=""),
        lenient_dates=options.flag("enableDateTimeParsingFallback", default=not dates),
        lenient_timestamps=options.flag("enableDateTimeParsingFallback", default=not timestamps),
        zone=zone,
    )
