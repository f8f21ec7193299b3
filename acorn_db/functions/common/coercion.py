"""Spark's type coercion: explicit casts, implicit ones, and the type that several values have in common."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException
from acorn_db.functions.common import cast_rules as rules
from acorn_db.functions.common.cast_rules import FLOATING, as_decimal, members, parallel, whole_digits
from acorn_db.ir.expr import Cast, CastMode, EvalMode, Expr, Literal
from acorn_db.sqlgen.time_zones import fixed_offset

_NUMBERS_BY_WIDTH = (t.BYTE, t.SHORT, t.INT, t.LONG, t.FLOAT, t.DOUBLE)
_DATETIMES_BY_WIDTH = (t.DATE, t.TIMESTAMP_NTZ, t.TIMESTAMP)
_EPOCH = dt.datetime(1970, 1, 1)
_PLAIN_INTEGER = re.compile(r"-?[0-9]{1,19}")
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,38}(\.[0-9]{1,38})?")
_PLAIN_MOMENT = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ T]([01][0-9]|2[0-3]):[0-9]{2}:[0-9]{2}(\.[0-9]{1,6})?)?")


def cast(expr: Expr, data_type: t.DataType, eval_mode: EvalMode, *, safe: bool = False) -> Expr:
    """Build `CAST(expr AS data_type)`, or `TRY_CAST` if `safe`. Raises if Spark does not allow the cast."""
    source, target = expr.type, unbounded(data_type)
    if source == target:
        return expr
    if safe:
        asked = CastMode.TRY
    elif eval_mode.ansi:
        asked = CastMode.ANSI
    else:
        asked = CastMode.LEGACY
    if not rules.is_allowed(source, target, asked):
        problem = f'Cannot cast "{t.sql_name(source)}" to "{t.sql_name(target)}"'
        if asked is CastMode.ANSI and rules.is_allowed(source, target, CastMode.LEGACY):
            raise AnalysisException(f"{problem} with ANSI mode on.", "DATATYPE_MISMATCH.CAST_WITH_CONF_SUGGESTION")
        raise AnalysisException(f"{problem}.", "DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION")
    result = Cast(
        expr,
        target,
        rules.narrowest_mode(source, target, asked),
        eval_mode.zone if rules.needs_zone(source, target) else None,
        not expr.nullable and rules.is_nullable(source, target, asked),
    )
    constant = folded(result)
    if constant is result:
        return result
    # A literal cannot be declared nullable, so such a cast stays for the schema's sake. It is known not to fail.
    return constant if constant.nullable == result.nullable else result.replace(mode=CastMode.TOTAL)


def folded(expr: Expr) -> Expr:
    """Fold a cast of a literal into a literal, where that is simple and certain. Otherwise return `expr`.

    The literal may be less nullable than `expr`.
    """
    if not isinstance(expr, Cast):
        return expr
    child = folded(expr.child) if expr.depth <= 3 else expr.child
    if not isinstance(child, Literal):
        return expr
    if child.value is None:
        return Literal(None, expr.type)
    value = _converted(child, expr.type, expr.zone)
    return expr if value is None else Literal(value, expr.type)


def _converted(literal: Literal, target: t.DataType, zone: str | None) -> object:
    """The value of a literal in the type `target`, or None if the engine has to compute it."""
    value = literal.value
    match literal.type, target:
        case t.IntegralType() | t.StringType(), t.IntegralType() if _PLAIN_INTEGER.fullmatch(str(value)):
            least, greatest = t.int_range(target)
            return int(value) if least <= int(value) <= greatest else None
        case t.IntegralType(), t.StringType():
            return str(value)
        case t.IntegralType(), t.FloatType() if abs(value) <= 2**24:
            return float(value)
        case t.IntegralType() | t.DecimalType(), t.DoubleType():
            return float(value)
        case t.StringType(), t.DoubleType() if _PLAIN_NUMBER.fullmatch(value):
            return float(value)
        case t.DecimalType(), t.DecimalType():
            return _exact_decimal(f"{value:f}", target)
        case t.IntegralType() | t.DoubleType() | t.StringType(), t.DecimalType() if _PLAIN_NUMBER.fullmatch(str(value)):
            return _exact_decimal(str(value), target)
        case t.StringType(), t.DatetimeType() if _PLAIN_MOMENT.fullmatch(value):
            try:
                return _stored_moment(dt.datetime.fromisoformat(value) - _EPOCH, target, zone)
            except ValueError:
                return None
        case t.DateType(), t.DatetimeType():
            return _stored_moment(dt.timedelta(days=value), target, zone)
    return None


def _exact_decimal(text: str, target: t.DecimalType) -> Decimal | None:
    """The number `text` with the scale of `target`, or None if it would overflow or need rounding."""
    whole, _, fraction = text.partition(".")
    fraction = fraction.rstrip("0")
    if len(fraction) > target.scale or len(whole.lstrip("-0")) > whole_digits(target):
        return None
    value = Decimal(f"{whole}.{fraction.ljust(target.scale, '0')}")
    return value.copy_abs() if value.is_zero() else value


def _stored_moment(since_epoch: dt.timedelta, target: t.DataType, zone: str | None) -> int | None:
    """A wall-clock time as the days or microseconds that `target` stores. None if the zone's offset is not fixed."""
    if target == t.DATE:
        return since_epoch.days
    offset = 0 if zone is None else fixed_offset(zone)
    return None if offset is None else since_epoch // dt.timedelta(microseconds=1) - offset * 1_000_000


