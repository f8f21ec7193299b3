"""The arithmetic operators on dates, timestamps and intervals."""

from __future__ import annotations

from collections.abc import Callable

from acorn_db.datatypes import classes as t
from acorn_db.errors import unsupported
from acorn_db.functions.common.arguments import known
from acorn_db.functions.common.coercion import cast, common_type
from acorn_db.functions.common.decimals import rounded_quotient, unscaled
from acorn_db.functions.common.nested_types import first_type
from acorn_db.functions.datetime.monotonic import minus_days, plus_days
from acorn_db.functions.registry import MonotonicRule, apply, scalar
from acorn_db.functions.signature import ANY, NUMERIC, Invocation, Kind, fitted
from acorn_db.ir.expr import Call, Expr, Literal, Nulls
from acorn_db.sqlgen.duckdb import fail, fill, let, type_name
from acorn_db.sqlgen.time_zones import MICROS_PER_DAY, fixed_offset, from_local, to_local

_INTERVALS = (t.AnsiIntervalType, t.CalendarIntervalType)
_DAYS = t.DayTimeIntervalType(t.DayTimeIntervalType.DAY)
_TRIED = {"+": "try_add($*)", "-": "try_subtract($*)", "*": "try_multiply($*)", "/": "try_divide($*)"}
_DAY_COUNT = Kind("INT, SMALLINT or TINYINT", (t.IntegerType, t.ShortType, t.ByteType))


def stored_as(data_type: t.DataType) -> t.DataType:
    """Return the integer type that holds an interval's microseconds or months. Other types are returned unchanged."""
    if isinstance(data_type, t.AnsiIntervalType):
        return t.LONG if isinstance(data_type, t.DayTimeIntervalType) else t.INT
    return data_type


def bind(op: str, call: Invocation, forgiving: bool) -> Expr | None:
    """Bind `op` to the arguments of `call`. Return None if they are both numbers or both intervals."""
    result = _bind(op, call)
    if result is None or not forgiving:
        return result
    if not isinstance(result, Call):
        raise unsupported(f"{call.name}() of text and an interval", "Cast the text first.")
    return Call(f"try_{result.name}", result.args, result.type, Nulls.STRICT_OR_MORE, 0, result.eval_mode)


def _bind(op: str, call: Invocation) -> Expr | None:
    left, right = _operands(op, call)
    if _is_reversed(op, left.type, right.type):
        left, right = right, left
    match op, left.type, right.type:
        case "*" | "/", t.CalendarIntervalType(), _:
            return apply("calendar_times" if op == "*" else "calendar_over", call.eval_mode, left, right)
        case "*" | "/", t.AnsiIntervalType(), _:
            return apply("interval_times" if op == "*" else "interval_over", call.eval_mode, left, right)
        case "+" | "-", t.DatetimeType() | t.StringType(), _ if isinstance(right.type, _INTERVALS):
            return _shifted(left, right if op == "+" else _opposite(right, call), call)
        case "-", _, t.DatetimeType():
            return _difference(left, right, call)
        case ("-", t.TimestampType() | t.TimestampNTZType(), _) | ("-", t.DateType(), t.StringType() | t.NullType()):
            return _difference(left, right, call)
        case "+" | "-", t.DateType(), _:
            return apply("date_plus" if op == "+" else "date_minus", call.eval_mode, left, right)
    return None


def _operands(op: str, call: Invocation) -> tuple[Expr, ...]:
    """Return the operands. An untyped NULL that is added to a date or a time is cast to an interval."""
    args = fitted(call, (ANY, ANY))
    if op == "+" and any(isinstance(arg.type, t.DatetimeType) for arg in args):
        return tuple(cast(arg, t.DAY_TIME, call.eval_mode) if arg.type == t.NULL else arg for arg in args)
    return args


def _is_reversed(op: str, left: t.DataType, right: t.DataType) -> bool:
    """Whether the operands are in reverse order: the value to shift or scale comes second."""
    if op == "+":
        return right == t.DATE or (isinstance(left, _INTERVALS) and isinstance(right, t.DatetimeType | t.StringType))
    return op == "*" and isinstance(right, _INTERVALS)


def label(op: str, call: Invocation) -> str | None:
    """Return the generated column name, or None if it is the same as for ordinary arithmetic."""
    args = _operands(op, call)
    step = -1 if _is_reversed(op, args[0].type, args[1].type) else 1
    (left, right), (moved, by) = args[::step], call.labels[::step]
    match op, left.type, right.type:
        case "*" | "/", t.CalendarIntervalType(), _:
            return f"{'multiply' if op == '*' else 'divide'}_interval({moved}, {by})"
        case "*", t.AnsiIntervalType(), _:
            return f"({moved} * {by})"
        case "+" | "-", t.DateType(), t.IntegralType():
            return f"date_{'add' if op == '+' else 'sub'}({moved}, {by})"
        case "+" | "-", t.DateType(), _ if right.type == _DAYS:
            days = f"extractansiintervaldays({by})"
            return f"date_add({moved}, {days if op == '+' else f'(- {days})'})"
        case "+" | "-", t.DatetimeType() | t.StringType(), _ if isinstance(right.type, _INTERVALS):
            return f"{moved} {op} {by}"
    return None


