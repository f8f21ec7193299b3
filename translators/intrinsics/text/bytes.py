"""Intrinsics for bytes: encoding and decoding text, hexadecimal and base64."""

from __future__ import annotations

import base64
import codecs
import operator as python
from functools import cache

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Operation
from acorn_db.sqlgen import spark as spark_text
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.registry import Primitive, constant, expect, function, method, operator
from acorn_db.translators.intrinsics.text.character_classes import IS_ASCII
from acorn_db.translators.intrinsics.text.unicode import ascii_of_decomposed
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import negation
from acorn_db.translators.symbolic.values import Known, Symbolic, Value, scalar

_TEXT, _BYTES, _TWO = (t.STRING,), (t.BINARY,), (t.BINARY, t.BINARY)
_UTF8, _STRICT = Known("utf-8"), Known("strict")
_EXTEND_ASCII = frozenset({"ascii", "iso8859-1", "iso8859-15", "cp1250", "cp1251", "cp1252"})
_LENIENTLY = "decode($1, 'replace')"
"""SQL that decodes without raising, and puts a question mark for each byte that is not UTF-8."""
_IS_UTF8 = f"encode({_LENIENTLY}) = $1"
_BASE64 = "(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"
_SPARK_TEXT = "CAST($1 AS STRING)"
_SPARK_IS_UTF8 = f"is_valid_utf8({_SPARK_TEXT})"
_SPARK_IS_PLAIN = spark_sql.is_all(_SPARK_TEXT, r"[ -&(-\[\]-~]*")
_SPARK_QUOTE = spark_text.quote("'")
_SPARK_TO_BASE64 = spark_sql.replaced("base64($1)", r"\r\n", "")
_SPARK_BASE64 = _BASE64.replace(")*", ")*+")

ENCODE = Primitive(
    "str.encode to UTF-8", _TEXT, bytes, "encode($1)", str.encode, total=True, spark="CAST($1 AS BINARY)"
)
IS_ASCII_TEXT = Primitive(
    "whether text can be encoded as ASCII", _TEXT, bool, IS_ASCII, str.isascii, total=True, spark=spark_sql.IS_ASCII
)
IS_UTF8 = Primitive(
    "whether bytes are UTF-8",
    _BYTES,
    bool,
    _IS_UTF8,
    lambda b: b.decode(errors="ignore").encode() == b,
    total=True,
    spark=_SPARK_IS_UTF8,
)
DECODE = Primitive(
    "bytes.decode of UTF-8",
    _BYTES,
    str,
    f"CASE WHEN {_IS_UTF8} THEN {_LENIENTLY} END",
    bytes.decode,
    spark=f"CASE WHEN {_SPARK_IS_UTF8} THEN {_SPARK_TEXT} END",
)
LENGTH = Primitive(
    "len of bytes",
    _BYTES,
    int,
    "octet_length($1)",
    len,
    total=True,
    bounds=(0, 2**32),
    spark="CAST(length($1) AS BIGINT)",
)
EQUAL = Primitive("bytes ==", _TWO, bool, "$1 = $2", python.eq, total=True, spark="$1 = $2")
JOINED = Primitive("bytes +", _TWO, bytes, "$1 || $2", python.add, total=True, spark="concat($1, $2)")
HEX = Primitive("bytes.hex", _BYTES, str, "lower(hex($1))", bytes.hex, total=True, spark="lower(hex($1))")
FROM_HEX = Primitive(
    "bytes.fromhex of pairs of digits",
    _TEXT,
    bytes,
    "unhex(CASE WHEN regexp_full_match($1, '(?:[0-9a-fA-F]{2})*') THEN $1 END)",
    bytes.fromhex,
    raises=True,
    spark=f"unhex(CASE WHEN {spark_sql.is_all('$1', '(?:[0-9a-fA-F]{2})*+')} THEN $1 END)",
)
SHOWN = Primitive(
    "repr of printable bytes",
    _BYTES,
    str,
    rf"CASE WHEN {_IS_UTF8} AND regexp_full_match({_LENIENTLY}, '[ -&(-\[\]-~]*') "
    f"THEN 'b''' || {_LENIENTLY} || '''' END",
    repr,
    spark=f"CASE WHEN {_SPARK_IS_PLAIN} THEN 'b' || {_SPARK_QUOTE} || {_SPARK_TEXT} || {_SPARK_QUOTE} END",
)
TO_BASE64 = Primitive(
    "base64.b64encode",
    _BYTES,
    str,
    "base64($1)",
    lambda b: base64.b64encode(b).decode(),
    total=True,
    spark=_SPARK_TO_BASE64,
)
TO_URL_BASE64 = Primitive(
    "base64.urlsafe_b64encode",
    _BYTES,
    str,
    "replace(replace(base64($1), '+', '-'), '/', '_')",
    lambda data: base64.urlsafe_b64encode(data).decode(),
    total=True,
    spark=f"translate({_SPARK_TO_BASE64}, '+/', '-_')",
)
FROM_BASE64 = Primitive(
    "base64.b64decode of well-formed text",
    _TEXT,
    bytes,
    f"from_base64(CASE WHEN regexp_full_match($1, '{_BASE64}') THEN $1 END)",
    base64.b64decode,
    raises=True,
    spark=f"unbase64(CASE WHEN {spark_sql.is_all('$1', _SPARK_BASE64)} THEN $1 END)",
)
FROM_URL_BASE64 = Primitive(
    "base64.urlsafe_b64decode of well-formed text",
    _TEXT,
    bytes,
    f"from_base64(CASE WHEN regexp_full_match($1, '{_BASE64.replace('+/', '+/_-')}') "
    "THEN replace(replace($1, '-', '+'), '_', '/') END)",
    base64.urlsafe_b64decode,
    raises=True,
    spark=f"unbase64(CASE WHEN {spark_sql.is_all('$1', _SPARK_BASE64.replace('+/', '+/_-'))} "
    "THEN translate($1, '-_', '+/') END)",
)