def unbounded(data_type: t.DataType) -> t.DataType:
    """The type with CHAR and VARCHAR replaced by STRING at every level, as a cast treats them."""
    if isinstance(data_type, t.CharType | t.VarcharType):
        return t.STRING
    parts = members(data_type)
    return _rebuilt(data_type, [(unbounded(part), nullable) for part, nullable in parts]) if parts else data_type


def _rebuilt(like: t.DataType, parts: Sequence[tuple[t.DataType, bool]]) -> t.DataType:
    """An array, map or struct type like `like`, with other types and nullability for its parts."""
    if isinstance(like, t.StructType):
        return t.StructType(t.StructField(f.name, *part, f.metadata) for f, part in zip(like, parts, strict=True))
    return t.ArrayType(*parts[0]) if isinstance(like, t.ArrayType) else t.MapType(parts[0][0], *parts[1])


def implicit_cast(expr: Expr, data_type: t.DataType, eval_mode: EvalMode) -> Expr | None:
    """Cast `expr` for a parameter of `data_type`. Returns None if Spark does not accept it there."""
    if expr.type == data_type:
        return expr
    if isinstance(data_type, t.AnsiIntervalType) and type(expr.type) is type(data_type):
        return expr
    if not _is_implicit(expr.type, data_type, eval_mode):
        return None
    return cast(expr, _allowing_nulls(data_type, expr.type), eval_mode)


def _is_implicit(source: t.DataType, target: t.DataType, eval_mode: EvalMode) -> bool:
    if parallel(source, target):
        return all(
            _is_implicit(a, b, eval_mode) for (a, _), (b, _) in zip(members(source), members(target), strict=True)
        )
    match source, target:
        case (
            (t.NullType(), _)
            | (t.NumericType(), t.NumericType())
            | (t.DatetimeType(), t.DatetimeType())
            | (t.AtomicType(), t.StringType())
            | (t.StringType(), t.NumericType() | t.DatetimeType() | t.BinaryType())
        ):
            return True
        case t.StringType(), t.AtomicType():
            return eval_mode.ansi
    return source == target


def _allowing_nulls(target: t.DataType, source: t.DataType) -> t.DataType:
    """`target`, with NULL allowed just where the cast of `source` may hold it."""
    if not parallel(source, target):
        return target
    parts = [
        (_allowing_nulls(new_part, part), nullable or rules.is_nullable(part, new_part, CastMode.LEGACY))
        for (part, nullable), (new_part, _) in zip(members(source), members(target), strict=True)
    ]
    return _rebuilt(target, parts)


def common_type(types: Iterable[t.DataType], eval_mode: EvalMode, *, mix_text: bool = True) -> t.DataType | None:
    """The type of a union, a CASE or an array of `types`, or None if there is none.

    Without `mix_text`, text has a common type only with text.
    """
    # Without ANSI, text absorbs types that have nothing else in common, so it must come first.
    ordered = types if eval_mode.ansi else sorted(types, key=lambda data_type: not _has_text(data_type))
    common: t.DataType = t.NULL
    for data_type in ordered:
        wider = _wider(common, data_type, eval_mode, mix_text)
        if wider is None:
            return None
        common = wider
    return common


def _has_text(data_type: t.DataType) -> bool:
    return _has_text(data_type.elementType) if isinstance(data_type, t.ArrayType) else data_type == t.STRING


def _wider(a: t.DataType, b: t.DataType, eval_mode: EvalMode, mix_text: bool) -> t.DataType | None:
    """The type that holds values of both `a` and `b`, or None if there is none."""
    if b in (a, t.NULL):
        return a
    match a, b:
        case t.NullType(), _:
            return b
        case t.NumericType(), t.NumericType():
            return _wider_number(a, b, eval_mode)
        case t.DatetimeType(), t.DatetimeType():
            return max(a, b, key=_DATETIMES_BY_WIDTH.index)
        case t.AnsiIntervalType(), t.AnsiIntervalType() if type(a) is type(b):
            return type(a)(min(a.startField, b.startField), max(a.endField, b.endField))
        case (t.StringType(), t.AtomicType() as other) | (t.AtomicType() as other, t.StringType()) if mix_text:
            if eval_mode.ansi:
                return text_read_as(other)
            return None if other in (t.BOOLEAN, t.BINARY) else t.STRING
        case t.StructType(), t.StructType() if [n.lower() for n in a.names] != [n.lower() for n in b.names]:
            return None
    return _wider_nested(a, b, eval_mode, mix_text) if parallel(a, b) else None


