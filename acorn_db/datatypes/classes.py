"""Spark's data types, with PySpark's interface. The IR uses these same classes.

Users may change a schema in place (`add`, or assigning to a field), so nothing here caches a hash or a repr.
"""

from __future__ import annotations

import json
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, timedelta
from typing import Any, ClassVar, Self, overload

from acorn_db import errors
from acorn_db.datatypes.row import Row, field_values, make_row

# Code that handles a type recurses over it, and Arrow cannot pass a type much deeper than this to the engine.
MAX_NESTING = 60
_UNLIMITED_DEPTH = 2**31 - 1
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


class DataType:
    """The base of every type."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def __eq__(self, other: object) -> bool:
        return self is other or (type(other) is type(self) and self.__dict__ == other.__dict__)

    def __hash__(self) -> int:
        return hash((type(self), *self.__dict__.values()))

    @classmethod
    def typeName(cls) -> str:
        return cls.__name__.removesuffix("Type").lower()

    def simpleString(self) -> str:
        return self.typeName()

    def jsonValue(self) -> str | dict[str, Any]:
        return self.typeName()

    def json(self) -> str:
        return json.dumps(self.jsonValue(), separators=(",", ":"), sort_keys=True)

    def needConversion(self) -> bool:
        """Whether Spark's internal form of a value differs from the Python one."""
        return False

    def toInternal(self, obj: Any) -> Any:
        return obj

    def fromInternal(self, obj: Any) -> Any:
        return obj

    @classmethod
    def fromDDL(cls, ddl: str) -> DataType:
        """Parse a type such as `array<int>`, or a list of fields such as `a int, b string`."""
        from acorn_db.datatypes.ddl import parse_type

        return parse_type(ddl)


class _Singleton(DataType):
    """A type without parameters. Each has one instance, so it is compared and hashed by identity."""

    _instances: ClassVar[dict[type, Any]] = {}

    def __new__(cls) -> Self:
        if cls not in cls._instances:
            cls._instances.setdefault(cls, super().__new__(cls))
        instance: Self = cls._instances[cls]
        return instance

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()

    __eq__ = object.__eq__
    __hash__ = object.__hash__


class AtomicType(DataType):
    """A type whose values have no parts."""


class NumericType(AtomicType):
    """A number."""


class IntegralType(NumericType):
    """A signed whole number."""

    bits: ClassVar[int]


class FractionalType(NumericType):
    """A number that may have a fraction."""


class DatetimeType(AtomicType):
    """A date or a timestamp."""

    def needConversion(self) -> bool:
        return True


class NullType(_Singleton):
    """The type of a bare NULL."""

    @classmethod
    def typeName(cls) -> str:
        return "void"


class BooleanType(_Singleton, AtomicType):
    """True or false."""


class ByteType(_Singleton, IntegralType):
    """An 8-bit integer."""

    bits = 8

    def simpleString(self) -> str:
        return "tinyint"


class ShortType(_Singleton, IntegralType):
    """A 16-bit integer."""

    bits = 16

    def simpleString(self) -> str:
        return "smallint"


class IntegerType(_Singleton, IntegralType):
    """A 32-bit integer."""

    bits = 32

    def simpleString(self) -> str:
        return "int"


class LongType(_Singleton, IntegralType):
    """A 64-bit integer."""

    bits = 64

    def simpleString(self) -> str:
        return "bigint"


class FloatType(_Singleton, FractionalType):
    """A single-precision float."""


class DoubleType(_Singleton, FractionalType):
    """A double-precision float."""


class DecimalType(FractionalType):
    """An exact number of `precision` digits, `scale` of them after the point."""

    __match_args__ = ("precision", "scale")
    hasPrecisionInfo = True

    def __init__(self, precision: int = 10, scale: int = 0) -> None:
        self.precision = precision
        self.scale = scale

    def __repr__(self) -> str:
        return f"DecimalType({self.precision},{self.scale})"

    def simpleString(self) -> str:
        return f"decimal({self.precision},{self.scale})"

    def jsonValue(self) -> str:
        return self.simpleString()


