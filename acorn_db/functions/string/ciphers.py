"""Keyed digests and AES."""

from __future__ import annotations

import hmac as keyed
import secrets
from typing import Any

from acorn_db.datatypes.classes import BINARY, STRING
from acorn_db.errors import SparkRuntimeException
from acorn_db.functions.column import Column, ColumnOrName, call
from acorn_db.functions.common.arguments import given, known, or_defaults, showing_default, showing_defaults
from acorn_db.functions.common.optional_imports import library
from acorn_db.functions.common.python_fallback import strict
from acorn_db.functions.registry import AnyMode, Definition, InPython, composite, scalar
from acorn_db.functions.signature import Invocation, Optional
from acorn_db.ir.expr import Call, Expr, Literal, Nulls, Trait

_DIGESTS = {"MD5": "md5"} | {f"SHA{dash}{n}": f"sha{n}" for n in (1, 224, 256, 384, 512) for dash in ("", "-")}


@strict
def _hmac(key: bytes, message: bytes, algorithm: str) -> bytes:
    if algorithm.upper() not in _DIGESTS:
        raise SparkRuntimeException(
            f"hmac() has no algorithm {algorithm}. It has MD5, SHA-1, SHA-224, SHA-256, SHA-384 and SHA-512.",
            "INVALID_PARAMETER_VALUE.HMAC_ALGORITHM",
        )
    if not key:
        raise SparkRuntimeException("The key of hmac() is empty.", "INVALID_PARAMETER_VALUE.HMAC_CRYPTO_ERROR")
    return keyed.digest(key, message, _DIGESTS[algorithm.upper()])


@scalar(
    takes=(BINARY, BINARY, Optional(STRING, Literal("SHA-256", STRING))),
    returns=BINARY,
    duckdb=lambda _: InPython(_hmac),
    nulls=Nulls.STRICT_OR_MORE,
    fails=True,
    label=showing_default(3, "SHA-256"),
)
def hmac(key: ColumnOrName, message: ColumnOrName, algorithm: ColumnOrName | None = None) -> Column:
    """The message's authentication code under the key, by SHA-256 unless told otherwise."""
    return call("hmac", *given(key, message, algorithm))


_BLOCK = 16
_PADDINGS = {"ECB": "PKCS", "CBC": "PKCS", "GCM": "NONE"}
_IV_BYTES = {"ECB": 0, "CBC": 16, "GCM": 12}
_NO_BYTES = Optional(BINARY, Literal(b"", BINARY))
_KEY_AND_MODE = (BINARY, Optional(STRING, Literal("GCM", STRING)), Optional(STRING, Literal("DEFAULT", STRING)))


def _checked_mode(key: bytes, mode: str, padding: str, aad: bytes) -> str:
    if len(key) not in (16, 24, 32):
        raise SparkRuntimeException(
            f"An AES key has 16, 24 or 32 bytes, not {len(key)}.", "INVALID_PARAMETER_VALUE.AES_KEY_LENGTH"
        )
    mode = mode.upper()
    if mode not in _PADDINGS or padding.upper() not in ("DEFAULT", _PADDINGS[mode]):
        raise SparkRuntimeException(
            f"There is no AES-{mode} with the padding {padding}.", "UNSUPPORTED_FEATURE.AES_MODE"
        )
    if aad and mode != "GCM":
        raise SparkRuntimeException(f"AES-{mode} takes no authenticated data.", "UNSUPPORTED_FEATURE.AES_MODE_AAD")
    return mode


def _gcm(key: bytes) -> Any:
    return library("cryptography.hazmat.primitives.ciphers.aead").AESGCM(key)


def _block_cipher(key: bytes, iv: bytes) -> Any:
    ciphers = library("cryptography.hazmat.primitives.ciphers")
    return ciphers.Cipher(ciphers.algorithms.AES(key), ciphers.modes.CBC(iv) if iv else ciphers.modes.ECB())


