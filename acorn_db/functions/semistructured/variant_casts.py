"""Casts from variants to other types. Python takes a variant apart, and the ordinary casts convert its values."""

from __future__ import annotations

import json
from decimal import Decimal
from functools import cache
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.ddl import parse_type
from acorn_db.datatypes.printing import from_json
from acorn_db.datatypes.variant import VariantVal, as_json, without_trailing_zeros
from acorn_db.errors import SparkRuntimeException
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common.arguments import known
from acorn_db.functions.common.cast_rules import is_allowed
from acorn_db.functions.common.casts import conversion
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.common.python_fallback import strict
from acorn_db.functions.registry import AnyMode, Definition, InPython, Reassembled, apply, composite, scalar
from acorn_db.functions.semistructured.variant import has_variant_form, type_of
from acorn_db.functions.semistructured.variant_paths import ABSENT, found_at, parsed
from acorn_db.functions.signature import Invocation, Optional
from acorn_db.ir.expr import Call, CastMode, EvalMode, Expr, Literal, Nulls, Trait
from acorn_db.sqlgen import spark as spark_text
from acorn_db.sqlgen.duckdb import fail, let

_TRUNCATED = t.DecimalType(38, 6)
_HELD = (t.STRING, t.LONG, t.DOUBLE, t.FLOAT, t.BOOLEAN, t.DATE, t.TIMESTAMP, t.TIMESTAMP_NTZ, t.BINARY, _TRUNCATED)


@cache
def _sources(target: t.DataType) -> list[t.DataType]:
    return [source for source in _HELD if is_allowed(source, target, CastMode.TRY)]


def _staged(target: t.DataType) -> t.DataType:
    """Return the intermediate type for a cast from a variant to `target`.

    Each scalar in `target` becomes a struct, with one field for each type that the scalar may be cast from.
    """
    match target:
        case t.ArrayType(element):
            return t.ArrayType(_staged(element))
        case t.MapType(key, value):
            return t.MapType(key, _staged(value))
        case t.StructType(fields):
            return t.StructType(t.StructField(field.name, _staged(field.dataType)) for field in fields)
        case t.VariantType():
            return target
    return t.StructType(t.StructField(source.simpleString(), source) for source in _sources(target))


def _plain(tree: Any, target: t.DataType, zone: str) -> tuple[Any, t.DataType | None]:
    if isinstance(tree, dict | list):
        return (as_json(tree, zone), t.STRING) if target == t.STRING else (None, None)
    source = type_of(tree)
    if not isinstance(tree, Decimal) or not is_allowed(source, target, CastMode.TRY):
        return float(tree) if source == t.FLOAT else tree, source
    # Each decimal has a scale of its own, which no one column can hold.
    if target == t.BOOLEAN:
        return tree != 0, t.BOOLEAN
    text = f"{without_trailing_zeros(tree):f}"
    if isinstance(target, t.StringType | t.FractionalType):
        return text, t.STRING
    whole, _, fraction = text.partition(".")
    return (Decimal(f"{whole}.{fraction[:6]}"), _TRUNCATED) if len(whole) <= 32 else (None, None)


def _apart(tree: Any, target: t.DataType, zone: str, fails: bool) -> Any:
    match target, tree:
        case t.VariantType(), _ if tree is not ABSENT:
            return VariantVal.of(tree)
        case _ if tree is None or tree is ABSENT:
            return None
        case t.ArrayType(element), list():
            return [_apart(part, element, zone, fails) for part in tree]
        case t.MapType(_, value), dict():
            return {key: _apart(part, value, zone, fails) for key, part in tree.items()}
        case t.StructType(fields), dict():
            return tuple(_apart(tree.get(field.name, ABSENT), field.dataType, zone, fails) for field in fields)
        case t.AtomicType(), _:
            plain, held = _plain(tree, target, zone)
            if held in _sources(target):
                return tuple(plain if source == held else None for source in _sources(target))
    if fails:
        raise SparkRuntimeException(_misfit(target).replace("{}", as_json(tree, zone)), "INVALID_VARIANT_CAST")
    return None


def _misfit(target: t.DataType) -> str:
    return f"The variant {{}} cannot be cast to {t.sql_name(target)}. Use try_variant_get to get NULL instead."


def _target(written: Expr) -> t.DataType:
    return from_json(json.loads(known(written)))


def _staging_form(call: Call) -> InPython:
    target, zone = _target(call.args[2]), call.eval_mode.zone
    return InPython(strict(lambda v, path, _, fails: _apart(found_at(v.decoded(), parsed(path)), target, zone, fails)))


