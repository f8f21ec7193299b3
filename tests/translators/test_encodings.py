"""Bytes, hashes, Unicode normal forms, URLs and JSON."""

import base64
import hashlib
import json
import random
import unicodedata
from urllib.parse import quote, quote_plus, unquote, unquote_plus, urlparse, urlsplit

import pytest

from acorn_db.translators.intrinsics.text.character_classes import COMMON, EUROPEAN, characters
from tests.support.differential import assert_translates, translated


def random_texts(pieces, count=600, longest=7):
    chance = random.Random(0)
    return [(pieces[0][:0].join(chance.choices(pieces, k=n % longest)),) for n in range(count)]


def is_ascii(text):
    try:
        text.encode("ascii")
    except UnicodeEncodeError:
        return False
    return True


def decoded(data):
    try:
        return data.decode("UTF8")
    except UnicodeDecodeError:
        return "?"


def updated(text):
    state = hashlib.md5()
    state.update(b"salt")
    before = state.copy()
    if text:
        state.update(text.encode())
    return state.hexdigest() + before.hexdigest()


def unencoded(text):
    try:
        return hashlib.md5(text).hexdigest()
    except TypeError:
        return "not bytes"


OF_TEXT = {
    "utf-8": (lambda s: s.encode(), "binary", 1),
    "ignore": (lambda s: s.encode("ascii", "ignore").decode("ascii"), "string", 1),
    "replace": (lambda s: s.encode("ascii", errors="replace"), "binary", 1),
    "strict": (is_ascii, "boolean", 0.95),
    "latin-1": (lambda s: s.encode("latin-1").decode("cp1252"), "string", 0.7),
    "constructors": (lambda s: str(bytes(s, "utf-8"), "utf-8"), "string", 1),
    "fromhex": (lambda s: bytes.fromhex(s), "binary", 0.5),
    "sha1": (lambda s: hashlib.sha1(s.encode()).digest(), "binary", 1),
    "sha256": (lambda s: hashlib.new("sha256", s.encode(), usedforsecurity=False).hexdigest(), "string", 1),
    "prefix": (lambda s: int(hashlib.md5(s.encode()).hexdigest()[:8], 16) % 10, "int", 1),
    "bucket": (lambda s: int(hashlib.md5(s.encode()).hexdigest(), 16) % 2**31, "int", 1),
    "wide bucket": (lambda s: int(hashlib.sha256(s.encode()).hexdigest(), 16) % 10**18, "bigint", 1),
    "update": (updated, "string", 1),
    "hash of text": (unencoded, "string", 1),
}
OF_BYTES = {
    "decode": (decoded, "string", 0.95),
    "lenient": (lambda b: b.decode(errors="replace"), "string", 0.2),
    "ascii": (lambda b: b.decode("ascii", "ignore"), "string", 0.2),
    "len": (lambda b: len(b + b"\0") if b else -1, "bigint", 1),
    "equality": (lambda b: b == b"a" or b == "ab", "boolean", 1),
    "hex": (lambda b: b.hex(), "string", 1),
    "repr": (lambda b: str(b), "string", 0.1),
    "base64": (lambda b: base64.b64encode(b).decode() + base64.urlsafe_b64encode(b).decode(), "string", 1),
}
BYTES = [b"a", b"\0", b"?", b"'", "é".encode(), "😀".encode(), b"\xff", b"\xc0\x80", b"\xed\xa0\x80", b"\xf0\x9f"]


@pytest.mark.parametrize("name", OF_TEXT)
def test_encoding_and_hashing(name):
    function, returns, share = OF_TEXT[name]
    assert_translates(function, ["string"], returns, [("00fF",)], share=share)


@pytest.mark.parametrize("name", OF_BYTES)
def test_bytes(name):
    function, returns, share = OF_BYTES[name]
    assert_translates(function, ["binary"], returns, random_texts(BYTES, longest=5), share=share)


@pytest.mark.parametrize("decode", [base64.b64decode, base64.urlsafe_b64decode])
def test_decoding_base64(decode):
    rows = random_texts(["QUJD", "QR==", "w6k=", "+/+/", "-_-_", "Q", "=", "\n"], longest=4)
    assert_translates(lambda s: decode(s), ["string"], "binary", rows, share=0.3)
    assert_translates(lambda s: decode(s.encode()), ["string"], "binary", rows, share=0.3)


LETTERS = [(f"a{character}",) for character in characters([*EUROPEAN, (0x3000, 0x30FF)])]
MIXED = random_texts([*"aeé ệ\u0301\u0323\u0345ǅ…²\xa0한か\u3099東|\0"], longest=5)
BLOCKS = [(characters([block]),) for block in COMMON]


