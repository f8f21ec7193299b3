"""How Spark's JVM reads pickled Python values as a declared type: most values of another type silently become NULL.

These rules apply to the rows given to `createDataFrame`, and to the results of UDFs that do not use Arrow.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from decimal import ROUND_HALF_UP, Context, Decimal, InvalidOperation
from functools import partial
from types import NoneType
from typing import Any

import pyarrow as pa

from acorn_db import errors
from acorn_db.datatypes import classes as T
from acorn_db.datatypes.classes import DataType
from acorn_db.datatypes.convert.arrow import arrow_array
from acorn_db.datatypes.convert.map_order import as_unpickled
from acorn_db.datatypes.convert.python import assemble, from_python, storage_type
from acorn_db.datatypes.value_printing import java_double

_LEAST_LONG, _GREATEST_LONG = T.int_range(T.LONG)


def python_text(value: Any) -> str:
    """Return the text that PySpark gives a value in a string column, where it converts it before the JVM does."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def java_text(value: Any) -> str:
    """Return `toString` of the Java object that a value is unpickled as."""
    match value:
        case None:
            return "null"
        case float():
            return java_double(value)
        case str() | int() | Decimal():
            return python_text(value)
        case list():
            return f"[{', '.join(map(java_text, value))}]"
        case dict():
            return "{" + ", ".join(f"{java_text(k)}={java_text(v)}" for k, v in as_unpickled(value).items()) + "}"
    # Spark gives an address in memory, or a dump of a calendar.
    raise errors.unsupported(f"Java's text for a Python {type(value).__name__}", "Return str(value) instead.")


def from_pickled(values: Sequence[Any], t: DataType, text: Callable[[Any], str] = java_text) -> pa.Array:
    """Convert any Python values to a storage-form array. `text` converts the non-strings in a string column."""
    kinds = set(map(type, values)) - {NoneType}
    if not kinds or t is T.NULL:
        return pa.nulls(len(values), storage_type(t))

    def only(*accepted: type) -> Sequence[Any]:
        """Return the values, with None for each that is not of an accepted class. NumPy values raise."""
        if kinds.issubset(accepted):
            return values
        for kind in kinds:
            if kind.__module__ == "numpy":
                raise errors.PySparkTypeError(f"Spark cannot read a numpy.{kind.__name__}. Use a plain Python value.")
        return [v if isinstance(v, accepted) and (type(v) is not bool or bool in accepted) else None for v in values]

    match t:
        case T.BooleanType():
            return from_python(only(bool), t)
        case T.IntegralType():
            return _integers(only(int), t)
        case T.FloatType() | T.DoubleType():
            return from_python(only(float), t)
        case T.DecimalType():
            return from_python(rounded(only(Decimal), t, ROUND_HALF_UP), t)
        case T.StringType() | T.CharType() | T.VarcharType():
            return from_python(values if kinds == {str} else [v if v is None else text(v) for v in values], t)
        case T.BinaryType():
            return from_python(only(bytes, bytearray, str), t)
        case T.ArrayType():
            return assemble(only(list, tuple, array), t, partial(from_pickled, text=text))
        case T.MapType():
            return assemble(
                [value and as_unpickled(value) for value in only(dict)], t, partial(from_pickled, text=text)
            )
        case T.StructType():
            return assemble(values, t, partial(from_pickled, text=text))
    try:
        return arrow_array(list(map(t.toInternal, values)), storage_type(t))
    except (AttributeError, TypeError) as error:
        found = ", ".join(sorted(kind.__name__ for kind in kinds))
        raise errors.PySparkTypeError(f"Values of type {found} cannot be read as {t.simpleString()}.") from error


def rounded(values: Sequence[Decimal | None], t: T.DecimalType, rounding: str) -> list[Decimal | None]:
    """Round decimals to the scale of `t`. NaN becomes NULL, and a value that is too large raises."""
    context = Context(prec=t.precision, rounding=rounding, traps=[InvalidOperation])
    step = Decimal((0, (1,), -t.scale))

    def fit(value: Decimal) -> Decimal:
        try:
            return context.quantize(value, step)
        except InvalidOperation:
            raise errors.ArithmeticException(
                f"{value} cannot be represented as Decimal({t.precision}, {t.scale}).",
                "NUMERIC_VALUE_OUT_OF_RANGE.WITHOUT_SUGGESTION",
            ) from None

    return [None if value is None or value.is_nan() else fit(value) for value in values]


def _integers(values: Sequence[int | None], t: DataType) -> pa.Array:
    """Convert integers to `t`. One that fits a long wraps around into a narrower type; any other becomes NULL."""
    try:
        longs = arrow_array(values, pa.int64())
    except (OverflowError, pa.ArrowInvalid):
        fitting = [v if v is not None and _LEAST_LONG <= v <= _GREATEST_LONG else None for v in values]
        longs = arrow_array(fitting, pa.int64())
    return longs if t is T.LONG else longs.cast(storage_type(t), safe=False)
