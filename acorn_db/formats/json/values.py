"""Spark's rules for the types and values of JSON, which files and functions share. `tokenizer` does the parsing.

Only SQL reads times and intervals, so here they are *staged* as text, for `parse_sql` to convert.
"""

from __future__ import annotations

import base64
import dataclasses
import re
import struct
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import reduce
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.digits import in_ascii_digits
from acorn_db.datatypes.value_printing import java_double
from acorn_db.formats.json.repeated_keys import Repeats, map_of
from acorn_db.formats.json.tokenizer import LENIENCY_OPTIONS, Leniency, Object, Real, Whole, parse
from acorn_db.formats.options import Options

STAGED = (t.DatetimeType, t.AnsiIntervalType)
SECONDS = "\x01"
"""The prefix of a staged timestamp that was written as a number of seconds."""

_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,9})?")
_NON_NUMBERS = ("NaN", "Infinity", "+Infinity", "-Infinity", "+INF", "-INF")
_NEEDS_ESCAPE = re.compile(r'["\\\x00-\x1f]')
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\b": "\\b", "\f": "\\f", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_FLAGS = LENIENCY_OPTIONS | {
    "primitives_as_text": "primitivesAsString",
    "prefers_decimal": "prefersDecimal",
    "drops_all_null": "dropFieldIfAllNull",
    "infers_timestamps": "inferTimestamp",
    "omits_nulls": "ignoreNullFields",
}
_TEXTS = {
    "corrupt_column": "columnNameOfCorruptRecord",
    "date_format": "dateFormat",
    "timestamp_format": "timestampFormat",
    "ntz_format": "timestampNTZFormat",
    "zone": "timeZone",
}


@dataclass(frozen=True)
class Rules(Leniency):
    """The options of JSON, apart from those about files."""

    primitives_as_text: bool = False
    prefers_decimal: bool = False
    drops_all_null: bool = False
    infers_timestamps: bool = False
    omits_nulls: bool = True
    mode: str = "PERMISSIVE"
    corrupt_column: str = "_corrupt_record"
    date_format: str = ""
    timestamp_format: str = ""
    ntz_format: str = ""
    lenient_dates: bool = True
    lenient_timestamps: bool = True
    """Whether text that does not fit the format is tried as a cast would try it."""
    zone: str = "UTC"


def rules_of(options: Mapping[str, str], defaults: Rules) -> Rules:
    """Check `options` and apply them over `defaults`, which holds what the session sets, such as the time zone."""
    given = Options(options)
    given.allow_only("locale", values=["en-US", "en"])
    for name in ("singleVariantColumn", "timeFormat"):
        given.allow_only(name, values=[])
    mode = given.text("mode", default="").upper()
    changes: dict[str, Any] = {
        field: given.flag(name, default=getattr(defaults, field)) for field, name in _FLAGS.items()
    }
    changes |= {field: given.text(name, default=getattr(defaults, field)) for field, name in _TEXTS.items()}
    return dataclasses.replace(
        defaults,
        **changes,
        mode=mode if mode in ("DROPMALFORMED", "FAILFAST") else Rules.mode,
        lenient_dates=given.flag("enableDateTimeParsingFallback", default=given.get("dateFormat") is None),
        lenient_timestamps=given.flag("enableDateTimeParsingFallback", default=given.get("timestampFormat") is None),
    )


# Inference


def type_of(value: Any, rules: Rules, is_timestamp: Callable[[str], bool] | None = None) -> t.DataType:
    """Infer the narrowest type of a parsed value. It may hold NULL types and empty structs, which `settled` removes."""
    match value:
        case None | "":
            return t.NULL
        case Object():
            return _struct((name, type_of(part, rules, is_timestamp)) for name, part in value)
        case list():
            return t.ArrayType(reduce(wider, [t.NULL, *(type_of(part, rules, is_timestamp) for part in value)]))
        case bool() | Whole() | Real() if rules.primitives_as_text:
            return t.STRING
        case bool():
            return t.BOOLEAN
        case Whole():
            return t.LONG if len(value) < 21 and -(2**63) <= int(value) < 2**63 else _decimal_type(value) or t.DOUBLE
        case Real():
            if rules.prefers_decimal and (decimal := _decimal_type(value)):
                return decimal
            return t.DOUBLE
    if rules.prefers_decimal and (decimal := _decimal_type(in_ascii_digits(value.replace(",", "")))):
        return decimal
    return t.TIMESTAMP if is_timestamp and is_timestamp(value) else t.STRING


