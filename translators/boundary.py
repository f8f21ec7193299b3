"""Models the conversions at a UDF's boundary: SQL arguments to Python values, and the result to its declared type."""

from __future__ import annotations

import datetime as dt
import struct
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal
from types import NoneType

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.row import Row
from acorn_db.ir.program import Argument, Constant, Term
from acorn_db.ir.udf import Convention
from acorn_db.sqlgen.duckdb import type_name
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.containers.sql_lists import has_none
from acorn_db.translators.intrinsics.datetime.instants import instant_of, local_reading
from acorn_db.translators.intrinsics.numeric.decimals import rescaled
from acorn_db.translators.intrinsics.numeric.numbers import as_float, as_int, is_zero
from acorn_db.translators.intrinsics.registry import Primitive
from acorn_db.translators.refusal import Reason, Untranslatable
from acorn_db.translators.symbolic.loops import as_column, mapped
from acorn_db.translators.symbolic.packing import WIDENING, as_items, pack, paired, retyped, shape_of, struct_of, unpack
from acorn_db.translators.symbolic.path import DeadEnd, Path
from acorn_db.translators.symbolic.terms import NO, choose, is_none, negation, op
from acorn_db.translators.symbolic.values import (
    NONE,
    Choice,
    Items,
    Known,
    Marker,
    Method,
    Shape,
    Symbolic,
    Value,
    term_of,
)

NARROW = Primitive(
    "rounding a float to single precision",
    (t.DOUBLE,),
    Shape(float, held_as=t.FLOAT),
    "TRY_CAST($1 AS FLOAT)",
    lambda number: struct.unpack("f", struct.pack("f", number))[0],
    spark=f"CASE WHEN abs($1) < 3.4e38D OR NOT {spark_sql.is_finite('$1')} THEN CAST($1 AS FLOAT) END",
)
_CLASSES: dict[type[t.DataType], type] = {
    t.NullType: NoneType,
    t.BooleanType: bool,
    t.IntegralType: int,
    t.FloatType: float,
    t.DoubleType: float,
    t.StringType: str,
    t.BinaryType: bytes,
    t.DateType: dt.date,
    t.TimestampType: dt.datetime,
    t.TimestampNTZType: dt.datetime,
    t.DayTimeIntervalType: dt.timedelta,
}
_PLAIN = (bool, int, float, str)


def argument_value(path: Path, argument: Argument) -> Value:
    """The symbolic Python value that the function receives for an argument.

    A type that does not translate becomes a `Marker`, so that only the paths that use the value go to Python.
    """
    none = is_none(argument)
    try:
        shape = _shape(argument.type, path.zone == "UTC" or argument.type == t.TIMESTAMP).or_none(False)
    except Untranslatable as refusal:
        return Choice(((none, NONE), (negation(none), Marker(str(refusal)))))
    term: Term = argument
    if argument.type == t.TIMESTAMP:
        try:
            term = local_reading(path, argument)
        except Untranslatable as refusal:
            return Choice(((none, NONE), (negation(none), Marker(str(refusal)))))
    elif shape.cls in (int, float) and argument.type != shape.type:
        term = op("widen", argument, type=shape.type)
    elif not t.same_shape(argument.type, shape.type):
        term = retyped(WIDENING, argument, shape.type)
    if shape.cls in (list, dict):
        # Each call gets a list or a dict of its own, which it may change.
        place = path.fresh(unpack(term, shape))
        return place if none is NO else Choice(((none, NONE), (negation(none), place)))
    return unpack(term, shape, none)


def _shape(data_type: t.DataType, timestamps: bool) -> Shape:
    """The Python shape of a SQL type. A TIMESTAMP is accepted only if `timestamps` is true.

    Any part may be None, because a schema can be wrong about what is inside another UDF's result.
    """
    match data_type:
        case t.DecimalType():
            return Shape(Decimal, optional=True, held_as=data_type)
        case t.ArrayType(element):
            return Shape(list, (_shape(element, timestamps),), optional=True)
        case t.MapType(key, value):
            return Shape(dict, (_shape(key, timestamps).or_none(False), _shape(value, timestamps)), optional=True)
        case t.StructType(fields) if fields:
            parts = tuple(_shape(field.dataType, timestamps) for field in fields)
            return Shape(Row, parts, record=True, names=tuple(data_type.fieldNames()), optional=True)
    for kind, cls in _CLASSES.items():
        if isinstance(data_type, kind) and (timestamps or data_type != t.TIMESTAMP):
            return Shape(cls, optional=True)
    raise Untranslatable(f"an argument that holds a {data_type.simpleString()}, which does not translate")


