"""Functions that make variants, print them, and report their types."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import reduce
from typing import Any

import numpy as np

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.printing import quote_if_needed
from acorn_db.datatypes.variant import DuplicateKey, VariantVal, as_json, without_trailing_zeros
from acorn_db.errors import PySparkValueError, SparkRuntimeException
from acorn_db.functions.column import Column, ColumnOrName, call
from acorn_db.functions.common.cast_rules import NESTED
from acorn_db.functions.common.nested_types import parts
from acorn_db.functions.common.python_fallback import strict
from acorn_db.functions.registry import InPython, apply, apply_to_group, composite, composite_aggregate, scalar
from acorn_db.functions.signature import ANY, ARRAY, Invocation, fitted
from acorn_db.ir.expr import Call, Expr, Nulls
from acorn_db.sqlgen import spark as spark_text


@strict
def _parsed(text: str) -> VariantVal:
    try:
        return VariantVal.parseJson(text)
    except (ValueError, RecursionError) as error:
        raise SparkRuntimeException(
            f"Cannot read '{text[:100]}' as a variant: {error}. try_parse_json() gives NULL instead.",
            "VARIANT_DUPLICATE_KEY" if isinstance(error, DuplicateKey) else "MALFORMED_RECORD_IN_PARSING",
        ) from None


def _parsed_or_null(text: str | None) -> Any:
    try:
        return _parsed(text)
    except SparkRuntimeException:
        return None


@scalar(takes=(t.STRING,), returns=t.VARIANT, duckdb=lambda _: InPython(_parsed), fails=True)
def parse_json(col: ColumnOrName) -> Column:
    """JSON text as a variant."""
    return call("parse_json", col)


@scalar(takes=(t.STRING,), returns=t.VARIANT, duckdb=lambda _: InPython(_parsed_or_null), nulls=Nulls.STRICT_OR_MORE)
def try_parse_json(col: ColumnOrName) -> Column:
    """As `parse_json`, but NULL for text that is not JSON."""
    return call("try_parse_json", col)


scalar(
    takes=(t.VARIANT,),
    returns=t.STRING,
    duckdb=lambda call: InPython(strict(lambda variant: as_json(variant.decoded(), call.eval_mode.zone))),
    spark="to_json($1)",
    nulls=Nulls.STRICT_OR_MORE,
    zoned=True,
).register("variant as JSON")


def has_variant_form(data_type: t.DataType, *, objects: bool = True) -> bool:
    """Whether variants can stand for values of this type. With `objects`, structs and maps count too."""
    return all(
        not isinstance(part, t.AnsiIntervalType | t.CalendarIntervalType)
        and (objects or not isinstance(part, t.StructType | t.MapType))
        and (not isinstance(part, t.MapType) or part.keyType == t.STRING)
        for part in parts(data_type)
    )


def require_convertible(call: Invocation, data_type: t.DataType, *, objects: bool) -> None:
    """Raise an error unless values of `data_type` can become variants."""
    if not has_variant_form(data_type, objects=objects):
        hint = ". Use to_variant_object()" if has_variant_form(data_type) else ""
        call.mismatch(f'"{t.sql_name(data_type)}" cannot be cast to "VARIANT"{hint}', "CAST_WITHOUT_SUGGESTION")


def tree_of(value: Any, data_type: t.DataType) -> Any:
    """Convert a value, as `collect()` returns it, to the form of a decoded variant."""
    match data_type if value is not None else None:
        case t.ArrayType(element):
            return [tree_of(part, element) for part in value]
        case t.MapType(_, item):
            return {key: tree_of(part, item) for key, part in value.items()}
        case t.StructType(fields):
            if len({field.name for field in fields}) < len(fields):
                raise SparkRuntimeException("Two fields of the struct have one name.", "VARIANT_DUPLICATE_KEY")
            return {field.name: tree_of(part, field.dataType) for field, part in zip(fields, value, strict=True)}
        case t.VariantType():
            return value.decoded()
        case t.FloatType():
            return np.float32(value)
        case t.TimestampType():
            return value.astimezone(UTC)
    return value


def _converting(call: Call) -> InPython:
    return InPython(strict(lambda value: VariantVal.of(tree_of(value, call.args[0].type))))


def _castable(call: Invocation) -> tuple[Expr, ...]:
    require_convertible(call, call.args[0].type, objects=False)
    return call.args


scalar(
    takes=_castable,
    returns=t.VARIANT,
    duckdb=_converting,
    spark="CAST($1 AS VARIANT)",
    nulls=lambda call: Nulls.STRICT_OR_MORE if call.args[0].type in (t.STRING, t.DATE) else Nulls.STRICT,
).register("cast to variant")


def _nested_value(call: Invocation) -> tuple[Expr, ...]:
    (value,) = fitted(call, (ANY,))
    if not isinstance(value.type, NESTED):
        call.mismatch("the value must be a struct, an array or a map")
    require_convertible(call, value.type, objects=True)
    return (value,)


@scalar(takes=_nested_value, returns=t.VARIANT, duckdb=_converting, fails=True)
def to_variant_object(col: ColumnOrName) -> Column:
    """A struct, an array or a map as a variant. The order of fields is lost."""
    return call("to_variant_object", col)


@scalar(
    takes=(t.VARIANT,),
    returns=t.BOOLEAN,
    duckdb=lambda _: InPython(lambda variant: variant is not None and variant.value[0] == 0),
    nulls=Nulls.NEVER,
)
def is_variant_null(v: ColumnOrName) -> Column:
    """Whether the variant holds JSON's null. SQL's NULL does not."""
    return call("is_variant_null", v)


@strict
def _is_valid(variant: VariantVal) -> bool:
    try:
        variant.decoded()
    except PySparkValueError:
        return False
    return True


@scalar(takes=(t.VARIANT,), returns=t.BOOLEAN, duckdb=lambda _: InPython(_is_valid))
def is_valid_variant(v: ColumnOrName) -> Column:
    """Whether the variant's bytes are well formed."""
    return call("is_valid_variant", v)