def _decimal_type(text: str) -> t.DecimalType | None:
    """Return the narrowest decimal type for a number's text, or None if no decimal holds it."""
    if not _NUMBER.fullmatch(text):
        return None
    _, digits, exponent = Decimal(text).as_tuple()
    scale = -int(exponent)
    return t.DecimalType(max(len(digits), scale), scale) if 0 <= scale <= 38 and len(digits) <= 38 else None


def _struct(members: Iterable[tuple[str, t.DataType]]) -> t.StructType:
    """Return a struct with one field for each distinct name, sorted as Java sorts strings."""
    types: dict[str, t.DataType] = {}
    for name, found in members:
        types[name] = wider(types[name], found) if name in types else found
    return t.StructType(t.StructField(name, types[name]) for name in sorted(types, key=lambda n: n.encode("utf-16-be")))


def wider(a: t.DataType, b: t.DataType) -> t.DataType:
    """Return a type that holds the values of both `a` and `b`. The last resort is a string."""
    match a, b:
        case (t.NullType(), other) | (other, t.NullType()):
            return other
        case _ if a == b:
            return a
        case t.StructType(), t.StructType():
            if a.names != b.names and _same_shape_ignoring_case(a, b):
                pairs = zip(a, b, strict=True)
                return t.StructType(t.StructField(x.name, wider(x.dataType, y.dataType)) for x, y in pairs)
            return _struct((field.name, field.dataType) for field in (*a, *b))
        case t.ArrayType(left), t.ArrayType(right):
            return t.ArrayType(wider(left, right))
        case t.NumericType(), t.NumericType() if t.DOUBLE not in (a, b):
            decimals = [each if isinstance(each, t.DecimalType) else t.DecimalType(20, 0) for each in (a, b)]
            scale = max(each.scale for each in decimals)
            precision = scale + max(each.precision - each.scale for each in decimals)
            return t.DecimalType(precision, scale) if precision <= 38 else t.DOUBLE
        case t.NumericType(), t.NumericType():
            return t.DOUBLE
    return t.STRING


def _same_shape_ignoring_case(a: t.DataType, b: t.DataType) -> bool:
    """Whether two types have the same shape, ignoring the case of names.

    Only then does Spark treat `id` and `ID` as one field.
    """
    match a, b:
        case (t.NullType(), _) | (_, t.NullType()):
            return True
        case t.StructType(), t.StructType():
            return len(a) == len(b) and all(
                x.name.lower() == y.name.lower() and _same_shape_ignoring_case(x.dataType, y.dataType)
                for x, y in zip(a, b, strict=True)
            )
        case t.ArrayType(left), t.ArrayType(right):
            return _same_shape_ignoring_case(left, right)
        case (t.LongType(), t.DecimalType(precision, scale)) | (t.DecimalType(precision, scale), t.LongType()):
            return precision - scale >= 20
    return a == b or {a, b} == {t.LONG, t.DOUBLE}


def settled(found: t.DataType, rules: Rules) -> t.DataType | None:
    """Finish an inferred type by resolving NULL types and dropping empty structs. Returns None if nothing is left."""
    match found:
        case t.NullType():
            return None if rules.drops_all_null else t.STRING
        case t.ArrayType(element):
            kept = settled(element, rules)
            return None if kept is None else t.ArrayType(kept)
        case t.StructType():
            types = ((field.name, settled(field.dataType, rules)) for field in found)
            fields = [t.StructField(name, each) for name, each in types if name and each is not None]
            return t.StructType(fields) if fields else None
    return found


# Conversion


def staged(data_type: t.DataType) -> t.DataType:
    """Return the type that a `Conversion` gives for `data_type`: times and intervals are strings in it."""
    match data_type:
        case t.ArrayType(element):
            return t.ArrayType(staged(element))
        case t.MapType(key, value):
            return t.MapType(key, staged(value))
        case t.StructType():
            return t.StructType(t.StructField(field.name, staged(field.dataType)) for field in data_type)
    return t.STRING if isinstance(data_type, STAGED) else data_type


class Misfit(ValueError):
    """Raised when a value is not of the requested type."""


class _TextNeeded(Exception):
    """Raised when the source text of an array or an object is needed, and the fast parser did not keep it."""