def result_terms(path: Path, result: Value, returns: t.DataType, convention: Convention) -> tuple[Term, Term]:
    """Convert the function's result by Spark's rules. Returns a term for when it is NULL, and a term for its value."""
    if convention is Convention.TRUTH:
        return NO, path.truth(result)
    # Spark raises these errors after the function has returned, so the function cannot catch them.
    with path.raising_goes_to_python():
        return _ResultConverter(path, convention is Convention.ARROW).terms(result, returns)


class _ResultConverter:
    """Converts a symbolic result to its declared type, by Spark's Arrow rules or its pickle rules."""

    def __init__(self, path: Path, by_arrow: bool) -> None:
        self._path = path
        self._by_arrow = by_arrow
        self._class_of_booleans: type | None = None

    def terms(self, result: Value, returns: t.DataType, nullable: bool = True) -> tuple[Term, Term]:
        """A term for when the converted `result` is NULL, and a term for its value."""
        return pack(self._value(result, returns, nullable), Shape(object, held_as=returns))

    def _value(self, result: Value, returns: t.DataType, nullable: bool) -> Value:
        """Convert each case of `result`. A case that gives NULL for a type that is not `nullable` ends its path."""

        def convert(value: Value) -> Value:
            term = None if value.cls is NoneType else self._converted(value, returns)
            if term is None and not nullable:
                raise DeadEnd
            return NONE if term is None else Symbolic(term, Shape(object, held_as=returns))

        return self._path.each_case([result], convert)

    def _converted(self, value: Value, returns: t.DataType) -> Term | None:
        """The term for a value of one class as the type `returns`, or None where Spark makes it NULL."""
        path, cls, by_arrow = self._path, value.cls, self._by_arrow
        if by_arrow and cls.__module__ in ("numpy", "calendar") and _is_left_to_arrow(returns):
            return self._converted(_of_declared_kind(path, path.operate("arrow", value), returns), returns)
        match returns:
            case t.IntegralType() if cls is int or (cls in (float, Decimal) and by_arrow):
                return _narrowed(as_int(path.operate("int", value)), returns)
            case t.DoubleType() | t.FloatType() if cls is float:
                return term_of(value) if returns == t.DOUBLE else NARROW.term(path, value)
            case t.DoubleType() if cls in (int, bool) and by_arrow:
                if isinstance(value, Known) and abs(value.obj) > 2**53:
                    raise Untranslatable("Spark refuses so large an int as a double", Reason.RESULT_TYPE)
                return as_float(value, exactly=True)
            case t.BooleanType() if cls is bool or (cls in (int, float) and by_arrow):
                if by_arrow and self._class_of_booleans not in (None, cls):
                    path.refuse("it returns values of two classes as boolean", Reason.RESULT_TYPE)
                self._class_of_booleans = cls
                return negation(is_zero(value))
            case t.StringType() if cls is bool:
                return choose(term_of(value), Constant("true", t.STRING), Constant("false", t.STRING))
            case t.StringType() if cls in (str, int) or (cls in (float, Decimal, dt.date, dt.datetime) and by_arrow):
                return term_of(path.operate("str", value))
            case t.IntegralType() | t.DoubleType() | t.FloatType() | t.BooleanType() if cls in _PLAIN and not by_arrow:
                return None
            case t.BinaryType() | t.DateType() | t.TimestampNTZType() if cls is _CLASSES[type(returns)]:
                return term_of(value)
            case t.DateType() if cls is dt.datetime:
                return term_of(path.call(Method(value, "date")))
            case t.TimestampType() if cls is dt.datetime:
                return instant_of(path, value)
            case t.DayTimeIntervalType() if cls is dt.timedelta:
                # Only the type changes. The verifier would take every other cast to BIGINT for this one.
                return paired("returning a timedelta", "coalesce($1)", [term_of(value)], returns)
            case t.DecimalType() if cls is Decimal:
                return _decimal(rescaled(path, value, returns, ROUND_HALF_EVEN if by_arrow else ROUND_HALF_UP), returns)
            case t.ArrayType() if cls is list or (cls is tuple and (not by_arrow or _is_unchecked(returns))):
                return self._array(value, returns)
            case t.MapType() if cls is dict:
                return self._map(value, returns)
            case t.StructType(fields) if isinstance(items := as_items(value), Items):
                if (members := _members(items, returns)) is not None:
                    pairs = zip(members, fields, strict=True)
                    return struct_of([self.terms(v, field.dataType, field.nullable) for v, field in pairs], returns)
        detail = f"it returns a {cls.__name__} as {returns.simpleString()}"
        if by_arrow and _is_unchecked(returns):
            # Arrow may take a batch of these alone and refuse a mixed one, so a guard must not split the rows.
            path.refuse(detail, Reason.RESULT_TYPE)
        raise Untranslatable(detail, Reason.RESULT_TYPE)

    def _array(self, value: Value, returns: t.ArrayType) -> Term:
        element = returns.elementType
        if isinstance(value, Symbolic) and not returns.containsNull:
            self._path.require(negation(has_none(value)))
        if isinstance(value, Symbolic) and _needs_no_conversion(value.shape.parts[0], element):
            return value.term
        if isinstance(value, Symbolic) and value.shape.parts[0].cls is int and isinstance(element, t.IntegralType):
            narrow = f"TRY_CAST($1 AS {type_name(returns)})"
            sql = f"CASE WHEN list_count({narrow}) = list_count($1) THEN {narrow} END"
            low, high = t.int_range(element)
            fits = f"forall($1, _m -> _m IS NULL OR (_m >= {low} AND _m <= {high}))"
            spark = f"CASE WHEN {fits} THEN {spark_sql.cast('$1', returns)} END"
            return paired("returning a list of ints", sql, [value.term], returns, total=False, spark=spark)
        members = mapped(self._path, value, lambda member: self._value(member, element, returns.containsNull))
        column = as_column(self._path, members)
        return pack(column, Shape(list, (Shape(object, held_as=element),)))[1]

    def _map(self, value: Value, returns: t.MapType) -> Term:
        types = (returns.keyType, returns.valueType)
        if isinstance(value, Symbolic) and returns.valueContainsNull:
            if all(map(_needs_no_conversion, value.shape.parts, types)):
                return value.term
        views = (self._path.call(Known(list), self._path.call(Method(value, name))) for name in ("keys", "values"))
        sides = t.ArrayType(returns.keyType), t.ArrayType(returns.valueType, returns.valueContainsNull)
        lists = [self.terms(view, side)[1] for view, side in zip(views, sides, strict=True)]
        sql = "CASE WHEN list_unique($1) = len($1) AND len($1) = len($2) THEN map($1, $2) END"
        return paired("returning a dict", sql, lists, returns, total=False, spark=spark_sql.new_map(returns.keyType))