scalar(
    takes=(t.VARIANT, t.STRING, t.STRING, t.BOOLEAN),
    returns=lambda call: _staged(_target(call.args[2])),
    duckdb=_staging_form,
    spark=None,
    nulls=Nulls.STRICT_OR_MORE,
    fails=True,
    zoned=True,
).register("variant taken apart")


def _finished(x: str, target: t.DataType, zone: str, fails: bool, depth: int = 0) -> str:
    item = f"held{depth}"

    def part(sql: str, data_type: t.DataType) -> str:
        return _finished(sql, data_type, zone, fails, depth + 1)

    match target:
        case t.VariantType():
            return x
        case t.ArrayType(element):
            return f"list_transform({x}, lambda {item}: {part(item, element)})"
        case t.MapType(_, value):
            entry = f"row(({item}).key, {part(f'({item}).value', value)})"
            return f"map_from_entries(list_transform(map_entries({x}), lambda {item}: {entry}))"
        case t.StructType(fields):
            members = ", ".join(f"f{n} := {part(f'({x}).f{n}', f.dataType)}" for n, f in enumerate(fields))
            return f"CASE WHEN {x} IS NOT NULL THEN struct_pack({members}) END"
    held = {f"({x}).f{n}": source for n, source in enumerate(_sources(target))}
    attempts = [conversion(value, source, target, CastMode.TRY, zone) for value, source in held.items()]
    failure = fail("INVALID_VARIANT_CAST", _misfit(target), f"concat({', '.join(held)})")
    if fails:
        attempts.append(f"CASE WHEN {x} IS NOT NULL THEN {failure} END")
    return f"coalesce({', '.join(attempts)})"


def _finishing_form(call: Call) -> str:
    return let("$1", lambda x: _finished(x, call.type, call.eval_mode.zone, bool(known(call.args[1]))), "apart")


def _extracted(variant: Expr, path: Expr, target: t.DataType, eval_mode: EvalMode, fails: bool) -> Expr:
    if not has_variant_form(target) or target == t.NULL:
        call = Invocation("cast", (variant,), eval_mode, ("VARIANT",))
        call.mismatch(f'a variant cannot become "{t.sql_name(target)}"', "CAST_WITHOUT_SUGGESTION")
    target, failing = t.as_nullable(target), Literal(fails, t.BOOLEAN)
    apart = apply("variant taken apart", eval_mode, variant, path, Literal(target.json(), t.STRING), failing)
    return Call("variant_get", (apart, failing), target, Nulls.MAYBE, Trait.FALLIBLE, EvalMode(zone=eval_mode.zone))


def cast_with_variants(expr: Expr, target: t.DataType, eval_mode: EvalMode, *, safe: bool) -> Expr:
    """Bind an explicit cast, which may be to or from a variant. Implicit casts never are."""
    if expr.type == t.VARIANT != target:
        return _extracted(expr, Literal("$", t.STRING), target, eval_mode, not safe)
    if target == t.VARIANT and expr.type not in (t.VARIANT, t.NULL):
        return apply("cast to variant", eval_mode, expr)
    return cast(expr, target, eval_mode, safe=safe)


def _getting_on_spark(call: Call) -> Reassembled | None:
    match call.args[0]:
        case Call("variant taken apart", (variant, path, _, Literal(fails))):
            target = spark_text.quote(spark_text.type_name(call.type))
            function = "variant_get" if fails else "try_variant_get"
            return Reassembled(AnyMode(f"{function}($1, $2, {target})"), (variant, path))
    return None


def _getting(*, fails: bool) -> Definition:
    def bind(call: Invocation) -> Expr:
        return _extracted(call.args[0], call.args[1], parse_type(str(call.constant(2))), call.eval_mode, fails)

    takes = t.VARIANT, t.STRING, Optional(t.STRING, Literal("variant", t.STRING))
    return composite(
        bind,
        takes=takes,
        duckdb=_finishing_form,
        spark=_getting_on_spark,
        label="variant_get($1, $2)" if fails else "try_variant_get($1, $2)",
    )


@_getting(fails=True)
def variant_get(v: ColumnOrName, path: Column | str, targetType: str) -> Column:
    """What is at the path, cast to a type, or NULL if nothing is."""
    return call("variant_get", v, as_value(path), as_value(targetType))


@_getting(fails=False)
def try_variant_get(v: ColumnOrName, path: Column | str, targetType: str) -> Column:
    """As `variant_get`, but NULL for what cannot be cast."""
    return call("try_variant_get", v, as_value(path), as_value(targetType))
