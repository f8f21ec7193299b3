"""Packs Python values into SQL lists and structs, and unpacks them.

Inside a list or a struct, NULL means None. In a term it means that SQL does not know the value.
"""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Sequence
from dataclasses import replace
from types import NoneType

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Constant, Operation, Pairing, Term
from acorn_db.sqlgen import spark as spark_text
from acorn_db.sqlgen.duckdb import literal, type_name
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic import object_model
from acorn_db.translators.symbolic.terms import NO, YES, both, choose, either, negation
from acorn_db.translators.symbolic.values import (
    NONE,
    Choice,
    Items,
    Known,
    Shape,
    Symbolic,
    Value,
    cases_of,
    is_none,
    is_scalar,
    scalar,
    term_of,
)

NOTHING = Shape(NoneType)
"""The shape of an empty list's elements, which is compatible with any other."""
INT_OR_FLOAT = Shape(numbers.Real, held_as=Shape(tuple, (Shape(int), Shape(float)), record=True).type)
"""The shape of `x or 0` for a float `x`: a struct of an int and a float, of which one is NULL."""
WIDENING = "widening an argument"
"""The operation that casts the numbers inside an argument to the types that hold Python's."""


def paired(
    name: str,
    duckdb: str,
    args: Sequence[Term],
    result: t.DataType,
    *,
    total: bool = True,
    bounds: tuple[int, int] | None = None,
    spark: str | None = None,
) -> Term:
    """Make a paired operation on containers of any type. Use `Primitive` for an operation whose types are fixed."""
    return Operation(name, tuple(args), result, Pairing(duckdb, total, bounds, spark=spark))


def when_present(count: int, sql: str) -> str:
    """`sql`, made NULL if any of its `count` operands is."""
    present = " AND ".join(f"${number} IS NOT NULL" for number in range(1, count + 1))
    return f"CASE WHEN {present} THEN {sql} END" if count else sql


def unpack(term: Term, shape: Shape, none: Term = NO) -> Value:
    """The value that `term` holds, or None where `none` holds."""
    if none is YES or shape.cls is NoneType:
        return NONE
    value: Value
    if shape.cls is INT_OR_FLOAT.cls:
        whole, fraction = (
            cases_of(_field(term, at, Shape(cls, optional=True)))[1] for at, cls in enumerate((int, float))
        )
        cases = (both(negation(none), whole[0]), whole[1]), (both(negation(none), negation(whole[0])), fraction[1])
        return Choice(cases if none is NO else ((none, NONE), *cases))
    if shape.record:
        value = Items(shape.cls, tuple(_field(term, at, part) for at, part in enumerate(shape.parts)), shape.names)
    else:
        value = Symbolic(term, shape.or_none(False)) if shape.parts or shape.held_as else scalar(term, shape.cls)
    return value if none is NO else Choice(((none, NONE), (negation(none), value)))


def _field(record: Term, position: int, shape: Shape) -> Value:
    sql, spark = (when_present(1, f"{field} IS NULL") for field in _field_sql(position))
    none = paired(f"field {position} is None", sql, [record], t.BOOLEAN, spark=spark)
    return unpack(field_of(record, position, shape.type, not shape.optional), shape, none if shape.optional else NO)


def _field_sql(position: int) -> tuple[str, str]:
    return f"struct_extract($1, 'f{position}')", f"$1.f{position}"


def field_of(record: Term, position: int, held_as: t.DataType, always_there: bool) -> Term:
    """The term for a struct's field. `always_there` says that the field is never NULL."""
    sql, spark = _field_sql(position)
    return paired(f"reading field {position}", sql, [record], held_as, total=always_there, spark=spark)


def as_items(value: Value) -> Value:
    """A constant container as `Items`; anything else as it is."""
    if not isinstance(value, Known):
        return value
    if value.cls is dict:
        return Items(dict, tuple(map(Known, value.obj.values())), tuple(value.obj))
    if value.cls in (list, set, frozenset) or isinstance(value.obj, tuple):
        object_model.check(value)
        names = getattr(value.obj, "_fields", None) or getattr(value.obj, "__fields__", None)
        return Items(value.cls, tuple(map(Known, value.obj)), None if names is None else tuple(names))
    return value


def shape_of(value: Value) -> Shape:
    """The shape in which SQL can hold `value`, which has no `Place` in it."""
    match as_items(value):
        case Symbolic(_, shape):
            return shape
        case Known() as known if is_none(known) or is_scalar(known):
            return Shape(known.cls, optional=is_none(known))
        case Choice(cases) if {case.cls for _, case in cases} - {NoneType} == {int, float}:
            return INT_OR_FLOAT.or_none(any(is_none(case) for _, case in cases))
        case Choice(cases):
            return common_shape(shape_of(case) for _, case in cases)
        case Items(kind, values) if kind in (list, set, frozenset):
            return Shape(kind, (common_shape(map(shape_of, values)),))
        case Items(kind, ()) if kind is dict:
            return Shape(dict, (NOTHING, NOTHING))
        case Items(kind, values, names) if values:
            return Shape(kind, tuple(map(shape_of, values)), record=True, names=names)
    raise Untranslatable(f"SQL cannot hold this {value.cls.__name__}")


