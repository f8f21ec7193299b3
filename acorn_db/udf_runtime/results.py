"""Converts the values that a Python UDF returns to its declared type.

Spark has one set of rules for UDFs that use Arrow, and another for those that use pickle.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from decimal import ROUND_HALF_EVEN, Decimal
from functools import partial
from itertools import chain
from types import NoneType
from typing import Any

import pyarrow as pa

from acorn_db import errors
from acorn_db.datatypes import classes as T
from acorn_db.datatypes.classes import DataType
from acorn_db.datatypes.convert.arrow import arrow_array, pack
from acorn_db.datatypes.convert.pickle import from_pickled, python_text, rounded
from acorn_db.datatypes.convert.python import (
    assemble,
    field_columns,
    from_public,
    from_python,
    public_type,
    storage_type,
)
from acorn_db.datatypes.time_zones import process_is_in_utc
from acorn_db.datatypes.variant import VariantVal

_PLAIN = (T.BOOLEAN, T.BYTE, T.SHORT, T.INT, T.LONG, T.DOUBLE, T.STRING)
"""Neither set of rules changes a value that already is of one of these types."""


def converter(returns: DataType, *, arrow: bool) -> Callable[[list[Any]], pa.Array]:
    """Return a function from a batch of a UDF's results to an array in storage form. It raises where Spark does."""
    by_rules = partial(_by_arrow_rules if arrow else from_pickled, t=returns)
    if returns not in _PLAIN:
        return by_rules
    storage = storage_type(returns)

    def convert(values: list[Any]) -> pa.Array:
        packed = pack(values, storage)
        return by_rules(values) if packed is None else packed

    return convert


def _by_arrow_rules(values: Sequence[Any], t: DataType) -> pa.Array:
    """Convert results to the type `t`, as Spark does for a UDF that uses Arrow."""
    match t:
        case T.StringType():
            if not _kinds(values) <= {str}:
                values = [value if value is None else python_text(value) for value in values]
        case T.NullType():
            _require(values, t)
        case T.BinaryType():
            _require(values, t, bytes, bytearray)
        case T.VariantType():
            _require(values, t, VariantVal)
        case T.DecimalType():
            _require(values, t, Decimal)
            values = rounded(values, t, ROUND_HALF_EVEN)
        case T.TimestampType():
            _require(values, t, datetime)
            if not process_is_in_utc():
                values = [value and value.astimezone(UTC) for value in values]
        case T.TimestampNTZType():
            _require(values, t, datetime)
            if any(value and value.tzinfo for value in values):
                raise errors.PySparkValueError("A UDF declared timestamp_ntz returned a datetime with a time zone.")
        case T.ArrayType() if not _is_left_to_arrow(t):
            _require(values, t, list, array)
            if not t.containsNull:
                _forbid_none(chain.from_iterable(filter(None, values)), "an element", t)
            return assemble(values, t, _by_arrow_rules)
        case T.MapType():
            _require(values, t, dict)
            if not t.valueContainsNull:
                _forbid_none(chain.from_iterable(value.values() for value in values if value), "a value", t)
            return assemble(values, t, _by_arrow_rules)
        case T.StructType():
            _check_records(values, t)
            return assemble(values, t, _by_arrow_rules)
        case _:
            return _left_to_arrow(values, t)
    return from_python(values, t)


def _is_left_to_arrow(t: DataType) -> bool:
    """Whether PySpark hands values of this type to Arrow unchecked.

    Only then may an array be given as a tuple, a set or a NumPy array.
    """
    if isinstance(t, T.ArrayType):
        return t.containsNull and _is_left_to_arrow(t.elementType)
    return isinstance(
        t, T.BooleanType | T.IntegralType | T.FloatType | T.DoubleType | T.DateType | T.DayTimeIntervalType
    )


def _left_to_arrow(values: Sequence[Any], t: DataType) -> pa.Array:
    """Let Arrow convert the values. If it refuses, let it infer their type and cast from that."""
    arrow = public_type(t)
    try:
        try:
            converted = arrow_array(values, arrow)
        except pa.ArrowInvalid:
            converted = pa.array(values).cast(arrow)
    except (pa.ArrowException, OverflowError, TypeError) as error:
        raise errors.PySparkTypeError(f"A UDF declared {t.simpleString()} returned something else: {error}") from error
    return from_public(converted, t)


def _check_records(values: Sequence[Any], t: T.StructType) -> None:
    """Raise if a struct was given as a list, or has None in a field that is not nullable."""
    if any(issubclass(kind, list) for kind in _kinds(values)):
        raise errors.PySparkTypeError(f"A UDF declared {t.simpleString()} returned a list. Return a tuple or a dict.")
    if not all(field.nullable for field in t):
        columns = field_columns([value for value in values if value is not None], t.names)
        for field, column in zip(t, columns, strict=True):
            if not field.nullable:
                _forbid_none(column, f"the field {field.name}", t)


def _kinds(values: Sequence[Any]) -> set[type]:
    """Return the classes of the values that are not None."""
    return set(map(type, values)) - {NoneType}


def _require(values: Sequence[Any], t: DataType, *accepted: type) -> None:
    """Raise unless each value is None or an instance of one of the `accepted` classes."""
    for kind in _kinds(values):
        if not issubclass(kind, accepted):
            raise errors.PySparkTypeError(f"A UDF declared {t.simpleString()} returned a Python {kind.__name__}.")


def _forbid_none(parts: Iterable[Any], role: str, t: DataType) -> None:
    if any(part is None for part in parts):
        raise errors.PySparkValueError(f"A UDF returned None as {role} of {t.simpleString()}, which is not nullable.")