_TYPE_BY_CLASS: dict[type, t.DataType] = {
    type(None): t.NULL,
    bool: t.BOOLEAN,
    int: t.LONG,
    float: t.DOUBLE,
    np.float32: t.FLOAT,
    str: t.STRING,
    bytes: t.BINARY,
    date: t.DATE,
}


def type_of(tree: Any) -> t.DataType:
    """Infer the Spark type of a decoded variant."""
    match tree:
        case dict():
            return t.StructType(t.StructField(key, type_of(value)) for key, value in tree.items())
        case list():
            return t.ArrayType(_type_of_all(tree))
        case Decimal():
            whole, _, fraction = f"{without_trailing_zeros(tree):f}".partition(".")
            return t.DecimalType(max(len(whole.lstrip("-0")) + len(fraction), 1), len(fraction))
        case datetime():
            return t.TIMESTAMP if tree.tzinfo else t.TIMESTAMP_NTZ
    return _TYPE_BY_CLASS[type(tree)]


def _type_of_all(trees: Sequence[Any]) -> t.DataType:
    return reduce(_merged, [t.NULL, *map(type_of, trees)])


def _merged(a: t.DataType, b: t.DataType) -> t.DataType:
    match a, b:
        case _ if a == b or t.NULL in (a, b):
            return b if a == t.NULL else a
        case t.ArrayType(left), t.ArrayType(right):
            return t.ArrayType(_merged(left, right))
        case t.StructType(lefts), t.StructType(rights):
            fields = {field.name: field.dataType for field in lefts}
            fields |= {field.name: _merged(fields.get(field.name, t.NULL), field.dataType) for field in rights}
            return t.StructType(t.StructField(name, fields[name]) for name in sorted(fields))
        case t.DecimalType() | t.LongType(), t.DecimalType() | t.LongType():
            sizes = [(d.precision - d.scale, d.scale) if isinstance(d, t.DecimalType) else (20, 0) for d in (a, b)]
            whole, scale = map(max, *sizes)
            return t.DecimalType(whole + scale, scale) if whole + scale <= 38 else t.DOUBLE
        case t.NumericType(), t.NumericType():
            return t.FLOAT if {a, b} == {t.FLOAT, t.LONG} else t.DOUBLE
        case t.DatetimeType(), t.DatetimeType():
            return t.TIMESTAMP if t.TIMESTAMP in (a, b) else t.TIMESTAMP_NTZ
    return t.VARIANT


def _spelt(data_type: t.DataType) -> str:
    match data_type:
        case t.StructType(fields):
            return f"OBJECT<{', '.join(f'{quote_if_needed(f.name)}: {_spelt(f.dataType)}' for f in fields)}>"
        case t.ArrayType(element):
            return f"ARRAY<{_spelt(element)}>"
    return t.sql_name(data_type)


def _schema(variants: Sequence[VariantVal]) -> str:
    return _spelt(_type_of_all([variant.decoded() for variant in variants]))


@scalar(takes=(t.VARIANT,), returns=t.STRING, duckdb=lambda _: InPython(strict(lambda variant: _schema([variant]))))
def schema_of_variant(v: ColumnOrName) -> Column:
    """The type of what the variant holds, as text."""
    return call("schema_of_variant", v)


scalar(
    takes=(ARRAY,),
    returns=t.STRING,
    duckdb=lambda _: InPython(_schema),
    spark="regexp_extract(schema_of_variant(CAST($1 AS VARIANT)), '(?s)ARRAY<(.*)>')",
    nulls=Nulls.NEVER,
).register("schema of variants")


@composite_aggregate(
    lambda call: apply("schema of variants", call.eval_mode, apply_to_group("collect_list", call, *call.args)),
    takes=(t.VARIANT,),
)
def schema_of_variant_agg(v: ColumnOrName) -> Column:
    """The one type that fits all the variants, as text."""
    return call("schema_of_variant_agg", v)


_ENTRY = t.StructType().add("pos", t.INT, False).add("key", t.STRING).add("value", t.VARIANT, False)


def _entries(variant: VariantVal | None) -> list[tuple[int, str | None, VariantVal]]:
    tree = variant and variant.decoded()
    pairs = (
        tree.items() if isinstance(tree, dict) else [(None, part) for part in tree] if isinstance(tree, list) else ()
    )
    return [(position, key, VariantVal.of(part)) for position, (key, part) in enumerate(pairs)]


def _entries_on_spark(call: Call) -> str:
    element = spark_text.packed(pos="place", key="CAST(NULL AS STRING)", value="e")
    member = spark_text.packed(pos="place", key="e.key", value="e.value")
    return (
        f"coalesce(transform(try_variant_get($1, '$', 'ARRAY<VARIANT>'), (e, place) -> {element}),"
        f" transform(map_entries(try_variant_get($1, '$', 'MAP<STRING, VARIANT>')), (e, place) -> {member}), array())"
    )


scalar(
    takes=(t.VARIANT,),
    returns=t.ArrayType(_ENTRY, False),
    duckdb=lambda _: InPython(_entries),
    spark=_entries_on_spark,
    nulls=Nulls.NEVER,
).register("variant entries")


def _bind_explode(call: Invocation) -> Expr:
    entries = apply("variant entries", call.eval_mode, *call.args)
    return apply(call.name.replace("variant_explode", "inline"), call.eval_mode, entries)


composite(_bind_explode, aliases=("variant_explode_outer",)).register("variant_explode")
