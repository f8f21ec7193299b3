"""Converts a query's rows to a table's columns for INSERT. In either ANSI mode, the rules are stricter than CAST's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from acorn_db.analyzer.relation import Relation
from acorn_db.analyzer.scope import Context
from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException, ArithmeticException, SparkRuntimeException, unsupported
from acorn_db.functions.common.cast_rules import is_total, members, parallel
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.registry import AnyMode, apply, scalar
from acorn_db.functions.signature import ANY
from acorn_db.ir.expr import Case, EvalMode, Expr, GetField, IsNull, Literal, Nulls
from acorn_db.ir.plan import Plan, project
from acorn_db.sqlgen import spark as spark_text
from acorn_db.sqlgen.duckdb import fail

_FAMILIES = (t.NumericType, t.DateType | t.TimestampType | t.TimestampNTZType)

_OVERFLOW = "CAST_OVERFLOW_IN_TABLE_INSERT", "{} does not fit the type of the column `{}`.", "$1", "$3"
_FITTING = "CASE WHEN $2 IS NULL AND $1 IS NOT NULL THEN {} ELSE $2 END"
scalar(
    takes=(ANY, ANY, t.STRING),
    returns=lambda call: call.args[1].type,
    duckdb=_FITTING.format(fail(*_OVERFLOW)),
    spark=AnyMode(_FITTING.format(spark_text.fail(ArithmeticException, *_OVERFLOW))),
    nulls=Nulls.MAYBE,
    fails=True,
).register("stored number")

_TOO_LONG = "EXCEED_LIMIT_LENGTH", "A value is longer than the {} characters that its column holds.", "$2"
scalar(
    takes=(t.STRING, t.INT),
    returns=t.STRING,
    duckdb=f"CASE WHEN length(rtrim($1, ' ')) > $2 THEN {fail(*_TOO_LONG)} ELSE left($1, $2) END",
    spark=AnyMode(f"if(length(rtrim($1)) > $2, {spark_text.fail(SparkRuntimeException, *_TOO_LONG)}, left($1, $2))"),
    fails=True,
).register("stored text")


def assigned(
    context: Context,
    rows: Relation,
    fields: Sequence[t.StructField],
    listed: Sequence[str] = (),
    by_name: bool = False,
) -> Plan:
    """A plan that gives one value for each of `fields`.

    `listed` names the field that each column of `rows` fills, and the other fields are NULL. If it is empty, columns
    are matched by position.
    """
    known = [field.name.lower() for field in fields]
    wanted = [name.lower() for name in listed] or known
    for name in wanted:
        if name not in known:
            raise AnalysisException(
                f"`{name}` is not among the columns to fill, which are {', '.join(known)}.",
                "INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS" if by_name else "UNRESOLVED_COLUMN.WITH_SUGGESTION",
            )
        if wanted.count(name) > 1:
            raise AnalysisException(f"The column `{name}` is given twice.", "COLUMN_ALREADY_EXISTS")
    if len(wanted) != len(rows.names):
        problem = "TOO_MANY" if len(rows.names) > len(wanted) else "NOT_ENOUGH"
        raise AnalysisException(
            f"The columns to fill are {', '.join(wanted)}, but the query gives {', '.join(rows.names)}.",
            f"INSERT_COLUMN_ARITY_MISMATCH.{problem}_DATA_COLUMNS",
        )
    given: dict[str, Expr] = dict(zip(wanted, rows.plan.columns, strict=True))
    eval_mode, missing = replace(context.eval_mode, ansi=True), Literal(None, t.NULL)
    return project(
        rows.plan,
        [_stored(given.get(f.name.lower(), missing), f.dataType, f.name, eval_mode, bool(listed)) for f in fields],
    )


def _stored(value: Expr, target: t.DataType, column: str, eval_mode: EvalMode, by_name: bool) -> Expr:
    """`value` converted for a column of the type `target`. Overflow and overlong text raise errors at run time."""
    if by_name:
        value = _with_fields_of(value, target, column, eval_mode)
    if not is_assignable(value.type, target):
        raise AnalysisException(
            f'The column `{column}` is "{t.sql_name(target)}", and cannot take "{t.sql_name(value.type)}". Add a cast.',
            "INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST",
        )
    if isinstance(target, t.VarcharType):
        return apply("stored text", eval_mode, cast(value, t.STRING, eval_mode), Literal(target.length, t.INT))
    if isinstance(target, t.NumericType) and value.type not in (target, t.NULL) and not is_total(value.type, target):
        return apply(
            "stored number", eval_mode, value, cast(value, target, eval_mode, safe=True), Literal(column, t.STRING)
        )
    return cast(value, target, eval_mode)


def is_assignable(source: t.DataType, target: t.DataType) -> bool:
    """Whether a value of the type `source` may be stored as `target` without an explicit cast."""
    if parallel(source, target):
        return all(is_assignable(a, b) for (a, _), (b, _) in zip(members(source), members(target), strict=True))
    if isinstance(target, t.StringType | t.VarcharType) and isinstance(source, t.AtomicType):
        return True
    same_family = any(isinstance(source, family) and isinstance(target, family) for family in _FAMILIES)
    return same_family or source == t.NULL or (isinstance(source, t.AtomicType) and type(source) is type(target))


def _with_fields_of(value: Expr, target: t.DataType, column: str, eval_mode: EvalMode) -> Expr:
    """`value`, with the fields of its structs in the order of the target's."""
    source = value.type
    if _same_names(source, target):
        return value
    if not isinstance(source, t.StructType) or not isinstance(target, t.StructType):
        raise unsupported(f"matching by name the fields inside the array or map `{column}`", "Cast it first.")
    source_names, target_names = ([name.lower() for name in struct.names] for struct in (source, target))
    if sorted(source_names) != sorted(target_names):
        raise AnalysisException(
            f"`{column}` needs the fields {', '.join(target_names)}.", "INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_FIND_DATA"
        )
    parts = (
        _with_fields_of(GetField(value, source_names.index(f.name.lower())), f.dataType, column, eval_mode)
        for f in target
    )
    struct = apply("struct", eval_mode, *parts)
    return Case((IsNull(value),), (Literal(None, struct.type),), struct)


def _same_names(source: t.DataType, target: t.DataType) -> bool:
    """Whether the structs within both types have the same field names in the same order, ignoring case."""
    if not parallel(source, target):
        return True
    if isinstance(source, t.StructType) and isinstance(target, t.StructType):
        if [name.lower() for name in source.names] != [name.lower() for name in target.names]:
            return False
    return all(_same_names(a, b) for (a, _), (b, _) in zip(members(source), members(target), strict=True))