class StringType(_Singleton, AtomicType):
    """Unicode text, compared byte by byte."""

    collation = "UTF8_BINARY"

    def __new__(cls, collation: str = "UTF8_BINARY") -> Self:
        if collation.upper() != cls.collation:
            raise errors.unsupported(f"the collation {collation}", "Compare lower(column) instead.")
        return super().__new__(cls)

    def isUTF8BinaryCollation(self) -> bool:
        return True


class _BoundedText(AtomicType):
    """A text type with a declared length."""

    __match_args__ = ("length",)

    def __init__(self, length: int) -> None:
        self.length = length

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.length})"

    def simpleString(self) -> str:
        return f"{self.typeName()}({self.length})"

    def jsonValue(self) -> str:
        return self.simpleString()


class CharType(_BoundedText):
    """Text of exactly `length` characters."""


class VarcharType(_BoundedText):
    """Text of at most `length` characters."""


class BinaryType(_Singleton, AtomicType):
    """A string of bytes."""


class VariantType(_Singleton):
    """A value that carries its own type, as JSON does. It is stored as bytes."""

    def needConversion(self) -> bool:
        return True

    def toInternal(self, variant: Any) -> bytes | None:
        return None if variant is None else bytes(variant.stored())

    def fromInternal(self, stored: bytes | None) -> Any:
        from acorn_db.datatypes.variant import VariantVal

        return None if stored is None else VariantVal.from_stored(stored)


class DateType(_Singleton, DatetimeType):
    """A day of the proleptic Gregorian calendar."""

    EPOCH_ORDINAL = _EPOCH.toordinal()

    def toInternal(self, d: date | None) -> int | None:
        return None if d is None else d.toordinal() - self.EPOCH_ORDINAL

    def fromInternal(self, v: int | None) -> date | None:
        return None if v is None else date.fromordinal(self.EPOCH_ORDINAL + v)


class TimestampType(_Singleton, DatetimeType):
    """An instant, to the microsecond. Python sees it as a naive datetime in the process's time zone."""

    def toInternal(self, dt: datetime | None) -> int | None:
        if dt is None:
            return None
        if dt.tzinfo is not None:
            return (dt - _EPOCH.replace(tzinfo=UTC)) // _MICROSECOND
        return int(time.mktime(dt.timetuple())) * 1_000_000 + dt.microsecond

    def fromInternal(self, ts: int | None) -> datetime | None:
        if ts is None:
            return None
        seconds, microsecond = divmod(ts, 1_000_000)
        return datetime.fromtimestamp(seconds).replace(microsecond=microsecond)


class TimestampNTZType(_Singleton, DatetimeType):
    """A date and a time of day, in no time zone."""

    @classmethod
    def typeName(cls) -> str:
        return "timestamp_ntz"

    def toInternal(self, dt: datetime | None) -> int | None:
        return None if dt is None else (dt.replace(tzinfo=None) - _EPOCH) // _MICROSECOND

    def fromInternal(self, ts: int | None) -> datetime | None:
        return None if ts is None else _EPOCH + ts * _MICROSECOND


class AnsiIntervalType(AtomicType):
    """An interval that spans the units from `startField` to `endField`."""

    __match_args__ = ("startField", "endField")
    units: ClassVar[tuple[str, ...]]

    def __init__(self, startField: int | None = None, endField: int | None = None) -> None:
        fields = range(len(self.units))
        if endField is None:
            startField, endField = (fields[0], fields[-1]) if startField is None else (startField, startField)
        if startField is None or startField not in fields or endField not in fields:
            raise errors.PySparkRuntimeError(
                f"There is no interval from field {startField} to field {endField}.", "INVALID_INTERVAL_CASTING"
            )
        self.startField: int = startField
        self.endField: int = endField

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.startField}, {self.endField})"

    def simpleString(self) -> str:
        start, end = self.units[self.startField], self.units[self.endField]
        return f"interval {start}" if start == end else f"interval {start} to {end}"

    def jsonValue(self) -> str:
        return self.simpleString()

    def needConversion(self) -> bool:
        return True