def _opposite(interval: Expr, call: Invocation) -> Expr:
    amount = known(interval)
    return Literal(-amount, interval.type) if isinstance(amount, int) else apply("negative", call.eval_mode, interval)


def _shifted(moment: Expr, interval: Expr, call: Invocation) -> Expr:
    if moment.type == t.STRING and not isinstance(interval.type, t.YearMonthIntervalType):
        return cast(_shifted(cast(moment, t.TIMESTAMP, call.eval_mode), interval, call), t.STRING, call.eval_mode)
    if moment.type == t.STRING:
        call.mismatch("months cannot be added to text", "BINARY_OP_DIFF_TYPES")
    if moment.type == t.DATE and interval.type == _DAYS:
        return apply("date_plus", call.eval_mode, moment, cast(interval, t.INT, call.eval_mode))
    if moment.type == t.DATE and isinstance(interval.type, t.DayTimeIntervalType):
        moment = cast(moment, t.TIMESTAMP, call.eval_mode)
    return apply("time_plus", call.eval_mode, moment, interval)


def _difference(end: Expr, start: Expr, call: Invocation) -> Expr:
    common = common_type([side.type for side in (end, start) if side.type != t.STRING], call.eval_mode)
    if not isinstance(common, t.DatetimeType):
        call.mismatch("only a date, a timestamp or an interval can be subtracted from a time, or a time from it")
    return apply("time_between", call.eval_mode, cast(end, common, call.eval_mode), cast(start, common, call.eval_mode))


def _is_tried(call: Call) -> bool:
    return call.name.startswith("try_")


def _time_plus(call: Call) -> str:
    interval, zone = call.args[1].type, call.eval_mode.zone
    if isinstance(interval, t.DayTimeIntervalType):
        calendar, micros = f"to_days($2 // {MICROS_PER_DAY})", f"$2 % {MICROS_PER_DAY}"
        if call.type == t.TIMESTAMP_NTZ or fixed_offset(zone) is not None:
            function = "make_timestamptz" if call.type == t.TIMESTAMP else "make_timestamp"
            return f"{function}(epoch_us($1) + $2)"
    elif isinstance(interval, t.YearMonthIntervalType):
        calendar, micros = "to_months($2)", "0"
    else:
        calendar = "to_months(year($2) * 12 + month($2)) + to_days(day($2))"
        micros = "(hour($2) * 60 + minute($2)) * 60000000 + microsecond($2)"
    if call.type == t.TIMESTAMP:
        return f"make_timestamptz(epoch_us({on_the_calendar('$1', calendar, zone)}) + {micros})"
    moved = f"($1 + {'$2' if interval == t.CALENDAR_INTERVAL else calendar})"
    if call.type == t.DATE and interval == t.CALENDAR_INTERVAL and call.eval_mode.ansi and not _is_tried(call):
        failure = fail("INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION", "A date cannot be moved by part of a day.")
        return f"CASE WHEN {micros} <> 0 AND $1 IS NOT NULL THEN {failure} ELSE CAST({moved} AS DATE) END"
    return f"CAST({moved} AS {type_name(call.type)})"


def on_the_calendar(moment: str, step: str, zone: str) -> str:
    """Return SQL that adds `step` to `moment` in local time.

    As in Java, the result keeps the UTC offset of `moment` if that offset is valid at the new time.
    """
    local = to_local(moment, zone)
    if fixed_offset(zone) is not None:
        return from_local(f"({local} + ({step}))", zone)

    def instant(goal: str) -> str:
        kept = f"make_timestamptz(epoch_us({moment}) + epoch_us({goal}) - epoch_us({local}))"
        return f"CASE WHEN {to_local(kept, zone)} = {goal} THEN {kept} ELSE {from_local(goal, zone)} END"

    return let(f"{local} + ({step})", instant, "goal")


def _time_between(call: Call) -> str:
    zone = call.eval_mode.zone
    on_the_wall = call.args[0].type == t.TIMESTAMP and fixed_offset(zone) is None
    end, start = (to_local(side, zone) if on_the_wall else side for side in ("$1", "$2"))
    return f"(epoch_us({end}) - epoch_us({start}))"