def _wider_number(a: t.DataType, b: t.DataType, eval_mode: EvalMode) -> t.DataType:
    if not (isinstance(a, t.DecimalType) or isinstance(b, t.DecimalType)):
        wider = max(a, b, key=_NUMBERS_BY_WIDTH.index)
        return t.DOUBLE if wider == t.FLOAT and eval_mode.ansi else wider
    if isinstance(a, FLOATING) or isinstance(b, FLOATING):
        return t.DOUBLE
    whole = max(whole_digits(a), whole_digits(b))
    scale = min(max(as_decimal(a).scale, as_decimal(b).scale), 38 - whole)
    return t.DecimalType(whole + scale, scale)


def _wider_nested(a: t.DataType, b: t.DataType, eval_mode: EvalMode, mix_text: bool) -> t.DataType | None:
    parts = []
    for (left, left_nullable), (right, right_nullable) in zip(members(a), members(b), strict=True):
        part = _wider(left, right, eval_mode, mix_text)
        if part is None:
            return None
        may_become_null = any(rules.is_nullable(side, part, CastMode.LEGACY) for side in (left, right))
        parts.append((part, left_nullable or right_nullable or may_become_null))
    if isinstance(a, t.StructType):  # Spark's wider type has no metadata
        return t.StructType(t.StructField(name, *part) for name, part in zip(a.names, parts, strict=True))
    has_null_keys = isinstance(a, t.MapType) and parts[0][1]
    return None if has_null_keys else _rebuilt(a, parts)


def text_read_as(other: t.DataType) -> t.DataType | None:
    """The common type of text and `other` in ANSI mode, or None if there is none."""
    if isinstance(other, t.NumericType):
        return t.LONG if isinstance(other, t.IntegralType) else t.DOUBLE
    return other if isinstance(other, t.AtomicType) and not isinstance(other, t.AnsiIntervalType) else None


def unify(exprs: Iterable[Expr], eval_mode: EvalMode, what: str, *, mix_text: bool = True) -> tuple[Expr, ...]:
    """Cast `exprs` to their common type. `what` names the construct, for the error if there is none."""
    exprs = tuple(exprs)
    common = common_type([expr.type for expr in exprs], eval_mode, mix_text=mix_text)
    if common is None:
        found = ", ".join(dict.fromkeys(f'"{t.sql_name(expr.type)}"' for expr in exprs))
        raise AnalysisException(
            f"The inputs of {what} must have a type in common, but are {found}.", "DATATYPE_MISMATCH.DATA_DIFF_TYPES"
        )
    return tuple(cast(expr, common, eval_mode) for expr in exprs)


def type_beside(expr: Expr, other: Expr) -> t.DataType:
    """The type of `expr` in an operator with `other`.

    Beside a decimal, an integer literal counts only its own digits.
    """
    is_integer = isinstance(expr.type, t.ShortType | t.IntegerType | t.LongType)
    if is_integer and isinstance(expr, Literal) and expr.value is not None and isinstance(other.type, t.DecimalType):
        return t.DecimalType(len(str(abs(expr.value))), 0)
    return expr.type


def comparable(left: Expr, right: Expr, eval_mode: EvalMode) -> tuple[Expr, Expr]:
    """Cast the two sides of a comparison to one type. Raises if they cannot be compared."""
    common = _comparison_type(type_beside(left, right), type_beside(right, left), eval_mode)
    if common is None:
        raise AnalysisException(
            f'Cannot compare "{t.sql_name(left.type)}" with "{t.sql_name(right.type)}".',
            "DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES",
        )
    require_order(common, "a comparison")
    left, right = cast(left, common, eval_mode), cast(right, common, eval_mode)
    # One nullable side is enough to keep the comparison nullable, so the other can be a plain literal.
    right = folded(right) if left.nullable else right
    return folded(left) if right.nullable else left, right


def _comparison_type(a: t.DataType, b: t.DataType, eval_mode: EvalMode) -> t.DataType | None:
    if t.same_shape(a, b):
        return a if a == b else t.as_nullable(a)
    if t.STRING not in (a, b) or t.NULL in (a, b):
        return _wider(a, b, eval_mode, mix_text=False)
    other = b if a == t.STRING else a
    if eval_mode.ansi or isinstance(other, t.DecimalType):
        return text_read_as(other)
    return other if isinstance(other, t.AtomicType) else None


def has_order(data_type: t.DataType) -> bool:
    """Whether values of the type can be sorted."""
    unordered = isinstance(data_type, t.MapType | t.CalendarIntervalType | t.VariantType)
    return not unordered and all(has_order(part) for part, _ in members(data_type))


def require_order(data_type: t.DataType, what: str) -> None:
    """Raise unless values of the type can be sorted. `what` names the construct that needs it."""
    if not has_order(data_type):
        raise AnalysisException(
            f'Values of the type "{t.sql_name(data_type)}" have no order, which {what} needs.',
            "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE",
        )