class DayTimeIntervalType(AnsiIntervalType):
    """A length of time, to the microsecond."""

    DAY, HOUR, MINUTE, SECOND = range(4)
    units = ("day", "hour", "minute", "second")

    def toInternal(self, dt: timedelta | None) -> int | None:
        return None if dt is None else dt // _MICROSECOND

    def fromInternal(self, micros: int | None) -> timedelta | None:
        return None if micros is None else micros * _MICROSECOND


class _WithoutPythonValue(DataType):
    """A type that PySpark cannot collect or accept either."""

    def needConversion(self) -> bool:
        return True

    def toInternal(self, obj: Any) -> Any:
        raise errors.unsupported(f"Python values of type {self.simpleString()}", "Cast the column to a string.")

    fromInternal = toInternal


class YearMonthIntervalType(_WithoutPythonValue, AnsiIntervalType):
    """A whole number of months."""

    YEAR, MONTH = range(2)
    units = ("year", "month")


class CalendarIntervalType(_Singleton, _WithoutPythonValue):
    """Months, days and microseconds, kept apart."""

    @classmethod
    def typeName(cls) -> str:
        return "interval"


class ArrayType(DataType):
    """A list of values of one type."""

    __match_args__ = ("elementType", "containsNull")

    def __init__(self, elementType: DataType, containsNull: bool = True) -> None:
        self.elementType = _checked(elementType, "elementType")
        self.containsNull = containsNull

    def __repr__(self) -> str:
        return f"ArrayType({self.elementType!r}, {self.containsNull})"

    def simpleString(self) -> str:
        return f"array<{self.elementType.simpleString()}>"

    def jsonValue(self) -> dict[str, Any]:
        return {"type": "array", "elementType": self.elementType.jsonValue(), "containsNull": self.containsNull}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> ArrayType:
        return ArrayType(_from_json(json["elementType"]), json["containsNull"])

    def toNullable(self) -> ArrayType:
        return ArrayType(as_nullable(self.elementType))

    def needConversion(self) -> bool:
        return self.elementType.needConversion()

    def toInternal(self, obj: Any) -> Any:
        return list(map(self.elementType.toInternal, obj)) if obj and self.needConversion() else obj

    def fromInternal(self, obj: Any) -> Any:
        return list(map(self.elementType.fromInternal, obj)) if obj and self.needConversion() else obj


class MapType(DataType):
    """Values by key. A key is never NULL."""

    __match_args__ = ("keyType", "valueType", "valueContainsNull")

    def __init__(self, keyType: DataType, valueType: DataType, valueContainsNull: bool = True) -> None:
        self.keyType = _checked(keyType, "keyType")
        self.valueType = _checked(valueType, "valueType")
        self.valueContainsNull = valueContainsNull

    def __repr__(self) -> str:
        return f"MapType({self.keyType!r}, {self.valueType!r}, {self.valueContainsNull})"

    def simpleString(self) -> str:
        return f"map<{self.keyType.simpleString()},{self.valueType.simpleString()}>"

    def jsonValue(self) -> dict[str, Any]:
        return {
            "type": "map",
            "keyType": self.keyType.jsonValue(),
            "valueType": self.valueType.jsonValue(),
            "valueContainsNull": self.valueContainsNull,
        }

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> MapType:
        return MapType(_from_json(json["keyType"]), _from_json(json["valueType"]), json["valueContainsNull"])

    def toNullable(self) -> MapType:
        return MapType(as_nullable(self.keyType), as_nullable(self.valueType))

    def needConversion(self) -> bool:
        return self.keyType.needConversion() or self.valueType.needConversion()

    def toInternal(self, obj: Any) -> Any:
        return obj and {self.keyType.toInternal(k): self.valueType.toInternal(v) for k, v in obj.items()}

    def fromInternal(self, obj: Any) -> Any:
        return obj and {self.keyType.fromInternal(k): self.valueType.fromInternal(v) for k, v in obj.items()}