@strict
def _encrypt(data: bytes, key: bytes, mode: str, padding: str, iv: bytes, aad: bytes) -> bytes:
    mode = _checked_mode(key, mode, padding, aad)
    if iv and len(iv) != _IV_BYTES[mode]:
        condition = "UNSUPPORTED_FEATURE.AES_MODE_IV" if mode == "ECB" else "INVALID_PARAMETER_VALUE.AES_IV_LENGTH"
        raise SparkRuntimeException(f"The IV of AES-{mode} has {_IV_BYTES[mode]} bytes, not {len(iv)}.", condition)
    iv = iv or secrets.token_bytes(_IV_BYTES[mode])
    if mode == "GCM":
        return iv + bytes(_gcm(key).encrypt(iv, data, aad))
    missing = _BLOCK - len(data) % _BLOCK
    encryptor = _block_cipher(key, iv).encryptor()
    return iv + bytes(encryptor.update(data + bytes([missing]) * missing) + encryptor.finalize())


@strict
def _decrypt(data: bytes, key: bytes, mode: str, padding: str, aad: bytes) -> bytes:
    mode = _checked_mode(key, mode, padding, aad)
    iv, body = data[: _IV_BYTES[mode]], data[_IV_BYTES[mode] :]
    try:
        if len(iv) < _IV_BYTES[mode]:
            raise ValueError
        if mode == "GCM":
            return bytes(_gcm(key).decrypt(iv, body, aad))
        decryptor = _block_cipher(key, iv).decryptor()
        unpadder = library("cryptography.hazmat.primitives.padding").PKCS7(8 * _BLOCK).unpadder()
        return bytes(body and unpadder.update(decryptor.update(body) + decryptor.finalize()) + unpadder.finalize())
    except (ValueError, library("cryptography.exceptions").InvalidTag):
        raise SparkRuntimeException(
            "The bytes were not encrypted with this key and mode.", "INVALID_PARAMETER_VALUE.AES_CRYPTO_ERROR"
        ) from None


def _decrypt_or_null(*args: object) -> object:
    try:
        return _decrypt(*args)
    except SparkRuntimeException:
        return None


def _bind_encrypt(call: Invocation) -> Expr:
    draws_iv = str(known(call.args[2])).upper() != "ECB"
    traits = Trait.FALLIBLE | (Trait.UNREPEATABLE if draws_iv else 0)
    return Call("aes_encrypt", call.args, BINARY, Nulls.STRICT_OR_MORE, traits)


@composite(
    _bind_encrypt,
    takes=(BINARY, *_KEY_AND_MODE, _NO_BYTES, _NO_BYTES),
    duckdb=lambda _: InPython(_encrypt),
    spark=AnyMode("aes_encrypt($*)"),
    label=showing_defaults(2, "GCM", "DEFAULT", "", ""),
)
def aes_encrypt(
    input: ColumnOrName,
    key: ColumnOrName,
    mode: ColumnOrName | None = None,
    padding: ColumnOrName | None = None,
    iv: ColumnOrName | None = None,
    aad: ColumnOrName | None = None,
) -> Column:
    """Encrypt in the mode GCM, CBC or ECB. The result starts with the IV, which is random unless given."""
    return call("aes_encrypt", input, key, *or_defaults((mode, padding, iv, aad), ("GCM", "DEFAULT", "", "")))


def _decryption(*, fails: bool) -> Definition:
    return scalar(
        takes=(BINARY, *_KEY_AND_MODE, _NO_BYTES),
        returns=BINARY,
        duckdb=lambda _: InPython(_decrypt if fails else _decrypt_or_null),
        nulls=Nulls.STRICT_OR_MORE,
        fails=fails,
        label=showing_defaults(2, "GCM", "DEFAULT", ""),
    )


@_decryption(fails=True)
def aes_decrypt(
    input: ColumnOrName,
    key: ColumnOrName,
    mode: ColumnOrName | None = None,
    padding: ColumnOrName | None = None,
    aad: ColumnOrName | None = None,
) -> Column:
    """Undo `aes_encrypt`."""
    return call("aes_decrypt", input, key, *or_defaults((mode, padding, aad), ("GCM", "DEFAULT", "")))


@_decryption(fails=False)
def try_aes_decrypt(
    input: ColumnOrName,
    key: ColumnOrName,
    mode: ColumnOrName | None = None,
    padding: ColumnOrName | None = None,
    aad: ColumnOrName | None = None,
) -> Column:
    """As `aes_decrypt`, but NULL where that fails."""
    return call("try_aes_decrypt", input, key, *or_defaults((mode, padding, aad), ("GCM", "DEFAULT", "")))