@cache
def _forced_to_ascii(errors: str) -> Primitive:
    """The primitive that drops each character beyond ASCII, or with `errors="replace"` makes it a question mark."""
    stand_in = "?" if errors == "replace" else ""
    sql = rf"CASE WHEN {IS_ASCII} THEN $1 ELSE regexp_replace($1, '[^\x00-\x7f]', '{stand_in}', 'g') END"
    name = f"str.encode to ASCII with errors={errors!r}"
    spark = spark_sql.replaced("$1", r"[^\x00-\x7f]", stand_in)
    return Primitive(name, _TEXT, str, sql, lambda text: text.encode("ascii", errors).decode(), total=True, spark=spark)


def _codec(path: Path, encoding: Value, errors: Value) -> tuple[str, str]:
    """The canonical name of a constant encoding, and the error handler's name. Other encodings are refused."""
    written = constant(expect(path, encoding, str), "the encoding")
    try:
        name = codecs.lookup(written).name
    except (LookupError, ValueError):
        name = None
    if name is None or (name != "utf-8" and name not in _EXTEND_ASCII):
        raise Untranslatable(f"the encoding {written!r} has no SQL form")
    return name, constant(expect(path, errors, str), "the way to handle errors")


def _encoded_text(data: Value) -> Value | None:
    """The string that `data` was encoded from, if it is directly the result of `str.encode`."""
    match data:
        case Symbolic(Operation(ENCODE.name, (text,))):
            return scalar(text, str)
    return None


def _require_ascii(path: Path, text: Value, error: type[UnicodeError] | None) -> None:
    """Take the rows whose text is not ASCII off the path. They raise `error`, or go to Python if it is None."""
    is_ascii = IS_ASCII_TEXT.term(path, text)
    if error:
        path.raise_if(negation(is_ascii), error)
    else:
        path.require(is_ascii)


@method(str, "encode")
def encode(path: Path, text: Value, encoding: Value = _UTF8, errors: Value = _STRICT) -> Value:
    """`str.encode` to UTF-8 or ASCII. Latin-1 and the Windows code pages translate on ASCII text only."""
    match _codec(path, encoding, errors):
        case "utf-8", _:
            pass
        case "ascii", "ignore":
            folded = ascii_of_decomposed(path, text)
            text = _forced_to_ascii("ignore")(path, text) if folded is None else folded
        case "ascii", "replace":
            text = _forced_to_ascii("replace")(path, text)
        case codec:
            _require_ascii(path, text, UnicodeEncodeError if codec == ("ascii", "strict") else None)
    return ENCODE(path, text)


@function(bytes)
def bytes_of_text(path: Path, source: Value, encoding: Value | None = None, errors: Value = _STRICT) -> Value:
    if encoding is None and errors is _STRICT:
        return expect(path, source, bytes)
    return encode(path, expect(path, source, str), encoding or Known(None), errors)


@operator("str", bytes, str)
@operator("str", bytes, str, str)
@method(bytes, "decode")
def decode(path: Path, data: Value, encoding: Value = _UTF8, errors: Value = _STRICT) -> Value:
    """`bytes.decode` from UTF-8 or ASCII. Latin-1 and the Windows code pages translate on ASCII bytes only."""
    codec, handling = _codec(path, encoding, errors)
    error = UnicodeDecodeError if handling == "strict" and codec in ("utf-8", "ascii") else None
    text = _encoded_text(data)
    if text is None:
        if error:
            path.raise_if(negation(IS_UTF8.term(path, data)), error)
        else:
            path.require(IS_UTF8.term(path, data))
        text = DECODE(path, data)
    if (codec, handling) == ("ascii", "ignore"):
        return _forced_to_ascii("ignore")(path, text)
    if codec != "utf-8":
        _require_ascii(path, text, error)
    return text


@operator("len", bytes)
def length(path: Path, data: Value) -> Value:
    return LENGTH(path, data)


@operator("eq", bytes, bytes)
def equal(path: Path, one: Value, other: Value) -> Value:
    return EQUAL(path, one, other)


@operator("add", bytes, bytes)
def concatenate(path: Path, one: Value, other: Value) -> Value:
    return JOINED(path, one, other)


@operator("str", bytes)
@operator("repr", bytes)
def shown(path: Path, data: Value) -> Value:
    return SHOWN(path, data)


@method(bytes, "hex")
def to_hexadecimal(path: Path, data: Value) -> Value:
    return HEX(path, data)


@function(bytes.fromhex)
def from_hexadecimal(path: Path, text: Value, /) -> Value:
    return FROM_HEX(path, expect(path, text, str))


@function(base64.b64encode, base64.standard_b64encode)
def to_base64(path: Path, s: Value) -> Value:
    return ENCODE(path, TO_BASE64(path, expect(path, s, bytes)))


@function(base64.urlsafe_b64encode)
def to_url_base64(path: Path, s: Value) -> Value:
    return ENCODE(path, TO_URL_BASE64(path, expect(path, s, bytes)))


def _as_text(path: Path, data: Value) -> Value:
    return data if expect(path, data, str, bytes).cls is str else decode(path, data, errors=Known("replace"))


@function(base64.b64decode, base64.standard_b64decode)
def from_base64(path: Path, s: Value) -> Value:
    return FROM_BASE64(path, _as_text(path, s))


@function(base64.urlsafe_b64decode)
def from_url_base64(path: Path, s: Value) -> Value:
    return FROM_URL_BASE64(path, _as_text(path, s))