@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC", "NFKD"])
def test_normal_forms(form):
    rows = LETTERS + MIXED + BLOCKS
    assert_translates(lambda s: unicodedata.normalize(form, s), ["string"], "string", rows, share=0.4)

    def folded(text):
        return unicodedata.normalize(form, text).encode("ascii", "ignore")

    assert_translates(folded, ["string"], "binary", rows, share=0.2)
    assert_translates(folded, ["string"], "binary", [("Crème brûlée",), ("Việt Nam",)], share=1, edges=False)


def test_properties_of_characters():
    rows = [(character,) for character in characters([(0, 0x600), (0x4DFF, 0x4E01), (0x9FFE, 0xA000)])]
    assert_translates(lambda c: unicodedata.category(c), ["string"], "string", rows, share=0.8)
    assert_translates(lambda c: unicodedata.combining(c), ["string"], "bigint", rows, share=0.8)


@pytest.mark.parametrize(
    "keeps", [lambda c: not unicodedata.combining(c), lambda c: unicodedata.category(c) != "Mn"], ids=["class", "Mn"]
)
def test_stripping_accents(keeps):
    def stripped(text):
        return "".join(c for c in unicodedata.normalize("NFKD", text) if keeps(c))

    assert_translates(stripped, ["string"], "string", [("Crème brûlée",), ("Việt Nam",)], share=0.7)


@pytest.mark.parametrize("safe", ["/", "", "%:' +é2"])
def test_percent_encoding(safe):
    rows = [(chr(code),) for code in range(256)] + random_texts(["%", "20", "2F", "3A", " ", "+", "/", ":"])
    assert_translates(lambda s: quote(s, safe) + quote_plus(s, safe=safe), ["string"], "string", rows, share=1)


@pytest.mark.parametrize("decode", [unquote, unquote_plus])
def test_percent_decoding(decode):
    pieces = ["%", "%2", "%20", "%2b", "%00", "%C3%a9", "%C3", "%ED%A0%80", "%F0%9F%98%80", "%E2%82%AC", *"+éaz5"]
    assert_translates(lambda s: decode(s), ["string"], "string", random_texts(pieces, 2000, longest=5))


URLS = random_texts(["HTTP://", "//", "a.B", "a.B", "u@", ":80", "é", "℀", *"/:?#1;[] %\n"], 3000)


@pytest.mark.parametrize("parse", [urlparse, urlsplit])
def test_parts_of_a_url(parse):
    assert_translates(lambda s: [*parse(s or "")], ["string"], "array<string>", URLS)
    assert_translates(lambda s: parse(s).hostname, ["string"], "string", URLS)
    assert_translates(lambda s: parse(s).port, ["string"], "bigint", URLS)


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_json_strings(ensure_ascii):
    rows = random_texts([*map(chr, range(36)), *"\\/ab\x7f\x80é\u2028\uffff😀\U0010ffff"])
    assert_translates(lambda s: json.dumps(s, ensure_ascii=ensure_ascii), ["string"], "string", rows, share=0.2)
    usual = random_texts([*'\b\t\n\f\r"\\/ab~', *("" if ensure_ascii else "\x7f\x80é\u2028\uffff😀")])
    assert_translates(
        lambda s: json.dumps(s, ensure_ascii=ensure_ascii), ["string"], "string", usual, share=1, edges=False
    )


@pytest.mark.parametrize("kind", ["bigint", "double", "boolean", "array<string>", "map<int,double>", "struct<a:int>"])
def test_json_values(kind):
    assert_translates(
        lambda value: json.dumps(value), [kind], "string", share=0.7 if "string" in kind else 0.9, spark_share=0.7
    )


def test_json_objects():
    def document(name, day):
        members = {"z": [name, None, 1.5, ()], "é": {1: name}, "day": day, "none": {}}
        return json.dumps(members, sort_keys=True, separators=(",", ":"), default=str)

    assert_translates(document, ["string", "date"], "string", share=0.7)
    assert_translates(
        lambda row: json.dumps(row.asDict()), ["struct<a:string,b:double>"], "string", share=0.6, spark_share=0.3
    )


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda s: s.encode("utf-16").hex(), "utf-16"),
        (lambda s: hashlib.sha512(s.encode()).hexdigest(), "hashlib.sha512"),
        (lambda s: json.loads(s), "json.loads"),
    ],
)
def test_refusals(function, reason):
    assert reason in translated(function, ["string"], "string").reason