def common_shape(shapes: Iterable[Shape]) -> Shape:
    """The shape that can hold values of all these shapes. Raises `Untranslatable` if there is none."""
    common = NOTHING
    for shape in shapes:
        optional = common.optional or shape.optional
        if NoneType in (common.cls, shape.cls):
            common = shape if common.cls is NoneType else common
        elif _outline(common) == _outline(shape):
            common = replace(common, parts=tuple(map(common_shape, zip(common.parts, shape.parts, strict=True))))
        else:
            raise Untranslatable(f"a column cannot hold both {common.cls.__name__} and {shape.cls.__name__} like these")
        common = common.or_none(optional)
    return common


def _outline(shape: Shape) -> object:
    """What two shapes must share to have a common shape, apart from their parts."""
    return shape.cls, len(shape.parts), shape.record, shape.names, shape.held_as


def pack(value: Value, shape: Shape) -> tuple[Term, Term]:
    """A term for when `value` is None, and a term for its value otherwise.

    `shape` is the value's own, or one that it has in common with others.
    """
    match as_items(value):
        case Choice(cases):
            none = either(*(condition for condition, case in cases if is_none(case)))
            *earlier, (_, term) = [(condition, pack(case, shape)[1]) for condition, case in cases if not is_none(case)]
            for condition, other in reversed(earlier):
                term = choose(condition, other, term)
            return none, term
        case Known() if is_none(value):
            return YES, Constant(None, shape.type)
        case Known() | Symbolic() if shape.cls is INT_OR_FLOAT.cls:
            fields = [
                (NO, term_of(value)) if value.cls is cls else (YES, Constant(None, Shape(cls).type))
                for cls in (int, float)
            ]
            return NO, struct_of(fields, shape.type)
        case Items(_, values) if shape.record:
            return NO, struct_of([pack(*pair) for pair in zip(values, shape.parts, strict=True)], shape.type)
        case Items(kind) if kind is dict:
            sql, spark = f"CAST(map() AS {type_name(shape.type)})", spark_sql.cast("map()", shape.type)
            return NO, paired("an empty dict", sql, [], shape.type, spark=spark)
        case Items(_, values):
            return NO, list_of([pack(item, shape.parts[0]) for item in values], shape.type)
        case Symbolic(term) if term.type != shape.type:
            # Only parts that can be nothing but None, or absent, have changed their type.
            return NO, retyped("giving None a type", term, shape.type)
    return NO, term_of(value)


def retyped(name: str, term: Term, target: t.DataType) -> Term:
    """Cast `term` to `target`, as a paired operation called `name`."""
    spark = spark_sql.retyped("$1", term.type, target)
    spark = spark_sql.cast(spark, target) if spark == "$1" else spark
    return paired(name, f"CAST($1 AS {type_name(target)})", [term], target, spark=spark)


def list_of(members: Sequence[tuple[Term, Term]], held_as: t.DataType) -> Term:
    """Build a SQL list from members that `pack` gave."""
    args, texts, on_spark = _members(members)
    sql = f"CAST([{', '.join(texts)}] AS {type_name(held_as)})"
    spark = when_present(len(args), spark_sql.cast(f"array({', '.join(on_spark)})", held_as))
    return paired("building a list", when_present(len(args), sql), args, held_as, spark=spark)


def struct_of(members: Sequence[tuple[Term, Term]], held_as: t.DataType) -> Term:
    """Build a SQL struct from members that `pack` gave."""
    args, texts, on_spark = _members(members)
    sql = f"struct_pack({', '.join(f'f{at} := {text}' for at, text in enumerate(texts))})"
    spark = when_present(len(args), spark_sql.record(on_spark))
    return paired("building a record", when_present(len(args), sql), args, held_as, spark=spark)


def _members(members: Sequence[tuple[Term, Term]]) -> tuple[list[Term], list[str], list[str]]:
    """The operands, and each member's SQL for DuckDB and for Spark."""
    args: list[Term] = []
    texts, on_spark = [], []
    for none, term in members:
        if none is YES:
            texts.append(literal(None, term.type))
            on_spark.append(spark_sql.null(term.type))
        elif none is NO and isinstance(term, Constant) and _fits(term):
            texts.append(literal(term.value, term.type))
            on_spark.append(spark_text.literal(term.value, spark_text.by_position(term.type)))
        else:
            args.append(term if none is NO else boxed(none, term))
            texts.append(f"${len(args)}" if none is NO else f"struct_extract(${len(args)}, 'f0')")
            on_spark.append(f"${len(args)}" if none is NO else f"${len(args)}.f0")
    return args, texts, on_spark


def _fits(constant: Constant) -> bool:
    """Whether a constant can be written into a template. Any other becomes an operand, which the lowering checks."""
    return -(2**63) <= constant.value < 2**63 if constant.type == t.LONG else repr(constant.value) != "-0.0"


def boxed(none: Term, term: Term) -> Term:
    """Wrap a value that may be None in a struct of one field, which is NULL for None.

    The struct itself is NULL only where SQL does not know the value.
    """
    box = t.StructType([t.StructField("f0", term.type)])
    nothing, something = spark_sql.record([spark_sql.null(term.type)]), when_present(1, spark_sql.record(["$1"]))
    empty = paired(
        "building a record", f"struct_pack(f0 := CAST(NULL AS {type_name(term.type)}))", [], box, spark=nothing
    )
    full = paired("building a record", when_present(1, "struct_pack(f0 := $1)"), [term], box, spark=something)
    return choose(none, empty, full)