def _is_unchecked(declared: t.DataType) -> bool:
    """Whether PySpark has nothing to check or convert in results of this type. Only then may an array be a tuple."""
    if isinstance(declared, t.ArrayType):
        return declared.containsNull and _is_unchecked(declared.elementType)
    unchecked = t.BooleanType | t.IntegralType | t.FloatType | t.DoubleType | t.DateType | t.DayTimeIntervalType
    return isinstance(declared, unchecked)


def _of_declared_kind(path: Path, value: Value, declared: t.DataType) -> Value:
    """Return a NumPy `value` if it is already of the declared kind, and otherwise refuse the function.

    Arrow converts NumPy's numbers to another kind by rules of its own.
    """
    shape = shape_of(value)
    if shape.parts and isinstance(declared, t.ArrayType):
        shape, declared = shape.parts[0], declared.elementType
    if not any(isinstance(declared, kind) and shape.cls is cls for kind, cls in _CLASSES.items()):
        path.refuse(f"it returns NumPy's numbers as {declared.simpleString()}", Reason.RESULT_TYPE)
    return value


def _needs_no_conversion(shape: Shape, declared: t.DataType) -> bool:
    """Whether values of this shape are already stored as the declared type."""
    return shape.cls in (*_PLAIN, bytes, dt.date) and shape.type == declared


def _members(record: Items, returns: t.StructType) -> tuple[Value, ...] | None:
    """The values for a struct's fields, or None if `record` does not fit.

    A dict fills a struct by name, and a tuple or a `Row` by position.
    """
    if record.kind is dict:
        given = dict(zip(record.names or (), record.values, strict=True))
        return tuple(given.get(name, NONE) for name in returns.fieldNames())
    fits = issubclass(record.kind, tuple) and len(record.values) == len(returns.fields)
    return record.values if fits else None


def _narrowed(number: Term, returns: t.IntegralType) -> Term:
    """An int as the integer type `returns`."""
    low, high = t.int_range(returns)
    if isinstance(number, Constant) and low <= number.value <= high:
        return Constant(number.value, returns)
    return number if returns == t.LONG else op("int.narrow", number, type=returns)


def _decimal(rounded: Value, returns: t.DecimalType) -> Term:
    """The term for a rounded `Decimal`. A constant zero loses its sign."""
    if isinstance(rounded, Known) and rounded.obj.is_finite():
        return Constant(rounded.obj if rounded.obj else rounded.obj.copy_abs(), returns)
    return term_of(rounded)


def _is_left_to_arrow(declared: t.DataType) -> bool:
    """Whether PySpark passes results of this type straight to Arrow, which also accepts NumPy's values."""
    if isinstance(declared, t.ArrayType):
        return declared.containsNull and _is_left_to_arrow(declared.elementType)
    return isinstance(declared, t.BooleanType | t.IntegralType | t.DoubleType | t.FloatType)
