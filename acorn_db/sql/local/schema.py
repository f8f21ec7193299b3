"""The types of Python values given to `createDataFrame`: inferring them, and verifying declared ones.

Both work a column at a time and look at each distinct Python class once, so that long lists stay cheap.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import reduce
from itertools import chain
from types import NoneType
from typing import Any

from acorn_db import errors
from acorn_db.datatypes import classes as T
from acorn_db.datatypes.classes import ArrayType, DataType, MapType, StructField, StructType
from acorn_db.datatypes.convert.python import field_columns
from acorn_db.datatypes.variant import VariantVal

_ATOMIC_TYPES: dict[type, DataType] = {
    bool: T.BOOLEAN,
    int: T.LONG,
    float: T.DOUBLE,
    str: T.STRING,
    bytes: T.BINARY,
    bytearray: T.BINARY,
    VariantVal: T.VARIANT,
    Decimal: T.DecimalType(38, 18),
    date: T.DATE,
    datetime: T.TIMESTAMP,
    timedelta: T.DAY_TIME,
}
_ARRAY_TYPECODES: dict[str, DataType] = {
    "b": T.BYTE,
    "B": T.SHORT,
    "h": T.SHORT,
    "H": T.INT,
    "i": T.INT,
    "I": T.LONG,
    "l": T.LONG,
    "f": T.FLOAT,
    "d": T.DOUBLE,
    "u": T.STRING,
}
# Exact classes: Spark refuses a bool for an int, and a NumPy float for a double.
_ACCEPTED: dict[type, set[type]] = {
    T.BooleanType: {bool},
    T.ByteType: {int},
    T.ShortType: {int},
    T.IntegerType: {int},
    T.LongType: {int},
    T.FloatType: {float},
    T.DoubleType: {float},
    T.DecimalType: {Decimal},
    T.BinaryType: {bytes, bytearray},
    T.VariantType: {VariantVal},
    T.DateType: {date, datetime},
    T.TimestampType: {datetime},
    T.TimestampNTZType: {datetime},
    T.DayTimeIntervalType: {timedelta},
    ArrayType: {list, tuple, array},
    MapType: {dict},
}


def infer_schema(rows: Sequence[Any]) -> StructType:
    """Infer the schema of `rows`, or raise PySpark's error if a type is unknown or the values conflict."""
    if not rows:
        raise errors.PySparkValueError("Can not infer schema from an empty dataset.", "CANNOT_INFER_EMPTY_SCHEMA")
    for kind, row in _examples(rows).items():
        if not _is_record(row):
            raise errors.PySparkTypeError(
                f"Can not infer schema for type: `{kind.__name__}`. Each row must be a tuple, a list or a dict.",
                "CANNOT_INFER_SCHEMA_FOR_TYPE",
            )
    schema = _struct_type(rows)
    for field in schema:
        if _has_unknown_part(field.dataType):
            raise errors.PySparkValueError(
                f"The type of `{field.name}` cannot be determined from None or empty values. Give a schema.",
                "CANNOT_DETERMINE_TYPE",
            )
    return schema


def _examples(values: Sequence[Any]) -> dict[type, Any]:
    """The last value of each class, in the order in which the classes first appear."""
    return dict(zip(map(type, values), values, strict=True))


def _is_record(value: Any) -> bool:
    """Whether `value` can be a row or a struct."""
    return isinstance(value, tuple | list | dict) or hasattr(value, "__dict__")


def _struct_type(records: Sequence[Any]) -> StructType:
    columns: dict[tuple[str, int], list[Any]] = {}
    for names, rows in _by_field_names(records).items():
        for position, (name, column) in enumerate(zip(names, field_columns(rows, names), strict=True)):
            columns.setdefault((name, names[:position].count(name)), []).extend(column)
    return StructType(StructField(name, _common_type(column, name)) for (name, _), column in columns.items())


def _by_field_names(records: Sequence[Any]) -> dict[tuple[str, ...], Sequence[Any]]:
    """Group the records by their field names."""
    if set(map(type, records)) <= {tuple, list} and len(set(map(len, records))) == 1:
        return {_field_names(records[0]): records}
    groups: dict[tuple[str, ...], Any] = {}
    for record in records:
        groups.setdefault(_field_names(record), []).append(record)
    return groups


def _field_names(record: Any) -> tuple[str, ...]:
    if not isinstance(record, tuple | list):
        return tuple(sorted(record if isinstance(record, dict) else vars(record)))
    names = getattr(record, "__fields__", None) or getattr(record, "_fields", None)
    return tuple(names)[: len(record)] if names else tuple(f"_{i + 1}" for i in range(len(record)))


def _common_type(values: Sequence[Any], field: str) -> DataType:
    """Infer the one type that holds all of `values`. `field` names the column in errors."""
    shallow_types = [_shallow_type(value, field) for value in _examples(values).values() if value is not None]
    if not shallow_types:
        return T.NULL
    shallow = reduce(lambda a, b: _merged(a, b, field), shallow_types)
    if isinstance(shallow, T.AtomicType):
        return shallow
    try:
        return _nested_type(shallow, values, field)
    except errors.PySparkTypeError as error:
        if error.getCondition() != "CANNOT_MERGE_TYPE":
            raise
        conflict = error
    # PySpark raises one error for a conflict inside a value, and another for a conflict between values.
    if len(values) == 1:
        raise errors.PySparkTypeError(
            f"Unable to infer the type of the field `{field}`.", "CANNOT_INFER_TYPE_FOR_FIELD"
        ) from conflict
    for value in values:
        _common_type([value], field)
    raise conflict


