"""Which casts Spark allows, which of them can fail, and which it declares nullable."""

from __future__ import annotations

from collections.abc import Iterator

from acorn_db.datatypes import classes as t
from acorn_db.ir.expr import CastMode

FLOATING = (t.FloatType, t.DoubleType)
NESTED = (t.ArrayType, t.MapType, t.StructType)
_DIGITS: dict[t.DataType, int] = {t.BOOLEAN: 1, t.BYTE: 3, t.SHORT: 5, t.INT: 10, t.LONG: 20}


def as_decimal(data_type: t.DataType) -> t.DecimalType:
    """The decimal type that Spark uses for an integer, a boolean or a decimal."""
    return data_type if isinstance(data_type, t.DecimalType) else t.DecimalType(_DIGITS[data_type], 0)


def whole_digits(data_type: t.DataType) -> int:
    """How many digits an exact numeric type has before the decimal point."""
    decimal = as_decimal(data_type)
    return decimal.precision - decimal.scale


def holds(target: t.DecimalType, source: t.DataType) -> bool:
    """Whether `target` has room for every digit of `source`."""
    if not isinstance(source, t.DecimalType | t.IntegralType | t.BooleanType):
        return False
    return whole_digits(target) >= whole_digits(source) and target.scale >= as_decimal(source).scale


def members(data_type: t.DataType) -> list[tuple[t.DataType, bool]]:
    """The type of each direct part of a value, and whether it may be NULL."""
    match data_type:
        case t.ArrayType(element, nullable):
            return [(element, nullable)]
        case t.MapType(key, value, nullable):
            return [(key, False), (value, nullable)]
        case t.StructType(fields):
            return [(field.dataType, field.nullable) for field in fields]
    return []


def parallel(a: t.DataType, b: t.DataType) -> bool:
    """Whether both types are arrays, both are maps, or both are structs with equally many fields."""
    return isinstance(a, NESTED) and type(a) is type(b) and len(members(a)) == len(members(b))


def leaves(source: t.DataType, target: t.DataType) -> Iterator[tuple[t.DataType, t.DataType]]:
    """The casts between atomic types that a cast consists of, as pairs of source and target."""
    if parallel(source, target):
        for (part, _), (new_part, _) in zip(members(source), members(target), strict=True):
            yield from leaves(part, new_part)
    elif isinstance(source, NESTED) and target == t.STRING:
        for part, _ in members(source):
            yield from leaves(part, target)
    elif source != target:
        yield source, target


def is_allowed(source: t.DataType, target: t.DataType, mode: CastMode) -> bool:
    """Whether Spark's analyser accepts the cast in this mode."""
    if source in (target, t.NULL) or target == t.STRING:
        return True
    if parallel(source, target):
        return all(
            is_allowed(part, new_part, mode)
            and (takes_null or not (nullable or (mode is not CastMode.ANSI and is_nullable(part, new_part, mode))))
            for (part, nullable), (new_part, takes_null) in zip(members(source), members(target), strict=True)
        )
    match source, target:
        case (
            (t.StringType(), t.AtomicType() | t.CalendarIntervalType())
            | (t.NumericType(), t.NumericType() | t.BooleanType() | t.TimestampType())
            | (t.BooleanType() | t.TimestampType(), t.NumericType())
            | (t.DatetimeType(), t.DatetimeType())
            | (t.AnsiIntervalType(), t.IntegralType() | t.DecimalType())
            | (t.IntegralType() | t.DecimalType(), t.AnsiIntervalType())
        ):
            return True
        case t.AnsiIntervalType(), t.AnsiIntervalType():
            return type(source) is type(target)
        case (
            (t.IntegralType(), t.BinaryType())
            | (t.DateType(), t.NumericType() | t.BooleanType())
            | (t.TimestampType(), t.BooleanType())
            | (t.BooleanType(), t.TimestampType())
        ):
            return mode is CastMode.LEGACY
    return False


