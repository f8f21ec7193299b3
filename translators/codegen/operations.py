"""The SQL of each operation that the verifier models. Where a BIGINT would overflow, the SQL is NULL."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Constant, Operation
from acorn_db.sqlgen.duckdb import type_name

Bounds = tuple[int, int]
INT64: Bounds = (-(2**63), 2**63 - 1)
_SAFE_MAGNITUDE = 2**60
"""The limit that operands are checked against. It is below BIGINT's, so that the next few additions need no check."""
_WIDE_PRODUCT = "TRY_CAST(CAST($1 AS HUGEINT) * CAST($2 AS HUGEINT) AS BIGINT)"


@dataclass(frozen=True)
class Form:
    """The SQL template of an operation. If it is `total`, the SQL is NULL only when an operand is."""

    sql: str
    total: bool = True
    bounds: Bounds = INT64
    """The least and greatest values of the SQL, if it is an integer."""


Rule = Callable[..., Form]
"""Chooses an operation's form. It takes the operation, then the bounds of each operand."""


def _within(bounds: Bounds, limits: Bounds) -> bool:
    return limits[0] <= bounds[0] and bounds[1] <= limits[1]


def _limited(sql: str, result: Callable[..., Bounds], *operands: tuple[Bounds, Bounds], only_if: str = "") -> Form:
    """A form that is `sql` where each operand is within its limits, and NULL elsewhere.

    Each operand is given as (known bounds, limits). `result` computes the result's bounds from the operands'.
    """
    checks = [only_if] if only_if else []
    checks += [
        f"${n} BETWEEN {low} AND {high}"
        for n, (b, (low, high)) in enumerate(operands, 1)
        if not _within(b, (low, high))
    ]
    bounds = result(*((max(b[0], low), min(b[1], high)) for b, (low, high) in operands))
    return (
        Form(f"CASE WHEN {' AND '.join(checks)} THEN {sql} END", False, bounds) if checks else Form(sql, True, bounds)
    )


def _corners(combine: Callable[[int, int], int]) -> Callable[[Bounds, Bounds], Bounds]:
    """A function for the bounds of `combine`'s result, which has its extremes at the ends of its operands' ranges."""

    def result(a: Bounds, b: Bounds) -> Bounds:
        values = [combine(x, y) for x in a for y in b]
        return min(values), max(values)

    return result


def _magnitude(bounds: Bounds) -> int:
    return max(-bounds[0], bounds[1], 1)


def _sum(sql: str, combine: Callable[[int, int], int]) -> Rule:
    """The rule for `+` or `-`. It checks the operands only if the result could overflow."""

    def form(operation: Operation, a: Bounds, b: Bounds) -> Form:
        limits = INT64 if _within(_corners(combine)(a, b), INT64) else (-_SAFE_MAGNITUDE, _SAFE_MAGNITUDE)
        return _limited(sql, _corners(combine), (a, limits), (b, limits))

    return form


