"""`pyspark.testing`: assertions about frames and schemas."""

from __future__ import annotations

import difflib
import sys
from collections.abc import Sequence
from decimal import Decimal
from itertools import zip_longest
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.row import Row
from acorn_db.errors import PySparkAssertionError, PySparkTypeError, unsupported
from acorn_db.functions.core.conditional import when
from acorn_db.sql.dataframe import DataFrame

__all__ = ["assertDataFrameEqual", "assertSchemaEqual"]


def assertSchemaEqual(
    actual: t.StructType,
    expected: t.StructType,
    ignoreNullable: bool = True,
    ignoreColumnOrder: bool = False,
    ignoreColumnName: bool = False,
) -> None:
    """Raise a `PySparkAssertionError` that shows both schemas, unless they agree."""
    __tracebackhide__ = True

    def comparable(schema: t.StructType) -> object:
        if not isinstance(schema, t.StructType):
            raise PySparkTypeError(f"A schema is a StructType, not {type(schema).__name__}.", "NOT_EXPECTED_TYPE")
        fields = sorted(schema, key=lambda field: field.name) if ignoreColumnOrder else schema.fields
        if ignoreColumnName:
            fields = [t.StructField("", field.dataType, field.nullable) for field in fields]
        return _type_key(t.StructType(fields)) if ignoreNullable else [field.jsonValue() for field in fields]

    if comparable(actual) != comparable(expected):
        lines = difflib.ndiff([repr(field) for field in actual], [repr(field) for field in expected])
        raise _failure("DIFFERENT_SCHEMA", "Schemas do not match.", [line.rstrip() for line in lines])


def _type_key(kind: t.DataType) -> object:
    """Return a comparison key for a type, without nullability, metadata or any type parameters but a decimal's."""
    match kind:
        case t.StructType(fields):
            return [(field.name, _type_key(field.dataType)) for field in fields]
        case t.ArrayType(element):
            return "array", _type_key(element)
        case t.MapType(key, value):
            return "map", _type_key(key), _type_key(value)
    return kind if isinstance(kind, t.DecimalType) else type(kind)


def assertDataFrameEqual(
    actual: DataFrame | list[Row],
    expected: DataFrame | list[Row],
    checkRowOrder: bool = False,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    ignoreNullable: bool = True,
    ignoreColumnOrder: bool = False,
    ignoreColumnName: bool = False,
    ignoreColumnType: bool = False,
    maxErrors: int | None = None,
    showOnlyDiff: bool = False,
    includeDiffRows: bool = False,
) -> None:
    """Raise a `PySparkAssertionError` unless the rows agree and, if both sides are frames, the schemas too.

    Floats and decimals may be apart by `atol` plus `rtol` times the size of the expected one.
    """
    __tracebackhide__ = True
    if actual is None and expected is None:
        return
    sides = [_prepared(side, ignoreColumnOrder, ignoreColumnName, ignoreColumnType) for side in (actual, expected)]
    if isinstance(sides[0], DataFrame) and isinstance(sides[1], DataFrame):
        assertSchemaEqual(sides[0].schema, sides[1].schema, ignoreNullable)
    got, wanted = (side if isinstance(side, list) else side.collect() for side in sides)
    pairs = list(zip_longest(got, wanted)) if checkRowOrder else _paired(got, wanted)

    lines: list[str] = []
    unequal: list[tuple[Row | None, Row | None]] = []
    for left, right in pairs:
        if not _close(left, right, rtol, atol):
            unequal.append((left, right))
            lines += [f"{sign} {row}" for sign, row in (("-", left), ("+", right)) if row is not None]
            if maxErrors is not None and len(unequal) >= maxErrors:
                break
        elif not showOnlyDiff:
            lines.append(f"  {left}")
    if unequal:
        failure = _failure("DIFFERENT_ROWS", f"Results do not match: {len(unequal)} of {len(pairs)} rows.", lines)
        failure.data = unequal if includeDiffRows else None
        raise failure


def _prepared(side: object, any_order: bool, any_names: bool, any_types: bool) -> DataFrame | list[Row]:
    """Check one side of a comparison, and normalise its column order, names and types where those are ignored."""
    if "pandas" in sys.modules and isinstance(side, sys.modules["pandas"].DataFrame):
        raise unsupported("pandas frames in assertDataFrameEqual", "Use pandas.testing.assert_frame_equal.")
    if isinstance(side, list) and not (any_order or any_names or any_types):
        return side
    if not isinstance(side, DataFrame):
        raise PySparkAssertionError(
            f"Cannot compare a {type(side).__name__}. Give frames or, if no option ignores columns, lists of rows.",
            "INVALID_TYPE_DF_EQUALITY_ARG",
        )
    names = side.columns
    positions = sorted(range(len(names)), key=names.__getitem__) if any_order else range(len(names))
    numbered = side.toDF(*map(str, range(len(names))))
    columns = [_as_text(numbered[str(at)]) if any_types else numbered[str(at)] for at in positions]
    labels = [str(new) if any_names else names[at] for new, at in enumerate(positions)]
    return numbered.select(columns).toDF(*labels) if any_order or any_names or any_types else side


def _as_text(column: Any) -> Any:
    """Cast a column to a string. Whole numbers lose their `.0`, so that a double can equal an int."""
    whole = column.cast("int")
    return when(column.cast("float") == whole, whole.cast("string")).otherwise(column.cast("string"))


def _paired(got: Sequence[Row], wanted: Sequence[Row]) -> list[tuple[Any, Any]]:
    """Pair the rows, sorted by their text. If one side is longer, a row without a match is paired with None."""
    left, right = sorted(got, key=str), sorted(wanted, key=str)
    if len(left) == len(right):
        return list(zip(left, right, strict=True))
    blocks = difflib.SequenceMatcher(None, list(map(str, left)), list(map(str, right)), autojunk=False).get_opcodes()
    return [pair for _, a, a_end, b, b_end in blocks for pair in zip_longest(left[a:a_end], right[b:b_end])]


def _close(got: Any, wanted: Any, rtol: float, atol: float) -> bool:
    """Whether two values are equal within the tolerances.

    As in Spark, NaN is close to every float, and the extra fields of a longer Row are ignored.
    """
    match got, wanted:
        case Row(), Row():
            return all(_close(a, b, rtol, atol) for a, b in zip(got, wanted, strict=False))
        case list(), list():
            return len(got) == len(wanted) and _close(Row(*got), Row(*wanted), rtol, atol)
        case dict(), dict():
            return got.keys() == wanted.keys() and all(_close(got[key], wanted[key], rtol, atol) for key in got)
        case float(), float():
            return not abs(got - wanted) > atol + rtol * abs(wanted)
        case Decimal(), Decimal():
            return bool(abs(got - wanted) <= Decimal(atol) + Decimal(rtol) * abs(wanted))
    return bool(got == wanted)


def _failure(condition: str, headline: str, lines: Sequence[str]) -> PySparkAssertionError:
    text = "\n".join([headline, "--- actual", "+++ expected", *lines])
    return PySparkAssertionError(text, condition, {"error_msg": text})
