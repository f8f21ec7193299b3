"""Python values as typed literals."""

from __future__ import annotations

import datetime as dt
import enum
from decimal import Decimal
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.errors import ArithmeticException, PySparkTypeError
from acorn_db.ir.expr import Literal

_MICROSECOND = dt.timedelta(microseconds=1)
_EPOCH = dt.datetime(1970, 1, 1)
_NUMPY_TYPES = {"int8": t.BYTE, "int16": t.SHORT, "int32": t.INT, "int64": t.LONG, "float32": t.FLOAT}


def literal_of(value: Any, declared: t.DataType | None = None) -> Literal:
    """Convert a Python value to a literal, of the declared type or else of the type that `lit()` gives it."""
    if isinstance(value, enum.Enum):
        value = value.value
    if type(value).__module__ == "numpy" and value.ndim == 0:
        value, declared = value.item(), declared or _NUMPY_TYPES.get(value.dtype.name)
    stored, natural = _stored(value, declared)
    return Literal(stored, declared or natural)


def _stored(value: Any, declared: t.DataType | None) -> tuple[Any, t.DataType]:
    """The value as a `Literal` holds it, and its type."""
    match value:
        case None:
            return None, t.NULL
        case bool():
            return value, t.BOOLEAN
        case int() if -(2**63) <= value < 2**63:
            return int(value), t.INT if -(2**31) <= value < 2**31 else t.LONG
        case float():
            return float(value), t.DOUBLE
        case str():
            return str(value), t.STRING
        case bytes() | bytearray():
            return bytes(value), t.BINARY
        case Decimal() if value.is_finite():
            return _decimal(value)
        case dt.datetime() if declared == t.TIMESTAMP_NTZ:
            return (value - _EPOCH) // _MICROSECOND, t.TIMESTAMP_NTZ
        case dt.datetime():
            # As in PySpark, a naive time is read in the process's zone, not the session's.
            return (value.astimezone(dt.UTC).replace(tzinfo=None) - _EPOCH) // _MICROSECOND, t.TIMESTAMP
        case dt.date():
            return (value - _EPOCH.date()).days, t.DATE
        case dt.timedelta():
            return value // _MICROSECOND, t.DAY_TIME
    raise PySparkTypeError(
        f"No literal can hold {value!r:.80}, of the type {type(value).__name__}.", "UNSUPPORTED_FEATURE.LITERAL_TYPE"
    )


def _decimal(value: Decimal) -> tuple[Decimal, t.DataType]:
    """The decimal without an exponent, and the narrowest type that holds it."""
    plain = Decimal(f"{value.copy_abs() if value.is_zero() else value:f}")
    _, digits, exponent = plain.as_tuple()
    scale = -int(exponent)
    precision = max(len(digits), scale)
    if precision > 38:
        raise ArithmeticException(
            f"{value} has {precision} digits, and a decimal holds 38.", "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION"
        )
    return plain, t.DecimalType(precision, scale)
