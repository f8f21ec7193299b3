"""Functions that encode a value: digests, character sets, Base64, Base32, Soundex, and Java's formats."""

from __future__ import annotations

import binascii
import hashlib
import re
import zlib
from base64 import b32decode, b32encode
from contextlib import suppress

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.classes import BINARY, INT, LONG, STRING
from acorn_db.errors import IllegalArgumentException, PySparkValueError, SparkRuntimeException, unsupported
from acorn_db.functions.column import Column, ColumnOrName, as_value, call, spread
from acorn_db.functions.common.arguments import given, known
from acorn_db.functions.common.python_fallback import PartlyInPython, strict
from acorn_db.functions.registry import Definition, InPython, scalar
from acorn_db.functions.signature import ANY, NUMERIC, Invocation, Kind, Many, Optional, fitted
from acorn_db.ir.expr import Call, Expr, Literal, Nulls
from acorn_db.jvm import string_format

# DuckDB digests text as UTF-8, so no cast is needed.
_DIGESTIBLE = Kind("BINARY", (t.BinaryType, t.StringType), BINARY)
_SHA2_SIZES = (0, 224, 256, 384, 512)


@scalar(takes=(_DIGESTIBLE,), returns=STRING, duckdb="md5($1)")
def md5(col: ColumnOrName) -> Column:
    """The MD5 digest, in hexadecimal."""
    return call("md5", col)


@scalar(takes=(_DIGESTIBLE,), returns=STRING, duckdb="sha1($1)", aliases=("sha",))
def sha1(col: ColumnOrName) -> Column:
    """The SHA-1 digest, in hexadecimal."""
    return call("sha1", col)


def sha(col: ColumnOrName) -> Column:
    """Another name for `sha1`."""
    return call("sha", col)


@strict
def _sha2(value: str | bytes, bits: int) -> str | None:
    data = value.encode() if isinstance(value, str) else value
    return hashlib.new(f"sha{bits or 256}", data).hexdigest() if bits in _SHA2_SIZES else None


@scalar(
    takes=(_DIGESTIBLE, INT),
    returns=STRING,
    duckdb=lambda call: "sha256($1)" if known(call.args[1]) in (0, 256) else InPython(_sha2),
    nulls=Nulls.STRICT_OR_MORE,
)
def sha2(col: ColumnOrName, numBits: int) -> Column:
    """The SHA-2 digest of `numBits` bits, in hexadecimal. 0 stands for 256."""
    if numBits not in _SHA2_SIZES:
        raise PySparkValueError(f"`numBits` must be one of {_SHA2_SIZES}, not {numBits!r}.", "VALUE_NOT_ALLOWED")
    return call("sha2", col, as_value(numBits))


_crc32 = strict(zlib.crc32)


@scalar(takes=(BINARY,), returns=LONG, duckdb=lambda call: InPython(_crc32))
def crc32(col: ColumnOrName) -> Column:
    """The CRC-32 checksum."""
    return call("crc32", col)


@scalar(
    takes=(BINARY,),
    returns=STRING,
    duckdb="CASE WHEN octet_length($1) <= 57 THEN to_base64($1) "
    "ELSE rtrim(regexp_replace(to_base64($1), '.{76}', '\\0\r\n', 'g'), '\r\n') END",
)
def base64(col: ColumnOrName) -> Column:
    """Bytes as Base64, in lines of 76 characters."""
    return call("base64", col)


@strict
def _from_base64(text: str) -> bytes:
    digits, equals, rest = re.sub("[^A-Za-z0-9+/=]", "", text).partition("=")
    padding = "=" * (-len(digits) % 4)
    if len(padding) == 3 or (equals and not (padding and f"={rest}".startswith(padding) and not rest.strip("="))):
        raise IllegalArgumentException(
            f"{text!r:.80} is not Base64: it ends in the middle of a byte, or is ill padded."
        )
    return binascii.a2b_base64(digits + padding)


_UNBASE64 = PartlyInPython(
    _from_base64,
    "NOT regexp_full_match($1, '([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?')",
    otherwise="from_base64($1)",
)


@scalar(takes=(STRING,), returns=BINARY, duckdb=lambda call: _UNBASE64, fails=True)
def unbase64(col: ColumnOrName) -> Column:
    """The bytes of Base64 text. Characters outside its alphabet are skipped."""
    return call("unbase64", col)