class StructField(DataType):
    """One field of a struct. As in PySpark, `metadata` counts for equality but is left out of the repr."""

    __match_args__ = ("name", "dataType", "nullable")

    def __init__(
        self, name: str, dataType: DataType, nullable: bool = True, metadata: dict[str, Any] | None = None
    ) -> None:
        if not isinstance(name, str):
            raise errors.PySparkAssertionError(f"A field's name must be a string, not {name!r}.")
        self.name = name
        self.dataType = _checked(dataType, "dataType")
        self.nullable = nullable
        self.metadata = metadata or {}

    def __repr__(self) -> str:
        return f"StructField('{self.name}', {self.dataType!r}, {self.nullable})"

    def __hash__(self) -> int:
        return hash((self.name, self.dataType, self.nullable))

    @classmethod
    def typeName(cls) -> str:
        raise errors.PySparkTypeError("A field has no type name; ask its dataType.", "INVALID_TYPENAME_CALL")

    def simpleString(self) -> str:
        return f"{self.name}:{self.dataType.simpleString()}"

    def jsonValue(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "type": self.dataType.jsonValue(),
            "nullable": self.nullable,
            "metadata": self.metadata,
        }

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructField:
        metadata = json.get("metadata")
        if metadata and metadata.get("__COLLATIONS"):
            raise errors.unsupported(f"the collation of the field {json['name']}")
        return StructField(json["name"], _from_json(json["type"]), json.get("nullable", True), metadata)

    def needConversion(self) -> bool:
        return self.dataType.needConversion()

    def toInternal(self, obj: Any) -> Any:
        return self.dataType.toInternal(obj)

    def fromInternal(self, obj: Any) -> Any:
        return self.dataType.fromInternal(obj)