def is_total(source: t.DataType, target: t.DataType) -> bool:
    """Whether a cast between atomic types succeeds for every value."""
    match source, target:
        case (t.NullType(), _) | (_, t.StringType() | t.BinaryType()) | (t.DatetimeType(), t.DatetimeType()):
            return True
        case (t.StringType(), _) | (t.DateType(), _):
            return False
        case (_, t.BooleanType() | t.FloatType() | t.DoubleType()) | (t.BooleanType(), t.IntegralType()):
            return True
        case t.IntegralType(), t.IntegralType():
            return source.bits <= target.bits
        case t.DecimalType(), t.IntegralType():
            return whole_digits(source) < len(str(t.int_range(target)[1]))
        case t.DecimalType() | t.IntegralType() | t.BooleanType(), t.DecimalType():
            return holds(target, source) or whole_digits(target) > whole_digits(source)
        case (t.TimestampType(), t.LongType()) | (t.IntegralType() | t.BooleanType(), t.TimestampType()):
            return True
        case t.AnsiIntervalType(), t.AnsiIntervalType():
            return True
    return False


def narrowest_mode(source: t.DataType, target: t.DataType, asked: CastMode) -> CastMode:
    """The mode to record on a cast: TOTAL if the mode makes no difference, or else the one that Spark follows."""
    pairs = list(leaves(source, target))
    risky = [pair for pair in pairs if not is_total(*pair)]
    if asked is not CastMode.LEGACY:
        return asked if risky else CastMode.TOTAL
    if any(isinstance(side, t.AnsiIntervalType) for pair in risky for side in pair):
        return CastMode.ANSI
    # Without ANSI, a tiny decimal is written with an exponent.
    exponents = any(isinstance(a, t.DecimalType) and a.scale > 6 and b == t.STRING for a, b in pairs)
    return asked if risky or exponents else CastMode.TOTAL


def needs_zone(source: t.DataType, target: t.DataType) -> bool:
    """Whether the result of the cast depends on the session's time zone."""
    wall_clock_types = {t.STRING, t.DATE, t.TIMESTAMP_NTZ}
    return any(t.TIMESTAMP in pair and not wall_clock_types.isdisjoint(pair) for pair in leaves(source, target))


def is_nullable(source: t.DataType, target: t.DataType, mode: CastMode) -> bool:
    """Whether Spark's schema declares the cast nullable even if its operand is not."""
    if source in (target, t.NULL) or (source, target) == (t.STRING, t.BINARY):
        return False
    if mode is CastMode.TRY:
        return not all(_is_upcast(*pair) for pair in leaves(source, target)) or (
            isinstance(source, NESTED) and target == t.STRING
        )
    match source, target:
        case (_, t.StringType()) | (t.TimestampType(), t.DateType()) | (t.DateType(), t.TimestampType()):
            return False
        case (
            (t.StringType() | t.DateType(), _)
            | (_, t.DateType())
            | (t.FloatType() | t.DoubleType(), t.TimestampType())
            | (t.TimestampType(), t.ByteType() | t.ShortType() | t.IntegerType())
            | (t.FractionalType(), t.IntegralType())
        ):
            return True
        case t.DecimalType(), t.DecimalType():
            return not is_total(source, target)
        case _, t.DecimalType():
            return not holds(target, source)
    return False


def _is_upcast(source: t.DataType, target: t.DataType) -> bool:
    """Whether Spark counts a cast between atomic types as a widening one."""
    match source, target:
        case t.DatetimeType(), t.DatetimeType():
            return target != t.DATE
        case _, t.DecimalType():
            return source == t.NULL or (source != t.BOOLEAN and holds(target, source))
        case t.IntegralType(), t.IntegralType():
            return source.bits <= target.bits
        case (
            (t.NullType(), _)
            | (_, t.StringType())
            | (t.IntegralType() | t.FloatType(), t.FloatType() | t.DoubleType())
            | (t.TimestampType(), t.LongType())
            | (t.LongType(), t.TimestampType())
            | (t.AnsiIntervalType(), t.AnsiIntervalType())
        ):
            return True
    return False