_CHARSETS = ("US-ASCII", "ISO-8859-1", "UTF-8", "UTF-16", "UTF-16BE", "UTF-16LE", "UTF-32")


@strict
def _recode(value: str | bytes, charset: str) -> str | bytes:
    codec = charset.upper()
    if codec not in _CHARSETS:
        raise IllegalArgumentException(
            f"The character set must be one of {', '.join(_CHARSETS)}, not {charset}.",
            "INVALID_PARAMETER_VALUE.CHARSET",
        )
    # Without a byte order mark, Java assumes big-endian and Python assumes the machine's order.
    unordered = codec in ("UTF-16", "UTF-32")
    try:
        if isinstance(value, str):
            mark = "\ufeff" if value and codec == "UTF-16" else ""
            return (mark + value).encode(f"{codec}BE" if unordered else codec)
        marked = unordered and value.startswith(("\ufeff".encode(f"{codec}BE"), "\ufeff".encode(f"{codec}LE")))
        return value.decode(f"{codec}BE" if unordered and not marked else codec)
    except UnicodeError:
        raise SparkRuntimeException(f"{value!r:.80} does not fit {charset}.", "MALFORMED_CHARACTER_CODING") from None


def _recoding(source: t.DataType, target: t.DataType) -> Definition:
    def is_free(call: Call | Invocation) -> bool:
        return source == STRING and (known(call.args[1]) or "").upper() == "UTF-8"

    return scalar(
        takes=(source, STRING),
        returns=target,
        duckdb=lambda call: "encode($1)" if is_free(call) else InPython(_recode),
        nulls=Nulls.STRICT_OR_MORE,
        fails=lambda call: not is_free(call),
    )


@_recoding(STRING, BINARY)
def encode(col: ColumnOrName, charset: str) -> Column:
    """The bytes of text in a character set."""
    return call("encode", col, as_value(charset))


@_recoding(BINARY, STRING)
def decode(col: ColumnOrName, charset: str) -> Column:
    """The text of bytes in a character set."""
    return call("decode", col, as_value(charset))


_JAVA_SPACE = re.compile(r"[^\S\x85\xa0\u2007\u202f]")
_BASE64_DIGIT = "[A-Za-z0-9+/]"
_WELL_FORMED = {
    "hex": re.compile("[0-9A-Fa-f]*"),
    "base64": re.compile(f"({_BASE64_DIGIT}{{4}})*({_BASE64_DIGIT}{{2}}(==)?|{_BASE64_DIGIT}{{3}}=?)?"),
}
_FORMATS = ("utf-8", "utf8", *_WELL_FORMED)


@strict
def _to_binary(text: str, form: str) -> bytes:
    form = form.lower()
    digits = text
    if form == "base64":
        before, equals, after = text.partition("=")
        digits = _JAVA_SPACE.sub("", before) + equals + after  # nothing but padding may follow padding
    if not _WELL_FORMED[form].fullmatch(digits):
        raise IllegalArgumentException(f"{text!r:.80} is not {form}.", "CONVERSION_INVALID_INPUT")
    return _from_base64(digits) if form == "base64" else bytes.fromhex("0" * (len(digits) % 2) + digits)


def _to_binary_takes(call: Invocation) -> tuple[Expr, ...]:
    args = fitted(call, (STRING, Optional(STRING, Literal("hex", STRING))))
    if call.args[1:] and call.constant(1) is not None and str(call.constant(1)).lower() not in _FORMATS:
        call.mismatch("the format must be hex, base64 or utf-8", "INVALID_ARG_VALUE")
    return args


def _is_decoded(call: Call | Invocation) -> bool:
    return (known(call.args[1]) or "hex").lower() in _WELL_FORMED


@scalar(
    takes=_to_binary_takes,
    returns=BINARY,
    duckdb=lambda call: InPython(_to_binary) if _is_decoded(call) else "encode($1)",
    nulls=Nulls.STRICT_OR_MORE,
    fails=_is_decoded,
)
def to_binary(col: ColumnOrName, format: ColumnOrName | None = None) -> Column:
    """The bytes that text spells in `hex`, which is the default, in `base64` or in `utf-8`."""
    return call("to_binary", col, *given(format))


def _to_binary_or_null(text: str | None, form: str | None) -> bytes | None:
    with suppress(IllegalArgumentException):
        return _to_binary(text, form) if (form or "").lower() in _WELL_FORMED else None
    return None