class StructType(DataType):
    """Named fields in order: the type of a row, and the schema of a DataFrame."""

    __match_args__ = ("fields",)

    def __init__(self, fields: Iterable[StructField] | None = None) -> None:
        self.fields = list(fields or ())
        if not all(isinstance(field, StructField) for field in self.fields):
            raise errors.PySparkAssertionError("A StructType takes a list of StructField.")

    def __repr__(self) -> str:
        return f"StructType({self.fields!r})"

    def __hash__(self) -> int:
        return hash(tuple(self.fields))

    def __iter__(self) -> Iterator[StructField]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    @overload
    def __getitem__(self, key: str | int) -> StructField: ...
    @overload
    def __getitem__(self, key: slice) -> StructType: ...
    def __getitem__(self, key: str | int | slice) -> StructField | StructType:
        match key:
            case str():
                for field in self.fields:
                    if field.name == key:
                        return field
                raise errors.PySparkKeyError(f"No field is named `{key}`.", "KEY_NOT_EXISTS")
            case int():
                if not -len(self) <= key < len(self):
                    raise errors.PySparkIndexError(f"There is no field {key} among {len(self)}.", "INDEX_OUT_OF_RANGE")
                return self.fields[key]
            case slice():
                return StructType(self.fields[key])
        raise errors.PySparkTypeError(
            f"Fields are found by str, int or slice, not by {type(key).__name__}.", "NOT_EXPECTED_TYPE"
        )

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    def fieldNames(self) -> list[str]:
        return self.names

    def add(
        self,
        field: str | StructField,
        data_type: str | DataType | None = None,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> StructType:
        """Append a field in place, and return this struct. A `data_type` given as text is a JSON type name."""
        if not isinstance(field, StructField):
            if data_type is None:
                raise errors.PySparkValueError(f"The field `{field}` needs a `data_type`.", "ARGUMENT_REQUIRED")
            data_type = _from_json(data_type) if isinstance(data_type, str) else data_type
            field = StructField(field, data_type, nullable, metadata)
        self.fields.append(field)
        return self

    def simpleString(self) -> str:
        return f"struct<{','.join(field.simpleString() for field in self.fields)}>"

    def jsonValue(self) -> dict[str, Any]:
        return {"type": "struct", "fields": [field.jsonValue() for field in self.fields]}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructType:
        return StructType(map(StructField.fromJson, json["fields"]))

    def treeString(self, maxDepth: int = _UNLIMITED_DEPTH) -> str:
        """The text that `printSchema` prints."""
        from acorn_db.datatypes.printing import tree_text

        return tree_text(self, maxDepth if maxDepth > 0 else _UNLIMITED_DEPTH)

    def toDDL(self) -> str:
        from acorn_db.datatypes.printing import ddl_text

        return ddl_text(self)

    def toNullable(self) -> StructType:
        return StructType(StructField(f.name, as_nullable(f.dataType), True, f.metadata) for f in self.fields)

    def needConversion(self) -> bool:
        return True

    def toInternal(self, obj: Any) -> tuple[Any, ...] | None:
        if obj is None:
            return None
        return tuple(field.toInternal(v) for field, v in zip(self.fields, field_values(obj, self.names), strict=False))

    def fromInternal(self, obj: Any) -> Row | None:
        if obj is None or isinstance(obj, Row):
            return obj
        return make_row(self.names, (field.fromInternal(v) for field, v in zip(self.fields, obj, strict=False)))


NULL = NullType()
BOOLEAN = BooleanType()
BYTE = ByteType()
SHORT = ShortType()
INT = IntegerType()
LONG = LongType()
FLOAT = FloatType()
DOUBLE = DoubleType()
STRING = StringType()
BINARY = BinaryType()
VARIANT = VariantType()
DATE = DateType()
TIMESTAMP = TimestampType()
TIMESTAMP_NTZ = TimestampNTZType()
DAY_TIME = DayTimeIntervalType()
YEAR_MONTH = YearMonthIntervalType()
CALENDAR_INTERVAL = CalendarIntervalType()


def as_nullable(t: DataType) -> DataType:
    """Return `t` with NULL allowed at every level."""
    return t.toNullable() if isinstance(t, ArrayType | MapType | StructType) else t


def same_shape(a: DataType, b: DataType) -> bool:
    """Whether two types are equal but for nullability, metadata and the names of fields."""
    match a, b:
        case ArrayType(left), ArrayType(right):
            return same_shape(left, right)
        case MapType(left_key, left), MapType(right_key, right):
            return same_shape(left_key, right_key) and same_shape(left, right)
        case StructType(lefts), StructType(rights):
            pairs = zip(lefts, rights, strict=True)
            return len(lefts) == len(rights) and all(same_shape(x.dataType, y.dataType) for x, y in pairs)
    return a == b


def sql_name(t: DataType) -> str:
    """Return the type as Spark spells it in SQL, column names and messages: `ARRAY<STRUCT<a: INT>>`."""
    from acorn_db.datatypes.printing import sql_text

    return sql_text(t)


def int_range(t: DataType) -> tuple[int, int]:
    """Return the least and the greatest value of an integral type."""
    assert isinstance(t, IntegralType), t
    return -(1 << t.bits - 1), (1 << t.bits - 1) - 1


def _checked(t: DataType, argument: str) -> DataType:
    """Return `t` after checking that it is a type, and not nested too deeply. `argument` names it in the error."""
    if not isinstance(t, DataType):
        raise errors.PySparkAssertionError(f"{argument} must be an instance of DataType, not {t!r}.")
    if isinstance(t, AtomicType):
        return t
    level = [t]
    for _ in range(MAX_NESTING):
        if not (level := [part for outer in level for part in _parts(outer)]):
            return t
    raise too_deep()


def parts_within(t: DataType) -> list[DataType]:
    """Return the types of the elements, keys, values and fields of `t`, at every level."""
    found = list(_parts(t))
    for part in found:
        found += _parts(part)
    return found


def _parts(t: DataType) -> Iterable[DataType]:
    """Return the types directly inside `t`."""
    if isinstance(t, ArrayType):
        return (t.elementType,)
    if isinstance(t, MapType):
        return (t.keyType, t.valueType)
    return [field.dataType for field in t.fields] if isinstance(t, StructType) else ()


def too_deep() -> Exception:
    """Return the error for a type that is nested more than `MAX_NESTING` deep."""
    return errors.unsupported(f"types nested more than {MAX_NESTING} deep", "Flatten the data.")


def _from_json(value: str | dict[str, Any]) -> DataType:
    from acorn_db.datatypes.printing import from_json

    return from_json(value)