def _nested_type(shallow: DataType, values: Sequence[Any], field: str) -> DataType:
    """Complete a struct, map or array type by inferring the types of its parts from `values`."""
    present = [value for value in values if value is not None]
    match shallow:
        case StructType():
            return _struct_type(present)
        case MapType():
            items = [item for value in present for item in value.values()]
            return MapType(_common_type(list(chain.from_iterable(present)), field), _common_type(items, field))
        case ArrayType(element) if element is not T.NULL:
            return ArrayType(element, containsNull=len(values) > 1)
    return ArrayType(_common_type(list(chain.from_iterable(present)), field))


def _shallow_type(value: Any, field: str) -> DataType:
    """Return the type of a value without inspecting its elements or fields."""
    match value:
        case _ if type(value) in _ATOMIC_TYPES:
            return _ATOMIC_TYPES[type(value)]
        case dict():
            return MapType(T.NULL, T.NULL)
        case list():
            return ArrayType(T.NULL)
        case array() if value.typecode in _ARRAY_TYPECODES:
            return ArrayType(_ARRAY_TYPECODES[value.typecode])
        case time():
            raise errors.unsupported("the type TIME")
        case _ if hasattr(value, "__UDT__"):
            raise errors.unsupported("user-defined types")
        case _ if _is_record(value):
            return StructType()
    raise errors.PySparkTypeError(
        f"Unable to infer the type of the field `{field}` from a {type(value).__name__}.", "CANNOT_INFER_TYPE_FOR_FIELD"
    )


def _merged(a: DataType, b: DataType, field: str) -> DataType:
    """Merge two shallow types. A string merges with any atomic type; other differences are errors."""
    if type(a) is type(b):
        return a
    if T.STRING in (a, b) and isinstance(a, T.AtomicType) and isinstance(b, T.AtomicType):
        return T.STRING
    raise errors.PySparkTypeError(
        f"Can not merge type `{type(a).__name__}` and `{type(b).__name__}` in the field `{field}`.", "CANNOT_MERGE_TYPE"
    )


def _has_unknown_part(t: DataType) -> bool:
    match t:
        case ArrayType(element):
            return _has_unknown_part(element)
        case MapType(key, value):
            return _has_unknown_part(key) or _has_unknown_part(value)
        case StructType(fields):
            return any(_has_unknown_part(field.dataType) for field in fields)
    return t is T.NULL


def verify_values(values: Sequence[Any], t: DataType, nullable: bool = True, where: str = "") -> None:
    """Raise PySpark's error unless each value is of type `t`. `where` names the place, and is empty for whole rows."""
    examples = _examples(values)
    if not nullable and (NoneType in examples or any(type(v) is Decimal and v.is_nan() for v in values)):
        raise _verification_error(
            errors.PySparkValueError, "FIELD_NOT_NULLABLE", where, "It is not nullable, but got None."
        )
    if NoneType in examples:
        del examples[NoneType]
        values = [value for value in values if value is not None]
    if not values or isinstance(t, T.StringType | T.CharType | T.VarcharType):
        return
    for kind, value in examples.items():
        if not (_is_record(value) if isinstance(t, StructType) else kind in _ACCEPTED.get(type(t), ())):
            problem = f"{t} can not accept object {value!r} in type {kind}."
            raise _verification_error(errors.PySparkTypeError, "FIELD_DATA_TYPE_UNACCEPTABLE", where, problem)
    match t:
        case T.IntegralType():
            _verify_range(values, t, where)
        case ArrayType(element, contains_null):
            verify_values(list(chain.from_iterable(values)), element, contains_null, f"element in array {where}")
        case MapType(key, item, contains_null):
            verify_values(list(chain.from_iterable(values)), key, False, f"key of map {where}")
            verify_values([v for value in values for v in value.values()], item, contains_null, f"value of map {where}")
        case StructType():
            _verify_records(values, t, where)


def _verify_range(values: Sequence[int], t: DataType, where: str) -> None:
    least, greatest = T.int_range(t)
    for value in (min(values), max(values)):
        if not least <= value <= greatest:
            raise errors.PySparkValueError(
                f"{where}: The value must be between {least} and {greatest}, but got {value}.", "VALUE_OUT_OF_BOUNDS"
            )


def _verify_records(records: Sequence[Any], t: StructType, where: str) -> None:
    try:
        columns = field_columns(records, t.names)
    except errors.IllegalArgumentException:
        length = next(len(r) for r in records if isinstance(r, tuple | list) and len(r) != len(t))
        problem = f"Length of object ({length}) does not match with length of fields ({len(t)})."
        raise _verification_error(errors.PySparkValueError, "FIELD_STRUCT_LENGTH_MISMATCH", where, problem) from None
    inside = f" in {where}" if where else ""
    for field, column in zip(t, columns, strict=True):
        verify_values(column, field.dataType, field.nullable, f"field {field.name}{inside}")


def _verification_error(kind: type[errors.PySparkException], condition: str, where: str, problem: str) -> Exception:
    """Build a verification error. If the place `where` is known, its condition gets the suffix `_WITH_NAME`."""
    return kind(f"{where}: {problem}", f"{condition}_WITH_NAME") if where else kind(problem, condition)