class Conversion:
    """Converts parsed JSON values to Spark types.

    If one field of a struct does not fit, the others are kept. An array or a map fails as a whole.

    A value that is requested as a string keeps its source text with `as_written`, as in files. Otherwise, as in
    functions, it is printed again.
    """

    def __init__(self, rules: Rules, *, as_written: bool = False, repeats: Repeats = Repeats.REFUSED) -> None:
        self._rules, self._as_written, self._repeats = rules, as_written, repeats
        self._positions: dict[int, tuple[t.StructType, dict[str, int]]] = {}
        self.problem: str | None = None
        """Why a field was first left NULL. Callers reset it between records."""

    def of_text(self, text: str, parsed: Any, read: Callable[[Any], Any]) -> Any:
        """Return `read(parsed)`, where `read` calls `value`.

        If a value's source text is needed, `text` is parsed again to keep it.
        """
        try:
            return read(parsed)
        except _TextNeeded:
            return read(parse(text, self._rules, as_written=True)[0])

    def value(self, value: Any, to: t.DataType) -> Any:
        """Convert a parsed value to `to`, in the form that `from_python(..., staged(to))` takes. Raises `Misfit`."""
        kind = type(value)
        if value is None:
            return None
        match to:
            case t.StringType():
                return value if kind is str else self._text(value)
            case t.IntegralType() if kind is Whole and len(value) < 21:
                least, greatest = t.int_range(to)
                if least <= (number := int(value)) <= greatest:
                    return number
                if to == t.BYTE and 0 < number < 256:
                    return number - 256
            case t.DoubleType() | t.FloatType():
                if kind in (Whole, Real) or (kind is str and self._rules.non_numbers and value in _NON_NUMBERS):
                    real = 0.0 if value == "-0" else float(value)
                    return real if isinstance(to, t.DoubleType) else _to_float32(real)
            case t.BooleanType() if kind is bool:
                return value
            case t.StructType() if kind is Object:
                return self._record(value, to)
            case t.ArrayType(element) if isinstance(value, list) and kind is not Object:
                return [self.value(part, element) for part in value]
            case t.MapType(_, element) if kind is Object:
                return map_of([(name, self.value(part, element)) for name, part in value], self._repeats)
            case t.DecimalType(precision, scale) if isinstance(value, str):
                if _NUMBER.fullmatch(digits := in_ascii_digits(value.replace(",", ""))):
                    rounding = Context(precision, ROUND_HALF_UP, traps=[])
                    if (decimal := Decimal(digits).quantize(Decimal(1).scaleb(-scale), context=rounding)).is_finite():
                        return decimal
            case t.TimestampType() if kind is Whole:
                return SECONDS + value
            case t.BinaryType() if kind is str:
                try:
                    return base64.b64decode("".join(value.split()), validate=True)
                except ValueError:
                    pass
            case t.NullType():
                return None
            case _ if isinstance(to, STAGED) and kind is str and value:
                return value
        raise Misfit(f"{compact(value)[:60]} is not {t.sql_name(to)}")

    def _record(self, members: Object, to: t.StructType) -> list[Any]:
        """Convert an object to a list of field values. A field that does not fit stays None and sets `problem`."""
        if id(to) not in self._positions:
            self._positions[id(to)] = to, {name: at for at, name in enumerate(to.names)}
        positions, fields = self._positions[id(to)][1], to.fields
        record = [None] * len(fields)
        for name, part in members:
            if (at := positions.get(name)) is not None:
                try:
                    record[at] = self.value(part, fields[at].dataType)
                except Misfit as misfit:
                    if not self.problem:
                        self.problem = f"{misfit}, in `{name}`"
        return record

    def _text(self, value: Any) -> str:
        """Return the string for a value that is not a JSON string."""
        if not self._as_written or isinstance(value, bool):
            return compact(value)
        if (written := str(value) if isinstance(value, str) else getattr(value, "written", None)) is None:
            raise _TextNeeded
        return written


def _to_float32(number: float) -> float:
    return float(struct.unpack("f", struct.pack("f", number))[0])


# Printing


def compact(value: Any) -> str:
    """Print a parsed value as JSON without spaces, and with numbers as Java spells them."""
    match value:
        case None:
            return "null"
        case bool():
            return "true" if value else "false"
        case Whole():
            return value if len(value) > 1000 else str(int(value))
        case Real():
            text = java_double(float(value))
            return quoted(text) if text in _NON_NUMBERS else text
        case Object():
            return "{" + ",".join(f"{quoted(name)}:{compact(part)}" for name, part in value) + "}"
        case list():
            return f"[{','.join(map(compact, value))}]"
    return quoted(value)


def quoted(text: str) -> str:
    """Return `text` as a JSON string."""
    return '"' + _NEEDS_ESCAPE.sub(lambda found: _ESCAPES.get(found[0]) or f"\\u{ord(found[0]):04X}", text) + '"'