def _scaled(call: Call) -> str:
    """Return SQL that multiplies or divides an interval by a number, rounding to the nearest unit."""
    number, is_product = call.args[1].type, call.name.endswith("times")
    if isinstance(number, t.FloatType | t.DoubleType):
        units = f"round($1 {'*' if is_product else '/'} CAST($2 AS DOUBLE))"
    else:
        digits = unscaled("$2", number) if isinstance(number, t.DecimalType) else "CAST($2 AS HUGEINT)"
        unit = f"CAST({10 ** getattr(number, 'scale', 0)} AS HUGEINT)"
        factor, divisor = (digits, unit) if is_product else (unit, digits)
        units = f"invoke(lambda n, d: {rounded_quotient('n', 'd')}, $1 * {factor}, {divisor})"
    overflow = fail("ARITHMETIC_OVERFLOW", "The interval is too long.")
    by_zero = fail("INTERVAL_DIVIDED_BY_ZERO", "An interval was divided by zero. Use try_divide to get NULL instead.")
    if _is_tried(call):
        overflow = by_zero = "NULL"
    return (
        f"CASE WHEN $1 IS NULL OR $2 IS NULL THEN NULL {'' if is_product else f'WHEN $2 = 0 THEN {by_zero} '}"
        f"ELSE coalesce(TRY_CAST({units} AS {type_name(call.type)}), {overflow}) END"
    )


def _far(call: Invocation) -> bool:
    """Whether the step may overflow the range of dates. Some thousand years from a realistic date cannot."""
    step = call.args[1]
    amount = known(step)
    return not isinstance(amount, int) or abs(amount) > (10**17 if stored_as(step.type) == t.LONG else 10**5)


def _define(
    name: str,
    op: str,
    second: Kind,
    returns: Callable[[Invocation], t.DataType],
    form: Callable[[Call], str],
    fails: bool | Callable[[Invocation], bool],
    zoned: bool = False,
    monotonic: MonotonicRule | None = None,
) -> None:
    """Define an operation, and its `try_` form, which returns NULL where it would raise."""

    def tried(call: Call) -> str:
        return f"invoke(lambda moved, step: try({fill(form(call), ['moved', 'step'])}), $1, $2)"

    scalar(
        takes=(ANY, second),
        returns=returns,
        duckdb=form,
        spark=f"$1 {op} $2",
        fails=fails,
        zoned=zoned,
        monotonic=monotonic,
    ).register(name)
    scalar(takes=(ANY, second), returns=returns, duckdb=tried, spark=_TRIED[op], zoned=zoned).register(f"try_{name}")


def _full_range(call: Invocation) -> t.DataType:
    return type(call.args[0].type)()


_define("date_plus", "+", _DAY_COUNT, first_type, lambda call: "($1 + CAST($2 AS INTEGER))", _far, monotonic=plus_days)
_define(
    "date_minus", "-", _DAY_COUNT, first_type, lambda call: "($1 - CAST($2 AS INTEGER))", _far, monotonic=minus_days
)
_define("time_plus", "+", ANY, first_type, _time_plus, _far, zoned=True)
_define(
    "time_between",
    "-",
    ANY,
    lambda call: _DAYS if first_type(call) == t.DATE else t.DAY_TIME,
    _time_between,
    False,
    True,
)
_define("interval_times", "*", NUMERIC, _full_range, _scaled, True)
_define("interval_over", "/", NUMERIC, _full_range, _scaled, True)


def _scaled_calendar(call: Call) -> str:
    """Return SQL that multiplies or divides a calendar interval by a number.

    Months, days and microseconds are scaled separately. A fraction of a month is dropped, and a fraction of a day
    becomes microseconds.
    """
    op = "*" if call.name.endswith("times") else "/"
    parts = "year($1) * 12 + month($1)", "day($1)", "(hour($1) * 60 + minute($1)) * 60000000 + microsecond($1)"
    months, days, micros = (f"(CAST({part} AS DOUBLE) {op} $2)" for part in parts)
    rounded = f"floor({micros} + {MICROS_PER_DAY} * ({days} - trunc({days})) + 0.5)"
    scaled = (
        f"to_months(TRY_CAST(trunc({months}) AS INTEGER)) + to_days(TRY_CAST(trunc({days}) AS INTEGER))"
        f" + to_microseconds(TRY_CAST({rounded} AS BIGINT))"
    )
    if _is_tried(call):
        return scaled
    by_zero = fail("INTERVAL_DIVIDED_BY_ZERO", "An interval was divided by zero.") if call.eval_mode.ansi else "NULL"
    zero = f"WHEN $2 = 0 THEN {by_zero} " if op == "/" else ""
    overflow = fail("ARITHMETIC_OVERFLOW", "The interval is too long.")
    return f"CASE WHEN $1 IS NULL OR $2 IS NULL THEN NULL {zero}ELSE coalesce({scaled}, {overflow}) END"


for _name in ("calendar_times", "calendar_over", "try_calendar_times", "try_calendar_over"):
    _op = "*" if _name.endswith("times") else "/"
    scalar(
        takes=(ANY, t.DOUBLE),
        returns=first_type,
        duckdb=_scaled_calendar,
        spark=_TRIED[_op] if _name.startswith("try_") else f"$1 {_op} $2",
        nulls=Nulls.STRICT_OR_MORE,
        fails=not _name.startswith("try_"),
    ).register(_name)