def _try_to_binary_form(call: Call) -> str | InPython:
    return "encode($1)" if (known(call.args[1]) or "").lower() in ("utf-8", "utf8") else InPython(_to_binary_or_null)


def _try_to_binary_takes(call: Invocation) -> tuple[Expr, ...]:
    args = fitted(call, (STRING, Optional(STRING, Literal("hex", STRING))))
    if call.args[1:]:
        call.constant(1)
    return args


@scalar(takes=_try_to_binary_takes, returns=BINARY, duckdb=_try_to_binary_form, nulls=Nulls.STRICT_OR_MORE)
def try_to_binary(col: ColumnOrName, format: ColumnOrName | None = None) -> Column:
    """As `to_binary`, but text that does not fit the format gives NULL."""
    return call("try_to_binary", col, *given(format))


_to_base32 = strict(lambda data: b32encode(data).decode())


@scalar(takes=(BINARY,), returns=STRING, duckdb=lambda call: InPython(_to_base32))
def to_base32(col: ColumnOrName) -> Column:
    """Bytes as Base32, with padding."""
    return call("to_base32", col)


@strict
def _from_base32(text: str) -> bytes:
    digits = re.sub("[^A-Za-z2-7]", "", text.partition("=")[0])
    if len(digits) % 8 == 1:  # Spark reads a lone last digit as the second of two
        digits = f"{digits[:-1]}A{digits[-1]}"
    return b32decode(digits + "A" * (-len(digits) % 8), casefold=True)[: len(digits) * 5 // 8]


@scalar(takes=(STRING,), returns=BINARY, duckdb=lambda call: InPython(_from_base32))
def from_base32(col: ColumnOrName) -> Column:
    """The bytes of Base32 text. Characters outside its alphabet are skipped."""
    return call("from_base32", col)


_SOUNDS = str.maketrans("BFPVCGJKQSXZDTLMNRAEIOUY", "111122222222334556000000")


@strict
def _soundex(text: str) -> str:
    if not re.match("[A-Za-z]", text):
        return text
    # A non-letter separates equal sounds, as a vowel does. H and W do not.
    letters = re.sub("[^A-Za-z]", "A", text).upper()
    sounds = (letters[0] + re.sub("[HW]", "", letters[1:])).translate(_SOUNDS)
    digits = re.sub(r"(.)\1+", r"\1", sounds)[1:].replace("0", "")
    return f"{letters[0]}{digits}000"[:4]


@scalar(takes=(STRING,), returns=STRING, duckdb=lambda call: InPython(_soundex))
def soundex(col: ColumnOrName) -> Column:
    """A code shared by names that sound alike in English."""
    return call("soundex", col)


def _format_sql(call: Call) -> str | None:
    template = known(call.args[0])
    return None if template is None else string_format.as_sql(template, [arg.type for arg in call.args[1:]])


@scalar(
    takes=(STRING, Many(ANY)),
    returns=STRING,
    duckdb=lambda call: _format_sql(call) or InPython(string_format.formatter(tuple(a.type for a in call.args[1:]))),
    nulls=Nulls.IF_FIRST,
    fails=lambda call: not string_format.fits(known(call.args[0]), [arg.type for arg in call.args[1:]]),
    aliases=("printf",),
)
def format_string(format: str, *cols: ColumnOrName) -> Column:
    """Fill in a template such as `%s: %05d`, as Java's `String.format` does."""
    return call("format_string", as_value(format), *spread(cols))


def printf(format: ColumnOrName, *cols: ColumnOrName) -> Column:
    """As `format_string`, with the template in a column."""
    return call("printf", format, *cols)


_grouped = strict(string_format.grouped)


def _format_number_takes(call: Invocation) -> tuple[Expr, ...]:
    if any(arg.type == STRING for arg in call.args[1:]):
        raise unsupported("a pattern in format_number()", "Give the number of decimal places.")
    return fitted(call, (NUMERIC, INT))


@scalar(takes=_format_number_takes, returns=STRING, duckdb=lambda call: InPython(_grouped), nulls=Nulls.STRICT_OR_MORE)
def format_number(col: ColumnOrName, d: int) -> Column:
    """The number with commas between thousands, rounded half to even at `d` places."""
    return call("format_number", col, as_value(d))