def _product(operation: Operation, a: Bounds, b: Bounds) -> Form:
    """The form of `*`: plain, with checked operands, or computed in a wider type, as the bounds require."""
    result = _corners(int.__mul__)
    if _within(result(a, b), INT64):
        return Form("$1 * $2", bounds=result(a, b))
    smaller = min(_magnitude(a), _magnitude(b))
    if smaller < 2**21:
        limits = (-(_SAFE_MAGNITUDE // smaller), _SAFE_MAGNITUDE // smaller)
        return _limited("$1 * $2", result, (a, limits), (b, limits))
    small = " AND ".join(f"${n} BETWEEN -2147483648 AND 2147483648" for n in (1, 2))
    return Form(f"CASE WHEN {small} THEN $1 * $2 ELSE {_WIDE_PRODUCT} END", total=False)


def _excluding_minimum(sql: str) -> Rule:
    """The rule for negation or `abs`, which overflow only on the least BIGINT."""

    def form(operation: Operation, a: Bounds) -> Form:
        def result(a: Bounds) -> Bounds:
            return (-a[1], -a[0]) if operation.name == "int.neg" else (0, _magnitude(a))

        return _limited(sql, result, (a, (-INT64[1], INT64[1])))

    return form


def _nonzero(b: Bounds) -> str:
    """The check that the divisor is not zero, or "" if its bounds already show that."""
    return "$2 <> 0" if b[0] <= 0 <= b[1] else ""


def _with_fast_path(op: str, for_any_signs: str) -> str:
    """Use the plain operator when no operand is negative, which spares most rows a second division."""
    return f"CASE WHEN $1 >= 0 AND $2 > 0 THEN $1 {op} $2 ELSE {for_any_signs} END"


def _floor_quotient(operation: Operation, a: Bounds, b: Bounds) -> Form:
    # SQL's // truncates, so it is one too high for a negative quotient with a remainder.
    if b[0] > 0:
        rounded_down = "CASE WHEN $1 >= 0 THEN $1 // $2 ELSE $1 // $2 - CASE WHEN $1 % $2 < 0 THEN 1 ELSE 0 END END"
        sql = "$1 // $2" if a[0] >= 0 else rounded_down
        return Form(sql, bounds=_corners(int.__floordiv__)(a, b))
    sql = "$1 // $2 - CASE WHEN $1 % $2 <> 0 AND ($1 < 0) <> ($2 < 0) THEN 1 ELSE 0 END"
    safe = (a, (-INT64[1], INT64[1]))
    return _limited(_with_fast_path("//", sql), lambda a: (-_magnitude(a), _magnitude(a)), safe, only_if=_nonzero(b))


def _floor_remainder(operation: Operation, a: Bounds, b: Bounds) -> Form:
    # SQL's % has the dividend's sign, and Python's the divisor's.
    if b[0] > 0 and b[1] < _SAFE_MAGNITUDE:
        return Form(
            "$1 % $2" if a[0] >= 0 else "CASE WHEN $1 >= 0 THEN $1 % $2 ELSE ($1 % $2 + $2) % $2 END",
            bounds=(0, b[1] - 1),
        )
    sql = "$1 % $2 + CASE WHEN $1 % $2 <> 0 AND ($1 < 0) <> ($2 < 0) THEN $2 ELSE 0 END"
    return _limited(_with_fast_path("%", sql), lambda: (min(b[0], 0), max(b[1], 0)), only_if=_nonzero(b))


def _in_doubles(sql: str) -> Rule:
    """The rule for an operation that is exact only on integers that a double can hold."""
    return lambda operation, *operands: _limited(sql, lambda *_: INT64, *((b, (-(2**53), 2**53)) for b in operands))


def _narrow(operation: Operation, a: Bounds) -> Form:
    """The form of a cast to a narrower integer type. It is NULL for a value that does not fit."""
    limits = t.int_range(operation.type)
    if _within(a, limits):
        return Form(f"CAST($1 AS {type_name(operation.type)})", bounds=a)
    return Form(f"TRY_CAST($1 AS {type_name(operation.type)})", False, limits)


def _fixed(sql: str, bounds: Bounds = INT64) -> Rule:
    return lambda *_: Form(sql, bounds=bounds)


def _junction(word: str) -> Rule:
    return lambda operation, *operands: Form(f" {word} ".join(f"${n}" for n in range(1, len(operands) + 1)))


FORMS: dict[str, Rule] = {
    "and": _junction("AND"),
    "or": _junction("OR"),
    "not": _fixed("NOT $1"),
    "is_none": _fixed("$1 IS NULL"),
    "is_exact": _fixed("$1 IS NOT NULL"),
    "completes": _fixed("CASE WHEN $1 IS NOT NULL THEN true END"),
    "eq": _fixed("$1 = $2"),
    "lt": _fixed("$1 < $2"),
    "le": _fixed("$1 <= $2"),
    "gt": _fixed("$1 > $2"),
    "ge": _fixed("$1 >= $2"),
    "widen": lambda operation, a: Form(f"CAST($1 AS {type_name(operation.type)})", bounds=a),
    "int.add": _sum("$1 + $2", int.__add__),
    "int.sub": _sum("$1 - $2", int.__sub__),
    "int.mul": _product,
    "int.neg": _excluding_minimum("-$1"),
    "int.abs": _excluding_minimum("abs($1)"),
    "int.floordiv": _floor_quotient,
    "int.mod": _floor_remainder,
    "int.narrow": _narrow,
    "int.to_float": _fixed("CAST($1 AS DOUBLE)"),
    "int.exact_float": _in_doubles("CAST($1 AS DOUBLE)"),
    "int.truediv": _in_doubles("CAST($1 AS DOUBLE) / CAST($2 AS DOUBLE)"),
    "float.add": _fixed("$1 + $2"),
    "float.sub": _fixed("$1 - $2"),
    "float.mul": _fixed("$1 * $2"),
    "float.div": _fixed("$1 / $2"),
    "float.neg": _fixed("-$1"),
    "float.abs": _fixed("abs($1)"),
    "float.is_nan": _fixed("isnan($1)"),
    "str.concat": _fixed("$1 || $2"),
    "str.len": _fixed("length($1)", (0, 2**32)),
    "str.contains": _fixed("contains($1, $2)"),
    "str.startswith": _fixed("starts_with($1, $2)"),
    "str.endswith": _fixed("ends_with($1, $2)"),
}


def _float_comparison(symbol: str, larger: int) -> Rule:
    """The rule for comparing floats. `larger` is the operand for which a NaN would make SQL's comparison true.

    DuckDB's NaN equals itself and is above all else, whereas in Python every such comparison with NaN is false.
    """

    def form(operation: Operation, *_: Bounds) -> Form:
        ordinary = [isinstance(arg, Constant) and arg.value == arg.value for arg in operation.args]
        if ordinary[larger - 1] or (symbol == "=" and any(ordinary)):
            return Form(f"$1 {symbol} $2")
        return Form(f"$1 {symbol} $2 AND NOT isnan(${larger})")

    return form


for _name, _symbol, _larger in [("eq", "=", 1), ("lt", "<", 2), ("le", "<=", 2), ("gt", ">", 1), ("ge", ">=", 1)]:
    FORMS[f"float.{_name}"] = _float_comparison(_symbol, _larger)


def _for_spark(name: str, duckdb: str, spark: str) -> Rule:
    """DuckDB's rule for `name`, with the text `duckdb` replaced by `spark`."""

    def form(operation: Operation, *operands: Bounds) -> Form:
        same = FORMS[name](operation, *operands)
        return replace(same, sql=same.sql.replace(duckdb, spark))

    return form


SPARK_FORMS: dict[str, Rule] = FORMS | {
    "int.mul": _for_spark("int.mul", _WIDE_PRODUCT, "try_multiply($1, $2)"),
    "int.floordiv": _for_spark("int.floordiv", "//", "div"),
    # Spark's / raises on zero. These are NULL there, on rows where Python raises and nothing reads them.
    "int.truediv": _in_doubles("try_divide(CAST($1 AS DOUBLE), CAST($2 AS DOUBLE))"),
    "float.div": _fixed("try_divide($1, $2)"),
    # Spark's isnan is false of NULL, and its NaN equals itself.
    "float.is_nan": _fixed("$1 = CAST('nan' AS DOUBLE)"),
    "str.len": _fixed("CAST(length($1) AS BIGINT)", (0, 2**32)),
    "str.startswith": _fixed("startswith($1, $2)"),
    "str.endswith": _fixed("endswith($1, $2)"),
}
