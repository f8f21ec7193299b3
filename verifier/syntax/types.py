"""SQL types in the verifier: integer ranges, equality of types, and the implicit casts that both engines share."""

from __future__ import annotations

from collections.abc import Iterable

from acorn_db.datatypes import classes as t
from acorn_db.verifier.smt import NoModel


class HugeIntType(t.DataType):
    """DuckDB's 128-bit integer, which Spark lacks."""


HUGEINT = HugeIntType()
RANGES: dict[t.DataType, tuple[int, int]] = {kind: t.int_range(kind) for kind in (t.BYTE, t.SHORT, t.INT, t.LONG)}
RANGES[HUGEINT] = (-(2**127) + 1, 2**127 - 1)

_NESTED = (t.ArrayType, t.MapType, t.StructType)


def literal_type(number: int) -> t.DataType:
    """The type of an integer literal: the narrowest of INT, BIGINT and HUGEINT that holds it."""
    for kind in (t.INT, t.LONG, HUGEINT):
        if RANGES[kind][0] <= number <= RANGES[kind][1]:
            return kind
    raise NoModel("so large an integer")


def alike(one: t.DataType, other: t.DataType) -> bool:
    """Whether two types are the same in SQL. In nested types, nullability and the names of fields are ignored."""
    return _storage_type(one) == _storage_type(other) if isinstance(one, _NESTED) else one == other


def _storage_type(data_type: t.DataType) -> object:
    """A comparable description of how SQL stores a type that is, or is inside, a nested type."""
    match data_type:
        case t.ArrayType(element):
            return "list", _storage_type(element)
        case t.MapType(key, value):
            return "map", _storage_type(key), _storage_type(value)
        case t.StructType(fields):
            return "struct", *(_storage_type(field.dataType) for field in fields)
        case t.NullType():
            return t.INT
        case t.DayTimeIntervalType():
            return t.LONG
    return data_type


def becomes_double(data_type: t.DataType) -> bool:
    """Whether the type's cast to DOUBLE rounds as IEEE says. A HUGEINT does not, as it is rounded twice."""
    return data_type == t.DOUBLE or isinstance(data_type, t.IntegralType)


def shared_type(types: Iterable[t.DataType]) -> t.DataType:
    """The type that operands of these `types` are implicitly cast to. Raises `NoModel` for a cast with no model."""
    kinds = [kind for kind in types if kind != t.NULL] or [t.NULL]
    if all(alike(kind, kinds[0]) for kind in kinds[1:]):
        return kinds[0]
    if all(kind in RANGES for kind in kinds):
        return max(kinds, key=lambda kind: RANGES[kind][1])
    if all(map(becomes_double, kinds)):
        return t.DOUBLE
    raise NoModel("an implicit cast")
